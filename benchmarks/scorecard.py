"""The scorecard's test log loss and time to fit beside optbinning's, and what it adds to a default run.

Both get the same 70/30 splits of the tuning tables that have no free text, and one core.
"""

import argparse
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from helpers.scorecard import ScorecardClassifier
from modeling.project.folder import start_project

from .harness import TABLES, report, run_python, train_arguments
from .peers import TARGET
from .public_tables import TEXT, TUNING


def peer(features: pd.DataFrame) -> Any:
    categories = [name for name, values in features.items() if values.dtype == object]
    binning = BinningProcess(list(features), categorical_variables=categories)
    scale = {"pdo": 20, "odds": 50, "scorecard_points": 600}
    return Scorecard(binning, LogisticRegression(max_iter=1000), "pdo_odds", scale)


def measure(name: str, seed: int) -> dict[str, Any]:
    table = TUNING[name].load()
    actual = table.pop(TARGET)
    # Its numbers are ids.
    categories = table.columns if name == "amazon_access" else table.select_dtypes(exclude="number").columns
    table = table.astype(dict.fromkeys(categories, str)).astype(dict.fromkeys(categories, object))
    train, test, known, unknown = train_test_split(table, actual, test_size=0.3, stratify=actual, random_state=seed)
    found: dict[str, Any] = {"table": name}
    # By default optbinning gives gaps no weight of evidence.
    sides = {"ours": (ScorecardClassifier(), {}), "peer": (peer(train), {"metric_missing": "empirical"})}
    for side, (model, options) in sides.items():
        start = time.perf_counter()
        model.fit(train, known, **options)
        found[f"{side} seconds"] = time.perf_counter() - start
        found[f"{side} loss"] = log_loss(unknown, model.predict_proba(test)[:, 1])
    return found | {"columns": train.shape[1], "on our card": len(sides["ours"][0].columns_)}


def beside_the_peer(seeds: int) -> None:
    names = [name for name, table in TUNING.items() if table.kind != TEXT]
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        table = pd.DataFrame([measure(name, seed) for name in names for seed in range(seeds)])
    table = table.groupby("table", sort=False).mean()
    table["loss above, %"] = 100 * (table["ours loss"] / table["peer loss"] - 1)
    table["time ratio"] = table["ours seconds"] / table["peer seconds"]
    print(table.round(4).to_string())
    print(table[["loss above, %", "time ratio"]].agg(["mean", "median", "min", "max"]).round(2).to_string())


def added_to_a_run(name: str, repeats: int) -> None:
    with TemporaryDirectory() as scratch:
        projects = [Path(scratch, "with"), Path(scratch, "without")]
        for project in projects:
            start_project(project)
            (project / "config" / "settings.yaml").unlink()
        with (projects[1] / "modeling" / "config.py").open("a", encoding="utf-8") as config:
            print('del MODEL_TRAINING_DICT["scorecard"]', file=config)
        arguments = [*train_arguments(name), "--fresh"]
        pairs = [[run_python(arguments, project).seconds for project in projects] for _ in range(repeats)]
    report(f"{name}: a run with the scorecard over one without", [own / other for own, other in pairs], "1.10")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=5, help="how many splits of each table")
    parser.add_argument("--runs", type=int, default=3, help="how many pairs of whole runs on each table")
    options = parser.parse_args()
    if options.seeds:
        beside_the_peer(options.seeds)
    for name in TABLES if options.runs else ():
        added_to_a_run(name, options.runs)


if __name__ == "__main__":
    main()
