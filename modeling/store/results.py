"""A folder of diagnostics as data: a CSV for each, their facts in facts.json, and its page's in page.json.

Figures and pages are made from these alone, so a stored run can be drawn again without its models.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..diagnostics.common.definition import Diagnostic, DiagnosticResult, Facts
from ..errors import InputError, describe_error
from ..files import read_csv, safe_name, write_csv, write_json

FACTS_FILE, PAGE_FILE, CARD_FILE = "facts.json", "page.json", "card.html"
COMPARISON = "comparison"


@dataclass(frozen=True)
class StoredResult:
    """One diagnostic in a folder. `text_columns` are those of its table that must not be read as numbers."""

    folder: Path
    name: str
    title: str
    guide: str
    status: str
    reason: str
    facts: Facts
    text_columns: list[str]

    @property
    def table(self) -> pd.DataFrame:
        table = read_csv(self.folder / f"{safe_name(self.name)}.csv", tuple(self.text_columns))
        return table.fillna(dict.fromkeys(self.text_columns, ""))


def write_results(diagnostics: Sequence[Diagnostic], results: Mapping[str, DiagnosticResult], folder: Path) -> None:
    """Write the tables that the folder still lacks, and all the facts."""
    stored = {}
    for item in diagnostics:
        result, text_columns = results[item.name], []
        if (table := result.table) is not None:
            if not (path := folder / f"{safe_name(item.name)}.csv").exists():
                write_csv(path, table)
            text_columns = [name for name, cells in table.items() if pd.api.types.infer_dtype(cells) == "string"]
        about = {"title": item.title, "guide": item.guide, "status": result.status, "reason": result.reason}
        stored[item.name] = {**about, "facts": result.facts, "text_columns": text_columns}
    write_json(folder / FACTS_FILE, stored)


def read_results(folder: Path) -> dict[str, StoredResult]:
    """The diagnostics in a folder, in their order. There are none if it has no facts."""
    stored = read_json(folder / FACTS_FILE) if (folder / FACTS_FILE).is_file() else {}
    return {name: StoredResult(folder, name, **{**own, "facts": Facts(own["facts"])}) for name, own in stored.items()}


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"{path} cannot be read ({describe_error(error)}). Name a whole run folder, like diagnostics/<timestamp>."
        ) from error
