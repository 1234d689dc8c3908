"""A table as it was found, before its columns have types."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from ..errors import InputError, listing
from ..project import limits
from ..project.settings import DataSettings
from ..stats.arrays import Array
from .text import name_key, normalise, tidy

HEADER_SEARCH_ROWS = 100


class Record(NamedTuple):
    """A row's number in its file, from 1, and its cells."""

    line: int
    cells: list[Any]


@dataclass(frozen=True)
class Table:
    """A table whose columns have no types yet.

    Attributes:
        frame: Text as it was typed, or numbers and dates where the source has types.
        source: What messages call the table.
        lines: Each row's number in its file, which messages call a `line_word`.
        separator: What parts the cells, in a file of text.
        notes: What reading did, for the user.
        header: The columns' names before they were tidied.
    """

    frame: pd.DataFrame
    source: str
    lines: Array
    line_word: str = "line"
    separator: str | None = None
    notes: list[str] = field(default_factory=list)
    header: Sequence[object] = ()

    @property
    def untidy_names(self) -> dict[str, str]:
        """For each column whose name had doubled or odd spaces in it, that name as it was written."""
        written = (str(name).strip("\ufeff \t") for name in self.header)
        return {tidy(name): name for name in written if tidy(name) != name and tidy(name) in self.frame}

    def where(self, position: int) -> str:
        """A row's place for a message, such as "line 7 of t.csv"."""
        return f"{self.line_word} {self.lines[position]} of {self.source}"


class HeaderFit(NamedTuple):
    """How well a row serves as the header. Fits compare field by field, and greater is better."""

    wanted_names: int
    is_full: bool
    no_full_row_above: bool


@dataclass(frozen=True)
class HeaderRow:
    """The record that best serves as the header, with its cells as tidy names."""

    record: Record
    names: list[str]
    fit: HeaderFit


@dataclass(frozen=True)
class ColumnNames:
    """The columns' names, from the header or from `data.columns`.

    Attributes:
        header: The record that the rows come after, or None for a file with no header.
        has_wanted: Whether the header holds any of the names that the caller looks for.
    """

    names: list[str]
    header: Record | None
    has_wanted: bool
    notes: list[str]

    @property
    def header_cells(self) -> list[Any]:
        return self.header.cells if self.header else []


def is_blank(cells: Iterable[Any]) -> bool:
    """Whether the cells hold nothing but padding."""
    return not any(tidy(cell) for cell in cells)


def is_unnamed(name: str) -> bool:
    """Whether this is what `named_frame` or pandas calls a column that has no name."""
    return bool(re.fullmatch(r"Unnamed:? [0-9.]+", name))


def usable_records(records: Iterable[Record], settings: DataSettings) -> Iterator[Record]:
    """The records that are neither blank nor in `data.skip_rows`."""
    skipped = set(settings.skip_rows)
    return (record for record in records if record.line not in skipped and not is_blank(record.cells))


def find_header(records: Sequence[Record], wanted: Sequence[str], settings: DataSettings) -> HeaderRow | None:
    """The first full row that holds the most wanted names. Titles and notes above it are not full.

    Returns:
        None if there are no records, or `data.header_row` is not among them.
    """
    if not records:
        return None
    rows = [[tidy(cell) for cell in record.cells] for record in records]
    filled = [sum(map(bool, cells)) for cells in rows]
    usual = Counter(filled).most_common(1)[0][0]
    # One empty name is allowed for, since that is how pandas and R head their index.
    full = [count >= max(usual - 1, min(usual, 2)) for count in filled]
    candidates: Sequence[int] = range(len(rows))
    if settings.header_row is not None:
        candidates = [position for position, record in enumerate(records) if record.line == settings.header_row]
    elif settings.columns:
        candidates = [0]
    keys = {name_key(name) for name in wanted}
    headers = []
    for position in candidates:
        wanted_names = len(keys & set(map(name_key, set(rows[position]))))
        fit = HeaderFit(wanted_names, is_full=full[position], no_full_row_above=not any(full[:position]))
        headers.append(HeaderRow(records[position], rows[position], fit))
    return max(headers, key=lambda header: header.fit, default=None)


def name_columns(top: Sequence[Record], wanted: Sequence[str], source: str, settings: DataSettings) -> ColumnNames:
    """Name the columns, from a file's first usable records and `data.columns`.

    Raises:
        InputError: The file is empty or too wide, or does not fit `data.header_row` or `data.columns`.
    """
    if not top:
        raise InputError(f"{source} is empty. It needs a header and a row for each case.")
    header = find_header(top, wanted, settings)
    if header is None:
        raise InputError(
            f"data.header_row is {settings.header_row}, but that row of {source} is empty, or is not among "
            f"its first {HEADER_SEARCH_ROWS}. Give the number of the row that holds the column names."
        )
    names, has_wanted = header.names, header.fit.wanted_names > 0
    if settings.columns:
        names = [tidy(name) for name in settings.columns]
        # New rows to score come without the target.
        if len(header.names) == len(names) - 1 and settings.target is not None:
            names = [name for name in names if name_key(name) != name_key(settings.target)]
        if len(header.names) != len(names):
            raise InputError(f"data.columns has {len(names)} names, but {source} has {len(header.names)} columns.")
    check_width(len(names), source)
    notes = []
    if header.record is not top[0]:
        notes.append(f"The header of {source} is row {header.record.line}; the rows above it were passed over.")
    headerless = settings.columns and settings.header_row is None and not has_wanted
    return ColumnNames(names, None if headerless else header.record, has_wanted, notes)


def no_header_hint(names: Iterable[object]) -> str:
    """A remedy if the names look like a row of values, or else nothing."""
    text = [str(name) for name in names]
    numbers = sum(bool(re.fullmatch(r"[-+]?[0-9][0-9.,/-]*", name)) for name in text)
    if not numbers or numbers < len(text) / 4:
        return ""
    return "The column names look like values. If the file has no header, list its columns' names in data.columns."


def check_width(columns: int, source: str) -> None:
    """Raise an InputError for more columns than the limit."""
    if columns > limits.COLUMNS:
        raise InputError(
            f"{source} has {columns:,} columns, over the limit of {limits.COLUMNS:,}. "
            "Save fewer, and check that each row is one case."
        )


def named_frame(names: Sequence[object], columns: Sequence[pd.Series], source: str) -> pd.DataFrame:
    """Join the columns under tidy, distinct names. Those with no name and no values are dropped."""
    kept = [
        (tidy(name) or f"Unnamed {position}", column)
        for position, (name, column) in enumerate(zip(names, columns, strict=True), start=1)
        if tidy(name) or not is_blank(column.dropna())
    ]
    counts = Counter(normalise(name) for name, _ in kept)
    if repeated := [name for name, _ in kept if counts[normalise(name)] > 1]:
        remedy = no_header_hint(names) or (
            "Rename them, or list new names for all columns in data.columns and give the header's row number "
            "in data.header_row."
        )
        raise InputError(f"{source} has duplicate column names: {listing(repeated)}. {remedy}")
    return pd.DataFrame(dict(kept), copy=False)
