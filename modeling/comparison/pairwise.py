"""Each pair's difference on the same resamples. It counts as clear only after allowing for the number of pairs
(Holm), so one whose interval just leaves out 0 may not.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..diagnostics.common.definition import DiagnosticResult, Facts, with_headline
from ..diagnostics.common.running import ModelEvaluation
from ..phrases import capitalised, metric_title
from ..stats.significance import ALPHA, two_sided_p
from .pairs import ONE_MODEL, corrected, draw_differences, who_wins

TITLE = "Paired differences"
COLUMNS = ["model_a", "model_b", "metric", "difference", "low", "high", "p_value"]


def compute(models: Sequence[ModelEvaluation]) -> DiagnosticResult | str:
    if len(models) < 2:
        return ONE_MODEL
    setup, sampling = models[0].case.setup, models[0].case.sampling
    # With few of a class, or few groups, the standard error is itself uncertain.
    degrees = min(sampling.effective_units, *np.bincount(setup.test.actual)) - 1
    tables = []
    for metric in setup.metrics:
        table = pd.DataFrame([_row(a, b, metric.name, degrees) for a, b in combinations(models, 2)], columns=COLUMNS)
        table["p_holm"] = corrected(table, models)
        ahead = table["model_a"].where(table["difference"] * metric.sign > 0, table["model_b"])
        table["better"] = ahead.where(table["p_holm"] < ALPHA, "")
        table["note"] = np.where(
            table["p_value"].isna(),
            sampling.shortage or "undefined for one of the models, or on too many resamples",
            "",
        )
        tables.append(table)
    table, name = pd.concat(tables, ignore_index=True), setup.primary.name
    shown = table[table["metric"] == name]
    headline = who_wins(shown, shown["better"] == shown["model_a"], metric_title(name))
    return with_headline(table, headline, shown=name, greater_is_better=setup.primary.greater_is_better)


def _row(a: ModelEvaluation, b: ModelEvaluation, metric: str, degrees: float) -> tuple[object, ...]:
    numbers = [np.nan] * 4
    if metric in a.measured and metric in b.measured:
        difference = a.measured[metric].value - b.measured[metric].value
        resampled = a.measured[metric].resampled - b.measured[metric].resampled
        # Counting resamples beyond zero could not give a p-value small enough to survive many pairs' correction.
        p = two_sided_p(difference, a.case.bootstrap.standard_error(resampled), degrees)
        numbers = [difference, *map(float, a.case.bootstrap.interval(resampled)), p]
    return a.name, b.name, metric, *numbers


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    name, side = facts["shown"], "right" if facts["greater_is_better"] else "left"
    draw_differences(
        table[table["metric"] == name], facts, ax, f"{capitalised(metric_title(name))}; {side} favours the first"
    )
