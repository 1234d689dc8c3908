"""What a Python file refers to, read from its text: the modules that it imports and the files beside it."""

import ast
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import ModuleSpec
from importlib.util import resolve_name
from pathlib import Path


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
