"""The threshold table: one sort of the scores, behind every curve and ranking statistic."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .arrays import Array, ratio, weighted
from .counts import Counts

CURVE_STEPS = 1000


class Pairs(NamedTuple):
    """The pairs of one positive and one negative row, by which of the two scores higher."""

    concordant: float
    discordant: float
    tied: float


@dataclass(frozen=True)
class Thresholds:
    """The counts from acting on every row that scores at or above each distinct score.

    Step 0 acts on nobody, at an infinite cutoff, and the last step on everybody. Tied rows share a step.

    Attributes:
        order: The rows' positions, highest score first.
        cutoff: Each step's score.
        positive_rows, negative_rows: How many rows of each class a step acts on.
        tp, fp: Their weight. Without weights, these are the same arrays, which keeps sums exact and memory low.
    """

    order: Array
    cutoff: Array
    positive_rows: Array
    negative_rows: Array
    tp: Array
    fp: Array
    weights: Array | None = None

    @classmethod
    def of(cls, actual: Array, scores: Array, weights: Array | None = None) -> "Thresholds":
        order = np.argsort(-scores, kind="stable")
        ranked, positive = scores[order], actual[order] == 1
        last_of_its_score = np.append(ranked[1:] != ranked[:-1], True)[: len(ranked)]

        def at_steps(amounts: Array, dtype: type) -> Array:
            return np.insert(np.cumsum(amounts, dtype=dtype)[last_of_its_score], 0, 0)

        positive_rows, negative_rows = at_steps(positive, np.int32), at_steps(~positive, np.int32)
        tp, fp = positive_rows, negative_rows
        if weights is not None:
            tp, fp = at_steps(weights[order] * positive, float), at_steps(weights[order] * ~positive, float)
        cutoff = np.insert(ranked[last_of_its_score].astype(float), 0, np.inf)
        return cls(order, cutoff, positive_rows, negative_rows, tp, fp, weights)

    @property
    def positives(self) -> float:
        return float(self.tp[-1])

    @property
    def negatives(self) -> float:
        return float(self.fp[-1])

    @property
    def total(self) -> float:
        return self.positives + self.negatives

    @property
    def acted(self) -> Array:
        """The weight that each step acts on."""
        return np.asarray(self.tp + self.fp)

    @property
    def acted_rows(self) -> Array:
        return np.asarray(self.positive_rows + self.negative_rows)

    @property
    def counts(self) -> Counts:
        return Counts.along(self.tp, self.fp)

    @property
    def separation(self) -> Array:
        """TPR − FPR at each step (Youden 1950), rounded so that equal steps are exactly equal."""
        return np.round(self.tp / (self.positives or 1) - self.fp / (self.negatives or 1), 14)

    def step_at(self, cutoff: float | Array) -> Array:
        """The step that acts on the rows at or above the cutoff."""
        return np.asarray(len(self.cutoff) - 1 - np.searchsorted(self.cutoff[::-1], cutoff, side="left"))

    def cumulate(self, values: Array) -> Array:
        """The weighted sum of the rows' values over those acted on at each step."""
        running = np.cumsum(weighted(values, self.weights)[self.order], dtype=float)
        return np.asarray(np.insert(running, 0, 0)[self.acted_rows])

    def thinned(self, most: int = CURVE_STEPS) -> Array:
        """About `most` steps, evenly spread along the ROC curve, with both ends of every long tie."""
        if len(self.cutoff) <= most:
            return np.arange(len(self.cutoff))
        path = self.tp / (self.positives or 1) + self.fp / (self.negatives or 1)
        marks = np.linspace(0, path[-1], most - 1)
        steps = np.unique(np.searchsorted(path, marks[1:]))
        long_ties = steps[path[steps] - path[steps - 1] > 2 * marks[1]]
        return np.unique(np.concatenate([[0], steps, long_ties - 1]))

    def pairs(self) -> Pairs:
        """The weight of the concordant, discordant and tied pairs. A pair weighs the product of its rows."""
        new_positives = np.diff(self.tp).astype(np.result_type(self.tp, np.int64))
        negatives_above, negatives_below = self.fp[:-1], self.fp[-1] - self.fp[1:]
        return Pairs(
            concordant=(new_positives @ negatives_below).item(),
            discordant=(new_positives @ negatives_above).item(),
            tied=(new_positives @ np.diff(self.fp)).item(),
        )

    def auc(self) -> float:
        """(concordant + tied / 2) / all pairs, from 0 to 1 (Hanley and McNeil 1982)."""
        pairs = self.pairs()
        return float(ratio(pairs.concordant + pairs.tied / 2, self.positives * self.negatives))

    def average_precision(self) -> float:
        """Σ (the recall that a step adds) × (its precision), as scikit-learn defines it."""
        return float(np.diff(self.tp) @ (self.tp[1:] / self.acted[1:])) / self.positives

    def gain_at(self, shares: Array) -> Array:
        """The share of positives among the top shares of rows, crossing ties in a straight line."""
        return ratio(np.interp(shares * self.total, self.acted, self.tp), self.positives)
