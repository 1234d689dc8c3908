"""Train models: search each grid by cross-validation, keep the winner's out-of-fold predictions, refit it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from .dataset.split import Fold
from .execution.fingerprint import fingerprint
from .execution.pool import Failure, Pool, Shared
from .files import write_csv
from .stats.arrays import Array
from .training.fits import Fit, Part, PartRows, Plan
from .training.race import Race, plan_stages
from .training.saved import save_model


@dataclass(frozen=True)
class Search:
    """A finished search. `out_of_fold` is NaN for rows that no fold holds out, as in a forward split."""

    plan: Plan
    cv_results: pd.DataFrame
    out_of_fold: Array
    fit_seconds: float
    fit_keys: list[str]

    @property
    def winner(self) -> int:
        return int(self.cv_results.index[0])

    @property
    def parameters(self) -> dict[str, Any]:
        return self.plan.entry.candidates[self.winner]

    @property
    def cv_score(self) -> float:
        return float(self.cv_results["mean_score"].iloc[0])


@dataclass(frozen=True)
class TrainedModel:
    search: Search
    pipeline: Pipeline
    key: str

    def save(self, folder: Path) -> None:
        write_csv(folder / "cv_results.csv", self.search.cv_results)
        save_model(self.pipeline, folder)


def train_model(
    plans: Sequence[Plan],
    features: pd.DataFrame,
    actual: Array,
    folds: Sequence[Fold],
    search: str,
    pool: Pool,
    folders: Mapping[str, Path],
) -> dict[str, TrainedModel | Failure]:
    """Tune and refit each planned model, and write its cv_results.csv and model.joblib to its folder.

    The models train side by side, so that they share each fold's preprocessing and leave no core idle.
    """
    searches = search_grids(plans, features, actual, folds, search, pool)
    trained: dict[str, TrainedModel | Failure] = {}
    rows, rows_key = Shared(lambda: (features, actual)), fingerprint(features, actual)
    winners = {name: found for name, found in searches.items() if isinstance(found, Search)}
    tasks = [found.plan.refit_task(found.winner, rows, rows_key, found.fit_seconds) for found in winners.values()]
    for name, task, pipeline in zip(winners, tasks, pool.run("Refitting", tasks, fits=True), strict=True):
        if isinstance(pipeline, Failure):
            trained[name] = pipeline
        else:
            trained[name] = model = TrainedModel(winners[name], pipeline, str(task.key))
            model.save(folders[name])
    return {name: found if isinstance(found, Failure) else trained[name] for name, found in searches.items()}


def search_grids(
    plans: Sequence[Plan], features: pd.DataFrame, actual: Array, folds: Sequence[Fold], search: str, pool: Pool
) -> dict[str, Search | Failure]:
    """Score candidates fold by fold, round after round, until each model has a winner."""
    parts = _fold_parts(features, actual, folds)
    stages = plan_stages(actual, folds, search)
    races = [Race(plan.entry.candidates, stages) for plan in plans]
    fits: list[dict[tuple[int, int], Fit]] = [{} for _ in plans]
    keys: list[list[str]] = [[] for _ in plans]
    seconds: dict[tuple[int, int], float] = {}
    rounds = 0
    while wanted := [(model, *fit) for model, race in enumerate(races) for fit in race.next_fits()]:
        rounds += 1
        tasks = [
            plans[model].fit_task(candidate, parts[fold], cost=seconds.get((model, candidate), 0))
            for model, candidate, fold in wanted
        ]
        results = pool.run(f"Searching, round {rounds}", tasks, fits=True)
        for (model, candidate, fold), task, fit in zip(wanted, tasks, results, strict=True):
            keys[model].append(str(task.key))
            if isinstance(fit, Failure):
                races[model].errors.setdefault(candidate, fit.reason)
            else:
                races[model].scores[candidate, fold] = fit.score
                fits[model][candidate, fold], seconds[model, candidate] = fit, fit.seconds
    return {
        plan.entry.name: _finish(plan, race, model_fits, model_keys, folds, len(actual))
        for plan, race, model_fits, model_keys in zip(plans, races, fits, keys, strict=True)
    }


def _fold_parts(features: pd.DataFrame, actual: Array, folds: Sequence[Fold]) -> list[Part]:
    def rows(fold: Fold) -> PartRows:
        return features.iloc[fold.fit], actual[fold.fit], features.iloc[fold.held_out], actual[fold.held_out]

    content = fingerprint(features, actual)
    return [
        Part.of(f"fold {number}", fingerprint(content, fold.fit, fold.held_out), partial(rows, fold))
        for number, fold in enumerate(folds, start=1)
    ]


def _finish(
    plan: Plan, race: Race, fits: Mapping[tuple[int, int], Fit], keys: list[str], folds: Sequence[Fold], rows: int
) -> Search | Failure:
    cv_results = race.results()
    winner = int(cv_results.index[0])
    if winner in race.errors:
        return Failure(race.errors[winner])
    out_of_fold = np.full(rows, np.nan)
    for number, fold in enumerate(folds):
        out_of_fold[fold.held_out] = fits[winner, number].probabilities
    return Search(plan, cv_results, out_of_fold, fits[winner, 0].seconds, keys)
