"""Choose a scorecard's bins and weights by how they do on rows that they were not made from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from .scorecard_bins import PEAK, VALLEY, Array, Binner, bin_counts, log_loss, weights_of_evidence

FOLDS = 5
# In standard errors: how clearly a peak or valley must beat a steady rise or fall, and a column's slope be above 0.
CLEARLY_BETTER, CLEARLY_USEFUL = 2.0, 1.0
# Only this many columns, the strongest on their own, go into the regression.
MOST_CANDIDATES = 60
# The precision of a normal prior on each slope. It keeps the slope finite where a column parts the classes.
PENALTY = 1.0
MOST_STEPS, SMALL_STEP = 50, 1e-3


@dataclass(frozen=True)
class Rows:
    """The training rows' classes (0 or 1), weights, groups and folds."""

    actual: Array
    weights: Array
    groups: Array
    folds: Array

    @classmethod
    def of(cls, actual: Array, weights: Array, groups: Array, seed: int | None) -> "Rows":
        """Scale the weights to add up to the number of plain rows that would hold as much evidence, and deal the
        groups into folds that have a like share of positives.
        """
        rate = np.average(actual, weights=weights)
        errors = weights * (actual - rate) / weights.sum()
        variance = max(errors @ errors, (np.bincount(groups, errors) ** 2).sum())
        group_rates = np.bincount(groups, actual) / np.bincount(groups)
        order = np.lexsort((np.random.default_rng(seed).random(len(group_rates)), group_rates))
        folds = order.argsort() % FOLDS
        return cls(actual, weights / weights.sum() * rate * (1 - rate) / variance, groups, folds[groups])

    @property
    def log_odds(self) -> float:
        return float(logit(np.average(self.actual, weights=self.weights)))

    def losses(self, log_odds: Array) -> Array:
        return np.asarray(self.weights * (np.logaddexp(0, log_odds) - self.actual * log_odds))

    def counts(self, cells: Array, size: int) -> Array:
        """The table of counts for each fold."""
        places = self.folds * size + cells
        # The negatives' weights, the positives' weights, and no weights, which counts the rows.
        amounts = (self.weights * (1 - self.actual), self.weights * self.actual, None)
        return np.stack([np.bincount(places, own, FOLDS * size).reshape(FOLDS, size) for own in amounts], axis=-1)


@dataclass(frozen=True)
class Binned:
    """A binned column: each cell's bin, each bin's counts, and each row's weight of evidence from the other folds."""

    binner: Binner
    bins: Array
    counts: Array
    held_out_woe: Array


def bin_column(features: pd.DataFrame, rows: Rows, binner: Binner, shapes: Sequence[str | None]) -> Binned:
    """Take the best of the shapes, but a peak or valley only if it is clearly better on held-out rows."""
    cells = binner.cells.find(features)
    by_fold = rows.counts(cells, len(binner.cells))
    counts = by_fold.sum(axis=0)
    bins = {shape: binner.bins(counts, shape) for shape in shapes}
    loss = {shape: log_loss(bin_counts(counts, own)).sum() for shape, own in bins.items()}

    def binned(shape: str | None) -> Binned:
        woe = np.zeros(by_fold.shape[:2])
        for fold in range(FOLDS):
            if (others := np.delete(by_fold, fold, axis=0).sum(axis=0)).any():
                own = binner.bins(others, shape)
                woe[fold] = weights_of_evidence(bin_counts(others, own))[own]
        return Binned(binner, bins[shape], bin_counts(counts, bins[shape]), woe[rows.folds, cells])

    steady_shape = min((shape for shape in shapes if shape not in (PEAK, VALLEY)), key=loss.__getitem__)
    steady, best_shape = binned(steady_shape), min(shapes, key=loss.__getitem__)
    # What gains less even on the rows that made it is not worth the trial.
    if loss[steady_shape] - loss[best_shape] < CLEARLY_BETTER**2:
        return steady
    turning = binned(best_shape)
    before, after = (rows.losses(rows.log_odds + own.held_out_woe) for own in (steady, turning))
    gains = np.bincount(rows.groups, before - after)
    return turning if gains.sum() > CLEARLY_BETTER * gains.std() * np.sqrt(len(gains)) else steady


def regress(columns: Sequence[Binned], rows: Rows, most: int) -> tuple[list[Binned], float, Array]:
    """Fit a logistic regression, and drop the weakest column until each is useful and there are at most `most`.

    It is fitted to the held-out weights of evidence, so that a column gains nothing by fitting noise, as one of many
    levels would. A slope below 0 is weaker than any other, so none is left.

    Returns:
        The columns that stay, the intercept, and their slopes.
    """
    residuals = rows.weights * (rows.actual - expit(rows.log_odds))
    usable = [column for column in columns if len(column.counts) > 1 and column.held_out_woe @ residuals > 0]
    usable.sort(key=lambda column: rows.losses(rows.log_odds + column.held_out_woe).sum())
    kept = usable[:MOST_CANDIDATES]
    inputs = np.array([np.ones(len(rows.actual)), *(column.held_out_woe for column in kept)])
    coefficients = np.r_[rows.log_odds, np.zeros(len(kept))]
    while True:
        coefficients, covariance = _newton(inputs, rows, coefficients)
        clarity = coefficients[1:] / np.sqrt(covariance.diagonal()[1:])
        if len(kept) <= most and (clarity > CLEARLY_USEFUL).all():
            return kept, float(coefficients[0]), coefficients[1:]
        weakest = int(clarity.argmin()) + 1
        # Where the others move to once this one is 0, which makes the next fit a step or two.
        coefficients = coefficients - covariance[weakest] * coefficients[weakest] / covariance[weakest, weakest]
        inputs, coefficients = np.delete(inputs, weakest, axis=0), np.delete(coefficients, weakest)
        del kept[weakest - 1]


def _newton(inputs: Array, rows: Rows, coefficients: Array) -> tuple[Array, Array]:
    """The coefficients and their covariance, which scikit-learn's regression does not give."""
    penalty = np.r_[0, np.full(len(inputs) - 1, PENALTY)]

    def objective(point: Array) -> float:
        return float(rows.losses(point @ inputs).sum() + penalty @ point**2 / 2)

    for _ in range(MOST_STEPS):
        chance = expit(coefficients @ inputs)
        scaled = inputs * np.sqrt(rows.weights * chance * (1 - chance))
        covariance = np.linalg.inv(scaled @ scaled.T + np.diag(penalty))
        step = covariance @ (inputs @ (rows.weights * (rows.actual - chance)) - penalty * coefficients)
        while np.abs(step).max() > SMALL_STEP and objective(coefficients + step) > objective(coefficients):
            step /= 2
        coefficients = coefficients + step
        if np.abs(step).max() <= SMALL_STEP:
            break
    return coefficients, covariance
