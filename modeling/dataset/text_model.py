"""Turn a text into one number: how far its wording speaks for the positive class.

It is a logistic regression on the TF-IDF of words, pairs of words and runs of four letters. Each term is also scaled by
the root of its log count ratio (after Wang and Manning 2012). Terms are hashed, so that the model holds no word.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from ..stats.arrays import Array
from .free_text import spaced
from .sample import Sample
from .split import Fold, group_folds, has_both_classes

# A stored model's weights are in this order, so changing how terms are made takes a new format version.
WORD_TERMS, LETTER_TERMS = 2**20, 2**18
LETTERS_WEIGHT = 0.5
FEWEST_TEXTS = 2
SMALLEST_SPREAD = 0.05
FOLDS, TEXTS_PER_BATCH = 5, 5000


@dataclass(frozen=True, eq=False)
class TextModel:
    """Each term's inverse document frequency and weight. A score is in log-odds, above those of the average text."""

    idf: Array
    weights: Array
    intercept: float

    def score(self, texts: pd.Series) -> Array:
        """Each text's score, or NaN for a gap."""
        scores = [_tf_idf(terms, self.idf) @ self.weights for terms in _terms(texts)]
        return np.where(texts.isna(), np.nan, np.concatenate([[], *scores]) + self.intercept)


def learn_text(texts: pd.Series, rows: Sample, folds: Sequence[Fold], seed: int) -> tuple[TextModel, Array]:
    """A model for new rows, and for these rows the scores of fits that have not seen them.

    The model is the mean of those fits, so that new rows get scores of the same scale.

    Args:
        texts, rows: The texts, and their rows' classes, weights and groups.
        folds: The folds that other models will be judged on, if any. The rows that one holds out are scored by a fit
            on just its other rows.
        seed: Seeds the folds that are drawn if those do not hold out every row.
    """
    batches = _terms(texts)
    counts = sum(terms.getnnz(axis=0) for terms in batches)
    idf = (1 + np.log(len(texts) / np.maximum(counts, FEWEST_TEXTS))).astype(np.float32)
    used = np.flatnonzero(counts >= FEWEST_TEXTS)
    # Each batch is let go once it is scaled, to save memory.
    matrix = sparse.vstack([_tf_idf(batches.pop(0), idf)[:, used] for _ in range(len(batches))], format="csr")
    filled = texts.notna().to_numpy()

    def fit(chosen: Array) -> tuple[Array, float]:
        chosen = chosen[filled[chosen]]
        return _fit(matrix[chosen], rows.actual[chosen], None if rows.weights is None else rows.weights[chosen])

    def scores_of(chosen: Array, weights: Array, intercept: float) -> Array:
        return np.where(filled[chosen], matrix[chosen] @ weights + intercept, np.nan)

    def shuffled_folds(chosen: Array) -> list[Fold]:
        drawn = group_folds(rows.actual[chosen], chosen if rows.groups is None else rows.groups[chosen], FOLDS, seed)
        return [Fold(chosen[fold.fit], chosen[fold.held_out]) for fold in drawn]

    never_held_out = np.ones(len(rows), dtype=bool)
    for fold in folds:
        never_held_out[fold.held_out] = False
    shuffled = shuffled_folds(np.arange(len(rows))) if never_held_out.any() else folds
    scores, fits = np.empty(len(rows)), [fit(fold.fit) for fold in shuffled]
    for fold, fitted in zip(shuffled, fits, strict=True):
        scores[fold.held_out] = scores_of(fold.held_out, *fitted)
    if folds and never_held_out.any():
        # Forward folds see no later row, so the earliest rows score each other, and then any that a gap leaves out.
        earliest = folds[0].fit
        in_gap = np.setdiff1d(np.flatnonzero(never_held_out), earliest)
        gap_folds = [Fold(earliest, in_gap)] if len(in_gap) else []
        for fold in (*shuffled_folds(earliest), *gap_folds, *folds):
            # Their fewer rows give narrower scores, which are widened to match.
            forward = scores_of(fold.held_out, *fit(fold.fit))
            scores[fold.held_out] = forward * _spread(scores[fold.held_out]) / _spread(forward)
    weights = np.zeros(len(idf))
    weights[used] = np.mean([fold_weights for fold_weights, _ in fits], axis=0)
    return TextModel(idf, weights, float(np.mean([intercept for _, intercept in fits]))), scores


def _terms(texts: pd.Series) -> list[sparse.csr_matrix]:
    """Which terms each text has, a batch of rows at a time."""
    options = {"binary": True, "norm": None, "alternate_sign": False, "lowercase": False, "dtype": np.float32}
    words = HashingVectorizer(n_features=WORD_TERMS, analyzer=_words_and_pairs, **options)
    letters = HashingVectorizer(n_features=LETTER_TERMS, analyzer="char_wb", ngram_range=(4, 4), **options)
    batches = (spaced(texts.iloc[start : start + TEXTS_PER_BATCH]) for start in range(0, len(texts), TEXTS_PER_BATCH))
    return [sparse.hstack([words.transform(batch), letters.transform(batch)], format="csr") for batch in batches]


def _words_and_pairs(text: str) -> list[str]:
    words = text.split()
    # Scaling every text to one length loses how long it was, so that is a term too.
    return [*words, *map(" ".join, pairwise(words)), f" {len(words).bit_length()}"]


def _tf_idf(terms: sparse.csr_matrix, idf: Array) -> sparse.csr_matrix:
    scaled = sparse.csr_matrix((idf[terms.indices], terms.indices, terms.indptr), shape=terms.shape)
    words, letters = normalize(scaled[:, :WORD_TERMS]), normalize(scaled[:, WORD_TERMS:])
    return sparse.hstack([words, LETTERS_WEIGHT * letters], format="csr")


def _fit(matrix: sparse.csr_matrix, actual: Array, weights: Array | None) -> tuple[Array, float]:
    """The terms' weights, and the intercept that gives these rows a mean score of 0. It changes the matrix.

    A fold's own rate is left out, since it runs against the rate of the rows that the fold holds out.
    """
    if not has_both_classes(actual) or not matrix.nnz:
        return np.zeros(matrix.shape[1]), 0.0
    # Single precision makes the weights' scale moot.
    weights = np.ones(len(actual)) if weights is None else (weights / weights.mean()).astype(np.float32)
    # One thread, so that the scores are the same on any machine.
    with threadpool_limits(1):
        negative, positive = (matrix[actual == value].getnnz(axis=0) for value in (0, 1))
        share = positive.sum() / (positive.sum() + negative.sum())
        ratio = np.abs(np.log((positive / share + 2) / (negative / (1 - share) + 2))) if 0 < share < 1 else 0 * positive
        scale = np.sqrt(ratio / (np.average(ratio, weights=positive + negative) or 1)).astype(np.float32)
        matrix.data *= scale[matrix.indices]
        fitted = LogisticRegression(max_iter=300).fit(matrix, actual, sample_weight=weights).coef_[0].astype(float)
        return fitted * scale, -float(np.average(matrix @ fitted, weights=weights))


def _spread(scores: Array) -> float:
    """The root mean square, kept from 0 so that texts which say nothing are not widened without end."""
    return float(np.sqrt(np.nansum(scores**2) / max(1, np.isfinite(scores).sum()) + SMALLEST_SPREAD**2))
