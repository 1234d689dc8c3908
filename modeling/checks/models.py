"""Checks of the models. Each asks for more than noise, and for enough to matter."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import logit

from ..decision.trust import HeadToHead
from ..diagnostics.common.case import Case
from ..diagnostics.common.running import ModelEvaluation
from ..findings import Finding
from ..phrases import interval, joined, metric_title, number, percent
from ..stats.sampling import Z_95, Estimate, Sampling
from ..stats.significance import Z_ALARM, auc_estimate
from ..training.external import ExternalClassifier
from ..training.fitted import FittedModel
from ..training.fitting import class_weight_ratio
from .grid import grid_edge

SLOPE_RANGE = (0.8, 1.25)
LARGEST_INTERCEPT = 0.2
LARGEST_BIN_ERROR, BIN_ALARM_RATE = 0.03, 1e-4
# Scores that are all near 0 or 1 can have a large intercept though their average is right to within this.
SAME_LOG_ODDS = 0.01
SEGMENT_ALARM_RATE, SEGMENT_GAP, SEGMENT_ROWS = 0.01, 0.1, 20


def check_models(
    models: Sequence[ModelEvaluation], standings: Mapping[str, HeadToHead], featured: str
) -> Iterator[Finding]:
    """Check every model of a run. They tend to be weak in the same places, so only the `featured` one by segment."""
    baselines = [model.name for model in models if model.case.baseline]
    # For each real model, the baselines that it does not clearly beat.
    unbeaten = {
        model.name: [name for name in baselines if name not in standings[model.name].beats]
        for model in models
        if not model.case.baseline
    }
    best_auc = next(model.case.thresholds.auc() for model in models if model.name == featured)
    for model in models:
        case, is_featured = model.case, model.name == featured
        yield from unweighted(case)
        if not case.baseline:
            yield from no_skill(case, is_featured, unbeaten if baselines else None, best_auc)
            yield from check_fit(model, is_featured)
        else:
            yield from idle_rule(case)
            if is_featured:
                yield from only_a_baseline(case, unbeaten)


def check_model(model: ModelEvaluation) -> Iterator[Finding]:
    """Check a model that is evaluated on its own."""
    yield from no_skill(model.case, featured=True, unbeaten=None)
    yield from check_fit(model, featured=True)


def check_fit(model: ModelEvaluation, featured: bool) -> Iterator[Finding]:
    """What puts a model in doubt is serious only if it is the `featured` one."""
    fitted = model.case.model
    yield from overfit(model, featured)
    if is_inverted(model.case):
        # All else about it is wrong for that one reason, which `no_skill` gives.
        return
    yield from miscalibrated(model)
    if fitted and fitted.search:
        yield from grid_edge(fitted.search, model.case.setup)
    if featured:
        yield from weak_segment(model.guiding_case)


def is_inverted(case: Case) -> bool:
    """Whether the positives clearly get its lower scores."""
    return auc_estimate(case.actual, case.scores, case.sampling).high < 0.5


def overfit(model: ModelEvaluation, featured: bool) -> Iterator[Finding]:
    """A test score that falls short of the cross-validation score."""
    case, metric = model.case, model.case.setup.primary
    if case.tuning is None or metric.name not in case.cv_values or metric.name not in model.measured:
        return
    measured, cv_value = model.measured[metric.name], case.cv_values[metric.name]
    # The CV value is noisy too, in proportion to its own rows.
    error = case.bootstrap.standard_error(measured.resampled) * np.sqrt(1 + len(case.actual) / len(case.tuning))
    gap = metric.sign * (cv_value - measured.value)
    if gap > Z_ALARM / Z_95 * case.sampling.critical * error and gap > 0.02 * abs(cv_value):
        evidence = (
            f"{case.name}'s {metric_title(metric.name)} is {number(measured.value)} on the test rows but "
            f"{number(cv_value)} in cross-validation, a gap beyond noise."
        )
        split = case.setup.settings.split
        drift = "drift" if split.time else "drift (split.time)"
        repeats = "" if split.group else " or repeated rows (split.group)"
        remedy = f"Trust the test figure. Look for {drift}{repeats}, or try fewer candidates."
        doubt = "The model did clearly worse in the final test than when it was chosen, so its cutoff may not hold."
        yield Finding("overfit", evidence, remedy, case.name, featured, doubt)


def no_skill(
    case: Case, featured: bool, unbeaten: Mapping[str, list[str]] | None, best_auc: float = 1.0
) -> Iterator[Finding]:
    """A model that ranks backwards, or that does not beat the baselines or, where there are none, chance.

    `unbeaten` holds, for each real model, the baselines that it does not clearly beat. `best_auc` is the featured
    model's.
    """
    if case.sampling.shortage:
        return
    auc = auc_estimate(case.actual, case.scores, case.sampling)
    stated = f"its AUC is {number(auc.value)} ({interval(max(auc.low, 0), min(auc.high, 1))})"
    remedy = "Add more telling columns or more rows, or use the simpler choice."
    if is_inverted(case):
        evidence = f"{case.name} is inverted: {stated}, so positives score lower."
        remedy = "Check that the scores are for the positive label (data.positive), and that every file codes it alike."
        doubt = f"{case.name} ranks backwards: {case.words.positives} get its lower scores."
        if case.model is None:
            remedy += " If a low score means a high risk, pass 1 − score, or minus the score."
            doubt += f" Flip it, and its AUC is {number(1 - auc.value)}."
            # Flipped, it might well beat the one that leads.
            featured = featured or 1 - auc.value > best_auc
    elif unbeaten is not None and unbeaten[case.name]:
        names, metric = unbeaten[case.name], metric_title(case.setup.primary.name)
        evidence = f"{case.name} does not clearly beat {joined(names, 'or')} in {metric}."
        doubt = _no_model_beats(unbeaten) or (
            f"{case.name}, the model that was chosen, does not clearly beat {joined(names, 'or')} in the final test."
        )
    elif unbeaten is None and not auc.low > 0.5:
        evidence = f"{case.name} ranks no better than chance: {stated}."
        doubt = f"{case.name} does not clearly pick better than chance."
    else:
        return
    yield Finding("no_skill", evidence, remedy, case.name, featured, doubt)


def only_a_baseline(case: Case, unbeaten: Mapping[str, list[str]]) -> Iterator[Finding]:
    """A baseline has come out best. That stands only if it has some skill, and no real model failed to beat it."""
    if case.sampling.shortage:
        return
    doubt = _no_model_beats(unbeaten)
    if not doubt and not auc_estimate(case.actual, case.scores, case.sampling).low > 0.5:
        doubt = f"The model that was chosen is a baseline, {case.name}, which picks no better than chance."
    if doubt:
        evidence = f"The best in cross-validation is a baseline, {case.name}."
        yield Finding("no_skill", evidence, "Add models, more telling columns or more rows.", case.name, True, doubt)


def _no_model_beats(unbeaten: Mapping[str, list[str]]) -> str:
    fewest = min(unbeaten.values(), key=len, default=[])
    return f"No model clearly beats the baselines ({joined(fewest)})." if fewest else ""


def idle_rule(case: Case) -> Iterator[Finding]:
    """A rule of thumb that flags every row or none."""
    if case.rule_in_words and case.scores.min() == case.scores.max():
        evidence = (
            f"{case.name}'s rule, that {case.rule_in_words}, gives every test row the same score, "
            "so beating it proves nothing."
        )
        remedy = 'Check its threshold in config.py: "above" and "below" leave out the threshold itself.'
        doubt = "The rule of thumb that the model is set against picks everybody or nobody, so it is no fair test."
        yield Finding("no_skill", evidence, remedy, case.name, serious=True, doubt=doubt)


def miscalibrated(model: ModelEvaluation) -> Iterator[Finding]:
    """Probabilities that are off in their level, else in their slope, or else bin by bin."""
    if (table := model.table("calibration")) is None:
        return
    case, row, bins = model.case, table.iloc[0], table[table["binning"] == "quantile"]

    def beyond_noise(name: str, ideal: float) -> bool:
        estimate = model.results["calibration"].facts.estimate(name)
        return bool(abs(estimate.value - ideal) > Z_ALARM / Z_95 * (estimate.high - estimate.value))

    predicted, observed = case.sampling.mean(case.scores), case.rate
    bin_error = np.average((bins["observed_rate"] - bins["mean_score"]).abs(), weights=bins["rows"])
    intercept_off = abs(row["intercept"]) > LARGEST_INTERCEPT and beyond_noise("intercept", 0)
    if intercept_off and abs(logit(predicted) - logit(observed)) > SAME_LOG_ODDS:
        shown = "{:.3%}".format if percent(predicted) == percent(observed) else percent
        fault = f"average {shown(predicted)}, where {shown(observed)} is observed"
    elif not SLOPE_RANGE[0] <= row["slope"] <= SLOPE_RANGE[1] and beyond_noise("slope", 1):
        fault = f"are too {'extreme' if row['slope'] < 1 else 'timid'}: the slope is {number(row['slope'], 2)}, not 1"
    elif bin_error > LARGEST_BIN_ERROR and _p_value_of_bins(bins, case.sampling) < BIN_ALARM_RATE:
        fault = f"are off by {number(100 * bin_error, 1)} points on average over ten bins"
    else:
        return
    yield Finding("miscalibrated", f"{model.name}'s probabilities {fault}.", _how_to_calibrate(case.model), model.name)


def _p_value_of_bins(bins: pd.DataFrame, sampling: Sampling) -> float:
    """Test whether each bin's rate is its mean score, with the standard errors that the bins' intervals imply."""
    gaps = bins["observed_rate"] - bins["mean_score"]
    errors = np.where(gaps > 0, bins["observed_rate"] - bins["low"], bins["high"] - bins["observed_rate"]) / Z_95
    squares = (gaps / np.maximum(errors, 1e-9)) ** 2
    if sampling.groups is None:
        return float(stats.chi2.sf(squares.sum(), len(bins)))
    # A group moves many bins at once, so their errors do not add up as independent ones.
    return float(len(bins) * stats.chi2.sf(squares.max(), 1))


def _how_to_calibrate(model: FittedModel | None) -> str:
    if not (model and model.candidate) or isinstance(model.estimator, ExternalClassifier):
        return "Recalibrate them on held-out rows, as CalibratedClassifierCV does, before reading them as chances."
    wrapped = " ".join(repr(model.candidate.spec.pipeline["model"]).split())
    return (
        f'In config.py, set "model": CalibratedClassifierCV({wrapped}, method="isotonic"), '
        "import it from sklearn.calibration, and start its grid's keys with model__estimator__."
    )


def unweighted(case: Case) -> Iterator[Finding]:
    """A model that takes no weights, where they do not depend on the class alone, so that nothing can correct it."""
    train = case.setup.holdout.train
    if train is None or train.weights is None or class_weight_ratio(train) is not None:
        return
    if case.model and case.model.ignores_weights and not isinstance(case.estimator, ExternalClassifier):
        evidence = f"{case.name} takes no sample_weight, so it was fitted as if all rows counted alike."
        remedy = "It is still judged with the weights. Give its fit that argument, or prefer a model that has it."
        yield Finding("unweighted", evidence, remedy, case.name)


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
        if case.setup.are_training_rows:
            evidence += " These are the training rows, out of fold."
        remedy = "Rely on it less there, or add columns that describe those rows."
        yield Finding("weak_segment", evidence, remedy, case.name, column=gap.column)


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
