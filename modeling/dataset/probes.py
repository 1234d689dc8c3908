"""Made-up rows, by whose scores a stored model shows that it still works after an upgrade."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .columns import CATEGORY, Column
from .schema import Schema

PROBE_ROWS = 200
GAP_SHARE = 0.1


def make_up_rows(schema: Schema, seed: int) -> dict[str, list[Any]]:
    """Each feature's values, drawn on its own from the schema alone, so that no row is anybody's. None is a gap."""
    rng, rows = np.random.default_rng(seed), {}
    for column in schema.features:
        if column.kind == CATEGORY:
            values = rng.choice(
                np.array(column.levels, dtype=object) if column.levels else np.array([None]), PROBE_ROWS
            )
        else:
            values = _numbers(column, schema.profiles[column.name].bins.tops, rng).astype(object)
        if column.missing:
            values[rng.random(PROBE_ROWS) < GAP_SHARE] = None
        rows[column.name] = values.tolist()
    return rows


def typed_rows(rows: Mapping[str, list[Any]], schema: Schema) -> pd.DataFrame:
    """The made-up rows, typed as a Sample's `values` are."""
    return pd.DataFrame(
        {
            column.name: pd.Categorical(rows[column.name], pd.Index(column.levels, dtype=object))
            if column.kind == CATEGORY
            else np.array(rows[column.name], dtype=float)
            for column in schema.features
        }
    )


def _numbers(column: Column, tops: list[float], rng: np.random.Generator) -> np.ndarray[Any, Any]:
    """Evenly over the training rows' bins, so that the rows fall where the model's splits are."""
    ends = [end for end in (column.reading.low, column.reading.high) if end is not None]
    edges = np.unique([*tops, *ends] or [0.0])
    numbers = np.interp(rng.uniform(0, len(edges) - 1, PROBE_ROWS), np.arange(len(edges)), edges)
    return np.asarray(numbers.round() if (edges == edges.round()).all() else numbers)
