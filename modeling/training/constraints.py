"""Parameters that point at columns, which the built-in preprocessing reorders."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

from ..errors import InputError, suggest
from .preprocessing import output_order

MONOTONIC = ("monotonic_cst", "monotone_constraints")
INTERACTIONS = ("interaction_cst", "interaction_constraints")
CATEGORICAL = ("categorical_features", "cat_features")


def names_columns(model: Any, grids: Sequence[Mapping[str, Any]]) -> bool:
    """Whether some parameter, as set or as tuned, speaks of columns by name."""
    return any(_names(value) for _, value in _given(model, grids, (*MONOTONIC, *INTERACTIONS, *CATEGORICAL)))


def check_constraints(model: Any, grids: Sequence[Mapping[str, Any]], features: pd.DataFrame) -> None:
    """Refuse a constraint that would miss its column after the built-in preprocessing."""
    reordered = output_order(features) != list(features.columns)
    for parameter, value in _given(model, grids, (*MONOTONIC, *INTERACTIONS)):
        for name in _names(value):
            if name not in features and not any(name.startswith(f"{column}_") for column in features):
                raise InputError(f"{parameter} names {name!r}, which is no feature. {suggest(name, features.columns)}")
        if reordered and not _names(value) and _goes_by_position(parameter, value):
            by_name = f"Name them, as in {parameter}={{{features.columns[0]!r}: 1}}, or set"
            raise InputError(
                f"{parameter} goes by position, but the preprocessing puts the columns in another order than the "
                f'table. {by_name if parameter in MONOTONIC else "Set"} "preprocessing": None.'
            )


def place_constraints(model: Any, features: Any) -> None:
    """Turn monotonic constraints by name into a list, for the models that take nothing else, such as forests."""
    if isinstance(model, HistGradientBoostingClassifier) or not isinstance(features, pd.DataFrame):
        return
    for key, value in model.get_params(deep=False).items():
        if key in MONOTONIC and isinstance(value, Mapping) and set(value) <= set(features.columns):
            model.set_params(**{key: tuple(value.get(name, 0) for name in features.columns)})


def _given(model: Any, grids: Sequence[Mapping[str, Any]], parameters: Sequence[str]) -> Iterator[tuple[str, Any]]:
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
    if parameter in MONOTONIC and not isinstance(value, Mapping):
        return len(set(value)) > 1
    return len(value) > 0
