"""Evaluate one fitted classifier: its predictions, its metrics, or its whole folder of diagnostics.

A training run calls `run_omnibus_model_evaluation` for each of its models, and so can you for a model of your own.
"""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, overload

import numpy as np
import pandas as pd

from .checks.data import check_data
from .checks.disparity import disparity
from .checks.leakage import too_good
from .checks.models import check_model
from .dataset.load import Holdout
from .dataset.split import make_folds
from .diagnostics import metrics as metrics_diagnostic
from .diagnostics._evaluation import ModelEvaluation, evaluate_in_pool
from .diagnostics._form import Diagnostic
from .diagnostics._make_case import case_of_model, case_of_scores
from .diagnostics._setup import EvaluationSetup
from .errors import InputError, describe_error
from .execution.journal import Journal
from .execution.pool import Failure, Pool
from .findings import Accepted, Finding
from .project.folder import open_config, project_code
from .project.resolve import resolve_settings
from .project.settings import DEFAULT_CUTOFF
from .report.claim import refuse_used_folder
from .report.model_folder import write_evaluation, write_model_page
from .report.tables import prediction_table
from .study import check_config
from .training.fitted import FittedModel
from .training.foreign import Foreign, cross_validated, foreign_samples
from .training.metrics import check_metrics
from .training.preprocessing import positive_probability

__all__ = ["produce_predictions", "run_evaluation_metrics", "run_omnibus_model_evaluation"]

# Models are evaluated in threads, where users' code and Python's warning filters need not be safe.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class RunContext:
    """What a run prepares once for all its models: the typed rows and settings, the diagnostics and the workers."""

    setup: EvaluationSetup
    diagnostics: list[Diagnostic]
    pool: Pool


@overload
def run_omnibus_model_evaluation(
    estimator: FittedModel, features: Any, target: Any, folder: str | Path, *, settings: RunContext
) -> ModelEvaluation | Failure: ...


@overload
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
) -> dict[str, str]: ...


def run_omnibus_model_evaluation(
    estimator: Any,
    features: Any,
    target: Any,
    folder: str | Path,
    *,
    positive: Any = None,
    training: tuple[Any, Any] | None = None,
    settings: Mapping[str, Any] | RunContext | None = None,
    project: str | Path = ".",
) -> dict[str, str] | ModelEvaluation | Failure:
    """Fill `folder` with every diagnostic of a fitted classifier on test rows: a CSV and a figure each, and a page.

    Args:
        estimator: A fitted classifier with `predict_proba`. It is never changed.
        features: The test rows, as the estimator takes them: a DataFrame or a two-dimensional array.
        target: Their labels.
        folder: A new or empty folder, whose name is also the model's.
        positive: The label that counts as positive. Default: the true-like one, else the rarer.
        training: The features and labels that it was fitted on. Clones are then cross-validated, in folds that
            follow `split.time` and `split.group`, to choose the cutoffs, and the data get the checks of a training
            run. Without them, cutoffs are judged by cross-fitting.
        settings: Any settings, with nested or dotted keys. A run passes its RunContext, and a FittedModel.
        project: The folder whose config.py lists the metrics and diagnostics.

    Returns:
        Each diagnostic's status: "done", "skipped" or "failed". A run gets the ModelEvaluation, to compare its
        models by, or the Failure, so that it can go on with the others.

    Raises:
        InputError: If the input is unusable, or the estimator cannot predict the rows.

    Example:
        >>> run_omnibus_model_evaluation(model, X_test, y_test, "my_model", training=(X_train, y_train))
        {'metrics': 'done', 'resampling': 'done', 'roc': 'done', ...}
    """
    folder = Path(folder)
    if isinstance(settings, RunContext):
        return _fill_folder(estimator, features, folder, settings)
    refuse_used_folder(folder)
    given = [settings or {}, {} if positive is None else {"data.positive": positive}]
    with _run_of_one(estimator, (features, target), training, folder.name, given, Path(project)) as prepared:
        model, run, findings = prepared
        evaluation = _fill_folder(model, run.setup.test.features, folder, run)
    if isinstance(evaluation, Failure):
        raise InputError(f"The estimator failed: {evaluation.reason}")
    findings += [*check_model(evaluation), *disparity(evaluation), *too_good(evaluation, findings)]
    findings = Accepted.of(run.setup.settings.checks.accept).applied_to(findings)
    write_model_page(evaluation, run.diagnostics, findings, folder, in_run=False)
    return {name: outcome.status for name, outcome in evaluation.outcomes.items()}


