"""Tell ids, row numbers and codes from measurements, by a column's name and values."""

import re

import pandas as pd

from ..reading.raw import RawColumn
from ..reading.table import is_unnamed
from ..reading.text import name_words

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
AMOUNT_WORDS = {
    *("amount", "amt", "assets", "balance", "budget", "cost", "debt", "fee", "income", "limit", "population"),
    *("premium", "price", "profit", "revenue", "salary", "sales", "spend", "total", "turnover", "value", "volume"),
}
FEWEST_ROWS_FOR_ID = 20
NEARLY_ALL = 0.9


def says_id(name: str) -> bool:
    """Whether the name is that of an id, such as `order_id`."""
    return _last_word(name) in ID_WORDS or bool(
        re.match(r"id[ _]|(?:customer|user|client|account|member)id$", name.lower())
    )


def is_named_a_key(name: str) -> bool:
    """Whether the name is that of an id or of somebody's number, such as `patient_nbr`."""
    words = name_words(name)
    return says_id(name) or (len(words) > 1 and words[-2] in NUMBERED and words[-1] in {*NUMBER_WORDS, "ref"})


def numbers_name_things(name: str, raw: RawColumn) -> bool:
    """Whether a column of numbers holds ids that repeat, such as `store_id`. Those are no amounts."""
    if not (is_named_a_key(name) or _last_word(name) in NUMBER_WORDS):
        return False
    filled = ~raw.gaps
    numbers, rows = pd.Series(raw.numbers.under["."][filled]), raw.cells.counts[filled].sum()
    too_long_for_a_count = numbers.median() >= 1e6
    return (
        (is_named_a_key(name) or too_long_for_a_count) and _are_whole(numbers) and 2 < len(numbers) < NEARLY_ALL * rows
    )


def why_text_is_an_id(values: pd.Series) -> str:
    """Why a column of categories, given without its gaps, is an id; or nothing."""
    distinct = values.nunique()
    if len(values) >= FEWEST_ROWS_FOR_ID and distinct >= NEARLY_ALL * len(values):
        return "an id or a name: nearly every row has its own value (data.text reads its words)"
    return ""


def why_numbers_are_ids(name: str, values: pd.Series) -> str:
    """Why a column of numbers, given without its gaps, is an id; or nothing."""
    if len(values) < FEWEST_ROWS_FOR_ID or not _are_whole(values) or is_named_an_amount(name):
        return ""
    distinct = values.nunique()
    if distinct < NEARLY_ALL * len(values):
        return ""
    fill_their_range = values.max() - values.min() < 1.5 * distinct
    # Prices and turnovers have eight digits too, so that many make an id only under a name that hints at one.
    smallest = 1e7 if WEAK_ID_WORDS.union(NUMBERED).intersection(name_words(name)) else 1e10
    one_length = values.min() >= smallest and len(f"{values.min():.0f}") == len(f"{values.max():.0f}")
    in_order = values.is_monotonic_increasing and values.diff().median() <= 10
    is_hinted = one_length or in_order or _last_word(name) in WEAK_ID_WORDS
    if fill_their_range or (distinct == len(values) and is_hinted):
        return "an id: whole numbers, each its own, that look like serial numbers (data.keep keeps it)"
    return ""


def is_named_an_amount(name: str) -> bool:
    return bool(AMOUNT_WORDS.intersection(name_words(name))) and _last_word(name) not in WEAK_ID_WORDS | ID_WORDS


def is_repeating_index(name: str, values: pd.Series) -> bool:
    """Whether these numbers are the row numbers of several tables that were stacked, and so tell the tables apart."""
    counts_from_start = name.lower() in ("index", "level_0") and values.min() in (0, 1)
    if not (is_unnamed(name) or counts_from_start) or not _are_whole(values) or values.min() < 0:
        return False
    return bool(max(10, len(values) / 20) <= values.nunique() < len(values))


def look_like_codes(name: str, values: pd.Series) -> bool:
    """Whether these numbers probably name categories. With only two values, that makes no difference."""
    return _last_word(name) in CODE_WORDS and _are_whole(values) and values.nunique() > 2


def _last_word(name: str) -> str:
    words = name_words(name)
    return words[-1] if words else ""


def _are_whole(values: pd.Series) -> bool:
    return bool((values % 1 == 0).all())
