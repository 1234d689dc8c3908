"""A training run on one page: read, split, check, train, evaluate, decide and write."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from .checks.data import check_data
from .dataset.load import Dataset, Holdout, load_dataset
from .diagnostics.common.drawing import model_colours
from .diagnostics.common.setup import EvaluationSetup
from .errors import InputError
from .evaluation import EvaluationContext
from .execution.cache import Cache
from .execution.log import RunLog
from .execution.pool import Failure, Pool
from .kinds import Training
from .model import train_models
from .project.folder import open_config, project_code
from .project.settings import Settings
from .project.user_code import UserCode
from .reading.read import Source
from .report.terminal import show_data
from .result import Result
from .run import Run, evaluate_models
from .serving.background import Background
from .store.claim import require_empty_or_unfinished
from .store.portable import models_that_need_the_project
from .store.probes import write_probes
from .store.requirements import write_requirements
from .store.seen_rows import RowRecord
from .store.summary import describe_data, describe_split
from .study import RunInfo, check_config
from .training.fitted import FittedModel
from .training.specs import check_entries, choose_models, libraries_of


def run_training(
    source: Source,
    settings: Settings,
    project: Path,
    log: RunLog,
    *,
    models: Sequence[str] | Mapping[str, Any] | None = None,
    output: Path | None = None,
    fresh: bool = False,
    notes: Sequence[str] = (),
) -> Result:
    """Train a project's models on a table, judge them, and write the run folder.

    The arguments are those of `api.train`. `notes` are shown before those on reading the table.
    """
    if not 0 <= settings.decision.fixed_cutoff <= 1:
        raise InputError(f"decision.cutoff is a probability, from 0 to 1, but is {settings.decision.cutoff:g}.")
    require_empty_or_unfinished(output)
    code = project_code(project)
    with log.catching_warnings(), open_config(code) as config, _pool(settings, project, code, log, fresh) as pool:
        # 1. Read config.py.
        scorer, metrics, diagnostics = check_config(config, settings)
        given, names = (models, None) if isinstance(models, Mapping) else (config.models, models)
        entries, entry_notes = choose_models(given, names)
        pool.warm_up()

        # 2. Read the table, and split it.
        with log.timing("reading"):
            dataset = load_dataset(source, settings, config.derive)
        settings, schema, train, test = dataset.settings, dataset.schema, dataset.train, dataset.test

        # 3. Check the models and the data. Bad input stops the run here, before it has a folder.
        specs = check_entries(entries, train.features, settings.seed)
        pool.check_cluster(libraries_of(specs))
        scorer.check_rows(train)
        setup = EvaluationSetup.of(
            schema, Holdout(test, train, dataset.folds), settings, metrics, scorer, dataset.outer
        )
        with log.timing("checks"):
            findings = check_data(schema, setup)
        data = describe_data(schema, source, dataset.source, test) | describe_split(dataset)
        info = RunInfo(Training(), data, [*notes, *entry_notes, *dataset.notes], findings)
        run = Run(info, settings, schema, code, project, log)
        show_data(log, info, schema)

        with run.open_folder(output, entries, diagnostics) as folder:
            # 4. Train, and store what scoring new rows will need.
            with log.timing("training"):
                trained = train_models(entries, specs, dataset, scorer, pool, folder)
            fitted = [model for model in trained.values() if isinstance(model, FittedModel)]
            _store_for_scoring(fitted, dataset, code, folder, log)
            not_portable = models_that_need_the_project(fitted, train.features, folder, project)

            # 5. Evaluate each model on the test rows.
            colours = model_colours({model.name: model.baseline for model in fitted})
            setup = replace(setup, colours=colours, make_features=dataset.make_features)
            evaluations = evaluate_models(fitted, EvaluationContext(setup, diagnostics, pool), folder)
            failed = {name: model for name, model in trained.items() if isinstance(model, Failure)}

            # 6. Compare the models, decide, and write the report.
            run = replace(run, info=replace(info, not_portable=not_portable))
            return run.finish({**evaluations, **failed}, diagnostics, folder, pool)


def _pool(settings: Settings, project: Path, code: UserCode, log: RunLog, fresh: bool) -> Pool:
    cache = Cache(settings.cache.folder or project / "diagnostics" / ".cache", settings.cache.megabytes, fresh)
    return Pool(log, settings.jobs, settings.seed, code, cache, settings.dask_scheduler, isolated=settings.isolate)


def _store_for_scoring(models: list[FittedModel], dataset: Dataset, code: UserCode, folder: Path, log: RunLog) -> None:
    if models:
        RowRecord.of(dataset).write(folder)
        write_requirements(folder, code, [model.estimator for model in models])
        write_probes(dataset, [model.name for model in models], folder, log)
        Background.of(dataset.train, dataset.make_features, models).write(folder)
