"""Check a stored run on newer labelled rows, with its own models and cutoffs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..checks.data import check_data
from ..checks.drift import drift, faulty_export
from ..checks.overlap import same_table
from ..dataset.bins import protected_columns
from ..dataset.columns import ID, UNUSED, type_column
from ..dataset.load import Holdout, segment_kinds
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..dataset.split import describe_classes, has_both_classes
from ..diagnostics.bands import stored_edges
from ..diagnostics.common.definition import DiagnosticResult
from ..diagnostics.common.setup import EvaluationSetup
from ..errors import InputError
from ..evaluation import EvaluationContext
from ..execution.log import RunLog
from ..execution.pool import Pool
from ..experiments.actions import CampaignRecord, join_actions
from ..findings import Accepted, Finding
from ..phrases import Words
from ..project.folder import open_config
from ..project.settings import Settings
from ..reading.parse import Parser
from ..reading.read import Source, content_hash, read_table
from ..reading.text import find_column, match_column, normalise
from ..report.terminal import show_data
from ..result import Result
from ..run import Run
from ..stats.arrays import Array
from ..store.claim import require_empty_or_unfinished
from ..store.stored_run import StoredRun, score_rows
from ..store.summary import describe_data
from ..study import RunInfo, check_config
from ..training.fitted import FittedModel
from . import drift_table, effect_of_acting
from .advice import LaterInputs
from .changes import Evidence
from .later_kind import Later
from .new_rows import LaterRows

# A column that gives the outcome away does so in a later table too.
LASTING_DOUBTS = ("leakage", "too_good")
ALL_TREATED = Finding(
    "few_positives",
    "All the chosen rows were acted on, so only the others can judge the model, and they understate it.",
    "Next time, pass --control 10% to predict.",
    serious=True,
    doubt="Nobody was held back, so there is no telling what would have become of those who were chosen.",
)


def recheck_run(
    stored: StoredRun,
    source: Source,
    overrides: Sequence[Mapping[str, Any]],
    project: Path,
    log: RunLog,
    output: Path | None,
    actions_file: Source | None = None,
) -> Result:
    """Evaluate a stored run's models on a table, and say what has changed. `overrides` go over its settings."""
    stored.refuse_an_experiment(
        "evaluate --run",
        "To see what its list achieved, hold some back with predict --control, and train with --actions.",
    )
    recommended, settings = stored.model_name(None), stored.settings(*overrides)
    require_empty_or_unfinished(output)
    schema = _with_new_roles(_with_target(stored, settings), source, settings, stored.settings())
    pool = Pool(log, settings.jobs, settings.seed, stored.code, isolated=settings.isolate)
    with log.catching_warnings(), open_config(stored.code) as config, pool:
        scorer, metrics, diagnostics = check_config(config, settings)
        models, notes = _load_models(stored, recommended)
        protected = [column.name for column in protected_columns(schema.columns, settings.data.protected)]
        table = LaterRows.read(source, schema, settings, [*segment_kinds(schema, settings), *protected])
        notes += [
            f"There is no {name!r} column, so fairness leaves it out."
            for name in protected
            if name not in table.rows.values
        ]
        is_new, findings = _new_rows(table, stored, source, notes)
        actions = None if actions_file is None else join_actions(actions_file, table.rows, schema)
        # Drift is that of all the new rows, but only those left alone show what the model foresaw.
        new = table.rows.take(is_new)
        rows = stored.make_features.added_to(actions.untreated(table.rows, is_new) if actions else new)
        if not has_both_classes(rows.actual):
            which = "rows that were left alone" if actions else "rows"
            raise InputError(
                f"The new {which} have {describe_classes(rows.actual)}. Judging a model takes both classes; add rows."
            )
        setup = EvaluationSetup.of(schema, Holdout(rows), settings, metrics, scorer)
        colours = {name: model["colour"] for name, model in stored.models.items()}
        edges = {name: stored_edges(stored.folder / model["folder"]) for name, model in stored.models.items()}
        setup = replace(setup, colours=colours, band_edges=edges, make_features=stored.make_features)

        later = _later_check(stored, models[recommended], schema, new, Accepted.of(settings.checks.accept))
        if actions:
            later = _with_actions(later, actions, table.rows, is_new, setup.words)
            notes += [*actions.notes, f"The models are judged on the {len(rows):,} rows that were not acted on."]
        findings += [*later.faults, *check_data(schema, setup), *drift(schema.profiles, new, "new rows")]
        findings += [*([ALL_TREATED] if later.why_untested else []), *_lasting_doubts(stored)]
        name = source.name if isinstance(source, Path) else "the DataFrame"
        data = describe_data(schema, source, name, rows)
        data |= {"run": stored.folder.name, "rows": len(table.rows), "seen_rows": int((~is_new).sum())}
        info = RunInfo(Later(later), data, [*table.notes, *notes], findings)
        run = Run(info, settings, schema, stored.code, project, log)
        show_data(log, info, schema)

        with run.open_folder(output, models, diagnostics) as folder:
            evaluations = run.evaluate(list(models.values()), EvaluationContext(setup, diagnostics, pool), folder)
            return run.finish(evaluations, diagnostics, folder, pool)


