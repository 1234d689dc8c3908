"""Give each column of a new table its role and its type, and encode the target."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from ..project.settings import Settings
from ..reading.parse import Parser
from ..reading.problems import ColumnError, Problems
from ..reading.read import Source, read_table
from ..reading.table import no_header_hint
from ..reading.text import find_column
from .columns import ID, NUMBER, UNUSED, Column, type_column
from .identifiers import NEARLY_ALL, says_id
from .sample import Sample
from .schema import Schema, drop_unlabelled
from .target import Labels, choose_labels, encode_target

# A column's type, and its values or None.
TypedColumn = tuple[Column, Any]


@dataclass(frozen=True)
class Roles:
    """The table's columns that the settings name, by what they are for."""

    target: str
    id: str | None
    group: str | None
    time: str | None
    weight: str | None
    # Each payoff column as the settings name it, and its name in the table.
    payoffs: dict[str, str]
    segments: list[str]
    protected: list[str]
    categorical: list[str]
    keep: list[str]
    drop: list[str]

    @classmethod
    def of(cls, settings: Settings, columns: Sequence[str]) -> "Roles":
        """Find the columns. One InputError names every setting whose column is not there."""
        problems, hint = Problems(), no_header_hint(columns)
        if_stale = hint or "If a setting is left from another table, remove it."

        def find(name: str | None, setting: str, remedy: str = if_stale) -> str | None:
            if name is not None:
                with problems.collecting():
                    return find_column(name, columns, setting, remedy)
            return None

        def find_all(names: Sequence[str] | None, setting: str) -> list[str]:
            return [found for name in names or () if (found := find(name, setting))]

        data, payoff = settings.data, settings.decision.payoff
        payoff_keys = payoff.columns if payoff else []
        roles = cls(
            target=find(str(data.target), "data.target (or --target)", remedy=hint) or "",
            id=find(data.id, "data.id"),
            group=find(settings.split.group, "split.group"),
            time=find(settings.split.time, "split.time"),
            weight=find(data.weight, "data.weight"),
            payoffs={key: found for key in payoff_keys if (found := find(key, "decision.payoff"))},
            segments=find_all(data.segments, "data.segments"),
            protected=find_all(data.protected, "data.protected"),
            categorical=find_all(data.categorical, "data.categorical"),
            keep=find_all(data.keep, "data.keep"),
            drop=find_all(data.drop, "data.drop"),
        )
        problems.refuse_if_any()
        if roles.target in roles.needed:
            raise InputError(
                f"The target {roles.target!r} cannot also be a segment, a weight, a payoff column, a protected column "
                "or part of the split."
            )
        return roles

    @property
    def needed(self) -> set[str]:
        """The columns whose values are used even if they are no features."""
        single = filter(None, [self.group, self.time, self.weight])
        return {*single, *self.payoffs.values(), *self.segments, *self.protected}

    @property
    def exclusions(self) -> dict[str, str]:
        """The columns whose role keeps them from being features, each with that reason."""
        reasons = {name: "listed in data.protected" for name in self.protected if name not in self.keep}
        reasons |= dict.fromkeys(self.drop, "listed in data.drop")
        for name, reason in (
            (self.weight, "the weight"),
            (self.time, "the split's time column"),
            (self.group, "the split's group column"),
            (self.id, "the id"),
            (self.target, "the target"),
        ):
            if name is not None:
                reasons[name] = reason
        return reasons


def open_table(source: Source, settings: Settings) -> Parser:
    """Read a table that has a target, ready for its columns to be typed.

    Raises:
        InputError: The target is not set, or the table cannot be read.
    """
    if settings.data.target is None:
        raise InputError("The target is not set. Pass --target COLUMN, or set data.target.")
    return Parser(read_table(source, [settings.data.target], settings.data), settings.data)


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
        with problems.collecting():
            typed.append(_type(parser, name, roles, exclusions.get(name, "")))
    labels = _labels(parser, settings, roles, problems)
    schema, rows, notes = _assemble(parser, roles, typed, labels)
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
        try:
            typed.append(_type(parser, name, roles, exclusions.get(name, "not needed" if passed_over else "")))
        except ColumnError as error:
            if name in needed:
                problems.add(error.cause, error.remedy)
            note = f"left out of the segments. {error.cause.rstrip('.')}"
            typed.append((Column(name, UNUSED, "unreadable", notes=[note]), None))
    return _assemble(parser, roles, typed, _labels(parser, settings, roles, problems))


