"""Checks of single columns, which need neither a model nor the target."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ..dataset.columns import NUMBER, Column
from ..decision.finding import Finding
from ..phrases import counted, joined
from ..stats.arrays import Array

# Surveys use up to three codes side by side, such as 997, 998 and 999.
MOST_CODES = 3
FEWEST_OTHER_VALUES = 5
# How far a code lies from the other values, in widths of their range.
DISTANCE_FOR_NINES, DISTANCE_FOR_ANY = 2, 10
FEWEST_REPEATS = 3


def sentinel(values: pd.DataFrame, columns: Sequence[Column]) -> Iterator[Finding]:
    """Find numbers that probably stand for "unknown", such as 99999999 among incomes near 150.

    A suspect lies at either end of its column and is not 0. It is a row of nines that is two widths of the other
    values' range away from them, or any value that is ten widths away and fills three rows. A negative row of nines
    is also suspect where no other value is negative.

    Args:
        values: The typed training rows.
        columns: The schema's columns, of which the numeric features are checked.

    Yields:
        A finding for each column with suspects.
    """
    for column in columns:
        if column.kind != NUMBER or not column.features:
            continue
        distinct, counts = np.unique(values[column.name].dropna(), return_counts=True)
        suspect = _suspects(distinct, counts)
        if suspect.any():
            codes, others = [f"{code:.15g}" for code in distinct[suspect]], distinct[~suspect]
            yield Finding(
                "sentinel",
                f"The column {column.name!r} has {joined(codes, 'or')} in "
                f"{counted(counts[suspect].sum(), 'training row')}, while its other values lie between "
                f"{others[0]:,.10g} and {others[-1]:,.10g}.",
                f"If that means unknown, set data.missing: [{', '.join(codes)}], which holds for every column. "
                "The models took it as a real amount.",
            )


def _suspects(distinct: Array, counts: Array) -> Array:
    """Which of the sorted distinct values are codes: the most that can be cut off the two ends."""
    found = np.zeros(len(distinct), dtype=bool)
    for below in range(MOST_CODES + 1):
        for above in range(MOST_CODES + 1):
            end = len(distinct) - above
            if end - below < FEWEST_OTHER_VALUES:
                continue
            outside = [*range(below), *range(end, len(distinct))]
            if all(_is_code(distinct[at], counts[at], distinct[below], distinct[end - 1]) for at in outside):
                found[outside] = True
    return found


def _is_code(value: float, rows: int, low: float, high: float) -> bool:
    distance = max(low - value, value - high) / (high - low)
    if re.fullmatch(r"-?9+[6-9](\.9+)?", f"{value:.15g}"):
        return distance > DISTANCE_FOR_NINES or (value < 0 <= low and rows >= FEWEST_REPEATS)
    return value != 0 and distance > DISTANCE_FOR_ANY and rows >= FEWEST_REPEATS
