"""Rules that turn scores into whom to act on, and how their cutoffs are chosen."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..dataset.payoffs import Payoffs
from ..stats.arrays import Array, are_probabilities
from ..stats.measure import PROBABILITY
from ..stats.thresholds import Thresholds

FIXED, YOUDEN, PROFIT, CAPACITY = "fixed", "youden", "profit", "capacity"
EXPECTED_GAIN = "expected_gain"
DEFAULT_CUTOFF = 0.5
CROSS_FIT_FOLDS = 5
FEW_LEVELS = 8


@dataclass(frozen=True)
class Rule:
    """Act on rows that rank at or above the cutoff, within the capacity. With no cutoff, act on nobody."""

    name: str
    cutoff: float | None
    ranks_by: str = PROBABILITY
    capacity: float | None = None

    def ranking(self, scores: Array, payoffs: Payoffs | None) -> Array:
        return payoffs.gain_from_acting(scores) if payoffs and self.ranks_by == EXPECTED_GAIN else scores

    def act(self, scores: Array, payoffs: Payoffs | None) -> Array:
        ranking = self.ranking(scores, payoffs)
        chosen = ranking >= (np.inf if self.cutoff is None else self.cutoff)
        return keep_top(chosen, ranking, room(self.capacity, len(scores)))


@dataclass(frozen=True)
class Tuning:
    """The rows that cutoffs are chosen on."""

    actual: Array
    scores: Array
    payoffs: Payoffs | None = None

    def take(self, rows: Array) -> "Tuning":
        return Tuning(self.actual[rows], self.scores[rows], self.payoffs and self.payoffs.take(rows))


def room(capacity: float | None, rows: int) -> int:
    # 0.29 × 100 is 28.999… in binary.
    return rows if capacity is None else math.floor(capacity * rows + 1e-9)


def keep_top(chosen: Array, ranking: Array, most: int) -> Array:
    """At most `most` of the chosen rows, from the top. A tie that does not fit stays out whole."""
    if chosen.sum() <= most:
        return chosen
    first_left_out = -np.partition(-ranking[chosen], most)[most]
    return np.asarray(chosen & (ranking > first_left_out))


def choose_rules(rows: Tuning, capacity: float | None) -> dict[str, Rule]:
    """Youden's rule, and the profit or capacity rule where the settings call for one."""
    thresholds = Thresholds.of(rows.actual, rows.scores)
    rules = [Rule(YOUDEN, _cutoff(thresholds, int(thresholds.separation.argmax())))]
    if rows.payoffs:
        by_gain = rows.payoffs.vary_by_row and are_probabilities(rows.scores)
        rule = Rule(PROFIT, None, EXPECTED_GAIN if by_gain else PROBABILITY, capacity)
        if by_gain:
            thresholds = Thresholds.of(rows.actual, rule.ranking(rows.scores, rows.payoffs))
        gains = thresholds.cumulate(rows.payoffs.gain_from_acting(rows.actual))
        gains = gains[thresholds.acted <= room(capacity, thresholds.rows)]
        # Of equally good steps, allowing for rounding, the one that acts on fewest.
        step = int((gains >= gains.max() - 1e-11 * np.abs(gains).max()).argmax())
        rules.append(replace(rule, cutoff=_cutoff(thresholds, step, everybody=not by_gain)))
    elif capacity is not None:
        step = int(np.searchsorted(thresholds.acted, room(capacity, thresholds.rows), side="right")) - 1
        rules.append(Rule(CAPACITY, _cutoff(thresholds, step, everybody=True), capacity=capacity))
    return {rule.name: rule for rule in rules}


def cross_fit(rows: Tuning, rules: Mapping[str, Rule], seed: int, groups: Array | None) -> dict[str, Array]:
    """Whom each rule acts on when every row is judged by a cutoff that was chosen on the other rows."""
    # Shuffling a sorted order gives folds that do not depend on how the rows arrived.
    gains = [rows.payoffs.gain_from_acting(rows.actual)] if rows.payoffs and rows.payoffs.vary_by_row else []
    order = np.lexsort((*gains, rows.actual, -rows.scores))
    rng = np.random.default_rng(seed)
    if groups is None:
        fold = np.empty(len(order), dtype=np.int8)
        for members in (rows.actual[order] == 1, rows.actual[order] == 0):
            fold[members] = rng.permutation(np.resize(np.arange(CROSS_FIT_FOLDS, dtype=np.int8), members.sum()))
    else:
        fold = (rng.permutation(groups.max() + 1) % CROSS_FIT_FOLDS)[groups[order]]
    capacity = next((rule.capacity for rule in rules.values() if rule.capacity), None)
    acts = {name: np.zeros(len(order), dtype=bool) for name in rules}
    for number in np.unique(fold):
        if not (fold != number).any():
            continue
        held_out = rows.take(order[fold == number])
        for name, rule in choose_rules(rows.take(order[fold != number]), capacity).items():
            acts[name][order[fold == number]] = replace(rule, capacity=None).act(held_out.scores, held_out.payoffs)
    for name, rule in rules.items():
        # The top share is found without the classes, so it can be judged on the same rows.
        if name == CAPACITY or rule.cutoff is None:
            acts[name] = rule.act(rows.scores, rows.payoffs)
        acts[name] = keep_top(acts[name], rule.ranking(rows.scores, rows.payoffs), room(rule.capacity, len(order)))
    return acts


def on_final_levels(out_of_fold: Array, final_scores: Array) -> Array:
    """Move out-of-fold scores onto the final model's own, if it has only a few.

    A rule of thumb gives its flagged rows a slightly different rate in each fold. A cutoff between
    those would act on all of them or none by accident, and the dummy would seem to rank rows.
    """
    levels = np.unique(final_scores)
    if len(levels) > FEW_LEVELS:
        return out_of_fold
    return np.asarray(levels[np.abs(out_of_fold[:, None] - levels).argmin(axis=1)])


def _cutoff(thresholds: Thresholds, step: int, everybody: bool = False) -> float | None:
    """With `everybody`, the last step also takes in new rows that score below any seen so far."""
    if step == 0:
        return None
    cutoff = float(thresholds.cutoff[step])
    return min(cutoff, 0.0) if everybody and step == len(thresholds.cutoff) - 1 else cutoff
