"""Run tasks on an existing Dask cluster."""

from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from ..errors import InputError, describe_error
from .dispatch import WorkerLostError
from .versions import engine_digest
from .worker import Call, Reply, loads

CONNECT_SECONDS = 5
WORKER_WAIT_SECONDS = 10


class Cluster:
    # Losing a worker loses the data that only it held, and so every call that waits for that data.
    losses_allowed = 1
    # Dask has a queue of its own, and the cluster may grow.
    capacity = 10_000

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError(
                'dask_scheduler is set, but Dask is not installed. Run: pip install "dask[distributed]" '
                "(the omnibus-eval[dask] extra)."
            ) from error
        try:
            self.client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address} ({describe_error(error)}). "
                "Start one with `dask scheduler`, or correct or remove dask_scheduler."
            ) from error
        try:
            self._check_workers(address)
        except BaseException:
            self.close()
            raise
        self._sent: dict[Path, Any] = {}

    @property
    def threads(self) -> int:
        return int(sum(self.client.nthreads().values()))

    def submit(self, call: Call) -> Any:
        shared = [self._send(path) for path in call.shared_files]
        return self.client.submit(
            _on_worker("worker", "execute_remotely"), call.pickled, call.code, call.seed, *shared, pure=False
        )

    def collect(self, future: Any) -> Reply:
        from distributed import KilledWorker

        try:
            reply: Reply = loads(future.result())
        except (KilledWorker, CancelledError) as error:
            raise WorkerLostError(describe_error(error)) from error
        return reply

    def recover(self) -> None:
        self._sent.clear()
        try:
            self.client.wait_for_workers(1, timeout=3 * WORKER_WAIT_SECONDS)
        except Exception as error:
            raise OSError("the Dask cluster has lost its scheduler or all its workers") from error

    def _send(self, path: Path) -> Any:
        """Give the data to one worker, from which others fetch it.

        Dask's memory manager would drop broadcast copies, so data that is lost is sent again.
        """
        if path not in self._sent or self._sent[path].status != "finished":
            self._sent[path] = self.client.scatter([path.read_bytes()], hash=False)[0]
        return self._sent[path]

    def close(self) -> None:
        self.client.close()

    def check_packages(self, versions: Mapping[str, str]) -> None:
        """Refuse workers whose fits could differ from this machine's. The packages go by the names that import them."""
        for package, wanted in versions.items():
            for worker, found in self._ask_workers("package_version", package).items():
                if found != wanted:
                    raise InputError(
                        f"The Dask worker {worker} has {package} {found}, and this machine has {wanted}. "
                        "Install the same version on each."
                    )

    def _check_workers(self, address: str) -> None:
        try:
            self.client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError as error:
            raise InputError(f"The Dask scheduler has no workers. Start one with `dask worker {address}`.") from error
        for worker, engine in self._ask_workers("engine_digest").items():
            if engine != engine_digest():
                raise InputError(
                    f"The Dask worker {worker} has another omnibus-eval than this machine. Install this one on each."
                )

    def _ask_workers(self, function: str, *arguments: str) -> dict[str, str]:
        try:
            return dict(self.client.run(_on_worker("versions", function), *arguments))
        except ImportError as error:
            raise InputError(
                f"A Dask worker lacks a package ({error}). Install omnibus-eval and your models' packages on each."
            ) from error


def _on_worker(module: str, name: str) -> Callable[..., Any]:
    """A function that travels by value and calls the worker's installed engine, whatever ours is named."""

    def call(*arguments: Any) -> Any:
        return getattr(__import__(f"omnibus_eval.execution.{module}", fromlist=[name]), name)(*arguments)

    return call
