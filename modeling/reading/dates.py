"""Read dates as people write them, with the day first and with the month first."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..stats.arrays import Array
from .cells import TEXT, Cells, matches

TIME = r"(?:(?:T|,? )[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|[+-][0-9:]{2,5}))?)?"
MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
DAY = "[0-9]{1,2}(?:st|nd|rd|th)?"
YEAR = "(?:[0-9]{4}|[0-9]{2})"
YEAR_FIRST = rf"[12][0-9]{{3}}(?:[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}{TIME}|-(?:0[1-9]|1[0-2]))"
YEAR_LAST = rf"[0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.]{YEAR}{TIME}"
YEAR_LAST_PARTS = re.compile(r"(?P<first>[0-9]+).(?P<second>[0-9]+).(?P<year>[0-9]+)(?P<time>.*)")
NAMED_MONTH = (
    rf"(?i:(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?:(?:{DAY}[-/ ]?{MONTH}|{MONTH} {DAY}),?[-/ ]?{YEAR}{TIME}|{MONTH}[- ][0-9]{{4}}))"
)
COMPACT = "(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"
CENTURY_PIVOT = 50
EPOCH = pd.Timestamp("1970-01-01", tz="UTC").as_unit("us")


@dataclass(frozen=True)
class DateReadings:
    """What each distinct value of a column is as a date.

    Attributes:
        by_order: By whether the day comes first, the days since 1970; NaN where a value is no date that way.
        compact: The values such as 20240131, which may as well be numbers.
        short_years: Whether any year has two digits.
    """

    by_order: dict[bool, Array]
    compact: Array
    short_years: bool

    @property
    def is_date(self) -> Array:
        """The values that are a date in either order."""
        return np.asarray(~np.isnan(self.by_order[True]) | ~np.isnan(self.by_order[False]))

    @property
    def two_ways(self) -> Array:
        """Values such as 01/02/2024, which are a date either way, but not the same one."""
        return np.asarray(np.abs(self.by_order[True] - self.by_order[False]) > 0)

    def only_with(self, day_first: bool) -> Array:
        """The values that are a date in this order alone."""
        return np.asarray(self.is_date & np.isnan(self.by_order[not day_first]))

    @property
    def proven(self) -> bool | None:
        """The order that some values need, unless others need the other."""
        orders = [day_first for day_first in (True, False) if self.only_with(day_first).any()]
        return orders[0] if len(orders) == 1 else None

    def preferring(self, day_first: bool) -> Array:
        """Each value in this order, or in the other where only that makes it a date."""
        return np.where(np.isnan(self.by_order[day_first]), self.by_order[not day_first], self.by_order[day_first])


def read_dates(cells: Cells, gaps: Array) -> DateReadings:
    """Read each distinct value that is not among the `gaps`, each on its own."""
    text = cells.text.mask(gaps, "")
    days = np.full(len(text), np.nan)
    compact = matches(text, COMPACT)
    year_first = matches(text, YEAR_FIRST) | compact
    days[year_first] = _to_days(text[year_first])
    named = matches(text, NAMED_MONTH)
    spelt = [_widen_year(cell) for cell in text[named]]
    days[named] = _to_days(pd.Series(spelt, dtype=object))
    year_last = matches(text, YEAR_LAST)
    parts = [match for cell in text[year_last] if (match := YEAR_LAST_PARTS.fullmatch(cell))]
    by_order = {True: days, False: days.copy()}
    for day_first, values in by_order.items():
        values[year_last] = _to_days(pd.Series([_year_first(part, day_first) for part in parts], dtype=object))
    short_years = any(len(part["year"]) == 2 for part in parts) or spelt != list(text[named])
    return DateReadings(by_order, compact, short_years)


def days_of(moments: pd.Series) -> Array:
    """Days since 1970. A moment with no time zone is taken as UTC."""
    # pandas picks a resolution from all the values, and the rounding of the quotient would follow it.
    microseconds = pd.to_datetime(moments, utc=True).dt.as_unit("us")
    return np.asarray((microseconds - EPOCH) / np.timedelta64(1, "D"), dtype=float)


def date_features(name: str, days: Array) -> dict[str, Array]:
    """The numbers that a model sees of a date."""
    moments = pd.to_datetime(np.round(days * 86400), unit="s")
    parts = {"days": days, "month": moments.month, "weekday": moments.day_of_week, "hour": moments.hour}
    return {f"{name} ({part})": np.asarray(values, dtype=float) for part, values in parts.items()}


def date_text(days: float) -> str:
    """Days since 1970 as 2024-01-31."""
    return str(np.datetime64(int(np.floor(days)), "D"))


def _year_first(part: re.Match[str], day_first: bool) -> str | None:
    """01/02/2024 as 2024-02-01 or 2024-01-02, or None if that has no such month."""
    day, month = (part["first"], part["second"]) if day_first else (part["second"], part["first"])
    # The lenient parser would turn an impossible month into the day.
    return f"{_full_year(part['year'])}-{month:0>2}-{day:0>2}{part['time']}" if int(month) <= 12 else None


def _to_days(text: pd.Series) -> Array:
    if not len(text):
        return np.empty(0)
    days = np.full(len(text), np.nan)
    # pandas 2 gives a time with no zone the zone of the value before it.
    zoned = matches(text.astype(TEXT), r":.*[Z+-]", whole=False)
    for alike in (zoned, ~zoned):
        days[alike] = days_of(pd.to_datetime(text[alike], format="ISO8601", utc=True, errors="coerce"))
    unusual = np.isnan(days) & text.notna().to_numpy(dtype=bool)
    # A date that is only impossible, such as 2024-13-01, gets no second try.
    unusual[unusual] = [not re.match(r"\d{4}[-/.](?:1[3-9]|[2-9]\d)", cell) for cell in text[unusual]]
    days[unusual] = days_of(pd.to_datetime(text[unusual], format="mixed", utc=True, errors="coerce"))
    return days


def _full_year(year: str) -> str:
    return year if len(year) == 4 else f"{19 if int(year) >= CENTURY_PIVOT else 20}{year}"


def _widen_year(cell: str) -> str:
    """31 Jan 24 as 31 Jan 2024. The year is the two digits before the time, or at the end."""
    return re.sub(rf"(?<![\d:+.])(\d\d)(?={TIME}$)", lambda year: _full_year(year[1]), cell, count=1)
