"""A later check's own findings, and its advice, which follows from all the findings as the run's trust does."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from ..comparison.estimates import AUC, PROFIT, RATE, Estimates
from ..diagnostics.common.case import Case
from ..diagnostics.common.definition import DiagnosticResult
from ..findings import Finding
from ..phrases import joined, number, percent
from ..stats.significance import ALPHA
from .changes import IDEALS, WORSE, Evidence
from .drift_table import word_shift

KEEP, RECALIBRATE, RETRAIN, FIX_DATA, TOO_FEW_ROWS = "keep", "recalibrate", "retrain", "fix_data", "too_few_rows"
HEADLINES = {
    KEEP: "Keep the model.",
    RECALIBRATE: "Recalibrate the model.",
    RETRAIN: "Retrain the model.",
    FIX_DATA: "Fix the data first.",
    TOO_FEW_ROWS: "Too few rows to judge the model.",
}
# A smaller fall can be beyond noise, and still not be worth a new model.
SMALLEST_FALL = 0.02
LARGE_FALL = 0.05
LACK_OF_ROWS = ("few_positives", "few_groups", "overlap")


@dataclass(frozen=True, kw_only=True)
class LaterInputs:
    """What a later check knows before it evaluates the models.

    Attributes:
        model: The one that the stored run recommends.
        earlier, evidence: Each model's figures on the run's test rows, and the size of those.
        found_before: The codes of the run's own findings about that model.
        drift: How the columns and the scores have moved, unless the model cannot score the rows.
        faults: The findings that point to the export.
        why_untested: Why these rows cannot be set against the run's test rows, if so.
        experiment: The effect of acting, if there was a control group.
        effect: The sentences on what acting achieved, if the actions are known.
    """

    model: str
    earlier: Mapping[str, Estimates]
    evidence: Evidence
    found_before: frozenset[str] = frozenset()
    drift: DiagnosticResult | None = None
    faults: Sequence[Finding] = ()
    why_untested: str = ""
    experiment: DiagnosticResult | None = None
    effect: Sequence[str] = ()

    @property
    def score_drift(self) -> str:
        return "" if self.drift is None else str(self.drift.facts["scores"])


@dataclass(frozen=True)
class Advice:
    """What to do with the model: a `code` of HEADLINES, the next `step`, the likely `cause`, and the `cost`."""

    code: str
    headline: str
    step: str
    cause: str
    cost: str


def ranks_worse(figures: pd.DataFrame, model: str) -> Iterator[Finding]:
    """A fall in AUC beyond noise, and large enough to matter. `figures` are the model's changes, by measure."""
    if _has_fallen(figures):
        auc = figures.loc[AUC]
        evidence = f"{model}'s AUC has fallen from {number(auc['before'])} to {number(auc['now'])}, beyond noise."
        doubt = "The model picks clearly worse than it did when it was trained."
        yield Finding("drift", evidence, "Train again on newer rows.", model, serious=True, doubt=doubt)


def advise(check: LaterInputs, figures: pd.DataFrame, findings: Sequence[Finding], case: Case) -> Advice:
    """Say what to do. The advice is never to keep a model that a serious finding puts in doubt."""
    code, step = _choose(check, figures, findings, case)
    cause = "" if code in (FIX_DATA, TOO_FEW_ROWS) else _cause(check, figures, code)
    return Advice(code, HEADLINES[code], step, cause, "" if code == TOO_FEW_ROWS else _cost(figures, case))


def _has_fallen(figures: pd.DataFrame) -> bool:
    return bool(figures["direction"].get(AUC) == WORSE and figures["difference"][AUC] <= -SMALLEST_FALL)


def _choose(check: LaterInputs, figures: pd.DataFrame, findings: Sequence[Finding], case: Case) -> tuple[str, str]:
    serious = {finding.code for finding in findings if finding.serious}
    more_rows = TOO_FEW_ROWS, "Check again when there are more new rows with known outcomes."
    retrain = RETRAIN, "Train on newer rows, and set the two runs side by side with `omnibus compare`."
    if any(fault.serious for fault in check.faults):
        return FIX_DATA, "Export the table as it was in training, and check again. If the change is meant, retrain."
    if _has_fallen(figures):
        return retrain
    if check.why_untested:
        return TOO_FEW_ROWS, "Check again on a batch from which some of the chosen rows were held back."
    if serious.intersection(LACK_OF_ROWS):
        return more_rows
    newly_found = {finding.code for finding in findings if finding.model == case.name} - check.found_before
    has_fewer_rows = case.sampling.effective_units < check.evidence.units
    if serious == {"no_skill"} and "no_skill" in newly_found and has_fewer_rows:
        # It has not got worse, and fewer rows than showed its skill fail to show it again.
        return more_rows
    calibration = figures.reindex(list(IDEALS))
    has_moved = bool(check.score_drift) or (calibration["p_value"] < ALPHA).any()
    is_off = (calibration["direction"] == WORSE).any() or ("miscalibrated" in newly_found and has_moved)
    if is_off and serious <= {"outearned"}:
        return RECALIBRATE, (
            "Its ranking has not clearly suffered, but its chances are off, and so is any cutoff that rests on them. "
            "Training on recent rows sets both again."
        )
    if serious:
        return retrain
    step = _reason_to_keep(figures)
    if any(finding.code == "miscalibrated" and finding.model == case.name for finding in findings):
        step += " Its chances seem off, as the checks say, but not clearly more than in training."
    return KEEP, step


def _reason_to_keep(figures: pd.DataFrame) -> str:
    """Few rows can hide a large fall, which is said rather than passed off as no change."""
    lowest = figures["low"].get(AUC, math.nan)
    if lowest < -LARGE_FALL:
        return f"Nothing here calls for a new one, though its AUC may have fallen by up to {number(-lowest, 2)} unseen."
    return "Nothing here calls for a new one."


def _cause(check: LaterInputs, figures: pd.DataFrame, code: str) -> str:
    columns = [] if check.drift is None or check.drift.table is None else check.drift.table[1:].to_dict("records")
    shifts = [word_shift(row) for row in columns if row["drifted"]][:3]
    if code == KEEP:
        return f"The rows have shifted, though, most in {joined(shifts)}." if shifts else ""
    if code == RETRAIN and not (figures["direction"] == WORSE).any():
        return ""
    if shifts:
        return f"The likely cause is that the rows have shifted, most in {joined(shifts)}."
    if not (figures["p_holm"] < ALPHA).any():
        return ""
    if code == RECALIBRATE and figures["changed"].get(RATE):
        return "No column has drifted, so the likely cause is something outside the table that moved the rate."
    return "No column has drifted, so the likely cause is that the same values now lead to other outcomes."


def _cost(figures: pd.DataFrame, case: Case) -> str:
    words, population = case.words, case.settings.decision.population
    if figures["direction"].get(PROFIT) == WORSE:
        profit = figures.loc[PROFIT]
        text = (
            f"At the run's payoffs, the change costs {words.money(-profit['difference'])} per {words.row} "
            f"({words.money(max(-profit['high'], 0))} to {words.money(-profit['low'])})"
        )
        if not population:
            return f"{text}."
        in_all = float(f"{-profit['difference'] * population:.2g}")
        return f"{text}, or about {words.money(in_all, 0)} over {population:,} {words.rows}."
    if _has_fallen(figures):
        auc = figures.loc[AUC]
        return (
            f"It now ranks one of the {words.positives} above one of the others {percent(auc['now'])} of the time, "
            f"where it did so {percent(auc['before'])} of the time."
        )
    return ""
