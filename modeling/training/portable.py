"""Prove that a run's saved models will predict once the folder is moved and the project is gone."""

import ast
import gc
import importlib
import io
import os
import pickle
import re
import site
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count

from ..errors import describe_error
from ..execution.fingerprint import library_versions
from ..execution.sources import ENGINE, is_users, snapshot_files, users_files
from ..execution.worker import COLLECT_EVERY, dumps, loads
from ..project.references import imported_names, parse
from ..project.user_code import CONFIG_MODULE, UserCode, package_of
from ..stats.arrays import Array
from .preprocessing import positive_probability
from .saved import load_model

ENGINE_FOLDER = Path(__file__).resolve().parents[1]
PROBE_ROWS = 200
TOLERANCE = 1e-6
TIMEOUT_SECONDS = 600
# A helper needs no trial if it imports only these, and has no name that hints at the world outside.
CALCULATING_LIBRARIES = {"numpy", "pandas", "scipy", "sklearn"}
CALCULATING_LIBRARIES |= {"__future__", "collections", "dataclasses", "functools", "math", "numbers", "typing"}
REACHES_OUTSIDE = re.compile(
    r"open|load|read|file|path|txt|fetch|memmap|fromregex|source|store|import|config|option|^(eval|exec|getattr)$",
    re.IGNORECASE,
)
# The engine is loaded by its location, since in a checkout the folder above it is the project.
START_TRIAL = f"""
import gc, importlib.util, sys
gc.set_threshold({COLLECT_EVERY})
spec = importlib.util.spec_from_file_location({ENGINE!r}, sys.argv[1])
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])
importlib.import_module({__name__!r}).stand_trial()
"""
REQUEST_FILE, ANSWER_FILE = "request.pickle", "answer.txt"

MOVE_THE_CODE = "Move that code into helpers/, and import it from there."
MOVE_THE_FILE = 'Read the file in fit(), or put it in helpers/ and open it as Path(__file__).parent / "NAME".'
PASS_THE_VALUES = "Give the model all that it needs as parameters, not through a module's variables or outside files."


@dataclass(frozen=True)
class Probe:
    """A saved model: the name of its folder in the run, the estimator that was saved, and rows that it can score."""

    folder: str
    estimator: Any
    features: pd.DataFrame


@dataclass(frozen=True)
class _Trial:
    run: Path
    project: Path
    model_folder: str
    features: pd.DataFrame
    expected: Array | None


def why_not_portable(folder: Path, project: Path, probes: Mapping[str, Probe]) -> dict[str, str]:
    """Find the saved models that could not predict from the run folder alone.

    A model made of installed packages, and of helpers that only calculate, is portable as it stands. Any other is
    loaded in a fresh process, in another working directory and with the project's files hidden, and must give the
    scores that it gives here. Call this while the user's code is importable.

    Args:
        folder: The run folder, with its inputs/ and the models written.
        project: The folder that the run must do without.
        probes: The models, by name.

    Returns:
        For each model that fails, the reason and the remedy.
    """
    trials = {}
    for name, probe in probes.items():
        if not _plainly_portable(probe.estimator):
            rows = probe.features.iloc[:PROBE_ROWS]
            expected = _steady_scores(probe.estimator, rows)
            trials[name] = _Trial(folder.resolve(), project.resolve(), probe.folder, rows, expected)
    with ThreadPoolExecutor(cpu_count()) as threads:
        reasons = dict(zip(trials, threads.map(_try_elsewhere, trials.values()), strict=True))
    return {name: f"it cannot predict from the run folder alone: {why}" for name, why in reasons.items() if why}


class _ModuleCollector(pickle.Pickler):
    """Notes the modules that a pickle names."""

    def __init__(self) -> None:
        super().__init__(io.BytesIO(), protocol=5, buffer_callback=lambda _: None)
        self.modules: set[str] = set()

    def reducer_override(self, thing: Any) -> Any:
        self.modules.add(getattr(thing, "__module__", None) or type(thing).__module__)
        return NotImplemented


def _plainly_portable(estimator: Any) -> bool:
    collector = _ModuleCollector()
    try:
        collector.dump(estimator)
    except Exception:
        return False
    own = {module for module in collector.modules if is_users(module)}
    return all(_only_calculates(module) for module in own | set(users_files(own)))


