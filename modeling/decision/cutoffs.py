"""Choose a model's cutoffs: by profit, within the capacity and any least precision or recall."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from ..dataset.representatives import content_keys
from ..dataset.sample import Payoffs, Sample
from ..phrases import joined, percent
from ..project.settings import DecisionSettings
from ..stats.arrays import ROUNDING, Array, are_probabilities
from ..stats.calibration import Line, calibration_line, lack_of_fit
from ..stats.measure import PROBABILITY
from ..stats.thresholds import Thresholds
from .rules import CAPACITY, EXPECTED_GAIN, LIMITS, PROFIT, YOUDEN, Rule, room

# The top handful of rows can have any precision by luck.
FEWEST_ROWS_FOR_PRECISION = 20
CROSS_FIT_FOLDS = 5
# Below this p-value for its lack of fit, a line is not trusted to say where acting breaks even.
LINE_MISFITS = 0.02
# The smallest expected gain to act on. A gain of exactly 0, as on an empty account, is no reason to.
ANY_GAIN = 1e-9


class Limits:
    """The settings' limits on the steps of one threshold table. The capacity is never given up."""

    def __init__(self, table: Thresholds, settings: DecisionSettings) -> None:
        self.table, self.settings = table, settings
        most = room(settings.largest_share, table.total)
        self.last_step = int(np.searchsorted(table.acted, most, side="right")) - 1

    def allow_acting_from(self, cutoff: float) -> bool:
        """Whether acting from this cutoff up, as far as there is room, meets the limits."""
        step = min(int(self.table.step_at(cutoff)), self.last_step)
        # Acting on nobody breaks no promise of precision.
        return bool(self._met[step] >= 1) if step else not self.settings.min_recall

    def best_step(self, merit: Array) -> tuple[int, str]:
        """The allowed step of most merit or, if none is allowed, the nearest, with a sentence that says so."""
        merit = merit[: self.last_step + 1].astype(float)
        if not (self.settings.min_precision or self.settings.min_recall):
            return _first_best(merit), ""
        if not self.settings.min_recall and _first_best(merit) == 0:
            return 0, ""
        allowed = self._met >= 1
        if allowed.any():
            allowed[0] = not self.settings.min_recall
            return _first_best(np.where(allowed, merit, -np.inf)), ""
        nearest = int(self._met.argmax())
        return nearest, self._say_unmet(nearest)

    @cached_property
    def _met(self) -> Array:
        """For each step within the capacity, the least share of a limit that it reaches. From 1 up, all are met."""
        table, met = self.table, np.full(len(self.table.cutoff), np.inf)
        if self.settings.min_precision:
            enough = table.acted_rows >= min(FEWEST_ROWS_FOR_PRECISION, len(table.order) / 10)
            met = np.where(enough, table.counts.precision() / self.settings.min_precision, 0)
        if self.settings.min_recall:
            met = np.minimum(met, table.counts.recall() / self.settings.min_recall)
        return np.asarray(np.nan_to_num(met[: self.last_step + 1] * (1 + ROUNDING), nan=0, posinf=1))

    def _say_unmet(self, step: int) -> str:
        settings, counts = self.settings, self.table.counts
        asked = [
            f"a {name} of {percent(share)}"
            for name, share in (("precision", settings.min_precision), ("recall", settings.min_recall))
            if share
        ]
        within = f" within the capacity of {percent(settings.largest_share)}" if settings.largest_share else ""
        if not step:
            return f"No cutoff gives {joined(asked)}{within}: too few rows can be chosen within it."
        share, precision, recall = (
            percent(float(at[step])) for at in (counts.share(), counts.precision(), counts.recall())
        )
        return (
            f"No cutoff gives {joined(asked)}{within}. "
            f"The nearest takes the top {share}, for a precision of {precision} and a recall of {recall}."
        )


def _first_best(merit: Array) -> int:
    """Of equally good steps, allowing for rounding, the one that acts on fewest."""
    size = np.abs(merit[np.isfinite(merit)]).max(initial=0)
    return int((merit >= merit.max() - 1e-11 * size).argmax())


def choose_rules(rows: Sample, scores: Array, settings: DecisionSettings) -> dict[str, Rule]:
    """Youden's rule and, where the settings call for one, the rule that decides in its place.

    Args:
        rows, scores: The rows to choose on, and scores from fits that did not see them.
        settings: The limits. The payoffs come with the rows.
    """
    table = Thresholds.of(rows.actual, scores, rows.weights)
    rules = [Rule(YOUDEN, _cutoff(table, int(table.separation.argmax())))]
    if rows.payoffs:
        rules.append(_profit_rule(rows, scores, table, rows.payoffs, settings))
    elif settings.largest_share is not None:
        rules.append(_capacity_rule(table, settings))
    elif settings.min_precision or settings.min_recall:
        rules.append(_limits_rule(table, settings))
    return {rule.name: rule for rule in rules}


