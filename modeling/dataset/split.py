"""Part the rows into training and test rows, and the training rows into folds."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split

from ..errors import InputError
from ..project.settings import Settings
from ..stats.arrays import Array
from .sample import Sample


@dataclass(frozen=True)
class Fold:
    """Positions among the training rows."""

    fit: Array
    held_out: Array


def choose_test_rows(
    actual: Array, share: float, seed: int, times: Array | None = None, groups: Array | None = None
) -> Array:
    """Which rows are for testing: the latest, whole groups, or a stratified sample."""
    if times is not None:
        return np.asarray(_time_position(times) > 1 - share)
    if groups is not None:
        return np.asarray(_group_position(actual, groups, seed) < share)
    test = np.zeros(len(actual), dtype=bool)
    if np.bincount(actual).min() >= 2 and min(share, 1 - share) * len(actual) >= 2:
        test[train_test_split(np.arange(len(actual)), test_size=share, stratify=actual, random_state=seed)[1]] = True
    return test


def make_folds(rows: Sample, settings: Settings) -> list[Fold]:
    """Folds that each hold both classes. With times, each fits on the past and is scored on what came next."""
    actual, times, groups, count, seed = rows.actual, rows.times, rows.groups, settings.split.folds, settings.seed
    if times is not None:
        block = (_time_position(times) * (count + 1)).astype(int)
        folds = [Fold(np.flatnonzero(block < k), np.flatnonzero(block == k)) for k in range(1, count + 1)]
    elif groups is not None:
        block = (_group_position(actual, groups, seed + 1) * count).astype(int)
        folds = [Fold(np.flatnonzero(block != k), np.flatnonzero(block == k)) for k in range(count)]
    elif np.bincount(actual, minlength=2).min() >= count:
        folds = [Fold(*rows) for rows in StratifiedKFold(count, shuffle=True, random_state=seed).split(actual, actual)]
    else:
        folds = []
    if not folds or not all(has_both_classes(actual[rows]) for fold in folds for rows in (fold.fit, fold.held_out)):
        units = ""
        if times is not None or groups is not None:
            kept_whole, word = (times, "distinct times") if times is not None else (groups, "groups")
            units = f" in {len(np.unique(np.asarray(kept_whole))):,} {word}"
        raise InputError(
            f"The training rows have {describe_classes(actual)}{units}: too few to give each of {count} folds "
            "both classes. Lower split.folds, or add rows."
        )
    return folds


def has_both_classes(actual: Array) -> bool:
    return bool(len(actual) and actual.min() != actual.max())


def describe_classes(actual: Array) -> str:
    return f"{int(actual.sum()):,} positives and {len(actual) - int(actual.sum()):,} negatives"


def _time_position(times: Array) -> Array:
    """Where each row's timestamp falls among all rows, from 0 to 1, so that one timestamp is never parted."""
    _, timestamp, rows = np.unique(times, return_inverse=True, return_counts=True)
    return np.asarray(((rows.cumsum() - rows / 2) / len(times))[timestamp])


def _group_position(actual: Array, groups: Array, seed: int) -> Array:
    """Spread the groups with a positive, and those without, evenly over 0 to 1 by their rows.

    StratifiedGroupKFold loops over groups in Python, and cannot give an arbitrary test share.
    """
    _, group, rows = np.unique(groups, return_inverse=True, return_counts=True)
    with_positive = np.bincount(group, actual) > 0
    shuffled = np.random.default_rng(seed).permutation(len(rows))
    position = np.empty(len(rows))
    for members in (shuffled[with_positive[shuffled]], shuffled[~with_positive[shuffled]]):
        position[members] = (rows[members].cumsum() - rows[members] / 2) / max(rows[members].sum(), 1)
    return np.asarray(position[group])
