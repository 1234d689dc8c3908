"""Set two models' out-of-fold scores against each other, on the same folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..diagnostics.common.make_case import fold_values
from ..diagnostics.common.setup import EvaluationSetup
from ..phrases import interval, number
from ..stats.arrays import Array
from ..stats.measure import measure
from ..stats.sampling import Estimate

RESAMPLES = 200
# Each row also trains the other folds' fits. For two models that are nearly alike, that doubles the variance of
# their difference, which no resampling of the scores can show. docs/validity.md has how often this errs.
WIDENING = np.sqrt(2)


@dataclass(frozen=True)
class Change:
    """The primary metric's mean over folds `before` and `after`, and the `gain`, which is positive if it got better."""

    before: float
    after: float
    gain: Estimate

    @property
    def is_clear(self) -> bool:
        return self.gain.low > 0 or self.gain.high < 0

    @property
    def in_words(self) -> str:
        gain = self.gain
        if gain.value < 0:
            return f"a cost of {number(-gain.value, 4)} ({interval(-gain.high, -gain.low, 4)})"
        return f"a gain of {number(gain.value, 4)} ({interval(gain.low, gain.high, 4)})"


def paired_change(setup: EvaluationSetup, before: Array, after: Array, folds: Sequence[int] | None = None) -> Change:
    """Compare two scores of each training row, over some folds or all, with a paired bootstrap of their rows."""
    assert setup.holdout.train is not None
    chosen = setup.holdout.folds if folds is None else [setup.holdout.folds[fold] for fold in folds]
    held_out, metric = np.concatenate([fold.held_out for fold in chosen]), setup.primary
    rows, cutoff = setup.holdout.train.without_columns().take(held_out), setup.settings.decision.fixed_cutoff
    bootstrap = replace(setup.bootstrap, sampling=replace(rows.sampling, widening=WIDENING), resamples=RESAMPLES)
    first, second = (
        measure([metric], rows.actual, scores[held_out], cutoff, rows.weights, bootstrap)[metric.name].resampled
        for scores in (before, after)
    )
    on_folds = replace(setup, holdout=replace(setup.holdout, folds=chosen))
    start, end = (float(fold_values(on_folds, scores, [metric]).to_numpy().mean()) for scores in (before, after))
    return Change(
        start, end, rows.sampling.estimate(metric.sign * (end - start), bootstrap.standard_error(second - first))
    )
