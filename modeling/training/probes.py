"""The two experiments that need a model itself: refits on resampled rows, and shuffled columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context

from ..execution.fingerprint import fingerprint
from ..execution.pool import Shared, Task
from ..project.settings import EvaluationSettings
from ..stats.arrays import Array
from .fits import Part, PartRows, apply_scorer
from .preprocessing import output_sources, positive_probability

# On a wide table the repeats are cut, down to one, to stay near this many shuffles.
MOST_SHUFFLES = 1000
COLUMNS_PER_TASK = 10


@dataclass(frozen=True)
class Refits:
    """Each refit's probabilities (a row each) for some test rows, whose classes are `actual`."""

    probabilities: Array
    actual: Array
    training_rows: int


@dataclass(frozen=True)
class Shuffles:
    """For each column, how far the scorer fell each time that it was shuffled."""

    drops: dict[str, Array]
    scorer: str
    rows: int


def sample_rows(actual: Array, most: int, seed: int) -> Array:
    """Up to about `most` positions, with the classes in proportion and neither left out."""
    rng = np.random.default_rng(seed)
    share = min(1.0, most / len(actual))
    classes = [np.flatnonzero(actual == value) for value in np.unique(actual)]
    return np.sort(np.concatenate([rng.permutation(rows)[: max(1, round(len(rows) * share))] for rows in classes]))


def bootstrap_parts(rows: PartRows, groups: Array | None, settings: EvaluationSettings, seed: int) -> list[Part]:
    """Bootstrap samples of the training rows, or of their groups, each with the same test rows to predict."""
    features, actual, test_features, test_actual = rows
    key = fingerprint(rows, groups, settings.bias_variance_rows, seed)
    size = min(len(actual), settings.bias_variance_rows)

    def draw(number: int) -> PartRows:
        rng = np.random.default_rng([seed, number])
        while True:
            if groups is None:
                sample = rng.integers(0, len(actual), size)
            else:
                units = groups.max() + 1
                counts = np.bincount(rng.integers(0, units, max(2, units * size // len(actual))), minlength=units)
                sample = np.repeat(np.arange(len(actual)), counts[groups])
            if actual[sample].min() != actual[sample].max():
                return (features.iloc[sample].reset_index(drop=True), actual[sample], test_features, test_actual)

    return [
        Part.of(f"bootstrap sample {number + 1}", f"{key} {number}", partial(draw, number))
        for number in range(settings.bias_variance_rounds)
    ]


def shuffle_tasks(
    label: str,
    model: Any,
    model_key: str | None,
    scorer: Any,
    rows: tuple[pd.DataFrame, Array],
    columns: Mapping[str, Sequence[str]],
    repeats: int,
    seed: int,
    *,
    built_in: bool = False,
) -> list[Task]:
    """Tasks that each return some columns' drops. `columns` maps a table's column to its features."""
    repeats = max(1, min(repeats, MOST_SHUFFLES // len(columns)))
    shared = Shared(lambda: (model, *rows))
    key = model_key and fingerprint(model_key, rows, scorer, dict(columns), repeats, seed)
    names, size = list(columns), max(COLUMNS_PER_TASK, len(columns) // 20)
    return [
        Task(
            f"importance for {label}",
            _shuffle_columns,
            (shared, scorer, {name: columns[name] for name in names[start : start + size]}, repeats, seed, built_in),
            key and f"shuffles {key} {start}",
        )
        for start in range(0, len(names), size)
    ]


def _shuffle_columns(
    subject: tuple[Any, pd.DataFrame, Array],
    scorer: Any,
    columns: Mapping[str, Sequence[str]],
    repeats: int,
    seed: int,
    built_in: bool,
) -> dict[str, Array]:
    model, features, actual = subject
    orders = [np.random.default_rng([seed, repeat]).permutation(len(actual)) for repeat in range(repeats)]
    with config_context(skip_parameter_validation=True):
        whole = apply_scorer(scorer, model, features, actual)
        scores = (_shuffle_outputs if built_in else _shuffle_features)(subject, scorer, columns.values(), orders)
        return {name: whole - np.array(found) for name, found in zip(columns, scores, strict=True)}


def _shuffle_features(
    subject: tuple[Any, pd.DataFrame, Array], scorer: Any, columns: Iterable[Sequence[str]], orders: list[Array]
) -> Iterator[list[float]]:
    model, features, actual = subject
    for names in columns:
        copies = [features.copy(deep=False) for _ in orders]
        for shuffled, order in zip(copies, orders, strict=True):
            for name in names:
                shuffled[name] = features[name].array.take(order)
        yield [apply_scorer(scorer, model, shuffled, actual) for shuffled in copies]


def _shuffle_outputs(
    subject: tuple[Any, pd.DataFrame, Array], scorer: Any, columns: Iterable[Sequence[str]], orders: list[Array]
) -> Iterator[list[float]]:
    """Our preprocessing treats each column alone, so shuffling its output is the same, and far faster."""
    pipeline, features, actual = subject
    model, sources = pipeline["model"], output_sources(pipeline["preprocessing"])
    outputs = pipeline["preprocessing"].transform(features)
    # All repeats in one call, since a forest pays for each call once per tree.
    stacked, order = np.tile(outputs, (len(orders), 1)), np.concatenate(orders)
    for names in columns:
        positions = np.flatnonzero(np.isin(sources, np.array(names, dtype=object)))
        original = stacked[:, positions]
        stacked[:, positions] = original[order]
        repeats = zip(
            *(np.split(part, len(orders)) for part in (stacked, positive_probability(model, stacked))), strict=True
        )
        yield [apply_scorer(scorer, model, rows, actual, probabilities) for rows, probabilities in repeats]
        stacked[:, positions] = original