def _only_calculates(module: str) -> bool:
    """Whether this is a file of the snapshot that touches nothing outside, and whose variables nothing has changed."""
    files = snapshot_files()
    if module == CONFIG_MODULE or module not in files or module not in sys.modules:
        return False
    source = files[module].source
    imports = {name.partition(".")[0] for name in imported_names(source, package_of(module, files[module]))}
    names = [
        str(getattr(node, field, "")) for node in ast.walk(parse(source)) for field in ("id", "attr", "name", "module")
    ]
    return (
        imports <= CALCULATING_LIBRARIES | set(files)
        and not any(REACHES_OUTSIDE.search(name) for name in names)
        and all(_is_unchanged(node, sys.modules[module]) for node in parse(source).body)
    )


def _is_unchanged(statement: ast.stmt, owner: Any) -> bool:
    """Whether a statement of this module or class only defines something, or sets a literal that still stands."""
    match statement:
        case ast.Import() | ast.ImportFrom() | ast.FunctionDef() | ast.Pass() | ast.Expr(value=ast.Constant()):
            return True
        case ast.ClassDef(name=name, body=body):
            return all(_is_unchanged(node, getattr(owner, name, None)) for node in body)
        case (
            ast.Assign(targets=[ast.Name(id=name)], value=value)
            | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
        ):
            with suppress(ValueError, AttributeError):
                return bool(getattr(owner, name) == ast.literal_eval(value))
    return False


def _steady_scores(estimator: Any, features: pd.DataFrame) -> Array | None:
    """None if there is nothing to compare with: the model draws random numbers, or fails here too."""
    with suppress(Exception):
        first, second = (positive_probability(estimator, features.copy()) for _ in range(2))
        if np.allclose(first, second, rtol=0, atol=TOLERANCE):
            return first
    return None


def _try_elsewhere(trial: _Trial) -> str:
    with tempfile.TemporaryDirectory(prefix="omnibus-", ignore_cleanup_errors=True) as elsewhere:
        Path(elsewhere, REQUEST_FILE).write_bytes(dumps(trial))
        command = [sys.executable, "-c", START_TRIAL, str(ENGINE_FOLDER / "__init__.py")]
        try:
            ended = subprocess.run(
                command, cwd=elsewhere, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_SECONDS
            )
        except subprocess.TimeoutExpired:
            return f"a new process gave no scores in {TIMEOUT_SECONDS} seconds. {PASS_THE_VALUES}"
        if (answer := Path(elsewhere, ANSWER_FILE)).exists():
            return answer.read_text(encoding="utf-8")
        last_words = " ".join(ended.stderr.decode(errors="replace").splitlines()[-1:])
        return f"the process that loaded it died ({last_words or ended.returncode}). {PASS_THE_VALUES}"


def stand_trial() -> None:
    """In the fresh process: load the model as `predict` does, and write down what goes wrong, if anything."""
    # Otherwise this short process collects all the libraries' objects as it exits.
    gc.freeze()
    answer = Path(ANSWER_FILE).resolve()
    trial: _Trial = loads(Path(REQUEST_FILE).read_bytes())
    versions, inputs = library_versions(), trial.run / "inputs"
    _hide(trial.project, trial.run)
    reason = ""
    try:
        with UserCode.read(inputs / "config.py", inputs).importable():
            scores = positive_probability(load_model(trial.run / trial.model_folder, versions), trial.features)
        if trial.expected is not None and (gap := np.abs(scores - trial.expected).max()) > TOLERANCE:
            reason = f"in a new process its scores differ, by up to {gap:.2g}. {PASS_THE_VALUES}"
    except Exception as error:
        cause = error.__cause__ or error
        remedies = {ImportError: MOVE_THE_CODE, OSError: MOVE_THE_FILE}
        remedy = next((text for kind, text in remedies.items() if isinstance(cause, kind)), PASS_THE_VALUES)
        reason = f"{describe_error(cause).rstrip('.')}. {remedy}"
    answer.write_text(reason, encoding="utf-8", errors="replace")


def _hide(project: Path, run: Path) -> None:
    """Make the project's files look deleted, but for the run and any Python environment among them."""
    if project == project.parent:
        return
    needed = (run, ENGINE_FOLDER, Path.cwd(), sys.prefix, sys.base_prefix, site.getusersitepackages())
    kept = [place for place in (Path(item).resolve() for item in needed) if not project.is_relative_to(place)]

    def refuse(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "os.listdir", "os.scandir") and isinstance(arguments[0], str | bytes | os.PathLike):
            path = Path(os.fsdecode(arguments[0])).resolve()
            if path.is_relative_to(project) and not any(path.is_relative_to(place) for place in kept):
                raise FileNotFoundError(f"{path} is in the project, not in the run")

    sys.addaudithook(refuse)
    importlib.invalidate_caches()
