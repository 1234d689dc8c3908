"""What an experiment's figures share."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes

from ...diagnostics.common import drawing
from ...diagnostics.common.definition import Facts
from ...stats.sampling import Estimate


def columns_of(estimate: Estimate, name: str) -> dict[str, float]:
    return {name: estimate.value, "low": estimate.low, "high": estimate.high}


def effect_rows(ax: Axes, blocks: Mapping[str, pd.DataFrame], facts: Facts, colour: str) -> pd.DataFrame:
    """Each block's rows, with their `effect` from `low` to `high` in points. Returns them with their `place`."""
    rows = drawing.headed_rows(ax, blocks)
    ax.hlines(rows["place"], 100 * rows["low"], 100 * rows["high"], colors=colour, linewidth=2.5, alpha=0.55)
    ax.scatter(100 * rows["effect"], rows["place"], color=colour, s=30, zorder=3, label="Measured, 95% interval")
    ax.axvline(0, color=drawing.MUTED, linestyle="--", linewidth=1.2, label="No effect")
    ax.set_xlabel(effect_axis(facts))
    return rows


def effect_axis(facts: Facts) -> str:
    return f"Change in the rate of {facts.words.outcome}, in points"
