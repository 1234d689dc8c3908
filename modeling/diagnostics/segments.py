"""Where the decision misses positives, and where acting loses money. A low share reached need not be a fault: in a
segment of low risk, few rows are worth acting on. Among many segments, some also look weak by chance.

The table has every metric for each level of a column. Those that take classes are given whom the decision acts on.
"""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..execution.cache import cache_key, holds_users_code, joined_keys
from ..execution.pool import Task
from ..phrases import number, percent
from ..stats.arrays import ROUNDING, Array, weighted
from ..stats.bootstrap import Bootstrap, natural_bounds
from ..stats.measure import CLASS, PROBABILITY, Metric, measure
from ..stats.sampling import Sampling
from ..stats.shares import Interval, share_of
from .common import drawing
from .common.case import Case
from .common.definition import DiagnosticResult, Facts, with_headline

GUIDES = True
# There are many segments, and a metric on the general path is called once per resample of each.
RESAMPLES, FEW_RESAMPLES = 200, 40
# From this many of each class, a metric's spread is near normal, and a few resamples give its standard error.
LARGE_SEGMENT = 50
THIN_ROWS = 10
SHOWN, SHOWN_LOSING = 10, 4
ACT_RATE, REACHED, GAIN = "act_rate", "positives_reached", "gain_from_acting"
COLUMNS = ["column", "segment", "rows", "positives", "metric", "value", "low", "high", "thin", "note", "missed"]
# For each segment's column and name, some metrics' values.
BySegment = dict[tuple[str, str], dict[str, Interval]]


class _Rate:
    """The mean of the classes or of the scores, as a metric."""

    def __init__(self, of_scores: bool) -> None:
        self.of_scores = of_scores

    def __call__(self, actual: Array, scores: Array) -> float:
        return float(self.per_row(actual, scores).mean())

    def per_row(self, actual: Array, scores: Array) -> Array:
        return scores if self.of_scores else actual


def plan_tasks(case: Case) -> dict[Any, Task] | str:
    """A task for each few metrics, so that a new metric or a new payoff leaves the others' in the cache."""
    if not case.segments:
        return "there is no column to segment by; name some in data.segments"
    groups: dict[tuple[str, str, bool], list[Metric]] = {}
    for metric in _metrics(case):
        # A metric on the general path is slow, and so has a task to itself. The user's code is never cached.
        alone = metric.name if metric.path == "general" else ""
        groups.setdefault((metric.column, alone, holds_users_code(metric)), []).append(metric)
    rows_key = joined_keys(case.setup.rows_key, cache_key(pd.DataFrame(case.segments))) if case.model else None
    tasks = {}
    for group, metrics in groups.items():
        # As scores of 0 and 1, whom the decision acts on becomes the predicted class at a cutoff of a half.
        scores = case.acted.astype(float) if metrics[0].column == CLASS else case.scores
        arguments = (metrics, case.actual, scores, case.segments, case.bootstrap)
        key = rows_key and joined_keys(rows_key, cache_key(metrics, scores))
        tasks[group] = Task(f"segments for {case.name}", _measure_metrics, arguments, key)
    return tasks


def compute(case: Case, results: Mapping[Any, BySegment]) -> DiagnosticResult:
    """The facts name the table's rows of most interest, by index and worst first.

    `weakest` are the REACHED rows of the segments that miss the most positives beyond what the `overall` share
    reached would miss, the lowest share first. `losing` are the GAIN rows of those in which acting loses the most
    money in all.
    """
    names = [metric.name for metric in _metrics(case)]
    gains = None if case.payoffs is None else np.where(case.acted, case.payoffs.gain_from_acting(case.actual), 0)
    rows = []
    for (column, name), members in _members(case.segments):
        found = ChainMap(*(result[column, name] for result in results.values()))
        own = _describe_segment(case, {metric: found[metric] for metric in names}, gains, members)
        rows += [{"column": column, "segment": name, **row} for row in own]
    table = pd.DataFrame(rows, columns=[*COLUMNS, "of_decision"])
    # A metric of the user's may have the same name as one of these.
    of_decision = table[table.pop("of_decision")]
    overall = float(case.counts(case.decision_rule.name).recall())
    reached, gained = (of_decision[of_decision["metric"] == name] for name in (REACHED, GAIN))
    weakest = _worst(table, (overall - reached["value"]) * reached["positives"], SHOWN)
    weakest.sort(key=lambda row: table["value"][row])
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


def _metrics(case: Case) -> list[Metric]:
    metrics = [metric for metric in case.setup.metrics if _applies(case, metric)]
    metrics.append(Metric("observed_rate", PROBABILITY, _Rate(of_scores=False), True))
    if case.probabilities:
        metrics.append(Metric("predicted_rate", PROBABILITY, _Rate(of_scores=True), True))
    return metrics


def _members(segments: Mapping[str, pd.Categorical]) -> Iterator[tuple[tuple[str, str], Array]]:
    """Each segment's column and name, and the positions of its rows."""
    for column, levels in segments.items():
        for code, name in enumerate(levels.categories):
            yield (column, name), np.flatnonzero(levels.codes == code)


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


def _describe_segment(
    case: Case, measured: Mapping[str, Interval], gains: Array | None, rows: Array
) -> Iterator[dict[str, Any]]:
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
    for of_decision, results in ((False, measured), (True, decided)):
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


def _measure_metrics(
    metrics: list[Metric], actual: Array, scores: Array, segments: Mapping[str, pd.Categorical], bootstrap: Bootstrap
) -> BySegment:
    results = {}
    for segment, rows in _members(segments):
        sampling = bootstrap.sampling.within(rows)
        is_large = min(*np.bincount(actual[rows], minlength=2), sampling.effective_units) >= LARGE_SEGMENT
        resamples = FEW_RESAMPLES if is_large or metrics[0].path == "general" else RESAMPLES
        own = replace(bootstrap, sampling=sampling, resamples=min(resamples, bootstrap.resamples))
        measured = measure(metrics, actual[rows], scores[rows], 0.5, sampling.weights, own)
        values = np.array([found.value for found in measured.values()])
        resampled = np.column_stack([found.resampled for found in measured.values()])
        bounds = natural_bounds(resampled)
        ends = own.normal_interval(values, resampled, bounds) if is_large else own.interval(resampled, bounds)
        results[segment] = dict(zip(measured, map(Interval, values, *ends), strict=True))
    return results


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    words = facts.words
    reached, losing = table.loc[facts["reached"]], table.loc[facts["losing"]]
    missing = table.loc[facts["weakest"]] if facts["weakest"] else reached.nlargest(SHOWN_LOSING, "positives")
    heading = "Falls furthest short" if facts["weakest"] else "Most positives"
    blocks = {heading: missing.assign(remark=[f"{number(count, 0)} missed" for count in missing["missed"]])}
    if len(losing):
        remarks = [f"{words.money(gain)} each" for gain in losing["value"]]
        blocks["Acting lost money"] = losing[["column", "segment"]].assign(remark=remarks).merge(reached)
    shown = drawing.headed_rows(ax, {heading: rows.assign(label=_labels(rows)) for heading, rows in blocks.items()})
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
