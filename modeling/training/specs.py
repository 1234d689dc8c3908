"""Check MODEL_TRAINING_DICT against the table before anything is fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import ParameterGrid, ParameterSampler
from sklearn.pipeline import Pipeline

from ..errors import InputError, describe_error, suggest
from ..execution.fingerprint import fingerprint
from .preprocessing import KINDS, build_pipeline

ENTRY_KEYS = ("model", "param_grid", "iterations", "preprocessing", "baseline")
DEFAULT_ITERATIONS = 15


@dataclass(frozen=True)
class ModelSpec:
    """One checked entry of MODEL_TRAINING_DICT: all that its fits depend on, other than their rows.

    Attributes:
        pipeline: The steps "preprocessing" and "model", not yet fitted.
        grids, candidates: The parameters that may be tried, and those that are.
        built_in: Whether its preprocessing is one of ours, and untuned.
    """

    name: str
    pipeline: Pipeline
    grids: list[dict[str, Any]]
    candidates: list[dict[str, Any]]
    baseline: bool
    built_in: bool
    seed: int

    @property
    def shares_preprocessing(self) -> bool:
        """Whether all its candidates can use one fit of the preprocessing."""
        return self.pipeline["preprocessing"] != "passthrough" and not _tunes_preprocessing(self.grids)

    @cached_property
    def key(self) -> str:
        """What stands for it in the cache. Its name is left out, so that renaming it retrains nothing."""
        return fingerprint(self.pipeline, self.grids, self.candidates, self.seed)

    @cached_property
    def preprocessing_key(self) -> str:
        return fingerprint(self.pipeline["preprocessing"])


def choose_models(models: Any, names: Sequence[str] | None) -> dict[str, Any]:
    """The entries of MODEL_TRAINING_DICT that have these names, or all of them."""
    if not isinstance(models, Mapping) or not models or not all(isinstance(name, str) and name for name in models):
        raise InputError('MODEL_TRAINING_DICT must map at least one name to an entry such as {"model": ...}.')
    for name in names or ():
        if name not in models:
            raise InputError(f"MODEL_TRAINING_DICT has no model {name!r}. {suggest(name, models)}")
    chosen = {name: entry for name, entry in models.items() if not names or name in names}
    if len({name.casefold() for name in chosen}) < len(chosen):
        raise InputError(
            "Two models' names differ only in case, so on some disks they would share a folder. Rename one."
        )
    return chosen


def check_entry(name: str, given: Any, features: pd.DataFrame, seed: int) -> ModelSpec:
    """Turn an entry of MODEL_TRAINING_DICT into its spec, or raise an InputError that says what to mend."""
    try:
        return _entry(name, given, features, seed)
    except Exception as error:
        raise InputError(f"The model {name!r} in MODEL_TRAINING_DICT: {describe_error(error)}") from error


def _entry(name: str, given: Any, features: pd.DataFrame, seed: int) -> ModelSpec:
    if not isinstance(given, Mapping):
        raise InputError('its entry must be a dict, such as {"model": LogisticRegression()}.')
    for key in given:
        if key not in ENTRY_KEYS:
            raise InputError(f"{key!r} is not a key of an entry. {suggest(key, ENTRY_KEYS)}")
    model = given.get("model")
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "get_params")):
        raise InputError('"model" must be a scikit-learn estimator, with its brackets: LogisticRegression().')
    options = {**_defaults(model), **given}
    preprocessing = options["preprocessing"]
    if preprocessing in ("none", "passthrough"):
        preprocessing = None
    if not (preprocessing is None or preprocessing in KINDS or hasattr(preprocessing, "transform")):
        raise InputError(f'"preprocessing" is {preprocessing!r}; use "one_hot", "ordinal", None or a transformer.')
    pipeline = build_pipeline(model, preprocessing, features, seed)
    grid = options.get("param_grid") or {}
    grids = [dict(part) for part in ([grid] if isinstance(grid, Mapping) else grid)]
    candidates = _candidates(grids, options.get("iterations"), seed)
    for parameters in candidates:
        _check_candidate(pipeline, parameters, features)
    built_in = preprocessing in KINDS and not _tunes_preprocessing(grids)
    return ModelSpec(name, pipeline, grids, candidates, bool(options["baseline"]), built_in, seed)


def _defaults(model: Any) -> dict[str, Any]:
    is_dummy = isinstance(model, DummyClassifier)
    # A model that picks its own columns needs the table as it is.
    picks_columns = any(isinstance(part, ColumnTransformer) for part in model.get_params().values())
    defaults = {"preprocessing": None if is_dummy or picks_columns else "one_hot", "baseline": is_dummy}
    return {**defaults, **getattr(model, "entry_defaults", {})}


def _tunes_preprocessing(grids: Sequence[Mapping[str, Any]]) -> bool:
    return any(not key.startswith("model") for grid in grids for key in grid)


def _candidates(grids: list[dict[str, Any]], iterations: Any, seed: int) -> list[dict[str, Any]]:
    """The candidates that RandomizedSearchCV would draw with this seed."""
    if iterations is not None and (not isinstance(iterations, int | np.integer) or iterations < 1):
        raise InputError(f'"iterations" must be a whole number from 1 up, but is {iterations!r}.')
    for key, values in (item for grid in grids for item in grid.items()):
        if not hasattr(values, "rvs") and not (isinstance(values, list | tuple | range | np.ndarray) and len(values)):
            raise InputError(f"the grid's {key!r} must be a list of values or a scipy distribution, but is {values!r}.")
    if not any(hasattr(values, "rvs") for grid in grids for values in grid.values()):
        whole = ParameterGrid(grids)
        if iterations is None or iterations >= len(whole):
            return list(whole)
    return list(ParameterSampler(grids, iterations or DEFAULT_ITERATIONS, random_state=seed))


def _check_candidate(pipeline: Pipeline, parameters: dict[str, Any], features: pd.DataFrame) -> None:
    candidate = clone(pipeline)
    # Outer steps first, since replacing one changes which inner parameters exist.
    for key in sorted(parameters, key=lambda key: key.count("__")):
        if key not in (known := candidate.get_params()):
            same_end = [
                name for name in known if name.startswith("model") and name.endswith(f"__{key.split('__')[-1]}")
            ]
            hint = f"Did you mean {same_end[0]!r}?" if len(same_end) == 1 else suggest(key, same_end or known)
            raise InputError(f"the grid's {key!r} is not one of its parameters. {hint}")
        candidate.set_params(**{key: clone(parameters[key], safe=False)})
    model = candidate["model"]
    if not hasattr(model, "predict_proba"):
        raise InputError(
            f"it gives no probabilities (no predict_proba). Wrap it: CalibratedClassifierCV({type(model).__name__}()), "
            "from sklearn.calibration. Its grid's keys then start with model__estimator__."
        )
    if hasattr(model, "check_features") and candidate["preprocessing"] == "passthrough":
        model.check_features(features)
