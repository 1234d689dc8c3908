"""Which candidate to fit on which fold next, and which has won."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..dataset.split import Fold
from ..stats.arrays import Array

# A score is too noisy to drop a candidate on until it rests on this many rows of the rarer class.
EVIDENCE_ROWS = 100
KEEP_AT_MOST_ONE_IN, KEEP_AT_LEAST_ONE_IN = 3, 5
# Where a fold fits on this many rows, a race opens with a screening: a cheap fit of every candidate.
SCREENING_FROM_ROWS = 20_000
# It uses this share of the rows or, for a forest, of the trees.
SCREENING_SHARE = 0.2
SCREENING_FEWEST_ROWS, SCREENING_FEWEST_TREES = 5000, 20
# There is none unless its rows hold this many of the rarer class.
SCREENING_EVIDENCE_ROWS = 300
SCREENING_KEEPS_ONE_IN, SCREENING_KEEPS_AT_LEAST = 5, 2


@dataclass
class Stage:
    """Folds after which the trailing candidates are dropped. `evidence` counts their rows of the rarer class."""

    folds: list[int] = field(default_factory=list)
    evidence: int = 0

    def kept(self, running: int) -> int:
        # Noise falls with the square root of the rows, and so does the number who might still win.
        one_in = KEEP_AT_MOST_ONE_IN * math.sqrt(max(self.evidence / EVIDENCE_ROWS, 1))
        return math.ceil(running / min(one_in, KEEP_AT_LEAST_ONE_IN))


def plan_stages(actual: Array, folds: Sequence[Fold], search: str) -> list[Stage]:
    if search == "full":
        return [Stage(list(range(len(folds))))]
    stages = [Stage()]
    # Last fold first: in a forward split it has the most history, and is most like the test.
    for number in reversed(range(len(folds))):
        if stages[-1].evidence >= EVIDENCE_ROWS:
            stages.append(Stage())
        stages[-1].folds.append(number)
        stages[-1].evidence += int(np.bincount(actual[folds[number].held_out]).min())
    return stages


def screening_rows(actual: Array, search: str) -> int | None:
    """How many of a fold's rows, which have these classes, the screening fits on. None if there is to be none."""
    if search != "race" or len(actual) < SCREENING_FROM_ROWS:
        return None
    rows = max(SCREENING_FEWEST_ROWS, round(SCREENING_SHARE * len(actual)))
    of_rarer_class = np.bincount(actual).min() * rows / len(actual)
    return rows if of_rarer_class >= SCREENING_EVIDENCE_ROWS else None


def screening_trees(trees: int) -> int:
    """How many of its trees a forest grows in the screening."""
    return min(trees, max(SCREENING_FEWEST_TREES, round(SCREENING_SHARE * trees)))


@dataclass
class Race:
    """The scores so far. All else follows from them, so when a leader fails late, the next in line returns.

    Attributes:
        screening_scores: Those of fits on a sample of rows, or of trees. A candidate with none goes on regardless.
    """

    candidates: list[dict[str, Any]]
    stages: list[Stage]
    scores: dict[tuple[int, int], float] = field(default_factory=dict)
    errors: dict[int, str] = field(default_factory=dict)
    screening_scores: dict[int, float] = field(default_factory=dict)

    @property
    def folds(self) -> list[int]:
        return sorted(fold for stage in self.stages for fold in stage.folds)

    def next_fits(self) -> list[tuple[int, int]]:
        """The (candidate, fold) pairs to score next; none once the race is over."""
        running = self._starters()
        seen: list[int] = []
        for stage in self.stages:
            seen = self.folds if len(running) == 1 else seen + stage.folds
            if fits := [(c, fold) for c in running for fold in seen if (c, fold) not in self.scores]:
                return fits
            running.sort(key=lambda candidate: (-self._mean(candidate, seen), candidate))
            # One fold alone never picks the winner.
            running = running[: max(stage.kept(len(running)), 2 if len(seen) == 1 else 1)]
        return []

    def results(self) -> pd.DataFrame:
        """A row per candidate, indexed by its number, the winner first. Those that ran longer rank higher."""
        numbers = range(len(self.candidates))
        scores = pd.DataFrame(
            {f"fold_{fold + 1}_score": [self.scores.get((c, fold), np.nan) for c in numbers] for fold in self.folds}
        )
        summary = pd.DataFrame(
            {
                "mean_score": scores.mean(axis=1).mask(scores.index.isin(list(self.errors))),
                "std_score": scores.std(axis=1, ddof=0),
                "folds_run": scores.count(axis=1),
            }
        )
        keys = sorted({key for candidate in self.candidates for key in candidate})
        parameters = {key: pd.Series([_cell(c.get(key, "")) for c in self.candidates], dtype=object) for key in keys}
        table = pd.concat([summary, pd.DataFrame(parameters), scores], axis=1)
        screening_scores = pd.Series(self.screening_scores, index=numbers, dtype=float)
        if self.screening_scores:
            table["sample_score"] = screening_scores
        table["error"] = [self.errors.get(candidate, "") for candidate in numbers]
        # The last key counts first.
        order = np.lexsort((-screening_scores, -table["mean_score"], -table["folds_run"], table["error"] != ""))
        table = table.iloc[order]
        table.insert(0, "rank", range(1, len(table) + 1))
        return table

    def _starters(self) -> list[int]:
        """The candidates that have not failed, and that the screening did not drop."""
        working = [candidate for candidate in range(len(self.candidates)) if candidate not in self.errors]
        screened = [candidate for candidate in working if candidate in self.screening_scores]
        screened.sort(key=lambda candidate: -self.screening_scores[candidate])
        kept = max(math.ceil(len(self.screening_scores) / SCREENING_KEEPS_ONE_IN), SCREENING_KEEPS_AT_LEAST)
        return [candidate for candidate in working if candidate not in screened[kept:]]

    def _mean(self, candidate: int, folds: list[int]) -> float:
        return float(np.mean([self.scores[candidate, fold] for fold in folds]))


def _cell(value: Any) -> Any:
    return value if isinstance(value, str | int | float | np.number) else " ".join(repr(value).split())
