"""Read CSV and TSV, packed or not.

Arrow parts lines into cells nine times as fast as the csv module, on 300,000 rows of the example. But it knows no line
numbers and forgives broken quotes, so it gets only the batches in which each line is plainly one row.
"""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..errors import InputError, listing
from ..project import limits
from ..project.settings import DataSettings
from ..stats.arrays import Array
from .table import (
    HEADER_SEARCH_ROWS,
    Record,
    Table,
    check_width,
    find_header,
    is_blank,
    name_columns,
    named_frame,
    usable_records,
)

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
SEPARATORS = ",;\t|"
CELLS_PER_BATCH = 200_000
LINE_BREAK = re.compile(r"\r\n?|\n")


class SeparatorFit(NamedTuple):
    """How well a separator explains a file's opening lines. Fits compare field by field, and greater is better."""

    parts_the_header: bool = False
    wanted_names: int = -1
    rows_as_wide_as_header: int = 0
    columns: int = 0


def read_delimited(
    path: Path, wanted: Sequence[str], settings: DataSettings, keep_blank: bool, top_only: bool
) -> Table:
    """Read a file of separated text, or with `top_only` just its first rows. See `read.read_table` for the rest."""
    if path.suffix.lower() in (*OPENERS, ".zip"):
        _refuse_oversized_archive(path)
    try:
        return _read(path, wanted, settings, keep_blank, top_only)
    except UnicodeError as error:
        raise InputError(
            f"{path.name} is not {settings.encoding} text, and may not be text at all. If it is, save it as UTF-8 "
            '(in Excel, "CSV UTF-8"), or set data.encoding to what it was saved in. That depends on its language, and '
            "a wrong one garbles it: gbk for Chinese, cp932 for Japanese, cp1251 for Cyrillic, cp1252 for Western "
            "European, or utf-16 for Excel's Unicode text. Any other kind of file needs its own extension."
        ) from error


def _read(path: Path, wanted: Sequence[str], settings: DataSettings, keep_blank: bool, top_only: bool) -> Table:
    source = path.name
    with _open_lines(path, settings.encoding) as lines:
        opening = list(islice(lines, HEADER_SEARCH_ROWS))
        separator = _choose_separator(opening, source, wanted, settings)
        records = csv_records(chain(opening, lines), separator, source)
        top = list(islice(usable_records(records, settings), HEADER_SEARCH_ROWS))
    named = name_columns(top, wanted, source, settings)
    names = named.names
    first_line = line_after(named.header) if named.header else top[0].line
    below = [record for record in top if record.line >= first_line]
    # A separator at the end of the header alone adds no column.
    while len(names) > 1 and not names[-1] and all(len(record.cells) < len(names) for record in below):
        names = names[:-1]
    layout = Layout(source, separator, len(names), set(settings.skip_rows), keep_blank)
    with _open_lines(path, settings.encoding) as lines:
        # Without a wanted name the caller says which is missing, which helps more than any fault further down.
        body = islice(lines, first_line - 1, None) if named.has_wanted or settings.columns else iter(())
        if top_only:
            body = islice(body, line_after(top[-1]) - first_line)
        columns, numbers = read_rows(body, first_line, layout)
    return Table(
        named_frame(names, columns, source), source, numbers, "line", separator, named.notes, named.header_cells
    )


def _choose_separator(opening: list[str], source: str, wanted: Sequence[str], settings: DataSettings) -> str:
    candidates = settings.separator or SEPARATORS
    if opening:
        # Counted first, since parsing a hundred lines of a far too wide file takes a minute.
        typical = re.sub(r'"[^"]*"', "", sorted(opening, key=len)[len(opening) // 2])
        check_width(max(map(typical.count, candidates)) + 1, source)
    return settings.separator or max(candidates, key=lambda separator: _fit(opening, separator, wanted, settings))


def _fit(lines: list[str], separator: str, wanted: Sequence[str], settings: DataSettings) -> SeparatorFit:
    try:
        rows = enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), start=1)
        records = list(usable_records((Record(line, cells) for line, cells in rows), settings))
    except csv.Error:
        return SeparatorFit()
    header = find_header(records, wanted, settings)
    if header is None:
        return SeparatorFit()
    width = len(header.names)
    alike = sum(len(record.cells) == width for record in records)
    return SeparatorFit(width > 1, header.fit.wanted_names, alike, width)


@contextmanager
def _open_lines(path: Path, encoding: str) -> Iterator[Iterator[str]]:
    with _open_bytes(path) as raw, io.TextIOWrapper(raw, encoding=encoding, newline="") as stream:
        yield _lines(stream, path.name)


def _lines(stream: IO[str], source: str) -> Iterator[str]:
    while line := stream.readline(limits.LINE_CHARACTERS):
        if len(line) == limits.LINE_CHARACTERS:
            raise InputError(
                f"{source} has a line over the limit of {limits.LINE_CHARACTERS:,} characters. "
                "It needs one row per line."
            )
        yield line


@contextmanager
def _open_bytes(path: Path) -> Iterator[Any]:
    if path.suffix.lower() != ".zip":
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as stream:
            yield stream
        return
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(members) != 1:
            raise InputError(f"{path.name} must hold one CSV, but holds {listing(members) or 'nothing'}. Unpack it.")
        with archive.open(members[0]) as stream:
            yield stream


def _refuse_oversized_archive(path: Path) -> None:
    """Count the unpacked bytes without keeping them, since an archive's own figure can lie."""
    limit = limits.unpacked_bytes(path.stat().st_size, limits.PACKING_RATIO, limits.FILE_BYTES)
    size = 0
    with _open_bytes(path) as stream:
        while block := stream.read(2**20):
            size += len(block)
            if size > limit:
                raise InputError(
                    f"{path.name} unpacks to more than its limit of {limit // 2**20:,} MB. "
                    "If it really is a table, unpack it first."
                )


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
