"""Positives caught against false alarms, at every cutoff. The further the curve bows above the diagonal, the
better the ranking.
"""

import pandas as pd
from matplotlib.axes import Axes

from ..phrases import capitalised, number
from ..stats.thresholds import Counts
from .common import drawing
from .common.case import Case
from .common.curves import band_at, rule_points
from .common.definition import RULES, DiagnosticResult, Facts, with_headline

TITLE = "ROC curve"
READS = RULES


def compute(case: Case) -> DiagnosticResult:
    counts, auc = case.curve.counts, case.thresholds.auc()
    low, high = band_at(case, Counts.fpr, Counts.recall, counts.fpr())
    table = pd.DataFrame(
        {"cutoff": case.curve.cutoff, "fpr": counts.fpr(), "tpr": counts.recall(), "low": low, "high": high, "auc": auc}
    )
    headline = f"The area under the ROC curve is {number(auc)}, where chance gives 0.5"
    return with_headline(table, headline, key_figure=auc, marks=rule_points(case, Counts.fpr, Counts.recall))


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    drawing.curve(ax, table, facts, "fpr", "tpr")
    frame(table, facts, ax)
    drawing.rule_marks(ax, facts["marks"])


def frame(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    words = facts.words
    drawing.baseline(ax, [0, 1], [0, 1], "Chance")
    ax.set(
        xlim=(0, 1),
        ylim=(0, 1.02),
        xlabel=f"{capitalised(words.negatives)} flagged (FPR)",
        ylabel=f"{capitalised(words.positives)} flagged (TPR)",
    )
    drawing.percent_axes(ax, "xy")
