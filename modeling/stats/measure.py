"""Metrics, and their values on a set of rows and on its resamples."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.exceptions import UndefinedMetricWarning

from .arrays import Array, weighted
from .bootstrap import Bootstrap
from .fast_metrics import FROM_COUNTS, FROM_RANKS, RankedRows, RowValues, known_row_values
from .thresholds import Thresholds

PROBABILITY, CLASS = "1_prob", "predicted_class"
NOT_PROBABILITIES = "the scores are not probabilities: some lie outside 0 to 1"


@dataclass(frozen=True)
class Metric:
    """A checked entry of MODEL_EVALUATION_LIST."""

    name: str
    column: str
    function: Callable[..., Any]
    greater_is_better: bool
    # Whether only the order of the scores matters, so that they need not be probabilities.
    ranks_only: bool = False
    # Whether the function heeds a `sample_weight` argument.
    takes_weights: bool = False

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

    @property
    def can_be_weighted(self) -> bool:
        return self.takes_weights or self.path != "general"

    def why_not(self, weighted: bool, probabilities: bool, has_classes: bool) -> str:
        """Why it does not apply to predictions of this kind, if it does not."""
        if weighted and not self.can_be_weighted:
            return "the rows have weights, and its function takes no sample_weight"
        if self.column == CLASS:
            return "" if has_classes else f"{NOT_PROBABILITIES}, and decision.cutoff is not set"
        return "" if probabilities or self.ranks_only else NOT_PROBABILITIES


@dataclass(frozen=True)
class Measured:
    """A metric's value on the rows, and on each of their resamples."""

    value: float
    resampled: Array


def measure(
    metrics: Sequence[Metric],
    actual: Array,
    scores: Array,
    cutoff: float,
    weights: Array | None = None,
    bootstrap: Bootstrap | None = None,
) -> dict[str, Measured]:
    """Measure one model's scores.

    Args:
        metrics: What to measure. With weights, one that cannot be weighted is NaN.
        actual, scores: The rows' classes, 0 or 1, and their scores.
        cutoff: The score from which a row counts as predicted positive.
        weights: The rows' weights.
        bootstrap: The resamples to measure too. The fast and the general path see the same ones.

    Returns:
        Each metric's name, and its value and resamples.
    """
    counts, rows, ranks, general = (
        [metric for metric in metrics if metric.path == path] for path in ("counts", "rows", "ranks", "general")
    )
    results: dict[str, Measured] = {}

    def collect(group: list[Metric], statistic: Callable[[Array], Array], plan: Bootstrap | None) -> None:
        values = statistic(np.ones((1, len(actual)), dtype=np.uint8))[0]
        resampled = plan.draws(statistic) if plan else np.empty((0, len(group)))
        for position, metric in enumerate(group):
            results[metric.name] = Measured(float(values[position]), resampled[:, position])

    if counts or rows or ranks:
        ranked = RankedRows(actual, scores, Thresholds.of(actual, scores))
        of_weights = ranked.statistic(
            [metric.function for metric in counts],
            [values for metric in rows if (values := metric.row_values)],
            [metric.function for metric in ranks],
            cutoff,
        )
        collect(counts + rows + ranks, lambda draws: of_weights(weighted(draws, weights)), bootstrap)
    if general:
        with undefined_raises():
            # One thread, as a user's function need not be safe in more.
            one_thread = bootstrap and replace(bootstrap, threads=1)
            collect(general, _by_calling(general, actual, scores, cutoff, weights), one_thread)
    return {metric.name: results[metric.name] for metric in metrics}


@contextmanager
def undefined_raises() -> Iterator[None]:
    """scikit-learn answers 0 for an undefined metric, with a warning. Here that warning raises."""
    with warnings.catch_warnings(), np.errstate(all="ignore"), config_context(skip_parameter_validation=True):
        warnings.simplefilter("ignore")
        warnings.simplefilter("error", UndefinedMetricWarning)
        warnings.filterwarnings("error", message="y_pred contains classes not in y_true|No positive class found")
        yield


def _by_calling(
    metrics: list[Metric], actual: Array, scores: Array, cutoff: float, weights: Array | None
) -> Callable[[Array], Array]:
    columns = {PROBABILITY: scores, CLASS: (scores >= cutoff).astype(int)}
    classes = actual.astype(int)

    def call(metric: Metric, rows: Array) -> float:
        if weights is not None and not metric.takes_weights:
            return np.nan
        options = {} if weights is None else {"sample_weight": weights[rows]}
        try:
            value = float(metric.function(classes[rows], columns[metric.column][rows], **options))
        except (ValueError, ArithmeticError, IndexError, Warning):
            return np.nan
        return value if np.isfinite(value) else np.nan

    def statistic(draws: Array) -> Array:
        resamples = (np.repeat(np.arange(len(actual)), counts) for counts in draws)
        return np.array([[call(metric, rows) for metric in metrics] for rows in resamples])

    return statistic
