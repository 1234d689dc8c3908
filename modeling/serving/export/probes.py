"""Made-up rows that reach every bin edge, level, code and gap of a model."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...dataset.columns import CATEGORY, DATE, NUMBER, Column
from ...dataset.schema import Schema
from ...dataset.sentinels import NO, NO_CODE, code_texts
from ...project.settings import DataSettings
from ...reading.counted_dates import DAY_COUNT_OF_1970, DAYS, PER_DAY, RANGES
from ...reading.dates import moments_of
from ...reading.parse import listed_days, listed_missing, listed_numbers
from .terms import IS_BELOW, IS_GAP, Condition, Sum

MIXED_ROWS = 300
USUAL_CODES = (-9999.0, -99.0, 95.0, 98.0, 999.99, 9999.0, 9999.5, 99_999_999.0)
# 1900-01-01, 1900-06-01, 2099-12-31 and 9999-12-31.
USUAL_DAYS = (-25_567.0, -25_416.0, 47_481.0, 2_932_896.0)
SECOND = 1 / 86_400
UNSEEN = "a level that training never saw"


def probe_rows(model: Sum, schema: Schema, settings: DataSettings, read: Sequence[Column]) -> pd.DataFrame:
    """Each row changes one thing in a typical row, so that no error can hide behind another. Some then mix them all.

    `read` are the columns that the query reads. The others, which `predict` needs too, keep their typical value.
    """
    amounts = {name for name, _ in schema.payoff_columns.values()}
    names = {*schema.headers, *amounts, *(column.name for column in read)}
    columns = {column.name: column for column in schema.columns if column.name in names}
    typical = {name: _typical(column, schema) for name, column in columns.items()}
    by_feature = {feature: column for column in schema.features for feature in column.features}
    changes = [
        {column.name: given} for column in read for given in _values(column, listed_missing(settings, column.name))
    ]
    for *outer, last in model.paths:
        on_the_way = {
            by_feature[condition.feature].header: _meeting(condition, by_feature, columns, typical)[0]
            for condition in outer
        }
        header = by_feature[last.feature].header
        changes += [on_the_way | {header: given} for given in _meeting(last, by_feature, columns, typical)]
    changes += [{name: code} for name in names - amounts for code in _codes(columns[name]) if columns[name] in read]
    choices: dict[str, list[Any]] = {}
    for change in changes:
        for name, given in change.items():
            if name != schema.id:
                choices.setdefault(name, []).append(given)
    rng = np.random.default_rng(0)
    for _ in range(MIXED_ROWS):
        changes.append({name: values[rng.integers(len(values))] for name, values in choices.items()})
    rows = [typical, dict.fromkeys(typical), *(typical | change for change in changes)]
    return pd.DataFrame({name: _as_stored([row[name] for row in rows], column) for name, column in columns.items()})


def _typical(column: Column, schema: Schema) -> Any:
    if column.kind not in (NUMBER, DATE):
        return column.levels[0] if column.levels else "some text"
    tops = schema.profiles[column.name].bins.tops if column.name in schema.profiles else []
    return float(tops[len(tops) // 2] if tops else column.reading.low or 0)


def _values(column: Column, missing: set[str]) -> Iterator[Any]:
    """What to try in any column, whatever the model."""
    yield None
    if column.kind not in (NUMBER, DATE):
        yield from ("", " N/A ", *sorted(missing), UNSEEN, *column.levels[:2000])
        yield from (f" {level.upper()}\t" for level in column.levels[:100] if level.isascii())
        return
    low, high = column.reading.low or 0.0, column.reading.high or 0.0
    if column.kind == NUMBER:
        yield from (*listed_numbers(missing), *np.linspace(low, high, 7).round(6).clip(low, high))
    else:
        # Steps of 25 hours pass through every hour and weekday, and those of a fortnight through every month.
        yield from (*listed_days(missing, column.reading), low - 400, high + 400)
        yield from np.floor(low) + np.r_[np.arange(24) * 25 / 24, np.arange(27) * 14]


def _codes(column: Column) -> list[float]:
    return [*column.codes, *{NUMBER: USUAL_CODES, DATE: USUAL_DAYS}.get(column.kind, ())]


def _meeting(
    condition: Condition, by_feature: dict[str, Column], columns: dict[str, Column], typical: dict[str, Any]
) -> list[Any]:
    """Values of the user's column that meet a condition or, for an edge, lie at it and just below."""
    column = by_feature[condition.feature]
    if condition.kind == IS_GAP:
        return [None]
    if column.source:
        codes = dict(zip(code_texts(columns[column.source]), columns[column.source].codes, strict=True))
        given = {NO: None, NO_CODE: typical[column.source], **codes}
        return [given.get(mark, typical[column.source]) for mark in condition.values]
    if condition.kind != IS_BELOW:
        return [level if column.kind == CATEGORY else float(level) for level in condition.values]
    (edge,) = condition.values
    if column.kind == NUMBER:
        return [edge, edge - (abs(edge) or 1) * 1e-9]
    return [edge - SECOND, edge, edge + SECOND] if condition.feature.endswith("(days)") else []


def _as_stored(values: list[Any], column: Column) -> pd.Series:
    """A column in the type that the query expects."""
    if column.kind not in (NUMBER, DATE):
        return pd.Series(values, dtype=object)
    numbers = np.array(values, dtype=float)
    if column.kind == NUMBER:
        return pd.Series(numbers)
    if (unit := column.reading.unit or "") not in PER_DAY:
        return pd.Series(moments_of(numbers))
    counts = (numbers + (DAY_COUNT_OF_1970 if unit == DAYS else 0)) * PER_DAY[unit]
    # Outside its form's range, `predict` takes a count for no date at all.
    return pd.Series(counts if unit == DAYS else counts.round()).clip(*RANGES[unit])
