"""The one pool that all heavy work goes through: cached, parallel, and safe from a task's faults."""

import itertools
import math
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from joblib import effective_n_jobs

from ..errors import describe_error
from ..project.user_code import UserCode
from .cache import Cache
from .cluster import Cluster
from .dispatch import Dispatcher, Workers
from .local import LocalWorkers
from .log import RunLog
from .threads import ThreadGroup
from .worker import Call, Invocation, Reply, dumps, execute, import_engine, loads

T = TypeVar("T")
# With two calls for each worker, one has tasks ready while the other waits for its round to end.
THREADS_PER_WORKER = 2
MOST_THREADS = 64


@dataclass(frozen=True)
class Task:
    """A call. With a `key` its result is cached. Dearer tasks start first.

    Attributes:
        by_product: A shared argument of later tasks that this one makes anyway, so that no other task need make it.
            The function then returns a WithByProduct.
    """

    label: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    key: str | None = None
    cost: float = 0
    by_product: "Shared | None" = None

    @property
    def shared(self) -> dict[int, "Shared"]:
        return {position: item for position, item in enumerate(self.arguments) if isinstance(item, Shared)}


@dataclass(frozen=True, eq=False)
class Shared:
    """A large argument of many tasks. It is made once, here or by a task, and only if one of them runs."""

    make: Callable[[], Any] | Task

    @property
    def key(self) -> str | None:
        return self.make.key if isinstance(self.make, Task) else None


@dataclass(frozen=True)
class Failure:
    reason: str


