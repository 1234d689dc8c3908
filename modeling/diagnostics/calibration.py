"""Whether rows scored 30% turn out positive 30% of the time. Points on the diagonal mean that the probabilities
can be taken at their word.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..phrases import number, percent
from ..stats.arrays import quantile_bins
from ..stats.calibration import brier_split, calibration_intercept, calibration_slope, reliability
from ..stats.measure import NOT_PROBABILITIES
from .common import drawing
from .common.case import Case
from .common.definition import SCORES, DiagnosticResult, Facts, with_headline

READS = SCORES
BINS = 10


def compute(case: Case) -> DiagnosticResult | str:
    if not case.probabilities:
        return NOT_PROBABILITIES
    actual, scores, sampling = case.actual, case.scores, case.sampling
    binnings = {
        "quantile": quantile_bins(scores, BINS, case.weights),
        "uniform": np.searchsorted(np.arange(1, BINS) / BINS, scores, side="left"),
    }
    bins = {name: reliability(actual, scores, numbers, sampling) for name, numbers in binnings.items()}
    table = pd.concat(bins, names=["binning", "bin"]).reset_index()
    slope, intercept = (calibration_slope(actual, scores, sampling), calibration_intercept(actual, scores, sampling))
    for name, estimate in (("slope", slope), ("intercept", intercept)):
        table[name], table[f"{name}_low"], table[f"{name}_high"] = estimate.value, estimate.low, estimate.high
    note = "no slope: the scores are constant, or the classes do not overlap" if np.isnan(slope.value) else ""
    table = table.assign(**brier_split(actual, scores, case.thresholds), note=note)
    headline = f"It predicts {percent(sampling.mean(scores))} on average, and {percent(case.rate)} is observed"
    headline += "" if note else f"; the slope is {number(slope.value, 2)}, where 1 is ideal"
    return with_headline(table, headline, key_figure=table["miscalibration"].iloc[0], slope=slope, intercept=intercept)


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    colour = facts["colour"]
    quantile, uniform = (table[table["binning"] == name] for name in ("quantile", "uniform"))
    ax.vlines(uniform["mean_score"], uniform["low"], uniform["high"], color=drawing.GREY, linewidth=1)
    ax.plot(
        uniform["mean_score"],
        uniform["observed_rate"],
        "s",
        color=drawing.GREY,
        mfc="white",
        ms=5,
        label="Equal-width bins",
        clip_on=False,
    )
    ax.vlines(quantile["mean_score"], quantile["low"], quantile["high"], color=colour, alpha=0.55, linewidth=2.5)
    ax.plot(
        quantile["mean_score"],
        quantile["observed_rate"],
        "-o",
        color=colour,
        ms=5,
        label="Equal-count bins, 95% interval",
        clip_on=False,
    )
    frame(table, facts, ax)


def frame(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    top = min(1.0, 1.08 * max(table["mean_score"].max(), table["high"].max()))
    drawing.baseline(ax, [0, top], [0, top], "Perfect")
    outcome = facts.words.outcome
    ax.set(xlim=(0, top), ylim=(0, top * 1.02), xlabel=f"Predicted chance of {outcome}", ylabel="Observed rate")
    drawing.percent_axes(ax, "xy")
