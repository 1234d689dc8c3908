"""The versions of Omnibus and of the libraries, by which a cached or stored result is known to still hold."""

import hashlib
import sys
from functools import cache
from importlib import import_module, metadata
from pathlib import Path

# The engine is `modeling` in a checkout, and `omnibus_eval` once installed.
ENGINE = __name__.partition(".")[0]
ENGINE_FOLDER = Path(__file__).resolve().parents[1]
LIBRARIES = ("scikit-learn", "numpy", "scipy", "pandas", "matplotlib", "joblib")


def library_versions() -> dict[str, str]:
    return {"python": sys.version.split()[0], **{name: _installed_version(name) for name in LIBRARIES}}


def package_version(package: str) -> str:
    """The version of an importable package. Python's own modules and the engine have none of their own."""
    if package in sys.stdlib_module_names or package == ENGINE:
        return ""
    version = getattr(import_module(package), "__version__", None)
    return str(version or _distribution_versions(package))


@cache
def engine_digest() -> str:
    """A hash of the engine's code, without the user's config.py."""
    files = [
        file
        for file in ENGINE_FOLDER.rglob("*.py")
        if file.relative_to(ENGINE_FOLDER).parts[0] not in ("config.py", "starter")
    ]
    digests = sorted(hashlib.sha256(file.read_bytes().replace(b"\r", b"")).digest() for file in files)
    return hashlib.sha256(b"".join(digests)).hexdigest()


@cache
def _installed_version(library: str) -> str:
    return metadata.version(library)


@cache
def _distribution_versions(package: str) -> str:
    return " ".join(map(metadata.version, metadata.packages_distributions().get(package, ())))
