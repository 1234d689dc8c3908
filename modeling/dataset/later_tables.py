"""Read a later table's columns as training read them, and say how they differ."""

import json
import shlex
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..errors import ColumnError, Problems, listing
from ..phrases import joined
from ..reading.parse import Parser
from ..reading.raw import RawColumn
from ..reading.table import no_header_hint
from ..reading.text import match_column
from ..stats.arrays import Array
from .columns import CATEGORY, DATE, TEXT, Column, pseudonyms, read_values
from .sentinels import code_marks, code_text, filled_marks, new_codes


def read_columns(
    parser: Parser, columns: Sequence[Column], problems: Problems, amounts: Collection[str]
) -> tuple[pd.DataFrame, list[str]]:
    """Read columns by their stored types and readings.

    Args:
        parser: The later table.
        columns: The columns to read, as training stored them.
        problems: Gains each column that is absent or cannot be read.
        amounts: The columns of payoffs and weights, in which a code for unknown is refused.

    Returns:
        The values under training's names, and notes for the user.
    """
    table = parser.table
    present = list(table.frame.columns)
    found = {column.header: match_column(column.header, present) for column in columns}
    if absent := [name for name, match in found.items() if match is None]:
        problems.add(
            f"{table.source} lacks {listing(absent)}, which the run needs. It has {listing(present)}.",
            no_header_hint(present) or "Add or rename them.",
        )
    values, notes, read = {}, [], []
    marks = {column.source: column for column in columns if column.source}
    for column in columns:
        if (name := found[column.header]) is None:
            continue
        if column.source:
            # A mark of codes has been made below, with the column that it marks.
            if column.name not in values:
                values[column.name] = filled_marks(parser.column(name), column.levels)
            continue
        with problems.collecting():
            raw = parser.column(name, column.reading)
            is_amount = bool(match_column(name, amounts))
            values |= _read_column(parser, raw, column, marks.get(column.name), is_amount)
            read.append(raw)
            differences = _differences(parser, column, pd.Series(values[column.name])) if column.features else ()
            notes += [f"{column.name}: {note}." for note in (*raw.notes, *differences)]
    _doubt_after_a_change(parser, read, problems)
    return pd.DataFrame(values, index=pd.RangeIndex(len(table.frame))), notes


def _read_column(
    parser: Parser, raw: RawColumn, column: Column, mark: Column | None, is_amount: bool
) -> dict[str, Any]:
    """By name, a column's values and those of any column that marks its codes."""
    if column.pseudonyms:
        return {column.name: pseudonyms(parser.categories(raw), column.levels)}
    as_read = read_values(parser, raw, column.kind, column.levels)
    if column.kind in (CATEGORY, TEXT):
        return {column.name: as_read}
    values = {column.name: _without_codes(column, raw, as_read, is_amount)}
    if mark:
        values[mark.name] = code_marks(column, as_read, mark.levels)
    return values


def _without_codes(column: Column, raw: RawColumn, values: Array, is_amount: bool) -> Array:
    """The values with gaps for training's codes, and for any usual code that is new."""
    low, high, is_date = column.reading.low, column.reading.high, column.kind == DATE
    new = [] if low is None or high is None else new_codes(values, low, high, are_dates=is_date)
    if new := [code for code in new if code not in column.codes]:
        texts = [code_text(code, is_date=is_date) for code in new]
        if is_amount:
            raise ColumnError(
                f"The column {column.name!r} has {joined(texts)}, first at "
                f"{raw.table.where(int(np.isin(values, new).argmax()))}, far from any value in training.",
                "A code for unknown is no amount. Correct it, or pass "
                f"--set {shlex.quote(f'data.missing={json.dumps({column.name: texts}, ensure_ascii=False)}')}, "
                "with anything that the run's own data.missing lists.",
            )
        raw.notes.append(f"{joined(texts)} read as missing: a code for unknown that training did not have")
    return np.where(np.isin(values, [*column.codes, *new]), np.nan, values)


def _doubt_after_a_change(parser: Parser, read: Sequence[RawColumn], problems: Problems) -> None:
    """Once a column is plainly written otherwise than in training, training cannot settle the others' open values."""
    for convention, what in (("decimal", "decimal mark"), ("day_first", "date order")):
        shown = [raw for raw in read if getattr(raw.reading, convention) is not None]
        changed = [
            raw for raw in shown if getattr(raw.trained, convention) not in (None, getattr(raw.reading, convention))
        ]
        if not changed or getattr(parser.settings, convention) is not None:
            continue
        for raw in shown:
            readings = raw.numbers if convention == "decimal" else raw.dates
            if readings.two_ways.any() and readings.proven is None:
                problems.add(
                    f"The column {changed[0].name!r} has another {what} than in training, so in the column "
                    f"{raw.name!r}, {raw.example(readings.two_ways)} could be read two ways.",
                    f"Set data.{convention} for this table.",
                )


def _differences(parser: Parser, column: Column, values: pd.Series) -> Iterator[str]:
    """What the models never saw in this feature."""
    if values.isna().all():
        # One row with a gap is nothing new if training had gaps too.
        if len(values) > 1 or not column.missing:
            yield "empty in every row, so the models score without it. Check that it was exported"
        return
    if column.kind == CATEGORY:
        unseen = values[values.notna() & ~values.isin(column.levels)].value_counts()
        if unseen.sum():
            yield (
                f"{unseen.sum():,} rows have categories unseen in training "
                f"({listing(unseen[unseen > 0].index, 5)}). The models know nothing of them"
            )
    low, high = column.reading.low, column.reading.high
    if low is None or high is None or column.kind == DATE:
        return
    # New rows pass the ends of the range all the time, but seldom by its whole width.
    width = high - low or abs(high)
    if len(far := values[(values < low - width) | (values > high + width)]):
        yield (
            f"{len(far):,} of {len(values):,} rows are far out of training's range of {low:,.10g} to {high:,.10g}, "
            f"such as {far.iloc[0]:,.10g} at {parser.table.where(far.index[0])}. Check the unit, and list any code "
            "for unknown in data.missing"
        )
