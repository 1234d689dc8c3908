"""What a check finds."""

from dataclasses import dataclass

CODES = (
    "payoff_sign",
    "leakage",
    "overlap",
    "few_positives",
    "drift",
    "overfit",
    "no_skill",
    "miscalibrated",
    "grid_edge",
    "weak_segment",
)


@dataclass(frozen=True)
class Finding:
    """`model` is None for a finding about the data. A serious one puts the verdict in doubt."""

    code: str
    evidence: str
    remedy: str
    model: str | None = None
    serious: bool = False

    @property
    def message(self) -> str:
        return f"{self.evidence} {self.remedy}"

    @property
    def order(self) -> tuple[bool, int]:
        return not self.serious, CODES.index(self.code)
