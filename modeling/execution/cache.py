"""Finished work on disk, and the keys that it is kept under. Whatever goes wrong here only means doing it again.

What is made of installed packages has a key: a hash of its values and of those packages' versions. What holds the
user's own code has none, since there is no telling all that such code reads, and so it is always computed again.
"""

import hashlib
import os
import pickle
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType
from typing import Any

import pandas as pd
import sklearn

from ..files import write_file
from ..project.user_code import UserCode, is_installed
from .versions import ENGINE, engine_digest, library_versions, package_version

SUFFIX = ".omnibus-cache"
CHECKSUM_BYTES = 32


@dataclass(frozen=True)
class Cache:
    folder: Path
    megabytes: float
    # Write, but read nothing.
    fresh: bool = False
    environment: str = field(default_factory=lambda: f"{library_versions()} {engine_digest()} {sklearn.get_config()}")

    def get(self, key: str) -> bytes | None:
        if self.fresh or not self.megabytes:
            return None
        with suppress(OSError):
            entry = self._path(key).read_bytes()
            content = entry[CHECKSUM_BYTES:]
            if entry[:CHECKSUM_BYTES] == _checksum(key, content):
                os.utime(self._path(key))
                return content
        return None

    def put(self, key: str, content: bytes) -> None:
        if len(content) < self.megabytes * 2**20:
            with suppress(OSError):
                write_file(self._path(key), _checksum(key, content) + content)

    def trim(self) -> None:
        """Remove the entries used longest ago, down to the size limit."""
        if not self.megabytes:
            return
        entries = []
        for path in self.folder.glob(f"*{SUFFIX}"):
            with suppress(OSError):
                entries.append((path.stat().st_mtime_ns, path.stat().st_size, path))
        room = self.megabytes * 2**20
        for _, size, path in sorted(entries, reverse=True):
            room -= size
            if room < 0:
                with suppress(OSError):
                    path.unlink()

    def _path(self, key: str) -> Path:
        return self.folder / (hashlib.sha256(f"{self.environment} {key}".encode()).hexdigest()[:40] + SUFFIX)


def _checksum(key: str, content: bytes) -> bytes:
    digest = hashlib.sha256(key.encode())
    digest.update(content)
    return digest.digest()


def cache_key(*things: Any, trust_users_code: bool = False) -> str | None:
    """A hash of the things, or None if they cannot be cached.

    With `trust_users_code`, the user's functions and classes count by their names alone.
    """
    try:
        hasher = _Hasher(things)
    except Exception:
        return None
    if hasher.users_code and not trust_users_code:
        return None
    hasher.write(repr(hasher.versions).encode())
    return hasher.digest.hexdigest()


def joined_keys(*keys: str | None) -> str | None:
    """The key of work that depends on all of these. It has none if any of them has none."""
    return None if None in keys else " ".join(map(str, keys))


def holds_users_code(thing: Any) -> bool:
    return cache_key(thing) is None


def package_versions(thing: Any) -> dict[str, str]:
    """The installed packages that a thing is made of, and their versions, as far as those can be told."""
    try:
        return _Hasher(thing).versions
    except Exception:
        return {}


def is_users(module: str) -> bool:
    """Whether a module is neither Omnibus, nor part of Python, nor installed in site-packages."""
    top = module.partition(".")[0]
    in_project = any(isinstance(finder, UserCode) and top in finder.files for finder in sys.meta_path)
    return in_project or top == "__main__" or not (top == ENGINE or is_installed(top))


class _Hasher(pickle.Pickler):
    """Pickles a thing into a hash, and notes the packages that it is made of."""

    def __init__(self, thing: Any) -> None:
        self.digest, self.users_code = hashlib.sha256(), False
        self._is_users_package: dict[str, bool] = {}
        super().__init__(self, protocol=4)
        # Otherwise two equal strings would pickle otherwise than one string used twice.
        self.fast = True
        self.dump(thing)

    @property
    def versions(self) -> dict[str, str]:
        installed = sorted(name for name, is_own in self._is_users_package.items() if not is_own)
        found = {name: package_version(name) for name in installed}
        return {name: version for name, version in found.items() if version}

    def write(self, data: Any) -> None:
        self.digest.update(data)

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, pd.DataFrame):
            # By column, as equal tables may be laid out otherwise in memory.
            columns = [(name, str(column.dtype), _values(column)) for name, column in thing.items()]
            return list, ([thing.attrs, _values(thing.index), *columns],)
        package = str(getattr(thing, "__module__", None) or type(thing).__module__).partition(".")[0]
        if package not in self._is_users_package:
            self._is_users_package[package] = is_users(package)
        if self._is_users_package[package]:
            self.users_code = True
            if isinstance(thing, type | FunctionType):
                # A class of the user's also needs the packages that it builds on.
                return list, ([thing.__module__, thing.__qualname__, *getattr(thing, "__bases__", ())],)
        return NotImplemented


def _values(column: pd.Series | pd.Index) -> Any:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array.codes, column.dtype.categories.tolist(), column.dtype.ordered
    return column.to_numpy()
