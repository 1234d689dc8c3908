"""Decide what each column is, and read it the same way in any later table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from ..reading.cells import matches
from ..reading.dates import date_features
from ..reading.parse import Parser, RawColumn
from ..reading.text import match_column
from ..stats.arrays import Array

NUMBER, DATE, CATEGORY, ID, UNUSED = "number", "date", "category", "id", "unused"
ID_WORDS = {"id", "uuid", "guid", "key", "identifier"}
# These also name counts and measurements, so they mark an id only when every value is unique.
WEAK_ID_WORDS = {"no", "nr", "number", "num", "code", "ref", "index", "row", "unnamed", "account", "phone"}
FEWEST_ROWS_FOR_ID = 20
# 1927 to 2064, as a spreadsheet counts days.
SERIAL_DATES = (10_000, 60_000)


@dataclass(frozen=True)
class Column:
    """How one column is read. It is a feature unless `excluded` gives a reason."""

    name: str
    kind: str
    excluded: str = ""
    features: list[str] = field(default_factory=list)
    levels: list[str] = field(default_factory=list)
    missing: int | None = None
    distinct: int | None = None
    notes: list[str] = field(default_factory=list)


def type_column(parser: Parser, name: str, *, categorical: bool = False, keep: bool = False) -> tuple[Column, Any]:
    """A column's type and its values. `keep` stops it from being taken for an id."""
    raw = parser.column(name)
    keep = keep or categorical
    kind = CATEGORY if categorical else _guess_kind(raw, keep)
    if kind == ID:
        return Column(name, ID, "an id: its name says so, and its values hardly repeat"), None
    values = _read(parser, raw, kind)
    series = pd.Series(values)
    distinct, missing = int(series.nunique()), int(series.isna().sum())
    counts: dict[str, Any] = {"missing": missing, "distinct": distinct, "notes": raw.notes}
    if distinct + bool(missing) < 2:
        return Column(name, kind, "the same in every row" if distinct else "empty", **counts), values
    if not keep and (reason := _why_an_id(name, kind, series.dropna(), distinct)):
        return Column(name, ID, reason, **counts), None
    features = [name]
    if kind == DATE:
        parts = date_features(name, values)
        # Where no part varies, the first still tells the gaps from the one date.
        features = [part for part, numbers in parts.items() if pd.Series(numbers).nunique() > 1] or list(parts)[:1]
    elif kind == NUMBER and "date" in _words(name) and series.dropna().between(*SERIAL_DATES).all():
        raw.notes.append("read as numbers; if these are a spreadsheet's dates, save them as dates to use their months")
    levels = list(values.categories) if kind == CATEGORY else []
    return Column(name, kind, features=features, levels=levels, **counts), values


def read_columns(parser: Parser, columns: Sequence[Column]) -> tuple[pd.DataFrame, list[str]]:
    """Read a later table's columns by their stored types, with notes on what was done to them."""
    present = list(parser.table.frame.columns)
    found = {column.name: match_column(column.name, present) for column in columns}
    if absent := [name for name, match in found.items() if match is None]:
        raise InputError(
            f"{parser.table.source} lacks {listing(absent)}, which the run needs. "
            f"Add or rename them. It has {listing(present)}."
        )
    values, notes = {}, []
    for column in columns:
        raw = parser.column(str(found[column.name]))
        values[column.name] = _read(parser, raw, column.kind, column.levels)
        notes += [f"{column.name}: {note}." for note in raw.notes]
    return pd.DataFrame(values, index=pd.RangeIndex(len(parser.table.frame))), notes


def feature_frame(values: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
    """What the models see: numbers as floats, categories as categories, each date as a few numbers."""
    features: dict[str, Any] = {}
    for column in columns:
        if column.kind == DATE and column.features:
            parts = date_features(column.name, values[column.name].to_numpy())
            features |= {name: parts[name] for name in column.features}
        elif column.features:
            features[column.name] = values[column.name].array
    return pd.DataFrame(features, index=pd.RangeIndex(len(values)))


def unseen_categories(values: pd.DataFrame, levels: Mapping[str, Sequence[str]]) -> list[str]:
    """A note for each column that holds categories beyond its known levels."""
    notes = []
    for name, known in levels.items():
        unseen = values[name][values[name].notna() & ~values[name].isin(known)].value_counts()
        if unseen.sum():
            notes.append(
                f"{name}: {unseen.sum():,} rows have categories unseen in training "
                f"({listing(unseen[unseen > 0].index, 5)}). The models know nothing of them."
            )
    return notes


def _read(parser: Parser, raw: RawColumn, kind: str, levels: Sequence[str] = ()) -> Any:
    if kind == CATEGORY:
        return parser.categories(raw, levels)
    return parser.dates(raw) if kind == DATE else parser.numbers(raw)


def _guess_kind(raw: RawColumn, keep: bool) -> str:
    if raw.stored_as_dates:
        return DATE
    if raw.stored_as_numbers and not raw.values.dropna().head(100).between(1.9e7, 2.1e7).all():
        return ID if not keep and _named_id(raw.name, raw.values.nunique(), len(raw.values)) else NUMBER
    cells, filled = raw.cells, ~raw.gaps
    if not keep and _named_id(raw.name, int(filled.sum()), len(cells.codes)):
        return ID
    if not filled.any():
        return CATEGORY
    if _mostly(raw, raw.dates.is_date):
        return DATE
    if (
        matches(cells.text[np.isnan(cells.number)], "0[0-9]+|[0-9]{17,}").any()
        and matches(cells.text[filled], "[0-9]+").all()
    ):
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
    others = ~readable & ~raw.gaps
    if not readable.any() or not others.any():
        return bool(readable.any())
    if readable.sum() > 10 and others.sum() <= 5:
        return True
    open_ended = matches(raw.cells.text[others], r"[<>≤≥]=? ?[0-9]+|[0-9]+ ?(?:\+|or more|more)").all()
    return not open_ended and bool(raw.cells.counts[others].sum() <= 0.05 * raw.cells.counts[~raw.gaps].sum())


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def _last_word(name: str) -> str:
    return "".join(_words(name)[-1:])


def _says_id(name: str) -> bool:
    return _last_word(name) in ID_WORDS or bool(
        re.match(r"id[ _]|(?:customer|user|client|account|member)id$", name.lower())
    )


def _named_id(name: str, distinct: int, rows: int) -> bool:
    """An id may repeat, as in one row per customer and month; `store_id` with few values is no id."""
    return _says_id(name) and (distinct >= 0.9 * rows or distinct >= max(100, rows / 25))


def _why_an_id(name: str, kind: str, values: pd.Series, distinct: int) -> str:
    if len(values) < FEWEST_ROWS_FOR_ID or distinct < 0.9 * len(values) or kind == DATE:
        return ""
    if kind == CATEGORY:
        return "an id or free text: nearly every row has its own value"
    if (values % 1 != 0).any():
        return ""
    unique = distinct == len(values)
    serial = values.max() - values.min() < 1.5 * distinct
    one_length = values.min() >= 1e7 and len(f"{values.min():.0f}") == len(f"{values.max():.0f}")
    in_order = values.is_monotonic_increasing and values.diff().median() <= 10
    if serial or (unique and (one_length or in_order or _last_word(name) in WEAK_ID_WORDS)):
        return "an id: whole numbers, each its own, that look like serial numbers (data.keep keeps it)"
    return ""
