"""Metrics, and their values on a set of rows and on its resamples."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.exceptions import UndefinedMetricWarning

from .arrays import Array
from .bootstrap import Bootstrap
from .thresholds import Thresholds
from .weighted import FROM_COUNTS, FROM_RANKS, RowValues, WeightedScores, known_row_values

PROBABILITY, CLASS = "1_prob", "predicted_class"


@dataclass(frozen=True)
class Metric:
    """A checked entry of MODEL_EVALUATION_LIST."""

    name: str
    column: str
    function: Callable[..., Any]
    greater_is_better: bool
    # Whether only the order of the scores matters, so that they need not be probabilities.
    ranks_only: bool = False

    @property
    def sign(self) -> int:
        return 1 if self.greater_is_better else -1

    @property
    def row_values(self) -> RowValues | None:
        return known_row_values(self.function) if self.column == PROBABILITY else None

    @property
    def path(self) -> str:
        """How it is resampled: from "counts", "rows" or "ranks", or by the "general" path."""
        if any(self.function is known for known in (FROM_COUNTS if self.column == CLASS else FROM_RANKS)):
            return "counts" if self.column == CLASS else "ranks"
        return "rows" if self.row_values else "general"


@dataclass(frozen=True)
class Measured:
    value: float
    resampled: Array


def measure(
    metrics: Sequence[Metric],
    actual: Array,
    scores: Array,
    cutoff: float,
    bootstrap: Bootstrap | None = None,
    thresholds: Thresholds | None = None,
) -> dict[str, Measured]:
    """Each metric's value, and with a bootstrap its resamples. Both paths see the same resamples."""
    counts, rows, ranks, general = (
        [metric for metric in metrics if metric.path == path] for path in ("counts", "rows", "ranks", "general")
    )
    results: dict[str, Measured] = {}

    def collect(group: list[Metric], statistic: Callable[[Array], Array], plan: Bootstrap | None) -> None:
        values = statistic(np.ones((1, len(actual)), dtype=np.uint8))[0]
        resampled = plan.apply(statistic) if plan else np.empty((0, len(group)))
        for position, metric in enumerate(group):
            results[metric.name] = Measured(float(values[position]), resampled[:, position])

    if counts or rows or ranks:
        weighted = WeightedScores(actual, scores, thresholds or Thresholds.of(actual, scores))
        statistic = weighted.statistic(
            [metric.function for metric in counts],
            [values for metric in rows if (values := metric.row_values)],
            [metric.function for metric in ranks],
            cutoff,
        )
        collect(counts + rows + ranks, statistic, bootstrap)
    if general:
        with undefined_raises():
            # One thread, as a user's function need not be safe in more.
            collect(general, _by_calling(general, actual, scores, cutoff), bootstrap and replace(bootstrap, threads=1))
    return {metric.name: results[metric.name] for metric in metrics}


@contextmanager
def undefined_raises() -> Iterator[None]:
    """scikit-learn answers 0 for an undefined metric, with a warning. Here that warning raises."""
    with warnings.catch_warnings(), np.errstate(all="ignore"), config_context(skip_parameter_validation=True):
        warnings.simplefilter("ignore")
        warnings.simplefilter("error", UndefinedMetricWarning)
        warnings.filterwarnings("error", message="y_pred contains classes not in y_true|No positive class found")
        yield


def _by_calling(metrics: list[Metric], actual: Array, scores: Array, cutoff: float) -> Callable[[Array], Array]:
    columns = {PROBABILITY: scores, CLASS: (scores >= cutoff).astype(int)}
    classes = actual.astype(int)

    def call(metric: Metric, rows: Array) -> float:
        try:
            value = float(metric.function(classes[rows], columns[metric.column][rows]))
        except (ValueError, ArithmeticError, IndexError, Warning):
            return np.nan
        return value if np.isfinite(value) else np.nan

    def statistic(weights: Array) -> Array:
        resamples = (np.repeat(np.arange(len(actual)), counts) for counts in weights)
        return np.array([[call(metric, rows) for metric in metrics] for rows in resamples])

    return statistic
