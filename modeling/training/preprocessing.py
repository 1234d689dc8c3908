"""Preprocessing around an estimator, from scikit-learn's parts alone, so that a saved model needs no more."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    OneHotEncoder,
    OrdinalEncoder,
    QuantileTransformer,
    SplineTransformer,
    StandardScaler,
    TargetEncoder,
)

from ..dataset.sample import Sample
from ..dataset.split import Fold
from ..reading.text import name_key
from ..stats.arrays import Array

KINDS = ("one_hot", "ordinal", "quantile", "splines")
MOST_QUANTILES, ROWS_PER_QUANTILE = 50, 20
# A curve needs more distinct values than this. On a wider table, curves would only multiply the noise.
FEW_VALUES, MOST_CURVES = 2, 200
# A column with more levels becomes one number: its levels' cross-fitted target rates.
MOST_LEVELS = 30
MANY_CATEGORIES = "many_categories"
# scikit-learn 1.9 moved the encoder's seed to a splitter, which it did not take before.
ENCODER_TAKES_SPLITS = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 9)


def build_pipeline(
    estimator: Any, preprocessing: Any, features: pd.DataFrame, seed: int, column_names: bool = False
) -> Pipeline:
    """`preprocessing` is one of KINDS, None or a transformer. With `column_names`, ours gives a DataFrame."""
    if isinstance(preprocessing, str):
        preprocessing = build_preprocessing(preprocessing, features, seed)
        if column_names:
            preprocessing.set_params(verbose_feature_names_out=False).set_output(transform="pandas")
    steps = [("preprocessing", "passthrough" if preprocessing is None else preprocessing), ("model", estimator)]
    return clone(Pipeline(steps))


def build_preprocessing(kind: str, features: pd.DataFrame, seed: int) -> ColumnTransformer:
    numbers, few, many = _columns_by_treatment(features)
    categories = [[*features[name].cat.categories, *([np.nan] if features[name].isna().any() else [])] for name in few]
    if kind == "ordinal":
        encoder = OrdinalEncoder(
            categories=categories, handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
        )
    else:
        encoder = OneHotEncoder(categories=categories, handle_unknown="ignore", sparse_output=False)
    impute = ("impute", SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True))
    quantiles = int(np.clip(len(features) // ROWS_PER_QUANTILE, 2, MOST_QUANTILES))
    rank, scale = ("rank", QuantileTransformer(n_quantiles=quantiles, random_state=seed)), ("scale", StandardScaler())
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
    return ColumnTransformer(parts)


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
    parts = {name: (part, columns) for name, part, columns in getattr(preprocessing, "transformers_", ())}
    encoder, columns = parts.get(MANY_CATEGORIES, (None, []))
    if not len(columns):
        return features
    levels, outputs = rows.features[columns], preprocessing.output_indices_[MANY_CATEGORIES]
    cells = features.iloc if isinstance(features, pd.DataFrame) else features
    for fold in folds:
        rates = clone(encoder["rates"]).fit(levels.iloc[fold.fit], rows.actual[fold.fit])
        encoded = encoder["scale"].transform(rates.transform(levels.iloc[fold.held_out]))
        cells[fold.held_out, outputs] = np.asarray(encoded)
    return features


def output_sources(preprocessing: ColumnTransformer) -> Array:
    """The feature that each output column of a fitted, built-in preprocessing comes from."""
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
