"""A later check as a kind of run: what it computes and shows beyond what every run does."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import ClassVar

import pandas as pd

from ..comparison.estimates import estimates
from ..decision.policies import Decision
from ..decision.trust import HeadToHead
from ..diagnostics.common.running import ModelEvaluation
from ..findings import Accepted, Finding
from ..kinds import TRAINING_ONLY, FollowUp, Models, RunKind
from .advice import LaterInputs, advise, ranks_worse
from .changes import Evidence, compare_estimates, word_changes
from .drift_table import DRIFT
from .effect_of_acting import EXPERIMENT


@dataclass(frozen=True)
class Later(RunKind):
    """A stored run's models on newer rows. It ends in advice: whether to keep the model."""

    name = "later"
    checks_not_made: ClassVar[Mapping[str, str]] = TRAINING_ONLY
    header = "later_answer.html"
    sections = ("later.html",)

    check: LaterInputs

    def recommend(self, models: Models) -> str | None:
        return self.check.model if self.check.model in [model.name for model in models] else None

    def check_models(
        self, models: Models, featured: ModelEvaluation, standings: Mapping[str, HeadToHead], of_data: Sequence[Finding]
    ) -> Iterator[Finding]:
        # A rule of thumb that later rows leave idle shows a change in them, and no slip in config.py.
        baselines = [model.name for model in models if model.case.baseline and model is not featured]
        findings = super().check_models(models, featured, standings, of_data)
        return (finding for finding in findings if finding.model not in baselines)

    def follow_up(self, models: Models, decision: Decision, findings: list[Finding]) -> FollowUp:
        check, case, changes = self.check, models[0].case, self._changes(models, decision)
        figures = changes[changes["model"] == case.name].set_index("measure")
        findings = Accepted.of(case.settings.checks.accept).applied_to([*findings, *ranks_worse(figures, case.name)])
        advice = advise(check, figures, findings, case)
        in_words = {key: text for key, text in asdict(advice).items() if key != "code"}
        return FollowUp(
            findings,
            changes=word_changes(figures, case),
            sentences=list(
                filter(None, [f"{advice.headline} {advice.step}", advice.cause, advice.cost, *check.effect])
            ),
            summary={"changes": changes.to_dict("records"), "advice": advice.code},
            verdict={"advice": in_words, "effect": " ".join(check.effect)},
            tables={"changes": changes},
            diagnostics=[
                (item, result) for item, result in ((DRIFT, check.drift), (EXPERIMENT, check.experiment)) if result
            ],
        )

    def _changes(self, models: Models, decision: Decision) -> pd.DataFrame:
        """Each model's figures on the run's test rows and on these, with a test of each change."""
        check, setup = self.check, models[0].case.setup
        evidence = check.evidence, Evidence(setup.test.sampling.effective_units, setup.test.rarer_count)
        tables = {
            model.name: compare_estimates(
                check.earlier[model.name],
                estimates(model, decision),
                evidence,
                setup.metrics,
                scores_moved=bool(check.score_drift),
                why_untested=check.why_untested,
            )
            for model in models
        }
        return pd.concat(tables, names=["model", None]).reset_index(level=0).reset_index(drop=True)
