"""Preprocessing around an estimator, from scikit-learn's parts alone, so that a saved model needs no more."""

from collections.abc import Sequence
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    QuantileTransformer,
    SplineTransformer,
    StandardScaler,
    TargetEncoder,
)

from ..dataset.sample import Sample, take_rows
from ..dataset.split import Fold
from ..reading.text import name_key
from ..stats.arrays import Array

KINDS = ("one_hot", "ordinal", "native", "quantile", "splines")
MOST_QUANTILES, ROWS_PER_QUANTILE = 50, 20
# A number gets a curve only if it has more distinct values than this.
FEW_VALUES = 2
# With more such numbers none gets one, as curves would only multiply the noise.
MOST_CURVES = 200
# A column with more levels becomes one number: its levels' cross-fitted target rates.
MOST_LEVELS = 30
MANY_CATEGORIES, PAIRS, NATIVE = "many_categories", "pairs", "native"
# A column with more levels than this is also paired with other categories, within the limits below.
PAIRED_FROM_LEVELS = 100
MOST_PAIRS, MOST_PAIRED_CELLS = 40, 3_000_000
# A pair's rate is shrunk as if by this many average rows.
PAIR_PRIOR_ROWS = 3.0
# Two cuts part this many levels in every way, so boosting need not be told that they are categories.
LEVELS_OF_ANY_ORDER = 3
# scikit-learn 1.9 moved the encoder's seed to a splitter, which it did not take before.
ENCODER_TAKES_SPLITS = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 9)


def build_pipeline(
    estimator: Any, preprocessing: Any, features: pd.DataFrame, seed: int, column_names: bool = False
) -> Pipeline:
    """`preprocessing` is one of KINDS, None or a transformer. With `column_names`, ours gives a DataFrame."""
    if preprocessing == NATIVE and (count := len(_native_categories(features))):
        estimator = clone(estimator).set_params(categorical_features=list(range(count)))
    if isinstance(preprocessing, str):
        # A pair's output has no name.
        preprocessing = build_preprocessing(preprocessing, features, seed, [] if column_names else pairs_of(features))
        if column_names:
            preprocessing.set_params(verbose_feature_names_out=False).set_output(transform="pandas")
    steps = [("preprocessing", "passthrough" if preprocessing is None else preprocessing), ("model", estimator)]
    return clone(Pipeline(steps))


