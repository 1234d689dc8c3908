"""Read dates as people write them, with the day first and with the month first."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..stats.arrays import Array
from .cells import Cells, matches

TIME = r"(?:(?:T|,? )[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|[+-][0-9:]{2,5}))?)?"
MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
DAY = "[0-9]{1,2}(?:st|nd|rd|th)?"
YEAR = "(?:[0-9]{4}|[0-9]{2})"
YEAR_FIRST = rf"[12][0-9]{{3}}(?:[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}{TIME}|-(?:0[1-9]|1[0-2]))"
YEAR_LAST = rf"([0-9]{{1,2}})[-/.]([0-9]{{1,2}})[-/.]({YEAR})({TIME})"
NAMED_MONTH = (
    rf"(?i:(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?:(?:{DAY}[-/ ]?{MONTH}|{MONTH} {DAY}),?[-/ ]?{YEAR}{TIME}|{MONTH}[- ][0-9]{{4}}))"
)
COMPACT = "(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"
CENTURY_PIVOT = 50
EPOCH = pd.Timestamp("1970-01-01", tz="UTC")


@dataclass(frozen=True)
class DateReadings:
    """Each distinct value in days since 1970, by whether the day comes first; NaN where it is no date."""

    by_order: dict[bool, Array]
    short_years: bool

    @property
    def is_date(self) -> Array:
        return np.asarray(~np.isnan(self.by_order[True]) | ~np.isnan(self.by_order[False]))

    @property
    def two_ways(self) -> Array:
        return np.asarray(np.abs(self.by_order[True] - self.by_order[False]) > 0)

    def only_with(self, day_first: bool) -> Array:
        return np.asarray(self.is_date & np.isnan(self.by_order[not day_first]))

    @property
    def proven_order(self) -> bool | None:
        orders = [day_first for day_first in (True, False) if self.only_with(day_first).any()]
        return orders[0] if len(orders) == 1 else None


def read_dates(cells: Cells, gaps: Array) -> DateReadings:
    text = cells.text.mask(gaps, "")
    days = np.full(len(text), np.nan)
    compact = matches(text, COMPACT)
    year_first = matches(text, YEAR_FIRST) | (compact & (compact | gaps).all())
    days[year_first] = _to_days(text[year_first])
    named = matches(text, NAMED_MONTH)
    spelt = [_widen_year(cell) for cell in text[named]]
    days[named] = _to_days(pd.Series(spelt, dtype=object))
    year_last = matches(text, YEAR_LAST.replace("(?:", "\0").replace("(", "(?:").replace("\0", "(?:"))
    parts = [match.groups() for cell in text[year_last] if (match := re.fullmatch(YEAR_LAST, cell))]
    by_order = {True: days, False: days.copy()}
    for day_first, values in by_order.items():
        ordered = [
            (second, first, year, time) if day_first else (first, second, year, time)
            for first, second, year, time in parts
        ]
        iso = [f"{_full_year(year)}-{month:0>2}-{day:0>2}{time}" for month, day, year, time in ordered]
        # The lenient parser would turn an impossible month into the day.
        values[year_last] = _to_days(pd.Series(iso, dtype=object).where([int(part[0]) <= 12 for part in ordered]))
    short_years = any(len(year) == 2 for _, _, year, _ in parts) or spelt != list(text[named])
    return DateReadings(by_order, short_years)


def days_of(moments: pd.Series) -> Array:
    """Days since 1970. A moment with no time zone is taken as UTC."""
    return np.asarray((pd.to_datetime(moments, utc=True) - EPOCH) / pd.Timedelta(days=1), dtype=float)


def date_features(name: str, days: Array) -> dict[str, Array]:
    """The numbers that a model sees of a date."""
    moments = pd.to_datetime(np.round(days * 86400), unit="s")
    parts = {"days": days, "month": moments.month, "weekday": moments.day_of_week, "hour": moments.hour}
    return {f"{name} ({part})": np.asarray(values, dtype=float) for part, values in parts.items()}


def date_text(days: float) -> str:
    return str(np.datetime64(int(np.floor(days)), "D"))


def _to_days(text: pd.Series) -> Array:
    if not len(text):
        return np.empty(0)
    days = days_of(pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")).copy()
    unusual = np.isnan(days) & text.notna().to_numpy(dtype=bool)
    # A date that is only impossible, such as 2024-13-01, gets no second try.
    unusual[unusual] = [not re.match(r"\d{4}[-/.](?:1[3-9]|[2-9]\d)", cell) for cell in text[unusual]]
    days[unusual] = days_of(pd.to_datetime(text[unusual], format="mixed", utc=True, errors="coerce"))
    return days


def _full_year(year: str) -> str:
    return year if len(year) == 4 else f"{19 if int(year) >= CENTURY_PIVOT else 20}{year}"


def _widen_year(cell: str) -> str:
    return re.sub(rf"(?<![\d:+.])(\d\d)(?={TIME}$)", lambda year: _full_year(year[1]), cell, count=1)
