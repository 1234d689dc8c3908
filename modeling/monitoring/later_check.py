"""Check a stored run on newer rows, with its own models and cutoffs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from ..checks.data import check_data
from ..checks.drift import drift, faulty_export, suspect_columns
from ..checks.late_outcomes import late_in_a_batch
from ..comparison.estimates import INTERCEPT
from ..dataset.load import Holdout
from ..dataset.schema import Schema
from ..diagnostics.bands import stored_edges
from ..diagnostics.common.setup import EvaluationSetup
from ..errors import InputError, NoOutcomes
from ..evaluation import EvaluationContext
from ..execution.log import RunLog
from ..execution.pool import Pool
from ..experiments.actions import MEASURE_BY_TRAINING
from ..findings import Finding
from ..project.folder import open_config
from ..project.settings import Settings
from ..reading.read import Source, column_names
from ..reading.text import match_column
from ..report.terminal import show_data
from ..result import Result
from ..run import Run
from ..stats.arrays import Array, logits
from ..store.claim import require_empty_or_unfinished
from ..store.stored_run import StoredRun, score_rows
from ..store.summary import describe_data
from ..study import RunInfo, check_config
from ..training.fitted import FittedModel
from . import drift_table
from .batch import ONLY_THE_CHOSEN, Batch, later_schema, list_for, read_batch, table_name
from .before_outcomes import check_before_outcomes, read_without_outcomes
from .campaign import measure_campaign
from .history import Check, read_checks, record_check
from .later_kind import Later
from .next_command import Commands


def recheck_run(
    stored: StoredRun,
    source: Source,
    overrides: Sequence[Mapping[str, Any]],
    project: Path,
    log: RunLog,
    output: Path | None,
    actions: Source | None = None,
) -> Result:
    """Check a stored run on a table, with its outcomes or before they are in. `overrides` go over its settings."""
    stored.refuse_an_experiment("evaluate --run", MEASURE_BY_TRAINING)
    stored.model_name(None)
    given = Commands(stored, source, actions, stored.settings(*overrides))
    require_empty_or_unfinished(output)
    with log.catching_warnings():
        try:
            result = _check_with_outcomes(given, project, log, output)
        except NoOutcomes as why:
            result = check_before_outcomes(given, str(why), project, log, output)
    record_check(result.summary, stored, project, log)
    return result


def _check_with_outcomes(given: Commands, project: Path, log: RunLog, output: Path | None) -> Result:
    stored, source, settings = given.stored, given.table, given.settings
    schema = later_schema(stored, stored.judged_schema, source, settings)
    _require_the_target(source, schema, settings, stored)
    given = replace(given, actions=list_for(source, given.actions, settings))
    pool = Pool(log, settings.jobs, settings.seed, stored.code, isolated=settings.isolate)
    with open_config(stored.code) as config, pool:
        # 1. Load the models, and find the rows that are new to them and were left alone.
        scorer, metrics, diagnostics = check_config(config, settings)
        models, notes = load_models(stored, judged=True)
        batch = read_batch(stored, source, schema, settings, given.actions)
        if batch.overlap and given.actions is None and _has_new_rows_without_outcomes(given, batch):
            raise NoOutcomes("The table's new rows have none yet.")
        if batch.base_rate:
            settings = settings.changed(data={"base_rate": batch.base_rate})
        setup = EvaluationSetup.of(schema, Holdout(batch.judged), settings, metrics, scorer)
        colours = {name: model["colour"] for name, model in stored.models.items()}
        edges = {name: stored_edges(stored.folder / model["folder"]) for name, model in stored.models.items()}
        setup = replace(setup, colours=colours, band_edges=edges, make_features=stored.make_features)

        # 2. Check the table, and measure what acting achieved. Drift is that of all the new rows.
        model, new = models[stored.model_name(None)], batch.new
        moved, late = None, []
        # The chosen rows alone differ from the training rows because they were chosen.
        is_whole = batch.one_sided != ONLY_THE_CHOSEN
        # A model that cannot score the rows is reported as failed when it is evaluated.
        with suppress(InputError):
            scores, is_judged = score_rows(stored, model, new), np.isin(new.position, batch.judged.position)
            late = late_outcomes(stored, scores[is_judged], batch, schema, settings)
            if is_whole and (profile := stored.score_profile(model.name, judged=True)):
                moved = drift_table.compute(schema, new, profile, scores)
        campaign = measure_campaign(batch.rows, batch.actions, schema, settings, setup.words) if batch.actions else None
        faults = faulty_export(schema, new) if is_whole else []
        drifted = drift(schema, new, "new rows") if is_whole else ()
        findings = [*batch.findings, *faults, *check_data(schema, setup), *drifted]
        kind = Later(
            stored=stored,
            commands=replace(given, settings=settings, labelled=batch.rows, has_late_rows=batch.has_late_rows),
            drift=moved,
            suspects=[own for own in suspect_columns(schema, new) if own.name not in [fault.name for fault in faults]],
            late=late,
            campaign=campaign,
            why_untested=batch.why_untested,
            earlier_checks=read_checks(stored, project),
            this_check=Check.of(source, new, schema, settings, moved),
        )
        data = describe_data(schema, source, table_name(source), batch.judged)
        data |= {"run": stored.folder.name, "rows": len(batch.rows), "seen_rows": int((~batch.is_new).sum())}
        data["run_created"] = stored.summary["created"]
        info = RunInfo(kind, data, [*batch.notes, *notes], [*findings, *(campaign.findings if campaign else ())])
        run = Run(info, settings, schema, stored.code, project, log)
        show_data(log, replace(info, findings=[]), schema)

        # 3. Evaluate the models. `Later` then tests what has changed, and advises.
        with run.open_folder(output, models, diagnostics) as folder:
            evaluations = run.evaluate(list(models.values()), EvaluationContext(setup, diagnostics, pool), folder)
            return run.finish(evaluations, diagnostics, folder, pool)


def _has_new_rows_without_outcomes(given: Commands, batch: Batch) -> bool:
    rows, is_seen, _ = read_without_outcomes(given)
    return not np.isin(rows.position[~is_seen], batch.rows.position).all()


def _require_the_target(source: Source, schema: Schema, settings: Settings, stored: StoredRun) -> None:
    """A table without the run's target has no outcomes yet. A name that the user gave is to be found, or told."""
    target, columns = schema.labels.target, column_names(source, schema.headers, settings.data)
    is_absent = columns and not settings.data.outcomes and not match_column(target, columns)
    if is_absent and target == stored.schema.labels.target:
        raise NoOutcomes(
            f"The table has no column {target!r}. If the outcomes have another name, pass it as --target. "
            "If they are in another file, pass that as --outcomes."
        )
    if match_column(target, columns) and not any(match_column(own.header, columns) for own in schema.features):
        raise InputError(
            f"{table_name(source)} has the outcomes, but none of the columns that the run learnt from. Name the table "
            "as it was scored, and pass this one as --outcomes."
        )


def late_outcomes(stored: StoredRun, scores: Array, batch: Batch, schema: Schema, settings: Settings) -> list[Finding]:
    """The judged rows are set against the recommended model's scores, at the level that those had in the run."""
    level = stored.models[stored.model_name(None)]["estimates"].get(INTERCEPT, {}).get("value") or 0
    chances = expit(logits(scores) + level)
    return list(late_in_a_batch(schema, batch.judged, chances, settings))


def load_models(stored: StoredRun, *, judged: bool) -> tuple[dict[str, FittedModel], list[str]]:
    """The run's models, and notes. Only the recommended one must have outlived an upgrade."""
    models, notes, recommended = {}, [], stored.model_name(None)
    for name in stored.models:
        try:
            models[name] = stored.load_model(name, judged=judged)
        except InputError as error:
            if name == recommended or not stored.needs_proof(name):
                raise
            notes.append(f"Left out {name}. {error}")
    if judged and stored.models[recommended]["refit"]:
        notes.append("This checks the fits that the run judged, so that figures compare. `predict` uses their refits.")
    return models, [*stored.upgrade_notes(recommended), *notes]
