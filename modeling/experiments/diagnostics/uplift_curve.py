"""The measured effect among the share of rows that the learner ranks first. A good ranking starts far from the mean
effect and ends on it. The area between the two is the AUTOC, which is 0 for a ranking that knows nothing.
"""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...diagnostics.common import drawing
from ...diagnostics.common.definition import DiagnosticResult, Facts, with_headline
from ...stats.arrays import Array
from ...stats.sampling import Estimate
from ...stats.uplift import autoc_weights, in_top, places
from ..amounts import in_points
from ..rules import LearnerCase
from ..trial import Trial
from .marks import columns_of, effect_axis

SHARES = np.arange(1, 21) / 20
SAME_FOR_ALL = "it gives every row the same effect"


def area_weights(case: LearnerCase) -> Array:
    """The factors on Γ that give the AUTOC in the wanted direction, as a mean over the arms."""
    by_arm = [autoc_weights(*places(ranking, case.trial.evidence.weights)) for ranking in case.rankings]
    return np.asarray(case.trial.stakes.sign * np.column_stack(by_arm) / len(by_arm))


def area(factors: Array, trial: Trial) -> Estimate:
    return trial.evidence.weighted_mean(trial.scores.effects, factors)


def compute(case: LearnerCase) -> DiagnosticResult | str:
    trial, rows = case.trial, []
    if not np.ptp(case.effects, axis=0).any():
        return SAME_FOR_ALL
    for label, ranking, scores in zip(trial.stakes.arms[1:], case.rankings, trial.scores.effects.T, strict=True):
        ranked = places(ranking, trial.evidence.weights)
        rows += [
            {"arm": label, "share": share, **columns_of(trial.evidence.among(scores, in_top(share, *ranked)), "effect")}
            for share in SHARES
        ]
    autoc = area(area_weights(case), trial)
    finding = "finds whom acting helps most" if autoc.low > 0 else "is not clearly better than chance"
    title = "AUTOC" if len(case.rankings) == 1 else "arms' mean AUTOC"
    return with_headline(pd.DataFrame(rows), f"its ranking {finding}: the {title} is {in_points(autoc)}", autoc=autoc)


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    by_arm = list(table.groupby("arm", sort=False))
    colours = cycle(drawing.MODEL_COLOURS if len(by_arm) > 1 else [facts["colour"]])
    for place, ((arm, rows), colour) in enumerate(zip(by_arm, colours, strict=False)):
        label = drawing.short(arm if len(by_arm) > 1 else facts["model"])
        ax.plot(rows["share"], 100 * rows["effect"], color=colour, label=label)
        is_last = place == len(by_arm) - 1
        band_label, mean_label = ("95% interval", "The mean effect") if is_last else ("", "")
        drawing.band(ax, rows["share"], 100 * rows["low"], 100 * rows["high"], colour, label=band_label)
        drawing.baseline(ax, [0, 1], [100 * rows["effect"].iloc[-1]] * 2, mean_label)
    ax.set(xlim=(0, 1), xlabel=f"Share of {facts.words.rows}, the most promising first", ylabel=effect_axis(facts))
    drawing.percent_axes(ax, "x")
