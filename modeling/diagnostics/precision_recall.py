"""How pure the flagged rows stay as more positives are reached. With rare positives it tells more than the ROC
curve.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..phrases import capitalised, number
from ..stats.bootstrap import percentile_interval
from ..stats.weighted import Counts
from . import _drawing as drawing
from ._case import Case
from ._form import with_finding
from ._points import rule_points

TITLE = "Precision and recall"


def compute(case: Case) -> pd.DataFrame:
    curve, every = case.curve, case.thresholds
    area = float(np.diff(every.tp) @ (every.tp[1:] / every.acted[1:])) / every.positives
    low, high = percentile_interval(curve.resampled.precision())
    table = pd.DataFrame(
        {
            "cutoff": curve.cutoff,
            "recall": curve.counts.recall(),
            "precision": curve.counts.precision(),
            "low": low,
            "high": high,
            "average_precision": area,
        }
    )
    finding = f"Average precision is {number(area)}, where chance gives {number(case.rate)}"
    return with_finding(table[1:], finding, rate=case.rate, marks=rule_points(case, Counts.recall, Counts.precision))


def draw(table: pd.DataFrame, ax: Axes) -> None:
    words = table.attrs["words"]
    from_zero = table.iloc[[0, *range(len(table))]].assign(recall=[0, *table["recall"]])
    drawing.curve(ax, from_zero, "recall", "precision", step=True)
    drawing.baseline(ax, [0, 1], [table.attrs["rate"]] * 2, "Chance")
    drawing.rule_marks(ax, table.attrs["marks"])
    ax.set(
        xlim=(0, 1),
        ylim=(0, 1.02),
        xlabel=f"{capitalised(words.positives)} reached (recall)",
        ylabel=f"Flagged that are {words.positives} (precision)",
    )
    drawing.percent_axes(ax, "xy")
