"""The one form that rows have, from reading to the decision, with what each outcome is worth."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..project.settings import PayoffSettings
from ..stats.arrays import Array
from ..stats.sampling import Sampling

NOBODY = {"unknown", "guest", "anonymous", "none", "na", "missing", "-", "0", "-1"}


@dataclass(frozen=True)
class Payoffs:
    """What each outcome is worth: one number, or one per row."""

    true_positive: Array
    false_positive: Array
    false_negative: Array
    true_negative: Array

    @classmethod
    def of(cls, settings: PayoffSettings | None, columns: Mapping[str, Array]) -> "Payoffs | None":
        """The payoffs that the settings state, given the values of the columns that they name."""
        if settings is None:
            return None
        amounts = {}
        for outcome, amount in settings:
            by_row = amount.times * columns[amount.column] if amount.column else 0
            amounts[outcome] = np.asarray(amount.plus + by_row)
        return cls(**amounts)

    @property
    def vary_by_row(self) -> bool:
        return any(amount.ndim for amount in vars(self).values())

    @property
    def break_even(self) -> float | None:
        """The chance above which acting pays, if there is one for all rows (Elkan 2001).

        chance = loss on a negative / (gain on a positive + loss on a negative)
        """
        if self.vary_by_row:
            return None
        gain, loss = self.true_positive - self.false_negative, self.true_negative - self.false_positive
        return float(loss / (gain + loss)) if gain > 0 and loss > 0 else None

    def take(self, rows: Array) -> "Payoffs":
        return Payoffs(**{outcome: amount[rows] if amount.ndim else amount for outcome, amount in vars(self).items()})

    def if_left_alone(self, actual: Array) -> Array:
        return np.where(actual == 1, self.false_negative, self.true_negative)

    def gain_from_acting(self, probability: Array) -> Array:
        """Acting against leaving alone: expected for probabilities, realised for the classes 0 and 1.

        gain = p (true_positive − false_negative) + (1 − p) (false_positive − true_negative)
        """
        if_positive = self.true_positive - self.false_negative
        if_negative = self.false_positive - self.true_negative
        return np.asarray(probability * if_positive + (1 - probability) * if_negative, dtype=float)

    def earned(self, actual: Array, acted: Array) -> Array:
        """What each row earns. `acted` may be a fraction, for a row that is picked at random from a tie."""
        return np.asarray(self.if_left_alone(actual) + acted * self.gain_from_acting(actual))


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Some rows of a table, with all that is known about each.

    Attributes:
        actual: 1 for the positive label, 0 for the other, and `target.UNLABELLED` for rows to score.
        position: Each row's place among the table's data rows, from 0.
        values: The user's columns, typed. Free text is here as its score, once that has been learnt.
        texts: The columns of free text, as they were written.
        features: What the models are given: `values`, with each date as a few numbers. None for scores made elsewhere.
        weights: How many rows of the population each row stands for, or None for one each.
        groups: Each row's group, numbered from 0 without gaps, or None for independent rows.
        times: Each row's value in `split.time`; a date counts days since 1970.
        known_at: When its outcome is known: its time plus `split.gap`.
        payoffs: What each row's outcomes are worth.
        ids: What identifies each row in the output, as it was typed.
    """

    actual: Array
    position: Array
    values: pd.DataFrame = field(default_factory=pd.DataFrame)
    texts: pd.DataFrame | None = None
    features: pd.DataFrame = None
    weights: Array | None = None
    groups: Array | None = None
    times: Array | None = None
    known_at: Array | None = None
    payoffs: Payoffs | None = None
    ids: pd.DataFrame | None = None

    def __len__(self) -> int:
        return len(self.position)

    @property
    def sampling(self) -> Sampling:
        return Sampling(len(self), self.weights, self.groups)

    @property
    def as_written(self) -> pd.DataFrame:
        """The typed columns with the texts in the place of their scores, by which a row is known again."""
        return self.values if self.texts is None else self.values.assign(**self.texts)

    @property
    def rarer_count(self) -> int:
        """The evidence in these rows: how many rows, or groups where there are any, have the rarer class."""
        return min(self.class_count(0), self.class_count(1))

    def class_count(self, value: int) -> int:
        """How many rows, or groups where there are any, have this class. Weights add no evidence."""
        members = self.actual == value
        return int(members.sum()) if self.groups is None else len(np.unique(self.groups[members]))

    def take(self, rows: Array) -> "Sample":
        """The chosen rows, given as a mask or as positions, which may repeat."""
        return Sample(
            actual=self.actual[rows],
            position=self.position[rows],
            values=take_rows(self.values, rows) if len(self.values) else self.values,
            texts=take_rows(self.texts, rows),
            features=take_rows(self.features, rows),
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else np.unique(self.groups[rows], return_inverse=True)[1],
            times=None if self.times is None else self.times[rows],
            known_at=None if self.known_at is None else self.known_at[rows],
            payoffs=self.payoffs and self.payoffs.take(rows),
            ids=take_rows(self.ids, rows),
        )

    def at_most(self, rows: int, seed: int) -> "Sample":
        """A random sample of about that many rows, with the classes in proportion and neither left out."""
        rng = np.random.default_rng(seed)
        share = min(1.0, rows / len(self))
        classes = [np.flatnonzero(self.actual == value) for value in np.unique(self.actual)]
        kept = [rng.permutation(members)[: max(1, round(len(members) * share))] for members in classes]
        return self.take(np.sort(np.concatenate(kept)))

    def for_fitting(self, with_texts: bool = False) -> "Sample":
        """Only what a fit depends on, so that new payoffs or ids leave cached fits valid."""
        texts = self.texts if with_texts else None
        return replace(self, position=np.arange(len(self)), values=pd.DataFrame(), texts=texts, payoffs=None, ids=None)

    def without_columns(self) -> "Sample":
        """Only the arrays, which are cheap to take rows from and to send to a worker."""
        return replace(self, values=pd.DataFrame(), texts=None, features=None, ids=None)


def take_rows(table: Any, rows: Array) -> Any:
    """Some rows of a DataFrame, or of the array or sparse matrix that preprocessing made of one."""
    if isinstance(table, pd.DataFrame | pd.Series):
        return table.iloc[rows].reset_index(drop=True)
    return None if table is None else table[rows]


def array_key(*arrays: Array) -> str:
    """A hash of the arrays' numbers, which no library's version changes."""
    return hashlib.sha256(b"|".join(array.astype("<f8").tobytes() for array in arrays)).hexdigest()[:24]


def group_numbers(values: pd.Series) -> Array:
    """Number the groups from 0. A row with no group, or with a stand-in such as `guest`, is a group of its own."""
    sizes = values.value_counts()
    if len(sizes) > 1 and str(sizes.index[0]).casefold() in NOBODY and sizes.iloc[0] > 10 * sizes.iloc[1]:
        values = values.mask(values == sizes.index[0])
    numbers = pd.factorize(values, sort=True)[0]
    alone = numbers < 0
    numbers[alone] = numbers.max() + 1 + np.arange(alone.sum())
    return np.asarray(numbers)
