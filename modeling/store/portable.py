"""Prove that a run's saved models will predict once the folder is moved and the project is gone."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count

from ..errors import describe_error
from ..execution.cache import holds_users_code
from ..execution.versions import ENGINE, ENGINE_FOLDER, library_versions
from ..execution.worker import dumps, loads
from ..experiments.effect_model import saved_scores
from ..files import safe_name
from ..project.user_code import UserCode
from ..stats.arrays import Array
from ..training.fitted import FittedModel
from .saved_models import SAME_SCORE, load_model

TRIAL_ROWS = 200
TIMEOUT_SECONDS = 600
# The engine is loaded by its location, since in a checkout the folder above it is the project.
START_TRIAL = f"""
import importlib.util, sys
spec = importlib.util.spec_from_file_location({ENGINE!r}, sys.argv[1])
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])
importlib.import_module({__name__!r}).load_and_compare()
"""
REQUEST_FILE, ANSWER_FILE = "request.pickle", "answer.txt"

MOVE_THE_CODE = "Move that code into helpers/, and import it from there."
MOVE_THE_FILE = 'Read the file in fit(), or put it in helpers/ and open it as Path(__file__).parent / "NAME".'
PASS_THE_VALUES = "Give the model all that it needs as parameters, not through a module's variables or outside files."


@dataclass(frozen=True)
class _Trial:
    run: Path
    model_folder: str
    features: pd.DataFrame
    expected: Array | None


@contextmanager
def finding_models_that_need_the_project(
    models: Sequence[FittedModel], features: pd.DataFrame, folder: Path, project: Path
) -> Iterator[dict[str, str]]:
    """Find the saved models that could not predict from the run folder alone. The run keeps them, but is not complete.

    A model made of installed packages is portable as it stands. One that holds the user's code is loaded in a new
    process, away from the project, and must give the scores that it gives here. That takes seconds, so it goes
    on beside the caller's block, and a baseline is tried only if there is no other model to recommend. Call this while
    the user's code is importable.

    Args:
        models, features: The fitted models, and rows that they can score.
        folder: The run folder, with its inputs/ and the models written.
        project: The folder that the run must do without.

    Yields:
        A dict that, once the block has ended, has the reason and the remedy for each model that fails.
    """
    contenders, rows = [model for model in models if not model.baseline] or models, features.iloc[:TRIAL_ROWS]
    trials = {
        model.name: _Trial(folder.resolve(), safe_name(model.name), rows, _steady_scores(model.stored_estimator, rows))
        for model in contenders
        if holds_users_code(model.stored_estimator)
    }
    failing: dict[str, str] = {}
    with ThreadPoolExecutor(cpu_count()) as threads:
        answers = threads.map(partial(_try_elsewhere, project), trials.values())
        yield failing
        reasons = dict(zip(trials, answers, strict=True))
    failing |= {name: f"it cannot predict from the run folder alone: {why}" for name, why in reasons.items() if why}


def _steady_scores(estimator: Any, features: pd.DataFrame) -> Array | None:
    """None if there is nothing to compare with: the model draws random numbers, or fails here too."""
    with suppress(Exception):
        first, second = (saved_scores(estimator, features.copy()) for _ in range(2))
        if np.allclose(first, second, rtol=0, atol=SAME_SCORE):
            return first
    return None


def _try_elsewhere(project: Path, trial: _Trial) -> str:
    paths = [Path(path).resolve() for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    outside = os.pathsep.join(str(path) for path in paths if not path.is_relative_to(project.resolve()))
    with tempfile.TemporaryDirectory(prefix="omnibus-", ignore_cleanup_errors=True) as elsewhere:
        Path(elsewhere, REQUEST_FILE).write_bytes(dumps(trial))
        command = [sys.executable, "-c", START_TRIAL, str(ENGINE_FOLDER / "__init__.py")]
        try:
            ended = subprocess.run(
                command,
                cwd=elsewhere,
                env={**os.environ, "PYTHONPATH": outside},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return f"a new process gave no scores in {TIMEOUT_SECONDS} seconds. {PASS_THE_VALUES}"
        if (answer := Path(elsewhere, ANSWER_FILE)).exists():
            return answer.read_text(encoding="utf-8")
        last_words = " ".join(ended.stderr.decode(errors="replace").splitlines()[-1:])
        return f"the process that loaded it died ({last_words or ended.returncode}). {PASS_THE_VALUES}"


def load_and_compare() -> None:
    """In the fresh process: load the model as `predict` does, and write down what goes wrong, if anything."""
    answer = Path(ANSWER_FILE).resolve()
    trial: _Trial = loads(Path(REQUEST_FILE).read_bytes())
    versions, inputs = library_versions(), trial.run / "inputs"
    reason = ""
    try:
        with UserCode.read(inputs / "config.py", inputs).importable():
            scores = saved_scores(load_model(trial.run / trial.model_folder, versions), trial.features)
        if trial.expected is not None and (gap := np.abs(scores - trial.expected).max()) > SAME_SCORE:
            reason = f"in a new process its scores differ, by up to {gap:.2g}. {PASS_THE_VALUES}"
    except Exception as error:
        cause = error.__cause__ or error
        remedies = {ImportError: MOVE_THE_CODE, OSError: MOVE_THE_FILE}
        remedy = next((text for kind, text in remedies.items() if isinstance(cause, kind)), PASS_THE_VALUES)
        reason = f"{describe_error(cause).rstrip('.')}. {remedy}"
    answer.write_text(reason, encoding="utf-8", errors="replace")
