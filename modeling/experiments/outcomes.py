"""The outcome model: each row's chance under each arm. It takes noise out of every figure, and needs no tuning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ..dataset.sample import Sample
from ..dataset.split import Fold, make_folds
from ..errors import InputError
from ..execution.cache import cache_key, joined_keys
from ..execution.pool import Failure, Pool, Shared, Task
from ..project.settings import Settings
from ..stats.arrays import Array
from ..training.fits import Candidate, FoldRows, SharedFold, sample_key
from ..training.logit_sum import fit_logit_sum, logit_floor
from ..training.preprocessing import positive_probability
from ..training.specs import check_entry

# A straight line and trees, which between them suit most tables.
PLAIN_MODELS = {
    "regression": {"model": LogisticRegression(max_iter=300), "most_rows": 100_000},
    "boosting": {
        "model": HistGradientBoostingClassifier(max_leaf_nodes=8, max_iter=300, n_iter_no_change=10),
        "preprocessing": "native",
        "stop_early": True,
    },
}


@dataclass(frozen=True)
class OutcomeModel:
    """A classifier for each arm, the control first, and the training rows' `chances` out of fold."""

    by_arm: list[Any]
    chances: Array

    def predict(self, features: pd.DataFrame) -> Array:
        return np.column_stack([positive_probability(model, features) for model in self.by_arm])


def fit_outcomes(rows: Sample, arms: Array, settings: Settings, pool: Pool) -> OutcomeModel:
    """Blend the plain models, each of which learns from all the arms at once and is told each row's."""
    count, features = int(arms.max()) + 1, rows.features
    # Any fit that did not see a row will do, so the folds need not run forward in time.
    rows = replace(rows.for_fitting(), features=features.assign(**_marks(arms, count)), times=None, known_at=None)
    folds, key = make_folds(rows, settings), sample_key(rows)

    def under_every_arm(fold: Fold) -> FoldRows:
        copies = rows.take(np.tile(fold.held_out, count))
        marks = _marks(np.repeat(np.arange(count), len(fold.held_out)), count)
        return FoldRows(rows.take(fold.fit), replace(copies, features=copies.features.assign(**marks)))

    shared = [
        SharedFold(f"fold {number}", joined_keys("arms", key, cache_key(fold)), partial(under_every_arm, fold))
        for number, fold in enumerate(folds, start=1)
    ]
    members, chances, everything = {}, {}, Shared(rows.for_fitting)
    for model in plain_candidates("the outcome's", rows, settings):
        name, tasks = model.spec.name, [model.refit_task(everything, key), *map(model.predict_task, shared)]
        members[name], *by_fold = run_all("The outcome", tasks, pool)
        chances[name] = np.empty((len(rows), count))
        for fold, scores in zip(folds, by_fold, strict=True):
            chances[name][fold.held_out] = scores.reshape(count, -1).T
    as_drawn = {name: own[np.arange(len(rows)), arms] for name, own in chances.items()}
    blend = fit_logit_sum(as_drawn, rows.actual, rows.weights, logit_floor(rows.sampling.mean(rows.actual)))
    classifier = blend.as_classifier(members, rows)
    told = [FunctionTransformer(pd.DataFrame.assign, kw_args=_marks(arm, count)) for arm in range(count)]
    return OutcomeModel([make_pipeline(step, classifier) for step in told], blend(chances))


def plain_candidates(purpose: str, rows: Sample, settings: Settings) -> list[Candidate]:
    return [
        Candidate(check_entry(f"{purpose} {name}", entry, rows.features, settings.seed), 0)
        for name, entry in PLAIN_MODELS.items()
    ]


def run_all(label: str, tasks: Sequence[Task], pool: Pool) -> list[Any]:
    """The results of fits that the run cannot do without."""
    results = pool.run(label, tasks, fits=True)
    for task, result in zip(tasks, results, strict=True):
        if isinstance(result, Failure):
            raise InputError(f"A fit that the experiment needs has failed: {task.label}: {result.reason}.")
    return results


def _marks(arms: Any, count: int) -> dict[str, Any]:
    """A column for each arm but the control. No name of the user's starts with a space."""
    return {f" arm {arm}": 1.0 * (arms == arm) for arm in range(1, count)}
