"""A snapshot of the user's Python files, importable anywhere: in a worker, on a cluster, from a run folder.

Imports are served from memory, so an edit during a run changes nothing, a rerun in a notebook sees
every edit, and another `helpers` on the path is never picked up.
"""

import ast
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_loader
from pathlib import Path
from types import ModuleType

from ..files import write_file

# Saved models refer to this name, so it never changes.
CONFIG_MODULE = "omnibus_config"
ENGINE_NAMES = ("modeling", "omnibus_eval")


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
        wanted, seen = {"helpers"} | _imports(files[CONFIG_MODULE]), set(ENGINE_NAMES)
        while wanted := wanted - seen:
            name = wanted.pop()
            seen.add(name)
            found = _read_module(folder, name)
            files |= found
            wanted = wanted.union(*map(_imports, found.values()))
        return cls(files)

    def save(self, folder: Path) -> None:
        """Write the files so that `read(folder / "config.py", folder)` finds them again."""
        for name, file in self.files.items():
            parts = ["config"] if name == CONFIG_MODULE else name.split(".") + ["__init__"] * file.is_package
            write_file(folder.joinpath(*parts).with_suffix(".py"), file.source)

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


def _read_module(folder: Path, name: str) -> dict[str, SourceFile]:
    package, files = folder / name, {}
    if package.is_dir() and (name == "helpers" or (package / "__init__.py").is_file()):
        for path in sorted(package.rglob("*.py")):
            parts = path.relative_to(folder).with_suffix("").parts
            if not all(part.isidentifier() for part in parts):
                continue
            for depth in range(1, len(parts)):
                init = folder.joinpath(*parts[:depth], "__init__.py")
                files[".".join(parts[:depth])] = SourceFile(
                    str(init), init.read_bytes() if init.is_file() else b"", True
                )
            if parts[-1] != "__init__":
                files[".".join(parts)] = SourceFile(str(path), path.read_bytes())
    elif (path := folder / f"{name}.py").is_file():
        files[name] = SourceFile(str(path), path.read_bytes())
    return files


def _imports(file: SourceFile) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(file.source)))
    except (SyntaxError, ValueError):
        # Importing the file reports this, if it is ever imported.
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module and not node.level]
    return {name.partition(".")[0] for name in names}
