"""What has changed between a run's test rows and newer labelled rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from ..comparison.estimates import AUC, INTERCEPT, PROFIT, RATE, SLOPE, Estimates
from ..phrases import Words, counted, joined, metric_title, number, percent
from ..stats.arrays import Array
from ..stats.measure import CLASS, Metric
from ..stats.significance import ALPHA, holm, two_sided_p

BETTER, WORSE = "better", "worse"
IDEALS = {SLOPE: 1, INTERCEPT: 0}
# These decide the advice. A smaller change can be beyond noise, and still not be worth acting on.
SMALLEST_CHANGES = {AUC: 0.02, SLOPE: 0.15, INTERCEPT: 0.15}
# Their part of the chance of a false alarm. All other figures share the rest.
DECIDING_PART = 0.7
# A fall in AUC, or in the profit's share, that is never put down to who the rows are.
LARGE_FALL, LARGE_LOSS = 0.05, 0.2
# Below this p-value, a change that would matter is too likely to be passed over.
POSSIBLE = 0.15
# The run's own calibration was off if it was this many standard errors from the ideal.
CLEARLY_OFF = 3
UNSETTLED = "may be noise, but would matter"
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
    columns_moved: bool = False,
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
        scores_moved, columns_moved: Whether the scores have drifted, and whether any column has.
        why_untested: Why the two sets cannot be compared at all, if so.

    Returns:
        A row for each figure. `changed` is None where there is no test, and `note` says why. `direction` is blank
        unless the model is to be blamed or credited, so the advice follows from that column.
    """
    shared = [name for name in now if name in before]
    old, new = (pd.DataFrame([side[name] for name in shared], dtype=float) for side in (before, now))
    n, m = np.array([before[name].get("units", evidence[0].units) for name in shared]), evidence[1].units
    variance = np.maximum(n * old["standard_error"] ** 2, m * new["standard_error"] ** 2)
    difference, error = new["value"] - old["value"], np.sqrt(variance * (1 / n + 1 / m))
    reasons = [
        why_untested or _why_untested(name, evidence, value)
        for name, value in zip(shared, difference + error, strict=True)
    ]
    error = error.mask([bool(reason) for reason in reasons])
    degrees = np.maximum(np.minimum(n, m) - 1, 1)
    p = np.array([two_sided_p(*test) for test in zip(difference, error, degrees, strict=True)])
    reach = stats.t.ppf(1 - ALPHA / 2, degrees) * error
    table = pd.DataFrame({"measure": shared, "before": old["value"], "now": new["value"], "difference": difference})
    table = table.assign(low=difference - reach, high=difference + reach, p_value=p, p_holm=_corrected(p, shared))
    changed = [None if np.isnan(value) else bool(value < ALPHA) for value in table["p_holm"]]
    table = table.assign(changed=pd.Series(changed, dtype=object), note=reasons)
    table.loc[(p < ALPHA) & (table["p_holm"] >= ALPHA), "note"] = "within noise, given how many figures are compared"
    figures = table.assign(direction="").set_index("measure")
    _judge_calibration(figures, before)
    _judge_ranking(figures, scores_moved)
    _judge_the_rest(figures, metrics, scores_moved or columns_moved)
    return figures.reset_index()


def _corrected(p_values: Array, measures: Sequence[str]) -> Array:
    """The deciding figures have their own part, so that the list of metrics has no say in the advice."""
    decides, corrected = np.isin(measures, list(SMALLEST_CHANGES)), np.empty(len(p_values))
    for family, part in ((decides, DECIDING_PART), (~decides, 1 - DECIDING_PART)):
        corrected[family] = np.minimum(holm(p_values[family]) / part, 1)
    return corrected


def _why_untested(measure: str, evidence: tuple[Evidence, Evidence], figure: float) -> str:
    for side, rows in zip(evidence, ("the run's test rows", "these rows"), strict=True):
        if measure != RATE and side.rarer < FEWEST_OF_A_CLASS:
            return f"{rows} have fewer than {FEWEST_OF_A_CLASS} of one class"
    return "it cannot be measured on one of the two sets of rows" if np.isnan(figure) else ""


def was_off(before: Estimates, measure: str, errors: float = CLEARLY_OFF) -> bool:
    """Whether the slope or the intercept was already far from its ideal in the run, and beyond noise."""
    value, error = (before.get(measure, {}).get(key) for key in ("value", "standard_error"))
    if value is None or error is None:
        return False
    return bool(abs(value - IDEALS[measure]) > max(errors * error, SMALLEST_CHANGES[measure]))


def _cutoffs_allow_for(before: Estimates, measure: str) -> bool:
    """The cutoffs come from the cross-validated rows, so they allow for nothing that only the test rows showed."""
    when_chosen = before[measure].get("cross_validated")
    seemed_right = when_chosen is not None and abs(when_chosen - IDEALS[measure]) <= SMALLEST_CHANGES[measure]
    return was_off(before, measure) and not seemed_right


