"""A fitted model as a validator needs it: its preprocessing, its parts and their weights, and every parameter."""

import re
from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from ..training.constraints import MONOTONIC
from ..training.logit_sum import logit_sum_of, members_of
from ..training.stopping import can_stop_early

STEPS_IN_WORDS = {
    "StandardScaler": "Scaled to a mean of 0 and a standard deviation of 1.",
    "QuantileTransformer": "Each value becomes its rank among the training rows.",
    "SplineTransformer": "Spread over smooth curves.",
    "OneHotEncoder": "Each level of the training rows gets a column, as does a gap.",
    "OrdinalEncoder": "Each level of the training rows gets a number, as does a gap.",
    "TargetEncoder": "Each level, and a gap, becomes its rate of the outcome, as learnt from other folds.",
}
LONGEST_VALUE = 2000


def recipe_of(estimator: Any) -> dict[str, Any]:
    """Its `preprocessing`, and then either its `kind` and `parameters`, or the `members` that it sums."""
    preprocessing: list[dict[str, Any]] = []
    while isinstance(estimator, Pipeline):
        preprocessing += [part for _, step in estimator.steps[:-1] for part in _parts(step)]
        estimator = estimator[-1]
    own: dict[str, Any] = {"preprocessing": preprocessing, "members": [], "is_like_the_first": False}
    if not (members := members_of(estimator)):
        trees = int(estimator.n_iter_) if getattr(estimator, "do_early_stopping_", False) else None
        # Boosting that was given its number of trees learns from all of its rows.
        own["may_have_stopped"] = getattr(estimator, "do_early_stopping_", can_stop_early(estimator))
        return own | {"kind": type(estimator).__name__, "parameters": _parameters(estimator), "trees": trees}
    total = logit_sum_of(estimator)
    recipes = [{"name": name, "weight": total.weights[name], **recipe_of(member)} for name, member in members]
    own["may_have_stopped"] = any(member["may_have_stopped"] for member in recipes)
    first, *others = recipes
    shown = [first, *(_without_repeats(other, first) for other in others)]
    return own | {"members": shown, "intercept": total.intercept, "floor": total.floor}


def _without_repeats(member: dict[str, Any], first: dict[str, Any]) -> dict[str, Any]:
    """The fits of an average differ only in their seeds."""
    if member["preprocessing"] or member["members"] or member["kind"] != first.get("kind"):
        return member
    own = {key: text for key, text in member["parameters"].items() if text != first["parameters"].get(key)}
    return member | {"parameters": own, "is_like_the_first": True}


def _parts(step: Any) -> Iterator[dict[str, Any]]:
    """The sets of columns that are treated alike, each with its steps. No columns stands for all."""
    if not isinstance(step, ColumnTransformer):
        if step not in (None, "passthrough"):
            yield {"columns": [], "steps": [_step(step)]}
        return
    for _, part, columns in step.transformers_:
        names = [str(name) for name in np.atleast_1d(columns)]
        if names:
            steps = [own for _, own in part.steps] if isinstance(part, Pipeline) else [part]
            yield {"columns": names, "steps": [_step(own) for own in steps]}


def _step(step: Any) -> dict[str, str]:
    kind = type(step).__name__
    in_words = STEPS_IN_WORDS.get(kind, "")
    if kind == "SimpleImputer" and step.strategy in ("mean", "median"):
        marked = ", and is marked in a column of its own" if step.add_indicator else ""
        in_words = f"A gap takes the {step.strategy} of the training rows{marked}."
    if hasattr(step, "categories"):
        # The levels are the table's values, which a report does not list.
        step = copy(step)
        step.categories = "auto"
    try:
        return {"in_words": in_words, "call": _text(step)}
    except AttributeError:
        return {"in_words": in_words, "call": kind}


def _parameters(estimator: Any) -> dict[str, str]:
    try:
        parameters = estimator.get_params()
    except AttributeError:
        # A model from an earlier scikit-learn lacks the parameters that came later.
        parameters = {key: value for key, value in vars(estimator).items() if "_" not in (key[0], key[-1])}
    columns = getattr(estimator, "feature_names_in_", ())
    for key in MONOTONIC:
        if isinstance(signs := parameters.get(key), tuple) and len(signs) == len(columns):
            parameters[key] = {str(name): sign for name, sign in zip(columns, signs, strict=True) if sign}
    texts = {key: _text(value) for key, value in parameters.items()}
    return {key: text for key, text in texts.items() if text != "'deprecated'"}


def _text(value: Any) -> str:
    """As it would be typed, without the addresses in memory that would differ from run to run."""
    plain = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(repr(plain).split()))
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}…"
