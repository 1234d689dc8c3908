"""From the user's typed columns to what the models are given."""

from dataclasses import dataclass, field, replace

import pandas as pd

from .columns import DATE, Column, feature_frame
from .derive import Derive, derived_features, typed_table
from .sample import Sample
from .schema import Schema


@dataclass(frozen=True)
class FeatureMaker:
    """Turns a Sample's `values` into its `features`, in training and at scoring alike.

    Attributes:
        columns: The user's columns that it reads.
        derive, derived: DERIVE_FEATURES, and the columns that it made in training.
    """

    columns: list[Column]
    derive: Derive | None = None
    derived: list[Column] = field(default_factory=list)

    @classmethod
    def of(cls, schema: Schema, derive: Derive | None = None) -> "FeatureMaker":
        return cls(schema.features, derive, schema.derived)

    def __call__(self, values: pd.DataFrame) -> pd.DataFrame:
        if self.derive is None:
            return feature_frame(values, self.columns)
        made = derived_features(self.derive, typed_table(values, self.columns), self.derived)
        # A date that it replaces is taken apart as the given one would be.
        dates = {column.name: made.pop(column.name).to_numpy() for column in self.derived if column.kind == DATE}
        features = feature_frame(values.assign(**dates), self.columns)
        features[list(made)] = made
        return features

    def added_to(self, rows: Sample) -> Sample:
        return replace(rows, features=self(rows.values))
