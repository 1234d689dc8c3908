"""Bin one column for a scorecard.

The column is first cut into many small cells. Binning then only joins cells, and so works on their counts.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression
from scipy.special import entr

Array = NDArray[Any]
RISING, FALLING, PEAK, VALLEY = "rising", "falling", "peak", "valley"
# The last axis of a table of counts: the weight of each class, and the number of rows.
NEGATIVES, POSITIVES, ROWS = 0, 1, 2
RANGES = 40
# No bin has fewer rows. A level of fewer rows, or groups, is never named, as it could point to a person.
FEWEST_BIN_ROWS, FEWEST_LEVEL_ROWS = 20, 10
# Two neighbours stay apart if that gains this much log-likelihood, which is Akaike's price of a parameter.
PRICE_OF_A_BIN = 1.0
# Cells are ranked by their rate, shrunk as if by this many average rows.
PRIOR_ROWS = 10.0


@dataclass(frozen=True)
class Cells:
    """A column's cells in order: its ranges or levels, then its special codes and marks, and last its gaps.

    Attributes:
        cuts: For numbers, where each range but the first begins. None for categories.
        levels: The categories that are named. All others share the cell after them.
        codes: The numbers that are no amounts.
        marks, marked_in: The codes that were made gaps before the card saw them, and the column that still has them.
    """

    column: Any
    cuts: list[float] | None = None
    levels: list[Any] = field(default_factory=list)
    codes: list[float] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)
    marked_in: str | None = None

    @property
    def ordinary(self) -> int:
        """How many cells are ranges or levels."""
        return len(self.levels if self.cuts is None else self.cuts) + 1

    def __len__(self) -> int:
        return self.ordinary + len(self.codes) + len(self.marks) + 1

    def find(self, features: pd.DataFrame) -> Array:
        """Each row's cell."""
        values = features[self.column]
        if self.cuts is None:
            cells = _places(values, self.levels, len(self.levels))
        else:
            cells = np.searchsorted(self.cuts, values.to_numpy(dtype=float, na_value=np.nan), side="right")
        cells[values.isna().to_numpy()] = len(self) - 1
        for place, code in enumerate(self.codes, start=self.ordinary):
            cells[values.isin([code]).to_numpy()] = place
        for place, mark in enumerate(self.marks, start=self.ordinary + len(self.codes)):
            cells[features[self.marked_in].isin([mark]).to_numpy()] = place
        return np.asarray(cells)

    def contents(self, chosen: Array) -> dict[str, Any]:
        """What the chosen cells hold between them."""
        ordinary, codes, marks, gaps = np.split(chosen, np.cumsum([self.ordinary, len(self.codes), len(self.marks)]))
        low = high = np.nan
        if self.cuts is not None and ordinary.any():
            edges, ranges = [-np.inf, *self.cuts, np.inf], np.flatnonzero(ordinary)
            low, high = edges[ranges[0]], edges[ranges[-1] + 1]
        return {
            "low": low,
            "high": high,
            "levels": list(compress(self.levels, ordinary)),
            "others": self.cuts is None and bool(ordinary[-1]),
            "codes": list(compress(self.codes, codes)),
            "marks": list(compress(self.marks, marks)),
            "marked_in": self.marked_in,
            "gaps": bool(gaps[0]),
        }


def _places(values: pd.Series, known: Sequence[Any], otherwise: int) -> Array:
    rows, distinct = pd.factorize(values)
    place_of = {value: place for place, value in enumerate(known)}
    return np.asarray(np.array([*(place_of.get(value, otherwise) for value in distinct), otherwise])[rows])


def common_levels(values: pd.Series, groups: Array) -> list[Any]:
    """The levels that enough groups have."""
    counts = pd.DataFrame({"level": values.array, "group": groups}).drop_duplicates()["level"].value_counts()
    return sorted(counts.index[counts >= FEWEST_LEVEL_ROWS], key=str)


def round_cuts(numbers: Array, weights: Array) -> list[float]:
    """Round numbers that part these into ranges of about equal weight."""
    values, rows = np.unique(numbers, return_inverse=True)
    shares = np.bincount(rows, weights) / weights.sum()
    below = shares.cumsum() - shares
    starts = _equal_parts(shares)[1:]
    # A cut may move down by a third of a range, to be rounder.
    lowest = np.searchsorted(below, below[starts] - 1 / (3 * RANGES), side="right").clip(1) - 1
    return sorted({_roundest(low, high) for low, high in zip(values[lowest], values[starts], strict=True)})


def _equal_parts(weights: Array) -> Array:
    """Where each of about RANGES parts starts. A heavy item is a part of its own."""
    part = ((weights.cumsum() - weights / 2) / weights.sum() * RANGES).astype(int)
    return np.flatnonzero(np.diff(part, prepend=-1))


def _roundest(above: float, most: float) -> float:
    """The number with the fewest digits that is over `above`, and at most `most`."""
    above, most = float(above), float(most)
    first = -math.ceil(math.log10(max(abs(above), abs(most))))
    for digits in range(first, first + 16):
        near = round(most, digits)
        cut = near if near <= most else round(near - 10.0**-digits, digits)
        if above < cut <= most:
            # Adding 0 turns −0 into 0.
            return cut + 0.0
    return most


