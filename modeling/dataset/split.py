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
    """Positions among the rows that were parted."""

    fit: Array
    held_out: Array


def choose_test_rows(rows: Sample, share: float, seed: int) -> Array:
    """Which rows are for testing: the latest, or else whole groups, or else a stratified sample."""
    actual = rows.actual
    if rows.times is not None:
        return np.asarray(_time_position(rows.times) > 1 - share)
    if rows.groups is not None:
        return np.asarray(_group_position(actual, rows.groups, seed) < share)
    test = np.zeros(len(actual), dtype=bool)
    if np.bincount(actual).min() >= 2 and min(share, 1 - share) * len(actual) >= 2:
        test[train_test_split(np.arange(len(actual)), test_size=share, stratify=actual, random_state=seed)[1]] = True
    else:
        # One side will lack a class, which the caller reports with these counts.
        test[np.random.default_rng(seed).permutation(len(actual))[: round(share * len(actual))]] = True
    return test


def make_folds(rows: Sample, settings: Settings) -> list[Fold]:
    """Folds that each hold both classes. With times, each fits on the past and is scored on what came next."""
    actual, count, seed = rows.actual, settings.split.folds, settings.seed
    if rows.times is not None and rows.known_at is not None:
        return _folds_with_gap(rows, rows.times, rows.known_at, settings)
    if rows.times is not None:
        block = (_time_position(rows.times) * (count + 1)).astype(int)
        folds = [Fold(np.flatnonzero(block < k), np.flatnonzero(block == k)) for k in range(1, count + 1)]
        units = f" in {len(np.unique(rows.times)):,} distinct times"
    elif rows.groups is not None:
        folds, units = group_folds(actual, rows.groups, count, seed + 1), f" in {rows.sampling.units:,} groups"
    elif np.bincount(actual, minlength=2).min() >= count:
        splits = StratifiedKFold(count, shuffle=True, random_state=seed).split(actual, actual)
        folds, units = [Fold(fit, held_out) for fit, held_out in splits], ""
    else:
        folds, units = [], ""
    if len(folds) < count or not all(is_usable(fold, actual) for fold in folds):
        raise InputError(
            f"The training rows have {describe_classes(actual)}{units}: too few to give each of {count} folds "
            "both classes. Lower split.folds, or add rows."
        )
    return folds


def outer_folds(rows: Sample, settings: Settings) -> list[Fold]:
    """The folds of nested cross-validation. They have another seed than the inner ones, or they would be the same."""
    return make_folds(rows, settings.changed(seed=(settings.seed + 2) % 2**32))


def group_folds(actual: Array, groups: Array, count: int, seed: int) -> list[Fold]:
    """Up to `count` folds of whole groups. There are fewer only if there are fewer groups."""
    position = _group_position(actual, groups, seed)
    block = (position * count).astype(int)
    if len(np.unique(block)) < count:
        # A few large groups leave some blocks empty, so deal the groups out in turn.
        in_order = np.unique(np.column_stack([position, groups]), axis=0, return_inverse=True)[1]
        block = in_order.ravel() % count
    return [Fold(np.flatnonzero(block != k), np.flatnonzero(block == k)) for k in np.unique(block)]


def is_usable(fold: Fold, actual: Array) -> bool:
    return has_both_classes(actual[fold.fit]) and has_both_classes(actual[fold.held_out])


def has_both_classes(actual: Array) -> bool:
    return bool(len(actual) and actual.min() != actual.max())


def describe_classes(actual: Array) -> str:
    return f"{int(actual.sum()):,} positives and {len(actual) - int(actual.sum()):,} negatives"


def _folds_with_gap(rows: Sample, times: Array, known_at: Array, settings: Settings) -> list[Fold]:
    """Forward folds that fit only on outcomes known by their start. The gap may leave periods for fewer than asked."""
    count = settings.split.folds
    # The first fold fits on the first block of rows or, if that leaves too few folds, on the first time alone.
    first_block, first_time = _time_position(times) * (count + 1) < 1, times == times.min()
    for first_fit in (first_block, first_time):
        if not first_fit.any():
            continue
        later = np.flatnonzero((times >= known_at[first_fit].max()) & ~first_fit)
        block = (_time_position(times[later]) * count).astype(int)
        folds = []
        for held_out in (later[block == k] for k in np.unique(block)):
            start = times[held_out].min()
            folds.append(Fold(np.flatnonzero((known_at <= start) & (times < start)), held_out))
        folds = [fold for fold in folds if is_usable(fold, rows.actual)]
        if len(folds) >= 2:
            return folds
    raise InputError(
        f"After split.gap ({settings.split.gap}), the training rows span {len(np.unique(times)):,} distinct times: "
        "too few for two folds, as each needs that gap again between the rows it fits on and those it is scored on. "
        "Add older rows, or test on a shorter period (split.test_from or split.test_share)."
    )


def _time_position(times: Array) -> Array:
    """Where each row's timestamp falls among all rows, from 0 to 1, so that one timestamp is never parted."""
    _, timestamp, rows = np.unique(times, return_inverse=True, return_counts=True)
    return np.asarray(((rows.cumsum() - rows / 2) / max(len(times), 1))[timestamp])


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
