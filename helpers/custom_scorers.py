"""Metrics of your own. Each takes the actual classes (0 or 1) and the predictions, and returns a number."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def mixed_losses(actual: ArrayLike, probability: ArrayLike) -> NDArray[np.float64]:
    """Each row's squared error where it is off by at most 0.5, and its log loss elsewhere."""
    error = np.abs(np.asarray(actual, dtype=float) - np.asarray(probability, dtype=float))
    # The floor is scikit-learn's, and keeps a sure but wrong prediction finite.
    log_loss = -np.log(np.maximum(1 - error, np.finfo(float).eps))
    return np.asarray(np.where(error <= 0.5, error**2, log_loss))


def calculate_log_loss_brier_score_mix(actual: ArrayLike, probability: ArrayLike) -> float:
    """The mean of `mixed_losses`: mild on near misses, hard on confident mistakes. Lower is better.

    This is not a proper scoring rule: the true probabilities need not minimise it, so a model tuned
    by it may be miscalibrated.
    """
    return float(mixed_losses(actual, probability).mean())


# Optional: a metric that is a mean over rows is resampled far faster if it names its rows' values.
calculate_log_loss_brier_score_mix.per_row = mixed_losses  # type: ignore[attr-defined]
