"""Where the decision misses positives, and where acting loses money. A low share reached need not be a fault: in a
segment of low risk, few rows are worth acting on. Among many segments, some also look weak by chance.

The table has every metric for each level of a column. Those that take classes are given whom the decision acts on.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..phrases import number, percent
from ..stats.arrays import ROUNDING, Array, weighted
from ..stats.bootstrap import natural_bounds
from ..stats.measure import CLASS, PROBABILITY, Metric, measure
from ..stats.sampling import Sampling
from ..stats.shares import Interval, share_of
from .common import drawing
from .common.case import Case
from .common.definition import DiagnosticResult, Facts, with_headline
from .common.drawing import headed_rows

# There are many segments, and a metric on the general path is called once per resample of each.
RESAMPLES, GENERAL_RESAMPLES = 200, 40
THIN_ROWS = 10
SHOWN, SHOWN_LOSING = 10, 4
ACT_RATE, REACHED, GAIN = "act_rate", "positives_reached", "gain_from_acting"
COLUMNS = ["column", "segment", "rows", "positives", "metric", "value", "low", "high", "thin", "note", "missed"]


class _Rate:
    """The mean of the classes or of the scores, as a metric."""

    def __init__(self, of_scores: bool) -> None:
        self.of_scores = of_scores

    def __call__(self, actual: Array, scores: Array) -> float:
        return float(self.per_row(actual, scores).mean())

    def per_row(self, actual: Array, scores: Array) -> Array:
        return scores if self.of_scores else actual


def compute(case: Case) -> DiagnosticResult | str:
    """The facts name the table's rows of most interest, by index and worst first.

    `weakest` are the REACHED rows of the segments that miss the most positives beyond what the `overall` share
    reached would miss. `losing` are the GAIN rows of those in which acting loses the most money in all.
    """
    if not case.segments:
        return "there is no column to segment by; name some in data.segments"
    metrics = [metric for metric in case.setup.metrics if _applies(case, metric)]
    metrics.append(Metric("observed_rate", PROBABILITY, _Rate(of_scores=False), True))
    if case.probabilities:
        metrics.append(Metric("predicted_rate", PROBABILITY, _Rate(of_scores=True), True))
    gains = None if case.payoffs is None else np.where(case.acted, case.payoffs.gain_from_acting(case.actual), 0)
    rows = [
        {"column": column, "segment": name, **row}
        for column, levels in case.segments.items()
        for code, name in enumerate(levels.categories)
        for row in _measure_segment(case, metrics, gains, np.flatnonzero(levels.codes == code))
    ]
    table = pd.DataFrame(rows, columns=[*COLUMNS, "of_decision"])
    # A metric of the user's may have the same name as one of these.
    of_decision = table[table.pop("of_decision")]
    overall = float(case.counts(case.decision_rule.name).recall())
    reached, gained = (of_decision[of_decision["metric"] == name] for name in (REACHED, GAIN))
    weakest = _worst(table, (overall - reached["value"]) * reached["positives"], SHOWN)
    losing = _worst(table, -gained["value"] * gained["rows"], SHOWN_LOSING)
    return with_headline(
        table,
        _headline(case, table.loc[weakest], table.loc[losing], overall),
        shown=REACHED,
        weakest=weakest,
        overall=overall,
        losing=losing,
        overall_gain=None if gains is None else case.sampling.mean(gains),
        reached=list(reached.index),
    )


def _applies(case: Case, metric: Metric) -> bool:
    """The decision gives classes even where the scores have no fixed cutoff."""
    if metric.column == CLASS:
        return case.weights is None or metric.can_be_weighted
    return not case.why_not(metric)


def _worst(table: pd.DataFrame, shortfall: pd.Series, most: int) -> list[int]:
    """The rows with the largest shortfall above zero. Segments of the same rows, such as "No phone", count once."""
    ranked = shortfall[shortfall > ROUNDING * table["rows"].max()].sort_values(ascending=False, kind="stable")
    distinct = table.loc[ranked.index].drop_duplicates(["rows", "positives", "value", "low"])
    return list(distinct.index[:most])


def _headline(case: Case, weakest: pd.DataFrame, losing: pd.DataFrame, overall: float) -> str:
    words = case.words
    if not case.acted.any():
        return f"The decision acts on nobody, so it misses all {words.positives} in every segment"
    headline = f"The decision reaches {percent(overall)} of {words.positives} in every segment"
    if len(weakest):
        first = weakest.iloc[0]
        headline = (
            f"The decision reaches {percent(overall)} of {words.positives}, but {percent(first['value'])} "
            f"where {first['column']} is {first['segment']}"
        )
    if len(clear := losing[losing["high"] < 0]):
        headline += f"; it loses money where {clear['column'].iloc[0]} is {clear['segment'].iloc[0]}"
    return headline


def _measure_segment(case: Case, metrics: list[Metric], gains: Array | None, rows: Array) -> Iterator[dict[str, Any]]:
    actual, sampling = case.actual[rows], case.sampling.within(rows)
    rarer = np.bincount(actual, minlength=2).min()
    sizes = {
        "rows": sampling.total,
        "positives": weighted(actual, sampling.weights).sum().item(),
        "missed": weighted((actual == 1) & ~case.acted[rows], sampling.weights).sum().item(),
        "thin": rarer < THIN_ROWS,
    }
    decided = {
        ACT_RATE: share_of(case.acted, rows, case.sampling),
        REACHED: share_of(case.acted, rows[actual == 1], case.sampling),
    }
    if gains is not None:
        decided[GAIN] = _mean(gains[rows], sampling)
    for of_decision, results in ((False, _measure_metrics(case, metrics, rows)), (True, decided)):
        for name, found in results.items():
            note = ""
            if np.isnan(found.value):
                note = "undefined in this segment" if rarer else "undefined: the segment has one class"
            elif np.isnan(found.low) or len(rows) < 2:
                note = "no interval: too few rows"
            elif found.low == found.high:
                note = "no interval: it does not vary among these rows"
            ends = {} if note else {"low": found.low, "high": found.high}
            yield {**sizes, "metric": name, "value": found.value, **ends, "note": note, "of_decision": of_decision}


def _mean(values: Array, sampling: Sampling) -> Interval:
    error = sampling.error_of_mean(values) if np.ptp(values) else 0
    estimate = sampling.estimate(sampling.mean(values), error)
    return Interval(estimate.value, estimate.low, estimate.high)


def _measure_metrics(case: Case, metrics: list[Metric], rows: Array) -> dict[str, Interval]:
    actual, bootstrap = case.actual[rows], case.bootstrap.within(rows, case.bootstrap.resamples)
    # As scores of 0 and 1, whom the decision acts on becomes the predicted class at a cutoff of a half.
    inputs = {PROBABILITY: case.scores[rows], CLASS: case.acted[rows].astype(float)}
    results: dict[str, Interval] = {}
    for general, resamples in ((False, RESAMPLES), (True, GENERAL_RESAMPLES)):
        fewer = replace(bootstrap, resamples=min(resamples, bootstrap.resamples))
        for column, scores in inputs.items():
            if group := [item for item in metrics if item.column == column and (item.path == "general") == general]:
                measured = measure(group, actual, scores, 0.5, fewer.sampling.weights, fewer)
                resampled = np.column_stack([found.resampled for found in measured.values()])
                ends = zip(measured.items(), *fewer.interval(resampled, natural_bounds(resampled)), strict=True)
                results |= {name: Interval(found.value, low, high) for (name, found), low, high in ends}
    return {metric.name: results[metric.name] for metric in metrics}


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    words = facts.words
    reached, losing = table.loc[facts["reached"]], table.loc[facts["losing"]]
    missing = table.loc[facts["weakest"]] if facts["weakest"] else reached.nlargest(SHOWN_LOSING, "positives")
    heading = "Falls furthest short" if facts["weakest"] else "Most positives"
    blocks = {heading: missing.assign(remark=[f"{number(count, 0)} missed" for count in missing["missed"]])}
    if len(losing):
        remarks = [f"{words.money(gain)} each" for gain in losing["value"]]
        blocks["Acting lost money"] = losing[["column", "segment"]].assign(remark=remarks).merge(reached)
    shown = headed_rows(ax, {heading: rows.assign(label=_labels(rows)) for heading, rows in blocks.items()})
    style: dict[str, Any] = {"color": facts["colour"], "clip_on": False}
    ax.hlines(shown["place"], shown["low"], shown["high"], linewidth=2.5, alpha=0.55, **style)
    ax.plot(shown["value"], shown["place"], "o", label="Segment, 95% interval", **style)
    for row in shown.itertuples():
        ax.text(1.5, row.place, row.remark, ha="right", va="center", fontsize=9, color=drawing.MUTED)
    drawing.baseline(ax, [facts["overall"]] * 2, [-0.6, shown["place"].max() + 0.6], "Overall")
    ax.set(xlim=(0, 1.5), xticks=[0, 0.5, 1], xlabel=f"Share of {words.positives} reached")
    drawing.percent_axes(ax, "x")


def _labels(rows: pd.DataFrame) -> list[str]:
    return [
        f"{drawing.short(row.column, 16)}: {drawing.short(row.segment, 20)}{' (thin)' if row.thin else ''}"
        for row in rows.itertuples()
    ]
