"""Read dates as people write them, with the day first and with the month first."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

import numpy as np
import pandas as pd

from ..stats.arrays import Array
from .cells import TEXT, Cells, matches
from .conventions import TwoReadings

TIME = (
    r"(?:(?:T|,? )[0-9]{1,2}:[0-9]{1,2}(?::[0-9]{1,2}(?:\.[0-9]+)?)?(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|[+-][0-9:]{2,5}))?)?"
)
MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
DAY = "[0-9]{1,2}(?:st|nd|rd|th)?"
YEAR = "(?:[0-9]{4}|[0-9]{2})"
# Beside the usual years, those of the dates that databases use for "none" and "never".
YEAR_FIRST = rf"(?:[12][0-9]{{3}}|0001|3000|4712|9999)[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}{TIME}"
YEAR_LAST = rf"[0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.]{YEAR}{TIME}"
YEAR_LAST_PARTS = re.compile(r"(?P<first>[0-9]+).(?P<second>[0-9]+).(?P<year>[0-9]+)(?P<time>.*)")
NAMED_MONTH = (
    rf"(?i:(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?:(?:{DAY}[-/ ]?{MONTH}|{MONTH} {DAY}),?[-/ ]?{YEAR}{TIME}))"
)
COMPACT = "(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])|99991231"
# Months and quarters, each read as its first day.
PERIODS = (
    r"(?P<year>[12][0-9]{3})(?:[-/]|-?M)(?P<month>0[1-9]|1[0-2]|[1-9])",
    r"(?P<month>0?[1-9]|1[0-2])[-/](?P<year>[12][0-9]{3})",
    rf"(?i:(?P<name>{MONTH})(?:[-/ ]?(?P<year>[0-9]{{4}})|[-'](?P<short>[0-9]{{2}})))",
    rf"(?i:(?P<year>[12][0-9]{{3}})[- ](?P<name>{MONTH}))",
    r"(?P<year>[12][0-9]{3})[-/ ]?[Qq](?P<quarter>[1-4])",
    r"[Qq](?P<quarter>[1-4])[-/ ]?(?P<year>[12][0-9]{3})",
)
FAR_OFF = r"^(?:0001|2999|3000|4712|9999)[-/.]?(?:01[-/.]?01|12[-/.]?31)"
MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTHS, QUARTERS = "months", "quarters"
BIRTH_WORDS = {"birth", "birthdate", "birthday", "born", "dob", "geburt", "geburtsdatum", "naissance", "nacimiento"}
EPOCH = pd.Timestamp("1970-01-01", tz="UTC").as_unit("us")


@dataclass(frozen=True)
class DateReadings(TwoReadings[bool]):
    """What each distinct value of a column is in days since 1970, by whether the day comes first.

    Attributes:
        compact: The values such as 20240131, which may as well be numbers.
        short_years: The years that are written with two digits.
        period: MONTHS or QUARTERS, if every date stands for one.
    """

    compact: Array
    short_years: set[int]
    period: str | None

    @property
    def is_date(self) -> Array:
        return self.readable


def read_dates(cells: Cells, gaps: Array, first_year: int = 1950) -> DateReadings:
    """Read each distinct value that is not among the `gaps`. Two-digit years are the hundred from `first_year`."""
    text, short_years = cells.text.mask(gaps, ""), set()

    def full_year(year: str) -> str:
        if len(year) == 4:
            return year
        short_years.add(int(year))
        return str(first_year + (int(year) - first_year) % 100)

    days = np.full(len(text), np.nan)
    compact = matches(text, COMPACT)
    year_first = matches(text, YEAR_FIRST) | compact
    days[year_first] = _to_days(text[year_first])

    is_period = np.zeros(len(text), dtype=bool)
    for pattern in PERIODS:
        alike = matches(text, pattern)
        is_period |= alike
        starts = [_period_start(part, full_year) for cell in text[alike] if (part := re.fullmatch(pattern, cell))]
        days[alike] = _to_days(pd.Series(starts, dtype=object))
    # Otherwise "Jan 2024" could be the 20th of January '24.
    named = matches(text, NAMED_MONTH) & ~is_period
    days[named] = _to_days(pd.Series([_widen_year(cell, full_year) for cell in text[named]], dtype=object))

    year_last = matches(text, YEAR_LAST)
    parts = [match for cell in text[year_last] if (match := YEAR_LAST_PARTS.fullmatch(cell))]
    by_order = {True: days, False: days.copy()}
    for day_first, values in by_order.items():
        spelt = [_year_first(part, full_year(part["year"]), day_first) for part in parts]
        values[year_last] = _to_days(pd.Series(spelt, dtype=object))
    period = None
    if is_period.any() and (is_period | gaps).all():
        period = QUARTERS if matches(text, "[Qq]", whole=False).any() else MONTHS
    return DateReadings(by_order, compact, short_years, period)


def first_of_the_years(short_years: Collection[int], are_births: bool) -> int:
    """The first of the hundred years in which a column's two-digit years lie.

    The years are taken as one unbroken stretch, which starts after the widest gap among them. It is put as late as it
    can be: births may not lie in the future, and other dates may start ten years ahead and end fifty years ahead.
    """
    this_year, years = date.today().year, sorted(short_years)
    gap, first = max(((year - before) % 100 or 100, year) for before, year in pairwise([years[-1], *years]))
    length = 100 - gap
    if are_births and gap < 5:
        return this_year - 99
    latest_start = this_year - length if are_births else min(this_year + 10, this_year + 50 - length)
    start = latest_start - (latest_start - first) % 100
    # The unused years go half before the stretch and half after it.
    return start - (gap - 1) // 2


def first_of_the_century_around(days: Array) -> int | None:
    """The first of the hundred years around these dates, by which a later table's two-digit years are read."""
    years = 1970 + days[~np.isnan(days)] / 365.25
    years = years[(years > 1901) & (years < 2099)]
    return int((years.min() + years.max()) / 2) - 49 if len(years) else None


