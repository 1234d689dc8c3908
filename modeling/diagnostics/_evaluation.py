"""Run every diagnostic on one model's case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ..execution.pool import Failure, Pool, Task
from ..stats.measure import Measured
from ._case import Case
from ._form import FAILED, SKIPPED, SKIPPED_BY_SETTING, Diagnostic, Outcome, run_diagnostic

# For each diagnostic that has tasks of its own: their results, or the outcome that ends it early.
TaskResults = Mapping[str, dict[Any, Any] | Outcome]


@dataclass(frozen=True)
class ModelEvaluation:
    """One model's case, each diagnostic's outcome, and its metrics' resamples, by which models are compared."""

    case: Case
    outcomes: dict[str, Outcome]
    measured: dict[str, Measured]

    @property
    def name(self) -> str:
        return self.case.name

    @property
    def cv_score(self) -> float | None:
        return self.case.model.cv_score if self.case.model else None

    def table(self, diagnostic: str) -> pd.DataFrame | None:
        return self.outcomes[diagnostic].table


def evaluate_in_pool(case: Case, diagnostics: Sequence[Diagnostic], pool: Pool) -> ModelEvaluation | Failure:
    """Run the diagnostics' own tasks, and then compute every table in a worker."""
    results = _run_tasks(_plan_tasks(case, diagnostics), pool)
    model = case.model and case.model.for_worker()
    light = replace(case, setup=case.setup.for_worker(), model=model, tuning=None, tuning_scores=None)
    (found,) = pool.run("Diagnostics", [Task(f"diagnostics of {case.name}", _compute, (light, diagnostics, results))])
    if isinstance(found, Failure):
        return Failure(f"its diagnostics stopped: {found.reason}")
    return ModelEvaluation(case, *found)


def evaluate_here(case: Case, diagnostics: Sequence[Diagnostic]) -> ModelEvaluation:
    """Compute every table in this process: for scores made elsewhere, whose rows may be too many to copy."""
    # With no fitted model there are no tasks, only the reasons why not.
    return ModelEvaluation(case, *_compute(case, diagnostics, _plan_tasks(case, diagnostics)))


def _plan_tasks(case: Case, diagnostics: Sequence[Diagnostic]) -> TaskResults:
    plans: dict[str, dict[Any, Task] | Outcome] = {}
    for diagnostic in diagnostics:
        if diagnostic.plan_tasks and diagnostic.name not in case.settings.evaluation.skip:
            try:
                plan = diagnostic.plan_tasks(case)
            except Exception as error:
                plan = Outcome.of_error(error)
            plans[diagnostic.name] = Outcome(SKIPPED, reason=plan) if isinstance(plan, str) else plan
    return plans


def _run_tasks(plans: TaskResults, pool: Pool) -> TaskResults:
    """Run all the diagnostics' tasks together. A diagnostic fails with the first of its tasks that does."""
    planned = {name: plan for name, plan in plans.items() if not isinstance(plan, Outcome)}
    tasks = {(name, key): task for name, plan in planned.items() for key, task in plan.items()}
    found = dict(zip(tasks, pool.run("Refits and shuffles", list(tasks.values()), fits=True), strict=True))
    results = dict(plans)
    for name, plan in planned.items():
        own = {key: found[name, key] for key in plan}
        failures = [result for result in own.values() if isinstance(result, Failure)]
        results[name] = Outcome(FAILED, reason=failures[0].reason) if failures else own
    return results


def _compute(
    case: Case, diagnostics: Sequence[Diagnostic], results: TaskResults
) -> tuple[dict[str, Outcome], dict[str, Measured]]:
    # A copy, so that its sorted rows and resampled curves are freed afterwards.
    case = replace(case)
    # Read-only, so that no diagnostic can change what the next one sees.
    for array in (case.actual, case.scores, case.weights):
        if array is not None:
            array.flags.writeable = False
    look = {"model": case.name, "colour": case.colour, "words": case.words}
    outcomes = {}
    for diagnostic in diagnostics:
        own = results.get(diagnostic.name)
        if diagnostic.name in case.settings.evaluation.skip:
            outcomes[diagnostic.name] = SKIPPED_BY_SETTING
        elif isinstance(own, Outcome):
            outcomes[diagnostic.name] = own
        else:
            arguments = (case,) if own is None else (case, own)
            outcomes[diagnostic.name] = run_diagnostic(diagnostic, *arguments, **look)
    return outcomes, case.measured if outcomes["metrics"].table is not None else {}
