"""How far a run can be trusted. This is decided here alone, and all wording follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..findings import Finding
from .policies import Decision

# SOUND: act on it. THIN: nothing is wrong, but the test rows show no clear gain. DOUBTED: a serious finding stands.
SOUND, THIN, DOUBTED = "sound", "thin", "doubted"


@dataclass(frozen=True)
class Trust:
    """A run's `level`, and its `doubts` in a manager's words, the weightiest first."""

    level: str
    doubts: list[str]


def assess_trust(decision: Decision, findings: Sequence[Finding]) -> Trust:
    """Any serious finding puts a run in doubt. Without one, it is sound if acting clearly achieves something."""
    if doubts := doubts_of(findings):
        return Trust(DOUBTED, doubts)
    has_money = decision.chosen.profit is not None
    achieves = decision.clearly_pays if has_money else decision.clear_lift
    return Trust(SOUND if achieves and decision.acts_on_enough else THIN, [])


def doubts_of(findings: Sequence[Finding]) -> list[str]:
    """The serious findings in a manager's words, the weightiest first."""
    serious = sorted((finding for finding in findings if finding.serious), key=lambda finding: finding.order)
    return list(dict.fromkeys(finding.doubt or finding.evidence for finding in serious))
