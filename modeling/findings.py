"""What a check finds, which findings the user accepts, and which should stop a job."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .errors import CheckFailed, InputError, listing, suggest
from .reading.text import name_key

Names = str | Sequence[str] | None
# In the order in which they are told: causes come before what may only follow from them.
CODES = (
    "harm",
    "payoff_sign",
    "imbalance",
    "leakage",
    "too_good",
    "late_outcomes",
    "label_overlap",
    "overlap",
    "few_groups",
    "few_positives",
    "random_arm",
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
SERIOUS, WORSE = "serious", "worse"
Conditions = str | Sequence[str] | None


@dataclass(frozen=True)
class Finding:
    """One thing that a check found.

    Attributes:
        evidence, remedy: What was seen, and what to do about it, for the data scientist.
        model: The model that it is about, or None if it is about the data.
        serious: Whether it puts the verdict in doubt.
        doubt: What it means for the decision, in a manager's words. A serious finding leads the verdict with it.
        column: The column that it is about, if it is about one.
        accepted: Whether the user has looked into it and accepts it. It is then not serious.
    """

    code: str
    evidence: str
    remedy: str
    model: str | None = None
    serious: bool = False
    doubt: str = ""
    column: str | None = None
    accepted: bool = False

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Finding":
        """One of the `checks` in summary.json."""
        return cls(**{key: value for key, value in stored.items() if key != "message"})

    @property
    def name(self) -> str:
        """What accepts this finding and no other: its code, and its column if it has one."""
        return f"{self.code}:{self.column}" if self.column else self.code

    @property
    def message(self) -> str:
        return f"{self.evidence} {self.remedy}"

    @property
    def accepted_note(self) -> str:
        """The line that keeps it on record once it is accepted."""
        return f"Accepted [{self.name}] {self.evidence}"

    @property
    def order(self) -> tuple[bool, int]:
        return not self.serious, CODES.index(self.code)


@dataclass(frozen=True)
class Accepted:
    """What `checks.accept` and `--accept` list: a finding's code, which accepts all of that code, or `code:column`."""

    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, *given: Names) -> "Accepted":
        """Check the names, given as lists or parted by commas."""
        names = [name for part in given for text in _as_list(part) for name in _split(text)]
        for code in map(_code, names):
            if code not in CODES:
                raise InputError(
                    f"There is no finding {code!r} to accept. {suggest(code, CODES)} "
                    "Write a finding's code, or code:column."
                )
        return cls(tuple(dict.fromkeys(names)))

    def covers(self, finding: Finding) -> bool:
        columns = {name_key(name.partition(":")[2]) for name in self.names if _code(name) == finding.code}
        return "" in columns or name_key(finding.column or "") in columns

    def applied_to(self, findings: Iterable[Finding]) -> list[Finding]:
        """The findings, the serious ones first. One that is accepted stays on record, and is no longer serious."""
        marked = [replace(item, serious=False, accepted=True) if self.covers(item) else item for item in findings]
        return sorted(marked, key=lambda finding: finding.order)


def _as_list(names: Names) -> Sequence[str]:
    return [names] if isinstance(names, str) else names or ()


def _split(text: str) -> list[str]:
    """A comma parts two names, unless it is in a column's name."""
    names: list[str] = []
    for part in str(text).split(","):
        if names and ":" in names[-1] and _code(part) not in CODES:
            names[-1] += f",{part}"
        elif part.strip():
            names.append(part.strip())
    return names


def _code(name: str) -> str:
    return name.partition(":")[0].strip().lower()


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
        if WORSE in self.words and "implied" in summary:
            raise CheckFailed(f"[{WORSE}] The table has no outcomes, so the model may have got worse unseen.", result)
        self.check(result, summary["checks"], worse)
