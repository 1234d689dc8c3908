"""Early stopping: which rows a fit stops on, and how each kind of model is told of them.

Those rows are always set aside from the fit's own, never taken from a held-out fold, whose score they would flatter.
"""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from ..dataset.sample import Sample, take_rows
from ..dataset.split import Fold, choose_test_rows, group_folds, is_usable
from ..stats.arrays import Array
from ..stats.fast_metrics import log_losses
from .preprocessing import library_of, positive_probability

# With early_stopping="auto", scikit-learn's histogram boosting stops early on more rows than this.
AUTO_STOPPING_ROWS = 10_000
STOPPING_SHARE, MOST_STOPPING_ROWS = 0.15, 10_000
# The steps that are taken where the rows are too few to stop on.
STEPS_UNCHECKED = 50
# XGBoost, LightGBM and CatBoost never stop unless one of these is set.
PATIENCE_NAMES = ("early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change", "od_wait")
DEFAULT_PATIENCE = 20


def can_stop_early(model: Any) -> bool:
    return _grows_trees(model) or has_fit_parameter(model, "eval_set") or _runs_epochs(model)


def fit_until_no_gain(model: Any, rows: Sample, seed: int) -> Any:
    """Fit on most of the rows until the loss on the others stops falling, and return the fitted model.

    Those others are the latest rows, or whole groups, or a stratified sample, just as test rows are.
    """
    stop_on = choose_test_rows(rows, min(STOPPING_SHARE, MOST_STOPPING_ROWS / len(rows)), seed)
    fold = Fold(np.flatnonzero(~stop_on), np.flatnonzero(stop_on))
    if not is_usable(fold, rows.actual):
        fold = Fold(np.arange(len(rows)), np.arange(len(rows)))
        for name in ("max_iter", "n_estimators", "iterations"):
            if steps := model.get_params().get(name):
                model.set_params(**{name: min(steps, STEPS_UNCHECKED)})
    if _grows_trees(model):
        return fit_trees(model, rows, fold)
    if has_fit_parameter(model, "eval_set"):
        return _fit_with_eval_set(model, rows, fold)
    return _fit_epochs(model, rows, fold)


def own_stopping_fold(model: Any, rows: Sample, seed: int) -> Fold | None:
    """Whole groups to stop early on, for a model that would otherwise pick single rows for that itself."""
    if rows.groups is None or not has_fit_parameter(model, "X_val"):
        return None
    stops, share = getattr(model, "early_stopping", False), getattr(model, "validation_fraction", None)
    if share is None or not (len(rows) > AUTO_STOPPING_ROWS if stops == "auto" else stops):
        return None
    count = max(2, round(1 / share if share < 1 else len(rows) / share))
    return next((f for f in group_folds(rows.actual, rows.groups, count, seed) if is_usable(f, rows.actual)), None)


def fit_trees(model: Any, rows: Sample, fold: Fold) -> Any:
    """Fit scikit-learn's histogram boosting, which stops on the fold's held-out rows."""
    features, actual, weights = _part(rows, fold.held_out)
    model.set_params(early_stopping=True)
    return model.fit(*_part(rows, fold.fit), X_val=features, y_val=actual, sample_weight_val=weights)


def best_trees(model: Any) -> int | None:
    """How many trees gave boosting its best score, if it stopped early."""
    if not (_grows_trees(model) and model.do_early_stopping_ and len(model.validation_score_)):
        return None
    return max(1, int(np.argmax(model.validation_score_)))


def trees_for_all_rows(trees: Sequence[int], fitted_rows: Sequence[int], rows: int) -> dict[str, Any]:
    """The parameters with which boosting needs no rows to stop on: the folds' mean number of trees, scaled up.

    More rows bear more trees. The square root is a middle way between no allowance and one in proportion.
    """
    learnt_from = np.array(fitted_rows) - np.minimum(STOPPING_SHARE * np.array(fitted_rows), MOST_STOPPING_ROWS)
    scaled = np.average(np.array(trees) * np.sqrt(rows / learnt_from), weights=learnt_from)
    return {"model__early_stopping": False, "model__max_iter": int(np.ceil(scaled))}


def stopping_as_on(rows: int, pipeline: Pipeline) -> dict[str, bool]:
    """The parameters that make each early_stopping="auto" do as it would on this many rows."""
    return {
        f"{key}__early_stopping": rows > AUTO_STOPPING_ROWS
        for key, part in pipeline.get_params().items()
        if _grows_trees(part) and part.early_stopping == "auto"
    }


def trees_grown(pipeline: Any) -> dict[str, int]:
    """The true `max_iter` of each fitted part that stopped early."""
    parts = pipeline.get_params() if isinstance(pipeline, Pipeline) else {}
    return {
        f"{key}__max_iter": int(part.n_iter_)
        for key, part in parts.items()
        if _grows_trees(part) and getattr(part, "do_early_stopping_", False)
    }


def _grows_trees(model: Any) -> bool:
    return isinstance(model, HistGradientBoostingClassifier)


def _runs_epochs(model: Any) -> bool:
    return all(hasattr(model, name) for name in ("partial_fit", "max_iter", "n_iter_no_change", "tol"))


def _part(rows: Sample, positions: Array) -> tuple[Any, Array, Array | None]:
    weights = None if rows.weights is None else rows.weights[positions]
    return take_rows(rows.features, positions), rows.actual[positions], weights


def _fit_with_eval_set(model: Any, rows: Sample, fold: Fold) -> Any:
    """XGBoost, LightGBM and CatBoost stop by their own early_stopping_rounds."""
    if library_of(model) and not any(model.get_params().get(name) for name in PATIENCE_NAMES):
        model.set_params(early_stopping_rounds=DEFAULT_PATIENCE)
    features, actual, weights = _part(rows, fold.fit)
    stop_features, stop_actual, stop_weights = _part(rows, fold.held_out)
    options: dict[str, Any] = {"verbose": False} if has_fit_parameter(model, "verbose") else {}
    if stop_weights is not None:
        names = [name for name in ("sample_weight_eval_set", "eval_sample_weight") if has_fit_parameter(model, name)]
        if not names:
            raise ValueError('it takes no weights for the rows that it stops on. Remove "stop_early" from its entry')
        options |= {"sample_weight": weights, names[0]: [stop_weights]}
    if has_fit_parameter(model, "eval_X"):
        options |= {"eval_X": stop_features, "eval_y": stop_actual}
    else:
        options["eval_set"] = [(stop_features, stop_actual)]
    model.fit(features, actual, **options)
    return model


def _fit_epochs(model: Any, rows: Sample, fold: Fold) -> Any:
    """The model as it was after its best epoch. Its own early stopping would go by accuracy, not by log loss."""
    features, actual, weights = _part(rows, fold.fit)
    stop_features, stop_actual, stop_weights = _part(rows, fold.held_out)
    options = {} if weights is None else {"sample_weight": weights}
    model.set_params(early_stopping=False)
    best, best_loss, best_epoch = model, np.inf, 0
    for epoch in range(model.max_iter):
        model.partial_fit(features, actual, classes=[0, 1], **options)
        losses = log_losses(stop_actual, positive_probability(model, stop_features))
        if (loss := float(np.average(losses, weights=stop_weights))) < best_loss - (model.tol or 0):
            best, best_loss, best_epoch = copy.deepcopy(model), loss, epoch
        elif epoch - best_epoch >= model.n_iter_no_change:
            break
    return best
