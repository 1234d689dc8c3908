"""DeLong's test of whether two models rank the same rows equally well."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..diagnostics._evaluation import Diagnosis
from ..diagnostics._form import with_finding
from ..stats.arrays import Array, ratio
from ..stats.significance import Z_95, auc_influence, holm, two_sided_p, variance_of_sum
from ..stats.thresholds import Thresholds
from ._pairs import ONE_MODEL, draw_differences, how_many_differ

TITLE = "DeLong's test"


def compute(models: Sequence[Diagnosis]) -> pd.DataFrame | str:
    if len(models) < 2:
        return ONE_MODEL
    areas = {model.name: _area(model) for model in models}
    rows = []
    for a, b in combinations(areas, 2):
        (auc_a, influence_a), (auc_b, influence_b) = areas[a], areas[b]
        difference = auc_a - auc_b
        error = np.sqrt(variance_of_sum(influence_a - influence_b, models[0].case.bootstrap.groups))
        z, reach = float(ratio(difference, error)), Z_95 * error
        rows.append(
            (a, b, auc_a, auc_b, difference, difference - reach, difference + reach, z, two_sided_p(difference, error))
        )
    table = pd.DataFrame(
        rows, columns=["model_a", "model_b", "auc_a", "auc_b", "difference", "low", "high", "z", "p_value"]
    )
    table["p_holm"] = holm(table["p_value"].to_numpy())
    table["note"] = np.where(table["z"].isna(), "no z: the difference has no variance, or a class has one row", "")
    return with_finding(table, how_many_differ(table["p_holm"], "ROC AUC"))


def _area(model: Diagnosis) -> tuple[float, Array]:
    thresholds = Thresholds.of(model.case.actual, model.case.scores)
    return thresholds.auc(), auc_influence(model.case.actual, thresholds)


def draw(table: pd.DataFrame, ax: Axes) -> None:
    draw_differences(table, ax, "ROC AUC; right favours the first")
