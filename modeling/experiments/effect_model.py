"""The one form that every fitted learner has: a weighted sum of what some scikit-learn models predict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import block_diag
from sklearn.pipeline import Pipeline

from ..stats.arrays import Array
from ..training.preprocessing import positive_probability


@dataclass(frozen=True)
class EffectModel:
    """Each arm's effect is its `intercept` plus the parts' predictions times its column of `weights`.

    A classifier predicts the chance of class 1. It is saved as a dict of these fields, which loads without Omnibus.
    """

    parts: list[Any]
    weights: Array
    intercept: Array

    @classmethod
    def constant(cls, effects: Array) -> "EffectModel":
        return cls([], np.zeros((0, len(effects))), effects)

    @classmethod
    def by_arm(cls, parts: Sequence[Sequence[tuple[Any, float]]]) -> "EffectModel":
        """From each arm's own parts, each with its weight."""
        weights = block_diag(*(np.array([[weight] for _, weight in own]) for own in parts))
        return cls([part for own in parts for part, _ in own], weights, np.zeros(len(parts)))

    @classmethod
    def sum_of(cls, models: Sequence["EffectModel"], weights: Array) -> "EffectModel":
        used = [(model, weight) for model, weight in zip(models, weights, strict=True) if weight]
        return cls(
            [part for model, _ in used for part in model.parts],
            np.vstack([weight * model.weights for model, weight in used]),
            np.sum([weight * model.intercept for model, weight in used], axis=0),
        )

    def after(self, preprocessing: Any) -> "EffectModel":
        """The model that applies this fitted preprocessing first."""
        parts = [Pipeline([("preprocessing", preprocessing), ("model", part)]) for part in self.parts]
        return EffectModel(parts, self.weights, self.intercept)

    def predict(self, features: Any) -> Array:
        """A row for each of the features', and a column for each arm but the control."""
        effects = np.tile(self.intercept, (features.shape[0], 1))
        for part, weights in zip(self.parts, self.weights, strict=True):
            output = positive_probability(part, features) if hasattr(part, "predict_proba") else part.predict(features)
            effects += np.outer(output, weights)
        if not np.isfinite(effects).all():
            raise ValueError("it predicted values that are missing or infinite")
        return np.asarray(np.clip(effects, -1, 1))


def saved_scores(saved: Any, features: Any) -> Array:
    """What the contents of any model.joblib give: a classifier's probabilities, or a learner's effects."""
    return EffectModel(**saved).predict(features) if isinstance(saved, dict) else positive_probability(saved, features)
