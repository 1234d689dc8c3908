"""Write what is computed into a run folder, each table with its figure, and make the pages from that."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..comparison import COMPARISONS
from ..diagnostics.common.definition import DONE, FAILED, Diagnostic, DiagnosticResult
from ..diagnostics.common.running import ModelEvaluation
from ..execution.cache import cache_key
from ..execution.log import RunLog
from ..execution.pool import Failure, Pool, Task
from ..files import safe_name, write_csv, write_file, write_json
from ..findings import Finding
from ..store.results import COMPARISON, PAGE_FILE, write_results
from ..store.summary import RUNNING, summarise
from ..store.tables import case_predictions
from ..store.write import model_folder, write_study_tables, write_summary
from ..study import Study
from .contents import Contents, comparison_contents, model_contents, run_contents
from .figures import make_png
from .pages import make_model_page, make_pages, make_quick_page, make_report

Results = dict[str, DiagnosticResult]


def write_model_tables(model: ModelEvaluation, diagnostics: Sequence[Diagnostic], folder: Path) -> None:
    """Write predictions.csv, and the tables of the diagnostics that are done."""
    write_csv(folder / "predictions.csv", case_predictions(model.case))
    write_results(diagnostics, model.results, folder)


def write_model_page(model: ModelEvaluation, findings: Sequence[Finding], folder: Path) -> None:
    """Write the page of a model that is part of no run."""
    write_json(folder / PAGE_FILE, model_contents(model, findings, None))
    make_model_page(folder)


def write_report(study: Study, folder: Path, pool: Pool, index: str) -> Study:
    """Write what joins the models' folders, and the run's report. Only the featured model needs its figures yet.

    `index` is the link from the run folder to the list of runs, if it is in one.

    Returns:
        The study, with any figure that failed marked so.
    """
    write_results(COMPARISONS, study.comparison, folder / COMPARISON)
    (comparison,) = write_figures(COMPARISONS, {folder / COMPARISON: study.comparison}, pool)
    study = replace(study, comparison=comparison)
    write_added(study.follow_up.diagnostics, folder, pool)
    write_study_tables(study, folder)
    write_json(folder / PAGE_FILE, run_contents(study, index))
    make_report(folder, summarise(study, {}) | {"status": RUNNING})
    return study


def write_pages(study: Study, folder: Path, log: RunLog, index: str) -> dict[str, Any]:
    """Make every page of a run whose folders are whole. Only then does summary.json lose the status `running`.

    Returns:
        The summary.
    """
    for model in study.models:
        findings = [finding for finding in study.findings if finding.model == model.name]
        write_json(model_folder(folder, model.name) / PAGE_FILE, model_contents(model, findings, study, index))
    write_json(folder / COMPARISON / PAGE_FILE, comparison_contents(study, index))
    summary = summarise(study, log.stage_seconds)
    make_pages(folder, summary)
    write_summary(folder, summary)
    return summary


def write_quick_page(contents: Contents, summary: Mapping[str, Any], folder: Path) -> None:
    write_json(folder / PAGE_FILE, contents)
    make_quick_page(folder, summary)


def write_added(added: Sequence[tuple[Diagnostic, DiagnosticResult]], folder: Path, pool: Pool) -> None:
    """Write the tables and figures that belong to the run, and to no model."""
    if added:
        diagnostics, results = [item for item, _ in added], {item.name: result for item, result in added}
        write_results(diagnostics, results, folder)
        write_figures(diagnostics, {folder: results}, pool)


def write_figures(diagnostics: Sequence[Diagnostic], by_folder: Mapping[Path, Results], pool: Pool) -> list[Results]:
    """Draw the figures that these folders still lack. One that fails keeps its CSV, and counts as failed.

    Returns:
        Each folder's results, in order.
    """
    tasks, results = {}, {folder: dict(own) for folder, own in by_folder.items()}
    for folder, own in results.items():
        for item in diagnostics:
            if own[item.name].status == DONE and not _figure_path(folder, item.name).exists():
                arguments = (item, own[item.name].table, own[item.name].facts)
                key = cache_key("figure", item.title, item.draw, *arguments[1:]) if pool.cache else None
                tasks[folder, item.name] = Task(f"the figure {item.name} of {folder.name}", make_png, arguments, key)
    for (folder, name), png in zip(tasks, pool.run("Figures", list(tasks.values())), strict=True):
        if isinstance(png, Failure):
            reason = f"its figure cannot be drawn ({png.reason})"
            results[folder][name] = replace(results[folder][name], status=FAILED, reason=reason)
            write_results(diagnostics, results[folder], folder)
        else:
            write_file(_figure_path(folder, name), png)
    for folder, own in results.items():
        for name, result in own.items():
            if result.traceback:
                pool.log.write(f"{name} failed for {folder.name}:\n{result.traceback}")
                own[name] = replace(result, traceback="")
    return list(results.values())


def _figure_path(folder: Path, name: str) -> Path:
    return folder / f"{safe_name(name)}.png"
