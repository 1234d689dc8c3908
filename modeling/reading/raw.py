"""A column before it has a type, and the record of how one was read."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from ..errors import listing
from ..stats.arrays import Array
from .cells import Cells
from .counted_dates import counted_form
from .dates import DateReadings, read_dates
from .numbers import NumberReadings, read_numbers
from .table import Table
from .text import MISSING_AMONG_VALUES


@dataclass(frozen=True)
class Reading:
    """How a column's values were written. None stands for what they did not show.

    Attributes:
        decimal: The decimal mark.
        day_first: Whether 01/02/2024 is in February.
        unit: `numbers.NO_UNIT`, `PERCENT`, `DAYS` or a currency. For dates, the periods or the form of count.
        low: The smallest number.
        high: The largest number.
        first_year: Two-digit years are the hundred from this one.
    """

    decimal: str | None = None
    day_first: bool | None = None
    unit: str | None = None
    low: float | None = None
    high: float | None = None
    first_year: int | None = None


@dataclass
class RawColumn:
    """One column with its possible readings, each worked out when first asked for.

    Attributes:
        missing: The normalised spellings that `data.missing` lists for it.
        trained: How training read the column, if this is a later table.
        reading: How it was read here; the parser fills it in.
        notes: What the parser did to it, for the user.
    """

    name: str
    values: pd.Series
    table: Table
    missing: set[str]
    trained: Reading | None = None
    reading: Reading = field(default_factory=Reading)
    notes: list[str] = field(default_factory=list)

    @property
    def stored_as_numbers(self) -> bool:
        return self.values.dtype.kind in "iuf"

    @property
    def stored_as_dates(self) -> bool:
        return bool(self.values.dtype.kind == "M")

    @cached_property
    def cells(self) -> Cells:
        return Cells.of(self.values)

    @cached_property
    def gaps(self) -> Array:
        """The distinct values that mean missing among numbers or dates."""
        return self.cells.spelt_as(MISSING_AMONG_VALUES | self.missing)

    @cached_property
    def numbers(self) -> NumberReadings:
        return read_numbers(self.cells, self.gaps)

    @cached_property
    def dates(self) -> DateReadings:
        return read_dates(self.cells, self.gaps)

    @cached_property
    def counted_form(self) -> str | None:
        """The form in which its values could be dates, if all are plain numbers."""
        if self.stored_as_numbers and not self.missing:
            return counted_form(self.values.dropna().to_numpy(dtype=float))
        return counted_form(self.numbers.under["."][~self.gaps])

    def example(self, chosen: Array) -> str:
        """The first of the chosen distinct values with its place, such as "'kg' at line 2 of t.csv"."""
        row = self.cells.first_row(chosen)
        return f"{self.cells.text[self.cells.codes[row]][:40]!r} at {self.table.where(row)}"

    def note_gaps(self, gaps: Array) -> None:
        """Note the distinct values that were read as missing, though they are not blank."""
        spelt = gaps & np.asarray(self.cells.text != "", dtype=bool)
        if spelt.any():
            self.notes.append(
                f"{self.cells.counts[spelt].sum():,} of {listing(self.cells.text[spelt], 4)} read as missing"
            )
