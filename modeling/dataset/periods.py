"""The settings that speak of time: `split.test_from` and `split.gap`. Dates count days since 1970."""

import re

import numpy as np
import pandas as pd

from ..errors import InputError
from ..reading.cells import Cells
from ..reading.counted_dates import PER_DAY, counted_days, counted_form
from ..reading.dates import date_text, days_of, read_dates
from ..stats.arrays import Array
from .columns import DATE, Column

DURATION = re.compile(r"(?P<amount>\d+) ?(?P<unit>hour|day|week|month|quarter|year)s?", re.IGNORECASE)
NUMBER = re.compile(r"-?\d+(\.\d+)?")


def outcome_times(times: Array, gap: str, column: Column) -> Array:
    """When each row's outcome is known: its time plus the gap. Months and years are the calendar's.

    A bare number is on the scale that the time column is written in, such as months for 202301.
    """
    gap, unit = gap.strip(), column.reading.unit
    if NUMBER.fullmatch(gap) and float(gap) >= 0:
        if column.kind != DATE or float(gap) == 0:
            return times + float(gap)
        if unit in PER_DAY:
            return times + float(gap) / PER_DAY[unit]
        gap = f"{gap} {unit}" if unit else gap
    if column.kind != DATE:
        raise InputError(
            f"split.time holds numbers, so split.gap is a number on that scale, such as 3, not {gap!r}. "
            "To give it a unit, write the times as dates, such as 2024-01-31."
        )
    if (duration := DURATION.fullmatch(gap)) is None:
        raise InputError(
            f"split.time holds dates, so split.gap needs a whole number and a unit, such as 90 days or 6 months, "
            f"but is {gap!r}."
        )
    amount, step = int(duration["amount"]), duration["unit"].lower()
    offset = pd.DateOffset(months=3 * amount) if step == "quarter" else pd.DateOffset(**{f"{step}s": amount})
    distinct, row_of = np.unique(times, return_inverse=True)
    moments = pd.Series(pd.to_datetime(np.round(distinct * 86400), unit="s"))
    return np.asarray(days_of(moments + offset)[row_of])


def first_test_time(test_from: str, column: Column) -> float:
    """`split.test_from` on the scale of the time column. It may be written as that column's values are."""
    text = test_from.strip()
    if column.kind != DATE:
        if not NUMBER.fullmatch(text):
            raise InputError(f"split.time holds numbers, so split.test_from is a number too, not {test_from!r}.")
        return float(text)
    if NUMBER.fullmatch(text) and (form := counted_form(number := np.array([float(text)]))):
        return float(counted_days(number, form)[0])
    dates = read_dates(Cells.of(pd.Series([text], dtype=object)), np.zeros(1, dtype=bool))
    if dates.is_date[0] and not dates.two_ways[0]:
        return float(dates.preferring(day_first=True)[0])
    moment = pd.to_datetime(pd.Series([text]), format="ISO8601", utc=True, errors="coerce")
    if moment.isna().any():
        raise InputError(f"Write split.test_from as year-month-day, such as 2024-07-01, not {test_from!r}.")
    return float(days_of(moment)[0])


def time_text(time: float, is_date: bool) -> str:
    return date_text(time) if is_date else f"{time:.10g}"
