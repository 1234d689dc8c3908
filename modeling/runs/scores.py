"""Diagnose predictions that were made anywhere."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from joblib import effective_n_jobs

from ..checks.data import check_trial
from ..dataset.load import with_roles
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..dataset.typed import open_table, type_scored_table
from ..diagnostics._case import Case
from ..diagnostics._drawing import colours_for
from ..diagnostics._evaluation import Diagnosis, diagnose
from ..diagnostics._form import Diagnostic
from ..errors import InputError, listing
from ..execution.journal import Journal
from ..execution.pool import Pool
from ..judging import make_trial
from ..project.folder import open_config, project_code
from ..project.settings import Settings
from ..project.user_code import UserCode
from ..reading.parse import Parser
from ..reading.read import Source, content_hash
from ..reading.text import find_column
from ..report.summary import describe_data, summarise
from ..report.terminal import show_data
from ..stats.arrays import Array, are_probabilities
from ..study import SCORES, Origin, conclude
from .publishing import check_config, open_run, publish
from .result import Result


@dataclass(frozen=True)
class ScoresStudy:
    """Scores that have been diagnosed, but not yet written."""

    origin: Origin
    settings: Settings
    schema: Schema
    code: UserCode
    project: Path
    diagnostics: list[Diagnostic]
    diagnoses: list[Diagnosis]
    journal: Journal

    def write(self, output: Path | None) -> Result:
        pool = Pool(self.journal, self.settings.jobs, self.settings.seed, self.code)
        with self.journal.catching_warnings(), self.code.importable(), pool:
            folder = open_run(self.origin, self.settings, self.code, self.schema, self.project, output, self.journal)
            return publish(self.origin, self.diagnostics, self.diagnoses, folder, self.project, pool)

    def in_memory(self) -> Result:
        study = conclude(self.origin, self.diagnostics, self.diagnoses)
        return Result(
            summarise(study, self.journal.timings), study=study, write=lambda folder: self.write(folder).summary
        )


def study_scores(
    source: Source,
    names: Sequence[str],
    settings: Settings,
    project: Path,
    journal: Journal,
    more_metrics: Sequence[Any] = (),
) -> ScoresStudy:
    code = project_code(project)
    with journal.catching_warnings(), open_config(code) as config:
        scorer, metrics, diagnostics = check_config(replace(config, metrics=[*config.metrics, *more_metrics]), settings)
        with journal.timing("reading"):
            schema, rows, scores, notes, name = _read(source, names, settings)
        # Arrow would keep the memory of the file's text, which is more than all that follows needs.
        pa.default_memory_pool().release_unused()
        primary = scorer.metric
        if not all(map(are_probabilities, scores.values())):
            primary = next((metric for metric in (primary, *metrics) if metric.ranks_only), primary)
        trial = make_trial(schema, rows, settings, metrics, primary)
        # Threads share the rows; worker processes would each need a copy of millions of them.
        trial = replace(trial, bootstrap=replace(trial.bootstrap, threads=effective_n_jobs(settings.jobs)))
        findings = check_trial(trial)
        origin = Origin(SCORES, describe_data(schema, name, content_hash(source), 0, rows.actual), notes, findings)
        show_data(journal, origin, schema)
        diagnoses = []
        with journal.timing("diagnostics"), journal.progress("Diagnostics", len(scores)) as advance:
            for (model, values), colour in zip(scores.items(), colours_for([False] * len(scores)), strict=True):
                case = Case.of(trial, model, values, colour=colour)
                diagnoses.append(Diagnosis(case, *diagnose(case, diagnostics)))
                advance()
    return ScoresStudy(origin, settings, schema, code, project, diagnostics, diagnoses, journal)


def _read(
    source: Source, names: Sequence[str], settings: Settings
) -> tuple[Schema, Sample, dict[str, Array], list[str], str]:
    parser = open_table(source, settings)
    columns = [find_column(name, parser.table.frame.columns, "--scores") for name in names]
    if not columns:
        raise InputError("No scores are named. Name at least one column of them.")
    schema, rows, notes = type_scored_table(parser, settings, score_columns=columns)
    scores = {name: _scores(parser, name, rows, notes) for name in dict.fromkeys(columns)}
    return schema, with_roles(rows, schema, settings), scores, notes, parser.table.source


def _scores(parser: Parser, name: str, rows: Sample, notes: list[str]) -> Array:
    raw = parser.column(name)
    values = parser.numbers(raw)[rows.position]
    if len(gaps := rows.position[np.isnan(values)]):
        raise InputError(
            f"{name!r} has no finite score in {len(gaps):,} rows, the first at {parser.table.where(gaps[0])}. "
            "Models are compared on the same rows, so fill them in or remove those rows "
            f"({listing(parser.table.lines[gaps], 5)})."
        )
    notes += [f"{name}: {note}." for note in raw.notes]
    return np.asarray(values)
