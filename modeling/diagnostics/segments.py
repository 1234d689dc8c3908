"""The metrics within each level of a column. Among many segments some look weak by chance; a warning names any
that clearly are.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..phrases import capitalised, metric_title, number
from ..stats.arrays import Array, weighted
from ..stats.bootstrap import natural_bounds
from ..stats.measure import PROBABILITY, Metric, measure
from . import _drawing as drawing
from ._case import Case
from ._form import with_headline

# There are many segments, and a metric on the general path is called once per resample of each.
RESAMPLES, GENERAL_RESAMPLES = 200, 40
THIN_ROWS = 10
SHOWN = 12
COLUMNS = ["column", "segment", "rows", "positives", "metric", "value", "low", "high", "thin", "note"]


class _Rate:
    """The mean of the classes or of the scores, as a metric."""

    def __init__(self, of_scores: bool) -> None:
        self.of_scores = of_scores

    def __call__(self, actual: Array, scores: Array) -> float:
        return float(self.per_row(actual, scores).mean())

    def per_row(self, actual: Array, scores: Array) -> Array:
        return scores if self.of_scores else actual


def compute(case: Case) -> pd.DataFrame | str:
    if not case.segments:
        return "there is no column to segment by; name some in data.segments"
    metrics = [*case.usable_metrics, Metric("observed_rate", PROBABILITY, _Rate(of_scores=False), True)]
    if case.probabilities:
        metrics.append(Metric("predicted_rate", PROBABILITY, _Rate(of_scores=True), True))
    rows = [
        (column, name, *row)
        for column, levels in case.segments.items()
        for code, name in enumerate(levels.categories)
        for row in _measure_segment(case, metrics, np.flatnonzero(levels.codes == code))
    ]
    table = pd.DataFrame(rows, columns=COLUMNS)
    # A loss mostly follows a segment's rate; a ranking metric is fairer between segments.
    shown = next((metric for metric in metrics if metric.ranks_only), metrics[0])
    ranked = table[(table["metric"] == shown.name) & table["value"].notna()]
    ranked = ranked if ranked["thin"].all() else ranked[~ranked["thin"]]
    weakest = ranked.sort_values("value", ascending=shown.greater_is_better, kind="stable").head(SHOWN)
    overall = case.measured[shown.name].value if shown.name in case.measured else case.rate
    title = metric_title(shown.name)
    headline = f"{title} is the same, or undefined, in every segment"
    if ranked["value"].nunique() > 1:
        column, name, value = weakest.iloc[0][["column", "segment", "value"]]
        headline = f"{title} is weakest where {column} is {name}: {number(value)}, against {number(overall)} overall"
    return with_headline(table, headline, weakest=list(weakest.index), overall=overall, shown=shown.name)


def _measure_segment(case: Case, metrics: list[Metric], rows: Array) -> Iterator[tuple[object, ...]]:
    actual, scores = case.actual[rows], case.scores[rows]
    bootstrap = case.bootstrap.within(rows, case.bootstrap.resamples)
    sampling, rarer = bootstrap.sampling, np.bincount(actual, minlength=2).min()
    results: dict[str, tuple[float, float, float]] = {}
    for general, resamples in ((False, RESAMPLES), (True, GENERAL_RESAMPLES)):
        if group := [metric for metric in metrics if (metric.path == "general") == general]:
            fewer = replace(bootstrap, resamples=min(resamples, bootstrap.resamples))
            measured = measure(group, actual, scores, case.cutoff, sampling.weights, fewer)
            resampled = np.column_stack([found.resampled for found in measured.values()])
            low, high = fewer.interval(resampled, natural_bounds(resampled))
            results |= {name: (found.value, low[at], high[at]) for at, (name, found) in enumerate(measured.items())}
    size, positives = sampling.total, weighted(actual, sampling.weights).sum().item()
    for metric in metrics:
        value, low_end, high_end = results[metric.name]
        note = "no interval: too few rows" if np.isnan(low_end) or len(rows) < 2 else ""
        if np.isnan(value):
            note = "undefined in this segment" if rarer else "undefined: the segment has one class"
        ends = (np.nan, np.nan) if note else (low_end, high_end)
        yield size, positives, metric.name, value, *ends, rarer < THIN_ROWS, note


def draw(table: pd.DataFrame, ax: Axes) -> None:
    weakest = table.loc[table.attrs["weakest"]]
    drawing.row_intervals(
        ax, weakest["value"], weakest["low"], weakest["high"], table.attrs["colour"], "Weakest segments, 95% interval"
    )
    labels = [
        f"{drawing.short(column, 18)}: {drawing.short(name, 24)}{' (thin)' if thin else ''}"
        for column, name, thin in zip(weakest["column"], weakest["segment"], weakest["thin"], strict=True)
    ]
    drawing.baseline(ax, [table.attrs["overall"]] * 2, [-0.6, len(labels)], "Overall")
    drawing.label_rows(ax, labels, 0.24)
    ax.set_xlabel(capitalised(metric_title(table.attrs["shown"])))
