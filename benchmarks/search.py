"""The search beside RandomizedSearchCV on the same pipelines, candidates and folds."""

import argparse
import json
import time
from typing import Any

import pandas as pd
from scipy.stats import loguniform, randint, uniform
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RandomizedSearchCV

from modeling.dataset.load import Dataset, load_dataset
from modeling.execution.log import RunLog
from modeling.execution.pool import Pool
from modeling.project.folder import open_config, project_code
from modeling.project.resolve import resolve_settings
from modeling.training.preprocessing import configured
from modeling.training.scoring import check_scoring
from modeling.training.search import Search, search_grids
from modeling.training.specs import ModelSpec, check_entry

from .harness import ROOT, TABLES, report, run_python, table_path

SIDES = ["omnibus", "peer"]
# The shipped config tunes little, so the search is measured on grids as wide as a user's own.
WIDE_GRIDS: dict[str, dict[str, Any]] = {
    "logistic_regression": {
        "model": LogisticRegression(max_iter=1000),
        "param_grid": {"model__C": loguniform(0.001, 100)},
    },
    "random_forest": {
        "model": RandomForestClassifier(),
        "param_grid": {
            "model__max_depth": randint(3, 17),
            "model__min_samples_leaf": [1, 2, 5, 10, 20, 40],
            "model__max_features": ["sqrt", 0.3],
        },
        "preprocessing": "ordinal",
    },
    "gradient_boosting": {
        "model": HistGradientBoostingClassifier(),
        "param_grid": {
            "model__learning_rate": loguniform(0.02, 0.2),
            "model__max_iter": randint(80, 250),
            "model__max_leaf_nodes": [4, 6, 8, 12, 16, 31],
            "model__min_samples_leaf": [10, 20, 40, 80],
            "model__max_features": uniform(0.3, 0.7),
        },
        "preprocessing": "ordinal",
    },
}


def load_table(table: str, seed: int) -> Dataset:
    _, target, drop = TABLES[table]
    return load_dataset(table_path(table), resolve_settings({"data.target": target, "data.drop": drop, "seed": seed}))


def tuned_entries(features: pd.DataFrame, seed: int) -> list[ModelSpec]:
    return [check_entry(name, entry, features, seed) for name, entry in WIDE_GRIDS.items()]


def search_once(side: str, table: str, seed: int) -> dict[str, Any]:
    """The seconds that one side takes, from a cold pool and with no refit, and each model's best CV loss."""
    dataset = load_table(table, seed)
    features, actual = dataset.train.features, dataset.train.actual
    with open_config(project_code(ROOT)) as config:
        scorer, _ = check_scoring(config.scorer, config.metrics)
        entries = tuned_entries(features, seed)
        start = time.perf_counter()
        if side == "omnibus":
            with Pool(RunLog(), -1, seed, config.code) as pool:
                searches = search_grids(entries, dataset.train, dataset.folds, scorer, "race", pool)
            losses = {name: -found.cv_score for name, found in searches.items() if isinstance(found, Search)}
        else:
            folds, losses = [(fold.fit, fold.held_out) for fold in dataset.folds], {}
            for entry in entries:
                options = {"scoring": config.scorer, "cv": folds, "n_jobs": -1, "refit": False, "random_state": seed}
                peer = RandomizedSearchCV(configured(entry.pipeline, {}, seed), entry.grids, n_iter=15, **options)
                losses[entry.name] = -peer.fit(features, actual).best_score_
                assert peer.cv_results_["params"] == entry.candidates
        return {"seconds": time.perf_counter() - start, "losses": losses}


def compare(table: str, seeds: int, sides: list[str]) -> None:
    faster, lost = [], []
    for seed in range(seeds):
        found = {}
        for side in sides:
            output = run_python(["-m", "benchmarks.search", "--once", side, table, seed]).output
            # Workers' warnings can come after the result.
            (result,) = [line for line in output.splitlines() if line.startswith('{"seconds"')]
            found[side] = json.loads(result)
            print(
                f"  {table}, seed {seed}, {side}: {found[side]['seconds']:.1f} s, {found[side]['losses']}", flush=True
            )
        if len(found) == len(SIDES):
            peer, ours = found["peer"], found["omnibus"]
            faster.append(peer["seconds"] / ours["seconds"])
            lost += [100 * (ours["losses"][name] / loss - 1) for name, loss in peer["losses"].items()]
    if faster:
        report(f"{table}: search, times as fast", faster, "at least 5 on bank")
        report(f"{table}: winner's CV loss, % above the full search's", lost, "each at most 0.5")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", default=["telco", "bank"], choices=list(TABLES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--sides", nargs="+", default=SIDES, choices=SIDES)
    parser.add_argument("--once", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.once:
        print(json.dumps(search_once(options.once[0], options.once[1], int(options.once[2]))))
        return
    for table in options.tables:
        compare(table, options.seeds, options.sides)


if __name__ == "__main__":
    main()
