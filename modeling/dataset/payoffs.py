"""What each outcome is worth, row by row."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..project.settings import PayoffSettings
from ..stats.arrays import Array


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
