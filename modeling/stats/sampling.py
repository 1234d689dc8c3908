"""How the rows were drawn, which decides how they are averaged and how sure any figure from them is."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import stats

from .arrays import Array, weighted

Z_95 = 1.959963984540054
# With fewer groups than this, or with a few that outweigh the rest, their spread says too little.
FEWEST_GROUPS, FEWEST_EFFECTIVE_UNITS = 5, 3


@dataclass(frozen=True)
class Sampling:
    """The rows' weights and groups.

    Attributes:
        rows: How many rows there are.
        weights: How many rows of the population each stands for, or None for one each.
        groups: Each row's group, numbered from 0 without gaps, or None for independent rows.
        widening: A factor on every standard error, for luck that resampling these rows cannot show.
    """

    rows: int
    weights: Array | None = None
    groups: Array | None = None
    widening: float = 1.0

    @cached_property
    def units(self) -> int:
        """How many independent things were drawn: rows, or groups."""
        return self.rows if self.groups is None else int(self.groups.max()) + 1

    @property
    def row_weights(self) -> Array:
        """The weights, or a 1 for each row where there are none."""
        return np.ones(self.rows) if self.weights is None else self.weights

    @property
    def total(self) -> float:
        """The weight of all rows."""
        return self.rows if self.weights is None else float(self.weights.sum())

    @cached_property
    def effective_units(self) -> float:
        """How many units of equal weight would say as much: (Σw)² / Σw² over the units (Kish 1965)."""
        sizes = self.weights if self.groups is None else np.bincount(self.groups, self.weights)
        return self.rows if sizes is None else float(sizes.sum()) ** 2 / float(np.square(sizes, dtype=float).sum())

    @property
    def is_plain(self) -> bool:
        """Whether the rows are independent and count alike, as most textbook tests assume."""
        return self.weights is None and self.groups is None

    @property
    def shortage(self) -> str:
        """Why there can be no interval or test, if the units are too few for any."""
        if self.groups is not None and self.units < FEWEST_GROUPS:
            return f"there are fewer than {FEWEST_GROUPS} groups"
        if not self.is_plain and self.effective_units < FEWEST_EFFECTIVE_UNITS:
            return f"a few {'rows' if self.groups is None else 'groups'} outweigh all the others"
        return ""

    @property
    def degrees(self) -> float:
        """The degrees of freedom of a standard error."""
        return np.inf if self.is_plain else self.effective_units - 1

    @cached_property
    def critical(self) -> float:
        """How many standard errors a 95% interval reaches to each side."""
        return Z_95 if self.is_plain else float(stats.t.ppf(0.975, max(self.degrees, 1)))

    @property
    def inflation(self) -> float:
        """The factor on a plug-in standard error; NaN where there are too few units.

        The spread of G units about their own mean is too small by √((G − 1) / G) (Cameron and Miller 2015).
        """
        if self.shortage:
            return np.nan
        return self.widening * float(np.sqrt(1 + 1 / self.degrees))

    def within(self, rows: Array) -> "Sampling":
        """The sampling of the rows at these positions."""
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else np.unique(self.groups[rows], return_inverse=True)[1]
        return replace(self, rows=len(rows), weights=weights, groups=groups)

    def sum(self, values: Array) -> float:
        return float(weighted(values, self.weights).sum())

    def mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.weights))

    def error_of_sum(self, terms: Array) -> float:
        """The standard error of a sum of centred terms, one per row, with any weights already in them.

        error² = Σ (a unit's terms, added up)², the sandwich estimate (Liang and Zeger 1986).
        """
        by_unit = terms if self.groups is None else np.bincount(self.groups, terms)
        return self.inflation * float(np.sqrt((by_unit**2).sum()))

    def error_of_mean(self, values: Array) -> float:
        return self.error_of_sum(weighted(values - self.mean(values), self.weights)) / self.total

    def estimate(self, value: float, error: float) -> "Estimate":
        return Estimate(value, error, self.critical)


@dataclass(frozen=True)
class Estimate:
    """A value with its standard error, and the 95% interval that reaches `critical` errors to each side."""

    value: float = np.nan
    error: float = np.nan
    critical: float = Z_95

    @property
    def low(self) -> float:
        return self.value - self.critical * self.error

    @property
    def high(self) -> float:
        return self.value + self.critical * self.error

    @property
    def is_clear(self) -> bool:
        """Whether the interval leaves out 0."""
        return self.low > 0 or self.high < 0
