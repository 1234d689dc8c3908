"""Choose each rule's cutoff, on rows other than those that it is judged on."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..dataset.sample import Sample
from ..project.settings import DecisionSettings
from ..stats.arrays import Array, are_probabilities
from ..stats.measure import PROBABILITY
from ..stats.thresholds import Thresholds
from .rules import CAPACITY, EXPECTED_GAIN, PROFIT, YOUDEN, Rule, room

CROSS_FIT_FOLDS = 5


def choose_rules(rows: Sample, scores: Array, settings: DecisionSettings) -> dict[str, Rule]:
    """Youden's rule, and the profit or capacity rule where the settings call for one."""
    thresholds, capacity = Thresholds.of(rows.actual, scores, rows.weights), settings.capacity
    rules = [Rule(YOUDEN, _cutoff(thresholds, int(thresholds.separation.argmax())))]
    if rows.payoffs:
        by_gain = rows.payoffs.vary_by_row and are_probabilities(scores)
        rule = Rule(PROFIT, None, EXPECTED_GAIN if by_gain else PROBABILITY, capacity)
        if by_gain:
            thresholds = Thresholds.of(rows.actual, rule.ranking(scores, rows.payoffs), rows.weights)
        gains = thresholds.cumulate(rows.payoffs.gain_from_acting(rows.actual))
        gains = gains[thresholds.acted <= room(capacity, thresholds.total)]
        # Of equally good steps, allowing for rounding, the one that acts on fewest.
        step = int((gains >= gains.max() - 1e-11 * np.abs(gains).max()).argmax())
        rules.append(replace(rule, cutoff=_cutoff(thresholds, step, everybody=not by_gain)))
    elif capacity is not None:
        step = int(np.searchsorted(thresholds.acted, room(capacity, thresholds.total), side="right")) - 1
        rules.append(Rule(CAPACITY, _cutoff(thresholds, step, everybody=True), capacity=capacity))
    return {rule.name: rule for rule in rules}


def cross_fit(
    rows: Sample, scores: Array, rules: Mapping[str, Rule], settings: DecisionSettings, seed: int
) -> dict[str, Array]:
    """Whom each rule acts on when every row is judged by a cutoff that was chosen on the other rows."""
    rows = rows.without_columns()
    # Shuffling a sorted order gives folds that do not depend on how the rows arrived.
    tie_breaks = [] if rows.weights is None else [rows.weights]
    if rows.payoffs and rows.payoffs.vary_by_row:
        tie_breaks.append(rows.payoffs.gain_from_acting(rows.actual))
    order = np.lexsort((*tie_breaks, rows.actual, -scores))
    fold = _deal_folds(rows, order, seed)
    wanted = {name: np.zeros(len(rows), dtype=bool) for name in rules}
    for number in np.unique(fold):
        held_out, others = order[fold == number], order[fold != number]
        if len(others):
            for name, rule in choose_rules(rows.take(others), scores[others], settings).items():
                wanted[name][held_out] = rule.wants(scores[held_out], rows.payoffs and rows.payoffs.take(held_out))
    acts = {}
    for name, rule in rules.items():
        # The top share is found without the classes, so it can be judged on the same rows.
        as_stated = name == CAPACITY or rule.cutoff is None
        acts[name] = rule.act(scores, rows) if as_stated else rule.within_capacity(wanted[name], scores, rows)
    return acts


def _deal_folds(rows: Sample, order: Array, seed: int) -> Array:
    """A fold for each row of `order`: whole groups, or else each class evenly."""
    rng = np.random.default_rng(seed)
    if rows.groups is not None:
        return np.asarray((rng.permutation(rows.groups.max() + 1) % CROSS_FIT_FOLDS)[rows.groups[order]])
    fold = np.empty(len(order), dtype=np.int8)
    for members in (rows.actual[order] == 1, rows.actual[order] == 0):
        fold[members] = rng.permutation(np.resize(np.arange(CROSS_FIT_FOLDS, dtype=np.int8), members.sum()))
    return fold


def _cutoff(thresholds: Thresholds, step: int, everybody: bool = False) -> float | None:
    """With `everybody`, the last step also takes in new rows that score below any seen so far."""
    if step == 0:
        return None
    cutoff = float(thresholds.cutoff[step])
    return min(cutoff, 0.0) if everybody and step == len(thresholds.cutoff) - 1 else cutoff
