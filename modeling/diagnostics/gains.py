"""The share of all positives that you reach by acting on the top share of rows. The diagonal is picking at random."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..phrases import capitalised, percent
from ..stats.thresholds import Counts
from .common import drawing
from .common.case import Case
from .common.curves import gains_table, rule_points, small_capacity
from .common.definition import RULES, DiagnosticResult, Facts, with_headline

TITLE = "Cumulative gains"
READS = RULES
KEY_SHARE = 0.2


def compute(case: Case) -> DiagnosticResult:
    table = gains_table(case)
    gain = float(case.thresholds.gain_at(np.array(KEY_SHARE)))
    headline = f"The top {percent(KEY_SHARE)} of {case.words.rows} hold {percent(gain)} of {case.words.positives}"
    if capacity := small_capacity(case):
        headline += (
            f", and the top {percent(capacity)} hold {percent(float(case.thresholds.gain_at(np.array(capacity))))}"
        )
    marks = rule_points(case, Counts.share, Counts.recall)
    return with_headline(table, headline, key_figure=gain, rate=case.rate, marks=marks)


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    from_zero = table.reindex(range(-1, len(table)), fill_value=0)
    drawing.curve(ax, from_zero, facts, "share", "gain")
    frame(table, facts, ax)
    drawing.baseline(ax, [0, facts["rate"], 1], [0, 1, 1], "Perfect", ":")
    drawing.rule_marks(ax, facts["marks"])


def frame(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    words = facts.words
    drawing.baseline(ax, [0, 1], [0, 1], "Chance")
    ax.set(
        xlim=(0, 1),
        ylim=(0, 1.02),
        xlabel=f"Top share of {words.rows}",
        ylabel=f"{capitalised(words.positives)} reached",
    )
    drawing.percent_axes(ax, "xy")
