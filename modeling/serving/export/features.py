"""The models' features in SQL, each made from the user's own columns."""

from collections.abc import Iterable

from sqlglot import exp

from ...dataset.codes import NO, NO_CODE, YES, code_texts
from ...dataset.columns import CATEGORY, DATE, Column
from ...dataset.schema import Schema
from ...reading.text import MISSING_AMONG_VALUES
from .categories import category, read_text, spellings
from .dates import date_part, new_date_codes, read_days
from .expressions import Sql, call, case, is_null, one_of, value
from .numbers import new_number_codes, read_number
from .steps import KNOWN, PARTS, Steps


def column_of(schema: Schema, feature: str) -> Column:
    return next(own for own in schema.columns if feature in own.features)


def _named(steps: Steps, name: str) -> Column:
    return next(own for own in steps.schema.columns if own.name == name)


def feature(steps: Steps, name: str) -> Sql:
    own = column_of(steps.schema, name)
    if source := own.source:
        return steps.add(KNOWN, name, "", lambda: _mark(steps, _named(steps, source)))
    if own.kind == CATEGORY:
        return steps.add(KNOWN, name, "", lambda: category(steps, own))
    if own.kind == DATE:
        return steps.add(PARTS, name, "", lambda: date_part(steps, own, name, _known(steps, own)))
    return _known(steps, own)


def has_level(steps: Steps, name: str, levels: Iterable[str | float]) -> Sql:
    """Whether a feature is one of these levels, marks or codes."""
    own, subject = column_of(steps.schema, name), feature(steps, name)
    if own.source:
        return one_of(subject, levels)
    return one_of(subject, spellings(own, map(str, levels)) if own.kind == CATEGORY else map(float, levels))


def amount(steps: Steps, name: str, fill: float) -> Sql:
    """A payoff's column. A code for unknown, which `predict` refuses there, is NULL."""
    own = _named(steps, name)
    return steps.add(
        PARTS, name, "_paid", lambda: case([(is_null(_read(steps, own)), value(fill))], _known(steps, own))
    )


def is_blank(steps: Steps, own: Column) -> Sql:
    if own.features and own.kind == CATEGORY:
        return is_null(feature(steps, own.name))
    if own.features and own.reading.low is not None:
        return is_null(_read(steps, own))
    return call("COALESCE", steps.trimmed(own), "").eq("")


def _read(steps: Steps, own: Column) -> Sql:
    return read_days(steps, own) if own.kind == DATE else read_number(steps, own)


def _known(steps: Steps, own: Column) -> Sql:
    """A number or a date's days, with gaps in the place of codes."""

    def make() -> Sql:
        read, low, high = _read(steps, own), own.reading.low, own.reading.high
        branches = [(one_of(read, own.codes), exp.null())] if own.codes else []
        if low is not None and high is not None:
            branches += new_date_codes(steps, own, low, high) if own.kind == DATE else new_number_codes(read, low, high)
        return case(branches, read)

    return steps.add(KNOWN, own.name, "", make)


def _mark(steps: Steps, source: Column) -> Sql:
    """Which code a column has or, for an id, whether it is filled in."""
    if not source.codes:
        gap = steps.is_gap(call("COALESCE", read_text(steps, source), ""), source, MISSING_AMONG_VALUES)
        return case([(gap, value(NO))], value(YES))
    codes = zip(source.codes, code_texts(source), strict=True)
    return case([(_read(steps, source).eq(value(code)), value(text)) for code, text in codes], value(NO_CODE))
