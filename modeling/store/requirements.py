"""The run's requirements.txt, which pins the libraries that its models need."""

import sys
from collections.abc import Iterable, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from ..execution.versions import library_versions
from ..files import write_file
from ..project.user_code import ENGINE_NAMES, UserCode, imported_names, package_of

REQUIREMENTS_FILE = "requirements.txt"
NOT_AFFECTING_SCORES = ("omnibus-eval", "matplotlib")


def write_requirements(folder: Path, code: UserCode, estimators: Iterable[Any]) -> None:
    """Pin the engine's main libraries, those that the user's code imports, and those that the models are made of."""
    versions = library_versions()
    python = versions.pop("python")
    modules = {name for own, file in code.files.items() for name in imported_names(file.source, package_of(own, file))}
    for estimator in estimators:
        parts = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
        modules |= {type(part).__module__ for part in (estimator, *parts)}
    known = {*sys.stdlib_module_names, *code.files, *ENGINE_NAMES, *versions, "sklearn", "__main__"}
    # Listing the installed packages is slow, and the shipped models need no others.
    if others := {name.partition(".")[0] for name in modules} - known:
        packages = metadata.packages_distributions()
        versions |= {package: metadata.version(package) for name in others for package in packages.get(name, ())}
    lines = [f"{name}=={version}" for name, version in sorted(versions.items())]
    write_file(folder / REQUIREMENTS_FILE, "\n".join([f"# Made with Python {python}.", *lines, ""]))


def changed_libraries(folder: Path, versions: Mapping[str, str]) -> list[str]:
    """A phrase for each library that is installed in another version than the summary's `versions`, or the pinned."""
    path = folder / REQUIREMENTS_FILE
    lines = path.read_text(encoding="utf-8").splitlines() if path.is_file() else []
    pinned = {name: version for name, _, version in (line.partition("==") for line in lines) if version}
    changed = []
    for name, then in {**pinned, **versions}.items():
        now = next((package.version for package in metadata.distributions(name=name)), None)
        if name not in NOT_AFFECTING_SCORES and now not in (None, then):
            changed.append(f"{name} has gone from {then} to {now}")
    return changed
