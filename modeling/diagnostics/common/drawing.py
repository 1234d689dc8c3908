"""The marks that figures are made of. The frame around them is report/figures.py."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle, zip_longest
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Rectangle

from .definition import Facts

INK, MUTED, GREY = "#1c2430", "#56606e", "#9aa3ad"
# Okabe and Ito's palette, then Paul Tol's: both stay distinct under colour blindness.
MODEL_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255", "#999933")
BASELINE_COLOURS = ("#3d3d3d", "#8c8c8c", "#7a6a53")
RULE_MARKERS = {"fixed": "s", "youden": "o", "profit": "D", "capacity": "D", "limits": "D"}
RULE_TITLES = {
    "fixed": "Fixed",
    "youden": "Youden",
    "profit": "Profit",
    "capacity": "Capacity",
    "limits": "Limits",
}


class Mark(TypedDict):
    """Where a rule's cutoff falls on a curve."""

    rule: str
    label: str
    x: float | None
    y: float | None


def model_colours(is_baseline: Mapping[str, bool]) -> dict[str, str]:
    """A colour for each model: the palette's in turn, and greys for the baselines."""
    for_models, for_baselines = cycle(MODEL_COLOURS), cycle(BASELINE_COLOURS)
    return {name: next(for_baselines if baseline else for_models) for name, baseline in is_baseline.items()}


def positives_colour(model_colour: str) -> str:
    """The model's colour, unless it is a baseline's grey, which could not be told from the negatives'."""
    return MODEL_COLOURS[0] if model_colour in BASELINE_COLOURS else model_colour


def short(text: object, most: int = 32) -> str:
    """A label of bounded length. The zero-width space keeps a legend from dropping `_other`."""
    whole = str(text)
    cut = whole if len(whole) <= most else f"{whole[: most - 9]}…{whole[-8:]}"
    return f"\u200b{cut}" if cut.startswith("_") else cut


def distinct_labels(names: Iterable[str], most: int = 32) -> dict[str, str]:
    """A short label for each name. Names that would be cut alike show where they differ, or else stay whole."""
    labels = {name: short(name, most) for name in names}
    for label in set(labels.values()):
        if len(alike := [name for name in labels if labels[name] == label]) > 1:
            labels |= _told_apart(alike, most)
    return labels


def _told_apart(names: Sequence[str], most: int) -> dict[str, str]:
    first_difference = next(at for at, letters in enumerate(zip_longest(*names)) if len(set(letters)) > 1)
    start = max(first_difference - 3, 0)
    labels = {name: f"{name[:6]}…{name[start : start + most - 8]}…" for name in names}
    if len(set(labels.values())) == len(names):
        return labels
    return {name: short(name, len(name)) for name in names}


def curve(ax: Axes, table: pd.DataFrame, facts: Facts, x: str, y: str, step: bool = False) -> None:
    """The model's line, in the band of the table's `low` and `high`."""
    colour = facts["colour"]
    style = "steps-pre" if step else "default"
    ax.plot(table[x], table[y], color=colour, drawstyle=style, label=short(facts["model"]), zorder=3)
    band(ax, table[x], table["low"], table["high"], colour, step)


def band(ax: Axes, x: Any, low: Any, high: Any, colour: str, step: bool = False, label: str = "95% interval") -> None:
    ax.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0, step="pre" if step else None, label=label)


def baseline(ax: Axes, x: Any, y: Any, label: str, style: str = "--") -> None:
    ax.plot(x, y, color=MUTED, linestyle=style, linewidth=1.2, label=label)


def rule_marks(ax: Axes, marks: Sequence[Mark]) -> None:
    style: dict[str, Any] = {"color": INK, "mfc": "white", "mew": 1.5, "ms": 7, "zorder": 5, "clip_on": False}
    for mark in marks:
        if mark["x"] is not None and mark["y"] is not None:
            ax.plot(mark["x"], mark["y"], RULE_MARKERS[mark["rule"]], label=mark["label"], **style)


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


def headed_rows(ax: Axes, blocks: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Label each block's rows by their `label`, and return them all with their `place` on the y axis."""
    labels: list[str] = []
    headings, placed = [], []
    for heading, rows in blocks.items():
        headings.append(len(labels))
        placed.append(rows.assign(place=len(labels) + 1 + np.arange(len(rows))))
        labels += [short(heading, 28), *rows["label"]]
    label_rows(ax, labels, 0.2)
    ticks = ax.get_yticklabels()
    for place in headings:
        ticks[place].set_fontweight("bold")
        ax.axhline(place, color=GREY, linewidth=0.6)
    return pd.concat(placed)
