"""The run that a bare `predict` uses: the pinned one, or else the newest that fits the table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..dataset.project_settings import SAME_TABLE_SHARE, project_target, share_present
from ..errors import InputError
from ..findings import Accepted
from ..kinds import stores_models
from ..phrases import joined
from ..reading.read import Source, column_names
from ..reading.text import name_key, value_key
from ..store.claim import runs_folder
from ..store.pin import PIN_FILE, read_pin, write_pin
from ..store.stored_run import StoredRun, list_runs
from ..store.summary import RUNNING
from .refusal import refuse_unaccepted


@dataclass(frozen=True)
class ChosenRun:
    """A run to score with, in a few words `why` that one, and what was `accepted` in promoting it."""

    run: StoredRun
    why: str = ""
    accepted: Accepted = field(default_factory=Accepted)


def pin_run(run: StoredRun, project: Path, accepted: Accepted) -> None:
    """Pin a run whose recommended model loads."""
    name, findings = run.model_name(None), run.serious_findings(accepted)
    refuse_unaccepted(run.folder.name, findings)
    with run.code.importable():
        run.load_model(name)
    write_pin(runs_folder(project), run.folder, (finding.name for finding in findings if finding.accepted))


def default_run(project: Path, source: Source | None, overrides: Mapping[str, Any]) -> ChosenRun:
    """The run to score this table with, or any table."""
    return promoted_run(project) or _newest_that_fits(project, source, overrides)


def promoted_run(project: Path) -> ChosenRun | None:
    """The pinned run, if there is a pin. One that is gone is never passed over in silence."""
    if (pin := read_pin(runs_folder(project))) is None:
        return None
    try:
        return ChosenRun(StoredRun.open(pin.folder), "the promoted run", Accepted.of(pin.accepted))
    except InputError as error:
        raise InputError(
            f"The promoted run cannot be opened: {error} "
            f"Promote another, or delete {runs_folder(project) / PIN_FILE} to use the newest."
        ) from error


def _newest_that_fits(project: Path, source: Source | None, overrides: Mapping[str, Any]) -> ChosenRun:
    runs = _newest_of_each_form(runs_folder(project))
    if len(runs) == 1:
        return ChosenRun(runs[0], "the newest run")
    shares = [1.0] * len(runs) if source is None else _shares_of_features(runs, source, overrides)
    fitting = [run for run, share in zip(runs, shares, strict=True) if share == 1]
    if not fitting:
        # Scoring with it will say which columns are lacking.
        return ChosenRun(runs[shares.index(max(shares))])
    # A table that lacks one of the study's columns is still not to be scored by a trial that does without it.
    target = name_key(project_target(project) or "")
    nearly = [run for run, share in zip(runs, shares, strict=True) if share >= SAME_TABLE_SHARE]
    rivals: dict[tuple[str, str], StoredRun] = {}
    for run in (*fitting, *(run for run in nearly if _outcome(run.summary)[0] == target)):
        rivals.setdefault(_outcome(run.summary), run)
    if len(rivals) > 1:
        outcomes = [
            f"{run.schema.labels.target} = {run.schema.labels.positive} (the newest is {run.folder.name})"
            for run in rivals.values()
        ]
        fit = "be meant" if source is None else "score this table"
        raise InputError(
            f"Runs of different outcomes could {fit}: {joined(outcomes)}. "
            "Name one with --run DIR, or pin one with `omnibus promote DIR`."
        )
    return ChosenRun(fitting[0], "the newest run" if fitting[0] is runs[0] else "the newest run that fits this table")


def _newest_of_each_form(runs: Path) -> list[StoredRun]:
    """The finished training runs, newest first, less those with the outcome and features of a newer one."""
    newest: dict[object, Path] = {}
    for folder, summary in list_runs(runs):
        if stores_models(summary) and summary["status"] != RUNNING and summary.get("recommended"):
            newest.setdefault((_outcome(summary), frozenset(summary["data"]["features"])), folder)
    if not newest:
        raise InputError(
            f"There is no finished training run in {runs}. Train first, without --quick, or name a run with --run DIR."
        )
    return [StoredRun.open(folder) for folder in newest.values()]


def _shares_of_features(runs: Sequence[StoredRun], source: Source, overrides: Mapping[str, Any]) -> list[float]:
    """The share of each run's features that the table has. It is read once for each way of reading it."""
    shares: list[float] = []
    columns: dict[object, list[str]] = {}
    for run in runs:
        features, data = run.summary["data"]["features"], run.settings(overrides).data
        way = (data.encoding, data.columns)
        if way not in columns or not share_present(features, columns[way]):
            columns[way] = column_names(source, features, data)
        shares.append(share_present(features, columns[way]))
    return shares


def _outcome(summary: Mapping[str, Any]) -> tuple[str, str]:
    return name_key(summary["data"]["target"]), value_key(summary["data"]["positive"])
