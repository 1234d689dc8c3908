"""Checks of single columns, which need neither a model nor the target."""

from collections.abc import Iterator, Sequence

from ..dataset.columns import DATE, Column
from ..dataset.marks import code_texts
from ..dataset.periods import time_text
from ..findings import Finding
from ..phrases import joined


def sentinel(columns: Sequence[Column]) -> Iterator[Finding]:
    """The features in which a number or a date was read as a code for "unknown"."""
    for column in columns:
        if column.codes and column.features:
            low, high = (time_text(end or 0, column.kind == DATE) for end in (column.reading.low, column.reading.high))
            yield Finding(
                "sentinel",
                f"The column {column.name!r} has {joined(code_texts(column), 'or')}, while its other values lie "
                f"between {low} and {high}.",
                f"It was read as a code for unknown: a gap, which the feature '{column.name} (code)' marks.",
                column=column.name,
            )
