"""Store a figure's pixels with a palette, which is quicker to compress and less than half the size.

Pillow's quick quantiser merges pale shades with white, and its exact ones take longer than the drawing.
"""

import io

import numpy as np
from PIL import Image

from ..stats.arrays import Array

PALETTE_SIZE, EXACT_COLOURS = 256, 96
# The top four bits of each channel.
COARSE = 0xF0F0F0F0


def palette_png(rgba: Array, dpi: int) -> bytes:
    """The PNG of opaque pixels. Flat areas keep their exact colour; a rare shade on an edge takes the nearest."""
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
