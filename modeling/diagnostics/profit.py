"""Profit per row of the whole set as you act on more rows, best first. The marked cutoff was not chosen on
these rows, so it may miss their peak.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..decision.rules import EXPECTED_GAIN, PROFIT, room
from ..phrases import percent
from ..stats.arrays import Array
from ..stats.bootstrap import running_totals, weighted_means
from ..stats.thresholds import CURVE_STEPS, Thresholds
from .common import drawing
from .common.case import Case
from .common.definition import RULES, DiagnosticResult, Facts, with_headline

TITLE = "Profit curve"
READS = RULES
NO_PAYOFFS = "decision.payoff is not set"


def compute(case: Case) -> DiagnosticResult | str:
    if case.payoffs is None:
        return NO_PAYOFFS
    rule, sampling = case.rules[PROFIT], case.sampling
    ranked, by_gain = case.thresholds, rule.ranks_by == EXPECTED_GAIN
    if by_gain:
        ranked = Thresholds.of(case.actual, rule.ranking(case.scores, case.payoffs), case.weights)
    gain = case.payoffs.gain_from_acting(case.actual)
    base = case.payoffs.if_left_alone(case.actual).astype(float)
    profit = sampling.mean(base) + ranked.cumulate(gain) / ranked.total
    allowed = ranked.acted <= room(rule.capacity, ranked.total)
    steps = np.union1d(ranked.thinned(CURVE_STEPS - 5), [profit.argmax(), profit[allowed].argmax()])
    acted_rows, ranked_gain = ranked.acted_rows[steps], gain[ranked.order]

    def resampled(weights: Array) -> Array:
        gained = running_totals(weights, ranked.order, ranked_gain).take(acted_rows, axis=1)
        return np.asarray(gained / weights.sum(axis=1)[:, None] + weighted_means(weights, base[None]))

    low, high = case.bootstrap.interval(case.curve_bootstrap.apply(resampled))
    shares = ranked.acted[steps] / ranked.total
    cutoff = np.where(steps == 0, np.nan, ranked.cutoff[steps])
    table = pd.DataFrame({"share": shares, "cutoff": cutoff, "profit": profit[steps], "low": low, "high": high})
    share = sampling.mean(case.acts[PROFIT])
    earned = sampling.mean(case.payoffs.earned(case.actual, case.acts[PROFIT]))
    whom = f"the top {percent(share)}" if share else "nobody"
    headline = f"Acting on {whom} earns {case.words.money(earned)} per {case.words.row}"
    if share and (alone := sampling.mean(base)):
        headline += f", against {case.words.money(alone)} for doing nothing"
    marks = [drawing.Mark(rule=PROFIT, label="Chosen cutoff", x=share, y=earned)]
    return with_headline(table, headline, key_figure=earned, capacity=rule.capacity, by_gain=by_gain, marks=marks)


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    drawing.curve(ax, table, facts, "share", "profit")
    frame(table, facts, ax)
    drawing.rule_marks(ax, facts["marks"])


def frame(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    words = facts.words
    drawing.baseline(ax, [0, 1], table["profit"].iloc[[0, -1]], "At random")
    drawing.baseline(ax, [0, 1], table["profit"].iloc[[0, 0]], "Nobody", ":")
    if capacity := facts["capacity"]:
        ax.axvspan(capacity, 1, color=drawing.GREY, alpha=0.13, linewidth=0, label="Over capacity")
    order = ", by expected gain" if facts["by_gain"] else ""
    unit = f" ({words.currency})" if words.currency else ""
    ax.set(xlim=(0, 1), xlabel=f"Share of {words.rows} acted on{order}", ylabel=f"Profit per {words.row}{unit}")
    drawing.percent_axes(ax, "x")
