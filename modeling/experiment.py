"""An experiment's run on one page: read, split, check, learn, judge, decide and write."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from .checks.balance import balance_table
from .checks.data import check_data
from .dataset.load import Dataset, Holdout, load_dataset
from .dataset.roles import time_column
from .dataset.sample import Sample
from .dataset.split import Fold, make_folds
from .diagnostics.common.setup import EvaluationSetup
from .errors import InputError
from .execution.log import RunLog
from .execution.pool import Failure, Pool
from .experiments import checks
from .experiments.arms import ACT, ArmReader
from .experiments.diagnostics import OF_A_LEARNER
from .experiments.learners import BASELINES, LearnerSpec, check_learners, choose_learners
from .experiments.scope import coverage_of, fit_scope
from .experiments.stakes import Stakes
from .experiments.study import Design, ExperimentStudy, conclude
from .experiments.training import Learner, Learnt, learn
from .experiments.trial import all_rows
from .findings import Accepted, Finding
from .guidance.attempt import describe_attempt
from .guidance.history import count_looks, read_history, record, recorded_splits
from .kinds import Experiment, looks_in_words
from .phrases import Words
from .project.folder import open_config, project_code
from .project.settings import Settings
from .reading.read import Source
from .report.experiment import make_experiment_pages, show_experiment, write_contents, write_diagnostics
from .report.terminal import show_data, show_training
from .result import Result
from .run import Run, runs_folder, training_pool
from .store.claim import require_empty_or_unfinished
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
    settings, setting_notes = _for_an_experiment(settings, quick)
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
        with log.timing("reading"):
            dataset = load_dataset(source, settings, config.derive, False, recorded_splits(runs), reader := ArmReader())
            design = _design(dataset, reader)
        settings, schema, train, test = dataset.settings, dataset.schema, dataset.train, dataset.test

        # 3. Check the learners, the table and the arms. Bad input stops the run here, before it has a folder.
        specs = check_learners(entries, train, settings.seed)
        pool.check_cluster(libraries_of([spec.model for spec in specs if isinstance(spec, LearnerSpec)]))
        with log.timing("checks"):
            setup = EvaluationSetup.of(
                schema, Holdout(test, train, dataset.folds), settings, metrics, scorer, dataset.outer
            )
            findings = _findings(design, check_data(schema, setup), pool)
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
            saved = _save([stored.learners[own.name] for own in study.learners], design, run, folder, pool)
            with (
                finding_models_that_need_the_project(saved, train.features, folder, project) as not_portable,
                log.timing("report"),
            ):
                write_experiment_tables(study, folder)
                study = write_diagnostics(study, folder, pool)
            summary = summarise_experiment(replace(info, not_portable=not_portable), study, log.stage_seconds)
            write_contents(study, folder, run.is_indexed(folder))
            make_experiment_pages(folder, summary, study.featured)
            write_summary(folder, summary)
            show_experiment(log, study, findings, summary, folder)
            return run.ended(summary, folder)


def _for_an_experiment(settings: Settings, quick: bool) -> tuple[Settings, list[str]]:
    """The settings as an experiment uses them, and notes on any that it sets aside."""
    data, decision, notes = settings.data, settings.decision, []
    if quick:
        raise InputError(
            "--quick does not apply to an experiment, whose effects take every row to measure. Leave it out."
        )
    if decision.min_precision or decision.min_recall:
        raise InputError(
            "decision.min_precision and min_recall do not apply to an experiment, since no row shows whether acting "
            "changed it. Remove them, or limit the list with decision.capacity."
        )
    if decision.payoff:
        remedy = "" if decision.outcome_value else " For money, set decision.outcome_value and decision.action_cost."
        notes.append(
            f"decision.payoff is not used: it guesses what acting achieves, which an experiment measures.{remedy}"
        )
    if data.actions:
        data = data.model_copy(update={"treatment": ACT, "control": None})
    return settings.model_copy(update={"data": data, "decision": decision.model_copy(update={"payoff": None})}), notes


def _design(dataset: Dataset, reader: ArmReader) -> Design:
    reader.check_split(dataset)
    schema, settings, rows = dataset.schema, dataset.settings, all_rows(dataset)
    columns = [*schema.features, *([time_column(schema, settings)] if settings.split.time else [])]
    kinds, arms = {own.name: own.kind for own in columns if own.name in rows.values}, reader.arms_of(rows)
    return Design(
        dataset,
        reader,
        Stakes.of(reader, schema, settings, dataset.train),
        Words.of(settings, schema.labels.target, schema.labels.positive, schema.labels.negative),
        rows,
        arms,
        coverage_of(reader.drawn, dataset),
        balance_table(rows, kinds, arms, reader.arms),
    )


def _findings(design: Design, of_table: Sequence[Finding], pool: Pool) -> list[Finding]:
    dataset, reader, settings = design.dataset, design.reader, design.dataset.settings
    findings = list(checks.imbalance(design.balance, reader.arms[0], dataset.schema, settings))
    if not findings:
        findings += checks.predictable_arms(dataset.train, reader.arms_of(dataset.train), reader.arms, settings, pool)
    findings += [*checks.uneven_loss(reader.uneven_loss), *of_table]
    if not any(finding.code in ("few_groups", "few_positives") and finding.serious for finding in findings):
        findings += checks.thin_arms(dataset.test, reader.arms_of(dataset.test), reader.arms, design.words)
    return Accepted.of(settings.checks.accept).applied_to(findings)


def _add_to_history(study: ExperimentStudy, run: Run, folder: Path, runs: Path) -> int:
    """Record the run, and return how many different runs have been judged on its test rows."""
    dataset, best, judged = (
        study.design.dataset,
        study.learners[0].learner,
        [own.case.effects for own in study.learners],
    )
    attempt = describe_attempt(run, folder, dataset, {}, best.name, best.out_of_fold, judged, scorer="")
    history = read_history(runs)
    record(attempt, None, dataset.random_split, runs, run.log)
    return count_looks([*history, attempt], attempt.test_rows)


def _save(
    learners: Sequence[Learner | Failure], design: Design, run: Run, folder: Path, pool: Pool
) -> list[FittedModel]:
    """Save the learners and all that they need to score new rows, and return them as they were saved."""
    dataset, fitted = design.dataset, [own for own in learners if isinstance(own, Learner)]
    by_folder = {model_folder(folder, own.name): own.model for own in fitted}
    if design.reader.drawn:
        by_folder[folder / SCOPE_FOLDER] = fit_scope(design.reader.drawn, dataset, pool)
    for own_folder, model in by_folder.items():
        save_model(vars(model), own_folder)
    write_text_models(dataset.schema.text_models, folder, refit=False)
    write_text_models(dataset.refit_text_models, folder, refit=True)
    write_requirements(folder, run.code, [part for own in fitted for part in own.model.parts])
    write_probes(dataset, list(by_folder), folder, run.log)
    return [FittedModel(name=own.name, estimator=vars(own.model), baseline=own.name in BASELINES) for own in fitted]
