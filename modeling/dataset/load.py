"""From a table and the settings to the samples that training and testing use."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..project.settings import Settings
from ..reading.read import Source
from ..reading.text import find_column, match_column
from ..stats.arrays import Array
from .columns import CATEGORY, DATE, NUMBER, TEXT
from .earlier_split import RandomSplit, earlier_test_rows, has_guided, row_names, split_terms
from .features import Derive, FeatureMaker
from .number_codes import with_codes_found
from .prepare import prepared, with_date_ranges
from .profiles import Profile
from .roles import first_test_time, time_column, time_text, to_evaluate
from .sample import Sample
from .schema import Schema, payoff_gap_notes
from .split import Fold, choose_test_rows, has_both_classes, make_folds, outer_folds
from .split_choice import SplitChoice, Typing, choose_split, with_copies_grouped
from .text_model import TextModel
from .typed_table import open_table, type_training_table

MOST_DEFAULT_SEGMENT_COLUMNS = 50
SAME_TEST_ROWS = (
    "Rows or labels have been edited since an earlier run of this project, whose test rows are kept. "
    "Another seed draws them afresh."
)


@dataclass(frozen=True)
class Holdout:
    """Test rows with the training rows and folds behind them, as far as those are known.

    Attributes:
        shared: Where a diagnostic keeps what all models can share, such as its resampled training rows.
    """

    test: Sample
    train: Sample | None = None
    folds: Sequence[Fold] = ()
    shared: dict[Any, Any] = field(default_factory=dict)

    def without_columns(self) -> "Holdout":
        train = None if self.train is None else self.train.without_columns()
        return Holdout(self.test.without_columns(), train, self.folds)


@dataclass(frozen=True)
class Dataset:
    """A table that is ready to train on.

    Attributes:
        folds: The cross-validation folds of the training rows.
        source: What the user knows the table by.
        settings: The given ones, with the split as it is used.
        why_this_split: What was chosen where the settings left the split open, why, and what overrides it.
        outer: Under `split.test: cross_validation`, the outer folds. `train` and `test` then both hold every row.
        gap: The rows that `split.gap` kept out of both, if any.
        derive: DERIVE_FEATURES.
        all_rows: Under `refit`, every labelled row, unless `train` holds them all already.
        refit_text_models: Those that were learnt from `all_rows`.
        random_split: How the test rows were drawn, if that was at random.
        is_new_split: Whether no earlier run had that split.
        unopened_rows: In a quick run, how many of the table's rows are set aside for the test. `test` is then empty.
    """

    schema: Schema
    train: Sample
    test: Sample
    folds: list[Fold]
    source: str
    notes: list[str]
    settings: Settings
    why_this_split: str = ""
    outer: Sequence[Holdout] = ()
    gap: Sample | None = None
    derive: Derive | None = None
    all_rows: Sample | None = None
    refit_text_models: dict[str, TextModel] = field(default_factory=dict)
    random_split: RandomSplit | None = None
    is_new_split: bool = False
    unopened_rows: int = 0

    @property
    def gap_rows(self) -> int:
        return len(self.gap or ())

    @property
    def make_features(self) -> FeatureMaker:
        return FeatureMaker.of(self.schema, self.derive)


def load_dataset(
    source: Source,
    settings: Settings,
    derive: Derive | None = None,
    quick: bool = False,
    earlier: Sequence[RandomSplit] = (),
    typing: Typing = type_training_table,
) -> Dataset:
    """Read a table, type its columns, and split its rows into test rows and folds of training rows.

    Args:
        source, settings, derive: The table, the run's settings and DERIVE_FEATURES.
        quick: Set the same test rows aside, but leave them out of the result.
        earlier: The random splits of the project's earlier runs, newest first.
        typing: What types the table, and picks the rows that count.
    """
    if quick and settings.split.is_nested:
        raise InputError(
            "--quick never opens the test rows, and under split.test: cross_validation every row is one. "
            "Remove that setting, or train without --quick."
        )
    parser = open_table(source, settings)
    choice = choose_split(parser, settings, typing, lambda rows, schema: quick or has_guided(earlier, rows, schema))
    try:
        return _split(choice, parser.table.source, derive, quick, earlier)
    except InputError as error:
        if choice.settings.split.group == settings.split.group:
            raise
        # The user may not know that there are groups.
        raise InputError(f"{error} {choice.sentence}") from error


def _split(
    choice: SplitChoice, source: str, derive: Derive | None, quick: bool, earlier: Sequence[RandomSplit]
) -> Dataset:
    settings, schema, rows, notes = choice.settings, choice.schema, choice.rows, choice.notes
    split = settings.split
    gap, refit_rows, random_split, is_new_split = None, None, None, False
    # A quick run opens a test file only if split.gap needs its first time.
    if split.is_nested or (quick and split.test_path and split.gap is None):
        train = test = rows
    else:
        if split.test_path:
            train = rows
            test, test_notes = _read_test_file(split.test_path, schema, rows, settings)
        elif rows.times is not None:
            is_test, test_notes = _latest_rows(schema, rows, rows.times, settings), []
            train, test = rows.take(~is_test), rows.take(is_test)
        else:
            random_split, is_new_split, test_notes = _draw_split(schema, rows, settings, quick, earlier)
            train, test = rows.take(~random_split.is_test), rows.take(random_split.is_test)
        notes += test_notes
        if not (known := known_before(train, test)).all():
            gap, train = train.take(~known), train.take(known)
            notes.append(f"split.gap leaves out {len(gap):,} rows, whose outcome is not known when the test starts.")
        _refuse_one_class(train, test, settings)
        if settings.refit and not quick:
            refit_rows = _joined(rows, test, schema, settings) if split.test_path else rows

    kept = [name for name in rows.values if match_column(name, settings.data.keep)]
    schema, code_notes = with_codes_found(schema, train, kept)
    notes += code_notes
    outer = []
    if split.is_nested:
        outer = [_outer_fold(schema, rows, fold, settings, derive) for fold in outer_folds(rows, settings)]
    refit_text_models = {}
    if refit_rows is not None:
        # The stored schema holds dates to the training rows' range, so the refit must too.
        refit_schema = with_date_ranges(schema, train)
        refit_schema, refit_rows, _ = prepared(refit_schema, refit_rows, refit_rows, settings, derive)
        refit_text_models = refit_schema.text_models
    unopened_rows = len(test) if quick and not split.test_path else 0
    if quick:
        test = train.take(np.arange(0))

    schema, train, test = prepared(schema, train, test, settings, derive)
    notes += payoff_gap_notes(rows.values, schema.payoff_columns)
    folds = make_folds(train, settings)
    if len(folds) < split.folds:
        notes.append(f"split.gap leaves periods for {len(folds)} folds, not {split.folds}.")
    return Dataset(
        schema=with_profiles(schema, train),
        train=train,
        test=test,
        folds=folds,
        source=source,
        notes=notes,
        settings=settings,
        why_this_split=choice.sentence,
        outer=outer,
        gap=gap,
        derive=derive,
        all_rows=refit_rows,
        refit_text_models=refit_text_models,
        random_split=random_split,
        is_new_split=is_new_split,
        unopened_rows=unopened_rows,
    )


def _outer_fold(schema: Schema, rows: Sample, fold: Fold, settings: Settings, derive: Derive | None) -> Holdout:
    _, train, test = prepared(schema, rows.take(fold.fit), rows.take(fold.held_out), settings, derive)
    return Holdout(test, train, make_folds(train, settings))


def known_before(train: Sample, test: Sample) -> Array:
    """Which training rows' outcomes are known when the test period starts. Without `split.gap`, all are."""
    if train.known_at is None or test.times is None or not len(test):
        return np.ones(len(train), dtype=bool)
    return np.asarray(train.known_at <= test.times.min())


