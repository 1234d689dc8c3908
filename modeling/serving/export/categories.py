"""A column of categories in SQL, whose levels match as they do in `predict`."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from sqlglot import exp

from ...dataset.columns import Column
from ...reading.text import INVISIBLE, MISSING_ANYWHERE, YES_OR_NO, matching_key, value_key
from .expressions import DUCKDB, POSTGRES, SQLITE, Sql, as_text, call, case, joined_text, value
from .steps import READ, Steps, with_decimals

# A tab, a line feed and a carriage return; then the no-break, thin, narrow and ideographic spaces.
CONTROL_SPACES, OTHER_SPACES = (9, 10, 13), (160, 8201, 8239, 12288)
# From the en quad to the hair space.
TYPESET_SPACES = (8192, 8202)


def read_text(steps: Steps, column: Column) -> Sql:
    """The text, tidy and in lower case."""
    return steps.add(READ, column.name, "_text", lambda: call("LOWER", call("TRIM", _tidy(steps, column))))


def _tidy(steps: Steps, column: Column) -> Sql:
    text = as_text(steps.given(column))
    if steps.dialect in (DUCKDB, POSTGRES):
        first, last = map(_character, TYPESET_SPACES)
        invisible = joined_text("[", *(_character(code) for code in INVISIBLE if code), "]")
        spaces = joined_text("[[:space:]", *map(_character, OTHER_SPACES), first, "-", last, "]+")
        for pattern, replacement in ((invisible, ""), (spaces, " ")):
            text = exp.RegexpReplace(
                this=text, expression=pattern, replacement=value(replacement), modifiers=value("g")
            )
        return text
    # Not every database takes the code of a letter beyond ASCII.
    others = map(_character if steps.dialect == SQLITE else chr, OTHER_SPACES)
    for space in (*map(_character, CONTROL_SPACES), *others, " " * 4, " " * 3, " " * 2, " " * 2):
        text = call("REPLACE", text, space, " ")
    return text


def _character(code: int) -> Sql:
    return exp.Chr(expressions=[value(code)])


def category(steps: Steps, column: Column) -> Sql:
    """NULL for a gap, and else text that is one of its level's `spellings`."""
    text = read_text(steps, column)
    if _are_numbers(tuple(column.levels)):
        # A column's type decides how many decimals a database writes.
        text = case([(text.like(value("%.%")), _without_trailing(_without_trailing(text, "0"), "."))], text)
    return case([(steps.is_gap(text, column, MISSING_ANYWHERE), exp.null())], _without_trailing(text, "."))


def _without_trailing(text: Sql, character: str) -> Sql:
    return exp.Trim(this=text.copy(), expression=value(character), position="TRAILING")


@lru_cache
def _are_numbers(levels: tuple[str, ...]) -> bool:
    """Whether each level is a number of its own, so that a database may hold the column as numbers."""
    are_written_so = all(re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", level) for level in levels)
    return are_written_so and len(set(map(float, levels))) == len(levels)


def spellings(column: Column, levels: Iterable[str]) -> list[Sql | str]:
    """The texts that stand for these levels, in what `category` gives."""
    keys = set(map(value_key, column.levels)) if len(column.levels) <= len(YES_OR_NO) else set()
    are_numbers = _are_numbers(tuple(column.levels))
    found: list[Sql | str] = []
    for level in levels:
        key = value_key(level)
        alike = [word for word in sorted(YES_OR_NO) if word != key and matching_key(word, keys) == key]
        if are_numbers:
            plain = level.rstrip("0").rstrip(".") if "." in level else level
            # As a number, 01234 has lost its zero.
            found += dict.fromkeys([plain, re.sub("^0+(?=[0-9])", "", plain), *alike])
        elif level.isascii():
            found += [form for word in (key.rstrip("."), *alike) for form in with_decimals(word)]
        else:
            # Databases differ in which of such letters have a lower case, so each is left to find it.
            forms = [level, key, level.lower(), level.upper(), level.title(), unicodedata.normalize("NFD", level)]
            found += [call("LOWER", form) for form in dict.fromkeys(form.rstrip(".") for form in forms)]
    return found
