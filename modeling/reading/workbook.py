"""Read a table from an Excel or OpenDocument workbook."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from ..errors import InputError, listing, suggest
from ..project import limits
from ..project.settings import DataSettings
from .table import HEADER_SEARCH_ROWS, Record, Table, find_header, named_frame, split_at_header, usable_records
from .text import match_column

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
FILLED_CELL = re.compile(rb"""\br=["']([A-Z]{1,3})(\d+)["'][^<>]*(?<!/)>""")


def read_workbook(path: Path, wanted: Sequence[str], settings: DataSettings) -> Table:
    if zipfile.is_zipfile(path):
        _refuse_oversized(path)
    try:
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        sheet = _choose_sheet(book, path.name, wanted, settings)
        records = list(_records(book, sheet, settings))
    except CalamineError as error:
        raise InputError(
            f"{path.name} cannot be opened as a workbook ({error}). "
            "Save it again as .xlsx with no password; if it is text, name it .csv."
        ) from error
    source = f"{path.name} (sheet {sheet!r})"
    if not records:
        raise InputError(f"{source} is empty. It needs a header and a row for each case.")
    header = find_header(records[:HEADER_SEARCH_ROWS], wanted, settings)
    names, below, notes = split_at_header(records, header, source, settings)
    columns = [_column([cells[position] for _, cells in below]) for position in range(len(names))]
    lines = np.array([line for line, _ in below], dtype=int)
    return Table(named_frame(_whole(names), columns, source), source, lines, "row", notes=notes)


def _whole(names: list[str]) -> list[str]:
    """A workbook stores the header 2024 as 2024.0."""
    return [re.sub(r"^(\d+)\.0$", r"\1", name) for name in names]


def _records(book: CalamineWorkbook, sheet: str, settings: DataSettings) -> Iterator[Record]:
    cells = book.get_sheet_by_name(sheet)
    first_row = cells.start[0] + 1 if cells.start else 1
    return usable_records(enumerate(cells.to_python(), start=first_row), settings)


def _choose_sheet(book: CalamineWorkbook, source: str, wanted: Sequence[str], settings: DataSettings) -> str:
    if settings.sheet is not None:
        if (sheet := match_column(settings.sheet, book.sheet_names)) is None:
            raise InputError(
                f"{source} has no sheet {settings.sheet!r} (data.sheet). {suggest(settings.sheet, book.sheet_names)}"
            )
        return sheet
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    headers = {
        sheet: find_header(top, wanted, settings)
        for sheet in book.sheet_names
        if (top := list(islice(_records(book, sheet, settings), HEADER_SEARCH_ROWS)))
    }
    if not headers:
        return book.sheet_names[0]
    # A note that mentions the target is no table, nor is a data dictionary that lists it further down.
    fits = {sheet: (header.fit[0], sum(map(bool, header.cells)) > 1, header.fit) for sheet, header in headers.items()}
    best = [sheet for sheet, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and (settings.columns or headers[best[0]].has_wanted):
        raise InputError(f"The table could be on the sheets {listing(best)} of {source}. Name one in data.sheet.")
    return max(best, key=lambda sheet: len(headers[sheet].cells))


def _column(cells: list[Any]) -> pd.Series:
    return pd.Series([None if cell == "" else cell for cell in cells], dtype=object).infer_objects()


def _refuse_oversized(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        limit = min(
            limits.WORKBOOK_UNPACKED_BYTES,
            max(limits.PACKING_ALLOWANCE_BYTES, limits.PACKING_RATIO * path.stat().st_size),
        )
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise InputError(
                f"{path.name} unpacks to more than its limit of {limit // 2**20:,} MB. Save the table as CSV."
            )
        for name in archive.namelist():
            if "worksheets/" in name and name.endswith(".xml"):
                with archive.open(name) as sheet:
                    if _spanned_cells(sheet) > limits.SHEET_CELLS:
                        raise InputError(
                            f"A sheet of {path.name} spans more than the limit of {limits.SHEET_CELLS:,} cells. "
                            "Delete stray cells far from the table, or save the table as CSV."
                        )


def _spanned_cells(sheet: IO[bytes]) -> int:
    """The reader allocates a sheet's whole rectangle, so one far cell in a tiny file asks for terabytes."""
    rows = columns = 0
    tail = b""
    while block := sheet.read(2**22):
        if references := FILLED_CELL.findall(tail + block):
            letters, numbers = map(set, zip(*references, strict=True))
            widest = max(letters, key=lambda name: (len(name), name))
            columns = max(columns, sum((letter - 64) * 26**power for power, letter in enumerate(widest[::-1])))
            rows = max(rows, *map(int, numbers))
        tail = block[-200:]
    return rows * columns
