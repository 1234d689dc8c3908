"""`--fail-on`: what an unattended job should stop for. This imports nothing heavy, so a slip is told at once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import InputError, listing
from ..findings import CODES

SERIOUS, WORSE = "serious", "worse"
Conditions = str | Sequence[str] | None


class CheckFailed(Exception):
    """A finding stopped the call. A command exits 3 on it.

    Attributes:
        result: If `fail_on` lists the finding, what the call would have returned, all of which was written first.
            None if the call was refused over a finding that has not been accepted.
    """

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


@dataclass(frozen=True)
class FailOn:
    words: frozenset[str]

    @classmethod
    def of(cls, given: Conditions) -> "FailOn":
        """Check the words, given as a list or parted by commas."""
        parts = [given] if isinstance(given, str) else given or ()
        words = [word.strip().lower() for part in parts for word in str(part).split(",")]
        known = (SERIOUS, WORSE, *CODES)
        if unknown := [word for word in words if word not in known]:
            raise InputError(f"--fail-on does not know {listing(unknown)}. It takes {', '.join(known)}.")
        return cls(frozenset(words))

    def check(self, result: Any, findings: Iterable[Mapping[str, Any]], worse: Sequence[str] = ()) -> None:
        """Raise CheckFailed, carrying the result, for any listed finding or, if that is listed, any worse figure."""
        reasons = [
            f"[{finding['code']}] {finding['evidence']}"
            for finding in findings
            if not finding.get("accepted")
            and (finding["code"] in self.words or (finding["serious"] and SERIOUS in self.words))
        ]
        if worse and WORSE in self.words:
            reasons.append(f"[{WORSE}] Worse than in training: {', '.join(worse)}.")
        if reasons:
            raise CheckFailed(" ".join(reasons), result)

    def check_run(self, result: Any) -> None:
        """Check a finished run by its summary. Only the figures of the model that decides count as worse."""
        summary = result.summary
        model = (summary["decision"] or {}).get("model")
        changes = summary.get("changes", ())
        worse = [row["measure"] for row in changes if row["model"] == model and row["direction"] == WORSE]
        self.check(result, summary["checks"], worse)
