"""Check a stored run on newer labelled rows, with its own models and cutoffs."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..checks.data import check_trial, drift, same_table
from ..dataset.load import segment_kinds, with_features, with_roles
from ..dataset.split import describe_classes, has_both_classes
from ..errors import InputError
from ..execution.journal import Journal
from ..execution.pool import Pool
from ..judging import Contender, judge_models, make_trial
from ..project.folder import open_config
from ..reading.read import Source, content_hash
from ..reading.text import fold, match_column
from ..report.folder import refuse_used_folder
from ..report.summary import describe_data
from ..report.terminal import show_data
from ..study import LATER, Origin
from .publishing import check_config, open_run, publish
from .result import Result
from .stored import StoredRun


def check_later(
    run: StoredRun, source: Source, project: Path, journal: Journal, output: Path | None, *overrides: Mapping[str, Any]
) -> Result:
    recommended, settings, schema = run.model_name(None), run.settings(*overrides), run.schema
    refuse_used_folder(output)
    labels = schema.labels
    if settings.data.positive is not None and fold(settings.data.positive) not in (
        fold(labels.positive),
        fold(run.settings().data.positive),
    ):
        raise InputError(
            f"The run's models predict {labels.positive!r}, so the positive label cannot change. Leave it unset."
        )
    if settings.data.target and not match_column(settings.data.target, [labels.target]):
        schema = replace(schema, labels=replace(labels, target=settings.data.target))
    with journal.catching_warnings(), open_config(run.code) as config:
        scorer, metrics, diagnostics = check_config(config, settings)
        contenders = [
            Contender(
                name, run.estimator(name), model["baseline"], stored_rules=run.rules(name), colour=model["colour"]
            )
            for name, model in run.models.items()
        ]
        optional = [*segment_kinds(schema, settings), *filter(None, [schema.group])]
        rows, notes = schema.read(source, settings.data, labelled=True, optional=optional)
        rows = with_features(with_roles(rows, schema, settings), schema)
        if not has_both_classes(rows.actual):
            raise InputError(
                f"The new rows have {describe_classes(rows.actual)}. Judging a model takes both classes; add rows."
            )
        trial = replace(make_trial(schema, rows, settings, metrics, scorer.metric), features=rows.features)
        name = source.name if isinstance(source, Path) else "the DataFrame"
        data = describe_data(schema, name, content_hash(source), 0, rows.actual) | {"run": run.folder.name}
        findings = [
            *check_trial(trial),
            *drift(schema.profiles, rows.values, "new rows"),
            *same_table(data["sha256"], run.summary["data"]["sha256"]),
        ]
        earlier = {name: model["estimates"] for name, model in run.models.items()}
        origin = Origin(LATER, data, notes, findings, recommended, earlier=earlier)
        show_data(journal, origin, schema)
        with Pool(journal, settings.jobs, settings.seed, run.code) as pool:
            folder = open_run(origin, settings, run.code, schema, project, output, journal)
            columns = {column.name: column.features for column in schema.features}
            diagnoses, failed = judge_models(contenders, trial, scorer, columns, None, diagnostics, pool)
            origin = replace(origin, failed=failed, recommended=None if recommended in failed else recommended)
            return publish(origin, diagnostics, diagnoses, folder, project, pool)
