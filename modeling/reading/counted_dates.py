"""Dates that are written as plain numbers: 202301, a spreadsheet's day count, or the seconds since 1970."""

import numpy as np

from ..stats.arrays import Array
from .dates import BIRTH_WORDS, MONTHS
from .text import name_words

DAYS, SECONDS, MILLISECONDS = "days", "seconds", "milliseconds"
# Each form's range, which no other shares: about 1927 to 2064 in days, and 1980 to 2096 in seconds.
RANGES = {MONTHS: (190_001, 209_912), DAYS: (10_000, 60_000), SECONDS: (3e8, 4e9), MILLISECONDS: (3e11, 4e12)}
PER_DAY = {DAYS: 1, SECONDS: 86_400, MILLISECONDS: 86_400_000}
DAY_COUNT_OF_1970 = 25_569
FORM_NAMES = {
    MONTHS: "years and months",
    DAYS: "a spreadsheet's day counts",
    SECONDS: "seconds since 1970",
    MILLISECONDS: "milliseconds since 1970",
}
DATE_WORDS = {
    *BIRTH_WORDS,
    *("date", "datetime", "datum", "dt", "fecha", "timestamp", "closed", "created", "enrolled", "expiry", "hired"),
    *("joined", "modified", "opened", "registered", "signup", "started", "updated"),
}
# These name a date only beside numbers that are too large for an amount or a duration.
TIME_WORDS = {"at", "end", "epoch", "login", "on", "seen", "start", "time", "ts", "unix"}
MONTH_WORDS = {"cohort", "month", "mth", "period", "snapshot", "vintage", "ym", "yearmonth", "yyyymm"}
WORDS_FOR_FORM = {
    MONTHS: DATE_WORDS | MONTH_WORDS,
    DAYS: DATE_WORDS,
    SECONDS: DATE_WORDS | TIME_WORDS,
    MILLISECONDS: DATE_WORDS | TIME_WORDS,
}
MEASURE_WORDS = {
    *("age", "amount", "amt", "balance", "cost", "count", "days", "duration", "fee", "id", "income", "minutes"),
    *("price", "revenue", "salary", "sales", "since", "spend", "to", "total", "value"),
}


def counted_form(numbers: Array) -> str | None:
    """The form in which all of these distinct numbers could be dates, if there is one. A 0 stands for no date."""
    numbers = numbers[numbers != 0]
    if not len(numbers) or np.isnan(numbers).any():
        return None
    form = next((form for form, (low, high) in RANGES.items() if low <= numbers.min() <= numbers.max() <= high), None)
    return None if form == MONTHS and not np.isin(numbers % 100, np.arange(1, 13)).all() else form


def shows_dates(name: str, numbers: Array, form: str, *, is_time: bool) -> bool:
    """Whether a column of numbers in that form holds dates, by its name or by being the split's time."""
    words = set(name_words(name))
    if is_time and form != DAYS:
        return True
    if form == MONTHS and len(numbers) > 12 and np.ptp(numbers[numbers > 0]) > 100:
        # Amounts do not keep to the endings 01 to 12.
        return True
    return bool(words & WORDS_FOR_FORM[form]) and not words & MEASURE_WORDS


def counted_days(numbers: Array, form: str) -> Array:
    """Days since 1970."""
    numbers = np.where(numbers == 0, np.nan, numbers)
    if form != MONTHS:
        return np.asarray(numbers / PER_DAY[form] - (DAY_COUNT_OF_1970 if form == DAYS else 0))
    months = np.nan_to_num(12 * (numbers // 100 - 1970) + numbers % 100 - 1).astype(int).astype("datetime64[M]")
    return np.where(np.isnan(numbers), np.nan, months.astype("datetime64[D]").astype(float))
