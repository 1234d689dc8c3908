"""What the tests of pairs of models share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..diagnostics import _drawing as drawing
from ..diagnostics._evaluation import ModelEvaluation
from ..stats.significance import ALPHA

ONE_MODEL = "there is only one model"
MOST_PAIRS_SHOWN = 28


def how_many_differ(adjusted: pd.Series, measure: str) -> str:
    clear = int((adjusted < ALPHA).sum())
    if len(adjusted) == 1:
        return f"The two models {'clearly differ' if clear else 'cannot be told apart'} in {measure}"
    return f"Of {len(adjusted)} pairs, {clear or 'none'} clearly {'differ' if clear > 1 else 'differs'} in {measure}"


def draw_differences(table: pd.DataFrame, ax: Axes, label: str) -> None:
    shown = table.head(MOST_PAIRS_SHOWN)
    clear = (shown["p_holm"] < ALPHA).to_numpy()
    colours: Sequence[str] = [table.attrs["colours"][name] for name in shown["model_a"]]
    rows = np.arange(len(shown))
    ax.hlines(rows, shown["low"], shown["high"], colors=colours, linewidth=2.5, alpha=0.55)
    faces = [colour if filled else "white" for colour, filled in zip(colours, clear, strict=True)]
    ax.scatter(shown["difference"], rows, facecolors=faces, edgecolors=colours, linewidths=1.5, s=40, zorder=3)
    ax.plot([], [], "o", color=drawing.MUTED, label="Clear after Holm's correction")
    ax.plot([], [], "o", color=drawing.MUTED, mfc="white", label="Not clear")
    drawing.baseline(ax, [0, 0], [-0.6, len(shown)], "No difference")
    pairs = zip(shown["model_a"], shown["model_b"], strict=True)
    drawing.label_rows(ax, [f"{drawing.short(a, 20)} − {drawing.short(b, 20)}" for a, b in pairs], 0.26)
    ax.set_xlabel(label)
    ax.locator_params(axis="x", nbins=5)


def why_no_test_of_classes(models: Sequence[ModelEvaluation]) -> str:
    """Why McNemar's and Cochran's tests do not apply, if they do not."""
    if len(models) < 2:
        return ONE_MODEL
    if sum(model.case.predicted is not None for model in models) < 2:
        return "it needs two models with classes; for scores that are not probabilities, set decision.cutoff"
    sampling = models[0].case.sampling
    if sampling.groups is not None:
        return "it takes rows to be independent, and these come in groups; see the paired difference in accuracy"
    if sampling.weights is not None:
        return "it has no form for rows with weights; see the paired difference in accuracy"
    return ""
