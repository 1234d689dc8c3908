"""Give each column of a new table its role and its type, and encode the target."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import ColumnError, InputError, Problems, listing
from ..findings import Accepted, Finding
from ..phrases import joined
from ..project.settings import Settings
from ..reading.conventions import agreed
from ..reading.outcomes import read_with_outcomes
from ..reading.parse import Parser
from ..reading.read import Source
from ..stats.arrays import Array
from .anonymous import with_people_hidden
from .column_types import type_column
from .columns import DATE, ID, NUMBER, UNUSED, Column, TypedColumn, with_date_features
from .identifiers import NEARLY_ALL, says_id
from .named_columns import Roles
from .sample import Sample
from .schema import Schema, drop_unlabelled
from .sentinels import code_texts, filled_mark, with_codes_as_gaps
from .target import Labels, choose_labels, encode_target


def open_table(source: Source, settings: Settings) -> Parser:
    """Read a table that has a target, ready for its columns to be typed.

    Raises:
        InputError: The target is not set, or the table cannot be read.
    """
    if settings.data.target is None:
        raise InputError("The target is not set. Pass --target COLUMN, or set data.target.")
    return Parser(
        read_with_outcomes(source, [settings.data.target], settings.data.target, settings.data), settings.data
    )


def type_training_table(parser: Parser, settings: Settings) -> tuple[Schema, Sample, list[str]]:
    """Type a table to learn from, in which every column without another role must be readable.

    Returns:
        The schema, the rows that have a label, and notes on what was done to the table.

    Raises:
        InputError: With every column that cannot be read.
    """
    roles = Roles.of(settings, list(parser.table.frame.columns))
    exclusions, problems, typed = roles.exclusions, Problems(), []
    for name in parser.table.frame.columns:
        # Unless data.text lists a column, its values decide whether it is free text.
        text = True if name in roles.text else None
        with problems.collecting():
            typed.append(_type(parser, name, roles, exclusions.get(name, ""), text))
    labels = _labels(parser, settings, roles, problems)
    schema, rows, notes = _assemble(parser, settings, roles, typed, labels)
    _check_features(schema)
    return schema, rows, notes


def type_scored_table(
    parser: Parser, settings: Settings, score_columns: Sequence[str]
) -> tuple[Schema, Sample, list[str]]:
    """Type a table whose predictions were made elsewhere.

    Its other columns serve only as segments, so one that cannot be read is left out with a note.

    Returns:
        The schema, the rows that have a label, and notes on what was done to the table.
    """
    roles = Roles.of(settings, list(parser.table.frame.columns))
    if roles.target in score_columns:
        raise InputError(f"The target {roles.target!r} cannot also be a column of scores.")
    exclusions = roles.exclusions | dict.fromkeys(score_columns, "scores")
    needed, problems, typed = roles.needed, Problems(), []
    for name in parser.table.frame.columns:
        passed_over = settings.data.segments is not None and name not in needed
        excluded = exclusions.get(name, "not needed" if passed_over else "")
        try:
            typed.append(_type(parser, name, roles, excluded, text=False))
        except ColumnError as error:
            if name in needed:
                problems.add(error.cause, error.remedy)
            note = f"left out of the segments. {error.cause.rstrip('.')}"
            typed.append((Column(name, UNUSED, "unreadable", notes=[note]), None))
    return _assemble(parser, settings, roles, typed, _labels(parser, settings, roles, problems))


def _labels(parser: Parser, settings: Settings, roles: Roles, problems: Problems) -> Labels:
    """The target's labels, unless it or any column before it has a problem: then all are raised at once."""
    with problems.collecting():
        labels = choose_labels(
            parser.table.frame[roles.target], roles.target, settings.data.positive, parser.missing(roles.target)
        )
    problems.refuse_if_any()
    return labels


def _type(parser: Parser, name: str, roles: Roles, excluded: str, text: bool | None) -> TypedColumn:
    needed = name in roles.needed
    if excluded and not needed:
        return Column(name, ID if name == roles.id else UNUSED, excluded, says_whom=name == roles.id), None
    categorical = name in roles.categorical or name in (roles.group, roles.treatment)
    quantity = name in (roles.time, roles.weight) or name in roles.payoffs.values()
    keep = needed or name in roles.keep
    column, values = type_column(
        parser, name, categorical=categorical, keep=keep, quantity=quantity, is_time=name == roles.time, text=text
    )
    if excluded:
        column = replace(column, excluded=excluded, features=[])
    return column, values if needed or column.features else None


