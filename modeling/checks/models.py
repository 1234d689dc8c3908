"""Checks of the models. Each asks for more than noise, and for enough to matter."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import stats

from ..decision.finding import Finding
from ..decision.policies import Standing
from ..diagnostics._case import Case
from ..diagnostics._evaluation import Diagnosis
from ..model import Search
from ..phrases import interval, joined, metric_title, number, percent
from ..stats.arrays import Array
from ..stats.bootstrap import standard_error
from ..stats.significance import Z_95, auc_influence, variance_of_sum
from ..stats.thresholds import Thresholds

# A one-sided chance of about 1 in 750.
Z_ALARM = 3.0
SLOPE_RANGE, LARGEST_INTERCEPT, LARGEST_BIN_ERROR = (0.8, 1.25), 0.2, 0.03
EDGE_TAIL, EDGE_GAIN = 0.1, 0.005
SEGMENT_ALARM_RATE, SEGMENT_GAP, SEGMENT_ROWS = 0.01, 0.1, 20


def overfit(model: Diagnosis) -> Iterator[Finding]:
    case, metric = model.case, model.case.primary
    if case.tuning is None or metric.name not in case.cv_values or metric.name not in model.measured:
        return
    measured, cv_value = model.measured[metric.name], case.cv_values[metric.name]
    # The CV value is noisy too, in proportion to its own rows.
    error = standard_error(measured.resampled) * np.sqrt(1 + len(case.actual) / len(case.tuning.actual))
    if metric.sign * (cv_value - measured.value) > max(Z_ALARM * error, 0.02 * abs(cv_value)):
        evidence = (
            f"{case.name}'s {metric_title(metric.name)} is {number(measured.value)} on the test rows but "
            f"{number(cv_value)} in cross-validation, a gap beyond noise."
        )
        remedy = (
            "Trust the test figure. Look for drift or repeated rows (split.time, split.group), or try fewer candidates."
        )
        yield Finding("overfit", evidence, remedy, case.name)


def no_skill(case: Case, standing: Standing, baselines: Sequence[str], featured: bool) -> Iterator[Finding]:
    auc, error = _auc(case.actual, case.scores, case.bootstrap.groups)
    stated = f"its AUC is {number(auc)} ({interval(max(auc - Z_95 * error, 0), min(auc + Z_95 * error, 1))})"
    remedy = "Add more telling columns or more rows, or use the simpler choice."
    if auc + Z_95 * error < 0.5:
        remedy = "Check that the scores are for the positive label (data.positive), and that every file codes it alike."
        yield Finding(
            "no_skill", f"{case.name} is inverted: {stated}, so positives score lower.", remedy, case.name, True
        )
    elif unbeaten := [name for name in baselines if name not in standing.beats]:
        evidence = f"{case.name} does not clearly beat {joined(unbeaten, 'or')} in {metric_title(standing.metric)}."
        yield Finding("no_skill", evidence, remedy, case.name, featured)
    elif not baselines and not auc - Z_95 * error > 0.5:
        yield Finding("no_skill", f"{case.name} ranks no better than chance: {stated}.", remedy, case.name, featured)


def idle_rule(case: Case) -> Iterator[Finding]:
    if case.rule_in_words and case.scores.min() == case.scores.max():
        evidence = (
            f"{case.name}'s rule, that {case.rule_in_words}, gives every test row the same score, "
            "so beating it proves nothing."
        )
        remedy = 'Check its threshold in config.py: "above" and "below" leave out the threshold itself.'
        yield Finding("no_skill", evidence, remedy, case.name, serious=True)


def miscalibrated(model: Diagnosis, estimator: Any) -> Iterator[Finding]:
    if (table := model.table("calibration")) is None:
        return
    row, bins = table.iloc[0], table[table["binning"] == "quantile"]

    def beyond_noise(name: str, ideal: float) -> bool:
        return bool(abs(row[name] - ideal) > Z_ALARM * (row[f"{name}_high"] - row[name]) / Z_95)

    gaps = bins["observed_rate"] - bins["mean_score"]
    errors = np.where(gaps > 0, bins["observed_rate"] - bins["low"], bins["high"] - bins["observed_rate"]) / Z_95
    bin_error = np.average(gaps.abs(), weights=bins["rows"])
    bins_off = stats.chi2.sf(((gaps / np.maximum(errors, 1e-9)) ** 2).sum(), len(bins)) < 1e-4
    if abs(row["intercept"]) > LARGEST_INTERCEPT and beyond_noise("intercept", 0):
        fault = f"average {percent(float(model.case.scores.mean()))}, where {percent(model.case.rate)} is observed"
    elif not SLOPE_RANGE[0] <= row["slope"] <= SLOPE_RANGE[1] and beyond_noise("slope", 1):
        fault = f"are too {'extreme' if row['slope'] < 1 else 'timid'}: the slope is {number(row['slope'], 2)}, not 1"
    elif bin_error > LARGEST_BIN_ERROR and bins_off:
        fault = f"are off by {number(100 * bin_error, 1)} points on average over ten bins"
    else:
        return
    remedy = "Recalibrate them on held-out rows, as CalibratedClassifierCV does, before reading them as chances."
    if estimator is not None:
        wrapped = " ".join(repr(estimator).split())
        remedy = (
            f'In config.py, set "model": CalibratedClassifierCV({wrapped}, method="isotonic"), '
            "import it from sklearn.calibration, and start its grid's keys with model__estimator__."
        )
    yield Finding("miscalibrated", f"{model.name}'s probabilities {fault}.", remedy, model.name)


def grid_edge(search: Search) -> Iterator[Finding]:
    """A winner at an edge matters only if it clearly beat every candidate away from that edge."""
    entry, results = search.plan.entry, search.cv_results
    folds = results[results["error"] == ""].filter(regex=r"^fold_\d+_score$")
    behind = (folds.loc[search.winner] - folds).mean(axis=1)
    for key, value in search.parameters.items():
        allowed = next(grid[key] for grid in entry.grids if key in grid)
        edge = _edge(value, allowed)
        others = [c for c in behind.index if _edge(entry.candidates[c].get(key), allowed) != edge]
        if edge and others and behind[others].min() > EDGE_GAIN * abs(search.cv_score):
            evidence = (
                f"{entry.name}'s best {key}, {value:.4g}, is at the {edge} end of its grid, and clearly beats the rest."
            )
            yield Finding(
                "grid_edge",
                evidence,
                f"Add {'smaller' if edge == 'low' else 'larger'} values in config.py.",
                entry.name,
            )


def _edge(value: Any, allowed: Any) -> str:
    # 0 and the whole number 1 are most parameters' own limits, as is 1.0 for a share.
    if not isinstance(value, int | float | np.number) or value == 0:
        return ""
    if hasattr(allowed, "cdf"):
        low, high = value <= allowed.ppf(EDGE_TAIL), value >= allowed.ppf(1 - EDGE_TAIL)
        is_share = allowed.support()[1] == 1
    else:
        numbers = (
            [option for option in allowed if isinstance(option, int | float | np.number)]
            if not hasattr(allowed, "rvs")
            else []
        )
        if len(numbers) < 3:
            return ""
        low, high = (value == min(numbers), value == max(numbers) and not any(option is None for option in allowed))
        is_share = max(numbers) == 1 and min(numbers) >= 0.1
    if low and not (value == 1 and isinstance(value, int | np.integer)):
        return "low"
    return "high" if high and not is_share else ""


def weak_segment(case: Case) -> Iterator[Finding]:
    """A segment is set against its column's other segments, since any split on a telling column lowers all AUCs."""
    tests = []
    for column, levels in case.segments.items():
        found = {}
        for code, name in enumerate(levels.categories):
            rows = np.flatnonzero(levels.codes == code)
            if (rarer := np.bincount(case.actual[rows], minlength=2).min()) >= SEGMENT_ROWS:
                groups = case.bootstrap.within(rows, 0).groups
                found[name] = (*_auc(case.actual[rows], case.scores[rows], groups), rarer)
        for name, (auc, error, _) in found.items():
            if others := [figures for other, figures in found.items() if other != name]:
                aucs, errors, weights = np.array(others).T
                rest, rest_error = (aucs @ weights / weights.sum(), np.linalg.norm(errors * weights) / weights.sum())
                tests.append(((rest - auc) / max(np.hypot(error, rest_error), 1e-12), column, name, auc, rest))
    bar = stats.norm.isf(SEGMENT_ALARM_RATE / max(len(tests), 1))
    weak = sorted((test for test in tests if test[0] > bar and test[4] - test[3] >= SEGMENT_GAP), reverse=True)
    for _, column, name, auc, rest in weak[:3]:
        evidence = (
            f"Where {column} is {name}, {case.name}'s AUC is {number(auc, 2)}, against {number(rest, 2)} in that "
            f"column's other segments. The gap stands after allowing for the {len(tests)} segments tested."
        )
        yield Finding(
            "weak_segment", evidence, "Rely on it less there, or add columns that describe those rows.", case.name
        )


def _auc(actual: Array, scores: Array, groups: Array | None) -> tuple[float, float]:
    thresholds = Thresholds.of(actual, scores)
    return thresholds.auc(), variance_of_sum(auc_influence(actual, thresholds), groups) ** 0.5
