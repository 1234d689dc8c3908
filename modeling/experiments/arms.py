"""Read an experiment: which arm each row was in, and which rows were drawn at all."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from ..dataset.columns import Column
from ..dataset.load import Dataset
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..dataset.typed_table import type_training_table
from ..errors import InputError, listing, suggest
from ..phrases import counted, joined
from ..project.settings import Settings
from ..reading.parse import Parser
from ..reading.text import find_column, match_column, matching_key, name_key, value_key
from ..stats.arrays import Array
from .actions import CampaignRecord, join_actions, read_record

MOST_ARMS, FEWEST_ROWS, FEWEST_IN_A_PART = 10, 50, 5
ACT, HELD_BACK = "act", "held back"
WRITTEN_BY_PREDICT = re.compile(
    r"row|1_prob|expected_gain|effect|arm|rank|predicted_label|act|control|points|reason_\d+(_value|_effect)?"
)
# An amount that this share of the negative rows lack is filled in by the outcome itself.
WITHOUT_AMOUNT = 0.99
UNEVEN_LOSS_RATE = 0.001


@dataclass(frozen=True)
class Drawn:
    """All the rows of a list from `predict --control`, which of them were `chosen`, and their `ranks`."""

    rows: Sample
    chosen: Array
    ranks: Array


@dataclass
class ArmReader:
    """Types an experiment's table for `load_dataset`, and keeps what that has no place for.

    Attributes:
        column: The column of the rows' `values` that holds their arm.
        arms: Its labels, the control's first.
        drawn: For a list from `predict`, the rows that the arms were drawn from.
        amount: The column in `decision.outcome_value`, if only the outcome fills it in, as it does a sale's amount.
        uneven_loss: A sentence if outcomes are missing more often in one arm than in another.
    """

    column: str = ""
    arms: list[str] = field(default_factory=list)
    drawn: Drawn | None = None
    amount: str | None = None
    uneven_loss: str = ""

    def __call__(self, parser: Parser, settings: Settings) -> tuple[Schema, Sample, list[str]]:
        columns, treatment = list(parser.table.frame.columns), name_key(settings.data.treatment)
        is_list = {ACT, "control"} <= set(columns) and treatment in (ACT, "control", "arm")
        read = self._of_list if is_list or settings.data.actions else self._of_column
        schema, rows, notes = read(parser, settings)
        self._refuse_small_arms(rows)
        for name, _ in schema.payoff_columns.values():
            amounts = rows.values[name].fillna(0)
            if (amounts[rows.actual == 0] == 0).mean() >= WITHOUT_AMOUNT:
                self.amount, rows = name, replace(rows, values=rows.values.assign(**{name: amounts}))
                schema = _without(schema, [name], "the amount of an outcome, which is known only afterwards")
        if not schema.features:
            raise InputError(
                f"No column is left to learn from, as {self.amount} is known only afterwards. Add columns."
            )
        return schema, rows, notes

    def arms_of(self, rows: Sample) -> Array:
        """Each row's arm, where 0 is the control."""
        return np.asarray(pd.Index(self.arms, dtype=object).get_indexer(rows.values[self.column].astype(object)))

    def check_split(self, dataset: Dataset) -> None:
        """Refuse a split that leaves an arm out of the test rows, or out of the rows that some fit learns from."""
        if self.column not in dataset.test.values:
            raise InputError(f"The file in split.test_path has no column {self.column!r}. Add each row's arm.")
        if (strange := self.arms_of(dataset.test) < 0).any():
            found = dataset.test.values[self.column][strange].astype(object).fillna("a blank").unique()
            raise InputError(f"The file in split.test_path has {listing(found)} in {self.column!r}, which is no arm.")
        parts = {"test rows": [self.arms_of(dataset.test)], "rows that a fold learns from": []}
        for train, folds in ((dataset.train, dataset.folds), *((own.train, own.folds) for own in dataset.outer)):
            assert train is not None
            parts["rows that a fold learns from"] += [self.arms_of(train)[fold.fit] for fold in folds]
        for what, samples in parts.items():
            fewest = np.min([np.bincount(arms, minlength=len(self.arms)) for arms in samples], axis=0)
            if fewest.min() < FEWEST_IN_A_PART:
                raise InputError(
                    f"The arm {self.arms[fewest.argmin()]!r} has only {fewest.min()} of the {what}. All arms must run "
                    f"side by side: keep the rows from when and where they did, or change the split. "
                    f"{dataset.why_this_split}"
                )

    def _of_column(self, parser: Parser, settings: Settings) -> tuple[Schema, Sample, list[str]]:
        schema, rows, notes = type_training_table(parser, settings)
        name = find_column(str(settings.data.treatment), rows.values, "data.treatment")
        arms = rows.values[name]
        if arms.hasnans:
            first = parser.table.where(int(rows.position[arms.isna().argmax()]))
            raise InputError(
                f"{name!r} is blank in {counted(arms.isna().sum(), 'row')}, first at {first}, so their arm is unknown. "
                "If nothing was done to them, fill in the control's label. If they were not in the test, remove them."
            )
        labels = list(arms.cat.remove_unused_categories().cat.categories)
        if not 2 <= len(labels) <= MOST_ARMS:
            raise InputError(
                f"{name!r}, which data.treatment names, has {counted(len(labels), 'value')} among the rows with an "
                f"outcome: {listing(labels)}. An experiment needs a control, and from 1 to {MOST_ARMS - 1} other arms."
            )
        if settings.data.control is None:
            raise InputError(
                f"Set data.control to the value of {name!r} that means nothing was done: {listing(labels)}."
            )
        if (control := find_arm(settings.data.control, labels)) is None:
            raise InputError(
                f"No row has {settings.data.control!r}, which data.control names, in {name!r}. "
                f"{suggest(settings.data.control, labels)} An effect can be measured only against a control."
            )
        self.column, self.arms = name, [control, *(label for label in labels if label != control)]
        self.uneven_loss = _uneven_loss(pd.Series(parser.categories(parser.column(name))), rows.position)
        return schema, rows, notes

    def _of_list(self, parser: Parser, settings: Settings) -> tuple[Schema, Sample, list[str]]:
        """Only the chosen rows were drawn at random, so the others have no part in the experiment."""
        if settings.split.test_path:
            raise InputError("split.test_path cannot be used with a list from predict. Put both files in one table.")
        data, columns = settings.data, list(parser.table.frame.columns)
        listed = [name for name in columns if WRITTEN_BY_PREDICT.fullmatch(name)] if ACT in columns else []
        self.column = match_column(str(data.treatment), columns) or ACT
        listed = [name for name in listed if name in (ACT, self.column) or not match_column(name, data.keep)]
        plain = data.model_copy(
            update={"treatment": None, "actions": data.actions or ACT, "drop": (*data.drop, *listed)}
        )
        schema, rows, notes = type_training_table(parser, settings.model_copy(update={"data": plain}))
        if data.actions:
            record = join_actions(data.actions, rows, schema, "rank")
        else:
            record = read_record(parser, rows.position, "rank")
        if not record.control.any():
            raise InputError(
                "Nobody on this list was held back, so there is no telling what acting changed. "
                "Next time, pass --control 10% to predict."
            )
        chosen = record.treated | record.control
        self.uneven_loss = record.caveat
        self.arms = [HELD_BACK, record.given[0] if len(record.given) == 1 else ACT]
        self.drawn = Drawn(rows.take(record.listed), chosen[record.listed], record.scores[record.listed])
        arms = pd.Categorical.from_codes(record.treated.astype(int), self.arms)
        rows = replace(rows, values=rows.values.assign(**{self.column: arms})).take(chosen)
        return _without(schema, listed, "written by predict"), rows, [*notes, *record.notes, *_list_notes(record)]

    def _refuse_small_arms(self, rows: Sample) -> None:
        sizes = np.bincount(self.arms_of(rows), minlength=len(self.arms))
        if small := [f"{arm!r} has {size}" for arm, size in zip(self.arms, sizes, strict=True) if size < FEWEST_ROWS]:
            raise InputError(
                f"An arm needs at least {FEWEST_ROWS} rows with an outcome, but {joined(small)}. "
                "Correct any misspelt arm, remove its rows, or run a larger test."
            )