class Pool:
    """Runs tasks for any number of threads, inside a `with` block.

    With one job, tasks run in this process, unless `isolated` asks for a worker so that a crash is survived.
    `reused` holds the keys of the tasks that came from the cache.
    """

    def __init__(
        self,
        log: RunLog,
        jobs: int = 1,
        seed: int = 0,
        code: UserCode | None = None,
        cache: Cache | None = None,
        scheduler: str | None = None,
        *,
        isolated: bool = False,
    ) -> None:
        self.log, self.seed, self.cache = log, seed, cache
        self.jobs = int(effective_n_jobs(jobs))
        self.reused: set[str] = set()
        self._code = dumps(code.files) if code else None
        self._scheduler = scheduler
        self._in_process = self.jobs == 1 and not isolated
        self._worker_count = self.jobs
        self._cluster: Cluster | None = None
        self._local: Dispatcher | None = None
        self._remote: Dispatcher | None = None
        self._threads = ThreadGroup()
        self._stored: dict[Shared, Future[Path | Failure]] = {}
        self._file_numbers = itertools.count()
        self._claiming = threading.Lock()
        # A task seeds the global generators, so this process runs one at a time.
        self._executing = threading.Lock()
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            scratch = tempfile.TemporaryDirectory(prefix="omnibus-", ignore_cleanup_errors=True)
            self._scratch = Path(cleanup.enter_context(scratch))
            if self._scheduler:
                self._cluster = cluster = Cluster(self._scheduler)
                self._remote = cleanup.enter_context(self._dispatcher(cluster))
                self._worker_count = max(self.jobs, cluster.threads)
            if not self._in_process:
                self._local = cleanup.enter_context(self._dispatcher(LocalWorkers(self.jobs, self._scratch)))
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()
        if self.cache:
            self.cache.trim()

    def check_cluster(self, versions: Mapping[str, str]) -> None:
        """If fits go to a cluster, refuse workers that lack these versions of these packages."""
        if self._cluster:
            self._cluster.check_packages(versions)

    def warm_up(self) -> None:
        """Start this machine's workers and have them import the engine, without waiting for them."""
        if self._local:
            call = Call(dumps(Invocation(import_engine, [], [])), None, self.seed)
            for _ in range(self.jobs):
                self._local.submit(call, math.inf)

    def run(self, label: str, tasks: Sequence[Task], *, fits: bool = False) -> list[Any]:
        """Each task's result, or a Failure. `fits` go to the cluster if there is one."""
        self._threads.check()
        results: dict[int, Any] = {}
        for number, task in enumerate(tasks):
            if task.key and (pickled := self._from_cache(task)):
                with suppress(Exception):
                    results[number] = loads(pickled)
                    self.reused.add(task.key)
        dispatcher = self._remote if fits and self._remote else self._local
        pending = {number: task for number, task in enumerate(tasks) if number not in results}
        if pending:
            with self.log.progress(label, len(pending)) as advance:
                for number, outcome in self._outcomes(pending, dispatcher):
                    results[number] = _unpickled(outcome)
                    advance()
        return [results[number] for number in range(len(tasks))]

    def side_by_side(self, label: str, calls: Sequence[Callable[[], T]]) -> list[T]:
        """Make calls that each use `run`, in threads, so that their tasks share the workers.

        Where tasks run in this process, the calls are made in turn. Progress is shown for `label` alone.

        Returns:
            Each call's result, in order.

        Raises:
            BaseException: The first that a call raises. The other calls stop at their next use of the pool,
                which then takes no more work.
        """
        if not calls:
            return []
        results: dict[int, T] = {}
        if self._in_process:
            finished: Iterable[tuple[int, T]] = enumerate(call() for call in calls)
        else:
            finished = self._threads.run(calls, min(THREADS_PER_WORKER * self._worker_count, MOST_THREADS))
        with self.log.progress(label, len(calls)) as advance, self._threads.stopping_on_error():
            for number, result in finished:
                results[number] = result
                advance()
        return [results[number] for number in range(len(calls))]

    def _from_cache(self, task: Task) -> bytes | None:
        if not (self.cache and task.key and (entry := self.cache.get(task.key))):
            return None
        reply: Reply = loads(entry)
        self._note_warnings(task, reply)
        return reply.pickled

    def _to_cache(self, task: Task, reply: Reply) -> None:
        if self.cache and self.cache.megabytes and task.key:
            self.cache.put(task.key, dumps(reply))

    def _dispatcher(self, workers: Workers) -> closing[Dispatcher]:
        def report(cause: str) -> None:
            self.log.say("A worker died; its work is being done again.", "yellow")
            self.log.write(cause)

        return closing(Dispatcher(workers, report))

    def _outcomes(self, tasks: Mapping[T, Task], dispatcher: Dispatcher | None) -> Iterator[tuple[T, bytes | Failure]]:
        """Each task's pickled result, as it finishes. With no dispatcher, tasks run in this thread."""
        self._store((shared for task in tasks.values() for shared in task.shared.values()), dispatcher)
        submitted: dict[Future[Reply], T] = {}
        for name, task in sorted(tasks.items(), key=lambda item: -item[1].cost):
            call = self._call(task, self._code if dispatcher else None)
            if isinstance(call, Failure):
                yield name, call
            elif dispatcher:
                submitted[dispatcher.submit(call, task.cost)] = name
            else:
                with self._executing:
                    reply = execute(call)
                yield name, self._accept(task, reply)
        for future in self._threads.as_completed(submitted):
            name = submitted.pop(future)
            yield name, self._accept(tasks[name], future.result())

    def _call(self, task: Task, code: bytes | None) -> Call | Failure:
        files = []
        for shared in task.shared.values():
            stored = self._stored[shared].result()
            if isinstance(stored, Failure):
                return stored
            files.append(stored)
        arguments = [None if isinstance(item, Shared) else item for item in task.arguments]
        try:
            return Call(dumps(Invocation(task.function, arguments, list(task.shared))), code, self.seed, files)
        except Exception as error:
            return Failure(f"it cannot be sent to a worker ({describe_error(error)})")

    def _accept(self, task: Task, reply: Reply) -> bytes | Failure:
        """Log and cache a task's reply, and keep any by-product for the tasks that need it."""
        self._note_warnings(task, reply)
        if reply.pickled is None:
            self.log.write(f"{task.label} failed:\n{reply.traceback}")
            return Failure(reply.reason)
        self._to_cache(task, replace(reply, by_product=None))
        if (shared := task.by_product) and reply.by_product and isinstance(shared.make, Task):
            self._to_cache(shared.make, Reply(reply.by_product))
            self._stored[shared] = Future()
            self._keep(shared, reply.by_product)
        return reply.pickled

    def _note_warnings(self, task: Task, reply: Reply) -> None:
        for text in reply.warnings:
            self.log.library_warning(text, task.label)

    def _store(self, needed: Iterable[Shared], dispatcher: Dispatcher | None) -> None:
        """See that each shared argument is in a scratch file. The first thread to need one makes it."""
        wanted = list(dict.fromkeys(needed))
        unmade = {item: item.make for item in wanted if isinstance(item.make, Task) and item not in self._stored}
        cached = {item: pickled for item, task in unmade.items() if (pickled := self._from_cache(task))}
        # Other tasks wait for a task that makes an argument, so it goes before them.
        makers = {item: replace(task, cost=math.inf) for item, task in unmade.items() if item not in cached}
        if makers:
            # Their own arguments come first: a thread that has claimed one then never waits for another thread.
            self._store((item for maker in makers.values() for item in maker.shared.values()), dispatcher)
        with self._claiming:
            claimed = [item for item in wanted if item not in self._stored]
            self._stored.update({item: Future() for item in claimed})
        try:
            for item in claimed:
                if item in cached:
                    self._keep(item, cached.pop(item))
                elif not isinstance(item.make, Task):
                    self._keep(item, dumps(item.make()))
            if own_makers := {item: makers[item] for item in claimed if item in makers}:
                for item, outcome in self._outcomes(own_makers, dispatcher):
                    self._keep(item, outcome)
        except BaseException as error:
            for item in claimed:
                if not self._stored[item].done():
                    self._stored[item].set_exception(error)
            raise
        for future in self._threads.as_completed([self._stored[item] for item in wanted]):
            future.result()

    def _keep(self, shared: Shared, outcome: bytes | Failure) -> None:
        if isinstance(outcome, Failure):
            self._stored[shared].set_result(outcome)
            return
        path = self._scratch / str(next(self._file_numbers))
        path.write_bytes(outcome)
        self._stored[shared].set_result(path)


def _unpickled(outcome: bytes | Failure) -> Any:
    try:
        return loads(outcome) if isinstance(outcome, bytes) else outcome
    except Exception as error:
        return Failure(f"its result cannot be read back ({describe_error(error)})")
