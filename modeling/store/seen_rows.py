"""Find, in a later table, the rows that a run has seen, from fingerprints that hold none of their values."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import poisson

from ..dataset.columns import NUMBER
from ..dataset.load import Dataset
from ..dataset.roles import time_column_name
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..dataset.target import UNLABELLED
from ..errors import InputError, describe_error
from ..files import replacing
from ..reading.cells import id_text
from ..stats.arrays import Array

# Copies keep their outcomes, but for a few corrections. Later snapshots of unchanged cases do not.
SAME_OUTCOMES = 0.98
# Where fewer of the known rows are one of a kind, equal features say little.
TELLING_SHARE = 0.25
FALSE_ALARM_RATE = 0.001
# Rows are also hashed as rounded to these decimals, as far as that leaves this share of them distinct.
ROUNDINGS, STILL_DISTINCT = (4, 3, 2, 1, 0), 0.98
MOST_DECIMALS, ROWS_TO_COUNT_DECIMALS = 10, 2000
ROWS_FILE = "inputs/rows.npz"
HASHES, OPTIONAL_ARRAYS = ("content", "who", "when"), ("test_weights", "test_groups", "decimals")


@dataclass(frozen=True)
class Fingerprints:
    """Each row's class, and 64-bit hashes by which to know the row again.

    Attributes:
        content: The hash of its features.
        actual: Its class.
        who: The hash of its features with its id or group. None where the rows have neither.
        when: The hash of its features with its time. None where the rows have no time.
    """

    content: Array
    actual: Array
    who: Array | None = None
    when: Array | None = None

    @classmethod
    def of(cls, rows: Sample, schema: Schema, time: str | None, decimals: int | None = None) -> "Fingerprints":
        """The fingerprints of typed rows, with their numbers rounded to any `decimals`.

        `time` is the column in `split.time`, as the schema names it.
        """
        written = rows.as_written
        if decimals is not None:
            written = written.round(dict.fromkeys(_numbers(schema), decimals))
        content = _hashed(*(_comparable(written[column.name]) for column in schema.features))
        who = None
        if schema.id is not None and rows.ids is not None and schema.id in rows.ids:
            who = _hashed(content, id_text(rows.ids[schema.id]))
        elif schema.id is None and schema.group in rows.values:
            who = _hashed(content, _comparable(rows.values[schema.group]))
        when = _hashed(content, rows.values[time].to_numpy()) if time in rows.values else None
        return cls(content, rows.actual.astype(np.int8), who, when)

    @classmethod
    def joined(cls, parts: Sequence["Fingerprints"]) -> "Fingerprints":
        """All the parts' rows, with the kinds of hash that every part has."""
        kinds = [name for name in vars(parts[0]) if all(getattr(part, name) is not None for part in parts)]
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in kinds})

    def take(self, rows: Array) -> "Fingerprints":
        return Fingerprints(**{name: values[rows] for name, values in vars(self).items() if values is not None})


def find_seen(known: Fingerprints, new: Fingerprints) -> Array:
    """Which of the new rows are copies of known ones.

    A copy has the same features and, where both sides have one, the same time. Rows are matched by id first, and
    the rest by their features alone, if more of them match than chance explains.
    """
    if not (has_outcomes := bool((new.actual != UNLABELLED).all())):
        known = replace(known, actual=np.full_like(known.actual, UNLABELLED))
    timed = known.when is not None and new.when is not None
    old_content, new_content = (side.when if timed and side.when is not None else side.content for side in (known, new))
    contents, counts = np.unique(old_content, return_counts=True)
    was_rare, is_rare = (np.isin(side, contents[counts == 1]) for side in (old_content, new_content))
    seen, same_case = np.zeros(len(new_content), dtype=bool), np.zeros(len(new_content), dtype=bool)
    if known.who is not None and new.who is not None:
        old_cases, new_cases = _hashed(known.who, old_content), _hashed(new.who, new_content)
        old_rows, new_rows = _hashed(old_cases, known.actual), _hashed(new_cases, new.actual)
        same_case, again = np.isin(new_cases, old_cases), np.isin(old_cases, new_cases)
        if timed or was_rare.all():
            seen |= same_case
        elif was_rare.mean() >= TELLING_SHARE:
            # An idle account looks the same in every snapshot, so it is a copy only if the other rows are too.
            seen |= same_case & (is_rare | (again[was_rare].mean() >= again[~was_rare].mean() / 2))
        elif has_outcomes and np.isin(new_rows, old_rows).sum() >= SAME_OUTCOMES * same_case.sum():
            seen |= _first_copies(old_rows, new_rows, share=1)
    rest = np.flatnonzero(~same_case)
    if share := _copied_share(old_content, new_content[rest]):
        # An export may hold only some periods, but holds those whole.
        share = 1 if timed else share
        common = _first_copies(_hashed(old_content, known.actual), _hashed(new_content, new.actual)[rest], share)
        seen[rest] = is_rare[rest] | common
    return seen


