"""Turn a table's raw columns into numbers, dates, categories and texts, or say what stands in the way."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from ..errors import ColumnError, listing
from ..project.settings import DataSettings
from ..stats.arrays import Array
from .cells import Cells, matches, may_hold_text
from .conventions import agreed
from .counted_dates import FORM_NAMES, counted_days
from .dates import BIRTH_WORDS, days_of, first_of_the_century_around, first_of_the_years, read_dates
from .numbers import NO_UNIT, OTHER_MARK, PLAIN
from .raw import RawColumn, Reading
from .table import Table
from .text import MISSING_ANYWHERE, matching_key, name_key, name_words, normalise, value_key
from .units import settle_unit

# Such as V10, E80.1 or 12B.
CODE = r"[A-Za-z]+[-.]?[0-9][A-Za-z0-9.-]*|[0-9]+[A-Z]"
ORDER_NAMES = {True: "day before month", False: "month before day"}
ROWS_THAT_SHOW_CONVENTIONS = 5000


class Parser:
    """Reads the columns of one table.

    What a value leaves open, such as the order in 01/02/2024, a setting settles first. Without one, a training
    table is read by its column's other values and then by its other columns; a later table is read as training was.
    """

    def __init__(self, table: Table, settings: DataSettings) -> None:
        self.table, self.settings = table, settings

    def missing(self, name: str) -> set[str]:
        return listed_missing(self.settings, name)

    def column(self, name: str, trained: Reading | None = None) -> RawColumn:
        """A column by its exact name. For a later table, `trained` is how training read it."""
        return RawColumn(name, self.table.frame[name], self.table, self.missing(name), trained)

    def numbers(self, column: RawColumn) -> Array:
        """Each row's number, or NaN for a gap. A column of True and False is 1 and 0.

        Raises:
            ColumnError: A value is no number, could be two, or is in another unit.
        """
        if column.stored_as_numbers and not column.missing and not (column.trained and column.trained.unit):
            values = column.values.to_numpy(dtype=float, na_value=np.nan)
            column.reading = Reading(unit=NO_UNIT)
        else:
            values = self._distinct_numbers(column)[column.cells.codes]
        if infinite := int(np.isinf(values).sum()):
            column.notes.append(f"{infinite:,} infinite read as missing")
            values = np.where(np.isinf(values), np.nan, values)
        if not np.isnan(values).all():
            column.reading = replace(column.reading, low=float(np.nanmin(values)), high=float(np.nanmax(values)))
        return np.asarray(values)

    def dates(self, column: RawColumn) -> Array:
        """Each row's days since 1970, or NaN for a gap.

        Raises:
            ColumnError: A value is no date, or could be two.
        """
        if column.stored_as_dates:
            days = days_of(column.values)
        elif form := column.counted_form:
            column.note_gaps(column.gaps)
            column.notes.append(f"read as dates, written as {FORM_NAMES[form]}")
            column.reading = Reading(unit=form)
            days = counted_days(column.numbers.under["."], form)[column.cells.codes]
        else:
            days = self._written_dates(column)
        if column.missing:
            # data.missing: [1900-01-01] holds however the table writes or stores that day.
            days = np.where(np.isin(days, listed_days(column.missing, column.reading)), np.nan, days)
        column.reading = replace(column.reading, first_year=first_of_the_century_around(days))
        return days

    def categories(self, column: RawColumn, known: Sequence[str] = ()) -> pd.Categorical:
        """Each row's category. Spellings of one `value_key` are one, and new categories follow the `known`."""
        cells = column.cells
        gaps = cells.spelt_as(MISSING_ANYWHERE | column.missing)
        column.note_gaps(gaps)
        text = cells.text.tolist()
        keys = [value_key(value) for value in text]
        if merged := int((~gaps).sum()) - len({keys[value] for value in np.flatnonzero(~gaps)}):
            column.notes.append(
                f"{merged:,} spellings merged with one that differs only in case, padding or a full stop"
            )
        names = {value_key(level): level for level in known}
        if names:
            keys = [matching_key(key, names.keys()) or key for key in keys]
        commonest: dict[str, str] = {}
        for value in sorted(np.flatnonzero(~gaps), key=lambda value: (-cells.counts[value], text[value])):
            commonest.setdefault(keys[value], text[value])
        names |= {key: commonest[key] for key in sorted(commonest) if key not in names}
        position = {key: code for code, key in enumerate(names)}
        codes = np.array([-1 if gap else position[key] for key, gap in zip(keys, gaps, strict=True)], dtype=np.int32)
        return pd.Categorical.from_codes(codes[cells.codes], pd.Index(list(names.values()), dtype=object))

    def texts(self, column: RawColumn) -> pd.Series:
        """Each row's tidy text, or a gap."""
        gaps = column.cells.spelt_as(MISSING_ANYWHERE | column.missing)
        column.note_gaps(gaps)
        return column.cells.text.mask(gaps).take(column.cells.codes).set_axis(column.values.index)

    def identifiers(self, name: str) -> pd.Series:
        """A column to carry into the output as it was typed."""
        values = self.table.frame[name]
        if values.dtype.kind in "iuM":
            return values
        if isinstance(values.dtype, pd.StringDtype):
            return values.str.strip()
        cells = Cells.of(values)
        return cells.text.take(cells.codes).reset_index(drop=True).rename(name)

    def _written_dates(self, column: RawColumn) -> Array:
        dates, are_births = column.dates, bool(BIRTH_WORDS.intersection(name_words(column.name)))
        _refuse_strays(column, dates.is_date, "dates")
        column.note_gaps(column.gaps)
        if dates.short_years:
            first = (column.trained and column.trained.first_year) or first_of_the_years(dates.short_years, are_births)
            if are_births:
                first = min(first, date.today().year - 99)
            dates = read_dates(column.cells, column.gaps, first)
            years = sorted(first + (year - first) % 100 for year in dates.short_years)
            column.notes.append(f"two-digit years read as {years[0]} to {years[-1]}")
        day_first = self._day_first(column)
        if day_first is not None:
            column.notes.append(ORDER_NAMES[day_first])
        column.reading = Reading(day_first=day_first, unit=dates.period)
        return np.asarray(dates.preferring(bool(day_first))[column.cells.codes])

    def _distinct_numbers(self, column: RawColumn) -> Array:
        numbers = column.numbers
        if not numbers.is_number.any() and (column.cells.spelt_as({"true", "false"}) | column.gaps).all():
            column.note_gaps(column.gaps)
            return np.where(column.gaps, np.nan, column.cells.spelt_as({"true"}))
        _refuse_strays(column, numbers.is_number, "numbers")
        mark = self._decimal_mark(column)
        values = numbers.preferring(mark or ".")
        # data.missing: [99999] also means 99,999 and $99999.00.
        gaps = column.gaps | np.isin(values, listed_numbers(column.missing))
        values[gaps] = np.nan
        column.reading = Reading(decimal=mark, unit=settle_unit(column, values))
        column.note_gaps(gaps)
        return values

    def _decimal_mark(self, column: RawColumn) -> str | None:
        """The column's mark, or None if nothing shows it and no value needs it."""
        numbers = column.numbers
        if mark := self.settings.decimal:
            if (unreadable := numbers.only_with(OTHER_MARK[mark])).any():
                raise ColumnError(
                    f"data.decimal is {mark!r}, but the column {column.name!r} has {column.example(unreadable)}.",
                    "Correct the setting or the value.",
                )
            return mark
        if column.trained is not None:
            if not numbers.two_ways.any():
                return numbers.proven
            if expected := column.trained.decimal or ("." if self.table.separator == "," else None):
                return _expected_mark(column, expected)
        if len(numbers.needed) > 1:
            raise ColumnError(
                f"The column {column.name!r} has both {column.example(numbers.only_with('.'))} and "
                f"{column.example(numbers.only_with(','))}.",
                "Write them with one decimal mark, then set data.decimal if need be.",
            )
        if numbers.proven or not numbers.two_ways.any():
            return numbers.proven
        likely = None if column.trained else self._file_mark or self._likely_mark(column)
        if likely is None:
            raise ColumnError(
                f"In the column {column.name!r}, {column.example(numbers.two_ways)} could have thousands or decimals.",
                "Set data.decimal to '.' or ','.",
            )
        return _expected_mark(column, likely)

    def _likely_mark(self, column: RawColumn) -> str | None:
        # Comma-separated files have decimal points, but 950 beside 1.234 smells of thousands.
        text, two_ways = column.cells.text, column.numbers.two_ways
        suspect = matches(text[two_ways], r"\.", whole=False).any() and matches(text, "-?[1-9][0-9]{0,2}").any()
        return "." if self.table.separator == "," and not suspect else None

    def _day_first(self, column: RawColumn) -> bool | None:
        """The column's order, or None if no value needs one."""
        dates, order = column.dates, self.settings.day_first
        needed = dates.needed
        if not (needed or dates.two_ways.any()):
            return None
        if order is None and column.trained is not None:
            if not dates.two_ways.any():
                return dates.proven
            if column.trained.day_first is not None:
                return _trained_order(column, column.trained.day_first)
        if order is None and needed:
            order = needed[0]
        if order is None and column.trained is None:
            order = self._file_order
        if order is None:
            raise ColumnError(
                f"In the column {column.name!r}, {column.example(dates.two_ways)} could have the day or the "
                "month first.",
                "Set data.day_first to true or false.",
            )
        if (odd := dates.only_with(not order)).any():
            raise ColumnError(
                f"In the column {column.name!r}, {column.example(odd)} has its day and month in another order "
                "than the other dates or data.day_first.",
                "Write them all one way, best as 2024-01-31.",
            )
        return order

    def _text_columns(self) -> list[RawColumn]:
        """The first rows of each column that was typed as text: enough to show the file's conventions."""
        top = self.table.frame.head(ROWS_THAT_SHOW_CONVENTIONS)
        names = [name for name in top if may_hold_text(top[name])]
        return [RawColumn(name, top[name], self.table, self.missing(name)) for name in names]

    @cached_property
    def _file_mark(self) -> str | None:
        return agreed(raw.numbers.proven for raw in self._text_columns() if (raw.numbers.is_number | raw.gaps).all())

    @cached_property
    def _file_order(self) -> bool | None:
        return agreed(raw.dates.proven for raw in self._text_columns() if (raw.dates.is_date | raw.gaps).all())


