"""All that training learnt about a table's form, so that later tables are read the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..project.settings import DataSettings
from ..reading.parse import Parser
from ..reading.read import Source, read_table
from ..reading.text import find_column, match_column
from .bins import Bins
from .columns import CATEGORY, Column, read_columns, unseen_categories
from .drift import Profile
from .sample import Sample
from .target import UNLABELLED, Labels, encode_target


@dataclass(frozen=True)
class Schema:
    columns: list[Column]
    labels: Labels
    id: str | None = None
    group: str | None = None
    habits: dict[str, Any] = field(default_factory=dict)
    # Each payoff column, as the settings name it: its name in the table, and what fills its gaps.
    payoff_columns: dict[str, tuple[str, float]] = field(default_factory=dict)
    profiles: dict[str, Profile] = field(default_factory=dict)

    @property
    def features(self) -> list[Column]:
        return [column for column in self.columns if column.features]

    def read(
        self, source: Source, settings: DataSettings, *, labelled: bool, optional: Sequence[str] = ()
    ) -> tuple[Sample, list[str]]:
        """Read another table of this form, with notes for the user. The `optional` columns come if present."""
        needed = {column.name for column in self.features} | {name for name, _ in self.payoff_columns.values()}
        table = read_table(source, sorted(needed), settings)
        needed |= {name for name in optional if match_column(name, table.frame.columns)}
        parser = Parser(table, settings, self.habits)
        values, notes = read_columns(parser, [column for column in self.columns if column.name in needed])
        notes = [*table.notes, *notes, *payoff_gap_notes(values, self.payoff_columns)]
        notes += unseen_categories(values, {c.name: c.levels for c in self.features if c.kind == CATEGORY})
        id_column = self.id and match_column(self.id, table.frame.columns)
        ids = parser.identifiers(id_column).to_frame(self.id) if id_column else None
        unlabelled = np.full(len(values), UNLABELLED, dtype=np.int8)
        rows = Sample(actual=unlabelled, position=np.arange(len(values)), values=values, ids=ids)
        if not labelled:
            return rows, notes
        target = find_column(self.labels.target, table.frame.columns, "data.target")
        actual = encode_target(table.frame[target], self.labels, parser.missing)
        rows, dropped = drop_unlabelled(replace(rows, actual=actual), table.source)
        return rows, notes + dropped

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Schema":
        profiles = {
            name: Profile(Bins(**profile["bins"]), profile["counts"], profile["weight"])
            for name, profile in stored["profiles"].items()
        }
        columns = [Column(**column) for column in stored["columns"]]
        return cls(**{**stored, "columns": columns, "labels": Labels(**stored["labels"]), "profiles": profiles})


def drop_unlabelled(rows: Sample, source: str) -> tuple[Sample, list[str]]:
    unlabelled = rows.actual == UNLABELLED
    if unlabelled.all():
        raise InputError(f"No row of {source} has a target. To score unlabelled rows, use `omnibus predict`.")
    if not unlabelled.any():
        return rows, []
    return rows.take(~unlabelled), [f"Dropped {unlabelled.sum():,} of the rows of {source}: their target is blank."]


def payoff_gap_notes(values: pd.DataFrame, payoff_columns: Mapping[str, tuple[str, float]]) -> list[str]:
    return [
        f"{name}: {values[name].isna().sum():,} gaps count as the median, {fill:,.6g}, in the payoffs."
        for name, fill in payoff_columns.values()
        if values[name].isna().any()
    ]
