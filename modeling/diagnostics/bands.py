"""The rows in ten bands of score, highest first. The observed rate should fall from each band to the next, and
stay near the predicted one.

The edges are the deciles of the training rows' out-of-fold scores, so the bands need not be equally full here. Tied
scores share a band. Gini is 2 AUC − 1, and KS the widest gap between the two classes' cumulative scores.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..execution.cache import cache_key
from ..execution.pool import Task
from ..files import read_csv
from ..phrases import number, percent
from ..stats.arrays import Array, quantile_bins, ratio
from ..stats.calibration import reliability
from ..stats.measure import NOT_PROBABILITIES
from .common import drawing
from .common.case import Case
from .common.definition import SCORES, DiagnosticResult, Facts, with_headline

TITLE = "Score bands"
READS = SCORES
BANDS = 10
TRAINING_ROWS, THESE_ROWS = "training rows", "these rows"


def plan_tasks(case: Case) -> dict[str, Task]:
    """Find the edges on the training rows, where there are any: `compute` is not given those."""
    if case.tuning is None:
        return {}
    arguments = (case.tuning_scores, case.tuning.weights)
    return {"edges": Task(f"score bands for {case.name}", _edges, arguments, cache_key("bands", *arguments))}


def compute(case: Case, results: Mapping[str, Array]) -> DiagnosticResult:
    scores = case.scores
    trained = results.get("edges", case.setup.band_edges.get(case.name))
    edges = _edges(scores, case.weights) if trained is None else trained
    band = len(edges) + 1 - np.searchsorted(edges, scores, side="right")
    numbers = np.arange(1, len(edges) + 2)
    filled = reliability(case.actual, scores, band, case.sampling).set_axis(np.unique(band))
    found = filled.reindex(numbers)
    rows, positives = (filled[name].reindex(numbers, fill_value=0) for name in ("rows", "positives"))
    share, gain = rows.cumsum() / rows.sum(), positives.cumsum() / positives.sum()
    bounds = np.concatenate([[edges.max(initial=scores.max())], edges[::-1], [edges.min(initial=scores.min())]])
    gini, ks = 2 * case.thresholds.auc() - 1, float(np.abs(case.thresholds.separation).max())
    table = pd.DataFrame(
        {
            "band": numbers,
            "from_score": bounds[1:],
            "to_score": bounds[:-1],
            "rows": rows,
            "positives": positives,
            "rate": found["observed_rate"],
            "low": found["low"],
            "high": found["high"],
            "predicted": found["mean_score"] if case.probabilities else np.nan,
            "share": share,
            "gain": gain,
            "lift": ratio(gain, share),
            "band_lift": found["observed_rate"] / case.rate,
            "gini": gini,
            "ks": ks,
            "edges_from": THESE_ROWS if trained is None else TRAINING_ROWS,
            "note": np.where(rows == 0, "no row scores in this band", "" if case.probabilities else NOT_PROBABILITIES),
        }
    )
    rates = filled["observed_rate"]
    headline = f"All {case.words.rows} fall in one band"
    if len(rates) > 1:
        top, bottom = percent(rates.iloc[0]), percent(rates.iloc[-1])
        headline = f"The rate of {case.words.outcome} is {top} in the top band, and {bottom} in the bottom one"
    return with_headline(table, f"{headline}; Gini is {number(gini, 2)} and KS {number(ks, 2)}", rate=case.rate)


def stored_edges(model_folder: Path) -> Array | None:
    """The edges in a training run's bands.csv, if it has one."""
    path = model_folder / "bands.csv"
    if not path.is_file():
        return None
    return np.sort(read_csv(path)["from_score"].to_numpy())[1:]


def _edges(scores: Array, weights: Array | None) -> Array:
    """The lowest score of each band but the bottom one, rising."""
    return np.asarray(pd.Series(scores).groupby(quantile_bins(scores, BANDS, weights)).min())[1:]


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    places = np.arange(len(table))
    ax.barh(places, table["rate"], 0.65, color=facts["colour"], alpha=0.6, label="Observed")
    ax.hlines(places, table["low"], table["high"], color=drawing.INK, linewidth=1.2, label="95% interval")
    if table["predicted"].notna().any():
        ax.plot(table["predicted"], places, "D", color=drawing.INK, mfc="white", ms=6, label="Predicted", clip_on=False)
    drawing.baseline(ax, [facts["rate"]] * 2, [-0.6, len(table)], "Overall")
    shares = table["rows"] / table["rows"].sum()
    labels = [
        f"From {number(score)} ({percent(share)})" for score, share in zip(table["from_score"], shares, strict=True)
    ]
    drawing.label_rows(ax, labels, 0.26)
    words = facts.words
    ax.set(xlabel=f"Rate of {words.outcome}", ylabel=f"Score (share of {words.rows})")
    ax.set_xlim(left=0)
    drawing.percent_axes(ax, "x")
