"""The installed fonts that a figure needs for users' names, in scripts that matplotlib's own font lacks."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from matplotlib.font_manager import findSystemFonts, fontManager
from matplotlib.ft2font import FT2Font

OWN_FONT = "DejaVu Sans"
# This one has a box for every character.
LAST_RESORT = "LastResort"


def families_for(text: str) -> list[str]:
    """The font families that together draw this text, as far as any is installed."""
    return [OWN_FONT, *sorted({family for character in _unusual(text) if (family := _family_with(character))})]


def characters_without_font(text: str) -> str:
    """The characters that figures can only draw as boxes."""
    return "".join(character for character in _unusual(text) if not _family_with(character))


def _unusual(text: str) -> Iterable[str]:
    if text.isascii():
        return []
    own = _font(str(fontManager.findfont(OWN_FONT)))
    return sorted(letter for letter in set(text) if letter.isprintable() and not own.get_char_index(ord(letter)))


@cache
def _font(path: str) -> FT2Font:
    return FT2Font(path)


@cache
def _family_with(character: str) -> str:
    return next((family for family, path in _installed() if FT2Font(path).get_char_index(ord(character))), "")


@cache
def _installed() -> list[tuple[str, str]]:
    """Each upright font's family and file, the sans-serif ones first."""
    # matplotlib lists the fonts once, and so misses any that was installed since.
    paths = set(findSystemFonts())
    for path in paths - {font.fname for font in fontManager.ttflist}:
        with suppress(OSError, RuntimeError, NotImplementedError):
            fontManager.addfont(path)
    files: dict[str, str] = {}
    for font in fontManager.ttflist:
        if (
            font.fname in paths
            and font.style == "normal"
            and not font.name.lstrip(".").replace(" ", "").startswith(LAST_RESORT)
        ):
            files.setdefault(font.fname, font.name)
    return sorted(((name, path) for path, name in files.items()), key=lambda font: ("Sans" not in font[0], font))
