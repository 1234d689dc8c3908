"""Codes for "unknown", such as 99999999 among incomes, and the columns that mark such codes or an id's blanks."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from ..phrases import counted, joined
from ..reading.dates import date_text
from ..reading.raw import RawColumn
from ..stats.arrays import Array
from .columns import CATEGORY, DATE, ID, NUMBER, Column, TypedColumn

# Surveys use up to three codes side by side, such as 997, 998 and 999.
MOST_CODES = 3
FEWEST_OTHER_VALUES = 5
# How far a code lies from the other values, in widths of their range.
DISTANCE_FOR_THE_USUAL, DISTANCE_FOR_ANY = 2, 10
FEWEST_REPEATS = 3
# The usual codes among numbers, such as 99, 997 and -999.99.
NINES = re.compile(r"-?9+[6-9](\.9+)?")
SMALLEST_USUAL_CODE = 96
# No real date of a customer is this early or this late: 1900-01-02 and 2099-01-01.
EARLIEST_DAY, LATEST_DAY = -25_566, 47_117
NO_CODE, YES, NO = "no code", "yes", "no"
# Blanks say something if both they and the filled cells have this many rows, and this share.
FEWEST_ROWS, SMALLEST_SHARE = 10, 0.005


def find_codes(values: Array, *, are_dates: bool) -> list[float]:
    """The values at either end of a column that are codes.

    A usual code is a row of nines, or the first or last day of a year, and lies two widths of the other values'
    range away from them. Any other is not 0, lies ten widths away, and fills three rows. A negative row of nines is
    also a code where no other value is negative, and so is a year's end before 1900 or after 2098.
    """
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    found = np.zeros(len(distinct), dtype=bool)
    # Try each number of lowest and of highest values as the codes, against the values between them.
    for below in range(MOST_CODES + 1):
        for above in range(min(MOST_CODES + 1, len(distinct) - below)):
            end = len(distinct) - above
            outside, others = [*range(below), *range(end, len(distinct))], distinct[below:end]
            if all(_is_code(distinct[at], counts[at], others, are_dates) for at in outside):
                found[outside] = True
    return [float(code) for code in distinct[found]]


def new_codes(values: Array, low: float, high: float, *, are_dates: bool) -> list[float]:
    """The usual codes in a later table's column, whose values in training lay from `low` to `high`."""
    outside = values[(values < low) | (values > high)]
    if are_dates:
        return [float(day) for day in np.unique(outside) if _is_no_real_day(day) and _is_usual(day, are_dates)]
    least, most = ordinary_range(low, high)
    far = outside[(outside < least) | (outside > most)]
    return [float(value) for value in np.unique(far) if _is_usual(value, are_dates)]


def ordinary_range(low: float, high: float) -> tuple[float, float]:
    """Where a later table's number is never taken for a new code."""
    reach = DISTANCE_FOR_THE_USUAL * (high - low or abs(high))
    return max(low - reach, 0 if low >= 0 else -np.inf), high + reach


def first_usual_code(above: float) -> int:
    """The least whole number above this one that is a usual code."""
    codes = (10**digits - short for digits in count(2) for short in (4, 3, 2, 1))
    return int(next(code for code in codes if code > above))


def code_text(code: float, *, is_date: bool) -> str:
    return date_text(code) if is_date else f"{code:.15g}"


def _is_code(value: float, rows: int, others: Array, are_dates: bool) -> bool:
    low, high = others[0], others[-1]
    beyond, is_usual = max(low - value, value - high), _is_usual(value, are_dates)
    if are_dates and is_usual and _is_no_real_day(value) and beyond > 366:
        return True
    if len(others) < FEWEST_OTHER_VALUES:
        # Their range says little, so go by their size.
        size = max(high - low, abs(low), abs(high))
        return is_usual and not are_dates and size > 0 and beyond > DISTANCE_FOR_ANY * size
    if is_usual:
        is_lone_negative = not are_dates and value < 0 <= low and rows >= FEWEST_REPEATS
        return bool(beyond > DISTANCE_FOR_THE_USUAL * (high - low) or is_lone_negative)
    return bool(value != 0 and beyond > DISTANCE_FOR_ANY * (high - low) and rows >= FEWEST_REPEATS)


def _is_usual(value: float, is_date: bool) -> bool:
    if is_date:
        return date_text(value).endswith(("-01-01", "-12-30", "-12-31"))
    return bool(NINES.fullmatch(f"{value:.15g}"))


def _is_no_real_day(day: float) -> bool:
    return not EARLIEST_DAY <= day < LATEST_DAY


def with_codes_as_gaps(column: Column, values: Any) -> list[TypedColumn]:
    """A column with its codes made gaps and, if it is a feature that has any, the column that marks them."""
    if column.kind not in (NUMBER, DATE) or values is None:
        return [(column, values)]
    codes = find_codes(values, are_dates=column.kind == DATE)
    amounts = np.where(np.isin(values, codes), np.nan, values)
    if np.isnan(amounts).all():
        return [(column, values)]
    reading = replace(column.reading, low=float(np.nanmin(amounts)), high=float(np.nanmax(amounts)))
    column = replace(column, codes=codes, reading=reading)
    if not codes:
        return [(column, values)]
    coded = int(np.isin(values, codes).sum())
    note = f"{joined(code_texts(column), 'or')} in {counted(coded, 'row')} read as a code for unknown"
    column = replace(column, missing=int(np.isnan(amounts).sum()), notes=[*column.notes, note])
    if not column.features:
        return [(column, amounts)]
    marks = code_marks(column, values)
    return [(column, amounts), (_mark(column, "code", list(marks.categories)), marks)]


def code_texts(column: Column) -> list[str]:
    return [code_text(code, is_date=column.kind == DATE) for code in column.codes]


def code_marks(column: Column, values: Array, levels: Sequence[str] = ()) -> pd.Categorical:
    """For each of a column's values as they were read, the code that it is. The known `levels` come first."""
    names = np.array([*code_texts(column), NO_CODE], dtype=object)
    return _categories(names[pd.Index(column.codes).get_indexer(values)], levels)


def filled_mark(column: Column, raw: RawColumn) -> list[TypedColumn]:
    """For an id that is often blank, the column that says whether it is filled in."""
    if column.kind != ID:
        return []
    marks = filled_marks(raw)
    rarer = min((marks == YES).sum(), (marks == NO).sum())
    if rarer < max(FEWEST_ROWS, SMALLEST_SHARE * len(marks)):
        return []
    return [(_mark(column, "filled", list(marks.categories)), marks)]


def filled_marks(raw: RawColumn, levels: Sequence[str] = ()) -> pd.Categorical:
    return _categories(np.where(raw.gaps[raw.cells.codes], NO, YES), levels)


def _categories(names: Array, levels: Sequence[str]) -> pd.Categorical:
    others = sorted(set(pd.unique(names).tolist()) - set(levels))
    return pd.Categorical(names, pd.Index([*levels, *others], dtype=object))


def _mark(source: Column, what: str, levels: list[str]) -> Column:
    name = f"{source.name} ({what})"
    return Column(name, CATEGORY, features=[name], levels=levels, missing=0, distinct=len(levels), source=source.name)