def _assemble(
    parser: Parser, settings: Settings, roles: Roles, typed: Sequence[TypedColumn], labels: Labels
) -> tuple[Schema, Sample, list[str]]:
    frame = parser.table.frame
    typed = with_people_hidden(parser, typed, roles)
    typed = [part for column in typed for part in _with_marks(parser, *column, roles, settings)]
    columns = [column for column, _ in typed]
    values = pd.DataFrame({column.name: found for column, found in typed if found is not None}, index=frame.index)
    payoff_columns = _payoff_columns(roles.payoffs, columns, values, settings.money_setting)
    conventions = {"separator": parser.table.separator, **_conventions(columns)}
    schema = Schema(columns, labels, group=roles.group, conventions=conventions, payoff_columns=payoff_columns)
    schema = _with_ids(replace(schema, written_names=parser.table.untidy_names), parser, roles)
    actual = encode_target(frame[roles.target], labels, parser.missing(roles.target))
    rows, dropped = drop_unlabelled(schema.sample(actual, values, schema.ids_of(parser)), parser.table.source)
    notes = [f"{column.name}: {note}." for column in columns for note in column.notes]
    return schema, rows, [*parser.table.notes, *dropped, *notes]


def _with_marks(parser: Parser, column: Column, values: Any, roles: Roles, settings: Settings) -> list[TypedColumn]:
    """A column without its codes for "unknown", and any column that marks those, or its blanks."""
    if column.kind == ID:
        is_free = column.name not in roles.exclusions
        return [(column, None), *(filled_mark(column, parser.column(column.name)) if is_free else ())]
    if column.kind == UNUSED:
        return [(column, None)]
    (plain, amounts), *marks = with_codes_as_gaps(column, values)
    if plain.codes and column.name in (roles.weight, *roles.payoffs.values()):
        if Accepted.of(settings.checks.accept).covers(Finding("sentinel", "", "", column=column.name)):
            return [(column, values)]
        _refuse_coded_amounts(parser, plain, values, column.name == roles.weight, settings)
    if plain.kind == DATE and plain.codes and plain.features:
        plain = with_date_features(plain, amounts)
    return [(plain, amounts), *marks]


def _refuse_coded_amounts(parser: Parser, column: Column, values: Array, is_weight: bool, settings: Settings) -> None:
    texts = code_texts(column)
    first = parser.table.where(int(np.isin(values, column.codes).argmax()))
    setting = "data.weight" if is_weight else settings.money_setting
    # A weight may not be missing.
    or_as_gaps = "" if is_weight else f", or set data.missing: {{{column.name}: [{', '.join(texts)}]}}"
    raise InputError(
        f"The column {column.name!r}, which {setting} names, has {joined(texts)}, first at {first}, while its other "
        f"values lie between {column.reading.low:,.10g} and {column.reading.high:,.10g}. A code for unknown is no "
        f"amount. Correct those rows{or_as_gaps}. If it is a real amount, add 'sentinel:{column.name}' to "
        "checks.accept."
    )


def _conventions(columns: Sequence[Column]) -> dict[str, Any]:
    """The decimal mark and the date order, each if the columns that show it agree."""
    conventions = {
        "decimal": agreed(column.reading.decimal for column in columns),
        "day_first": agreed(column.reading.day_first for column in columns),
    }
    return {name: shown for name, shown in conventions.items() if shown is not None}


def _with_ids(schema: Schema, parser: Parser, roles: Roles) -> Schema:
    """The schema with the columns that are needed to find a row, and those that show who comes twice."""
    ids = {column.name: parser.identifiers(column.name) for column in schema.columns if column.kind == ID}
    if roles.id is not None:
        ids[roles.id] = parser.identifiers(roles.id)
    unique = [name for name, values in ids.items() if values.is_unique]
    repeating = [name for name, values in ids.items() if name not in unique and _repeats(values)]
    # One that is named an id comes first, and then one that hardly repeats.
    preferred = [*filter(says_id, ids), *(name for name in ids if name not in repeating), *repeating]
    best = roles.id or next(iter(preferred), None)
    others = [name for name in repeating if name != best]
    if best in unique:
        return replace(schema, id=best, other_ids=others)
    split_keys = [name for name in (roles.group, roles.time) if name is not None and name != best]
    return replace(schema, id=best, other_ids=[*others, *unique[:1]], split_keys=split_keys)


def _repeats(ids: pd.Series) -> bool:
    """Whether values come again more often than names do by chance."""
    counts = ids.value_counts().drop("", errors="ignore")
    return bool(len(counts) < NEARLY_ALL * counts.sum())


def _payoff_columns(
    names: Mapping[str, str], columns: Sequence[Column], values: pd.DataFrame, setting: str
) -> dict[str, tuple[str, float]]:
    kinds = {column.name: column.kind for column in columns}
    if wrong := [name for name in names.values() if kinds[name] != NUMBER or values[name].isna().all()]:
        raise InputError(f"{setting} multiplies by {listing(wrong)}, so that column must hold numbers.")
    return {key: (name, float(values[name].median())) for key, name in names.items()}


def _check_features(schema: Schema) -> None:
    if not schema.features:
        reasons = "; ".join(f"{column.name} is {column.excluded}" for column in schema.columns[:8])
        raise InputError(
            f"No column is left to learn from: {reasons}. Add columns, or list one in data.text or data.keep."
        )
    counts = Counter(name for column in schema.features for name in column.features)
    if clashes := [name for name, count in counts.items() if count > 1]:
        raise InputError(
            f"The columns {listing(clashes)} have the names of columns that Omnibus makes, such as a date's parts. "
            "Rename or drop them."
        )
