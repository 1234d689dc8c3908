"""The list of a project's runs."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from ..files import write_file
from .pages import render


def list_runs(runs: Path) -> list[tuple[Path, dict[str, Any]]]:
    """Each run folder with its summary, newest first. Anything else in there is passed over."""
    found = []
    for path in runs.glob("*/summary.json"):
        with suppress(OSError, ValueError, TypeError):
            summary = json.loads(path.read_text(encoding="utf-8"))
            if isinstance(summary, dict) and {"format_version", "created", "status", "data"} <= set(summary):
                # As text, times from two zones would sort wrongly.
                found.append((datetime.fromisoformat(summary["created"]).timestamp(), path.parent, summary))
    return [(folder, summary) for _, folder, summary in sorted(found, key=lambda run: run[:2], reverse=True)]


def write_index(runs: Path) -> None:
    listed = list_runs(runs)
    while True:
        write_file(runs / "index.html", render("index.html", runs=listed))
        # Another run may have finished meanwhile, and this write may have replaced the one that listed it.
        now = list_runs(runs)
        if now == listed:
            return
        listed = now
