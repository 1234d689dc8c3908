"""McNemar's exact test of whether two models classify equally well at the fixed cutoff. Only rows that one gets
right and the other wrong count.

If the models are equal, each such row is a coin toss (McNemar 1947). The table and the test are mlxtend's.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import pandas as pd
from matplotlib.axes import Axes

from ..diagnostics.common import drawing
from ..diagnostics.common.definition import DiagnosticResult, Facts, with_headline
from ..diagnostics.common.running import ModelEvaluation
from ..phrases import p_value
from .pairs import among_peers, corrected, pairs_to_show, who_wins, why_no_test_of_classes

TITLE = "McNemar's test"
CELLS = {
    "both_right": "both right",
    "only_a_right": "only A right",
    "only_b_right": "only B right",
    "both_wrong": "both wrong",
}


def compute(models: Sequence[ModelEvaluation]) -> DiagnosticResult | str:
    if reason := why_no_test_of_classes(models):
        return reason
    # mlxtend imports pyplot, which a run that skips this test should not wait for.
    from mlxtend.evaluate import mcnemar, mcnemar_table

    rows = []
    for a, b in combinations([model.case for model in models if model.case.predicted is not None], 2):
        counts = mcnemar_table(a.actual, a.predicted, b.predicted)
        (both_right, only_a), (only_b, both_wrong) = counts
        _, p = mcnemar(counts, exact=True)
        rows.append((a.name, b.name, both_right, only_a, only_b, both_wrong, p))
    table = pd.DataFrame(rows, columns=["model_a", "model_b", *CELLS, "p_value"])
    table["p_holm"] = corrected(table, models)
    first_is_ahead = table["only_a_right"] > table["only_b_right"]
    return with_headline(table, who_wins(table, first_is_ahead, f"accuracy at a cutoff of {models[0].case.cutoff:g}"))


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    shown, note = pairs_to_show(table)
    pairs, labels = shown.to_dict("records"), drawing.distinct_labels(facts["colours"], 22)
    by_holm = among_peers(shown, facts["baselines"])
    across = min(len(pairs), 3)
    down = math.ceil(len(pairs) / across)
    for position, pair in enumerate(pairs):
        left, top = position % across * 2.2, position // across * 3.7
        disputed = max(pair["only_a_right"] + pair["only_b_right"], 1)
        cells = [
            (f"{pair[key]:,}\n{name}", pair[key] / disputed if "only" in key else 0) for key, name in CELLS.items()
        ]
        drawing.matrix(ax, left, top, cells, facts["colours"][pair["model_a"]], 9)
        names = f"A: {labels[pair['model_a']]}\nB: {labels[pair['model_b']]}"
        method = " (Holm)" if by_holm[position] else ""
        ax.text(left, top - 0.08, f"{names}\n{p_value(pair['p_holm'])}{method}", va="bottom", fontsize=9)
    ax.set(xlim=(0, 2.2 * across - 0.2), ylim=(3.7 * down - 1.4, -1.4))
    ax.set_axis_off()
    ax.text(0, 3.7 * down - 1.6, note, va="top", fontsize=9, color=drawing.MUTED)
    drawing.grow(ax, 1.2 + 1.6 * down)
