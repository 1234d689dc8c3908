"""Write a run's inputs, models, tables and facts into its folder."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..files import safe_name, write_csv, write_file, write_json
from ..project.resolve import PATH_KEYS
from ..project.settings import Settings
from ..project.user_code import UserCode
from ..study import Study
from ..training.fitted import JUDGED_FOLDER, FittedModel
from . import tables
from .saved_models import save_model


def write_inputs(folder: Path, settings: Settings, code: UserCode, schema: Schema, project: Path) -> None:
    resolved = settings.model_dump(mode="json", exclude_none=True, exclude={"isolate"})
    for section, key in (dotted.split(".") for dotted in PATH_KEYS):
        if key in resolved[section]:
            # As in any settings file, so that this one can be run again with --settings.
            path, home = (Path(os.path.normpath(Path(part).absolute())) for part in (resolved[section][key], project))
            resolved[section][key] = (path.relative_to(home) if path.is_relative_to(home) else path).as_posix()
    write_file(folder / "inputs" / "settings.yaml", yaml.safe_dump(resolved, sort_keys=False, allow_unicode=True))
    write_json(folder / "inputs" / "schema.json", schema.to_json())
    write_csv(folder / "columns.csv", tables.column_table(schema.columns))
    code.save(folder / "inputs")


def write_summary(folder: Path, summary: Mapping[str, Any]) -> None:
    write_json(folder / "summary.json", summary)


def write_study_tables(study: Study, folder: Path) -> None:
    write_csv(folder / "leaderboard.csv", tables.leaderboard(study))
    write_csv(folder / "decision.csv", tables.policies(study))
    for name, table in study.follow_up.tables.items():
        write_csv(folder / f"{name}.csv", table)


def model_folder(run_folder: Path, name: str) -> Path:
    return run_folder / safe_name(name)


def write_estimators(model: FittedModel, folder: Path) -> None:
    save_model(model.stored_estimator, folder)
    if model.refit:
        save_model(model.estimator, folder / JUDGED_FOLDER)


def write_training_tables(model: FittedModel, rows: Sample, cutoff: float, folder: Path) -> None:
    """Write what cross-validation found: cv_results.csv, out_of_fold.csv and worst_rows.csv."""
    if (cv_results := model.cv_results) is not None:
        write_csv(folder / "cv_results.csv", cv_results)
    if model.out_of_fold is not None:
        held_out = ~np.isnan(model.out_of_fold)
        scores = model.out_of_fold[held_out]
        named_rows = replace(rows.without_columns(), ids=rows.ids).take(held_out)
        write_csv(folder / "out_of_fold.csv", tables.prediction_table(named_rows, scores, scores >= cutoff))
        write_csv(folder / "worst_rows.csv", tables.worst_rows(named_rows, scores))
