"""Evaluate one fitted scikit-learn classifier: its predictions, its metrics, or its whole folder of diagnostics."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .dataset.split import make_folds
from .dataset.target import Labels
from .decision.rules import DEFAULT_CUTOFF
from .diagnostics import metrics as metrics_diagnostic
from .diagnostics._case import Case
from .errors import InputError
from .execution.journal import Journal
from .execution.pool import Failure, Pool
from .judging import Contender, TrainingRows, judge_models, make_trial
from .model import Search, search_grids
from .project.folder import open_config, project_code
from .project.settings import Settings, resolve_settings
from .report.folder import refuse_used_folder, write_model_folder
from .report.tables import prediction_table
from .runs.publishing import check_config
from .training.fits import Plan
from .training.foreign import Foreign, labelled_rows
from .training.preprocessing import positive_probability
from .training.scoring import Scorer, check_metrics
from .training.specs import check_entry

__all__ = ["produce_predictions", "run_evaluation_metrics", "run_omnibus_model_evaluation"]


def produce_predictions(
    estimator: Any, features: Any, target: Any, *, positive: Any = None, cutoff: float = DEFAULT_CUTOFF
) -> pd.DataFrame:
    """Each row's `actual` class (1 is the positive label), `0_prob`, `1_prob` and `predicted_class`."""
    schema, rows, table = labelled_rows(
        features, target, resolve_settings({"data.positive": positive, "data.segments": []})
    )
    scores = positive_probability(Foreign.around(estimator, schema.labels, features), table)
    return prediction_table(rows.actual, scores, (scores >= cutoff).astype(int), rows.position)


def run_evaluation_metrics(
    predictions: pd.DataFrame, metrics: Sequence[Any] | None = None, *, resamples: int = 1000, seed: int = 0
) -> pd.DataFrame:
    """Each metric of `produce_predictions`' table, with its interval. By default, MODEL_EVALUATION_LIST's."""
    scores, flagged = (predictions["1_prob"].to_numpy(dtype=float), predictions["predicted_class"].to_numpy() == 1)
    cutoff = scores[flagged].min() if flagged.any() else max(np.nextafter(scores.max(), 2), DEFAULT_CUTOFF)
    if not np.array_equal(scores >= cutoff, flagged):
        raise InputError("predicted_class must be 1 for the rows whose 1_prob reaches some cutoff, and 0 for the rest.")
    settings = resolve_settings(
        {"data.positive": 1, "decision.cutoff": cutoff, "evaluation.resamples": resamples, "seed": seed}
    )
    schema, rows, _ = labelled_rows(predictions[[]], predictions["actual"], settings)
    with open_config(project_code(Path())) as config:
        checked = check_metrics(config.metrics if metrics is None else list(metrics))
        return metrics_diagnostic.compute(
            Case.of(make_trial(schema, rows, settings, checked, checked[0]), "model", scores)
        )


def run_omnibus_model_evaluation(
    estimator: Any,
    features: Any,
    target: Any,
    folder: str | Path,
    *,
    positive: Any = None,
    training: tuple[Any, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    project: str | Path = ".",
) -> dict[str, str]:
    """Fill `folder` with every diagnostic of a fitted classifier on test rows. Return each one's status.

    With `training` features and target, clones are cross-validated to choose the cutoffs, and refitted
    for the bias-variance split. Without, cutoffs are judged by cross-fitting. `estimator` is never changed.
    """
    folder, journal = Path(folder), Journal()
    refuse_used_folder(folder)
    resolved = resolve_settings(settings or {}, {} if positive is None else {"data.positive": positive})
    schema, rows, table = labelled_rows(features, target, resolved)
    model = Foreign.around(estimator, schema.labels, features)
    with (
        open_config(project_code(Path(project))) as config,
        Pool(journal, resolved.jobs, resolved.seed, config.code) as pool,
    ):
        scorer, metrics, diagnostics = check_config(config, resolved)
        trial = replace(make_trial(schema, rows, resolved, metrics, scorer.metric), features=table)
        past = _training_rows(*training, schema.labels, resolved) if training else None
        search = _cross_validate(folder.name, model, past, scorer, pool) if past else None
        contender = Contender(folder.name, model, search=search)
        columns = {str(name): [name] for name in table.columns}
        diagnoses, failed = judge_models([contender], trial, scorer, columns, past, diagnostics, pool)
        if failed:
            raise InputError(f"The estimator failed: {failed[folder.name]}")
        written = write_model_folder(diagnoses[0], diagnostics, folder, pool)
    return {name: outcome.status for name, outcome in written.outcomes.items()}


def _training_rows(features: Any, target: Any, labels: Labels, settings: Settings) -> TrainingRows:
    data = settings.data.model_copy(update={"positive": labels.positive, "segments": []})
    _, rows, table = labelled_rows(features, target, settings.model_copy(update={"data": data}))
    groups = rows.groups
    folds = make_folds(rows.actual, settings.split.folds, settings.seed, groups=groups)
    payoffs = rows.payoffs
    return TrainingRows(table, rows.actual, folds, groups, payoffs)


def _cross_validate(name: str, model: Foreign, rows: TrainingRows, scorer: Scorer, pool: Pool) -> Search:
    entry = check_entry(name, {"model": model, "preprocessing": None}, rows.features, pool.seed)
    plan = Plan.of(entry, scorer, pool.seed)
    search = search_grids([plan], rows.features, rows.actual, rows.folds, "full", pool)[name]
    if isinstance(search, Failure):
        raise InputError(f"The estimator cannot be fitted on the training rows: {search.reason}")
    return search
