"""How much worse the score gets when one column is shuffled. It shows what the model leans on, not what causes
the outcome; related columns share their credit.

This is permutation importance (Breiman 2001), on the test rows and over the user's own columns.
"""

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

from ..dataset.sample import Sample
from ..execution.fingerprint import fingerprint
from ..execution.pool import Shared, Task
from ..phrases import joined, metric_title
from ..stats.arrays import ROUNDING, Array
from ..training.fits import sample_key
from ..training.preprocessing import output_sources, positive_probability
from ..training.scoring import Scorer
from . import _drawing as drawing
from ._case import NO_ESTIMATOR, Case
from ._form import with_headline

TITLE = "Permutation importance"
SHOWN = 12
# On a wide table the repeats are cut, down to one, to stay near this many shuffles.
MOST_SHUFFLES = 1000
COLUMNS_PER_TASK = 10


@dataclass(frozen=True)
class Experiment:
    """A model and the rows to shuffle. `built_in` says that its preprocessing is ours, and may be done once."""

    estimator: Any
    rows: Sample
    scorer: Scorer
    repeats: int
    seed: int
    built_in: bool


@dataclass(frozen=True)
class Shuffled:
    """How far the scorer fell each time that one column was shuffled."""

    column: str
    drops: Array
    rows: int


def plan_tasks(case: Case) -> dict[tuple[int, int], Task] | str:
    """A task for each of the case's fits and every few columns."""
    scorer, columns = case.setup.scorer, case.setup.columns
    if not case.fits or scorer is None:
        return NO_ESTIMATOR
    if case.weights is not None and not scorer.takes_weights:
        return "the rows have weights, and CV_SCORER takes no sample_weight"
    settings, seed = case.settings.evaluation, case.settings.seed
    repeats = max(1, min(settings.importance_repeats, MOST_SHUFFLES // len(columns)))
    names, size = list(columns), max(COLUMNS_PER_TASK, len(columns) // 20)
    tasks = {}
    for fit, (model, holdout) in enumerate(case.fits):
        rows = holdout.test.for_fitting().at_most(settings.importance_rows, seed)
        built_in = model.candidate is not None and model.candidate.spec.built_in and scorer.predictions_only
        experiment = Shared(partial(Experiment, model.estimator, rows, scorer, repeats, seed, built_in))
        key = model.key and fingerprint(model.key, sample_key(rows), scorer.key, dict(columns), repeats, seed)
        for start in range(0, len(names), size):
            arguments = (experiment, {name: columns[name] for name in names[start : start + size]})
            tasks[fit, start] = Task(
                f"importance for {case.name}", _shuffle, arguments, key and f"shuffle {key} {start}"
            )
    return tasks


def compute(case: Case, results: Mapping[tuple[int, int], list[Shuffled]]) -> pd.DataFrame:
    by_column: dict[str, list[Shuffled]] = defaultdict(list)
    for found in chain.from_iterable(results.values()):
        by_column[found.column].append(found)
    rows = []
    for column, fits in by_column.items():
        drops = np.mean([fit.drops for fit in fits], axis=0)
        rows.append((column, drops.mean(), drops.min(), drops.max(), len(drops), sum(fit.rows for fit in fits)))
    table = pd.DataFrame(rows, columns=["column", "importance", "least", "most", "repeats", "rows"])
    table = table.sort_values("importance", ascending=False, kind="stable")
    leaned_on = list(table["column"][table["importance"] > ROUNDING].head(3))
    headline = (
        f"The model leans most on {joined(leaned_on)}" if leaned_on else "Shuffling a column never hurts this model"
    )
    return with_headline(table, headline, scorer=case.setup.scorer and case.setup.scorer.title)


def _shuffle(experiment: Experiment, columns: Mapping[str, Sequence[Any]]) -> list[Shuffled]:
    rows, seed = experiment.rows, experiment.seed
    orders = [np.random.default_rng([seed, repeat]).permutation(len(rows)) for repeat in range(experiment.repeats)]
    with config_context(skip_parameter_validation=True):
        whole = experiment.scorer.score(experiment.estimator, rows)
        shuffle = _shuffle_outputs if experiment.built_in else _shuffle_features
        scores = shuffle(experiment, list(columns.values()), orders)
        return [Shuffled(name, whole - np.array(found), len(rows)) for name, found in zip(columns, scores, strict=True)]


def _shuffle_features(
    experiment: Experiment, columns: list[Sequence[Any]], orders: list[Array]
) -> Iterator[list[float]]:
    rows = experiment.rows
    for names in columns:
        scores = []
        for order in orders:
            shuffled = rows.features.copy(deep=False)
            for name in names:
                shuffled[name] = rows.features[name].array.take(order)
            scores.append(experiment.scorer.score(experiment.estimator, replace(rows, features=shuffled)))
        yield scores


def _shuffle_outputs(
    experiment: Experiment, columns: list[Sequence[Any]], orders: list[Array]
) -> Iterator[list[float]]:
    """Our preprocessing treats each column alone, so shuffling its output is the same, and far faster."""
    preprocessing, model, rows = experiment.estimator["preprocessing"], experiment.estimator["model"], experiment.rows
    sources = output_sources(preprocessing)
    # All repeats in one call, since a forest pays for each call once per tree.
    stacked, order = np.tile(preprocessing.transform(rows.features), (len(orders), 1)), np.concatenate(orders)
    for names in columns:
        positions = np.flatnonzero(np.isin(sources, np.array(names, dtype=object)))
        original = stacked[:, positions]
        stacked[:, positions] = original[order]
        inputs, outputs = np.split(stacked, len(orders)), np.split(positive_probability(model, stacked), len(orders))
        yield [
            experiment.scorer.score(model, replace(rows, features=features), probabilities)
            for features, probabilities in zip(inputs, outputs, strict=True)
        ]
        stacked[:, positions] = original


def draw(table: pd.DataFrame, ax: Axes) -> None:
    top = table.head(SHOWN)
    ax.barh(
        range(len(top)),
        top["importance"],
        0.65,
        color=table.attrs["colour"],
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
    ax.set_xlabel(f"Worsening of {metric_title(table.attrs['scorer'])} when shuffled")
    ax.locator_params(axis="x", nbins=5)
    if top[["least", "most"]].abs().max(axis=None) <= ROUNDING:
        ax.set_xlim(-0.01, 0.01)
