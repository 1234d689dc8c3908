"""Write what is computed into a run folder, each table with its figure, and make the pages from that."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..comparison import COMPARISONS
from ..diagnostics.common.definition import FAILED, Diagnostic, DiagnosticResult
from ..diagnostics.common.running import ModelEvaluation
from ..execution.cache import cache_key
from ..execution.pool import Failure, Pool, Task
from ..files import safe_name, write_csv, write_file, write_json
from ..findings import Finding
from ..store.results import COMPARISON, PAGE_FILE, write_results
from ..store.summary import summarise
from ..store.tables import case_predictions
from ..store.write import model_folder, write_study_tables, write_summary
from ..study import Study
from .contents import comparison_contents, model_contents, run_contents
from .figures import make_png
from .pages import make_model_page, make_pages


def write_model_folder(
    model: ModelEvaluation, diagnostics: Sequence[Diagnostic], folder: Path, pool: Pool
) -> ModelEvaluation:
    """Write predictions.csv and every diagnostic. Return the evaluation, with any figure that failed marked so."""
    write_csv(folder / "predictions.csv", case_predictions(model.case))
    return replace(model, results=write_diagnostics(diagnostics, model.results, folder, pool))


def write_model_page(model: ModelEvaluation, findings: Sequence[Finding], folder: Path) -> None:
    """Write the page of a model that is part of no run."""
    write_json(folder / PAGE_FILE, model_contents(model, findings, None))
    make_model_page(folder)


def write_study(study: Study, folder: Path, pool: Pool, indexed: bool) -> dict[str, Any]:
    """Write what joins the models' folders, and all pages. Only then does summary.json lose the status `running`.

    `indexed` says that the folder above holds the list of runs, for the report to link back to.

    Returns:
        The summary.
    """
    with pool.log.timing("report"):
        study = replace(study, comparison=write_diagnostics(COMPARISONS, study.comparison, folder / COMPARISON, pool))
        if added := study.follow_up.diagnostics:
            write_diagnostics([item for item, _ in added], {item.name: result for item, result in added}, folder, pool)
        write_study_tables(study, folder)
        for model in study.models:
            findings = [finding for finding in study.findings if finding.model == model.name]
            write_json(model_folder(folder, model.name) / PAGE_FILE, model_contents(model, findings, study))
        write_json(folder / COMPARISON / PAGE_FILE, comparison_contents(study))
        write_json(folder / PAGE_FILE, run_contents(study, indexed))
    summary = summarise(study, {**pool.log.timings, "total": pool.log.seconds})
    make_pages(folder, summary)
    write_summary(folder, summary)
    return summary


def write_diagnostics(
    diagnostics: Sequence[Diagnostic], results: Mapping[str, DiagnosticResult], folder: Path, pool: Pool
) -> dict[str, DiagnosticResult]:
    """Write each table with its facts and its figure. One whose figure fails keeps its CSV, and counts as failed."""
    tasks, written = {}, dict(results)
    for item in diagnostics:
        if (result := results[item.name]).table is not None:
            arguments = (item, result.table, result.facts)
            key = cache_key("figure", arguments) if pool.cache else None
            tasks[item.name] = Task(f"the figure {item.name} of {folder.name}", make_png, arguments, key)
    for name, png in zip(tasks, pool.run("Figures", list(tasks.values())), strict=True):
        if isinstance(png, Failure):
            written[name] = replace(results[name], status=FAILED, reason=f"its figure cannot be drawn ({png.reason})")
        else:
            write_file(folder / f"{safe_name(name)}.png", png)
    write_results(diagnostics, written, folder)
    for name, result in written.items():
        if result.traceback:
            pool.log.write(f"{name} failed for {folder.name}:\n{result.traceback}")
    return written
