"""What a check finds."""

from dataclasses import dataclass

# In the order in which they are told: causes come before what may only follow from them.
CODES = (
    "payoff_sign",
    "leakage",
    "too_good",
    "label_overlap",
    "overlap",
    "few_groups",
    "few_positives",
    "sentinel",
    "drift",
    "no_skill",
    "outearned",
    "overfit",
    "limits_unmet",
    "disparity",
    "unweighted",
    "miscalibrated",
    "grid_edge",
    "weak_segment",
)


@dataclass(frozen=True)
class Finding:
    """One thing that a check found.

    Attributes:
        evidence, remedy: What was seen, and what to do about it, for the data scientist.
        model: The model that it is about, or None if it is about the data.
        serious: Whether it puts the verdict in doubt.
        doubt: What it means for the decision, in a manager's words. A serious finding leads the verdict with it.
    """

    code: str
    evidence: str
    remedy: str
    model: str | None = None
    serious: bool = False
    doubt: str = ""

    @property
    def message(self) -> str:
        return f"{self.evidence} {self.remedy}"

    @property
    def order(self) -> tuple[bool, int]:
        return not self.serious, CODES.index(self.code)
