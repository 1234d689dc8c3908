"""The threshold table: one sort of the scores, behind every curve and ranking statistic."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, ratio

CURVE_STEPS = 1000


@dataclass(frozen=True)
class Thresholds:
    """The counts from acting on every row that scores at or above each distinct score.

    Step 0 acts on nobody, at an infinite cutoff, and the last step on everybody. Tied rows share a step.
    """

    order: Array
    cutoff: Array
    tp: Array
    fp: Array

    @classmethod
    def of(cls, actual: Array, scores: Array) -> "Thresholds":
        order = np.argsort(-scores, kind="stable")
        ranked = scores[order]
        ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True)[: len(ranked)])
        tp = np.cumsum(actual[order], dtype=np.int32)[ends]
        return cls(
            order,
            np.insert(ranked[ends].astype(float), 0, np.inf),
            np.insert(tp, 0, 0),
            np.insert((ends + 1).astype(np.int32) - tp, 0, 0),
        )

    @property
    def rows(self) -> int:
        return len(self.order)

    @property
    def positives(self) -> int:
        return int(self.tp[-1])

    @property
    def negatives(self) -> int:
        return int(self.fp[-1])

    @property
    def acted(self) -> Array:
        return np.asarray(self.tp + self.fp)

    @property
    def separation(self) -> Array:
        """TPR − FPR at each step, times positives × negatives, so that equal steps are exactly equal."""
        return self.tp.astype(np.int64) * self.negatives - self.fp.astype(np.int64) * self.positives

    def step_at(self, cutoff: float | Array) -> Array:
        """The step that acts on the rows at or above the cutoff."""
        return np.asarray(len(self.cutoff) - 1 - np.searchsorted(self.cutoff[::-1], cutoff, side="left"))

    def cumulate(self, values: Array) -> Array:
        """The sum of the rows' values over those acted on at each step."""
        return np.asarray(np.insert(np.cumsum(values[self.order], dtype=float), 0, 0)[self.acted])

    def thinned(self, most: int = CURVE_STEPS) -> Array:
        """About `most` steps, evenly spread along the ROC curve, with both ends of every long tie."""
        if len(self.cutoff) <= most:
            return np.arange(len(self.cutoff))
        path = self.tp / max(self.positives, 1) + self.fp / max(self.negatives, 1)
        marks = np.linspace(0, path[-1], most - 1)
        steps = np.unique(np.searchsorted(path, marks[1:]))
        long_ties = steps[path[steps] - path[steps - 1] > 2 * marks[1]]
        return np.unique(np.concatenate([[0], steps, long_ties - 1]))

    def pairs(self) -> tuple[int, int, int]:
        """Concordant, discordant and tied positive-negative pairs."""
        new_positives = np.diff(self.tp).astype(np.int64)
        discordant = int(new_positives @ self.fp[:-1])
        tied = int(new_positives @ np.diff(self.fp))
        return self.positives * self.negatives - discordant - tied, discordant, tied

    def auc(self) -> float:
        concordant, _, tied = self.pairs()
        return float(ratio(concordant + tied / 2, float(self.positives * self.negatives)))

    def gain_at(self, shares: Array) -> Array:
        """The share of positives among the top shares of rows, crossing ties in a straight line."""
        return ratio(np.interp(shares * self.rows, self.acted, self.tp), self.positives)
