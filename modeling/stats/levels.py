"""Tests across a column's levels: whether arms hold them in equal shares, and whether a mean is the same in all."""

import numpy as np
from scipy import stats
from scipy.sparse import coo_array

from .arrays import Array, ratio
from .sampling import Sampling

# A level is tested only where chance would put this many of its rows in the smaller arm.
FEWEST_EXPECTED = 10


def compare_shares(levels: Array, count: int, in_arm: Array, sampling: Sampling) -> dict[str, Array]:
    """Each level's `share` of an arm and `control_share` of the other rows, their gap's `error`, and its `p_value`.

    The gap is Σ w (A − ā) (L − l̄) / (Σw ā (1 − ā)), for the marks A of the arm and L of the level. Its variance is
    the sandwich estimate or, if larger, that from drawing A afresh, as a level that one arm lacks shows no spread.

    Args:
        levels, count: Each row's level from 0, and how many there are.
        in_arm: Whether it is in the arm.
        sampling: The rows' weights and groups.
    """
    weights, arm = sampling.row_weights / sampling.total, sampling.mean(in_arm)
    shares = [np.bincount(levels, weights * side, count) / (weights @ side) for side in (in_arm, ~in_arm)]
    overall, squares = np.bincount(levels, weights, count), np.bincount(levels, weights**2, count)
    centring = np.eye(count) - overall[:, None]
    sandwich = np.diag(centring @ _covariance(weights * (in_arm - arm), levels, count, sampling) @ centring.T)
    redrawn = arm * (1 - arm) * (centring**2 @ squares)
    error = np.sqrt(np.maximum(sandwich, redrawn)) / (arm * (1 - arm))
    rows, smaller = np.bincount(levels, minlength=count), min(in_arm.mean(), 1 - in_arm.mean())
    testable = np.minimum(rows, len(levels) - rows) * smaller >= FEWEST_EXPECTED
    p_values = np.where(testable, 2 * stats.norm.sf(np.abs(ratio(shares[0] - shares[1], error))), np.nan)
    return {"share": shares[0], "control_share": shares[1], "error": error, "p_value": p_values}


def compare_means(values: Array, levels: Array, count: int, sampling: Sampling) -> tuple[Array, Array, float]:
    """Each level's mean and its standard error, and the p-value of Wald's test that all are equal."""
    weights = sampling.row_weights
    sizes = np.bincount(levels, weights, count)
    means = np.bincount(levels, weights * values, count) / sizes
    covariance = _covariance(weights * (values - means[levels]) / sizes[levels], levels, count, sampling)
    contrasts, degrees = np.diff(np.eye(count), axis=0), sampling.effective_units - count
    if sampling.shortage or degrees < 1:
        return means, np.full(count, np.nan), np.nan
    gaps = contrasts @ means
    wald = gaps @ np.linalg.pinv(contrasts @ covariance @ contrasts.T) @ gaps
    # Hotelling's scaling, which matters where the groups are few.
    statistic = wald / (count - 1) * degrees / (sampling.effective_units - 1)
    return means, np.sqrt(np.diag(covariance)), float(stats.f.sf(statistic, count - 1, degrees))


def _covariance(terms: Array, levels: Array, count: int, sampling: Sampling) -> Array:
    """That of the levels' sums of centred terms, as in `Sampling.error_of_sum`."""
    if sampling.groups is None:
        return np.diag(np.bincount(levels, terms**2, count)) * sampling.inflation**2
    by_group = coo_array((terms, (sampling.groups, levels)), shape=(sampling.units, count)).tocsr()
    return np.asarray((by_group.T @ by_group).toarray() * sampling.inflation**2)
