"""Run every diagnostic on one model's case."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ...errors import InputError
from ...execution.cache import cache_key, joined_keys
from ...execution.pool import Failure, Pool, Shared, Task
from ...stats.arrays import Array
from ...stats.measure import Measured
from ...training.fitted import FittedModel
from ...training.logit_sum import LogitSum
from .case import Case
from .definition import FAILED, SKIPPED, SKIPPED_BY_SETTING, Diagnostic, DiagnosticResult, run_diagnostic

# For each diagnostic that has tasks of its own: their results, or the result that ends it early.
TaskResults = Mapping[str, dict[Any, Any] | DiagnosticResult]


@dataclass(frozen=True, eq=False, repr=False)
class ModelEvaluation(Mapping[str, str]):
    """One model's case and each diagnostic's result. As a mapping, it gives each diagnostic's status."""

    case: Case
    results: dict[str, DiagnosticResult]

    def __getitem__(self, diagnostic: str) -> str:
        return self.results[diagnostic].status

    def __iter__(self) -> Iterator[str]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __repr__(self) -> str:
        return repr(dict(self))

    @property
    def name(self) -> str:
        return self.case.name

    @property
    def cv_score(self) -> float | None:
        return self.case.model.cv_score if self.case.model else None

    @property
    def measured(self) -> dict[str, Measured]:
        return self.case.measured

    def table(self, diagnostic: str) -> pd.DataFrame | None:
        return self.results[diagnostic].table


def run_diagnostics(
    case: Case, metrics: pd.DataFrame | Failure, diagnostics: Sequence[Diagnostic], pool: Pool | None
) -> ModelEvaluation:
    """Compute every diagnostic of a case, given its metrics or why there are none.

    With no pool, that is done in this process: for scores made elsewhere, whose rows may be too many to copy.

    Raises:
        InputError: The worker that computed them died.
    """
    results = dict(_plan_tasks(case, diagnostics))
    if isinstance(metrics, Failure):
        results["metrics"] = DiagnosticResult(FAILED, reason=metrics.reason)
    else:
        case = replace(case, metrics=metrics)
    model = case.model and case.model.for_worker()
    light = replace(case, setup=case.setup.for_worker(), model=model, tuning=None, tuning_scores=None)
    if pool is None:
        return ModelEvaluation(case, _compute(light, diagnostics, results))
    task = Task(f"diagnostics of {case.name}", _compute, (light, diagnostics, _run_tasks(results, pool)))
    (computed,) = pool.run("Diagnostics", [task])
    if isinstance(computed, Failure):
        raise InputError(f"its diagnostics stopped: {computed.reason}")
    return ModelEvaluation(case, computed)


def _plan_tasks(case: Case, diagnostics: Sequence[Diagnostic]) -> TaskResults:
    plans: dict[str, dict[Any, Task] | DiagnosticResult] = {}
    for diagnostic in diagnostics:
        if diagnostic.plan_tasks and diagnostic.name not in case.settings.evaluation.skip:
            try:
                plan = diagnostic.plan_tasks(case)
            except Exception as error:
                plan = DiagnosticResult.of_error(error)
            plans[diagnostic.name] = DiagnosticResult(SKIPPED, reason=plan) if isinstance(plan, str) else plan
    return plans


def _run_tasks(plans: TaskResults, pool: Pool) -> TaskResults:
    """Run all the diagnostics' tasks together. A diagnostic fails with the first of its tasks that does."""
    planned = {name: plan for name, plan in plans.items() if not isinstance(plan, DiagnosticResult)}
    tasks = {(name, key): task for name, plan in planned.items() for key, task in plan.items()}
    found = dict(zip(tasks, pool.run("Refits and shuffles", list(tasks.values()), fits=True), strict=True))
    results = dict(plans)
    for name, plan in planned.items():
        own = {key: found[name, key] for key in plan}
        failures = [result for result in own.values() if isinstance(result, Failure)]
        results[name] = DiagnosticResult(FAILED, reason=failures[0].reason) if failures else own
    return results


def _compute(case: Case, diagnostics: Sequence[Diagnostic], results: TaskResults) -> dict[str, DiagnosticResult]:
    # A copy, so that its sorted rows and resampled curves are freed afterwards.
    case = replace(case)
    # Read-only, so that no diagnostic can change what the next one sees.
    for array in (case.actual, case.scores, case.weights):
        if array is not None:
            array.flags.writeable = False
    style = {"model": case.name, "colour": case.colour, "words": case.words}
    computed = {}
    for diagnostic in diagnostics:
        own = results.get(diagnostic.name)
        if diagnostic.name in case.settings.evaluation.skip:
            computed[diagnostic.name] = SKIPPED_BY_SETTING
        elif isinstance(own, DiagnosticResult):
            computed[diagnostic.name] = own
        else:
            arguments = (case,) if own is None else (case, own)
            computed[diagnostic.name] = run_diagnostic(diagnostic, *arguments, **style)
    return computed


def scores_task(model: FittedModel, plan: Callable[[FittedModel], Task], what: str, shared: dict[Any, Any]) -> Task:
    """A task that gives the model's probabilities. A blend's come from its members', which are made only once.

    Args:
        model: A blend, or any other model.
        plan: The task that gives the probabilities of a model that is no blend.
        what: Names the rows that are predicted.
        shared: Where the models of a run find each other's tasks.
    """
    tasks = {member.name: plan(member) for member in model.members.values() or [model]}
    once = [shared.setdefault((what, name), Shared(replace(task, key=None))) for name, task in tasks.items()]
    key = joined_keys(cache_key(model.logit_sum), *(task.key for task in tasks.values()))
    return Task(f"the scores of {model.name}", _combined, (model.logit_sum, *once), key)


def _combined(logit_sum: LogitSum | None, *scores: Array) -> Array:
    return logit_sum(dict(zip(logit_sum.used, scores, strict=True))) if logit_sum else scores[0]
