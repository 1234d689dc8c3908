"""Profit per row of the whole set as you act on more rows, best first. The marked cutoff was not chosen on
these rows, so it may miss their peak.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..decision.rules import EXPECTED_GAIN, PROFIT, room
from ..phrases import percent
from ..stats.arrays import Array
from ..stats.bootstrap import percentile_interval, running_totals, weighted_means
from ..stats.thresholds import CURVE_STEPS, Thresholds
from . import _drawing as drawing
from ._case import Case
from ._form import with_finding

TITLE = "Profit curve"
NO_PAYOFFS = "decision.payoff is not set"


def compute(case: Case) -> pd.DataFrame | str:
    if case.payoffs is None:
        return NO_PAYOFFS
    rule, rows = case.rules[PROFIT], len(case.actual)
    ranked = case.thresholds
    if rule.ranks_by == EXPECTED_GAIN:
        ranked = Thresholds.of(case.actual, rule.ranking(case.scores, case.payoffs))
    gain, base = (case.payoffs.gain_from_acting(case.actual), case.payoffs.if_left_alone(case.actual).astype(float))
    profit = base.mean() + ranked.cumulate(gain) / rows
    allowed = ranked.acted <= room(rule.capacity, rows)
    steps = np.union1d(ranked.thinned(CURVE_STEPS - 5), [profit.argmax(), profit[allowed].argmax()])
    acted, ranked_gain = ranked.acted[steps], gain[ranked.order]

    def resampled(weights: Array) -> Array:
        totals = running_totals(weights, ranked.order, acted, ranked_gain) / weights.sum(axis=1)[:, None]
        return np.asarray(totals + weighted_means(weights, base[None]))

    low, high = percentile_interval(case.curve_bootstrap.apply(resampled))
    cutoff = np.where(steps == 0, np.nan, ranked.cutoff[steps])
    table = pd.DataFrame({"share": acted / rows, "cutoff": cutoff, "profit": profit[steps], "low": low, "high": high})
    share, earned = (float(case.acts[PROFIT].mean()), float(case.payoffs.earned(case.actual, case.acts[PROFIT]).mean()))
    whom = f"the top {percent(share)}" if share else "nobody"
    finding = f"Acting on {whom} earns {case.words.money(earned)} per {case.words.row}"
    marks = [(PROFIT, "Chosen cutoff", share, earned)]
    return with_finding(table, finding, capacity=rule.capacity, by_gain=rule.ranks_by == EXPECTED_GAIN, marks=marks)


def draw(table: pd.DataFrame, ax: Axes) -> None:
    drawing.curve(ax, table, "share", "profit")
    frame(table, ax)
    drawing.rule_marks(ax, table.attrs["marks"])


def frame(table: pd.DataFrame, ax: Axes) -> None:
    words = table.attrs["words"]
    drawing.baseline(ax, [0, 1], table["profit"].iloc[[0, -1]], "At random")
    drawing.baseline(ax, [0, 1], table["profit"].iloc[[0, 0]], "Nobody", ":")
    if capacity := table.attrs["capacity"]:
        ax.axvspan(capacity, 1, color=drawing.GREY, alpha=0.13, linewidth=0, label="Over capacity")
    order = ", by expected gain" if table.attrs["by_gain"] else ""
    unit = f" ({words.currency})" if words.currency else ""
    ax.set(xlim=(0, 1), xlabel=f"Share of {words.rows} acted on{order}", ylabel=f"Profit per {words.row}{unit}")
    drawing.percent_axes(ax, "x")
