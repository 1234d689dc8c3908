"""The made-up rows that every explained row is set against. They are spread as the real ones are, and are nobody's.

Each column in turn is drawn from the real rows that resemble the made-up row so far, as a tree finds them (Reiter
2005). A leaf holds at least ten people, so that every cell may be any one of theirs.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.tree import DecisionTreeRegressor

from ..dataset.bins import FEWEST_SHOWN_ROWS
from ..dataset.columns import CATEGORY, Column
from ..dataset.features import FeatureMaker
from ..dataset.representatives import content_keys, representatives
from ..dataset.sample import Sample
from ..errors import InputError, describe_error
from ..files import write_file
from ..stats.arrays import Array, quantiles
from ..training.fitted import FittedModel
from ..training.preprocessing import positive_probability

ROWS, CANDIDATES, REAL_ROWS = 100, 600, 2000
# With this many groups, they are taken to be people.
FEWEST_PEOPLE = 50
FILE = Path("inputs", "background.json")
MOST_PREDICTORS = 30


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


def synthetic_rows(real: pd.DataFrame, scores: Array, shares: Array, count: int) -> pd.DataFrame:
    """Up to `count` made-up rows.

    Args:
        real: Distinct typed rows, in an order that does not depend on their table's.
        scores: A model's score for each. Made-up rows start from a score, so that theirs spread alike.
        shares: The share of all rows that each stands for.
        count: How many to make. Those that equal a rare real row by chance are left out.
    """
    rng, names = np.random.default_rng(0), sorted(real.columns)
    known = np.column_stack([pd.Series(scores).rank(), *(_as_ranks(real[name], scores) for name in names)])
    made, columns = np.empty((count, known.shape[1])), {}
    made[:, 0] = quantiles(known[:, 0], (np.arange(count) + 0.5) / count, shares)
    for place, name in enumerate(names, start=1):
        predictors = [0, *range(max(1, place - MOST_PREDICTORS), place)]
        tree = DecisionTreeRegressor(min_samples_leaf=FEWEST_SHOWN_ROWS, random_state=0)
        tree.fit(known[:, predictors], known[:, place], sample_weight=shares)
        donors = _draw(tree.apply(known[:, predictors]), tree.apply(made[:, predictors]), shares, rng)
        made[:, place], columns[name] = known[donors, place], _blurred(real[name]).array.take(donors)
    rows = pd.DataFrame(columns)[real.columns]
    is_somebody = np.isin(content_keys(rows), content_keys(real)[shares < FEWEST_SHOWN_ROWS * shares.min()])
    # In a table of very few kinds of row, every row is some real one, and says nothing of anybody.
    return rows if is_somebody.mean() > 0.9 else rows[~is_somebody].reset_index(drop=True)


def _as_ranks(values: pd.Series, scores: Array) -> Array:
    """A column as numbers that a tree can split. Categories are in the order of their mean scores."""
    if values.dtype == "category":
        values = pd.Series(scores.round(10)).groupby(values.cat.codes.to_numpy()).transform("mean").round(10)
    return np.asarray(values.rank().fillna(0))


def _draw(real_leaves: Array, made_leaves: Array, shares: Array, rng: np.random.Generator) -> Array:
    """For each made-up row, a real one of its leaf, drawn by their shares."""
    order = np.argsort(real_leaves, kind="stable")
    below = np.append(0, shares[order].cumsum())
    first, end = (np.searchsorted(real_leaves[order], made_leaves, side) for side in ("left", "right"))
    drawn = np.searchsorted(below, rng.uniform(below[first], below[end]), side="right") - 1
    return np.asarray(order[drawn.clip(first, end - 1)])


def _blurred(values: pd.Series) -> pd.Series:
    """The numbers, with each that few rows have replaced by the mean of ten such neighbours."""
    if values.dtype == "category":
        return values
    rare = values[values.map(values.value_counts()) < FEWEST_SHOWN_ROWS].sort_values(kind="stable")
    blocks = np.arange(len(rare)) * max(len(rare) // FEWEST_SHOWN_ROWS, 1) // max(len(rare), 1)
    means = rare.groupby(blocks).transform("mean")
    return (means.round() if (rare % 1 == 0).all() else means).reindex(values.index).fillna(values)
