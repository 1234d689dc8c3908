"""A rule of thumb as a scikit-learn estimator: the bar that a real model has to clear."""

from collections.abc import Iterator
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import entr
from sklearn.base import BaseEstimator, ClassifierMixin

DIRECTIONS = ("below", "above", "is", "is not")


class HeuristicClassifier(ClassifierMixin, BaseEstimator):
    """Flag rows by one column, as in "activity below 3 means churn".

    `direction` is "below" or "above" for numbers (both strict), or "is" or "is not" for the category
    or number that `threshold` names. Whatever is left unset is learnt: the rule whose two sides have the
    lowest log loss on the training rows. A missing value is never flagged. Each side of the rule
    is predicted its own training rate.
    """

    # What this model's entry in MODEL_TRAINING_DICT gets unless it says otherwise.
    entry_defaults: ClassVar[dict[str, Any]] = {"preprocessing": None, "baseline": True}

    def __init__(
        self, column: str | None = None, direction: str | None = None, threshold: float | str | None = None
    ) -> None:
        self.column = column
        self.direction = direction
        self.threshold = threshold

    def check_features(self, features: pd.DataFrame) -> None:
        """Raise ValueError if the stated rule cannot apply to this table. Called before any training."""
        if self.direction not in (None, *DIRECTIONS):
            raise ValueError(f"direction is {self.direction!r}; use one of {', '.join(DIRECTIONS)}.")
        if not self._columns(features):
            names = ", ".join(map(str, features.columns[:30]))
            raise ValueError(f"column {self.column!r} is not a feature. The features are: {names}.")
        if not any(True for name in self._columns(features) for _ in self._rules(features[name])):
            raise ValueError(
                f"no rule fits column={self.column!r}, direction={self.direction!r} and "
                f"threshold={self.threshold!r}. Numbers take any direction and a number; "
                "categories take 'is' or 'is not' and one of the column's categories."
            )

    def fit(self, X: pd.DataFrame, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        features = pd.DataFrame(X)
        self.check_features(features)
        self.classes_, actual = np.unique(y, return_inverse=True)
        weights = np.ones(len(actual)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
        total, positives, rate = weights.sum(), weights @ actual, np.average(actual, weights=weights)
        best = (True, np.inf)
        for name in self._columns(features):
            by_value = [_weigh_values(features[name], counted) for counted in (weights, weights * actual)]
            for direction, thresholds in self._rules(features[name]):
                rows, hits = (_weigh_flagged(sums, direction, thresholds) for sums in by_value)
                loss = _log_loss(hits, rows) + _log_loss(positives - hits, total - rows)
                # A rule should flag the riskier side, so its mirror image comes second.
                backwards = hits <= rows * rate
                pick = np.lexsort((loss, backwards))[0]
                if (backwards[pick], loss[pick]) < best:
                    best = (backwards[pick], loss[pick])
                    self.column_, self.direction_, self.threshold_ = name, direction, thresholds[pick]
        flagged = self.flag(features)
        sides = (~flagged, flagged)
        self.rates_ = np.array([np.average(actual, weights=weights * side) if side.any() else rate for side in sides])
        return self

    def flag(self, X: pd.DataFrame) -> NDArray[np.bool_]:
        """Which rows the rule picks."""
        values = pd.DataFrame(X)[self.column_]
        if self.direction_ in ("below", "above"):
            picked = values < self.threshold_ if self.direction_ == "below" else values > self.threshold_
        else:
            picked = values.isin([self.threshold_]) == (self.direction_ == "is")
        return np.asarray(picked & values.notna(), dtype=bool)

    def predict_proba(self, X: pd.DataFrame) -> NDArray[np.float64]:
        rate = self.rates_[self.flag(X).astype(int)]
        return np.column_stack([1 - rate, rate])

    def predict(self, X: pd.DataFrame) -> NDArray[Any]:
        return np.asarray(self.classes_[(self.predict_proba(X)[:, 1] >= 0.5).astype(int)])

    def describe(self) -> str:
        """The fitted rule in words, for the report."""
        verb = f"is {self.direction_}" if self.direction_ in ("below", "above") else self.direction_
        value = f"{self.threshold_:,.10g}" if isinstance(self.threshold_, Real) else self.threshold_
        return f"{self.column_} {verb} {value}"

    def _columns(self, features: pd.DataFrame) -> list[Any]:
        names = sorted(features.columns, key=_plain)
        if self.column is None:
            # A text's score comes from a model, and so is no rule of thumb.
            return [name for name in names if not str(name).endswith(" (text score)")]
        return [name for name in names if _plain(name) == _plain(self.column)]

    def _rules(self, values: pd.Series) -> Iterator[tuple[str, NDArray[Any]]]:
        """Each direction that suits this column, with the thresholds to try."""
        seen = np.asarray(values.dropna().unique())
        if not pd.api.types.is_numeric_dtype(values):
            directions: tuple[str, ...] = DIRECTIONS[2:]
            if self.threshold is not None:
                known = np.asarray(values.astype("category").cat.categories)
                seen = known[[_plain(level) == _plain(self.threshold) for level in known]]
        elif isinstance(self.threshold, str):
            return
        else:
            directions = DIRECTIONS if self.direction else DIRECTIONS[:2]
            seen = np.sort(seen) if self.threshold is None else np.array([self.threshold])
        for direction in directions:
            if len(seen) and self.direction in (None, direction):
                yield direction, seen


def _plain(text: object) -> str:
    return " ".join(str(text).split()).casefold()


def _weigh_values(values: pd.Series, weights: NDArray[Any]) -> pd.Series:
    return pd.Series(weights, index=values.index).groupby(values, observed=True).sum()


def _weigh_flagged(by_value: pd.Series, direction: str, thresholds: NDArray[Any]) -> NDArray[Any]:
    """The weight of the rows that each threshold would flag."""
    if direction in ("below", "above"):
        up_to = np.append(0, by_value.cumsum())
        if direction == "below":
            return np.asarray(up_to[np.searchsorted(by_value.index, thresholds, side="left")])
        return np.asarray(up_to[-1] - up_to[np.searchsorted(by_value.index, thresholds, side="right")])
    weight_of = by_value.to_dict()
    equal = np.array([weight_of.get(level, 0) for level in thresholds])
    return np.asarray(equal if direction == "is" else by_value.sum() - equal)


def _log_loss(hits: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    """The summed log loss of giving `rows` rows their own rate."""
    rate = np.clip(hits / np.maximum(rows, 1e-9), 0, 1)
    return np.asarray(rows * (entr(rate) + entr(1 - rate)))