def listed_missing(settings: DataSettings, name: str) -> set[str]:
    """The normalised spellings that `data.missing` lists for a column."""
    listed = settings.missing
    if isinstance(listed, dict):
        listed = tuple(text for key, texts in listed.items() if name_key(key) == name_key(name) for text in texts)
    return set(map(normalise, listed))


def listed_numbers(missing: set[str]) -> list[float]:
    return sorted(float(text) for text in missing if re.fullmatch(PLAIN, text))


def listed_days(missing: set[str], reading: Reading) -> list[float]:
    listed = Cells.of(pd.Series(sorted(missing), dtype=object))
    days = read_dates(listed, np.zeros(len(listed.text), dtype=bool)).preferring(bool(reading.day_first))
    return [float(day) for day in days if not np.isnan(day)]


def _expected_mark(column: RawColumn, mark: str) -> str:
    """The mark for values that could be read two ways, unless another value casts doubt on it."""
    numbers = column.numbers
    if (odd := numbers.only_with(OTHER_MARK[mark])).any():
        raise ColumnError(
            f"The run reads the column {column.name!r} with the decimal mark {mark!r}, but it has "
            f"{column.example(odd)}, so {column.example(numbers.two_ways)} could have thousands or decimals.",
            "Correct the value or, if this whole table has the other mark, set data.decimal for it.",
        )
    if numbers.proven is None:
        column.notes.append(f"{mark!r} taken as the decimal mark; data.decimal overrides that")
    return mark


