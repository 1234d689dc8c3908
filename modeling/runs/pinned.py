"""The run that a bare `predict` uses: the pinned one, or else the newest."""

from pathlib import Path

from ..errors import InputError
from ..files import write_file
from .stored import StoredRun

PIN_FILE = "promoted.txt"


def pin_run(run: StoredRun, runs: Path) -> None:
    """Pin a run whose recommended model loads. One in the project is named from there, so that the project can move."""
    with run.code.importable():
        run.load_model(run.model_name(None))
    folder, project = run.folder.resolve(), runs.parent.resolve()
    path = folder.relative_to(project) if folder.is_relative_to(project) else folder
    write_file(runs / PIN_FILE, f"{path.as_posix()}\n")


def default_run(runs: Path) -> tuple[StoredRun, str]:
    """The run to use, and in a few words why that one. A pinned run that is gone is never passed over in silence."""
    pin = runs / PIN_FILE
    if not pin.exists():
        return StoredRun.newest(runs), "the newest run"
    try:
        return StoredRun.open(runs.parent / pin.read_text(encoding="utf-8-sig").strip()), "the promoted run"
    except InputError as error:
        raise InputError(
            f"The promoted run cannot be opened: {error} Promote another, or delete {pin} to use the newest."
        ) from error
