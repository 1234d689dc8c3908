"""Shapley values of any score, by walking from each background row to the row that is explained.

A walk changes one column at a time to the row's own value, and credits that column with the change in the score. The
mean over all orders of the columns, and over the background, is the Shapley value (Štrumbelj and Kononenko 2014). Any
set of walks adds up exactly to the score less the background's mean.

Each background row has orders of its own, and each order is also walked in reverse (Mitchell and others 2022). Trying
one order on all background rows would cost as much, and average out far less.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from ..stats.arrays import Array
from .background import Background

Score = Callable[[pd.DataFrame], Array]
# An order costs a prediction for each column, so a narrow table can afford more than the fewest.
FEWEST_ORDERS, STEPS = 100, 1600
# Up to here there are so few orders that all are walked, which is exact.
MOST_EXACT_COLUMNS = 4
CELLS_PER_BATCH = 1_000_000


@dataclass(frozen=True)
class Walks:
    """For each walk: the background row that it starts from, its weight, and the columns in the order of change."""

    starts: Array
    weights: Array
    orders: Array

    @classmethod
    def of(cls, background: Background) -> "Walks":
        """The orders are fixed, so that a row's values do not depend on its file."""
        rows, columns = background.values.shape
        if columns <= MOST_EXACT_COLUMNS:
            by_row = np.tile(list(permutations(range(columns))), (rows, 1, 1))
        else:
            orders = max(FEWEST_ORDERS, STEPS // columns)
            # numpy promises that this generator's stream never changes, so a stored run keeps its reasons.
            forward = np.random.RandomState(0).random_sample((rows, math.ceil(orders / rows), columns)).argsort()
            by_row = np.concatenate([forward, forward[..., ::-1]], axis=1)
        each = by_row.shape[1]
        starts = np.repeat(np.arange(rows), each)
        return cls(starts, background.shares[starts] / each, by_row.reshape(-1, columns))


def shapley_values(
    score: Score,
    rows: pd.DataFrame,
    background: Background,
    walks: Walks,
    advance: Callable[[], None] = lambda: None,
) -> tuple[Array, float]:
    """Share out each row's score among its columns.

    Args:
        score: Takes a table with the background's columns, and gives a number for each row from that row alone.
        rows: The rows to explain.
        background, walks: What they are set against, and how.
        advance: Called once for each row that is done.

    Returns:
        The values, as (rows, the background's columns), and the base: the background's mean score.
    """
    size = len(background.values)
    both = pd.DataFrame({name: _stacked(values, rows[name]) for name, values in background.values.items()})
    start_scores = score(both.iloc[:size])
    per_batch = max(1, CELLS_PER_BATCH // (walks.orders.size * both.shape[1]))
    values = np.zeros((len(rows), both.shape[1]))
    for first in range(0, len(rows), per_batch):
        batch = np.arange(first, min(first + per_batch, len(rows)))
        table = both.iloc[np.concatenate([np.arange(size), size + batch])].reset_index(drop=True)
        values[batch] = _walk(score, table, start_scores, walks)
        for _ in batch:
            advance()
    return values, float(start_scores @ background.shares)


def _stacked(background: pd.Series, rows: pd.Series) -> Any:
    """One column's background values, and then the rows'. Categories keep the codes that the rows have."""
    if not isinstance(rows.dtype, pd.CategoricalDtype):
        return np.concatenate([background, rows])
    known = rows.cat.categories
    levels = pd.CategoricalDtype([*known, *(level for level in background.dropna().unique() if level not in known)])
    codes = np.concatenate([levels.categories.get_indexer(background.astype(object)), rows.cat.codes])
    return pd.Categorical.from_codes(codes, dtype=levels)


def _walk(score: Score, table: pd.DataFrame, start_scores: Array, walks: Walks) -> Array:
    """The values of the table's rows that follow the background's."""
    size, columns = len(start_scores), table.shape[1]
    codes = np.column_stack([pd.factorize(values)[0] for _, values in table.items()])
    # Where both rows have the same value, the step changes nothing, and needs no prediction.
    differs = codes[size:, walks.orders] != codes[walks.starts[:, None], walks.orders]
    row, walk, step = np.nonzero(differs)
    steps_so_far = differs.cumsum(axis=2)
    is_first, is_last = steps_so_far[differs] == 1, steps_so_far[differs] == steps_so_far[row, walk, -1]

    after = score(table.iloc[size:].reset_index(drop=True))[row]
    changed_at, per_batch = walks.orders.argsort(axis=1), max(1, CELLS_PER_BATCH // columns)
    on_the_way = np.flatnonzero(~is_last)
    for first in range(0, len(on_the_way), per_batch):
        at = on_the_way[first : first + per_batch]
        sources = np.where(step[at] >= changed_at[walk[at]].T, size + row[at], walks.starts[walk[at]])
        mixed = {name: table[name].array.take(source) for name, source in zip(table, sources, strict=True)}
        after[at] = score(pd.DataFrame(mixed))

    before = np.where(is_first, start_scores[walks.starts[walk]], np.roll(after, 1))
    values = np.zeros((len(table) - size, columns))
    np.add.at(values, (row, walks.orders[walk, step]), walks.weights[walk] * (after - before))
    return values
