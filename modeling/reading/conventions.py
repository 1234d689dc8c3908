"""Values that two conventions read differently: 1.234 by the decimal mark, and 01/02/2024 by the order of its parts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from ..stats.arrays import Array

# A decimal mark, or whether the day comes first.
Convention = TypeVar("Convention")


@dataclass(frozen=True)
class TwoReadings(Generic[Convention]):
    """A column's distinct values `under` each of two conventions; NaN where one cannot be read that way."""

    under: dict[Convention, Array]

    @property
    def readable(self) -> Array:
        """The values that can be read under either convention."""
        first, second = self.under.values()
        return np.asarray(~np.isnan(first) | ~np.isnan(second))

    @property
    def two_ways(self) -> Array:
        """The values that can be read under both, with different results."""
        first, second = self.under.values()
        return np.asarray(~np.isnan(first) & ~np.isnan(second) & (first != second))

    def only_with(self, convention: Convention) -> Array:
        """The values that can be read under this convention alone."""
        return np.asarray(self.readable & np.isnan(self._under_other(convention)))

    @property
    def needed(self) -> list[Convention]:
        """The conventions without which some value cannot be read."""
        return [convention for convention in self.under if self.only_with(convention).any()]

    @property
    def proven(self) -> Convention | None:
        """The convention that some values need, unless others need the other."""
        return agreed(self.needed)

    def preferring(self, convention: Convention) -> Array:
        """Each value under this convention, or under the other where only that can read it."""
        preferred = self.under[convention]
        return np.where(np.isnan(preferred), self._under_other(convention), preferred)

    def _under_other(self, convention: Convention) -> Array:
        return next(values for other, values in self.under.items() if other != convention)


def agreed(shown: Iterable[Convention | None]) -> Convention | None:
    """The one convention among these, or None if they show none or several."""
    conventions = {convention for convention in shown if convention is not None}
    return conventions.pop() if len(conventions) == 1 else None
