"""The rows in bands of predicted effect, with the effect that was measured in each. The predictions can be taken at
their word where they fall inside the intervals.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...dataset.bins import FEWEST_SHOWN_ROWS
from ...diagnostics.common import drawing
from ...diagnostics.common.definition import DiagnosticResult, Facts, with_headline
from ...phrases import percent
from ...stats.arrays import quantile_bins
from ..rules import LearnerCase
from .marks import columns_of, effect_rows
from .uplift_curve import SAME_FOR_ALL

TITLE = "Predicted and measured effect"
MOST_BANDS, ROWS_PER_BAND = 5, 100


def compute(case: LearnerCase) -> DiagnosticResult | str:
    trial, weights, rows = case.trial, case.trial.evidence.weights, []
    if not np.ptp(case.effects, axis=0).any():
        return SAME_FOR_ALL
    count = int(np.clip(len(weights) // ROWS_PER_BAND, 2, MOST_BANDS))
    for label, effects, scores in zip(trial.stakes.arms[1:], case.effects.T, trial.scores.effects.T, strict=True):
        bands = quantile_bins(trial.stakes.sign * effects, count, weights)
        for place, band in enumerate(np.flatnonzero(np.bincount(bands) >= FEWEST_SHOWN_ROWS)[::-1], start=1):
            members = bands == band
            about = {"arm": label, "band": place, "rows": int(members.sum()), "share": weights[members].sum()}
            predicted = np.average(effects[members], weights=weights[members])
            rows.append(
                {**about, "predicted": predicted, **columns_of(trial.evidence.among(scores, members), "effect")}
            )
    table = pd.DataFrame(rows)
    inside = int(table["predicted"].between(table["low"], table["high"]).sum())
    headline = f"the prediction lies within the measured effect's interval in {inside} of {len(table)} bands"
    return with_headline(table, headline)


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    blocks = {}
    for arm, rows in table.groupby("arm", sort=False):
        labels = [f"next {percent(share)}" for share in rows["share"]]
        labels[0] = f"most promising {percent(rows['share'].iloc[0])}"
        blocks[arm if table["arm"].nunique() > 1 else "Bands"] = rows.assign(label=labels)
    rows = effect_rows(ax, blocks, facts, facts["colour"])
    ax.scatter(
        100 * rows["predicted"], rows["place"], marker="|", s=130, color=drawing.INK, zorder=4, label="Predicted"
    )
