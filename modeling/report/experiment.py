"""An experiment's pages, and what the terminal shows of it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

from ..diagnostics.common.drawing import GREY, short
from ..execution.log import RunLog, printable
from ..execution.pool import Pool
from ..experiments.amounts import in_money, in_points, money_digits
from ..experiments.diagnostics import OF_A_LEARNER, OF_THE_RUN
from ..experiments.study import AUTOC, PROFIT, ExperimentStudy
from ..files import write_json
from ..findings import Finding
from ..phrases import number
from ..store.results import PAGE_FILE, read_results, write_results
from ..store.summary import failures
from ..store.write import model_folder
from .contents import other_pages
from .fonts import characters_without_font
from .gallery import LEARNER_QUESTIONS, Embedder, by_question, left_out, pictures
from .pages import write_page
from .parameters import amount_in_words, settings_by_section
from .terminal import show_ending, show_findings
from .write import write_figures


def write_diagnostics(study: ExperimentStudy, folder: Path, pool: Pool) -> ExperimentStudy:
    """Write every table with its figure, and return the study with any figure that failed marked so."""
    by_folder = {model_folder(folder, own.name): own.results for own in study.learners}
    for own_folder, results in by_folder.items():
        write_results(OF_A_LEARNER, results, own_folder)
    write_results(OF_THE_RUN, study.results, folder)
    drawn = write_figures(OF_A_LEARNER, by_folder, pool)
    learners = [replace(own, results=results) for own, results in zip(study.learners, drawn, strict=True)]
    return replace(study, learners=learners, results=write_figures(OF_THE_RUN, {folder: study.results}, pool)[0])


def write_contents(study: ExperimentStudy, folder: Path, index: str) -> None:
    """Write what the pages state beyond the summary and the diagnostics."""
    design, settings = study.design, study.design.dataset.settings
    tables = [result.table for result in study.results.values() if result.table is not None]
    names = [
        *vars(design.words).values(),
        *(cell for table in tables for cell in table.select_dtypes(exclude="number").to_numpy().ravel()),
    ]
    shared = {
        "words": design.words,
        "pages": other_pages(index, dict.fromkeys((own.name for own in study.learners), GREY)),
        "test_rows": len(design.dataset.test),
        "weighted": design.rows.weights is not None,
        "without_font": characters_without_font("".join(map(str, names))),
    }
    for own in study.learners:
        about = {"title": own.name, "doubts": study.trust.doubts}
        write_json(model_folder(folder, own.name) / PAGE_FILE, shared | about)
    value = settings.decision.outcome_value
    about_the_run = {
        "featured": study.featured,
        "digits": max((money_digits(policy.gain) or 0 for policy in study.decision.policies), default=0) or None,
        "has_groups": design.rows.groups is not None,
        "pools_rows": design.dataset.random_split is not None,
        "outcome_value": value and amount_in_words(value, design.words),
        "settings": settings_by_section(settings),
    }
    write_json(folder / PAGE_FILE, shared | about_the_run)


def make_experiment_pages(folder: Path, summary: Mapping[str, Any], featured: str) -> None:
    """Write each learner's page, and the report, which has the featured learner's figures inside it."""
    models = {name: model for name, model in summary["models"].items() if "folder" in model}
    for name, model in models.items():
        results = read_results(folder / model["folder"])
        questions = by_question(pictures(results), LEARNER_QUESTIONS)
        write_page(
            folder / model["folder"],
            "learner.html",
            name=name,
            model=model,
            questions=questions,
            left_out=left_out(results),
        )
    embedder, own_folder = Embedder(), folder / models[featured]["folder"]
    of_run, of_learner = read_results(folder), read_results(own_folder)
    figures = [*embedder.embed(pictures(of_run), folder), *embedder.embed(pictures(of_learner), own_folder)]
    write_page(
        folder,
        "experiment.html",
        summary=summary,
        failures=failures(summary),
        models=models,
        arms=of_run["arms"].table.to_dict("records"),
        figures=figures,
        left_out=[*left_out(of_run), *left_out(of_learner)],
    )


def show_experiment(
    log: RunLog, study: ExperimentStudy, findings: list[Finding], summary: Mapping[str, Any], folder: Path
) -> None:
    verdict, words = study.verdict, study.design.words
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 1, 0, 0))
    for heading in ("Learner", "CV score", "AUTOC (95%)", *(["Profit (95%)"] if study.design.stakes.has_money else [])):
        table.add_column(heading, overflow="fold")
    for own in study.learners:
        cells = [short(own.name, 24).lstrip("\u200b"), number(own.learner.cv_score, 1), in_points(own.metrics[AUTOC])]
        cells += [in_money(own.metrics[PROFIT], words)] if PROFIT in own.metrics else []
        table.add_row(*(Text(printable(cell)) for cell in cells), style="bold" if own is study.learners[0] else "")
    log.show(table)
    show_findings(log, [finding for finding in findings if finding.serious])
    styles = {"alarm": "bold red", "action": "bold", "result": "bold", "assumption": "dim"}
    for part, sentence in vars(verdict).items():
        if sentence:
            log.say(sentence, styles.get(part, ""))
    show_ending(log, summary, folder / "report.html")
