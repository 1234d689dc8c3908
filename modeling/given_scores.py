"""Diagnose predictions that were made anywhere."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from joblib import effective_n_jobs

from .checks.data import check_data
from .dataset.load import Holdout
from .dataset.sample import Sample
from .dataset.schema import payoff_gap_notes
from .dataset.split_choice import SplitChoice, choose_group
from .dataset.typed_table import open_table, type_scored_table
from .diagnostics.common.case import Case
from .diagnostics.common.definition import Diagnostic
from .diagnostics.common.drawing import model_colours
from .diagnostics.common.make_case import case_of_scores
from .diagnostics.common.running import ModelEvaluation, run_diagnostics
from .diagnostics.common.setup import EvaluationSetup
from .errors import InputError, describe_error, listing
from .evaluation import metrics_call
from .execution.log import RunLog
from .execution.pool import Failure, Pool
from .kinds import GivenScores
from .project.folder import open_config, project_code
from .project.settings import Settings
from .reading.parse import Parser
from .reading.read import Source
from .reading.text import find_column
from .report.terminal import show_data
from .report.write import write_model_tables
from .result import Result
from .run import Run
from .stats.arrays import Array, are_probabilities
from .store.summary import describe_data, summarise
from .store.write import model_folder
from .study import RunInfo, check_config, conclude


@dataclass(frozen=True)
class EvaluatedScores:
    """Scores that have been evaluated, but not yet written."""

    run: Run
    diagnostics: list[Diagnostic]
    models: list[ModelEvaluation]

    def write(self, output: Path | None) -> Result:
        run = self.run
        pool = Pool(run.log, run.settings.jobs, run.settings.seed, run.code)
        opening = run.open_folder(output, [model.name for model in self.models], self.diagnostics)
        with run.log.catching_warnings(), run.code.importable(), pool, opening as folder:
            for model in self.models:
                write_model_tables(model, self.diagnostics, model_folder(folder, model.name))
            return run.finish({model.name: model for model in self.models}, self.diagnostics, folder, pool)

    def in_memory(self) -> Result:
        study = conclude(self.run.info, self.diagnostics, self.models, failed={})
        summary = summarise(study, self.run.log.stage_seconds)
        return Result(summary, study=study, write=lambda folder: self.write(folder).summary)


def evaluate_scores(
    source: Source,
    names: Sequence[str],
    settings: Settings,
    project: Path,
    log: RunLog,
    more_metrics: Sequence[Any] = (),
) -> EvaluatedScores:
    """Run every diagnostic that needs no fitted model on each of the named columns of a table."""
    if settings.data.is_experiment:
        raise InputError(
            "evaluate judges predictions of the outcome, so it does not apply to an experiment. "
            "Remove data.treatment, or use train to learn whom acting changes."
        )
    code = project_code(project)
    with log.catching_warnings(), open_config(code) as config:
        scorer, metrics, diagnostics = check_config(replace(config, metrics=[*config.metrics, *more_metrics]), settings)
        with log.timing("reading"):
            table, scores, name = _read(source, names, settings)
        settings, schema, rows, notes = table.settings, table.schema, table.rows, table.notes
        # Arrow would keep the memory of the file's text, which is more than all that follows needs.
        pa.default_memory_pool().release_unused()
        setup = EvaluationSetup.of(schema, Holdout(rows), settings, metrics, scorer)
        primary = setup.primary
        if not all(map(are_probabilities, scores.values())):
            primary = next((metric for metric in (primary, *metrics) if metric.ranks_only), primary)
        # Threads share the rows; worker processes would each need a copy of millions of them.
        bootstrap = replace(setup.bootstrap, threads=effective_n_jobs(settings.jobs))
        colours = model_colours(dict.fromkeys(scores, False))
        setup = replace(setup, primary=primary, bootstrap=bootstrap, colours=colours)
        info = RunInfo(GivenScores(), describe_data(schema, source, name, rows), notes, check_data(schema, setup))
        show_data(log, info, schema)
        models = []
        with log.timing("evaluation"), log.progress("Diagnostics", len(scores)) as advance:
            for model, values in scores.items():
                models.append(_evaluate(case_of_scores(setup, model, values), diagnostics))
                advance()
    return EvaluatedScores(Run(info, settings, schema, code, project, log), diagnostics, models)


def _evaluate(case: Case, diagnostics: Sequence[Diagnostic]) -> ModelEvaluation:
    try:
        metrics = metrics_call(case)()
    except Exception as error:
        metrics = Failure(describe_error(error))
    return run_diagnostics(ModelEvaluation.pending(case, metrics, diagnostics), diagnostics, pool=None)


def _read(source: Source, names: Sequence[str], settings: Settings) -> tuple[SplitChoice, dict[str, Array], str]:
    parser = open_table(source, settings)
    columns = [find_column(name, parser.table.frame.columns, "--scores") for name in names]
    if not columns:
        raise InputError("No scores are named. Name at least one column of them.")
    choice = choose_group(parser, settings, partial(type_scored_table, score_columns=columns))
    notes = [*choice.notes, *payoff_gap_notes(choice.rows.values, choice.schema.payoff_columns)]
    notes += [f"In the intervals, {reason}." for reason in choice.reasons]
    scores = {name: _scores(parser, name, choice.rows, notes) for name in dict.fromkeys(columns)}
    return replace(choice, notes=notes), scores, parser.table.source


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
