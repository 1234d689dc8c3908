"""The steps of a query that turn the user's columns into the models' features, as `predict` does."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

from sqlglot import exp

from ...dataset.codes import (
    EARLIEST_DAY,
    LATEST_DAY,
    NO,
    NO_CODE,
    SMALLEST_USUAL_CODE,
    YES,
    code_texts,
    ordinary_range,
)
from ...dataset.columns import CATEGORY, DATE, LEVEL, Column
from ...dataset.schema import Schema
from ...project.settings import DataSettings
from ...reading.counted_dates import DAY_COUNT_OF_1970, DAYS, PER_DAY
from ...reading.dates import MONTHS
from ...reading.parse import listed_days, listed_missing, listed_numbers
from ...reading.text import (
    FALSE_LIKE,
    MISSING_AMONG_VALUES,
    MISSING_ANYWHERE,
    TRUE_LIKE,
    YES_OR_NO,
    matching_key,
    value_key,
)
from .expressions import (
    SQLITE,
    Aliases,
    Sql,
    as_text,
    call,
    case,
    column,
    is_null,
    joined_text,
    one_of,
    over,
    stop_in_sqlite,
    value,
)

READ, DATES, KNOWN, PARTS = "omnibus_read", "omnibus_days", "omnibus_known", "omnibus_parts"
STEP_NOTES = {
    READ: "Read each column. Blanks, and the other spellings of a gap, become NULL.",
    DATES: "Count each date in days since 1970.",
    KNOWN: "A code for unknown is a gap: those of training, and a row of nines far outside training's range.",
    PARTS: "Dates are taken apart, and held to training's range. A gap in a payoff counts as the median.",
}
INFINITE = {"inf", "-inf", "infinity", "-infinity"}
# A tab, a line feed and a carriage return go by their codes. Databases do not agree on that of a no-break space.
CONTROL_CODES, NO_BREAK_SPACE = (9, 10, 13), "\u00a0"
SECONDS_A_DAY, JULIAN_DAY_OF_1970 = 86_400, 2_440_587.5


class Features:
    """Builds the steps as features are asked for.

    Attributes:
        steps: For each step, the columns that it adds.
        needed: The user's columns that are read so far.
    """

    def __init__(self, schema: Schema, settings: DataSettings, dialect: str, aliases: Aliases) -> None:
        self.schema, self.settings, self.dialect, self.aliases = schema, settings, dialect, aliases
        self.steps: dict[str, dict[str, Sql]] = {step: {} for step in STEP_NOTES}
        self.needed: dict[str, Column] = {}
        self._columns = {own.name: own for own in schema.columns}
        self._made: dict[tuple[str, str], str] = {}

    def feature(self, name: str) -> Sql:
        own = self.column_of(name)
        if own.source:
            return self._add(KNOWN, name, "", lambda: self._mark(self._columns[own.source or ""]))
        if own.kind == CATEGORY:
            return self._add(KNOWN, name, "", lambda: self._category(own))
        if own.kind == DATE:
            return self._add(PARTS, name, "", lambda: self._date_part(own, name))
        return self._known(own)

    def column_of(self, feature: str) -> Column:
        return next(own for own in self.schema.features if feature in own.features)

    def has_level(self, feature: str, levels: Iterable[object]) -> Sql:
        """Whether a feature is one of these levels or codes."""
        own, subject = self.column_of(feature), self.feature(feature)
        if own.source or own.kind != CATEGORY:
            return one_of(subject, [float(str(level)) if feature.endswith(LEVEL) else level for level in levels])
        keys = {value_key(level) for level in own.levels} if len(own.levels) <= len(YES_OR_NO) else set()
        return one_of(subject, [spelling for level in levels for spelling in _spellings(str(level), keys)])

    def amount(self, name: str, fill: float) -> Sql:
        """A payoff's column. A code for unknown, which `predict` refuses there, is NULL."""
        own = self._columns[name]
        return self._add(
            PARTS, name, "_paid", lambda: case([(is_null(self._read(own)), value(fill))], self._known(own))
        )

    def is_blank(self, name: str) -> Sql:
        own = self._columns[name]
        if own.features and own.kind == CATEGORY:
            return is_null(self.feature(name))
        if own.features and own.reading.low is not None:
            return is_null(self._read(own))
        return self._add(
            READ, name, "_trimmed", lambda: call("COALESCE", call("TRIM", as_text(self.given(own))), "")
        ).eq("")

    def given(self, own: Column) -> Sql:
        self.needed[own.name] = own
        return column(self.schema.written_names.get(own.name, own.name))

    def _add(self, step: str, name: str, ending: str, make: Callable[[], Sql]) -> Sql:
        if (name, ending) not in self._made:
            expression, alias = make(), self.aliases.new(name, ending)
            self.steps[step][alias], self._made[name, ending] = expression, alias
        return column(self._made[name, ending])

    def _is_gap(self, text: Sql, own: Column, spellings: set[str]) -> Sql:
        """Whether a text in lower case is one of these, or is in `data.missing`."""
        listed = sorted(spellings | listed_missing(self.settings, own.name), key=lambda key: (len(key), key))
        return one_of(text, [form for key in listed for form in _with_decimals(key)])

    def _text(self, own: Column) -> Sql:
        def tidy() -> Sql:
            text = as_text(self.given(own))
            for space in (*(exp.Chr(expressions=[value(code)]) for code in CONTROL_CODES), NO_BREAK_SPACE, "  ", "  "):
                text = call("REPLACE", text, space, " ")
            return call("LOWER", call("TRIM", text))

        return self._add(READ, own.name, "_text", tidy)

    def _category(self, own: Column) -> Sql:
        text = self._text(own)
        without_stop = exp.Trim(this=text.copy(), expression=value("."), position="TRAILING")
        return case([(self._is_gap(text, own, MISSING_ANYWHERE), exp.null())], without_stop)

    def _mark(self, source: Column) -> Sql:
        if not source.codes:
            gap = self._is_gap(call("COALESCE", self._text(source), ""), source, MISSING_AMONG_VALUES)
            return case([(gap, value(NO))], value(YES))
        codes = zip(source.codes, code_texts(source), strict=True)
        return case([(self._read(source).eq(value(code)), value(text)) for code, text in codes], value(NO_CODE))

    def _read(self, own: Column) -> Sql:
        """A number, or a date's days since 1970, with any codes still in it."""
        if own.kind != DATE:
            return self._add(READ, own.name, "_read", lambda: self._number(own))
        return self._add(DATES, own.name, "_read", lambda: self._days(own))

    def _number(self, own: Column) -> Sql:
        given = self.given(own)
        text, number = call("LOWER", call("TRIM", as_text(given))), exp.cast(given, "DOUBLE")
        branches = [(self._is_gap(text, own, MISSING_AMONG_VALUES | INFINITE), exp.null())]
        if self.dialect == SQLITE:
            branches.append((number.neq(given), stop_in_sqlite(f"{own.name} has a value that is no number")))
        if listed := listed_numbers(listed_missing(self.settings, own.name)):
            branches.append((one_of(number, listed), exp.null()))
        return case(branches, number)

    def _days(self, own: Column) -> Sql:
        if (unit := own.reading.unit) in PER_DAY:
            count = call("NULLIF", self._add(READ, own.name, "_count", lambda: self._number(own)), 0)
            days = count - value(DAY_COUNT_OF_1970) if unit == DAYS else over(count, PER_DAY[str(unit)])
        elif self.dialect == SQLITE:
            julian = exp.Anonymous(this="JULIANDAY", expressions=[self._moment(own)])
            days = over(call("ROUND", (julian - value(JULIAN_DAY_OF_1970)) * value(SECONDS_A_DAY), 3), SECONDS_A_DAY)
            unread = is_null(julian).and_(is_null(self._moment(own)).not_())
            days = case([(unread, stop_in_sqlite(f"{own.name} has a value that is no date"))], days)
        else:
            days = over(exp.cast(self._seconds_since_1970(self._moment(own)), "DOUBLE"), SECONDS_A_DAY)
        listed = listed_days(listed_missing(self.settings, own.name), own.reading)
        return case([(one_of(days, listed), exp.null())] if listed else [], days)

    def _seconds_since_1970(self, moment: Sql) -> Sql:
        if self.dialect in ("duckdb", "postgres", "redshift"):
            return exp.Extract(this=exp.var("EPOCH"), expression=moment)
        start = self._timestamp(value("1970-01-01"))
        if self.dialect == "tsql":
            return exp.DateDiff(this=moment, expression=start, unit=exp.var("SECOND"), big_int=True)
        return exp.TimestampDiff(this=moment, expression=start, unit=exp.var("SECOND"))

    def _timestamp(self, text: Sql) -> Sql:
        # There, a plain timestamp is in the session's time zone.
        return exp.cast(text, "TIMESTAMPNTZ" if self.dialect in ("databricks", "spark") else "TIMESTAMP")

    def _moment(self, own: Column) -> Sql:
        """A date as a timestamp or, in SQLite, as the text that stands for one."""
        iso = self._add(READ, own.name, "_text", lambda: self._year_first(own))
        return iso if self.dialect == SQLITE else self._timestamp(iso)

    def _year_first(self, own: Column) -> Sql:
        text, are_months = call("TRIM", as_text(self.given(own))), own.reading.unit == MONTHS
        year, month, day = (call("SUBSTRING", text, *place) for place in ((1, 4), (5, 2), (7, 2)))
        forms = {"____-__-__%": text}
        if are_months:
            forms["____-__"] = joined_text(text, "-01")
            forms |= {form: joined_text(year, "-", month, "-01") for form in ("______", "______.0")}
        forms["________"] = joined_text(year, "-", month, "-", day)
        gap = is_null(text).or_(
            self._is_gap(call("LOWER", text), own, MISSING_AMONG_VALUES | ({"0"} if are_months else set()))
        )
        branches = [(gap, exp.null()), *((text.like(value(form)), iso) for form, iso in forms.items())]
        # A database would guess at 01/02/2024, so any other form stops the query.
        return case(branches, joined_text("not year-month-day: ", text))

    def _date_field(self, own: Column, field: str) -> Sql:
        """The MONTH or the DAY of a date."""
        if self.dialect == SQLITE:
            pattern = value({"MONTH": "%m", "DAY": "%d"}[field])
            julian = self._read(own) + value(JULIAN_DAY_OF_1970)
            return exp.cast(exp.Anonymous(this="STRFTIME", expressions=[pattern, julian]), "INT")
        if own.reading.unit in PER_DAY:
            days = exp.cast(call("FLOOR", self._read(own)), "INT")
            moment = exp.DateAdd(this=exp.cast(value("1970-01-01"), "DATE"), expression=days, unit=exp.var("DAY"))
            return exp.Extract(this=exp.var(field), expression=moment)
        return exp.Extract(this=exp.var(field), expression=self._moment(own))

    def _known(self, own: Column) -> Sql:
        """A number or a date's days, with gaps in the place of codes."""
        return self._add(KNOWN, own.name, "", lambda: self._without_codes(own))

    def _without_codes(self, own: Column) -> Sql:
        read, low, high = self._read(own), own.reading.low, own.reading.high
        branches = [(one_of(read, own.codes), exp.null())] if own.codes else []
        if low is None or high is None:
            return case(branches, read)
        if own.kind == DATE:
            unreal = (read < value(min(low, EARLIEST_DAY))).or_((read > value(high)).and_(read >= value(LATEST_DAY)))
            month_and_day = self._date_field(own, "MONTH") * value(100) + self._date_field(own, "DAY")
            return case([*branches, (unreal.and_(one_of(month_and_day, [101, 1230, 1231])), exp.null())], read)
        size, (least, most) = call("ABS", read), ordinary_range(low, high)
        ordinary = read.between(value(least), value(most)).or_(size < value(SMALLEST_USUAL_CODE))
        short_of_a_power = call("POWER", 10, call("ROUND", over(call("LN", size), call("LN", 10)))) - call(
            "FLOOR", size
        )
        short_of_whole = call("ROUND", (call("CEIL", size) - size) * value(10_000))
        is_nines = short_of_a_power.between(value(1), value(4)).and_(one_of(short_of_whole, [0, 1, 10, 100, 1000]))
        return case([*branches, (ordinary, read.copy()), (is_nines, exp.null())], read)

    def _date_part(self, own: Column, feature: str) -> Sql:
        days = self._known(own)
        seconds = call("ROUND", days * value(SECONDS_A_DAY))
        parts = {
            "days": lambda: days,
            "month": lambda: case([(is_null(days), exp.null())], self._date_field(own, "MONTH")),
            # 1970 began on a Thursday, and Monday is 0.
            "weekday": lambda: _remainder(call("FLOOR", over(seconds, SECONDS_A_DAY)) + value(3), 7),
            "hour": lambda: _remainder(call("FLOOR", over(seconds, 3600)), 24),
        }
        part = parts[feature.removeprefix(own.name).strip(" ()")]()
        if feature not in own.ranges:
            return part
        low, high = map(value, own.ranges[feature])
        return case([(part < low, low), (part > high, high)], part)


def _remainder(number: Sql, divisor: int) -> Sql:
    """Unlike SQL's own, it is never negative."""
    return number - value(divisor) * call("FLOOR", over(number, divisor))


def _with_decimals(key: str) -> list[str]:
    """A database writes 3 as 3.0 if the column's type has decimals."""
    return [key, f"{key}.0", f"{key}.00"] if re.fullmatch(r"-?\d+", key) else [key]


def _spellings(level: str, known_keys: set[str]) -> Sequence[Sql | str]:
    """The tidy texts in a database that `predict` would read as this level."""
    key = value_key(level)
    if level.isascii():
        alike = [
            word for word in sorted(TRUE_LIKE | FALSE_LIKE) if word != key and matching_key(word, known_keys) == key
        ]
        return [form for word in (key.rstrip("."), *alike) for form in _with_decimals(word)]
    # Databases differ in which of such letters have a lower case, so each is left to find it.
    forms = [level, key, level.lower(), level.upper(), level.title(), unicodedata.normalize("NFD", level)]
    return [call("LOWER", form) for form in dict.fromkeys(form.rstrip(".") for form in forms)]
