"""Each arm's mean effect against the control, on all the rows. It allows for chance differences in who was in which
arm, so it can differ a little from the gap between their rates.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...dataset.sample import Sample
from ...diagnostics.common import drawing
from ...diagnostics.common.definition import DiagnosticResult, Facts, with_headline
from ...phrases import percent
from ...stats.arrays import Array
from ...stats.sampling import Estimate
from ..amounts import change_of_rate, in_points
from ..trial import Trial
from .marks import columns_of, effect_axis

TITLE = "Each arm's effect"


def compute(rows: Sample, arms: Array, effects: Sequence[Estimate], trial: Trial) -> DiagnosticResult:
    table = pd.DataFrame(
        {
            "arm": label,
            "rows": len(own := np.flatnonzero(arms == arm)),
            "rate": rows.sampling.within(own).mean(rows.actual[own]),
            **columns_of(effect, "effect"),
        }
        for arm, (label, effect) in enumerate(zip(trial.stakes.arms, [Estimate(), *effects], strict=True))
    )
    action, effect = max(zip(trial.stakes.actions, effects, strict=True), key=lambda own: abs(own[1].value))
    if effect.is_clear:
        return with_headline(table, f"{action} {change_of_rate(effect, trial.words)}")
    return with_headline(table, f"on average, {action} has no clear effect: {in_points(effect)}")


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    control, others = table.iloc[0], table.iloc[1:]
    marks = 100 * others[["effect", "low", "high"]]
    drawing.row_intervals(ax, marks["effect"], marks["low"], marks["high"], drawing.MODEL_COLOURS[0], "95% interval")
    label = f"The control, {drawing.short(control['arm'])}, whose rate is {percent(control['rate'])}"
    drawing.baseline(ax, [0, 0], [-0.6, len(others)], label)
    drawing.label_rows(ax, list(drawing.distinct_labels(others["arm"]).values()))
    ax.set_xlabel(effect_axis(facts))
