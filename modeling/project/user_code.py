"""A snapshot of the user's Python files, importable anywhere: in a worker, on a cluster, from a run folder.

Imports are served from memory, so an edit during a run changes nothing, a rerun in a notebook sees
every edit, and another `helpers` on the path is never picked up.
"""

import ast
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import resolve_name, spec_from_loader
from pathlib import Path
from types import ModuleType

from ..files import replacing, write_file

# Saved models refer to this name, so it never changes.
CONFIG_MODULE = "omnibus_config"
ENGINE_NAMES = ("modeling", "omnibus_eval")
# In a run's inputs, config.py is taken, so a project's own top-level config.py goes in this folder.
TOP_LEVEL_FOLDER = "top-level"


@dataclass(frozen=True)
class SourceFile:
    path: str
    source: bytes
    is_package: bool = False


class UserCode(MetaPathFinder, SourceLoader):  # type: ignore[misc, unused-ignore]
    def __init__(self, files: dict[str, SourceFile]) -> None:
        self.files = files
        self._loaded: dict[str, ModuleType] = {}

    @classmethod
    def read(cls, config: Path, folder: Path) -> "UserCode":
        """The config, the folder's `helpers`, and whatever else in the folder they import."""
        files = {CONFIG_MODULE: SourceFile(str(config), config.read_bytes())}
        wanted = {"helpers"} | imported_names(files[CONFIG_MODULE].source, "")
        seen: set[str] = set()
        while wanted := wanted - seen:
            name = min(wanted)
            seen.add(name)
            top = name.partition(".")[0]
            if top in files or top in ENGINE_NAMES:
                continue
            found = _read_package(folder, top) if _is_package(folder, name) else _read_module(folder, top)
            files |= found
            for module, file in found.items():
                wanted |= imported_names(file.source, package_of(module, file))
        return cls(files)

    def save(self, folder: Path) -> None:
        """Write the files so that `read(folder / "config.py", folder)` finds them again.

        The data files that a package's modules read from beside them go along. Those of a top-level module do not:
        beside it is the whole project, with the table.
        """
        for name, file in self.files.items():
            target = folder / _saved_path(name, file)
            write_file(target, file.source)
            if package_of(name, file):
                origin = Path(file.path)
                for data in files_beside(origin, file.source):
                    with replacing(target.parent / data.relative_to(origin.parent)) as scratch:
                        shutil.copyfile(data, scratch)

    @contextmanager
    def importable(self) -> Iterator[None]:
        """Put these modules in the place of any of the same names, and then put things back."""
        displaced = self.install()
        try:
            yield
        finally:
            self.uninstall(displaced)

    def install(self) -> dict[str, ModuleType]:
        displaced = self._take_modules()
        sys.modules.update(self._loaded)
        sys.meta_path.insert(0, self)
        return displaced

    def uninstall(self, displaced: dict[str, ModuleType]) -> None:
        sys.meta_path.remove(self)
        self._loaded = self._take_modules()
        sys.modules.update(displaced)

    def _take_modules(self) -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in self.files}

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return spec_from_loader(fullname, self) if fullname in self.files else None

    def is_package(self, fullname: str) -> bool:
        return self.files[fullname].is_package

    def get_filename(self, fullname: str) -> str:
        return self.files[fullname].path

    def get_data(self, path: str) -> bytes:
        return next(file.source for file in self.files.values() if file.path == path)


def package_of(name: str, file: SourceFile) -> str:
    """The package from which the module's relative imports start."""
    return name if file.is_package else name.rpartition(".")[0]


def _saved_path(name: str, file: SourceFile) -> Path:
    if name == CONFIG_MODULE:
        return Path("config.py")
    if file.is_package:
        return Path(*name.split("."), "__init__.py")
    if name.casefold() == "config":
        return Path(TOP_LEVEL_FOLDER, f"{name}.py")
    return Path(*name.split(".")).with_suffix(".py")


def _is_package(folder: Path, imported: str) -> bool:
    """Whether importing this name loads a package from the folder."""
    top = imported.partition(".")[0]
    if (folder / top / "__init__.py").is_file() or (top == "helpers" and (folder / top).is_dir()):
        return True
    # As in Python, a folder with no __init__.py gives way to any module of its name.
    path = folder.joinpath(*imported.split("."))
    holds_it = path.with_name(f"{path.name}.py").is_file() or (path / "__init__.py").is_file()
    return holds_it and not (folder / f"{top}.py").is_file() and not is_installed(top)


