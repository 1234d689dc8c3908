"""From the fitted learners to an experiment's results: each one's figures, the decision and the verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..dataset.bins import protected_columns, protected_groups, segment_columns
from ..dataset.load import Dataset, segment_kinds
from ..decision.trust import HeadToHead, Trust, recommend
from ..diagnostics.common.definition import SKIPPED_BY_SETTING, Diagnostic, DiagnosticResult, run_diagnostic
from ..diagnostics.common.drawing import model_colours
from ..diagnostics.common.setup import nested_widening
from ..errors import describe_error
from ..execution.pool import Failure
from ..findings import Finding
from ..stats.arrays import Array
from ..stats.sampling import Estimate
from ..stats.uplift import Evidence
from .amounts import campaign_in_words
from .decision import ArmDecision, decide, with_each_cutoff
from .design import Design
from .diagnostics import ARMS, BALANCE, BY_COLUMN, OF_A_LEARNER
from .diagnostics.uplift_curve import area, area_weights
from .learners import BASELINES, CONSTANT
from .rules import TARGETED, ArmRule, LearnerCase
from .training import Learner, Learnt, error_saved
from .trial import Scores, Trial, mean_effects
from .verdict import ArmVerdict, Wording, assess_trust

ERROR_SAVED, AUTOC, PROFIT = "error_saved", "autoc", "profit"


@dataclass(frozen=True)
class JudgedLearner:
    """A learner with its figures on the test rows, and the `rule` that `predict` follows with it."""

    learner: Learner
    case: LearnerCase
    colour: str
    metrics: dict[str, Estimate]
    results: dict[str, DiagnosticResult]
    rule: ArmRule

    @property
    def name(self) -> str:
        return self.learner.name


@dataclass(frozen=True, kw_only=True)
class ExperimentStudy:
    """An experiment's results.

    Attributes:
        learners: Those that finished, the recommended one first.
        featured: The best of them that tells rows apart.
        results: The diagnostics of the run as a whole.
        test_scores: The test rows' doubly robust scores.
    """

    design: Design
    learners: list[JudgedLearner]
    failed: dict[str, str]
    featured: str
    standing: HeadToHead
    decision: ArmDecision
    trust: Trust
    verdict: ArmVerdict
    results: dict[str, DiagnosticResult]
    test_scores: Array


def conclude(design: Design, learnt: Learnt, outer: Sequence[Learnt], findings: Sequence[Finding]) -> ExperimentStudy:
    """Judge every learner, and decide. `outer` has what each outer fold learnt, under nested cross-validation."""
    dataset, limits = design.dataset, design.dataset.settings.decision
    on_test = _effects_on_test_rows(dataset, learnt, outer)
    effects = {name: own for name, own in on_test.items() if not isinstance(own, Failure)}
    learners = {name: own for name in effects if isinstance(own := learnt.learners[name], Learner)}
    recommended = recommend({name: own.cv_score for name, own in learners.items()}, BASELINES)
    order = sorted(learners, key=lambda name: (name != recommended, -learners[name].cv_score))
    featured = next(name for name in order if name != CONSTANT)

    of_training = design.scores(dataset.train, learnt.outcomes.chances)
    if outer:
        # The training rows are the test rows too.
        chances, of_test, of_all = learnt.outcomes.chances, of_training, of_training
    else:
        chances = learnt.outcomes.predict(dataset.test.features)
        of_test = design.scores(dataset.test, chances)
        of_all = of_training.followed_by(of_test)
    drawn = design.reader.drawn
    trial = replace(
        _test_trial(design, of_test, of_all), listed_ranks=drawn.risk_ranks(dataset.test) if drawn else None
    )
    held_out = np.sort(np.concatenate([fold.held_out for fold in dataset.folds]))
    in_folds = design.trial(Evidence(dataset.train.sampling, held_out), of_training)
    targeting = ArmRule(TARGETED, capacity=limits.largest_share, max_rows=limits.max_rows)
    cases = {name: LearnerCase(name, effects[name], chances[:, 0], targeting, trial) for name in order}
    risk_in_folds = learnt.outcomes.chances[held_out, 0]
    training_cases = {
        name: LearnerCase(name, learners[name].out_of_fold[held_out], risk_in_folds, targeting, in_folds)
        for name in order
    }

    constant = learners[CONSTANT].model.intercept
    decision = decide(cases[featured], None if outer else training_cases[featured], constant, recommended != CONSTANT)
    colours = model_colours({name: name in BASELINES for name in learners})
    judged = [
        JudgedLearner(
            learners[name],
            cases[name],
            colours[name],
            _metrics(cases[name], constant),
            _results(OF_A_LEARNER, design, cases[name], model=name, colour=colours[name]),
            with_each_cutoff(decision.rule if name == recommended else targeting, training_cases[name]),
        )
        for name in order
    ]
    means, trust = mean_effects(of_all, design.rows.sampling), assess_trust(decision, trial, findings)
    standing = _standing(cases[recommended], cases)
    is_apart = not (outer or dataset.random_split)
    earlier = mean_effects(of_training, dataset.train.sampling) if is_apart else []
    training_arms = design.reader.arms_of(dataset.train)
    results = {
        **_results([ARMS], design, design.rows, design.arms, means, trial),
        **_results([BALANCE], design, design.balance),
        **_results([BY_COLUMN], design, dataset.train, training_arms, of_training.effects, _segments(dataset), trial),
    }
    verdict = Wording(decision, trust, trial, design.scope, means, earlier).verdict(
        recommended, standing, limits.population
    )
    if not verdict.alarm:
        campaign = _campaign(design, of_all) if drawn else ""
        verdict = replace(verdict, whom=results[BY_COLUMN.name].facts.get("whom", ""), campaign=campaign)
    return ExperimentStudy(
        design=design,
        learners=judged,
        failed={name: own.reason for name, own in on_test.items() if isinstance(own, Failure)},
        featured=featured,
        standing=standing,
        decision=decision,
        trust=trust,
        verdict=verdict,
        results=results,
        test_scores=of_test.effects,
    )


def _campaign(design: Design, scores: Scores) -> str:
    """What the list that was trained on achieved, for all whom it acted on."""
    sampling, words = design.rows.sampling, design.words
    acted = sampling.sum(design.arms > 0)
    outcomes, profit = (
        sampling.estimate(sampling.mean(acted * own[:, 0]), sampling.error_of_mean(acted * own[:, 0]))
        for own in (scores.effects, scores.gains)
    )
    assert design.reader.drawn
    # Weights already stand for the rows whose outcomes were not gathered.
    listed = design.reader.drawn.record.lines["treated"].sum() if design.rows.weights is None else acted
    return campaign_in_words(listed, acted, outcomes, profit if design.stakes.has_money else None, words)


def _effects_on_test_rows(dataset: Dataset, learnt: Learnt, outer: Sequence[Learnt]) -> dict[str, Array | Failure]:
    """Each learner's effects for the test rows, each from a fit that never saw it."""
    fits = [(learnt, dataset.test)]
    if outer:
        fits = [(in_fold, fold.test) for in_fold, fold in zip(outer, dataset.outer, strict=True)]
    in_order = np.argsort(np.concatenate([rows.position for _, rows in fits]), kind="stable")
    effects: dict[str, Array | Failure] = {}
    for name, learner in learnt.learners.items():
        # Constants that differ by fold would make a ranking out of nothing.
        by_fold = [learner if name == CONSTANT else own.learners[name] for own, _ in fits]
        if failures := [own for own in (learner, *by_fold) if isinstance(own, Failure)]:
            effects[name] = failures[0]
            continue
        try:
            parts = [
                own.model.predict(rows.features)
                for own, (_, rows) in zip(by_fold, fits, strict=True)
                if isinstance(own, Learner)
            ]
            effects[name] = np.concatenate(parts)[in_order] if outer else parts[0]
        except Exception as error:
            effects[name] = Failure(f"it cannot predict the test rows ({describe_error(error)})")
    return effects


