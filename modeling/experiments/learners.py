"""The T, X and DR learners: checking their entries, and fitting one on some rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

from ..dataset.sample import Sample
from ..dataset.split import has_both_classes
from ..errors import InputError, listing
from ..stats.arrays import Array
from ..training.fits import CandidateFit, FoldRows
from ..training.fitting import FitOptions, at_most, fit_model, fit_preprocessing, weight_parameter
from ..training.model_choice import choose_models
from ..training.preprocessing import configured
from ..training.specs import BLEND_OF, BlendSpec, ModelSpec, is_blend, naming_the_entry, spec_of
from .effect_model import EffectModel
from .shipped import SHIPPED_LEARNERS

LEARNERS, LEARNER = "UPLIFT_TRAINING_DICT", "learner"
T, X, DR = "t", "x", "dr"
# The two baselines: the same effect for everyone, and one in proportion to the chance if left alone.
CONSTANT, RISK = "constant", "risk"
BASELINES = (CONSTANT, RISK)
FOR_CLASSIFIERS = ("stop_early", "average_of")


@dataclass(frozen=True)
class LearnerSpec:
    """A checked entry: its `kind` of learner, and the `model` that this is built on."""

    kind: str
    model: ModelSpec


@dataclass(frozen=True)
class Targets:
    """For each training row: its arm, its chance under each arm, and its doubly robust scores."""

    arms: Array
    chances: Array
    scores: Array

    def take(self, rows: Array) -> "Targets":
        return Targets(self.arms[rows], self.chances[rows], self.scores[rows])


def choose_learners(entries: Any, names: Sequence[str] | None) -> tuple[dict[str, Any], list[str]]:
    """As `choose_models`. The baselines are always trained, so naming them adds nothing."""
    wanted = [name for name in names or () if name not in BASELINES]
    if names and not wanted:
        raise InputError(f"{listing(names)} is always trained, as a baseline. Name a learner from {LEARNERS} too.")
    chosen, notes = choose_models(SHIPPED_LEARNERS if entries is None else entries, wanted, LEARNERS)
    if taken := [name for name in chosen if name.casefold() in BASELINES]:
        raise InputError(f"{LEARNERS} has {listing(taken)}, which is the name of a baseline. Rename it.")
    return chosen, notes


def check_learners(entries: Mapping[str, Any], rows: Sample, seed: int) -> list[LearnerSpec | BlendSpec]:
    specs: list[LearnerSpec | BlendSpec] = []
    for name, entry in entries.items():
        with naming_the_entry(name, LEARNERS):
            if isinstance(entry, Mapping) and entry.get("baseline"):
                raise InputError(f'an experiment has its own baselines, {listing(BASELINES)}. Remove "baseline".')
            specs.append(BlendSpec(name, entry[BLEND_OF], False) if is_blend(entry) else _spec(name, entry, rows, seed))
    return specs


def _spec(name: str, entry: Any, rows: Sample, seed: int) -> LearnerSpec:
    kind = str(entry.get(LEARNER)).lower() if isinstance(entry, Mapping) else None
    if kind not in (T, X, DR):
        raise InputError(
            f'its entry needs a "{LEARNER}": "{T}" with a classifier, or "{X}" or "{DR}" with a regressor.'
        )
    given = {key: value for key, value in entry.items() if key != LEARNER}
    if hasattr(given.get("model"), "fit") and hasattr(given["model"], "predict_proba") != (kind == T):
        needs = "a classifier with predict_proba" if kind == T else "a regressor"
        raise InputError(f'a "{kind}" learner needs {needs}, which {type(given["model"]).__name__} is not.')
    if kind != T and (keys := [key for key in FOR_CLASSIFIERS if given.get(key)]):
        raise InputError(f'"{keys[0]}" is for classifiers, and so only for a "{T}" learner. Remove it.')
    spec = spec_of(name, given, rows.features, seed, classifies=kind == T)
    if rows.weights is not None and not weight_parameter(spec.pipeline["model"]):
        raise InputError("the rows have weights, but its fit takes no sample_weight. Use a model that does.")
    return LearnerSpec(kind, spec)


def predict_held_out(kind: str, candidate: CandidateFit, fold: FoldRows, targets: Targets) -> Array:
    model, own_preprocessing = _fit(kind, candidate, fold, targets)
    return (model if own_preprocessing is None else model.after(own_preprocessing)).predict(fold.held_out.features)


def fit_learner(kind: str, candidate: CandidateFit, fold: FoldRows, targets: Targets) -> EffectModel:
    model, own_preprocessing = _fit(kind, candidate, fold, targets)
    return model.after(fold.preprocessing if own_preprocessing is None else own_preprocessing)


def _fit(kind: str, candidate: CandidateFit, fold: FoldRows, targets: Targets) -> tuple[EffectModel, Any]:
    """The learner of preprocessed rows and, unless the fold has come with one, its fitted preprocessing."""
    seed, options = candidate.seed, candidate.fit_options
    pipeline, rows, preprocessing = configured(candidate.pipeline, candidate.parameters, seed), fold.fit, None
    if size := options.sample_size(pipeline["model"]):
        # The rows are sampled once, for all the arms.
        options = replace(options, most_rows=None)
    if fold.preprocessing is None:
        preprocessing = pipeline["preprocessing"]
        rows = fit_preprocessing(preprocessing, at_most(rows, size, seed), seed)
    learner = {T: _t_learner, X: _x_learner, DR: _dr_learner}[kind]
    return learner(_Fitter(pipeline["model"], rows, seed, options), targets.take(rows.position)), preprocessing


@dataclass(frozen=True)
class _Fitter:
    model: Any
    rows: Sample
    seed: int
    options: FitOptions

    def fit(self, target: Array, among: Array | None = None) -> Any:
        rows = replace(self.rows, actual=target)
        rows = rows if among is None else rows.take(among)
        if hasattr(self.model, "predict_proba") and not has_both_classes(rows.actual):
            return DummyClassifier().fit(rows.features, rows.actual)
        return fit_model(clone(self.model), rows, self.seed, self.options)


def _t_learner(fitter: _Fitter, targets: Targets) -> EffectModel:
    """An arm's chance less the control's, each from a classifier of its own rows."""
    count = targets.scores.shape[1]
    parts = [fitter.fit(fitter.rows.actual, targets.arms == arm) for arm in range(count + 1)]
    return EffectModel(parts, np.vstack([-np.ones(count), np.eye(count)]), np.zeros(count))


def _x_learner(fitter: _Fitter, targets: Targets) -> EffectModel:
    """Regress Y − μ₀ on an arm's rows and μ₁ − Y on the control's (Künzel and others 2019).

    Each is weighted by the other side's share, since its μ is surer the more rows that side has.
    """
    actual, in_control, parts = fitter.rows.actual, targets.arms == 0, []
    for arm in range(1, targets.chances.shape[1]):
        in_arm = targets.arms == arm
        share = in_arm.sum() / (in_arm.sum() + in_control.sum())
        of_arm = fitter.fit(actual - targets.chances[:, 0], in_arm)
        parts.append([(of_arm, 1 - share), (fitter.fit(targets.chances[:, arm] - actual, in_control), share)])
    return EffectModel.by_arm(parts)


def _dr_learner(fitter: _Fitter, targets: Targets) -> EffectModel:
    """Regress each arm's doubly robust score on the features (Kennedy 2023)."""
    return EffectModel.by_arm([[(fitter.fit(scores), 1.0)] for scores in targets.scores.T])
