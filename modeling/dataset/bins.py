"""Cut a column into a few named levels, for segments and for comparing two sets of rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ..reading.dates import date_text
from ..reading.numbers import PERCENT
from ..reading.text import match_column
from ..stats.arrays import Array, quantile_bins
from ..stats.sampling import Sampling
from .columns import CATEGORY, DATE, NUMBER, TEXT, Column
from .sample import Sample

MISSING_LEVEL, POOLED_LEVEL = "(missing)", "(other)"
SHOWN_CHARACTERS = 100
MOST_PROTECTED_GROUPS = 20
# The rate of fewer rows than this, or of fewer people, would tell on them.
FEWEST_SHOWN_ROWS, FEWEST_SHOWN_PEOPLE = 10, 3
# Fewer groups than this are places or firms, rather than people.
FEWEST_GROUPS_OF_PEOPLE = 20


@dataclass(frozen=True)
class Bins:
    """Either the levels that are kept apart, or each bin's top value. Two more bins hold the rest and the gaps.

    With a `blur`, each number is tallied as a normal curve of that standard deviation.
    """

    levels: list[str] | None = None
    tops: list[float] = field(default_factory=list)
    blur: float = 0.0

    @classmethod
    def of(cls, values: pd.Series, most: int, fewest_rows: int = 1, weights: Array | None = None) -> "Bins":
        """At most `most` bins: the commonest categories that have `fewest_rows`, or the quantiles of numbers."""
        if isinstance(values.dtype, pd.CategoricalDtype):
            counts = values.value_counts(sort=False)
            sizes = counts if weights is None else pd.Series(weights).groupby(values.array, observed=False).sum()
            kept = sizes[counts >= fewest_rows].nlargest(most).index
            return cls(levels=[level for level in counts.index if level in kept])
        present = values.dropna().to_numpy()
        distinct = np.unique(present)
        if len(distinct) > most:
            bins = quantile_bins(present, most, None if weights is None else weights[values.notna()])
            distinct = pd.Series(present).groupby(bins).max().to_numpy()
        return cls(tops=distinct[:-1].tolist())

    @property
    def count(self) -> int:
        """The number of bins, with those for the rest and the gaps."""
        return len(self.tops if self.levels is None else self.levels) + 2

    def assign(self, values: pd.Series) -> Array:
        """Each row's bin, from 0. The gaps have the last."""
        if self.levels is None:
            bins = np.searchsorted(self.tops, values.to_numpy(dtype=float))
        else:
            position = pd.Index(self.levels, dtype=object).get_indexer(values.cat.categories)
            bin_of_category = np.where(position < 0, len(self.levels), position)
            # A gap's code is -1, which needs an entry even where there are no categories.
            bins = np.append(bin_of_category, self.count - 1)[values.cat.codes]
        return np.where(values.isna(), self.count - 1, bins)

    def tally(self, values: pd.Series, weights: Array | None = None) -> Array:
        """The weight in each bin."""
        if not self.blur:
            return np.bincount(self.assign(values), weights, minlength=self.count)
        weights, filled = np.ones(len(values)) if weights is None else weights, values.notna().to_numpy()
        numbers = values.to_numpy(dtype=float)[filled]
        below = [weights[filled] @ ndtr((top - numbers) / self.blur) for top in (-np.inf, *self.tops, np.inf)]
        return np.append(np.diff(below), weights[~filled].sum())


