"""A study: from every model's evaluation to the comparison, the decision and the findings."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from .checks.decision import check_decision
from .checks.disparity import disparity
from .checks.later import Advice, LaterCheck, advise, ranks_worse
from .checks.leakage import too_good
from .checks.models import check_models
from .comparison import COMPARISONS, pairwise
from .comparison.changes import Evidence, compare_estimates, estimates, word_changes
from .comparison.panel import seen_and_new
from .decision.policies import Decision, decide
from .decision.standing import Standing, recommend, standing
from .decision.trust import Trust, assess_trust
from .decision.verdict import Verdict, word_verdict
from .diagnostics import check_diagnostics
from .diagnostics._evaluation import ModelEvaluation
from .diagnostics._form import SKIPPED_BY_SETTING, Diagnostic, Outcome, run_diagnostic
from .diagnostics._setup import EvaluationSetup
from .findings import Accepted, Finding
from .project.folder import Config
from .project.settings import Settings
from .stats.measure import Metric
from .training.scoring import Scorer, check_scoring

TRAINING, SCORES, LATER = "training", "scores", "later"


@dataclass(frozen=True)
class RunInfo:
    """What is known of a run before any model is evaluated.

    Attributes:
        kind: TRAINING, SCORES made elsewhere, or a LATER check of a stored run.
        data: The table, as summary.json describes it.
        notes: What was done to the table in reading it.
        findings: What the checks of the data found.
        later: For a later check, what it knows of the stored run and of the new rows.
        not_portable: Each model that was trained, but cannot predict from the run folder alone, and why.
    """

    kind: str
    data: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    later: LaterCheck | None = None
    not_portable: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Study:
    """A run's results.

    Attributes:
        models: The models that finished, best first.
        failed: Each model that did not, and why.
        featured: The recommended model or, where there can be none, the one that leads on these rows.
        standing, decision: The featured model's.
        panel: For a panel, its score on seen and on new groups.
        changes, advice: For a later check: each figure then and now, and what to do with the model.
    """

    info: RunInfo
    diagnostics: list[Diagnostic]
    models: list[ModelEvaluation]
    failed: Mapping[str, str]
    recommended: str | None
    comparison: dict[str, Outcome]
    standing: Standing
    decision: Decision
    trust: Trust
    verdict: Verdict
    findings: list[Finding]
    panel: list[dict[str, Any]]
    changes: pd.DataFrame | None = None
    advice: Advice | None = None

    @property
    def sentences(self) -> list[str]:
        """The verdict. A later check's is followed by its advice, and by what acting achieved."""
        advice, later = self.advice, self.info.later
        if advice is None or later is None:
            return self.verdict.sentences
        own = [advice.headline, advice.step, advice.cause, advice.cost, *later.effect]
        return [*self.verdict.sentences, *filter(None, own)]

    @property
    def featured(self) -> ModelEvaluation:
        return self.model(self.decision.model)

    @property
    def setup(self) -> EvaluationSetup:
        return self.featured.case.setup

    def model(self, name: str) -> ModelEvaluation:
        return next(model for model in self.models if model.name == name)


def check_config(config: Config, settings: Settings) -> tuple[Scorer, list[Metric], list[Diagnostic]]:
    """Check what config.py says about evaluation, and return its scorer, its metrics and all the diagnostics."""
    Accepted.of(settings.checks.accept)
    diagnostics = check_diagnostics(config.diagnostics, settings.evaluation.skip, [item.name for item in COMPARISONS])
    scorer, metrics = check_scoring(config.scorer, config.metrics, settings.decision.cutoff)
    return scorer, metrics, diagnostics


