"""What the tests of pairs of models share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..diagnostics.common import drawing
from ..diagnostics.common.definition import Facts
from ..diagnostics.common.running import ModelEvaluation
from ..phrases import joined
from ..stats.arrays import Array
from ..stats.significance import ALPHA, holm

ONE_MODEL = "there is only one model"
MOST_PAIRS_SHOWN = 15


def among_peers(table: pd.DataFrame, baselines: Sequence[str]) -> Array:
    """Which pairs are two real models or two baselines."""
    return np.asarray(table["model_a"].isin(baselines) == table["model_b"].isin(baselines))


def corrected(table: pd.DataFrame, models: Sequence[ModelEvaluation]) -> Array:
    """The pairs' p-values, corrected for their number by Holm's method. A model against a baseline is left as it is.

    A model has to beat every baseline, and a claim that needs all its tests to pass needs no correction (Berger
    1982). So whether it does cannot depend on which other models were trained.
    """
    peers = among_peers(table, [model.name for model in models if model.case.baseline])
    p_values = table["p_value"].to_numpy(dtype=float, copy=True)
    p_values[peers] = holm(p_values[peers])
    return np.asarray(p_values)


def who_wins(table: pd.DataFrame, first_is_ahead: pd.Series, measure: str) -> str:
    """How the leading model fares in a table of pairs. It is `model_a` in all of its own."""
    name, clear = table["model_a"].iloc[0], table["p_holm"] < ALPHA
    own = table["model_a"] == name
    others = table["model_b"][own]
    relations = {
        "clearly beats": table["model_b"][own & clear & first_is_ahead],
        "clearly loses to": table["model_b"][own & clear & ~first_is_ahead],
    }
    labels = drawing.distinct_labels([name, *others], 40)

    def listed(names: pd.Series) -> str:
        if len(names) < 3:
            return joined([labels[other] for other in names])
        return f"{len(names)} of the {len(others)} others"

    told = [f"{verb} {listed(names)}" for verb, names in relations.items() if len(names)]
    nobody = f"cannot be told from {labels[others.iloc[0]] if len(others) == 1 else 'any other model'}"
    return f"In {measure}, {labels[name]} {' and '.join(told) or nobody}"


def pairs_to_show(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """All pairs or, where they are too many to read, the leading model's, with a note that says so."""
    if len(table) <= MOST_PAIRS_SHOWN:
        return table, ""
    shown = table[table["model_a"] == table["model_a"].iloc[0]]
    return shown, f"Shown: the first model's {len(shown)} pairs. The table has all {len(table)}"


def draw_differences(table: pd.DataFrame, facts: Facts, ax: Axes, label: str) -> None:
    shown, note = pairs_to_show(table)
    names = drawing.distinct_labels(facts["colours"], 20)
    clear = (shown["p_holm"] < ALPHA).to_numpy()
    colours: Sequence[str] = [facts["colours"][name] for name in shown["model_a"]]
    rows = np.arange(len(shown))
    ax.hlines(rows, shown["low"], shown["high"], colors=colours, linewidth=2.5, alpha=0.55)
    faces = [colour if filled else "white" for colour, filled in zip(colours, clear, strict=True)]
    ax.scatter(shown["difference"], rows, facecolors=faces, edgecolors=colours, linewidths=1.5, s=40, zorder=3)
    ax.plot([], [], "o", color=drawing.MUTED, label="Clear")
    ax.plot([], [], "o", color=drawing.MUTED, mfc="white", label="Not clear")
    drawing.baseline(ax, [0, 0], [-0.6, len(shown)], "No difference")
    pairs = zip(shown["model_a"], shown["model_b"], strict=True)
    drawing.label_rows(ax, [f"{names[a]} − {names[b]}" for a, b in pairs], 0.26)
    ax.set_xlabel(f"{label}. {note}" if note else label)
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
