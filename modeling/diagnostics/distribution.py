"""Where the scores lie, for all rows and for each class. The less the classes overlap, the better."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..phrases import capitalised, number
from ..stats.arrays import Array, median, quantiles
from .common import drawing
from .common.case import Case
from .common.definition import SCORES, DiagnosticResult, Facts, with_headline

TITLE = "Score distribution"
READS = SCORES
BINS = 30
# If one bin of equal width would hold this share of the rows, the bins hold equal shares instead.
CROWDED = 0.5


def compute(case: Case) -> DiagnosticResult:
    edges, by_rank = _edges(case)
    bins = _bins(case.scores, edges)
    classes = {"positives": case.actual == 1, "negatives": case.actual == 0}
    weights = {name: None if case.weights is None else case.weights[rows] for name, rows in classes.items()}
    counts = {name: np.bincount(bins[rows], weights[name], len(edges) - 1) for name, rows in classes.items()}
    table = pd.DataFrame(
        {"start": edges[:-1], "end": edges[1:], "rows": counts["positives"] + counts["negatives"], **counts}
    )
    if_positive, if_negative = (number(median(case.scores[rows], weights[name])) for name, rows in classes.items())
    headline = f"The median score is {if_positive} for {case.words.positives} and {if_negative} for the rest"
    if edges[0] == edges[-1]:
        headline = f"Every {case.words.row} gets the same score, {if_positive}"
    return with_headline(table, headline, by_rank=by_rank)


def _edges(case: Case) -> tuple[Array, bool]:
    """The bins' edges, and whether those part the rows into equal shares, and not the scores into equal widths."""
    low, high = case.scores.min(), case.scores.max()
    edges = np.unique(np.linspace(low, high, BINS + 1)) if low < high else np.array([low, high])
    fullest = np.bincount(_bins(case.scores, edges), case.weights).max()
    if fullest > CROWDED * case.sampling.total and len(case.thresholds.cutoff) > BINS:
        return np.unique([low, *quantiles(case.scores, np.arange(1, BINS) / BINS, case.weights), high]), True
    return edges, False


def _bins(scores: Array, edges: Array) -> Array:
    return np.searchsorted(edges[1:-1], scores, side="right")


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    words = facts.words
    edges = np.append(table["start"], table["end"].iloc[-1])
    shares = {column: table[column] / table[column].sum() for column in ("negatives", "positives", "rows")}
    colour = drawing.positives_colour(facts["colour"])
    classes: dict[str, dict[str, Any]] = {
        "negatives": {"color": drawing.GREY, "alpha": 0.45, "label": drawing.short(capitalised(words.negatives))},
        "positives": {"color": colour, "alpha": 0.6, "label": drawing.short(capitalised(words.positives))},
    }
    ax.set(xlabel=f"Score for {words.outcome}", ylabel="Share of the class")
    drawing.percent_axes(ax, "y")
    if edges[0] == edges[-1]:
        ax.bar(edges[0], shares["negatives"], -0.03, align="edge", **classes["negatives"])
        ax.bar(edges[0], shares["positives"], 0.03, align="edge", **classes["positives"])
        ax.set_xlim(edges[0] - 0.5, edges[0] + 0.5)
        ax.set_xticks([edges[0]], [number(edges[0])])
        return
    if facts["by_rank"]:
        ticks = np.unique(np.linspace(0, len(table), 6).round().astype(int))
        ax.set_xticks(ticks, [f"{edge:.3g}" for edge in edges[ticks]])
        ax.set_xlabel(f"Score for {words.outcome}, in bins of about equal numbers of {words.rows}")
        edges = np.arange(len(edges))
    for name, style in classes.items():
        ax.stairs(shares[name], edges, fill=True, **style)
    ax.stairs(shares["rows"], edges, color=drawing.INK, linewidth=1.1, label="All")
