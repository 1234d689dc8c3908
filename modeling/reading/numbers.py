"""Read numbers as people write them, under both decimal marks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from ..stats.arrays import Array
from .cells import Cells, matches

PLAIN = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
INFINITE = r"[+-]?(?i:inf|infinity|∞)"
CURRENCY = r"(?:US|AU?|CA?|NZ|HK|R)?\$|[€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|kr\.?|zł|Kč"
GROUPED = r"[+-]?(?:[0-9]+|[1-9][0-9]{0,2}(?:GAP[0-9]{3})+|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}|)(?:MARK[0-9]*)?"
EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
GROUP_MARKS = {".": "[, '’]", ",": "[. '’]"}


@dataclass(frozen=True)
class NumberReadings:
    """Each distinct value under each decimal mark; NaN where it is no number that way."""

    by_mark: dict[str, Array]
    percent: Array
    currencies: list[str]

    @property
    def is_number(self) -> Array:
        return np.asarray(~np.isnan(self.by_mark["."]) | ~np.isnan(self.by_mark[","]))

    @property
    def two_ways(self) -> Array:
        """Values such as 1.234, which are a number either way, but not the same one."""
        point, comma = self.by_mark["."], self.by_mark[","]
        return np.asarray(~np.isnan(point) & ~np.isnan(comma) & (point != comma))

    def only_with(self, mark: str) -> Array:
        return np.asarray(self.is_number & np.isnan(self.by_mark["," if mark == "." else "."]))

    @property
    def proven_mark(self) -> str | None:
        marks = [mark for mark in ".," if self.only_with(mark).any()]
        return marks[0] if len(marks) == 1 else None


def read_numbers(cells: Cells, gaps: Array) -> NumberReadings:
    by_mark = {mark: np.where(gaps, np.nan, cells.number) for mark in ".,"}
    percent = np.zeros(len(gaps), dtype=bool)
    currencies: list[str] = []
    typed = np.isnan(cells.number) & ~gaps
    plain = typed & matches(cells.text, PLAIN)
    text = cells.text[plain]
    by_mark["."][plain] = _to_floats(text)
    either_way = plain.copy()
    either_way[plain] = matches(text, r"[^.]*|[+-]?[1-9][0-9]{0,2}\.[0-9]{3}")
    by_mark[","][either_way] = _to_floats(cells.text[either_way].str.replace(".", "", regex=False))
    if (dressed := typed & ~plain).any():
        infinite = dressed & matches(cells.text, INFINITE)
        dressed &= matches(cells.text, r"[0-9０-９]", whole=False)  # noqa: RUF001
        bare, percent[dressed], currencies = _undress(cells.text[dressed])
        for mark, values in by_mark.items():
            values[dressed] = _read_with_mark(bare, mark, percent[dressed])
            values[infinite] = np.inf
    return NumberReadings(by_mark, percent, currencies)


def _undress(text: pd.Series) -> tuple[pd.Series, Array, list[str]]:
    """Strip currency and percent signs, and bring an accountant's minus to the front."""
    if not len(text):
        return text, np.zeros(0, dtype=bool), []
    text = text.str.normalize("NFKC").astype(text.dtype).str.replace("[−–]", "-", regex=True)
    text = text.str.replace(r"^\((.*)\)$|^([^-]*)-$", r"-\1\2", regex=True).str.replace(r"^'", "", regex=True)
    priced = text[matches(text, rf"[+-]? ?(?:{CURRENCY}) ?[-(]?[0-9.].*|.*[0-9] ?(?:{CURRENCY})")]
    currencies = sorted(set(priced.str.replace(r"[-+()0-9., '’]", "", regex=True)))
    text = text.str.replace(rf"^([+-]?) ?(?:{CURRENCY}) ?| ?(?:{CURRENCY})$", r"\1", regex=True)
    text = text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    return text.str.replace(r" ?%$", "", regex=True), matches(text, ".*%"), currencies


def _read_with_mark(text: pd.Series, mark: str, percent: Array) -> Array:
    pattern = GROUPED.replace("GAP", GROUP_MARKS[mark]).replace("MARK", f"[{mark}]")
    if mark == ",":
        pattern = pattern.replace("(?:,[0-9]{2})+,", "(?:[.][0-9]{2})+[.]")
    digits = text.str.replace(GROUP_MARKS[mark], "", regex=True).str.replace(mark, ".", regex=False)
    valid = matches(text, pattern + EXPONENT) & matches(digits, PLAIN)
    # Shifting the exponent reads 12.3% as exactly the number that 0.123 is; dividing would not.
    shifted = percent & ~matches(digits, "[eE]", whole=False)
    values = np.full(len(text), np.nan)
    values[valid] = _to_floats(digits.mask(shifted, digits + "e-2")[valid])
    return np.where(percent & ~shifted, values / 100, values)


def _to_floats(text: pd.Series) -> Array:
    return np.asarray(pa.array(text.str.removeprefix("+"), pa.large_string()).cast(pa.float64()))
