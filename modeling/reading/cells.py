"""A raw column as its distinct values, which is all that typing has to look at."""

from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..stats.arrays import Array
from .text import tidy

TEXT = pd.StringDtype("pyarrow")
# Anything that `tidy` would change beyond ASCII padding.
UNTIDY = r"[^ -~]|  "


@dataclass(frozen=True)
class Cells:
    """`text[codes[row]]` is a row's tidy text. `number` holds the values that the source stored as numbers."""

    codes: Array
    text: pd.Series
    number: Array

    @classmethod
    def of(cls, column: pd.Series) -> "Cells":
        """Find a column's distinct values, whatever its dtype."""
        if isinstance(column.dtype, pd.ArrowDtype) and compound_content(column):
            column = column.astype(object)
        if column.dtype == object:
            # True and 1 would be one value to a hash table, and a list none at all.
            column = column.map(lambda cell: cell if _is_number(cell) else str(cell), na_action="ignore")
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        values = pd.Series(distinct.astype(object) if isinstance(distinct, pd.CategoricalIndex) else distinct)
        number = np.full(len(values), np.nan)
        if values.dtype.kind in "iuf":
            number = values.to_numpy(dtype=float, na_value=np.nan)
            text = values.astype(TEXT).str.replace(r"\.0$", "", regex=True)
        elif values.dtype == object:
            number = np.array([float(cell) if _is_number(cell) else np.nan for cell in values])
            text = values.map(_as_text, na_action="ignore").astype(TEXT)
        else:
            text = values.astype(TEXT)
        text = text.fillna("").str.strip()
        if (untidy := matches(text, UNTIDY, whole=False)).any():
            text = text.mask(untidy, text[untidy].map(tidy).astype(TEXT))
        return cls(codes.astype(np.int32), text, number)

    @cached_property
    def counts(self) -> Array:
        """The rows that hold each value."""
        return np.bincount(self.codes, minlength=len(self.text))

    def spelt_as(self, spellings: Collection[str]) -> Array:
        """Which values are one of these normalised spellings."""
        short = (self.text.str.len() <= max(map(len, spellings)) + 3).to_numpy(dtype=bool)
        found = np.zeros(len(self.text), dtype=bool)
        found[short] = (
            self.text[short].str.lower().str.replace(r"^(-?\d+)[.,]00?$", r"\1", regex=True).isin([*spellings])
        )
        return found

    def first_row(self, chosen: Array) -> int:
        """The position of the first row that holds one of the chosen values."""
        return int(chosen[self.codes].argmax())


def may_hold_text(column: pd.Series) -> bool:
    """Whether a column's dtype is none of numbers, booleans, dates and durations."""
    return column.dtype.kind not in "iufbMm"


def compound_content(column: pd.Series) -> str:
    """What a column's cells are, in words, if they are no single values; otherwise "". The first cell decides."""
    if column.dtype != object and not isinstance(column.dtype, pd.ArrowDtype):
        return ""
    first = next(iter(column.dropna()), None)
    if isinstance(first, bytes | bytearray):
        return "bytes"
    return "lists or records" if pd.api.types.is_list_like(first) else ""


def matches(text: pd.Series, pattern: str, whole: bool = True) -> Array:
    """Which values match the pattern, as a whole or anywhere. Arrow runs it, so it is in RE2's syntax."""
    # pandas would first parse the pattern in Python, which on a short column takes longer than the matching.
    found = pc.match_substring_regex(pa.array(text, pa.large_string()), f"^(?:{pattern})$" if whole else pattern)
    return np.array(found.fill_null(False), dtype=bool)


def _is_number(cell: Any) -> bool:
    return isinstance(cell, Real | Decimal) and not isinstance(cell, bool)


def _as_text(cell: Any) -> str:
    return str(cell).removesuffix(".0") if _is_number(cell) else str(cell)


def id_text(ids: pd.Series) -> Array:
    """Ids as text, so that 7 in a DataFrame is the 7 of a file. A gap is the empty text."""
    cells = Cells.of(ids)
    return np.asarray(cells.text.to_numpy(dtype=object)[cells.codes])
