"""Write one model's folder: what training made, then each diagnostic's table and figure, and last its page."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from ..dataset.sample import Sample
from ..diagnostics import OTHER_FILES
from ..diagnostics._evaluation import ModelEvaluation
from ..diagnostics._form import FAILED, Diagnostic, Outcome
from ..execution.keys import cache_key
from ..execution.pool import Failure, Pool, Task
from ..files import csv_text, safe_name, write_csv, write_file
from ..findings import Finding
from ..study import Study
from ..training.fitted import FittedModel
from ..training.saved import save_model
from . import tables
from .figures import make_png
from .pages import model_page


def model_folder(run_folder: Path, name: str) -> Path:
    return run_folder / safe_name(name)


def write_training_results(model: FittedModel, rows: Sample, cutoff: float, folder: Path) -> None:
    """Write model.joblib and, as far as the model has them, cv_results.csv and out_of_fold.csv."""
    save_model(model.estimator, folder)
    if (cv_results := model.cv_results) is not None:
        write_csv(folder / "cv_results.csv", cv_results)
    if model.out_of_fold is not None:
        held_out = ~np.isnan(model.out_of_fold)
        scores = model.out_of_fold[held_out]
        named_rows = replace(rows.without_columns(), ids=rows.ids).take(held_out)
        write_csv(folder / "out_of_fold.csv", tables.prediction_table(named_rows, scores, scores >= cutoff))


def write_evaluation(
    model: ModelEvaluation, diagnostics: Sequence[Diagnostic], folder: Path, pool: Pool
) -> ModelEvaluation:
    """Write predictions.csv and every diagnostic. Return the evaluation, with any figure that failed marked so."""
    write_csv(folder / "predictions.csv", tables.case_predictions(model.case))
    return replace(model, outcomes=write_diagnostics(diagnostics, model.outcomes, folder, pool))


def write_diagnostics(
    diagnostics: Sequence[Diagnostic], outcomes: Mapping[str, Outcome], folder: Path, pool: Pool
) -> dict[str, Outcome]:
    """Write each table and its figure. A diagnostic whose figure fails keeps its CSV, and counts as failed."""
    done = [(item, table) for item in diagnostics if (table := outcomes[item.name].table) is not None]
    tasks = []
    for item, table in done:
        key = cache_key("figure", item, table) if pool.cache else None
        tasks.append(Task(f"the figure {item.name} of {folder.name}", _render, (item, table), key))
    written = dict(outcomes)
    for (item, table), rendered in zip(done, pool.run("Figures", tasks), strict=True):
        name = safe_name(item.name)
        if isinstance(rendered, Failure):
            write_csv(folder / f"{name}.csv", table)
            written[item.name] = Outcome(FAILED, table, f"its figure cannot be drawn ({rendered.reason})")
        else:
            csv, png = rendered
            write_file(folder / f"{name}.csv", csv)
            write_file(folder / f"{name}.png", png)
    for name, outcome in written.items():
        if outcome.traceback:
            pool.journal.log(f"{name} failed for {folder.name}:\n{outcome.traceback}")
    return written


def write_model_page(
    model: ModelEvaluation,
    diagnostics: Sequence[Diagnostic],
    findings: Sequence[Finding],
    folder: Path,
    in_run: Study | Literal[False],
) -> None:
    """Write report.html. `in_run` is the study that the model is part of, if any.

    In a run this waits for the other models, since some findings compare it with them.
    """
    files = [f"{name}.csv" for name in OTHER_FILES if (folder / f"{name}.csv").exists()]
    write_file(folder / "report.html", model_page(model, diagnostics, findings, files, in_run or None))


def _render(diagnostic: Diagnostic, table: pd.DataFrame) -> tuple[str, bytes]:
    return csv_text(table), make_png(diagnostic, table)
