"""A share of some of the rows, and the gap between two such shares."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, weighted
from .calibration import reliability
from .sampling import Sampling


@dataclass(frozen=True)
class Interval:
    """A value and the ends of its 95% interval. What is undefined is NaN."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


def share_of(hit: Array, rows: Array, sampling: Sampling) -> Interval:
    """The weighted share of the rows at these positions for which `hit` is true.

    The interval is Wilson's, as in `reliability`. Unlike the bootstrap's, it has a width at 0% and at 100%.
    """
    if not len(rows):
        return Interval()
    hits, one_bin = hit[rows].astype(int), np.zeros(len(rows), dtype=int)
    found = reliability(hits, hits, one_bin, sampling.within(rows))
    return Interval(*(float(found[name].iloc[0]) for name in ("observed_rate", "low", "high")))


def gap_between(hit: Array, first: Array, second: Array, sampling: Sampling) -> Interval:
    """The share among the `first` rows less that among the `second`, from −1 to 1.

    Each end of the interval lies √(a² + b² − 2 r a b) from the gap, where a and b are how far the two shares' own
    intervals reach in the directions that move it there (Newcombe 1998). Their correlation r is 0 unless groups of
    rows span both sides.
    """
    one, other = share_of(hit, first, sampling), share_of(hit, second, sampling)
    gap = one.value - other.value
    if np.isnan(gap):
        return Interval()
    correlation = _correlation(hit, first, second, sampling)

    def reach(a: float, b: float) -> float:
        return float(np.sqrt(np.maximum(a**2 + b**2 - 2 * correlation * a * b, 0)))

    down = reach(one.value - one.low, other.high - other.value)
    up = reach(one.high - one.value, other.value - other.low)
    return Interval(gap, gap - down, gap + up)


def _correlation(hit: Array, first: Array, second: Array, sampling: Sampling) -> float:
    """The correlation of the two shares' errors, from each group's sum of residuals on either side."""
    groups = sampling.groups
    if groups is None:
        return 0.0

    def residuals(rows: Array) -> Array:
        own = sampling.within(rows)
        return np.bincount(groups[rows], weighted(hit[rows] - own.mean(hit[rows]), own.weights), sampling.units)

    one, other = residuals(first), residuals(second)
    size = np.linalg.norm(one) * np.linalg.norm(other)
    return float(one @ other / size) if size else 0.0
