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
from ..reading.read import Source, read_table
from ..reading.text import find_column
from .columns import ID, NUMBER, UNUSED, Column, type_column
from .sample import Sample
from .schema import Schema, drop_unlabelled, payoff_gap_notes
from .target import choose_labels, encode_target

# A column's type, and its values or None.
TypedColumn = tuple[Column, Any]


@dataclass(frozen=True)
class Roles:
    """The table's columns that the settings name, by what they are for."""

    target: str
    id: str | None
    group: str | None
    time: str | None
    # Each payoff column as the settings name it, and its name in the table.
    payoffs: dict[str, str]
    segments: list[str]
    categorical: list[str]
    keep: list[str]
    drop: list[str]

    @classmethod
    def of(cls, settings: Settings, columns: Sequence[str]) -> "Roles":
        def find(name: str | None, setting: str) -> str | None:
            return None if name is None else find_column(name, columns, setting)

        def find_all(names: Sequence[str] | None, setting: str) -> list[str]:
            return [find_column(name, columns, setting) for name in names or ()]

        data, payoff = settings.data, settings.decision.payoff
        payoff_keys = payoff.columns if payoff else []
        roles = cls(
            target=find_column(str(data.target), columns, "data.target (or --target)"),
            id=find(data.id, "data.id"),
            group=find(settings.split.group, "split.group"),
            time=find(settings.split.time, "split.time"),
            payoffs=dict(zip(payoff_keys, find_all(payoff_keys, "decision.payoff"), strict=True)),
            segments=find_all(data.segments, "data.segments"),
            categorical=find_all(data.categorical, "data.categorical"),
            keep=find_all(data.keep, "data.keep"),
            drop=find_all(data.drop, "data.drop"),
        )
        if roles.target in roles.needed:
            raise InputError(
                f"The target {roles.target!r} cannot also be a segment, a payoff column or part of the split."
            )
        return roles

    @property
    def needed(self) -> set[str]:
        """The columns whose values are used even if they are no features."""
        return {*filter(None, [self.group, self.time]), *self.payoffs.values(), *self.segments}

    @property
    def exclusions(self) -> dict[str, str]:
        """The columns whose role keeps them from being features, each with that reason."""
        reasons = dict.fromkeys(self.drop, "listed in data.drop")
        for name, reason in (
            (self.time, "the split's time column"),
            (self.group, "the split's group column"),
            (self.id, "the id"),
            (self.target, "the target"),
        ):
            if name is not None:
                reasons[name] = reason
        return reasons


def open_table(source: Source, settings: Settings) -> Parser:
    if settings.data.target is None:
        raise InputError("The target is not set. Pass --target COLUMN, or set data.target.")
    return Parser(read_table(source, [settings.data.target], settings.data), settings.data)


def type_training_table(parser: Parser, settings: Settings) -> tuple[Schema, Sample, list[str]]:
    """Type a table to learn from, in which every column without another role must be readable.

    Returns:
        The schema, the rows that have a label, and notes on what was done to the table.
    """
    roles = Roles.of(settings, list(parser.table.frame.columns))
    exclusions = roles.exclusions
    typed = [_type(parser, name, roles, exclusions.get(name, "")) for name in parser.table.frame.columns]
    schema, rows, notes = _assemble(parser, settings, roles, typed)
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
    needed, typed = roles.needed, []
    for name in parser.table.frame.columns:
        passed_over = settings.data.segments is not None and name not in needed
        try:
            typed.append(_type(parser, name, roles, exclusions.get(name, "not needed" if passed_over else "")))
        except InputError as error:
            if name in needed:
                raise
            reason = str(error).splitlines()[0].rstrip(".")
            typed.append((Column(name, UNUSED, "unreadable", notes=[f"left out of the segments. {reason}"]), None))
    return _assemble(parser, settings, roles, typed)


def _type(parser: Parser, name: str, roles: Roles, excluded: str) -> TypedColumn:
    needed = name in roles.needed
    if excluded and not needed:
        return Column(name, ID if name == roles.id else UNUSED, excluded), None
    categorical = name in roles.categorical or name == roles.group
    column, values = type_column(parser, name, categorical=categorical, keep=needed or name in roles.keep)
    if excluded:
        column = replace(column, excluded=excluded, features=[])
    return column, values if needed or column.features else None


def _assemble(
    parser: Parser, settings: Settings, roles: Roles, typed: Sequence[TypedColumn]
) -> tuple[Schema, Sample, list[str]]:
    frame = parser.table.frame
    columns = [column for column, _ in typed]
    values = pd.DataFrame({column.name: found for column, found in typed if found is not None}, index=frame.index)
    labels = choose_labels(frame[roles.target], roles.target, settings.data.positive, parser.missing)
    payoff_columns = _payoff_columns(roles.payoffs, columns, values)
    id_name = roles.id or _best_id(columns)
    schema = Schema(columns, labels, id_name, roles.group, parser.habits, payoff_columns)
    rows = Sample(
        actual=encode_target(frame[roles.target], labels, parser.missing),
        position=np.arange(len(frame)),
        values=values,
        ids=parser.identifiers(id_name).to_frame(id_name) if id_name else None,
    )
    rows, dropped = drop_unlabelled(rows, parser.table.source)
    notes = [f"{column.name}: {note}." for column in columns for note in column.notes]
    return schema, rows, [*parser.table.notes, *dropped, *notes, *payoff_gap_notes(values, payoff_columns)]


def _best_id(columns: Sequence[Column]) -> str | None:
    """Of the columns taken for ids, one that is named so comes before free text."""
    ids = [column for column in columns if column.kind == ID]
    return min(ids, key=lambda column: column.distinct is not None).name if ids else None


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
