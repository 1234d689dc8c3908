"""Set two models' out-of-fold scores against each other, on the same folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..diagnostics.common.make_case import fold_values
from ..diagnostics.common.setup import EvaluationSetup
from ..phrases import number
from ..stats.arrays import Array
from ..stats.measure import measure
from ..stats.sampling import Estimate

RESAMPLES = 200
# Each row also trains the other folds' fits. For two models that are nearly alike, that can double the variance of
# their difference, which no resampling of the scores can show. docs/validity.md has how often this errs.
WIDENING = np.sqrt(2)


@dataclass(frozen=True)
class Change:
    """The primary metric's mean over folds `before` and `after`, and the `gain`, which is positive if it got better."""

    before: float
    after: float
    gain: Estimate

    @property
    def in_words(self) -> str:
        """Such as "from 0.4179 to 0.4140, a gain of 0.0039 (0.0020 to 0.0061)"."""
        # A rare outcome's losses are small, and need more places.
        digits, gain = 4 if abs(self.before) >= 0.05 else 6, self.gain
        word, sizes = ("gain", [gain.value, gain.low, gain.high])
        if gain.value < 0:
            word, sizes = ("cost", [-gain.value, -gain.high, -gain.low])
        # Adding 0 turns −0 into 0.
        before, after, size, low, high = (
            number(round(own, digits) + 0, digits) for own in (self.before, self.after, *sizes)
        )
        return f"from {before} to {after}, a {word} of {size} ({low} to {high})"


def paired_change(
    setup: EvaluationSetup,
    before: Array,
    after: Array,
    folds: Sequence[int] | None = None,
    cutoff_before: float | None = None,
) -> Change:
    """Compare two scores of each training row, over some folds or all, with a paired bootstrap of their rows.

    `cutoff_before` is the `decision.cutoff` of the scores `before`, if they had another.
    """
    assert setup.holdout.train is not None
    chosen = setup.holdout.folds if folds is None else [setup.holdout.folds[fold] for fold in folds]
    held_out, metric = np.concatenate([fold.held_out for fold in chosen]), setup.primary
    rows = setup.holdout.train.without_columns().take(held_out)
    bootstrap = replace(setup.bootstrap, sampling=replace(rows.sampling, widening=WIDENING), resamples=RESAMPLES)

    def measured(scores: Array, cutoff: float) -> tuple[float, Array]:
        settings = setup.settings.changed(decision={"cutoff": cutoff})
        on_folds = replace(setup, settings=settings, holdout=replace(setup.holdout, folds=chosen))
        pooled = measure([metric], rows.actual, scores[held_out], cutoff, rows.weights, bootstrap)[metric.name]
        return float(fold_values(on_folds, scores, [metric]).to_numpy().mean()), pooled.resampled

    cutoff = setup.settings.decision.fixed_cutoff
    start, first = measured(before, cutoff if cutoff_before is None else cutoff_before)
    end, second = measured(after, cutoff)
    gain = rows.sampling.estimate(metric.sign * (end - start), bootstrap.standard_error(second - first))
    return Change(start, end, gain)
