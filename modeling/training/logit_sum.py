"""Fitted models combined on the logit, from scikit-learn's parts alone, so that the result loads without Omnibus."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.ensemble import StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ..dataset.sample import Sample, take_rows
from ..stats.arrays import PROBABILITY_FLOOR, Array, logits

# The precision of a normal prior on each weight, around the weights' mean: a standard deviation of about 0.2.
SHRINKAGE = 20.0


@dataclass(frozen=True)
class LogitSum:
    """A logit that is the intercept plus the weighted sum of the members' logits.

    Attributes:
        weights: Each member's name and weight.
        floor: How near to 0 and 1 a member's probability may come.
    """

    weights: dict[str, float]
    intercept: float = 0.0
    floor: float = PROBABILITY_FLOOR

    @property
    def used(self) -> list[str]:
        """The members that count. One is kept even if none does, so that there is something to predict with."""
        return [name for name, weight in self.weights.items() if weight] or list(self.weights)[:1]

    def __call__(self, scores: Mapping[str, Array]) -> Array:
        """The probabilities that follow from the members' own."""
        terms = (self.weights[name] * logits(scores[name], self.floor) for name in self.used)
        return np.asarray(expit(self.intercept + sum(terms)))

    def as_classifier(self, members: Mapping[str, Any], rows: Sample) -> Any:
        """A fitted classifier that applies the sum.

        Args:
            members: Fitted classifiers of the classes 0 and 1, by name.
            rows: Rows of both classes that the members can predict. Nothing is learnt from them.
        """
        steps = make_pipeline(
            FunctionTransformer(np.clip, kw_args={"a_min": self.floor, "a_max": 1 - self.floor}),
            FunctionTransformer(logit),
            LogisticRegression(),
        ).fit(np.repeat([[0.25], [0.75]], len(self.used), axis=1), [0, 1])
        steps[-1].coef_ = np.array([[self.weights[name] for name in self.used]], dtype=float)
        steps[-1].intercept_ = np.array([self.intercept])
        # scikit-learn refuses a name that has two underscores in a row, or is one of its own parameters.
        named = [(re.sub("_+", "_", f"{number}_{name}"), members[name]) for number, name in enumerate(self.used)]
        stack = StackingClassifier(named, FrozenEstimator(steps), cv="prefit", stack_method="predict_proba")
        one_of_each = one_of_each_class(rows)
        return stack.fit(take_rows(rows.features, one_of_each), rows.actual[one_of_each])


def one_of_each_class(rows: Sample) -> Array:
    """The positions of a negative and a positive row, which are all that `LogitSum.as_classifier` needs."""
    return np.array([rows.actual.argmin(), rows.actual.argmax()])


def members_of(estimator: Any) -> list[tuple[str, Any]]:
    """The names and fitted members of a classifier that `LogitSum.as_classifier` made. Any other has none."""
    if not (isinstance(estimator, StackingClassifier) and isinstance(estimator.final_estimator, FrozenEstimator)):
        return []
    return [(name.partition("_")[2], member) for name, member in estimator.estimators]


def logit_sum_of(estimator: Any) -> LogitSum:
    """The sum that a classifier with members applies."""
    clipping, _, regression = (step for _, step in estimator.final_estimator.estimator.steps)
    weights = dict(zip(dict(members_of(estimator)), regression.coef_[0].tolist(), strict=True))
    return LogitSum(weights, float(regression.intercept_[0]), clipping.kw_args["a_min"])


def logit_floor(rate: float) -> float:
    """A forest's exact 0 must not outvote every other member. The rarer a class, the smaller a chance can truly be."""
    return max(PROBABILITY_FLOOR, min(rate, 1 - rate) / 1000)


def fit_logit_sum(scores: Mapping[str, Array], actual: Array, weights: Array | None, floor: float) -> LogitSum:
    """Stack the members' scores: logistic regression on their logits, with no negative weight.

    It minimises Σ log loss + SHRINKAGE / 2 × Σ (w − mean w)². The penalty pulls the weights towards each other, not
    towards 0, so their sum and the intercept are free to calibrate. With no rows, the weights are equal.
    """
    equal = np.full(len(scores), 1 / len(scores))
    if not len(actual):
        return LogitSum(dict(zip(scores, equal.tolist(), strict=True)), 0.0, floor)
    inputs = np.column_stack([logits(own, floor) for own in scores.values()])
    shares = np.full(len(actual), 1 / len(actual)) if weights is None else weights / weights.sum()
    # Uneven weights hold the evidence of fewer rows: 1 / Σ share² (Kish).
    penalty = SHRINKAGE * float(shares @ shares)

    def objective(point: Array) -> tuple[float, Array]:
        intercept, own = point[0], point[1:]
        blended, spread = intercept + inputs @ own, own - own.mean()
        loss = shares @ (np.logaddexp(0, blended) - actual * blended) + penalty / 2 * spread @ spread
        errors = shares * (expit(blended) - actual)
        return float(loss), np.r_[errors.sum(), errors @ inputs + penalty * spread]

    bounds = [(None, None)] + [(0, None)] * len(equal)
    precision = {"ftol": 1e-13, "gtol": 1e-9}
    best = minimize(objective, np.r_[0, equal], jac=True, method="L-BFGS-B", bounds=bounds, options=precision).x
    return LogitSum(dict(zip(scores, best[1:].tolist(), strict=True)), float(best[0]), floor)


def sole_member(model: Any) -> Any:
    """The model itself or, if a LogitSum has only corrected it, the model inside."""
    is_corrected = isinstance(model, StackingClassifier) and len(model.estimators) == 1 and model.cv == "prefit"
    return model.estimators_[0] if is_corrected else model
