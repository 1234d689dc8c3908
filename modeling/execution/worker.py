"""What runs inside a worker: one task, under the same conditions wherever the worker is."""

import gc
import io
import os
import pickle
import random
import shutil
import signal
import threading
import time
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from threadpoolctl import ThreadpoolController

from ..errors import describe_error
from ..project.user_code import ENGINE_NAMES, SourceFile, UserCode

# The task's number; its pickled result, or None; the error and its traceback; the warnings.
Reply = tuple[int, bytes | None, tuple[str, str], list[str]]

COLLECT_EVERY = 50_000
ENGINE = __name__.partition(".")[0]

_lock = threading.Lock()
_installed: list[UserCode] = []


def start_worker(parent: int, scratch: str) -> None:
    """Leave Ctrl-C to the parent, and follow it if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # By default the collector keeps walking the libraries' half a million objects, for a tenth of the time.
    gc.set_threshold(COLLECT_EVERY)

    def watch() -> None:
        while os.getppid() == first_parent:
            time.sleep(0.3)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    # On Windows a launcher stands between the two, so there `parent` is not the direct one.
    first_parent = os.getppid() if os.name == "nt" else parent
    threading.Thread(target=watch, daemon=True).start()


def execute(number: int, call: bytes, code: bytes | None, seed: int, *shared: str | bytes) -> Reply:
    """Run a pickled call. `shared` are its large arguments, as files or as bytes."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            with _lock:
                _install(code)
                function, arguments, positions = loads(call)
                for position, item in zip(positions, shared, strict=True):
                    arguments[position] = loads(Path(item).read_bytes() if isinstance(item, str) else item)
            with _thread_pools().limit(limits=1), seeded(seed):
                result = function(*arguments)
            with _lock:
                _install(code)
                pickled, error = dumps(result), ("", "")
        except (Exception, SystemExit) as raised:
            pickled, error = None, (describe_error(raised), traceback.format_exc())
    return number, pickled, error, [f"{warning.category.__name__}: {warning.message}" for warning in caught]


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators for code that takes no random_state, and then put them back."""
    numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(numpy_state)  # noqa: NPY002
        random.setstate(python_state)


def dumps(thing: Any) -> bytes:
    return bytes(cloudpickle.dumps(thing, protocol=5))


def loads(pickled: bytes) -> Any:
    return _Unpickler(io.BytesIO(pickled)).load()


class _Unpickler(pickle.Unpickler):
    """The engine is `modeling` in a checkout and `omnibus_eval` once installed; either reads the other."""

    def find_class(self, module: str, name: str) -> Any:
        top, dot, rest = module.partition(".")
        return super().find_class(f"{ENGINE}.{rest}" if dot and top in ENGINE_NAMES else module, name)


def _install(code: bytes | None) -> None:
    """Make the user's modules importable, in place of an earlier run's. None means that they are."""
    if code is None:
        return
    files: dict[str, SourceFile] = loads(code)
    if not _installed or _installed[0].files != files:
        if _installed:
            _installed.pop().uninstall({})
        _installed.append(UserCode(files))
        _installed[0].install()


@cache
def _thread_pools() -> Any:
    """Threads inside busy worker processes only get in each other's way, and change sums' last digits."""
    import sklearn  # noqa: F401  It loads the OpenMP and BLAS libraries that the controller looks for.

    return ThreadpoolController()
