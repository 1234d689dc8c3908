"""Make up rows that are spread as the real ones are, and are nobody's.

Each column in turn is drawn from the real rows that resemble the made-up row so far, as a tree finds them (Reiter
2005). A leaf holds at least ten people, so that every cell may be any one of theirs.
"""

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

from ..dataset.bins import FEWEST_SHOWN_ROWS
from ..dataset.representatives import content_keys
from ..stats.arrays import Array, quantiles

MOST_PREDICTORS = 30


def synthetic_rows(real: pd.DataFrame, scores: Array, shares: Array, count: int) -> pd.DataFrame:
    """Up to `count` made-up rows.

    Args:
        real: Distinct typed rows, in an order that does not depend on their table's.
        scores: A model's score for each. Made-up rows start from a score, so that theirs spread alike.
        shares: The share of all rows that each stands for.
        count: How many to make. Those that equal a rare real row by chance are left out.
    """
    rng, names = np.random.default_rng(0), sorted(real.columns)
    known = np.column_stack([pd.Series(scores).rank(), *(_as_ranks(real[name], scores) for name in names)])
    made, columns = np.empty((count, known.shape[1])), {}
    made[:, 0] = quantiles(known[:, 0], (np.arange(count) + 0.5) / count, shares)
    for place, name in enumerate(names, start=1):
        predictors = [0, *range(max(1, place - MOST_PREDICTORS), place)]
        tree = DecisionTreeRegressor(min_samples_leaf=FEWEST_SHOWN_ROWS, random_state=0)
        tree.fit(known[:, predictors], known[:, place], sample_weight=shares)
        donors = _draw(tree.apply(known[:, predictors]), tree.apply(made[:, predictors]), shares, rng)
        made[:, place], columns[name] = known[donors, place], _blurred(real[name]).array.take(donors)
    rows = pd.DataFrame(columns)[real.columns]
    is_somebody = np.isin(content_keys(rows), content_keys(real)[shares < FEWEST_SHOWN_ROWS * shares.min()])
    # In a table of very few kinds of row, every row is some real one, and says nothing of anybody.
    return rows if is_somebody.mean() > 0.9 else rows[~is_somebody].reset_index(drop=True)


def _as_ranks(values: pd.Series, scores: Array) -> Array:
    """A column as numbers that a tree can split. Categories are in the order of their mean scores."""
    if values.dtype == "category":
        values = pd.Series(scores.round(10)).groupby(values.cat.codes.to_numpy()).transform("mean").round(10)
    return np.asarray(values.rank().fillna(0))


def _draw(real_leaves: Array, made_leaves: Array, shares: Array, rng: np.random.Generator) -> Array:
    """For each made-up row, a real one of its leaf, drawn by their shares."""
    order = np.argsort(real_leaves, kind="stable")
    below = np.append(0, shares[order].cumsum())
    first, end = (np.searchsorted(real_leaves[order], made_leaves, side) for side in ("left", "right"))
    drawn = np.searchsorted(below, rng.uniform(below[first], below[end]), side="right") - 1
    return np.asarray(order[drawn.clip(first, end - 1)])


def _blurred(values: pd.Series) -> pd.Series:
    """The numbers, with each that few rows have replaced by the mean of ten such neighbours."""
    if values.dtype == "category":
        return values
    rare = values[values.map(values.value_counts()) < FEWEST_SHOWN_ROWS].sort_values(kind="stable")
    blocks = np.arange(len(rare)) * max(len(rare) // FEWEST_SHOWN_ROWS, 1) // max(len(rare), 1)
    means = rare.groupby(blocks).transform("mean")
    return (means.round() if (rare % 1 == 0).all() else means).reindex(values.index).fillna(values)
