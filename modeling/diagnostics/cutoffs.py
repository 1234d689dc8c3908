"""What moving the cutoff trades: fewer rows and higher precision to the right, more positives reached to the left."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..decision.rules import YOUDEN
from ..phrases import number, percent
from ..stats.thresholds import Counts
from .common import drawing
from .common.case import Case
from .common.curves import band
from .common.definition import RULES, DiagnosticResult, Facts, with_headline

TITLE = "Metrics by cutoff"
READS = RULES


def compute(case: Case) -> DiagnosticResult:
    curve, youden = case.curve, case.rules[YOUDEN].cutoff
    columns = {name: getattr(curve.counts, name)() for name in ("share", "precision", "recall", "f1", "fpr", "fnr")}
    table = pd.DataFrame({"cutoff": curve.cutoff, **columns, "youden_j": columns["recall"] - columns["fpr"]})
    for name in ("precision", "recall"):
        table[f"{name}_low"], table[f"{name}_high"] = band(case, getattr(Counts, name))
    table["youden_cutoff"] = np.nan if youden is None else youden
    headline = "There is no useful cutoff: none beats picking at random"
    if youden is not None:
        counts = case.counts(YOUDEN)
        headline = (
            f"The Youden cutoff of {number(youden)} flags {percent(float(counts.share()))} of {case.words.rows} "
            f"and reaches {percent(float(counts.recall()))} of {case.words.positives}"
        )
    return with_headline(table[1:][::-1], headline)


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    colour = facts["colour"]
    # A baseline's few points are all in greys, so they differ by shape.
    for column, label, line_colour, style, marker in (
        ("recall", "Recall (1 − FNR)", colour, "-", "o"),
        ("precision", "Precision", drawing.INK, "-", "s"),
        ("f1", "F1", colour, ":", "^"),
        ("share", "Share flagged", drawing.GREY, "-", "+"),
        ("fpr", "FPR", drawing.GREY, "--", "x"),
    ):
        ax.plot(
            table["cutoff"],
            table[column],
            linestyle=style,
            marker=marker if len(table) <= 10 else "",
            color=line_colour,
            drawstyle="steps-pre",
            lw=1.7,
            label=label,
        )
        if f"{column}_low" in table:
            drawing.band(
                ax, table["cutoff"], table[f"{column}_low"], table[f"{column}_high"], line_colour, step=True, label=""
            )
    if not np.isnan(youden := table["youden_cutoff"].iloc[0]):
        ax.axvline(youden, color=drawing.MUTED, linewidth=1.2, linestyle="-.", label="Youden cutoff")
    ax.set(ylim=(0, 1.03), xlabel=f"Cutoff on the score for {facts.words.outcome}")
    drawing.percent_axes(ax, "y")
