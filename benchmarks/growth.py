"""Time and memory at ten times the rows, and on tables of awkward shapes. Memory is summed over all processes."""

import argparse
import json
from pathlib import Path
from string import ascii_lowercase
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
    arguments = ["-m", "modeling", command, "table.csv", "--output", output, *options]
    found = run_python(arguments, folder, memory=True)
    print(f"{label}: {found.seconds:.0f} s, {found.gigabytes:.2f} GB", flush=True)
    return found


def train(label: str, folder: Path, table: pd.DataFrame) -> Measurement:
    found = omnibus(label, folder, "train", table, "--target", "churn", "--set", "cache.megabytes=0")
    run = folder / label.replace(" ", "_")
    summary = json.loads((run / "summary.json").read_text(encoding="utf-8"))
    loss = pd.read_csv(run / "leaderboard.csv", index_col="model").at[summary["recommended"], "log_loss"]
    print(f"  {summary['recommended']}, test log loss {loss:.5f}; {summary['timings']}", flush=True)
    return found


def predictions(rows: int) -> pd.DataFrame:
    customers = simulate_customers(rows, with_truth=True)
    noisy = expit(logit(customers["true_probability"]) + np.random.default_rng(0).normal(0, 0.5, rows))
    return pd.DataFrame({"churn": customers["churn"], "a": customers["true_probability"], "b": noisy})


def with_notes(table: pd.DataFrame) -> pd.DataFrame:
    """Each note is drawn from 50,000 made-up words, as unequally common as real ones, and may hint at the outcome."""
    rng, shares = np.random.default_rng(0), 1 / np.arange(1, 50_001)
    words = np.array(["".join(rng.choice(list(ascii_lowercase), rng.integers(2, 9))) for _ in shares], dtype=object)
    drawn = words[rng.choice(len(words), (len(table), 130), p=shares / shares.sum())]
    drawn[rng.random(len(table)) < np.where(table["churn"] == table["churn"].iloc[0], 0.1, 0.4), 5] = "cancel"
    return table.assign(notes=[" ".join(row)[:500] for row in drawn])


def tenfold(small: Measurement, large: Measurement, limit: int) -> None:
    print(f"  time × {large.seconds / small.seconds:.1f} (target: at most 10),", end=" ")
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
    elif part == "text":
        train("train 100000 texts of 500 characters", folder, with_notes(simulate_customers(100_000)))
    else:
        table = simulate_customers(100_000)
        table["store"] = [f"S{number}" for number in np.random.default_rng(0).permutation(100_000) % 50_000]
        train("train 100000 rows with 50000 categories", folder, table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["train", "evaluate", "predict", "wide", "categories", "text"]
    parser.add_argument("--parts", nargs="+", default=parts, choices=parts)
    for part in parser.parse_args().parts:
        with TemporaryDirectory() as scratch:
            run_part(part, Path(scratch))


if __name__ == "__main__":
    main()
