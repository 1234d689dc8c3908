"""Small pieces of SQL. They take values and never text to parse, so that users' names and levels stay text."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from sqlglot import exp

Sql = Any
# Every column is named with its table, since SQLite would read an unknown name in quotes as text.
ROW = "t"
DUCKDB, POSTGRES, SQLITE = "duckdb", "postgres", "sqlite"
LONGEST_ALIAS = 40


def sql_column(name: str) -> Sql:
    return exp.column(exp.to_identifier(name, quoted=True), table=ROW)


def value(given: Any, digits: int | None = None) -> Sql:
    """A text or a number as a literal. The number is exact, unless it is given fewer `digits`."""
    if isinstance(given, str):
        return exp.Literal.string(given)
    number = float(given if digits is None else f"{given:.{digits}g}")
    literal = exp.Literal.number(repr(abs(number)).removesuffix(".0"))
    return exp.Neg(this=literal) if number < 0 else literal


def _as_sql(given: Any) -> Sql:
    return given.copy() if isinstance(given, exp.Expression) else value(given)


def case(branches: Iterable[tuple[Sql, Sql]], otherwise: Sql) -> Sql:
    ifs = [exp.If(this=condition, true=result) for condition, result in branches]
    return exp.Case(ifs=ifs, default=otherwise) if ifs else otherwise


def one_of(subject: Sql, choices: Iterable[Any]) -> Sql:
    listed = list(map(_as_sql, choices))
    return subject.eq(listed[0]) if len(listed) == 1 else exp.In(this=subject.copy(), expressions=listed)


def is_null(subject: Sql) -> Sql:
    return subject.is_(exp.null())


def call(name: str, *arguments: Any) -> Sql:
    """A function that sqlglot knows, and so can translate."""
    return exp.func(name, *map(_as_sql, arguments))


def over(above: Sql, below: Any) -> Sql:
    """A division in which one side is a double already, so that no cast is needed."""
    quotient = above / _as_sql(below)
    quotient.set("typed", True)
    return quotient


def as_text(subject: Sql) -> Sql:
    return exp.cast(subject, "TEXT")


def joined_text(*parts: Any) -> Sql:
    return exp.Concat(expressions=[_as_sql(part) for part in parts])


def stop_in_sqlite(message: str) -> Sql:
    """SQLite reads any text as some number, and has no way to raise an error but a JSON path that is none."""
    return exp.Anonymous(this="JSON_EXTRACT", expressions=[value("{}"), value(message)])


class Aliases:
    """Gives out short names in plain letters, each once, since databases limit a name's length and letters."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = {name.casefold() for name in taken}

    def new(self, wanted: str, ending: str = "") -> str:
        plain = unicodedata.normalize("NFKD", wanted).encode("ascii", "ignore").decode().lower()
        stem = "_".join(re.findall("[a-z0-9]+", plain))[:LONGEST_ALIAS]
        stem = stem if stem[:1].isalpha() else f"column_{stem}".rstrip("_")
        name, number = f"{stem}{ending}", 1
        while name in self._taken:
            number += 1
            name = f"{stem}_{number}{ending}"
        self._taken.add(name)
        return name
