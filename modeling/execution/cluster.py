"""Run tasks on an existing Dask cluster, through joblib's Dask back end."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from joblib import Parallel, delayed

from ..errors import InputError, describe_error
from .fingerprint import engine_digest, library_versions
from .worker import Reply

CONNECT_SECONDS = 5
WORKER_WAIT_SECONDS = 10


class Cluster:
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

    def send(self, pickled: bytes) -> Any:
        """Give every worker its own copy, so that losing one worker loses no data."""
        return self.client.scatter([pickled], broadcast=True, hash=False)[0]

    def run(self, calls: Sequence[tuple[Any, ...]]) -> Iterator[Reply]:
        self.client.wait_for_workers(1, timeout=3 * WORKER_WAIT_SECONDS)
        execute = _on_worker("worker", "execute")
        parallel = Parallel(
            -1, _backend(self.client), return_as="generator_unordered", batch_size=1, pre_dispatch="all"
        )
        yield from parallel(delayed(execute)(*call) for call in calls)

    def close(self) -> None:
        self.client.close()

    def _check_workers(self, address: str) -> None:
        try:
            self.client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
            engines = self.client.run(_on_worker("fingerprint", "engine_digest"))
            versions = self.client.run(_on_worker("fingerprint", "library_versions"))
        except TimeoutError as error:
            raise InputError(f"The Dask scheduler has no workers. Start one with `dask worker {address}`.") from error
        except ImportError as error:
            raise InputError(f"A Dask worker lacks a package ({error}). Install omnibus-eval on each.") from error
        wanted = library_versions()["scikit-learn"]
        for worker, engine in engines.items():
            if engine != engine_digest() or versions[worker]["scikit-learn"] != wanted:
                raise InputError(
                    f"The Dask worker {worker} has another omnibus-eval or scikit-learn than this machine. "
                    f"Install this omnibus-eval and scikit-learn=={wanted} on each."
                )


def _on_worker(module: str, name: str) -> Callable[..., Any]:
    """A function that travels by value and calls the worker's installed engine, whatever ours is named."""

    def call(*arguments: Any) -> Any:
        return getattr(__import__(f"omnibus_eval.execution.{module}", fromlist=[name]), name)(*arguments)

    return call


def _backend(client: Any) -> Any:
    from joblib._dask import DaskDistributedBackend

    class Backend(DaskDistributedBackend):
        def effective_n_jobs(self, n_jobs: int) -> int:
            # Down to one core, joblib would run the calls here and not on the cluster.
            return max(2, int(super().effective_n_jobs(n_jobs)))

    return Backend(client=client)