def days_of(moments: pd.Series) -> Array:
    """Days since 1970. A moment with no time zone is taken as UTC."""
    # pandas picks a resolution from all the values, and the rounding of the quotient would follow it.
    microseconds = pd.to_datetime(moments, utc=True).dt.as_unit("us")
    return np.asarray((microseconds - EPOCH) / np.timedelta64(1, "D"), dtype=float)


def moments_of(days: Array) -> pd.DatetimeIndex:
    """Days since 1970 as moments, to the second."""
    # Through numpy, since pandas 2 would count in nanoseconds, which do not reach the year 9999.
    return pd.DatetimeIndex(np.round(days * 86400).astype("datetime64[s]"))


def date_features(name: str, days: Array) -> dict[str, Array]:
    """The numbers that a model sees of a date."""
    moments = moments_of(days)
    parts = {"days": days, "month": moments.month, "weekday": moments.day_of_week, "hour": moments.hour}
    return {f"{name} ({part})": np.asarray(values, dtype=float) for part, values in parts.items()}


def date_text(days: float) -> str:
    """Days since 1970 as 2024-01-31."""
    return str(np.datetime64(int(np.floor(days)), "D"))


def _period_start(part: re.Match[str], full_year: Callable[[str], str]) -> str:
    found = {name: value for name, value in part.groupdict().items() if value}
    if "quarter" in found:
        month = 3 * int(found["quarter"]) - 2
    else:
        month = int(found["month"]) if "month" in found else MONTH_NAMES.index(found["name"][:3].lower()) + 1
    return f"{full_year(found.get('year') or found['short'])}-{month:02}-01"


def _year_first(part: re.Match[str], year: str, day_first: bool) -> str | None:
    """01/02/2024 as 2024-02-01 or 2024-01-02, or None if that has no such month."""
    day, month = (part["first"], part["second"]) if day_first else (part["second"], part["first"])
    # The lenient parser would turn an impossible month into the day.
    return f"{year}-{month:0>2}-{day:0>2}{part['time']}" if int(month) <= 12 else None


def _to_days(text: pd.Series) -> Array:
    if not len(text):
        return np.empty(0)
    days = np.full(len(text), np.nan)
    # pandas 2 gives a time with no zone the zone of the value before it.
    zoned = matches(text.astype(TEXT), r":.*[Z+-]", whole=False)
    for alike in (zoned, ~zoned):
        days[alike] = days_of(pd.to_datetime(text[alike], format="ISO8601", utc=True, errors="coerce"))
    # pandas 2 holds only the years 1677 to 2262.
    for position in np.flatnonzero(matches(text.astype(TEXT), FAR_OFF, whole=False)):
        year, month, day = re.findall(r"(\d{4})\D?(\d\d)\D?(\d\d)", text.iloc[position])[0]
        days[position] = np.datetime64(f"{year}-{month}-{day}").astype(float)
    unusual = np.isnan(days) & text.notna().to_numpy(dtype=bool)
    # A date that is only impossible, such as 2024-13-01, gets no second try.
    unusual[unusual] = [not re.match(r"\d{4}[-/.](?:1[3-9]|[2-9]\d)", cell) for cell in text[unusual]]
    days[unusual] = days_of(pd.to_datetime(text[unusual], format="mixed", utc=True, errors="coerce"))
    return days


def _widen_year(cell: str, full_year: Callable[[str], str]) -> str:
    """31 Jan 24 as 31 Jan 2024. The year is the two digits before the time, or at the end."""
    return re.sub(rf"(?<![\d:+.])(\d\d)(?={TIME}$)", lambda year: full_year(year[1]), cell, count=1)
