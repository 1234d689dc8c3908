"""Check MODEL_EVALUATION_LIST and CV_SCORER by trying them on made-up predictions."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names

from ..errors import InputError, describe_error, suggest
from ..stats.arrays import Array
from ..stats.measure import CLASS, PROBABILITY, Metric, undefined_raises
from ..stats.weighted import FROM_RANKS, FROM_ROWS

RESERVED_NAMES = ("model", "cv_score", "baseline", "kind", "rows", "observed_rate", "predicted_rate")
ACTUAL = np.tile([1, 0, 0, 1, 0], 40)
_JITTER = np.random.default_rng(0).random(len(ACTUAL))
GOOD = np.where(ACTUAL == 1, 0.9, 0.01) + 0.09 * _JITTER
POOR = np.where(ACTUAL == 1, 0.02, 0.38) + 0.6 * _JITTER
USE_PROBABILITIES = 'Build it with make_scorer(..., response_method="predict_proba").'


@dataclass(frozen=True)
class Scorer:
    """CV_SCORER. `metric` is its counterpart among the metrics, by which models are compared on the test rows."""

    function: Callable[..., Any]
    name: str
    metric: Metric
    # A scorer from make_scorer looks only at predictions; any other may read the table's own columns.
    predictions_only: bool


class Replay(ClassifierMixin, BaseEstimator):
    """A classifier whose input is already its probabilities, so that a scorer need not predict again."""

    classes_ = np.array([0, 1])

    def predict_proba(self, scores: Array) -> Array:
        return np.column_stack([1 - scores, scores])

    def decision_function(self, scores: Array) -> Array:
        return scores - 0.5

    def predict(self, scores: Array) -> Array:
        return (scores > 0.5).astype(int)


def check_scoring(scorer: Any, entries: Any) -> tuple[Scorer, list[Metric]]:
    """The scorer and the metrics. The scorer's own metric joins the list if it is not there."""
    metrics = check_metrics(entries)
    name = scorer if isinstance(scorer, str) else getattr(scorer, "__name__", "CV_SCORER")
    scorer = _as_scorer(scorer)
    function, options = getattr(scorer, "_score_func", None), getattr(scorer, "_kwargs", {})
    if function is None:
        return Scorer(scorer, name, metrics[0], predictions_only=False), metrics
    column = CLASS if scorer._response_method == "predict" else PROBABILITY
    _try_scorer(scorer, column, metrics)
    options = {key: value for key, value in options.items() if (key, value) != ("average", "binary")}
    twins = [metric for metric in metrics if metric.function is function and metric.column == column and not options]
    if not twins:
        title = getattr(function, "__name__", "").strip("<>").replace("lambda", "") or "cv_scorer"
        title += "_cv" * (title in [*RESERVED_NAMES, *(metric.name for metric in metrics)])
        twins = check_metrics(
            [(column, partial(function, **options) if options else function, title, scorer._sign > 0)]
        )
        metrics += twins
    if twins[0].sign != scorer._sign:
        _refuse_direction(scorer)
    return Scorer(scorer, twins[0].name if name == "CV_SCORER" else name, twins[0], predictions_only=True), metrics


def check_metrics(entries: Any) -> list[Metric]:
    if not isinstance(entries, list | tuple) or not entries:
        raise InputError("MODEL_EVALUATION_LIST must be a list of at least one evaluation_named_tuple.")
    metrics = [_check_metric(entry) for entry in entries]
    names = [*RESERVED_NAMES, *(metric.name for metric in metrics)]
    if taken := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The metric name {taken[0]!r} is already in use. Rename it in MODEL_EVALUATION_LIST.")
    return metrics


