"""Tell free text from categories, ids and people's names, and cut it into words."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..reading.raw import RawColumn
from ..reading.text import name_words
from ..stats.arrays import Array
from .people import header_says_name, header_says_thing

# These scripts put no spaces between words, so words are reckoned from their characters.
ONE_TO_A_WORD, UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}", r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
CHARACTERS_PER_WORD = {ONE_TO_A_WORD: 1.5, UNSPACED: 5}
TEXT_WORDS = {
    *("answer", "body", "comment", "complaint", "desc", "description", "feedback", "headline", "memo", "message"),
    *("narrative", "note", "query", "question", "reason", "remark", "review", "summary", "text", "title"),
    *("transcript", "tweet", "verbatim"),
}
# These may also be a person or a number.
WEAK_TEXT_WORDS = {"subject", "ticket"}
# The mean number of words that makes text: under a header that says so, under one of a thing, and under any other.
WORDS_IF_NAMED, WORDS_OF_A_THING, MORE_THAN_A_NAME = 1.5, 3, 4.5
# A longer value is no name, address or label.
WORDS_OF_A_SENTENCE = 8
# A list is open if this many of its values come only once. Under a header that says text, fewer will do.
FEWEST_ONE_OFFS, FEWEST_IF_NAMED = 20, 5
# It is also open with more values than this, if they are over this share of the rows.
MANY_VALUES, DISTINCT_SHARE = 100, 0.05
# More sentences than this are text, even from a closed list.
FEW_VALUES = 30
VALUES_LOOKED_AT, MOST_CHARACTERS = 1000, 20_000


def is_free_text(raw: RawColumn) -> bool:
    """Whether a column that holds no numbers or dates has values of several words, which are no list and no names."""
    distinct, counts = raw.cells.text[~raw.gaps], raw.cells.counts[~raw.gaps]
    if len(distinct) < FEWEST_IF_NAMED:
        return False
    some = distinct.sort_values().iloc[:: max(1, len(distinct) // VALUES_LOOKED_AT)]
    words = _mean_count(some, rf" \pP?[^\PL{ONE_TO_A_WORD}{UNSPACED}]")
    words += sum(_mean_count(some, f"[{script}]") / size for script, size in CHARACTERS_PER_WORD.items())
    header = [word.removesuffix("s") for word in name_words(raw.name)]
    is_named = not (TEXT_WORDS | WEAK_TEXT_WORDS).isdisjoint(header)
    if words >= WORDS_OF_A_SENTENCE:
        return len(distinct) > FEW_VALUES or _is_open_ended(counts, is_named)
    if not _is_open_ended(counts, is_named):
        return False
    if header and header[-1] in TEXT_WORDS:
        return words >= WORDS_IF_NAMED
    if header_says_thing(raw.name):
        return words >= WORDS_OF_A_THING
    if _have_capitals(some, words):
        return False
    if header_says_name(raw.name):
        return is_named and words >= MORE_THAN_A_NAME
    return words >= (WORDS_IF_NAMED if is_named else MORE_THAN_A_NAME)


def spaced(texts: pd.Series) -> list[str]:
    """Each text in lower case, with spaces around every word and sign. A gap is the empty text."""
    start = pc.utf8_slice_codeunits(pa.array(texts.fillna(""), pa.large_string()), 0, MOST_CHARACTERS)
    plain = pc.replace_substring(pc.utf8_lower(pc.utf8_normalize(start, "NFKC")), "’", "'")
    apart = pc.replace_substring_regex(plain, rf"([{ONE_TO_A_WORD}]|[^\pL\pM\pN'\s])", r" \1 ")
    return [f" {' '.join(text.split())} " for text in apart.to_pylist()]


def _is_open_ended(counts: Array, is_named: bool) -> bool:
    """Whether values with these counts come from no closed list, however many rows a few stock answers fill."""
    one_offs = (counts == 1).sum()
    if one_offs >= max(FEWEST_IF_NAMED if is_named else FEWEST_ONE_OFFS, len(counts) / 2):
        return True
    return bool(len(counts) > max(MANY_VALUES, DISTINCT_SHARE * counts.sum()))


def _have_capitals(values: pd.Series, words: float) -> bool:
    """Whether nearly all words have a capital, as in names and addresses."""
    # Short words are let off, as in "Ana de la Cruz".
    with_capital, without = _mean_count(values, r" \pP?\p{Lu}"), _mean_count(values, r" \p{Ll}{4}")
    return with_capital > max(4 * without, words / 3)


def _mean_count(values: pd.Series, pattern: str) -> float:
    """How often the pattern occurs in a value, with a space before it."""
    return float(np.mean(pc.count_substring_regex(pa.array(" " + values, pa.large_string()), pattern)))
