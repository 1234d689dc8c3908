"""Threads that wait for workers, and all stop when one of them fails or the user presses Ctrl-C."""

import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import TypeVar

T = TypeVar("T")
# On Windows, Ctrl-C does not interrupt a wait.
POLL_SECONDS = 0.1
# After Ctrl-C, time for a thread to finish the file that it is writing.
GRACE_SECONDS = 3


class Stopped(BaseException):
    """Unwinds a thread whose work is no longer wanted. `except Exception` lets it pass."""


class ThreadGroup:
    def __init__(self) -> None:
        self._stopped = False
        self._threads: list[threading.Thread] = []

    def check(self) -> None:
        if self._stopped:
            raise Stopped

    def as_completed(self, futures: Collection[Future[T]]) -> Iterator[Future[T]]:
        """Yield the futures as they finish, unless the group is stopped first."""
        finished: SimpleQueue[Future[T]] = SimpleQueue()
        for future in futures:
            future.add_done_callback(finished.put)
        remaining = len(futures)
        while remaining:
            self.check()
            with suppress(Empty):
                yield finished.get(timeout=POLL_SECONDS)
                remaining -= 1

    def run(self, calls: Sequence[Callable[[], T]], threads: int) -> Iterator[tuple[int, T]]:
        """Yield each call's position and result as it finishes, or raise what it raised."""
        positions: dict[Future[T], int] = {Future(): position for position in range(len(calls))}
        waiting = deque(zip(positions, calls, strict=True))

        def work() -> None:
            while not self._stopped:
                try:
                    future, call = waiting.popleft()
                except IndexError:
                    return
                try:
                    future.set_result(call())
                except BaseException as error:
                    future.set_exception(error)
                    return

        # Unlike a ThreadPoolExecutor's, daemon threads cannot keep a stopped command from exiting.
        for _ in range(min(threads, len(calls))):
            thread = threading.Thread(target=work, name="omnibus-call", daemon=True)
            thread.start()
            self._threads.append(thread)
        for future in self.as_completed(positions):
            yield positions[future], future.result()

    @contextmanager
    def stopping_on_error(self) -> Iterator[None]:
        """If the block raises, stop the threads and wait for them."""
        try:
            yield
        except BaseException as error:
            # In one of the group's own threads, the error is on its way to the thread that started them.
            if threading.current_thread() not in self._threads:
                self._stopped = True
                deadline = time.monotonic() + GRACE_SECONDS
                for thread in self._threads:
                    thread.join(None if isinstance(error, Exception) else max(0, deadline - time.monotonic()))
            raise