def find_arm(label: str, arms: Sequence[str]) -> str | None:
    """The arm that a setting means, however it is spelt."""
    by_key = {value_key(arm): arm for arm in arms}
    return by_key.get(matching_key(value_key(label), by_key.keys()) or "")


def _without(schema: Schema, names: Sequence[str], reason: str) -> Schema:
    def excluded(column: Column) -> Column:
        return replace(column, excluded=reason, features=[]) if column.header in names else column

    return replace(schema, columns=[excluded(column) for column in schema.columns])


def _uneven_loss(arms: pd.Series, with_outcome: Array) -> str:
    counts = pd.crosstab(arms, ~arms.index.isin(with_outcome))
    if counts.shape[1] < 2 or chi2_contingency(counts).pvalue >= UNEVEN_LOSS_RATE:
        return ""
    by_arm = [f"{lost:,} of {lost + kept:,} in {arm}" for arm, (kept, lost) in counts.iterrows()]
    return f"Outcomes are missing for {joined(by_arm)}, so the arms are no longer alike."


def _list_notes(record: CampaignRecord) -> list[str]:
    others = int((record.listed & ~record.treated & ~record.control).sum())
    notes = [
        f"This is a list from predict: {record.treated.sum():,} were acted on and {record.control.sum():,} held back."
    ]
    if others:
        notes.append(f"Left out {counted(others, 'row')} that the list did not choose, as no arm was drawn for them.")
    if len(record.given) > 1:
        notes.append(f"The list chose between {joined(record.given)} by row, not at random, so they count as one arm.")
    return notes
