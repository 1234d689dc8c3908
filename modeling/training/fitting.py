"""Fit a pipeline's two steps on a Sample, heeding its weights and keeping its groups whole."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from ..dataset.sample import Sample
from ..dataset.split import group_folds, is_usable
from .constraints import place_constraints
from .logit_sum import LogitSum
from .preprocessing import ENCODER_TAKES_SPLITS, encode_by_folds
from .stopping import fit_trees, fit_until_no_gain, own_stopping_fold

INNER_FOLDS = 5
SEED_NAMES = ("random_state", "random_seed")


@dataclass(frozen=True)
class FitOptions:
    """How a model is fitted, as the keys of the same names in its entry say."""

    stop_early: bool = False
    average_of: int = 1
    most_rows: int | None = None

    def sample_size(self, model: Any) -> int | None:
        """The most rows to give the model. A forest gets all, since each of its trees draws its own."""
        draws_its_own = getattr(model, "bootstrap", False) and getattr(model, "max_samples", 0) is None
        return None if draws_its_own else self.most_rows


def at_most(rows: Sample, size: int | None, seed: int) -> Sample:
    return rows.at_most(size, seed) if size and len(rows) > size else rows


def fit_pipeline(pipeline: Pipeline, rows: Sample, seed: int, fit_options: FitOptions) -> Pipeline:
    """Fit the steps "preprocessing" and "model", and return the fitted pipeline."""
    preprocessing = pipeline["preprocessing"]
    if fit_options.average_of == 1:
        rows = at_most(rows, fit_options.sample_size(pipeline["model"]), seed)
    model = fit_model(pipeline["model"], fit_preprocessing(preprocessing, rows, seed), seed, fit_options)
    return Pipeline([("preprocessing", preprocessing), ("model", model)])


def fit_preprocessing(preprocessing: Any, rows: Sample, seed: int) -> Sample:
    """Fit the preprocessing, and return the rows as the model should learn from them."""
    with _inner_folds_by_group(preprocessing, rows, seed):
        # A Pipeline knows "passthrough", and transformers that have no fit_transform.
        features = Pipeline([("preprocessing", preprocessing)]).fit_transform(rows.features, rows.actual)
    if rows.groups is not None and rows.sampling.units > 1:
        folds = group_folds(rows.actual, rows.groups, INNER_FOLDS, seed)
        features = encode_by_folds(preprocessing, rows, features, folds)
    return replace(rows, features=features)


def fit_model(model: Any, rows: Sample, seed: int, fit_options: FitOptions) -> Any:
    """Fit the model on preprocessed rows, and return it or, with `average_of`, the mean logit of several fits."""
    if fit_options.average_of == 1:
        return _fit_once(model, rows, seed, fit_options)
    fits = {
        f"fit {number + 1}": _fit_once(_reseeded(model, number), rows, (seed + number) % 2**32, fit_options)
        for number in range(fit_options.average_of)
    }
    return LogitSum(dict.fromkeys(fits, 1 / len(fits))).as_classifier(fits, rows)


def _reseeded(model: Any, offset: int) -> Any:
    """A clone of the model, with the offset added to each of its seeds."""
    fresh = clone(model)
    seeds = {key: value for key, value in fresh.get_params().items() if key.rpartition("__")[2] in SEED_NAMES}
    fresh.set_params(**{key: (value + offset) % 2**32 for key, value in seeds.items() if isinstance(value, int)})
    return fresh


def _fit_once(model: Any, rows: Sample, seed: int, fit_options: FitOptions) -> Any:
    """Fit the model, heeding the rows' weights.

    One that takes no weights is corrected afterwards if they depend on the class alone: weighting the positives
    k times as much as the negatives adds ln k to the true logit (King and Zeng 2001).
    """
    place_constraints(model, rows.features)
    if size := fit_options.sample_size(model):
        rows = at_most(rows, size, seed)
    elif fit_options.most_rows and len(rows) > fit_options.most_rows:
        model.set_params(max_samples=fit_options.most_rows)
    parameter = weight_parameter(model)
    options: dict[str, Any] = {}
    if rows.weights is not None and parameter:
        # A mean of 1 keeps penalties at their usual strength, and single precision makes the weights' scale moot.
        rows = replace(rows, weights=(rows.weights / rows.weights.mean()).astype(np.float32).astype(float))
        options = dict.fromkeys([parameter, *_steps_that_ask_for_weights(model)], rows.weights)
    if fit_options.stop_early:
        model = fit_until_no_gain(model, rows if parameter else replace(rows, weights=None), seed)
    elif fold := own_stopping_fold(model, rows, seed):
        fit_trees(model, rows, fold)
    else:
        # With routing on, scikit-learn would refuse weights that are addressed to a step.
        routing = config_context(enable_metadata_routing=False) if parameter and options else nullcontext()
        if rows.groups is not None and has_fit_parameter(model, "groups"):
            options["groups"] = rows.groups
        with _inner_folds_by_group(model, rows, seed), routing:
            model.fit(rows.features, rows.actual, **options)
    ratio = None if parameter else class_weight_ratio(rows)
    if ratio is None:
        return model
    return LogitSum({"unweighted": 1.0}, float(np.log(ratio))).as_classifier({"unweighted": model}, rows)


def weight_parameter(model: Any) -> str | None:
    """The argument of `fit` through which the model takes weights, if it does."""
    if not hasattr(model, "steps"):
        return "sample_weight" if has_fit_parameter(model, "sample_weight") else None
    name, last = model.steps[-1]
    inner = None if _resamples(model) else weight_parameter(last)
    return inner and f"{name}__{inner}"


def _steps_that_ask_for_weights(model: Any) -> list[str]:
    """With metadata routing on, the arguments of a pipeline's `fit` for the steps that request the weights."""
    if not get_config()["enable_metadata_routing"]:
        return []
    return [
        f"{name}__sample_weight"
        for name, step in getattr(model, "steps", ())
        if hasattr(step, "fit")
        and has_fit_parameter(step, "sample_weight")
        and get_routing_for_object(step).consumes("fit", ["sample_weight"])
    ]


