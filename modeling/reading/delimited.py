"""Read CSV and TSV, packed or not."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from ..errors import InputError, listing
from ..project import limits
from ..project.settings import DataSettings
from .csv_rows import SEPARATORS, Layout, csv_records, line_after, read_rows
from .table import (
    HEADER_SEARCH_ROWS,
    Record,
    Table,
    check_width,
    find_header,
    named_frame,
    read_heading,
    usable_records,
)

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


class SeparatorFit(NamedTuple):
    """How well a separator explains a file's opening lines. Fits compare field by field, and greater is better."""

    parts_the_header: bool = False
    wanted_names: int = -1
    rows_as_wide_as_header: int = 0
    columns: int = 0


def read_delimited(path: Path, wanted: Sequence[str], settings: DataSettings, keep_blank: bool) -> Table:
    """Read a file of separated text. The arguments are those of `read.read_table`."""
    if path.suffix.lower() in (*OPENERS, ".zip"):
        _refuse_oversized_archive(path)
    try:
        return _read(path, wanted, settings, keep_blank)
    except UnicodeError as error:
        raise InputError(
            f"{path.name} is not {settings.encoding} text, and may not be text at all. If it is, save it as UTF-8 "
            '(in Excel, "CSV UTF-8"), or set data.encoding to what it was saved in. That depends on its language, and '
            "a wrong one garbles it: gbk for Chinese, cp932 for Japanese, cp1251 for Cyrillic, cp1252 for Western "
            "European, or utf-16 for Excel's Unicode text. Any other kind of file needs its own extension."
        ) from error


def _read(path: Path, wanted: Sequence[str], settings: DataSettings, keep_blank: bool) -> Table:
    source = path.name
    with _open_lines(path, settings.encoding) as lines:
        opening = list(islice(lines, HEADER_SEARCH_ROWS))
        separator = _choose_separator(opening, source, wanted, settings)
        records = csv_records(chain(opening, lines), separator, source)
        top = list(islice(usable_records(records, settings), HEADER_SEARCH_ROWS))
    heading = read_heading(top, wanted, source, settings)
    names = heading.names
    first_line = line_after(heading.record) if heading.record else top[0].line
    below = [record for record in top if record.line >= first_line]
    # A separator at the end of the header alone adds no column.
    while len(names) > 1 and not names[-1] and all(len(record.cells) < len(names) for record in below):
        names = names[:-1]
    layout = Layout(source, separator, len(names), set(settings.skip_rows), keep_blank)
    with _open_lines(path, settings.encoding) as lines:
        # Without a wanted name the caller says which is missing, which helps more than any fault further down.
        body = islice(lines, first_line - 1, None) if heading.has_wanted or settings.columns else iter(())
        columns, numbers = read_rows(body, first_line, layout)
    return Table(named_frame(names, columns, source), source, numbers, "line", separator, heading.notes)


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
