"""Points and bands on a case's curves, which several diagnostics share."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ...decision.rules import EXPECTED_GAIN
from ...phrases import number
from ...stats.arrays import Array
from ...stats.bootstrap import SHARE
from ...stats.thresholds import Counts
from .case import Case
from .drawing import RULE_TITLES, Mark

Quantity = Callable[[Counts], Array]
SHARES = np.arange(1, 101) / 100


def rule_points(case: Case, x: Quantity, y: Quantity) -> list[Mark]:
    """Where each cutoff in use falls on a curve. One on expected gain ranks the rows anew, so it lies off it."""
    points = []
    for name, rule in case.rules.items():
        if (applied := case.applied_cutoff(rule, case.setup.test)) is not None:
            counts = case.counts(name)
            cutoff = ", by gain" if rule.ranks_by == EXPECTED_GAIN else f" ({number(applied, 2)})"
            points.append(Mark(rule=name, label=RULE_TITLES[name] + cutoff, x=float(x(counts)), y=float(y(counts))))
    return points


def band(case: Case, quantity: Quantity) -> tuple[Array, Array]:
    """The interval of a share, such as precision, at each step of the case's curve."""
    return case.bootstrap.interval(quantity(case.curve.resampled), SHARE)


def band_at(case: Case, x: Quantity, y: Quantity, at: Array) -> tuple[Array, Array]:
    """The interval of the share y where x takes the given values."""
    resampled = case.curve.resampled
    curves = np.array([np.interp(at, xs, ys) for xs, ys in zip(x(resampled), y(resampled), strict=True)])
    return case.bootstrap.interval(curves, SHARE)


def small_capacity(case: Case) -> float | None:
    """The capacity, if it lies below the first of the usual steps."""
    capacity = case.settings.decision.largest_share
    return capacity if capacity and capacity < SHARES[0] else None


def gains_table(case: Case) -> pd.DataFrame:
    """Gain and lift in steps of 1%, with the gain's interval. A capacity below 1% adds finer steps around it."""
    shares = SHARES
    if capacity := small_capacity(case):
        finer = capacity * np.array([0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 20, 50])
        shares = np.append(finer[finer < 0.99 * SHARES[0]], SHARES)
    gain = case.thresholds.gain_at(shares)
    low, high = band_at(case, Counts.share, Counts.recall, shares)
    counts = {"rows": shares * case.thresholds.total, "positives": gain * case.thresholds.positives}
    return pd.DataFrame({"share": shares, "gain": gain, "lift": gain / shares, "low": low, "high": high, **counts})
