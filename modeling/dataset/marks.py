"""Columns that mark something of another: which rows held a code for "unknown", or whether an id is filled in."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..phrases import counted, joined
from ..reading.raw import RawColumn
from ..stats.arrays import Array
from .codes import code_text, find_codes
from .columns import CATEGORY, DATE, ID, NUMBER, Column, TypedColumn

NO_CODE, YES, NO = "no code", "yes", "no"
# Blanks say something if both they and the filled cells have this many rows, and this share.
FEWEST_ROWS, SMALLEST_SHARE = 10, 0.005


def with_codes_as_gaps(column: Column, values: Any) -> list[TypedColumn]:
    """A column with its codes made gaps and, if it is a feature that has any, the column that marks them."""
    if column.kind not in (NUMBER, DATE) or values is None:
        return [(column, values)]
    codes = find_codes(values, are_dates=column.kind == DATE)
    amounts = np.where(np.isin(values, codes), np.nan, values)
    if np.isnan(amounts).all():
        return [(column, values)]
    reading = replace(column.reading, low=float(np.nanmin(amounts)), high=float(np.nanmax(amounts)))
    column = replace(column, codes=codes, reading=reading)
    if not codes:
        return [(column, values)]
    coded = int(np.isin(values, codes).sum())
    note = f"{joined(code_texts(column), 'or')} in {counted(coded, 'row')} read as a code for unknown"
    column = replace(column, missing=int(np.isnan(amounts).sum()), notes=[*column.notes, note])
    if not column.features:
        return [(column, amounts)]
    marks = code_marks(column, values)
    return [(column, amounts), (_mark(column, "code", list(marks.categories)), marks)]


def code_texts(column: Column) -> list[str]:
    return [code_text(code, is_date=column.kind == DATE) for code in column.codes]


def code_marks(column: Column, values: Array, levels: Sequence[str] = ()) -> pd.Categorical:
    """For each of a column's values as they were read, the code that it is. The known `levels` come first."""
    names = np.array([*code_texts(column), NO_CODE], dtype=object)
    return _categories(names[pd.Index(column.codes).get_indexer(values)], levels)


def filled_mark(column: Column, raw: RawColumn) -> list[TypedColumn]:
    """For an id or free text that is often blank, the column that says whether it is filled in."""
    if column.kind != ID:
        return []
    marks = filled_marks(raw)
    rarer = min((marks == YES).sum(), (marks == NO).sum())
    if rarer < max(FEWEST_ROWS, SMALLEST_SHARE * len(marks)):
        return []
    return [(_mark(column, "filled", list(marks.categories)), marks)]


def filled_marks(raw: RawColumn, levels: Sequence[str] = ()) -> pd.Categorical:
    return _categories(np.where(raw.gaps[raw.cells.codes], NO, YES), levels)


def _categories(names: Array, levels: Sequence[str]) -> pd.Categorical:
    others = sorted(set(pd.unique(names).tolist()) - set(levels))
    return pd.Categorical(names, pd.Index([*levels, *others], dtype=object))


def _mark(source: Column, what: str, levels: list[str]) -> Column:
    name = f"{source.name} ({what})"
    return Column(name, CATEGORY, features=[name], levels=levels, missing=0, distinct=len(levels), source=source.name)
