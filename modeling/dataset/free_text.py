"""Tell free text from categories, ids and people's names, and cut it into words."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..reading.cells import matches
from ..reading.raw import RawColumn
from ..reading.text import name_words
from .identifiers import FEWEST_ROWS_FOR_ID, NEARLY_ALL
from .people import header_says_category, header_says_name

# These scripts put no spaces between words. In the first, a character is nearly a word.
ONE_TO_A_WORD = r"\p{Han}\p{Hiragana}\p{Katakana}"
UNSPACED = rf"{ONE_TO_A_WORD}\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}"
LETTERS_PER_UNSPACED_WORD = 2
TEXT_WORDS = {
    *("answer", "body", "comment", "complaint", "desc", "description", "feedback", "headline", "memo", "message"),
    *("narrative", "note", "query", "question", "reason", "remark", "review", "summary", "text", "title", "tweet"),
}
# The mean number of words that makes text: under a header that says so, under any, and however often values repeat.
WORDS_IF_NAMED, FEWEST_WORDS, WORDS_OF_A_SENTENCE = 1.5, 3, 5
# A longer value is no name or address, whatever its capitals.
WORDS_OF_A_NAME = 8
FEW_VALUES, DISTINCT_SHARE = 30, 0.05
VALUES_LOOKED_AT, MOST_CHARACTERS = 1000, 20_000


def is_free_text(raw: RawColumn) -> bool:
    """Whether a column that holds no numbers or dates has many different values, each of several words."""
    distinct, rows = raw.cells.text[~raw.gaps], raw.cells.counts[~raw.gaps].sum()
    if len(distinct) <= FEW_VALUES and not len(distinct) >= max(FEWEST_ROWS_FOR_ID, NEARLY_ALL * rows):
        return False
    some = distinct.sort_values().iloc[:: max(1, len(distinct) // VALUES_LOOKED_AT)]
    words = _mean_count(some, r" \pP?\pL") + _mean_count(some, f"[{UNSPACED}]") / LETTERS_PER_UNSPACED_WORD
    header = name_words(raw.name)
    is_named = bool(header) and header[-1].removesuffix("s") in TEXT_WORDS
    if not is_named and (header_says_name(raw.name) or _look_like_names(raw.name, some, words)):
        return False
    if len(distinct) < DISTINCT_SHARE * rows:
        return words >= WORDS_OF_A_SENTENCE
    return words >= (WORDS_IF_NAMED if is_named else FEWEST_WORDS)


def spaced(texts: pd.Series) -> list[str]:
    """Each text in lower case, with spaces around every word and sign. A gap is the empty text."""
    start = pc.utf8_slice_codeunits(pa.array(texts.fillna(""), pa.large_string()), 0, MOST_CHARACTERS)
    plain = pc.replace_substring(pc.utf8_lower(pc.utf8_normalize(start, "NFKC")), "’", "'")
    apart = pc.replace_substring_regex(plain, rf"([{ONE_TO_A_WORD}]|[^\pL\pM\pN'\s])", r" \1 ")
    return [f" {' '.join(text.split())} " for text in apart.to_pylist()]


def _look_like_names(name: str, values: pd.Series, words: float) -> bool:
    """Names and addresses are short, and nearly all their words have a capital. A product's name is no secret."""
    if words > WORDS_OF_A_NAME or header_says_category(name):
        return False
    if matches(values, rf"[{ONE_TO_A_WORD} ·]{{2,5}}").mean() >= NEARLY_ALL:
        return True
    # Short words are let off, as in "Ana de la Cruz".
    with_capital, without = _mean_count(values, r" \pP?\p{Lu}"), _mean_count(values, r" \p{Ll}{4}")
    return with_capital > max(4 * without, words / 3)


def _mean_count(values: pd.Series, pattern: str) -> float:
    """How often the pattern occurs in a value, with a space before it."""
    return float(np.mean(pc.count_substring_regex(pa.array(" " + values, pa.large_string()), pattern)))
