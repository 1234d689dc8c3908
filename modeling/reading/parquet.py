"""Read a Parquet file, once it is known what it unpacks to."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from ..project import limits
from .table import check_width

# As floats, long ids with a gap among them would lose their last digits.
EXACT_INTEGERS = {pa.int64(): pd.Int64Dtype()}
BYTES_PER_CELL = 8


def read_parquet(path: Path) -> pd.DataFrame:
    """The file's table. A column of lists or records is never unpacked: it holds an empty tuple in each row.

    Raises:
        InputError: It has too many columns, or unpacks to more than its limit.
    """
    import pyarrow.parquet as pq

    with path.open("rb") as stream:
        # Spark's INT96 times would be read as nanoseconds, in which the year 9999 wraps round to 1816.
        parquet = pq.ParquetFile(stream, coerce_int96_timestamp_unit="us")
        schema = parquet.schema_arrow
        check_width(len(schema), path.name)
        flat = [field.name for field in schema if not pa.types.is_nested(field.type)]
        limit = limits.unpacked_bytes(path.stat().st_size, limits.PARQUET_RATIO, limits.FILE_BYTES)
        size = 0
        for part in _unpacked_sizes(stream, parquet, set(flat)):
            size += part
            if size > limit:
                raise InputError(
                    f"{path.name} unpacks to more than its limit of {limit // 2**20:,} MB. "
                    "Use a sample of its rows, or leave out its longest text."
                )
        frame = parquet.read(flat).to_pandas(types_mapper=EXACT_INTEGERS.get)
    for position, field in enumerate(schema):
        if pa.types.is_nested(field.type):
            frame.insert(min(position, frame.shape[1]), field.name, [()] * len(frame))
    # Arrow restores only the categoricals that hold text.
    for column in (schema.pandas_metadata or {}).get("columns", []):
        if column["pandas_type"] == "categorical" and column["name"] in frame:
            frame[column["name"]] = frame[column["name"]].astype("category")
    return frame


def _unpacked_sizes(stream: IO[bytes], parquet: Any, names: set[str]) -> Iterator[int]:
    """The bytes that these columns unpack to, in parts, so that the caller can stop before one costs memory."""
    import pyarrow.parquet as pq

    about = parquet.metadata
    yield about.num_rows * len(parquet.schema_arrow) * BYTES_PER_CELL
    by_dictionary = []
    for position in range(about.num_columns):
        column = about.schema.column(position)
        if column.path not in names:
            continue
        chunks = [about.row_group(group).column(position) for group in range(about.num_row_groups)]
        yield sum(chunk.total_uncompressed_size for chunk in chunks) + about.num_rows * column.length
        if column.physical_type != "BYTE_ARRAY":
            continue
        # The file's own figure counts a repeated text once, however many rows hold it.
        encodings = {encoding for chunk in chunks for encoding in chunk.encodings}
        if any(encoding.startswith("DELTA") for encoding in encodings):
            yield from (batch.nbytes for batch in parquet.iter_batches(256, columns=[column.path]))
        elif any(chunk.has_dictionary_page for chunk in chunks):
            by_dictionary.append(column.path)
    if by_dictionary:
        packed = pq.ParquetFile(stream, metadata=about, read_dictionary=by_dictionary)
        for batch in packed.iter_batches(columns=by_dictionary):
            for text in batch.columns:
                if pa.types.is_dictionary(text.type):
                    yield pc.sum(pc.binary_length(text.dictionary).take(text.indices)).as_py() or 0
