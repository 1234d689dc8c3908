"""The share of all positives that you reach by acting on the top share of rows. The diagonal is picking at random."""

import pandas as pd
from matplotlib.axes import Axes

from ..phrases import capitalised, percent
from ..stats.weighted import Counts
from . import _drawing as drawing
from ._case import Case
from ._form import with_finding
from ._points import gains_table, rule_points

TITLE = "Cumulative gains"


def compute(case: Case) -> pd.DataFrame:
    table = gains_table(case)
    finding = f"The top 20% of {case.words.rows} hold {percent(table['gain'][19])} of {case.words.positives}"
    return with_finding(table, finding, rate=case.rate, marks=rule_points(case, Counts.share, Counts.recall))


def draw(table: pd.DataFrame, ax: Axes) -> None:
    from_zero = table.reindex(range(-1, len(table)), fill_value=0)
    drawing.curve(ax, from_zero, "share", "gain")
    frame(table, ax)
    drawing.baseline(ax, [0, table.attrs["rate"], 1], [0, 1, 1], "Perfect", ":")
    drawing.rule_marks(ax, table.attrs["marks"])


def frame(table: pd.DataFrame, ax: Axes) -> None:
    words = table.attrs["words"]
    drawing.baseline(ax, [0, 1], [0, 1], "Chance")
    ax.set(
        xlim=(0, 1),
        ylim=(0, 1.02),
        xlabel=f"Top share of {words.rows}",
        ylabel=f"{capitalised(words.positives)} reached",
    )
    drawing.percent_axes(ax, "xy")
