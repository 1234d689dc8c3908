"""When two pieces of text count as the same."""

import re
import unicodedata
from collections.abc import Iterable

from ..errors import InputError, suggest

INVISIBLE = dict.fromkeys(map(ord, "\x00\ufeff\u200b\u200e\u200f"))
# East Asian keyboards type ASCII in these wide forms.
FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
SPREADSHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
MISSING_ANYWHERE = {"", "n/a", "nan", "nat", "null", "<na>", "\\n", "?", *SPREADSHEET_ERRORS}
# These can be real categories (NA is Namibia), so they are gaps only among numbers, dates and two labels.
MISSING_AMONG_VALUES = {*MISSING_ANYWHERE, "na", "n.a.", "none", "nil", "missing", ".", "-", "--", "–", "—"}


def tidy(text: object) -> str:
    """The text without padding, doubled spaces or invisible marks, and with accents composed."""
    return " ".join(unicodedata.normalize("NFC", str(text)).translate(INVISIBLE).split())


def fold(text: object) -> str:
    """What is left to compare once case and width are gone too, and 1.0 is 1."""
    folded = tidy(text).translate(FULL_WIDTH).casefold()
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", folded) if folded.endswith("0") else folded


def value_key(text: object) -> str:
    """`Yes`, `YES` and `yes.` are one label or category."""
    return fold(text).removesuffix(".") or fold(text)


def name_key(name: object) -> str:
    """`Customer ID`, `customer_id` and `customerID` name one column."""
    return re.sub(r"[ _-]", "", fold(name))


def match_column(name: str, columns: Iterable[str]) -> str | None:
    columns = list(columns)
    if name in columns:
        return name
    for key in (fold, name_key):
        wanted = key(name)
        matches = [column for column in columns if key(column) == wanted]
        if len(matches) == 1:
            return matches[0]
    return None


def find_column(name: str, columns: Iterable[str], setting: str) -> str:
    columns = list(columns)
    if (match := match_column(name, columns)) is None:
        needed = setting.startswith(("data.target", "--"))
        remedy = "" if needed else " If the setting is left from another table, remove it."
        raise InputError(f"The table has no column {name!r}, which {setting} names. {suggest(name, columns)}{remedy}")
    return match