def named_levels(
    values: pd.Series, kind: str, sampling: Sampling, *, categories: int, quantiles: int, fewest_rows: int = 0
) -> pd.Categorical:
    """Each row's level, by name. Missing is a level of its own. Rows have none where it would hold only a handful.

    Args:
        values, kind: A typed column.
        sampling: The rows' weights and groups.
        categories, fewest_rows: How many categories are kept apart, and the rows that each needs. The rest are pooled.
        quantiles: How many bins numbers and dates go in, if they have more than six values and the rows allow it.
    """
    if kind == CATEGORY:
        bins = Bins.of(values, categories, max(fewest_rows, FEWEST_SHOWN_ROWS), sampling.weights)
        names = [*(bins.levels or []), POOLED_LEVEL]
    else:
        quantiles = int(np.clip(values.count() // FEWEST_SHOWN_ROWS, 2, quantiles))
        bins = Bins.of(values, most=6 if values.nunique() <= 6 else quantiles, weights=sampling.weights)
        ranges = values.groupby(bins.assign(values)).agg(["min", "max"]).dropna()
        names = _place_names(bins.tally(values, sampling.weights)[:-1]) if kind == TEXT else _range_names(ranges, kind)
        names = names or [POOLED_LEVEL]
    names.append(MISSING_LEVEL)
    # A real category may be called (other) or (missing); it gets a star.
    while len(set(names)) < len(names):
        names = [name + "*" * names[position + 1 :].count(name) for position, name in enumerate(names)]
    codes = bins.assign(values)
    too_few = np.bincount(codes) < FEWEST_SHOWN_ROWS
    if sampling.groups is not None and sampling.units >= FEWEST_GROUPS_OF_PEOPLE:
        level_and_person = np.unique(codes * sampling.units + sampling.groups)
        too_few |= np.bincount(level_and_person // sampling.units) < FEWEST_SHOWN_PEOPLE
    return pd.Categorical.from_codes(np.where(too_few[codes], -1, codes), names).remove_unused_categories()


def segment_columns(rows: Sample, kinds: Mapping[str, str], chosen: bool) -> dict[str, pd.Categorical]:
    """The segments of these columns. Unless the user chose them, only of those that bin sensibly."""
    segments, fewest = {}, len(rows) // 200
    for name, kind in kinds.items():
        levels = named_levels(rows.values[name], kind, rows.sampling, categories=12, quantiles=4, fewest_rows=fewest)
        bins_sensibly = len(levels.categories) > 1 and (levels == POOLED_LEVEL).mean() < 0.5
        if bins_sensibly or (chosen and len(levels.categories)):
            segments[name] = levels
    return segments


def protected_columns(columns: Sequence[Column], names: Sequence[str]) -> list[Column]:
    """The columns that `data.protected` names, as far as they hold values to group by."""
    by_name = {column.name: column for column in columns if column.kind in (NUMBER, DATE, CATEGORY)}
    return [by_name[found] for name in names if (found := match_column(name, by_name))]


def protected_groups(rows: Sample, columns: Sequence[Column]) -> dict[str, pd.Categorical]:
    """The groups of each of these columns that the rows have, unless all are too small to show."""
    groups = {
        column.name: named_levels(
            rows.values[column.name], column.kind, rows.sampling, categories=MOST_PROTECTED_GROUPS, quantiles=4
        )
        for column in columns
        if column.name in rows.values
    }
    return {name: levels for name, levels in groups.items() if len(levels.categories)}


def _place_names(sizes: Array) -> list[str]:
    """Name each bin of texts' scores by its place among them, since the scores themselves say nothing to a reader."""
    ends = [0, *(round(100 * below / sizes.sum()) for below in sizes[sizes > 0].cumsum())]
    names = [f"{low}% to {high}%" for low, high in pairwise(ends)]
    if len(names) > 1:
        names[0], names[-1] = f"bottom {ends[1]}%", f"top {100 - ends[-2]}%"
    return [f"in the {name} by wording" for name in names]


def _range_names(ranges: pd.DataFrame, kind: str) -> list[str]:
    """Name each bin by its ends, with just enough digits to tell neighbours apart."""
    names: list[str] = []
    for digits in (4, 7, 17):
        ends = [[date_text(end) if kind == DATE else _short(end, digits) for end in pair] for pair in ranges.to_numpy()]
        names = [low if low == high else f"{low} to {high}" for low, high in ends]
        if all(before[1] != after[0] for before, after in pairwise(ends)):
            break
    return names


def _short(value: float, digits: int) -> str:
    whole = abs(value) >= 10 ** (digits - 1)
    size = f"{abs(value):,.0f}" if whole else f"{abs(value):.{digits}g}"
    return f"−{size}" if value < 0 else size


def value_text(value: Any, column: Column) -> str:
    """A typed value as its user would know it."""
    if pd.isna(value):
        return MISSING_LEVEL
    if column.kind == CATEGORY:
        return str(value)
    if column.kind == TEXT:
        return str(value) if len(value) <= SHOWN_CHARACTERS else f"{value[: SHOWN_CHARACTERS - 1]}…"
    if column.kind == DATE:
        return str(np.datetime64(round(value * 86400), "s")).replace("T", " ").removesuffix(" 00:00:00")
    return f"{100 * value:.15g}%" if column.reading.unit == PERCENT else f"{value:.15g}"
