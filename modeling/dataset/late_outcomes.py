"""The latest rows of a table, whose outcomes may not be in yet and so read as negatives."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import rel_entr
from scipy.stats import chi2

from ..reading.dates import days_of
from ..stats.arrays import Array, weighted
from ..stats.sampling import Sampling
from .sample import Sample

LATE_OUTCOMES = "late_outcomes"
# The shares of the rows that are tried as the table's end.
ENDS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)
FALSE_ALARM_RATE = 1e-4


@dataclass(frozen=True)
class Fall:
    """The rows from the time `start` on, and the positive rate `before` and `after` it."""

    start: float
    rows: int
    before: float
    after: float


def falling_away(times: Array, rows: Sample, expected: Array | None = None, left: float = 0.5) -> Fall | None:
    """The clearest end of the rows that has at most `left` of the positives that the earlier rows lead one to expect.

    The test is the likelihood ratio of how the positives are shared between the two parts.

    Args:
        times: What puts the rows in order.
        rows: Their classes and weights.
        expected: Each row's chance, by which a change in who the rows are is allowed for. Default: all alike.
        left: The largest ratio of the end's rate to the earlier one.
    """
    found = weighted(rows.actual, rows.weights)
    due = weighted(np.ones(len(rows)) if expected is None else expected, rows.weights)
    positives = np.flatnonzero(rows.actual == 1)
    if not len(positives) or not found.sum():
        return None

    def rate(chosen: Array) -> float:
        return rows.sampling.within(np.flatnonzero(chosen)).mean(rows.actual[chosen])

    evidence = Sampling(len(rows), rows.weights).within(positives).effective_units
    clearest, best = None, float(chi2.isf(FALSE_ALARM_RATE, 1))
    for start in np.unique(np.quantile(times, 1 - np.array(ENDS), method="higher")):
        end = times >= start
        # The end's share of the positives, and the share that it should have.
        got, owed = found[end].sum() / found.sum(), due[end].sum() / due.sum()
        statistic = 2 * evidence * (rel_entr(got, owed) + rel_entr(1 - got, 1 - owed))
        is_low = got * (1 - owed) <= left * owed * (1 - got)
        if not end.all() and is_low and statistic > best:
            clearest, best = Fall(float(start), int(end.sum()), rate(~end), rate(end)), statistic
    return clearest


def not_yet_known(rows: Sample, are_dates: bool) -> Array:
    """The rows whose outcome is, by `split.gap`, not in yet.

    A table does not say when it was exported. That was today at the latest and, if its rate falls away within
    the gap of its last time, may have been at that time.
    """
    if rows.times is None or rows.known_at is None:
        return np.zeros(len(rows), dtype=bool)
    last, today = rows.times.max(), days_of(pd.Series([pd.Timestamp.now().ceil("D")]))[0]
    late = rows.known_at > (today if are_dates and last <= today else np.inf)
    rest = rows.without_columns().take(~late)
    if len(rest) and (fall := falling_away(rows.times[~late], rest)):
        within_gap, fallen = rows.known_at > last, rows.times >= fall.start
        if within_gap[fallen].any():
            # A gap that spans the whole table would leave no rows, so then only the fall counts.
            late |= fallen if within_gap.all() else within_gap
    return np.asarray(late)
