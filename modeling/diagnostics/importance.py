"""How much worse the score gets when one column is shuffled. It shows what the model leans on, not what causes
the outcome; related columns share their credit.
"""

import pandas as pd
from matplotlib.axes import Axes

from ..phrases import joined, metric_title
from ..stats.significance import ROUNDING
from . import _drawing as drawing
from ._case import Case
from ._form import with_finding

TITLE = "Permutation importance"
SHOWN = 12


def compute(case: Case) -> pd.DataFrame | str:
    if isinstance(case.shuffles, str):
        return case.shuffles
    rows = [(name, drops.mean(), drops.min(), drops.max(), len(drops)) for name, drops in case.shuffles.drops.items()]
    table = pd.DataFrame(rows, columns=["column", "importance", "least", "most", "repeats"])
    table = table.assign(rows=case.shuffles.rows).sort_values("importance", ascending=False, kind="stable")
    leaned_on = list(table["column"][table["importance"] > ROUNDING].head(3))
    finding = (
        f"The model leans most on {joined(leaned_on)}" if leaned_on else "Shuffling a column never hurts this model"
    )
    return with_finding(table, finding, scorer=case.shuffles.scorer)


def draw(table: pd.DataFrame, ax: Axes) -> None:
    top = table.head(SHOWN)
    ax.barh(
        range(len(top)),
        top["importance"],
        0.65,
        color=table.attrs["colour"],
        alpha=0.75,
        label=f"Mean on {top['rows'].iloc[0]:,} rows",
    )
    ax.hlines(
        range(len(top)),
        top["least"],
        top["most"],
        color=drawing.INK,
        linewidth=1.2,
        label=f"Range over {top['repeats'].iloc[0]} shuffles",
    )
    ax.axvline(0, color=drawing.MUTED, linewidth=1)
    drawing.label_rows(ax, [drawing.short(name) for name in top["column"]], 0.24)
    ax.set_xlabel(f"Worsening of {metric_title(table.attrs['scorer'])} when shuffled")
    ax.locator_params(axis="x", nbins=5)
    if top[["least", "most"]].abs().max(axis=None) <= ROUNDING:
        ax.set_xlim(-0.01, 0.01)
