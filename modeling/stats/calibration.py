"""How far probabilities can be taken at their word."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq, isotonic_regression
from scipy.special import expit, logit

from .arrays import Array, ratio
from .significance import Z_95, variance_of_sum
from .thresholds import Thresholds

# Keeps the logits of 0 and 1 finite.
PROBABILITY_FLOOR = 1e-8


@dataclass(frozen=True)
class Estimate:
    value: float = np.nan
    error: float = np.nan

    @property
    def low(self) -> float:
        return self.value - Z_95 * self.error

    @property
    def high(self) -> float:
        return self.value + Z_95 * self.error


def reliability(actual: Array, scores: Array, bins: Array, groups: Array | None = None) -> pd.DataFrame:
    """Each filled bin's rows, mean score and observed rate, with Wilson's interval."""
    rows = np.bincount(bins)
    positives = np.bincount(bins, actual)
    rate = ratio(positives, rows)
    effective = rows.astype(float)
    if groups is not None:
        # Rows of one group repeat each other, so they count for less (Kish's design effect).
        residuals = pd.Series(actual - rate[bins]).groupby([bins, groups]).sum()
        clustered = (residuals**2).groupby(level=0).sum().reindex(range(len(rows))).to_numpy()
        effective /= np.fmax(ratio(clustered, rows * rate * (1 - rate)), 1)
    centre = (rate * effective + Z_95**2 / 2) / (effective + Z_95**2)
    reach = Z_95 * np.sqrt(effective * rate * (1 - rate) + Z_95**2 / 4) / (effective + Z_95**2)
    table = pd.DataFrame(
        {
            "rows": rows,
            "positives": positives.astype(int),
            "mean_score": ratio(np.bincount(bins, scores), rows),
            "observed_rate": rate,
            "low": np.clip(centre - reach, 0, rate),
            "high": np.clip(centre + reach, rate, 1),
        }
    )
    return table[rows > 0].reset_index(drop=True)


def calibration_intercept(actual: Array, scores: Array, groups: Array | None = None) -> Estimate:
    """a in logit P(y = 1) = a + logit(score). Above 0, the scores are too low."""
    if actual.min() == actual.max():
        return Estimate()
    logits = _logits(scores)
    intercept = brentq(lambda shift: expit(logits + shift).mean() - actual.mean(), -60, 60, xtol=1e-12)
    fitted = expit(logits + intercept)
    error = ratio(np.sqrt(variance_of_sum(actual - fitted, groups)), (fitted * (1 - fitted)).sum())
    return Estimate(intercept, float(error))


def calibration_slope(actual: Array, scores: Array, groups: Array | None = None) -> Estimate:
    """b in logit P(y = 1) = a + b logit(score). Below 1, the scores are too extreme.

    Undefined where the classes' scores do not overlap, as the likelihood then has no maximum.
    """
    logits = _logits(scores)
    positive, negative = logits[actual == 1], logits[actual == 0]
    if not (len(positive) and len(negative) and positive.min() < negative.max() and negative.min() < positive.max()):
        return Estimate()
    centred = logits - logits.mean()
    # Newton's method by hand, as the standard error needs its information matrix too.
    coefficients = np.array([logit(actual.mean()), 0.0])

    def loss(at: Array) -> float:
        linear = at[0] + at[1] * centred
        return float((np.logaddexp(0, linear) - actual * linear).sum())

    current = loss(coefficients)
    for _ in range(100):
        fitted = expit(coefficients[0] + coefficients[1] * centred)
        residual, weight = actual - fitted, fitted * (1 - fitted)
        cross = (weight * centred).sum()
        inverse = np.linalg.pinv([[weight.sum(), cross], [cross, (weight * centred**2).sum()]])
        step = inverse @ [residual.sum(), (residual * centred).sum()]
        if np.abs(step).max() < 1e-8:
            influence = residual * (inverse[1, 0] + inverse[1, 1] * centred)
            return Estimate(float(coefficients[1] + step[1]), float(np.sqrt(variance_of_sum(influence, groups))))
        while (trial := loss(coefficients + step)) > current * (1 + 1e-12):
            step /= 2
        coefficients, current = coefficients + step, trial
    return Estimate()


def brier_split(actual: Array, scores: Array, thresholds: Thresholds) -> dict[str, float]:
    """The CORP split: Brier score = miscalibration − discrimination + uncertainty."""
    rows, positives = np.diff(thresholds.acted), np.diff(thresholds.tp)
    isotonic = isotonic_regression(positives / rows, weights=rows, increasing=False).x
    recalibrated = (positives * (1 - isotonic) ** 2 + (rows - positives) * isotonic**2).sum() / len(actual)
    brier = float(((actual - scores) ** 2).mean())
    uncertainty = float(actual.mean() * (1 - actual.mean()))
    return {
        "brier_score": brier,
        "miscalibration": max(brier - recalibrated, 0.0),
        "discrimination": max(uncertainty - recalibrated, 0.0),
        "uncertainty": uncertainty,
    }


def _logits(scores: Array) -> Array:
    return np.asarray(logit(np.clip(scores, PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR)))
