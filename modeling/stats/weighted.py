"""scikit-learn's usual metrics under many row weightings at once: the bootstrap's fast path."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn import metrics

from .arrays import Array, ratio
from .bootstrap import running_totals, weighted_means
from .thresholds import Thresholds

RowValues = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Counts:
    """Confusion counts, one of each per weighting."""

    tp: Array
    fp: Array
    fn: Array
    tn: Array

    @classmethod
    def of(cls, actual: Array, acted: Array) -> "Counts":
        tp, fp = acted[actual == 1].sum(), acted[actual == 0].sum()
        return cls(*map(np.asarray, (tp, fp, (actual == 1).sum() - tp, (actual == 0).sum() - fp)))

    @property
    def rows(self) -> Array:
        return np.asarray(self.tp + self.fp + self.fn + self.tn)

    def share(self) -> Array:
        return ratio(self.tp + self.fp, self.rows)

    def precision(self) -> Array:
        return ratio(self.tp, self.tp + self.fp)

    def recall(self) -> Array:
        return ratio(self.tp, self.tp + self.fn)

    def fpr(self) -> Array:
        return ratio(self.fp, self.fp + self.tn)

    def fnr(self) -> Array:
        return ratio(self.fn, self.tp + self.fn)

    def lift(self) -> Array:
        return ratio(self.recall(), self.share())

    def f1(self) -> Array:
        return ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    def jaccard(self) -> Array:
        return ratio(self.tp, self.tp + self.fp + self.fn)

    def accuracy(self) -> Array:
        return ratio(self.tp + self.tn, self.rows)

    def balanced_accuracy(self) -> Array:
        return np.asarray((self.recall() + 1 - self.fpr()) / 2)

    def matthews(self) -> Array:
        tp, fp, fn, tn = (count.astype(float) for count in (self.tp, self.fp, self.fn, self.tn))
        return ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))

    def kappa(self) -> Array:
        tp, fp, fn, tn = (count.astype(float) for count in (self.tp, self.fp, self.fn, self.tn))
        return ratio(2 * (tp * tn - fp * fn), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))


def log_losses(actual: Array, probability: Array) -> Array:
    floor = np.finfo(float).eps
    return np.asarray(-np.log(np.clip(np.where(actual == 1, probability, 1 - probability), floor, 1 - floor)))


def squared_errors(actual: Array, probability: Array) -> Array:
    return np.asarray((actual - probability) ** 2)


FROM_COUNTS: dict[Any, Callable[[Counts], Array]] = {
    metrics.precision_score: Counts.precision,
    metrics.recall_score: Counts.recall,
    metrics.f1_score: Counts.f1,
    metrics.jaccard_score: Counts.jaccard,
    metrics.accuracy_score: Counts.accuracy,
    metrics.balanced_accuracy_score: Counts.balanced_accuracy,
    metrics.matthews_corrcoef: Counts.matthews,
    metrics.cohen_kappa_score: Counts.kappa,
}
FROM_ROWS: dict[Any, RowValues] = {metrics.log_loss: log_losses, metrics.brier_score_loss: squared_errors}
FROM_RANKS = (metrics.roc_auc_score, metrics.average_precision_score)


def known_row_values(function: Any) -> RowValues | None:
    """The rows' values whose mean a metric is: scikit-learn's known ones, or a user's `per_row`."""
    known = next((values for metric, values in FROM_ROWS.items() if metric is function), None)
    return known or getattr(function, "per_row", None)


@dataclass(frozen=True)
class WeightedScores:
    """One model's rows, laid out so that any weighting of them costs a few passes."""

    actual: Array
    scores: Array
    thresholds: Thresholds

    @cached_property
    def _orders(self) -> tuple[Array, Array]:
        order = self.thresholds.order
        positive = self.actual[order] == 1
        return order[positive], order[~positive]

    def totals(self, weights: Array, steps: Array) -> tuple[Array, Array]:
        """The weighted true and false positives at the steps."""
        positives, negatives = self._orders
        return (
            running_totals(weights, positives, self.thresholds.tp[steps]),
            running_totals(weights, negatives, self.thresholds.fp[steps]),
        )

    def statistic(
        self, from_counts: Sequence[Any], from_rows: Sequence[RowValues], from_ranks: Sequence[Any], cutoff: float
    ) -> Callable[[Array], Array]:
        """A function from weights to these metrics, one column each, in the order of the arguments."""
        # AUC and average precision change only at steps that add a positive.
        rising = np.flatnonzero(np.diff(self.thresholds.tp)) + 1
        ends = [int(self.thresholds.step_at(cutoff)), len(self.thresholds.tp) - 1]
        positives, negatives = self._orders
        tp_counts = self.thresholds.tp[np.concatenate([[0], rising, ends])].astype(np.intp)
        fp_counts = self.thresholds.fp[np.concatenate([rising - 1, rising, ends])].astype(np.intp)
        row_values = np.array([values(self.actual, self.scores) for values in from_rows], dtype=float)

        def measure(weights: Array) -> Array:
            tp = running_totals(weights, positives, tp_counts).astype(float)
            fp = running_totals(weights, negatives, fp_counts).astype(float)
            counts = Counts(tp[:, -2], fp[:, -2], tp[:, -1] - tp[:, -2], fp[:, -1] - fp[:, -2])
            columns = [FROM_COUNTS[function](counts) for function in from_counts]
            if from_rows:
                columns += list(weighted_means(weights, row_values).T)
            found, added = tp[:, 1:-2], np.diff(tp[:, :-2], axis=1)
            above, at_or_above = fp[:, : len(rising)], fp[:, len(rising) : -2]
            pairs = tp[:, -1] * fp[:, -1]
            for function in from_ranks:
                if function is metrics.roc_auc_score:
                    columns.append(1 - ratio(np.einsum("bs,bs->b", added, above + at_or_above) / 2, pairs))
                else:
                    precision = found / np.maximum(found + at_or_above, 1)
                    columns.append(ratio(np.einsum("bs,bs->b", added, precision), tp[:, -1] * (pairs > 0)))
            return np.column_stack(columns)

        return measure
