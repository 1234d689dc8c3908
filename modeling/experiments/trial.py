"""An experiment's rows with their doubly robust scores, ready to measure any policy on."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..dataset.load import Dataset
from ..dataset.sample import Sample, group_numbers
from ..phrases import Words
from ..stats.arrays import Array
from ..stats.sampling import Estimate, Sampling
from ..stats.uplift import Evidence, doubly_robust_scores
from .stakes import Stakes


@dataclass(frozen=True)
class Scores:
    """Some rows' doubly robust scores for each arm: of the `effects` on the outcome, and of the `gains` after costs."""

    effects: Array
    gains: Array
    worth: Array

    @classmethod
    def of(cls, rows: Sample, arms: Array, chances: Array, earned: Array, stakes: Stakes) -> "Scores":
        worth = stakes.worth(rows)
        gains = doubly_robust_scores(earned, chances * worth[:, None], arms, rows.weights) - stakes.costs
        return cls(doubly_robust_scores(rows.actual, chances, arms, rows.weights), gains, worth)

    def followed_by(self, other: "Scores") -> "Scores":
        return Scores(
            np.concatenate([self.effects, other.effects]),
            np.concatenate([self.gains, other.gains]),
            np.concatenate([self.worth, other.worth]),
        )


@dataclass(frozen=True)
class Trial:
    """Rows to measure policies on. A policy is how much of each arm it gives to each judged row.

    Attributes:
        coverage: The share of the whole base that rows like these make up. Policies are stated for the whole base.
        listed_ranks: If an ordinary run's list drew the judged rows, the rank that it gave each.
    """

    evidence: Evidence
    scores: Scores
    stakes: Stakes
    words: Words
    coverage: float
    listed_ranks: Array | None = None

    @property
    def worth(self) -> Array:
        return np.asarray(self.scores.worth[self.evidence.judged])

    @property
    def mean_gains(self) -> Array:
        """What each arm gains for a row that is picked at random."""
        return np.asarray(np.average(self.scores.gains, axis=0, weights=self.evidence.sampling.weights))

    def shares(self, given: Array) -> Array:
        # Rounded, or a share that fills the capacity could seem to pass it.
        return np.asarray(self.coverage * self.evidence.weights @ given).round(9)

    def effect(self, given: Array) -> Estimate:
        return self.evidence.per_row(self.scores.effects, self.coverage * given)

    def gain(self, given: Array) -> Estimate:
        """The profit or, without money, the change in the outcome's rate in the wanted direction."""
        return self.evidence.per_row(self.scores.gains, self.coverage * given)


def mean_effects(scores: Scores, sampling: Sampling) -> list[Estimate]:
    return [sampling.estimate(sampling.mean(own), sampling.error_of_mean(own)) for own in scores.effects.T]


def all_rows(dataset: Dataset) -> Sample:
    """The training rows and then the test rows, with their typed columns."""
    train, test = dataset.train, dataset.test
    if dataset.outer:
        return train
    values = pd.concat([train.values, test.values], join="inner", ignore_index=True)
    values = values.astype({name: "category" for name in values if train.values[name].dtype == "category"})
    rows = Sample(actual=np.append(train.actual, test.actual), position=np.arange(len(values)), values=values)
    if train.weights is not None:
        own, others = train.weights, np.ones(len(test)) if test.weights is None else test.weights
        rows = replace(rows, weights=np.append(own, others))
    if train.groups is None:
        return rows
    if train.times is not None and dataset.schema.group in rows.values:
        # A panel's groups are on both sides.
        return replace(rows, groups=group_numbers(rows.values[dataset.schema.group]))
    later = np.arange(len(test)) if test.groups is None else test.groups
    return replace(rows, groups=np.append(train.groups, train.sampling.units + later))
