"""A model's figures with their standard errors, which a run stores so that a later check can test for a change."""

from collections.abc import Mapping
from typing import Any

from ..decision.policies import Decision
from ..diagnostics.common.running import ModelEvaluation
from ..stats.significance import auc_estimate

Estimates = Mapping[str, Mapping[str, Any]]
AUC, RATE, PROFIT = "roc_auc", "positive_rate", "profit"


def estimates(model: ModelEvaluation, decision: Decision) -> dict[str, dict[str, float | None]]:
    """The figures that a later check compares, each with its standard error."""
    case = model.case
    found: dict[str, tuple[Any, Any]] = {}
    if (metrics := model.table("metrics")) is not None:
        found |= {row["metric"]: (row["value"], row["standard_error"]) for row in metrics.to_dict("records")}
    if AUC not in found:
        auc = auc_estimate(case.actual, case.scores, case.sampling)
        found[AUC] = auc.value, auc.error
    if model.table("calibration") is not None:
        for name in ("slope", "intercept"):
            estimate = model.results["calibration"].facts.estimate(name)
            found[f"calibration_{name}"] = estimate.value, estimate.error
    if decision.model == model.name and case.payoffs:
        found[PROFIT] = decision.chosen.profit, decision.chosen.standard_error
    found[RATE] = case.rate, case.sampling.error_of_mean(case.actual)
    return {name: {"value": value, "standard_error": error} for name, (value, error) in found.items()}
