"""A positive rate that falls away in the latest rows, as it does when their outcomes are not in yet."""

from collections.abc import Iterator

import numpy as np

from ..dataset.columns import DATE, Column
from ..dataset.late_outcomes import LATE_OUTCOMES, Fall, falling_away
from ..dataset.roles import time_column, time_text
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..findings import Finding
from ..phrases import percent
from ..project.settings import Settings
from ..stats.arrays import Array

# A real rate seldom falls to this part of what it was.
NEARLY_NONE = 0.2


def late_in_training(schema: Schema, parts: list[Sample], settings: Settings) -> Iterator[Finding]:
    """In the rows of a split by time. With `split.gap`, such rows have been left out."""
    timed = [part for part in parts if part.times is not None]
    if not timed or settings.split.gap is not None:
        return
    times = np.concatenate([part.times for part in timed if part.times is not None])
    weights = np.concatenate([part.sampling.row_weights for part in timed])
    rows = Sample(actual=np.concatenate([part.actual for part in timed]), position=times, weights=weights)
    if fall := falling_away(times, rows):
        column = time_column(schema, settings)
        serious = falling_away(times, rows, left=NEARLY_NONE) is not None
        yield _finding(fall, _rows_from(column, fall), serious)


def late_in_a_batch(schema: Schema, rows: Sample, chances: Array, settings: Settings) -> Iterator[Finding]:
    """In later rows with fewer positives than their chances expect. With no time, a date or their order serves."""
    if rows.sampling.mean(rows.actual - chances) >= 0:
        return
    if rows.times is not None:
        orders = [(time_column(schema, settings), rows.times)]
    else:
        dates = [own for own in schema.features if own.kind == DATE and not rows.values[own.name].hasnans]
        orders = [(column, rows.values[column.name].to_numpy()) for column in dates]
    for column, times in orders:
        if fall := falling_away(times, rows, chances):
            yield _finding(fall, _rows_from(column, fall))
            return
    # A table that is sorted by its outcome has too many positives at the top.
    top = np.arange(len(rows)) < len(rows) / 10
    is_sorted = rows.actual[top].mean() > min(2 * chances[top].mean(), 0.99) or (np.diff(rows.actual) <= 0).all()
    if rows.times is None and not is_sorted and (fall := falling_away(rows.position, rows, chances)):
        yield _finding(fall, f"In the last {fall.rows:,} rows of the table")


def _rows_from(column: Column, fall: Fall) -> str:
    return f"In the {fall.rows:,} rows from {column.name} {time_text(fall.start, column.kind == DATE)} on"


def _finding(fall: Fall, where: str, serious: bool = True) -> Finding:
    return Finding(
        LATE_OUTCOMES,
        f"{where}, the positive rate falls away to {percent(fall.after)}, from {percent(fall.before)} before. "
        "The likely cause is that the latest outcomes are not in yet, and read as negatives.",
        "Leave those outcomes blank, or set split.gap, with split.time, to how long an outcome takes. "
        f"If they are all in, add {LATE_OUTCOMES} to checks.accept.",
        serious=serious,
        doubt="The latest outcomes seem not to be in yet, so the figures likely count some positives as negatives.",
    )