def trusted_line(rows: Sample, scores: Array) -> Line | None:
    """The line that recalibrates these scores, if they are probabilities and a rising line fits them."""
    if not are_probabilities(scores):
        return None
    line = calibration_line(rows.actual, scores, rows.sampling)
    if line is None or line.slope.value <= 0 or lack_of_fit(rows.actual, scores, line, rows.sampling) < LINE_MISFITS:
        return None
    return line


def _profit_rule(rows: Sample, scores: Array, table: Thresholds, payoffs: Payoffs, settings: DecisionSettings) -> Rule:
    """Act where the recalibrated scores expect a gain or, if no line fits them, up to the profit curve's peak.

    The peak rests on the few rows near it, and so moves with the seed. The line rests on all rows.
    """
    line = trusted_line(rows, scores)
    by_gain = payoffs.vary_by_row and are_probabilities(scores)
    rule = Rule(PROFIT, None, EXPECTED_GAIN if by_gain else PROBABILITY, settings.largest_share, settings.max_rows)
    break_even = None
    if line and (by_gain or payoffs.break_even is not None):
        rule = replace(rule, intercept=line.intercept, slope=line.slope.value)
        break_even = ANY_GAIN if by_gain else _score_for(payoffs.break_even or 0, line)
    elif by_gain and (bent := calibration_line(rows.actual, scores, rows.sampling)) and bent.slope.value > 0:
        # Even a line that does not fit weighs a row's chance against its value far better than the bare score does.
        rule = replace(rule, intercept=bent.intercept, slope=bent.slope.value)
    if by_gain:
        table = Thresholds.of(rows.actual, rule.ranking(scores, payoffs), rows.weights)
    limits = Limits(table, settings)
    if break_even is not None and limits.allow_acting_from(break_even):
        rule = replace(rule, cutoff=break_even, at_break_even=True)
        if table.step_at(break_even) <= limits.last_step:
            return rule
        first_left_out = table.cutoff[limits.last_step + 1]
        return replace(rule, each_cutoff=float(np.nextafter(first_left_out, np.inf)))
    gains = table.cumulate(payoffs.gain_from_acting(rows.actual if break_even is None else rule.chances(scores)))
    if by_gain and not settings.min_recall:
        gains = np.where(table.cutoff >= ANY_GAIN, gains, -np.inf)
    step, unmet = limits.best_step(gains)
    return replace(rule, cutoff=_cutoff(table, step, everybody=not by_gain), unmet=unmet)


def _score_for(chance: float, line: Line) -> float:
    """The score that the line turns into this chance."""
    return float(expit((logit(chance) - line.intercept) / line.slope.value))


def _capacity_rule(table: Thresholds, settings: DecisionSettings) -> Rule:
    """Take the top share of whatever rows are scored, unless the precision limit stops it sooner."""
    limits = Limits(table, settings)
    step, unmet = limits.best_step(table.acted)
    return Rule(
        CAPACITY,
        _cutoff(table, step, everybody=True),
        capacity=settings.largest_share,
        max_rows=settings.max_rows,
        fills_capacity=step == limits.last_step,
        unmet=unmet,
    )


def _limits_rule(table: Thresholds, settings: DecisionSettings) -> Rule:
    """The most positives at the precision asked for; the fewest rows for the recall; or, with both, Youden's."""
    if settings.min_precision and settings.min_recall:
        merit = table.separation
    else:
        merit = table.tp if settings.min_precision else -table.acted
    step, unmet = Limits(table, settings).best_step(merit)
    return Rule(LIMITS, _cutoff(table, step, everybody=True), unmet=unmet)


def cross_fit(
    rows: Sample, scores: Array, rules: Mapping[str, Rule], settings: DecisionSettings, seed: int
) -> dict[str, Array]:
    """Whom each rule acts on when every row is judged by a cutoff that was chosen on the other rows."""
    # Shuffling a sorted order gives folds that do not depend on how the rows arrived.
    tie_breaks = [content_keys(rows.values)] if rows.values.shape[1] else []
    rows = rows.without_columns()
    if rows.weights is not None:
        tie_breaks.append(rows.weights)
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
        as_stated = rule.fills_capacity or rule.cutoff is None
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
