"""The made-up rows that every explained row is set against, which the run folder keeps."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from ..dataset.columns import CATEGORY, Column
from ..dataset.features import FeatureMaker
from ..dataset.representatives import content_keys, representatives
from ..dataset.sample import Sample
from ..errors import InputError, describe_error
from ..files import write_file
from ..stats.arrays import Array, quantiles
from ..training.fitted import FittedModel
from ..training.preprocessing import positive_probability
from .synthetic import synthetic_rows

ROWS, CANDIDATES, REAL_ROWS = 100, 600, 2000
# With this many groups, they are taken to be people.
FEWEST_PEOPLE = 50
FILE = Path("inputs", "background.json")


@dataclass(frozen=True)
class Background:
    """Typed rows that are spread as the training rows are, and the share of all rows that each stands for."""

    values: pd.DataFrame
    shares: Array

    @classmethod
    def of(cls, train: Sample, make_features: FeatureMaker, models: Sequence[FittedModel]) -> "Background":
        """Made-up rows that the best model scores as it does the training rows, so that `base` is their mean."""
        best = max(models, key=lambda model: -np.inf if model.cv_score is None else model.cv_score)

        def score(values: pd.DataFrame) -> Array:
            return positive_probability(best.estimator, make_features(values))

        values = train.values[[column.name for column in make_features.columns]]
        people, weights = _one_row_for_each_person(train, values)
        spread_over = train.actual if best.out_of_fold is None else best.out_of_fold
        rows, shares = representatives(values.iloc[people], spread_over[people], weights, REAL_ROWS)
        real = values.iloc[people[rows]].reset_index(drop=True)
        scores = score(real).round(10)
        made = synthetic_rows(real, scores, shares, CANDIDATES)
        count = min(ROWS, len(made))
        wanted = quantiles(scores, (np.arange(count) + 0.5) / count, shares)
        try:
            chosen = linear_sum_assignment((wanted[:, None] - score(made).round(10)) ** 2)[1]
        except Exception:
            # A model of the user's may refuse mixed rows. Asking for reasons then says so.
            chosen = np.linspace(0, len(made) - 1, count).astype(int)
        return cls(made.iloc[chosen].reset_index(drop=True), np.full(count, 1 / count))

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
                f"Reasons need background rows, and the run {run_folder.name} has none: "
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


def _one_row_for_each_person(train: Sample, values: pd.DataFrame) -> tuple[Array, Array | None]:
    """The positions of the rows to learn from, and their weights. Ten rows of one person are not ten people."""
    if train.groups is None or train.sampling.units < FEWEST_PEOPLE:
        return np.arange(len(train)), train.weights
    first = pd.Series(content_keys(values)).groupby(train.groups).idxmin().to_numpy()
    return first, np.bincount(train.groups, train.weights).astype(float)
