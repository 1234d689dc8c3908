"""What has changed between a run's test rows and newer labelled rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..comparison.estimates import AUC, PROFIT, RATE, Estimates
from ..diagnostics.common.case import Case
from ..phrases import counted, joined, metric_title, number, percent
from ..stats.arrays import Array
from ..stats.measure import CLASS, Metric
from ..stats.significance import ALPHA, holm, two_sided_p

BETTER, WORSE = "better", "worse"
IDEALS = {"calibration_slope": 1, "calibration_intercept": 0}
MOST_NAMED = 3
# With fewer of a class, a figure's spread is too far from normal for a test.
FEWEST_OF_A_CLASS = 10


@dataclass(frozen=True)
class Evidence:
    """How much a set of rows can say: its effective number of independent units, and its count of the rarer class."""

    units: float
    rarer: int


def compare_estimates(
    before: Estimates,
    now: Estimates,
    evidence: tuple[Evidence, Evidence],
    metrics: Sequence[Metric],
    *,
    scores_moved: bool = False,
    why_untested: str = "",
) -> pd.DataFrame:
    """Test each of one model's figures for a change, allowing for their number.

    The two sets of rows are independent, so their variances add. If nothing has changed, a unit varies alike in
    both, and a small set understates that just when it is lucky. So the larger of the two estimates is used:

    error² = max(n × error_before², m × error_now²) × (1/n + 1/m), for n and m units.

    Args:
        before, now: The figures on the run's test rows, and on the newer rows.
        evidence: The sizes of those two sets.
        metrics: The metrics among the figures.
        scores_moved: Whether the scores have drifted.
        why_untested: Why the two sets cannot be compared at all, if so.

    Returns:
        A row for each figure. `changed` is None where there is no test, and `note` says why.
    """
    shared = [name for name in now if name in before]
    old, new = (pd.DataFrame([side[name] for name in shared], dtype=float) for side in (before, now))
    n, m = (side.units for side in evidence)
    variance = np.maximum(n * old["standard_error"] ** 2, m * new["standard_error"] ** 2)
    difference, error = new["value"] - old["value"], np.sqrt(variance * (1 / n + 1 / m))
    reasons = [
        why_untested or _why_untested(name, evidence, value)
        for name, value in zip(shared, difference + error, strict=True)
    ]
    error = error.mask([bool(reason) for reason in reasons])
    degrees = max(min(n, m) - 1, 1)
    p = np.array([two_sided_p(*pair, degrees) for pair in zip(difference, error, strict=True)])
    reach = stats.t.ppf(1 - ALPHA / 2, degrees) * error
    table = pd.DataFrame({"measure": shared, "before": old["value"], "now": new["value"], "difference": difference})
    table = table.assign(low=difference - reach, high=difference + reach, p_value=p, p_holm=_corrected(p, shared))
    changed = [None if np.isnan(value) else bool(value < ALPHA) for value in table["p_holm"]]
    table = table.assign(changed=pd.Series(changed, dtype=object), note=reasons)
    table.loc[(p < ALPHA) & (table["p_holm"] >= ALPHA), "note"] = "within noise, given how many figures are compared"
    return _with_directions(table, metrics, scores_moved)


def _corrected(p_values: Array, measures: Sequence[str]) -> Array:
    """The AUC decides on retraining, so it gets half of the chance of a false alarm. The rest share the other half."""
    is_auc, corrected = np.array(measures) == AUC, np.empty(len(p_values))
    for family in (is_auc, ~is_auc):
        corrected[family] = np.minimum(2 * holm(p_values[family]), 1)
    return corrected


def _why_untested(measure: str, evidence: tuple[Evidence, Evidence], figure: float) -> str:
    for side, rows in zip(evidence, ("the run's test rows", "these rows"), strict=True):
        if measure != RATE and side.rarer < FEWEST_OF_A_CLASS:
            return f"{rows} have fewer than {FEWEST_OF_A_CLASS} of one class"
    return "it, or its noise, is undefined then or now" if np.isnan(figure) else ""


def _with_directions(table: pd.DataFrame, metrics: Sequence[Metric], scores_moved: bool) -> pd.DataFrame:
    """Most figures also rise and fall with the positive rate or the scores' level, which is no credit to the model."""
    signs = {PROFIT: 1, AUC: 1} | {metric.name: metric.sign for metric in metrics}
    table = table.assign(direction=[_direction(row, signs) for row in table.to_dict("records")])
    figures = table.set_index("measure")
    if figures["direction"].get(AUC) == BETTER:
        return table
    shifted = scores_moved or bool(figures["changed"].get(RATE)) or (table["direction"] == WORSE).any()
    at_cutoff = table["measure"].isin([metric.name for metric in metrics if metric.column == CLASS])
    unearned = (table["direction"] == BETTER) & ~table["measure"].isin(list(IDEALS)) & (at_cutoff | shifted)
    table.loc[unearned, ["direction", "note"]] = "", "moved with the scores or the positive rate, not by better ranking"
    return table


def _merit(measure: str, value: float, signs: Mapping[str, int]) -> float:
    """Higher is better. The positive rate is neither good nor bad."""
    return -abs(value - IDEALS[measure]) if measure in IDEALS else value * signs.get(measure, 0)


def _direction(row: Mapping[str, Any], signs: Mapping[str, int]) -> str:
    gain = _merit(row["measure"], row["now"], signs) - _merit(row["measure"], row["before"], signs)
    return "" if not (row["changed"] and gain) else BETTER if gain > 0 else WORSE


def word_changes(figures: pd.DataFrame, case: Case) -> str:
    """One model's changes, indexed by measure. The positive rate comes first, as most other figures follow it."""
    moved = figures[figures["p_holm"] < ALPHA]

    def span(measure: str) -> str:
        say = case.words.money if measure == PROFIT else percent if measure == RATE else number
        return f"from {say(moved['before'][measure])} to {say(moved['now'][measure])}"

    leading = [name for name in (PROFIT, AUC, case.setup.primary.name) if name in moved.index]
    parts = [f"the positive rate has gone {span(RATE)}"] if RATE in moved.index else []
    for direction in (WORSE, BETTER):
        names = [name for name in dict.fromkeys([*leading, *moved.index]) if moved["direction"][name] == direction]
        said = [f"{metric_title(name)} {span(name)}" for name in names[:MOST_NAMED]]
        if len(names) > MOST_NAMED:
            said.append(counted(len(names) - MOST_NAMED, "other figure"))
        parts += [f"{case.name} is {direction} in {joined(said)}"] if said else []
    if parts:
        return f"Since training, {'; '.join(parts)}."
    if len(moved):
        return f"Since training, some of {case.name}'s figures have moved, but it is neither better nor worse."
    own = figures.drop(index=RATE, errors="ignore")
    if len(own) and own["p_holm"].isna().all():
        return f"Since training, {case.name} may or may not have changed: {own['note'].iloc[0]}."
    return f"Since training, none of {case.name}'s figures has moved by more than noise."
