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
from ..execution.cache import cache_key
from ..project.settings import DEFAULT_CUTOFF
from ..stats.arrays import Array, logits
from ..stats.fast_metrics import FROM_RANKS, FROM_ROWS, RowValues
from ..stats.measure import CLASS, PROBABILITY, Metric
from .metric_list import ACTUAL, GOOD, POOR, RESERVED_NAMES, check_metrics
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
    def parts(self) -> ScorerParts | None:
        """What was passed to make_scorer, if it came from there."""
        return scorer_parts(self.function)

    @property
    def predictions_only(self) -> bool:
        """A scorer from make_scorer looks only at predictions; any other may read the table's own columns."""
        return self.parts is not None

    @property
    def probabilities_only(self) -> bool:
        """Whether it needs nothing of a model but its probabilities."""
        parts = self.parts
        if parts is None:
            return False
        # A decision function ranks the rows as the probabilities do.
        ranks_alike = self.metric.ranks_only and "predict_proba" in parts.response_methods
        return parts.response_methods == ("predict_proba",) or ranks_alike or self.cutoff is not None

    @cached_property
    def key(self) -> str | None:
        """What stands for it in the cache, unless it is the user's own code."""
        return cache_key(self.function, self.cutoff)

    @property
    def response_key(self) -> str | None:
        """What stands in the cache for its `response`."""
        parts = self.parts
        if parts is None:
            return self.key
        return "predict_proba" if self.probabilities_only else " ".join(parts.response_methods)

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
        parts = self.parts
        is_plain = parts is not None and not parts.options and parts.response_methods == ("predict_proba",)
        return self.metric.row_values if is_plain else None

    def score(self, model: Any, rows: Sample, probabilities: Array | None = None) -> float:
        """Score a fitted model on some rows. Its `probabilities` for them, if given, spare predicting again."""
        return self.score_response(self.response(model, rows, probabilities), rows)

    def response(self, model: Any, rows: Sample, probabilities: Array | None = None) -> Array | float:
        """All that the scorer needs of a model: its predictions, in the form that `Replay` gives back.

        A scorer that is any function of (estimator, X, y) needs the model itself, so there this is the score.
        """
        parts = self.parts
        if parts is None:
            return float(self.function(model, rows.features, rows.actual, **_weights(rows)))
        method = next((name for name in parts.response_methods if hasattr(model, name)), parts.response_methods[0])
        if self.probabilities_only or method == "predict_proba":
            return positive_probability(model, rows.features) if probabilities is None else probabilities
        return np.asarray(getattr(model, method)(rows.features), dtype=float).ravel()

    def score_probabilities(self, probabilities: Array, rows: Sample) -> float:
        """The score of a model whose decision function is the logit of these probabilities."""
        parts = self.parts
        on_the_logit = parts and parts.response_methods[0] == "decision_function" and not self.probabilities_only
        return self.score_response(logits(probabilities) if on_the_logit else probabilities, rows)

    def score_response(self, response: Array | float, rows: Sample) -> float:
        """The score of a model that gave this `response` for these rows."""
        if isinstance(response, float):
            score = response
        elif row_values := self._row_values:
            score = self.metric.sign * float(np.average(row_values(rows.actual, response), weights=rows.weights))
        else:
            score = float(self.function(Replay(self.cutoff), response, rows.actual, **_weights(rows)))
        if not np.isfinite(score):
            raise ValueError(f"CV_SCORER returned {score}")
        return score


def _weights(rows: Sample) -> dict[str, Array]:
    return {} if rows.weights is None else {"sample_weight": rows.weights}


class Replay(ClassifierMixin, BaseEstimator):
    """A classifier whose input is already its predictions, so that a scorer need not predict again."""

    classes_ = np.array([0, 1])

    def __init__(self, cutoff: float | None = None) -> None:
        self.cutoff = cutoff

    def predict_proba(self, scores: Array) -> Array:
        return np.column_stack([1 - scores, scores])

    def decision_function(self, scores: Array) -> Array:
        return scores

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
        responses = map(logits, (GOOD, POOR)) if parts.response_methods[0] == "decision_function" else (GOOD, POOR)
        good, poor = (float(scorer(Replay(), response, ACTUAL)) for response in responses)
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
