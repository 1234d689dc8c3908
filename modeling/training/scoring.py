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
from ..project.settings import DEFAULT_CUTOFF
from ..stats.arrays import Array
from ..stats.fast_metrics import FROM_RANKS, FROM_ROWS, RowValues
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
        cutoff: `decision.cutoff`, if it is set. A scorer of classes then gets the classes that the metrics get.
    """

    function: Callable[..., Any]
    name: str
    metric: Metric
    cutoff: float | None = None

    @property
    def predictions_only(self) -> bool:
        """A scorer from make_scorer looks only at predictions; any other may read the table's own columns."""
        return scorer_parts(self.function) is not None

    @property
    def probabilities_only(self) -> bool:
        """Whether it needs nothing of a model but its probabilities."""
        parts = scorer_parts(self.function)
        return parts is not None and (parts.response_methods == ("predict_proba",) or self.cutoff is not None)

    @cached_property
    def key(self) -> str:
        """What stands for it in the cache."""
        return fingerprint(self.function, self.cutoff)

    @property
    def title(self) -> str:
        return self.metric.name if self.predictions_only else self.name

    @property
    def takes_weights(self) -> bool:
        if self.predictions_only:
            return self.metric.takes_weights or self._row_values is not None
        return "sample_weight" in inspect.signature(self.function).parameters

    def check_rows(self, rows: Sample) -> None:
        """Raise an InputError if these rows have weights that it would ignore."""
        if rows.weights is not None and not self.takes_weights:
            raise InputError(
                f"The rows have weights, but CV_SCORER ({self.title}) would ignore them. "
                'Give its function a sample_weight argument, or use a scorer such as "neg_log_loss".'
            )

    @property
    def _row_values(self) -> RowValues | None:
        """The rows' values whose mean it is, if those are known."""
        parts = scorer_parts(self.function)
        is_plain = parts is not None and not parts.options and parts.response_methods == ("predict_proba",)
        return self.metric.row_values if is_plain else None

    def score(self, model: Any, rows: Sample, probabilities: Array | None = None) -> float:
        """Score a fitted model on some rows. Its `probabilities` for them, if given, spare predicting again."""
        options = {} if rows.weights is None else {"sample_weight": rows.weights}
        if not self.probabilities_only:
            score = float(self.function(model, rows.features, rows.actual, **options))
        else:
            probabilities = positive_probability(model, rows.features) if probabilities is None else probabilities
            if row_values := self._row_values:
                score = self.metric.sign * float(
                    np.average(row_values(rows.actual, probabilities), weights=rows.weights)
                )
            else:
                score = float(self.function(Replay(self.cutoff), probabilities, rows.actual, **options))
        if not np.isfinite(score):
            raise ValueError(f"CV_SCORER returned {score}")
        return score


class Replay(ClassifierMixin, BaseEstimator):
    """A classifier whose input is already its probabilities, so that a scorer need not predict again."""

    classes_ = np.array([0, 1])

    def __init__(self, cutoff: float | None = None) -> None:
        self.cutoff = cutoff

    def predict_proba(self, scores: Array) -> Array:
        return np.column_stack([1 - scores, scores])

    def decision_function(self, scores: Array) -> Array:
        return scores - 0.5

    def predict(self, scores: Array) -> Array:
        return (scores >= (DEFAULT_CUTOFF if self.cutoff is None else self.cutoff)).astype(int)


def check_scoring(given: Any, entries: Any, cutoff: float | None = None) -> tuple[Scorer, list[Metric]]:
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
    scorer = Scorer(function, name or metric.name, metric, cutoff if column == CLASS else None)
    return scorer, metrics if metric in metrics else [*metrics, metric]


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
    if column == PROBABILITY and options.get("pos_label", 1) == 0:
        function = partial(_of_negatives, function)
    return check_metrics([(column, function, name, parts.greater_is_better)])[0]


def _of_negatives(metric: Callable[..., Any], actual: Array, scores: Array, **options: Any) -> Any:
    """With pos_label=0, scikit-learn gives a metric the probabilities of the class 0."""
    return metric(actual, 1 - scores, **options)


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
