"""The models' features in SQL, each made from the user's own columns."""

from collections.abc import Iterable

from sqlglot import exp

from ...dataset.columns import CATEGORY, DATE, Column
from ...dataset.schema import Schema
from ...dataset.sentinels import NO, NO_CODE, YES, code_texts
from ...reading.text import MISSING_AMONG_VALUES
from .categories import category, read_text, spellings
from .dates import date_part, new_date_codes, read_days
from .expressions import Sql, call, case, is_null, one_of, value
from .numbers import new_number_codes, read_number
from .steps import KNOWN, PARTS, Steps


def column_of(schema: Schema, feature: str) -> Column:
    return next(column for column in schema.columns if feature in column.features)


def _named(steps: Steps, name: str) -> Column:
    return next(column for column in steps.schema.columns if column.name == name)


def feature(steps: Steps, name: str) -> Sql:
    column = column_of(steps.schema, name)
    if source := column.source:
        return steps.add(KNOWN, name, "", lambda: _mark(steps, _named(steps, source)))
    if column.kind == CATEGORY:
        return steps.add(KNOWN, name, "", lambda: category(steps, column))
    if column.kind == DATE:
        return steps.add(PARTS, name, "", lambda: date_part(steps, column, name, _known(steps, column)))
    return _known(steps, column)


def has_level(steps: Steps, name: str, levels: Iterable[str | float]) -> Sql:
    """Whether a feature is one of these levels, marks or codes."""
    column, subject = column_of(steps.schema, name), feature(steps, name)
    if column.source:
        return one_of(subject, levels)
    return one_of(subject, spellings(column, map(str, levels)) if column.kind == CATEGORY else map(float, levels))


def amount(steps: Steps, name: str, fill: float) -> Sql:
    """A payoff's column. A code for unknown, which `predict` refuses there, is NULL."""
    column = _named(steps, name)
    return steps.add(
        PARTS, name, "_paid", lambda: case([(is_null(_read(steps, column)), value(fill))], _known(steps, column))
    )


def is_blank(steps: Steps, column: Column) -> Sql:
    if column.features and column.kind == CATEGORY:
        return is_null(feature(steps, column.name))
    if column.features and column.reading.low is not None:
        return is_null(_read(steps, column))
    return call("COALESCE", steps.trimmed(column), "").eq("")


def _read(steps: Steps, column: Column) -> Sql:
    return read_days(steps, column) if column.kind == DATE else read_number(steps, column)


def _known(steps: Steps, column: Column) -> Sql:
    """A number or a date's days, with gaps in the place of codes."""

    def make() -> Sql:
        read, low, high = _read(steps, column), column.reading.low, column.reading.high
        branches = [(one_of(read, column.codes), exp.null())] if column.codes else []
        if low is not None and high is not None:
            branches += (
                new_date_codes(steps, column, low, high) if column.kind == DATE else new_number_codes(read, low, high)
            )
        return case(branches, read)

    return steps.add(KNOWN, column.name, "", make)


def _mark(steps: Steps, source: Column) -> Sql:
    """Which code a column has or, for an id, whether it is filled in."""
    if not source.codes:
        gap = steps.is_gap(call("COALESCE", read_text(steps, source), ""), source, MISSING_AMONG_VALUES)
        return case([(gap, value(NO))], value(YES))
    codes = zip(source.codes, code_texts(source), strict=True)
    return case([(_read(steps, source).eq(value(code)), value(text)) for code, text in codes], value(NO_CODE))
