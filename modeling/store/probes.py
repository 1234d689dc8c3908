"""Made-up rows and their scores, by which a stored model shows that it still works as it did."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..dataset.columns import CATEGORY, Column
from ..dataset.load import Dataset
from ..dataset.schema import Schema
from ..errors import describe_error
from ..execution.log import RunLog
from ..execution.versions import library_versions
from ..experiments.effect_model import saved_scores
from ..files import write_json
from .saved_models import MODEL_FILE, SAME_SCORE, load_model

PROBES_FILE = "inputs/probes.json"
PROBE_ROWS = 200
GAP_SHARE = 0.1


def probe_key(run_folder: Path, model_folder: Path) -> str:
    """What a saved model's probe scores are stored under."""
    return model_folder.relative_to(run_folder).as_posix()


def write_probes(dataset: Dataset, model_folders: Sequence[Path], folder: Path, log: RunLog) -> None:
    """Write made-up rows with the scores of the models saved in these folders. The user's code must be importable."""
    schema, make_features, scores = dataset.schema, dataset.make_features, {}
    rows = make_up_rows(schema, dataset.settings.seed)
    files = [file for own in model_folders for file in own.rglob(MODEL_FILE)]
    for file in files:
        key = probe_key(folder, file.parent)
        try:
            # From the file, since that is what will be put to the proof.
            saved, features = load_model(file.parent, library_versions()), make_features(typed_rows(rows, schema))
            first, again = (saved_scores(saved, features) for _ in range(2))
            if np.abs(first - again).max() > SAME_SCORE:
                raise ValueError("it scores the same rows otherwise each time")
            scores[key] = first
        except Exception as error:
            log.write(f"{key} has no probe rows, so it needs this scikit-learn: {describe_error(error)}")
    write_json(folder / PROBES_FILE, {"rows": rows, "scores": scores})


def make_up_rows(schema: Schema, seed: int) -> dict[str, list[Any]]:
    """Each feature's values, drawn on its own from the schema alone, so that no row is anybody's. None is a gap."""
    rng, rows = np.random.default_rng(seed), {}
    for column in schema.features:
        if column.kind == CATEGORY:
            levels: Sequence[str | None] = column.levels or [None]
            values = rng.choice(np.array(levels, dtype=object), PROBE_ROWS)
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
