"""The tables and figures that only a later check has."""

from pathlib import Path

import pandas as pd

from ..checks.later import LaterCheck
from ..comparison.experiment import EXPERIMENT
from ..comparison.stability import DRIFT
from ..diagnostics._form import DONE, Diagnostic, Outcome
from ..files import write_csv, write_file
from .figures import make_png
from .gallery import Picture, pictures


def write_later(later: LaterCheck, folder: Path) -> None:
    """Write drift.csv and experiment.csv, as far as the check has them, each with its figure."""
    for item, table in _tables(later):
        write_csv(folder / f"{item.name}.csv", table)
        write_file(folder / f"{item.name}.png", make_png(item, table))


def later_pictures(later: LaterCheck | None) -> list[Picture]:
    """The figures that `write_later` writes, for the report. Other kinds of run have none."""
    tables = _tables(later) if later else []
    return pictures([item for item, _ in tables], {item.name: Outcome(DONE, table) for item, table in tables})


def _tables(later: LaterCheck) -> list[tuple[Diagnostic, pd.DataFrame]]:
    tables = [(DRIFT, later.drift), (EXPERIMENT, later.experiment)]
    return [(item, table) for item, table in tables if table is not None]
