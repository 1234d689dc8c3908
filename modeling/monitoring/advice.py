"""The one piece of advice that a later check gives. It is read from the table of changes and the findings alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from ..comparison.estimates import AUC, INTERCEPT, PROFIT, RATE
from ..dataset.late_outcomes import LATE_OUTCOMES
from ..decision.trust import doubts_of
from ..decision.verdict import MOST_DOUBTS, Verdict
from ..diagnostics.common.case import Case
from ..findings import Finding
from ..phrases import joined, number, percent
from .batch import ALL_TREATED, ONLY_THE_CHOSEN
from .campaign import HARM
from .changes import IDEALS, LARGE_FALL, UNSETTLED, WORSE

KEEP, RECALIBRATE, RETRAIN, FIX_DATA, TOO_FEW_ROWS = "keep", "recalibrate", "retrain", "fix_data", "too_few_rows"
STOP_ACTING, AWAIT_OUTCOMES = "stop_acting", "await_outcomes"
HEADLINES = {
    KEEP: "Keep the model.",
    RECALIBRATE: "Recalibrate the model.",
    RETRAIN: "Retrain the model.",
    FIX_DATA: "Fix the data first.",
    TOO_FEW_ROWS: "Too few rows to judge the model.",
    AWAIT_OUTCOMES: "Wait for the outcomes to judge the model.",
}
LACK_OF_ROWS = ("few_positives", "few_groups", "overlap")
MORE_ROWS = "Check again when there are more new rows with known outcomes."
AFTER_TRAINING = "Then set the two runs side by side with omnibus compare, on rows that neither has seen."


@dataclass(frozen=True)
class Advice:
    """What to do, under a `code`: the next `step`, the likely `cause`, what the change `cost`, and the `command`."""

    code: str
    step: str
    cause: str = ""
    cost: str = ""
    headline: str = ""
    command: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "headline", self.headline or HEADLINES[self.code])


@dataclass(frozen=True, kw_only=True)
class LaterVerdict(Verdict):
    """A later check's sentences. Its `action` and `result` are the advice, and no longer whom to act on.

    Attributes:
        effect: What acting achieved, if the actions are known.
        implied, unseen: Before the outcomes are in: what the scores imply, and what they cannot show.
    """

    advice: Advice
    effect: str = ""
    implied: str = ""
    unseen: str = ""

    @property
    def lines(self) -> list[tuple[str, str]]:
        advice = self.advice
        told = [self.effect, advice.step, self.changes, advice.cause, advice.cost, self.implied, self.unseen]
        headline = (advice.headline, "bold red" if self.alarm else "bold")
        return [headline, *((text, "") for text in told), (self.model, "dim"), (f"Next: {advice.command}", "bold")]


def is_export_fault(finding: Finding) -> bool:
    return finding.code == "drift" and finding.column is not None


def advice_on_the_data(findings: Sequence[Finding]) -> Advice | None:
    """What comes before any judgement of the model: a campaign that did harm, and then a table that is faulty."""
    serious = [finding for finding in findings if finding.serious]
    if harm := next((finding for finding in serious if finding.code == HARM), None):
        return Advice(STOP_ACTING, harm.remedy, headline=harm.doubt)
    if faults := [finding for finding in serious if is_export_fault(finding)]:
        step = "Export the table as it was in training, and check again. If the change is meant, retrain."
        return Advice(FIX_DATA, " ".join([*(finding.evidence for finding in faults[:3]), step]))
    if fault := next((finding for finding in serious if finding.code in (LATE_OUTCOMES, "imbalance")), None):
        return Advice(FIX_DATA, fault.message)
    return None


def advise(
    figures: pd.DataFrame, findings: Sequence[Finding], case: Case, shifts: Sequence[str], may_be_luck: bool
) -> Advice:
    """Say what to do. The advice is never to keep a model that is worse, or that a serious finding puts in doubt.

    Args:
        figures: The model's changes, by measure.
        findings, case: The check's findings, and the model on these rows.
        shifts: The columns that have drifted, in words.
        may_be_luck: Whether a failure to beat the baselines is new, and these rows could be too few to show it.
    """
    if of_the_data := advice_on_the_data(findings):
        is_blameless = of_the_data.code == FIX_DATA and (figures["direction"] == WORSE).any()
        return replace(of_the_data, cause="The fault in the table can account for that." if is_blameless else "")
    serious = [finding for finding in findings if finding.serious]
    codes, worse = {finding.code for finding in serious}, figures.index[figures["direction"] == WORSE]
    doubts = " ".join(doubts_of(serious)[:MOST_DOUBTS])
    if AUC in worse:
        step = f"It picks worse than it did, which no new cutoff mends. Train on newer rows. {AFTER_TRAINING}"
        return Advice(RETRAIN, step, _cause(figures, shifts), _cost(figures, case))
    if codes.intersection(LACK_OF_ROWS):
        lacking = [finding for finding in serious if finding.code in LACK_OF_ROWS]
        held_back = "Check again on a batch from which some of the chosen rows were held back."
        steps = {ALL_TREATED.remedy: held_back, ONLY_THE_CHOSEN.remedy: ONLY_THE_CHOSEN.remedy}
        return Advice(TOO_FEW_ROWS, steps.get(lacking[0].remedy, MORE_ROWS), doubts_of(lacking)[0])
    # Chances that are off can lose to a baseline in log loss, and their cutoff to a simpler course.
    if (len(worse) and codes <= {"outearned", "no_skill"}) or codes == {"outearned"}:
        step = "Its ranking has not clearly suffered, but its chances and its cutoff no longer fit these rows."
        cause = f"{doubts} {_cause(figures, shifts) if len(worse) else ''}".strip()
        return Advice(RECALIBRATE, step, cause, _cost(figures, case))
    if codes == {"no_skill"} and may_be_luck:
        return Advice(
            TOO_FEW_ROWS, MORE_ROWS, "It beat the baselines in training, but does not clearly do so on these rows."
        )
    if serious:
        return Advice(RETRAIN, f"Mend what puts the run in doubt, and train again. {AFTER_TRAINING}", doubts)
    if (figures["note"] == UNSETTLED).any():
        return Advice(TOO_FEW_ROWS, f"It may have got worse, but these rows cannot settle that. {MORE_ROWS}")
    cause = f"The rows have shifted, most in {joined(shifts)}, and the model has kept up." if shifts else ""
    return Advice(KEEP, _reason_to_keep(figures), cause)


def ranks_worse(figures: pd.DataFrame, model: str) -> list[Finding]:
    """The finding for a fall in AUC that is beyond noise, and large enough to matter."""
    if figures["direction"].get(AUC) != WORSE:
        return []
    evidence = f"{model}'s AUC has fallen from {number(figures['before'][AUC])} to {number(figures['now'][AUC])}."
    doubt = "The model picks clearly worse than it did when it was trained."
    return [Finding("drift", evidence, "Train again on newer rows.", model, serious=True, doubt=doubt)]


def _reason_to_keep(figures: pd.DataFrame) -> str:
    """Few rows can hide a large fall, which is said rather than passed off as no change."""
    lowest = figures["low"].get(AUC, math.nan)
    if lowest < -LARGE_FALL:
        return f"Nothing calls for a new model, though its AUC could be lower by as much as {number(-lowest, 2)}."
    return "Nothing calls for a new model."


def _cause(figures: pd.DataFrame, shifts: Sequence[str]) -> str:
    if shifts:
        return f"The likely cause is that the rows have shifted, most in {joined(shifts)}."
    if [name for name in (AUC, *IDEALS) if figures["direction"].get(name) == WORSE] != [INTERCEPT]:
        return "No column has drifted, so the likely cause is that the same values now lead to other outcomes."
    late = " Outcomes that are not all in yet would look the same." if figures["difference"][INTERCEPT] < 0 else ""
    return f"No column has drifted, so the likely cause is something outside the table that moved the rate.{late}"


def _cost(figures: pd.DataFrame, case: Case) -> str:
    words, population, sentences = case.words, case.settings.decision.population, []
    if figures["direction"].get(AUC) == WORSE:
        sentences.append(
            f"It now ranks one of the {words.positives} above one of the others {percent(figures['now'][AUC])} of "
            f"the time, where it did so {percent(figures['before'][AUC])} of the time."
        )
    elif figures["direction"].get(INTERCEPT) == WORSE:
        expected, rate = percent(case.sampling.mean(case.scores)), percent(figures["now"][RATE])
        sentences.append(f"Its chances average {expected}, where {rate} of these {words.rows} are {words.positives}.")
    if figures["direction"].get(PROFIT) == WORSE:
        profit = figures.loc[PROFIT]
        text = (
            f"At the run's payoffs, the change costs {words.money(-profit['difference'])} per {words.row} "
            f"({words.money(max(-profit['high'], 0))} to {words.money(-profit['low'])})"
        )
        in_all = float(f"{-profit['difference'] * (population or 0):.2g}")
        sentences.append(
            f"{text}, or about {words.money(in_all, 0)} over {population:,} {words.rows}." if in_all else f"{text}."
        )
    elif PROFIT in figures.index:
        profit = figures.loc[PROFIT]
        before, now, low, high = (words.money(profit[key]) for key in ("before", "now", "low", "high"))
        change = "" if math.isnan(profit["low"]) else f" The change lies between {low} and {high}."
        moved = f"has gone from {before} to {now} per {words.row}.{change}"
        if profit["difference"] >= 0:
            moved = f"has not fallen: it is {now} per {words.row}, against {before} in training."
        sentences.append(f"At the run's payoffs, its profit {moved}")
    return " ".join(sentences)
