"""Refuse to score with a run whose figures are likely false, or to score a broken export, until that is accepted."""

import shlex
from collections.abc import Sequence

from ..errors import CheckFailed
from ..findings import Finding

# Under these, a list would likely pick the wrong rows. Other serious findings say that it may gain little.
SPOIL_A_LIST = ("harm", "payoff_sign", "imbalance", "leakage", "too_good", "label_overlap", "overlap")


def refuse_unaccepted(run_name: str, of_run: Sequence[Finding], of_export: Sequence[Finding] = ()) -> None:
    """Raise CheckFailed, with the line that accepts them, if any of these findings stands in the way of a list."""
    spoilers = [finding for finding in of_run if finding.serious and finding.code in SPOIL_A_LIST]
    faults = [finding for finding in of_export if finding.serious]
    if not (spoilers or faults):
        return
    lines = []
    for opening, findings in (
        (f"The run {run_name} would likely pick the wrong rows.", spoilers),
        ("This table seems to be exported otherwise than the training table.", faults),
    ):
        if findings:
            lines += [opening, *(f"[{finding.code}] {finding.message}" for finding in findings)]
    names = list(dict.fromkeys(finding.name for finding in (*spoilers, *faults)))
    lines.append(
        f"If you have looked into it and all is as it should be, pass --accept {shlex.quote(','.join(names))} "
        f"(in Python, accept={names})."
    )
    if spoilers:
        lines.append("To accept a run's finding for good, list it in checks.accept and train again.")
    raise CheckFailed("\n".join(lines))


def accepted_notes(findings: Sequence[Finding]) -> list[str]:
    """The record of what was accepted in order to score."""
    return [finding.accepted_note for finding in findings if finding.accepted]
