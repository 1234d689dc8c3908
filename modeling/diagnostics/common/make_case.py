"""Make a model's case: choose its rules away from the test rows, and apply them there."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...decision.cutoffs import choose_rules, cross_fit
from ...decision.rules import FIXED, Rule
from ...decision.scale import on_final_levels, on_one_level
from ...stats.arrays import Array
from ...stats.measure import Metric, measure
from ...training.fitted import FittedModel
from ...training.out_of_fold import OutOfFold
from .case import Case
from .setup import EvaluationSetup


def case_of_scores(setup: EvaluationSetup, name: str, scores: Array, model: FittedModel | None = None) -> Case:
    """The case of scores with no training rows behind them. Cutoffs are chosen on these rows, and cross-fitted."""
    settings = setup.settings
    rules = choose_rules(setup.test, scores, settings.decision)
    acts = cross_fit(setup.test, scores, rules, settings.decision, settings.seed)
    return _with_fixed_rule(
        Case(setup=setup, model=model, name=name, scores=scores, rules=rules, acts=acts, cross_fitted=True)
    )


def case_of_model(setup: EvaluationSetup, model: FittedModel, scores_by_fit: Sequence[Array]) -> Case:
    """The case of a model's scores for the test rows, or of its outer folds' scores for theirs.

    The rules are the stored ones, or else are chosen on out-of-fold scores.
    """
    train, tuning, cv_values = setup.holdout.train, None, {}
    if model.stored_rules is not None:
        rules = model.stored_rules
    elif model.out_of_fold is not None and train is not None:
        tuning = OutOfFold.of(model, train)
        rules = choose_rules(tuning.rows, tuning.scores, setup.settings.decision)
        cv_values = fold_values(setup, model.out_of_fold, setup.metrics).mean(skipna=False).to_dict()
    else:
        return case_of_scores(setup, model.name, scores_by_fit[0], model)
    if setup.outer and tuning:
        scores, acts = _pool_outer_folds(setup, model, scores_by_fit, rules, tuning)
    else:
        (scores,) = scores_by_fit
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
        cv_values=cv_values,
    )
    return _with_fixed_rule(case)


def case_of_training_rows(setup: EvaluationSetup, model: FittedModel, judged: Case | None = None) -> Case:
    """The case that guidance comes from: each training row, as scored by a fit that left it out.

    Args:
        setup: What `EvaluationSetup.of_training_rows` gave.
        model: A cross-validated model.
        judged: Its case on the test rows, if it has one, whose tuning scores and rules then serve again.
    """
    if judged and judged.tuning_scores is not None:
        scores, rules = judged.tuning_scores, judged.rules
    else:
        assert setup.holdout.train is not None
        tuning = OutOfFold.of(model, setup.holdout.train)
        scores = tuning.scores
        rules = choose_rules(tuning.rows, tuning.scores, setup.settings.decision)
    acts = {name: rule.act(scores, setup.test) for name, rule in rules.items()}
    # Cutoffs need the final model's scale. All else takes the scores as out_of_fold.csv has them.
    assert model.out_of_fold is not None
    scores = on_final_levels(model.out_of_fold[~np.isnan(model.out_of_fold)], scores)
    model = replace(model, outer=model.in_folds)
    return _with_fixed_rule(
        Case(setup=setup, model=model, name=model.name, scores=scores, rules=rules, acts=acts, cross_fitted=False)
    )


def fold_values(setup: EvaluationSetup, out_of_fold: Array, metrics: Sequence[Metric]) -> pd.DataFrame:
    """A row for each fold of the training rows, with each metric's value there."""
    assert setup.holdout.train is not None
    train, by_fold = setup.holdout.train.without_columns(), []
    for fold in setup.holdout.folds:
        rows, scores = train.take(fold.held_out), out_of_fold[fold.held_out]
        measured = measure(metrics, rows.actual, scores, setup.settings.decision.fixed_cutoff, rows.weights)
        by_fold.append({name: found.value for name, found in measured.items()})
    return pd.DataFrame(by_fold)


def _pool_outer_folds(
    setup: EvaluationSetup, model: FittedModel, by_fold: Sequence[Array], rules: dict[str, Rule], final: OutOfFold
) -> tuple[Array, dict[str, Array]]:
    """Score each row, and decide on it, by the model and the rules of the outer fold that left it out."""
    test = setup.test
    wanted = {name: np.zeros(len(test), dtype=bool) for name in rules}
    places, mean_scores = [], []
    for fitted, holdout, own in zip(model.outer, setup.outer, by_fold, strict=True):
        assert holdout.train is not None
        tuning = OutOfFold.of(fitted, holdout.train)
        place = np.searchsorted(test.position, holdout.test.position)
        for name, rule in choose_rules(tuning.rows, tuning.scores, setup.settings.decision).items():
            wanted[name][place] = rule.wants(own, holdout.test.payoffs)
        places.append(place)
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
