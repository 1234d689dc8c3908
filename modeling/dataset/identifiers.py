"""Tell ids, row numbers and codes from measurements, by a column's name and values."""

import re

import pandas as pd

from ..reading.table import is_unnamed

ID_WORDS = {"id", "uuid", "guid", "key", "identifier"}
NUMBER_WORDS = {"no", "nr", "nbr", "number", "num"}
# These also name counts and measurements, so alone they mark an id only when every value is unique.
WEAK_ID_WORDS = {*NUMBER_WORDS, "code", "ref", "index", "row", "unnamed", "account", "phone"}
# Those who come back in several rows, and have a number: patient_nbr, but not calls_nbr.
NUMBERED = {
    *("account", "acct", "applicant", "card", "client", "contract", "cust", "customer", "employee"),
    *("household", "loan", "member", "patient", "person", "policy", "student", "subject", "subscriber", "user"),
}
CODE_WORDS = {*ID_WORDS, "code", "cd", "type", "category", "zip", "zipcode", "postcode"}
FEWEST_ROWS_FOR_ID = 20
NEARLY_ALL = 0.9


def name_words(name: str) -> list[str]:
    """The words of customerID, customer_id or Customer ID, in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def says_id(name: str) -> bool:
    """Whether the name is that of an id, such as `order_id`."""
    return _last_word(name) in ID_WORDS or bool(
        re.match(r"id[ _]|(?:customer|user|client|account|member)id$", name.lower())
    )


def why_named_an_id(name: str, distinct: int, rows: int) -> str:
    """Why a column is an id by its name, or nothing.

    An id may repeat, as in one row per customer and month, but `store_id` with few values is none.
    """
    if says_id(name) and distinct >= NEARLY_ALL * rows:
        return "an id: its name says so, and its values hardly repeat"
    return _repeating_id(distinct, rows) if says_id(name) else ""


def why_text_is_an_id(name: str, values: pd.Series) -> str:
    """Why a column of categories, given without its gaps, is an id or free text; or nothing."""
    distinct = values.nunique()
    if len(values) >= FEWEST_ROWS_FOR_ID and distinct >= NEARLY_ALL * len(values):
        return "an id or free text: nearly every row has its own value"
    return _repeating_id(distinct, len(values)) if _says_whose_number(name) else ""


def why_numbers_are_ids(name: str, values: pd.Series) -> str:
    """Why a column of numbers, given without its gaps, is an id; or nothing."""
    if len(values) < FEWEST_ROWS_FOR_ID or not _are_whole(values):
        return ""
    distinct = values.nunique()
    if distinct >= NEARLY_ALL * len(values):
        serial = values.max() - values.min() < 1.5 * distinct
        one_length = values.min() >= 1e7 and len(f"{values.min():.0f}") == len(f"{values.max():.0f}")
        in_order = values.is_monotonic_increasing and values.diff().median() <= 10
        if serial or (distinct == len(values) and (one_length or in_order or _last_word(name) in WEAK_ID_WORDS)):
            return "an id: whole numbers, each its own, that look like serial numbers (data.keep keeps it)"
    too_long_for_a_count = _last_word(name) in NUMBER_WORDS and values.median() >= 1e6
    return _repeating_id(distinct, len(values)) if _says_whose_number(name) or too_long_for_a_count else ""


def is_repeating_index(name: str, values: pd.Series) -> bool:
    """Whether these numbers are the row numbers of several tables that were stacked, and so tell the tables apart."""
    counts_from_start = name.lower() in ("index", "level_0") and values.min() in (0, 1)
    if not (is_unnamed(name) or counts_from_start) or not _are_whole(values) or values.min() < 0:
        return False
    return bool(max(10, len(values) / 20) <= values.nunique() < len(values))


def look_like_codes(name: str, values: pd.Series) -> bool:
    """Whether these numbers probably name categories. With only two values, that makes no difference."""
    return _last_word(name) in CODE_WORDS and _are_whole(values) and values.nunique() > 2


def _repeating_id(distinct: int, rows: int) -> str:
    if distinct < max(100, rows / 25):
        return ""
    return f"an id: its name says so, and it has {distinct:,} values in {rows:,} rows (data.keep keeps it)"


def _says_whose_number(name: str) -> bool:
    words = name_words(name)
    return len(words) > 1 and words[-2] in NUMBERED and words[-1] in {*NUMBER_WORDS, "ref"}


def _last_word(name: str) -> str:
    words = name_words(name)
    return words[-1] if words else ""


def _are_whole(values: pd.Series) -> bool:
    return bool((values % 1 == 0).all())