def _labels(parser: Parser, settings: Settings, roles: Roles, problems: Problems) -> Labels:
    """The target's labels, unless it or any column before it has a problem: then all are raised at once."""
    with problems.collecting():
        labels = choose_labels(parser.table.frame[roles.target], roles.target, settings.data.positive, parser.missing)
    problems.refuse_if_any()
    return labels


def _type(parser: Parser, name: str, roles: Roles, excluded: str) -> TypedColumn:
    needed = name in roles.needed
    if excluded and not needed:
        return Column(name, ID if name == roles.id else UNUSED, excluded), None
    categorical = name in roles.categorical or name == roles.group
    quantity = name in (roles.time, roles.weight) or name in roles.payoffs.values()
    keep = needed or name in roles.keep
    column, values = type_column(parser, name, categorical=categorical, keep=keep, quantity=quantity)
    if excluded:
        column = replace(column, excluded=excluded, features=[])
    return column, values if needed or column.features else None


def _assemble(
    parser: Parser, roles: Roles, typed: Sequence[TypedColumn], labels: Labels
) -> tuple[Schema, Sample, list[str]]:
    frame = parser.table.frame
    columns = [column for column, _ in typed]
    values = pd.DataFrame({column.name: found for column, found in typed if found is not None}, index=frame.index)
    payoff_columns = _payoff_columns(roles.payoffs, columns, values)
    habits = {"separator": parser.table.separator, **_habits(columns)}
    schema = Schema(columns, labels, group=roles.group, habits=habits, payoff_columns=payoff_columns)
    schema = _with_ids(schema, parser, roles)
    rows = Sample(
        actual=encode_target(frame[roles.target], labels, parser.missing),
        position=np.arange(len(frame)),
        values=values,
        ids=schema.ids_of(parser),
    )
    rows, dropped = drop_unlabelled(rows, parser.table.source)
    notes = [f"{column.name}: {note}." for column in columns for note in column.notes]
    return schema, rows, [*parser.table.notes, *dropped, *notes]


def _habits(columns: Sequence[Column]) -> dict[str, Any]:
    """The decimal mark and the date order, each if the columns that show it agree."""
    habits = {}
    for habit in ("decimal", "day_first"):
        shown = {getattr(column.reading, habit) for column in columns} - {None}
        if len(shown) == 1:
            habits[habit] = shown.pop()
    return habits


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
    """Whether values come again more often than free text does by chance."""
    counts = ids.value_counts().drop("", errors="ignore")
    return bool(len(counts) < NEARLY_ALL * counts.sum())


def _payoff_columns(
    names: Mapping[str, str], columns: Sequence[Column], values: pd.DataFrame
) -> dict[str, tuple[str, float]]:
    kinds = {column.name: column.kind for column in columns}
    if wrong := [name for name in names.values() if kinds[name] != NUMBER or values[name].isna().all()]:
        raise InputError(f"decision.payoff multiplies by {listing(wrong)}, so that column must hold numbers.")
    return {key: (name, float(values[name].median())) for key, name in names.items()}


def _check_features(schema: Schema) -> None:
    if not schema.features:
        reasons = "; ".join(f"{column.name} is {column.excluded}" for column in schema.columns[:8])
        raise InputError(f"No column is left to learn from: {reasons}. Add columns, or list one in data.keep.")
    counts = Counter(name for column in schema.features for name in column.features)
    if clashes := [name for name, count in counts.items() if count > 1]:
        raise InputError(f"The columns {listing(clashes)} have the names of a date's parts. Rename or drop them.")
