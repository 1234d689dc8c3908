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
from .fits import sample_key
from .fitted import FittedModel
from .logit_sum import LogitSum, fit_logit_sum, logit_floor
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
    floor, forward = logit_floor(rows.sampling.mean(rows.actual)), rows.times is not None

    def fitted_to(some: Sequence[Fold]) -> LogitSum:
        chosen = np.concatenate([np.empty(0, dtype=int), *(fold.held_out for fold in some)])
        weights = None if rows.weights is None else rows.weights[chosen]
        return fit_logit_sum({name: own[chosen] for name, own in scores.items()}, rows.actual[chosen], weights, floor)

    logit_sum = fitted_to(folds)
    by_fold = [fitted_to([*folds[:k], *([] if forward else folds[k + 1 :])]) for k in range(len(folds))]
    out_of_fold, fold_fits = np.full(len(rows), np.nan), []
    for number, (fold, own) in enumerate(zip(folds, by_fold, strict=True)):
        out_of_fold[fold.held_out] = own({name: found[fold.held_out] for name, found in scores.items()})
        fits = {name: model.fold_fits[number] for name, model in members.items()}
        probe_scores = own({name: fit.probe_scores for name, fit in fits.items()})
        fold_fits.append(FoldFit(fold.held_out, next(iter(fits.values())).probe_rows, probe_scores))
    try:
        estimator = logit_sum.as_classifier({name: model.estimator for name, model in members.items()}, rows)
        if scorer.predictions_only:
            fold_scores = [_replayed(scorer, rows, fold, out_of_fold) for fold in folds]
        else:
            fold_scores = _scores_of_refits(members, by_fold, rows, folds, scorer, pool)
    except Exception as error:
        return Failure(describe_error(error))
    return FittedModel(
        name=spec.name,
        estimator=estimator,
        baseline=spec.baseline,
        key=joined_keys(cache_key(logit_sum), *(model.key for model in members.values())),
        out_of_fold=out_of_fold,
        fold_fits=fold_fits,
        fold_scores=fold_scores,
        cv_score=float(np.mean(fold_scores)),
        logit_sum=logit_sum,
        members={name: members[name] for name in logit_sum.used},
    )


def _replayed(scorer: Scorer, rows: Sample, fold: Fold, out_of_fold: Array) -> float:
    return scorer.score_probabilities(out_of_fold[fold.held_out], rows.without_columns().take(fold.held_out))


def _scores_of_refits(
    members: Mapping[str, FittedModel],
    sums_by_fold: Sequence[LogitSum],
    rows: Sample,
    folds: Sequence[Fold],
    scorer: Scorer,
    pool: Pool,
) -> list[float]:
    """A scorer that is any function of (estimator, X, y) needs each fold's blend itself, not just its scores."""
    rows, tasks = rows.for_fitting(), []
    content = sample_key(rows)
    for number, (fold, logit_sum) in enumerate(zip(folds, sums_by_fold, strict=True), start=1):
        fit_rows, held_out = (Shared(partial(rows.take, side)) for side in (fold.fit, fold.held_out))
        winners = [search.winner for name in logit_sum.used if (search := members[name].search)]
        fits = [Shared(winner.fold_fit_task(fit_rows)) for winner in winners]
        fit_keys = [winner.spec.keys[winner.number] for winner in winners]
        key = joined_keys(cache_key("blend", logit_sum, fold), *fit_keys, content, scorer.key)
        tasks.append(Task(f"the blend, fold {number}", _score, (logit_sum, scorer, held_out, *fits), key))
    results = pool.run("Scoring the blend", tasks, fits=True)
    if failures := [found for found in results if isinstance(found, Failure)]:
        raise ValueError(failures[0].reason)
    return results


def _score(logit_sum: LogitSum, scorer: Scorer, held_out: Sample, *fits: Any) -> float:
    return scorer.score(logit_sum.as_classifier(dict(zip(logit_sum.used, fits, strict=True)), held_out), held_out)
