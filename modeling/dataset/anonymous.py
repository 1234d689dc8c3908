"""Keep people out of the features: leave out whom a row is about, and give other people pseudonyms."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import pandas as pd

from ..reading.cells import Cells
from ..reading.parse import Parser
from .columns import CATEGORY, ID, NUMBER, TEXT, UNUSED, Column, TypedColumn, pseudonyms
from .identifiers import is_named_a_key, says_id
from .named_columns import Roles
from .people import (
    EMAIL,
    header_says_category,
    header_says_measure,
    header_says_whom,
    holds_names,
    is_whom_rows_are_about,
    mostly_match,
)

SAYS_WHOM = "an id: it says whom a row is about (data.keep keeps it)"
# Going by its values alone, a column names people only if it has this many, and most rows share theirs.
FEWEST_UNNAMED_PEOPLE, MOST_DISTINCT_SHARE, LARGEST_SHARE = 40, 0.7, 0.06
MOST_TRIED = 20


def with_people_hidden(parser: Parser, typed: Sequence[TypedColumn], roles: Roles) -> list[TypedColumn]:
    """The typed columns, with those that say whom a row is about marked so, and no name left among the features."""
    features = pd.DataFrame(
        {column.name: values for column, values in typed if column.features and column.kind != TEXT}
    )
    whom = _columns_that_say_whom(parser, typed, features, roles.categorical, roles.target)
    hidden = []
    for column, values in typed:
        column = replace(column, says_whom=column.name in whom)
        if column.features and column.name not in roles.keep:
            column = _left_out_if_people(column, len(values), roles)
        if column.kind == CATEGORY and column.features and _needs_pseudonyms(column, roles):
            column, values = _with_pseudonyms(column, values)
        hidden.append((column if column.features else replace(column, levels=[]), values))
    return hidden


def _left_out_if_people(column: Column, rows: int, roles: Roles) -> Column:
    is_needed = column.name in roles.needed
    if column.says_whom:
        return replace(column, kind=column.kind if is_needed else ID, excluded=SAYS_WHOM, features=[])
    if not is_needed and column.name not in roles.categorical and _may_be_people(column, rows):
        reason = "an id of many values. If new rows will have the same ones, list it in data.categorical"
        return replace(column, kind=UNUSED, excluded=reason, features=[])
    return column


def _needs_pseudonyms(column: Column, roles: Roles) -> bool:
    is_asked_for = column.name in roles.keep or column.name in roles.needed
    return column.says_whom or (not is_asked_for and holds_names(column.name, pd.Series(column.levels)))


def _with_pseudonyms(column: Column, names: pd.Categorical) -> TypedColumn:
    values = pseudonyms(names)
    remedy = "" if column.says_whom else " (data.keep shows them)"
    note = f"its values seem to be people, so they go by pseudonyms{remedy}"
    return replace(column, pseudonyms=True, levels=list(values.categories), notes=[*column.notes, note]), values


def _columns_that_say_whom(
    parser: Parser, typed: Sequence[TypedColumn], features: pd.DataFrame, categorical: Collection[str], target: str
) -> set[str]:
    """Those that a header or addresses point to, and then those that only their values give away."""
    whom, unnamed = set(), []
    for column, values in typed:
        name = column.name
        if values is None:
            if column.says_whom or (name != target and _id_says_whom(parser, column)):
                whom.add(name)
        elif column.features and _may_repeat_people(column, values):
            is_named = header_says_whom(name, is_number=column.kind == NUMBER)
            has_addresses = column.kind == CATEGORY and mostly_match(pd.Series(column.levels), EMAIL)
            if (is_named or has_addresses) and _says_whom(column, features):
                whom.add(name)
            elif name not in categorical and _could_name_people(column, pd.Series(values).dropna()):
                unnamed.append(column)
    # Within a customer their income stays the same too, so text is tried first, and numbers only if nobody repeats.
    nobody_repeats = not any(parser.identifiers(name).duplicated().mean() > 1 - MOST_DISTINCT_SHARE for name in whom)
    unnamed.sort(key=lambda column: (column.kind == NUMBER, -(column.distinct or 0)))
    for column in unnamed[:MOST_TRIED]:
        if (column.kind != NUMBER or nobody_repeats) and _says_whom(column, features):
            whom.add(column.name)
            nobody_repeats = False
    return whom


def _id_says_whom(parser: Parser, column: Column) -> bool:
    """For a column that was not read: a dropped one, or one whose values hardly repeat."""
    if header_says_category(column.name):
        return False
    if column.kind == ID and says_id(column.name):
        return True
    first = Cells.of(parser.table.frame[column.name].head(200)).text
    is_number = bool(pd.to_numeric(first, errors="coerce").notna().mean() > 0.5)
    return header_says_whom(column.name, is_number=is_number) or mostly_match(first, EMAIL)


def _says_whom(column: Column, features: pd.DataFrame) -> bool:
    values, others = features[column.name], features.drop(columns=column.name)
    return is_whom_rows_are_about(column.name, values, others, amounts=column.kind == NUMBER)


def _may_repeat_people(column: Column, values: object) -> bool:
    return column.kind == CATEGORY or (column.kind == NUMBER and bool((pd.Series(values).dropna() % 1 == 0).all()))


def _could_name_people(column: Column, values: pd.Series) -> bool:
    """People are many, and none has a large part of the rows. Their numbers, unlike amounts, are seldom round."""
    counts = values.value_counts()
    if len(counts) < FEWEST_UNNAMED_PEOPLE or counts.iloc[0] > LARGEST_SHARE * len(values):
        return False
    if column.kind == CATEGORY:
        return True
    are_round = (counts.index % 10 == 0).mean() > 0.25
    return not (header_says_measure(column.name) or are_round) and len(counts) <= MOST_DISTINCT_SHARE * len(values)


def _may_be_people(column: Column, rows: int) -> bool:
    """An id of something unknown. As a category it would flatter the test if it is of people, so it is left out."""
    is_unknown_id = is_named_a_key(column.name) and not header_says_category(column.name)
    return is_unknown_id and column.kind == CATEGORY and (column.distinct or 0) >= max(100, rows / 25)
