"""Finished work on disk, by key. Whatever goes wrong here only means that the work is done again."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import sklearn

from ..files import write_file
from .versions import engine_digest, library_versions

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
