"""The steps that every kind of run shares: checking the config, opening the folder, and publishing."""

from collections.abc import Sequence
from pathlib import Path

from ..comparison import COMPARISONS
from ..dataset.schema import Schema
from ..diagnostics import check_diagnostics
from ..diagnostics._evaluation import Diagnosis
from ..diagnostics._form import Diagnostic
from ..execution.journal import Journal
from ..execution.pool import Pool
from ..files import write_json
from ..project.folder import Config
from ..project.settings import Settings
from ..project.user_code import UserCode
from ..report.folder import claim_folder, write_inputs, write_study
from ..report.index import write_index
from ..report.summary import PARTIAL, opening_summary
from ..report.terminal import show_ending, show_results
from ..stats.measure import Metric
from ..study import Origin, conclude
from ..training.scoring import Scorer, check_scoring
from .result import Result


def check_config(config: Config, settings: Settings) -> tuple[Scorer, list[Metric], list[Diagnostic]]:
    diagnostics = check_diagnostics(config.diagnostics, settings.evaluation.skip, [item.name for item in COMPARISONS])
    return *check_scoring(config.scorer, config.metrics), diagnostics


def open_run(
    origin: Origin,
    settings: Settings,
    code: UserCode,
    schema: Schema,
    project: Path,
    output: Path | None,
    journal: Journal,
) -> Path:
    folder = claim_folder(output, project / "diagnostics")
    journal.log_to(folder / "run.log")
    write_json(folder / "summary.json", opening_summary(origin))
    write_inputs(folder, settings, code, schema, project)
    return folder


def publish(
    origin: Origin,
    diagnostics: list[Diagnostic],
    diagnoses: Sequence[Diagnosis],
    folder: Path,
    project: Path,
    pool: Pool,
) -> Result:
    study = conclude(origin, diagnostics, diagnoses) if diagnoses else None
    if study:
        summary = write_study(study, folder, pool)
        show_results(pool.journal, study, summary, folder)
    else:
        summary = opening_summary(origin, PARTIAL)
        write_json(folder / "summary.json", summary)
        show_ending(pool.journal, summary, folder)
    if folder.resolve().parent == (project / "diagnostics").resolve():
        write_index(folder.parent)
    return Result(summary, folder, study)
