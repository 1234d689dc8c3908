"""A project folder: where its files are, loading its config.py, and starting a new one."""

import importlib
import os
import shutil
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError, describe_error, listing
from .resolve import PROJECT_FILE
from .user_code import CONFIG_MODULE, UserCode

ENGINE = Path(__file__).resolve().parents[1]
# An installed wheel keeps the user's files under starter/; a checkout has them beside the engine.
STARTER = ENGINE / "starter" if (ENGINE / "starter" / "helpers").is_dir() else ENGINE.parent
HELPERS = ("__init__", "custom_scorers", "heuristic", "scorecard", "scorecard_bins", "scorecard_fit")


@dataclass(frozen=True)
class Config:
    """What config.py sets, not yet checked."""

    code: UserCode
    models: Any
    scorer: Any
    metrics: Any
    diagnostics: Any
    derive: Any
    learners: Any


def project_code(folder: Path) -> UserCode:
    """The folder's own config and helpers or, if it is no project, the starter's."""
    config = folder / "modeling" / "config.py"
    return UserCode.read(config, folder) if config.is_file() else UserCode.read(ENGINE / "config.py", STARTER)


@contextmanager
def open_config(code: UserCode) -> Iterator[Config]:
    """Run config.py. Its functions and classes can be pickled for as long as the context lasts."""
    with code.importable():
        try:
            module = importlib.import_module(CONFIG_MODULE)
        except Exception as error:
            raise InputError(_explain(error, code)) from error
        required = ("MODEL_TRAINING_DICT", "CV_SCORER", "MODEL_EVALUATION_LIST")
        if absent := [name for name in required if not hasattr(module, name)]:
            raise InputError(f"{module.__file__} does not set {listing(absent)}. `omnibus init DIR` gives an example.")
        yield Config(
            code,
            models=module.MODEL_TRAINING_DICT,
            scorer=module.CV_SCORER,
            metrics=module.MODEL_EVALUATION_LIST,
            diagnostics=getattr(module, "EXTRA_DIAGNOSTICS", []),
            derive=getattr(module, "DERIVE_FEATURES", None),
            learners=getattr(module, "UPLIFT_TRAINING_DICT", None),
        )


def start_project(folder: Path) -> None:
    """Copy the starter's files into the folder, replacing nothing."""
    names = [PROJECT_FILE, "data/example_churn.csv"]
    names += [f"helpers/{name}.py" for name in HELPERS]
    copies = {name: STARTER / name for name in names} | {
        "modeling/config.py": ENGINE / "config.py",
        "train.py": ENGINE / "starter" / "train.py.txt",
    }
    if taken := [name for name in copies if os.path.lexists(folder / name)]:
        raise InputError(f"{folder} already holds {listing(taken)}. Choose another folder; nothing was changed.")
    for name, source in copies.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)
    (folder / "diagnostics").mkdir(exist_ok=True)
    if not os.path.lexists(folder / ".gitignore"):
        (folder / ".gitignore").write_text("/diagnostics/*\n__pycache__/\n", encoding="utf-8")


def _explain(error: Exception, code: UserCode) -> str:
    """An error in the user's code, with the last of their own lines that led to it, and a remedy."""
    own = {file.path for file in code.files.values()}
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
    in_own_code = [(path, line) for path, line in places if path in own]
    path, line = in_own_code[-1] if in_own_code else (code.files[CONFIG_MODULE].path, 1)
    return f"{path}, line {line}: {describe_error(error)}\n{_remedy(error, code)}; --debug shows the traceback."


def _remedy(error: Exception, code: UserCode) -> str:
    if not isinstance(error, ImportError):
        return "Mend that line"
    config = Path(code.files[CONFIG_MODULE].path)
    beside = {path.stem for path in config.parent.glob("*.py")} - {config.stem, "__init__"}
    # `from . import x` names no module, and `from modeling import x` names only the folder.
    named = set((error.name or "").split("."))
    if config.parent != ENGINE and beside and (not error.name or named & {*beside, config.parent.name}):
        return "Modules beside config.py cannot be imported. Move yours into helpers/, and import it from there"
    return "Install that package, or remove the import" if isinstance(error, ModuleNotFoundError) else "Mend that line"
