"""Save and load a fitted model."""

import pickle
import warnings
from pathlib import Path
from typing import Any

import joblib
from sklearn.exceptions import InconsistentVersionWarning

from ..errors import InputError, describe_error
from ..execution.fingerprint import library_versions
from ..execution.worker import dumps
from ..files import replacing, write_file

MODEL_FILE = "model.joblib"


def save_model(model: Any, folder: Path) -> None:
    try:
        with replacing(folder / MODEL_FILE) as scratch:
            joblib.dump(model, scratch)
    except (pickle.PicklingError, AttributeError):
        # A lambda has no name to be found by, so its code goes into the file.
        write_file(folder / MODEL_FILE, dumps(model))
    else:
        if _names_the_script(folder / MODEL_FILE):
            write_file(folder / MODEL_FILE, dumps(model))


def load_model(folder: Path, saved_with: dict[str, str]) -> Any:
    """Load a model, unless another scikit-learn could make it predict something else."""
    needed, here = saved_with["scikit-learn"], library_versions()["scikit-learn"]
    if needed != here:
        raise InputError(
            f"This run's models were saved with scikit-learn {needed}, and this is {here}. "
            f"To use them, run: pip install scikit-learn=={needed}"
        )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", InconsistentVersionWarning)
            return joblib.load(folder / MODEL_FILE)
    except Exception as error:
        versions = ", ".join(f"{name} {version}" for name, version in saved_with.items())
        raise InputError(
            f"{folder / MODEL_FILE} cannot be loaded ({describe_error(error)}). Restore the file, or install "
            f"what it was saved with: {versions}, and the model's own package."
        ) from error


def _names_the_script(path: Path) -> bool:
    """Whether the pickle refers to something in the running script or notebook, which no other can find."""
    return b"__main__" in path.read_bytes()
