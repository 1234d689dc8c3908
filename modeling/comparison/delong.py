"""DeLong's test of whether two models rank the same rows equally well."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..diagnostics.common.definition import DiagnosticResult, Facts, with_headline
from ..diagnostics.common.running import ModelEvaluation
from ..stats.arrays import Array, ratio
from ..stats.significance import auc_influence, two_sided_p
from ..stats.thresholds import Thresholds
from .pairs import ONE_MODEL, corrected, draw_differences, who_wins

TITLE = "DeLong's test"


def compute(models: Sequence[ModelEvaluation]) -> DiagnosticResult | str:
    if len(models) < 2:
        return ONE_MODEL
    areas = {model.name: _area(model) for model in models}
    sampling, rows = models[0].case.sampling, []
    for a, b in combinations(areas, 2):
        (auc_a, influence_a), (auc_b, influence_b) = areas[a], areas[b]
        gap = sampling.estimate(auc_a - auc_b, sampling.error_of_sum(influence_a - influence_b))
        z, p = float(ratio(gap.value, gap.error)), two_sided_p(gap.value, gap.error, sampling.degrees)
        rows.append((a, b, auc_a, auc_b, gap.value, gap.low, gap.high, z, p))
    table = pd.DataFrame(
        rows, columns=["model_a", "model_b", "auc_a", "auc_b", "difference", "low", "high", "z", "p_value"]
    )
    table["p_holm"] = corrected(table, models)
    why_no_z = sampling.shortage or "the difference has no variance, or a class has one row"
    table["note"] = np.where(table["z"].isna(), f"no z: {why_no_z}", "")
    return with_headline(table, who_wins(table, table["difference"] > 0, "ROC AUC"))


def _area(model: ModelEvaluation) -> tuple[float, Array]:
    thresholds = Thresholds.of(model.case.actual, model.case.scores, model.case.weights)
    return thresholds.auc(), auc_influence(model.case.actual, thresholds)


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    draw_differences(table, facts, ax, "ROC AUC; right favours the first")
