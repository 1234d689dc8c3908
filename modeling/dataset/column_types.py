"""Decide what each column of a training table is: a number, a date, a category, a text or an id."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import listing
from ..reading.cells import compound_content, matches
from ..reading.counted_dates import shows_dates
from ..reading.numbers import DAYS
from ..reading.parse import Parser
from ..reading.raw import RawColumn
from ..stats.arrays import Array
from . import identifiers
from .columns import (
    CATEGORY,
    DATE,
    ID,
    NUMBER,
    TEXT,
    TEXT_SCORE,
    UNUSED,
    Column,
    TypedColumn,
    read_values,
    with_date_features,
)
from .free_text import is_free_text

# 1900 to 2099, written as 20240131.
COMPACT_DATES = (19_000_000, 21_000_000)
COMPACT_NEVER = 99_991_231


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
