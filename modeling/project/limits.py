"""How large an input may be. Each is far above real use, and is checked before memory is spent."""

FILE_BYTES = 10 * 2**30
WORKBOOK_UNPACKED_BYTES = 2 * 2**30
# Real tables pack about tenfold. Past the allowance, a file may unpack to this many times its size.
PACKING_RATIO = 200
# Parquet packs a column of few values into a bit or two a row.
PARQUET_RATIO = 1000
PACKING_ALLOWANCE_BYTES = 256 * 2**20
COLUMNS = 20_000
LINE_CHARACTERS = 4 * 2**20
SHEET_CELLS = 100_000_000
# Past the allowance, a sheet may span this many cells for each that is filled.
SHEET_EMPTINESS, SHEET_ALLOWANCE_CELLS = 20, 10_000_000
# Scaling squares a number, which overflows from about 1e154.
LARGEST_NUMBER = 1e150
# Of an exported query. Databases limit an expression's depth and a table's width.
QUERY_TERMS, QUERY_VALUES = 300, 20_000
SETTINGS_BYTES = 256 * 2**10
# Counted with every alias expanded.
SETTINGS_VALUES = 100_000


def unpacked_bytes(packed_bytes: int, ratio: int, most: int) -> int:
    """How much a packed file may unpack to: `ratio` times its size, but at least the allowance and at most `most`."""
    return min(most, max(PACKING_ALLOWANCE_BYTES, ratio * packed_bytes))
