"""Feed workers from one queue, whichever threads fill it, and find the task that kills them."""

import heapq
import itertools
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any, Protocol

from .worker import Call, Reply

WORKER_DIED = "its worker process died, as happens when memory runs out or a library crashes"
CLOSING_SECONDS = 2


class WorkerLostError(Exception):
    """A worker died before a call finished. The call itself may be innocent."""


class Workers(Protocol):
    """Processes that run calls: on this machine, or on a cluster."""

    # How many calls they are given at a time, and how often one may be lost before it must run alone.
    capacity: int
    losses_allowed: int

    def submit(self, call: Call) -> Any:
        """Start the call, and return a future that has `add_done_callback`."""

    def collect(self, future: Any) -> Reply:
        """A finished future's reply. Raises WorkerLostError."""

    def recover(self) -> None:
        """Get ready for more calls after a loss. None is running."""

    def close(self) -> None: ...


@dataclass(order=True)
class _Job:
    """Ordered as jobs start: dearer first, then older."""

    cheapness: float
    arrival: int
    call: Call = field(compare=False)
    reply: Future[Reply] = field(compare=False, default_factory=Future)
    losses: int = field(compare=False, default=0)


class Dispatcher:
    """A dead worker takes other calls with it, so a lost call is repeated, and blamed only if it dies alone.

    One thread owns the queue and the workers. Other threads only send it steps to take.
    """

    def __init__(self, workers: Workers, on_loss: Callable[[str], None]) -> None:
        self._workers, self._on_loss = workers, on_loss
        self._arrivals = itertools.count()
        self._steps: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._waiting: list[_Job] = []
        # Lost too often, so each must run alone.
        self._suspects: list[_Job] = []
        self._running: dict[int, _Job] = {}
        self._suspect_is_running = self._needs_recovery = self._closed = False
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._serve, name="omnibus-dispatcher", daemon=True)
        self._thread.start()

    def submit(self, call: Call, cost: float) -> Future[Reply]:
        """Queue the call. The future raises only if the workers cannot be used at all."""
        job = _Job(-cost, next(self._arrivals), call)
        self._steps.put(lambda: heapq.heappush(self._waiting, job))
        return job.reply

    def close(self) -> None:
        """Drop whatever is unfinished."""
        self._closed = True
        self._steps.put(lambda: None)
        # It may be waiting for a cluster that is gone.
        self._thread.join(CLOSING_SECONDS)
        self._workers.close()

    def _serve(self) -> None:
        while not self._closed:
            step = self._steps.get()
            try:
                step()
                if self._error is None:
                    self._start_jobs()
            except Exception as error:
                self._error = self._error or error
            if self._error is not None:
                for job in (*self._waiting, *self._suspects, *self._running.values()):
                    job.reply.set_exception(self._error)
                self._waiting, self._suspects, self._running = [], [], {}

    def _start_jobs(self) -> None:
        # Workers recover only when idle, and a suspect shares them with nothing.
        must_be_idle = self._needs_recovery or self._suspect_is_running or self._suspects
        if self._closed or (must_be_idle and self._running):
            return
        if self._needs_recovery and (self._waiting or self._suspects):
            self._workers.recover()
            self._needs_recovery = False
        self._suspect_is_running = bool(self._suspects)
        if self._suspect_is_running:
            self._start(heapq.heappop(self._suspects))
            return
        while self._waiting and len(self._running) < self._workers.capacity:
            self._start(heapq.heappop(self._waiting))

    def _start(self, job: _Job) -> None:
        self._running[job.arrival] = job
        started = self._workers.submit(job.call)
        started.add_done_callback(lambda future: self._steps.put(lambda: self._finish(job, future)))

    def _finish(self, job: _Job, future: Any) -> None:
        if self._closed or self._error is not None:
            return
        try:
            job.reply.set_result(self._workers.collect(future))
        except WorkerLostError as loss:
            if not self._needs_recovery:
                self._on_loss(str(loss))
            self._needs_recovery = True
            job.losses += 1
            if self._suspect_is_running:
                job.reply.set_result(Reply(None, WORKER_DIED, str(loss)))
            else:
                heapq.heappush(self._suspects if job.losses > self._workers.losses_allowed else self._waiting, job)
        del self._running[job.arrival]
