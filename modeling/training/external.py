"""Adapt a classifier that was fitted elsewhere, on its own labels and features, to the engine's 0 and 1."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from ..dataset.load import with_profiles
from ..dataset.roles import to_evaluate
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..dataset.split import Fold
from ..dataset.target import UNLABELLED, Labels, choose_labels, encode_target
from ..dataset.typed_table import open_table, type_scored_table
from ..errors import InputError, listing
from ..execution.pool import Failure, Pool
from ..project.settings import Settings
from ..reading.from_arrays import paired_frame
from ..stats.arrays import Array
from .fitted import FittedModel
from .scoring import Scorer
from .search import search_grids
from .specs import check_entry

MUST_BE_FITTED = "The estimator must be fitted and have predict_proba. If it has none, use CalibratedClassifierCV."


class ExternalClassifier(ClassifierMixin, BaseEstimator):
    """`labels` are the estimator's own negative and positive class. `as_array` undoes our DataFrame."""

    classes_ = np.array([0, 1])

    def __init__(self, estimator: Any, labels: tuple[Any, Any], as_array: bool) -> None:
        self.estimator, self.labels, self.as_array = estimator, labels, as_array

    @classmethod
    def around(cls, estimator: Any, labels: Labels, features: Any) -> "ExternalClassifier":
        if not hasattr(estimator, "classes_"):
            raise InputError(MUST_BE_FITTED)
        return cls(estimator, own_labels(estimator, labels), not isinstance(features, pd.DataFrame))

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


def own_labels(estimator: Any, labels: Labels) -> tuple[Any, Any]:
    """The negative and the positive label, as the estimator's classes have them."""
    if not hasattr(estimator, "predict_proba"):
        raise InputError(MUST_BE_FITTED)
    if not hasattr(estimator, "classes_"):
        return 0, 1
    classes = list(estimator.classes_)
    encoded = list(encode_target(pd.Series(classes), labels, set()))
    if sorted(encoded) != [0, 1]:
        raise InputError(f"The estimator's classes are {listing(classes)}, but must be the target's two labels.")
    return classes[encoded.index(0)], classes[encoded.index(1)]


def labelled_rows(features: Any, target: Any, positive: Any) -> tuple[Labels, Sample]:
    """The target's labels, and the rows that have one, with their features as they were given."""
    frame, table, name = _as_table(features, target, with_columns=False)
    labels = choose_labels(table[name], name, None if positive is None else str(positive), set())
    actual = encode_target(table[name], labels, set())
    position = np.flatnonzero(actual != UNLABELLED)
    given = frame.iloc[position] if isinstance(features, pd.DataFrame) else np.asarray(features)[position]
    return labels, Sample(actual=actual[position], position=position, features=given)


def external_samples(
    testing: tuple[Any, Any], training: tuple[Any, Any] | None, settings: Settings
) -> tuple[Schema, Sample, Sample | None]:
    """Turn pairs of features and labels into samples, whose features stay as they were given.

    Returns:
        The schema of their columns, the test rows that have a label, and the training rows if there are any.
    """
    test_features, test_table, target = _as_table(*testing)
    settings = settings.changed(data={"target": target})
    if settings.split.is_nested:
        raise InputError("split.test: cross_validation trains models afresh. Use `train`, or leave it unset here.")
    if training is None:
        schema, test = _typed(test_table, settings)
        return schema, _with_given_features(test, test_features), None
    train_features, train_table, train_target = _as_table(*training)
    # The test rows' own labels settle the positive one. All columns are typed together, for the checks.
    labels = _typed(test_table, settings.changed(data={"segments": ()}))[0].labels
    both = pd.concat([test_table, train_table.rename(columns={train_target: target})], ignore_index=True)
    keep = (*settings.data.keep, *(settings.data.segments or ()))
    schema, rows = _typed(both, settings.changed(data={"positive": labels.positive, "segments": None, "keep": keep}))
    is_test = rows.position < len(test_table)
    test, train = rows.take(is_test), rows.take(~is_test)
    train = _with_given_features(replace(train, position=train.position - len(test_table)), train_features)
    return with_profiles(schema, train), _with_given_features(test, test_features), train


def cross_validated(model: FittedModel, rows: Sample, folds: Sequence[Fold], scorer: Scorer, pool: Pool) -> FittedModel:
    """The model with the out-of-fold scores of its clones. Its own estimator stays as it is."""
    scorer.check_rows(rows)
    spec = check_entry(model.name, {"model": model.estimator, "preprocessing": None}, rows.features, pool.seed)
    search = search_grids([spec], rows, folds, scorer, "full", pool)[model.name]
    if isinstance(search, Failure):
        raise InputError(f"The estimator cannot be fitted on the training rows: {search.reason}")
    return FittedModel.from_search(search, model.estimator)


def _as_table(features: Any, target: Any, with_columns: bool = True) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """The features as a DataFrame, that with the target beside it, and the target's name."""
    if np.ndim(features) != 2 or hasattr(features, "tocsr"):
        raise InputError("The features must be a DataFrame or a dense two-dimensional array.")
    if len(features) != len(target):
        raise InputError(f"The features have {len(features):,} rows, but the target has {len(target):,}.")
    if not isinstance(features, pd.DataFrame):
        features = pd.DataFrame(features, index=target.index if isinstance(target, pd.Series) else None)
    # A row number goes along, so that the target is put in the features' order and not the reverse.
    order = pd.Series(np.arange(len(features)), index=features.index)
    table, name, (row,) = paired_frame(target, {"(row)": order}, features if with_columns else None)
    return features, table.sort_values(row).drop(columns=row), name


def _typed(table: pd.DataFrame, settings: Settings) -> tuple[Schema, Sample]:
    schema, rows, _ = type_scored_table(open_table(table, settings), settings, score_columns=[])
    return schema, to_evaluate(rows, schema, settings)[0]


def _with_given_features(rows: Sample, features: pd.DataFrame) -> Sample:
    return replace(rows, features=features.iloc[rows.position].reset_index(drop=True))
