"""The blend: a weighted sum of other models' logits, fitted to their out-of-fold scores."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..dataset.sample import Sample
from ..dataset.split import Fold
from ..errors import describe_error
from ..execution.cache import cache_key, joined_keys
from ..execution.pool import Failure, Pool, Shared, Task
from ..stats.arrays import Array
from .fitted import FittedModel
from .logit_sum import LogitSum, fit_logit_sum, logit_floor, one_of_each_class
from .scoring import Scorer
from .search import FoldFit
from .specs import BlendSpec


def train_blend(
    spec: BlendSpec,
    models: Mapping[str, FittedModel | Failure],
    rows: Sample,
    folds: Sequence[Fold],
    scorer: Scorer,
    pool: Pool,
) -> FittedModel | Failure:
    """Blend those of the spec's members that did not fail.

    Each fold is scored with weights that were fitted to the other folds or, in a forward split, to the earlier ones.
    """
    members = {name: model for name in spec.members if isinstance(model := models[name], FittedModel)}
    if not members:
        return Failure("every model that it blends failed")
    scores = {name: np.asarray(model.out_of_fold) for name, model in members.items()}
    floor = logit_floor(rows.sampling.mean(rows.actual))

    def fitted_to(some: Sequence[Fold]) -> LogitSum:
        chosen = np.concatenate([np.empty(0, dtype=int), *(fold.held_out for fold in some)])
        weights = None if rows.weights is None else rows.weights[chosen]
        return fit_logit_sum({name: own[chosen] for name, own in scores.items()}, rows.actual[chosen], weights, floor)

    logit_sum = fitted_to(folds)
    if rows.times is None:
        by_fold = [fitted_to([*folds[:number], *folds[number + 1 :]]) for number in range(len(folds))]
    else:
        by_fold = [fitted_to(folds[:number]) for number in range(len(folds))]
    out_of_fold, fold_fits = np.full(len(rows), np.nan), []
    for number, (fold, own) in enumerate(zip(folds, by_fold, strict=True)):
        out_of_fold[fold.held_out] = own({name: found[fold.held_out] for name, found in scores.items()})
        fits = {name: model.fold_fits[number] for name, model in members.items()}
        probe_scores = own({name: fit.probe_scores for name, fit in fits.items()})
        fold_fits.append(FoldFit(fold.held_out, next(iter(fits.values())).probe_rows, probe_scores))
    one_of_each = Shared(partial(rows.for_fitting().take, one_of_each_class(rows)))
    in_folds = [_in_fold(spec.name, own, members, number, one_of_each) for number, own in enumerate(by_fold)]
    try:
        estimator = logit_sum.as_classifier({name: model.estimator for name, model in members.items()}, rows)
        if scorer.predictions_only:
            fold_scores = [_score_of_fold(scorer, rows, fold, out_of_fold) for fold in folds]
        else:
            fold_scores = _scores_of_estimators(in_folds, rows, folds, scorer, pool)
    except Exception as error:
        return Failure(describe_error(error))
    return FittedModel(
        name=spec.name,
        estimator=estimator,
        baseline=spec.baseline,
        key=joined_keys(cache_key(logit_sum), *(model.key for model in members.values())),
        out_of_fold=out_of_fold,
        fold_fits=fold_fits,
        in_folds=in_folds,
        fold_scores=fold_scores,
        cv_score=float(np.mean(fold_scores)),
        logit_sum=logit_sum,
        members={name: members[name] for name in logit_sum.used},
    )


def _score_of_fold(scorer: Scorer, rows: Sample, fold: Fold, out_of_fold: Array) -> float:
    return scorer.score_probabilities(out_of_fold[fold.held_out], rows.without_columns().take(fold.held_out))


def _in_fold(
    name: str, logit_sum: LogitSum, members: Mapping[str, FittedModel], number: int, rows: Shared
) -> FittedModel:
    """The blend of its members' fits in one fold."""
    used = {member: members[member].in_folds[number] for member in logit_sum.used}
    arguments = (logit_sum, rows, *(member.estimator for member in used.values()))
    estimator = Shared(Task(f"{name}, fold {number + 1}", _as_classifier, arguments))
    key = joined_keys(cache_key(logit_sum), *(member.key for member in used.values()))
    return FittedModel(name=name, estimator=estimator, key=key, logit_sum=logit_sum, members=used)


def _as_classifier(logit_sum: LogitSum, rows: Sample, *members: Any) -> Any:
    return logit_sum.as_classifier(dict(zip(logit_sum.used, members, strict=True)), rows)


def _scores_of_estimators(
    in_folds: Sequence[FittedModel], rows: Sample, folds: Sequence[Fold], scorer: Scorer, pool: Pool
) -> list[float]:
    """A scorer that is any function of (estimator, X, y) needs each fold's blend itself, not just its scores."""
    tasks = [
        Task(
            f"{model.name}, fold {number}",
            scorer.score,
            (model.estimator, Shared(partial(rows.for_fitting().take, fold.held_out))),
            joined_keys("blend", model.key, scorer.key),
        )
        for number, (model, fold) in enumerate(zip(in_folds, folds, strict=True), start=1)
    ]
    results = pool.run("Scoring the blend", tasks, fits=True)
    if failures := [found for found in results if isinstance(found, Failure)]:
        raise ValueError(failures[0].reason)
    return results
