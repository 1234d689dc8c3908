"""A hash of everything that a result depends on, down to the user's own code.

A user's function counts by its bytecode and all that it refers to, not by its file, so that adding a
metric beside a scorer leaves the scorer's fits valid. A library's counts by name and version.
"""

import copyreg
import hashlib
import secrets
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

LIBRARIES = ("scikit-learn", "numpy", "scipy", "pandas", "matplotlib", "joblib")
# Python's and scikit-learn's bookkeeping on a class.
IGNORED_ATTRIBUTES = {"__dict__", "__weakref__", "__doc__", "__firstlineno__", "__slotnames__", "_abc_impl"}


def library_versions() -> dict[str, str]:
    return {"python": sys.version.split()[0], **{name: metadata.version(name) for name in LIBRARIES}}


@cache
def engine_digest() -> str:
    engine = Path(__file__).parents[1]
    files = [file for file in engine.rglob("*.py") if file.relative_to(engine).parts[0] not in ("config.py", "starter")]
    digests = sorted(hashlib.sha256(file.read_bytes().replace(b"\r", b"")).digest() for file in files)
    return hashlib.sha256(b"".join(digests)).hexdigest()


def fingerprint(*things: Any) -> str:
    """What cannot be described gets a hash that matches nothing, and so is never reused."""
    try:
        return hashlib.sha256(ascii(_describe(things, [])).encode()).hexdigest()
    except Exception:
        return secrets.token_hex(32)


def _describe(thing: Any, open_things: list[Any]) -> Any:
    if thing is None or isinstance(thing, str | bytes | int | float | complex) or thing is Ellipsis:
        return ascii(thing)
    if any(thing is other for other in open_things):
        return "itself"
    inside = [*open_things, thing]
    if isinstance(thing, np.ndarray) and thing.dtype != object:
        return str(thing.dtype), thing.shape, hashlib.sha256(thing.tobytes()).hexdigest()
    return [_describe(part, inside) for part in _parts(thing)]


def _parts(thing: Any) -> Iterator[Any]:
    if type(thing) in (list, tuple):
        yield from (type(thing).__name__, *thing)
    elif type(thing) is dict:
        yield from ("dict", *thing.items())
    elif isinstance(thing, set | frozenset):
        yield from ("set", *sorted(thing, key=repr))
    elif isinstance(thing, pd.DataFrame):
        yield from (thing.attrs, *((name, column) for name, column in thing.items()))
    elif isinstance(thing, pd.Series):
        yield from (str(thing.dtype), pd.util.hash_pandas_object(thing).to_numpy())
        yield list(thing.cat.categories) if thing.dtype == "category" else None
    elif isinstance(thing, CodeType):
        yield from (thing.co_code, thing.co_consts, thing.co_names, thing.co_varnames, thing.co_freevars)
    elif isinstance(thing, ModuleType):
        yield _version(thing.__name__)
        if _is_users(thing.__name__):
            yield {name: value for name, value in vars(thing).items() if not name.startswith("__")}
    elif isinstance(thing, FunctionType) and _is_users(thing.__globals__.get("__name__", "")):
        yield from _function_parts(thing)
    elif isinstance(thing, type) and _is_users(thing.__module__):
        yield from (thing.__module__, thing.__qualname__, thing.__bases__)
        yield {name: value for name, value in vars(thing).items() if name not in IGNORED_ATTRIBUTES}
    elif isinstance(thing, type | FunctionType | BuiltinFunctionType):
        yield from (_version(thing.__module__ or ""), thing.__qualname__)
        # A library's decorator may hold the user's function, and a library's factory the user's values.
        if isinstance(thing, FunctionType):
            yield _closure(thing)
    elif isinstance(thing, property):
        yield thing.fget
    elif hasattr(thing, "dist") and hasattr(thing, "kwds"):
        # A frozen scipy distribution also holds numpy's global random state.
        yield from (type(thing.dist), thing.args, thing.kwds)
    elif hasattr(thing, "__wrapped__"):
        yield from (type(thing), thing.__wrapped__)
    elif hasattr(type(thing), "__get__") and not callable(thing):
        yield from (type(thing), getattr(thing, "func", None), getattr(thing, "fn", None))
    else:
        # As pickle does: numpy's ufuncs and compiled patterns are known only through this table.
        reducer = copyreg.dispatch_table.get(type(thing))
        reduced: Any = reducer(thing) if reducer else thing.__reduce_ex__(4)
        yield type(thing)
        yield from (
            [reduced] if isinstance(reduced, str) else (*reduced[:3], *(list(rest or ()) for rest in reduced[3:5]))
        )


def _function_parts(function: FunctionType) -> Iterator[Any]:
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__, vars(function), _closure(function))
    names = sorted(_names(function.__code__))
    yield {name: function.__globals__[name] for name in names if name in function.__globals__}
    # A module that is imported inside the function is among its names, but not its globals.
    finder = function.__globals__.get("__loader__")
    package = function.__globals__.get("__package__") or ""
    own = [module for name in names for module in (name, f"{package}.{name}") if module in getattr(finder, "files", ())]
    yield [import_module(module) for module in own if module not in function.__globals__]


def _closure(function: FunctionType) -> list[Any]:
    return [cell.cell_contents for cell in function.__closure__ or ()]


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(const) for const in code.co_consts if isinstance(const, CodeType)))


def _is_users(module: str) -> bool:
    top = module.partition(".")[0]
    if top == "__main__":
        return True
    if top in sys.stdlib_module_names or top == __name__.partition(".")[0]:
        return False
    path = getattr(sys.modules.get(top), "__file__", None) or ""
    return "-packages" not in path or hasattr(getattr(sys.modules[top], "__loader__", None), "files")


def _version(module: str) -> str:
    return f"{module} {getattr(sys.modules.get(module.partition('.')[0]), '__version__', '')}"
