"""The loss of refits on resampled training rows, split in two. High variance calls for more rows or a simpler
model. Bias includes the noise that no model removes.

With p a refit's probability and m the mean over refits, the Brier score splits into (m − y)² + (p − m)². The 0-1
split takes the refits' majority class for m, and does not add up (Domingos 2000).
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..dataset.sample import Sample
from ..dataset.split import has_both_classes
from ..execution.cache import joined_keys
from ..execution.pool import Task
from ..phrases import number, percent
from ..project.settings import Settings
from ..stats.arrays import Array, ratio
from ..training.fits import FoldRows, SharedFold, sample_key
from ..training.fitted import FittedModel
from .common import drawing
from .common.case import NO_ESTIMATOR, Case
from .common.definition import DiagnosticResult, Facts, with_headline
from .common.running import scores_task

TITLE = "Bias and variance"
GUIDES = True


def plan_tasks(case: Case) -> dict[int, Task] | str:
    """A refit for each round, on the last fold of the training rows. A blend keeps its weights."""
    holdout = case.setup.holdout
    if case.model is None:
        return NO_ESTIMATOR
    if not case.setup.are_training_rows:
        return "it needs the training rows"
    if __name__ not in holdout.shared:
        holdout.shared.setdefault(__name__, _bootstrap_folds(*_last_fold(case), case.settings))
    return {
        draw: scores_task(case.model, partial(_refit_task, fold), fold.label, holdout.shared)
        for draw, fold in enumerate(holdout.shared[__name__])
    }


def _last_fold(case: Case) -> tuple[Sample, Sample]:
    train, fold = case.setup.holdout.train, case.setup.holdout.folds[-1]
    assert train is not None
    train = train.for_fitting(with_texts=True)
    return train.take(fold.fit), train.take(fold.held_out)


def _refit_task(fold: SharedFold, model: FittedModel) -> Task:
    assert model.candidate is not None
    return model.candidate.as_searched.predict_task(fold)


def compute(case: Case, refits: Mapping[int, Array]) -> DiagnosticResult:
    rounds, most = len(refits), case.settings.evaluation.bias_variance_rows
    train, test = _last_fold(case)
    test = test.at_most(most, case.settings.seed)
    table = split_losses(np.array(list(refits.values())), test.actual, case.cutoff, test.weights).set_index("loss")
    # A few refits lie nearer to their own mean than to the true one, so their spread is too small (Bessel).
    variance = table.at["brier", "variance"] * rounds / (rounds - 1)
    loss = table.at["brier", "expected_loss"]
    table.loc["brier", ["bias", "variance"]] = max(loss - variance, 0), min(variance, loss)
    table = table.assign(rounds=rounds, training_rows=min(most, len(train)), test_rows=len(test))
    share = float(np.nan_to_num(ratio(min(variance, loss), loss)))
    return with_headline(table, f"Variance between refits makes up {percent(share)} of the Brier score")


def split_losses(scores: Array, actual: Array, cutoff: float, weights: Array | None = None) -> pd.DataFrame:
    """The 0-1 loss and the Brier score, each with its bias and variance. `scores` has a row for each refit."""

    def mean(losses: Array) -> float:
        return float(np.average(losses, weights=None if weights is None else np.broadcast_to(weights, losses.shape)))

    classes = scores >= cutoff
    majority, average = classes.mean(axis=0) > 0.5, scores.mean(axis=0)
    losses = [
        ("0-1", mean(classes != actual), mean(majority != actual), mean(classes != majority)),
        ("brier", mean((scores - actual) ** 2), mean((average - actual) ** 2), mean((scores - average) ** 2)),
    ]
    return pd.DataFrame(losses, columns=["loss", "expected_loss", "bias", "variance"])


def _bootstrap_folds(train: Sample, test: Sample, settings: Settings) -> list[SharedFold]:
    """Bootstrap samples of the training rows, each with the same held-out rows to predict."""
    most, seed = settings.evaluation.bias_variance_rows, settings.seed
    test = test.at_most(most, seed)
    key = joined_keys(sample_key(train), sample_key(test), f"{most} {seed}")

    def make_rows(number: int) -> FoldRows:
        return FoldRows(_draw_rows(train, min(len(train), most), np.random.default_rng([seed, number])), test)

    return [
        SharedFold(
            f"bootstrap sample {number + 1}",
            joined_keys(key, str(number)),
            partial(make_rows, number),
            has_texts=train.texts is not None,
        )
        for number in range(settings.evaluation.bias_variance_rounds)
    ]


def _draw_rows(train: Sample, size: int, rng: np.random.Generator) -> Sample:
    """About `size` rows with replacement, in whole groups where there are any, and with both classes."""
    while True:
        if train.groups is None:
            drawn = rng.integers(0, len(train), size)
        else:
            units = train.sampling.units
            counts = np.bincount(rng.integers(0, units, max(2, units * size // len(train))), minlength=units)
            drawn = np.repeat(np.arange(len(train)), counts[train.groups])
        if has_both_classes(train.actual[drawn]):
            # A row's copies count as a group, or an inner split would part them and so leak.
            groups = drawn if train.groups is None else train.groups[drawn]
            return replace(train.take(drawn), groups=np.unique(groups, return_inverse=True)[1])


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    parts: tuple[tuple[str, str, dict[str, Any]], ...] = (
        ("expected_loss", "Expected loss", {"color": "white", "edgecolor": drawing.INK}),
        ("bias", "Bias and noise", {"color": drawing.GREY, "alpha": 0.5}),
        ("variance", "Variance", {"color": facts["colour"]}),
    )
    for offset, (column, label, style) in enumerate(parts):
        bars = ax.barh(np.arange(2) + (offset - 1) * 0.27, table[column], 0.24, label=label, **style)
        ax.bar_label(bars, [number(value, 4) for value in table[column]], padding=4, fontsize=9.5)
    drawing.label_rows(ax, ["0-1 loss", "Brier score"])
    rounds, training_rows, test_rows = table[["rounds", "training_rows", "test_rows"]].iloc[0]
    ax.set_xlabel(f"Loss over {rounds} refits on {training_rows:,} rows, judged on {test_rows:,}")
    ax.set_xlim(0, 1.18 * table[["expected_loss", "bias", "variance"]].max().max() or 1)
