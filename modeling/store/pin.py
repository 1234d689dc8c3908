"""The file that says which of a project's runs is promoted."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..files import write_file

# Its first line is the run's folder, and each other line a finding that was accepted in promoting it.
PIN_FILE = "promoted.txt"


@dataclass(frozen=True)
class Pin:
    folder: Path
    accepted: list[str]


def write_pin(runs: Path, folder: Path, accepted: Iterable[str]) -> None:
    """A run in the project is named from there, so that the project can move."""
    folder, project = folder.resolve(), runs.parent.resolve()
    path = folder.relative_to(project) if folder.is_relative_to(project) else folder
    write_file(runs / PIN_FILE, "\n".join([path.as_posix(), *dict.fromkeys(accepted), ""]))


def read_pin(runs: Path) -> Pin | None:
    if not (runs / PIN_FILE).exists():
        return None
    folder, *accepted = (runs / PIN_FILE).read_text(encoding="utf-8-sig").strip().split("\n")
    return Pin(runs.parent / folder.strip(), accepted)
