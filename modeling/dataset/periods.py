"""The settings that speak of time: `split.test_from` and `split.gap`. Dates count days since 1970."""

import re

import numpy as np
import pandas as pd

from ..errors import InputError
from ..reading.dates import date_text, days_of
from ..stats.arrays import Array

DURATION = re.compile(r"(?P<amount>\d+) ?(?P<unit>hour|day|week|month|year)s?", re.IGNORECASE)
NUMBER = re.compile(r"-?\d+(\.\d+)?")


def outcome_times(times: Array, gap: str, are_dates: bool) -> Array:
    """When each row's outcome is known: its time plus the gap. Months and years are the calendar's."""
    gap = gap.strip()
    if NUMBER.fullmatch(gap) and float(gap) >= 0 and (float(gap) == 0 or not are_dates):
        return times + float(gap)
    if not are_dates:
        raise InputError(f"split.time holds numbers, so split.gap is a number on that scale, such as 3, not {gap!r}.")
    if (duration := DURATION.fullmatch(gap)) is None:
        raise InputError(
            f"split.time holds dates, so split.gap needs a whole number and a unit, such as 90 days or 6 months, "
            f"but is {gap!r}."
        )
    distinct, row_of = np.unique(times, return_inverse=True)
    moments = pd.Series(pd.to_datetime(np.round(distinct * 86400), unit="s"))
    offset = pd.DateOffset(**{f"{duration['unit'].lower()}s": int(duration["amount"])})
    return np.asarray(days_of(moments + offset)[row_of])


def first_test_time(test_from: str, are_dates: bool) -> float:
    """`split.test_from` on the scale of the time column."""
    if not are_dates:
        if not NUMBER.fullmatch(test_from.strip()):
            raise InputError(f"split.time holds numbers, so split.test_from is a number too, not {test_from!r}.")
        return float(test_from)
    moment = pd.to_datetime(pd.Series([test_from]), format="ISO8601", utc=True, errors="coerce")
    if moment.isna().any():
        raise InputError(f"Write split.test_from as year-month-day, such as 2024-07-01, not {test_from!r}.")
    return float(days_of(moment)[0])


def time_text(time: float, is_date: bool) -> str:
    return date_text(time) if is_date else f"{time:.10g}"
