"""Find the columns of numbers that are codes, such as a shop's number, by how their values go with the outcome.

An amount's neighbouring values are about as common as each other, and have about the same outcomes. A code's do not.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from ..reading.text import name_words
from ..stats.arrays import Array
from .columns import LEVEL, NUMBER, Column
from .people import header_says_measure
from .sample import Sample
from .schema import Schema

# A tree can part fewer values by itself.
FEWEST_VALUES, ROWS_PER_VALUE = 40, 2.5
# Prices heap on round numbers. In amounts, a value's count foretells the next one's.
MOST_ROUND, MOST_CORRELATION = 0.3, 0.6
FEWEST_STANDARD_ERRORS = 3
# No one value counts for more than this many rows, or lies more than this many standard errors out.
MOST_ROWS, FURTHEST = 30, 3
# How much a rate varies by chance follows from the rate of this many values around it.
NEARBY = 101
UNITS = {"count", "days", "duration", "hours", "minutes", "months", "seconds", "tenure", "weeks", "years"}
NOTE = (
    "its numbers seem to be codes, as neighbouring ones have unlike outcomes, so the models also get it as categories "
    "(data.keep overrides that)"
)


def with_codes_found(schema: Schema, train: Sample, kept: Collection[str]) -> tuple[Schema, list[str]]:
    """The schema in which each such column that is not `kept` is a category too, and a note on each."""
    found = [
        column.name
        for column in schema.features
        if column.name not in kept and _are_codes(column, train) and f"{column.name}{LEVEL}" not in train.values
    ]
    columns = [
        replace(column, features=[column.name, f"{column.name}{LEVEL}"], notes=[*column.notes, NOTE])
        if column.name in found
        else column
        for column in schema.columns
    ]
    return replace(schema, columns=columns), [f"{name}: {NOTE}." for name in found]


def _are_codes(column: Column, train: Sample) -> bool:
    if column.kind != NUMBER or (column.distinct or 0) < FEWEST_VALUES or (column.reading.low or 0) < -1:
        return False
    values = train.values[column.name].to_numpy()
    if header_says_measure(column.name) or UNITS.intersection(name_words(column.name)) or (values % 1 > 0).any():
        return False
    rows = pd.DataFrame({"value": values, "actual": train.actual, "group": train.groups}).dropna(subset="value")
    # One person's rows share their outcome, whatever the column.
    rows = rows if train.groups is None else rows.drop_duplicates(["value", "group"])
    levels = rows.groupby("value")["actual"].agg(["size", "mean"])
    repeated = levels[levels["size"] > 1]
    if len(repeated) < FEWEST_VALUES or len(rows) < ROWS_PER_VALUE * len(levels):
        return False
    sizes = np.log(levels["size"])
    is_smooth = sizes.iloc[1:].nunique() > 1 and sizes.iloc[:-1].nunique() > 1 and sizes.autocorr() > MOST_CORRELATION
    if is_smooth or np.average(levels.index % 10 == 0, weights=levels["size"].clip(upper=MOST_ROWS)) > MOST_ROUND:
        return False
    return _excess_spread(repeated["mean"].to_numpy(), repeated["size"].to_numpy()) > FEWEST_STANDARD_ERRORS


def _excess_spread(rates: Array, rows: Array) -> float:
    """By how many standard errors the values' rates stray from the mean of their two neighbours' beyond chance."""
    gaps = rates[1:-1] - (rates[:-2] + rates[2:]) / 2
    noise = 1 / rows[1:-1] + (1 / rows[:-2] + 1 / rows[2:]) / 4
    counts = pd.DataFrame({"positives": rates * rows, "rows": rows}).rolling(NEARBY, 1, center=True).sum()
    nearby = ((counts["positives"] + 1) / (counts["rows"] + 2)).to_numpy()[1:-1]
    squared = np.minimum(gaps**2 / (nearby * (1 - nearby) * noise), FURTHEST**2)
    weights = 1 / (noise + 1 / MOST_ROWS)
    # A squared normal deviate has a variance of 2. Neighbouring gaps share their rates, which doubles that.
    return float(weights @ (squared - 1) / np.sqrt(4 * weights @ weights))
