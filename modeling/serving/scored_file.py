"""The file that `predict` writes."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from ..decision.rules import EXPECTED_GAIN
from ..errors import InputError
from ..files import replacing, write_csv
from ..reading.read import PARQUET_SUFFIXES, Source
from ..training.scorecard import POINTS
from .reasons import REASON_COLUMN

SCORE_COLUMNS = ["1_prob", "rank", "predicted_label", "act"]
ARM_COLUMNS = ["effect", "arm", "rank", "act"]
CONTROL = "control"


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
    columns = _columns(output)
    if any({CONTROL, *own} <= set(columns or ()) for own in (SCORE_COLUMNS, ARM_COLUMNS)):
        raise InputError(
            f"{output} is the only record of who was held back as a control group, so it is never replaced. "
            "Choose another name or, if nobody was acted on from it, delete it."
        )
    if columns is None or (columns and not _are_only_scores(columns, id_columns)):
        raise InputError(
            f"{output} exists and is no earlier output of predict, so it is not replaced. Choose another name."
        )


def write_scores(scored: pd.DataFrame, output: Path) -> None:
    if output.suffix.lower() in PARQUET_SUFFIXES:
        with replacing(output) as scratch:
            as_text = dict.fromkeys(scored.filter(["predicted_label", "arm"]).select_dtypes("category"), str)
            scored.astype(as_text).to_parquet(scratch, index=False)
    else:
        write_csv(output, scored)


def _columns(path: Path) -> list[str] | None:
    """A file's column names: none if it is empty, and None if it is no table."""
    if not path.stat().st_size:
        return []
    try:
        is_parquet = path.suffix.lower() in PARQUET_SUFFIXES
        return list(pq.read_schema(path).names if is_parquet else pd.read_csv(path, nrows=0).columns) or None
    except ValueError:
        return None


def _are_only_scores(columns: list[str], id_columns: Collection[str]) -> bool:
    """Whether these are the columns that `predict` writes, beside the run's ids.

    A column that the user has added, such as notes on the calls, makes the file theirs.
    """
    ids = {written for name in id_columns for written in (name, f"{name}_id", f"'{name}")}
    ids -= {*SCORE_COLUMNS, *ARM_COLUMNS}
    optional = (*ids, "row", EXPECTED_GAIN, POINTS)
    own = [name for name in columns if name not in optional and not REASON_COLUMN.fullmatch(name)]
    return own in (SCORE_COLUMNS, ARM_COLUMNS)
