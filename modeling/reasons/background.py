"""The few training rows that every explained row is set against, which the run folder keeps."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..dataset.columns import CATEGORY, Column
from ..dataset.representatives import representatives
from ..dataset.sample import Sample
from ..errors import InputError, describe_error
from ..files import write_file
from ..stats.arrays import Array
from ..training.fitted import FittedModel

ROWS = 100
FILE = Path("inputs", "background.json")


@dataclass(frozen=True)
class Background:
    """Some training rows' typed columns, without ids or outcomes, and the share of all rows that each stands for."""

    values: pd.DataFrame
    shares: Array

    @classmethod
    def of(cls, train: Sample, columns: Sequence[Column], models: Sequence[FittedModel]) -> "Background":
        """Rows spread evenly over the best model's out-of-fold scores, so that its `base` is near their mean."""
        values = train.values[[column.name for column in columns]]
        best = max(models, key=lambda model: -np.inf if model.cv_score is None else model.cv_score, default=None)
        scores = train.actual if best is None or best.out_of_fold is None else best.out_of_fold
        rows, shares = representatives(values, scores, train.weights, ROWS)
        return cls(values.iloc[rows].reset_index(drop=True), shares)

    def write(self, run_folder: Path) -> None:
        cells = self.values.astype(object).where(self.values.notna(), None)
        stored = {"shares": self.shares.tolist(), "values": cells.to_dict("list")}
        write_file(run_folder / FILE, json.dumps(stored, ensure_ascii=False))

    @classmethod
    def read(cls, run_folder: Path, columns: Sequence[Column]) -> "Background":
        """Read what `write` wrote.

        Raises:
            InputError: The run has no background rows, or they cannot be read.
        """
        path = run_folder / FILE
        if not path.is_file():
            raise InputError(
                f"Reasons need a sample of the training rows, and the run {run_folder.name} has none: "
                f"{FILE.as_posix()} was removed, or the run is from an earlier version of Omnibus. "
                "It still scores rows. To get reasons too, train again."
            )
        try:
            stored = json.loads(path.read_text(encoding="utf-8"))
            values = {
                column.name: pd.Series(
                    stored["values"][column.name], dtype="category" if column.kind == CATEGORY else float
                )
                for column in columns
            }
            return cls(pd.DataFrame(values), np.array(stored["shares"], dtype=float))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{path} cannot be read ({describe_error(error)}). Copy the run folder whole, or train again."
            ) from error
