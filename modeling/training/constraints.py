"""Parameters that point at columns, which the built-in preprocessing reorders."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

from ..errors import InputError, suggest
from .preprocessing import output_order

MONOTONIC = ("monotonic_cst", "monotone_constraints")
INTERACTIONS = ("interaction_cst", "interaction_constraints")
CATEGORICAL = ("categorical_features", "cat_features", "categorical_feature", "cat_feature", "categorical_column")
# The other parameters of scikit-learn, XGBoost, LightGBM and CatBoost that can count columns.
BY_COLUMN = (
    *("min_categories", "feature_types", "feature_weights", "feature_contri", "feature_penalty", "max_bin_by_feature"),
    *("cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled", "ignored_features", "text_features"),
    *("embedding_features", "per_float_feature_quantization", "first_feature_use_penalties"),
)
POINT_AT_COLUMNS = (*MONOTONIC, *INTERACTIONS, *CATEGORICAL, *BY_COLUMN)
# These list a value for each column in turn, so text in them is no column's name.
ONE_FOR_EACH_COLUMN = ("feature_types", "per_float_feature_quantization")


def names_columns(model: Any, grids: Sequence[Mapping[str, Any]]) -> bool:
    """Whether some parameter, as set or as tuned, speaks of columns by name."""
    given = _given(model, grids, POINT_AT_COLUMNS)
    return any(_names(value) for parameter, value in given if parameter not in ONE_FOR_EACH_COLUMN)


def check_constraints(model: Any, grids: Sequence[Mapping[str, Any]], features: pd.DataFrame, kind: str) -> None:
    """Refuse a parameter that would miss its column after the built-in preprocessing of this kind."""
    moved = not _keeps_positions(features, kind)
    for parameter, value in _given(model, grids, POINT_AT_COLUMNS):
        names = [] if parameter in ONE_FOR_EACH_COLUMN else _names(value)
        for name in names:
            if name not in features and not any(name.startswith(f"{column}_") for column in features):
                raise InputError(f"{parameter} names {name!r}, which is no feature. {suggest(name, features.columns)}")
        # A number that is scaled is no longer a category's code.
        if (moved or parameter in CATEGORICAL) and not names and _goes_by_position(parameter, value):
            raise InputError(
                f"{parameter} goes by position, but the preprocessing puts the columns in another order than the "
                f"table, or changes them. {_remedy(parameter, features.columns[0])}"
            )
    selections = [columns for _, parts in _given(model, grids, ("transformers",)) for *_, columns in parts]
    if moved and any(np.asarray(columns).dtype.kind in "iub" or isinstance(columns, slice) for columns in selections):
        raise InputError(
            "its ColumnTransformer picks columns by position, but the preprocessing before it puts them in another "
            'order than the table. Set "preprocessing": None.'
        )


def _remedy(parameter: str, column: str) -> str:
    if parameter not in (*MONOTONIC, *CATEGORICAL):
        return 'Set "preprocessing": None.'
    example = {column: 1} if parameter in MONOTONIC else [column]
    return f'Name them, as in {parameter}={example!r}, or set "preprocessing": None.'


def _keeps_positions(features: pd.DataFrame, kind: str) -> bool:
    """Categories come after the numbers and after the marks of their gaps, and one-hot encoding spreads them out."""
    numbers = features.select_dtypes(exclude="category")
    only_numbers = numbers.shape[1] == features.shape[1]
    one_for_one = only_numbers or (kind == "ordinal" and not numbers.isna().any(axis=None))
    return one_for_one and output_order(features) == list(features.columns)


def place_constraints(model: Any, features: Any) -> None:
    """Turn monotonic constraints by name into a list, for the models that take nothing else, such as forests."""
    if isinstance(model, HistGradientBoostingClassifier) or not isinstance(features, pd.DataFrame):
        return
    for key, value in model.get_params(deep=False).items():
        if key in MONOTONIC and isinstance(value, Mapping) and set(value) <= set(features.columns):
            model.set_params(**{key: tuple(value.get(name, 0) for name in features.columns)})


def _given(model: Any, grids: Sequence[Mapping[str, Any]], parameters: Sequence[str]) -> Iterator[tuple[str, Any]]:
    """Each value that one of these parameters has in the model or in a grid, with the parameter's name."""
    options = [(key, [value]) for key, value in model.get_params().items()]
    for key, values in [*options, *(item for grid in grids for item in grid.items())]:
        if (name := key.rpartition("__")[2]) in parameters and isinstance(values, list | tuple):
            yield from ((name, value) for value in values if value is not None)


def _names(value: Any) -> list[str]:
    if not isinstance(value, Mapping | list | tuple | set):
        return []
    return [name for item in value for name in ([item] if isinstance(item, str) else _names(item))]


def _goes_by_position(parameter: str, value: Any) -> bool:
    if isinstance(value, str):
        return any(character.isdigit() for character in value)
    if isinstance(value, Real):
        return False
    if parameter in MONOTONIC and not isinstance(value, Mapping):
        return len(set(value)) > 1
    return len(value) > 0
