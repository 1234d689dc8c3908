"""Write a study into its run folder. summary.json goes last, since it says that the rest is there."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from ..comparison import COMPARISONS
from ..dataset.schema import Schema
from ..execution.pool import Pool
from ..files import write_csv, write_file, write_json
from ..project.resolve import PATH_KEYS
from ..project.settings import Settings
from ..project.user_code import UserCode
from ..study import Study
from . import tables
from .model_folder import model_folder, write_diagnostics, write_model_page
from .pages import COMPARISON, comparison_page, run_page
from .summary import summarise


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


def write_study(study: Study, folder: Path, pool: Pool, indexed: bool = False) -> dict[str, Any]:
    """Write what joins the models' folders: their pages, the comparison and the report. Return the summary.

    `indexed` says that the folder above holds the list of runs, for the report to link back to.
    """
    with pool.journal.timing("report"):
        study = replace(study, comparison=write_diagnostics(COMPARISONS, study.comparison, folder / COMPARISON, pool))
        for model in study.models:
            findings = [finding for finding in study.findings if finding.model == model.name]
            write_model_page(model, study.diagnostics, findings, model_folder(folder, model.name), in_run=study)
        write_file(folder / COMPARISON / "report.html", comparison_page(study))
        write_csv(folder / "leaderboard.csv", tables.leaderboard(study))
        write_csv(folder / "decision.csv", tables.policies(study))
        if study.changes is not None:
            write_csv(folder / "changes.csv", study.changes)
    summary = summarise(study, {**pool.journal.timings, "total": pool.journal.seconds})
    write_file(folder / "report.html", run_page(study, summary, folder, indexed))
    write_summary(folder, summary)
    return summary
