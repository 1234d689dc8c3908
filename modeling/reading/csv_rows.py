"""Part the lines of a CSV into cells.

Arrow is many times as fast as the csv module, but it knows no line numbers and forgives broken quotes. So it gets
only the batches in which each line is plainly one row, and the csv module gets the rest.
"""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..errors import InputError
from ..stats.arrays import Array
from .table import Record, is_blank

SEPARATORS = ",;\t|"
CELLS_PER_BATCH = 200_000
LINE_BREAK = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class Layout:
    """How a file's rows are laid out.

    Attributes:
        source: The file's name, for messages.
        width: The cells in a row.
        skipped: The numbers of the lines to leave out.
        keep_blank: Whether a row of empty cells counts as a row.
    """

    source: str
    separator: str
    width: int
    skipped: Collection[int]
    keep_blank: bool


def csv_records(lines: Iterable[str], separator: str, source: str, first_line: int = 1) -> Iterator[Record]:
    """Each row with the number of the line that it starts on. Broken quotes raise an InputError."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for cells in reader:
            yield Record(line, cells)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"The row at line {line} of {source} has a stray or unclosed quote, or a cell of over "
            f'{csv.field_size_limit():,} characters ({error}). Inside quotes, write a quote as "".'
        ) from error


def line_after(record: Record) -> int:
    """The line that the next row starts on, given that a quoted cell may hold line breaks."""
    return record.line + 1 + len(LINE_BREAK.findall(" ".join(record.cells)))


def read_rows(lines: Iterator[str], first_line: int, layout: Layout) -> tuple[list[pd.Series], Array]:
    """Gather the lines below the header into compact columns of text, a batch at a time.

    Returns:
        The columns, and the line that each row starts on.

    Raises:
        InputError: A row has too few or too many cells, or its quotes are broken.
    """
    chunks: list[list[Any]] = [[] for _ in range(layout.width)]
    numbers = [np.empty(0, dtype=np.int32)]
    swallowing: list[Record] = []
    rows_of_many_lines, line = 0, first_line
    while batch := list(islice(lines, max(1000, CELLS_PER_BATCH // layout.width))):
        end = line + len(batch)
        has_skipped = any(line <= skipped < end for skipped in layout.skipped)
        if not has_skipped and (plain := _plain_columns(batch, layout)):
            for column, part in zip(chunks, plain, strict=True):
                column += part.chunks
            numbers.append(np.arange(line, end, dtype=np.int32))
            line = end
            continue
        rows = []
        # The batch's last row may run on into the lines after it.
        for record in csv_records(chain(batch, lines), layout.separator, layout.source, line):
            line = line_after(record)
            if (cells := _row_cells(record, layout)) is not None:
                rows.append(Record(record.line, cells))
                if line > record.line + 1:
                    rows_of_many_lines += 1
                    if _swallows_rows(cells, layout):
                        swallowing.append(record)
            if line >= end:
                break
        numbers.append(np.array([row.line for row in rows], dtype=np.int32))
        for position, column in enumerate(chunks):
            column.append(pa.array([row.cells[position] for row in rows], pa.large_string()))
    # Among many cells of real text with line breaks, one may look like rows by chance.
    if 2 * len(swallowing) > rows_of_many_lines:
        first = swallowing[0]
        raise InputError(
            f"A quote at line {first.line} of {layout.source} is closed only at line {line_after(first) - 1}, "
            'so the rows between would become one cell. Remove both quotes, or quote each cell and write its own as "".'
        )
    columns = [pd.Series(pd.arrays.ArrowStringArray(pa.chunked_array(part, pa.large_string()))) for part in chunks]
    return columns, np.concatenate(numbers)


def _plain_columns(batch: list[str], layout: Layout) -> list[Any] | None:
    """The columns by Arrow, if each line is one full row that is not blank and has only well-formed quotes."""
    separator = layout.separator
    if separator not in SEPARATORS or max(map(len, batch)) > csv.field_size_limit():
        return None
    lines, text = pa.array(batch, pa.large_string()), "".join(batch).encode()
    if not pc.all(pc.match_substring_regex(lines, r"[\pL\pN]")).as_py():
        return None
    cell = rf'(?:[^"{separator}\r\n]*|"(?:[^"\r\n]|"")*")'
    if b'"' in text and not pc.all(pc.match_substring_regex(lines, rf"^{cell}(?:[{separator}]{cell})*\r?\n?$")).as_py():
        return None
    names = [str(position) for position in range(layout.width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    return list(table.columns)


def _row_cells(record: Record, layout: Layout) -> list[str] | None:
    """A cell for each column, or None if the record is no row."""
    line, cells, width = record.line, record.cells, layout.width
    if line in layout.skipped:
        return None
    if not cells or (not cells[0].strip() and is_blank(cells)):
        # An empty line is a row only where a row has no separators.
        return [""] * width if layout.keep_blank and (len(cells) > 1 or width == 1) else None
    if len(cells) == width:
        return cells
    if len(cells) < width or not is_blank(cells[width:]):
        raise InputError(
            f"Line {line} of {layout.source} has {len(cells)} cells where the header has {width} "
            f"(it starts {layout.separator.join(cells)[:40]!r}). Quote any cell that holds {layout.separator!r}, "
            f"set data.separator, or leave the line out with data.skip_rows: [{line}]."
        )
    return cells[:width]


def _swallows_rows(cells: list[str], layout: Layout) -> bool:
    """Whether each line of this row would be a full row itself, were its quotes taken as text."""
    lines = LINE_BREAK.split(layout.separator.join(cells))
    return layout.width > 1 and all(line.count(layout.separator) == layout.width - 1 for line in lines if line)