def _copied_share(known: Array, new: Array) -> float:
    """The share of the known rows that the new ones repeat, judged by those that are one of a kind; 0 if by chance.

    A fresh row equals one of those with a chance of 2 N₂ / N, where N₂ kinds of row come twice among N (Good 1953).
    """
    contents, counts = np.unique(known, return_counts=True)
    found = np.isin(contents[counts == 1], new)
    twice = int((counts == 2).sum())
    by_chance = (len(new) - found.sum()) * (2 * twice + 1) / len(known)
    if len(found) < twice or found.sum() <= 3 * by_chance or poisson.sf(found.sum() - 1, by_chance) > FALSE_ALARM_RATE:
        return 0.0
    return float(found.mean())


def _first_copies(known: Array, new: Array, share: float) -> Array:
    """Of each kind of row, the first new ones: as many as that share of the known ones. Any more are new cases."""
    rows = pd.Series(new)
    most = (pd.Series(known).value_counts() * share).round().reindex(new, fill_value=0).to_numpy()
    return np.asarray(rows.groupby(rows).cumcount().to_numpy() < most)


def _comparable(values: pd.Series) -> Array:
    """Numbers to seven digits, which an export keeps, categories by their names, and texts as they are."""
    if isinstance(values.dtype, pd.StringDtype):
        return np.asarray(pd.util.hash_array(values.fillna("").to_numpy(dtype=object)))
    if isinstance(values.dtype, pd.CategoricalDtype):
        names = pd.util.hash_array(np.array([*map(str, values.cat.categories), ""], dtype=object))
        return np.asarray(names[values.cat.codes])
    with np.errstate(over="ignore"):
        numbers = values.to_numpy(dtype=np.float32)
    # Adding 0 turns −0 into 0, and a gap has many bit patterns.
    return np.where(np.isnan(numbers), np.float32("-inf"), numbers + np.float32(0))


def _numbers(schema: Schema) -> list[str]:
    return [column.name for column in schema.features if column.kind == NUMBER]


def _usual_decimals(rows: Sample, schema: Schema) -> Array:
    """For each feature of numbers, the decimals that most of its fractions have. Whole numbers have 0."""
    usual = []
    for name in _numbers(schema):
        values = rows.values[name].to_numpy(dtype=float)
        values = values[values % 1 > 0]
        values = values[:: max(1, len(values) // ROWS_TO_COUNT_DECIMALS)]
        longer = [~np.isclose(values, values.round(places), rtol=1e-13, atol=0) for places in range(MOST_DECIMALS)]
        usual.append(sum(2 * own.sum() > len(values) for own in longer))
    return np.array(usual, dtype=int)


def _hashed(*columns: Array) -> Array:
    return np.asarray(pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(columns))), index=False))


