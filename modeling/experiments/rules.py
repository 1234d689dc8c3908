"""Rules that turn predicted effects into which arm each row gets."""

from dataclasses import dataclass

import numpy as np

from ..stats.arrays import Array
from ..stats.uplift import in_top, places
from .learners import RISK
from .stakes import Stakes
from .trial import Trial

TARGETED, BY_RISK, BY_VALUE = "targeted", "by_risk", "by_value"
EVERYBODY, RANDOM, NOBODY = "everybody", "random", "nobody"


@dataclass(frozen=True)
class ArmRule:
    """Whom to give which arm.

    Attributes:
        policy: TARGETED gives each row its arm of the largest expected gain, if that is above 0. BY_VALUE does so with
            the same `effects` for all. EVERYBODY and RANDOM give one `arm`, which counts from 0 without the control.
        capacity, max_rows: As in a classifier's Rule.
        each_cutoff: The expected gain that a row must pass if it is judged by itself.
    """

    policy: str
    arm: int | None = None
    effects: list[float] | None = None
    capacity: float | None = None
    max_rows: int | None = None
    each_cutoff: float = 0.0

    def choose(self, effects: Array, worth: Array, risk: Array, stakes: Stakes) -> tuple[Array, Array, Array]:
        """Each row's arm, what it is ranked by, and whether it would get that arm if there were room for all."""
        if self.arm is not None:
            return np.full(len(worth), self.arm), np.zeros(len(worth)), np.ones(len(worth), dtype=bool)
        gains = stakes.gains(effects if self.effects is None else np.array([self.effects]), worth, risk)
        return gains.argmax(axis=1), gains.max(axis=1), (gains.max(axis=1) > 0) & (self.policy != NOBODY)


@dataclass(frozen=True)
class LearnerCase:
    """A learner on a trial's judged rows: its `effects` for them, their `risk`, and the `rule` by which it targets."""

    name: str
    effects: Array
    risk: Array
    rule: ArmRule
    trial: Trial

    @property
    def rankings(self) -> list[Array]:
        """For each arm, what puts the most promising rows first. Going by risk takes the likeliest, whatever it did."""
        return [self.risk if self.name == RISK else self.trial.stakes.sign * own for own in self.effects.T]

    def choices(self, rule: ArmRule | None = None) -> tuple[Array, Array, Array]:
        """What `ArmRule.choose` gives for these rows, by its own rule or another."""
        return (rule or self.rule).choose(self.effects, self.trial.worth, self.risk, self.trial.stakes)

    def given(self, rule: ArmRule | None = None) -> Array:
        """How much of each arm each row gets. The rows of a tie that does not fit are picked at random."""
        arms, ranking, wanted = self.choices(rule)
        return top_rows(arms, ranking, (rule or self.rule).capacity or 1, self.trial) * wanted[:, None]


def top_rows(arms: Array, ranking: Array, share: float, trial: Trial) -> Array:
    """The policy that gives the top share of the whole base their arms."""
    amounts = in_top(share / trial.coverage, *places(ranking, trial.evidence.weights))
    return np.asarray(np.eye(len(trial.stakes.costs))[arms] * amounts[:, None])


def by_risk(risk: Array, arm: int, share: float, trial: Trial) -> Array:
    """What an ordinary run did, if its list is at hand. Or else act where the outcome is likeliest and worth most."""
    ranking = risk * np.abs(trial.worth) if trial.listed_ranks is None else -trial.listed_ranks
    return top_rows(np.full(len(risk), arm), ranking, share, trial)
