"""Check a stored run on newer labelled rows, with its own models and cutoffs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..checks.data import check_data, drift
from ..checks.overlap import same_table
from ..dataset.columns import ID, UNUSED, type_column
from ..dataset.load import Holdout, segment_kinds
from ..dataset.roles import to_evaluate
from ..dataset.schema import Schema
from ..dataset.split import describe_classes, has_both_classes
from ..diagnostics._setup import EvaluationSetup
from ..errors import InputError
from ..evaluation import RunContext
from ..execution.journal import Journal
from ..execution.pool import Pool
from ..project.folder import open_config
from ..project.settings import Settings
from ..reading.parse import Parser
from ..reading.read import Source, read_table
from ..reading.text import find_column, fold, match_column
from ..report.folder import refuse_used_folder
from ..report.summary import describe_data
from ..report.terminal import show_data
from ..study import LATER, RunInfo, check_config
from .result import Result
from .steps import Run, evaluate_models
from .stored import StoredRun


def recheck_run(
    stored: StoredRun,
    source: Source,
    overrides: Sequence[Mapping[str, Any]],
    project: Path,
    journal: Journal,
    output: Path | None,
) -> Result:
    """Evaluate a stored run's models on a table, and say what has changed. `overrides` go over its settings."""
    recommended, settings = stored.model_name(None), stored.settings(*overrides)
    refuse_used_folder(output)
    schema = _with_new_roles(_with_target(stored, settings), source, settings, stored.settings())
    pool = Pool(journal, settings.jobs, settings.seed, stored.code, isolated=settings.isolate)
    with journal.catching_warnings(), open_config(stored.code) as config, pool:
        scorer, metrics, diagnostics = check_config(config, settings)
        models = [stored.load_model(name) for name in stored.models]
        optional = [*segment_kinds(schema, settings), *filter(None, [schema.group, settings.data.weight])]
        rows, notes = schema.read(source, settings.data, labelled=True, optional=optional)
        rows, weight_notes = to_evaluate(rows, schema, settings)
        rows, notes = stored.make_features.added_to(rows), notes + weight_notes
        if schema.group and rows.groups is None:
            notes.append(f"There is no {schema.group!r} column, so the rows are taken to be independent.")
        if settings.data.weight and rows.weights is None:
            notes.append(f"There is no {settings.data.weight!r} column, so the rows count alike.")
        if not has_both_classes(rows.actual):
            raise InputError(
                f"The new rows have {describe_classes(rows.actual)}. Judging a model takes both classes; add rows."
            )
        setup = EvaluationSetup.of(schema, Holdout(rows), settings, metrics, scorer)
        colours = {name: model["colour"] for name, model in stored.models.items()}
        setup = replace(setup, colours=colours, make_features=stored.make_features)
        name = source.name if isinstance(source, Path) else "the DataFrame"
        data = describe_data(schema, source, name, rows) | {"run": stored.folder.name}
        findings = [
            *check_data(schema, setup),
            *drift(schema.profiles, rows, "new rows"),
            *same_table(data["sha256"], stored.summary["data"]["sha256"]),
        ]
        earlier = {name: model["estimates"] for name, model in stored.models.items()}
        info = RunInfo(LATER, data, notes, findings, recommended, earlier)
        run = Run(info, settings, schema, stored.code, project, journal)
        show_data(journal, info, schema)

        folder = run.open_folder(output)
        evaluations = evaluate_models(models, RunContext(setup, diagnostics, pool), folder)
        return run.finish(evaluations, diagnostics, folder, pool)


def _with_new_roles(schema: Schema, source: Source, settings: Settings, before: Settings) -> Schema:
    """The schema with any group, weight or segment column that this check names, and that training did not read."""
    data, group = settings.data, settings.split.group
    named = [(name, "data.segments") for name in data.segments or () if name not in (before.data.segments or ())]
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
    return replace(schema, columns=list(columns.values()), group=group and match_column(group, columns))


def _with_target(stored: StoredRun, settings: Settings) -> Schema:
    """The run's schema. The new table may give the target another name, but not another positive label."""
    schema, data = stored.schema, settings.data
    labels = schema.labels
    same_label = (fold(labels.positive), fold(stored.settings().data.positive))
    if data.positive is not None and fold(data.positive) not in same_label:
        raise InputError(
            f"The run's models predict {labels.positive!r}, so the positive label cannot change. Leave it unset."
        )
    if data.target and not match_column(data.target, [labels.target]):
        return replace(schema, labels=replace(labels, target=data.target))
    return schema
