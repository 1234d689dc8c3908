"""How many times more positives the top share holds than a random pick of its size. It falls to 1 at everybody."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..phrases import number, percent
from .common import drawing
from .common.case import Case
from .common.curves import SHARES, gains_table
from .common.definition import RULES, DiagnosticResult, Facts, with_headline

READS = RULES
KEY_SHARE = 0.1


def compute(case: Case) -> DiagnosticResult:
    table = gains_table(case)
    table[["low", "high"]] = table[["low", "high"]].div(table["share"], axis=0)
    lift = float(case.thresholds.gain_at(np.array(KEY_SHARE))) / KEY_SHARE
    headline = f"The top {percent(KEY_SHARE)} hold {number(lift, 1)} times as many {case.words.positives} as chance"
    return with_headline(table.drop(columns="gain"), headline, key_figure=lift)


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    drawing.curve(ax, table, facts, "share", "lift")
    frame(table, facts, ax)


def frame(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    """The axes alone, which comparison/overlays.py fills with every model's curve."""
    drawing.baseline(ax, [0, 1], [1, 1], "Chance")
    first = table["share"].min()
    if is_fine := first < SHARES[0]:
        ax.set_xscale("log")
        ax.minorticks_off()
    ax.set(
        xlim=(first if is_fine else 0, 1),
        ylim=(0, max(ax.get_ylim()[1], 2)),
        xlabel=f"Top share of {facts.words.rows}",
        ylabel="Lift (times chance)",
    )
    drawing.percent_axes(ax, "x")
