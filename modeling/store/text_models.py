"""Store what turns texts into scores. It is plain arrays, so that no upgrade of a library can keep it from loading."""

import io
from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ..dataset.load import Dataset
from ..dataset.text_model import TextModel
from ..errors import InputError, describe_error
from ..files import write_file


def write_text_models(dataset: Dataset, run_folder: Path) -> None:
    """Write the models of any text columns, in their order: those of the training rows, and those of any refit."""
    for refit, models in ((False, dataset.schema.text_models), (True, dataset.refit_text_models)):
        if not models:
            continue
        arrays = {part: [getattr(model, part) for model in models.values()] for part in ("idf", "weights", "intercept")}
        content = io.BytesIO()
        np.savez_compressed(content, allow_pickle=False, **arrays)
        write_file(_path(run_folder, refit), content.getvalue())


def read_text_models(run_folder: Path, columns: Sequence[str], *, refit: bool) -> dict[str, TextModel]:
    path = _path(run_folder, refit)
    try:
        with np.load(io.BytesIO(path.read_bytes())) as stored:
            parts = zip(columns, stored["idf"], stored["weights"], stored["intercept"], strict=True)
            return {name: TextModel(idf, weights, float(intercept)) for name, idf, weights, intercept in parts}
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise InputError(f"{path} cannot be read ({describe_error(error)}). Copy the run folder whole.") from error


def _path(run_folder: Path, refit: bool) -> Path:
    return run_folder / "inputs" / ("text_refit.npz" if refit else "text.npz")
