"""Join arrays and Series from Python into one table, with their rows kept paired."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from .read import as_source, is_polars_frame
from .text import name_key, normalise


def paired_frame(target: Any, scores: Any, columns: pd.DataFrame | None) -> tuple[pd.DataFrame, str, list[str]]:
    """Arrays or Series as one table.

    Args:
        target: Each row's label.
        scores: One model's scores, or several models' in a mapping or a DataFrame.
        columns: Other columns of the same rows.

    Returns:
        The table, the name of its target column, and the names of its score columns.

    Raises:
        InputError: Their rows cannot be paired, or two columns have one name.
    """
    scores, columns = (as_source(part) if is_polars_frame(part) else part for part in (scores, columns))
    scores = _by_name(scores, "scores") if isinstance(scores, Mapping | pd.DataFrame) else {"model": scores}
    name = str(getattr(target, "name", None) or "actual")
    others = {} if columns is None else _by_name(pd.DataFrame(columns), "other columns")
    taken = {name_key(key) for key in scores}
    if name_key(name) in taken:
        name += " (target)"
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


def _by_name(columns: Any, what: str) -> dict[str, Any]:
    counts = Counter(normalise(name) for name, _ in columns.items())
    if repeated := [name for name, _ in columns.items() if counts[normalise(name)] > 1]:
        raise InputError(f"The {what} have duplicate names: {listing(repeated)}. Give each its own.")
    return {str(name): values for name, values in columns.items()}


def _in_order(name: str, values: Any, index: pd.Index | None) -> pd.Series:
    """Series with the same labels are paired by label; arrays, and Series with no labels of their own, by position."""
    if isinstance(values, pd.Series) and index is not None and not values.index.equals(index):
        if values.index.is_unique and index.is_unique and values.index.isin(index).all():
            values = values.loc[index]
        elif not (_has_no_labels(values.index, index) or _has_no_labels(index, values.index)):
            raise InputError(
                f"{name!r} has other index labels than the target, so its rows cannot be paired. "
                "Pass .to_numpy() to pair by position."
            )
    return pd.Series(values).reset_index(drop=True)


def _has_no_labels(index: pd.Index, other: pd.Index) -> bool:
    """Whether an index merely counts from 0. Beside an overlapping stretch, as in y[:-1] and s[1:], it is labels."""
    if not index.equals(pd.RangeIndex(len(index))):
        return False
    return not (other.dtype.kind in "iu" and other[0] in index and (np.diff(other) == 1).all())
