"""Experiments on simulations with a known truth: coverage, false targeting, and profit beside peers; and their time."""

import argparse
import itertools
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import modeling
from modeling.experiments.diagnostics import MAY_BE_SKIPPED
from modeling.result import Result
from modeling.stats.arrays import Array

from .harness import data_folder, report, run_python
from .simulated_experiments import SHAPES, World

FRESH_ROWS = 30_000
RATES = (0.03, 0.1, 0.3)
QUIET = {"evaluation.skip": MAY_BE_SKIPPED, "jobs": 1, "cache.megabytes": 0}


@contextmanager
def trained(
    world: World, table: pd.DataFrame, more: dict[str, Any], models: Sequence[str] | None = None
) -> Iterator[Result]:
    with TemporaryDirectory() as project, warnings.catch_warnings(action="ignore"):
        yield modeling.train(table, "y", models=models, settings=[QUIET, world.settings(), more], project=project)


def arms_given(run: Result, world: World, fresh: pd.DataFrame) -> Array:
    return np.asarray(pd.Index(world.labels).get_indexer(run.predict(fresh, accept="imbalance")["arm"].astype(object)))


def any_world(rng: np.random.Generator, shapes: Sequence[str], sizes: Sequence[int], costs: Sequence[float]) -> World:
    def pick(options: Sequence[Any]) -> Any:
        return options[int(rng.integers(len(options)))]

    return World(
        pick(shapes),
        pick(sizes),
        pick(RATES),
        strength=pick([0.1, 0.2]),
        cost=pick(costs),
        share=pick([0.5, 0.5, 0.8]),
        arms=pick([1, 1, 2]),
        capacity=pick([None, None, 0.3]),
        drawn=pick(["plain", "plain", "weighted", "grouped"]),
    )


def covers(seed: int) -> dict[str, Any]:
    """Whether each interval holds the truth, for the list that `predict` really makes. Two quick learners compete."""
    rng = np.random.default_rng([1, seed])
    world = any_world(rng, list(SHAPES), [2000, 6000, 12_000, 20_000], [0.3, 0.7, 1.2])
    fresh, chances = world.population(FRESH_ROWS, rng)
    with trained(world, world.test(rng), {"split.folds": 3}, ["dr_lasso", "t_logistic"]) as run:
        arm, decision = run.table("arms").set_index("arm").loc[world.labels[1]], run.summary["decision"]
        profit = world.profit(chances, arms_given(run, world, fresh))
    return {
        "test": run.summary["data"]["split"]["test"],
        "drawn": world.drawn,
        "policy": "targeted" if decision["policy"] == "targeted" else "blanket",
        "effect": arm["low"] <= np.mean(chances[:, 1] - chances[:, 0]) <= arm["high"],
        # Acting on nobody has a profit of exactly 0, which would flatter the count.
        "profit": decision["low"] <= profit <= decision["high"] if decision["share"] else np.nan,
        "false alarm": any(finding["code"] == "imbalance" for finding in run.summary["checks"]),
    }


def targets(seed: int) -> dict[str, Any]:
    """Whether it targets a constant effect. Luck has most room at break-even, under a capacity, or between two arms."""
    rng = np.random.default_rng([2, seed])
    world = any_world(rng, ["constant"], [1500, 6000, 6000, 12_000], [0.5, 1, 1])
    with trained(world, world.test(rng), {"split.folds": 3}) as run:
        return {
            "test": run.summary["data"]["split"]["test"],
            "targets": run.summary["decision"]["policy"] == "targeted",
        }


def over_seeds(trial: Callable[[int], dict[str, Any]], count: int, *groupings: str) -> None:
    table = pd.DataFrame(Parallel(-1)(delayed(trial)(seed) for seed in range(count)))
    shares = table.drop(columns=list(groupings)).astype(float)
    for grouping in (pd.Series("all", table.index), *(table[name] for name in groupings)):
        print(shares.groupby(grouping).agg(["mean", "count"]).round(3).to_string(), flush=True)


