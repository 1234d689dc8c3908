"""What runs inside a worker: one task, under the same conditions wherever the worker is."""

import ctypes
import gc
import io
import os
import pickle
import random
import shutil
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from joblib import parallel_config
from threadpoolctl import ThreadpoolController

from ..errors import describe_error
from ..project.user_code import CONFIG_MODULE, ENGINE_NAMES, SourceFile, UserCode
from . import collect_garbage_seldom
from .versions import ENGINE

OUT_OF_MEMORY = "it ran out of memory. Use fewer jobs, rows or columns, or a smaller model"

_lock = threading.Lock()
_installed: list[UserCode] = []


@dataclass(frozen=True)
class Invocation:
    """A function and its arguments. The large ones travel apart, and belong at `shared_positions`."""

    function: Callable[..., Any]
    arguments: list[Any]
    shared_positions: list[int]


@dataclass(frozen=True)
class Call:
    """A pickled Invocation, which can be read only once the user's pickled `code` is importable."""

    pickled: bytes
    code: bytes | None
    seed: int
    shared_files: Sequence[Path] = ()


@dataclass(frozen=True)
class Reply:
    """A call's pickled result or, if that is None, why it failed."""

    pickled: bytes | None
    reason: str = ""
    traceback: str = ""
    warnings: Sequence[str] = ()
    by_product: bytes | None = None


@dataclass(frozen=True)
class WithByProduct:
    """What the function of a task that has a `by_product` returns."""

    result: Any
    by_product: Any


def start_worker(parent: int, scratch: Path) -> None:
    """Leave Ctrl-C to the parent, and follow it if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_garbage_seldom()
    # Processes that a model's own n_jobs started could not import the user's code.
    parallel_config(backend="threading")

    def watch() -> None:
        _wait_for_exit(parent)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _wait_for_exit(parent: int) -> None:
    if sys.platform == "win32":
        # There getppid() never changes, but a process's handle is signalled when it ends.
        kernel = ctypes.WinDLL("kernel32")
        kernel.OpenProcess.restype = ctypes.c_void_p
        synchronize, forever = 0x00100000, ctypes.c_uint32(0xFFFFFFFF)
        if handle := kernel.OpenProcess(synchronize, False, parent):
            kernel.WaitForSingleObject(ctypes.c_void_p(handle), forever)
    else:
        while os.getppid() == parent:
            time.sleep(0.3)


def import_engine() -> None:
    """Import what the first fit would otherwise wait for."""
    import_module(f"{ENGINE}.model")
    # The libraries' objects live until the worker ends, when collecting them would only keep the run waiting.
    gc.freeze()


def execute(call: Call) -> Reply:
    """Run a call on the machine that holds its shared files."""
    return _execute(call, (path.read_bytes() for path in call.shared_files))


def execute_remotely(pickled: bytes, code: bytes | None, seed: int, *shared: bytes) -> bytes:
    """Run a call on a cluster. Only plain values cross, as the engine may have another name there."""
    return dumps(_execute(Call(pickled, code, seed), shared))


def _execute(call: Call, shared: Iterable[bytes]) -> Reply:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            with _lock:
                _install(call.code)
                invocation: Invocation = loads(call.pickled)
                for position, argument in zip(invocation.shared_positions, map(loads, shared), strict=True):
                    invocation.arguments[position] = argument
            with _thread_pools().limit(limits=1), seeded(call.seed):
                result = invocation.function(*invocation.arguments)
            with _lock:
                _install(call.code)
                if isinstance(result, WithByProduct):
                    reply = Reply(dumps(result.result), by_product=dumps(result.by_product))
                else:
                    reply = Reply(dumps(result))
        except MemoryError:
            reply = Reply(None, OUT_OF_MEMORY, traceback.format_exc())
        except (Exception, SystemExit) as error:
            reply = Reply(None, describe_error(error), traceback.format_exc())
    return replace(reply, warnings=[f"{warning.category.__name__}: {warning.message}" for warning in caught])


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
        if dot and top in ENGINE_NAMES:
            # If the engine has no such thing, it is from the project's own modeling/ folder.
            with suppress(ModuleNotFoundError, AttributeError):
                return super().find_class(f"{ENGINE}.{rest}", name)
        return super().find_class(module, name)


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
        # What config.py sets in a helper or a library must hold here too. On a cluster it may lack its files.
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            import_module(CONFIG_MODULE)


@cache
def _thread_pools() -> Any:
    """Threads inside busy worker processes only get in each other's way, and change sums' last digits."""
    import sklearn  # noqa: F401  It loads the OpenMP and BLAS libraries that the controller looks for.

    return ThreadpoolController()
