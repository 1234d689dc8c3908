"""The file that `predict` writes."""

from pathlib import Path

import pandas as pd

from ..errors import InputError
from ..files import replacing, write_csv
from ..reading.read import PARQUET_SUFFIXES, Source


def check_output(output: Path, table: Source, run_folder: Path) -> None:
    """Refuse a path that cannot be written, or that holds anything but an earlier output."""
    if output.suffix.lower() not in (".csv", *PARQUET_SUFFIXES) or output.is_dir():
        raise InputError(f"--output must be a .csv or .parquet file, but is {output}.")
    if not output.exists():
        return
    if isinstance(table, Path) and table.exists() and output.samefile(table):
        raise InputError(f"--output is the input table, {table}, which is never replaced. Choose another name.")
    if output.resolve().is_relative_to(run_folder.resolve()):
        raise InputError(f"{output} is in the run folder, whose files are never replaced. Choose another name.")
    if not _holds_scores(output):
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


def _holds_scores(path: Path) -> bool:
    with path.open("rb") as stream:
        start = stream.read(2**16)
        # Parquet keeps its column names at the end.
        stream.seek(max(path.stat().st_size - 2**16, 0))
        return not start or b"predicted_label" in start + stream.read()
