"""Claim a folder for a run, so that no run replaces another's files, or the user's."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from ..diagnostics import LEARNING_CURVE, OTHER_FILES
from ..errors import InputError
from ..experiments.diagnostics import OF_THE_RUN
from ..files import safe_name
from ..training.fitted import JUDGED_FOLDER
from .results import CARD_FILE, COMPARISON, FACTS_FILE, PAGE_FILE, read_json
from .saved_models import MODEL_FILE
from .summary import RUNNING

# A run holds this lock until it ends. The system lets go of it if the run is killed.
LOCK_FILE = ".lock"
# The key under which an unfinished run's summary lists the files that the run may write.
PLANNED = "planned_files"
PAGE_FILES = ("report.html", FACTS_FILE, PAGE_FILE)
RUN_FILES = (
    *("summary.json", "requirements.txt", *PAGE_FILES),
    *(f"{name}.csv" for name in ("columns", "leaderboard", "decision", "changes", "recalibration")),
    *(
        f"{name}.{suffix}"
        for name in ("drift", "experiment", "history", LEARNING_CURVE, *(item.name for item in OF_THE_RUN))
        for suffix in ("csv", "png")
    ),
)


def runs_folder(project: Path) -> Path:
    return project / "diagnostics"


def planned_files(models: Iterable[str], diagnostics: Iterable[str]) -> list[str]:
    """Each file that a run of these may write, outside inputs/. No other is ever cleared from its folder."""
    tables = [f"{safe_name(name)}.{suffix}" for name in (*diagnostics, *OTHER_FILES) for suffix in ("csv", "png")]
    in_each = [*tables, *PAGE_FILES, CARD_FILE, MODEL_FILE, f"{JUDGED_FOLDER}/{MODEL_FILE}"]
    return [*RUN_FILES, *(f"{folder}/{file}" for folder in (*map(safe_name, models), COMPARISON) for file in in_each)]


def require_empty_folder(folder: Path | None) -> None:
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds files, and a run never replaces them. Choose a new or empty folder.")


def require_empty_or_unfinished(folder: Path | None) -> None:
    """Refuse a folder that holds files, unless they are only what an unfinished run has written."""
    if not (folder and _is_unfinished_run(folder)):
        require_empty_folder(folder)


@contextmanager
def claim_folder(folder: Path | None, runs: Path) -> Iterator[Path]:
    """Hold the run folder, by default a new one in `runs`. Of two runs that want one folder, only one gets it."""
    require_empty_or_unfinished(folder)
    try:
        folder = folder or _new_folder(runs)
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / LOCK_FILE, timeout=0)
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is writing to {folder}. Wait for it, or choose another --output.") from None
    except OSError as error:
        raise InputError(
            f"The run folder {folder or runs} cannot be made ({error.strerror}). Choose another with --output."
        ) from error
    try:
        # Another run may have finished in it since the first look.
        require_empty_or_unfinished(folder)
        for leftover in set(folder.iterdir()) - {folder / LOCK_FILE}:
            if leftover.is_dir():
                shutil.rmtree(leftover)
            else:
                leftover.unlink()
        yield folder
    finally:
        lock.release()
        with suppress(OSError):
            (folder / LOCK_FILE).unlink()


def _new_folder(runs: Path) -> Path:
    stamp = datetime.now().strftime("%Y-%m-%d_%H%M%S")
    runs.mkdir(parents=True, exist_ok=True)
    for attempt in count(1):
        folder = runs / (stamp if attempt == 1 else f"{stamp}_{attempt}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def _is_unfinished_run(folder: Path) -> bool:
    """Whether the folder holds an unfinished run, and no file that the run did not write."""
    if not any((folder / name).exists() for name in (LOCK_FILE, "summary.json")):
        return False
    paths = list(folder.rglob("*"))
    files = {path.relative_to(folder).as_posix() for path in paths if not path.is_dir() and path.suffix != ".part"}
    if any(path.is_symlink() for path in paths):
        return False
    # Before its summary, a run writes only its lock and its log.
    later_files = files - {LOCK_FILE, "run.log"}
    if not later_files:
        return LOCK_FILE in files
    try:
        summary = read_json(folder / "summary.json")
    except InputError:
        return False
    unplanned = later_files.difference(summary.get(PLANNED, ()))
    return summary.get("status") == RUNNING and all(name.startswith("inputs/") for name in unplanned)
