"""CV_SCORER: checking it on made-up predictions, and scoring a fitted model with it."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names

from ..dataset.sample import Sample
from ..errors import InputError, describe_error, suggest
from ..execution.fingerprint import fingerprint
from ..stats.arrays import Array
from ..stats.fast_metrics import FROM_RANKS, FROM_ROWS, known_row_values
from ..stats.measure import CLASS, PROBABILITY, Metric
from .metrics import ACTUAL, GOOD, POOR, RESERVED_NAMES, check_metrics
from .preprocessing import positive_probability
from .sklearn_scorer import ScorerParts, scorer_parts

USE_PROBABILITIES = 'Build it with make_scorer(..., response_method="predict_proba").'


@dataclass(frozen=True)
class Scorer:
    """CV_SCORER, checked.

    Attributes:
        function: The scorer, which takes (estimator, X, y). Higher is better.
        metric: Its counterpart among the metrics, by which models are compared on the test rows.
    """

    function: Callable[..., Any]
    name: str
    metric: Metric

    @property
    def predictions_only(self) -> bool:
        """A scorer from make_scorer looks only at predictions; any other may read the table's own columns."""
        return scorer_parts(self.function) is not None

    @cached_property
    def key(self) -> str:
        """What stands for it in the cache."""
        return fingerprint(self.function)

    @property
    def title(self) -> str:
        return self.metric.name if self.predictions_only else self.name

    def score(self, model: Any, rows: Sample, probabilities: Array | None = None) -> float:
        """Score a fitted model on some rows. Its `probabilities` for them, if given, spare predicting again."""
        parts = scorer_parts(self.function)
        options = {} if rows.weights is None else {"sample_weight": rows.weights}
        if parts is None or parts.response_methods != ("predict_proba",):
            score = float(self.function(model, rows.features, rows.actual, **options))
        else:
            probabilities = positive_probability(model, rows.features) if probabilities is None else probabilities
            row_values = None if parts.options else known_row_values(parts.metric)
            if row_values:
                score = self.metric.sign * float(
                    np.average(row_values(rows.actual, probabilities), weights=rows.weights)
                )
            else:
                score = float(self.function(Replay(), probabilities, rows.actual, **options))
        if not np.isfinite(score):
            raise ValueError(f"CV_SCORER returned {score}")
        return score


class Replay(ClassifierMixin, BaseEstimator):
    """A classifier whose input is already its probabilities, so that a scorer need not predict again."""

    classes_ = np.array([0, 1])

    def predict_proba(self, scores: Array) -> Array:
        return np.column_stack([1 - scores, scores])

    def decision_function(self, scores: Array) -> Array:
        return scores - 0.5

    def predict(self, scores: Array) -> Array:
        return (scores > 0.5).astype(int)


def check_scoring(given: Any, entries: Any) -> tuple[Scorer, list[Metric]]:
    """Check CV_SCORER and MODEL_EVALUATION_LIST.

    Returns:
        The scorer and the metrics. The scorer's own metric joins the list if it is not there.
    """
    metrics = check_metrics(entries)
    name = given if isinstance(given, str) else getattr(given, "__name__", None)
    function = _as_scorer(given)
    parts = scorer_parts(function)
    if parts is None:
        return Scorer(function, name or "CV_SCORER", metrics[0]), metrics
    column = CLASS if parts.response_methods == ("predict",) else PROBABILITY
    _try_scorer(function, parts, column, metrics)
    metric = _counterpart(parts, column, metrics)
    if metric.greater_is_better != parts.greater_is_better:
        _refuse_direction(parts)
    return Scorer(function, name or metric.name, metric), metrics if metric in metrics else [*metrics, metric]


def _counterpart(parts: ScorerParts, column: str, metrics: Sequence[Metric]) -> Metric:
    """The listed metric that the scorer uses, or else a new one."""
    options = {key: value for key, value in parts.options.items() if (key, value) != ("average", "binary")}
    for metric in metrics:
        if metric.function is parts.metric and metric.column == column and not options:
            return metric
    name = getattr(parts.metric, "__name__", "<lambda>")
    name = "cv_scorer" if name == "<lambda>" else name
    if name in [*RESERVED_NAMES, *(metric.name for metric in metrics)]:
        name += "_cv"
    function = partial(parts.metric, **options) if options else parts.metric
    return check_metrics([(column, function, name, parts.greater_is_better)])[0]


def _as_scorer(given: Any) -> Any:
    if isinstance(given, str):
        if given not in get_scorer_names():
            raise InputError(
                f"CV_SCORER is {given!r}, which scikit-learn does not know. {suggest(given, get_scorer_names())}"
            )
        return get_scorer(given)
    try:
        inspect.signature(given).bind("estimator", "X", "y")
        is_bare_metric = scorer_parts(given) is None and getattr(given, "__module__", "").startswith("sklearn.metrics")
    except TypeError:
        is_bare_metric = True
    if is_bare_metric:
        raise InputError(
            'CV_SCORER must be a name such as "neg_log_loss", or a function of (estimator, X, y). Wrap a metric: '
            'make_scorer(metric, greater_is_better=False, response_method="predict_proba").'
        )
    return given


def _try_scorer(scorer: Any, parts: ScorerParts, column: str, metrics: Sequence[Metric]) -> None:
    if outdated := {"needs_proba", "needs_threshold"} & set(parts.options):
        raise InputError(f"CV_SCORER uses {outdated.pop()}, which scikit-learn has removed. {USE_PROBABILITIES}")
    of_probabilities = [
        *FROM_RANKS,
        *FROM_ROWS,
        *(metric.function for metric in metrics if metric.column == PROBABILITY),
    ]
    if column == CLASS and any(parts.metric is function for function in of_probabilities):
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
        _refuse_direction(parts)


def _refuse_direction(parts: ScorerParts) -> None:
    raise InputError(
        "CV_SCORER rates poor predictions above good ones, so it would choose the worst model. "
        f"Give make_scorer greater_is_better={not parts.greater_is_better}."
    )
