"""Evaluate one fitted classifier: its predictions, its metrics, and then each diagnostic, into its folder.

A run calls `run_omnibus_model_evaluation` for each of its models, and so can you for a model of your own.
"""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from .checks.data import check_data
from .checks.decision import disparity
from .checks.leakage import too_good
from .checks.models import check_model
from .dataset.load import Holdout
from .dataset.split import make_folds
from .diagnostics.common.case import Case
from .diagnostics.common.definition import Diagnostic
from .diagnostics.common.make_case import case_of_model, case_of_training_rows
from .diagnostics.common.running import ModelEvaluation, run_diagnostics
from .diagnostics.common.setup import EvaluationSetup
from .errors import InputError, describe_error
from .execution.log import RunLog
from .execution.pool import Pool, Task
from .findings import Accepted, Finding
from .project.folder import open_config, project_code
from .project.resolve import resolve_settings
from .project.settings import DEFAULT_CUTOFF
from .report.write import write_figures, write_model_page, write_model_tables
from .stats.arrays import Array
from .stats.bootstrap import Bootstrap, natural_bounds
from .stats.measure import CLASS, PROBABILITY, Measured, Metric, measure
from .stats.sampling import Sampling
from .store.claim import require_empty_folder
from .store.results import write_results
from .store.tables import case_predictions, prediction_table
from .study import check_config
from .training.external import (
    MUST_BE_FITTED,
    ExternalClassifier,
    cross_validated,
    external_samples,
    labelled_rows,
    own_labels,
)
from .training.fitted import FittedModel
from .training.metric_list import check_metrics
from .training.preprocessing import positive_probability

__all__ = ["produce_predictions", "run_evaluation_metrics", "run_omnibus_model_evaluation"]

# Models are evaluated in threads, where users' code and Python's warning filters need not be safe.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class EvaluationContext:
    """What is prepared once for all of a run's models: the typed rows and settings, the diagnostics and the workers.

    Attributes:
        training_setup: The setup of the training rows, which guidance comes from, if there are any.
        findings_for_page: The findings on the data, for a model that is part of no run and so gets its whole folder
            at once. A run gives its verdict first, and then calls `complete_folders` and writes the pages.
    """

    setup: EvaluationSetup
    diagnostics: list[Diagnostic]
    pool: Pool
    training_setup: EvaluationSetup | None = None
    findings_for_page: list[Finding] | None = None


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
    context: EvaluationContext | None = None,
) -> ModelEvaluation:
    """Fill `folder` with every diagnostic of a fitted classifier on test rows: a CSV and a figure each, and a page.

    Args:
        estimator: A fitted classifier with `predict_proba`. It is never changed.
        features: The test rows, as the estimator takes them: a DataFrame or a two-dimensional array.
        target: Their labels.
        folder: A new or empty folder, whose name is also the model's.
        positive: The label that counts as positive. Default: the true-like one, else the rarer.
        training: The features and labels that it was fitted on. Clones are then cross-validated, in folds that
            follow `split.time` and `split.group`, to choose the cutoffs and to give importance, effects and
            segments, and the data get the checks of a training run. Without them, cutoffs are judged by cross-fitting.
        settings: Any settings, with nested or dotted keys.
        project: The folder whose config.py lists the metrics and diagnostics.
        context: What is otherwise made of the last four arguments. A run makes it once for all its models.

    Returns:
        The evaluation, which maps each diagnostic to its status: "done", "skipped" or "failed".

    Raises:
        InputError: If the input is unusable, or the estimator cannot predict the rows.

    Example:
        >>> run_omnibus_model_evaluation(model, X_test, y_test, "my_model", training=(X_train, y_train))
        {'metrics': 'done', 'resampling': 'done', 'roc': 'done', ...}
    """
    folder = Path(folder).expanduser()
    with ExitStack() as cleanup:
        if context is None:
            overrides = [settings or {}, {} if positive is None else {"data.positive": positive}]
            alone = _own_context(estimator, (features, target), training, folder, overrides, Path(project).expanduser())
            estimator, context = cleanup.enter_context(alone)
            features, target = context.setup.test.features, context.setup.test.actual
        model = estimator if isinstance(estimator, FittedModel) else FittedModel(name=folder.name, estimator=estimator)
        setup, diagnostics, pool = context.setup, context.diagnostics, context.pool

        with _predicting():
            parts = _fits_and_rows(model, setup, features, target)
            predictions = [produce_predictions(*part, positive=1) for part in parts]
            case = case_of_model(setup, model, [table[PROBABILITY].to_numpy() for table in predictions])
        (metrics,) = pool.run("Metrics", [Task(f"metrics of {case.name}", metrics_call(case), ())])
        guiding_case = case_of_training_rows(context.training_setup, model, case) if context.training_setup else None
        evaluation = ModelEvaluation.pending(case, metrics, diagnostics, guiding_case)
        evaluation = run_diagnostics(evaluation, [item for item in diagnostics if not item.guides], pool)
        write_model_tables(evaluation, diagnostics, folder)

        if (findings := context.findings_for_page) is not None:
            (evaluation,) = complete_folders({folder: evaluation}, diagnostics, pool)
            findings = [*findings, *check_model(evaluation), *disparity(evaluation), *too_good(evaluation, findings)]
            write_model_page(evaluation, Accepted.of(setup.settings.checks.accept).applied_to(findings), folder)
    return evaluation


