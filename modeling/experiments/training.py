"""Tune each learner by its cross-validated squared error against the doubly robust scores, and blend them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from ..dataset.sample import Sample
from ..dataset.split import Fold
from ..execution.cache import cache_key, joined_keys
from ..execution.pool import Failure, Pool, Shared, Task
from ..project.settings import Settings
from ..stats.arrays import Array, weighted
from ..stats.uplift import doubly_robust_scores
from ..training.fits import CandidateFit, SharedFold
from ..training.race import Race, plan_stages
from ..training.search import shared_folds
from ..training.specs import BlendSpec
from .effect_model import EffectModel
from .learners import CONSTANT, RISK, LearnerSpec, Targets, check_learners, fit_learner, predict_held_out
from .outcomes import OutcomeModel, fit_outcomes

# Errors are stated in squared percentage points.
SQUARED_POINTS = 1e4
# The standard deviation of a normal prior on each of a blend's weights, around an equal share.
WEIGHT_SPREAD = 0.3


@dataclass(frozen=True)
class Learner:
    """A fitted learner or baseline.

    Attributes:
        out_of_fold: Each training row's effects from a fit that did not see it, or NaN where there is none.
        cv_results: A row for each candidate, best first. A score is how far its error is below the constant effect's.
        fit_keys: The cache's key of each of its fits.
    """

    name: str
    model: EffectModel
    out_of_fold: Array
    cv_results: pd.DataFrame
    parameters: dict[str, Any] = field(default_factory=dict)
    fit_keys: list[str | None] = field(default_factory=list)

    @property
    def cv_score(self) -> float:
        return float(self.cv_results["mean_score"].iloc[0])


@dataclass(frozen=True)
class Learnt:
    """All that some training rows gave: the outcome model, and each learner or why it failed."""

    outcomes: OutcomeModel
    learners: dict[str, Learner | Failure]


def learn(
    entries: Mapping[str, Any], rows: Sample, arms: Array, folds: Sequence[Fold], settings: Settings, pool: Pool
) -> Learnt:
    """Fit the outcome model, the baselines and every entry.

    Args:
        entries: UPLIFT_TRAINING_DICT, as `choose_learners` gave it.
        rows, arms, folds: The training rows, the arm of each, and their folds.
        settings, pool: The run's settings, and where the fits run and are cached.
    """
    specs = check_learners(entries, rows, settings.seed)
    outcomes = fit_outcomes(rows, arms, settings, pool)
    targets = Targets(arms, outcomes.chances, doubly_robust_scores(rows.actual, outcomes.chances, arms, rows.weights))
    scoring = _Scoring(rows, targets.scores, folds)
    learners: dict[str, Learner | Failure] = {
        CONSTANT: scoring.untuned(CONSTANT, EffectModel.constant(scoring.mean(targets.scores)), scoring.constant),
        RISK: _by_risk(outcomes, scoring),
    }
    learners |= _search([spec for spec in specs if isinstance(spec, LearnerSpec)], targets, scoring, pool)
    learners |= {spec.name: _blend(spec, learners, scoring) for spec in specs if isinstance(spec, BlendSpec)}
    return Learnt(outcomes, {name: learners[name] for name in (*entries, RISK, CONSTANT)})


class _Scoring:
    """The training rows with their doubly robust scores and folds, and the `constant` effect out of fold."""

    def __init__(self, rows: Sample, scores: Array, folds: Sequence[Fold]) -> None:
        self.rows, self.scores, self.folds = rows, scores, folds
        self.weights = weighted(np.ones(len(rows)), rows.weights)
        self.constant = self.joined([self.mean(scores, fold.fit) for fold in folds])

    def mean(self, values: Array, among: Array | slice = slice(None)) -> Any:
        return np.average(values[among], axis=0, weights=self.weights[among])

    def joined(self, by_fold: Sequence[Array]) -> Array:
        effects = np.full(self.scores.shape, np.nan)
        for fold, own in zip(self.folds, by_fold, strict=True):
            effects[fold.held_out] = own
        return effects

    def race(self, candidates: list[dict[str, Any]], results: Sequence[Array | Failure]) -> Race:
        """Score every candidate on every fold: one fold is far too noisy to drop any on."""
        race = Race(candidates, plan_stages(self.rows.actual, self.folds, "full"))
        for number, effects in enumerate(results):
            if isinstance(effects, Failure):
                race.errors[number] = effects.reason
                continue
            saved = error_saved(self.scores, effects, self.constant).sum(axis=1)
            race.scores |= {(number, place): self.mean(saved, fold.held_out) for place, fold in enumerate(self.folds)}
        return race

    def untuned(self, name: str, model: EffectModel, out_of_fold: Array, **parameters: Any) -> Learner:
        return Learner(name, model, out_of_fold, self.race([{}], [out_of_fold]).results(), parameters)


def error_saved(scores: Array, effects: Array, constant: Array) -> Array:
    """How much nearer than the constant these effects are to the scores, in squared points. Arms count alike."""
    return np.asarray(SQUARED_POINTS * ((scores - constant) ** 2 - (scores - effects) ** 2) / scores.shape[1])


def _by_risk(outcomes: OutcomeModel, scoring: _Scoring) -> Learner:
    """What an ordinary run's payoffs assume: that acting changes a fixed share of the outcomes."""
    risk = outcomes.chances[:, 0]

    def slope(among: Array | slice) -> Array:
        return np.asarray(scoring.mean(scoring.scores, among) / scoring.mean(risk, among))

    out_of_fold = scoring.joined([np.outer(risk[fold.held_out], slope(fold.fit)) for fold in scoring.folds])
    slopes = slope(slice(None))
    return scoring.untuned(RISK, EffectModel(outcomes.by_arm[:1], slopes[None], np.zeros(len(slopes))), out_of_fold)


