"""Small array helpers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import logit

Array = NDArray[Any]
# Keeps the logits of 0 and 1 finite.
PROBABILITY_FLOOR = 1e-8
# Differences this small are rounding, as between two sums of the same numbers.
ROUNDING = 1e-12


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Array:
    """The quotient, and NaN where the denominator is zero."""
    top, bottom = np.broadcast_arrays(numerator, denominator)
    return np.asarray(np.divide(top, bottom, out=np.full(top.shape, np.nan), where=bottom != 0))


def weighted(values: Array, weights: Array | None) -> Array:
    """The values times their rows' weights. Without weights, whole numbers stay whole."""
    return values if weights is None else values * weights


def are_probabilities(scores: Array) -> bool:
    return bool(scores.min() >= 0 and scores.max() <= 1)


def logits(probabilities: Array, floor: float = PROBABILITY_FLOOR) -> Array:
    """ln(p / (1 − p)), kept finite at 0 and 1."""
    return np.asarray(logit(np.clip(probabilities, floor, 1 - floor)))


def quantiles(values: Array, levels: ArrayLike, weights: Array | None = None) -> Array:
    """For each level, the smallest value that at least that share of the weight lies at or below."""
    if weights is None:
        return np.asarray(np.quantile(values, np.asarray(levels), method="inverted_cdf"))
    order = np.argsort(values, kind="stable")
    below = np.cumsum(weights[order], dtype=float)
    # Without the allowance, rounding would decide a level that falls exactly between two rows.
    return np.asarray(values[order][np.searchsorted(below, np.asarray(levels) * below[-1] * (1 - ROUNDING))])


def median(values: Array, weights: Array | None = None) -> float:
    """The middle value or, where the weight parts exactly between two, their mean."""
    if weights is None:
        return float(np.median(values))
    return float(quantiles(values, 0.5, weights) - quantiles(-values, 0.5, weights)) / 2


def quantile_bins(values: Array, bins: int, weights: Array | None = None) -> Array:
    """Number the values' bins from 0. Bins hold about equal weight, and equal values share one."""
    edges = np.unique(quantiles(values, np.arange(1, bins) / bins, weights))
    # A top value that fills several quantiles would otherwise swallow the values just below it.
    below_top = values[values < values.max()]
    if len(below_top) and edges[-1] == values.max():
        edges = np.union1d(edges[:-1], [below_top.max()])
    return np.asarray(np.searchsorted(edges, values, side="left"))
