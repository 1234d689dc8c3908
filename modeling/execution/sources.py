"""Tell the user's modules from libraries, and hash their text with all that they import and read."""

import ast
import hashlib
import re
import sys
from collections import Counter
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

from ..project.references import files_beside, find_module, imported_names, is_installed, parse, with_parents
from ..project.user_code import CONFIG_MODULE, SourceFile, UserCode, package_of

ENGINE = __name__.partition(".")[0]
# With these, code can reach a module or a function whose name it never spells.
IMPORTS_BY_NAME = re.compile(rb"import_module|__import__|sys\.modules")
LOOKS_UP_BY_NAME = re.compile(
    rb"getattr|getmembers|attrgetter|methodcaller|__dict__|\b(globals|locals|vars|eval|exec)\("
)


def snapshot_files() -> dict[str, SourceFile]:
    """The files of the snapshot that is importable now."""
    return next((finder.files for finder in sys.meta_path if isinstance(finder, UserCode)), {})


def is_users(module: str) -> bool:
    top = module.partition(".")[0]
    return top in snapshot_files() or top == "__main__" or not (top == ENGINE or is_installed(top))


def users_files(modules: Iterable[str]) -> dict[str, SourceFile]:
    """The user's files among these modules, and those that they import, even inside a function."""
    files: dict[str, SourceFile] = {}
    wanted = {name for module in modules for name in with_parents(module)}
    seen: set[str] = set()
    while wanted := wanted - seen:
        name = wanted.pop()
        seen.add(name)
        if file := _source(name):
            files[name] = file
            wanted |= imported_names(file.source, package_of(name, file))
            if IMPORTS_BY_NAME.search(file.source):
                wanted |= set(snapshot_files()) - {CONFIG_MODULE}
    return files


def source_digest(modules: Iterable[str]) -> str:
    """A hash of `users_files`, of the data files beside them, and of the versions of the libraries that they import.

    Comments do not count. Nor does a plain function that none of the files mentions, such as a new metric.
    """
    files = users_files(modules)
    text = b"\n".join(file.source for file in files.values())
    mentions = Counter(re.findall(r"\w+", text.decode(errors="replace")))
    unused = set() if LOOKS_UP_BY_NAME.search(text) else {word for word, count in mentions.items() if count == 1}
    digest = hashlib.sha256()
    for name, file in sorted(files.items()):
        statements = [
            ast.dump(node)
            for node in parse(file.source).body
            if not (isinstance(node, ast.FunctionDef) and node.name in unused and not node.decorator_list)
        ]
        libraries = [_installed_version(top) for top in sorted(imported_names(file.source, "")) if "." not in top]
        data = [_file_digest(path) for path in files_beside(Path(file.path), file.source)]
        digest.update(ascii((name, statements, libraries, data)).encode())
    return digest.hexdigest()


def _source(name: str) -> SourceFile | None:
    if name in snapshot_files():
        return snapshot_files()[name]
    spec = find_module(name) if is_users(name) else None
    if spec is None or not spec.has_location or not str(spec.origin).endswith(".py"):
        return None
    path = Path(str(spec.origin))
    return SourceFile(str(path), path.read_bytes(), spec.submodule_search_locations is not None)


def _file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@cache
def _installed_version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return ""
