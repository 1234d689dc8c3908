"""Write files whole or not at all, and keep users' text harmless in a path or a spreadsheet."""

import hashlib
import json
import math
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

# What a spreadsheet would run, behind any quote marks that an earlier escape added.
FORMULA_START = r"'*(?:\s*[=+\-@]|[\t\r])"
PLAIN_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
ROWS_PER_BATCH = 100_000
RESERVED_NAMES = re.compile(r"comparison|inputs|report|con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path that takes the place of `path` once it is written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{secrets.token_hex(6)}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_file(path: Path, content: bytes | str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode("utf-8") if isinstance(content, str) else content)


def write_json(path: Path, content: Any) -> None:
    write_file(path, json.dumps(jsonable(content), indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def jsonable(value: Any) -> Any:
    """The value in strict JSON's types. What is undefined becomes null."""
    if is_dataclass(value) and not isinstance(value, type):
        return jsonable(asdict(value))
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return jsonable(value.tolist())
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)


def write_csv(path: Path, table: pd.DataFrame) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        for start in range(0, max(len(table), 1), ROWS_PER_BATCH):
            stream.write(csv_text(table.iloc[start : start + ROWS_PER_BATCH], header=not start))


def csv_text(table: pd.DataFrame, header: bool = True) -> str:
    """The table as CSV in which no text opens as a formula."""
    safe = table.copy(deep=False)
    safe.attrs = {}
    for position, dtype in enumerate(safe.dtypes):
        if dtype.kind not in "biufM":
            safe.isetitem(position, _escape(safe.iloc[:, position]))
    safe.columns = _escape(pd.Series(safe.columns.to_flat_index()))
    # With CRLF, the csv module also quotes a cell that holds a lone carriage return.
    return str(safe.to_csv(index=False, header=header, lineterminator="\r\n"))


def read_csv(path: Path, text_columns: tuple[str, ...] = ()) -> pd.DataFrame:
    """Read back what `write_csv` wrote."""
    # Arrow reads every float back exactly, which pandas' own parser does not in every version.
    types = dict.fromkeys(text_columns, pa.string())
    options = csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True)
    with path.open("rb") as stream:
        table = csv.read_csv(stream, None, csv.ParseOptions(newlines_in_values=True), options)
    blank_as_float = [field.with_type(pa.float64()) if field.type == pa.null() else field for field in table.schema]
    table = table.cast(pa.schema(blank_as_float)).to_pandas()
    escaped = f"^'({FORMULA_START})"
    table.columns = table.columns.str.replace(escaped, r"\1", regex=True)
    return table.replace(escaped, r"\1", regex=True)


def _escape(cells: pd.Series) -> pd.Series:
    text = cells.astype("string")
    risky = text.str.match(FORMULA_START, na=False)
    if not risky.any():
        return text
    return text.mask(risky & ~text.str.fullmatch(PLAIN_NUMBER, na=False), "'" + text)


def safe_name(name: str) -> str:
    """A file name for any text. One that had to change gets a hash, so that two never meet."""
    slug = re.sub(r"[^\w-]+", "_", name)[:60]
    if slug == name and name and not RESERVED_NAMES.fullmatch(name):
        return name
    return f"{slug.strip('_') or 'model'}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"
