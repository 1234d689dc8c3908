"""Check the entries of MODEL_TRAINING_DICT against the table before anything is fitted."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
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
from ..execution.cache import cache_key, package_versions
from ..execution.versions import package_version
from .constraints import check_constraints, names_columns
from .fitting import FitOptions
from .preprocessing import KINDS, NATIVE, build_pipeline, pairs_of, takes_native_categories
from .stopping import can_stop_early

MODELS, BLEND_OF = "MODEL_TRAINING_DICT", "blend_of"
ENTRY_KEYS = (
    "model",
    "param_grid",
    "iterations",
    "preprocessing",
    "baseline",
    "column_names",
    "stop_early",
    "average_of",
    "most_rows",
    "version",
    "joins_blend",
    BLEND_OF,
)
DEFAULT_ITERATIONS = 15


@dataclass(frozen=True)
class ModelSpec:
    """One checked entry of MODEL_TRAINING_DICT: all that its fits depend on, other than their rows.

    Attributes:
        pipeline: The steps "preprocessing" and "model", not yet fitted.
        grids, candidates: The parameters that may be tried, and those that are.
        built_in: Whether its preprocessing is ours and untuned, treats each column alone, and gives a plain array.
        version: The user's word that their code in it is unchanged for as long as this is.
    """

    name: str
    pipeline: Pipeline
    grids: list[dict[str, Any]]
    candidates: list[dict[str, Any]]
    baseline: bool
    built_in: bool
    seed: int
    fit_options: FitOptions
    version: Any = None

    @property
    def shares_preprocessing(self) -> bool:
        """Whether all its candidates can use one fit of the preprocessing."""
        return self.pipeline["preprocessing"] != "passthrough" and not _tunes_preprocessing(self.grids)

    @cached_property
    def keys(self) -> list[str | None]:
        """What stands for each candidate in the cache. Renaming an entry or widening its grid keeps its fits."""
        # A user's lambdas all have one name, so a versioned entry goes by its own name too.
        version = None if self.version is None else (self.name, self.version)
        return [
            cache_key(self.pipeline, parameters, self.seed, self.fit_options, version, trust_users_code=bool(version))
            for parameters in self.candidates
        ]

    @cached_property
    def preprocessing_key(self) -> str:
        """The same for the models that can share one fit of their preprocessing."""
        return cache_key(self.pipeline["preprocessing"]) or self.name


@dataclass(frozen=True)
class BlendSpec:
    """An entry that blends others."""

    name: str
    members: list[str]
    baseline: bool


def is_blend(entry: Any) -> bool:
    return isinstance(entry, Mapping) and BLEND_OF in entry


def is_baseline(entry: Any) -> bool:
    """Whether an entry, not yet checked, is a baseline."""
    return isinstance(entry, Mapping) and bool({**_own_defaults(entry.get("model")), **entry}["baseline"])


def check_entries(entries: Mapping[str, Any], features: pd.DataFrame, seed: int) -> list[ModelSpec | BlendSpec]:
    """The specs of the entries that `choose_models` gave."""
    return [
        BlendSpec(name, entry[BLEND_OF], is_baseline(entry))
        if is_blend(entry)
        else check_entry(name, entry, features, seed)
        for name, entry in entries.items()
    ]


def libraries_of(specs: Sequence[ModelSpec | BlendSpec]) -> dict[str, str]:
    """The packages that these models' fits need, by the name that imports each, with their versions."""
    versions = {name: package_version(name) for name in ("sklearn", "numpy", "scipy", "pandas")}
    for spec in specs:
        if isinstance(spec, ModelSpec):
            for parameters in spec.candidates:
                versions |= package_versions((spec.pipeline, parameters))
    return versions


def check_entry(name: str, given: Any, features: pd.DataFrame, seed: int) -> ModelSpec:
    """Turn an entry of MODEL_TRAINING_DICT into its spec, or raise an InputError that says what to mend."""
    with naming_the_entry(name):
        return spec_of(name, given, features, seed)


@contextmanager
def naming_the_entry(name: str, where: str = MODELS) -> Iterator[None]:
    """Turn any error into an InputError that says which entry of which dict it is about."""
    try:
        yield
    except Exception as error:
        raise InputError(f"The model {name!r} in {where}: {describe_error(error)}") from error


