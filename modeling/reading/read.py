"""The one way in for every table: a file of any supported kind, or a DataFrame."""

import hashlib
import lzma
import os
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InputError, describe_error, suggest
from ..project import limits
from ..project.settings import DataSettings
from .cells import compound_content
from .delimited import read_delimited
from .odd_rows import refuse_repeated_header, refuse_totals_row
from .other_formats import READERS, read_other_format
from .parquet import EXACT_INTEGERS, read_parquet
from .table import HEADER_SEARCH_ROWS, Table, check_width, named_frame
from .text import match_column
from .workbook import WORKBOOK_SUFFIXES, read_workbook

Source: TypeAlias = Path | pd.DataFrame
PARQUET_SUFFIXES = (".parquet", ".pq")
BROKEN_FILE_ERRORS = OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, pa.ArrowException


def as_source(table: Any) -> Source:
    """What a caller gave as a table, in the form that the readers take.

    Args:
        table: A path, as text or a path object, or a pandas or polars DataFrame.

    Raises:
        InputError: It is anything else, such as an array or a Series.
    """
    if isinstance(table, str | os.PathLike):
        return Path(table).expanduser()
    if isinstance(table, pd.DataFrame):
        return table
    if is_polars_frame(table):
        return table.to_pandas(types_mapper=EXACT_INTEGERS.get)
    if isinstance(table, pd.Series):
        remedy = "For one row, pass frame.iloc[[position]]; for one column, series.to_frame()."
    elif isinstance(table, np.ndarray):
        remedy = "Columns are found by name, so pass pandas.DataFrame(array, columns=names)."
    else:
        remedy = "Make a DataFrame of it, with a named column for each field."
    given = type(table).__name__
    raise InputError(f"A table is a file's path or a pandas or polars DataFrame, but this is of type {given}. {remedy}")


def is_polars_frame(table: Any) -> bool:
    """Whether this is a polars DataFrame, told without importing polars."""
    return type(table).__name__ == "DataFrame" and type(table).__module__.startswith("polars.")


def read_table(source: Source, wanted: Sequence[str], settings: DataSettings, *, keep_blank: bool = False) -> Table:
    """Read a table, without typing its columns.

    Args:
        source: A file or a DataFrame.
        wanted: Column names that find the sheet, the separator and the header. The caller checks that they are there.
        settings: How the file is written.
        keep_blank: Keep a file's rows of empty cells, so that every row of the input has its place.

    Raises:
        InputError: The table cannot be read, has no rows, or has a row that is no case.
    """
    if isinstance(source, pd.DataFrame):
        table = _from_frame(source, "the DataFrame", settings)
    else:
        table = _read_file(source, wanted, settings, keep_blank)
    if not len(table.frame) and any(match_column(name, table.frame.columns) for name in wanted):
        raise InputError(f"{table.source} has a header but no rows. It needs a row for each case.")
    refuse_repeated_header(table)
    refuse_totals_row(table)
    return table


def column_names(source: Source, wanted: Sequence[str], settings: DataSettings) -> list[str]:
    """A table's columns, or none if it cannot be read so. Whoever reads it next says why."""
    try:
        if isinstance(source, pd.DataFrame):
            return list(_from_frame(source.head(HEADER_SEARCH_ROWS), "the DataFrame", settings).frame)
        return list(_read_file(source, wanted, settings, keep_blank=False, top_only=True).frame)
    except InputError:
        return []


def content_hash(source: Source) -> str:
    """The SHA-256 of a file, or of a DataFrame's values."""
    if isinstance(source, pd.DataFrame):
        hashable = pd.DataFrame({position: _hashable(column) for position, (_, column) in enumerate(source.items())})
        return hashlib.sha256(pd.util.hash_pandas_object(hashable, index=False).to_numpy()).hexdigest()
    with source.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _hashable(column: pd.Series) -> pd.Series:
    if compound_content(column):
        column = column.astype(object).map(str)
    return (column.astype(str) if column.dtype == object else column).reset_index(drop=True)


def _read_file(
    path: Path, wanted: Sequence[str], settings: DataSettings, keep_blank: bool, top_only: bool = False
) -> Table:
    if not path.is_file():
        nearby = [file.name for file in path.parent.iterdir() if file.is_file()] if path.parent.is_dir() else []
        hint = suggest(path.name, nearby) if nearby and not path.is_dir() else "Give the path of a table."
        raise InputError(f"There is no file at {path}. {hint}")
    if path.stat().st_size > limits.FILE_BYTES:
        raise InputError(f"{path.name} is over the limit of {limits.FILE_BYTES // 2**30} GB. Use a sample of its rows.")
    if not path.stat().st_size:
        raise InputError(f"{path.name} is empty. It needs a header and a row for each case.")
    try:
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            return read_workbook(path, wanted, settings, keep_blank)
        if path.suffix.lower() in PARQUET_SUFFIXES:
            return _from_frame(read_parquet(path), path.name, settings)
        if path.suffix.lower() in READERS:
            return _from_frame(read_other_format(path, settings.encoding), path.name, settings)
        return read_delimited(path, wanted, settings, keep_blank, top_only)
    except MemoryError as error:
        raise InputError(f"{path.name} does not fit in memory. Use a sample of its rows, or fewer columns.") from error
    except BROKEN_FILE_ERRORS as error:
        raise InputError(
            f"{path.name} cannot be read ({describe_error(error)}). "
            "Check that it is whole, is open to you, and is what its extension says."
        ) from error


def _from_frame(frame: pd.DataFrame, source: str, settings: DataSettings) -> Table:
    check_width(frame.shape[1], source)
    named_levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = (frame.reset_index(named_levels) if named_levels else frame).reset_index(drop=True)
    if settings.skip_rows:
        frame = frame[~(frame.index + 1).isin(settings.skip_rows)]
    columns = [frame.iloc[:, position].reset_index(drop=True) for position in range(frame.shape[1])]
    names = list(frame.columns)
    return Table(named_frame(names, columns, source), source, np.asarray(frame.index) + 1, "row", header=names)
