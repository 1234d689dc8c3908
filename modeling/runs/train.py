"""A training run from start to finish."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..checks.data import check_data
from ..dataset.load import Dataset, load_dataset
from ..decision.policies import recommend
from ..errors import InputError
from ..execution.cache import Cache
from ..execution.journal import Journal
from ..execution.pool import Failure, Pool
from ..files import safe_name, write_csv
from ..judging import Contender, TrainingRows, judge_models, make_trial
from ..model import TrainedModel, train_model
from ..project.folder import open_config, project_code
from ..project.settings import Settings
from ..reading.read import Source, content_hash
from ..report.folder import refuse_used_folder
from ..report.summary import describe_data
from ..report.tables import prediction_table
from ..report.terminal import show_data
from ..study import TRAINING, Origin
from ..training.fits import Plan
from ..training.specs import check_entry, choose_models
from .publishing import check_config, open_run, publish
from .result import Result


def run_training(
    source: Source | None,
    settings: Settings,
    project: Path,
    journal: Journal,
    *,
    models: Sequence[str] | Mapping[str, Any] | None = None,
    output: Path | None = None,
    fresh: bool = False,
    notes: Sequence[str] = (),
) -> Result:
    """Check everything, and only then make the run folder and train."""
    source = settings.data.path if source is None else source
    if source is None:
        raise InputError("No table is named. Pass one (train TABLE --target COLUMN), or set data.path.")
    if not 0 <= (settings.decision.cutoff or 0) <= 1:
        raise InputError(f"decision.cutoff is a probability, from 0 to 1, but is {settings.decision.cutoff:g}.")
    refuse_used_folder(output)
    code = project_code(project)
    with journal.catching_warnings(), open_config(code) as config:
        scorer, metrics, diagnostics = check_config(config, settings)
        entries = choose_models(models, None) if isinstance(models, Mapping) else choose_models(config.models, models)
        with journal.timing("reading"):
            dataset = load_dataset(source, settings)
        schema, train, test = dataset.schema, dataset.train, dataset.test
        payoffs = train.payoffs
        training = TrainingRows(train.features, train.actual, dataset.folds, train.groups, payoffs)
        trial = replace(make_trial(schema, test, settings, metrics, scorer.metric), features=test.features)
        plans = [
            Plan.of(check_entry(name, entry, training.features, settings.seed), scorer, settings.seed)
            for name, entry in entries.items()
        ]
        data = describe_data(schema, dataset.source, content_hash(source), len(train), test.actual)
        with journal.timing("checks"):
            findings = check_data(dataset, trial)
        origin = Origin(TRAINING, data, [*notes, *dataset.notes], findings)
        show_data(journal, origin, schema)

        cache = Cache(settings.cache.folder or project / "diagnostics" / ".cache", settings.cache.megabytes, fresh)
        with Pool(journal, settings.jobs, settings.seed, code, cache, settings.dask_scheduler) as pool:
            folder = open_run(origin, settings, code, schema, project, output, journal)
            folders = {name: folder / safe_name(name) for name in entries}
            with journal.timing("training"):
                outcomes = train_model(
                    plans, training.features, train.actual, dataset.folds, settings.search, pool, folders
                )
            trained = {name: model for name, model in outcomes.items() if isinstance(model, TrainedModel)}
            _report_training(trained, pool, dataset, folders, trial.cutoff)
            contenders = [
                Contender(name, model.pipeline, model.search.plan.entry.baseline, model.search, model.key)
                for name, model in trained.items()
            ]
            columns = {column.name: column.features for column in schema.features}
            diagnoses, failed = judge_models(contenders, trial, scorer, columns, training, diagnostics, pool)
            failed |= {name: outcome.reason for name, outcome in outcomes.items() if isinstance(outcome, Failure)}
            searches = {model.name: trained[model.name].search for model in diagnoses}
            cv_scores = {name: search.cv_score for name, search in searches.items()}
            best = recommend(cv_scores, [item.name for item in contenders if item.baseline]) if cv_scores else None
            origin = replace(origin, recommended=best, searches=searches, failed=failed)
            return publish(origin, diagnostics, diagnoses, folder, project, pool)


def _report_training(
    trained: Mapping[str, TrainedModel], pool: Pool, dataset: Dataset, folders: Mapping[str, Path], cutoff: float
) -> None:
    reused = []
    for name, model in trained.items():
        keys, results, scores = ([*model.search.fit_keys, model.key], model.search.cv_results, model.search.out_of_fold)
        if count := len(pool.reused.intersection(keys)):
            reused.append(name if count == len(keys) else f"{name} ({count} of {len(keys)} fits)")
        if len(errors := results["error"][results["error"] != ""]):
            pool.journal.say(
                f"{name}: {len(errors)} of {len(results)} candidates failed and were left out ({errors.iloc[0]}).",
                "yellow",
            )
        held_out = scores == scores
        rows, scores = dataset.train.take(held_out), scores[held_out]
        write_csv(
            folders[name] / "out_of_fold.csv",
            prediction_table(rows.actual, scores, (scores >= cutoff).astype(int), rows.position, rows.ids),
        )
    if reused:
        pool.journal.say(f"Reused from the cache: {', '.join(reused)}. --fresh trains again.")
