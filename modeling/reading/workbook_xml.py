"""Look into an .xlsx file for what its reader would choke on, or pass over in silence."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from ..errors import InputError
from ..project import limits

FILLED_CELL = re.compile(rb"""\br=["']([A-Z]{1,3})(\d+)["'][^<>]*(?<!/)>""")
# A formula's attributes and its stored value, which a program that does not calculate leaves empty or 0.
FORMULA_CELL = re.compile(rb"<c\b([^<>]*)><f\b[^<>]*(?:/>|>[^<>]*</f>)(?:<v>([^<>]*)</v>|<v ?/>)?</c>")
RELATIONSHIP_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"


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
