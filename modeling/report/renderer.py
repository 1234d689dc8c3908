"""matplotlib's renderer, quicker at plain text.

Since version 3.11 matplotlib draws a letter at a time, which is a third of a figure's cost. Here a line is drawn
whole, and kept, as every model's figures repeat the same labels.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ft2font import LoadFlags

from ..stats.arrays import Array
from .fonts import OWN_FONT

# FreeType measures in 64ths of a pixel.
SUBPIXELS = 64


class LineRenderer(RendererAgg):
    """Leaves mathematics, turned text and other fonts than our own to matplotlib."""

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> Any:
        if not _is_plain(s, prop, ismath):
            return super().get_text_width_height_descent(s, prop, ismath)  # type: ignore[no-untyped-call]
        line = _line(s, prop.copy(), self.dpi)
        return line.width, line.height, line.descent

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        if angle or not _is_plain(s, prop, ismath):
            super().draw_text(gc, x, y, s, prop, angle, ismath, mtext)  # type: ignore[no-untyped-call]
            return
        line = _line(s, prop.copy(), self.dpi)
        *colour, alpha = gc.get_rgb()
        pixels = np.empty((*line.ink.shape, 4), np.uint8)
        pixels[..., :3], pixels[..., 3] = np.round(255 * np.array(colour)), alpha * line.ink
        self.draw_image(gc, round(x + line.left), round(self.height - y - line.descent) - 1, pixels[::-1])


@dataclass(frozen=True)
class _Line:
    """A line of text, in pixels. Its `ink` starts `left` of where it is placed."""

    ink: Array
    left: float
    width: float
    height: float
    descent: float


def _is_plain(text: str, font: FontProperties, ismath: Any) -> bool:
    return bool(text.strip()) and not ismath and font.get_family() == [OWN_FONT]


@lru_cache(maxsize=2048)
def _line(text: str, font: FontProperties, dpi: float) -> _Line:
    """`font` is the cache's key, so it must be a copy that no text owns."""
    face = get_font(findfont(font))
    face.set_size(font.get_size_in_points(), dpi)
    face.set_text(text, flags=LoadFlags.NO_HINTING)
    face.draw_glyphs_to_bitmap()
    sizes = (face.get_bitmap_offset()[0], *face.get_width_height(), face.get_descent())
    return _Line(np.array(face.get_image()), *(size / SUBPIXELS for size in sizes))
