"""Check MODEL_EVALUATION_LIST by trying each metric on made-up predictions."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..errors import InputError, describe_error, suggest
from ..stats.arrays import Array
from ..stats.fast_metrics import FROM_COUNTS, FROM_RANKS, FROM_ROWS
from ..stats.measure import CLASS, PROBABILITY, Metric, undefined_raises

RESERVED_NAMES = ("model", "cv_score", "baseline", "kind", "rows", "observed_rate", "predicted_rate")
ACTUAL = np.tile([1, 0, 0, 1, 0], 40)
_JITTER = np.random.default_rng(0).random(len(ACTUAL))
GOOD = np.where(ACTUAL == 1, 0.9, 0.01) + 0.09 * _JITTER
POOR = np.where(ACTUAL == 1, 0.02, 0.38) + 0.6 * _JITTER
WEIGHTS = 1 + np.arange(len(ACTUAL)) % 7


def check_metrics(entries: Any) -> list[Metric]:
    """The entries as metrics, or an InputError that says which to mend."""
    if not isinstance(entries, list | tuple) or not entries:
        raise InputError("MODEL_EVALUATION_LIST must be a list of at least one evaluation_named_tuple.")
    metrics = [_check_metric(entry) for entry in entries]
    names = [*RESERVED_NAMES, *(metric.name for metric in metrics)]
    if taken := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The metric name {taken[0]!r} is already in use. Rename it in MODEL_EVALUATION_LIST.")
    return metrics


def _check_metric(entry: Any) -> Metric:
    if isinstance(entry, Metric):
        return entry
    if not (isinstance(entry, tuple) and len(entry) in (3, 4) and callable(entry[1]) and isinstance(entry[2], str)):
        raise InputError(
            f"MODEL_EVALUATION_LIST holds {entry!r:.120}. Write each entry as "
            'evaluation_named_tuple("1_prob", a_function, "its_name").'
        )
    column, function, name = entry[:3]
    greater_is_better = bool(entry[3]) if len(entry) == 4 and entry[3] is not None else None
    if column not in (PROBABILITY, CLASS):
        raise InputError(
            f"The metric {name!r} has evaluation_column {column!r}. {suggest(column, (PROBABILITY, CLASS))}"
        )
    # A user's function may have changed since it was last tried. These of scikit-learn's cannot have.
    is_known = any(function is known for known in (*FROM_COUNTS, *FROM_RANKS, *FROM_ROWS))
    return (_try_known_metric if is_known else _try_metric)(name, column, function, greater_is_better)


def _try_metric(name: str, column: str, function: Callable[..., Any], greater_is_better: bool | None) -> Metric:
    def as_given(scores: Array) -> Array:
        return scores if column == PROBABILITY else (scores >= 0.5).astype(int)

    def on(scores: Array) -> float:
        with undefined_raises():
            return float(function(ACTUAL, as_given(scores)))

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
    if per_row and column == PROBABILITY:
        means = [np.mean(per_row(ACTUAL, scores)) for scores in (GOOD, POOR)]
        if not np.allclose(means, [good, poor]):
            raise InputError(f"The metric {name!r} is not the mean of its per_row values. Mend or remove per_row.")
    # Squaring the scores keeps their order.
    ranks_only = column == PROBABILITY and bool(np.isclose(poor, squared, rtol=1e-12, atol=0)) and good != poor
    return Metric(name, column, function, greater_is_better, ranks_only, _takes_weights(function, as_given(POOR)))


_try_known_metric = cache(_try_metric)


def _takes_weights(function: Callable[..., Any], predicted: Array) -> bool:
    """Whether the metric heeds `sample_weight`. Its signature cannot tell, since **kwargs may swallow that."""
    try:
        with undefined_raises():
            with_weights = float(function(ACTUAL, predicted, sample_weight=WEIGHTS.astype(float)))
            repeated = float(function(np.repeat(ACTUAL, WEIGHTS), np.repeat(predicted, WEIGHTS)))
            return bool(np.isclose(with_weights, repeated) or with_weights != float(function(ACTUAL, predicted)))
    except Exception:
        return False
