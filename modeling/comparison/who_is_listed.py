"""Tell a manager who is on the list: how the rows that the decision acts on differ from the rest."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from ..dataset.bins import MISSING_LEVEL, POOLED_LEVEL
from ..diagnostics.common.case import Case
from ..phrases import percent
from ..stats.arrays import Array
from ..stats.sampling import Z_95
from ..stats.shares import gap_between

SENTENCES = 3
SMALLEST_GAP, ALARM_RATE = 0.1, 0.05


@dataclass(frozen=True)
class _Trait:
    """One level of a column, which rows have it, and its share of the list and of the rest."""

    column: str
    level: str
    rows: Array
    listed: float
    rest: float


def who_is_on_the_list(case: Case) -> list[str]:
    """A sentence each on up to three traits that are clearly more common on the list than off it, the widest gap first.

    The traits are the levels of the segment columns, one to a column. There are no sentences if the decision acts
    on everybody or nobody, or if there are no such columns.
    """
    acted, words = case.acted, case.words
    if acted.all() or not acted.any() or not case.segments:
        return []
    listed, rest = np.flatnonzero(acted), np.flatnonzero(~acted)
    traits = _traits(case, listed, rest)
    bar = stats.norm.isf(ALARM_RATE / max(len(traits), 1))
    told: list[_Trait] = []
    for trait in sorted(traits, key=lambda trait: trait.rest - trait.listed):
        if len(told) == SENTENCES or trait.listed - trait.rest < SMALLEST_GAP:
            break
        if any(trait.column == other.column or np.array_equal(trait.rows, other.rows) for other in told):
            continue
        gap = gap_between(trait.rows, listed, rest, case.sampling)
        if gap.value > bar / Z_95 * (gap.value - gap.low):
            told.append(trait)
    return [
        f"{trait.column} is {'missing' if trait.level == MISSING_LEVEL else trait.level} for {percent(trait.listed)} "
        f"of the {words.rows} on the list, against {percent(trait.rest)} of the rest."
        for trait in told
    ] or [f"None of the columns looked at clearly sets the {words.rows} on the list apart from the rest."]


def _traits(case: Case, listed: Array, rest: Array) -> list[_Trait]:
    on_list, off_list = case.sampling.within(listed), case.sampling.within(rest)
    traits = []
    for column, levels in case.segments.items():
        for code, level in enumerate(levels.categories):
            if level != POOLED_LEVEL:
                rows = levels.codes == code
                traits.append(_Trait(column, level, rows, on_list.mean(rows[listed]), off_list.mean(rows[rest])))
    return traits
