"""Whether new rows look like the training rows, judged from a stored profile of bins."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..stats.arrays import Array
from ..stats.sampling import Sampling
from .bins import FEWEST_SHOWN_ROWS, Bins

# In log-odds.
TEXT_BLUR = 0.2


@dataclass(frozen=True)
class Profile:
    """How many training rows fell in each bin of a column."""

    bins: Bins
    counts: list[float]
    # Rows of one group repeat each other, and unequal weights say less, so each row is this much of an independent one.
    weight: float = 1.0
    mean: float | None = None

    @classmethod
    def of(cls, values: pd.Series, sampling: Sampling | None = None) -> "Profile":
        """The profile of a typed column, in at most ten bins and two more for the rest and the gaps."""
        sampling = sampling or Sampling(len(values))
        bins = Bins.of(
            values, most=10, fewest_rows=max(len(values) // 100, FEWEST_SHOWN_ROWS), weights=sampling.weights
        )
        counts = tally(bins, values, sampling).tolist()
        return cls(bins, counts, sampling.effective_units / sampling.rows, mean_of(values, sampling))

    @classmethod
    def of_scores(cls, scores: Array, sampling: Sampling) -> "Profile":
        """The profile of a model's scores. Bins end between scores, since a refit or rounding moves each a little."""
        profile, distinct = cls.of(pd.Series(scores), sampling), np.unique(scores)
        tops = np.array(profile.bins.tops)
        return replace(profile, bins=Bins(tops=((tops + distinct[distinct.searchsorted(tops) + 1]) / 2).tolist()))

    @classmethod
    def of_text_scores(cls, scores: pd.Series, sampling: Sampling) -> "Profile":
        """The profile of texts' scores. They are blurred, since each fit scores a stock answer a little otherwise."""
        spread = np.hypot(scores.fillna(0).std(ddof=0), TEXT_BLUR)
        bins = Bins(tops=(spread * ndtri(np.arange(1, 10) / 10)).tolist(), blur=TEXT_BLUR)
        return replace(cls.of(scores, sampling), bins=bins, counts=tally(bins, scores, sampling).tolist())

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Profile":
        return cls(**{**stored, "bins": Bins(**stored["bins"])})

    @property
    def shares(self) -> Array:
        return np.asarray(np.divide(self.counts, sum(self.counts)))

    def shares_of(self, values: pd.Series, sampling: Sampling) -> Array:
        """The share of other rows in each of its bins."""
        return tally(self.bins, values, sampling) / sampling.rows

    def psi(self, values: pd.Series, sampling: Sampling) -> tuple[float, float]:
        """The population stability index of other rows, and what noise alone would give.

        PSI = Σ (now − before) ln(now / before) over the bins' shares, and noise gives about (bins − 1) (1/n + 1/m).
        A bin that is empty on one side counts there as half a row, or as the other side's share if that is less.
        """
        before, now = self.shares, self.shares_of(values, sampling)
        used = (before > 0) | (now > 0)
        before, now = before[used], now[used]
        rows_before, rows_now = sum(self.counts) * self.weight, sampling.effective_units
        filled_before = np.where(before > 0, before, np.minimum(0.5 / rows_before, now))
        filled_now = np.where(now > 0, now, np.minimum(0.5 / rows_now, before))
        psi = ((filled_now - filled_before) * np.log(filled_now / filled_before)).sum()
        return float(psi), float((used.sum() - 1) * (1 / rows_before + 1 / rows_now))


def mean_of(values: pd.Series, sampling: Sampling) -> float | None:
    """The mean of the numbers that are there; None for categories, or if there are none."""
    if isinstance(values.dtype, pd.CategoricalDtype) or values.isna().all():
        return None
    filled = values.notna().to_numpy()
    weights = None if sampling.weights is None else sampling.weights[filled]
    return float(np.average(values.to_numpy()[filled], weights=weights))


def tally(bins: Bins, values: pd.Series, sampling: Sampling) -> Array:
    """The weight in each bin, scaled to add up to the number of rows."""
    counts = bins.tally(values, sampling.weights)
    return counts if sampling.weights is None else counts * sampling.rows / sampling.total
