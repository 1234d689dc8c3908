"""Adapt a classifier that was fitted elsewhere, on its own labels and features, to the engine's 0 and 1."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from ..dataset.load import with_roles
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..dataset.target import Labels, encode_target
from ..dataset.typed import open_table, type_scored_table
from ..errors import InputError, listing
from ..project.settings import Settings
from ..reading.paired import paired_frame
from ..stats.arrays import Array


class Foreign(ClassifierMixin, BaseEstimator):
    """`labels` are the estimator's own negative and positive class. `as_array` undoes our DataFrame."""

    classes_ = np.array([0, 1])

    def __init__(self, estimator: Any, labels: tuple[Any, Any], as_array: bool) -> None:
        self.estimator, self.labels, self.as_array = estimator, labels, as_array

    @classmethod
    def around(cls, estimator: Any, labels: Labels, features: Any) -> "Foreign":
        if not (hasattr(estimator, "predict_proba") and hasattr(estimator, "classes_")):
            raise InputError(
                "The estimator must be fitted and have predict_proba. If it has none, use CalibratedClassifierCV."
            )
        classes = list(estimator.classes_)
        encoded = list(encode_target(pd.Series(classes), labels, set()))
        if sorted(encoded) != [0, 1]:
            raise InputError(f"The estimator's classes are {listing(classes)}, but must be the target's two labels.")
        return cls(
            estimator, (classes[encoded.index(0)], classes[encoded.index(1)]), not isinstance(features, pd.DataFrame)
        )

    def fit(self, features: pd.DataFrame, actual: Array) -> Self:
        self.estimator.fit(self._own(features), np.asarray(self.labels)[actual])
        return self

    def predict_proba(self, features: pd.DataFrame) -> Array:
        columns = [list(self.estimator.classes_).index(label) for label in self.labels]
        return np.asarray(self.estimator.predict_proba(self._own(features))[:, columns])

    def predict(self, features: pd.DataFrame) -> Array:
        return np.asarray(self.estimator.predict(self._own(features)) == self.labels[1], dtype=int)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self.estimator, "classes_")

    def _own(self, features: pd.DataFrame) -> Any:
        return features.to_numpy() if self.as_array else features


def labelled_rows(features: Any, target: Any, settings: Settings) -> tuple[Schema, Sample, pd.DataFrame]:
    """The rows that have a label, typed for segments and payoffs, and their features as they were given."""
    if np.ndim(features) != 2 or hasattr(features, "tocsr"):
        raise InputError("The features must be a DataFrame or a dense two-dimensional array.")
    table = (
        features
        if isinstance(features, pd.DataFrame)
        else pd.DataFrame(features, index=getattr(target, "index", None) if isinstance(target, pd.Series) else None)
    )
    if len(table) != len(target):
        raise InputError(f"The features have {len(table):,} rows, but the target has {len(target):,}.")
    # A nameless row number leads, so that the target is paired to the features' order and not the reverse.
    order = pd.Series(np.arange(len(table)), index=table.index)
    frame, name, (row,) = paired_frame(target, {"(row)": order}, table)
    frame = frame.sort_values(row).drop(columns=row)
    settings = settings.model_copy(update={"data": settings.data.model_copy(update={"target": name})})
    schema, rows, _ = type_scored_table(open_table(frame, settings), settings, score_columns=[])
    return schema, with_roles(rows, schema, settings), table.iloc[rows.position].reset_index(drop=True)