def our_profit(world: World, seed: int, split: Path) -> dict[str, Any]:
    rng = np.random.default_rng([3, seed])
    table, (fresh, chances) = world.test(rng), world.population(FRESH_ROWS, rng)
    with trained(world, table, {"split.test": "holdout"}) as run:
        profit, test_rows = world.profit(chances, arms_given(run, world, fresh)), run.table("predictions")["row"]
        gains = run.predict(fresh, top=0, accept="imbalance")["expected_gain"].to_numpy()
    split.mkdir()
    table.drop(index=test_rows).to_parquet(split / "train.parquet")
    fresh.to_parquet(split / "fresh.parquet")
    np.save(split / "chances.npy", chances)
    perfect = world.value * (chances[:, 1] - chances[:, 0]) > world.cost
    profits = {"Omnibus": profit, "Omnibus, always targeting": world.profit(chances, (gains > 0).astype(int))}
    return {**vars(world), **profits, "the most there is": world.profit(chances, perfect.astype(int))}


def beside_the_peers(python: Path, first_seed: int) -> None:
    rng = np.random.default_rng(first_seed)
    worlds = [
        World(shape, rows, rate, rng.choice([0.1, 0.2]), rng.choice([0.5, 1, 1.5]), rng.choice([0.5, 0.8]))
        for shape, rows, rate in itertools.product(SHAPES, (2500, 10_000, 40_000), RATES)
    ]
    with TemporaryDirectory() as scratch:
        splits = [Path(scratch, str(number)) for number in range(len(worlds))]
        runs = zip(worlds, itertools.count(first_seed), splits, strict=False)
        ours = pd.DataFrame(Parallel(-1)(delayed(our_profit)(*run) for run in runs))
        run_python(["-m", "benchmarks.uplift_peers", scratch], python=python)
        peers = pd.DataFrame(
            {
                name: world.profit(np.load(split / "chances.npy"), (world.value * own.to_numpy() > world.cost) * 1)
                for name, own in pd.read_parquet(split / "peers.parquet").items()
            }
            for world, split in zip(worlds, splits, strict=True)
        )
    best = peers.mean().idxmax()
    table = ours.assign(**{best: peers[best], "the best peer of each, in hindsight": peers.max(axis=1)})
    profits = table.loc[:, "Omnibus":]
    print(pd.concat([profits.mean(), peers.drop(columns=best).mean()]).round(4).to_string())
    print(f"Omnibus less {best}:", (table["Omnibus"] - table[best]).agg(["mean", "sem"]).round(4).to_dict())
    for name in ("shape", "rows", "rate"):
        print(profits.groupby(table[name]).mean().round(3).to_string(), flush=True)


def time_on_hillstrom(repeats: int) -> None:
    with TemporaryDirectory() as project:
        ordinary = ["-m", "modeling", "train", data_folder() / "hillstrom.csv.gz", "--target", "visit", "--fresh"]
        ordinary += ["--set", "data.drop=[conversion, spend]"]
        settings = ["data.treatment=segment", "data.control=No E-Mail", "decision.outcome_value=2"]
        experiment = [*ordinary, *(part for setting in settings for part in ("--set", setting))]
        pairs = [[run_python(own, Path(project)).seconds for own in (experiment, ordinary)] for _ in range(repeats)]
    report("Hillstrom: an experiment over an ordinary run", [own / other for own, other in pairs], "1.5")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--coverage", type=int, default=1000, help="how many tests to check the intervals on")
    parser.add_argument("--constant", type=int, default=200, help="how many tests with a constant effect")
    parser.add_argument("--peer-python", type=Path, help="a Python that has causalml and econml")
    parser.add_argument("--seed", type=int, default=1000, help="the first seed of the tests beside the peers")
    parser.add_argument("--runs", type=int, default=3, help="how many pairs of whole runs on Hillstrom")
    options = parser.parse_args()
    if options.coverage:
        over_seeds(covers, options.coverage, "test", "drawn", "policy")
    if options.constant:
        over_seeds(targets, options.constant, "test")
    if options.peer_python:
        beside_the_peers(options.peer_python, options.seed)
    if options.runs:
        time_on_hillstrom(options.runs)


if __name__ == "__main__":
    main()
