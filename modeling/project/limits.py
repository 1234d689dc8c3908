"""How large an input may be. Each is far above real use, and is checked before memory is spent."""

FILE_BYTES = 10 * 2**30
WORKBOOK_UNPACKED_BYTES = 2 * 2**30
# Real tables pack about tenfold. Past the allowance, a file may unpack to this many times its size.
PACKING_RATIO = 200
PACKING_ALLOWANCE_BYTES = 256 * 2**20
COLUMNS = 20_000
LINE_CHARACTERS = 4 * 2**20
SHEET_CELLS = 100_000_000
PARQUET_CELLS = 1_000_000_000
SETTINGS_BYTES = 256 * 2**10
# Counted with every alias expanded.
SETTINGS_VALUES = 100_000
