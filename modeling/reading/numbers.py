"""Read numbers as people write them, under both decimal marks and with their units."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from ..stats.arrays import Array
from .cells import Cells, matches
from .conventions import TwoReadings

NO_UNIT, PERCENT, DAYS = "", "%", "days"
EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
PLAIN = rf"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+){EXPONENT}"
INFINITE = r"[+-]?(?i:inf|infinity|∞)"
CURRENCY = r"(?:US|AU?|CA?|NZ|HK|R)?\$|[€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|kr\.?|zł|Kč"
CLOCK = r"[0-9]+:[0-5][0-9]:[0-5][0-9](?:\.[0-9]+)?"
ISO_DURATION = r"P[0-9]+D|P(?:[0-9]+D)?T(?:[0-9]+(?:\.[0-9]+)?[HMS])+"
# As pandas, Python, spreadsheets and ISO 8601 write a duration.
DURATION = rf"-?[0-9]+ days?(?:,? \+?{CLOCK})?|-?{CLOCK}|{ISO_DURATION}"
OTHER_MARK = {".": ",", ",": "."}


@dataclass(frozen=True)
class NumberReadings(TwoReadings[str]):
    """What each distinct value of a column is as a number, under each decimal mark.

    Attributes:
        units: Each value's unit: NO_UNIT, PERCENT, DAYS or a currency as it was written.
    """

    units: Array

    @property
    def is_number(self) -> Array:
        return self.readable


def read_numbers(cells: Cells, gaps: Array) -> NumberReadings:
    """Read each distinct value that is not among the `gaps`. A percentage is a share of 1, and a duration is days."""
    by_mark = {mark: np.where(gaps, np.nan, cells.number) for mark in ".,"}
    units = np.full(len(gaps), NO_UNIT, dtype=object)
    written = np.isnan(cells.number) & ~gaps
    plain = written & matches(cells.text, PLAIN)
    by_mark["."][plain] = _to_floats(cells.text[plain])
    # Under a decimal comma, a plain number has no point, or one that parts its thousands.
    either_way = plain.copy()
    either_way[plain] = matches(cells.text[plain], r"[^.]*|[+-]?[1-9][0-9]{0,2}\.[0-9]{3}")
    by_mark[","][either_way] = _to_floats(cells.text[either_way].str.replace(".", "", regex=False))
    # No number has a dash or a slash between digits, so a column of dates is spared all that follows.
    if (formatted := written & ~plain & ~matches(cells.text, "[0-9][-/][0-9]", whole=False)).any():
        infinite = formatted & matches(cells.text, INFINITE)
        duration = formatted & matches(cells.text, DURATION)
        formatted &= ~duration & matches(cells.text, r"[0-9０-９]", whole=False)  # noqa: RUF001
        bare, units[formatted] = _without_units(cells.text[formatted])
        days = _to_days(cells.text[duration])
        units[duration] = DAYS
        for mark, values in by_mark.items():
            values[formatted] = _read_with_mark(bare, mark, units[formatted] == PERCENT)
            values[duration] = days
            values[infinite] = np.inf
    return NumberReadings(by_mark, units)


def _without_units(text: pd.Series) -> tuple[pd.Series, Array]:
    """Part each value from its currency or percent sign, and bring an accountant's minus to the front."""
    units = np.full(len(text), NO_UNIT, dtype=object)
    if not len(text):
        return text, units
    text = text.str.normalize("NFKC").astype(text.dtype).str.replace("[−–]", "-", regex=True)
    text = text.str.replace(r"^\((.*)\)$|^([^-]*)-$", r"-\1\2", regex=True).str.replace(r"^'", "", regex=True)
    priced = matches(text, rf"[+-]? ?(?:{CURRENCY}) ?[-(]?[0-9.].*|.*[0-9] ?(?:{CURRENCY})")
    units[priced] = text[priced].str.replace(r"[-+()0-9., '’]", "", regex=True)
    text = text.str.replace(rf"^([+-]?) ?(?:{CURRENCY}) ?| ?(?:{CURRENCY})$", r"\1", regex=True)
    text = text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    units[matches(text, ".*%")] = PERCENT
    return text.str.replace(r" ?%$", "", regex=True), units


def _read_with_mark(text: pd.Series, mark: str, percent: Array) -> Array:
    other = f"[{OTHER_MARK[mark]}]"
    between_groups = f"[{OTHER_MARK[mark]} '’]"
    in_thousands = f"[1-9][0-9]{{0,2}}(?:{between_groups}[0-9]{{3}})+"
    in_lakhs = f"[1-9][0-9]?(?:{other}[0-9]{{2}})+{other}[0-9]{{3}}"
    pattern = f"[+-]?(?:[0-9]*|{in_thousands}|{in_lakhs})(?:[{mark}][0-9]*)?{EXPONENT}"
    digits = text.str.replace(between_groups, "", regex=True).str.replace(mark, ".", regex=False)
    valid = matches(text, pattern) & matches(digits, PLAIN)
    # Shifting the exponent reads 12.3% as exactly the number that 0.123 is; dividing would not.
    shifted = percent & ~matches(digits, "[eE]", whole=False)
    values = np.full(len(text), np.nan)
    values[valid] = _to_floats(digits.mask(shifted, digits + "e-2")[valid])
    return np.where(percent & ~shifted, values / 100, values)


def _to_floats(text: pd.Series) -> Array:
    return np.asarray(pa.array(text.str.removeprefix("+"), pa.large_string()).cast(pa.float64()))


def _to_days(text: pd.Series) -> Array:
    durations = pd.to_timedelta(text.astype(object), errors="coerce").dt.as_unit("us")
    return np.asarray(durations / np.timedelta64(1, "D"), dtype=float)
