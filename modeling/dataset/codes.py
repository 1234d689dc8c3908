"""Find the numbers and dates that stand for "unknown", such as 99999999 among incomes, or 9999-12-31."""

import re

import numpy as np

from ..reading.dates import date_text
from ..stats.arrays import Array

# Surveys use up to three codes side by side, such as 997, 998 and 999.
MOST_CODES = 3
FEWEST_OTHER_VALUES = 5
# How far a code lies from the other values, in widths of their range.
DISTANCE_FOR_THE_USUAL, DISTANCE_FOR_ANY = 2, 10
FEWEST_REPEATS = 3
NINES = re.compile(r"-?9+[6-9](\.9+)?")
# No real date of a customer is this early or this late: 1900-01-02 and 2099-01-01.
EARLIEST_DAY, LATEST_DAY = -25_566, 47_117


def find_codes(values: Array, *, are_dates: bool) -> list[float]:
    """The values at either end of a column that are codes.

    A usual code is a row of nines, or the first or last day of a year, and lies two widths of the other values'
    range away from them. Any other is not 0, lies ten widths away, and fills three rows. A negative row of nines is
    also a code where no other value is negative, and so is a year's end before 1900 or after 2098.
    """
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    found = np.zeros(len(distinct), dtype=bool)
    for below in range(MOST_CODES + 1):
        for above in range(min(MOST_CODES + 1, len(distinct) - below)):
            end = len(distinct) - above
            outside, others = [*range(below), *range(end, len(distinct))], distinct[below:end]
            if all(_is_code(distinct[at], counts[at], others, are_dates) for at in outside):
                found[outside] = True
    return [float(code) for code in distinct[found]]


def new_codes(values: Array, low: float, high: float, *, are_dates: bool) -> list[float]:
    """The usual codes in a later table's column, whose values in training lay from `low` to `high`."""
    reach = DISTANCE_FOR_THE_USUAL * (high - low or abs(high))
    outside = values[(values < low) | (values > high)]
    if are_dates:
        return [float(day) for day in np.unique(outside) if _is_no_real_day(day) and _is_usual(day, are_dates)]
    far = (outside < low - reach) | (outside > high + reach) | ((outside < 0) & (low >= 0))
    return [float(value) for value in np.unique(outside[far]) if _is_usual(value, are_dates)]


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
