"""A few rows that stand for many, where each row costs many predictions."""

import numpy as np
import pandas as pd

from ..stats.arrays import Array, quantiles


def content_keys(values: pd.DataFrame) -> Array:
    """A number for each row that depends on its values alone, by which tied rows can be put in a fixed order."""
    return np.asarray(pd.util.hash_pandas_object(values[sorted(values.columns)], index=False))


def representatives(values: pd.DataFrame, scores: Array, weights: Array | None, most: int) -> tuple[Array, Array]:
    """Choose rows at even steps of weight, from the lowest score to the highest: a systematic sample.

    Their mean score is far nearer that of all rows than a random sample's. Equal rows count as one, and ties are
    ordered by content, so neither the rows' order nor repeating them in place of weights changes the choice.

    Args:
        values: The rows' typed columns.
        scores: What to spread the chosen rows over.
        weights: The rows' weights, if any.
        most: The most rows to choose. If no more than these differ, all are chosen.

    Returns:
        The chosen rows' positions, and the share of all the weight that each stands for.
    """
    _, first, kind = np.unique(content_keys(values), return_index=True, return_inverse=True)
    # Rounded, since a row's score can differ in its last digit with its place in a batch.
    order = np.argsort(scores[first].round(10), kind="stable")
    rows, sizes = first[order], np.bincount(kind, weights)[order]
    if len(rows) > most:
        steps = quantiles(np.arange(len(rows)), (np.arange(most) + 0.5) / most, sizes)
        chosen, sizes = np.unique(steps, return_counts=True)
        rows = rows[chosen]
    return rows, sizes / sizes.sum()
