"""The kinds of run. Each says here, or in a subclass of its own, what it computes and shows beyond what all do."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import pandas as pd

from .checks.decision import disparity
from .checks.leakage import too_good
from .checks.models import check_models
from .decision.policies import Decision
from .decision.trust import HeadToHead, recommend
from .decision.verdict import Verdict
from .diagnostics.common.definition import Diagnostic, DiagnosticResult
from .diagnostics.common.running import ModelEvaluation
from .findings import Finding
from .training.scorecard import scorecard_of

Models = Sequence[ModelEvaluation]
TRAINING_ONLY = {"too_good": "it is made in training only"}


@dataclass(frozen=True)
class FollowUp:
    """What a kind of run adds once the decision is made.

    Attributes:
        findings: All the run's findings, with any that it adds.
        changes: A sentence that opens the verdict.
        sentences: Those that follow the verdict, the weightiest first.
        own_verdict: The verdict, where that is not whom to act on.
        summary, verdict: More keys for summary.json, and for the verdict in it.
        tables: CSVs for the run folder, by name.
        diagnostics: Tables with figures for the run folder.
    """

    findings: list[Finding]
    changes: str = ""
    sentences: list[str] = field(default_factory=list)
    own_verdict: Verdict | None = None
    summary: dict[str, Any] = field(default_factory=dict)
    verdict: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    diagnostics: list[tuple[Diagnostic, DiagnosticResult]] = field(default_factory=list)


class RunKind:
    """What differs between kinds of run.

    Attributes:
        name: Its `kind` in summary.json.
        stores_models: Whether its folder can score new rows.
        checks_not_made: The checks that never apply to it, each with the reason.
        header, sections: The templates of its report's first screen, and of what follows.
    """

    name: ClassVar[str]
    stores_models: ClassVar[bool] = False
    checks_not_made: ClassVar[Mapping[str, str]] = {}
    header: ClassVar[str] = "run_header.html"
    sections: ClassVar[tuple[str, ...]] = (
        *("run_decision.html", "what_if.html", "run_models.html"),
        *("run_closer_look.html", "next_steps.html", "appendix.html"),
    )

    @property
    def why_this_model(self) -> str:
        return "the best in cross-validation"

    def recommend(self, models: Models) -> str | None:
        """The model to use, if that can be said without looking at the test rows."""
        return None

    def stated(self, decision: Decision) -> Decision:
        """As much of the decision as it stands behind."""
        return decision

    def check_models(
        self, models: Models, featured: ModelEvaluation, standings: Mapping[str, HeadToHead], of_data: Sequence[Finding]
    ) -> Iterator[Finding]:
        """The findings about the models, given those about the data."""
        yield from check_models(models, standings, featured.name)
        yield from disparity(featured)
        # A card is trained in order to be used, even beside a model that scores better.
        for model in models:
            if model is not featured and scorecard_of(model.case.estimator):
                yield from (replace(own, evidence=f"By {model.name}: {own.evidence}") for own in disparity(model))

    def follow_up(self, models: Models, decision: Decision, findings: list[Finding]) -> FollowUp:
        return FollowUp(findings)


@dataclass(frozen=True)
class Training(RunKind):
    """Models that are trained here, and chosen by cross-validation.

    Attributes:
        test_looks: How many different runs, with this one, have been judged on its test rows.
        next_steps, diagnostics: What to try next, and the tables with figures behind that.
    """

    name = "training"
    stores_models = True

    test_looks: int = 1
    next_steps: list[dict[str, Any]] = field(default_factory=list)
    diagnostics: list[tuple[Diagnostic, DiagnosticResult]] = field(default_factory=list)

    def recommend(self, models: Models) -> str | None:
        cv_scores = {model.name: model.cv_score for model in models if model.cv_score is not None}
        return recommend(cv_scores, [model.name for model in models if model.case.baseline]) if models else None

    def check_models(
        self, models: Models, featured: ModelEvaluation, standings: Mapping[str, HeadToHead], of_data: Sequence[Finding]
    ) -> Iterator[Finding]:
        yield from super().check_models(models, featured, standings, of_data)
        yield from too_good(featured, of_data)

    def follow_up(self, models: Models, decision: Decision, findings: list[Finding]) -> FollowUp:
        looks = looks_in_words(self.test_looks, is_nested=bool(models[0].case.setup.outer))
        return FollowUp(
            findings,
            sentences=[looks] if looks else [],
            summary={"next_steps": self.next_steps},
            verdict={"looks": looks},
            diagnostics=self.diagnostics,
        )


class Quick(Training):
    """A training run that stops before the test rows, and so ends in no decision."""

    name = "quick"
    stores_models = False


class Experiment(RunKind):
    """Learners of whom acting changes. Its stored models give effects, which only `predict` has a use for."""

    name = "experiment"
    stores_models = True


class GivenScores(RunKind):
    """Scores that were made elsewhere. None is recommended, so each is checked for fairness."""

    name = "scores"
    checks_not_made: ClassVar[Mapping[str, str]] = {**TRAINING_ONLY, "drift": "there are no training rows in this run"}

    def check_models(
        self, models: Models, featured: ModelEvaluation, standings: Mapping[str, HeadToHead], of_data: Sequence[Finding]
    ) -> Iterator[Finding]:
        yield from check_models(models, standings, featured.name)
        for model in models:
            yield from disparity(model)


def looks_in_words(looks: int, is_nested: bool) -> str:
    """The verdict's sentences on earlier runs with the same test rows, if there were any."""
    if looks < 2:
        return ""
    return f"{looks} different runs have been judged on these test rows. " + (
        "Those rows also guided any changes between the runs, so this one's figures may flatter it."
        if is_nested
        else "If this one was picked for its test figures, they flatter it."
    )


def stores_models(summary: Mapping[str, Any]) -> bool:
    """Whether the run with this summary is of a kind that can score new rows."""
    return any(kind.stores_models for kind in (Training, Experiment) if kind.name == summary.get("kind"))
