"""The Python interface. The commands are thin layers over the same steps."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from .errors import InputError
from .execution.journal import Journal
from .project.settings import GivenSettings, gather_settings, note_unread_settings, resolve_settings
from .reading.paired import paired_frame
from .runs.recheck import check_later
from .runs.result import Result
from .runs.scores import study_scores
from .runs.stored import StoredRun
from .runs.train import run_training

TableLike: TypeAlias = pd.DataFrame | str | Path


def train(
    table: TableLike | None = None,
    target: str | None = None,
    *,
    positive: Any = None,
    models: Sequence[str] | Mapping[str, Any] | None = None,
    settings: GivenSettings = None,
    project: str | Path = ".",
    output: str | Path | None = None,
    jobs: int | None = None,
    fresh: bool = False,
    verbose: bool = False,
) -> Result:
    """Train, diagnose and compare models, and write a run folder, as `omnibus train` does.

    With no table, the project's config/settings.yaml applies. `settings` is a file, or a mapping with
    nested or dotted keys. `models` names some of MODEL_TRAINING_DICT, or is a mapping to use in its place.
    """
    if not pd.api.types.is_scalar(target):
        raise InputError('target is the name of a column. Add the labels first: train(X.assign(label=y), "label").')
    source = None if table is None else _source(table)
    path = source if isinstance(source, Path) else None
    flags = {"data.path": path, "data.target": target, "data.positive": positive, "jobs": jobs}
    resolved = resolve_settings(*gather_settings(settings, Path(project), flags, project_file=table is None))
    chosen = [models] if isinstance(models, str) else models
    notes = [] if table is None else note_unread_settings(settings, Path(project), resolved.data.target)
    return run_training(
        source, resolved, Path(project), Journal(verbose), models=chosen, output=_path(output), fresh=fresh, notes=notes
    )


def evaluate(
    target: Any,
    scores: Any,
    *,
    positive: Any = None,
    columns: pd.DataFrame | None = None,
    metrics: Sequence[Any] = (),
    settings: GivenSettings = None,
    project: str | Path = ".",
) -> Result:
    """Diagnose and compare predictions made anywhere. Nothing is written until `.save(folder)`.

    `scores` maps each model's name to its scores for the positive label. `columns` holds other columns
    of the same rows, for segments, payoffs or groups. `metrics` adds entries to MODEL_EVALUATION_LIST.
    """
    frame, name, names = paired_frame(target, scores, columns)
    layers = gather_settings(settings, Path(project), {"data.target": name, "data.positive": positive})
    return study_scores(frame, names, resolve_settings(*layers), Path(project), Journal(), metrics).in_memory()


def evaluate_run(
    folder: str | Path,
    table: TableLike,
    *,
    settings: GivenSettings = None,
    project: str | Path = ".",
    output: str | Path | None = None,
    verbose: bool = False,
) -> Result:
    """Check a stored run on newer labelled rows, and write a run folder that says what has changed."""
    layers = gather_settings(settings, Path(project), {})
    return check_later(
        StoredRun.open(Path(folder)), _source(table), Path(project), Journal(verbose), _path(output), *layers
    )


def load_run(folder: str | Path) -> Result:
    """Open a run folder. Predicting with it runs its code, so open only those from a source you trust."""
    return Result(StoredRun.open(Path(folder)).summary, Path(folder))


def _source(table: TableLike) -> pd.DataFrame | Path:
    if not isinstance(table, pd.DataFrame | str | Path):
        raise InputError(f"The table must be a pandas DataFrame or a path, but is a {type(table).__name__}.")
    return table if isinstance(table, pd.DataFrame) else Path(table).expanduser()


def _path(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path).expanduser()
