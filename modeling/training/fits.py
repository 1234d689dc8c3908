"""Fit candidates on parts of the rows, with each part's preprocessing fitted once for all of them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from ..execution.fingerprint import fingerprint
from ..execution.pool import Shared, Task
from ..stats.arrays import Array
from ..stats.weighted import known_row_values
from .preprocessing import configured, positive_probability
from .scoring import Replay, Scorer
from .specs import Entry

# The features and classes to fit on, then the features and classes held out.
PartRows = tuple[pd.DataFrame, Array, pd.DataFrame, Array]


@dataclass(frozen=True)
class Fit:
    score: float
    probabilities: Array
    seconds: float


@dataclass
class Part:
    """Rows to fit on and rows to predict, such as a fold. `key` stands for their content."""

    label: str
    key: str
    rows: Shared
    _prepared: dict[str, Shared] = field(default_factory=dict)

    @classmethod
    def of(cls, label: str, key: str, rows: Callable[[], PartRows]) -> "Part":
        return cls(label, key, Shared(rows))

    def prepared(self, plan: "Plan") -> Shared | None:
        if not plan.entry.shares_preprocessing:
            return None
        recipe = Task(f"preprocessing of {self.label}", _prepare, (plan.entry.pipeline, plan.seed, self.rows))
        return self._prepared.setdefault(plan.preprocessing_key, Shared(recipe))


@dataclass(frozen=True)
class Plan:
    """An entry with all that its fits depend on, other than their rows."""

    entry: Entry
    scorer: Scorer
    seed: int
    key: str
    preprocessing_key: str

    @classmethod
    def of(cls, entry: Entry, scorer: Scorer, seed: int) -> "Plan":
        key = fingerprint(entry.pipeline, entry.grids, entry.candidates, scorer.function, seed)
        return cls(entry, scorer, seed, key, fingerprint(entry.pipeline["preprocessing"]))

    def fit_task(self, candidate: int, part: Part, *, scored: bool = True, cost: float = 0) -> Task:
        prepared = part.prepared(self)
        scorer = (self.scorer.function, self.scorer.predictions_only) if scored else None
        # With its preprocessing done, a fit needs the original rows only if the scorer might read them.
        rows = None if prepared and (self.scorer.predictions_only or not scored) else part.rows
        arguments = (self.entry.pipeline, self.entry.candidates[candidate], self.seed, scorer, rows, prepared)
        label = f"{self.entry.name}, candidate {candidate + 1}, {part.label}"
        return Task(label, _fit, arguments, f"fit {self.key} {candidate} {part.key}", cost)

    def refit_task(self, candidate: int, rows: Shared, rows_key: str, cost: float) -> Task:
        arguments = (self.entry.pipeline, self.entry.candidates[candidate], self.seed, rows)
        return Task(f"{self.entry.name}, refit", _refit, arguments, f"refit {self.key} {candidate} {rows_key}", cost)


def apply_scorer(scorer: Any, model: Any, features: Any, actual: Array, probabilities: Array | None = None) -> float:
    """The scorer's value. Given the model's `probabilities`, it spares a second prediction where it can."""
    if getattr(scorer, "_response_method", None) != "predict_proba":
        score = float(scorer(model, features, actual))
    else:
        probabilities = positive_probability(model, features) if probabilities is None else probabilities
        row_values = None if scorer._kwargs else known_row_values(scorer._score_func)
        score = float(
            scorer._sign * row_values(actual, probabilities).mean()
            if row_values
            else scorer(Replay(), probabilities, actual)
        )
    if not np.isfinite(score):
        raise ValueError(f"CV_SCORER returned {score}")
    return score


def _prepare(pipeline: Pipeline, seed: int, rows: PartRows) -> tuple[Any, PartRows]:
    features, actual, held_out, held_out_actual = rows
    preprocessing = configured(clone(pipeline).set_params(model="passthrough"), {}, seed)["preprocessing"]
    transformed = Pipeline([("preprocessing", preprocessing)]).fit_transform(features, actual)
    return preprocessing, (transformed, actual, preprocessing.transform(held_out), held_out_actual)


def _fit(
    pipeline: Pipeline,
    parameters: dict[str, Any],
    seed: int,
    scorer: tuple[Any, bool] | None,
    rows: PartRows,
    prepared: tuple[Any, PartRows] | None,
) -> Fit:
    start = time.perf_counter()
    features, actual, held_out, held_out_actual = prepared[1] if prepared else rows
    model = configured(Pipeline([("model", pipeline["model"])]) if prepared else pipeline, parameters, seed)
    probabilities = positive_probability(model.fit(features, actual), held_out)
    score = np.nan
    if scorer:
        function, predictions_only = scorer
        if prepared and not predictions_only:
            model, held_out = Pipeline([("preprocessing", prepared[0]), *model.steps]), rows[2]
        score = apply_scorer(function, model, held_out, held_out_actual, probabilities)
    return Fit(score, probabilities, time.perf_counter() - start)


def _refit(pipeline: Pipeline, parameters: dict[str, Any], seed: int, rows: tuple[pd.DataFrame, Array]) -> Pipeline:
    return configured(pipeline, parameters, seed).fit(*rows)
