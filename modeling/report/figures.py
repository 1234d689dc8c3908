"""The one style and frame of every figure.

Margins are set from a few text measurements: matplotlib's layout engines would double the drawing time.
"""

import io
import math
import textwrap
import threading
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.image import imread
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from PIL import Image

from ..diagnostics.common.definition import Diagnostic, Facts
from ..diagnostics.common.drawing import GREY, INK, MODEL_COLOURS, MUTED, short
from ..stats.arrays import Array
from .fonts import OWN_FONT, families_for

WIDTH, HEIGHT, DPI = 7.2, 4.6, 160
EDGE = 0.22
TITLE_SIZE, LEGEND_SIZE = 12.5, 9.5
# matplotlib's settings and the renderers are shared by all threads.
_ONE_AT_A_TIME = threading.Lock()
PALETTE_SIZE, EXACT_COLOURS = 256, 96
# The top four bits of each channel.
COARSE = 0xF0F0F0F0


@cache
def _style() -> dict[Any, Any]:
    defaults = {
        key: value for key, value in matplotlib.rcParamsDefault.items() if key not in ("backend", "interactive")
    }
    return defaults | {
        "font.family": [OWN_FONT],
        # Fitting letters to the pixels is slow, and is lost when a page scales the image.
        "text.hinting": "no_hinting",
        # With no place given, matplotlib measures the axes to find one for a title that is empty.
        "axes.titley": 1.0,
        "font.size": 10.5,
        "text.color": INK,
        "axes.edgecolor": GREY,
        "axes.labelcolor": MUTED,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.spines.left": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-5, 12),
        "axes.prop_cycle": cycler(color=MODEL_COLOURS),
        "grid.color": "#e6e9ed",
        "lines.linewidth": 2,
        "xtick.labelcolor": MUTED,
        "ytick.labelcolor": MUTED,
        "xtick.labelsize": 10,
        "ytick.labelsize": 10,
        "xtick.bottom": False,
        "ytick.left": False,
    }