def class_weight_ratio(rows: Sample) -> float | None:
    """A positive's weight over a negative's, if the weights depend on the class alone."""
    if rows.weights is None:
        return None
    positive, negative = np.unique(rows.weights[rows.actual == 1]), np.unique(rows.weights[rows.actual == 0])
    return float(positive[0] / negative[0]) if len(positive) == len(negative) == 1 else None


def _resamples(pipeline: Any) -> bool:
    """Whether a step adds or drops rows, as imbalanced-learn's do, after which no row is where it was."""
    return any(hasattr(step, "fit_resample") for _, step in pipeline.steps)


@contextmanager
def _inner_folds_by_group(estimator: Any, rows: Sample, seed: int) -> Iterator[None]:
    """For one fit, give folds of whole groups to each part that would draw its own, such as CalibratedClassifierCV."""
    originals = []
    if rows.groups is not None:
        for part in _cross_validating_parts(estimator):
            folds = group_folds(rows.actual, rows.groups, part.cv or INNER_FOLDS, seed)
            if all(is_usable(fold, rows.actual) for fold in folds):
                originals.append((part, part.cv))
                part.cv = [(fold.fit, fold.held_out) for fold in folds]
    try:
        yield
    finally:
        for part, cv in originals:
            part.cv = cv


def _cross_validating_parts(estimator: Any) -> Iterator[Any]:
    """The parts that are given all the rows, and whose `cv` is a number of folds or unset."""
    if hasattr(estimator, "steps"):
        if not _resamples(estimator):
            for _, step in estimator.steps:
                yield from _cross_validating_parts(step)
    elif isinstance(estimator, ColumnTransformer):
        for _, part, _ in estimator.transformers:
            yield from _cross_validating_parts(part)
    elif hasattr(estimator, "cv") and isinstance(estimator.cv, int | None) and _takes_splits(estimator):
        yield estimator


def _takes_splits(estimator: Any) -> bool:
    """scikit-learn's `cv` may be a list of splits, but its TargetEncoder's only from version 1.9."""
    if isinstance(estimator, TargetEncoder):
        return ENCODER_TAKES_SPLITS
    return bool(type(estimator).__module__.startswith("sklearn"))