def _test_trial(design: Design, of_test: Scores, of_all: Scores) -> Trial:
    """The training rows help to measure the mean effects, unless they are from another time or file."""
    dataset, test = design.dataset, design.dataset.test
    if dataset.random_split:
        return design.trial(Evidence(design.rows.sampling, len(dataset.train) + np.arange(len(test))), of_all)
    widening = nested_widening(test) if dataset.outer else 1.0
    return design.trial(Evidence(test.sampling, np.arange(len(test)), widening), of_test)


def _metrics(case: LearnerCase, constant: Array) -> dict[str, Estimate]:
    trial, evidence = case.trial, case.trial.evidence
    saved = error_saved(trial.scores.effects[evidence.judged], case.effects, constant).sum(axis=1)
    sampling = replace(evidence.sampling.within(evidence.judged), widening=evidence.widening)
    metrics = {
        AUTOC: area(area_weights(case), trial),
        ERROR_SAVED: sampling.estimate(sampling.mean(saved), sampling.error_of_mean(saved)),
    }
    return metrics | ({PROFIT: trial.gain(case.given())} if trial.stakes.has_money else {})


def _standing(case: LearnerCase, cases: Mapping[str, LearnerCase]) -> HeadToHead:
    """How one learner's AUTOC compares with each other's, on the same rows."""
    standing, weights = HeadToHead(AUTOC, [], [], []), area_weights(case)
    for name, other in cases.items():
        if other is case:
            continue
        gap = area(weights - area_weights(other), case.trial)
        if gap.low > 0:
            standing.beats.append(name)
        elif gap.high < 0:
            standing.loses_to.append(name)
        else:
            standing.cannot_be_told_from.append(name)
    return standing


def _segments(dataset: Dataset) -> dict[str, pd.Categorical]:
    schema, data = dataset.schema, dataset.settings.data
    kinds = {
        name: kind for name, kind in segment_kinds(schema, dataset.settings).items() if name in dataset.train.values
    }
    protected = protected_groups(dataset.train, protected_columns(schema.columns, data.protected))
    return segment_columns(dataset.train, kinds, chosen=data.segments is not None) | protected


def _results(
    diagnostics: Sequence[Diagnostic], design: Design, *arguments: object, **facts: object
) -> dict[str, DiagnosticResult]:
    skip = design.dataset.settings.evaluation.skip
    return {
        item.name: SKIPPED_BY_SETTING
        if item.name in skip
        else run_diagnostic(item, *arguments, words=design.words, **facts)
        for item in diagnostics
    }
