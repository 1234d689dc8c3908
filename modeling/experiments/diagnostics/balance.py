"""For each column, the level whose share differs most between an arm and the control. In a random draw about one
interval in twenty misses 0, and more of these do, as they are the largest gaps.
"""

import pandas as pd
from matplotlib.axes import Axes

from ...checks.balance import unbalanced
from ...diagnostics.common import drawing
from ...diagnostics.common.definition import DiagnosticResult, Facts, with_headline
from ...phrases import counted, joined

TITLE = "Balance of the arms"
MOST_SHOWN = 12


def compute(table: pd.DataFrame) -> DiagnosticResult | str:
    if table["p_value"].isna().all():
        return "no column has a level with enough rows to compare"
    if names := list(unbalanced(table)["column"]):
        return with_headline(table, f"the arms differ by more than chance in {joined(names[:3])}")
    return with_headline(table, f"the arms are alike, within chance, in {counted(table['column'].nunique(), 'column')}")


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    rows = table.dropna(subset="p_value").sort_values("p_value", kind="stable").drop_duplicates("column")[:MOST_SHOWN]
    marks = 100 * rows[["difference", "low", "high"]]
    drawing.row_intervals(
        ax, marks["difference"], marks["low"], marks["high"], drawing.MODEL_COLOURS[0], "95% interval"
    )
    drawing.baseline(ax, [0, 0], [-0.6, len(rows)], "As in the control")
    drawing.label_rows(
        ax, [f"{drawing.short(row.column, 22)}: {drawing.short(row.level, 20)}" for row in rows.itertuples()]
    )
    ax.set_xlabel("Share of the arm less share of the control, in points")
