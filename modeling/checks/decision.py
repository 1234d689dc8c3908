"""Checks of the decision: whether a simpler one earns more, it meets its limits, and it treats groups alike."""

from collections.abc import Iterator

from ..decision.policies import TIE, Decision
from ..decision.rules import FIXED
from ..diagnostics.common.running import ModelEvaluation
from ..diagnostics.fairness import gap_in_words
from ..findings import Finding
from ..phrases import Words, counted, interval, percent


def check_decision(decision: Decision, words: Words) -> Iterator[Finding]:
    """Whether a simpler policy earns more, and whether the limits are met."""
    yield from outearned(decision, words)
    if unmet := decision.rule.unmet:
        remedy = "Relax decision.min_precision, min_recall or the capacity to that, or find a better model."
        doubt = f"The limits that were set cannot all be met. {unmet}"
        yield Finding("limits_unmet", unmet, remedy, decision.model, serious=True, doubt=doubt)


def outearned(decision: Decision, words: Words) -> Iterator[Finding]:
    """A model can win on its metric and still earn less than acting without it."""
    if decision.states_precision or (decision.tie and not decision.chosen.count):
        # The limits, or a tie that the verdict names, give up profit knowingly.
        return
    better = [
        policy
        for policy in decision.alternatives
        if policy.name not in (FIXED, TIE) and not policy.over_capacity and (policy.advantage_high or 0) < 0
    ]
    if better:
        best = max(better, key=lambda policy: policy.profit or 0)
        how = f"by {best.baseline}" if best.baseline else f"on {best.name}"
        evidence = (
            f"Acting {how} clearly earns more on these {words.rows}: {words.money(best.profit)} per {words.row}, "
            f"against {words.money(decision.chosen.profit)}."
        )
        remedy = "Look for drift since the training rows, or take the simpler course."
        yield Finding("outearned", evidence, remedy, decision.model, serious=True)


def disparity(model: ModelEvaluation) -> Iterator[Finding]:
    """For each protected column, the widest of the gaps that `fairness` found to be large and beyond noise."""
    if (table := model.table("fairness")) is None:
        return
    for column, gaps in table[table["disparity"]].groupby("column", sort=False):
        widest = gaps.loc[gaps["gap"].abs().idxmax()]
        observed = table[table["column"] == column].groupby("group")["observed"].first()
        points = interval(100 * widest["gap_low"], 100 * widest["gap_high"], digits=1)
        evidence = (
            f"{gap_in_words(widest, model.case.words)} (the gap's interval is {points} points). "
            f"The two groups' own rates of {model.case.words.outcome} are {percent(observed[widest['group']])} and "
            f"{percent(observed[widest['reference']])}."
        )
        if len(gaps) > 1:
            evidence += f" fairness.csv marks {counted(len(gaps) - 1, 'more gap')} in this column."
        remedy = (
            "Have whoever answers for the decision judge whether the gap is justified. "
            "Leaving a column out of the features does not stop others from standing in for it."
        )
        yield Finding("disparity", evidence, remedy, model.name, column=str(column))
