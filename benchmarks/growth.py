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

from .harness import ROOT, Measurement, run_python

EXTRA_COLUMNS = 18


def omnibus(
    label: str, folder: Path, command: str, table: pd.DataFrame, *options: object, checkout: Path = ROOT
) -> Measurement:
    csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), folder / "table.csv")
    del table
    output = folder / (label.replace(" ", "_") + ".csv" * (command == "predict"))
    arguments = ["-m", "modeling", command, "table.csv", "--output", output, *options]
    found = run_python(arguments, folder, memory=True, checkout=checkout)
    print(f"{label}: {found.seconds:.0f} s, {found.gigabytes:.2f} GB", flush=True)
    return found


def train(label: str, folder: Path, table: pd.DataFrame, checkout: Path = ROOT) -> Measurement:
    found = omnibus(label, folder, "train", table, "--target", "churn", "--set", "cache.megabytes=0", checkout=checkout)
    run = folder / label.replace(" ", "_")
    summary = json.loads((run / "summary.json").read_text(encoding="utf-8"))
    loss = pd.read_csv(run / "leaderboard.csv", index_col="model").at[summary["recommended"], "log_loss"]
    print(f"  {summary['recommended']}, test log loss {loss:.5f}; {summary['timings']}", flush=True)
    return found


def beside_release(part: str, folder: Path, checkouts: dict[str, Path], rows: int | None) -> None:
    """Train on a large table, or score one with the recommended model, with each side's code."""
    seconds = {}
    for side, checkout in checkouts.items():
        if part == "train-beside":
            table = simulate_customers(rows or 270_000, extra_columns=EXTRA_COLUMNS)
            seconds[side] = train(f"{side} train {len(table)}", folder, table, checkout).seconds
        else:
            train(side, folder, simulate_customers(), checkout)
            table = simulate_customers(rows or 1_000_000, seed=1)
            options = ("--run", side, *(("--model", "blend") if side == "current" else ()))
            label = f"{side} predict {len(table)}"
            seconds[side] = omnibus(label, folder, "predict", table, *options, checkout=checkout).seconds
    if len(seconds) == 2:
        target = "0.4, no worse in log loss, under 4 GB" if part == "train-beside" else "5"
        print(f"  time × {seconds['current'] / seconds['release']:.2f} (target: at most {target})", flush=True)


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
    alone, beside = ["train", "evaluate", "predict", "wide", "categories", "text"], ["train-beside", "predict-beside"]
    parser.add_argument("--parts", nargs="+", default=alone, choices=[*alone, *beside])
    parser.add_argument("--release", type=Path, help="a checkout of the release, for the parts that end in -beside")
    parser.add_argument("--sides", nargs="+", default=["current", "release"], choices=["current", "release"])
    parser.add_argument("--rows", type=int, help="another size for those parts")
    options = parser.parse_args()
    checkouts = {side: ROOT if side == "current" else options.release for side in options.sides}
    if set(options.parts) & set(beside) and None in checkouts.values():
        parser.error("name the release's checkout with --release, or pass --sides current")
    for part in options.parts:
        with TemporaryDirectory() as scratch:
            if part in beside:
                beside_release(part, Path(scratch), checkouts, options.rows)
            else:
                run_part(part, Path(scratch))


if __name__ == "__main__":
    main()
