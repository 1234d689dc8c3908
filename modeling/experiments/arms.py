"""Read an experiment: which arm each row was in, and which rows were drawn at all."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from ..checks.balance import FALSE_ALARM_RATE
from ..dataset.load import Dataset
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..dataset.typed_table import type_training_table
from ..errors import InputError, listing, suggest
from ..phrases import counted, joined
from ..project.settings import Settings
from ..reading.parse import Parser
from ..reading.text import find_column, matching_key, value_key
from ..stats.arrays import Array
from .lists import ACT, ListedRows, is_list, read_list

MOST_ARMS, FEWEST_ROWS, FEWEST_IN_A_PART = 10, 50, 5
# An amount that this share of the negative rows lack is filled in by the outcome itself.
WITHOUT_AMOUNT = 0.99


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
    drawn: ListedRows | None = None
    amount: str | None = None
    uneven_loss: str = ""

    def __call__(self, parser: Parser, settings: Settings) -> tuple[Schema, Sample, list[str]]:
        read = self._of_list if is_list(settings.data, list(parser.table.frame.columns)) else self._of_column
        schema, rows, notes = read(parser, settings)
        self._refuse_small_arms(rows)
        for name, _ in schema.payoff_columns.values():
            amounts = rows.values[name].fillna(0)
            if (amounts[rows.actual == 0] == 0).mean() >= WITHOUT_AMOUNT:
                if blank := int(rows.values[name][rows.actual == 1].isna().sum()):
                    notes.append(
                        f"{name}: {blank:,} of the {rows.actual.sum():,} positives have none, which counts as 0."
                    )
                self.amount, rows = name, replace(rows, values=rows.values.assign(**{name: amounts}))
                schema = schema.without([name], "the amount of an outcome, which is known only afterwards")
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
        schema, drawn, notes = read_list(parser, settings)
        self.column, self.arms, self.drawn, self.uneven_loss = ACT, drawn.arms, drawn, drawn.record.caveat
        arms = pd.Categorical.from_codes(drawn.treated.astype(int), self.arms)
        return schema, replace(drawn.rows, values=drawn.rows.values.assign(**{ACT: arms})).take(drawn.chosen), notes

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


def _uneven_loss(arms: pd.Series, with_outcome: Array) -> str:
    counts = pd.crosstab(arms, ~arms.index.isin(with_outcome))
    if counts.shape[1] < 2 or chi2_contingency(counts).pvalue >= FALSE_ALARM_RATE:
        return ""
    by_arm = [f"{lost:,} of {lost + kept:,} in {arm}" for arm, (kept, lost) in counts.iterrows()]
    return f"Outcomes are missing for {joined(by_arm)}, so the arms are no longer alike."