def complete_folders(
    models: Mapping[Path, ModelEvaluation], diagnostics: Sequence[Diagnostic], pool: Pool, but: Sequence[str] = ()
) -> list[ModelEvaluation]:
    """Give each model's folder the tables and figures that it still lacks, and return the models.

    The diagnostics that `but` names are left for later.
    """

    def add_tables(folder: Path, model: ModelEvaluation) -> ModelEvaluation:
        model = run_diagnostics(model, [item for item in diagnostics if item.name not in but], pool)
        write_results(diagnostics, model.results, folder)
        return model

    calls = [partial(add_tables, folder, model) for folder, model in models.items()]
    computed = pool.side_by_side("Completing the folders", calls) if len(calls) > 1 else [call() for call in calls]
    by_folder = {folder: model.results for folder, model in zip(models, computed, strict=True)}
    drawn = write_figures(diagnostics, by_folder, pool)
    return [replace(model, results=results) for model, results in zip(computed, drawn, strict=True)]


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
    labels, rows = labelled_rows(features, target, positive)
    own_positive = own_labels(estimator, labels)[1]
    try:
        scores = positive_probability(estimator, rows.features, own_positive)
    except NotFittedError as error:
        raise InputError(MUST_BE_FITTED) from error
    return prediction_table(rows, scores, scores >= cutoff)


def run_evaluation_metrics(
    predictions: pd.DataFrame,
    metrics: Sequence[Any] | None = None,
    *,
    resamples: int = 1000,
    seed: int = 0,
    cutoff: float | None = None,
    bootstrap: Bootstrap | None = None,
    keep_resamples: bool = False,
) -> pd.DataFrame:
    """Measure a table of predictions.

    Args:
        predictions: What `produce_predictions` returns, or a run's predictions.csv, whose `weight` is heeded.
        metrics: Entries like those of MODEL_EVALUATION_LIST. Default: that list itself.
        resamples, seed: The bootstrap behind the intervals.
        cutoff: The score from which `predicted_class` is 1. Default: it is read off the table.
        bootstrap: What is otherwise made of `resamples` and `seed`. A run's models share one, of whole groups.
        keep_resamples: Add the column `resampled`, with each metric's value on every resample.

    Returns:
        A row for each `metric`, with its `value` and the `low` and `high` end of its 95% interval.
    """
    if metrics is None:
        with open_config(project_code(Path())) as config:
            return run_evaluation_metrics(
                predictions,
                config.metrics,
                resamples=resamples,
                seed=seed,
                cutoff=cutoff,
                bootstrap=bootstrap,
                keep_resamples=keep_resamples,
            )
    are_probabilities = "score" not in predictions
    has_classes = bool(predictions[CLASS].notna().all())
    scores = predictions[PROBABILITY if are_probabilities else "score"].to_numpy(dtype=float)
    actual = predictions["actual"].to_numpy()
    if set(np.unique(actual)) != {0, 1}:
        raise InputError("actual must be 1 for the positive label and 0 for the other, and both must occur.")
    if cutoff is None:
        cutoff = _cutoff_behind(scores, predictions[CLASS].to_numpy() == 1)
    weights = predictions["weight"].to_numpy(dtype=float) if "weight" in predictions else None
    bootstrap = bootstrap or Bootstrap(Sampling(len(actual), weights), resamples, seed)

    checked = check_metrics(list(metrics))
    why_not = {metric.name: metric.why_not(weights is not None, are_probabilities, has_classes) for metric in checked}
    usable = [metric for metric in checked if not why_not[metric.name]]
    measured = measure(usable, actual.astype(np.int8), scores, cutoff, weights, bootstrap)
    rows = []
    for metric in checked:
        found, note = measured.get(metric.name), why_not[metric.name]
        if found and np.isnan(found.value):
            flags_nobody = metric.column == CLASS and not (scores >= cutoff).any()
            note = f"undefined: no row scores {cutoff:g} or more" if flags_nobody else "undefined on these rows"
        rows.append(_metric_row(metric, found, bootstrap, note))
    table = pd.DataFrame(rows)
    return table if keep_resamples else table.drop(columns="resampled")


