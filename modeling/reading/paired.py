"""Join arrays and Series from Python into one table, with their rows kept paired."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .text import name_key


def paired_frame(target: Any, scores: Any, columns: pd.DataFrame | None) -> tuple[pd.DataFrame, str, list[str]]:
    """Arrays or Series as one table, with the names of its target and score columns."""
    if isinstance(scores, pd.DataFrame):
        scores = dict(scores.items())
    scores = (
        {str(name): values for name, values in scores.items()} if isinstance(scores, Mapping) else {"model": scores}
    )
    name = str(getattr(target, "name", None) or "actual")
    others = {} if columns is None else {str(key): values for key, values in pd.DataFrame(columns).items()}
    taken = {name_key(key) for key in scores}
    name += " (target)" * (name_key(name) in taken)
    parts = {name: target, **scores}
    parts |= {key: values for key, values in others.items() if name_key(key) not in {*taken, name_key(name)}}
    for key, values in parts.items():
        if np.ndim(values) != 1 or len(values) != len(target):
            raise InputError(
                f"{key!r} has the shape {np.shape(values)}, but needs one value for each row of the target. "
                "For predict_proba's output, pass the positive class's column: probabilities[:, 1]."
            )
    index = next((values.index for values in parts.values() if isinstance(values, pd.Series)), None)
    return (pd.DataFrame({key: _in_order(key, values, index) for key, values in parts.items()}), name, list(scores))


def _in_order(name: str, values: Any, index: pd.Index | None) -> pd.Series:
    """Series with the same labels are paired by label; arrays, and Series with no labels of their own, by position."""
    if isinstance(values, pd.Series) and index is not None and not values.index.equals(index):
        if values.index.is_unique and index.is_unique and values.index.isin(index).all():
            values = values.loc[index]
        elif not any(labels.equals(pd.RangeIndex(len(index))) for labels in (values.index, index)):
            raise InputError(
                f"{name!r} has other index labels than the target, so its rows cannot be paired. "
                "Pass .to_numpy() to pair by position."
            )
    return pd.Series(values).reset_index(drop=True)
