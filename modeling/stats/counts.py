"""Confusion counts, and the metrics that follow from them."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, ratio, weighted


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
