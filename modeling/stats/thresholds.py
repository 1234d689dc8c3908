"""The confusion counts at one cutoff, and at every cutoff from one sort of the scores."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .arrays import Array, ratio, weighted

CURVE_STEPS = 1000


@dataclass(frozen=True)
class Counts:
    """The weight of the true and false positives and negatives: single numbers, or one per cutoff or resample.

    Each metric has the counts' shape, and is NaN where its denominator is zero. The definitions are
    those of scikit-learn's functions of the same names.
    """

    tp: Array
    fp: Array
    fn: Array
    tn: Array

    @classmethod
    def of(cls, actual: Array, acted: Array, weights: Array | None = None) -> "Counts":
        """Count the rows by their class, and by whether they are acted on. `acted` may be a fraction."""
        positive, acted = actual == 1, weighted(acted, weights)
        tp, fp = acted[positive].sum(), acted[~positive].sum()
        positives, negatives = weighted(positive, weights).sum(), weighted(~positive, weights).sum()
        fn, tn = np.maximum(positives - tp, 0), np.maximum(negatives - fp, 0)
        return cls(np.asarray(tp), np.asarray(fp), np.asarray(fn), np.asarray(tn))

    @classmethod
    def along(cls, tp: Array, fp: Array) -> "Counts":
        """The counts along a curve whose last step acts on everybody."""
        return cls(tp, fp, tp[..., -1:] - tp, fp[..., -1:] - fp)

    @property
    def acted(self) -> Array:
        return np.asarray(self.tp + self.fp)

    @property
    def rows(self) -> Array:
        return np.asarray(self.tp + self.fp + self.fn + self.tn)

    def share(self) -> Array:
        """(TP + FP) / all rows: the share acted on."""
        return ratio(self.acted, self.rows)

    def precision(self) -> Array:
        """TP / (TP + FP)."""
        return ratio(self.tp, self.acted)

    def recall(self) -> Array:
        """TP / (TP + FN): the true positive rate."""
        return ratio(self.tp, self.tp + self.fn)

    def fpr(self) -> Array:
        """FP / (FP + TN): the false positive rate."""
        return ratio(self.fp, self.fp + self.tn)

    def fnr(self) -> Array:
        """FN / (TP + FN): the false negative rate."""
        return ratio(self.fn, self.tp + self.fn)

    def lift(self) -> Array:
        """Recall / share acted on. Picking at random gives 1."""
        return ratio(self.recall(), self.share())

    def f1(self) -> Array:
        """2 TP / (2 TP + FP + FN): the harmonic mean of precision and recall."""
        return ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    def jaccard(self) -> Array:
        """TP / (TP + FP + FN)."""
        return ratio(self.tp, self.tp + self.fp + self.fn)

    def accuracy(self) -> Array:
        """(TP + TN) / all rows."""
        return ratio(self.tp + self.tn, self.rows)

    def balanced_accuracy(self) -> Array:
        """(TPR + 1 − FPR) / 2."""
        return np.asarray((self.recall() + 1 - self.fpr()) / 2)

    def matthews(self) -> Array:
        """(TP TN − FP FN) / √((TP + FP)(TP + FN)(TN + FP)(TN + FN)), from −1 to 1 (Matthews 1975)."""
        tp, fp, fn, tn = (count.astype(float) for count in (self.tp, self.fp, self.fn, self.tn))
        return ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))

    def kappa(self) -> Array:
        """2 (TP TN − FP FN) / ((TP + FP)(FP + TN) + (TP + FN)(FN + TN)), from −1 to 1 (Cohen 1960)."""
        tp, fp, fn, tn = (count.astype(float) for count in (self.tp, self.fp, self.fn, self.tn))
        return ratio(2 * (tp * tn - fp * fn), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))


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