def _search(
    specs: Sequence[LearnerSpec], targets: Targets, scoring: _Scoring, pool: Pool
) -> dict[str, Learner | Failure]:
    everything = Fold(np.arange(len(scoring.rows)), np.arange(1))
    *folds, whole = shared_folds(scoring.rows.for_fitting(), [*scoring.folds, everything])
    shared, targets_key = Shared(lambda: targets), cache_key(targets)

    def task(function: Any, spec: LearnerSpec, number: int, fold: SharedFold) -> Task:
        model = spec.model
        candidate = CandidateFit(model.pipeline, model.candidates[number], model.seed, model.fit_options)
        label = f"{model.name}, candidate {number + 1}, {'refit' if fold is whole else fold.label}"
        key = joined_keys(function.__name__, spec.kind, model.keys[number], fold.key, targets_key)
        return Task(label, function, (spec.kind, candidate, fold.rows_for(model), shared), key)

    def tune(spec: LearnerSpec) -> Learner | Failure:
        tasks = [
            task(predict_held_out, spec, number, fold) for number in range(len(spec.model.candidates)) for fold in folds
        ]
        found = pool.run("Searching", tasks, fits=True)
        results: list[Array | Failure] = []
        for start in range(0, len(found), len(folds)):
            by_fold = found[start : start + len(folds)]
            failures = [result for result in by_fold if isinstance(result, Failure)]
            results.append(failures[0] if failures else scoring.joined(by_fold))
        cv_results = scoring.race(spec.model.candidates, results).results()
        winner = int(cv_results.index[0])
        if isinstance(out_of_fold := results[winner], Failure):
            return out_of_fold
        refit = task(fit_learner, spec, winner, whole)
        (model,) = pool.run("Refitting", [refit], fits=True)
        if isinstance(model, Failure):
            return model
        keys = [own.key for own in (*tasks, refit)]
        return Learner(spec.model.name, model, out_of_fold, cv_results, spec.model.candidates[winner], keys)

    tuned = pool.side_by_side("Learners", [partial(tune, spec) for spec in specs])
    return {spec.model.name: learner for spec, learner in zip(specs, tuned, strict=True)}


def _blend(spec: BlendSpec, learners: Mapping[str, Learner | Failure], scoring: _Scoring) -> Learner | Failure:
    """The constant effect, plus a share of how each member and the risk depart from it.

    A fold is scored by weights from the other folds, so the blend's score compares with the members'.
    """
    fitted = [own for name in (CONSTANT, RISK, *spec.members) if isinstance(own := learners[name], Learner)]
    members = fitted[1:]
    if len(members) < 2:
        return Failure("all its members failed")
    departures = np.stack([member.out_of_fold - scoring.constant for member in members], axis=-1)
    prior = np.array([0 if member.name == RISK else 1 / (len(members) - 1) for member in members])
    held_out = [fold.held_out for fold in scoring.folds]

    def weights_from(parts: Sequence[Array]) -> Array:
        rows = np.concatenate(parts)
        return _stack(departures[rows], (scoring.scores - scoring.constant)[rows], scoring.weights[rows], prior)

    by_fold = [
        scoring.constant[rows] + departures[rows] @ weights_from([other for other in held_out if other is not rows])
        for rows in held_out
    ]
    weights = weights_from(held_out)
    weights = np.append(1 - weights.sum(), weights)
    parameters = {f"weight of {own.name}": float(weight) for own, weight in zip(fitted, weights, strict=True)}
    model = EffectModel.sum_of([own.model for own in fitted], weights)
    return scoring.untuned(spec.name, model, scoring.joined(by_fold), **parameters)


def _stack(departures: Array, target: Array, weights: Array, prior: Array) -> Array:
    """Least squares with no negative weight, drawn towards the prior as far as the target's noise warrants."""
    # Uneven weights hold the evidence of fewer rows (Kish).
    counts = weights * weights.sum() / (weights @ weights)
    penalty = np.average(target**2, axis=0, weights=weights).mean() / WEIGHT_SPREAD**2
    gram = np.einsum("i,iam,ian->mn", counts, departures, departures, optimize=True) + penalty * np.eye(len(prior))
    moments = np.einsum("i,iam,ia->m", counts, departures, target, optimize=True) + penalty * prior
    root = cholesky(gram)
    return np.asarray(nnls(root, solve_triangular(root, moments, trans="T"))[0])
