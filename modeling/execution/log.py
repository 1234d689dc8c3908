"""What a run says as it goes: to the terminal if there is one, and to run.log once there is a folder."""

import math
import re
import sys
import threading
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rich.console import Console, RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.text import Text

CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

# Without a terminal, the time left is first said after this many seconds, and then at ever longer gaps.
FIRST_GAP, LONGEST_GAP = 2, 60
# The dearest steps go first, so an estimate waits for a quarter of them, or for this many.
ENOUGH_STEPS = 20


def printable(text: str) -> str:
    """A table's text must not steer the terminal, and a minus must survive any terminal's encoding."""
    return CONTROL_CHARACTERS.sub("?", text).replace("−", "-")


class RunLog:
    """Any thread may write to it."""

    def __init__(self, verbose: bool = False) -> None:
        # A notebook gets plain lines, as a pipe does: rich's HTML would clip them.
        terminal = None if sys.stdout and sys.stdout.isatty() else False
        self.console = Console(
            quiet=not verbose, markup=False, highlight=False, emoji=False, force_jupyter=False, force_terminal=terminal
        )
        self.timings: dict[str, float] = {}
        self.warnings: Counter[str] = Counter()
        self._started = time.perf_counter()
        self._unwritten: list[str] = []
        self._log: Path | None = None
        self._lock = threading.RLock()
        self._showing_progress = threading.Lock()
        self._open_stages: Counter[str] = Counter()
        self._stage_starts: dict[str, float] = {}

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    @property
    def stage_seconds(self) -> dict[str, float]:
        return {stage: round(seconds, 2) for stage, seconds in {**self.timings, "total": self.seconds}.items()}

    def write_to(self, path: Path) -> None:
        self._log = path
        self.write("The run folder is made.")

    def write(self, text: str) -> None:
        with self._lock:
            self._unwritten.append(f"[{self.seconds:7.1f} s] {printable(text)}\n")
            if self._log:
                # On a full disk the result that cannot be written reports it.
                with suppress(OSError), self._log.open("a", encoding="utf-8", errors="replace") as log:
                    log.writelines(self._unwritten)
                self._unwritten.clear()

    def say(self, text: str, style: str = "") -> None:
        self.write(text)
        self.console.print(Text(printable(text), style), soft_wrap=not self.console.is_terminal)

    def show(self, renderable: RenderableType) -> None:
        self.console.print(renderable, crop=False)

    def library_warning(self, text: str, where: str) -> None:
        with self._lock:
            if not self.warnings[text]:
                self.write(f"Warning from {where}: {text}")
            self.warnings[text] += 1

    @contextmanager
    def catching_warnings(self) -> Iterator[None]:
        with warnings.catch_warnings():
            warnings.simplefilter("always")
            warnings.showwarning = lambda message, category, filename, *_, **__: self.library_warning(
                f"{category.__name__}: {message}", Path(filename).name
            )
            yield

    def sum_up_warnings(self) -> None:
        kinds: Counter[str] = Counter()
        for text, count in self.warnings.items():
            kinds[text.partition(":")[0]] += count
        if kinds:
            counts = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
            self.say(f"Library warnings: {counts}. They are in run.log.", "dim")

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        """Add to the stage's seconds on the clock: time that several threads spend in it counts once."""
        with self._lock:
            self._stage_starts.setdefault(stage, self.seconds)
            self._open_stages[stage] += 1
        try:
            yield
        finally:
            with self._lock:
                self._open_stages[stage] -= 1
                if not self._open_stages[stage]:
                    self.timings[stage] = self.timings.get(stage, 0) + self.seconds - self._stage_starts.pop(stage)

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[], None]]:
        """Yield a function to call after each step. The time left shows on a bar in a terminal, or in plain lines.

        While one is shown, any other goes only to the log.
        """
        if not self._showing_progress.acquire(blocking=False):
            self.write(f"{label}: {total:,} to do")
            yield lambda: None
            return
        try:
            with self._shown_progress(label, total) as advance:
                yield advance
        finally:
            self._showing_progress.release()

    @contextmanager
    def _shown_progress(self, label: str, total: int) -> Iterator[Callable[[], None]]:
        if not self.console.is_terminal:
            self.say(f"{label}: {total:,} to do")
            yield self._plain_progress(label, total)
            return
        self.write(f"{label}: {total:,} to do")
        columns = (TextColumn(f"{label:<22}", markup=False), BarColumn(), MofNCompleteColumn())
        time_left = (TimeRemainingColumn(compact=True, elapsed_when_finished=True), TextColumn("{task.fields[left]}"))
        with Progress(*columns, *time_left, console=self.console, refresh_per_second=4) as bar:
            task = bar.add_task(label, total=total, left="left")
            yield lambda: bar.advance(task)
            bar.update(task, left="")

    def _plain_progress(self, label: str, total: int) -> Callable[[], None]:
        start, done, next_line = self.seconds, 0, float(FIRST_GAP)

        def advance() -> None:
            nonlocal done, next_line
            done, spent = done + 1, self.seconds - start
            if spent >= next_line and min(total / 4, ENOUGH_STEPS) <= done < total:
                next_line = spent + min(2 * spent, LONGEST_GAP)
                self.say(f"{label}: {done:,} done, about {math.ceil(spent * (total - done) / done):,} s left")

        return advance
