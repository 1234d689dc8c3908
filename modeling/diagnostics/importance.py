"""How much worse the score gets when one column is shuffled. It shows what the model leans on, not what causes
the outcome; related columns share their credit.

This is permutation importance (Breiman 2001), over the user's own columns. Each fit is judged on rows that it left out.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn import config_context

from ..dataset.features import FeatureMaker
from ..dataset.sample import Sample
from ..execution.cache import cache_key, joined_keys
from ..execution.pool import Shared, Task
from ..phrases import joined, metric_title
from ..stats.arrays import ROUNDING, Array
from ..training.fits import sample_key
from ..training.fitted import FittedModel
from ..training.preprocessing import output_sources, positive_probability
from ..training.scoring import Scorer
from .common import drawing
from .common.case import NO_ESTIMATOR, Case
from .common.definition import DiagnosticResult, Facts, with_headline
from .common.running import scores_task

TITLE = "Permutation importance"
GUIDES = True
SHOWN = 12
# On a wide table the repeats are cut, down to one, to stay near this many shuffles.
MOST_SHUFFLES = 1000
ENOUGH_SHUFFLED_ROWS = 5000
COLUMNS_PER_TASK = 10


# Each of the user's columns, and the features that it becomes.
Columns = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class Shuffling:
    """The rows to shuffle, and how.

    Attributes:
        make_features: Set if some features are derived, and so must follow the columns that they come from.
    """

    rows: Sample
    scorer: Scorer
    repeats: int
    seed: int
    make_features: FeatureMaker | None

    @property
    def orders(self) -> list[Array]:
        return [np.random.default_rng([self.seed, n]).permutation(len(self.rows)) for n in range(self.repeats)]


@dataclass(frozen=True)
class Drops:
    """How far the scorer fell each time that one column was shuffled."""

    column: str
    drops: Array
    rows: int


@dataclass(frozen=True)
class ShuffledOutputs:
    """The preprocessed rows as they were, and the new ones that shuffling a column makes, each only once.

    Attributes:
        places: For each repeat and row, its place among those two stacked.
    """

    before: Array
    new: Array
    places: Array


def plan_tasks(case: Case) -> dict[tuple[int, int], Task] | str:
    """A task for each of the case's fits and every few columns."""
    scorer, columns = case.setup.scorer, case.setup.columns
    if not case.fits or scorer is None:
        return NO_ESTIMATOR
    if case.weights is not None and not scorer.takes_weights:
        return "the rows have weights, and CV_SCORER takes no sample_weight"
    fits, repeats, seed = len(case.fits), _repeats(case), case.settings.seed
    most_rows = case.settings.evaluation.importance_rows // fits
    names = list(columns)
    per_task = fits * max(COLUMNS_PER_TASK, len(columns) // 20)
    maker = case.setup.make_features if case.setup.make_features and case.setup.make_features.derived else None
    underived, label = maker is None, f"importance for {case.name}"
    tasks = {}
    for fit, (model, holdout) in enumerate(case.fits):
        rows = (holdout.test if maker else holdout.test.for_fitting()).at_most(most_rows, seed)
        shuffling = Shared(partial(Shuffling, rows, scorer, repeats, seed, maker))
        fit_key = joined_keys(sample_key(rows), cache_key(maker and (maker, rows.values), dict(columns), repeats, seed))
        for start in range(0, len(names), per_task):
            some = {name: columns[name] for name in names[start : start + per_task]}
            key = joined_keys(fit_key, str(start))
            if scorer.probabilities_only:
                plan = partial(_predict_task, shuffling, some, key, underived)
                predicting = scores_task(model, plan, f"shuffles from {start}", holdout.shared)
                task = Task(label, _score_predictions, (shuffling, some, Shared(replace(predicting, key=None))))
            else:
                arguments = (shuffling, some, model.estimator, underived and _is_built_in(model))
                task = Task(label, _score_estimator, arguments)
            tasks[fit, start] = replace(task, key=joined_keys("shuffle", model.key, key, scorer.key))
    return tasks


def _repeats(case: Case) -> int:
    """How often each fit has each column shuffled."""
    in_all = max(1, min(case.settings.evaluation.importance_repeats, MOST_SHUFFLES // len(case.setup.columns)))
    # The folds share out the shuffles, unless the rows are so few that each needs more.
    for_each_fit = max(in_all / len(case.fits), ENOUGH_SHUFFLED_ROWS / len(case.actual))
    return min(in_all, math.ceil(for_each_fit))


def compute(case: Case, results: Mapping[tuple[int, int], list[Drops]]) -> DiagnosticResult:
    by_column: dict[str, list[Drops]] = defaultdict(list)
    for found in chain.from_iterable(results.values()):
        by_column[found.column].append(found)
    rows = []
    for column, fits in by_column.items():
        drops = np.concatenate([fit.drops for fit in fits])
        rows.append((column, drops.mean(), drops.min(), drops.max(), len(drops), sum(fit.rows for fit in fits)))
    table = pd.DataFrame(rows, columns=["column", "importance", "least", "most", "repeats", "rows"])
    table = table.sort_values("importance", ascending=False, kind="stable")
    leaned_on = list(table["column"][table["importance"] > ROUNDING].head(3))
    headline = (
        f"The model leans most on {joined(leaned_on)}" if leaned_on else "Shuffling a column never hurts this model"
    )
    by_fit = {column: [fit.drops.mean() for fit in fits] for column, fits in by_column.items()}
    return with_headline(table, headline, scorer=case.setup.scorer and case.setup.scorer.title, by_fit=by_fit)


def _is_built_in(model: FittedModel) -> bool:
    return model.candidate is not None and model.candidate.spec.built_in


def _predict_task(shuffling: Shared, columns: Columns, key: str | None, underived: bool, model: FittedModel) -> Task:
    arguments = (shuffling, columns, model.estimator, underived and _is_built_in(model))
    return Task(f"importance for {model.name}", _predict, arguments, joined_keys("shuffled", model.key, key))


def _predict(shuffling: Shuffling, columns: Columns, estimator: Any, built_in: bool) -> Array:
    """The probabilities of the rows as they are, and then after each shuffle of each column, a row for each."""
    with config_context(skip_parameter_validation=True):
        found = [positive_probability(estimator, shuffling.rows.features)]
        if built_in:
            for shuffles in _distinct_shuffles(shuffling, columns, estimator["preprocessing"]):
                new = positive_probability(estimator["model"], shuffles.new) if len(shuffles.new) else np.empty(0)
                found += list(np.append(found[0], new)[shuffles.places])
        else:
            found += [positive_probability(estimator, features) for features in _shuffled(shuffling, columns)]
    return np.array(found)


def _score_predictions(shuffling: Shuffling, columns: Columns, predictions: Array) -> list[Drops]:
    scores = [shuffling.scorer.score_response(own, shuffling.rows) for own in predictions]
    return _drops(shuffling, columns, scores)


def _score_estimator(shuffling: Shuffling, columns: Columns, estimator: Any, built_in: bool) -> list[Drops]:
    """For a scorer that needs more of the model than its probabilities."""
    rows, scorer = shuffling.rows, shuffling.scorer
    with config_context(skip_parameter_validation=True):
        scores, inputs = [scorer.score(estimator, rows)], _shuffled(shuffling, columns)
        if built_in and scorer.predictions_only:
            by_column = _distinct_shuffles(shuffling, columns, estimator["preprocessing"])
            inputs = (np.vstack([own.before, own.new])[places] for own in by_column for places in own.places)
            estimator = estimator["model"]
        scores += [scorer.score(estimator, replace(rows, features=features)) for features in inputs]
    return _drops(shuffling, columns, scores)


def _drops(shuffling: Shuffling, columns: Columns, scores: Sequence[float]) -> list[Drops]:
    whole, *shuffled = scores
    drops = whole - np.reshape(shuffled, (len(columns), shuffling.repeats))
    return [Drops(name, own, len(shuffling.rows)) for name, own in zip(columns, drops, strict=True)]


def _shuffled(shuffling: Shuffling, columns: Columns) -> Iterator[Any]:
    """The features after each shuffle of each column."""
    rows, maker, orders = shuffling.rows, shuffling.make_features, shuffling.orders
    table = rows.values if maker else rows.features
    for column, features in columns.items():
        for order in orders:
            shuffled = table.copy(deep=False)
            for name in [column] if maker else features:
                shuffled[name] = table[name].array.take(order)
            yield maker(shuffled) if maker else shuffled


def _distinct_shuffles(shuffling: Shuffling, columns: Columns, preprocessing: Any) -> Iterator[ShuffledOutputs]:
    """Our preprocessing treats each column alone, so shuffling its output is the same, and far faster.

    In a column of few values, most shuffles give a row its own value or one that it has been given already.
    """
    sources, orders = output_sources(preprocessing), np.array(shuffling.orders)
    before = preprocessing.transform(shuffling.rows.features)
    rows = np.broadcast_to(np.arange(len(before)), orders.shape)
    for features in columns.values():
        positions = np.flatnonzero(np.isin(sources, np.array(features, dtype=object)))
        values, value_of_row = np.unique(before[:, positions], axis=0, return_inverse=True)
        changed = value_of_row[orders] != value_of_row
        pairs = np.ravel_multi_index((rows[changed], value_of_row[orders][changed]), (len(before), len(values)))
        distinct, place_of_pair = np.unique(pairs, return_inverse=True)
        row, value = np.unravel_index(distinct, (len(before), len(values)))
        new, places = before[row], rows.copy()
        new[:, positions] = values[value]
        places[changed] = len(before) + place_of_pair
        yield ShuffledOutputs(before, new, places)


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    top = table.head(SHOWN)
    ax.barh(
        range(len(top)),
        top["importance"],
        0.65,
        color=facts["colour"],
        alpha=0.75,
        label=f"Mean on {top['rows'].iloc[0]:,} rows",
    )
    ax.hlines(
        range(len(top)),
        top["least"],
        top["most"],
        color=drawing.INK,
        linewidth=1.2,
        label=f"Range over {top['repeats'].iloc[0]} shuffles",
    )
    ax.axvline(0, color=drawing.MUTED, linewidth=1)
    drawing.label_rows(ax, [drawing.short(name) for name in top["column"]], 0.24)
    ax.set_xlabel(f"Worsening of {metric_title(facts['scorer'])} when shuffled")
    ax.locator_params(axis="x", nbins=5)
    if top[["least", "most"]].abs().max(axis=None) <= ROUNDING:
        ax.set_xlim(-0.01, 0.01)
