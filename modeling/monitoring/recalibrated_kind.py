"""A recalibrated run as a kind of run: what it gains over doing nothing, and whether retraining would do better."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import pandas as pd

from ..comparison.estimates import calibration_estimates
from ..decision.policies import Decision
from ..diagnostics.common.case import Case
from ..findings import Finding
from ..kinds import TRAINING_ONLY, FollowUp, Models, RunKind, Training
from ..phrases import number
from ..stats.arrays import Array
from ..stats.calibration import Line
from ..stats.fast_metrics import log_losses
from ..stats.significance import auc_estimate
from ..store.stored_run import StoredRun
from .advice import KEEP, RETRAIN, STOP_ACTING
from .campaign import HARM, Campaign
from .changes import IDEALS, was_off
from .history import history_keys
from .next_command import Commands, path_text

RECALIBRATED, AS_IT_WAS, RETRAINED = "recalibrated", "as it was", "retrained"
# In standard errors, for either of two figures (Bonferroni).
OFF_AT_5_PERCENT = 2.24
STILL_OFF = "A slope and an intercept cannot mend that. Train again, before reading them as chances."
OF_TRAINING = ("leakage", "label_overlap", "overlap", "random_arm", "sentinel", "overfit", "unweighted")


@dataclass(frozen=True, kw_only=True)
class Recalibrated(RunKind):
    """A stored run's models with new lines and cutoffs. To every command that uses it, it is a training run.

    Attributes:
        line, before: The recommended model's line, and its scores without that.
        retrained: Its out-of-fold scores when it is trained afresh on these rows, or why there are none.
        campaign: What acting on these rows achieved, if the actions are known.
        folder: Where the new run is written.
    """

    name = Training.name
    stores_models = True
    checks_not_made: ClassVar[Mapping[str, str]] = {
        **TRAINING_ONLY,
        **dict.fromkeys(OF_TRAINING, "it is made in training only"),
    }

    stored: StoredRun
    line: Line
    before: Array
    retrained: Array | str
    campaign: Campaign | None
    commands: Commands
    folder: Path = Path()

    @property
    def why_this_model(self) -> str:
        return f"the model that {self.stored.folder.name} chose"

    def stated(self, decision: Decision) -> Decision:
        """A measured effect takes the place of the payoffs' guess."""
        return decision.without_money() if self.campaign else decision

    def recommend(self, models: Models) -> str | None:
        return next((model.name for model in models if model.name == self.stored.model_name(None)), None)

    def follow_up(self, models: Models, decision: Decision, findings: list[Finding]) -> FollowUp:
        case = models[0].case
        scores = {RECALIBRATED: case.scores, AS_IT_WAS: self.before}
        scores |= {} if isinstance(self.retrained, str) else {RETRAINED: self.retrained}
        table = pd.DataFrame([_against_recalibrated(option, own, case) for option, own in scores.items()])
        options = table.set_index("option")
        best, headline = RECALIBRATED, "Recalibrating helps."
        if RETRAINED in scores and options["high"][RETRAINED] < 0:
            best, headline = RETRAINED, "Retraining would do better than recalibrating."
        elif not options["low"][AS_IT_WAS] > 0:
            # The test of the line sees a fault on a quarter of the rows that the test of the log loss needs.
            best, headline = RECALIBRATED, "The old chances are clearly off, and recalibrating mends that."
            if not (options["difference"][AS_IT_WAS] > 0 and self._was_off(case)):
                best, headline = AS_IT_WAS, "Recalibrating gains nothing clear."
        text = (
            f"Log loss, where lower is better, is {number(options['log_loss'][RECALIBRATED])} with the new chances, on "
            f"rows that they were not fitted to. Doing nothing gives {_told(options, AS_IT_WAS)}. "
        )
        if isinstance(self.retrained, str):
            text += f"Retraining could not be tried: {self.retrained}."
        else:
            text += f"Retraining on these rows alone gives {_told(options, RETRAINED)}."
        if best == AS_IT_WAS:
            text += f" So go on with {self.stored.folder.name}. What follows is what the new run would do."
        if self.campaign:
            text = " ".join(filter(None, [text, self.campaign.effect, self.campaign.worth]))
        command = self._command(best, findings)
        facts = {"intercept": self.line.intercept, "slope": self.line.slope.value, "best": best}
        facts["earlier_runs"] = history_keys(self.stored)
        facts |= {"headline": headline, "text": text, "command": command, "options": table.to_dict("records")}
        return FollowUp(
            [replace(own, remedy=STILL_OFF) if own.code == "miscalibrated" else own for own in findings],
            changes=f"{headline} {text}",
            sentences=[f"Next: {command}"] if command else [],
            summary={"recalibration": facts},
            tables={"recalibration": table},
        )

    def _was_off(self, case: Case) -> bool:
        before = calibration_estimates(case.actual, self.before, case.sampling)
        return any(was_off(before, measure, errors=OFF_AT_5_PERCENT) for measure in IDEALS)

    def _command(self, best: str, findings: list[Finding]) -> str:
        serious = {finding.code for finding in findings if finding.serious}
        if HARM in serious:
            return self.commands.following(STOP_ACTING)
        if best == RETRAINED:
            return self.commands.following(RETRAIN)
        if serious:
            return ""
        if best == RECALIBRATED:
            return shlex.join(["omnibus", "promote", path_text(self.folder)])
        return self.commands.following(KEEP)


def _against_recalibrated(option: str, scores: Array, case: Case) -> dict[str, object]:
    """Its log loss, and that less the recalibrated model's, with the interval of the paired difference."""
    sampling, losses = case.sampling, log_losses(case.actual, scores)
    more = losses - log_losses(case.actual, case.scores)
    gap = sampling.estimate(sampling.mean(more), sampling.error_of_mean(more))
    paired = {} if option == RECALIBRATED else {"difference": gap.value, "low": gap.low, "high": gap.high}
    auc = auc_estimate(case.actual, scores, sampling).value
    return {"option": option, "log_loss": sampling.mean(losses), "roc_auc": auc, **paired}


def _told(options: pd.DataFrame, option: str) -> str:
    row = options.loc[option]
    how = "clearly worse" if row["low"] > 0 else "clearly better" if row["high"] < 0 else "the same within noise"
    return f"{number(row['log_loss'])}, which is {how}"