def _judge_calibration(figures: pd.DataFrame, before: Estimates) -> None:
    """The cutoffs allow for chances that were off in training, so then a move either way upsets them."""
    for measure in figures.index.intersection(list(IDEALS)):
        row, ideal = figures.loc[measure], IDEALS[measure]
        is_further = abs(row["now"] - ideal) > abs(row["before"] - ideal)
        if not abs(row["difference"]) >= SMALLEST_CHANGES[measure]:
            figures.loc[measure, "note"] = "too small to matter" if row["changed"] else row["note"]
        elif not (is_further or _cutoffs_allow_for(before, measure)):
            figures.loc[measure, "direction"] = BETTER if row["changed"] else ""
        elif row["changed"]:
            note = "" if is_further else "no longer what the cutoffs were chosen for"
            figures.loc[measure, ["direction", "note"]] = WORSE, note
        # A slope that may have risen is no worry: the scores would tell the rows apart better than they claim.
        elif row["p_value"] < POSSIBLE and not (measure == SLOPE and row["difference"] > 0):
            figures.loc[measure, "note"] = UNSETTLED


def _judge_ranking(figures: pd.DataFrame, scores_moved: bool) -> None:
    """Scores that have lost their meaning lower the AUC and the slope. Rows that are more alike lower only the AUC."""
    if AUC not in figures.index or (auc := figures.loc[AUC])["changed"] is None:
        return
    slope = figures.reindex([SLOPE]).iloc[0]
    slope_holds = slope["difference"] > 0 or slope["p_value"] >= ALPHA
    if auc["difference"] > -SMALLEST_CHANGES[AUC]:
        is_better = auc["changed"] and auc["difference"] >= SMALLEST_CHANGES[AUC]
        figures.loc[AUC, "direction"] = BETTER if is_better else ""
        figures.loc[AUC, "note"] = "too small to matter" if auc["changed"] and not is_better else auc["note"]
    elif auc["changed"] and slope_holds and auc["difference"] > -LARGE_FALL:
        figures.loc[AUC, "note"] = "the slope has held, so these rows are just harder to tell apart"
    elif auc["changed"]:
        figures.loc[AUC, "direction"] = WORSE
    elif slope["direction"] == WORSE and slope["difference"] < 0 and (auc["p_value"] < ALPHA or not scores_moved):
        figures.loc[AUC, ["changed", "direction", "note"]] = True, WORSE, "shown by the fall in the slope"
    elif auc["p_value"] < ALPHA and auc["difference"] <= -LARGE_FALL:
        figures.loc[AUC, "note"] = UNSETTLED


def _judge_the_rest(figures: pd.DataFrame, metrics: Sequence[Metric], rows_moved: bool) -> None:
    """Other figures also follow the rows, the rate and the scores' level, which is no fault or merit of the model."""
    signs = {PROFIT: 1} | {metric.name: metric.sign for metric in metrics}
    of_classes = [metric.name for metric in metrics if metric.column == CLASS]
    is_worse, ranks_better = (figures["direction"] == WORSE).any(), figures["direction"].get(AUC) == BETTER
    shifted = rows_moved or bool(figures["changed"].get(RATE)) or is_worse
    for measure, row in figures.drop(index=[*SMALLEST_CHANGES, RATE], errors="ignore").iterrows():
        # Once the model is found worse, what that costs is no longer one test among many.
        if measure == PROFIT and is_worse and row["high"] < 0:
            figures.loc[measure, ["changed", "direction", "note"]] = True, WORSE, ""
        if not (row["changed"] and (gain := signs.get(str(measure), 0) * row["difference"])):
            continue
        is_costly = measure == PROFIT and -gain >= LARGE_LOSS * abs(row["before"]) and not rows_moved
        if gain < 0 and (is_worse or is_costly):
            figures.loc[measure, "direction"] = WORSE
        elif gain > 0 and (ranks_better or not (shifted or measure in of_classes)):
            figures.loc[measure, "direction"] = BETTER
        else:
            figures.loc[measure, "note"] = "follows the rows or the rate"


def word_changes(figures: pd.DataFrame, model: str, words: Words) -> str:
    """One model's changes, indexed by measure. The positive rate comes first, as most other figures follow it."""
    moved = figures[figures["changed"].eq(True)]

    def span(measure: str) -> str:
        say = words.money if measure == PROFIT else percent if measure == RATE else number
        before, now = (
            say(round(figures[side][measure], 3) if measure in IDEALS else figures[side][measure])
            for side in ("before", "now")
        )
        return f"from {before} to {now}"

    leading = [name for name in (AUC, PROFIT, INTERCEPT, SLOPE) if name in moved.index]
    parts = [f"the positive rate has gone {span(RATE)}"] if RATE in moved.index else []
    for direction in (WORSE, BETTER):
        names = [name for name in dict.fromkeys([*leading, *moved.index]) if moved["direction"][name] == direction]
        said = [f"{metric_title(name)} {span(name)}" for name in names[:MOST_NAMED]]
        if len(names) > MOST_NAMED:
            said.append(counted(len(names) - MOST_NAMED, "other figure"))
        parts += [f"{model} is {direction} in {joined(said)}"] if said else []
    unsettled = [f"{metric_title(name)} has gone {span(name)}" for name in figures.index[figures["note"] == UNSETTLED]]
    if unsettled and not (figures["direction"] == WORSE).any():
        parts.append(f"{model}'s {joined(unsettled)}, which {UNSETTLED}")
    if parts:
        return f"Since training, {'; '.join(parts)}."
    if len(moved):
        return f"Since training, some of {model}'s figures have moved, but it is neither better nor worse."
    own = figures.drop(index=RATE, errors="ignore")
    if len(own) and own["p_holm"].isna().all():
        return f"Since training, {model} may or may not have changed: {own['note'].iloc[0]}."
    return f"Since training, none of {model}'s figures has moved by more than noise."
