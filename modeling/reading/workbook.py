"""Read a table from an Excel or OpenDocument workbook."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, MergedCellsNotSupported

from ..errors import InputError, listing, suggest
from ..project import limits
from ..project.settings import DataSettings
from .table import HEADER_SEARCH_ROWS, Record, Table, find_header, is_blank, name_columns, named_frame, usable_records
from .text import match_column

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
FILLED_CELL = re.compile(rb"""\br=["']([A-Z]{1,3})(\d+)["'][^<>]*(?<!/)>""")
# A formula's attributes and its stored value, which a program that does not calculate leaves empty or 0.
FORMULA_CELL = re.compile(rb"<c\b([^<>]*)><f\b[^<>]*(?:/>|>[^<>]*</f>)(?:<v>([^<>]*)</v>|<v ?/>)?</c>")
RELATIONSHIP_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"

# The row and column of its first cell, and those of its last.
CellRange = tuple[tuple[int, int], tuple[int, int]]


def read_workbook(path: Path, wanted: Sequence[str], settings: DataSettings, keep_blank: bool) -> Table:
    """Read the sheet that holds the table. The arguments are those of `read.read_table`."""
    if zipfile.is_zipfile(path):
        refuse_oversized(path)
    try:
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        name = _choose_sheet(book, path.name, wanted, settings)
        sheet, merged = _open_sheet(book, name)
        records = _records(sheet)
    except CalamineError as error:
        raise InputError(
            f"{path.name} cannot be opened as a workbook ({error}). "
            "Save it again as .xlsx with no password; if it is text, name it .csv."
        ) from error
    source = f"{path.name} (sheet {name!r})"
    if zipfile.is_zipfile(path):
        refuse_uncalculated(path, name)
    top = _top(records, settings)
    named = name_columns(top, wanted, source, settings)
    first_line = named.header.line + 1 if named.header else top[0].line
    rows = [record for record in records if record.line >= first_line]
    notes = list(named.notes)
    if filled := _fill_merged_cells(sheet, merged, rows):
        notes.append(f"{filled:,} merged cells of {source} were given the value at their top.")
    skipped = set(settings.skip_rows)
    rows = [row for row in rows if row.line not in skipped and (keep_blank or not is_blank(row.cells))]
    columns = [_column([row.cells[position] for row in rows]) for position in range(len(named.names))]
    lines = np.array([row.line for row in rows], dtype=int)
    frame = named_frame(_whole(named.names), columns, source)
    return Table(frame, source, lines, "row", notes=notes, header=named.header_cells)


def _open_sheet(book: CalamineWorkbook, name: str) -> tuple[CalamineSheet, list[CellRange]]:
    """A sheet and its merged cells, which the reader cannot give for an OpenDocument workbook."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    return sheet, sheet.merged_cell_ranges


def _fill_merged_cells(sheet: CalamineSheet, merged: list[CellRange], rows: list[Record]) -> int:
    """Copy each merged cell's value down the rows that it spans, and count the cells so filled."""
    if not rows or sheet.start is None:
        return 0
    filled, first_row, first_column = 0, rows[0].line - 1, sheet.start[1]
    for (top, left), (bottom, _) in merged:
        column = left - first_column
        spanned = rows[top - first_row : bottom - first_row + 1] if top >= first_row else []
        if spanned and 0 <= column < len(spanned[0].cells):
            for row in spanned[1:]:
                row.cells[column] = spanned[0].cells[column]
                filled += 1
    return filled


def _whole(names: list[str]) -> list[str]:
    """A workbook stores the header 2024 as 2024.0."""
    return [re.sub(r"^(\d+)\.0$", r"\1", name) for name in names]


def _records(sheet: CalamineSheet) -> list[Record]:
    first_row = sheet.start[0] + 1 if sheet.start else 1
    return [Record(line, cells) for line, cells in enumerate(sheet.to_python(), start=first_row)]


def _top(records: list[Record], settings: DataSettings) -> list[Record]:
    return list(islice(usable_records(records, settings), HEADER_SEARCH_ROWS))


def _choose_sheet(book: CalamineWorkbook, source: str, wanted: Sequence[str], settings: DataSettings) -> str:
    if settings.sheet is not None:
        if (sheet := match_column(settings.sheet, book.sheet_names)) is None:
            raise InputError(
                f"{source} has no sheet {settings.sheet!r} (data.sheet). {suggest(settings.sheet, book.sheet_names)}"
            )
        return sheet
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
    headers = {
        sheet.name: header
        for sheet in sheets
        if (header := find_header(_top(_records(sheet), settings), wanted, settings))
    }
    if not headers:
        return book.sheet_names[0]
    # A note that mentions the target is no table, nor is a data dictionary that lists it further down.
    fits = {
        sheet: (header.fit.wanted_names, sum(map(bool, header.names)) > 1, header.fit)
        for sheet, header in headers.items()
    }
    best = [sheet for sheet, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and (settings.columns or headers[best[0]].fit.wanted_names):
        raise InputError(f"The table could be on the sheets {listing(best)} of {source}. Name one in data.sheet.")
    return max(best, key=lambda sheet: len(headers[sheet].names))


def _column(cells: list[Any]) -> pd.Series:
    return pd.Series([None if cell == "" else cell for cell in cells], dtype=object).infer_objects()


def refuse_oversized(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        limit = limits.unpacked_bytes(path.stat().st_size, limits.PACKING_RATIO, limits.WORKBOOK_UNPACKED_BYTES)
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise InputError(
                f"{path.name} unpacks to more than its limit of {limit // 2**20:,} MB. Save the table as CSV."
            )
        for name in archive.namelist():
            if "worksheets/" in name and name.endswith(".xml"):
                _refuse_far_cells(archive, name, path.name)


def refuse_uncalculated(path: Path, sheet: str) -> None:
    """Refuse a sheet whose formulas have no stored values, as when a script wrote it. They would be read as gaps."""
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        book = archive.read("xl/workbook.xml")
        cells = [
            cell for block in _blocks(archive, _member(archive, book, sheet)) for cell in FORMULA_CELL.findall(block)
        ]
    # A formula that gives empty text says so.
    empty = [attributes for attributes, value in cells if not value and b't="str"' not in attributes]
    if b"fullCalcOnLoad" in book and all(value == b"0" for _, value in cells):
        empty = [attributes for attributes, _ in cells]
    if empty:
        first = re.search(r'r="(\w+)"', empty[0].decode())
        raise InputError(
            f"{path.name} (sheet {sheet!r}) has formulas whose values are not stored"
            f"{f', the first in {first[1]}' if first else ''}. Open it in a spreadsheet and save it, which stores them."
        )


def _member(archive: zipfile.ZipFile, book: bytes, sheet: str) -> str:
    """The file in the archive that holds a sheet."""
    sheets = {item.get("name"): item.get(RELATIONSHIP_ID) for item in ElementTree.fromstring(book).iter()}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next((link.get("Target", "") for link in links if link.get("Id") == sheets.get(sheet)), "")
    return target.lstrip("/") if target.startswith("/") else f"xl/{target}"


def _refuse_far_cells(archive: zipfile.ZipFile, member: str, source: str) -> None:
    """The reader allocates a sheet's whole rectangle, so one far cell in a tiny file asks for gigabytes."""
    rows, widest, filled = 0, b"A", 0
    for block in _blocks(archive, member):
        if references := FILLED_CELL.findall(block):
            letters, numbers = map(set, zip(*references, strict=True))
            widest = max(widest, *letters, key=lambda name: (len(name), name))
            rows, filled = max(rows, *map(int, numbers)), filled + len(references)
    limit = min(limits.SHEET_CELLS, max(limits.SHEET_ALLOWANCE_CELLS, limits.SHEET_EMPTINESS * filled))
    if rows * _column_number(widest) > limit:
        raise InputError(
            f"A sheet of {source} reaches to column {widest.decode()} and row {rows}, which is more than its limit of "
            f"{limit:,} cells. Delete stray cells far from the table, or save the table as CSV."
        )


def _blocks(archive: zipfile.ZipFile, member: str) -> Iterator[bytes]:
    """A sheet's XML in pieces that each end with a whole cell."""
    if member not in archive.namelist():
        return
    rest = b""
    with archive.open(member) as stream:
        while block := stream.read(2**22):
            whole, end, rest = (rest + block).rpartition(b"c>")
            yield whole + end
    yield rest


def _column_number(letters: bytes) -> int:
    """A is 1, Z is 26 and AA is 27."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number
