"""From a table and the settings to the samples that training and testing use."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..errors import InputError
from ..project.settings import Settings
from ..reading.read import Source
from ..reading.text import find_column, match_column
from ..stats.arrays import Array
from .columns import CATEGORY, DATE, NUMBER, feature_frame
from .drift import Profile
from .payoffs import Payoffs
from .sample import Sample, group_numbers
from .schema import Schema
from .split import Fold, choose_test_rows, describe_classes, has_both_classes, make_folds
from .typed import open_table, type_training_table

MOST_DEFAULT_SEGMENT_COLUMNS = 50


@dataclass(frozen=True)
class Dataset:
    """A table that is ready to train on. `folds` part the training rows, and `source` names the table."""

    schema: Schema
    train: Sample
    test: Sample
    folds: list[Fold]
    source: str
    notes: list[str]


def load_dataset(source: Source, settings: Settings) -> Dataset:
    """Read a table, type its columns, and split its rows into test rows and folds of training rows."""
    parser = open_table(source, settings)
    schema, rows, notes = type_training_table(parser, settings)
    rows = with_features(with_roles(rows, schema, settings), schema)
    if settings.split.test_path:
        # Row numbers to skip belong to the training file alone.
        file_settings = settings.data.model_copy(update={"skip_rows": (), "header_row": None})
        test, test_notes = schema.read(
            settings.split.test_path, file_settings, labelled=True, optional=list(rows.values)
        )
        train, test, notes = rows, with_features(with_roles(test, schema, settings), schema), notes + test_notes
    else:
        is_test = choose_test_rows(rows.actual, settings.split.test_share, settings.seed, rows.times, rows.groups)
        train, test = rows.take(~is_test), rows.take(is_test)
    folds = make_folds(train, settings)
    if not has_both_classes(test.actual):
        raise InputError(
            f"The test rows have {describe_classes(test.actual)}, and the training rows "
            f"{describe_classes(train.actual)}. Both need both classes. Change split.test_share, or add rows."
        )
    return Dataset(with_profiles(schema, train), train, test, folds, parser.table.source, notes)


def with_roles(rows: Sample, schema: Schema, settings: Settings) -> Sample:
    """The rows with their groups, times and payoffs, as far as their table has those columns."""
    values = rows.values
    amounts = {key: values[name].fillna(fill).to_numpy() for key, (name, fill) in schema.payoff_columns.items()}
    time = settings.split.time and match_column(settings.split.time, values.columns)
    return replace(
        rows,
        groups=group_numbers(values[schema.group]) if schema.group in values else None,
        times=_times(values[time]) if time else None,
        payoffs=Payoffs.of(settings.decision.payoff, amounts),
    )


def with_features(rows: Sample, schema: Schema) -> Sample:
    return replace(rows, features=feature_frame(rows.values, schema.columns))


def with_profiles(schema: Schema, train: Sample) -> Schema:
    """The schema with each feature's spread over the training rows, which later rows are compared with."""
    weight = 1.0 if train.groups is None else (train.groups.max() + 1) / len(train)
    profiles = {column.name: Profile.of(train.values[column.name], weight) for column in schema.features}
    return replace(schema, profiles=profiles)


def segment_kinds(schema: Schema, settings: Settings) -> dict[str, str]:
    """The columns to segment by, each with its kind."""
    kinds = {column.name: column.kind for column in schema.columns}
    if settings.data.segments is None:
        return {column.name: column.kind for column in schema.features[:MOST_DEFAULT_SEGMENT_COLUMNS]}
    names = [find_column(name, kinds, "data.segments") for name in settings.data.segments]
    return {name: kinds[name] for name in names if kinds[name] in (NUMBER, DATE, CATEGORY)}


def _times(column: pd.Series) -> Array:
    if column.isna().any() or column.dtype == "category":
        raise InputError(
            f"split.time needs a date or number in every row, but {column.name!r} has text or gaps. "
            "Fill or delete those rows, or name another column."
        )
    return np.asarray(column)
