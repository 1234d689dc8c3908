"""Decide what each column is, and turn typed columns into what the models see."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import ColumnError, listing
from ..project import limits
from ..reading.cells import compound_content, matches
from ..reading.counted_dates import shows_dates
from ..reading.dates import date_features
from ..reading.numbers import DAYS
from ..reading.parse import Parser
from ..reading.raw import RawColumn, Reading
from ..reading.text import value_key
from ..stats.arrays import Array
from . import identifiers
from .free_text import is_free_text

NUMBER, DATE, CATEGORY, TEXT, ID, UNUSED = "number", "date", "category", "text", "id", "unused"
# These end the names of a text's one feature, and of the second feature of numbers that are codes.
TEXT_SCORE, LEVEL = " (text score)", " (level)"
# 1900 to 2099, written as 20240131.
COMPACT_DATES = (19_000_000, 21_000_000)
COMPACT_NEVER = 99_991_231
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


def type_column(
    parser: Parser,
    name: str,
    *,
    categorical: bool = False,
    keep: bool = False,
    quantity: bool = False,
    is_time: bool = False,
    text: bool | None = False,
) -> TypedColumn:
    """Decide what a column of a training table is, and read it.

    Args:
        parser: The table.
        name: The column's exact name.
        categorical: Read it as categories, whatever it holds.
        keep: Never take it for an id.
        quantity: Its role needs amounts or times, so go by its values even if its dtype is categorical.
        is_time: It is the split's time.
        text: Whether it is free text. None leaves that to its values.

    Returns:
        The column, and its values or None if they are of no use.

    Raises:
        ColumnError: Its values cannot all be read as its type.
    """
    raw = parser.column(name)
    if text:
        return _as_text(parser, raw)
    keep = keep or categorical
    if not keep and (content := compound_content(raw.values)):
        return Column(name, UNUSED, f"made of {content}, which no model reads; turn it into numbers or text"), None
    if not keep and (reason := _why_named_an_id(raw)):
        return Column(name, ID, reason), None
    kind = CATEGORY if categorical or (_declared_categories(raw) and not quantity) else _guess_kind(raw, is_time)
    if kind == CATEGORY and text is None and not keep and is_free_text(raw):
        raw.notes = ["read as free text (data.categorical or data.drop overrides that)"]
        return _as_text(parser, raw)
    if kind == NUMBER and not keep and identifiers.numbers_name_things(name, raw):
        kind = CATEGORY
    values = read_values(parser, raw, kind)
    present = pd.Series(values).dropna()
    distinct, missing = int(present.nunique()), len(values) - len(present)
    column = Column(name, kind, missing=missing, distinct=distinct, notes=raw.notes, reading=raw.reading)
    if not distinct or (distinct == 1 and not missing):
        return replace(column, excluded="the same in every row" if distinct else "empty"), values
    if not keep and (excluded := _as_id_or_index(column, present)):
        return excluded, None
    if kind == CATEGORY:
        return replace(column, features=[name], levels=list(values.categories)), values
    if kind == DATE:
        return with_date_features(column, values), values
    if not keep and identifiers.look_like_codes(name, present):
        raw.notes.append("read as amounts; if these numbers are codes, list the column in data.categorical")
    return replace(column, features=[name]), values


def _as_text(parser: Parser, raw: RawColumn) -> TypedColumn:
    texts = parser.texts(raw)
    column = Column(raw.name, TEXT, missing=int(texts.isna().sum()), distinct=int(texts.nunique()), notes=raw.notes)
    if not column.distinct:
        return replace(column, kind=UNUSED, excluded="empty"), None
    return replace(column, features=[f"{raw.name}{TEXT_SCORE}"]), texts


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


def _why_named_an_id(raw: RawColumn) -> str:
    if raw.stored_as_dates or not identifiers.says_id(raw.name):
        return ""
    distinct = raw.values.nunique() if raw.stored_as_numbers else int((~raw.gaps).sum())
    filled = raw.values.count() if raw.stored_as_numbers else int(raw.cells.counts[~raw.gaps].sum())
    if distinct >= identifiers.NEARLY_ALL * filled > 0:
        return "an id: its name says so, and its values hardly repeat"
    return ""


def _as_id_or_index(column: Column, present: pd.Series) -> Column | None:
    """The column as excluded, if its values only tell rows or people apart."""
    reason = ""
    if column.kind == CATEGORY:
        reason = identifiers.why_text_is_an_id(present)
    elif column.kind == NUMBER and column.reading.unit != DAYS:
        # It is no ID, since the rows that share a number have nothing to do with each other.
        if identifiers.is_repeating_index(column.name, present):
            return replace(column, kind=UNUSED, excluded="row numbers, saved with the table (data.keep keeps it)")
        reason = identifiers.why_numbers_are_ids(column.name, present)
    return replace(column, kind=ID, excluded=reason) if reason else None


def _declared_categories(raw: RawColumn) -> bool:
    """Whether the dtype says that whole numbers are categories. Dates and amounts get it only to save memory."""
    if not isinstance(raw.values.dtype, pd.CategoricalDtype):
        return False
    return bool(matches(raw.cells.text[~raw.gaps], "-?[0-9]+").all())


def _guess_kind(raw: RawColumn, is_time: bool) -> str:
    if raw.stored_as_dates:
        return DATE
    if (form := raw.counted_form) and shows_dates(raw.name, raw.numbers.under["."][~raw.gaps], form, is_time=is_time):
        return DATE
    if raw.stored_as_numbers:
        first = raw.values.dropna().head(100)
        if not (first.between(*COMPACT_DATES) | (first == COMPACT_NEVER)).all():
            return NUMBER
    cells, filled = raw.cells, ~raw.gaps
    if not filled.any():
        return CATEGORY
    # 20240131 alone shows a date only if every value looks like one.
    all_compact = raw.dates.compact[filled].all()
    if _mostly(raw, raw.dates.is_date if all_compact else raw.dates.is_date & ~raw.dates.compact):
        return DATE
    would_lose_digits = matches(cells.text[np.isnan(cells.number)], "0[0-9]+|[0-9]{17,}").any()
    if would_lose_digits and matches(cells.text[filled], "[0-9]+").all():
        raw.notes.append("digits kept as codes, for their leading zeros or length")
        return CATEGORY
    if _mostly(raw, raw.numbers.is_number):
        return NUMBER
    if cells.counts[raw.numbers.is_number].sum() > cells.counts[filled].sum() / 2:
        words = cells.text[filled & ~raw.numbers.is_number]
        raw.notes.append(f"read as categories, since it holds {listing(words, 3)} among its numbers")
    return CATEGORY


def _mostly(raw: RawColumn, readable: Array) -> bool:
    """Whether what is not readable is a stray, rather than a sign that the column holds categories."""
    if not readable.any():
        return False
    others = ~readable & ~raw.gaps
    if not others.any():
        return True
    if readable.sum() > 10 and others.sum() <= 5:
        return True
    open_ended = matches(raw.cells.text[others], r"[<>≤≥]=? ?[0-9]+|[0-9]+ ?(?:\+|or more|more)").all()
    return not open_ended and bool(raw.cells.counts[others].sum() <= 0.05 * raw.cells.counts[~raw.gaps].sum())
