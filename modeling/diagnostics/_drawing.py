"""The marks that figures are made of. The frame around them is report/figures.py."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Rectangle

INK, MUTED, GREY = "#1c2430", "#56606e", "#9aa3ad"
# Okabe and Ito's palette, then Paul Tol's: both stay distinct under colour blindness.
MODEL_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255", "#999933")
BASELINE_COLOURS = ("#3d3d3d", "#8c8c8c", "#7a6a53")
RULE_MARKERS = {"fixed": "s", "youden": "o", "profit": "D", "capacity": "D"}
RULE_TITLES = {"fixed": "Fixed", "youden": "Youden", "profit": "Most profit", "capacity": "Capacity"}


def colours_for(baselines: Sequence[bool]) -> list[str]:
    """A colour for each model, in order: greys for the baselines."""
    palettes = [BASELINE_COLOURS if baseline else MODEL_COLOURS for baseline in baselines]
    return [palette[palettes[:position].count(palette) % len(palette)] for position, palette in enumerate(palettes)]


def short(text: object, most: int = 32) -> str:
    """A label of bounded length. The zero-width space keeps a legend from dropping `_other`."""
    whole = str(text)
    cut = whole if len(whole) <= most else f"{whole[: most - 9]}…{whole[-8:]}"
    return "\u200b" * cut.startswith("_") + cut


def curve(ax: Axes, table: pd.DataFrame, x: str, y: str, step: bool = False) -> None:
    """The model's line, in the band of the table's `low` and `high`."""
    colour = table.attrs["colour"]
    style = "steps-pre" if step else "default"
    ax.plot(table[x], table[y], color=colour, drawstyle=style, label=short(table.attrs["model"]), zorder=3)
    band(ax, table[x], table["low"], table["high"], colour, step)


def band(ax: Axes, x: Any, low: Any, high: Any, colour: str, step: bool = False, label: str = "95% interval") -> None:
    ax.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0, step="pre" if step else None, label=label)


def baseline(ax: Axes, x: Any, y: Any, label: str, style: str = "--") -> None:
    ax.plot(x, y, color=MUTED, linestyle=style, linewidth=1.2, label=label)


def rule_marks(ax: Axes, marks: Sequence[tuple[str, str, float, float]]) -> None:
    """Points for the cutoffs in use: each is a rule's name, a label, x and y."""
    for rule, label, x, y in marks:
        if np.isfinite([x, y]).all():
            ax.plot(
                x, y, RULE_MARKERS[rule], color=INK, mfc="white", mew=1.5, ms=7, label=label, zorder=5, clip_on=False
            )


def percent_axes(ax: Axes, which: str) -> None:
    for name in which:
        getattr(ax, f"{name}axis").set_major_formatter(_percent_tick)


def _percent_tick(share: float, _position: int) -> str:
    return f"{round(100 * share, 6):g}%"


def label_rows(ax: Axes, labels: Sequence[str], inches_each: float = 0.3) -> None:
    """Lay out labelled rows from the top down, and make the figure tall enough for them."""
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.grid(False, axis="y")
    ax.tick_params(axis="y", labelcolor=INK)
    grow(ax, 1.7 + inches_each * len(labels))


def grow(ax: Axes, inches: float) -> None:
    figure: Any = ax.figure
    figure.set_figheight(max(figure.get_figheight(), inches))


def row_intervals(ax: Axes, value: Any, low: Any, high: Any, colour: Any, label: str = "") -> None:
    rows = np.arange(len(value))
    ax.hlines(rows, low, high, colors=colour, linewidth=2.5, alpha=0.55)
    ax.scatter(value, rows, color=colour, s=36, zorder=3, label=label)


def bare(ax: Axes) -> None:
    """No x axis, for figures whose rows each have a scale of their own."""
    ax.set_xticks([])
    ax.spines["bottom"].set_visible(False)


def matrix(
    ax: Axes, left: float, top: float, cells: Sequence[tuple[str, float]], colour: str, size: float = 10
) -> None:
    """Four cells in a 2 by 2 square, in reading order. Each is its text and how strongly it is shaded."""
    for position, (text, strength) in enumerate(cells):
        x, y = left + position % 2, top + position // 2
        shade = 1 - (0.06 + 0.4 * strength) * (1 - np.array(to_rgb(colour)))
        ax.add_artist(Rectangle((x, y), 1, 1, facecolor=tuple(shade), edgecolor="white", linewidth=2))
        ax.text(x + 0.5, y + 0.5, text, ha="center", va="center", fontsize=size, color=INK)
