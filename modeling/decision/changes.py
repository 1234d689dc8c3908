"""What has changed between a run's test rows and newer labelled rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..diagnostics.diagnosis import Diagnosis
from ..phrases import Words, joined, metric_title, number
from ..stats.significance import ALPHA, Z_95, holm, two_sided_p, variance_of_sum
from .policies import CHOSEN, Decision

Estimates = Mapping[str, Mapping[str, Any]]


def estimates(model: Diagnosis, decision: Decision) -> dict[str, dict[str, float | None]]:
    """The figures that a later check compares, each with its standard error."""
    case = model.case
    found: dict[str, tuple[Any, Any]] = {}
    if (metrics := model.table("metrics")) is not None:
        found |= {row["metric"]: (row["value"], row["standard_error"]) for row in metrics.to_dict("records")}
    if (calibration := model.table("calibration")) is not None:
        row = calibration.iloc[0]
        found |= {
            f"calibration_{name}": (row[name], (row[f"{name}_high"] - row[name]) / Z_95)
            for name in ("slope", "intercept")
        }
    if decision.model == model.name and case.payoffs:
        found["profit"] = decision.policy(CHOSEN).profit, decision.policy(CHOSEN).standard_error
    found["positive_rate"] = (
        case.rate,
        variance_of_sum(case.actual - case.rate, case.bootstrap.groups) ** 0.5 / len(case.actual),
    )
    return {name: {"value": value, "standard_error": error} for name, (value, error) in found.items()}


def compare_estimates(before: Mapping[str, Estimates], now: Mapping[str, Estimates]) -> pd.DataFrame:
    """The two sets of rows are independent, so their errors add. Holm's correction runs over each model's figures."""
    tables = []
    for model, figures in now.items():
        shared = [name for name in figures if name in before[model]]
        old, new = (pd.DataFrame([side[name] for name in shared], dtype=float) for side in (before[model], figures))
        difference, error = (new["value"] - old["value"], np.hypot(old["standard_error"], new["standard_error"]))
        p = np.array([two_sided_p(*pair) for pair in zip(difference, error, strict=True)])
        columns = {
            "model": model,
            "measure": shared,
            "before": old["value"],
            "now": new["value"],
            "difference": difference,
        }
        ends = {"low": difference - Z_95 * error, "high": difference + Z_95 * error}
        tables.append(pd.DataFrame({**columns, **ends, "p_value": p, "p_holm": holm(p), "changed": holm(p) < ALPHA}))
    return pd.concat(tables, ignore_index=True)


def word_changes(changes: pd.DataFrame, model: str, words: Words) -> str:
    moved = changes[(changes["model"] == model) & changes["changed"]].to_dict("records")
    if not moved:
        return f"Since training, none of {model}'s figures has moved by more than noise."
    parts = []
    for row in moved:
        say = words.money if row["measure"] == "profit" else number
        parts.append(f"{metric_title(row['measure'])} from {say(row['before'])} to {say(row['now'])}")
    return f"Since training, {model} has moved by more than noise in {joined(parts)}."
