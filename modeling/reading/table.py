"""A table as it was found, before its columns have types."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from ..project import limits
from ..project.settings import DataSettings
from ..stats.arrays import Array
from .text import fold, name_key, tidy

# A row's number in its file, from 1, and its cells.
Record = tuple[int, list[Any]]
HEADER_SEARCH_ROWS = 100


@dataclass(frozen=True)
class Table:
    """`frame` holds text as it was typed, or numbers and dates where the source has types."""

    frame: pd.DataFrame
    source: str
    lines: Array
    line_word: str = "line"
    separator: str | None = None
    notes: list[str] = field(default_factory=list)

    def where(self, position: int) -> str:
        return f"{self.line_word} {self.lines[position]} of {self.source}"


@dataclass(frozen=True)
class Header:
    """The record that best serves as the header, and how well: a greater `fit` is better."""

    position: int
    cells: list[str]
    fit: tuple[int, bool, bool]

    @property
    def has_wanted(self) -> bool:
        return self.fit[0] > 0


def is_blank(cells: Iterable[Any]) -> bool:
    return not any(tidy(cell) for cell in cells)


def usable_records(records: Iterable[Record], settings: DataSettings) -> Iterator[Record]:
    skipped = set(settings.skip_rows)
    return (record for record in records if record[0] not in skipped and not is_blank(record[1]))


def find_header(records: Sequence[Record], wanted: Sequence[str], settings: DataSettings) -> Header:
    """The first full row that holds the most wanted names. Titles and notes above it are not full."""
    rows = [[tidy(cell) for cell in cells] for _, cells in records]
    filled = [sum(map(bool, cells)) for cells in rows]
    usual = Counter(filled).most_common(1)[0][0]
    # One empty name is allowed for, since that is how pandas and R head their index.
    full = [count >= max(usual - 1, min(usual, 2)) for count in filled]
    candidates: Sequence[int] = range(len(rows))
    if settings.header_row is not None:
        candidates = [position for position, (line, _) in enumerate(records) if line == settings.header_row]
    elif settings.columns:
        candidates = [0]
    keys = {name_key(name) for name in wanted}
    headers = [
        Header(
            position,
            rows[position],
            (len(keys & set(map(name_key, rows[position]))), full[position], not any(full[:position])),
        )
        for position in candidates
    ]
    return max(headers, key=lambda header: header.fit, default=Header(-1, [], (-1, False, False)))


def split_at_header(
    records: Sequence[Record], header: Header, source: str, settings: DataSettings
) -> tuple[list[str], Sequence[Record], list[str]]:
    """The column names, the records below them, and a note on any that were passed over."""
    if header.position < 0:
        raise InputError(
            f"data.header_row is {settings.header_row}, but that row of {source} is empty, or is not among "
            f"its first {HEADER_SEARCH_ROWS}. Give the number of the row that holds the column names."
        )
    names, start = header.cells, header.position + 1
    if settings.columns:
        names = [tidy(name) for name in settings.columns]
        if settings.header_row is None and not header.has_wanted:
            start = 0
        # New rows to score come without the target.
        if len(header.cells) == len(names) - 1 and settings.target is not None:
            names = [name for name in names if name_key(name) != name_key(settings.target)]
        if len(header.cells) != len(names):
            raise InputError(f"data.columns has {len(names)} names, but {source} has {len(header.cells)} columns.")
    check_width(len(names), source)
    line = records[header.position][0]
    notes = [f"The header of {source} is row {line}; the rows above it were passed over."]
    return names, records[start:], notes if header.position else []


def check_width(columns: int, source: str) -> None:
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
        if tidy(name) or not is_blank(column.dropna().unique())
    ]
    counts = Counter(fold(name) for name, _ in kept)
    if repeated := [name for name, _ in kept if counts[fold(name)] > 1]:
        raise InputError(
            f"{source} has duplicate column names: {listing(repeated)}. Rename them, or list new names "
            "for all columns in data.columns and give the header's row number in data.header_row."
        )
    return pd.DataFrame(dict(kept), copy=False)


def refuse_totals_row(table: Table) -> None:
    """A totals row would be one giant customer. It is known by its label and gaps, or by its sums."""
    frame = table.frame
    if len(frame) < 4:
        return
    last = ["" if pd.isna(cell) else fold(cell) for cell in frame.iloc[-1]]
    total_word = re.compile(r"((grand|sub) ?)?(totals?|sum|summe|gesamt|average|mean):?")
    labelled = any(
        total_word.fullmatch(cell) and (frame.iloc[:, position] == frame.iat[-1, position]).sum() == 1
        for position, cell in enumerate(last)
    )
    if (labelled and "" in last) or ((labelled or "" in last) and _sums_its_columns(frame)):
        raise InputError(
            f"The last row, {table.where(-1)}, looks like a totals row. "
            f"Delete it, or set data.skip_rows: [{table.lines[-1]}]."
        )


def _sums_its_columns(frame: pd.DataFrame) -> bool:
    last = pd.to_numeric(frame.iloc[-1].astype(str), errors="coerce").dropna()
    sums = 0
    for name, total in last.items():
        # Most columns are ruled out by their first rows, at no cost.
        if pd.to_numeric(frame[name].iloc[:-1].head(50), errors="coerce").abs().max() < abs(total):
            above = pd.to_numeric(frame[name].iloc[:-1], errors="coerce")
            sums += bool(np.isclose(above.sum(), total, rtol=1e-6) and (above.fillna(0) != 0).sum() > 2)
    return sums > 0 and 2 * sums >= len(last)
