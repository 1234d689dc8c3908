"""A study: from every model's evaluation to the comparison, the decision and the findings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .checks.decision import check_decision
from .comparison import COMPARISONS, pairwise
from .comparison.cost import Cost, costs_of_choosing
from .comparison.panel import seen_and_new
from .decision.policies import Decision, decide
from .decision.trust import DOUBTED, HeadToHead, Trust, assess_trust, standing
from .decision.verdict import Verdict, word_verdict
from .diagnostics import check_diagnostics
from .diagnostics.common.definition import SKIPPED_BY_SETTING, Diagnostic, DiagnosticResult, run_diagnostic
from .diagnostics.common.running import ModelEvaluation
from .diagnostics.common.setup import EvaluationSetup
from .experiments.diagnostics import MAY_BE_SKIPPED
from .findings import Accepted, Finding
from .kinds import FollowUp, RunKind
from .project.folder import Config
from .project.settings import Settings
from .stats.measure import Metric
from .training.scorecard import scorecard_of
from .training.scoring import Scorer, check_scoring


@dataclass(frozen=True)
class RunInfo:
    """What is known of a run before any model is evaluated.

    Attributes:
        kind: What it computes and shows beyond what every run does.
        data: The table, as summary.json describes it.
        notes: What was done to the table in reading it.
        findings: What the checks of the data found.
        not_portable: Each model that was trained, but cannot predict from the run folder alone, and why.
    """

    kind: RunKind
    data: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    not_portable: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Study:
    """A run's results.

    Attributes:
        models: The models that finished, best first.
        failed: Each model that did not, and why.
        featured: The recommended model or, where there can be none, the one that leads on these rows.
        standing: How the featured model fares against each of the others.
        costs: What choosing each other model would cost, where one is recommended.
        decision: Whom to act on by its scores, and what that achieves.
        panel: Where groups are followed over time, its score on seen and on new groups.
        follow_up: What the kind of run adds.
    """

    info: RunInfo
    diagnostics: list[Diagnostic]
    models: list[ModelEvaluation]
    failed: Mapping[str, str]
    recommended: str | None
    comparison: dict[str, DiagnosticResult]
    standing: HeadToHead
    costs: dict[str, Cost]
    decision: Decision
    trust: Trust
    verdict: Verdict
    findings: list[Finding]
    panel: list[dict[str, Any]]
    follow_up: FollowUp

    @property
    def featured(self) -> ModelEvaluation:
        return self.model(self.decision.model)

    @property
    def setup(self) -> EvaluationSetup:
        return self.featured.case.setup

    @property
    def scorecards(self) -> list[str]:
        """The models that are a card of points."""
        return [model.name for model in self.models if scorecard_of(model.case.estimator)]

    def model(self, name: str) -> ModelEvaluation:
        return next(model for model in self.models if model.name == name)


def check_config(config: Config, settings: Settings) -> tuple[Scorer, list[Metric], list[Diagnostic]]:
    """Check what config.py says about evaluation, and return its scorer, its metrics and all the diagnostics."""
    Accepted.of(settings.checks.accept)
    others = [*(item.name for item in COMPARISONS), *MAY_BE_SKIPPED]
    diagnostics = check_diagnostics(config.diagnostics, settings.evaluation.skip, others)
    scorer, metrics = check_scoring(config.scorer, config.metrics, settings.decision.cutoff)
    return scorer, metrics, diagnostics


def conclude(
    info: RunInfo, diagnostics: list[Diagnostic], evaluations: Sequence[ModelEvaluation], failed: Mapping[str, str]
) -> Study:
    """Compare the evaluated models, check them, and decide. There must be at least one."""
    recommended = info.kind.recommend(evaluations)
    models = sorted(evaluations, key=lambda model: (model.name != recommended, -_merit(model)))
    case = models[0].case
    setup, baselines = case.setup, [model.case for model in models if model.case.baseline]
    comparison = _compare(models, setup)
    # The verdict rests on the paired tests even if their files were skipped.
    pairs = comparison["pairwise"].table
    if pairs is None and len(models) > 1:
        pairs = run_diagnostic(Diagnostic.of(pairwise), models).table
    standings = {model.name: standing(model.name, pairs, setup.primary.name) for model in models}
    decision = info.kind.stated(decide(case, baselines, setup.test, setup.bootstrap, setup.settings.decision))
    findings = [*info.findings, *info.kind.check_models(models, models[0], standings, info.findings)]
    findings += check_decision(decision, case.words)
    follow_up = info.kind.follow_up(models, decision, Accepted.of(setup.settings.checks.accept).applied_to(findings))
    findings = follow_up.findings

    trust = assess_trust(decision, findings)
    verdict = follow_up.own_verdict or word_verdict(
        trust,
        decision,
        standings[case.name],
        setup.words,
        recommended_as=info.kind.why_this_model if recommended else "",
        population=setup.settings.decision.population,
        changes=follow_up.changes,
    )
    names_money = trust.level != DOUBTED and decision.chosen.profit is not None
    return Study(
        info=info,
        diagnostics=diagnostics,
        models=models,
        failed=failed,
        recommended=recommended,
        comparison=comparison,
        standing=standings[case.name],
        costs=costs_of_choosing(models, names_money) if recommended and info.kind.stores_models else {},
        decision=decision,
        trust=trust,
        verdict=verdict,
        findings=findings,
        panel=seen_and_new(case),
        follow_up=follow_up,
    )


def _merit(model: ModelEvaluation) -> float:
    """The cross-validation score or, where there is none, the primary metric on these rows. Higher is better."""
    if model.cv_score is not None:
        return model.cv_score
    primary = model.case.setup.primary
    value = model.measured[primary.name].value if primary.name in model.measured else math.nan
    return -math.inf if math.isnan(value) else primary.sign * value


def _compare(models: Sequence[ModelEvaluation], setup: EvaluationSetup) -> dict[str, DiagnosticResult]:
    style = {
        "words": setup.words,
        "colours": {model.name: model.case.colour for model in models},
        "baselines": [model.name for model in models if model.case.baseline],
        "featured": models[0].name,
    }
    skip = setup.settings.evaluation.skip
    return {
        item.name: SKIPPED_BY_SETTING if item.name in skip else run_diagnostic(item, models, **style)
        for item in COMPARISONS
    }
