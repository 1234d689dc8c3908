"""How far probabilities can be taken at their word."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq, isotonic_regression
from scipy.special import expit, logit
from scipy.stats import chi2

from .arrays import Array, logits, quantiles, ratio, weighted
from .sampling import Estimate, Sampling
from .thresholds import Thresholds

MOST_NEWTON_STEPS = 100


@dataclass(frozen=True)
class Line:
    """A recalibration: logit P(y = 1) = intercept + slope × logit(score)."""

    intercept: float
    slope: Estimate

    def __call__(self, scores: Array) -> Array:
        return np.asarray(expit(self.intercept + self.slope.value * logits(scores)))


def reliability(actual: Array, scores: Array, bins: Array, sampling: Sampling) -> pd.DataFrame:
    """Each filled bin's weight (`rows`), `positives`, `mean_score` and `observed_rate`, with that rate's interval.

    The interval is Wilson's (1927). With weights or groups it is that of the number of independent rows
    that would be as sure (Korn and Graubard 1998), and no more than uneven weights leave (Kish 1965).
    """
    weights = sampling.weights
    rows = np.bincount(bins, weights)
    positives = np.bincount(bins, weighted(actual, weights))
    rate = ratio(positives, rows)
    effective = _effective_rows(actual, bins, rate, sampling) / sampling.inflation**2
    z = sampling.critical
    centre = (rate * effective + z**2 / 2) / (effective + z**2)
    reach = z * np.sqrt(effective * rate * (1 - rate) + z**2 / 4) / (effective + z**2)
    table = pd.DataFrame(
        {
            "rows": rows,
            "positives": positives.astype(rows.dtype),
            "mean_score": ratio(np.bincount(bins, weighted(scores, weights)), rows),
            "observed_rate": rate,
            "low": np.clip(centre - reach, 0, rate),
            "high": np.clip(centre + reach, rate, 1),
        }
    )
    return table[rows > 0].reset_index(drop=True)


def _weights_follow_class(actual: Array, weights: Array | None) -> bool:
    """Whether each class has one weight, as under a base rate. A few heavy rows then cannot hide in the spread."""
    return weights is None or all(len(np.unique(weights[actual == value])) <= 1 for value in (0, 1))


def _effective_rows(actual: Array, bins: Array, rate: Array, sampling: Sampling) -> Array:
    """For each bin, how many independent rows of equal weight would give as sure a rate."""
    if sampling.is_plain:
        return np.bincount(bins).astype(float)
    weights = sampling.row_weights
    total, residuals = np.bincount(bins, weights), weights * (actual - rate[bins])
    by_row = np.bincount(bins, residuals**2)
    variance = by_row
    if sampling.groups is not None:
        by_group = pd.Series(residuals).groupby([bins, sampling.groups]).sum()
        # Rows of one group may repeat each other, but are never taken to say more than independent ones.
        variance = np.fmax((by_group**2).groupby(level=0).sum().reindex(range(len(total))).to_numpy(), by_row)
    from_spread = ratio(total**2 * rate * (1 - rate), variance)
    # A bin of one class has no spread to go by. Where the heavy rows happen to agree, the spread says too little.
    from_weights = ratio(total**2, np.bincount(bins, weights**2))
    if not _weights_follow_class(actual, sampling.weights):
        from_spread = np.fmin(from_spread, from_weights)
    return np.where(from_spread > 0, from_spread, from_weights)


def calibration_intercept(actual: Array, scores: Array, sampling: Sampling) -> Estimate:
    """a in logit P(y = 1) = a + logit(score) (Cox 1958). Above 0, the scores are too low."""
    if actual.min() == actual.max():
        return Estimate()
    offsets, rate = logits(scores), sampling.mean(actual)
    intercept = brentq(lambda shift: sampling.mean(expit(offsets + shift)) - rate, -60, 60, xtol=1e-12)
    fitted = expit(offsets + intercept)
    error_of_residuals = sampling.error_of_sum(weighted(actual - fitted, sampling.weights))
    return sampling.estimate(intercept, float(ratio(error_of_residuals, sampling.sum(fitted * (1 - fitted)))))


def calibration_slope(actual: Array, scores: Array, sampling: Sampling) -> Estimate:
    """b in logit P(y = 1) = a + b logit(score) (Cox 1958). Below 1, the scores are too extreme."""
    line = calibration_line(actual, scores, sampling)
    return line.slope if line else Estimate()


def calibration_line(actual: Array, scores: Array, sampling: Sampling) -> Line | None:
    """The logistic regression of the classes on the scores' logits.

    It is None where the classes' scores do not overlap, as the likelihood then has no maximum.
    """
    inputs = logits(scores)
    positive, negative = inputs[actual == 1], inputs[actual == 0]
    if not (len(positive) and len(negative) and positive.min() < negative.max() and negative.min() < positive.max()):
        return None
    centre = sampling.mean(inputs)
    centred, weights = inputs - centre, sampling.weights
    # Newton's method by hand, as the standard error needs its information matrix too.
    coefficients = np.array([logit(sampling.mean(actual)), 0.0])

    def loss(at: Array) -> float:
        linear = at[0] + at[1] * centred
        return sampling.sum(np.logaddexp(0, linear) - actual * linear)

    current = loss(coefficients)
    for _ in range(MOST_NEWTON_STEPS):
        fitted = expit(coefficients[0] + coefficients[1] * centred)
        residual, curvature = weighted(actual - fitted, weights), weighted(fitted * (1 - fitted), weights)
        cross = (curvature * centred).sum()
        inverse = np.linalg.pinv([[curvature.sum(), cross], [cross, (curvature * centred**2).sum()]])
        step = inverse @ [residual.sum(), (residual * centred).sum()]
        if np.abs(step).max() < 1e-8:
            level, slope = coefficients + step
            error = sampling.error_of_sum(residual * (inverse[1, 0] + inverse[1, 1] * centred))
            return Line(float(level - slope * centre), sampling.estimate(float(slope), error))
        while (after := loss(coefficients + step)) > current * (1 + 1e-12):
            step /= 2
        coefficients, current = coefficients + step, after
    return None


def lack_of_fit(actual: Array, scores: Array, line: Line, sampling: Sampling) -> float:
    """The p-value for the line's being straight: Rao's (1948) score test of bends at the logits' quartiles.

    The quartiles count each row by p (1 − p), which is what it says about the line. The variance is the sandwich
    estimate, so weights and groups are allowed for. With too few distinct scores to bend between, it is 1.
    """
    inputs = logits(scores)
    fitted = line(scores)
    curvature = weighted(fitted * (1 - fitted), sampling.weights)
    knots = np.unique(quantiles(inputs, [0.25, 0.5, 0.75], curvature))
    knots = knots[(knots > inputs.min()) & (knots < inputs.max())]
    if not len(knots):
        return 1.0
    centred = inputs - np.average(inputs, weights=curvature)
    residuals, terms = weighted(actual - fitted, sampling.weights), []
    for knot in knots:
        # Only the part of a bend that the line cannot follow is evidence against it.
        bend = np.maximum(inputs - knot, 0)
        bend -= np.average(bend, weights=curvature)
        bend -= centred * ((curvature * centred) @ bend) / ((curvature * centred) @ centred)
        terms.append(bend * residuals if sampling.groups is None else np.bincount(sampling.groups, bend * residuals))
    by_unit = np.array(terms)
    total = by_unit.sum(axis=1)
    return float(chi2.sf(total @ np.linalg.pinv(by_unit @ by_unit.T) @ total, len(knots)))


def brier_split(actual: Array, scores: Array, thresholds: Thresholds) -> dict[str, float]:
    """The CORP split: Brier score = miscalibration − discrimination + uncertainty.

    Miscalibration is what isotonic recalibration would take off the score, and uncertainty the score of
    the overall rate (Dimitriadis, Gneiting and Jordan 2021).
    """
    positives = np.diff(thresholds.tp)
    rows = positives + np.diff(thresholds.fp)
    isotonic = isotonic_regression(positives / rows, weights=rows, increasing=False).x
    recalibrated = (positives * (1 - isotonic) ** 2 + (rows - positives) * isotonic**2).sum() / thresholds.total
    brier = float(np.average((actual - scores) ** 2, weights=thresholds.weights))
    rate = thresholds.positives / thresholds.total
    uncertainty = rate * (1 - rate)
    return {
        "brier_score": brier,
        "miscalibration": max(brier - recalibrated, 0.0),
        "discrimination": max(uncertainty - recalibrated, 0.0),
        "uncertainty": uncertainty,
    }
