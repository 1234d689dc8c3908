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
HALF, FALSE_ALARM_RATE = 0.5, 1e-4


@dataclass(frozen=True)
class Fall:
    """The rows from the time `start` on, and the positive rate `before` and `after` it."""

    start: float
    rows: int
    before: float
    after: float


def falling_away(times: Array, rows: Sample, expected: Array | None = None, left: float = HALF) -> Fall | None:
    """The clearest end of the rows that has at most `left` of the positives that the earlier rows lead one to expect.

    The test is the likelihood ratio of how the positives are shared between the two parts.

    Args:
        times: What puts the rows in order.
        rows: Their classes and weights.
        expected: Each row's chance, by which a change in who the rows are is allowed for. Default: all alike.
        left: The largest ratio of the end's rate to the earlier one.
    """
    found, due = weighted(rows.actual, rows.weights), weighted(np.ones(len(rows)), rows.weights)
    due, positives = due if expected is None else due * expected, np.flatnonzero(rows.actual == 1)
    if not len(positives) or not found.sum():
        return None
    evidence = Sampling(len(rows), rows.weights).within(positives).effective_units
    clearest, best = None, float(chi2.isf(FALSE_ALARM_RATE, 1))
    for start in np.unique(np.quantile(times, 1 - np.array(ENDS), method="higher")):
        end = times >= start
        got, owed = (own[end].sum() / own.sum() for own in (found, due))
        statistic = 2 * evidence * (rel_entr(got, owed) + rel_entr(1 - got, 1 - owed))
        if not end.all() and got * (1 - owed) <= left * owed * (1 - got) and statistic > best:
            before, after = (
                rows.sampling.within(own).mean(rows.actual[own]) for own in map(np.flatnonzero, (~end, end))
            )
            clearest, best = Fall(float(start), int(end.sum()), before, after), statistic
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
    within_gap, rest = rows.known_at > last, rows.without_columns().take(~late)
    if len(rest) and (fall := falling_away(rows.times[~late], rest)) and within_gap[rows.times >= fall.start].any():
        late |= rows.times >= fall.start if within_gap.all() else within_gap
    return np.asarray(late)
