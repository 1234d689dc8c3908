"""Worker processes on this machine. joblib's loky starts them without running the user's script again."""

import os
import signal
import sys
import time
from concurrent.futures import BrokenExecutor, Future
from multiprocessing import resource_tracker
from pathlib import Path

from joblib.externals.loky import ProcessPoolExecutor

from ..errors import describe_error
from .dispatch import WorkerLostError
from .worker import Call, Reply, execute, start_worker

# A library reads these as it loads, which may be long after the worker starts.
THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)


class LocalWorkers:
    losses_allowed = 0

    def __init__(self, jobs: int, scratch: Path) -> None:
        self._jobs, self._scratch = jobs, scratch
        # Each worker has its next call at hand, so that none waits for this process.
        self.capacity = 2 * jobs
        self._executor: ProcessPoolExecutor | None = None
        self._unfinished: set[Future[Reply]] = set()

    def submit(self, call: Call) -> Future[Reply]:
        self._executor = self._executor or self._new_executor()
        future: Future[Reply] = Future()
        try:
            future = self._executor.submit(execute, call)
        except BrokenExecutor as error:
            future.set_exception(error)
        self._unfinished.add(future)
        return future

    def collect(self, future: Future[Reply]) -> Reply:
        self._unfinished.discard(future)
        try:
            return future.result()
        except BrokenExecutor as error:
            raise WorkerLostError(describe_error(error)) from error

    def recover(self) -> None:
        self.close()

    def close(self) -> None:
        executor, self._executor = self._executor, None
        if executor:
            # loky's own thread crashes if it is told to kill before it has passed every call on.
            while not all(future.running() or future.done() for future in self._unfinished):
                time.sleep(0.001)
            # Only killing needs psutil, so idle workers are just told to end.
            executor.shutdown(kill_workers=bool(self._unfinished))

    def _new_executor(self) -> ProcessPoolExecutor:
        executor = ProcessPoolExecutor(
            self._jobs,
            initializer=start_worker,
            initargs=(os.getpid(), self._scratch),
            env=dict.fromkeys(THREAD_LIMITS, "1"),
        )
        if sys.platform != "win32":
            # Workers inherit this thread's mask, so Ctrl-C cannot reach one that is still starting.
            # The tracker comes first, because starting it clears the mask.
            resource_tracker.ensure_running()
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        return executor