@dataclass(frozen=True)
class Binner:
    """How a column's cells are joined into bins.

    Attributes:
        smallest_share: Of the column's weight, in any bin of ranges or levels.
        price: The log-likelihood that each further bin has to gain.
    """

    cells: Cells
    most_bins: int
    smallest_share: float
    fewest_rows: int = FEWEST_BIN_ROWS
    price: float = PRICE_OF_A_BIN

    def bins(self, counts: Array, shape: str | None) -> Array:
        """Each cell's bin. `shape` is how the rate runs over a number's ranges, or None for any way."""
        ordinary, shrunk = self.cells.ordinary, _shrunk_rates(counts, counts)
        bins, together = np.full(len(counts), -1), counts[:ordinary].sum(axis=0)
        if self._can_stand_alone(together):
            order = starts = np.arange(ordinary)
            if self.cells.cuts is None:
                order = np.argsort(shrunk[:ordinary], kind="stable")
                order = order[counts[order, ROWS] > 0]
                starts = _equal_parts(_weights(counts[order]))
            elif shape:
                starts = _keep_shape(counts[order], shape)
            starts = self._join(counts[order], starts, _weights(counts).sum())
            bins[order] = np.searchsorted(starts, np.arange(len(order)), side="right") - 1
        else:
            shrunk[:ordinary] = _shrunk_rates(together, counts)
        for cell in range(ordinary, len(counts)):
            if self._can_stand_alone(counts[cell]) and counts[cell, ROWS] >= FEWEST_BIN_ROWS:
                bins[cell] = bins.max() + 1
        if (bins < 0).all():
            return np.zeros(len(counts), dtype=int)
        # What is too small or pure to stand alone joins the bin whose rate is nearest to its own.
        rates = _rates(bin_counts(counts[bins >= 0], bins[bins >= 0]))
        return np.where(bins < 0, np.abs(shrunk[:, None] - rates).argmin(axis=1), bins)

    def _can_stand_alone(self, counts: Array) -> Array:
        both_classes = (counts[..., NEGATIVES] > 0) & (counts[..., POSITIVES] > 0)
        return np.asarray(both_classes & (counts[..., ROWS] >= self.fewest_rows))

    def _join(self, counts: Array, starts: Array, total_weight: float) -> Array:
        """Join the most alike neighbours, until no bin is tiny or pure and each is worth its price."""
        while len(starts) > 1:
            joined = np.add.reduceat(counts, starts)
            own, weights = log_loss(joined), _weights(joined)
            cost = log_loss(joined[1:] + joined[:-1]) - own[1:] - own[:-1]
            weak = ~self._can_stand_alone(joined) | (weights < self.smallest_share * total_weight)
            if weak.any():
                cost[~(weak[1:] | weak[:-1])] = np.inf
            elif len(starts) <= self.most_bins and cost.min() >= self.price:
                break
            starts = np.delete(starts, cost.argmin() + 1)
        return starts


def _keep_shape(counts: Array, shape: str) -> Array:
    """Where each block starts, once neighbours that go against the shape are pooled (isotonic regression)."""
    # An empty cell then joins a neighbour.
    weights = _weights(counts) + 1e-9
    rates, rises = counts[:, POSITIVES] / weights, shape in (RISING, PEAK)

    def blocks(start: int, end: int, increasing: bool) -> Array:
        fitted = isotonic_regression(rates[start:end], weights=weights[start:end], increasing=increasing)
        return np.asarray(start + fitted.blocks[:-1])

    if shape in (RISING, FALLING):
        return blocks(0, len(counts), rises)
    # It turns at the most extreme cell or, as that may be noise, at the most extreme three.
    around = np.convolve(counts[:, POSITIVES], [1, 1, 1])[1:-1] / np.convolve(weights, [1, 1, 1])[1:-1]
    turns = sorted({int(own.argmax() if rises else own.argmin()) for own in (rates, around)})
    tried = [np.r_[blocks(0, at, rises) if at else [], blocks(at, len(counts), not rises)].astype(int) for at in turns]
    return np.asarray(min(tried, key=lambda starts: log_loss(np.add.reduceat(counts, starts)).sum()))


def bin_counts(counts: Array, bins: Array) -> Array:
    return np.column_stack([np.bincount(bins, column) for column in counts.T])


def weights_of_evidence(counts: Array) -> Array:
    """ln(share of the positives / share of the negatives) for each bin."""
    if len(counts) == 1:
        return np.zeros(1)
    shares = counts / counts.sum(axis=0)
    return np.asarray(np.log(shares[:, POSITIVES] / shares[:, NEGATIVES]))


def log_loss(counts: Array) -> Array:
    """The summed log loss of giving each bin its own rate."""
    return np.asarray(entr(counts[:, NEGATIVES]) + entr(counts[:, POSITIVES]) - entr(_weights(counts)))


def _weights(counts: Array) -> Any:
    return counts[..., NEGATIVES] + counts[..., POSITIVES]


def _rates(counts: Array) -> Any:
    return counts[..., POSITIVES] / _weights(counts)


def _shrunk_rates(counts: Array, whole_column: Array) -> Any:
    total = whole_column.sum(axis=0)
    return _rates(counts + PRIOR_ROWS * total / total[ROWS])
