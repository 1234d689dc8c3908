"""Turn a table's raw columns into numbers, dates and categories, or say what stands in the way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from ..project.settings import DataSettings
from ..stats.arrays import Array
from .cells import Cells, matches
from .dates import CENTURY_PIVOT, DateReadings, days_of, read_dates
from .numbers import NumberReadings, read_numbers
from .table import Table
from .text import MISSING_AMONG_VALUES, MISSING_ANYWHERE, fold, value_key


@dataclass
class RawColumn:
    """One column with its possible readings, each worked out when first asked for."""

    name: str
    values: pd.Series
    missing: set[str]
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
        return self.cells.spelt_as(MISSING_AMONG_VALUES | self.missing)

    @cached_property
    def numbers(self) -> NumberReadings:
        return read_numbers(self.cells, self.gaps)

    @cached_property
    def dates(self) -> DateReadings:
        return read_dates(self.cells, self.gaps)

    def note_gaps(self, gaps: Array) -> None:
        spelt = gaps & (self.cells.text != "").to_numpy(dtype=bool)
        if spelt.any():
            self.notes.append(
                f"{self.cells.counts[spelt].sum():,} of {listing(self.cells.text[spelt], 4)} read as missing"
            )


class Parser:
    """Reads the columns of one table. What one column leaves open, the settings or the other columns settle.

    `habits` are the decimal mark and date order of an earlier file of the same kind, as a last resort.
    """

    def __init__(self, table: Table, settings: DataSettings, habits: Mapping[str, Any] | None = None) -> None:
        self.table, self.settings = table, settings
        self.earlier = dict(habits or {})
        self.habits: dict[str, Any] = {"separator": table.separator}
        self.missing = {fold(spelling) for spelling in settings.missing}

    def column(self, name: str) -> RawColumn:
        return RawColumn(name, self.table.frame[name], self.missing)

    def numbers(self, column: RawColumn) -> Array:
        if column.stored_as_numbers and not self.missing:
            values = column.values.to_numpy(dtype=float, na_value=np.nan)
        else:
            self._refuse_strays(column, column.numbers.is_number, "numbers")
            self._refuse_mixed_units(column)
            values = column.numbers.by_mark[self._decimal_mark(column)][column.cells.codes]
            column.note_gaps(column.gaps)
        if infinite := int(np.isinf(values).sum()):
            column.notes.append(f"{infinite:,} infinite read as missing")
        return np.where(np.isinf(values), np.nan, values) if infinite else np.asarray(values)

    def dates(self, column: RawColumn) -> Array:
        """Days since 1970."""
        if column.stored_as_dates:
            return days_of(column.values)
        self._refuse_strays(column, column.dates.is_date, "dates")
        column.note_gaps(column.gaps)
        if column.dates.short_years:
            column.notes.append(f"two-digit years read as 19{CENTURY_PIVOT} to 20{CENTURY_PIVOT - 1}")
        return np.asarray(column.dates.by_order[self._day_first(column)][column.cells.codes])

    def categories(self, column: RawColumn, known: Sequence[str] = ()) -> pd.Categorical:
        """Spellings of one `value_key` are one category. New ones follow the `known`."""
        cells = column.cells
        gaps = cells.spelt_as(MISSING_ANYWHERE | self.missing)
        column.note_gaps(gaps)
        text = cells.text.tolist()
        keys = [value_key(value) for value in text]
        spelling: dict[str, str] = {}
        for value in sorted(np.flatnonzero(~gaps), key=lambda value: (-cells.counts[value], text[value])):
            spelling.setdefault(keys[value], text[value])
        if merged := int((~gaps).sum()) - len(spelling):
            column.notes.append(
                f"{merged:,} spellings merged with one that differs only in case, padding or a full stop"
            )
        names = {value_key(level): level for level in known}
        names |= {key: spelling[key] for key in sorted(spelling) if key not in names}
        position = {key: code for code, key in enumerate(names)}
        codes = np.array([-1 if gap else position[key] for key, gap in zip(keys, gaps, strict=True)], dtype=np.int32)
        return pd.Categorical.from_codes(codes[cells.codes], pd.Index(list(names.values()), dtype=object))

    def identifiers(self, name: str) -> pd.Series:
        """A column to carry into the output as it was typed."""
        values = self.table.frame[name]
        if values.dtype.kind in "iu":
            return values
        if isinstance(values.dtype, pd.StringDtype):
            return values.str.strip()
        cells = Cells.of(values)
        return cells.text.take(cells.codes).reset_index(drop=True).rename(name)

    def _example(self, column: RawColumn, chosen: Array) -> str:
        row = column.cells.first_row(chosen)
        return f"{column.cells.text[column.cells.codes[row]][:40]!r} at {self.table.where(row)}"

    def _refuse_strays(self, column: RawColumn, readable: Array, kind: str) -> None:
        if (strays := ~readable & ~column.gaps).any():
            line = self.table.lines[column.cells.first_row(strays)]
            raise InputError(
                f"The column {column.name!r} holds {kind}, but also {self._example(column, strays)} "
                f"({column.cells.counts[strays].sum():,} such in all: {listing(column.cells.text[strays], 5)}).\n"
                "Correct them, or list them in data.missing. For a row of units or totals, set "
                f"data.skip_rows: [{line}]. For a column of codes, use data.categorical or data.drop."
            )

    def _refuse_mixed_units(self, column: RawColumn) -> None:
        numbers = column.numbers
        if len(numbers.currencies) > 1:
            raise InputError(
                f"The column {column.name!r} mixes the currencies {listing(numbers.currencies)}. "
                "Convert them to one, or list the column in data.drop."
            )
        if numbers.percent.any():
            bare = numbers.is_number & ~numbers.percent & (numbers.by_mark["."] != 0) & np.isnan(column.cells.number)
            if bare.any():
                raise InputError(
                    f"The column {column.name!r} has percentages, but also {self._example(column, bare)} with no "
                    "% sign. Write them all one way, or list the column in data.drop."
                )
            column.notes.append("percentages read as shares of 1")

    def _decimal_mark(self, column: RawColumn) -> str:
        numbers = column.numbers
        mark: str | None = self.settings.decimal or numbers.proven_mark
        if mark is None and numbers.only_with(".").any():
            raise InputError(
                f"The column {column.name!r} has both {self._example(column, numbers.only_with('.'))} and "
                f"{self._example(column, numbers.only_with(','))}. Write them with one decimal mark, "
                "then set data.decimal if need be."
            )
        if mark is None and not numbers.two_ways.any():
            return "."
        if mark is None:
            mark = self._file_mark or self._likely_mark(column)
            if mark is None:
                raise InputError(
                    f"In the column {column.name!r}, {self._example(column, numbers.two_ways)} could have "
                    "thousands or decimals. Set data.decimal to '.' or ','."
                )
            column.notes.append(f"{mark!r} taken as the decimal mark; data.decimal overrides that")
        if (unreadable := numbers.is_number & np.isnan(numbers.by_mark[mark])).any():
            raise InputError(
                f"data.decimal is {mark!r}, but the column {column.name!r} has {self._example(column, unreadable)}. "
                "Correct the setting or the value."
            )
        self.habits["decimal"] = mark
        return mark

    def _likely_mark(self, column: RawColumn) -> str | None:
        if self.table.separator == self.earlier.get("separator") and "decimal" in self.earlier:
            return str(self.earlier["decimal"])
        # Comma-separated files have decimal points, but 950 beside 1.234 smells of thousands.
        text, two_ways = column.cells.text, column.numbers.two_ways
        suspect = matches(text[two_ways], r"\.", whole=False).any() and matches(text, "-?[1-9][0-9]{0,2}").any()
        return "." if self.table.separator == "," and not suspect else None

    def _day_first(self, column: RawColumn) -> bool:
        dates = column.dates
        if not (dates.two_ways.any() or dates.only_with(True).any() or dates.only_with(False).any()):
            return True
        order = dates.proven_order if self.settings.day_first is None else self.settings.day_first
        if order is None and not dates.only_with(True).any():
            order = self.earlier.get("day_first") if self._file_order is None else self._file_order
            if order is None:
                raise InputError(
                    f"In the column {column.name!r}, {self._example(column, dates.two_ways)} could have the day "
                    "or the month first. Set data.day_first to true or false."
                )
        if order is None or dates.only_with(not order).any():
            odd = dates.only_with(not order)
            raise InputError(
                f"In the column {column.name!r}, {self._example(column, odd)} has its day and month in another "
                "order than the other dates or data.day_first. Write them all one way, best as 2024-01-31."
            )
        column.notes.append("day before month" if order else "month before day")
        self.habits["day_first"] = order
        return order

    def _text_columns(self) -> list[RawColumn]:
        """The first rows of each column that was typed as text: enough to show the file's habits."""
        top = self.table.frame.head(5000)
        return [RawColumn(name, top[name], self.missing) for name in top if top[name].dtype.kind not in "iufbM"]

    @cached_property
    def _file_mark(self) -> str | None:
        marks = {raw.numbers.proven_mark for raw in self._text_columns() if (raw.numbers.is_number | raw.gaps).all()}
        marks.discard(None)
        return marks.pop() if len(marks) == 1 else None

    @cached_property
    def _file_order(self) -> bool | None:
        orders = {raw.dates.proven_order for raw in self._text_columns() if (raw.dates.is_date | raw.gaps).all()}
        orders.discard(None)
        return orders.pop() if len(orders) == 1 else None
