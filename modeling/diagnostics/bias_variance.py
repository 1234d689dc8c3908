"""The loss of refits on resampled training rows, split in two. High variance calls for more rows or a simpler
model. Bias includes the noise that no model removes.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..phrases import number, percent
from ..stats.arrays import ratio
from . import _drawing as drawing
from ._case import Case
from ._form import with_finding

TITLE = "Bias and variance"


def compute(case: Case) -> pd.DataFrame | str:
    if isinstance(case.refits, str):
        return case.refits
    scores, actual = case.refits.probabilities, case.refits.actual
    classes = scores >= case.cutoff
    majority, mean = classes.mean(axis=0) > 0.5, scores.mean(axis=0)
    rows = [
        ("0-1", (classes != actual).mean(), (majority != actual).mean(), (classes != majority).mean()),
        ("brier", ((scores - actual) ** 2).mean(), ((mean - actual) ** 2).mean(), ((scores - mean) ** 2).mean()),
    ]
    table = pd.DataFrame(rows, columns=["loss", "expected_loss", "bias", "variance"])
    table = table.assign(rounds=len(scores), training_rows=case.refits.training_rows, test_rows=len(actual))
    share = float(np.nan_to_num(ratio(rows[1][3], rows[1][1])))
    return with_finding(table, f"Variance between refits makes up {percent(share)} of the Brier score")


def draw(table: pd.DataFrame, ax: Axes) -> None:
    parts: tuple[tuple[str, str, dict[str, Any]], ...] = (
        ("expected_loss", "Expected loss", {"color": "white", "edgecolor": drawing.INK}),
        ("bias", "Bias and noise", {"color": drawing.GREY, "alpha": 0.5}),
        ("variance", "Variance", {"color": table.attrs["colour"]}),
    )
    for offset, (column, label, look) in enumerate(parts):
        bars = ax.barh(np.arange(2) + (offset - 1) * 0.27, table[column], 0.24, label=label, **look)
        ax.bar_label(bars, [number(value, 4) for value in table[column]], padding=4, fontsize=9.5)
    drawing.label_rows(ax, ["0-1 loss", "Brier score"])
    rounds, training_rows, test_rows = table[["rounds", "training_rows", "test_rows"]].iloc[0]
    ax.set_xlabel(f"Loss over {rounds} refits on {training_rows:,} rows, judged on {test_rows:,}")
    ax.set_xlim(0, 1.18 * table[["expected_loss", "bias", "variance"]].max().max() or 1)
