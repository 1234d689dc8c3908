"""McNemar's exact test of whether two models classify equally well at the fixed cutoff. Only rows that one gets
right and the other wrong count.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..diagnostics import _drawing as drawing
from ..diagnostics._evaluation import Diagnosis
from ..diagnostics._form import with_finding
from ..phrases import p_value
from ..stats.significance import holm, mcnemar_p
from ._pairs import MOST_PAIRS_SHOWN, NO_CLASSES, ONE_MODEL, how_many_differ

TITLE = "McNemar's test"
CELLS = {
    "both_right": "both right",
    "only_a_right": "only A right",
    "only_b_right": "only B right",
    "both_wrong": "both wrong",
}
GROUPED = "it takes rows to be independent, and these come in groups; see the paired difference in accuracy"


def compute(models: Sequence[Diagnosis]) -> pd.DataFrame | str:
    right = {
        model.name: model.case.predicted == model.case.actual for model in models if model.case.predicted is not None
    }
    if len(right) < 2:
        return ONE_MODEL if len(models) < 2 else NO_CLASSES
    if models[0].case.bootstrap.groups is not None:
        return GROUPED
    rows = []
    for a, b in combinations(right, 2):
        both_wrong, only_b, only_a, both_right = np.bincount(2 * right[a] + right[b], minlength=4)
        rows.append((a, b, both_right, only_a, only_b, both_wrong, mcnemar_p(only_a, only_b)))
    table = pd.DataFrame(rows, columns=["model_a", "model_b", *CELLS, "p_value"])
    table["p_holm"] = holm(table["p_value"].to_numpy())
    return with_finding(table, how_many_differ(table["p_holm"], f"accuracy at a cutoff of {models[0].case.cutoff:g}"))


def draw(table: pd.DataFrame, ax: Axes) -> None:
    pairs = table.head(MOST_PAIRS_SHOWN).to_dict("records")
    across = min(len(pairs), 3)
    down = math.ceil(len(pairs) / across)
    for position, pair in enumerate(pairs):
        left, top = position % across * 2.2, position // across * 3.7
        disputed = max(pair["only_a_right"] + pair["only_b_right"], 1)
        cells = [
            (f"{pair[key]:,}\n{name}", pair[key] / disputed if "only" in key else 0) for key, name in CELLS.items()
        ]
        drawing.matrix(ax, left, top, cells, table.attrs["colours"][pair["model_a"]], 9)
        names = f"A: {drawing.short(pair['model_a'], 22)}\nB: {drawing.short(pair['model_b'], 22)}"
        ax.text(left, top - 0.08, f"{names}\n{p_value(pair['p_holm'])} (Holm)", va="bottom", fontsize=9)
    ax.set(xlim=(0, 2.2 * across - 0.2), ylim=(3.7 * down - 1.7, -1.4))
    ax.set_axis_off()
    drawing.grow(ax, 1 + 1.6 * down)
