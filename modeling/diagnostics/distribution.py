"""Where the scores lie, for all rows and for each class. The less the classes overlap, the better."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..phrases import capitalised, number
from ..stats.arrays import median
from . import _drawing as drawing
from ._case import Case
from ._form import with_headline

TITLE = "Score distribution"
BINS = 30


def compute(case: Case) -> pd.DataFrame:
    low, high = case.scores.min(), case.scores.max()
    edges = np.unique(np.linspace(low, high, BINS + 1))
    edges = edges if low < high else np.array([low, high])
    bins = np.searchsorted(edges[1:-1], case.scores, side="right")
    classes = {"positives": case.actual == 1, "negatives": case.actual == 0}
    weights = {name: None if case.weights is None else case.weights[rows] for name, rows in classes.items()}
    counts = {name: np.bincount(bins[rows], weights[name], len(edges) - 1) for name, rows in classes.items()}
    table = pd.DataFrame(
        {"start": edges[:-1], "end": edges[1:], "rows": counts["positives"] + counts["negatives"], **counts}
    )
    if_positive, if_negative = (number(median(case.scores[rows], weights[name])) for name, rows in classes.items())
    headline = f"The median score is {if_positive} for {case.words.positives} and {if_negative} for the rest"
    return with_headline(
        table, headline if low < high else f"Every {case.words.row} gets the same score, {if_positive}"
    )


def draw(table: pd.DataFrame, ax: Axes) -> None:
    words = table.attrs["words"]
    edges = np.append(table["start"], table["end"].iloc[-1])
    if edges[0] == edges[-1]:
        edges += [-0.005, 0.005]
        ax.set_xlim(min(edges[0], 0), max(edges[1], 1))
    shares = {column: table[column] / table[column].sum() for column in ("negatives", "positives", "rows")}
    ax.stairs(
        shares["negatives"],
        edges,
        fill=True,
        color=drawing.GREY,
        alpha=0.45,
        label=drawing.short(capitalised(words.negatives)),
    )
    ax.stairs(
        shares["positives"],
        edges,
        fill=True,
        color=table.attrs["colour"],
        alpha=0.6,
        label=drawing.short(capitalised(words.positives)),
    )
    ax.stairs(shares["rows"], edges, color=drawing.INK, linewidth=1.1, label="All")
    ax.set(xlabel=f"Score for {words.outcome}", ylabel="Share of the class")
    drawing.percent_axes(ax, "y")
