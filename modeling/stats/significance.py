"""Tests of whether models differ."""

import numpy as np
from scipy import stats

from .arrays import Array, ratio
from .thresholds import Thresholds

Z_95 = 1.959963984540054
ALPHA = 0.05
# Differences this small are rounding, as between two sums of the same numbers.
ROUNDING = 1e-12


def variance_of_sum(terms: Array, groups: Array | None = None) -> float:
    """The variance of a sum of centred terms, which are independent unless they share a group."""
    return float(((terms if groups is None else np.bincount(groups, terms)) ** 2).sum())


def two_sided_p(difference: float, error: float, degrees: float = np.inf) -> float:
    if np.isnan(difference) or np.isnan(error) or degrees < 1:
        return np.nan
    if abs(difference) < ROUNDING:
        return 1.0
    return float(2 * stats.t.sf(abs(difference) / error, degrees)) if error > 0 else 0.0


def holm(p_values: Array) -> Array:
    """Holm's adjusted p-values. Undefined ones stay so, and do not count as tests."""
    adjusted = np.full(len(p_values), np.nan)
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def auc_influence(actual: Array, thresholds: Thresholds) -> Array:
    """Each row's term in DeLong's variance of the AUC: `variance_of_sum` of these is that variance."""
    tp, fp, positives, negatives = thresholds.tp, thresholds.fp, thresholds.positives, thresholds.negatives
    if min(positives, negatives) < 2:
        return np.full(len(actual), np.nan)
    auc, tied_rows = thresholds.auc(), np.diff(thresholds.acted)
    if_positive = (1 - (fp[:-1] + fp[1:]) / (2 * negatives) - auc) / np.sqrt(positives * (positives - 1.0))
    if_negative = ((tp[:-1] + tp[1:]) / (2 * positives) - auc) / np.sqrt(negatives * (negatives - 1.0))
    influence = np.empty(len(actual))
    influence[thresholds.order] = np.where(
        actual[thresholds.order] == 1, np.repeat(if_positive, tied_rows), np.repeat(if_negative, tied_rows)
    )
    return influence


def mcnemar_p(only_first: int, only_second: int) -> float:
    """McNemar's exact test, from the rows that only one of two models gets right."""
    return min(1.0, 2 * float(stats.binom.cdf(min(only_first, only_second), only_first + only_second, 0.5)))


def cochrans_q(right: Array) -> tuple[float, float]:
    """Q and its p-value, from whether each model (a row) got each case (a column) right."""
    models = len(right)
    per_model, per_case = right.sum(axis=1, dtype=float), right.sum(axis=0, dtype=float)
    spread = models * ((per_model - per_model.mean()) ** 2).sum()
    q = float(ratio((models - 1) * spread, (per_case * (models - per_case)).sum()))
    return q, float(stats.chi2.sf(q, models - 1))
