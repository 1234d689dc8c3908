"""A column of dates in SQL, read and taken apart as `predict` does it."""

from sqlglot import exp

from ...dataset.columns import Column
from ...dataset.sentinels import EARLIEST_DAY, LATEST_DAY
from ...reading import counted_dates
from ...reading.counted_dates import DAY_COUNT_OF_1970, PER_DAY
from ...reading.dates import MONTHS
from ...reading.parse import listed_days
from ...reading.text import MISSING_AMONG_VALUES
from .expressions import (
    DUCKDB,
    POSTGRES,
    SQLITE,
    Sql,
    as_text,
    call,
    case,
    is_null,
    joined_text,
    one_of,
    over,
    stop_in_sqlite,
    value,
)
from .numbers import read_number
from .steps import DAYS, ISO, Steps

SECONDS_A_DAY, JULIAN_DAY_OF_1970 = 86_400, 2_440_587.5
DATE_FORM = "____-__-__%"
ZONES = ("+%", "-%", "Z")


def read_days(steps: Steps, column: Column) -> Sql:
    """The days since 1970, with any codes still in them."""
    return steps.add(DAYS, column.name, "_count", lambda: _days(steps, column))


def _days(steps: Steps, column: Column) -> Sql:
    if (unit := column.reading.unit or "") in PER_DAY:
        count = call("NULLIF", read_number(steps, column), 0)
        days = count - value(DAY_COUNT_OF_1970) if unit == counted_dates.DAYS else over(count, PER_DAY[unit])
    elif steps.dialect == SQLITE:
        text = _year_first(steps, column)
        julian = exp.Anonymous(this="JULIANDAY", expressions=[text])
        seconds = call("ROUND", (julian - value(JULIAN_DAY_OF_1970)) * value(SECONDS_A_DAY), 3)
        unread = is_null(julian).and_(is_null(text).not_())
        stop = stop_in_sqlite(f"{column.name} has a value that is no date")
        days = case([(unread, stop)], over(seconds, SECONDS_A_DAY))
    else:
        seconds = _seconds_since_1970(_timestamp(_year_first(steps, column), steps.dialect), steps.dialect)
        days = over(exp.cast(seconds, "DOUBLE"), SECONDS_A_DAY)
    listed = listed_days(steps.missing(column), column.reading)
    return case([(one_of(days, listed), exp.null())] if listed else [], days)


def _year_first(steps: Steps, column: Column) -> Sql:
    """The date as text that every database reads alike, or else as text that none reads."""

    def make() -> Sql:
        text, are_months = steps.trimmed(column), column.reading.unit == MONTHS
        gaps = MISSING_AMONG_VALUES | ({"0"} if are_months else set())
        unreadable = joined_text("not year-month-day in UTC: ", text)
        in_utc = text if steps.dialect == SQLITE else unreadable
        if steps.dialect in (DUCKDB, POSTGRES):
            in_utc = as_text(exp.AtTimeZone(this=exp.cast(text, "TIMESTAMPTZ"), zone=value("UTC")))
        ends_in_a_digit = call("SUBSTRING", text, call("LENGTH", text), 1).between(value("0"), value("9"))
        year, month, day = (call("SUBSTRING", text, *place) for place in ((1, 4), (5, 2), (7, 2)))
        branches = [
            (is_null(text).or_(steps.is_gap(call("LOWER", text), column, gaps)), exp.null()),
            (_is_like(text, *(f"{DATE_FORM}:%{zone}" for zone in ZONES)), in_utc),
            (_is_like(text, DATE_FORM).and_(ends_in_a_digit), text),
        ]
        if are_months:
            branches.append((_is_like(text, "____-__"), joined_text(text, "-01")))
            branches.append((_is_like(text, "______", "______.0"), joined_text(year, "-", month, "-01")))
        branches.append((_is_like(text, "________"), joined_text(year, "-", month, "-", day)))
        return case(branches, unreadable)

    return steps.add(ISO, column.name, "_date", make)


def _is_like(text: Sql, *forms: str) -> Sql:
    return exp.or_(*(text.like(value(form)) for form in forms))


def _timestamp(text: Sql, dialect: str) -> Sql:
    # In these two, a plain timestamp is in the database connection's time zone.
    return exp.cast(text, "TIMESTAMPNTZ" if dialect in ("databricks", "spark") else "TIMESTAMP")


def _seconds_since_1970(moment: Sql, dialect: str) -> Sql:
    if dialect in (DUCKDB, POSTGRES, "redshift"):
        return exp.Extract(this=exp.var("EPOCH"), expression=moment)
    start = _timestamp(value("1970-01-01"), dialect)
    if dialect == "tsql":
        return exp.DateDiff(this=moment, expression=start, unit=exp.var("SECOND"), big_int=True)
    return exp.TimestampDiff(this=moment, expression=start, unit=exp.var("SECOND"))


def _field(steps: Steps, column: Column, field: str) -> Sql:
    """The MONTH or the DAY of a date."""
    if steps.dialect == SQLITE:
        pattern = value({"MONTH": "%m", "DAY": "%d"}[field])
        julian = read_days(steps, column) + value(JULIAN_DAY_OF_1970)
        return exp.cast(exp.Anonymous(this="STRFTIME", expressions=[pattern, julian]), "INT")
    if column.reading.unit in PER_DAY:
        days = exp.cast(call("FLOOR", read_days(steps, column)), "INT")
        moment = exp.DateAdd(this=exp.cast(value("1970-01-01"), "DATE"), expression=days, unit=exp.var("DAY"))
    else:
        moment = _timestamp(_year_first(steps, column), steps.dialect)
    return exp.Extract(this=exp.var(field), expression=moment)


def new_date_codes(steps: Steps, column: Column, low: float, high: float) -> list[tuple[Sql, Sql]]:
    """The branch that makes a gap of what `codes.new_codes` finds: a year's end that is no real day."""
    days = read_days(steps, column)
    unreal = (days < value(min(low, EARLIEST_DAY))).or_((days > value(high)).and_(days >= value(LATEST_DAY)))
    month_and_day = _field(steps, column, "MONTH") * value(100) + _field(steps, column, "DAY")
    return [(unreal.and_(one_of(month_and_day, [101, 1230, 1231])), exp.null())]


def date_part(steps: Steps, column: Column, feature: str, days: Sql) -> Sql:
    """One of a date's features, given its days without codes."""
    seconds = call("ROUND", days * value(SECONDS_A_DAY))
    part = {
        "days": days,
        "month": case([(is_null(days), exp.null())], _field(steps, column, "MONTH")),
        # 1970 began on a Thursday, and Monday is 0.
        "weekday": _remainder(call("FLOOR", over(seconds, SECONDS_A_DAY)) + value(3), 7),
        "hour": _remainder(call("FLOOR", over(seconds, 3600)), 24),
    }[feature.removeprefix(column.name).strip(" ()")]
    if feature not in column.ranges:
        return part
    low, high = map(value, column.ranges[feature])
    return case([(part < low, low), (part > high, high)], part)


def _remainder(number: Sql, divisor: int) -> Sql:
    """Unlike SQL's own, it is never negative."""
    return number - value(divisor) * call("FLOOR", over(number, divisor))
