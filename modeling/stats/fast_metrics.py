"""scikit-learn's usual metrics under many row weightings at once: the bootstrap's fast path."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn import metrics

from .arrays import Array, ratio
from .bootstrap import running_totals, weighted_means
from .thresholds import Counts, Thresholds

RowValues = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Rises:
    """The steps that add a positive, where alone a ranking metric changes. Each array has a row per weighting."""

    # The positives that the step adds, and all those found so far.
    added: Array
    found: Array
    negatives_above: Array
    negatives_at_or_above: Array
    positives: Array
    negatives: Array

    def roc_auc(self) -> Array:
        """1 − (discordant + tied / 2) / all pairs."""
        lost = np.einsum("bs,bs->b", self.added, self.negatives_above + self.negatives_at_or_above) / 2
        return 1 - ratio(lost, self.positives * self.negatives)

    def average_precision(self) -> Array:
        """Σ (the recall that a step adds) × (its precision). It is undefined without both classes."""
        precision = self.found / np.maximum(self.found + self.negatives_at_or_above, np.finfo(float).tiny)
        return ratio(np.einsum("bs,bs->b", self.added, precision), np.where(self.negatives > 0, self.positives, 0))


def log_losses(actual: Array, probability: Array) -> Array:
    """−ln(the probability given to the row's own class), clipped as scikit-learn does."""
    floor = np.finfo(float).eps
    return np.asarray(-np.log(np.clip(np.where(actual == 1, probability, 1 - probability), floor, 1 - floor)))


def squared_errors(actual: Array, probability: Array) -> Array:
    """(class − probability)², whose mean is the Brier score (Brier 1950)."""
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
FROM_RANKS: dict[Any, Callable[[Rises], Array]] = {
    metrics.roc_auc_score: Rises.roc_auc,
    metrics.average_precision_score: Rises.average_precision,
}


def known_row_values(function: Any) -> RowValues | None:
    """The rows' values whose mean a metric is: scikit-learn's known ones, or a user's `per_row`."""
    known = next((values for metric, values in FROM_ROWS.items() if metric is function), None)
    return known or getattr(function, "per_row", None)


@dataclass(frozen=True)
class RankedRows:
    """One model's rows, laid out so that any weighting of them costs a few passes."""

    actual: Array
    scores: Array
    thresholds: Thresholds

    @cached_property
    def _positives_in_order(self) -> Array:
        order = self.thresholds.order
        return np.asarray(order[self.actual[order] == 1])

    @cached_property
    def _negatives_in_order(self) -> Array:
        order = self.thresholds.order
        return np.asarray(order[self.actual[order] == 0])

    def totals(self, weights: Array, steps: Array) -> tuple[Array, Array]:
        """The true and false positives at the steps, with a row for each row of `weights`."""
        tp = running_totals(weights, self._positives_in_order)
        fp = running_totals(weights, self._negatives_in_order)
        return _at(tp, self.thresholds.positive_rows[steps]), _at(fp, self.thresholds.negative_rows[steps])

    def statistic(
        self, from_counts: Sequence[Any], from_rows: Sequence[RowValues], from_ranks: Sequence[Any], cutoff: float
    ) -> Callable[[Array], Array]:
        """A function from weightings to these metrics: a row per weighting, and a column per metric in order."""
        positive_rows, negative_rows = self.thresholds.positive_rows, self.thresholds.negative_rows
        rising = np.flatnonzero(np.diff(positive_rows)) + 1
        # Indexes of the platform's own width spare `take` a conversion in every batch.
        found_rows, above_rows, at_or_above_rows = (
            rows.astype(np.intp) for rows in (positive_rows[rising], negative_rows[rising - 1], negative_rows[rising])
        )
        at_cutoff = int(self.thresholds.step_at(cutoff))
        row_values = np.array([values(self.actual, self.scores) for values in from_rows], dtype=float)
        positives_in_order, negatives_in_order = self._positives_in_order, self._negatives_in_order

        def measure(weights: Array) -> Array:
            running_tp = running_totals(weights, positives_in_order)
            running_fp = running_totals(weights, negatives_in_order)
            positives, negatives = running_tp[:, -1].astype(float), running_fp[:, -1].astype(float)
            tp, fp = running_tp[:, positive_rows[at_cutoff]], running_fp[:, negative_rows[at_cutoff]]
            counts = Counts(tp.astype(float), fp.astype(float), positives - tp, negatives - fp)
            columns = [FROM_COUNTS[function](counts) for function in from_counts]
            if from_rows:
                columns += list(weighted_means(weights, row_values).T)
            if from_ranks:
                found = _at(running_tp, found_rows).astype(float)
                rises = Rises(
                    added=np.diff(found, axis=1, prepend=0),
                    found=found,
                    negatives_above=_at(running_fp, above_rows).astype(float),
                    negatives_at_or_above=_at(running_fp, at_or_above_rows).astype(float),
                    positives=positives,
                    negatives=negatives,
                )
                columns += [FROM_RANKS[function](rises) for function in from_ranks]
            return np.column_stack(columns)

        return measure


def _at(running: Array, rows: Array) -> Array:
    return running.take(rows, axis=1)
