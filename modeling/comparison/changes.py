"""What has changed between a run's test rows and newer labelled rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..decision.policies import Decision
from ..diagnostics._case import Case
from ..diagnostics._evaluation import ModelEvaluation
from ..phrases import counted, joined, metric_title, number, percent
from ..stats.measure import Metric
from ..stats.sampling import Z_95
from ..stats.significance import ALPHA, holm, two_sided_p

Estimates = Mapping[str, Mapping[str, Any]]
BETTER, WORSE = "better", "worse"
IDEALS = {"calibration_slope": 1, "calibration_intercept": 0}
MOST_NAMED = 3


def estimates(model: ModelEvaluation, decision: Decision) -> dict[str, dict[str, float | None]]:
    """The figures that a later check compares, each with its standard error."""
    case = model.case
    found: dict[str, tuple[Any, Any]] = {}
    if (metrics := model.table("metrics")) is not None:
        found |= {row["metric"]: (row["value"], row["standard_error"]) for row in metrics.to_dict("records")}
    if (calibration := model.table("calibration")) is not None:
        for name in ("slope", "intercept"):
            found[f"calibration_{name}"] = calibration.attrs[name].value, calibration.attrs[name].error
    if decision.model == model.name and case.payoffs:
        found["profit"] = decision.chosen.profit, decision.chosen.standard_error
    found["positive_rate"] = case.rate, case.sampling.error_of_mean(case.actual)
    return {name: {"value": value, "standard_error": error} for name, (value, error) in found.items()}


def compare_estimates(
    before: Mapping[str, Estimates], now: Mapping[str, Estimates], metrics: Sequence[Metric]
) -> pd.DataFrame:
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
    changes = pd.concat(tables, ignore_index=True)
    signs = {"profit": 1} | {metric.name: metric.sign for metric in metrics}
    return changes.assign(direction=[_direction(row, signs) for row in changes.to_dict("records")])


def _merit(measure: str, value: float, signs: Mapping[str, int]) -> float:
    """Higher is better. The positive rate is neither good nor bad."""
    return -abs(value - IDEALS[measure]) if measure in IDEALS else value * signs.get(measure, 0)


def _direction(row: Mapping[str, Any], signs: Mapping[str, int]) -> str:
    gain = _merit(row["measure"], row["now"], signs) - _merit(row["measure"], row["before"], signs)
    return "" if not (row["changed"] and gain) else BETTER if gain > 0 else WORSE


def word_changes(changes: pd.DataFrame, case: Case) -> str:
    """The positive rate comes first, as most other figures follow it; then the worse, then the better."""
    moved = changes[(changes["model"] == case.name) & changes["changed"]].set_index("measure")
    if moved.empty:
        return f"Since training, none of {case.name}'s figures has moved by more than noise."

    def span(measure: str) -> str:
        say = case.words.money if measure == "profit" else percent if measure == "positive_rate" else number
        return f"from {say(moved['before'][measure])} to {say(moved['now'][measure])}"

    leading = [name for name in ("profit", "roc_auc", case.setup.primary.name) if name in moved.index]
    parts = [f"the positive rate has gone {span('positive_rate')}"] if "positive_rate" in moved.index else []
    for direction in (WORSE, BETTER):
        names = [name for name in dict.fromkeys([*leading, *moved.index]) if moved["direction"][name] == direction]
        said = [f"{metric_title(name)} {span(name)}" for name in names[:MOST_NAMED]]
        if len(names) > MOST_NAMED:
            said.append(counted(len(names) - MOST_NAMED, "other figure"))
        parts += [f"{case.name} is {direction} in {joined(said)}"] if said else []
    return f"Since training, {'; '.join(parts)}."