def _read_package(folder: Path, name: str) -> dict[str, SourceFile]:
    files = {}
    for path in sorted((folder / name).rglob("*.py")):
        parts = path.relative_to(folder).with_suffix("").parts
        if not all(part.isidentifier() for part in parts):
            continue
        for depth in range(1, len(parts)):
            init = folder.joinpath(*parts[:depth], "__init__.py")
            files[".".join(parts[:depth])] = SourceFile(str(init), init.read_bytes() if init.is_file() else b"", True)
        if parts[-1] != "__init__":
            files[".".join(parts)] = SourceFile(str(path), path.read_bytes())
    return files


def _read_module(folder: Path, name: str) -> dict[str, SourceFile]:
    for path in (folder / TOP_LEVEL_FOLDER / f"{name}.py", folder / f"{name}.py"):
        if path.is_file():
            return {name: SourceFile(str(path), path.read_bytes())}
    return {}


@lru_cache(maxsize=256)
def parse(source: bytes) -> ast.Module:
    """The file's syntax tree. A broken file's is empty: importing it reports the fault, if it is ever imported."""
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):
        return ast.Module([], [])


@lru_cache(maxsize=256)
def imported_names(source: bytes, package: str) -> frozenset[str]:
    """The full name of all that may be a module and is imported anywhere in a file of this package."""
    names: set[str] = set()
    for node in ast.walk(parse(source)):
        if isinstance(node, ast.Import):
            names.update(name for alias in node.names for name in with_parents(alias.name))
        elif isinstance(node, ast.ImportFrom):
            names |= names_of_import(node.module or "", node.level, (alias.name for alias in node.names), package)
    return frozenset(names)


def names_of_import(module: str, level: int, members: Iterable[str], package: str) -> set[str]:
    """The modules that `from module import members` may load. `level` counts its leading dots."""
    try:
        full_name = resolve_name("." * level + module, package)
    except ImportError:
        return set()
    return {*with_parents(full_name), *(f"{full_name}.{member}" for member in members)}


def with_parents(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[: depth + 1]) for depth in range(len(parts))]


def files_beside(path: Path, source: bytes) -> list[Path]:
    """The data files that a module finds from its `__file__`: those in or below its folder that its strings name."""
    if b"__file__" not in source:
        return []
    constants = {node.value for node in ast.walk(parse(source)) if isinstance(node, ast.Constant)}
    steps = {Path(text.lstrip("/")) for text in constants if isinstance(text, str)}
    steps = {step for step in steps if step.parts and not step.anchor and ".." not in step.parts}
    files, folders = set(), [path.parent]
    while folders:
        folder = folders.pop()
        # Unlike Path's methods, these take a string that is too long to be a name.
        files |= {folder / step for step in steps if os.path.isfile(folder / step)}  # noqa: PTH113
        folders += [folder / step for step in steps if os.path.isdir(folder / step)]  # noqa: PTH112
    return sorted(file for file in files if file.suffix != ".py")


def find_module(name: str) -> ModuleSpec | None:
    """Where the module is or would be loaded from. Unlike importlib's find_spec, it imports no parent."""
    if name in sys.modules:
        spec: ModuleSpec | None = getattr(sys.modules[name], "__spec__", None)
        return spec
    path = None
    if parent_name := name.rpartition(".")[0]:
        parent = find_module(parent_name)
        if parent is None or parent.submodule_search_locations is None:
            return None
        path = list(parent.submodule_search_locations)
    for finder in list(sys.meta_path):
        # A namespace package inside a package that is not yet imported cannot be looked up.
        with suppress(KeyError):
            if spec := finder.find_spec(name, path):
                return spec
    return None


def is_installed(name: str) -> bool:
    """Whether the module is part of Python, or of a package in site-packages."""
    top = name.partition(".")[0]
    if top in sys.stdlib_module_names:
        return True
    spec = find_module(top)
    places = [spec.origin or "", *(spec.submodule_search_locations or ())] if spec else []
    return any({"site-packages", "dist-packages"} & set(Path(place).parts) for place in places)