def with_profiles(schema: Schema, train: Sample) -> Schema:
    """The schema with each feature's spread over the training rows, which later rows are compared with."""
    sampling = train.sampling
    makers = {column.name: Profile.of_text_scores if column.kind == TEXT else Profile.of for column in schema.features}
    profiles = {name: make(train.values[name], sampling) for name, make in makers.items()}
    return replace(schema, profiles=profiles)


def segment_kinds(schema: Schema, settings: Settings) -> dict[str, str]:
    """The columns to segment by, each with its kind."""
    kinds = {column.name: column.kind for column in schema.columns}
    if settings.data.segments is None:
        first = schema.features[:MOST_DEFAULT_SEGMENT_COLUMNS]
        return {column.name: column.kind for column in first if column.kind != TEXT and not column.is_code}
    names = [find_column(name, kinds, "data.segments") for name in settings.data.segments]
    return {name: kinds[name] for name in names if kinds[name] in (NUMBER, DATE, CATEGORY)}


def _draw_split(
    schema: Schema, rows: Sample, settings: Settings, quick: bool, earlier: Sequence[RandomSplit]
) -> tuple[RandomSplit, bool, list[str]]:
    """An earlier run's split of this table or else a new one, whether it is new, and any note on it."""
    target, names = schema.labels.target, row_names(rows, schema)
    fresh = choose_test_rows(rows, settings.split.test_share, settings.seed)
    kept = earlier_test_rows([split for split in earlier if split.target == target], names, rows, settings)
    is_test = fresh if kept is None else kept
    notes = [] if np.array_equal(is_test, fresh) else [SAME_TEST_ROWS]
    guided = quick or has_guided(earlier, rows, schema)
    return RandomSplit(target, names, rows.actual, is_test, split_terms(rows, settings), guided), kept is None, notes


