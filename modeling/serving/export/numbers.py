"""A column of numbers in SQL, read as `predict` reads it."""

from sqlglot import exp

from ...dataset.columns import Column
from ...dataset.sentinels import SMALLEST_USUAL_CODE, ordinary_range
from ...reading.parse import listed_numbers
from ...reading.text import MISSING_AMONG_VALUES
from .expressions import DUCKDB, POSTGRES, SQLITE, Sql, as_text, call, case, one_of, over, stop_in_sqlite, value
from .steps import READ, Steps

INFINITE = {"inf", "-inf", "infinity", "-infinity"}


def read_number(steps: Steps, column: Column) -> Sql:
    """The number, with any codes still in it."""
    return steps.add(READ, column.name, "_number", lambda: _number(steps, column))


def _number(steps: Steps, column: Column) -> Sql:
    given = steps.given(column)
    text = call("LOWER", call("TRIM", as_text(given)))
    # Widened as it is, a REAL's 0.9 would be 0.89999998, which is in the bin below. These two write numbers exactly.
    number = exp.cast(as_text(given) if steps.dialect in (DUCKDB, POSTGRES) else given, "DOUBLE")
    branches = [(steps.is_gap(text, column, MISSING_AMONG_VALUES | INFINITE), exp.null())]
    if {column.reading.low, column.reading.high} <= {0, 1}:
        branches += [(text.eq("true"), value(1)), (text.eq("false"), value(0))]
    if steps.dialect == SQLITE:
        branches.append((number.neq(given), stop_in_sqlite(f"{column.name} has a value that is no number")))
    if listed := listed_numbers(steps.missing(column)):
        branches.append((one_of(number, listed), exp.null()))
    return case(branches, number)


def new_number_codes(number: Sql, low: float, high: float) -> list[tuple[Sql, Sql]]:
    """The branches that make a gap of what `codes.new_codes` finds, such as 98, 9999 or 999.99."""
    size, (least, most) = call("ABS", number), ordinary_range(low, high)
    ordinary = number.between(value(least), value(most)).or_(size < value(SMALLEST_USUAL_CODE))
    nearest_power = call("POWER", 10, call("ROUND", over(call("LN", size), call("LN", 10))))
    short_of_whole = call("ROUND", (call("CEIL", size) - size) * value(10_000))
    ends_in_nines = one_of(short_of_whole, [0, 1, 10, 100, 1000])
    is_code = (nearest_power - call("FLOOR", size)).between(value(1), value(4)).and_(ends_in_nines)
    return [(ordinary, number.copy()), (is_code, exp.null())]
