"""Rules that turn scores into whom to act on."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ..dataset.sample import Payoffs, Sample
from ..stats.arrays import ROUNDING, Array, logits
from ..stats.measure import PROBABILITY

FIXED, YOUDEN, PROFIT, CAPACITY, LIMITS = "fixed", "youden", "profit", "capacity", "limits"
# Of the rules that a model has, the first of these makes the decision.
PRECEDENCE = (PROFIT, CAPACITY, LIMITS, YOUDEN)
EXPECTED_GAIN = "expected_gain"


@dataclass(frozen=True)
class Rule:
    """Act on rows that rank at or above the cutoff, within the capacity. With no cutoff, act on nobody.

    Attributes:
        ranks_by: PROBABILITY for the score itself, or EXPECTED_GAIN. The cutoff is on that scale.
        capacity: The largest share of the rows' weight that may be acted on.
        max_rows: The most rows that may be acted on in a file to score, however large it is.
        intercept, slope: The line on the logit that turns a score into the chance behind an expected gain.
        at_break_even: Whether the cutoff is where that line says that acting starts to pay.
        fills_capacity: Take the top share even below the cutoff, which says only where that share ended in training.
        each_cutoff: Where the capacity ran out on the training rows, if that is above the cutoff.
        unmet: If no cutoff met all the limits, a sentence on what this nearest one achieves.
    """

    name: str
    cutoff: float | None
    ranks_by: str = PROBABILITY
    capacity: float | None = None
    max_rows: int | None = None
    intercept: float | None = None
    slope: float | None = None
    at_break_even: bool = False
    fills_capacity: bool = False
    each_cutoff: float | None = None
    unmet: str = ""

    @property
    def cutoff_alone(self) -> float | None:
        """The cutoff for a row that is judged by itself."""
        return self.cutoff if self.each_cutoff is None else self.each_cutoff

    def chances(self, scores: Array) -> Array:
        """The scores, recalibrated if the rule has a line."""
        if self.intercept is None or self.slope is None:
            return scores
        return np.asarray(expit(self.intercept + self.slope * logits(scores)))

    def ranking(self, scores: Array, payoffs: Payoffs | None) -> Array:
        """What the rows are ranked by, highest first."""
        return payoffs.gain_from_acting(self.chances(scores)) if payoffs and self.ranks_by == EXPECTED_GAIN else scores

    def rises_with_the_score(self, rows: Sample) -> Array:
        """For each row, whether a higher score would rank it higher. Its payoffs may make it the other way round."""
        low, high = (self.ranking(np.full(len(rows), score), rows.payoffs) for score in (0.25, 0.75))
        return np.asarray(high >= low)

    def wants(self, scores: Array, payoffs: Payoffs | None) -> Array:
        """The rows that it would act on if there were room for all."""
        if self.fills_capacity:
            return np.ones(len(scores), dtype=bool)
        return self.ranking(scores, payoffs) >= (np.inf if self.cutoff is None else self.cutoff)

    def act(self, scores: Array, rows: Sample) -> Array:
        """Which of these rows it acts on."""
        return self.within_capacity(self.wants(scores, rows.payoffs), scores, rows)

    def act_alone(self, scores: Array, payoffs: Payoffs | None) -> Array:
        """Which rows it acts on if each is judged by itself. Over many rows, that keeps roughly to the capacity."""
        return self.ranking(scores, payoffs) >= (np.inf if self.cutoff_alone is None else self.cutoff_alone)

    def within_capacity(self, wanted: Array, scores: Array, rows: Sample) -> Array:
        most = room(self.capacity, rows.sampling.total)
        return keep_top(wanted, self.ranking(scores, rows.payoffs), most, rows.weights)


@dataclass(frozen=True, kw_only=True)
class ScoresAndRules:
    """One model's scores for the test rows, its rules by name, and whom each rule acts on.

    Attributes:
        cross_fitted: Whether each row was acted on by a cutoff that was chosen on the other rows.
    """

    name: str
    scores: Array
    rules: dict[str, Rule]
    acts: dict[str, Array]
    cross_fitted: bool

    @property
    def decision_rule(self) -> Rule:
        return deciding_rule(self.rules)

    @property
    def acted(self) -> Array:
        """Whom the decision acts on."""
        return self.acts[self.decision_rule.name]

    def capacity_cutoff(self, rule: Rule, rows: Sample) -> float | None:
        """The lowest ranking that the rule acts on, if it wants more of these rows than there is room for."""
        acted, wanted = self.acts[rule.name], rule.wants(self.scores, rows.payoffs)
        if not acted.any() or rows.sampling.sum(wanted) <= room(rule.capacity, rows.sampling.total):
            return None
        return float(rule.ranking(self.scores, rows.payoffs)[acted].min())

    def applied_cutoff(self, rule: Rule, rows: Sample) -> float | None:
        """The rule's cutoff or, if the capacity runs out before that, where it does."""
        at_capacity = self.capacity_cutoff(rule, rows)
        return rule.cutoff if at_capacity is None else at_capacity


def deciding_rule(rules: Mapping[str, Rule]) -> Rule:
    """The rule that makes the decision."""
    return next(rules[name] for name in PRECEDENCE if name in rules)


def room(capacity: float | None, total: float) -> float:
    """How much weight may be acted on, with an allowance for rounding: 0.29 × 100 is 28.999… in binary."""
    return np.inf if capacity is None else capacity * total * (1 + ROUNDING)


def keep_top(chosen: Array, ranking: Array, most: float, weights: Array | None = None) -> Array:
    """The top of the chosen rows, up to a weight of `most`. A tie that does not fit stays out whole."""
    edge = first_left_out(chosen, ranking, most, weights)
    return chosen if edge is None else np.asarray(chosen & (ranking > edge))


def first_left_out(chosen: Array, ranking: Array, most: float, weights: Array | None = None) -> float | None:
    """The ranking of the best chosen row for which there is no room, or None if all fit."""
    if weights is None:
        return None if chosen.sum() <= most else float(-np.partition(-ranking[chosen], int(most))[int(most)])
    order = np.argsort(-ranking[chosen])
    over = np.cumsum(weights[chosen][order]) > most
    return float(ranking[chosen][order][over.argmax()]) if over.any() else None