def _check_metric(entry: Any) -> Metric:
    if not (isinstance(entry, tuple) and len(entry) in (3, 4) and callable(entry[1]) and isinstance(entry[2], str)):
        raise InputError(
            f"MODEL_EVALUATION_LIST holds {entry!r:.120}. Write each entry as "
            'evaluation_named_tuple("1_prob", a_function, "its_name").'
        )
    column, function, name = entry[:3]
    greater_is_better = entry[3] if len(entry) == 4 else None
    if column not in (PROBABILITY, CLASS):
        raise InputError(
            f"The metric {name!r} has evaluation_column {column!r}. {suggest(column, (PROBABILITY, CLASS))}"
        )

    def on(scores: Array) -> float:
        with undefined_raises():
            return float(function(ACTUAL, scores if column == PROBABILITY else (scores >= 0.5).astype(int)))

    try:
        good, poor, squared = on(GOOD), on(POOR), on(POOR**2)
    except Exception as error:
        raise InputError(
            f"The metric {name!r} fails on {column} ({describe_error(error)}). It must take (actual, predicted) "
            'and return one number. Metrics of classes need evaluation_column "predicted_class".'
        ) from error
    if np.isnan(poor):
        raise InputError(f"The metric {name!r} returns NaN on ordinary predictions. Mend it, or remove it.")
    if greater_is_better is None:
        if not abs(good - poor) > 0:
            raise InputError(
                f"The metric {name!r} scores good and poor predictions alike, so its direction is unknown. "
                "Give its entry a fourth field, greater_is_better."
            )
        greater_is_better = good > poor
    per_row = getattr(function, "per_row", None)
    if (
        per_row
        and column == PROBABILITY
        and not np.allclose([np.mean(per_row(ACTUAL, p)) for p in (GOOD, POOR)], [good, poor])
    ):
        raise InputError(f"The metric {name!r} is not the mean of its per_row values. Mend or remove per_row.")
    ranks_only = column == PROBABILITY and bool(np.isclose(poor, squared, rtol=1e-12, atol=0)) and good != poor
    return Metric(name, column, function, bool(greater_is_better), ranks_only)


def _as_scorer(scorer: Any) -> Any:
    if isinstance(scorer, str):
        if scorer not in get_scorer_names():
            raise InputError(
                f"CV_SCORER is {scorer!r}, which scikit-learn does not know. {suggest(scorer, get_scorer_names())}"
            )
        return get_scorer(scorer)
    try:
        inspect.signature(scorer).bind("estimator", "X", "y")
        is_scorer = hasattr(scorer, "_score_func") or not getattr(scorer, "__module__", "").startswith(
            "sklearn.metrics"
        )
    except TypeError:
        is_scorer = False
    if not is_scorer:
        raise InputError(
            'CV_SCORER must be a name such as "neg_log_loss", or a function of (estimator, X, y). Wrap a metric: '
            'make_scorer(metric, greater_is_better=False, response_method="predict_proba").'
        )
    return scorer


def _try_scorer(scorer: Any, column: str, metrics: Sequence[Metric]) -> None:
    if outdated := {"needs_proba", "needs_threshold"} & set(scorer._kwargs):
        raise InputError(f"CV_SCORER uses {outdated.pop()}, which scikit-learn has removed. {USE_PROBABILITIES}")
    of_probabilities = [
        *FROM_RANKS,
        *FROM_ROWS,
        *(metric.function for metric in metrics if metric.column == PROBABILITY),
    ]
    if column == CLASS and any(scorer._score_func is function for function in of_probabilities):
        raise InputError(f"CV_SCORER would give classes to a metric of probabilities. {USE_PROBABILITIES}")
    try:
        good, poor = (float(scorer(Replay(), scores, ACTUAL)) for scores in (GOOD, POOR))
    except Exception as error:
        raise InputError(
            f"CV_SCORER fails on ordinary predictions ({describe_error(error)}). Its metric must take "
            "(actual, predicted), where the classes are 0 and 1, and return one number."
        ) from error
    if np.isnan(poor):
        raise InputError("CV_SCORER returns NaN on ordinary predictions, so it could choose nothing. Mend its metric.")
    if good < poor:
        _refuse_direction(scorer)


def _refuse_direction(scorer: Any) -> None:
    raise InputError(
        "CV_SCORER rates poor predictions above good ones, so it would choose the worst model. "
        f"Give make_scorer greater_is_better={scorer._sign < 0}."
    )
