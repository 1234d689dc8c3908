"""The one pool that all heavy work goes through: cached, parallel, and safe from a task's faults."""

import os
import pickle
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from joblib.externals.loky import reusable_executor

from ..errors import describe_error
from ..project.user_code import UserCode
from .cache import Cache
from .cluster import Cluster
from .journal import Journal
from .worker import Reply, dumps, execute, loads, start_worker

WORKER_DIED = "its worker process died, as happens when memory runs out or a library crashes"


@dataclass(frozen=True)
class Task:
    """A call. With a `key` its result is cached. Dearer tasks start first."""

    label: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    key: str | None = None
    cost: float = 0

    @property
    def shared(self) -> dict[int, "Shared"]:
        return {position: item for position, item in enumerate(self.arguments) if isinstance(item, Shared)}


@dataclass(frozen=True, eq=False)
class Shared:
    """A large argument of many tasks. It is made once, here or by a task, and only if one of them runs."""

    make: Callable[[], Any] | Task


@dataclass(frozen=True)
class Failure:
    reason: str


class Pool:
    def __init__(
        self,
        journal: Journal,
        jobs: int = 1,
        seed: int = 0,
        code: UserCode | None = None,
        cache: Cache | None = None,
        scheduler: str | None = None,
    ) -> None:
        self.journal, self.seed, self.cache = journal, seed, cache
        self.jobs = int(effective_n_jobs(jobs))
        self.reused: set[str] = set()
        self._code = dumps(code.files) if code else None
        self._scheduler = scheduler
        self._cluster: Cluster | None = None
        self._stored: dict[Shared, str | Failure] = {}
        self._sent: dict[Shared, Any] = {}
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        if self._scheduler:
            self._cluster = self._cleanup.enter_context(closing(Cluster(self._scheduler)))
        scratch = tempfile.TemporaryDirectory(prefix="omnibus-", ignore_cleanup_errors=True)
        self._scratch = self._cleanup.enter_context(scratch)
        return self

    def __exit__(self, *_: object) -> None:
        # joblib would keep idle workers, and their memory, for five minutes.
        if self.jobs > 1 and (executor := reusable_executor._executor) is not None:
            executor.shutdown(kill_workers=True)
        self._cleanup.close()
        if self.cache:
            self.cache.trim()

    def run(self, label: str, tasks: Sequence[Task], *, fits: bool = False) -> list[Any]:
        """Each task's result, or a Failure. `fits` go to the cluster if there is one."""
        results: dict[int, Any] = {}
        for number, task in enumerate(tasks):
            if self.cache and task.key and (entry := self.cache.get(task.key)):
                with suppress(Exception):
                    pickled, warned = pickle.loads(entry)
                    results[number] = loads(pickled)
                    self._note_warnings(task, warned)
                    self.reused.add(task.key)
        pending = {number: task for number, task in enumerate(tasks) if number not in results}
        if pending:
            with self.journal.progress(label, len(pending)) as advance:
                for number, outcome in self._outcomes(pending, fits and self._cluster is not None):
                    results[number] = _unpickled(outcome)
                    advance()
        return [results[number] for number in range(len(tasks))]

    def _outcomes(self, tasks: dict[int, Task], remote: bool) -> Iterator[tuple[int, bytes | Failure]]:
        self._store([shared for task in tasks.values() for shared in task.shared.values()], remote)
        calls = {}
        for number, task in sorted(tasks.items(), key=lambda item: -item[1].cost):
            failures = [
                stored for shared in task.shared.values() if isinstance(stored := self._stored[shared], Failure)
            ]
            call = failures[0] if failures else _pickled_call(task)
            if isinstance(call, Failure):
                yield number, call
            else:
                calls[number] = call
        # A dead worker takes every running task with it. Try them all once more; after that, one at a
        # time, which finds the task that is to blame.
        deaths = 0
        while calls:
            batch = list(calls)[: 1 if deaths >= 2 else None]
            try:
                with closing(
                    self._dispatch([(number, tasks[number], calls[number]) for number in batch], remote)
                ) as replies:
                    for reply in replies:
                        del calls[reply[0]]
                        yield reply[0], self._accept(tasks[reply[0]], reply)
            except Exception as error:
                if not (remote or isinstance(error, BrokenExecutor | CancelledError)):
                    raise
                if isinstance(error, TimeoutError):
                    raise OSError("the Dask cluster has lost all its workers") from error
                self.journal.say(f"A worker died ({type(error).__name__}); its work is being done again.", "yellow")
                self._sent.clear()
                if deaths >= 2:
                    del calls[batch[0]]
                    yield batch[0], Failure(WORKER_DIED)
                deaths += 1

    def _dispatch(self, batch: list[tuple[int, Task, bytes]], remote: bool) -> Any:
        code = self._code if remote or self.jobs > 1 else None
        calls: list[tuple[Any, ...]] = [
            (number, call, code, self.seed, *(self._handle(shared, remote) for shared in task.shared.values()))
            for number, task, call in batch
        ]
        if remote and self._cluster:
            yield from self._cluster.run(calls)
        elif self.jobs == 1:
            yield from (execute(*call) for call in calls)
        else:
            with parallel_config(backend="loky", inner_max_num_threads=1):
                parallel = Parallel(
                    self.jobs,
                    return_as="generator_unordered",
                    batch_size=1,
                    initializer=start_worker,
                    initargs=(os.getpid(), self._scratch),
                )
            yield from parallel(delayed(execute)(*call) for call in calls)

    def _accept(self, task: Task, reply: Reply) -> bytes | Failure:
        _, pickled, (reason, trace), warned = reply
        self._note_warnings(task, warned)
        if pickled is None:
            self.journal.log(f"{task.label} failed:\n{trace}")
            return Failure(reason)
        if self.cache and task.key:
            self.cache.put(task.key, pickle.dumps((pickled, warned)))
        return pickled

    def _note_warnings(self, task: Task, warned: list[str]) -> None:
        for text in warned:
            self.journal.library_warning(text, task.label)

    def _store(self, wanted: list[Shared], remote: bool) -> None:
        """Write each new shared argument to a scratch file."""
        new = [shared for shared in dict.fromkeys(wanted) if shared not in self._stored]
        recipes = {number: shared.make for number, shared in enumerate(new) if isinstance(shared.make, Task)}

        def keep(shared: Shared, outcome: bytes | Failure) -> None:
            path = Path(self._scratch, str(len(self._stored)))
            if isinstance(outcome, bytes):
                path.write_bytes(outcome)
            self._stored[shared] = str(path) if isinstance(outcome, bytes) else outcome

        for shared in new:
            if not isinstance(shared.make, Task):
                keep(shared, dumps(shared.make()))
        for number, outcome in self._outcomes(recipes, remote) if recipes else ():
            keep(new[number], outcome)

    def _handle(self, shared: Shared, remote: bool) -> Any:
        if not (remote and self._cluster):
            return self._stored[shared]
        if shared not in self._sent:
            self._sent[shared] = self._cluster.send(Path(str(self._stored[shared])).read_bytes())
        return self._sent[shared]


def _pickled_call(task: Task) -> bytes | Failure:
    arguments = [None if isinstance(item, Shared) else item for item in task.arguments]
    try:
        return dumps((task.function, arguments, list(task.shared)))
    except Exception as error:
        return Failure(f"it cannot be sent to a worker ({describe_error(error)})")


def _unpickled(outcome: bytes | Failure) -> Any:
    try:
        return loads(outcome) if isinstance(outcome, bytes) else outcome
    except Exception as error:
        return Failure(f"its result cannot be read back ({describe_error(error)})")
