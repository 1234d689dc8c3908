"""Tests of whether models differ."""

import numpy as np
from scipy import stats

from .arrays import ROUNDING, Array, ratio, weighted
from .sampling import Estimate, Sampling
from .thresholds import Thresholds

ALPHA = 0.05
# The standard errors beyond which a check raises an alarm: a one-sided chance of about 1 in 750.
Z_ALARM = 3.0


def two_sided_p(difference: float, error: float, degrees: float = np.inf) -> float:
    """The p-value of Student's t-test that the difference is 0, or NaN where its standard error is undefined."""
    if np.isnan(difference) or np.isnan(error) or degrees < 1:
        return np.nan
    if abs(difference) < ROUNDING:
        return 1.0
    return float(2 * stats.t.sf(abs(difference) / error, degrees)) if error > 0 else 0.0


def mean_over_folds(values: Array, held_out_per_fitted: float) -> Estimate:
    """The mean of a figure over folds, with Student's interval.

    The folds' fits share rows, so their figures are more alike than independent ones. The variance of the mean is
    therefore s² (1 / folds + rows held out / rows fitted on) (Nadeau and Bengio 2003).
    """
    error = np.std(values, ddof=1) * np.sqrt(1 / len(values) + held_out_per_fitted)
    return Estimate(float(np.mean(values)), float(error), float(stats.t.ppf(0.975, len(values) - 1)))


def holm(p_values: Array) -> Array:
    """Adjust p-values for their number (Holm 1979).

    The k-th smallest of m is multiplied by m − k + 1, and raised to the largest before it.
    Undefined ones stay so, and do not count as tests.
    """
    adjusted = np.full(len(p_values), np.nan)
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def auc_influence(actual: Array, thresholds: Thresholds) -> Array:
    """Each row's term in the AUC's variance, for `Sampling.error_of_sum` (DeLong, DeLong and Clarke-Pearson 1988).

    A row's placement is the share of the other class that it is in the right order with. Its term is
    (placement − AUC) × its share of its own class's weight × √(n / (n − 1)), for the n rows of that class.
    """
    tp, fp, positives, negatives = thresholds.tp, thresholds.fp, thresholds.positives, thresholds.negatives
    positive_rows, negative_rows = float(thresholds.positive_rows[-1]), float(thresholds.negative_rows[-1])
    if min(positive_rows, negative_rows) < 2:
        return np.full(len(actual), np.nan)
    auc, tied_rows = thresholds.auc(), np.diff(thresholds.acted_rows)
    positive_scale = np.sqrt(positive_rows * (positive_rows - 1)) * (positives / positive_rows)
    negative_scale = np.sqrt(negative_rows * (negative_rows - 1)) * (negatives / negative_rows)
    if_positive = (1 - (fp[:-1] + fp[1:]) / (2 * negatives) - auc) / positive_scale
    if_negative = ((tp[:-1] + tp[1:]) / (2 * positives) - auc) / negative_scale
    influence = np.empty(len(actual))
    influence[thresholds.order] = np.where(
        actual[thresholds.order] == 1, np.repeat(if_positive, tied_rows), np.repeat(if_negative, tied_rows)
    )
    return weighted(influence, thresholds.weights)


def auc_estimate(actual: Array, scores: Array, sampling: Sampling) -> Estimate:
    """The area under the ROC curve, with DeLong's standard error."""
    thresholds = Thresholds.of(actual, scores, sampling.weights)
    return sampling.estimate(thresholds.auc(), sampling.error_of_sum(auc_influence(actual, thresholds)))


def cochrans_q(right: Array) -> tuple[float, float]:
    """Test whether k models are equally accurate (Cochran 1950). mlxtend's version takes time exponential in k.

    Q = k (k − 1) Σ (a model's hits − their mean)² / Σ (a row's hits) (k − that row's hits)

    Args:
        right: Whether each model (a row) classified each case (a column) rightly.

    Returns:
        Q, and its p-value from the chi-squared distribution with k − 1 degrees of freedom.
    """
    models = len(right)
    per_model, per_case = right.sum(axis=1, dtype=float), right.sum(axis=0, dtype=float)
    spread = models * ((per_model - per_model.mean()) ** 2).sum()
    q = float(ratio((models - 1) * spread, (per_case * (models - per_case)).sum()))
    return q, float(stats.chi2.sf(q, models - 1))
