"""A hash of everything that a result depends on, down to the user's own code.

The user's modules count by their text, with all that they import. config.py, a script or a notebook does not, so
that a new model there leaves the others' fits valid. Wherever it is from, a user's function also counts by its
own code and the values that it refers to. A library's counts by name and version.
"""

import copyreg
import dis
import hashlib
import secrets
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from importlib import import_module, metadata
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from ..project.references import find_module, names_of_import
from ..project.user_code import CONFIG_MODULE
from .sources import IMPORTS_BY_NAME, is_users, snapshot_files, source_digest

LIBRARIES = ("scikit-learn", "numpy", "scipy", "pandas", "matplotlib", "joblib")
# Python's and scikit-learn's bookkeeping on a class.
IGNORED_ATTRIBUTES = {"__dict__", "__weakref__", "__doc__", "__firstlineno__", "__slotnames__", "_abc_impl"}


def library_versions() -> dict[str, str]:
    return {"python": sys.version.split()[0], **{name: _installed_version(name) for name in LIBRARIES}}


@cache
def _installed_version(library: str) -> str:
    return metadata.version(library)


@cache
def engine_digest() -> str:
    engine = Path(__file__).parents[1]
    files = [file for file in engine.rglob("*.py") if file.relative_to(engine).parts[0] not in ("config.py", "starter")]
    digests = sorted(hashlib.sha256(file.read_bytes().replace(b"\r", b"")).digest() for file in files)
    return hashlib.sha256(b"".join(digests)).hexdigest()


def fingerprint(*things: Any) -> str:
    """What cannot be described gets a hash that matches nothing, and so is never reused."""
    try:
        modules: set[str] = set()
        description = _describe(things, [], modules)
        texts = source_digest(modules - {CONFIG_MODULE, "__main__"})
        return hashlib.sha256(ascii((description, texts)).encode()).hexdigest()
    except Exception:
        return secrets.token_hex(32)


def _describe(thing: Any, open_things: list[Any], modules: set[str]) -> Any:
    """Nested lists of text. The names of the user's modules met on the way are added to `modules`."""
    if thing is None or isinstance(thing, str | bytes | int | float | complex) or thing is Ellipsis:
        return ascii(thing)
    for depth, other in enumerate(open_things):
        if thing is other:
            return f"what is open at depth {depth}"
    if type(thing) is np.ndarray and not thing.dtype.hasobject:
        return str(thing.dtype), thing.shape, hashlib.sha256(thing.tobytes()).hexdigest()
    if (home := _home(thing)) and is_users(home):
        modules.add(home)
        parts = _users_parts(thing)
    else:
        parts = _parts(thing)
    inside = [*open_things, thing]
    return [_describe(part, inside, modules) for part in parts]


def _home(thing: Any) -> str | None:
    """The module that a function, class or module was written in."""
    if isinstance(thing, FunctionType):
        # A decorator copies __module__ from the function that it wraps.
        return str(thing.__globals__.get("__name__") or "__main__")
    if isinstance(thing, type):
        return thing.__module__
    return thing.__name__ if isinstance(thing, ModuleType) else None


def _users_parts(thing: FunctionType | type | ModuleType) -> Iterator[Any]:
    if isinstance(thing, FunctionType):
        yield from (thing.__code__, thing.__defaults__, thing.__kwdefaults__, vars(thing), _closure(thing))
        yield from _references(thing)
    elif isinstance(thing, type):
        yield from (thing.__module__, thing.__qualname__, thing.__bases__)
        yield {name: value for name, value in vars(thing).items() if name not in IGNORED_ATTRIBUTES}
    else:
        yield thing.__name__
        # A package also holds whichever of its modules happen to be imported.
        yield {
            name: value
            for name, value in vars(thing).items()
            if not name.startswith("__") and value is not sys.modules.get(f"{thing.__name__}.{name}", thing)
        }


