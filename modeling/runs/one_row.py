"""Type one row of plain values quickly. Whatever needs any judgement is left to the reader of tables."""

import re
from collections.abc import Mapping
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from ..dataset.codes import EARLIEST_DAY, LATEST_DAY
from ..dataset.columns import CATEGORY, DATE, Column
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..dataset.target import UNLABELLED
from ..project.settings import DataSettings

EPOCH = date(1970, 1, 1)
PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")
ISO_DATE = re.compile(r"(19|20)[0-9]{2}-[0-9]{2}-[0-9]{2}")


class RowReader:
    """Reads one row as `Schema.read` would, which takes some milliseconds for each column."""

    def __init__(self, schema: Schema, settings: DataSettings) -> None:
        self._schema, self._settings = schema, settings
        self._payoff_columns = {name for name, _ in schema.payoff_columns.values()}
        self._columns = [column for column in schema.columns if column.features or column.name in self._payoff_columns]
        self._types = {c.name: pd.CategoricalDtype(pd.Index(c.levels, dtype=object)) for c in self._columns}
        self._codes = {c.name: {level: code for code, level in enumerate(c.levels)} for c in self._columns}

    def read(self, row: Mapping[str, Any]) -> tuple[Sample, list[str]]:
        """The row as a Sample, and notes for the user."""
        values = {column.name: self._plain(column, row) for column in self._columns}
        if any(value is None for value in values.values()):
            return self._schema.read(pd.DataFrame([dict(row)]), self._settings, labelled=False)
        actual = np.full(1, UNLABELLED, dtype=np.int8)
        return Sample(actual=actual, position=np.arange(1), values=pd.DataFrame(values, copy=False)), []

    def _plain(self, column: Column, row: Mapping[str, Any]) -> Any:
        """The column's one value as an array, or None unless it is plainly of a kind that training saw."""
        if column.name not in row or column.pseudonyms or self._settings.missing:
            return None
        value = row[column.name]
        is_gap = value is None or (isinstance(value, float) and np.isnan(value))
        if is_gap and (not column.missing or column.name in self._payoff_columns):
            return None
        if column.kind == CATEGORY:
            code = -1 if is_gap else self._codes[column.name].get(str(value))
            return None if code is None else pd.Categorical.from_codes([code], dtype=self._types[column.name])
        number = np.nan if is_gap else _days(column, value) if column.kind == DATE else self._number(column, value)
        return None if number is None else np.array([number], dtype=float)

    def _number(self, column: Column, value: Any) -> float | None:
        reading = column.reading
        marks = (self._settings.decimal, reading.decimal, self._schema.habits.get("decimal"))
        if isinstance(value, str):
            is_plain = "," not in marks and bool(PLAIN_NUMBER.fullmatch(value))
        else:
            is_plain = isinstance(value, int | float | np.integer | np.floating) and bool(-1e15 < value < 1e15)
        if not is_plain or reading.unit:
            return None
        # Beyond training's range, the reader of tables may have a note to make.
        in_range = reading.low is None or reading.high is None or reading.low <= float(value) <= reading.high
        return float(value) if in_range else None


def _days(column: Column, value: Any) -> float | None:
    if isinstance(value, str) and ISO_DATE.fullmatch(value):
        try:
            value = date.fromisoformat(value)
        except ValueError:
            return None
    days = float((value - EPOCH).days) if type(value) is date else None
    return days if days is not None and EARLIEST_DAY <= days < LATEST_DAY and days not in column.codes else None
