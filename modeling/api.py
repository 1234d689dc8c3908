"""The Python interface, over which the commands are thin layers.

Each function checks the settings before it imports the engine, so that a mistake in them is told at once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import InputError
from .findings import Accepted, Conditions, FailOn, Names
from .project.resolve import GivenSettings, gather_settings, names_a_file, resolve_settings

if TYPE_CHECKING:
    import pandas as pd

    from .monitoring.compare_runs import Comparison
    from .result import Result


def train(
    table: "pd.DataFrame | str | Path | None" = None,
    target: str | None = None,
    *,
    positive: Any = None,
    models: Sequence[str] | Mapping[str, Any] | None = None,
    settings: GivenSettings = None,
    project: str | Path = ".",
    output: str | Path | None = None,
    jobs: int | None = None,
    fresh: bool = False,
    verbose: bool = False,
    fail_on: Conditions = None,
    quick: bool = False,
) -> "Result":
    """Train, diagnose and compare models, and write a run folder, as `omnibus train` does.

    With `data.treatment` or `data.actions` set, the run is an experiment, and its models are UPLIFT_TRAINING_DICT's.

    Args:
        table: A DataFrame, or the path of a table. The project's config/settings.yaml applies without one, and to
            one that has its target and columns.
        target: The column to predict.
        positive: The label that counts as positive. Default: the true-like one, else the rarer.
        models: Some names from MODEL_TRAINING_DICT, or a mapping to use in its place.
        settings: A settings file, a mapping with nested or dotted keys, or a list of those, the later winning.
        project: The folder whose config.py to use. One that has none gets the shipped models.
        output: The run folder, new or empty. Default: diagnostics/<timestamp> in the project.
        jobs: The number of worker processes. Default: one per core.
        fresh: Reuse nothing from the cache.
        verbose: Show the progress and the verdict.
        fail_on: "serious", "worse" or findings' codes, as a list or parted by commas.
        quick: Only cross-validate, and say what to try next. The test rows stay unopened, and no model is stored.

    Returns:
        The finished run.

    Raises:
        InputError: If the table, the settings or the config need mending. No run folder is made.
        CheckFailed: If something in `fail_on` is found. The run is written, and is the error's `result`.

    Example:
        >>> run = train(customers, "churn", settings={"decision.capacity": 0.1})
        >>> print(run.verdict)
    """
    if hasattr(target, "__len__") and not isinstance(target, str):
        raise InputError('target is the name of a column. Add the labels first: train(X.assign(label=y), "label").')
    project, conditions = _path(project), FailOn.of(fail_on)
    path = _path(table) if isinstance(table, str | Path) else None
    flags = {"data.path": path, "data.target": target, "data.positive": positive, "jobs": jobs}
    layers = gather_settings(settings, project, flags, project_file=table is None)
    resolved = resolve_settings(*layers)
    if table is None and resolved.data.path is None:
        raise InputError("No table is named. Pass one (train TABLE --target COLUMN), or set data.path.")

    from .dataset.project_settings import with_project_settings
    from .execution.log import RunLog
    from .experiment import run_experiment
    from .pipeline import run_training

    source, notes = _source(resolved.data.path if table is None else table), list[str]()
    if table is not None and not names_a_file(settings):
        resolved, notes = with_project_settings(source, layers, project)
    run = run_experiment if resolved.data.is_experiment else run_training
    result = run(
        source,
        resolved,
        project,
        RunLog(verbose),
        models=[models] if isinstance(models, str) else models,
        output=_optional_path(output),
        fresh=fresh,
        quick=quick,
        notes=notes,
    )
    conditions.check_run(result)
    return result


def evaluate(
    target: Any,
    scores: Any,
    *,
    positive: Any = None,
    columns: "pd.DataFrame | None" = None,
    metrics: Sequence[Any] = (),
    settings: GivenSettings = None,
    project: str | Path = ".",
) -> "Result":
    """Diagnose and compare predictions made anywhere. Nothing is written until `.save(folder)`.

    Args:
        target: The rows' labels, as an array or a Series. Series are paired by their index.
        scores: One model's scores for the positive label, or a mapping or DataFrame of several models'.
        positive, settings, project: As for `train`.
        columns: Other columns of the same rows, for segments, payoffs, weights or groups.
        metrics: Entries to add to MODEL_EVALUATION_LIST.

    Returns:
        The results, in memory.

    Example:
        >>> evaluate(y_test, {"ours": probabilities[:, 1], "vendor": vendor_scores}).leaderboard
    """
    from .execution.log import RunLog
    from .given_scores import evaluate_scores
    from .reading.from_arrays import paired_frame

    frame, name, names = paired_frame(target, scores, columns)
    layers = gather_settings(settings, _path(project), {"data.target": name, "data.positive": positive})
    return evaluate_scores(frame, names, resolve_settings(*layers), _path(project), RunLog(), metrics).in_memory()


def evaluate_table(
    table: "pd.DataFrame | str | Path",
    target: str | None,
    scores: Sequence[str],
    *,
    settings: GivenSettings = None,
    project: str | Path = ".",
    output: str | Path | None = None,
    verbose: bool = False,
    fail_on: Conditions = None,
) -> "Result":
    """Diagnose and compare a table's columns of predictions, and write a run folder, as `omnibus evaluate` does.

    Args:
        table, target, settings, project, output, verbose, fail_on: As for `train`.
        scores: The columns that hold predictions. The others serve as segments.

    Returns:
        The finished run.
    """
    conditions = FailOn.of(fail_on)
    resolved = resolve_settings(*gather_settings(settings, _path(project), {"data.target": target}))

    from .execution.log import RunLog
    from .given_scores import evaluate_scores
    from .store.claim import require_empty_or_unfinished

    folder = _optional_path(output)
    require_empty_or_unfinished(folder)
    names = [scores] if isinstance(scores, str) else scores
    result = evaluate_scores(_source(table), names, resolved, _path(project), RunLog(verbose)).write(folder)
    conditions.check_run(result)
    return result


def evaluate_run(
    folder: str | Path,
    table: "pd.DataFrame | str | Path",
    *,
    settings: GivenSettings = None,
    project: str | Path = ".",
    output: str | Path | None = None,
    verbose: bool = False,
    actions: "pd.DataFrame | str | Path | None" = None,
    fail_on: Conditions = None,
) -> "Result":
    """Check a stored run on newer rows, and write a run folder that says what to do.

    Args:
        folder: A training run that you trust. Its own models, cutoffs and config are used.
        table: The newer rows. Any that the run has seen are left out. With no outcomes, it checks the export and
            says what the scores imply.
        settings: Changes to the run's own settings, such as how to read this file.
        project, output, verbose, fail_on: As for `train`.
        actions: What `predict` gave for these rows. The models are then judged on the rows that were left alone,
            and the effect of acting is measured if a control group was held back.

    Returns:
        The finished check.
    """
    overrides, conditions = gather_settings(settings, _path(project), {}), FailOn.of(fail_on)

    from .execution.log import RunLog
    from .monitoring.later_check import recheck_run
    from .store.stored_run import StoredRun

    stored, actions = StoredRun.open(_path(folder)), None if actions is None else _source(actions)
    result = recheck_run(
        stored, _source(table), overrides, _path(project), RunLog(verbose), _optional_path(output), actions
    )
    conditions.check_run(result)
    return result


def recalibrate(
    folder: str | Path,
    table: "pd.DataFrame | str | Path",
    *,
    settings: GivenSettings = None,
    project: str | Path = ".",
    output: str | Path | None = None,
    verbose: bool = False,
    actions: "pd.DataFrame | str | Path | None" = None,
    accept: Names = None,
) -> "Result":
    """Fit a slope and an intercept on recent rows, and choose the cutoffs again, as `omnibus recalibrate` does.

    Args:
        folder, table, settings, project, output, verbose, actions: As for `evaluate_run`.
        accept: Findings on these rows or on the run that you have looked into.

    Returns:
        A new run, which can be promoted. Its verdict says what it gains, and whether retraining would do better.

    Raises:
        CheckFailed: If the table is a broken export or its latest outcomes seem not to be in, and that is not accepted.

    Example:
        >>> recalibrate("diagnostics/january", june_rows).summary["recalibration"]["best"]
        'recalibrated'
    """
    overrides, accepted = gather_settings(settings, _path(project), {}), Accepted.of(accept)

    from .execution.log import RunLog
    from .monitoring.recalibrate import recalibrate_run
    from .store.stored_run import StoredRun

    stored, actions = StoredRun.open(_path(folder)), None if actions is None else _source(actions)
    return recalibrate_run(
        stored, _source(table), overrides, _path(project), RunLog(verbose), _optional_path(output), actions, accepted
    )


def predict_to_file(
    table: "pd.DataFrame | str | Path",
    output: str | Path,
    *,
    run: str | Path | None = None,
    model: str | None = None,
    top: int | None = None,
    each: bool = False,
    control: float | str | None = None,
    reasons: int | None = None,
    settings: Mapping[str, Any] | None = None,
    project: str | Path = ".",
    verbose: bool = False,
    fail_on: Conditions = None,
    accept: Names = None,
) -> list[str]:
    """Rank new rows with a stored run, mark whom to act on, and write that to a file, as `omnibus predict` does.

    Args:
        table, model, top, each, control, reasons, settings, fail_on, accept: As for `Result.predict`.
        output: A .csv or .parquet file. It may replace an earlier output with no control group, but nothing else.
        run: A run folder that you trust. Default: the project's promoted run, or else its newest training run that
            fits the table.
        project, verbose: As for `train`.

    Returns:
        The notes on the run and on these rows, which `verbose` also shows.
    """
    conditions, accepted = FailOn.of(fail_on), Accepted.of(accept)

    from .execution.log import RunLog
    from .serving.choose_run import ChosenRun, default_run
    from .serving.predict import Request, score_to_file
    from .serving.predict_arms import predictor_for
    from .store.stored_run import StoredRun

    request = Request(model=model, top=top, each=each, control=control, reasons=reasons, settings=settings or {})
    source = _source(table)
    chosen = ChosenRun(StoredRun.open(_path(run))) if run else default_run(_path(project), source, request.settings)
    request = replace(request, accept=Accepted.of(accepted.names, chosen.accepted.names))
    scored = score_to_file(predictor_for(chosen.run, RunLog(verbose)), source, _path(output), request, chosen.why)
    conditions.check(scored.notes, scored.findings)
    return scored.notes


def export(
    output: str | Path,
    *,
    run: str | Path | None = None,
    model: str | None = None,
    dialect: str = "postgres",
    table: str = "input",
    project: str | Path = ".",
    verbose: bool = False,
    accept: Names = None,
) -> list[str]:
    """Write a scorecard or a logistic regression as one SQL query, as `omnibus export` does.

    The query is first run on probe rows, and must match `predict` on all of them.

    Args:
        output: A .sql file. It may replace an earlier export, but nothing else.
        run: A run folder that you trust. Default: the project's promoted run, or else its newest training run.
        model, accept: As for `Result.predict`.
        dialect: The database's, such as "postgres", "duckdb" or "sqlite".
        table: The table or view to select from.
        project, verbose: As for `train`.

    Returns:
        The notes on the run, which the query's header holds too.

    Raises:
        InputError: If no query can express the model, or this one fails its proof. Nothing is written.

    Example:
        >>> export("score.sql", model="scorecard", table="lending.applicants")
    """
    from .execution.log import RunLog
    from .serving.choose_run import ChosenRun, default_run
    from .serving.export.write import export_query
    from .store.stored_run import StoredRun

    chosen = ChosenRun(StoredRun.open(_path(run))) if run else default_run(_path(project), None, {})
    accepted = Accepted.of(Accepted.of(accept).names, chosen.accepted.names)
    return export_query(chosen.run, model, dialect, table, _path(output), accepted, RunLog(verbose))


def promote(run: str | Path, *, project: str | Path = ".", verbose: bool = False, accept: Names = None) -> list[str]:
    """Pin the run that `predict_to_file` and `omnibus predict` use when they are given none.

    Args:
        run: A training run that you trust. Its recommended model is loaded, to show that it can be.
        project, verbose: As for `train`.
        accept: The run's findings that you have looked into. They stay accepted for as long as it is pinned.

    Returns:
        The doubts about the run that remain, if there are any.

    Raises:
        CheckFailed: If the run leaks, and that finding is not accepted. Nothing is pinned.
    """
    from .execution.log import RunLog
    from .monitoring.history import show_promoted
    from .serving.choose_run import pin_run
    from .store.stored_run import StoredRun

    stored, log = StoredRun.open(_path(run)), RunLog(verbose)
    accepted = Accepted.of(accept)
    pin_run(stored, _path(project), accepted)
    show_promoted(_path(project))
    doubts = stored.doubts(accepted)
    for doubt in doubts:
        log.say(doubt, "red")
    log.say(f"predict now uses {stored.model_name(None)} from {stored.folder.name}, unless --run names another.")
    return doubts


def compare(
    run_a: str | Path,
    run_b: str | Path,
    table: "pd.DataFrame | str | Path | None" = None,
    *,
    settings: Mapping[str, Any] | None = None,
    project: str | Path = ".",
    output: str | Path | None = None,
    verbose: bool = False,
) -> "Comparison":
    """Say what differs between two training runs, and whose recommended model is better, as `omnibus compare` does.

    Args:
        run_a, run_b: Run folders that you trust.
        table: Labelled rows to compare them on, less any that either was fitted on. Default: their shared test rows.
        settings: Settings for reading that table.
        project: The folder whose history says how many runs have been judged on the same test rows.
        output: A new or empty folder for the report. Default: nothing is written.
        verbose: Show the differences and the verdict.

    Returns:
        The comparison.

    Raises:
        InputError: If no fair comparison can be made, with the reason.

    Example:
        >>> compare("diagnostics/january", "diagnostics/june", july_rows).better
        'b'
    """
    from .execution.log import RunLog
    from .monitoring.compare_runs import compare_runs
    from .store.stored_run import StoredRun

    a, b = (StoredRun.open(_path(run)) for run in (run_a, run_b))
    source = None if table is None else _source(table)
    return compare_runs(a, b, source, settings or {}, _path(project), _optional_path(output), RunLog(verbose))


def load_run(folder: str | Path) -> "Result":
    """Open a run folder. Predicting with it runs its code, so open only those from a source you trust.

    Example:
        >>> load_run("diagnostics/2026-01-31_093000").predict(new_customers)
    """
    from .result import Result
    from .store.stored_run import StoredRun

    return Result(StoredRun.open(_path(folder)).summary, _path(folder))


def _source(table: Any) -> Any:
    from .reading.read import as_source

    return as_source(table)


def _path(path: str | Path) -> Path:
    return Path(path).expanduser()


def _optional_path(path: str | Path | None) -> Path | None:
    return None if path is None else _path(path)
