"""When two pieces of text count as the same."""

import re
import unicodedata
from collections.abc import Iterable, Set

from ..errors import ColumnError, suggest

INVISIBLE = dict.fromkeys(map(ord, "\x00\ufeff\u200b\u200e\u200f"))
# East Asian keyboards type ASCII in these wide forms.
FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
SPREADSHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
MISSING_ANYWHERE = {"", "n/a", "nan", "nat", "null", "<na>", "\\n", "?", *SPREADSHEET_ERRORS}
# These can be real categories (NA is Namibia), so they are gaps only among numbers, dates and two labels.
MISSING_AMONG_VALUES = {*MISSING_ANYWHERE, "na", "n.a.", "none", "nil", "missing", ".", "-", "--", "–", "—"}
TRUE_LIKE = {"1", "true", "t", "yes", "y", "positive", "pos"}
FALSE_LIKE = {"0", "false", "f", "no", "n", "negative", "neg"}
YES_OR_NO = TRUE_LIKE | FALSE_LIKE


def tidy(text: object) -> str:
    """The text without padding, doubled spaces or invisible marks, and with accents composed."""
    return " ".join(unicodedata.normalize("NFC", str(text)).translate(INVISIBLE).split())


def normalise(text: object) -> str:
    """What is left to compare once case and width are gone too, and 1.0 is 1."""
    normalised = tidy(text).translate(FULL_WIDTH).casefold()
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", normalised) if normalised.endswith("0") else normalised


def value_key(text: object) -> str:
    """`Yes`, `YES` and `yes.` are one label or category."""
    return normalise(text).removesuffix(".") or normalise(text)


def matching_key(key: str, known: Set[str]) -> str | None:
    """The known `value_key` that is this one or, among yes-and-no values, the one that means the same."""
    if key in known:
        return key
    for family in (TRUE_LIKE, FALSE_LIKE):
        if key in family and known <= YES_OR_NO and len(alike := known & family) == 1:
            return next(iter(alike))
    return None


def name_key(name: object) -> str:
    """`Customer ID`, `customer_id` and `customerID` name one column."""
    return re.sub(r"[ _-]", "", normalise(name))


def name_words(name: str) -> list[str]:
    """The words of customerID, customer_id or Customer ID, in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def match_column(name: str, columns: Iterable[str]) -> str | None:
    """The column of this name or else the only one that differs just in case, spaces, `_` or `-`; None if none."""
    columns = list(columns)
    if name in columns:
        return name
    for key in (normalise, name_key):
        wanted = key(name)
        matches = [column for column in columns if key(column) == wanted]
        if len(matches) == 1:
            return matches[0]
    return None


def find_column(name: str, columns: Iterable[str], setting: str, remedy: str = "") -> str:
    """The column that a setting names, as `match_column` finds it.

    Args:
        name: The setting's value.
        columns: The table's column names.
        setting: What the message calls the setting.
        remedy: What to do, beyond taking the nearest name.

    Raises:
        ColumnError: There is no such column.
    """
    columns = list(columns)
    if (match := match_column(name, columns)) is None:
        hint = "Write several as a list, in brackets: [a, b]." if "," in name else suggest(name, columns)
        raise ColumnError(f"The table has no column {name!r}, which {setting} names. {hint}", remedy)
    return match
