"""Run every diagnostic on one model's case."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from ..stats.measure import Measured
from ._case import Case
from ._form import Diagnostic, Outcome, run_diagnostic


@dataclass(frozen=True)
class Diagnosis:
    case: Case
    outcomes: dict[str, Outcome]
    measured: dict[str, Measured]

    @property
    def name(self) -> str:
        return self.case.name

    def table(self, diagnostic: str) -> pd.DataFrame | None:
        return self.outcomes[diagnostic].table


def diagnose(case: Case, diagnostics: Sequence[Diagnostic]) -> tuple[dict[str, Outcome], dict[str, Measured]]:
    """Each diagnostic's outcome, and the metrics' resamples for comparing models."""
    # A copy, so that its sorted rows and resampled curves are freed afterwards.
    case = replace(case)
    # Read-only, so that no diagnostic can change what the next one sees.
    for array in (case.actual, case.scores):
        array.flags.writeable = False
    look = {"model": case.name, "colour": case.colour, "words": case.words}
    skip = case.settings.evaluation.skip
    outcomes = {diagnostic.name: run_diagnostic(diagnostic, case, skip, **look) for diagnostic in diagnostics}
    return outcomes, case.measured if outcomes["metrics"].table is not None else {}
