"""Read CSV and TSV, packed or not.

The standard csv module does the parsing, since pandas pads a short row in silence and knows no line numbers.
"""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InputError, listing
from ..project import limits
from ..project.settings import DataSettings
from .table import (
    HEADER_SEARCH_ROWS,
    Header,
    Record,
    Table,
    find_header,
    is_blank,
    named_frame,
    split_at_header,
    usable_records,
)

SEPARATORS = ",;\t|"
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
CELLS_PER_BATCH = 200_000


def read_delimited(path: Path, wanted: Sequence[str], settings: DataSettings) -> Table:
    if path.suffix.lower() in (*OPENERS, ".zip"):
        _refuse_oversized_archive(path)
    try:
        with _open_bytes(path) as raw, io.TextIOWrapper(raw, encoding=settings.encoding, newline="") as stream:
            return _read(_lines(stream, path.name), path.name, wanted, settings)
    except UnicodeError as error:
        raise InputError(
            f"{path.name} is not {settings.encoding} text. Set data.encoding to its encoding: "
            "cp1252 for a Western CSV from Excel, utf-16 for Excel's Unicode text."
        ) from error


def _read(lines: Iterator[str], source: str, wanted: Sequence[str], settings: DataSettings) -> Table:
    opening = list(islice(lines, HEADER_SEARCH_ROWS))
    separator = settings.separator or max(SEPARATORS, key=lambda mark: _fit(opening, mark, wanted, settings))
    records = _records(chain(opening, lines), separator, source)
    top = list(islice(usable_records(records, settings), HEADER_SEARCH_ROWS))
    if not top:
        raise InputError(f"{source} is empty. It needs a header and a row for each case.")
    header = find_header(top, wanted, settings)
    names, below, notes = split_at_header(top, header, source, settings)
    if not header.has_wanted and not settings.columns:
        # The caller names the missing column, which helps more than any fault further down.
        below, records = [], iter(())
    # A separator at the end of the header alone adds no column.
    while names and not names[-1] and all(len(cells) < len(names) for _, cells in below):
        names = names[:-1]
    columns, numbers = _collect(chain(below, records), len(names), source, separator, settings)
    return Table(named_frame(names, columns, source), source, numbers, "line", separator, notes)


def _fit(lines: list[str], separator: str, wanted: Sequence[str], settings: DataSettings) -> tuple[Any, ...]:
    """How well a separator explains the opening lines."""
    try:
        rows = enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), start=1)
        records = list(usable_records(rows, settings))
    except csv.Error:
        records = []
    header = find_header(records, wanted, settings) if records else Header(-1, [], (-1, False, False))
    alike = sum(len(cells) == len(header.cells) for _, cells in records)
    return len(header.cells) > 1, header.fit[0], alike, len(header.cells)


def _records(lines: Iterable[str], separator: str, source: str) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"The row at line {line} of {source} has a stray or unclosed quote, or a cell of over "
            f'{csv.field_size_limit():,} characters ({error}). Inside quotes, write a quote as "".'
        ) from error


def _collect(
    records: Iterable[Record], width: int, source: str, separator: str, settings: DataSettings
) -> tuple[list[pd.Series], Any]:
    """Gather the rows into compact columns, a batch at a time."""
    skipped = set(settings.skip_rows)
    chunks: list[list[Any]] = [[] for _ in range(width)]
    numbers = [np.empty(0, dtype=np.int32)]
    records = iter(records)
    while batch := list(islice(records, max(1000, CELLS_PER_BATCH // max(width, 1)))):
        cells_in_order: list[str] = []
        kept = []
        for line, cells in batch:
            if line in skipped or not cells or (not cells[0].strip() and is_blank(cells)):
                continue
            if len(cells) != width:
                if len(cells) < width or not is_blank(cells[width:]):
                    raise InputError(
                        f"Line {line} of {source} has {len(cells)} cells where the header has {width} "
                        f"(it starts {separator.join(cells)[:40]!r}). Quote any cell that holds {separator!r}, "
                        f"set data.separator, or leave the line out with data.skip_rows: [{line}]."
                    )
                cells = cells[:width]
            cells_in_order += cells
            kept.append(line)
        numbers.append(np.array(kept, dtype=np.int32))
        for position, column in enumerate(chunks):
            column.append(pa.array(cells_in_order[position::width], pa.large_string()))
    columns = [pd.Series(pd.arrays.ArrowStringArray(pa.chunked_array(part, pa.large_string()))) for part in chunks]
    return columns, np.concatenate(numbers)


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
    limit = min(limits.FILE_BYTES, max(limits.PACKING_ALLOWANCE_BYTES, limits.PACKING_RATIO * path.stat().st_size))
    size = 0
    with _open_bytes(path) as stream:
        while block := stream.read(2**20):
            size += len(block)
            if size > limit:
                raise InputError(
                    f"{path.name} unpacks to more than its limit of {limit // 2**20:,} MB. "
                    "If it really is a table, unpack it first."
                )