def build_preprocessing(
    kind: str, features: pd.DataFrame, seed: int, pairs: Sequence[tuple[str, str]] = ()
) -> ColumnTransformer:
    numbers, few, many = _columns_by_treatment(features)
    native = _native_categories(features) if kind == NATIVE else []
    few = [name for name in few if name not in native]
    if kind in ("ordinal", NATIVE):
        encoder = _ordinal_encoder(_levels(features, few))
    else:
        encoder = OneHotEncoder(categories=_levels(features, few), handle_unknown="ignore", sparse_output=False)
    impute = ("impute", SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True))
    quantiles = int(np.clip(len(features) // ROWS_PER_QUANTILE, 2, MOST_QUANTILES))
    rank = ("rank", QuantileTransformer(n_quantiles=quantiles, random_state=seed))
    scale = ("scale", StandardScaler())
    parts = [
        ("numbers", Pipeline([impute, rank, scale] if kind == "quantile" else [impute, scale]), numbers),
        ("categories", encoder, few),
        (MANY_CATEGORIES, Pipeline([("rates", _target_encoder(seed)), ("scale", StandardScaler())]), many),
    ]
    if kind == "splines":
        curved = [name for name in numbers if features[name].nunique() > FEW_VALUES]
        fill = ("impute", SimpleImputer(strategy="median", keep_empty_features=True))
        curves = Pipeline([fill, rank, ("splines", SplineTransformer(n_knots=5, degree=2))])
        parts.append(("curves", curves, curved if len(curved) <= MOST_CURVES else []))
    if native:
        # They come first, since only there are their places known before the fit.
        parts.insert(0, (NATIVE, _ordinal_encoder(_levels(features, native)), native))
    if pairs:
        parts.append(_pair_rates(features, pairs, seed))
    return ColumnTransformer(parts)


def takes_native_categories(model: Any) -> bool:
    return isinstance(model, HistGradientBoostingClassifier) and model.categorical_features in (None, "from_dtype")


def pairs_of(features: pd.DataFrame) -> list[tuple[str, str]]:
    """The pairs of categories whose combined levels get a rate: first those of the columns with the most levels."""
    _, few, many = _columns_by_treatment(features)
    levels = {name: len(features[name].cat.categories) for name in (*many, *few)}
    names = sorted(levels, key=lambda name: -levels[name])[: MOST_PAIRS + 1]
    pairs = [(first, second) for first, second in combinations(names, 2) if levels[first] > PAIRED_FROM_LEVELS]
    pairs.sort(key=lambda pair: names.index(pair[1]))
    return pairs[: min(MOST_PAIRS, MOST_PAIRED_CELLS // len(features))]


def paired_columns(preprocessing: Any) -> list[tuple[str, str]]:
    """The pairs of a built-in preprocessing, in the order of its output."""
    for name, part, columns in preprocessing.transformers:
        if name == PAIRS:
            # In `_pair_rates`, a pair's first column has the largest factor, and its second the factor 1.
            factors = part["combine"].kw_args["b"]
            return [(columns[own.argmax()], columns[(own == 1).argmax()]) for own in factors.T]
    return []


def _pair_rates(features: pd.DataFrame, pairs: Sequence[tuple[str, str]], seed: int) -> tuple[str, Pipeline, list[str]]:
    """One product of matrices gives each pair's levels a number of their own: first code × many + second code."""
    names = list(dict.fromkeys(name for pair in pairs for name in pair))
    factors = np.zeros((len(names), len(pairs)))
    for place, (first, second) in enumerate(pairs):
        # Codes start at −2.
        factors[names.index(first), place] = len(features[second].cat.categories) + 2
        factors[names.index(second), place] = 1
    steps = [
        ("codes", _ordinal_encoder(_levels(features, names))),
        ("combine", FunctionTransformer(np.dot, kw_args={"b": factors})),
        ("rates", _target_encoder(seed).set_params(smooth=PAIR_PRIOR_ROWS)),
        ("scale", StandardScaler()),
    ]
    return PAIRS, Pipeline(steps), names


def _levels(features: pd.DataFrame, names: Sequence[str]) -> list[list[Any]]:
    """Each column's categories, with NaN as the last if it has gaps."""
    return [[*features[name].cat.categories, *([np.nan] if features[name].isna().any() else [])] for name in names]


def _ordinal_encoder(levels: list[list[Any]]) -> OrdinalEncoder:
    return OrdinalEncoder(
        categories=levels, handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
    )


def _native_categories(features: pd.DataFrame) -> list[str]:
    """The columns that boosting is told are categories."""
    few = _columns_by_treatment(features)[1]
    return [name for name in few if len(features[name].cat.categories) > LEVELS_OF_ANY_ORDER]


def output_order(features: pd.DataFrame) -> list[str]:
    """The order in which the features leave the built-in preprocessing."""
    return [name for names in _columns_by_treatment(features) for name in names]


def _columns_by_treatment(features: pd.DataFrame) -> tuple[list[str], list[str], list[str]]:
    """The numbers, the categories of few levels, and those of many."""
    # In order of name, so that the order of a file's columns changes nothing.
    names = sorted(features.columns, key=name_key)
    levels = {name: len(features[name].cat.categories) for name in names if features[name].dtype == "category"}
    many = [name for name in levels if levels[name] > MOST_LEVELS]
    return [name for name in names if name not in levels], [name for name in levels if name not in many], many


def encode_by_folds(preprocessing: Any, rows: Sample, features: Any, folds: Sequence[Fold]) -> Any:
    """The preprocessed features, with the built-in target encoding of each fold's rows learnt from the other folds.

    The encoder's own folds part a group, whose rows then give each other's outcomes away.
    """
    cells = features.iloc if isinstance(features, pd.DataFrame) else features
    for name, part, columns in getattr(preprocessing, "transformers_", ()):
        if name not in (MANY_CATEGORIES, PAIRS) or not len(columns):
            continue
        levels = part[:-2].transform(rows.features[columns]) if name == PAIRS else rows.features[columns]
        for fold in folds:
            rates = clone(part["rates"]).fit(take_rows(levels, fold.fit), rows.actual[fold.fit])
            encoded = part["scale"].transform(rates.transform(take_rows(levels, fold.held_out)))
            cells[fold.held_out, preprocessing.output_indices_[name]] = np.asarray(encoded)
    return features


def output_sources(preprocessing: ColumnTransformer) -> Array:
    """The feature that each output column of a fitted, built-in preprocessing without pairs comes from."""
    sources: list[str] = []
    for part, transformer, names in preprocessing.transformers_:
        if part == "remainder" or not len(names):
            continue
        if isinstance(transformer, OneHotEncoder):
            sources += [name for name, levels in zip(names, transformer.categories_, strict=True) for _ in levels]
        elif part == "curves":
            sources += list(np.repeat(names, transformer["splines"].n_features_out_ // len(names)))
        else:
            sources += names
        if part == "numbers":
            sources += [names[position] for position in transformer["impute"].indicator_.features_]
    return np.array(sources, dtype=object)


def configured(pipeline: Pipeline, parameters: dict[str, Any], seed: int) -> Pipeline:
    """A fresh pipeline with these parameters, the run's seed where none is set, and no threads of its own."""
    fresh = clone(pipeline).set_params(**clone(parameters, safe=False))
    every = {"": fresh, **fresh.get_params()}
    for key, value in every.items():
        owner, _, name = key.rpartition("__")
        if name == "random_state" and value is None and not isinstance(every[owner], TargetEncoder):
            every[owner].set_params(random_state=seed)
        # To scikit-learn None is one job; to LightGBM and XGBoost it is every core.
        elif name == "n_jobs" and (value is not None or not type(every[owner]).__module__.startswith("sklearn")):
            every[owner].set_params(n_jobs=1)
        # scikit-learn 1.10 has alpha = 1 / C in the place of C. One config is to work on either side of that.
        elif name == "C" and type(every[owner]) is LogisticRegression and hasattr(every[owner], "alpha"):
            if isinstance(value, Real) and every[owner].alpha == 1:
                every[owner].set_params(alpha=1 / value, C=LogisticRegression().C)
        elif library_of(value) == "catboost":
            # Its get_params lists only what is set.
            if not {"random_seed", "random_state"} & set(value.get_params()):
                value.set_params(random_state=seed)
            value.set_params(thread_count=1)
    return fresh


def library_of(part: Any) -> str | None:
    """Which of the boosting libraries an estimator is from, also through a subclass of the user's."""
    packages = {kind.__module__.partition(".")[0] for kind in type(part).__mro__}
    found = packages & {"catboost", "lightgbm", "xgboost"}
    return found.pop() if found and hasattr(part, "get_params") else None


def positive_probability(estimator: Any, features: Any, positive: Any = 1) -> Array:
    """The probability of the positive class, checked."""
    classes = list(getattr(estimator, "classes_", [0, 1]))
    probabilities = np.asarray(estimator.predict_proba(features), dtype=float)
    scores = probabilities[:, classes.index(positive)] if positive in classes else np.zeros(len(probabilities))
    if not ((scores > -1e-6) & (scores < 1 + 1e-6)).all():
        raise ValueError("predict_proba returned values that are missing or outside 0 to 1")
    return np.asarray(np.clip(scores, 0, 1))


def _target_encoder(seed: int) -> TargetEncoder:
    if not ENCODER_TAKES_SPLITS:
        return TargetEncoder(target_type="binary", random_state=seed)
    return TargetEncoder(target_type="binary", cv=KFold(5, shuffle=True, random_state=seed))
