"""Time and memory at ten times the rows, and on tables of awkward shapes. Memory is summed over all processes."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from scipy.special import expit, logit

from data.simulate import simulate_customers

from .harness import Measurement, run_python

EXTRA_COLUMNS = 18


def omnibus(label: str, folder: Path, command: str, table: pd.DataFrame, *options: object) -> Measurement:
    csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), folder / "table.csv")
    del table
    output = folder / (label.replace(" ", "_") + ".csv" * (command == "predict"))
    found = run_python(["-m", "modeling", command, "table.csv", "--output", output, *options], folder, memory=True)
    print(f"{label}: {found.seconds:.0f} s, {found.gigabytes:.2f} GB", flush=True)
    return found


def train(label: str, folder: Path, table: pd.DataFrame) -> Measurement:
    return omnibus(label, folder, "train", table, "--target", "churn", "--set", "cache.megabytes=0")


def predictions(rows: int) -> pd.DataFrame:
    customers = simulate_customers(rows, with_truth=True)
    noisy = expit(logit(customers["true_probability"]) + np.random.default_rng(0).normal(0, 0.5, rows))
    return pd.DataFrame({"churn": customers["churn"], "a": customers["true_probability"], "b": noisy})


def tenfold(small: Measurement, large: Measurement, limit: int) -> None:
    print(f"  time × {large.seconds / small.seconds:.1f} (target: at most 13),", end=" ")
    print(f"memory × {large.gigabytes / small.gigabytes:.1f} (target: at most 10, and under {limit} GB)", flush=True)


def run_part(part: str, folder: Path) -> None:
    if part == "train":
        sizes = [
            train(f"train {rows}", folder, simulate_customers(rows, extra_columns=EXTRA_COLUMNS))
            for rows in (27_000, 270_000)
        ]
        tenfold(sizes[0], sizes[1], 4)
    elif part == "evaluate":
        options = ("--target", "churn", "--scores", "a,b")
        sizes = [
            omnibus(f"evaluate {rows}", folder, "evaluate", predictions(rows), *options)
            for rows in (500_000, 5_000_000)
        ]
        tenfold(sizes[0], sizes[1], 2)
    elif part == "predict":
        train("model", folder, simulate_customers())
        omnibus("predict 5000000", folder, "predict", simulate_customers(5_000_000, seed=1), "--run", "model")
    elif part == "wide":
        train("train 2000 rows of 2000 columns", folder, simulate_customers(2000, extra_columns=1987))
    else:
        table = simulate_customers(100_000)
        table["store"] = [f"S{number}" for number in np.random.default_rng(0).permutation(100_000) % 50_000]
        train("train 100000 rows with 50000 categories", folder, table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["train", "evaluate", "predict", "wide", "categories"]
    parser.add_argument("--parts", nargs="+", default=parts, choices=parts)
    for chosen in parser.parse_args().parts:
        with TemporaryDirectory() as scratch:
            run_part(chosen, Path(scratch))
