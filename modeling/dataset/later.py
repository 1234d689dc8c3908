"""Read a later table's columns as training read them, and say how they differ."""

from collections.abc import Iterator, Sequence

import pandas as pd

from ..errors import listing
from ..reading.parse import Parser
from ..reading.problems import Problems
from ..reading.raw import RawColumn
from ..reading.table import no_header_hint
from ..reading.text import match_column
from .columns import CATEGORY, Column, read_values


def read_columns(parser: Parser, columns: Sequence[Column], problems: Problems) -> tuple[pd.DataFrame, list[str]]:
    """Read columns by their stored types and readings.

    Args:
        parser: The later table.
        columns: The columns to read, as training stored them.
        problems: Gains each column that is absent or cannot be read.

    Returns:
        The values under training's names, and notes for the user.
    """
    table = parser.table
    present = list(table.frame.columns)
    found = {column.name: match_column(column.name, present) for column in columns}
    if absent := [name for name, match in found.items() if match is None]:
        problems.add(
            f"{table.source} lacks {listing(absent)}, which the run needs. It has {listing(present)}.",
            no_header_hint(present) or "Add or rename them.",
        )
    values, notes, read = {}, [], []
    for column in columns:
        if (name := found[column.name]) is None:
            continue
        with problems.collecting():
            raw = parser.column(name, column.reading)
            values[column.name] = read_values(parser, raw, column.kind, column.levels)
            read.append(raw)
            differences = _differences(parser, column, pd.Series(values[column.name])) if column.features else ()
            notes += [f"{column.name}: {note}." for note in (*raw.notes, *differences)]
    _doubt_after_a_change(parser, read, problems)
    return pd.DataFrame(values, index=pd.RangeIndex(len(table.frame))), notes


def _doubt_after_a_change(parser: Parser, read: Sequence[RawColumn], problems: Problems) -> None:
    """Once a column is plainly written otherwise than in training, training cannot settle the others' open values."""
    for habit, what in (("decimal", "decimal mark"), ("day_first", "date order")):
        shown = [raw for raw in read if getattr(raw.reading, habit) is not None]
        changed = [raw for raw in shown if getattr(raw.trained, habit) not in (None, getattr(raw.reading, habit))]
        if not changed or getattr(parser.settings, habit) is not None:
            continue
        for raw in shown:
            readings = raw.numbers if habit == "decimal" else raw.dates
            if readings.two_ways.any() and readings.proven is None:
                problems.add(
                    f"The column {changed[0].name!r} has another {what} than in training, so in the column "
                    f"{raw.name!r}, {raw.example(readings.two_ways)} could be read two ways.",
                    f"Set data.{habit} for this table.",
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
    if low is None or high is None:
        return
    # New rows pass the ends of the range all the time, but seldom by its whole width.
    width = high - low or abs(high)
    if len(far := values[(values < low - width) | (values > high + width)]):
        yield (
            f"{len(far):,} of {len(values):,} rows are far out of training's range of {low:,.10g} to {high:,.10g}, "
            f"such as {far.iloc[0]:,.10g} at {parser.table.where(far.index[0])}. Check the unit, and list any code "
            "for unknown in data.missing"
        )
