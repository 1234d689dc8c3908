"""Cochran's Q tests whether all the models are equally accurate at the fixed cutoff. It does not say which differ."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..diagnostics.common import drawing
from ..diagnostics.common.definition import DiagnosticResult, Facts, with_headline
from ..diagnostics.common.running import ModelEvaluation
from ..phrases import number, p_value
from ..stats.shares import share_of
from ..stats.significance import ALPHA, cochrans_q
from .pairs import why_no_test_of_classes

TITLE = "Cochran's Q"


def compute(models: Sequence[ModelEvaluation]) -> DiagnosticResult | str:
    if reason := why_no_test_of_classes(models):
        return reason
    cases = [model.case for model in models if model.case.predicted is not None]
    right = np.array([case.predicted == case.actual for case in cases])
    q, p = cochrans_q(right)
    note = "undefined: the models are right and wrong on the same rows" if np.isnan(q) else ""
    table = pd.DataFrame([{"q": q, "p_value": p, "models": len(cases), "note": note}])
    every_row = np.arange(right.shape[1])
    accuracy = {
        case.name: list(astuple(share_of(hits, every_row, case.sampling)))
        for case, hits in zip(cases, right, strict=True)
    }
    verdict = "differ" if p < ALPHA else "cannot be told apart"
    headline = f"The models {verdict} in accuracy (Q = {number(q, 1)}, {p_value(p)})"
    headline = "The models classify every row alike" if note else headline
    return with_headline(table, headline, accuracy=accuracy, majority=max(cases[0].rate, 1 - cases[0].rate))


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    accuracy = facts["accuracy"]
    value, low, high = zip(*accuracy.values(), strict=True)
    drawing.row_intervals(ax, value, low, high, [facts["colours"][name] for name in accuracy])
    drawing.baseline(ax, [facts["majority"]] * 2, [-0.6, len(accuracy)], "Always the majority class")
    drawing.label_rows(ax, list(drawing.distinct_labels(accuracy).values()))
    ax.set_xlabel("Accuracy, with its 95% interval")
    ax.locator_params(axis="x", nbins=6)
    drawing.percent_axes(ax, "x")
