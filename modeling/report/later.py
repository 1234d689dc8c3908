"""The tables and figures that only a later check has."""

import base64
from pathlib import Path

import pandas as pd

from ..checks.later import LaterCheck
from ..comparison.experiment import EXPERIMENT
from ..comparison.stability import DRIFT
from ..diagnostics._form import Diagnostic
from ..files import write_csv, write_file
from .figures import make_png


def write_later(later: LaterCheck, folder: Path) -> None:
    """Write drift.csv and experiment.csv, as far as the check has them, each with its figure."""
    for item, table in _tables(later):
        write_csv(folder / f"{item.name}.csv", table)
        write_file(folder / f"{item.name}.png", make_png(item, table))


def later_figures(later: LaterCheck | None, folder: Path) -> list[dict[str, str]]:
    """The figures that `write_later` wrote, ready to embed in the report. Other kinds of run have none."""
    figures = []
    for item, table in _tables(later) if later else ():
        image = base64.b64encode((folder / f"{item.name}.png").read_bytes()).decode()
        words = {"name": item.name, "title": item.title, "guide": item.guide, "headline": table.attrs["headline"]}
        figures.append(words | {"source": f"data:image/png;base64,{image}"})
    return figures


def _tables(later: LaterCheck) -> list[tuple[Diagnostic, pd.DataFrame]]:
    tables = [(DRIFT, later.drift), (EXPERIMENT, later.experiment)]
    return [(item, table) for item, table in tables if table is not None]
