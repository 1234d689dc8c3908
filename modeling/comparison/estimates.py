"""A model's figures with their standard errors, which a run stores so that a later check can test for a change."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..decision.policies import Decision
from ..diagnostics.common.running import ModelEvaluation
from ..stats.arrays import Array
from ..stats.calibration import calibration_intercept, calibration_slope
from ..stats.sampling import Z_95, Estimate, Sampling
from ..stats.significance import auc_estimate

Estimates = Mapping[str, Mapping[str, Any]]
AUC, RATE, PROFIT = "roc_auc", "positive_rate", "profit"
SLOPE, INTERCEPT = "calibration_slope", "calibration_intercept"


def estimates(model: ModelEvaluation, decision: Decision) -> dict[str, dict[str, Any]]:
    """The figures that a later check compares. Those that its advice rests on depend on no diagnostic."""
    case, metrics = model.case, model.table("metrics")
    rows = [] if metrics is None else metrics.to_dict("records")
    found = {row["metric"]: _stored(Estimate(row["value"], row["standard_error"])) for row in rows}
    found[AUC] = _stored(auc_estimate(case.actual, case.scores, case.sampling))
    if case.probabilities:
        found |= calibration_estimates(case.actual, case.scores, case.sampling)
    if case.tuning is not None and case.tuning_scores is not None and not case.setup.outer:
        of_folds = calibration_estimates(case.tuning.actual, case.tuning_scores, case.tuning.sampling)
        found |= {name: _pooled(found[name], own) for name, own in of_folds.items()}
    if decision.model == model.name and decision.chosen.profit is not None:
        found[PROFIT] = {"value": decision.chosen.profit, "standard_error": decision.chosen.standard_error}
    found[RATE] = _stored(Estimate(case.rate, case.sampling.error_of_mean(case.actual)))
    return found


def calibration_estimates(actual: Array, scores: Array, sampling: Sampling) -> dict[str, dict[str, Any]]:
    """The slope and the intercept, each with the number of independent `units` behind it."""
    return {
        name: _stored(fit(actual, scores, sampling)) | {"units": sampling.effective_units}
        for name, fit in ((SLOPE, calibration_slope), (INTERCEPT, calibration_intercept))
    }


def _stored(estimate: Estimate) -> dict[str, Any]:
    return {"value": estimate.value, "standard_error": estimate.error}


def _pooled(of_test: dict[str, Any], of_folds: dict[str, Any]) -> dict[str, Any]:
    """The mean of the two by their precision, as the test rows alone would hide a costly change.

    If they disagree, the test rows' figure stands, and the other is kept beside it.
    """
    values, errors = (np.array([of_test[key], of_folds[key]]) for key in ("value", "standard_error"))
    if not (errors.min() > 0 and np.ptp(values) < Z_95 * np.hypot(*errors)):
        return of_test | {"cross_validated": of_folds["value"]}
    pooled = Estimate(float(np.average(values, weights=errors**-2)), float((errors**-2).sum() ** -0.5))
    return _stored(pooled) | {"units": of_test["units"] + of_folds["units"]}
