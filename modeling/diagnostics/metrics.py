"""Each metric on the test rows, with its 95% interval. A cross-validation mark far outside it suggests
overfitting or drift.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.metrics import accuracy_score

from ..phrases import capitalised, interval, metric_title, number
from .common import drawing
from .common.case import Case
from .common.definition import DiagnosticResult, Facts, with_headline

COLUMNS = [
    "metric",
    "value",
    "low",
    "high",
    "standard_error",
    "cv_value",
    "majority_class",
    "greater_is_better",
    "note",
]


def compute(case: Case) -> DiagnosticResult:
    assert case.metrics is not None, "a model whose metrics failed is not given to this diagnostic"
    majority = max(case.rate, 1 - case.rate)
    table = case.metrics.assign(
        cv_value=[case.cv_values.get(metric.name, np.nan) for metric in case.setup.metrics],
        majority_class=[majority if metric.function is accuracy_score else np.nan for metric in case.setup.metrics],
    )[COLUMNS]
    lead = table.set_index("metric").loc[case.setup.primary.name]
    headline = (
        f"{metric_title(case.setup.primary.name)} is {number(lead['value'])} ({interval(lead['low'], lead['high'])})"
    )
    if case.cv_values:
        headline += f", against {number(lead['cv_value'])} in cross-validation"
    return with_headline(table, headline)


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    marks = table[["value", "low", "high", "cv_value", "majority_class"]].astype(float)
    # Rows share the scale from 0 to 1 where they fit it; any other is drawn over its own range.
    start, end = marks.min(axis=1).clip(upper=0).fillna(0), marks.max(axis=1).clip(lower=1).fillna(1)
    own_scale = (start < 0) | (end > 1)
    placed = marks.sub(start, axis=0).div(end - start, axis=0)
    rows = np.arange(len(table))
    label = f"{'Mean over the folds' if facts['on_training_rows'] else 'Test rows'}, 95% interval"
    drawing.row_intervals(ax, placed["value"], placed["low"], placed["high"], facts["colour"], label)
    for column, marker, label in (
        ("cv_value", "|", "Cross-validation"),
        ("majority_class", "x", "Always the majority class"),
    ):
        if placed[column].notna().any():
            ax.scatter(
                placed[column],
                rows,
                marker=marker,
                s=110 if marker == "|" else 36,
                color=drawing.INK,
                lw=1.3,
                zorder=4,
                label=label,
            )
    for row, (value, low, high) in enumerate(marks[["value", "low", "high"]].to_numpy()):
        text = "undefined" if np.isnan(value) else f"{number(value)}  ({interval(low, high)})"
        ax.text(1.05, row, text, va="center", fontsize=9.5, color=drawing.INK)
    names = [
        f"{drawing.short(capitalised(metric_title(name)), 26)}{'*' if own else ''} {'↑' if up else '↓'}"
        for name, up, own in zip(table["metric"], table["greater_is_better"], own_scale, strict=True)
    ]
    drawing.label_rows(ax, names, 0.28)
    ax.set_xlim(-0.03, 1.95)
    ax.set_xticks([0, 0.5, 1])
    ax.spines["bottom"].set_bounds(0, 1)
    ax.set_xlabel(
        "Arrows point the better way" + ("; * is on a scale of its own" if own_scale.any() else ""), loc="left"
    )
