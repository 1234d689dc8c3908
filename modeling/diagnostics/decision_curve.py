"""Net benefit at each risk you might think worth acting on. The model is of use where it lies above both acting
on all and on none.

Net benefit at the cutoff t is TP/n − FP/n × t / (1 − t) (Vickers and Elkin 2006).
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..phrases import percent
from ..stats.arrays import Array
from ..stats.measure import NOT_PROBABILITIES
from ..stats.thresholds import Counts
from .common import drawing
from .common.case import PERCENT_CUTOFFS, Case
from .common.definition import RULES, DiagnosticResult, Facts, with_headline

READS = RULES


def compute(case: Case) -> DiagnosticResult | str:
    if not case.probabilities:
        return NOT_PROBABILITIES
    odds = PERCENT_CUTOFFS / (1 - PERCENT_CUTOFFS)
    at = np.searchsorted(case.curve.steps, case.thresholds.step_at(PERCENT_CUTOFFS))

    def net_benefit(counts: Counts) -> Array:
        return np.asarray((counts.tp[..., at] - counts.fp[..., at] * odds) / counts.rows[..., at])

    benefit, act_on_all = net_benefit(case.curve.counts), case.rate - (1 - case.rate) * odds
    low, high = case.bootstrap.interval(net_benefit(case.curve.resampled))
    table = pd.DataFrame(
        {
            "cutoff": PERCENT_CUTOFFS,
            "net_benefit": benefit,
            "low": low,
            "high": high,
            "act_on_all": act_on_all,
            "act_on_none": 0.0,
        }
    )
    better = np.flatnonzero(benefit > np.maximum(act_on_all, 0) + 1e-12)
    headline = "At no cutoff does the model beat acting on all or on none"
    if len(better):
        longest = max(np.split(better, np.flatnonzero(np.diff(better) > 1) + 1), key=len)
        first, last = (percent(cutoff) for cutoff in PERCENT_CUTOFFS[longest[[0, -1]]])
        span = f"a cutoff of {first}" if first == last else f"cutoffs from {first} to {last}"
        headline = f"The model is ahead of acting on all or on none at {span}"
    return with_headline(table, headline, rate=case.rate)


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    rate = facts["rate"]
    drawing.curve(ax, table, facts, "cutoff", "net_benefit")
    drawing.baseline(ax, table["cutoff"], table["act_on_all"], "Act on all")
    drawing.baseline(ax, table["cutoff"], table["act_on_none"], "Act on none", ":")
    top = 1.05 * max(rate, table["high"].max())
    ax.set(
        xlim=(0, 1),
        ylim=(-0.25 * top, top),
        xlabel=f"Risk of {facts.words.outcome} worth acting on",
        ylabel="Net benefit",
    )
    drawing.percent_axes(ax, "x")
