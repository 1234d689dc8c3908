"""A training run from start to finish."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..checks.data import check_data
from ..dataset.load import Holdout, load_dataset
from ..dataset.sample import Sample
from ..diagnostics._drawing import model_colours
from ..diagnostics._setup import EvaluationSetup
from ..errors import InputError
from ..evaluation import RunContext
from ..execution.cache import Cache
from ..execution.journal import Journal
from ..execution.pool import Failure, Pool
from ..model import train_model, with_outer_folds
from ..project.folder import open_config, project_code
from ..project.settings import Settings
from ..project.user_code import UserCode
from ..reading.read import Source
from ..reasons.background import Background
from ..report.claim import refuse_taken_folder
from ..report.model_folder import model_folder
from ..report.summary import describe_data, describe_split
from ..report.terminal import show_data
from ..study import TRAINING, RunInfo, check_config
from ..training.entries import choose_models
from ..training.fitted import FittedModel
from ..training.portable import Probe, why_not_portable
from ..training.specs import check_entries, libraries_of
from .refit import refit_on_all_rows
from .result import Result
from .steps import Run, evaluate_models


def run_training(
    source: Source,
    settings: Settings,
    project: Path,
    journal: Journal,
    *,
    models: Sequence[str] | Mapping[str, Any] | None = None,
    output: Path | None = None,
    fresh: bool = False,
    notes: Sequence[str] = (),
) -> Result:
    """Check everything, and only then make the run folder, train each model, evaluate it, and decide.

    The arguments are those of `api.train`. `notes` are shown before those on reading the table.
    """
    if not 0 <= settings.decision.fixed_cutoff <= 1:
        raise InputError(f"decision.cutoff is a probability, from 0 to 1, but is {settings.decision.cutoff:g}.")
    refuse_taken_folder(output)
    code = project_code(project)
    with (
        journal.catching_warnings(),
        open_config(code) as config,
        _pool(settings, project, code, journal, fresh) as pool,
    ):
        scorer, metrics, diagnostics = check_config(config, settings)
        entries, entry_notes = (
            choose_models(models, None) if isinstance(models, Mapping) else choose_models(config.models, models)
        )
        pool.warm_up()
        with journal.timing("reading"):
            dataset = load_dataset(source, settings, config.derive)
        settings, schema, train, test = dataset.settings, dataset.schema, dataset.train, dataset.test
        specs = check_entries(entries, train.features, settings.seed)
        pool.check_cluster(libraries_of(specs))
        scorer.check_rows(train)
        setup = EvaluationSetup.of(
            schema, Holdout(test, train, dataset.folds), settings, metrics, scorer, dataset.outer
        )
        with journal.timing("checks"):
            findings = check_data(schema, setup)
        data = describe_data(schema, source, dataset.source, test) | describe_split(dataset)
        run = Run(
            RunInfo(TRAINING, data, [*notes, *entry_notes, *dataset.notes], findings),
            settings,
            schema,
            code,
            project,
            journal,
            dataset.gap,
        )
        show_data(journal, run.info, schema)

        with run.open_folder(output) as folder:
            with journal.timing("training"):
                trained = train_model(specs, train, dataset.folds, scorer, settings, pool, folder)
                trained = with_outer_folds(trained, entries, dataset.outer, scorer, settings, pool)
                run = replace(run, info=replace(run.info, not_portable=_not_portable(trained, train, folder, project)))
                trained = refit_on_all_rows(trained, entries, dataset, settings, pool, folder)
            fitted = [model for model in trained.values() if isinstance(model, FittedModel)]
            failed = {name: model for name, model in trained.items() if isinstance(model, Failure)}
            _show_training(fitted, pool)
            if fitted:
                Background.of(train, dataset.make_features, fitted).write(folder)

            colours = model_colours({model.name: model.baseline for model in fitted})
            setup = replace(setup, colours=colours, make_features=dataset.make_features)
            evaluations = evaluate_models(fitted, RunContext(setup, diagnostics, pool), folder)
            return run.finish({**evaluations, **failed}, diagnostics, folder, pool)


def _pool(settings: Settings, project: Path, code: UserCode, journal: Journal, fresh: bool) -> Pool:
    cache = Cache(settings.cache.folder or project / "diagnostics" / ".cache", settings.cache.megabytes, fresh)
    return Pool(journal, settings.jobs, settings.seed, code, cache, settings.dask_scheduler, isolated=settings.isolate)


def _not_portable(
    models: Mapping[str, FittedModel | Failure], rows: Sample, folder: Path, project: Path
) -> dict[str, str]:
    """The saved models that could not predict once the project is gone. The run keeps them, but is not complete.

    A new process takes seconds, so a baseline gets one only if there is no other model to recommend.
    """
    fitted = {name: model for name, model in models.items() if isinstance(model, FittedModel)}
    contenders = {name: model for name, model in fitted.items() if not model.baseline} or fitted
    probes = {
        name: Probe(model_folder(folder, name).name, model.estimator, rows.features)
        for name, model in contenders.items()
    }
    return why_not_portable(folder, project, probes)


def _show_training(models: Iterable[FittedModel], pool: Pool) -> None:
    """Say which candidates failed, and what came from the cache."""
    reused = []
    for model in models:
        if model.search is None:
            continue
        keys = [*model.search.fit_keys, model.key]
        if count := sum(key in pool.reused for key in keys):
            reused.append(model.name if count == len(keys) else f"{model.name} ({count} of {len(keys)} fits)")
        if errors := model.search.errors:
            failed = f"{len(errors)} of {len(model.search.cv_results)} candidates"
            pool.journal.say(f"{model.name}: {failed} failed and were left out ({errors[0]}).", "yellow")
    if reused:
        pool.journal.say(f"Reused from the cache: {', '.join(reused)}. --fresh trains again.")
