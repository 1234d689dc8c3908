"""A later check as a kind of run: what it computes and shows beyond what every run does."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import pandas as pd

from ..comparison.estimates import AUC, INTERCEPT, estimates
from ..decision.policies import Decision
from ..decision.trust import HeadToHead, doubts_of
from ..decision.verdict import MOST_DOUBTS
from ..diagnostics.common.definition import DiagnosticResult
from ..diagnostics.common.running import ModelEvaluation
from ..findings import Accepted, Finding
from ..kinds import TRAINING_ONLY, FollowUp, Models, RunKind
from ..phrases import counted
from ..stats.significance import auc_estimate
from ..store.stored_run import StoredRun
from .advice import FIX_DATA, LaterVerdict, advise, is_export_fault, ranks_worse
from .campaign import EXPERIMENT, Campaign
from .changes import UNSETTLED, WORSE, Evidence, compare_estimates, word_changes
from .drift_table import DRIFT, shifts_in_words
from .history import HISTORY, Check, history_with
from .next_command import Commands

# A lead over the baselines that took the test's rows to show is sure to show again only on this many times as many.
TIMES_AS_MANY = 4
ALLOWED_FOR = "The advice allows for this."


@dataclass(frozen=True, kw_only=True)
class Later(RunKind):
    """A stored run's models on newer rows. It ends in advice: whether to keep the model.

    Attributes:
        drift: How the columns and the scores have moved, unless the model cannot score the rows.
        suspects, late: Findings that would explain a model that seems worse, and count only then.
        why_untested: Why these rows cannot be set against the run's test rows, if so.
        earlier_checks, this_check: The run's history, and what is known beforehand of this check's place in it.
    """

    name = "later"
    checks_not_made: ClassVar[Mapping[str, str]] = TRAINING_ONLY
    header = "later_answer.html"
    sections = (
        *("later_campaign.html", "later_changes.html", "later_drift.html", "run_models.html"),
        *("run_closer_look.html", "appendix.html", "later_command.html"),
    )

    stored: StoredRun
    commands: Commands
    drift: DiagnosticResult | None
    suspects: Sequence[Finding]
    late: Sequence[Finding]
    campaign: Campaign | None
    why_untested: str
    earlier_checks: Sequence[Check]
    this_check: Check

    @property
    def why_this_model(self) -> str:
        return "the model in use"

    def recommend(self, models: Models) -> str | None:
        return next((model.name for model in models if model.name == self.stored.model_name(None)), None)

    def stated(self, decision: Decision) -> Decision:
        """The payoffs are a guess at what acting achieves, which a campaign's check does without."""
        return decision.without_money() if self.campaign else decision

    def check_models(
        self, models: Models, featured: ModelEvaluation, standings: Mapping[str, HeadToHead], of_data: Sequence[Finding]
    ) -> Iterator[Finding]:
        # A rule of thumb that later rows leave idle shows a change in them, and no slip in config.py.
        baselines = [model.name for model in models if model.case.baseline and model is not featured]
        findings = super().check_models(models, featured, standings, of_data)
        return (finding for finding in findings if finding.model not in baselines)

    def follow_up(self, models: Models, decision: Decision, findings: list[Finding]) -> FollowUp:
        case, changes, campaign = models[0].case, self._changes(models, decision), self.campaign
        figures = changes[changes["model"] == case.name].set_index("measure")
        accepted = Accepted.of(case.settings.checks.accept)
        findings = accepted.applied_to([*findings, *self._explanations(figures)])
        had_skill = not any(own.code == "no_skill" and own.model == case.name for own in self.stored.findings)
        may_be_luck = had_skill and case.sampling.effective_units < TIMES_AS_MANY * self._evidence.units
        advice = advise(figures, findings, case, shifts_in_words(self.drift), may_be_luck)
        advice = replace(advice, step=f"{advice.step} {self.commands.caveat(advice.code)}".strip())
        if advice.code != FIX_DATA:
            findings = accepted.applied_to([*findings, *ranks_worse(figures, case.name)])
        verdict = LaterVerdict(
            alarm=" ".join(doubts_of(findings)[:MOST_DOUBTS]),
            changes=word_changes(figures, case.name, case.words),
            action=advice.headline,
            result=advice.step,
            model=f"This checks {case.name} from {self.stored.folder.name} on {counted(len(case.actual), 'row')}.",
            advice=replace(advice, command=self.commands.following(advice.code)),
            effect=f"{campaign.effect} {campaign.worth}".strip() if campaign else "",
        )
        auc = auc_estimate(case.actual, case.scores, case.sampling)
        check = replace(self.this_check, advice=advice.code, rate=case.rate, auc=auc.value, low=auc.low, high=auc.high)
        history = history_with(check, self.earlier_checks, self.stored, case.words)
        added = ((DRIFT, self.drift), (EXPERIMENT, campaign and campaign.result), (HISTORY, history))
        return FollowUp(
            with_one_remedy(findings),
            own_verdict=verdict,
            summary={
                "changes": changes.to_dict("records"),
                "advice": advice.code,
                "campaign": campaign and campaign.facts,
                "check": check,
            },
            tables={"changes": changes},
            diagnostics=[(item, result) for item, result in added if result],
        )

    @property
    def _evidence(self) -> Evidence:
        return Evidence(*(self.stored.summary["data"][key] for key in ("test_units", "test_rarer")))

    def _explanations(self, figures: pd.DataFrame) -> list[Finding]:
        in_question = (figures["direction"] == WORSE) | (figures["note"] == UNSETTLED)
        has_fewer = in_question.any() and figures["difference"].get(INTERCEPT, 0) < 0
        is_worse = (figures["direction"] == WORSE).any() or figures["changed"].get(AUC)
        return [*(self.suspects if is_worse else ()), *(self.late if has_fewer else ())]

    def _changes(self, models: Models, decision: Decision) -> pd.DataFrame:
        """Each model's figures in the run and on these rows, with a test of each change."""
        setup = models[0].case.setup
        evidence = self._evidence, Evidence(setup.test.sampling.effective_units, setup.test.rarer_count)
        tables = {
            model.name: compare_estimates(
                self.stored.models[model.name]["estimates"],
                estimates(model, decision),
                evidence,
                setup.metrics,
                scores_moved=bool(self.drift and self.drift.facts["scores"]),
                columns_moved=bool(shifts_in_words(self.drift)),
                why_untested=self.why_untested,
            )
            for model in models
        }
        return pd.concat(tables, names=["model", None]).reset_index(level=0).reset_index(drop=True)


def with_one_remedy(findings: Sequence[Finding]) -> list[Finding]:
    """A remedy that is meant for a training run would be a second piece of advice."""
    return [
        replace(finding, remedy=ALLOWED_FOR)
        if finding.code in ("drift", "miscalibrated", "no_skill", "outearned") and not is_export_fault(finding)
        else finding
        for finding in findings
    ]
