"""The search, and the whole command, beside RandomizedSearchCV on the same pipelines, candidates and folds."""

import argparse
import json
import time
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from sklearn.model_selection import RandomizedSearchCV

from modeling.dataset.load import Dataset, load_dataset
from modeling.execution.journal import Journal
from modeling.execution.pool import Pool
from modeling.project.folder import open_config, project_code
from modeling.project.settings import resolve_settings
from modeling.training.preprocessing import configured
from modeling.training.scoring import check_scoring
from modeling.training.search import Search, search_grids
from modeling.training.specs import ModelSpec, check_entry

from .harness import ROOT, TABLES, report, run_python, table_path, train_arguments


def load_table(table: str, seed: int) -> Dataset:
    _, target, drop = TABLES[table]
    return load_dataset(table_path(table), resolve_settings({"data.target": target, "data.drop": drop, "seed": seed}))


def tuned_entries(models: Mapping[str, Any], features: pd.DataFrame, seed: int) -> list[ModelSpec]:
    return [check_entry(name, entry, features, seed) for name, entry in models.items() if "param_grid" in entry]


def search_once(side: str, table: str, seed: int) -> dict[str, Any]:
    """The seconds that one side takes, from a cold pool and with no refit, and each model's best CV loss."""
    dataset = load_table(table, seed)
    features, actual = dataset.train.features, dataset.train.actual
    with open_config(project_code(ROOT)) as config:
        scorer, _ = check_scoring(config.scorer, config.metrics)
        entries = tuned_entries(config.models, features, seed)
        start = time.perf_counter()
        if side == "omnibus":
            with Pool(Journal(), -1, seed, config.code) as pool:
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


def compare(table: str, seeds: int) -> None:
    faster, whole, lost = [], [], []
    for seed in range(seeds):
        peer, ours = (
            json.loads(run_python(["-m", "benchmarks.search", "--once", side, table, seed]).output.splitlines()[-1])
            for side in ("peer", "omnibus")
        )
        with TemporaryDirectory() as scratch:
            options = ["--set", f"seed={seed}", "--set", "cache.megabytes=0", "--output", Path(scratch, "run")]
            command = run_python([*train_arguments(table), *options])
            stages = json.loads(Path(scratch, "run", "summary.json").read_text(encoding="utf-8"))["timings"]
        faster.append(peer["seconds"] / ours["seconds"])
        whole.append(command.seconds / peer["seconds"])
        lost += [100 * (ours["losses"][name] / loss - 1) for name, loss in peer["losses"].items()]
        print(f"  {table}, seed {seed}: peer {peer['seconds']:.1f} s, search {ours['seconds']:.1f} s,", end=" ")
        print(f"command {command.seconds:.1f} s {stages}", flush=True)
    report(f"{table}: search, times as fast", faster, "at least 4")
    report(f"{table}: winner's CV loss, % above the full search's", lost, "each at most 0.5")
    report(f"{table}: whole command, share of the bare search's time", whole, "at most 0.8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", default=["telco", "bank"], choices=list(TABLES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--once", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.once:
        print(json.dumps(search_once(options.once[0], options.once[1], int(options.once[2]))))
        return
    for table in options.tables:
        compare(table, options.seeds)


if __name__ == "__main__":
    main()
