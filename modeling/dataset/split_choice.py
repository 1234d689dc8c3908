"""Choose the split that suits a table, as far as the settings leave it open.

With nothing set, the reported figure must be no better than new rows would get.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..errors import InputError
from ..phrases import counted, number
from ..project.settings import Settings
from ..reading.parse import Parser
from ..reading.text import find_column, match_column
from .changing import Change, clearest_change, may_mark_rows
from .column_types import type_column
from .columns import DATE, TEXT, UNUSED
from .copies import copy_numbers
from .people import FEWEST_PEOPLE
from .roles import to_evaluate
from .sample import Sample, group_numbers
from .schema import Schema
from .split import choose_test_rows, has_both_classes, make_folds, outer_folds

# A holdout needs this many of each class, and this many groups, to judge a model by.
ENOUGH_OF_A_CLASS, ENOUGH_GROUPS = 50, 20
# Fewer repeats than this share of the rows move no figure.
FEWEST_REPEATS = 0.005
AS_USUAL = (
    "a random sample is the test, as nobody repeats and nothing shows a change over time "
    "(split.group, split.time and split.test override that)"
)
# Types a table under some settings, and gives its schema, its labelled rows, and notes.
Typing = Callable[[Parser, Settings], tuple[Schema, Sample, list[str]]]


@dataclass(frozen=True)
class SplitChoice:
    """A typed table under the split that suits it.

    Attributes:
        settings: The given ones, with `split.test`, `split.time` and `split.group` as they are used.
        rows: The labelled rows, with their roles.
        notes: What was done to the table in reading it.
        reasons: For each part of the split that was chosen: what, why, and the setting that overrides it.
    """

    settings: Settings
    schema: Schema
    rows: Sample
    notes: list[str]
    reasons: list[str]

    @property
    def sentence(self) -> str:
        return f"The split: {'; '.join(self.reasons)}." if self.reasons else ""


def choose_split(
    parser: Parser, settings: Settings, typing: Typing, guides: Callable[[Sample, Schema], bool]
) -> SplitChoice:
    """Keep people and copies on one side, test a changing world on its latest rows, and a small table on all.

    `guides` says whether these rows guide a quick run, this one or an earlier one. If so, they keep their holdout.
    """
    given, choice = settings.split, choose_group(parser, settings, typing)
    is_open = given.time is None and not (given.test_path or given.is_nested)
    if is_open and (change := _find_change(parser, choice)):
        choice = _by_time(parser, choice, change, typing) or choice
    choice = _with_test(choice, guides)
    if not choice.reasons and is_open and given.group is None:
        return replace(choice, reasons=[AS_USUAL])
    return choice


def choose_group(parser: Parser, settings: Settings, typing: Typing) -> SplitChoice:
    """Type a table, with whoever comes in several rows as the group, and any copies of a row in its group."""
    schema, rows, notes = typing(parser, settings)
    reasons = []
    if settings.split.group is None and (group := _repeating_person(parser, schema, rows)):
        settings = settings.changed(split={"group": group})
        schema, rows, notes = typing(parser, settings)
        reasons.append(
            f"all rows of one {group} stay together, as its {rows.values[group].nunique():,} values repeat "
            "(split.group: false overrides that)"
        )
    rows, weight_notes = to_evaluate(rows, schema, settings)
    with_copies = with_copies_grouped(rows, schema, settings)
    if with_copies is not rows:
        copies = counted(rows.sampling.units - with_copies.sampling.units, "row" if rows.groups is None else "group")
        reasons.append(f"copies of a row stay together, as {copies} repeat another (split.group: false overrides that)")
    return SplitChoice(settings, schema, with_copies, notes + weight_notes, reasons)


def with_copies_grouped(rows: Sample, schema: Schema, settings: Settings) -> Sample:
    """The rows with each in one group with its copies, or the very same Sample if that changes nothing."""
    if settings.split.group is False or not schema.features:
        return rows
    values = rows.as_written[[column.name for column in schema.features]]
    if rows.times is not None:
        values = values.assign(**{" time": rows.times})
    if (copies := copy_numbers(values, rows.actual)) is None:
        return rows
    if rows.groups is None:
        return replace(rows, groups=copies)
    # Each row links its group to its set of copies, and whatever is connected becomes one group.
    size = rows.sampling.units + copies.max() + 1
    links = coo_array((np.ones(len(rows)), (rows.groups, rows.sampling.units + copies)), shape=(size, size))
    count, merged = connected_components(links, directed=False)
    # Copies can chain most groups into one, which would leave nothing to split.
    if count == rows.sampling.units or count < min(ENOUGH_GROUPS, rows.sampling.units):
        return rows
    return replace(rows, groups=np.unique(merged[rows.groups], return_inverse=True)[1])


def _repeating_person(parser: Parser, schema: Schema, rows: Sample) -> str | None:
    """Of the columns that say whom a row is about and that repeat, the widest: a household before its members."""
    sizes = {}
    for name in (column.name for column in schema.columns if column.says_whom):
        if not _may_repeat(parser.identifiers(name)):
            continue
        ids = parser.categories(parser.column(name))[rows.position]
        groups = int(group_numbers(pd.Series(ids)).max()) + 1
        if FEWEST_PEOPLE <= groups <= (1 - FEWEST_REPEATS) * len(rows):
            sizes[name] = groups
    return min(sizes, key=lambda name: sizes[name], default=None)


def _may_repeat(ids: pd.Series) -> bool:
    """A quick look, since reading unique ids as categories is slow. `A1` and `a1` are one id."""
    return not (ids if ids.dtype.kind in "iuM" else ids.str.lower()).is_unique


def _find_change(parser: Parser, choice: SplitChoice) -> Change | None:
    rows, dates = choice.rows, {}
    for column in choice.schema.columns:
        if column.kind == DATE and column.name in rows.values:
            dates[column.name] = rows.values[column.name].to_numpy()
        elif column.kind == UNUSED and match_column(column.name, choice.settings.data.drop):
            # Dropping a date does not stop the world from changing along it.
            with suppress(InputError):
                dropped, days = type_column(parser, column.name)
                if dropped.kind == DATE:
                    dates[column.name] = days[rows.position]
    candidates = pd.DataFrame({name: days for name, days in dates.items() if may_mark_rows(name, pd.Series(days))})
    features = [
        column.name for column in choice.schema.features if column.kind != TEXT and column.name not in candidates
    ]
    return clearest_change(rows, features, candidates, choice.settings.seed)


def _by_time(parser: Parser, choice: SplitChoice, change: Change, typing: Typing) -> SplitChoice | None:
    """The table under a split by that date, with as many of the folds as its periods allow. None if it allows none."""
    settings, name = choice.settings.changed(split={"time": change.column}), change.column
    if "refit" not in settings.model_fields_set:
        # Without the latest rows, the stored model would be staler than the one that was tested.
        settings = settings.changed(refit=True)
    try:
        schema, rows, notes = typing(parser, settings)
    except InputError:
        # The date was the only feature.
        return None
    if undated := int(rows.values[name].isna().sum()):
        rows = replace(rows, values=rows.values.fillna({name: rows.values[name].min()}))
        notes.append(f"{name}: {counted(undated, 'row')} without it count as the earliest.")
    rows, weight_notes = to_evaluate(rows, schema, settings)
    rows = with_copies_grouped(rows, schema, settings)
    is_test = choose_test_rows(rows, settings.split.test_share, settings.seed)
    if not has_both_classes(rows.actual[is_test]):
        return None
    reasons = [
        f"the latest rows by {name} are the test, as a quick model's AUC falls from {number(change.shuffled, 2)} on "
        f"shuffled rows to {number(change.forward, 2)} forward in time (split.time: false overrides that)",
        *(reason.replace("stay together", "count as one in the intervals") for reason in choice.reasons),
    ]
    for folds in range(settings.split.folds, 1, -1):
        fewer = settings.changed(split={"folds": folds})
        with suppress(InputError):
            make_folds(rows.without_columns().take(~is_test), fewer)
            return SplitChoice(fewer, schema, rows, notes + weight_notes, reasons)
    return None


def _with_test(choice: SplitChoice, guides: Callable[[Sample, Schema], bool]) -> SplitChoice:
    """Settle `split.test: auto`."""
    settings, rows = choice.settings, choice.rows.without_columns()
    split = settings.split
    if split.test != "auto":
        return choice
    by_holdout = replace(choice, settings=settings.changed(split={"test": "holdout"}))
    if split.time or split.test_path:
        return by_holdout
    if not (few := _too_few_for_a_holdout(choice)):
        return by_holdout
    if guides(choice.rows, choice.schema):
        reason = (
            f"a holdout is the test, although it has only {few}, as the other rows guide the quick runs "
            "(split.test: cross_validation overrides that)"
        )
        return replace(by_holdout, reasons=[*choice.reasons, reason])
    nested = settings.changed(split={"test": "cross_validation"})
    try:
        for sample in (rows, *(rows.take(fold.fit) for fold in outer_folds(rows, nested))):
            make_folds(sample, nested)
    except InputError:
        return by_holdout
    reason = (
        f"every row is judged, by cross-validation, as a holdout would have only {few} "
        "(split.test: holdout overrides that)"
    )
    return replace(choice, settings=nested, reasons=[*choice.reasons, reason])


def _too_few_for_a_holdout(choice: SplitChoice) -> str:
    """What a holdout would have too few of, such as "12 groups"; or nothing."""
    settings, rows = choice.settings, choice.rows.without_columns()
    is_test = choose_test_rows(rows, settings.split.test_share, settings.seed)
    test = rows.take(is_test)
    rarer, where = test.rarer_count, ""
    if treatment := settings.data.treatment:
        arms = choice.rows.values[find_column(treatment, choice.rows.values, "data.treatment")]
        rarer = min(rows.take(is_test & (arms == arm).to_numpy()).rarer_count for arm in arms.unique())
        where = " in one arm"
    if rarer < ENOUGH_OF_A_CLASS:
        return f"{counted(rarer, 'row' if rows.groups is None else 'group')} of the rarer class{where}"
    if rows.groups is not None and test.sampling.units < ENOUGH_GROUPS:
        return counted(test.sampling.units, "group")
    return ""
