"""The effect of acting, from rows that were acted on or held back at random."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import norm

from .arrays import Array
from .calibration import reliability
from .sampling import Z_95, Sampling

# An effect of this many standard errors is shown four times in five: z₀.₉₇₅ + z₀.₈.
ERRORS_TO_SHOW = Z_95 + float(norm.ppf(0.8))
# With fewer on either side, one or two outcomes would decide whether acting worked.
FEWEST_ROWS = 10


@dataclass(frozen=True)
class Effect:
    """The treated rate less the control rate, and its 95% interval. What is undefined is NaN."""

    treated_rows: int
    control_rows: int
    treated_rate: float = np.nan
    control_rate: float = np.nan
    effect: float = np.nan
    low: float = np.nan
    high: float = np.nan

    @property
    def is_clear(self) -> bool:
        return self.low > 0 or self.high < 0

    @property
    def too_few_rows(self) -> bool:
        return min(self.treated_rows, self.control_rows) < FEWEST_ROWS


def effect_of_acting(actual: Array, treated: Array, sampling: Sampling) -> Effect:
    """The difference of two rates, with the interval that joins their Wilson intervals (Newcombe 1998, method 10).

    low = effect − √((treated − its low)² + (control's high − control)²), and high likewise. Weights and groups
    widen each rate's interval as in `reliability`.

    Args:
        actual: The classes of the rows that the decision chose.
        treated: Which of them were acted on. The others are the control group.
        sampling: Their weights and groups.
    """
    treated_rows, control_rows = int(treated.sum()), int((~treated).sum())
    if not (treated_rows and control_rows):
        return Effect(treated_rows, control_rows)
    control, acted = reliability(actual, np.zeros(len(actual)), treated.astype(int), sampling).itertuples()
    effect = acted.observed_rate - control.observed_rate
    low = effect - np.hypot(acted.observed_rate - acted.low, control.high - control.observed_rate)
    high = effect + np.hypot(acted.high - acted.observed_rate, control.observed_rate - control.low)
    arms = [np.flatnonzero(arm) for arm in (treated, ~treated)]
    if any(len(arm) < FEWEST_ROWS or sampling.within(arm).shortage for arm in arms):
        low = high = np.nan
    return Effect(treated_rows, control_rows, acted.observed_rate, control.observed_rate, effect, low, high)


def smallest_effect(rate: float, treated: float, control: float) -> float:
    """The effect that groups of these sizes show four times in five."""
    return float(ERRORS_TO_SHOW * np.sqrt(rate * (1 - rate) * (1 / treated + 1 / control)))
