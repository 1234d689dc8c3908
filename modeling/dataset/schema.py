"""All that training learnt about a table's form, so that later tables are read the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import NoOutcomes, Problems
from ..project.settings import DataSettings
from ..reading.outcomes import read_with_outcomes
from ..reading.parse import Parser
from ..reading.raw import Reading
from ..reading.read import Source, read_table
from ..reading.text import find_column, match_column
from ..stats.arrays import Array
from .columns import TEXT, Column
from .later_tables import read_columns
from .profiles import Profile
from .sample import Sample
from .sentinels import NO, NO_CODE
from .target import UNLABELLED, Labels, encode_target
from .text_model import TextModel


@dataclass(frozen=True)
class Schema:
    """A table's form.

    Attributes:
        columns: Every column of the training table, in its order.
        id: The column that best identifies a row.
        group: The column in `split.group`.
        conventions: The table's `separator`, and its `decimal` and `day_first` for columns that did not show their own.
        payoff_columns: By its name in the settings, each payoff column's name in the table and what fills its gaps.
        profiles: Each feature's spread over the training rows.
        other_ids: Further ids: those that repeat and, if `id` repeats, one that does not.
        split_keys: The split's group and time columns, if the ids alone do not tell the rows apart.
        derived: The columns that DERIVE_FEATURES made of the training rows.
        written_names: The names that were tidied, as the table wrote them, and as a database would have them.
        text_models: What turns each column of free text into its score. They are stored in a file of their own.
    """

    columns: list[Column]
    labels: Labels
    id: str | None = None
    group: str | None = None
    conventions: dict[str, Any] = field(default_factory=dict)
    payoff_columns: dict[str, tuple[str, float]] = field(default_factory=dict)
    profiles: dict[str, Profile] = field(default_factory=dict)
    other_ids: list[str] = field(default_factory=list)
    split_keys: list[str] = field(default_factory=list)
    derived: list[Column] = field(default_factory=list)
    written_names: dict[str, str] = field(default_factory=dict)
    text_models: dict[str, TextModel] = field(default_factory=dict, compare=False, repr=False)

    @property
    def features(self) -> list[Column]:
        """The columns that the models learn from."""
        return [column for column in self.columns if column.features]

    @property
    def text_columns(self) -> list[str]:
        return [column.name for column in self.features if column.kind == TEXT]

    def without(self, headers: Sequence[str], reason: str) -> "Schema":
        """The schema in which these columns of the table are no features."""
        columns = [replace(own, excluded=reason, features=[]) if own.header in headers else own for own in self.columns]
        return replace(self, columns=columns)

    def sample(self, actual: Array, values: pd.DataFrame, ids: pd.DataFrame | None) -> Sample:
        """Typed columns as rows, whose texts are set apart and, if they have models yet, scored."""
        texts = values[self.text_columns] if self.text_columns else None
        others = values.drop(columns=self.text_columns)
        return self.scored(Sample(actual=actual, position=np.arange(len(values)), values=others, texts=texts, ids=ids))

    def scored(self, rows: Sample) -> Sample:
        """The rows with their texts' scores among their values."""
        if rows.texts is None:
            return rows
        scores = {name: model.score(rows.texts[name]) for name, model in self.text_models.items()}
        return replace(rows, values=rows.values.assign(**scores))

    @property
    def headers(self) -> list[str]:
        """The table's columns that the features are read from."""
        return list(dict.fromkeys(column.header for column in self.features))

    def are_blank(self, values: pd.DataFrame) -> pd.Series:
        """Which typed rows have nothing in any column. A mark is never a gap, and so does not count."""
        marks = [column.name for column in self.columns if column.source]
        return values.drop(columns=marks).isna().all(axis=1) & values[marks].isin([NO, NO_CODE]).all(axis=1)

    @property
    def id_columns(self) -> list[str]:
        """The columns in which equal values mean the same person or thing."""
        return [*filter(None, [self.id]), *self.other_ids]

    @property
    def time_keys(self) -> list[str]:
        """The split's time column, if it takes that to tell the rows apart."""
        return [name for name in self.split_keys if name != self.group]

    def ids_of(self, parser: Parser) -> pd.DataFrame | None:
        """Those of the ids and split keys that a table has, as typed; None if it has none."""
        found = {name: match_column(name, parser.table.frame.columns) for name in (*self.id_columns, *self.split_keys)}
        ids = {name: parser.identifiers(match) for name, match in found.items() if match is not None}
        return pd.DataFrame(ids) if ids else None

    def read(
        self, source: Source, settings: DataSettings, *, labelled: bool, optional: Sequence[str] = ()
    ) -> tuple[Sample, list[str]]:
        """Read another table of this form, each column as training read it.

        Args:
            source: The table.
            settings: How its file is written. `decimal` and `day_first` override what training found.
            labelled: Read the target too, and drop the rows that have none. Otherwise every row is kept, even a
                blank one.
            optional: Columns to read beside the features and payoffs, if the table has them.

        Returns:
            The rows, and notes for the user.

        Raises:
            InputError: With every column that is absent or cannot be read.
        """
        amounts = {name for name, _ in self.payoff_columns.values()}
        wanted = sorted({*self.headers, *amounts})
        if labelled:
            table = read_with_outcomes(source, wanted, self.labels.target, settings)
        else:
            table = read_table(source, wanted, settings, keep_blank=True)
        needed = amounts | {column.name for column in self.features}
        needed |= {name for name in optional if match_column(name, table.frame.columns)}
        parser, problems = Parser(table, settings), Problems()
        columns = [self._with_conventions(column, table.separator) for column in self.columns if column.name in needed]
        values, notes = read_columns(parser, columns, problems, {*amounts, *filter(None, [settings.weight])})
        actual = np.full(len(values), UNLABELLED, dtype=np.int8)
        if labelled:
            with problems.collecting():
                target = find_column(self.labels.target, table.frame.columns, "data.target")
                actual = encode_target(table.frame[target], self.labels, parser.missing(target))
        problems.refuse_if_any()
        notes = [*table.notes, *notes, *payoff_gap_notes(values, self.payoff_columns)]
        rows = self.sample(actual, values, self.ids_of(parser))
        if labelled:
            rows, dropped = drop_unlabelled(rows, table.source)
            return rows, notes + dropped
        if blank := int(self.are_blank(values).sum()):
            notes.append(f"{blank:,} of the rows of {table.source} are blank in every feature, and are scored as such.")
        return rows, notes

    def to_json(self) -> dict[str, Any]:
        """The schema as plain values, whose names are the stored format."""
        stored = asdict(replace(self, text_models={}))
        del stored["text_models"]
        return stored

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Schema":
        """The schema that `to_json` gave."""
        columns = {
            key: [Column(**{**column, "reading": Reading(**column["reading"])}) for column in stored[key]]
            for key in ("columns", "derived")
        }
        profiles = {name: Profile.from_json(profile) for name, profile in stored["profiles"].items()}
        return cls(**{**stored, **columns, "labels": Labels(**stored["labels"]), "profiles": profiles})

    def _with_conventions(self, column: Column, separator: str | None) -> Column:
        """The column, with the training table's conventions where its own values showed none."""
        reading = column.reading
        if reading.day_first is None:
            reading = replace(reading, day_first=self.conventions.get("day_first"))
        # Programs change the separator and the decimal mark together.
        if reading.decimal is None and separator == self.conventions.get("separator"):
            reading = replace(reading, decimal=self.conventions.get("decimal"))
        return replace(column, reading=reading)


def drop_unlabelled(rows: Sample, source: str) -> tuple[Sample, list[str]]:
    """The rows that have a label, and a note on the others. If none has, an InputError is raised."""
    unlabelled = rows.actual == UNLABELLED
    if unlabelled.all():
        raise NoOutcomes(f"No row of {source} has a target. To score unlabelled rows, use `omnibus predict`.")
    if not unlabelled.any():
        return rows, []
    return rows.take(~unlabelled), [f"Dropped {unlabelled.sum():,} of the rows of {source}: their target is blank."]


def payoff_gap_notes(values: pd.DataFrame, payoff_columns: Mapping[str, tuple[str, float]]) -> list[str]:
    """A note for each payoff column that has gaps."""
    return [
        f"{name}: {values[name].isna().sum():,} gaps count as the median, {fill:,.6g}, in the payoffs."
        for name, fill in payoff_columns.values()
        if values[name].isna().any()
    ]
