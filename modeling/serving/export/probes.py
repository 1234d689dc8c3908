"""Made-up rows that reach every bin edge, level, code and gap of a model."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...dataset.codes import NO, NO_CODE, code_texts
from ...dataset.columns import CATEGORY, DATE, NUMBER, Column
from ...dataset.schema import Schema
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
    names = {*schema.headers, *amounts, *(own.name for own in read)}
    columns = {own.name: own for own in schema.columns if own.name in names}
    typical = {name: _typical(own, schema) for name, own in columns.items()}
    by_feature = {feature: own for own in schema.features for feature in own.features}
    changes = [{own.name: given} for own in read for given in _values(own, listed_missing(settings, own.name))]
    for *outer, last in model.paths:
        settled = {by_feature[own.feature].header: _meeting(own, by_feature, columns, typical)[0] for own in outer}
        header = by_feature[last.feature].header
        changes += [settled | {header: given} for given in _meeting(last, by_feature, columns, typical)]
    changes += [{name: code} for name in names - amounts for code in _codes(columns[name]) if columns[name] in read]
    choices: dict[str, list[Any]] = {}
    for name, given in (item for change in changes for item in change.items() if item[0] != schema.id):
        choices.setdefault(name, []).append(given)
    rng = np.random.default_rng(0)
    changes += [{name: own[rng.integers(len(own))] for name, own in choices.items()} for _ in range(MIXED_ROWS)]
    rows = [typical, dict.fromkeys(typical), *(typical | change for change in changes)]
    return pd.DataFrame({name: _as_stored([row[name] for row in rows], own) for name, own in columns.items()})


def _typical(own: Column, schema: Schema) -> Any:
    if own.kind not in (NUMBER, DATE):
        return own.levels[0] if own.levels else "some text"
    tops = schema.profiles[own.name].bins.tops if own.name in schema.profiles else []
    return float(tops[len(tops) // 2] if tops else own.reading.low or 0)


def _values(own: Column, missing: set[str]) -> Iterator[Any]:
    """What to try in any column, whatever the model."""
    yield None
    if own.kind not in (NUMBER, DATE):
        yield from ("", " N/A ", *sorted(missing), UNSEEN, *own.levels[:2000])
        yield from (f" {level.upper()}\t" for level in own.levels[:100] if level.isascii())
        return
    low, high = own.reading.low or 0.0, own.reading.high or 0.0
    if own.kind == NUMBER:
        yield from (*listed_numbers(missing), *np.linspace(low, high, 7).round(6).clip(low, high))
    else:
        # Steps of 25 hours pass through every hour and weekday, and those of a fortnight through every month.
        yield from (*listed_days(missing, own.reading), low - 400, high + 400)
        yield from np.floor(low) + np.r_[np.arange(24) * 25 / 24, np.arange(27) * 14]


def _codes(own: Column) -> list[float]:
    return [*own.codes, *{NUMBER: USUAL_CODES, DATE: USUAL_DAYS}.get(own.kind, ())]


def _meeting(
    condition: Condition, by_feature: dict[str, Column], columns: dict[str, Column], typical: dict[str, Any]
) -> list[Any]:
    """Values of the user's column that meet a condition or, for an edge, lie at it and just below."""
    own = by_feature[condition.feature]
    if condition.kind == IS_GAP:
        return [None]
    if own.source:
        codes = dict(zip(code_texts(columns[own.source]), columns[own.source].codes, strict=True))
        given = {NO: None, NO_CODE: typical[own.source], **codes}
        return [given.get(mark, typical[own.source]) for mark in condition.values]
    if condition.kind != IS_BELOW:
        return [level if own.kind == CATEGORY else float(level) for level in condition.values]
    (edge,) = condition.values
    if own.kind == NUMBER:
        return [edge, edge - (abs(edge) or 1) * 1e-9]
    return [edge - SECOND, edge, edge + SECOND] if condition.feature.endswith("(days)") else []


def _as_stored(values: list[Any], own: Column) -> pd.Series:
    """A column in the type that the query expects."""
    if own.kind not in (NUMBER, DATE):
        return pd.Series(values, dtype=object)
    numbers = np.array(values, dtype=float)
    if own.kind == NUMBER:
        return pd.Series(numbers)
    if (unit := own.reading.unit or "") not in PER_DAY:
        return pd.Series(moments_of(numbers))
    counts = (numbers + (DAY_COUNT_OF_1970 if unit == DAYS else 0)) * PER_DAY[unit]
    # Outside its form's range, `predict` takes a count for no date at all.
    return pd.Series(counts if unit == DAYS else counts.round()).clip(*RANGES[unit])