@dataclass(frozen=True)
class RowRecord:
    """A run's rows, without their values.

    Attributes:
        seen: The fingerprints of all of them.
        fitted: Which of those the stored models were fitted on.
        test_weights, test_groups: The test rows', in the order of predictions.csv, if they have any.
        decimals, rounded: How many decimals each feature of numbers has, and the fingerprints at fewer.
    """

    seen: Fingerprints
    fitted: Array
    test_weights: Array | None = None
    test_groups: Array | None = None
    decimals: Array | None = None
    rounded: dict[int, Fingerprints] = field(default_factory=dict)

    @classmethod
    def of(cls, dataset: Dataset) -> "RowRecord":
        """The rows between training and test count only if a refit learns from them."""
        train, test, schema, settings = dataset.train, dataset.test, dataset.schema, dataset.settings
        parts, time = [train] if dataset.outer else [train, test], time_column_name(schema, settings)
        if dataset.gap and settings.refit:
            parts.append(dataset.gap)

        def fingerprints(decimals: int | None) -> Fingerprints:
            return Fingerprints.joined([Fingerprints.of(part, schema, time, decimals) for part in parts])

        seen, decimals = fingerprints(None), _usual_decimals(train, schema)
        fewest = STILL_DISTINCT * len(pd.unique(seen.content))
        rounded = {places: fingerprints(places) for places in ROUNDINGS if places < decimals.max(initial=0)}
        rounded = {places: prints for places, prints in rounded.items() if len(pd.unique(prints.content)) >= fewest}
        fitted_rows = len(seen.actual) if settings.refit else len(train)
        return cls(seen, np.arange(len(seen.actual)) < fitted_rows, test.weights, test.groups, decimals, rounded)

    def after(self, earlier: "RowRecord") -> "RowRecord":
        """With the rows of the run that this one was made from."""
        rounded = {
            places: Fingerprints.joined([own, self.rounded.get(places, self.seen)])
            for places, own in earlier.rounded.items()
        }
        seen, fitted = Fingerprints.joined([earlier.seen, self.seen]), np.append(earlier.fitted, self.fitted)
        return replace(self, seen=seen, fitted=fitted, decimals=earlier.decimals, rounded=rounded)

    def find(self, rows: Sample, schema: Schema, time: str | None, *, only_fitted: bool = False) -> Array:
        """Which of a later table's rows the run has seen or, with `only_fitted`, was fitted on.

        A number that is rounded twice can end up on the other side, so a rounded export is tried at three lengths.
        """
        among = self.fitted if only_fitted else np.ones_like(self.fitted)
        seen = find_seen(self.seen.take(among), Fingerprints.of(rows, schema, time))
        if self.decimals is None:
            return seen
        decimals = _usual_decimals(rows, schema)
        shortest = min(decimals[decimals < self.decimals], default=-1)
        for places in [places for places in sorted(self.rounded, reverse=True) if places <= shortest][:3]:
            new = Fingerprints.of(rows, schema, time, places)
            seen |= find_seen(self.rounded[places].take(among), new) & ~np.isin(new.content, new.content[seen])
        return seen

    @classmethod
    def read(cls, folder: Path) -> "RowRecord":
        try:
            with (folder / ROWS_FILE).open("rb") as stream:
                arrays = dict(np.load(stream))
            rounded = {}
            for places in ROUNDINGS:
                hashes = {name: arrays[f"{name}_{places}"] for name in HASHES if f"{name}_{places}" in arrays}
                if hashes:
                    rounded[places] = Fingerprints(actual=arrays["actual"], **hashes)
            seen = Fingerprints(arrays["content"], arrays["actual"], arrays.get("who"), arrays.get("when"))
            return cls(seen, arrays["fitted"], rounded=rounded, **{name: arrays.get(name) for name in OPTIONAL_ARRAYS})
        except Exception as error:
            raise InputError(
                f"{folder / ROWS_FILE} cannot be read ({describe_error(error)}). Copy the run folder whole."
            ) from error

    def write(self, folder: Path) -> None:
        arrays: dict[str, Any] = {**vars(self.seen), "fitted": self.fitted}
        arrays |= {name: getattr(self, name) for name in OPTIONAL_ARRAYS}
        arrays |= {f"{name}_{places}": getattr(own, name) for places, own in self.rounded.items() for name in HASHES}
        with replacing(folder / ROWS_FILE) as scratch, scratch.open("wb") as stream:
            np.savez(stream, **{name: values for name, values in arrays.items() if values is not None})
