"""The command that follows a later check's advice, ready to be pasted where the check was run."""

import json
import shlex
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..dataset.load import known_before
from ..dataset.project_settings import OF_ONE_FILE
from ..dataset.sample import Sample
from ..dataset.split import choose_test_rows, has_both_classes, make_folds
from ..errors import InputError
from ..project.settings import Settings, as_typed
from ..reading.read import Source
from ..store.stored_run import OF_THE_TRAINING_ROWS, StoredRun
from .advice import AWAIT_OUTCOMES, FIX_DATA, KEEP, RECALIBRATE, RETRAIN, STOP_ACTING, TOO_FEW_ROWS

NOT_BY_TIME = "These rows span too few periods for a split by time, so the command tests on a random share of them."
LEARN_WHOM = "To learn whom acting changes, and so choose better, pass the same table and --actions to omnibus train."
WERE_THEY_ACTED_ON = (
    "If any of these rows were acted on, first check again with --actions: acting that works makes a model look wrong."
)
TABLE_TO_MAKE = {TOO_FEW_ROWS: "MORE_ROWS.csv", FIX_DATA: "MENDED_ROWS.csv", AWAIT_OUTCOMES: "ROWS_WITH_OUTCOMES.csv"}


@dataclass(frozen=True)
class Commands:
    """What a check was given. A file that the user has yet to make is named in capitals.

    Attributes:
        labelled: The table's rows whose outcomes are in, if it has any.
        has_late_rows: Whether it also has rows whose outcomes are, by `split.gap`, not in yet.
    """

    stored: StoredRun
    table: Source
    actions: Source | None
    settings: Settings
    labelled: Sample | None = None
    has_late_rows: bool = False

    def following(self, advice: str) -> str:
        run = path_text(self.stored.folder)
        table = path_text(self.table) if isinstance(self.table, Path) else "TABLE.csv"
        listed = path_text(self.actions) if isinstance(self.actions, Path) else "LIST.csv"
        holds_its_list = self.actions is self.table
        actions = [] if self.actions is None or holds_its_list else ["--actions", listed]
        if advice in (STOP_ACTING, RETRAIN) and self.has_late_rows and self._time_folds is None:
            table = TABLE_TO_MAKE[AWAIT_OUTCOMES]
        if advice == KEEP:
            control = ["--control", "10%"] if self.stored.schema.id or self.stored.schema.group else []
            words = ["predict", "NEXT_ROWS.csv", "--run", run, *control, "--output", "NEXT_LIST.csv"]
        elif advice == RECALIBRATE:
            words = ["recalibrate", table, "--run", run, *actions, *self._changes(), *self._output("recalibrated")]
        elif advice == STOP_ACTING:
            actions = ["--set", "data.treatment=act"] if holds_its_list else actions
            words = ["train", table, *actions, *self._to_train(), *self._output("experiment")]
        elif advice == RETRAIN:
            table = table if self.actions is None else "ROWS_LEFT_ALONE.csv"
            words = ["train", table, *self._to_train(), *self._output("retrained")]
        elif advice == AWAIT_OUTCOMES and self.settings.data.outcomes:
            words = ["evaluate", table, "--run", run, *actions, *self._changes()]
        else:
            words = ["evaluate", TABLE_TO_MAKE[advice], "--run", run, *actions, *self._changes()]
        return shlex.join(["omnibus", *words])

    def caveat(self, advice: str) -> str:
        """What to know of the command for this advice, if anything."""
        has_actions = self.actions is not None
        applies = {
            LEARN_WHOM: advice == KEEP and has_actions,
            NOT_BY_TIME: advice == RETRAIN and self.settings.split.time and self._time_folds is None,
            WERE_THEY_ACTED_ON: advice in (RETRAIN, RECALIBRATE) and not has_actions,
        }
        return " ".join(text for text, holds in applies.items() if holds)

    @cached_property
    def _time_folds(self) -> int | None:
        """As many of the run's folds as a split of these rows by time allows. None if it allows no such split."""
        rows, split = self.labelled, self.settings.split
        if rows is None or rows.times is None:
            return None
        is_test = choose_test_rows(rows, split.test_share, self.settings.seed)
        train, test = (rows.without_columns().take(own) for own in (~is_test, is_test))
        train = train.take(known_before(train, test))
        if not (has_both_classes(train.actual) and has_both_classes(test.actual)):
            return None
        for folds in range(split.folds, 1, -1):
            with suppress(InputError):
                make_folds(train, self.settings.changed(split={"folds": folds}))
                return folds
        return None

    def _changes(self) -> list[str]:
        """The settings that this check was given, as far as they say what the table is or is worth."""
        before, now = (own.model_dump(mode="json") for own in (self.stored.settings(), self.settings))
        changed = {
            f"{section}.{key}": as_typed(value)
            for section in ("data", "split", "decision", "checks")
            for key, value in now[section].items()
            if value != before[section][key]
        }
        outcomes = changed.pop("data.outcomes", None)
        return [*(["--outcomes", path_text(Path(str(outcomes)))] if outcomes else []), *_flags(changed)]

    def _to_train(self) -> list[str]:
        """The run's settings, less those that were about its own file and rows."""
        written = self.stored.written_settings
        given = ["data.path", *(["data.outcomes"] if self.settings.data.outcomes else [])]
        stale = [key for key in (*OF_ONE_FILE, *OF_THE_TRAINING_ROWS) if written.get(key) and key not in given]
        cleared: dict[str, object] = dict.fromkeys(stale)
        split, has_times = self.settings.split, self.labelled is not None and self.labelled.times is not None
        if split.time and self._time_folds is None:
            drop = [*self.settings.data.drop, *([split.time] if has_times else [])]
            cleared |= {"split.time": False, "split.gap": None, "data.drop": drop}
        elif split.time and self._time_folds != split.folds:
            cleared["split.folds"] = self._time_folds
        file = path_text(self.stored.folder / "inputs" / "settings.yaml")
        return ["--settings", file, *_flags(cleared), *self._changes()]

    def _output(self, kind: str) -> list[str]:
        run = self.stored.folder
        free, number = run.with_name(f"{run.name}_{kind}"), 1
        while free.exists():
            number += 1
            free = run.with_name(f"{run.name}_{kind}_{number}")
        return ["--output", path_text(free)]


def path_text(path: Path) -> str:
    """The path from the working folder, if it is in there."""
    whole = path.absolute()
    return (whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole).as_posix()


def _flags(settings: dict[str, object]) -> list[str]:
    return [part for key, own in settings.items() for part in ("--set", f"{key}={json.dumps(own, ensure_ascii=False)}")]