def _parts(thing: Any) -> Iterator[Any]:
    if type(thing) in (list, tuple):
        yield from (type(thing).__name__, *thing)
    elif type(thing) in (dict, MappingProxyType):
        yield from ("dict", *thing.items())
    elif isinstance(thing, set | frozenset):
        yield from ("set", *sorted(thing, key=repr))
    elif isinstance(thing, pd.DataFrame):
        yield from (thing.attrs, list(thing.columns.names), *_index_parts(thing.index))
        yield from ((name, *_value_parts(column)) for name, column in thing.items())
    elif isinstance(thing, pd.Series):
        yield from (thing.attrs, thing.name, *_index_parts(thing.index), *_value_parts(thing))
    elif isinstance(thing, CodeType):
        yield from (thing.co_code, thing.co_consts, thing.co_names, thing.co_varnames, thing.co_freevars)
        yield from (thing.co_exceptiontable, thing.co_argcount, thing.co_kwonlyargcount, thing.co_flags)
    elif isinstance(thing, ModuleType):
        yield _version(thing.__name__)
    elif isinstance(thing, type | FunctionType | BuiltinFunctionType):
        yield from (_version(thing.__module__ or ""), thing.__qualname__)
        # A library's decorator may hold the user's function, and a method such as dict.get the user's values.
        yield _closure(thing) if isinstance(thing, FunctionType) else getattr(thing, "__self__", None)
    elif isinstance(thing, property):
        yield from (thing.fget, thing.fset)
    elif isinstance(thing, cached_property):
        yield thing.func
    elif isinstance(thing, staticmethod | classmethod):
        yield from (type(thing), thing.__func__)
    else:
        yield from _pickled_parts(thing)


def _pickled_parts(thing: Any) -> Iterator[Any]:
    # A wrapper such as lru_cache's is pickled by its name alone.
    yield from (type(thing), getattr(thing, "__wrapped__", None))
    # As pickle does: numpy's ufuncs and compiled patterns are known only through this table.
    reducer = copyreg.dispatch_table.get(type(thing))
    reduced: Any = reducer(thing) if reducer else thing.__reduce_ex__(4)
    if isinstance(reduced, str):
        yield reduced
        return
    maker, arguments, state, items, entries = (*reduced, None, None, None)[:5]
    if isinstance(state, dict) and state.get("_random_state") is check_random_state(None):
        # A scipy distribution holds numpy's global generator, which every task seeds afresh.
        state = state | {"_random_state": None}
    yield from (maker, arguments, state, list(items or ()), list(entries or ()))


def _index_parts(index: pd.Index) -> Iterator[Any]:
    for level in range(index.nlevels):
        yield from (index.names[level], *_value_parts(index.get_level_values(level)))


def _value_parts(values: pd.Series | pd.Index) -> Iterator[Any]:
    yield str(values.dtype)
    if values.dtype == "category":
        yield from (values.dtype.ordered, *_value_parts(values.dtype.categories), values.array.codes)
    elif values.dtype == object and pd.api.types.infer_dtype(values) != "string":
        # pandas would hash these as text, and so 1 as "1".
        yield values.tolist()
    else:
        yield pd.util.hash_pandas_object(values, index=False).to_numpy()


def _references(function: FunctionType) -> Iterator[Any]:
    """The globals that a function names, and the modules that it imports or reaches through their package."""
    codes = list(_nested(function.__code__))
    names = sorted({name for code in codes for name in code.co_names})
    used = {name: function.__globals__[name] for name in names if name in function.__globals__}
    yield used
    package = function.__globals__.get("__package__") or ""
    imported = {name for code in codes for name in _imports(code, package)}
    if IMPORTS_BY_NAME.search(" ".join(names).encode()):
        imported |= set(snapshot_files()) - {CONFIG_MODULE}
    packages = [value.__name__ for value in used.values() if isinstance(value, ModuleType) and is_users(value.__name__)]
    while packages:
        parent = packages.pop()
        children = [f"{parent}.{name}" for name in names if f"{parent}.{name}" in sys.modules]
        imported.update(children)
        packages += children
    for name in sorted(imported):
        if is_users(name) and find_module(name):
            # The function may well do without a module that cannot be imported.
            with suppress(ImportError):
                yield import_module(name)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _imports(code: CodeType, package: str) -> Iterator[str]:
    """Read from the bytecode, as a notebook's function has no file. An import's level and members come just before."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            yield from names_of_import(step.argval, level.argval, members.argval or (), package)


def _closure(function: FunctionType) -> list[Any]:
    return [cell.cell_contents for cell in function.__closure__ or ()]


def _version(module: str) -> str:
    return f"{module} {getattr(sys.modules.get(module.partition('.')[0]), '__version__', '')}"