class NotebookFigure(Figure):
    """A figure that a notebook shows although pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png", dpi=100)
        return png.getvalue()


def stored_figure(path: Path) -> Figure:
    pixels = imread(path)
    figure = NotebookFigure((pixels.shape[1] / DPI, pixels.shape[0] / DPI), DPI)
    figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[]).imshow(pixels)
    return figure


def make_figure(diagnostic: Diagnostic, table: pd.DataFrame, facts: Facts) -> Figure:
    with _ONE_AT_A_TIME, matplotlib.rc_context(_style()):
        return _figure(diagnostic, table, facts)


def make_png(diagnostic: Diagnostic, table: pd.DataFrame, facts: Facts) -> bytes:
    with _ONE_AT_A_TIME, matplotlib.rc_context(_style()):
        return palette_png(_pixels(_figure(diagnostic, table, facts)), DPI)


def _pixels(figure: Figure) -> Array:
    renderer = _renderer(*figure.canvas.get_width_height())
    renderer.clear()
    figure.draw(renderer)
    return np.asarray(renderer.buffer_rgba())


@lru_cache(maxsize=4)
def _renderer(width: int, height: int) -> Any:
    """matplotlib remembers the sizes of texts for each renderer, so figures of one size share theirs."""
    return RendererAgg(width, height, DPI)  # type: ignore[no-untyped-call]


def _figure(diagnostic: Diagnostic, table: pd.DataFrame, facts: Facts) -> Figure:
    figure = NotebookFigure((WIDTH, HEIGHT), DPI)
    FigureCanvasAgg(figure)
    ax = figure.add_axes((0.12, 0.2, 0.83, 0.6))
    diagnostic.draw(table, facts, ax)

    headline = facts.get("headline") or ax.get_title() or diagnostic.title
    ax.set_title("")
    rows = "training rows, out of fold" if facts.get("on_training_rows") else ""
    subtitle = " · ".join(short(part, 40) for part in (diagnostic.title, facts.get("model"), rows) if part)
    _find_fonts(figure, headline + subtitle)
    top = _add_titles(figure, headline, subtitle)
    bottom = _add_legend(figure, ax)
    _fit_axes(figure, ax, top, bottom)
    # Users' text is never mathematics, but a log axis's own labels are.
    for text in figure.findobj(Text):
        if "\\mathdefault" not in text.get_text() and text.get_text():
            text.set_parse_math(False)
    return figure


def _find_fonts(figure: Figure, titles: str) -> None:
    """Add fonts only to a figure that needs them, since each slows all its text."""
    # This also fills in the ticks' labels.
    labels = [
        titles,
        *(label.get_text() for ax in figure.axes for label in ax.get_xticklabels() + ax.get_yticklabels()),
    ]
    labels += [label for ax in figure.axes for label in ax.get_legend_handles_labels()[1]]
    labels += [text.get_text() for text in figure.findobj(Text)]
    if len(families := families_for("".join(labels))) > 1:
        matplotlib.rcParams["font.family"] = families
        for text in figure.findobj(Text):
            text.set_fontfamily(families)


def _inches(text: str, font: FontProperties) -> float:
    measure = _renderer(1, 1).get_text_width_height_descent
    return max(float(measure(line, font, ismath=False)[0]) for line in text.split("\n")) / DPI


def _wrapped(text: str, font: FontProperties, room: float, most_lines: int) -> str:
    width = len(text) + 1
    lines = text
    while text and width > 8 and (needed := _inches(lines, font)) > room:
        width = min(width - 1, int(max(map(len, lines.split("\n"))) * room / needed))
        lines = textwrap.fill(text, max(width, 8), max_lines=most_lines, placeholder="…")
    return lines


def _add_titles(figure: Figure, headline: str, subtitle: str) -> float:
    """Return the inches that the titles take."""
    height, font = figure.get_figheight(), FontProperties(size=TITLE_SIZE, weight="bold")
    title = _wrapped(headline, font, WIDTH - 2 * EDGE, 3)
    figure.text(EDGE / WIDTH, 1 - 0.18 / height, title, va="top", fontproperties=font, linespacing=1.25)
    used = 0.22 + 0.225 * (title.count("\n") + 1)
    figure.text(EDGE / WIDTH, 1 - used / height, subtitle, va="top", color=MUTED, fontsize=10)
    return used + 0.38


def _add_legend(figure: Figure, ax: Axes) -> float:
    """Put the legend below the axes, where it hides nothing. Return the inches that it takes."""
    handles, labels = ax.get_legend_handles_labels()
    if not labels or ax.get_legend():
        return 0.12
    widths = [_inches(label, FontProperties(size=LEGEND_SIZE)) + 0.48 for label in labels]
    for lines in range(1, len(labels) + 1):
        columns = math.ceil(len(labels) / lines)
        # matplotlib fills the columns in turn, the longer ones first.
        size, longer = divmod(len(labels), columns)
        starts = [column * size + min(column, longer) for column in range(columns + 1)]
        if sum(max(widths[start:end]) for start, end in pairwise(starts)) < WIDTH - EDGE:
            break
    options: dict[str, Any] = {"frameon": False, "handlelength": 1.6, "handletextpad": 0.5, "columnspacing": 1.3}
    figure.legend(handles, labels, loc="lower center", ncols=columns, fontsize=LEGEND_SIZE, **options)
    return 0.2 + 0.21 * lines


def _fit_axes(figure: Figure, ax: Axes, top: float, bottom: float) -> None:
    height = figure.get_figheight()
    left = EDGE
    if ax.axison:
        bottom += 0.26 * any(label.get_text() for label in ax.get_xticklabels()) + 0.24 * bool(ax.get_xlabel())
        y_labels = [label for label in ax.get_yticklabels() if label.get_text()]
        longest = sorted(y_labels, key=lambda label: -len(label.get_text()))[:4]
        ticks = max((min(_inches(label.get_text(), label.get_fontproperties()), 3.6) for label in longest), default=0)
        ticks = 0.4 if ax.get_yscale() != "linear" else ticks
        font = ax.yaxis.label.get_fontproperties()
        ax.yaxis.label.set_text(_wrapped(ax.get_ylabel(), font, height - top - bottom + 0.3, 2))
        left += ticks + 0.1 + (0.08 + 0.18 * (ax.get_ylabel().count("\n") + 1) if ax.get_ylabel() else 0)
        ax.xaxis.label.set_text(_wrapped(ax.get_xlabel(), font, WIDTH - left - 0.1, 2))
        bottom += 0.18 * ax.get_xlabel().count("\n")
    # A colour bar or twin axis that the diagnostic added has placed itself.
    if len(figure.axes) == 1:
        ax.set_position((left / WIDTH, bottom / height, 1 - (left + EDGE + 0.14) / WIDTH, 1 - (top + bottom) / height))


def palette_png(rgba: Array, dpi: int) -> bytes:
    """The PNG of opaque pixels. Flat areas keep their exact colour; a rare shade on an edge takes the nearest.

    A palette makes it less than half the size. Pillow's quick quantiser merges pale shades with white, and its exact
    ones take longer than the drawing.
    """
    pixels = rgba.view(np.uint32).ravel()
    # A figure is mostly long runs of one colour, so there are far fewer runs than pixels.
    starts = np.append(0, np.flatnonzero(pixels[1:] != pixels[:-1]) + 1)
    lengths = np.diff(starts, append=len(pixels))
    colours, colour_of_run = np.unique(pixels[starts], return_inverse=True)
    commonest = colours[np.argsort(-np.bincount(colour_of_run, lengths), kind="stable")]
    rarer = commonest[EXACT_COLOURS:]
    unlike_each_other = rarer[np.sort(np.unique(rarer & np.uint32(COARSE), return_index=True)[1])]
    palette = _channels(np.append(commonest[:EXACT_COLOURS], unlike_each_other)[:PALETTE_SIZE])
    # |c − p|², less the |c|² that is the same for every p.
    nearest = ((palette**2).sum(axis=1) - 2 * _channels(colours) @ palette.T).argmin(axis=1).astype(np.uint8)
    image = Image.fromarray(np.repeat(nearest[colour_of_run], lengths).reshape(rgba.shape[:2]))
    image.putpalette(palette.astype(np.uint8).tobytes())
    png = io.BytesIO()
    image.save(png, "png", compress_level=2, dpi=(dpi, dpi))
    return png.getvalue()


def _channels(colours: Array) -> Array:
    return colours.view(np.uint8).reshape(-1, 4)[:, :3].astype(np.float32)