def _load_models(stored: StoredRun, recommended: str) -> tuple[dict[str, FittedModel], list[str]]:
    """The run's models, and notes. Only the recommended one must have outlived an upgrade."""
    models, notes = {}, []
    for name in stored.models:
        try:
            models[name] = stored.load_model(name, judged=True)
        except InputError as error:
            if name == recommended or not stored.needs_proof(name):
                raise
            notes.append(f"Left out {name}. {error}")
    if stored.models[recommended]["refit"]:
        notes.append("This checks the fits that the run judged, so that figures compare. `predict` uses their refits.")
    return models, [*stored.upgrade_notes(recommended), *notes]


def _new_rows(table: LaterRows, stored: StoredRun, source: Source, notes: list[str]) -> tuple[Array, list[Finding]]:
    is_new, findings = np.ones(len(table.rows), dtype=bool), list[Finding]()
    if stored.rows is None:
        notes.append("The run is too old to know its own rows again, so make sure that these are all new.")
    else:
        is_new, findings = table.to_judge(stored.rows)
    return is_new, findings or list(same_table(content_hash(source), stored.summary["data"]["sha256"]))


def _later_check(
    stored: StoredRun, model: FittedModel, schema: Schema, rows: Sample, accepted: Accepted
) -> LaterInputs:
    data, profile = stored.summary["data"], stored.score_profile(model.name, judged=True)
    drifted: DiagnosticResult | None = None
    # A model that cannot score the rows is reported as failed when it is evaluated.
    with suppress(InputError):
        if profile:
            drifted = drift_table.compute(schema, rows, profile, score_rows(stored, model, rows))
    return LaterInputs(
        model=model.name,
        earlier={name: entry["estimates"] for name, entry in stored.models.items()},
        evidence=Evidence(data["test_units"], data["test_rarer"]),
        found_before=frozenset(found["code"] for found in stored.summary["checks"] if found["model"] == model.name),
        drift=drifted,
        faults=accepted.applied_to(faulty_export(schema, rows)),
    )


def _with_actions(
    later: LaterInputs, actions: CampaignRecord, rows: Sample, is_new: Array, words: Words
) -> LaterInputs:
    """Add the effect of acting. Chance alone parted the two groups, so rows that the run has seen count too."""
    if (actions.treated & is_new).any() and not (actions.control & is_new).any():
        later = replace(later, why_untested="all the rows that it chose were acted on")
    if not actions.treated.any():
        return replace(later, effect=["None of these rows was acted on, so there is no effect to measure."])
    if not actions.control.any():
        return replace(later, effect=[effect_of_acting.NO_CONTROL])
    chosen = actions.treated | actions.control
    result = effect_of_acting.compute(rows.take(chosen), actions.treated[chosen], actions.scores[chosen], words)
    rates, *on_payoffs = result.facts["sentences"]
    return replace(later, experiment=result, effect=[rates, *([actions.caveat] if actions.caveat else on_payoffs)])


def _lasting_doubts(stored: StoredRun) -> list[Finding]:
    return [finding for finding in stored.findings if finding.code in LASTING_DOUBTS]


def _with_new_roles(schema: Schema, source: Source, settings: Settings, before: Settings) -> Schema:
    """The schema with any column that this check gives a role, and that training did not read."""
    data, group = settings.data, settings.split.group
    named = [(name, "data.segments") for name in data.segments or () if name not in (before.data.segments or ())]
    named += [(name, "data.protected") for name in data.protected if name not in before.data.protected]
    if data.weight and data.weight != before.data.weight:
        named.append((data.weight, "data.weight"))
    if group and group != before.split.group:
        named.append((group, "split.group"))
    if not named:
        return schema
    parser = Parser(read_table(source, [schema.labels.target], data), data)
    columns = {column.name: column for column in schema.columns}
    for given, setting in named:
        name = find_column(given, parser.table.frame.columns, setting)
        known = match_column(name, columns)
        if known is None or columns[known].kind in (ID, UNUSED):
            column, _ = type_column(parser, name, categorical=given == group, keep=True)
            columns[known or name] = replace(column, name=known or name, features=[], excluded=f"named in {setting}")
    return replace(schema, columns=list(columns.values()), group=match_column(group, columns) if group else None)


def _with_target(stored: StoredRun, settings: Settings) -> Schema:
    """The run's schema. The new table may give the target another name, but not another positive label."""
    schema, data = stored.judged_schema, settings.data
    labels = schema.labels
    same_label = (normalise(labels.positive), normalise(stored.settings().data.positive))
    if data.positive is not None and normalise(data.positive) not in same_label:
        raise InputError(
            f"The run's models predict {labels.positive!r}, so the positive label cannot change. Leave it unset."
        )
    if data.target and not match_column(data.target, [labels.target]):
        return replace(schema, labels=replace(labels, target=data.target))
    return schema
