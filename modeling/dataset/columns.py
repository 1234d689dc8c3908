"""How a column is read, and what the models see of it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import ColumnError
from ..project import limits
from ..reading.dates import date_features
from ..reading.parse import Parser
from ..reading.raw import RawColumn, Reading
from ..reading.text import value_key
from ..stats.arrays import Array

NUMBER, DATE, CATEGORY, TEXT, ID, UNUSED = "number", "date", "category", "text", "id", "unused"
# These end the names of a text's one feature, and of the second feature of numbers that are codes.
TEXT_SCORE, LEVEL = " (text score)", " (level)"
PSEUDONYM_LENGTH = 8
CYCLE_DAYS = {"month": 365, "weekday": 7, "hour": 1}


@dataclass(frozen=True)
class Column:
    """How one column is read.

    Attributes:
        kind: NUMBER, DATE, CATEGORY, TEXT, ID or UNUSED.
        excluded: Why it is no feature, or nothing if it is one.
        features: The names that the models see it under; a date has several.
        levels: The categories that training saw, also of numbers that are codes.
        missing: The rows with a gap, where its values were read.
        distinct: Its different values, where they were read.
        notes: What reading did to it, for the user.
        reading: How its values were written, which later tables are read by.
        codes: The numbers or days in it that stand for "unknown", and are read as gaps.
        source: For a column that marks another's codes or blanks, that one's name.
        ranges: For a date, the lowest and highest value of each of its features in the training rows.
        says_whom: Whether it says whom a row is about, as a customer's id or name does.
        pseudonyms: Whether its categories are people, and so go by a hash in the place of their names.
    """

    name: str
    kind: str
    excluded: str = ""
    features: list[str] = field(default_factory=list)
    levels: list[str] = field(default_factory=list)
    missing: int | None = None
    distinct: int | None = None
    notes: list[str] = field(default_factory=list)
    reading: Reading = field(default_factory=Reading)
    codes: list[float] = field(default_factory=list)
    source: str | None = None
    ranges: dict[str, list[float]] = field(default_factory=dict)
    says_whom: bool = False
    pseudonyms: bool = False

    @property
    def header(self) -> str:
        """The table's column that it is read from."""
        return self.source or self.name

    @property
    def is_code(self) -> bool:
        """Whether it holds numbers that the models get as categories too."""
        return self.kind == NUMBER and f"{self.name}{LEVEL}" in self.features


# A column's type, and its values or None.
TypedColumn = tuple[Column, Any]


def with_date_features(column: Column, days: Array) -> Column:
    """A column of dates with those of its parts that vary as its features."""
    parts = date_features(column.name, days)
    # Within one cycle a part only repeats the days, and a model that sets the two against each other fails in the next.
    span = np.nanmax(days) - np.nanmin(days)
    repeating = {f"{column.name} ({part})" for part, cycle in CYCLE_DAYS.items() if span < cycle}
    varying = [part for part, numbers in parts.items() if part not in repeating and pd.Series(numbers).nunique() > 1]
    # Where no part varies, the days still tell the gaps from the one date.
    return replace(column, features=varying or [f"{column.name} (days)"])


def with_ranges(column: Column, days: Array) -> Column:
    """A column of dates with its features' ranges over these training rows."""
    if np.isnan(days).all():
        return column
    parts = date_features(column.name, days)
    ranges = {name: [float(np.nanmin(parts[name])), float(np.nanmax(parts[name]))] for name in column.features}
    return replace(column, ranges=ranges)


def pseudonyms(names: pd.Categorical, known: Sequence[str] = ()) -> pd.Categorical:
    """Each name's hash, which is the same in any table. New ones follow the `known`."""
    hashes = [
        f"#{hashlib.sha256(value_key(name).encode()).hexdigest()[:PSEUDONYM_LENGTH]}" for name in names.categories
    ]
    levels = pd.Index([*known, *sorted(set(hashes) - set(known))], dtype=object)
    return pd.Categorical.from_codes(np.append(levels.get_indexer(hashes), -1)[names.codes], levels)


def code_levels(numbers: Array, known: Sequence[str] = ()) -> pd.Categorical:
    """Numbers as categories. New ones follow the `known`."""
    codes, distinct = pd.factorize(numbers, sort=True)
    names = [f"{number:.15g}" for number in distinct]
    levels = pd.Index(list(dict.fromkeys([*known, *names])), dtype=object)
    return pd.Categorical.from_codes(np.append(levels.get_indexer(names), -1)[codes], levels)


def read_values(parser: Parser, raw: RawColumn, kind: str, levels: Sequence[str] = ()) -> Any:
    """A column's values as its kind: floats, days since 1970, texts, or categories that start with the known `levels`.

    Raises:
        ColumnError: A value cannot be read so, or is too large to compute with.
    """
    if kind == CATEGORY:
        return parser.categories(raw, levels)
    if kind == TEXT:
        return parser.texts(raw)
    if kind == DATE:
        return parser.dates(raw)
    values = parser.numbers(raw)
    if len(huge := np.flatnonzero(np.abs(values) > limits.LARGEST_NUMBER)):
        raise ColumnError(
            f"The column {raw.name!r} has {values[huge[0]]} at {parser.table.where(huge[0])}, "
            "which is too large to compute with.",
            "Correct it or, if it stands for a gap, list it in data.missing.",
        )
    return values


def feature_frame(values: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
    """What the models see: numbers and texts' scores as floats, categories as such, each date as a few numbers.

    Args:
        values: Typed columns, as in `Sample.values`.
        columns: The schema's columns, of which the features are taken in this order.
    """
    features: dict[str, Any] = {}
    for column in columns:
        if column.kind == DATE and column.features:
            parts = date_features(column.name, values[column.name].to_numpy())
            # Every later date lies past the training rows', where a model could only run away with it.
            features |= {
                name: parts[name].clip(*column.ranges.get(name, (-np.inf, np.inf))) for name in column.features
            }
        elif column.features:
            features[column.features[0]] = values[column.name].array
        if column.is_code:
            features[column.features[1]] = code_levels(values[column.name].to_numpy(), column.levels)
    return pd.DataFrame(features, index=pd.RangeIndex(len(values)))
