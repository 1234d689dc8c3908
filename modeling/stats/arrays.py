"""Small array helpers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Array:
    """The quotient, and NaN where the denominator is zero."""
    top, bottom = np.broadcast_arrays(numerator, denominator)
    return np.asarray(np.divide(top, bottom, out=np.full(top.shape, np.nan), where=bottom != 0))


def are_probabilities(scores: Array) -> bool:
    return bool(scores.min() >= 0 and scores.max() <= 1)


def quantile_bins(values: Array, bins: int) -> Array:
    """Number the values' bins from 0. Bins hold about equal counts, and equal values share one."""
    edges = np.unique(np.quantile(values, np.arange(1, bins) / bins, method="inverted_cdf"))
    # A top value that fills several quantiles would otherwise swallow the values just below it.
    below_top = values[values < values.max()]
    if len(below_top) and edges[-1] == values.max():
        edges = np.union1d(edges[:-1], [below_top.max()])
    return np.asarray(np.searchsorted(edges, values, side="left"))
