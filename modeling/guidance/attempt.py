"""Describe a run for the project's history."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..dataset.load import Dataset
from ..dataset.sample import array_key
from ..execution.cache import cache_key
from ..execution.versions import library_versions
from ..project.user_code import CONFIG_MODULE
from ..reading.cells import id_text
from ..report.parameters import dotted_settings
from ..run import Run
from ..stats.arrays import Array
from ..training.specs import BlendSpec, ModelSpec
from .history import BY_FEATURES, BY_ID, BY_POSITION, Attempt, sampled_rows

# These change neither a model nor whom it acts on, so a run that differs only in them takes no new look.
OF_THE_REPORT = ("words.", "evaluation.", "checks.", "decision.currency", "data.path", "data.segments")


def describe_attempt(
    run: Run,
    folder: Path,
    dataset: Dataset,
    models: Mapping[str, str | None],
    best: str,
    out_of_fold: Array,
    judged: Sequence[Array],
    scorer: str,
) -> Attempt:
    """Describe a run.

    Args:
        run, folder, dataset: The run, where it is written, and its table.
        models: What `entry_keys` gave.
        best, out_of_fold: The best model by cross-validation, and its scores there.
        judged: Each model's scores for the test rows, if those were opened.
        scorer: What the models were chosen by.
    """
    schema, train, test = dataset.schema, dataset.train, dataset.test
    settings = dotted_settings(dataset.settings.model_dump(mode="json")) | {"CV_SCORER": scorer}
    test_rows, look = {}, None
    if judged:
        names = {BY_POSITION: test.position}
        if test.ids is not None and schema.id in test.ids:
            names[BY_ID] = id_text(test.ids[schema.id])
        elif split := dataset.random_split:
            names[BY_FEATURES] = split.names[split.is_test]
        test_rows = sampled_rows(test.actual, names)
        deciding = [f"{key}={text}" for key, text in sorted(settings.items()) if not key.startswith(OF_THE_REPORT)]
        scores = sorted(array_key(own.round(6)) for own in judged)
        look = hashlib.sha256(repr([deciding, scores]).encode()).hexdigest()
    return Attempt(
        name=folder.resolve().name,
        outcome=[schema.labels.target, str(schema.labels.positive), *filter(None, [dataset.settings.data.treatment])],
        table_key=run.info.data["sha256"],
        folds_key=array_key(train.position, train.actual, *(fold.held_out for fold in dataset.folds)),
        headers=list(dict.fromkeys(column.header for column in schema.columns)),
        columns=[*schema.headers, *(column.name for column in schema.derived if not column.excluded)],
        models=dict(models),
        code={
            "config.py" if module == CONFIG_MODULE else module: hashlib.sha256(file.source).hexdigest()
            for module, file in run.code.files.items()
        },
        settings=settings,
        versions=library_versions(),
        best=best,
        scores_key=array_key(out_of_fold),
        test_rows=test_rows,
        look=look,
    )


def entry_keys(entries: Mapping[str, Any], specs: Sequence[ModelSpec | BlendSpec]) -> dict[str, str | None]:
    """For each model, a key that changes with its entry, but not with the columns or with a blend's members."""
    keys: dict[str, str | None] = dict.fromkeys(entries)
    for spec in specs:
        if isinstance(spec, ModelSpec):
            entry = {**entries[spec.name], "param_grid": spec.candidates}
            keys[spec.name] = cache_key(sorted(entry.items()), trust_users_code=True)
    return keys
