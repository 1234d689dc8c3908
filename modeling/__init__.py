"""Omnibus: train and evaluate binary classifiers from one config, and end in a decision."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import CheckFailed, InputError

if TYPE_CHECKING:
    from .api import (
        compare,
        evaluate,
        evaluate_run,
        evaluate_table,
        export,
        load_run,
        predict_to_file,
        promote,
        recalibrate,
        train,
    )
    from .result import Result

__version__ = "2.0.0"
__all__ = [
    "CheckFailed",
    "InputError",
    "Result",
    "compare",
    "evaluate",
    "evaluate_run",
    "evaluate_table",
    "export",
    "load_run",
    "predict_to_file",
    "promote",
    "recalibrate",
    "train",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that --help and a mistake in the settings need not wait for scikit-learn.
    if name in __all__:
        return getattr(import_module(".result" if name == "Result" else ".api", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
