"""Lay out a figure's rows in blocks, each under a heading."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from . import _drawing as drawing


def headed_rows(ax: Axes, blocks: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Label each block's rows by their `label`, and return them all with their `place` on the y axis."""
    labels: list[str] = []
    headings, placed = [], []
    for heading, rows in blocks.items():
        headings.append(len(labels))
        placed.append(rows.assign(place=len(labels) + 1 + np.arange(len(rows))))
        labels += [drawing.short(heading, 28), *rows["label"]]
    drawing.label_rows(ax, labels, 0.2)
    ticks = ax.get_yticklabels()
    for place in headings:
        ticks[place].set_fontweight("bold")
        ax.axhline(place, color=drawing.GREY, linewidth=0.6)
    return pd.concat(placed)
