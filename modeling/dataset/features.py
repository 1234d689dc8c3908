"""From the user's typed columns to what the models are given."""

from dataclasses import dataclass, replace

import pandas as pd

from .columns import Column, feature_frame
from .sample import Sample
from .schema import Schema


@dataclass(frozen=True)
class FeatureMaker:
    """Turns a Sample's `values` into its `features`, in training and at scoring alike.

    Attributes:
        columns: The user's columns that it reads.
    """

    columns: list[Column]

    @classmethod
    def of(cls, schema: Schema) -> "FeatureMaker":
        return cls(schema.features)

    def __call__(self, values: pd.DataFrame) -> pd.DataFrame:
        return feature_frame(values, self.columns)

    def added_to(self, rows: Sample) -> Sample:
        return replace(rows, features=self(rows.values))
