"""The widest gap between the two classes' cumulative scores. It measures separation and ignores its direction."""

import warnings

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.stats import ks_2samp

from ..phrases import capitalised, number, p_value
from ..stats.thresholds import Counts
from .common import drawing
from .common.case import Case
from .common.curves import band
from .common.definition import RULES, DiagnosticResult, Facts, with_headline

TITLE = "Kolmogorov-Smirnov"
READS = RULES


def compute(case: Case) -> DiagnosticResult:
    curve = case.curve
    gaps = curve.counts.recall() - curve.counts.fpr()
    peak = int(np.abs(gaps).argmax())
    p = _p_value(case)
    low, high = band(case, Counts.fnr)
    negative_low, negative_high = band(case, lambda counts: 1 - counts.fpr())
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
            "p_value": p,
            "peak": curve.cutoff[peak],
            "inverted": gaps[peak] < 0,
            "note": "no p-value: the test takes rows to be independent and of equal weight" if np.isnan(p) else "",
        }
    )
    headline = "The two classes' scores do not differ at all"
    if peak:
        where = number(curve.cutoff[peak])
        headline = f"The classes are furthest apart at a score of {where}: KS is {number(abs(gaps[peak]))}"
        headline += "" if np.isnan(p) else f" ({p_value(p)})"
        headline += ", but inverted: positives score lower" if gaps[peak] < 0 else ""
    return with_headline(table[1:][::-1], headline)


def _p_value(case: Case) -> float:
    if not case.sampling.is_plain:
        return np.nan
    with warnings.catch_warnings():
        # scipy warns when it falls back from the exact p-value to the asymptotic one.
        warnings.simplefilter("ignore", RuntimeWarning)
        return float(ks_2samp(case.scores[case.actual == 1], case.scores[case.actual == 0]).pvalue)


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    words, cutoffs = facts.words, table["cutoff"].to_numpy()
    x = np.append(cutoffs, cutoffs[-1] + (np.ptp(cutoffs) or 1) * 0.03)
    for columns, colour, label in (
        (("positives_below", "low", "high"), drawing.positives_colour(facts["colour"]), words.positives),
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
