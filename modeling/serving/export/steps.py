"""The steps of a query that read the user's columns. Each adds its columns to those of the step before."""

import re
from collections.abc import Callable

from ...dataset.columns import Column
from ...dataset.schema import Schema
from ...project.settings import DataSettings
from ...reading.parse import listed_missing
from .expressions import Aliases, Sql, as_text, call, one_of, sql_column
from .layout import Step

READ, ISO, DAYS, KNOWN, PARTS = (f"omnibus_{name}" for name in ("read", "dates", "days", "known", "parts"))
NOTES = {
    READ: "Read each column. Among numbers, a blank or another spelling of a gap becomes NULL.",
    ISO: "Write each date as year-month-day, in UTC. Any form that would take a guess stops the query.",
    DAYS: "Count each date in days since 1970.",
    KNOWN: "Find the other gaps. A code for unknown is one, and so is a row of nines far outside training's range.",
    PARTS: "Dates are taken apart, and held to training's range. A gap in a payoff counts as the median.",
}


class Steps:
    """Gathers the steps' columns as they are asked for.

    Attributes:
        by_name: The steps, in their order.
        needed: The user's columns that are read so far.
    """

    def __init__(self, schema: Schema, settings: DataSettings, dialect: str, aliases: Aliases) -> None:
        self.schema, self.settings, self.dialect, self.aliases = schema, settings, dialect, aliases
        self.by_name = {name: Step(name, note, {}) for name, note in NOTES.items()}
        self.needed: dict[str, Column] = {}
        self._made: dict[tuple[str, str], str] = {}

    def add(self, step: str, name: str, ending: str, make: Callable[[], Sql]) -> Sql:
        """A step's column, which is made the first time that its name and ending are asked for."""
        if (name, ending) not in self._made:
            expression, alias = make(), self.aliases.new(name, ending)
            self.by_name[step].columns[alias] = expression
            self._made[name, ending] = alias
        return sql_column(self._made[name, ending])

    def given(self, column: Column) -> Sql:
        self.needed[column.name] = column
        return sql_column(self.schema.written_names.get(column.name, column.name))

    def trimmed(self, column: Column) -> Sql:
        """A column of any type as text."""
        return self.add(READ, column.name, "_trimmed", lambda: call("TRIM", as_text(self.given(column))))

    def missing(self, column: Column) -> set[str]:
        return listed_missing(self.settings, column.name)

    def is_gap(self, text: Sql, column: Column, spellings: set[str]) -> Sql:
        """Whether a text in lower case is one of these, or is in `data.missing`."""
        listed = sorted(spellings | self.missing(column), key=lambda key: (len(key), key))
        return one_of(text, [form for key in listed for form in with_decimals(key)])


def with_decimals(key: str) -> list[str]:
    """`predict` takes 3.0 and 3.00 for 3."""
    return [key, f"{key}.0", f"{key}.00"] if re.fullmatch(r"-?\d+", key) else [key]
