"""How pure the flagged rows stay as more positives are reached. With rare positives it tells more than the ROC
curve.
"""

import pandas as pd
from matplotlib.axes import Axes

from ..phrases import capitalised, number
from ..stats.thresholds import Counts
from .common import drawing
from .common.case import Case
from .common.curves import band, rule_points
from .common.definition import RULES, DiagnosticResult, Facts, with_headline

TITLE = "Precision and recall"
READS = RULES


def compute(case: Case) -> DiagnosticResult:
    curve, area = case.curve, case.thresholds.average_precision()
    low, high = band(case, Counts.precision)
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
    headline = f"Average precision is {number(area)}, where chance gives {number(case.rate)}"
    return with_headline(table[1:], headline, rate=case.rate, marks=rule_points(case, Counts.recall, Counts.precision))


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    words = facts.words
    from_zero = table.iloc[[0, *range(len(table))]].assign(recall=[0, *table["recall"]])
    drawing.curve(ax, from_zero, facts, "recall", "precision", step=True)
    drawing.baseline(ax, [0, 1], [facts["rate"]] * 2, "Chance")
    drawing.rule_marks(ax, facts["marks"])
    ax.set(
        xlim=(0, 1),
        ylim=(0, 1.02),
        xlabel=f"{capitalised(words.positives)} reached (recall)",
        ylabel=f"Flagged that are {words.positives} (precision)",
    )
    drawing.percent_axes(ax, "xy")