def metrics_call(case: Case) -> "partial[pd.DataFrame]":
    """The call of `run_evaluation_metrics` for one of a run's models, ready to be sent to a worker."""
    shared: dict[str, Any] = {"cutoff": case.cutoff, "bootstrap": case.bootstrap, "keep_resamples": True}
    return partial(run_evaluation_metrics, case_predictions(case, with_ids=False), case.setup.metrics, **shared)


def _cutoff_behind(scores: Array, flagged: Array) -> float:
    """A cutoff that flags just these rows."""
    cutoff = scores[flagged].min() if flagged.any() else max(np.nextafter(scores.max(), np.inf), DEFAULT_CUTOFF)
    if not np.array_equal(scores >= cutoff, flagged):
        raise InputError("predicted_class must be 1 for the rows whose 1_prob reaches some cutoff, and 0 for the rest.")
    return float(cutoff)


def _metric_row(metric: Metric, found: Measured | None, bootstrap: Bootstrap, note: str) -> dict[str, Any]:
    """`note` says why the metric has no value, if it has none."""
    value = low = high = error = np.nan
    if found and not note:
        low, high = map(float, bootstrap.interval(found.resampled, natural_bounds(found.resampled)))
        value, error = found.value, bootstrap.standard_error(found.resampled)
        if np.isnan(low):
            note = f"no interval: {bootstrap.sampling.shortage or 'undefined on over 5% of the resamples'}"
    return {
        "metric": metric.name,
        "value": value,
        "low": low,
        "high": high,
        "standard_error": error,
        "greater_is_better": metric.greater_is_better,
        "note": note,
        "resampled": found and found.resampled,
    }


def _fits_and_rows(
    model: FittedModel, setup: EvaluationSetup, features: Any, target: Any
) -> list[tuple[Any, Any, Any]]:
    """The estimator with the test rows or, under nested cross-validation, each outer fit with the rows it left out."""
    if not setup.outer:
        return [(model.estimator, features, target)]
    outer = zip(model.outer, setup.outer, strict=True)
    return [(fit.estimator, fold.test.features, fold.test.actual) for fit, fold in outer]


@contextmanager
def _predicting() -> Iterator[None]:
    try:
        with _ONE_AT_A_TIME:
            yield
    except Exception as error:
        raise InputError(f"it cannot predict the test rows ({describe_error(error)})") from error


@contextmanager
def _own_context(
    estimator: Any,
    testing: tuple[Any, Any],
    training: tuple[Any, Any] | None,
    folder: Path,
    overrides: Sequence[Mapping[str, Any]],
    project: Path,
) -> Iterator[tuple[FittedModel, EvaluationContext]]:
    """Prepare for one estimator what a run prepares for all its models."""
    require_empty_folder(folder)
    settings = resolve_settings(*overrides)
    schema, test, train = external_samples(testing, training, settings)
    model = FittedModel(name=folder.name, estimator=ExternalClassifier.around(estimator, schema.labels, testing[0]))
    folds = [] if train is None else make_folds(train, settings)
    with (
        open_config(project_code(project)) as config,
        Pool(RunLog(), settings.jobs, settings.seed, config.code, isolated=settings.isolate) as pool,
    ):
        scorer, metrics, diagnostics = check_config(config, settings)
        # The features came ready-made, so each is a column of its own.
        columns = {str(column): [column] for column in test.features.columns}
        setup = EvaluationSetup.of(schema, Holdout(test, train, folds), settings, metrics, scorer)
        setup = replace(setup, columns=columns)
        training_setup = None
        if train is not None:
            model = cross_validated(model, train, folds, scorer, pool)
            training_setup = EvaluationSetup.of_training_rows(schema, train, folds, settings, metrics, scorer)
            training_setup = replace(training_setup, columns=columns)
        context = EvaluationContext(setup, diagnostics, pool, training_setup, check_data(schema, setup))
        try:
            yield model, context
        except InputError as error:
            raise InputError(f"The estimator failed: {error}") from error
