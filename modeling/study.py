"""From every model's diagnosis to the comparison, the decision and the findings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from .checks import models as checks
from .comparison import COMPARISONS, pairwise
from .comparison.changes import Estimates, compare_estimates, estimates, word_changes
from .decision.finding import Finding
from .decision.policies import Decision, Standing, decide, standing
from .decision.verdict import Verdict, word_verdict
from .diagnostics._case import Case
from .diagnostics._evaluation import Diagnosis
from .diagnostics._form import Diagnostic, Outcome, run_diagnostic
from .model import Search

TRAINING, SCORES, LATER = "training", "scores", "later"


@dataclass(frozen=True)
class Origin:
    """How a study came about: by TRAINING, from SCORES made elsewhere, or as a LATER check of a run."""

    kind: str
    data: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    recommended: str | None = None
    searches: Mapping[str, Search] = field(default_factory=dict)
    # Each failed model, and why.
    failed: Mapping[str, str] = field(default_factory=dict)
    earlier: Mapping[str, Estimates] | None = None


@dataclass(frozen=True)
class Study:
    origin: Origin
    diagnostics: list[Diagnostic]
    # Best first.
    models: list[Diagnosis]
    comparison: dict[str, Outcome]
    standing: Standing
    decision: Decision
    verdict: Verdict
    findings: list[Finding]
    changes: pd.DataFrame | None

    @property
    def featured(self) -> Diagnosis:
        """The recommended model or, where there can be none, the one that leads on these rows."""
        return self.models[0]


def conclude(origin: Origin, diagnostics: list[Diagnostic], diagnoses: Sequence[Diagnosis]) -> Study:
    models = sorted(diagnoses, key=lambda model: _rank(model, origin))
    case = models[0].case
    baselines = [model.case for model in models if model.case.baseline]
    look = {
        "words": case.words,
        "colours": {model.name: model.case.colour for model in models},
        "baselines": [baseline.name for baseline in baselines],
        "featured": case.name,
    }
    comparison = {
        item.name: run_diagnostic(item, models, case.settings.evaluation.skip, **look) for item in COMPARISONS
    }
    # The verdict rests on the paired tests even if their files were skipped.
    pairs = comparison["pairwise"].table
    if pairs is None and len(models) > 1:
        pairs = pairwise.compute(models)
    standings = {model.name: standing(model.name, pairs, case.primary.name) for model in models}
    decision = decide(case, baselines)
    unbeaten = _unbeaten(models, baselines, standings)
    changes, changed = None, ""
    if origin.earlier is not None:
        now = {model.name: estimates(model, decision) for model in models}
        changes = compare_estimates(origin.earlier, now, case.metrics)
        changed = word_changes(changes, case)
    verdict = word_verdict(case, decision, standings[case.name], origin.recommended is not None, unbeaten, changed)
    findings = sorted([*origin.findings, *_check_models(origin, models, standings)], key=lambda finding: finding.order)
    return Study(origin, diagnostics, models, comparison, standings[case.name], decision, verdict, findings, changes)


def _rank(model: Diagnosis, origin: Origin) -> tuple[bool, float]:
    primary = model.case.primary
    score = primary.sign * model.measured[primary.name].value if primary.name in model.measured else float("nan")
    if model.name in origin.searches:
        score = origin.searches[model.name].cv_score
    return model.name != origin.recommended, -score if score == score else float("inf")


def _unbeaten(models: Sequence[Diagnosis], baselines: Sequence[Case], standings: Mapping[str, Standing]) -> list[str]:
    """The baselines that the best of the real models fails to beat."""
    left = [
        [baseline.name for baseline in baselines if baseline.name not in standings[model.name].beats]
        for model in models
        if not model.case.baseline
    ]
    return min(left, key=len, default=[])


def _check_models(origin: Origin, models: Sequence[Diagnosis], standings: Mapping[str, Standing]) -> list[Finding]:
    baselines = [model.name for model in models if model.case.baseline]
    findings: list[Finding] = []
    for model in models:
        if model.case.baseline:
            findings += checks.idle_rule(model.case)
            continue
        featured, search = model is models[0], origin.searches.get(model.name)
        findings += checks.no_skill(model.case, standings[model.name], baselines, featured)
        findings += [replace(finding, serious=featured) for finding in checks.overfit(model)]
        findings += checks.miscalibrated(model, search.plan.entry.pipeline["model"] if search else None)
        findings += checks.grid_edge(search) if search else []
        # Models of one table are weak in the same places; saying so once is enough.
        if featured or origin.kind == SCORES:
            findings += checks.weak_segment(model.case)
    return findings
