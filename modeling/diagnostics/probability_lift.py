"""In ten bins of the score, how far the model's chances are from the observed rates, and how far the overall rate is.
The ratio is above 1 if the model is the closer. Fewer bins hold less noise, which flatters a coarse score, so do not
compare models by this ratio.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..phrases import number
from ..stats.arrays import ROUNDING, quantile_bins
from ..stats.calibration import reliability
from ..stats.measure import NOT_PROBABILITIES
from .common import drawing
from .common.case import Case
from .common.definition import SCORES, DiagnosticResult, Facts, with_headline

READS = SCORES


def compute(case: Case) -> DiagnosticResult | str:
    if not case.probabilities:
        return NOT_PROBABILITIES
    table = reliability(case.actual, case.scores, quantile_bins(case.scores, 10, case.weights), case.sampling)
    if len(table) < 2:
        return "every row has the same score, so there is only one bin"
    overall_error = table["rows"] @ (case.rate - table["observed_rate"]).abs()
    model_error = table["rows"] @ (table["mean_score"] - table["observed_rate"]).abs()
    lift = float(overall_error / model_error) if model_error > ROUNDING * case.sampling.total else np.nan
    note = "no lift: every bin's mean score equals its rate" if np.isnan(lift) else ""
    table = table.assign(overall_rate=case.rate, probability_lift=lift, note=note)
    table.insert(0, "bin", range(1, len(table) + 1))
    own, overall = (number(100 * error / case.sampling.total, 1) for error in (model_error, overall_error))
    headline = (
        f"Over {len(table)} bins its chances are off by {own} percentage points, and the overall rate by {overall}"
    )
    return with_headline(table, "Every bin's mean score equals its observed rate" if note else headline)


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    bins = table["bin"]
    ax.bar(bins, table["observed_rate"], 0.7, color=drawing.GREY, alpha=0.5, label="Observed, 95% interval")
    ax.vlines(bins, table["low"], table["high"], color=drawing.MUTED, linewidth=1.2)
    ax.plot(bins, table["mean_score"], "o", color=facts["colour"], label="Predicted", clip_on=False)
    drawing.baseline(ax, [0.5, len(bins) + 0.5], table["overall_rate"].iloc[[0, 0]], "Overall rate")
    lift = number(table["probability_lift"].iloc[0], 1)
    ax.set(
        xticks=bins,
        xlabel=f"Bin of the score, lowest first. The ratio of the errors is {lift}",
        ylabel=f"Rate of {facts.words.outcome}",
    )
    ax.grid(False, axis="x")
    drawing.percent_axes(ax, "y")