def _fill_folder(model: FittedModel, features: Any, folder: Path, run: RunContext) -> ModelEvaluation | Failure:
    """Predict the test rows, choose the cutoffs, run each diagnostic, and write its table and figure."""
    try:
        with _ONE_AT_A_TIME:
            case = case_of_model(run.setup, model, features)
    except Exception as error:
        return Failure(f"it cannot predict the test rows ({describe_error(error)})")
    evaluation = evaluate_in_pool(case, run.diagnostics, run.pool)
    if isinstance(evaluation, Failure):
        return evaluation
    return write_evaluation(evaluation, run.diagnostics, folder, run.pool)


@contextmanager
def _run_of_one(
    estimator: Any,
    testing: tuple[Any, Any],
    training: tuple[Any, Any] | None,
    name: str,
    given: Sequence[Mapping[str, Any]],
    project: Path,
) -> Iterator[tuple[FittedModel, RunContext, list[Finding]]]:
    """Prepare for one estimator from elsewhere what a training run prepares for its own, and check the data."""
    settings = resolve_settings(*given)
    schema, test, train = foreign_samples(testing, training, settings)
    model = FittedModel(name=name, estimator=Foreign.around(estimator, schema.labels, testing[0]))
    folds = [] if train is None else make_folds(train, settings)
    with (
        open_config(project_code(project)) as config,
        Pool(Journal(), settings.jobs, settings.seed, config.code, isolated=settings.isolate) as pool,
    ):
        scorer, metrics, diagnostics = check_config(config, settings)
        setup = EvaluationSetup.of(schema, Holdout(test, train, folds), settings, metrics, scorer)
        setup = replace(setup, columns={str(column): [column] for column in test.features.columns})
        if train is not None:
            model = cross_validated(model, train, folds, scorer, pool)
        yield model, RunContext(setup, diagnostics, pool), check_data(schema, setup)


def produce_predictions(
    estimator: Any, features: Any, target: Any, *, positive: Any = None, cutoff: float = DEFAULT_CUTOFF
) -> pd.DataFrame:
    """Predict labelled rows with any fitted classifier.

    Args:
        estimator, features, target, positive: As for `run_omnibus_model_evaluation`.
        cutoff: The probability from which `predicted_class` is 1.

    Returns:
        A row for each row that has a label: its `row` number, its `actual` class (1 is the positive label),
        `0_prob`, `1_prob` and `predicted_class`.
    """
    settings = resolve_settings({"data.positive": positive, "data.segments": []})
    schema, rows, _ = foreign_samples((features, target), None, settings)
    scores = positive_probability(Foreign.around(estimator, schema.labels, features), rows.features)
    return prediction_table(replace(rows, ids=None), scores, scores >= cutoff)


def run_evaluation_metrics(
    predictions: pd.DataFrame, metrics: Sequence[Any] | None = None, *, resamples: int = 1000, seed: int = 0
) -> pd.DataFrame:
    """Measure a table of predictions.

    Args:
        predictions: What `produce_predictions` returns.
        metrics: Entries like those of MODEL_EVALUATION_LIST. Default: that list itself.
        resamples, seed: The bootstrap behind the intervals.

    Returns:
        A row for each `metric`, with its `value` and the `low` and `high` end of its 95% interval.
    """
    scores, flagged = predictions["1_prob"].to_numpy(dtype=float), predictions["predicted_class"].to_numpy() == 1
    cutoff = scores[flagged].min() if flagged.any() else max(np.nextafter(scores.max(), 2), DEFAULT_CUTOFF)
    if not np.array_equal(scores >= cutoff, flagged):
        raise InputError("predicted_class must be 1 for the rows whose 1_prob reaches some cutoff, and 0 for the rest.")
    settings = resolve_settings(
        {"data.positive": 1, "decision.cutoff": cutoff, "evaluation.resamples": resamples, "seed": seed}
    )
    schema, rows, _ = foreign_samples((predictions[[]], predictions["actual"]), None, settings)
    with open_config(project_code(Path())) as config:
        checked = check_metrics(config.metrics if metrics is None else list(metrics))
        setup = EvaluationSetup.of(schema, Holdout(rows), settings, checked, scorer=None)
        return metrics_diagnostic.compute(case_of_scores(setup, "model", scores))
