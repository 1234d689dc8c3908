"""Checks of the models. Each asks for more than noise, and for enough to matter."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats

from ..decision.finding import Finding
from ..decision.standing import Standing
from ..diagnostics._case import Case
from ..diagnostics._evaluation import ModelEvaluation
from ..phrases import interval, joined, metric_title, number, percent
from ..stats.sampling import Z_95, Estimate
from ..stats.significance import auc_estimate
from ..training.foreign import Foreign
from ..training.search import Search

# A one-sided chance of about 1 in 750.
Z_ALARM = 3.0
SLOPE_RANGE, LARGEST_INTERCEPT, LARGEST_BIN_ERROR = (0.8, 1.25), 0.2, 0.03
EDGE_TAIL, EDGE_GAIN = 0.1, 0.005
SEGMENT_ALARM_RATE, SEGMENT_GAP, SEGMENT_ROWS = 0.01, 0.1, 20


def check_models(
    models: Sequence[ModelEvaluation], standings: Mapping[str, Standing], featured: str, each_by_segment: bool
) -> Iterator[Finding]:
    """Check every model of a run.

    Models of one table are weak in the same places, so only the `featured` one is checked segment by segment,
    unless `each_by_segment`.
    """
    baselines = [model.name for model in models if model.case.baseline]
    for model in models:
        if model.case.baseline:
            yield from idle_rule(model.case)
        else:
            by_segment = each_by_segment or model.name == featured
            yield from check_model(model, standings[model.name], baselines, model.name == featured, by_segment)


def check_model(
    model: ModelEvaluation,
    standing: Standing | None = None,
    baselines: Sequence[str] = (),
    featured: bool = True,
    by_segment: bool = True,
) -> Iterator[Finding]:
    """Check one model. What puts a model in doubt is serious only if it is the `featured` one."""
    fitted = model.case.model
    yield from no_skill(model.case, standing, baselines, featured)
    yield from (replace(finding, serious=featured) for finding in overfit(model))
    yield from miscalibrated(model)
    if fitted and fitted.search:
        yield from grid_edge(fitted.search)
    if by_segment:
        yield from weak_segment(model.case)


def overfit(model: ModelEvaluation) -> Iterator[Finding]:
    case, metric = model.case, model.case.setup.primary
    if case.tuning is None or metric.name not in case.cv_values or metric.name not in model.measured:
        return
    measured, cv_value = model.measured[metric.name], case.cv_values[metric.name]
    # The CV value is noisy too, in proportion to its own rows.
    error = case.bootstrap.standard_error(measured.resampled) * np.sqrt(1 + len(case.actual) / len(case.tuning))
    if metric.sign * (cv_value - measured.value) > max(Z_ALARM * error, 0.02 * abs(cv_value)):
        evidence = (
            f"{case.name}'s {metric_title(metric.name)} is {number(measured.value)} on the test rows but "
            f"{number(cv_value)} in cross-validation, a gap beyond noise."
        )
        remedy = (
            "Trust the test figure. Look for drift or repeated rows (split.time, split.group), or try fewer candidates."
        )
        yield Finding("overfit", evidence, remedy, case.name)


def no_skill(case: Case, standing: Standing | None, baselines: Sequence[str], featured: bool) -> Iterator[Finding]:
    auc = auc_estimate(case.actual, case.scores, case.sampling)
    stated = f"its AUC is {number(auc.value)} ({interval(max(auc.low, 0), min(auc.high, 1))})"
    remedy = "Add more telling columns or more rows, or use the simpler choice."
    if auc.high < 0.5:
        remedy = "Check that the scores are for the positive label (data.positive), and that every file codes it alike."
        yield Finding(
            "no_skill", f"{case.name} is inverted: {stated}, so positives score lower.", remedy, case.name, True
        )
    elif standing and (unbeaten := [name for name in baselines if name not in standing.beats]):
        evidence = f"{case.name} does not clearly beat {joined(unbeaten, 'or')} in {metric_title(standing.metric)}."
        yield Finding("no_skill", evidence, remedy, case.name, featured)
    elif not baselines and not auc.low > 0.5:
        yield Finding("no_skill", f"{case.name} ranks no better than chance: {stated}.", remedy, case.name, featured)


def idle_rule(case: Case) -> Iterator[Finding]:
    if case.rule_in_words and case.scores.min() == case.scores.max():
        evidence = (
            f"{case.name}'s rule, that {case.rule_in_words}, gives every test row the same score, "
            "so beating it proves nothing."
        )
        remedy = 'Check its threshold in config.py: "above" and "below" leave out the threshold itself.'
        yield Finding("no_skill", evidence, remedy, case.name, serious=True)


def miscalibrated(model: ModelEvaluation) -> Iterator[Finding]:
    if (table := model.table("calibration")) is None:
        return
    row, bins = table.iloc[0], table[table["binning"] == "quantile"]

    def beyond_noise(name: str, ideal: float) -> bool:
        estimate = table.attrs[name]
        return bool(abs(estimate.value - ideal) > Z_ALARM / Z_95 * (estimate.high - estimate.value))

    gaps = bins["observed_rate"] - bins["mean_score"]
    errors = np.where(gaps > 0, bins["observed_rate"] - bins["low"], bins["high"] - bins["observed_rate"]) / Z_95
    bin_error = np.average(gaps.abs(), weights=bins["rows"])
    bins_off = stats.chi2.sf(((gaps / np.maximum(errors, 1e-9)) ** 2).sum(), len(bins)) < 1e-4
    if abs(row["intercept"]) > LARGEST_INTERCEPT and beyond_noise("intercept", 0):
        predicted = model.case.sampling.mean(model.case.scores)
        fault = f"average {percent(predicted)}, where {percent(model.case.rate)} is observed"
    elif not SLOPE_RANGE[0] <= row["slope"] <= SLOPE_RANGE[1] and beyond_noise("slope", 1):
        fault = f"are too {'extreme' if row['slope'] < 1 else 'timid'}: the slope is {number(row['slope'], 2)}, not 1"
    elif bin_error > LARGEST_BIN_ERROR and bins_off:
        fault = f"are off by {number(100 * bin_error, 1)} points on average over ten bins"
    else:
        return
    remedy = "Recalibrate them on held-out rows, as CalibratedClassifierCV does, before reading them as chances."
    fitted = model.case.model
    if fitted and fitted.candidate and not isinstance(fitted.estimator, Foreign):
        wrapped = " ".join(repr(fitted.candidate.spec.pipeline["model"]).split())
        remedy = (
            f'In config.py, set "model": CalibratedClassifierCV({wrapped}, method="isotonic"), '
            "import it from sklearn.calibration, and start its grid's keys with model__estimator__."
        )
    yield Finding("miscalibrated", f"{model.name}'s probabilities {fault}.", remedy, model.name)


def grid_edge(search: Search) -> Iterator[Finding]:
    """A winner at an edge matters only if it clearly beat every candidate away from that edge."""
    spec, results = search.winner.spec, search.cv_results
    folds = results[results["error"] == ""].filter(regex=r"^fold_\d+_score$")
    behind = (folds.loc[search.winner.number] - folds).mean(axis=1)
    for key, value in search.winner.parameters.items():
        allowed = next(grid[key] for grid in spec.grids if key in grid)
        edge = _edge(value, allowed)
        others = [c for c in behind.index if _edge(spec.candidates[c].get(key), allowed) != edge]
        if edge and others and behind[others].min() > EDGE_GAIN * abs(search.cv_score):
            evidence = (
                f"{spec.name}'s best {key}, {value:.4g}, is at the {edge} end of its grid, and clearly beats the rest."
            )
            yield Finding(
                "grid_edge",
                evidence,
                f"Add {'smaller' if edge == 'low' else 'larger'} values in config.py.",
                spec.name,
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


@dataclass(frozen=True)
class _SegmentGap:
    """A segment's AUC beside that of its column's other segments. `z` is the gap in standard errors."""

    column: str
    segment: str
    auc: float
    others: float
    z: float


def weak_segment(case: Case) -> Iterator[Finding]:
    """A segment is set against its column's other segments, since any split on a telling column lowers all AUCs."""
    gaps = [gap for column in case.segments for gap in _segment_gaps(case, column)]
    bar = stats.norm.isf(SEGMENT_ALARM_RATE / max(len(gaps), 1))
    weak = [gap for gap in gaps if gap.z > bar and gap.others - gap.auc >= SEGMENT_GAP]
    for gap in sorted(weak, key=lambda gap: -gap.z)[:3]:
        evidence = (
            f"Where {gap.column} is {gap.segment}, {case.name}'s AUC is {number(gap.auc, 2)}, against "
            f"{number(gap.others, 2)} in that column's other segments. "
            f"The gap stands after allowing for the {len(gaps)} segments tested."
        )
        remedy = "Rely on it less there, or add columns that describe those rows."
        yield Finding("weak_segment", evidence, remedy, case.name)


def _segment_gaps(case: Case, column: str) -> Iterator[_SegmentGap]:
    levels = case.segments[column]
    aucs: dict[str, Estimate] = {}
    sizes: dict[str, int] = {}
    for code, name in enumerate(levels.categories):
        rows = np.flatnonzero(levels.codes == code)
        sizes[name] = np.bincount(case.actual[rows], minlength=2).min()
        if sizes[name] >= SEGMENT_ROWS:
            aucs[name] = auc_estimate(case.actual[rows], case.scores[rows], case.sampling.within(rows))
    for name, auc in aucs.items():
        if others := [other for other in aucs if other != name]:
            shares = np.array([sizes[other] for other in others]) / sum(sizes[other] for other in others)
            rest = float(shares @ [aucs[other].value for other in others])
            rest_error = np.linalg.norm(shares * [aucs[other].error for other in others])
            # The error is stretched as far as its own interval is, which matters with few groups.
            error = np.hypot(auc.error * auc.critical / Z_95, rest_error)
            yield _SegmentGap(column, name, auc.value, rest, (rest - auc.value) / np.maximum(error, 1e-12))
