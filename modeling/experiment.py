"""An experiment's run on one page: read, split, check, learn, judge, decide and write."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from .checks.data import check_data
from .dataset.load import Holdout, load_dataset
from .dataset.sample import Sample
from .dataset.split import Fold, make_folds
from .diagnostics.common.setup import EvaluationSetup
from .execution.log import RunLog
from .execution.pool import Failure
from .experiments.arms import ArmReader
from .experiments.checks import check_experiment
from .experiments.design import Design, for_an_experiment
from .experiments.diagnostics import OF_A_LEARNER
from .experiments.learners import BASELINES, LearnerSpec, check_learners, choose_learners
from .experiments.study import ExperimentStudy, conclude
from .experiments.training import Learner, Learnt, learn
from .guidance.attempt import describe_attempt
from .guidance.history import count_looks, read_history, record, recorded_splits
from .kinds import Experiment, looks_in_words
from .project.folder import open_config, project_code
from .project.settings import Settings
from .reading.read import Source
from .report.experiment import make_experiment_pages, show_experiment, write_contents, write_diagnostics
from .report.terminal import show_data, show_training
from .result import Result
from .run import Run, training_pool
from .store.claim import require_empty_or_unfinished, runs_folder
from .store.experiment import SCOPE_FOLDER, summarise_experiment, write_experiment_tables
from .store.portable import finding_models_that_need_the_project
from .store.probes import write_probes
from .store.requirements import write_requirements
from .store.saved_models import save_model
from .store.summary import describe_data, describe_split
from .store.text_models import write_text_models
from .store.write import model_folder, write_summary
from .study import RunInfo, check_config
from .training.fitted import FittedModel
from .training.specs import libraries_of


def run_experiment(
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
    """Learn from a randomised test whom acting changes, and write the run folder. The arguments are `api.train`'s."""
    settings, setting_notes = for_an_experiment(settings, source, quick)
    require_empty_or_unfinished(output)
    code, runs = project_code(project), runs_folder(project)
    with (
        log.catching_warnings(),
        open_config(code) as config,
        training_pool(settings, project, code, log, fresh) as pool,
    ):
        # 1. Read config.py.
        scorer, metrics, _ = check_config(config, settings)
        given, names = (models, None) if isinstance(models, Mapping) else (config.learners, models)
        entries, entry_notes = choose_learners(given, names)
        pool.warm_up()

        # 2. Read the table with its arms, and split it.
        reader = ArmReader()
        with log.timing("reading"):
            dataset = load_dataset(source, settings, config.derive, False, recorded_splits(runs), reader)
            design = Design.of(dataset, reader, pool)
        settings, schema, train, test = dataset.settings, dataset.schema, dataset.train, dataset.test

        # 3. Check the learners, the table and the arms. Bad input stops the run here, before it has a folder.
        specs = check_learners(entries, train, settings.seed)
        pool.check_cluster(libraries_of([spec.model for spec in specs if isinstance(spec, LearnerSpec)]))
        with log.timing("checks"):
            setup = EvaluationSetup.of(
                schema, Holdout(test, train, dataset.folds), settings, metrics, scorer, dataset.outer
            )
            findings = check_experiment(design, check_data(schema, setup), pool)
        data = describe_data(schema, source, dataset.source, test) | describe_split(dataset) | {"has_row_record": False}
        info = RunInfo(Experiment(), data, [*notes, *setting_notes, *entry_notes, *dataset.notes], findings)
        # An amount that only the outcome fills in is not there when new rows are scored.
        run = Run(info, settings, replace(schema, payoff_columns={}) if reader.amount else schema, code, project, log)
        show_data(log, info, schema)

        with run.open_folder(output, [*entries, *BASELINES], OF_A_LEARNER) as folder:
            # 4. Learn from the training rows, from each outer fold's, and under `refit` from all rows.
            def learn_from(rows: Sample | None, folds: Sequence[Fold]) -> Learnt:
                assert rows is not None
                return learn(entries, rows, reader.arms_of(rows), folds, settings, pool)

            with log.timing("training"):
                learnt = stored = learn_from(train, dataset.folds)
                outer = pool.side_by_side(
                    "Outer folds", [partial(learn_from, own.train, own.folds) for own in dataset.outer]
                )
                if dataset.all_rows:
                    stored = learn_from(dataset.all_rows, make_folds(dataset.all_rows, settings))
            unfit = {name: own for name, own in stored.learners.items() if isinstance(own, Failure)}
            tuned = [own for own in learnt.learners.values() if isinstance(own, Learner)]
            show_training({own.name: (own.cv_results, own.fit_keys) for own in tuned}, pool)

            # 5. Judge each learner, decide, and count this look at the test rows.
            with log.timing("evaluation"):
                study = conclude(design, replace(learnt, learners=learnt.learners | unfit), outer, findings)
            looks = _add_to_history(study, run, folder, runs)
            study = replace(study, verdict=replace(study.verdict, looks=looks_in_words(looks, bool(outer))))
            info = replace(info, data=data | {"test_looks": looks})

            # 6. Store what scoring new rows will need, and write the tables, figures and pages.
            saved = _save([stored.learners[own.name] for own in study.learners], design, run, folder)
            with (
                finding_models_that_need_the_project(saved, train.features, folder, project) as not_portable,
                log.timing("report"),
            ):
                write_experiment_tables(study, folder)
                study = write_diagnostics(study, folder, pool)
            summary = summarise_experiment(replace(info, not_portable=not_portable), study, log.stage_seconds)
            write_contents(study, folder, run.index_link(folder))
            make_experiment_pages(folder, summary, study.featured)
            write_summary(folder, summary)
            show_experiment(log, study, findings, summary, folder)
            return run.ended(summary, folder)


def _add_to_history(study: ExperimentStudy, run: Run, folder: Path, runs: Path) -> int:
    """Record the run, and return how many different runs have been judged on its test rows."""
    dataset, best = study.design.dataset, study.learners[0].learner
    judged = [own.case.effects for own in study.learners]
    attempt = describe_attempt(run, folder, dataset, {}, best.name, best.out_of_fold, judged, scorer="")
    history = read_history(runs)
    record(attempt, None, dataset.random_split, runs, run.log)
    return count_looks([*history, attempt], attempt.test_rows)


def _save(learners: Sequence[Learner | Failure], design: Design, run: Run, folder: Path) -> list[FittedModel]:
    """Save the learners and all that they need to score new rows, and return them as they were saved."""
    dataset, fitted = design.dataset, [own for own in learners if isinstance(own, Learner)]
    by_folder = {model_folder(folder, own.name): own.model for own in fitted}
    if design.scope.model:
        by_folder[folder / SCOPE_FOLDER] = design.scope.model
    for own_folder, model in by_folder.items():
        save_model(vars(model), own_folder)
    write_text_models(dataset, folder)
    write_requirements(folder, run.code, [part for own in fitted for part in own.model.parts])
    write_probes(dataset, list(by_folder), folder, run.log)
    return [FittedModel(name=own.name, estimator=vars(own.model), baseline=own.name in BASELINES) for own in fitted]
