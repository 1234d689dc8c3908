"""The measured effect within each level of a column, on the training rows, for the columns along which it differs
most. No learner goes into it. A column may only stand in for another that goes with it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...dataset.sample import Sample
from ...diagnostics.common import drawing
from ...diagnostics.common.definition import DiagnosticResult, Facts, with_headline
from ...phrases import joined, p_value, points
from ...stats.arrays import Array
from ...stats.levels import compare_means
from ...stats.significance import ALPHA, holm
from ..trial import Trial
from .marks import effect_rows

TITLE = "Where the effect differs"
# A level is compared only if the arm and the control each have this many rows in it, and both classes this many.
FEWEST_ROWS = 10
MOST_BLOCKS, MOST_LINES = 4, 24


def compute(
    rows: Sample, arms: Array, scores: Array, segments: Mapping[str, pd.Categorical], trial: Trial
) -> DiagnosticResult | str:
    labels = trial.stakes.arms
    blocks = [
        block.assign(column=name, arm=labels[arm])
        for name, levels in segments.items()
        for arm in range(1, len(labels))
        if (block := _by_level(rows, arms, arm, scores[:, arm - 1], levels)) is not None
    ]
    if not blocks:
        return "no column has two levels with enough rows in each arm"
    blocks.sort(key=lambda block: np.nan_to_num(block["p_value"][0], nan=2))
    adjusted = holm(np.array([block["p_value"][0] for block in blocks]))
    table = pd.concat(
        [block.assign(p_holm=own) for block, own in zip(blocks, adjusted, strict=True)], ignore_index=True
    )
    table = table[["column", "level", "arm", "rows", "effect", "low", "high", "p_value", "p_holm"]]
    clear = list(dict.fromkeys(table["column"][table["p_holm"] < ALPHA]))
    headline = (
        f"the effect clearly differs by {joined(clear[:4])}" if clear else "the effect differs clearly by no one column"
    )
    return with_headline(table, headline, several_arms=len(labels) > 2, whom=_whom(table, trial) if clear else "")


def _whom(table: pd.DataFrame, trial: Trial) -> str:
    """The two ends of the column that comes first, for the verdict."""
    column, arm = table.loc[0, ["column", "arm"]]
    block = table[(table["column"] == column) & (table["arm"] == arm)]
    by_help = block.iloc[np.argsort(trial.stakes.sign * block["effect"].to_numpy(), kind="stable")]
    least, most = (
        f"{points(row['effect'])} points where it is {row['level']}" for _, row in by_help.iloc[[0, -1]].iterrows()
    )
    of_arm = f" of {arm}" if len(trial.stakes.actions) > 1 else ""
    return f"The effect{of_arm} on the rate differs most clearly by {column}: {most}, and {least}."


def _by_level(rows: Sample, arms: Array, arm: int, scores: Array, levels: pd.Categorical) -> pd.DataFrame | None:
    codes, compared = np.asarray(levels.codes), (arms == 0) | (arms == arm)
    sides = (arms == 0, arms == arm, compared & (rows.actual == 0), compared & (rows.actual == 1))
    counts = [np.bincount(codes[side & (codes >= 0)], minlength=len(levels.categories)) for side in sides]
    if len(kept := np.flatnonzero(np.min(counts, axis=0) >= FEWEST_ROWS)) < 2:
        return None
    members = np.flatnonzero(np.isin(codes, kept))
    sampling = rows.sampling.within(members)
    means, errors, p = compare_means(scores[members], np.searchsorted(kept, codes[members]), len(kept), sampling)
    low, high = means - sampling.critical * errors, means + sampling.critical * errors
    sizes = (counts[0] + counts[1])[kept]
    return pd.DataFrame(
        {"level": levels.categories[kept], "rows": sizes, "effect": means, "low": low, "high": high, "p_value": p}
    )


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    blocks, notes = dict[str, pd.DataFrame](), []
    for (column, arm), block in table.groupby(["column", "arm"], sort=False):
        if blocks and (len(blocks) == MOST_BLOCKS or sum(map(len, blocks.values())) + len(block) > MOST_LINES):
            break
        # Two arms may share a column, and the spaces keep their headings apart.
        blocks[column + " " * len(blocks)] = block.assign(label=[drawing.short(level, 26) for level in block["level"]])
        of_arm = f"{drawing.short(arm, 24)}, " if facts["several_arms"] else ""
        notes.append(f"{of_arm}{p_value(block['p_holm'].iloc[0])}")
    effect_rows(ax, blocks, facts, drawing.MODEL_COLOURS[0])
    headings = np.cumsum([0, *(len(block) + 1 for block in blocks.values())])
    style: dict[str, Any] = {
        "fontsize": 9,
        "color": drawing.MUTED,
        "backgroundcolor": "white",
        "transform": ax.get_yaxis_transform(),
    }
    for place, note in zip(headings, notes, strict=False):
        ax.text(1, place, note, ha="right", va="center", **style)