def _trained_order(column: RawColumn, day_first: bool) -> bool:
    """Training's order for dates that could be read two ways, unless another date casts doubt on it."""
    if (odd := column.dates.only_with(not day_first)).any():
        raise ColumnError(
            f"The column {column.name!r} had the {ORDER_NAMES[day_first]} in training, but has "
            f"{column.example(odd)}, so {column.example(column.dates.two_ways)} could be either.",
            "Correct the date or, if this whole table has the other order, set data.day_first for it.",
        )
    return day_first


def _refuse_strays(column: RawColumn, readable: Array, kind: str) -> None:
    strays = ~readable & ~column.gaps
    if not strays.any():
        return
    text, rows = column.cells.text[strays], column.cells.counts[strays].sum()
    as_gaps = "If they stand for gaps, list them in data.missing; if they are slips, correct them."
    as_codes = "If they are codes, list each such column in data.categorical, or in data.drop."
    if column.trained is not None:
        remedies = [as_gaps]
    elif matches(text, CODE).mean() > 0.5:
        remedies = [as_codes, as_gaps]
    else:
        remedies = [as_gaps, as_codes]
    if kind == "dates":
        remedies.insert(0, "Write a date as 2024-01-31, or as 2024-01-31 09:30:00.")
    row = column.cells.first_row(strays)
    if rows == 1 and row in (0, len(column.values) - 1) and len(column.values) > 1:
        remedies.insert(0, f"For a row of units or totals, set data.skip_rows: [{column.table.lines[row]}].")
    raise ColumnError(
        f"The column {column.name!r} holds {kind}, but also {column.example(strays)} "
        f"({rows:,} such in all: {listing(text, 5)}).",
        " ".join(remedies),
    )
