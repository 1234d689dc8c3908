"""Train the models of config.py: search each grid by cross-validation, refit the winner, and blend."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from .dataset.load import Dataset, Holdout
from .dataset.sample import Sample
from .dataset.split import Fold
from .execution.pool import Failure, Pool, Shared
from .project.settings import Settings
from .report.terminal import show_training
from .store.write import model_folder, write_training_tables
from .training.blend import train_blend
from .training.fits import sample_key
from .training.fitted import FittedModel
from .training.refit import refit_on_all_rows
from .training.scoring import Scorer
from .training.search import Search, search_grids
from .training.specs import BlendSpec, ModelSpec, check_entries


def train_models(
    entries: Mapping[str, Any],
    specs: Sequence[ModelSpec | BlendSpec],
    dataset: Dataset,
    scorer: Scorer,
    pool: Pool,
    run_folder: Path,
) -> dict[str, FittedModel | Failure]:
    """Train every model of a run, and give each its folder with cv_results.csv, out_of_fold.csv and worst_rows.csv.

    Args:
        entries, specs: MODEL_TRAINING_DICT as it was given, and as checked against the training rows.
        dataset: The split table, with the run's settings.
        scorer, pool: As for `tune_and_fit`.
        run_folder: Where the models' folders go.

    Returns:
        Each model's name, and the fitted model or why it failed.
    """
    settings = dataset.settings
    models = tune_and_fit(specs, dataset.train, dataset.folds, scorer, settings, pool)
    models = with_outer_folds(models, entries, dataset.outer, scorer, settings, pool)
    models = refit_on_all_rows(models, entries, dataset, settings, pool)
    fitted = [model for model in models.values() if isinstance(model, FittedModel)]
    for model in fitted:
        write_training_tables(
            model, dataset.train, settings.decision.fixed_cutoff, model_folder(run_folder, model.name)
        )
    searched = {
        model.name: (model.search.cv_results, [*model.search.fit_keys, model.key]) for model in fitted if model.search
    }
    show_training(searched, pool)
    return models


def tune_and_fit(
    specs: Sequence[ModelSpec | BlendSpec],
    rows: Sample,
    folds: Sequence[Fold],
    scorer: Scorer,
    settings: Settings,
    pool: Pool,
    keeps_fits: bool = True,
) -> dict[str, FittedModel | Failure]:
    """Tune and refit each model. They train side by side, so that they share work and leave no core idle.

    Args:
        specs: The checked entries of MODEL_TRAINING_DICT.
        rows, folds: The training rows, and their cross-validation folds.
        scorer: CV_SCORER, which picks each model's parameters.
        settings: The run's settings.
        pool: Where the fits run, and are cached.
        keeps_fits: Whether to keep the folds' fits too, which the guidance comes from.

    Returns:
        Each model's name, and the fitted model or why it failed.
    """
    singles = [spec for spec in specs if isinstance(spec, ModelSpec)]
    searches = search_grids(singles, rows, folds, scorer, settings.search, pool, keeps_fits)
    models = _fit_winners([search for search in searches.values() if isinstance(search, Search)], rows, pool)
    models |= {name: search for name, search in searches.items() if isinstance(search, Failure)}
    blends = [spec for spec in specs if isinstance(spec, BlendSpec)]
    models |= {spec.name: train_blend(spec, models, rows, folds, scorer, pool) for spec in blends}
    return {spec.name: models[spec.name] for spec in specs}


def with_outer_folds(
    models: Mapping[str, FittedModel | Failure],
    entries: Mapping[str, Any],
    outer: Sequence[Holdout],
    scorer: Scorer,
    settings: Settings,
    pool: Pool,
) -> dict[str, FittedModel | Failure]:
    """For nested cross-validation, train all the entries afresh in each outer fold, and give each model its results.

    A model that fails in any fold cannot be judged on every row, and so fails.
    """

    def train_fold(fold: Holdout) -> dict[str, FittedModel | Failure]:
        assert fold.train is not None
        specs = check_entries(entries, fold.train.features, settings.seed)
        return tune_and_fit(specs, fold.train, fold.folds, scorer, settings, pool, keeps_fits=False)

    by_fold = pool.side_by_side("Outer folds", [partial(train_fold, fold) for fold in outer])
    results = dict(models)
    for name, model in models.items():
        own = [fold[name] for fold in by_fold]
        if failures := [found for found in (model, *own) if isinstance(found, Failure)]:
            results[name] = failures[0]
        elif isinstance(model, FittedModel):
            results[name] = replace(model, outer=[found for found in own if isinstance(found, FittedModel)])
    return results


def _fit_winners(searches: Sequence[Search], rows: Sample, pool: Pool) -> dict[str, FittedModel | Failure]:
    """Fit each search's winner on all the training rows."""
    shared, key = Shared(rows.for_fitting), sample_key(rows)
    tasks = [search.winner.refit_task(shared, key, search.fit_seconds) for search in searches]
    models: dict[str, FittedModel | Failure] = {}
    for search, task, fitted in zip(searches, tasks, pool.run("Refitting", tasks, fits=True), strict=True):
        name = search.winner.spec.name
        models[name] = fitted if isinstance(fitted, Failure) else FittedModel.from_search(search, fitted, task.key)
    return models
