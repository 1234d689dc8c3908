"""Find rows that are copies of each other. Rows that agree by chance, as where values are few, are no copies."""

import numpy as np
import pandas as pd

from ..stats.arrays import Array
from .representatives import content_keys

# A row is distinctive if independent columns would give it a twin less often than this.
CHANCE_TWINS = 0.2
# Fewer copies than this share of the rows move no figure.
FEWEST_COPIES = 0.01
# A row that this share of the table has, and over twenty rows, is a common kind of case, such as an idle account.
COMMON_SHARE, COMMON_ROWS = 0.02, 20
SAME_OUTCOME = 0.9


def copy_numbers(values: pd.DataFrame, actual: Array) -> Array | None:
    """Number the rows from 0, so that a row and its copies share a number. None if there are no copies to speak of.

    Args:
        values: The rows' typed features.
        actual: Their classes.
    """
    # Equal rows form a set of twins. All that follows has one entry for each set, but `twin_set` has one for each row.
    keys = content_keys(values)
    _, first, twin_set, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    if len(values) - len(first) < FEWEST_COPIES * len(values):
        return None
    codes = np.column_stack(
        [pd.factorize(column, use_na_sentinel=False)[0] for _, column in values.iloc[first].items()]
    )
    log_chance = sum(np.log(np.bincount(column) / len(first))[column] for column in codes.T)
    twins_by_chance = len(first) * np.exp(log_chance)
    distinctive = (twins_by_chance < CHANCE_TWINS) & (counts <= max(COMMON_SHARE * len(values), COMMON_ROWS))
    copied = distinctive & (counts > 1)
    enough = (counts[copied] - 1).sum() >= FEWEST_COPIES * len(values)
    if not enough or copied.sum() < 3 * twins_by_chance[distinctive].sum() + 3:
        return None
    # Columns that go together make twins commoner than that, so one more sign of copying is needed.
    if not (_share_outcomes(actual, twin_set, copied, counts) or _have_no_near_twins(codes, copied)):
        return None
    original = np.where(copied[twin_set], first[twin_set], np.arange(len(values)))
    return np.asarray(np.unique(original, return_inverse=True)[1])


def _share_outcomes(actual: Array, twin_set: Array, copied: Array, counts: Array) -> bool:
    """Whether the twins of a row of the rarer class nearly all have that class too."""
    rare = np.bincount(twin_set, actual == int(actual.mean() <= 0.5))[copied]
    pairs, agreeing = (rare * (counts[copied] - 1)).sum(), (rare * (rare - 1)).sum()
    return bool((rare > 0).sum() >= 3 and agreeing >= SAME_OUTCOME * pairs)


def _have_no_near_twins(codes: Array, copied: Array) -> bool:
    """Chance makes many rows that differ in one column for each that differs in none. Copying makes none."""
    salts = np.random.default_rng(0).integers(1, 2**63, codes.shape[1], dtype=np.uint64)
    cells = pd.util.hash_array(codes.ravel()).reshape(codes.shape) * salts
    # A row's hash is the sum of its cells', so taking one away gives the hash of the row without that column.
    whole, has_near_twin = cells.sum(axis=1), np.zeros(len(codes), dtype=bool)
    for column in cells.T:
        has_near_twin |= pd.Series(whole - column).duplicated(keep=False).to_numpy()
    return bool(has_near_twin[copied].mean() < 0.5)
