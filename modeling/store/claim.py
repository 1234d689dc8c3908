"""Claim a folder for a run, so that no run replaces another's files, or the user's."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import InputError
from .results import FACTS_FILE, PAGE_FILE
from .summary import RUNNING

# A run holds this lock until it ends. The system lets go of it if the run is killed.
LOCK_FILE = ".lock"
RUN_FILES = {
    *(LOCK_FILE, "run.log", "summary.json", "report.html", "requirements.txt", "inputs", "comparison"),
    *(FACTS_FILE, PAGE_FILE),
    *(f"{name}.csv" for name in ("columns", "leaderboard", "decision", "changes", "drift", "experiment")),
    *("drift.png", "experiment.png"),
}
FIRST_MODEL_FILES = ("model.joblib", "predictions.csv")


def refuse_used_folder(folder: Path | None) -> None:
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds files, and a run never replaces them. Choose a new or empty folder.")


def refuse_taken_folder(folder: Path | None) -> None:
    """Refuse a folder that holds files, unless they are only what an unfinished run has written."""
    if not (folder and _is_unfinished_run(folder)):
        refuse_used_folder(folder)


@contextmanager
def claim_folder(folder: Path | None, runs: Path) -> Iterator[Path]:
    """Hold the run folder, by default a new one in `runs`. Of two runs that want one folder, only one gets it."""
    refuse_taken_folder(folder)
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
        refuse_taken_folder(folder)
        for leftover in set(folder.iterdir()) - {folder / LOCK_FILE}:
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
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
    if not folder.is_dir() or not all(map(_is_a_runs, folder.iterdir())):
        return False
    try:
        return bool(json.loads((folder / "summary.json").read_text(encoding="utf-8"))["status"] == RUNNING)
    except (OSError, ValueError, KeyError, TypeError):
        # Before its summary, a run writes only its lock and its log.
        names = {path.name for path in folder.iterdir() if path.suffix != ".part"}
        return LOCK_FILE in names and names <= {LOCK_FILE, "run.log"}


def _is_a_runs(path: Path) -> bool:
    if path.name in RUN_FILES or path.suffix == ".part":
        return not path.is_symlink()
    if not path.is_dir() or path.is_symlink():
        return False
    names = [file.name for file in path.iterdir() if file.suffix != ".part"]
    return not names or any(name in FIRST_MODEL_FILES for name in names)
