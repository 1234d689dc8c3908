"""The words of some texts that may be shown. A rare word, a number or a name could point to a person."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from ..reading.cells import TEXT, matches
from ..stats.arrays import Array
from .free_text import ONE_TO_A_WORD, spaced

# A word must be in this many different texts, of as many people, and in this share of the texts.
FEWEST_TEXTS, SMALLEST_SHARE = 20, 0.01
# A word may be a name if it has a capital this often, unless the column's words at large do too.
MOSTLY = 0.75


def common_words(texts: pd.Series, groups: Array | None) -> dict[str, Array]:
    """Each such word as `spaced` writes it, with the positions of the texts that have it.

    In Chinese and Japanese, two characters in a row stand for a word.
    """
    vectorizer = CountVectorizer(analyzer=_words_and_character_pairs, binary=True)
    found = vectorizer.fit_transform(spaced(texts)).tocsc()
    words = pd.Series(vectorizer.get_feature_names_out(), dtype=TEXT)
    is_word = matches(words, rf"[{ONE_TO_A_WORD}] [{ONE_TO_A_WORD}]|\pL[\pL\pM\pN']+")
    # Any part may be the name, as in "o'neill" and "patel's".
    names = set(_names(texts))
    is_word &= np.array([names.isdisjoint(word.split("'")) for word in words])
    fewest, owners = max(FEWEST_TEXTS, SMALLEST_SHARE * len(texts)), [pd.factorize(texts)[0]]
    owners += [] if groups is None else [groups]
    rows = {words[at]: found[:, at].indices for at in np.flatnonzero(is_word & (found.getnnz(axis=0) >= fewest))}
    return {word: own for word, own in rows.items() if all(len(np.unique(of[own])) >= FEWEST_TEXTS for of in owners)}


def _words_and_character_pairs(text: str) -> list[str]:
    words = text.split()
    # The empty word keeps the vocabulary from being empty.
    return ["", *words, *(f"{a} {b}" for a, b in pairwise(words) if len(a) == len(b) == 1)]


def _names(texts: pd.Series) -> list[str]:
    """The words that mostly have a capital, in lower case. A text that is all in capitals shows nothing."""
    in_mixed_case = texts[matches(texts, r"\p{Ll}", whole=False)].astype(object)
    words = in_mixed_case.map(re.compile(r"[^\W\d_]{2,}").findall).explode().dropna().astype(object)
    lower = words.map(str.lower)
    has_capital = words != lower
    if words.empty or has_capital.mean() > MOSTLY:
        return []
    shares = has_capital.groupby(lower.to_numpy()).mean()
    return list(shares.index[shares > MOSTLY])
