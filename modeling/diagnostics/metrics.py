"""Each metric on the test rows, with its 95% interval. A cross-validation mark far outside it suggests
overfitting or drift.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.metrics import accuracy_score

from ..phrases import capitalised, interval, metric_title, number
from ..stats.bootstrap import natural_bounds
from ..stats.measure import CLASS, Metric
from . import _drawing as drawing
from ._case import Case
from ._form import with_headline


def compute(case: Case) -> pd.DataFrame:
    table = pd.DataFrame([_row(case, metric) for metric in case.setup.metrics])
    lead = table.set_index("metric").loc[case.setup.primary.name]
    headline = (
        f"{metric_title(case.setup.primary.name)} is {number(lead['value'])} ({interval(lead['low'], lead['high'])})"
    )
    if case.cv_values:
        headline += f", against {number(lead['cv_value'])} in cross-validation"
    return with_headline(table, headline)


def _row(case: Case, metric: Metric) -> dict[str, object]:
    value = low = high = error = np.nan
    note = case.why_not(metric)
    if not note:
        measured = case.measured[metric.name]
        value = measured.value
        if np.isnan(value):
            nobody = metric.column == CLASS and not np.any(case.predicted)
            note = f"undefined: no row scores {case.cutoff:g} or more" if nobody else "undefined on these rows"
        else:
            low, high = map(float, case.bootstrap.interval(measured.resampled, natural_bounds(measured.resampled)))
            error = case.bootstrap.standard_error(measured.resampled)
            if np.isnan(low):
                note = f"no interval: {case.sampling.shortage or 'undefined on over 5% of the resamples'}"
    return {
        "metric": metric.name,
        "value": value,
        "low": low,
        "high": high,
        "standard_error": error,
        "cv_value": case.cv_values.get(metric.name, np.nan),
        "majority_class": max(case.rate, 1 - case.rate) if metric.function is accuracy_score else np.nan,
        "greater_is_better": metric.greater_is_better,
        "note": note,
    }


def draw(table: pd.DataFrame, ax: Axes) -> None:
    marks = table[["value", "low", "high", "cv_value", "majority_class"]].astype(float)
    # Rows share the scale from 0 to 1 where they fit it; any other is drawn over its own range.
    start, end = marks.min(axis=1).clip(upper=0).fillna(0), marks.max(axis=1).clip(lower=1).fillna(1)
    own_scale = (start < 0) | (end > 1)
    placed = marks.sub(start, axis=0).div(end - start, axis=0)
    rows = np.arange(len(table))
    drawing.row_intervals(
        ax, placed["value"], placed["low"], placed["high"], table.attrs["colour"], "Test rows, 95% interval"
    )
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
