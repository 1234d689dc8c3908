"""Make a model's case: choose its rules away from the test rows, and apply them there."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..dataset.load import Holdout
from ..dataset.sample import Sample
from ..decision.cutoffs import choose_rules, cross_fit
from ..decision.rules import FIXED, Rule
from ..decision.scale import on_final_levels, on_final_scale, on_one_level
from ..project.settings import Settings
from ..stats.arrays import Array
from ..stats.measure import measure
from ..training.fitted import FittedModel
from ..training.preprocessing import positive_probability
from ._case import Case
from ._setup import EvaluationSetup

ROWS_TO_FIND_LEVELS = 5000


@dataclass(frozen=True)
class _Tuning:
    """The training rows that have an out-of-fold score, with those scores on the fitted model's own scale.

    `final_scores` are the fitted model's for some training rows, which show its levels.
    """

    rows: Sample
    scores: Array
    final_scores: Array

    @classmethod
    def of(cls, model: FittedModel, train: Sample) -> "_Tuning":
        assert model.out_of_fold is not None, "only a cross-validated model has rows to tune on"
        scores = model.out_of_fold.copy()
        if model.fold_fits:
            probe_rows = np.concatenate([fit.probe_rows for fit in model.fold_fits])
            by_final = np.empty(len(train))
            by_final[probe_rows] = positive_probability(model.estimator, train.features.iloc[probe_rows])
            for fit in model.fold_fits:
                scores[fit.held_out] = on_final_scale(scores[fit.held_out], fit.probe_scores, by_final[fit.probe_rows])
        some_rows = train.features.iloc[:: max(1, len(train) // ROWS_TO_FIND_LEVELS)]
        final_scores, held_out = positive_probability(model.estimator, some_rows), ~np.isnan(scores)
        return cls(
            train.without_columns().take(held_out), on_final_levels(scores[held_out], final_scores), final_scores
        )


def rules_for(model: FittedModel, train: Sample, settings: Settings) -> dict[str, Rule]:
    """The rules of a model that has no case, chosen on its out-of-fold scores as its estimator would give them."""
    tuning = _Tuning.of(model, train)
    fixed = Rule(FIXED, settings.decision.fixed_cutoff)
    return {FIXED: fixed, **choose_rules(tuning.rows, tuning.scores, settings.decision)}


def case_of_scores(setup: EvaluationSetup, name: str, scores: Array, model: FittedModel | None = None) -> Case:
    """The case of scores with no training rows behind them. Cutoffs are chosen on these rows, and cross-fitted."""
    settings = setup.settings
    rules = choose_rules(setup.test, scores, settings.decision)
    acts = cross_fit(setup.test, scores, rules, settings.decision, settings.seed)
    return _with_fixed_rule(
        Case(setup=setup, model=model, name=name, scores=scores, rules=rules, acts=acts, cross_fitted=True)
    )


def case_of_model(setup: EvaluationSetup, model: FittedModel, features: pd.DataFrame) -> Case:
    """Predict the test rows' features. The rules are the stored ones, or else are chosen on out-of-fold scores."""
    train, tuning = setup.holdout.train, None
    if model.stored_rules is not None:
        rules = model.stored_rules
    elif model.out_of_fold is not None and train is not None:
        tuning = _Tuning.of(model, train)
        rules = choose_rules(tuning.rows, tuning.scores, setup.settings.decision)
    else:
        return case_of_scores(setup, model.name, positive_probability(model.estimator, features), model)
    if setup.outer and tuning:
        scores, acts = _pool_outer_folds(setup, model, rules, tuning)
    else:
        scores = positive_probability(model.estimator, features)
        acts = {name: rule.act(scores, setup.test) for name, rule in rules.items()}
    case = Case(
        setup=setup,
        model=model,
        name=model.name,
        scores=scores,
        rules=rules,
        acts=acts,
        cross_fitted=bool(setup.outer),
        tuning=tuning.rows if tuning else None,
        tuning_scores=tuning.scores if tuning else None,
        cv_values=_cv_values(setup, setup.holdout, model.out_of_fold),
    )
    return _with_fixed_rule(case)


def _pool_outer_folds(
    setup: EvaluationSetup, model: FittedModel, rules: dict[str, Rule], final: _Tuning
) -> tuple[Array, dict[str, Array]]:
    """Score each row, and decide on it, by the model and the rules of the outer fold that left it out."""
    test = setup.test
    wanted = {name: np.zeros(len(test), dtype=bool) for name in rules}
    places, by_fold, mean_scores = [], [], []
    for fitted, holdout in zip(model.outer, setup.outer, strict=True):
        assert holdout.train is not None
        tuning, own = _Tuning.of(fitted, holdout.train), positive_probability(fitted.estimator, holdout.test.features)
        place = np.searchsorted(test.position, holdout.test.position)
        for name, rule in choose_rules(tuning.rows, tuning.scores, setup.settings.decision).items():
            wanted[name][place] = rule.wants(own, holdout.test.payoffs)
        places.append(place)
        by_fold.append(own)
        mean_scores.append(tuning.rows.sampling.mean(tuning.scores))
    scores = np.empty(len(test))
    scores[np.concatenate(places)] = np.concatenate(on_one_level(by_fold, mean_scores))
    scores = on_final_levels(scores, final.final_scores)
    acts = {name: rule.within_capacity(wanted[name], scores, test) for name, rule in rules.items()}
    return scores, acts


def _with_fixed_rule(case: Case) -> Case:
    """Add the rule behind predicted_class, unless the scores are on a scale for which no cutoff was set."""
    if not case.probabilities and case.settings.decision.cutoff is None:
        return case
    rules = {FIXED: Rule(FIXED, case.cutoff), **case.rules}
    return replace(case, rules=rules, acts={**case.acts, FIXED: case.scores >= case.cutoff})


def _cv_values(setup: EvaluationSetup, holdout: Holdout, out_of_fold: Array | None) -> dict[str, float]:
    if holdout.train is None or out_of_fold is None:
        return {}
    by_fold, cutoff = [], setup.settings.decision.fixed_cutoff
    for fold in holdout.folds:
        rows = holdout.train.without_columns().take(fold.held_out)
        by_fold.append(measure(setup.metrics, rows.actual, out_of_fold[fold.held_out], cutoff, rows.weights))
    return {metric.name: float(np.mean([fold[metric.name].value for fold in by_fold])) for metric in setup.metrics}
