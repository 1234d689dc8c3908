"""The widest gap between the two classes' cumulative scores. It measures separation and ignores its direction."""

import warnings

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.stats import ks_2samp

from ..phrases import capitalised, number, p_value
from ..stats.bootstrap import percentile_interval
from . import _drawing as drawing
from ._case import Case
from ._form import with_finding

TITLE = "Kolmogorov-Smirnov"


def compute(case: Case) -> pd.DataFrame:
    curve = case.curve
    gaps = curve.counts.recall() - curve.counts.fpr()
    peak = int(np.abs(gaps).argmax())
    with warnings.catch_warnings():
        # scipy warns when it falls back from the exact p-value to the asymptotic one.
        warnings.simplefilter("ignore", RuntimeWarning)
        test = ks_2samp(case.scores[case.actual == 1], case.scores[case.actual == 0])
    grouped = case.bootstrap.groups is not None
    low, high = percentile_interval(curve.resampled.fnr())
    negative_low, negative_high = percentile_interval(1 - curve.resampled.fpr())
    table = pd.DataFrame(
        {
            "cutoff": curve.cutoff,
            "positives_below": curve.counts.fnr(),
            "low": low,
            "high": high,
            "negatives_below": 1 - curve.counts.fpr(),
            "negatives_low": negative_low,
            "negatives_high": negative_high,
            "gap": gaps,
            "statistic": abs(gaps[peak]),
            "p_value": np.nan if grouped else test.pvalue,
            "peak": curve.cutoff[peak],
            "inverted": gaps[peak] < 0,
            "note": "no p-value: the test takes rows to be independent" if grouped else "",
        }
    )
    finding = "The two classes' scores do not differ at all"
    if peak:
        where = number(curve.cutoff[peak])
        finding = f"The classes are furthest apart at a score of {where}: KS is {number(abs(gaps[peak]))}"
        finding += "" if grouped else f" ({p_value(test.pvalue)})"
        finding += ", but inverted: positives score lower" if gaps[peak] < 0 else ""
    return with_finding(table[1:][::-1], finding)


def draw(table: pd.DataFrame, ax: Axes) -> None:
    words, cutoffs = table.attrs["words"], table["cutoff"].to_numpy()
    x = np.append(cutoffs, cutoffs[-1] + (np.ptp(cutoffs) or 1) * 0.03)
    for columns, colour, label in (
        (("positives_below", "low", "high"), table.attrs["colour"], words.positives),
        (("negatives_below", "negatives_low", "negatives_high"), drawing.GREY, words.negatives),
    ):
        below, low, high = (np.append(table[column], 1) for column in columns)
        ax.plot(x, below, color=colour, drawstyle="steps-pre", label=drawing.short(capitalised(label)))
        drawing.band(ax, x, low, high, colour, step=True, label="")
    for _, peak in table[table["cutoff"] == table["peak"]].iterrows():
        ax.plot(
            [peak["cutoff"]] * 2,
            [peak["positives_below"], peak["negatives_below"]],
            ":o",
            ms=4,
            lw=1.5,
            color=drawing.INK,
            label="Widest gap",
        )
    ax.set(ylim=(0, 1.02), xlabel=f"Score for {words.outcome}", ylabel="Share scoring lower")
    drawing.percent_axes(ax, "y")