def _read_test_file(path: Path, schema: Schema, rows: Sample, settings: Settings) -> tuple[Sample, list[str]]:
    """The rows of `split.test_path`, read as the training `rows` were, and notes on reading them."""
    # These belong to the training file alone.
    file_settings = settings.changed(data={"skip_rows": (), "header_row": None, "outcomes": None}).data
    test, notes = schema.read(path, file_settings, labelled=True, optional=list(rows.values))
    test, weight_notes = to_evaluate(test, schema, settings)
    if settings.split.gap is not None and test.times is None:
        raise InputError(f"split.gap needs the column {settings.split.time!r} in {path.name} too. Add it.")
    if rows.weights is not None and test.weights is None:
        notes.append(f"{path.name} has no {settings.data.weight!r} column, so its rows count alike.")
    return test, notes + [f"{path.name}: {note}" for note in weight_notes]


def _latest_rows(schema: Schema, rows: Sample, times: Array, settings: Settings) -> Array:
    """Which rows are the test of a split by time: those from `split.test_from` on, or else the latest share."""
    split = settings.split
    if split.test_from is None:
        return choose_test_rows(rows, split.test_share, settings.seed)
    column = time_column(schema, settings)
    is_test = times >= first_test_time(split.test_from, column)
    if is_test.all() or not is_test.any():
        first, last = (time_text(time, column.kind == DATE) for time in (times.min(), times.max()))
        raise InputError(
            f"split.test_from is {split.test_from}, but {split.time!r} runs from {first} to {last}. "
            "Choose a time that has rows before it, and rows from it on."
        )
    return is_test


def _joined(rows: Sample, test: Sample, schema: Schema, settings: Settings) -> Sample:
    """The rows of the training table and of a separate test file, as one sample."""
    for setting, own, theirs in (("data.weight", rows.weights, test.weights), ("split.time", rows.times, test.times)):
        if own is not None and theirs is None:
            raise InputError(f"refit fits on the test file's rows too, so that needs the column in {setting}. Add it.")
    values = pd.concat([rows.as_written, test.as_written], ignore_index=True)
    values = values.astype(dict.fromkeys(rows.values.select_dtypes("category"), "category"))
    both = schema.sample(np.concatenate([rows.actual, test.actual]), values, None)
    return with_copies_grouped(to_evaluate(both, schema, settings)[0], schema, settings)


def _refuse_one_class(train: Sample, test: Sample, settings: Settings) -> None:
    if has_both_classes(train.actual) and has_both_classes(test.actual):
        return
    split = settings.split
    if train.times is not None and not len(test) and len(np.unique(train.times)) == 1:
        raise InputError(
            f"All rows have the same {split.time!r}, so they cannot be split by it. Set split.time: false."
        )
    if split.test_path or split.test_from:
        cause = f"split.test_path {split.test_path.name}" if split.test_path else f"split.test_from {split.test_from}"
    else:
        cause = f"split.test_share {split.test_share:g}"
    if split.gap is not None:
        cause += f" and split.gap {split.gap}"
    raise InputError(
        f"With {cause}, there are {len(train):,} rows to train on ({int(train.actual.sum()):,} positive) and "
        f"{len(test):,} to test on ({int(test.actual.sum()):,} positive). Both need both classes. "
        "Change that setting, or add rows."
    )
