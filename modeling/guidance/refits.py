"""Fit a model again in its folds on fewer rows or columns than it had."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..dataset.sample import Sample
from ..diagnostics.common.case import Case
from ..execution.cache import cache_key, joined_keys
from ..execution.pool import Task
from ..stats.arrays import Array
from ..training.fits import Candidate, FoldRows, SharedFold, sample_key

# Folds are refitted until their held-out rows are this many, with this many of the rarer class.
ENOUGH_ROWS, ENOUGH_OF_A_CLASS = 5000, 500


@dataclass(frozen=True)
class Refits:
    """A cross-validated model's case on the training rows, and the `folds` to refit it in, by number."""

    case: Case
    train: Sample
    rows_key: str | None
    folds: list[int]

    @classmethod
    def of(cls, case: Case) -> "Refits":
        holdout, chosen = case.setup.holdout, list[int]()
        assert holdout.train is not None
        counts = np.zeros(2, dtype=int)
        # Last fold first: in a forward split it is most like the test.
        for place, fold in reversed(list(enumerate(holdout.folds))):
            if counts.sum() < ENOUGH_ROWS or counts.min() < ENOUGH_OF_A_CLASS:
                chosen.append(place)
                counts += np.bincount(holdout.train.actual[fold.held_out], minlength=2)
        return cls(case, holdout.train.for_fitting(with_texts=True), sample_key(holdout.train), chosen)

    @property
    def winner(self) -> Candidate:
        assert self.case.model and self.case.model.candidate
        return self.case.model.candidate.as_searched

    def task(
        self,
        candidate: Candidate,
        fold_number: int,
        what: str,
        alter: Callable[[FoldRows], FoldRows],
        same_rows: bool = False,
    ) -> Task:
        """Fit on a fold's altered rows, and give the probabilities of its held-out rows. `what` says how, in full.

        Texts' scores are learnt afresh, unless they come from the `same_rows` as before.
        """
        fold, train = self.case.setup.holdout.folds[fold_number], self.train.for_fitting(with_texts=not same_rows)

        def make_rows() -> FoldRows:
            return alter(FoldRows(train.take(fold.fit), train.take(fold.held_out)))

        key = joined_keys(self.rows_key, cache_key(fold, what))
        label = f"fold {fold_number + 1}, {what:.60}"
        return candidate.predict_task(SharedFold(label, key, make_rows, train.texts is not None))

    def scores(self, by_fold: Sequence[Array]) -> Array:
        """The refits' scores in their places among the training rows."""
        scores = np.full(len(self.train), np.nan)
        for fold, own in zip(self.folds, by_fold, strict=True):
            scores[self.case.setup.holdout.folds[fold].held_out] = own
        return scores
