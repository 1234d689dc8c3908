"""Of all pairs of one positive and one negative row, how many the model puts in the right order. Somers' D is
right minus wrong.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..phrases import number, percent
from ..stats.arrays import ratio
from ..stats.significance import auc_influence
from .common import drawing
from .common.case import Case
from .common.definition import SCORES, DiagnosticResult, Facts, with_headline

READS = SCORES


def compute(case: Case) -> DiagnosticResult:
    concordant, discordant, tied = case.thresholds.pairs()
    pairs = concordant + discordant + tied
    somers_d = (concordant - discordant) / pairs
    reach = 2 * case.sampling.critical * case.sampling.error_of_sum(auc_influence(case.actual, case.thresholds))
    row = {
        "concordant": concordant,
        "discordant": discordant,
        "tied": tied,
        "concordant_share": concordant / pairs,
        "concordant_ratio": float(ratio(float(concordant), float(discordant))),
        "somers_d": somers_d,
        "low": np.maximum(somers_d - reach, -1),
        "high": np.minimum(somers_d + reach, 1),
        "note": "" if discordant else "no ratio: no pair is discordant",
    }
    headline = (
        f"Somers' D is {number(somers_d)}: {percent(concordant / pairs)} of pairs are in the right order, "
        f"{percent(discordant / pairs)} in the wrong one, and {percent(tied / pairs)} tied"
    )
    return with_headline(pd.DataFrame([row]), headline)


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    counts = table[["concordant", "tied", "discordant"]].iloc[0].to_numpy()
    shares = counts / counts.sum()
    bars = ax.barh(range(3), shares, 0.55, color=[facts["colour"], drawing.GREY, drawing.INK])
    ax.bar_label(
        bars,
        [f"{percent(share)}\n{count:,.0f}" for share, count in zip(shares, counts, strict=True)],
        padding=5,
        fontsize=9.5,
    )
    chance = (1 - shares[1]) / 2
    drawing.baseline(ax, [chance, chance], [-0.45, 0.45], "Chance, with as many ties")
    drawing.label_rows(ax, ["Right order", "Tied", "Wrong order"])
    ax.set(xlim=(0, 1.3), xticks=[0, 0.25, 0.5, 0.75, 1], xlabel=f"Pairs of one {facts.words.outcome} and one not")
    drawing.percent_axes(ax, "x")
