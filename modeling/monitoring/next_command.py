"""The command that follows a later check's advice, ready to be pasted where the check was run."""

import json
import shlex
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ..dataset.project_settings import OF_ONE_FILE
from ..project.settings import Settings
from ..reading.read import Source
from ..store.stored_run import OF_THE_TRAINING_ROWS, StoredRun
from .advice import KEEP, RECALIBRATE, RETRAIN, STOP_ACTING, TOO_FEW_ROWS

# A split by time needs a period for the test, one for each of at least two folds, and one to start from.
FEWEST_PERIODS = 8


@dataclass(frozen=True)
class Commands:
    """What a check was given. A file that the user has yet to make is named in capitals.

    Attributes:
        periods: How many different times the table has.
    """

    stored: StoredRun
    table: Source
    actions: Source | None
    settings: Settings
    periods: int = 0

    def following(self, advice: str) -> str:
        run, table = (
            path_text(self.stored.folder),
            path_text(self.table) if isinstance(self.table, Path) else "TABLE.csv",
        )
        listed = path_text(self.actions) if isinstance(self.actions, Path) else "LIST.csv"
        actions = [] if self.actions is None else ["--actions", listed]
        if advice == KEEP:
            control = ["--control", "10%"] if self.stored.schema.id or self.stored.schema.group else []
            words = ["predict", "NEXT_ROWS.csv", "--run", run, *control, "--output", "NEXT_LIST.csv"]
        elif advice == RECALIBRATE:
            words = ["recalibrate", table, "--run", run, *actions, *self._changes(), *self._output("recalibrated")]
        elif advice == STOP_ACTING:
            words = ["train", table, *actions, *self._to_train(), *self._output("experiment")]
        elif advice == RETRAIN:
            table = "ROWS_LEFT_ALONE.csv" if actions else table
            words = ["train", table, *self._to_train(), *self._output("retrained")]
        else:
            table = "MORE_ROWS.csv" if advice == TOO_FEW_ROWS else table
            words = ["evaluate", table, "--run", run, *actions, *self._changes()]
        return shlex.join(["omnibus", *words])

    def _changes(self) -> list[str]:
        """The settings that this check was given, as far as they say what the table is or is worth."""
        before, now = (own.model_dump(mode="json") for own in (self.stored.settings(), self.settings))
        changed = {
            f"{section}.{key}": value
            for section in ("data", "split", "decision", "checks")
            for key, value in now[section].items()
            if value != before[section][key]
        }
        return _flags(changed)

    def _to_train(self) -> list[str]:
        """The run's settings, less those that were about its own file and rows."""
        written = self.stored.written_settings
        stale = [key for key in (*OF_ONE_FILE, *OF_THE_TRAINING_ROWS) if written.get(key) and key != "data.path"]
        cleared: dict[str, object] = dict.fromkeys(stale)
        if self.settings.split.time and (self.periods < FEWEST_PERIODS or self.settings.split.gap):
            drop = [*self.settings.data.drop, *[self.settings.split.time] * (self.periods > 0)]
            cleared |= {"split.time": False, "split.gap": None, "data.drop": drop}
        file = path_text(self.stored.folder / "inputs" / "settings.yaml")
        return ["--settings", file, *_flags(cleared), *self._changes()]

    def _output(self, kind: str) -> list[str]:
        names = (f"{self.stored.folder.name}_{kind}{f'_{number}' if number > 1 else ''}" for number in count(1))
        free = next(folder for name in names if not (folder := self.stored.folder.with_name(name)).exists())
        return ["--output", path_text(free)]


def path_text(path: Path) -> str:
    """The path from the working folder, if it is in there."""
    whole = path.absolute()
    return (whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole).as_posix()


def _flags(settings: dict[str, object]) -> list[str]:
    return [part for key, own in settings.items() for part in ("--set", f"{key}={json.dumps(own, ensure_ascii=False)}")]
