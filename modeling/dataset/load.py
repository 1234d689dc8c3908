"""From a table and the settings to the rows that training and testing use."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from ..project.settings import Settings
from ..reading.parse import Parser
from ..reading.read import Source, read_table
from ..reading.text import find_column
from ..stats.arrays import Array
from .columns import CATEGORY, DATE, ID, NUMBER, UNUSED, Column, type_column
from .drift import Profile
from .schema import Rows, Schema, drop_unlabelled, payoff_gap_notes
from .split import Fold, choose_test_rows, describe_classes, has_both_classes, make_folds
from .target import choose_labels, encode_target

MOST_DEFAULT_SEGMENT_COLUMNS = 50


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    train: Rows
    test: Rows
    folds: list[Fold]
    source: str
    notes: list[str]


def load_dataset(source: Source, settings: Settings) -> Dataset:
    parser = open_table(source, settings)
    schema, rows, notes = type_table(parser, settings)
    _check_features(schema)
    time = settings.split.time and find_column(settings.split.time, rows.values, "split.time")
    if time and (rows.values[time].isna().any() or rows.values[time].dtype == "category"):
        raise InputError(
            f"split.time needs a date or number in every row, but {time!r} has text or gaps. "
            "Fill or delete those rows, or name another column."
        )

    def times(part: Rows) -> Array | None:
        return part.values[time].to_numpy() if time else None

    if settings.split.test_path:
        # Row numbers to skip belong to the training file alone.
        file_settings = settings.data.model_copy(update={"skip_rows": (), "header_row": None})
        test, test_notes = schema.read(
            settings.split.test_path, file_settings, labelled=True, optional=list(rows.values)
        )
        train, notes = rows, notes + test_notes
    else:
        is_test = choose_test_rows(
            rows.actual, settings.split.test_share, settings.seed, times(rows), schema.groups(rows)
        )
        train, test = rows.take(~is_test), rows.take(is_test)
    folds = make_folds(train.actual, settings.split.folds, settings.seed, times(train), schema.groups(train))
    if not has_both_classes(test.actual):
        raise InputError(
            f"The test rows have {describe_classes(test.actual)}, and the training rows "
            f"{describe_classes(train.actual)}. Both need both classes. Change split.test_share, or add rows."
        )
    groups = schema.groups(train)
    weight = 1.0 if groups is None else (groups.max() + 1) / len(train)
    profiles = {column.name: Profile.of(train.values[column.name], weight) for column in schema.features}
    return Dataset(replace(schema, profiles=profiles), train, test, folds, parser.table.source, notes)


def open_table(source: Source, settings: Settings) -> Parser:
    if settings.data.target is None:
        raise InputError("The target is not set. Pass --target COLUMN, or set data.target.")
    return Parser(read_table(source, [settings.data.target], settings.data), settings.data)


def type_table(
    parser: Parser, settings: Settings, score_columns: Sequence[str] | None = None
) -> tuple[Schema, Rows, list[str]]:
    """Type the table's columns and encode its target.

    With `score_columns` nothing is trained, so the other columns serve only as segments, and one that
    cannot be read is left out with a note.
    """
    data, frame = settings.data, parser.table.frame

    def find(names: Sequence[str | None] | None, setting: str) -> list[str]:
        return [find_column(name, frame.columns, setting) for name in names or () if name is not None]

    (target,) = find([data.target], "data.target (or --target)")
    labels = choose_labels(frame[target], target, data.positive, parser.missing)
    ids, group = find([data.id], "data.id"), find([settings.split.group], "split.group")
    time = find([settings.split.time], "split.time")
    payoff_keys = settings.decision.payoff.columns if settings.decision.payoff else []
    payoff_names = find(payoff_keys, "decision.payoff")
    needed = {*group, *time, *payoff_names, *find(data.segments, "data.segments")}
    categorical, keep = {*find(data.categorical, "data.categorical"), *group}, find(data.keep, "data.keep")
    roles = {
        **dict.fromkeys(find(data.drop, "data.drop"), "listed in data.drop"),
        **dict.fromkeys(time, "the split's time column"),
        **dict.fromkeys(group, "the split's group column"),
        **dict.fromkeys(ids, "the id"),
        **dict.fromkeys(score_columns or (), "scores"),
        target: "the target",
    }
    only_named = score_columns is not None and data.segments is not None
    if target in (score_columns or ()):
        raise InputError(f"The target {target!r} cannot also be a column of scores.")
    if target in needed:
        raise InputError(f"The target {target!r} cannot also be a segment, a payoff column or part of the split.")

    columns: list[Column] = []
    values: dict[str, Any] = {}
    for name in frame.columns:
        if name not in needed and (name in roles or only_named):
            columns.append(Column(name, ID if name in ids else UNUSED, roles.get(name, "not needed")))
            continue
        spared = name in keep or name in needed
        try:
            column, typed = type_column(parser, name, categorical=name in categorical, keep=spared)
        except InputError as error:
            if score_columns is None or name in needed:
                raise
            reason = str(error).splitlines()[0].rstrip(".")
            column, typed = (Column(name, UNUSED, "unreadable", notes=[f"left out of the segments. {reason}"]), None)
        columns.append(replace(column, excluded=roles[name], features=[]) if name in roles else column)
        if column.features or name in needed:
            values[name] = typed

    typed_values = pd.DataFrame(values, index=frame.index)
    payoff_columns = _payoff_columns(dict(zip(payoff_keys, payoff_names, strict=True)), columns, typed_values)
    id_name = next(iter(ids), None) or _best_id(columns)
    schema = Schema(columns, labels, id_name, next(iter(group), None), parser.habits, payoff_columns)
    actual = encode_target(frame[target], labels, parser.missing)
    rows = Rows(typed_values, np.arange(len(frame)), actual, parser.identifiers(id_name) if id_name else None)
    rows, dropped = drop_unlabelled(rows, parser.table.source)
    notes = [f"{column.name}: {note}." for column in columns for note in column.notes]
    return (schema, rows, [*parser.table.notes, *dropped, *notes, *payoff_gap_notes(typed_values, payoff_columns)])


def segment_kinds(schema: Schema, settings: Settings) -> dict[str, str]:
    """The columns to segment by, each with its kind."""
    kinds = {column.name: column.kind for column in schema.columns}
    if settings.data.segments is None:
        return {column.name: column.kind for column in schema.features[:MOST_DEFAULT_SEGMENT_COLUMNS]}
    names = [find_column(name, kinds, "data.segments") for name in settings.data.segments]
    return {name: kinds[name] for name in names if kinds[name] in (NUMBER, DATE, CATEGORY)}


def _best_id(columns: Sequence[Column]) -> str | None:
    """Of the columns taken for ids, one that is named so comes before free text."""
    ids = [column for column in columns if column.kind == ID]
    return min(ids, key=lambda column: column.distinct is not None).name if ids else None


def _payoff_columns(
    names: dict[str, str], columns: Sequence[Column], values: pd.DataFrame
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