def conclude(
    info: RunInfo, diagnostics: list[Diagnostic], evaluations: Sequence[ModelEvaluation], failed: Mapping[str, str]
) -> Study:
    """Compare the evaluated models, check them, and decide. There must be at least one."""
    recommended = _recommended(info, evaluations)
    models = sorted(evaluations, key=lambda model: (model.name != recommended, -_merit(model)))
    case = models[0].case
    setup, baselines = case.setup, [model.case for model in models if model.case.baseline]
    comparison = _compare(models, setup)
    # The verdict rests on the paired tests even if their files were skipped.
    pairs = comparison["pairwise"].table
    if pairs is None and len(models) > 1:
        pairs = pairwise.compute(models)
    standings = {model.name: standing(model.name, pairs, setup.primary.name) for model in models}
    decision = decide(case, baselines, setup.test, setup.bootstrap, setup.settings.decision)
    accepted = Accepted.of(setup.settings.checks.accept)
    findings = accepted.applied_to([*info.findings, *_check_results(info, models, standings, decision)])
    changes, changed, advice = None, "", None
    if info.later:
        changes = _changes(info.later, models, decision)
        figures = changes[changes["model"] == case.name].set_index("measure")
        changed = word_changes(figures, case)
        findings = accepted.applied_to([*findings, *ranks_worse(figures, case.name)])
        advice = advise(info.later, figures, findings, case)
    trust = assess_trust(decision, findings)
    verdict = word_verdict(
        trust,
        decision,
        standings[case.name],
        setup.words,
        recommended=recommended is not None,
        population=setup.settings.decision.population,
        changes=changed,
    )
    return Study(
        info=info,
        diagnostics=diagnostics,
        models=models,
        failed=failed,
        recommended=recommended,
        comparison=comparison,
        standing=standings[case.name],
        decision=decision,
        trust=trust,
        verdict=verdict,
        findings=findings,
        panel=seen_and_new(case),
        changes=changes,
        advice=advice,
    )


def _changes(later: LaterCheck, models: Sequence[ModelEvaluation], decision: Decision) -> pd.DataFrame:
    setup = models[0].case.setup
    evidence = later.evidence, Evidence(setup.test.sampling.effective_units, setup.test.rarer_count)
    tables = {
        model.name: compare_estimates(
            later.earlier[model.name],
            estimates(model, decision),
            evidence,
            setup.metrics,
            scores_moved=bool(later.score_drift),
            why_untested=later.why_untested,
        )
        for model in models
    }
    return pd.concat(tables, names=["model", None]).reset_index(level=0).reset_index(drop=True)


def _recommended(info: RunInfo, models: Sequence[ModelEvaluation]) -> str | None:
    if info.later and info.later.model in [model.name for model in models]:
        return info.later.model
    cv_scores = {model.name: model.cv_score for model in models if model.cv_score is not None}
    return recommend(cv_scores, [model.name for model in models if model.case.baseline]) if cv_scores else None


def _merit(model: ModelEvaluation) -> float:
    """The cross-validation score or, where there is none, the primary metric on these rows. Higher is better."""
    if model.cv_score is not None:
        return model.cv_score
    primary = model.case.setup.primary
    value = model.measured[primary.name].value if primary.name in model.measured else math.nan
    return -math.inf if math.isnan(value) else primary.sign * value


def _compare(models: Sequence[ModelEvaluation], setup: EvaluationSetup) -> dict[str, Outcome]:
    look = {
        "words": setup.words,
        "colours": {model.name: model.case.colour for model in models},
        "baselines": [model.name for model in models if model.case.baseline],
        "featured": models[0].name,
    }
    skip = setup.settings.evaluation.skip
    return {
        item.name: SKIPPED_BY_SETTING if item.name in skip else run_diagnostic(item, models, **look)
        for item in COMPARISONS
    }


def _check_results(
    info: RunInfo, models: Sequence[ModelEvaluation], standings: Mapping[str, Standing], decision: Decision
) -> Iterator[Finding]:
    featured = next(model for model in models if model.name == decision.model)
    # A rule of thumb that later rows leave idle shows a change in them, and no slip in config.py.
    idle = [model.name for model in models if info.later and model.case.baseline and model is not featured]
    findings = check_models(models, standings, featured.name, each_by_segment=info.kind == SCORES)
    yield from (finding for finding in findings if finding.model not in idle)
    yield from check_decision(decision, featured.case.words)
    for model in models if info.kind == SCORES else [featured]:
        yield from disparity(model)
    if info.kind == TRAINING:
        yield from too_good(featured, info.findings)
