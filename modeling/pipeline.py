"""A training run on one page: read, split, check, train, evaluate, advise, decide and write."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from .checks.data import check_data
from .dataset.load import Holdout, load_dataset
from .diagnostics.common.drawing import model_colours
from .diagnostics.common.setup import EvaluationSetup
from .errors import InputError
from .evaluation import EvaluationContext
from .execution.log import RunLog
from .execution.pool import Failure
from .guidance.attempt import describe_attempt, entry_keys
from .guidance.history import count_looks, read_history, record, recorded_splits
from .guidance.next_steps import next_steps
from .kinds import Quick, Training
from .model import train_models
from .project.folder import open_config, project_code
from .project.settings import Settings
from .quick import cross_validate, finish_quick_run
from .reading.read import Source
from .report.terminal import show_data
from .result import Result
from .run import Run, finished, store_for_scoring, training_pool
from .store.claim import require_empty_or_unfinished, runs_folder
from .store.portable import finding_models_that_need_the_project
from .store.seen_rows import RowRecord
from .store.summary import describe_data, describe_split
from .store.write import model_folder, write_estimators
from .study import RunInfo, check_config
from .training.fitted import FittedModel
from .training.model_choice import choose_models, for_text_alone
from .training.specs import check_entries, libraries_of

MONEY_IS_FOR_LATER = (
    "decision.outcome_value and action_cost put money on a measured effect: in an experiment (data.treatment), or in "
    "evaluate --actions. To choose whom to act on by money in this run, set decision.payoff."
)


def run_training(
    source: Source,
    settings: Settings,
    project: Path,
    log: RunLog,
    *,
    models: Sequence[str] | Mapping[str, Any] | None = None,
    output: Path | None = None,
    fresh: bool = False,
    quick: bool = False,
    notes: Sequence[str] = (),
) -> Result:
    """Train a project's models on a table, judge them, and write the run folder.

    The arguments are those of `api.train`. `notes` are shown before those on reading the table.
    """
    if not 0 <= settings.decision.fixed_cutoff <= 1:
        raise InputError(f"decision.cutoff is a probability, from 0 to 1, but is {settings.decision.cutoff:g}.")
    require_empty_or_unfinished(output)
    if settings.decision.outcome_value and not settings.decision.payoff:
        notes = [*notes, MONEY_IS_FOR_LATER]
    code, runs = project_code(project), runs_folder(project)
    with (
        log.catching_warnings(),
        open_config(code) as config,
        training_pool(settings, project, code, log, fresh) as pool,
    ):
        # 1. Read config.py.
        scorer, metrics, diagnostics = check_config(config, settings)
        given, names = (models, None) if isinstance(models, Mapping) else (config.models, models)
        entries, entry_notes = choose_models(given, names)
        pool.warm_up()

        # 2. Read the table, and split it. A quick run gets no test rows.
        with log.timing("reading"):
            dataset = load_dataset(source, settings, config.derive, quick, recorded_splits(runs))
        settings, schema, train, test = dataset.settings, dataset.schema, dataset.train, dataset.test

        # 3. Check the models and the data. Bad input stops the run here, before it has a folder.
        if len(schema.text_columns) == train.features.shape[1]:
            entries, rule_notes = for_text_alone(entries)
            entry_notes += rule_notes
        specs = check_entries(entries, train.features, settings.seed)
        pool.check_cluster(libraries_of(specs))
        scorer.check_rows(train)
        setup = training_setup = EvaluationSetup.of_training_rows(
            schema, train, dataset.folds, settings, metrics, scorer
        )
        if not quick:
            holdout = Holdout(test, train, dataset.folds)
            setup = EvaluationSetup.of(schema, holdout, settings, metrics, scorer, dataset.outer)
        with log.timing("checks"):
            findings = check_data(schema, setup)
        data = describe_data(schema, source, dataset.source, test) | describe_split(dataset)
        info = RunInfo(Quick() if quick else Training(), data, [*notes, *entry_notes, *dataset.notes], findings)
        run = Run(info, settings, schema, code, project, log)
        show_data(log, info, schema)

        with run.open_folder(output, entries, diagnostics) as folder:
            # 4. Train.
            with log.timing("training"):
                trained = train_models(entries, specs, dataset, scorer, pool, folder)
            fitted = [model for model in trained.values() if isinstance(model, FittedModel)]
            colours = model_colours({model.name: model.baseline for model in fitted})
            setup, training_setup = (
                replace(own, colours=colours, make_features=dataset.make_features) for own in (setup, training_setup)
            )

            # 5. Judge each model on the test rows or, in a quick run, by cross-validation.
            if quick:
                evaluations = cross_validate(fitted, training_setup, run, folder, pool)
            else:
                evaluations = run.evaluate(fitted, EvaluationContext(setup, diagnostics, pool, training_setup), folder)
            evaluations = {**evaluations, **{name: own for name, own in trained.items() if isinstance(own, Failure)}}
            if not (best := run.recommended(evaluations)):
                return run.without_models(evaluations, folder)

            # 6. Work out what to try next, and add the run to the project's history.
            history = read_history(runs)
            judged = [] if quick else [model.case.scores for model in finished(evaluations)]
            keys, out_of_fold = entry_keys(entries, specs), best.case.out_of_fold
            attempt = describe_attempt(run, folder, dataset, keys, best.name, out_of_fold, judged, scorer.title)
            with log.timing("next_steps"):
                advice = next_steps(finished(evaluations), attempt, history, dataset.is_new_split, entries, runs, pool)
            record(attempt, out_of_fold, dataset.random_split, runs, log)
            looks = count_looks([*history, attempt], attempt.test_rows)
            info = replace(info, data=data | {"test_looks": looks})
            if quick:
                return finish_quick_run(replace(run, info=info), evaluations, advice, folder, pool)

            # 7. Compare the models, decide, and give the verdict with its report.
            run = replace(run, info=replace(info, kind=Training(looks, advice.steps, advice.diagnostics)))
            study = run.give_verdict(evaluations, diagnostics, folder, pool)

            # 8. Store what scoring new rows will need, and complete every model's folder.
            for model in fitted:
                write_estimators(model, model_folder(folder, model.name))
            with finding_models_that_need_the_project(fitted, train.features, folder, project) as not_portable:
                store_for_scoring(fitted, dataset, RowRecord.of(dataset), code, folder, log)
            return run.complete(replace(study, info=replace(study.info, not_portable=not_portable)), folder, pool)
