"""Save and load a fitted model."""

import pickle
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import joblib
import numpy as np
from sklearn.exceptions import InconsistentVersionWarning

from ..errors import InputError, describe_error
from ..execution.versions import library_versions
from ..execution.worker import dumps
from ..experiments.effect_model import saved_scores
from ..files import replacing, write_file
from ..stats.arrays import Array

MODEL_FILE = "model.joblib"
SAME_SCORE = 1e-6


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
        return _load(folder, on_other_version="error")
    except Exception as error:
        versions = ", ".join(f"{name} {version}" for name, version in saved_with.items())
        raise InputError(
            f"{folder / MODEL_FILE} cannot be loaded ({describe_error(error)}). Restore the file, or install "
            f"what it was saved with: {versions}, and the model's own package."
        ) from error


def load_proven_model(
    folder: Path, probe_features: Callable[[], Any], probe_scores: Array, changed: str, requirements: Path
) -> Any:
    """Load a model, under whatever libraries are installed, if it still gives its probe rows their scores.

    Args:
        folder: The model's folder.
        probe_features: Makes the probe rows' features, which may run the user's code and so may fail too.
        probe_scores: What the model gave them when it was saved.
        changed: Which libraries differ, in words, if any do.
        requirements: The file that pins the libraries that saved it.

    Raises:
        InputError: It does not load, cannot score the rows, or scores them otherwise.
    """
    remedy = f'Train again or, to use this run, install what saved it: pip install -r "{requirements}"'
    opening = f"Since this run was made, {changed}, and its model {folder.name}"
    if not changed:
        opening = f"The model in {folder}"
        remedy = "Restore the run's files and any other that its code reads, install its packages, or train again."
    try:
        model = _load(folder, on_other_version="ignore")
        gap = float(np.abs(saved_scores(model, probe_features()) - probe_scores).max())
    except Exception as error:
        raise InputError(f"{opening} no longer works ({describe_error(error)}). {remedy}") from error
    if gap > SAME_SCORE:
        raise InputError(f"{opening} now gives other scores, by up to {gap:.2g}. {remedy}")
    return model


def _load(folder: Path, on_other_version: Literal["error", "ignore"]) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter(on_other_version, InconsistentVersionWarning)
        return joblib.load(folder / MODEL_FILE)


def _names_the_script(path: Path) -> bool:
    """Whether the pickle refers to something in the running script or notebook, which no other can find."""
    return b"__main__" in path.read_bytes()
