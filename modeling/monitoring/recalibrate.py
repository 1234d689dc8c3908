"""Fit a slope and an intercept to a run's scores on recent rows, choose its cutoffs again, and write a new run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..checks.data import payoff_sign, too_few
from ..checks.drift import drift, faulty_export
from ..dataset.load import Dataset, Holdout
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..dataset.split import make_folds
from ..diagnostics.common.setup import EvaluationSetup
from ..errors import InputError
from ..evaluation import EvaluationContext
from ..execution.log import RunLog
from ..execution.pool import Failure, Pool
from ..findings import Accepted
from ..model import tune_and_fit
from ..project.folder import Config, open_config
from ..project.settings import Settings
from ..reading.read import Source
from ..report.terminal import show_data
from ..result import Result
from ..run import Run, finished, store_for_scoring, training_pool
from ..serving.refusal import refuse_unaccepted
from ..stats.arrays import Array
from ..stats.calibration import calibration_line
from ..store.claim import require_empty_or_unfinished
from ..store.seen_rows import RowRecord
from ..store.stored_run import StoredRun, score_rows
from ..store.summary import describe_data, describe_split
from ..store.write import model_folder, write_estimators
from ..study import RunInfo, check_config
from ..training.fitted import FittedModel
from ..training.model_choice import choose_models
from ..training.recalibration import fit_line, recalibrated
from ..training.scoring import Scorer
from ..training.specs import check_entries
from .batch import Batch, later_schema, list_for, read_batch, table_name
from .campaign import measure_campaign
from .later_check import late_outcomes, load_models
from .next_command import Commands
from .recalibrated_kind import Recalibrated

FOLDS, FEWEST_OF_A_CLASS = 5, 20


def recalibrate_run(
    stored: StoredRun,
    source: Source,
    overrides: Sequence[Mapping[str, Any]],
    project: Path,
    log: RunLog,
    output: Path | None,
    actions: Source | None,
    accepted: Accepted,
) -> Result:
    """Recalibrate the fits that `predict` uses. The arguments are those of `api.recalibrate`."""
    stored.refuse_an_experiment("recalibrate", "Train it again on a newer test.")
    name, settings = stored.model_name(None), stored.settings(*overrides)
    if stored.rows is None:
        raise InputError(f"{stored.folder.name} is too old to tell which rows it was fitted on. Train again instead.")
    require_empty_or_unfinished(output)
    accepted, actions = Accepted.of(settings.checks.accept, accepted.names), list_for(source, actions, settings)
    schema = later_schema(stored, stored.schema, source, settings)
    with (
        log.catching_warnings(),
        open_config(stored.code) as config,
        training_pool(settings, project, stored.code, log, fresh=False) as pool,
    ):
        # 1. Find the rows that are new and were left alone, and refuse any that would teach the wrong level.
        scorer, metrics, diagnostics = check_config(config, settings)
        models, notes = load_models(stored, judged=False)
        batch = read_batch(stored, source, schema, settings, actions)
        scores = {own: score_rows(stored, model, batch.judged) for own, model in models.items()}
        faults = accepted.applied_to(
            [*faulty_export(schema, batch.new), *late_outcomes(stored, scores[name], batch, schema, settings)]
        )
        refuse_unaccepted(stored.folder.name, [], faults)
        _refuse_unfit(batch, scores[name], name)

        # 2. Fit each model's line on all those rows, and again without each fold, by which it is judged.
        schema = replace(schema, labels=stored.schema.labels)
        dataset = _in_folds(batch, schema, _for_the_new_run(settings, schema, batch, accepted), source, config)
        settings, rows = dataset.settings, dataset.train
        fitted = [_with_lines(model, scores[own], dataset) for own, model in models.items()]
        retrained = _retrained(name, config, dataset, scorer, pool)
        setup = EvaluationSetup.of(schema, Holdout(rows, rows, dataset.folds), settings, metrics, scorer, dataset.outer)
        colours = {own: model["colour"] for own, model in stored.models.items()}
        setup = replace(setup, colours=colours, make_features=stored.make_features)
        findings = [*batch.findings, *faults, *payoff_sign(rows, setup.words), *too_few(setup)]
        findings += drift(schema, rows, "recent rows")
        campaign = measure_campaign(batch.rows, batch.actions, schema, settings, setup.words) if batch.actions else None
        findings += campaign.findings if campaign else ()
        data = describe_data(schema, source, dataset.source, rows) | describe_split(dataset)
        data |= {"run": stored.folder.name, "rows": len(batch.rows), "seen_rows": int((~batch.is_new).sum())}
        data["split"]["test"] = "cross_validation"
        commands = Commands(stored, source, actions, stored.settings(*overrides), batch.rows, batch.has_late_rows)
        kind = Recalibrated(
            stored=stored,
            line=fit_line(rows, scores[name]),
            before=scores[name],
            retrained=retrained,
            campaign=campaign,
            commands=commands,
        )
        info = RunInfo(kind, data, [*batch.notes, *notes], accepted.applied_to(findings))
        run = Run(info, settings, schema, stored.code, project, log)
        show_data(log, info, schema)

        # 3. Evaluate, decide and store, as a training run does.
        with run.open_folder(output, models, diagnostics) as folder:
            info = replace(info, kind=replace(kind, folder=folder), not_portable=stored.summary["not_portable"])
            run = replace(run, info=info)
            evaluations = run.evaluate(fitted, EvaluationContext(setup, diagnostics, pool), folder)
            if not run.recommended(evaluations):
                return run.without_models({own: why for own, why in evaluations.items() if own == name}, folder)
            study = run.give_verdict(evaluations, diagnostics, folder, pool)
            kept = [model.case.model for model in finished(evaluations) if model.case.model]
            for model in kept:
                write_estimators(model, model_folder(folder, model.name))
            store_for_scoring(kept, dataset, RowRecord.of(dataset).after(stored.rows), stored.code, folder, log)
            return run.complete(study, folder, pool)


def _refuse_unfit(batch: Batch, scores: Array, name: str) -> None:
    rows = batch.judged
    if batch.actions and batch.actions.caveat:
        raise InputError(f"{batch.actions.caveat} Find the missing outcomes, and recalibrate then.")
    if batch.overlap:
        raise InputError(f"{batch.overlap.evidence} Recalibrate on newer rows, which it has not seen.")
    if batch.one_sided:
        raise InputError(f"These rows cannot recalibrate the model, as {batch.why_untested}. {batch.one_sided.remedy}")
    if rows.rarer_count < FEWEST_OF_A_CLASS or rows.sampling.shortage:
        few = rows.sampling.shortage or f"one class has only {rows.rarer_count}, and it takes {FEWEST_OF_A_CLASS}"
        raise InputError(f"The new rows are too few to recalibrate on: {few}. Add more.")
    if (line := calibration_line(rows.actual, scores, rows.sampling)) and line.slope.value <= 0:
        raise InputError(
            f"{name} ranks these rows backwards, which no recalibration mends. Check the table, or retrain."
        )


def _for_the_new_run(settings: Settings, schema: Schema, batch: Batch, accepted: Accepted) -> Settings:
    """The run is made from one table, and its lines are fitted on all of that."""
    data = {"base_rate": batch.base_rate, "target": schema.labels.target}
    return settings.changed(data=data, checks={"accept": accepted.names}, refit=False)


def _in_folds(batch: Batch, schema: Schema, settings: Settings, source: Source, config: Config) -> Dataset:
    """The folds keep groups whole. They ignore the time, since all these rows stand for the present."""
    rows = replace(batch.judged, times=None, known_at=None)
    folds = make_folds(rows, settings.changed(split={"folds": FOLDS}))
    outer = [Holdout(rows.take(fold.held_out), rows.take(fold.fit)) for fold in folds]
    return Dataset(schema, rows, rows, folds, table_name(source), [], settings, outer=outer, derive=config.derive)


def _with_lines(model: FittedModel, scores: Array, dataset: Dataset) -> FittedModel:
    def fitted_on(rows: Sample, own: Array) -> FittedModel:
        line = fit_line(rows, own)
        estimator = recalibrated(model.name, model.estimator, line, rows)
        return FittedModel(name=model.name, estimator=estimator, baseline=model.baseline, out_of_fold=line(own))

    in_folds = [fitted_on(dataset.train.take(fold.fit), scores[fold.fit]) for fold in dataset.folds]
    return replace(fitted_on(dataset.train, scores), outer=in_folds)


def _retrained(name: str, config: Config, dataset: Dataset, scorer: Scorer, pool: Pool) -> Array | str:
    """The out-of-fold scores of the same entry, trained afresh on the same folds, or why there are none."""
    rows, settings = dataset.train, dataset.settings
    if name not in config.models:
        return f"{name} is not in the run's config.py"
    try:
        specs = check_entries(choose_models(config.models, [name])[0], rows.features, settings.seed)
        model = tune_and_fit(specs, rows, dataset.folds, scorer, settings, pool, keeps_fits=False)[name]
    except InputError as error:
        return str(error).rstrip(".")
    return model.reason if isinstance(model, Failure) else np.asarray(model.out_of_fold)
