"""The commands. Each turns its options into a call of `api`, which it imports only then, so that --help is quick."""

import atexit
import gc
import io
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from . import __version__
from .errors import CheckFailed, InputError
from .execution import collect_garbage_seldom

EXIT_PARTIAL, EXIT_BAD_INPUT, EXIT_CHECK_FAILED, EXIT_INTERRUPTED = 1, 2, 3, 130
OUT_OF_MEMORY = "memory ran out. Use a sample of the rows, leave columns out with data.drop, or pass --jobs 1."
APP_OPTIONS: dict[str, Any] = {
    "add_completion": False,
    "pretty_exceptions_enable": False,
    "rich_markup_mode": None,
    "context_settings": {"help_option_names": ["-h", "--help"]},
}
app = typer.Typer(no_args_is_help=True, **APP_OPTIONS)


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


Table = Annotated[Path, typer.Argument(metavar="TABLE", help="A CSV, Parquet, Excel or other table.")]
Target = Annotated[str | None, _option("--target", "COLUMN", "The column to predict.")]
Positive = Annotated[str | None, _option("--positive", "LABEL", "The label that counts as positive.")]
Outcomes = Annotated[Path | None, _option("--outcomes", "FILE", "The ids and the target, if the table lacks that.")]
SettingsFile = Annotated[Path | None, _option("--settings", "FILE", "A settings file.")]
Assignments = Annotated[list[str] | None, _option("--set", "KEY=VALUE", "Any setting, such as split.folds=3. Repeats.")]
Output = Annotated[Path | None, _option("--output", "DIR", "The run folder. Default: diagnostics/<timestamp>.")]
Jobs = Annotated[int | None, _option("--jobs", "N", "Worker processes. Default: one per core.")]
FailOn = Annotated[list[str] | None, _option("--fail-on", "WHAT", "Exit 3 on: serious, worse or findings' codes.")]
Accept = Annotated[list[str] | None, _option("--accept", "WHAT", "Findings that you accept: a code, or code:column.")]
Debug = Annotated[bool, typer.Option("--debug", help="Show the traceback of an error.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"omnibus {__version__}")
        raise typer.Exit


@app.callback()
def omnibus(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Train and evaluate binary classifiers from one config, and end in a decision."""


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")], debug: Debug = False) -> None:
    """Start a project: settings, config, helpers and an example table."""
    with _plain_errors(debug):
        from .project.folder import start_project

        start_project(folder)
        typer.echo(f"Started a project in {folder}. In there, run `omnibus train`, then edit config/settings.yaml.")


@app.command()
def train(
    context: typer.Context,
    table: Annotated[
        Path | None, typer.Argument(metavar="[TABLE]", help="Default: the study in config/settings.yaml.")
    ] = None,
    target: Target = None,
    positive: Positive = None,
    outcomes: Outcomes = None,
    models: Annotated[str | None, _option("--models", "A,B", "Train only these.")] = None,
    actions: Annotated[
        Path | None, _option("--actions", "FILE", "What predict --control wrote for these rows: learn whom it changed.")
    ] = None,
    settings: SettingsFile = None,
    assignments: Assignments = None,
    output: Output = None,
    jobs: Jobs = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Cross-validate and say what to try next, without opening the test rows.")
    ] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Reuse nothing from the cache.")] = False,
    fail_on: FailOn = None,
    debug: Debug = False,
) -> None:
    """Train, diagnose and compare the models in modeling/config.py."""
    with _plain_errors(debug):
        from . import api

        flags = {"data.target": target, "data.positive": positive, "data.outcomes": outcomes}
        given = _settings(settings, assignments, flags | {"data.actions": actions, "jobs": jobs})
        options: dict[str, Any] = {"project": context.obj or Path(), "output": output, "fresh": fresh, "quick": quick}
        _finish(api.train(table, models=_names(models), settings=given, verbose=True, fail_on=fail_on, **options))


@app.command()
def predict(
    table: Table,
    output: Annotated[Path, _option("--output", "FILE", "The .csv or .parquet file to write.")],
    run: Annotated[
        Path | None,
        _option(
            "--run", "DIR", "A run folder that you trust. Default: the promoted one, or else the newest that fits."
        ),
    ] = None,
    model: Annotated[str | None, _option("--model", "NAME", "Default: the recommended model.")] = None,
    top: Annotated[int | None, _option("--top", "N", "Act on the top N rows, in place of the run's decision.")] = None,
    each: Annotated[bool, typer.Option("--each", help="Judge each row by the stored cutoff alone.")] = False,
    control: Annotated[str | None, _option("--control", "SHARE", "Hold back this share of the chosen rows.")] = None,
    reasons: Annotated[int | None, _option("--reasons", "N", "Give N reasons for each row that is acted on.")] = None,
    assignments: Assignments = None,
    fail_on: FailOn = None,
    accept: Accept = None,
    debug: Debug = False,
) -> None:
    """Rank new rows with a stored run, and mark whom to act on."""
    with _plain_errors(debug):
        from . import api
        from .project.resolve import parse_assignments

        given = parse_assignments(assignments or [])
        options: dict[str, Any] = {"model": model, "top": top, "each": each, "control": control, "reasons": reasons}
        api.predict_to_file(
            table, output, run=run, settings=given, verbose=True, fail_on=fail_on, accept=accept, **options
        )


@app.command()
def export(
    output: Annotated[Path, _option("--output", "FILE", "The .sql file to write.")],
    run: Annotated[
        Path | None, _option("--run", "DIR", "A run folder that you trust. Default: the promoted one, or the newest.")
    ] = None,
    model: Annotated[str | None, _option("--model", "NAME", "Default: the recommended model.")] = None,
    dialect: Annotated[
        str, _option("--dialect", "NAME", "postgres (the default), duckdb, sqlite or another.")
    ] = "postgres",
    table: Annotated[str, _option("--table", "NAME", "The table to select from. Default: input.")] = "input",
    accept: Accept = None,
    debug: Debug = False,
) -> None:
    """Write a scorecard or a logistic regression as one SQL query, proved against predict."""
    with _plain_errors(debug):
        from . import api

        api.export(output, run=run, model=model, dialect=dialect, table=table, verbose=True, accept=accept)


@app.command()
def evaluate(
    table: Table,
    target: Target = None,
    scores: Annotated[str | None, _option("--scores", "A,B", "Columns of predictions made anywhere.")] = None,
    run: Annotated[Path | None, _option("--run", "DIR", "A run folder that you trust, to check on these rows.")] = None,
    outcomes: Outcomes = None,
    actions: Annotated[Path | None, _option("--actions", "FILE", "What predict wrote for these rows.")] = None,
    positive: Positive = None,
    settings: SettingsFile = None,
    assignments: Assignments = None,
    output: Output = None,
    jobs: Jobs = None,
    fail_on: FailOn = None,
    debug: Debug = False,
) -> None:
    """Diagnose predictions made anywhere, or a stored run on newer rows."""
    with _plain_errors(debug):
        from . import api

        if bool(_names(scores)) == bool(run):
            raise InputError("Pass either --target COLUMN --scores A,B for predictions in the table, or --run DIR.")
        if actions and not run:
            raise InputError("--actions goes with --run DIR, the run that predict used. Add that.")
        flags = {"data.target": target, "data.positive": positive, "data.outcomes": outcomes, "jobs": jobs}
        given = _settings(settings, assignments, flags)
        options: dict[str, Any] = {"settings": given, "output": output, "verbose": True, "fail_on": fail_on}
        if run:
            _finish(api.evaluate_run(run, table, actions=actions, **options))
        else:
            _finish(api.evaluate_table(table, None, _names(scores) or [], **options))


@app.command()
def recalibrate(
    table: Table,
    run: Annotated[Path, _option("--run", "DIR", "The run to recalibrate, which you trust.")],
    outcomes: Outcomes = None,
    actions: Annotated[Path | None, _option("--actions", "FILE", "What predict wrote for these rows.")] = None,
    target: Target = None,
    assignments: Assignments = None,
    output: Output = None,
    jobs: Jobs = None,
    accept: Accept = None,
    debug: Debug = False,
) -> None:
    """Fit a run's chances and cutoffs to recent rows, and write that as a new run."""
    with _plain_errors(debug):
        from . import api

        given = _settings(None, assignments, {"data.target": target, "data.outcomes": outcomes, "jobs": jobs})
        _finish(
            api.recalibrate(run, table, settings=given, output=output, verbose=True, actions=actions, accept=accept)
        )


@app.command()
def compare(
    run_a: Annotated[Path, typer.Argument(metavar="RUN_A", help="A training run that you trust.")],
    run_b: Annotated[Path, typer.Argument(metavar="RUN_B", help="Another.")],
    table: Annotated[
        Path | None, typer.Argument(metavar="[TABLE]", help="Labelled rows. Default: the runs' shared test rows.")
    ] = None,
    assignments: Assignments = None,
    output: Annotated[Path | None, _option("--output", "DIR", "A folder for the report. Default: none.")] = None,
    debug: Debug = False,
) -> None:
    """Say what differs between two runs, and which is better on rows that neither was fitted on."""
    with _plain_errors(debug):
        from . import api
        from .project.resolve import parse_assignments

        api.compare(run_a, run_b, table, settings=parse_assignments(assignments or []), output=output, verbose=True)


@app.command()
def promote(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A training run that you trust.")],
    accept: Accept = None,
    debug: Debug = False,
) -> None:
    """Pin the run that predict uses when it is given none."""
    with _plain_errors(debug):
        from . import api

        api.promote(run, verbose=True, accept=accept)


def main() -> None:
    _prepare_process()
    app(prog_name="omnibus")


def train_project(project: Path) -> None:
    """What a project's train.py runs: the train command, on that project."""
    _prepare_process()
    only_train = typer.Typer(**APP_OPTIONS)
    only_train.command()(train)
    only_train(obj=project)


def _prepare_process() -> None:
    # Stop as cleanly for a scheduler's SIGTERM as for Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    collect_garbage_seldom()
    # Or Python would spend its last half second collecting the libraries' objects.
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def _settings(file: Path | None, assignments: list[str] | None, flags: dict[str, Any]) -> list[Any]:
    """The settings that a command's options give, the later winning."""
    from .project.resolve import parse_assignments

    # A model that crashes should take only a worker with it, even with one job.
    given = {"isolate": True} | {key: value for key, value in flags.items() if value is not None}
    return [*([file] if file else []), given, parse_assignments(assignments or [])]


def _names(listed: str | None) -> list[str] | None:
    return [name.strip() for name in listed.split(",") if name.strip()] if listed else None


def _finish(result: Any) -> None:
    if result.summary["status"] != "complete":
        raise typer.Exit(EXIT_PARTIAL)


@contextmanager
def _plain_errors(debug: bool) -> Iterator[None]:
    """Turn an error into its message and exit code."""
    try:
        yield
    except CheckFailed as error:
        from .execution.log import printable

        opening = "Refused" if error.result is None else "Failed, as --fail-on asks"
        typer.echo(printable(f"{opening}: {error}"), err=True)
        raise typer.Exit(EXIT_CHECK_FAILED) from None
    except (InputError, OSError, MemoryError, KeyboardInterrupt) as error:
        if debug:
            sys.excepthook(type(error), error, error.__traceback__)
        if isinstance(error, InputError):
            message, code = f"Error: {error}", EXIT_BAD_INPUT
        elif isinstance(error, MemoryError):
            message, code = f"Error: {OUT_OF_MEMORY}", EXIT_PARTIAL
        elif isinstance(error, OSError):
            message = (
                f"Error: the work stopped: {error}\nMend that, then run the same command: finished fits are reused."
            )
            code = EXIT_PARTIAL
        else:
            message, code = "Stopped. To go on, run the same command: finished fits are reused.", EXIT_INTERRUPTED
        typer.echo(message, err=True)
        raise typer.Exit(code) from None
