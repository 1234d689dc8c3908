"""The file that `predict` writes."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from ..decision.rules import EXPECTED_GAIN
from ..errors import InputError
from ..files import replacing, write_csv
from ..reading.read import PARQUET_SUFFIXES, Source

SCORE_COLUMNS = ["1_prob", "rank", "predicted_label", "act"]


def check_output(output: Path, table: Source, run_folder: Path, id_columns: Collection[str]) -> None:
    """Refuse a path that cannot be written, or that holds anything but an earlier output."""
    if output.suffix.lower() not in (".csv", *PARQUET_SUFFIXES) or output.is_dir():
        raise InputError(f"--output must be a .csv or .parquet file, but is {output}.")
    if not output.exists():
        return
    if isinstance(table, Path) and table.exists() and output.samefile(table):
        raise InputError(f"--output is the input table, {table}, which is never replaced. Choose another name.")
    if output.resolve().is_relative_to(run_folder.resolve()):
        raise InputError(f"{output} is in the run folder, whose files are never replaced. Choose another name.")
    if not _holds_scores(output, id_columns):
        raise InputError(
            f"{output} exists and is no earlier output of predict, so it is not replaced. Choose another name."
        )


def write_scores(scored: pd.DataFrame, output: Path) -> None:
    if output.suffix.lower() in PARQUET_SUFFIXES:
        with replacing(output) as scratch:
            as_text = {"predicted_label": str} if scored["predicted_label"].dtype == "category" else {}
            scored.astype(as_text).to_parquet(scratch, index=False)
    else:
        write_csv(output, scored)


def _holds_scores(path: Path, id_columns: Collection[str]) -> bool:
    """Whether the file is empty, or has only the columns that `predict` writes, beside the run's ids.

    A column that the user has added, such as notes on the calls, makes the file theirs.
    """
    if not path.stat().st_size:
        return True
    try:
        is_parquet = path.suffix.lower() in PARQUET_SUFFIXES
        columns = pq.read_schema(path).names if is_parquet else list(pd.read_csv(path, nrows=0).columns)
    except ValueError:
        return False
    ids = {written for name in id_columns for written in (name, f"{name}_id", f"'{name}")} - set(SCORE_COLUMNS)
    own = [name for name in columns if name not in (*ids, "row", EXPECTED_GAIN)]
    return own == SCORE_COLUMNS
