"""Write a study into its run folder. summary.json goes last, since it says that the rest is there."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from ..comparison import COMPARISONS
from ..dataset.schema import Schema
from ..diagnostics._evaluation import Diagnosis
from ..diagnostics._form import FAILED, Diagnostic, Outcome
from ..errors import InputError
from ..execution.fingerprint import fingerprint
from ..execution.pool import Failure, Pool, Task
from ..files import csv_text, safe_name, write_csv, write_file, write_json
from ..project.settings import PATH_KEYS, Settings
from ..project.user_code import UserCode
from ..study import Study
from . import tables
from .figures import make_png
from .pages import COMPARISON, comparison_page, model_page, run_page
from .summary import summarise

Section = tuple[Sequence[Diagnostic], Mapping[str, Outcome]]


def refuse_used_folder(folder: Path | None) -> None:
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds files, and a run never replaces them. Choose a new or empty folder.")


def claim_folder(folder: Path | None, runs: Path) -> Path:
    """Make the run folder, by default a new one in `runs`. Of two runs that want one folder, only one gets it."""
    refuse_used_folder(folder)
    stamp = datetime.now().strftime("%Y-%m-%d_%H%M%S")
    for attempt in count(1):
        claimed = folder or runs / (stamp if attempt == 1 else f"{stamp}_{attempt}")
        try:
            claimed.mkdir(parents=True, exist_ok=True)
            (claimed / "run.log").touch(exist_ok=False)
        except OSError as error:
            if folder or not (claimed / "run.log").exists():
                raise InputError(
                    f"The run folder {claimed} cannot be made ({error.strerror}). Choose another with --output."
                ) from error
        else:
            break
    return claimed


def write_inputs(folder: Path, settings: Settings, code: UserCode, schema: Schema, project: Path) -> None:
    resolved = settings.model_dump(mode="json", exclude_none=True)
    for section, key in (dotted.split(".") for dotted in PATH_KEYS):
        if key in resolved[section]:
            # As in any settings file, so that this one can be run again with --settings.
            path, home = (Path(os.path.normpath(Path(part).absolute())) for part in (resolved[section][key], project))
            resolved[section][key] = (path.relative_to(home) if path.is_relative_to(home) else path).as_posix()
    write_file(folder / "inputs" / "settings.yaml", yaml.safe_dump(resolved, sort_keys=False, allow_unicode=True))
    write_json(folder / "inputs" / "schema.json", schema.to_json())
    write_csv(folder / "columns.csv", tables.column_table(schema.columns))
    code.save(folder / "inputs")


def write_study(study: Study, folder: Path, pool: Pool) -> dict[str, Any]:
    """Write everything, and return the summary."""
    sections: dict[str, Section] = {
        safe_name(model.name): (study.diagnostics, model.outcomes) for model in study.models
    }
    sections[COMPARISON] = (COMPARISONS, study.comparison)
    outcomes, images = _write_sections(sections, folder, pool)
    models = [replace(model, outcomes=outcomes[safe_name(model.name)]) for model in study.models]
    study = replace(study, models=models, comparison=outcomes[COMPARISON])
    with pool.journal.timing("pages"):
        for model in models:
            _write_model_page(model, study.diagnostics, study, folder / safe_name(model.name))
        write_file(folder / COMPARISON / "report.html", comparison_page(study))
        write_csv(folder / "leaderboard.csv", tables.leaderboard(study))
        write_csv(folder / "decision.csv", tables.policies(study))
        if study.changes is not None:
            write_csv(folder / "changes.csv", study.changes)
    summary = summarise(study, {**pool.journal.timings, "total": pool.journal.seconds})
    write_file(folder / "report.html", run_page(study, summary, images))
    write_json(folder / "summary.json", summary)
    return summary


def write_model_folder(model: Diagnosis, diagnostics: Sequence[Diagnostic], folder: Path, pool: Pool) -> Diagnosis:
    """Fill one model's folder, outside any run."""
    outcomes, _ = _write_sections({"": (diagnostics, model.outcomes)}, folder, pool)
    model = replace(model, outcomes=outcomes[""])
    _write_model_page(model, diagnostics, None, folder)
    return model


def _write_model_page(model: Diagnosis, diagnostics: Sequence[Diagnostic], study: Study | None, folder: Path) -> None:
    write_csv(folder / "predictions.csv", tables.case_predictions(model.case))
    files = [name for name in ("predictions.csv", "cv_results.csv", "out_of_fold.csv") if (folder / name).exists()]
    write_file(folder / "report.html", model_page(model, diagnostics, study, files))


def _write_sections(
    sections: Mapping[str, Section], folder: Path, pool: Pool
) -> tuple[dict[str, dict[str, Outcome]], dict[str, dict[str, bytes]]]:
    """Write each table and its figure. A diagnostic whose figure fails keeps its CSV, and counts as failed."""
    outcomes = {name: dict(section[1]) for name, section in sections.items()}
    images: dict[str, dict[str, bytes]] = {name: {} for name in sections}
    done = [
        (name, item, table)
        for name, (diagnostics, _) in sections.items()
        for item in diagnostics
        if (table := outcomes[name][item.name].table) is not None
    ]
    tasks = [
        Task(
            f"the figure {item.name} of {name}",
            _render,
            (item, table),
            fingerprint("figure", item, table) if pool.cache else None,
        )
        for name, item, table in done
    ]
    with pool.journal.timing("figures"):
        for (name, item, table), (csv, png) in zip(done, _rendered(pool, tasks, done), strict=True):
            write_file(folder / name / f"{safe_name(item.name)}.csv", csv)
            if isinstance(png, Failure):
                outcomes[name][item.name] = Outcome(FAILED, table, f"its figure cannot be drawn ({png.reason})")
            else:
                images[name][item.name] = png
                write_file(folder / name / f"{safe_name(item.name)}.png", png)
    for name, section in outcomes.items():
        for key, outcome in section.items():
            if outcome.traceback:
                pool.journal.log(f"{key} failed for {name}:\n{outcome.traceback}")
    return outcomes, images


def _render(diagnostic: Diagnostic, table: Any) -> tuple[str, bytes]:
    return csv_text(table), make_png(diagnostic, table)


def _rendered(
    pool: Pool, tasks: Sequence[Task], done: Sequence[tuple[str, Diagnostic, Any]]
) -> list[tuple[str, bytes | Failure]]:
    results = pool.run("Figures", tasks)
    return [
        (csv_text(table), result) if isinstance(result, Failure) else result
        for (_, _, table), result in zip(done, results, strict=True)
    ]
