"""Import loky without disturbing the copy of it inside joblib.

Both register the start method "loky", and the later import wins. Were that ours, the user's own `n_jobs=-1` would
start workers that report to the wrong resource tracker, which prints tracebacks and keeps their shared files.
"""

from multiprocessing.context import _concrete_contexts as start_methods  # type: ignore[attr-defined]

_registered = dict(start_methods)

from loky import ProcessPoolExecutor  # noqa: E402
from loky.backend.context import LokyContext  # noqa: E402

start_methods.update(_registered)

__all__ = ["LokyContext", "ProcessPoolExecutor"]