def spec_of(name: str, given: Any, features: pd.DataFrame, seed: int, classifies: bool = True) -> ModelSpec:
    """An entry's spec. Its model is a classifier or, unless it `classifies`, a regressor."""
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
        kinds = ", ".join(f'"{kind}"' for kind in KINDS)
        raise InputError(f'"preprocessing" is {preprocessing!r}; use {kinds}, None or a transformer.')
    if preprocessing == NATIVE and not takes_native_categories(model):
        raise InputError(
            f'"preprocessing": "{NATIVE}" is for a HistGradientBoostingClassifier, whose categorical_features it sets. '
            'Use "ordinal".'
        )
    grid = options.get("param_grid") or {}
    grids = [dict(part) for part in ([grid] if isinstance(grid, Mapping) else grid)]
    column_names = bool(options.get("column_names", names_columns(model, grids)))
    pipeline = build_pipeline(model, preprocessing, features, seed, column_names)
    candidates = _candidates(grids, _count(options, "iterations"), seed)
    if preprocessing in KINDS:
        check_constraints(model, grids, features, preprocessing)
    fit_options = FitOptions(
        bool(options.get("stop_early")), _count(options, "average_of") or 1, _count(options, "most_rows")
    )
    for parameters in candidates:
        _check_candidate(pipeline, parameters, features, fit_options, classifies)
    built_in = preprocessing in KINDS and not (_tunes_preprocessing(grids) or column_names or pairs_of(features))
    baseline, version = bool(options["baseline"]), options.get("version")
    return ModelSpec(name, pipeline, grids, candidates, baseline, built_in, seed, fit_options, version)


def _defaults(model: Any) -> dict[str, Any]:
    # A model that picks its own columns needs the table as it is.
    picks_columns = any(isinstance(part, ColumnTransformer) for part in model.get_params().values())
    as_it_is = picks_columns or isinstance(model, DummyClassifier)
    return {"preprocessing": None if as_it_is else "one_hot", **_own_defaults(model)}


def _own_defaults(model: Any) -> dict[str, Any]:
    return {"baseline": isinstance(model, DummyClassifier), **getattr(model, "entry_defaults", {})}


def _count(options: Mapping[str, Any], key: str) -> int | None:
    value = options.get(key)
    if value is not None and (not isinstance(value, int | np.integer) or value < 1):
        raise InputError(f'"{key}" must be a whole number from 1 up, but is {value!r}.')
    return None if value is None else int(value)


def _tunes_preprocessing(grids: Sequence[Mapping[str, Any]]) -> bool:
    return any(not key.startswith("model") for grid in grids for key in grid)


def _candidates(grids: list[dict[str, Any]], iterations: int | None, seed: int) -> list[dict[str, Any]]:
    """The candidates that RandomizedSearchCV would draw with this seed."""
    for key, values in (item for grid in grids for item in grid.items()):
        if not hasattr(values, "rvs") and not (isinstance(values, list | tuple | range | np.ndarray) and len(values)):
            raise InputError(f"the grid's {key!r} must be a list of values or a scipy distribution, but is {values!r}.")
    if not any(hasattr(values, "rvs") for grid in grids for values in grid.values()):
        whole = ParameterGrid(grids)
        if iterations is None or iterations >= len(whole):
            return list(whole)
    return list(ParameterSampler(grids, iterations or DEFAULT_ITERATIONS, random_state=seed))


def _check_candidate(
    pipeline: Pipeline, parameters: dict[str, Any], features: pd.DataFrame, fit_options: FitOptions, classifies: bool
) -> None:
    candidate = clone(pipeline)
    # Outer steps first, since replacing one changes which inner parameters exist.
    for key in sorted(parameters, key=lambda key: key.count("__")):
        if key not in (known := _parameter_names(candidate)):
            raise InputError(f"the grid's {key!r} is not one of its parameters. {_likely_meant(key, known)}")
        candidate.set_params(**{key: clone(parameters[key], safe=False)})
    model = candidate["model"]
    if classifies and not hasattr(model, "predict_proba"):
        raise InputError(
            f"it gives no probabilities (no predict_proba). Wrap it: CalibratedClassifierCV({type(model).__name__}()), "
            "from sklearn.calibration. Its grid's keys then start with model__estimator__."
        )
    if fit_options.stop_early and not can_stop_early(model):
        raise InputError(
            f'"stop_early" is for boosting and models that learn by epochs, not {type(model).__name__}. Remove it.'
        )
    if hasattr(model, "check_features") and candidate["preprocessing"] == "passthrough":
        model.check_features(features)


def _likely_meant(key: str, known: list[str]) -> str:
    """The usual slip is a right name with the wrong steps before it, such as C for model__C."""
    ending = f"__{key.split('__')[-1]}"
    same_end = [name for name in known if name.startswith("model") and name.endswith(ending)]
    return f"Did you mean {same_end[0]!r}?" if len(same_end) == 1 else suggest(key, same_end or known)


def _parameter_names(pipeline: Pipeline) -> list[str]:
    """CatBoost's get_params gives only those that were set, so the constructors are read too."""
    known = pipeline.get_params()
    parts = {key: part for key, part in known.items() if hasattr(part, "get_params") and not isinstance(part, type)}
    unset = [
        f"{key}__{name}"
        for key, part in parts.items()
        for name, parameter in inspect.signature(type(part)).parameters.items()
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    ]
    return list(dict.fromkeys([*known, *unset]))
