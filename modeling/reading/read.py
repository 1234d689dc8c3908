"""The one way in for every table: a file of any supported kind, or a DataFrame."""

import hashlib
import lzma
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InputError, describe_error, suggest
from ..project import limits
from ..project.settings import DataSettings
from .delimited import read_delimited
from .table import Table, check_width, named_frame, refuse_totals_row
from .text import match_column
from .workbook import WORKBOOK_SUFFIXES, read_workbook

Source: TypeAlias = Path | pd.DataFrame
PARQUET_SUFFIXES = (".parquet", ".pq")


def read_table(source: Source, wanted: Sequence[str], settings: DataSettings) -> Table:
    """Read a table. The `wanted` names find its sheet, separator and header; the caller checks for them."""
    if isinstance(source, pd.DataFrame):
        table = _from_frame(source, "the DataFrame", settings)
    else:
        table = _read_file(source, wanted, settings)
    if not len(table.frame) and any(match_column(name, table.frame.columns) for name in wanted):
        raise InputError(f"{table.source} has a header but no rows. It needs a row for each case.")
    refuse_totals_row(table)
    return table


def content_hash(source: Source) -> str:
    """The SHA-256 of a file, or of a DataFrame's values."""
    if isinstance(source, pd.DataFrame):
        hashable = source.astype({name: str for name, dtype in source.dtypes.items() if dtype == np.object_})
        return hashlib.sha256(pd.util.hash_pandas_object(hashable, index=False).to_numpy()).hexdigest()
    with source.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _read_file(path: Path, wanted: Sequence[str], settings: DataSettings) -> Table:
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
            return read_workbook(path, wanted, settings)
        if path.suffix.lower() in PARQUET_SUFFIXES:
            return _from_frame(_read_parquet(path), path.name, settings)
        return read_delimited(path, wanted, settings)
    except (
        OSError,
        EOFError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        pa.ArrowException,
    ) as error:
        raise InputError(
            f"{path.name} cannot be read ({describe_error(error)}). "
            "Check that it is whole, is open to you, and is what its extension says."
        ) from error


def _read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet as pq

    with path.open("rb") as stream:
        parquet = pq.ParquetFile(stream)
        about = parquet.metadata
        check_width(about.num_columns, path.name)
        unpacked = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        if unpacked > limits.FILE_BYTES or about.num_rows * about.num_columns > limits.PARQUET_CELLS:
            raise InputError(
                f"{path.name} unpacks to more than the limit of {limits.FILE_BYTES // 2**30} GB or "
                f"{limits.PARQUET_CELLS:,} cells. Use a sample of its rows."
            )
        # As floats, long ids with a gap among them would lose their last digits.
        return parquet.read().to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)


def _from_frame(frame: pd.DataFrame, source: str, settings: DataSettings) -> Table:
    check_width(frame.shape[1], source)
    named_levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = (frame.reset_index(named_levels) if named_levels else frame).reset_index(drop=True)
    if settings.skip_rows:
        frame = frame[~(frame.index + 1).isin(settings.skip_rows)]
    columns = [frame.iloc[:, position].reset_index(drop=True) for position in range(frame.shape[1])]
    return Table(named_frame(list(frame.columns), columns, source), source, np.asarray(frame.index) + 1, "row")
