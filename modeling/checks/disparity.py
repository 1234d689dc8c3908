"""Check whether the decision treats the groups of a protected column differently."""

from collections.abc import Iterator

from ..diagnostics._evaluation import ModelEvaluation
from ..diagnostics.fairness import gap_in_words
from ..findings import Finding
from ..phrases import counted, interval, percent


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
