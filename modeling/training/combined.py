"""Fitted models combined on the logit, from scikit-learn's parts alone, so that the result loads without Omnibus."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.ensemble import StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ..dataset.sample import Sample
from ..stats.arrays import PROBABILITY_FLOOR
from .preprocessing import take_features


def on_logits(members: Mapping[str, Any], weights: Sequence[float], intercept: float, rows: Sample) -> Any:
    """A fitted classifier whose logit is the intercept plus the weighted sum of its members' logits.

    Args:
        members: Fitted classifiers of the classes 0 and 1, by name.
        weights: One for each member.
        intercept: What is added to the logit.
        rows: Rows of both classes that the members can predict. Nothing is learnt from them.
    """
    formula = make_pipeline(
        FunctionTransformer(np.clip, kw_args={"a_min": PROBABILITY_FLOOR, "a_max": 1 - PROBABILITY_FLOOR}),
        FunctionTransformer(logit),
        LogisticRegression(),
    ).fit(np.repeat([[0.25], [0.75]], len(members), axis=1), [0, 1])
    formula[-1].coef_, formula[-1].intercept_ = np.array([weights], dtype=float), np.array([intercept])
    stack = StackingClassifier(
        list(members.items()), FrozenEstimator(formula), cv="prefit", stack_method="predict_proba"
    )
    one_of_each = np.array([rows.actual.argmin(), rows.actual.argmax()])
    return stack.fit(take_features(rows.features, one_of_each), rows.actual[one_of_each])


def sole_member(model: Any) -> Any:
    """The model itself or, if `on_logits` has only corrected it, the model inside."""
    is_corrected = isinstance(model, StackingClassifier) and len(model.estimators) == 1 and model.cv == "prefit"
    return model.estimators_[0] if is_corrected else model
