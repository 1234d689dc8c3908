"""Run diagnostics on one model's case."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from ...errors import describe_error
from ...execution.cache import cache_key, joined_keys
from ...execution.pool import Failure, Pool, Shared, Task
from ...stats.arrays import Array
from ...stats.measure import Measured
from ...training.fitted import FittedModel
from ...training.logit_sum import LogitSum
from .case import Case
from .definition import (
    EVERYTHING,
    FAILED,
    NOT_YET,
    PENDING,
    RULES,
    SCORES,
    SKIPPED,
    SKIPPED_BY_SETTING,
    Diagnostic,
    DiagnosticResult,
    run_diagnostic,
)

# For each diagnostic that has tasks of its own: their results, or the result that ends it early.
TaskResults = Mapping[str, dict[Any, Any] | DiagnosticResult]


@dataclass(frozen=True, eq=False, repr=False)
class ModelEvaluation(Mapping[str, str]):
    """One model's case and each diagnostic's result. As a mapping, it gives each diagnostic's status.

    Attributes:
        guiding_case: The case of its training rows or, where it has none, `case` again.
    """

    case: Case
    guiding_case: Case
    results: dict[str, DiagnosticResult]

    @classmethod
    def pending(
        cls,
        case: Case,
        metrics: pd.DataFrame | Failure | None,
        diagnostics: Sequence[Diagnostic],
        guiding_case: Case | None = None,
    ) -> "ModelEvaluation":
        """An evaluation that has its metrics, or why there are none, and no diagnostic yet."""
        skip = case.settings.evaluation.skip
        results = {item.name: SKIPPED_BY_SETTING if item.name in skip else NOT_YET for item in diagnostics}
        if isinstance(metrics, Failure):
            results["metrics"] = DiagnosticResult(FAILED, reason=metrics.reason)
        else:
            case = replace(case, metrics=metrics)
        return cls(case, guiding_case or case, results)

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


def run_diagnostics(model: ModelEvaluation, diagnostics: Sequence[Diagnostic], pool: Pool | None) -> ModelEvaluation:
    """Compute those of the diagnostics that are still pending.

    With no pool, that is done in this process: for scores made elsewhere, whose rows may be too many to copy.
    """
    pending = [item for item in diagnostics if model[item.name] == PENDING]
    cases = {item.name: model.guiding_case if item.guides else model.case for item in pending}
    plans = {item.name: _plan(item.plan_tasks, cases[item.name]) for item in pending if item.plan_tasks}
    if pool is None:
        computed = _compute(_light(model.case, EVERYTHING), pending, _run_tasks(plans, _run_here))
        return replace(model, results=model.results | computed)
    found = _run_tasks(plans, partial(pool.run, "Refits and shuffles", fits=True))
    return replace(model, results=model.results | _compute_in_pool(pending, cases, found, pool))


def _compute_in_pool(
    diagnostics: Sequence[Diagnostic], cases: Mapping[str, Case], found: TaskResults, pool: Pool
) -> dict[str, DiagnosticResult]:
    """`cases` has the case that each diagnostic gets, by its name."""
    results: dict[str, DiagnosticResult] = {}
    groups: dict[tuple[bool, str], list[Diagnostic]] = {}
    for item in diagnostics:
        groups.setdefault((item.guides, item.reads), []).append(item)
    tasks = [_compute_task(cases[group[0].name], group, found) for group in groups.values()]
    for group, task, computed in zip(groups.values(), tasks, pool.run("Diagnostics", tasks), strict=True):
        if task.key in pool.reused and any(result.status == FAILED for result in computed.values()):
            # What failed last time, as for lack of memory, may not fail now.
            (computed,) = pool.run("Diagnostics", [replace(task, key=None)])
        if isinstance(computed, Failure):
            computed = {item.name: DiagnosticResult(FAILED, reason=computed.reason) for item in group}
        results |= computed
    return results


def _plan(plan_tasks: Callable[[Case], Any], case: Case) -> dict[Any, Task] | DiagnosticResult:
    try:
        plan = plan_tasks(case)
    except Exception as error:
        return DiagnosticResult.of_error(error)
    return DiagnosticResult(SKIPPED, reason=plan) if isinstance(plan, str) else dict(plan)


def _run_tasks(plans: TaskResults, run: Callable[[list[Task]], list[Any]]) -> TaskResults:
    """Run all the diagnostics' tasks together. A diagnostic fails with the first of its tasks that does."""
    planned = {name: plan for name, plan in plans.items() if not isinstance(plan, DiagnosticResult)}
    tasks = {(name, key): task for name, plan in planned.items() for key, task in plan.items()}
    found = dict(zip(tasks, run(list(tasks.values())), strict=True))
    results = dict(plans)
    for name, plan in planned.items():
        own = {key: found[name, key] for key in plan}
        failures = [result for result in own.values() if isinstance(result, Failure)]
        results[name] = DiagnosticResult(FAILED, reason=failures[0].reason) if failures else own
    return results


def _run_here(tasks: Sequence[Task]) -> list[Any]:
    try:
        return [task.function(*task.arguments) for task in tasks]
    except Exception as error:
        return [Failure(describe_error(error))] * len(tasks)


def _compute_task(case: Case, group: Sequence[Diagnostic], found: TaskResults) -> Task:
    """One task for diagnostics that read the same parts of a case, and so can share its sorted rows and curves."""
    reads = group[0].reads
    own = {item.name: found[item.name] for item in group if item.name in found}
    key = None
    if reads != EVERYTHING:
        setup = case.setup
        parts = [case.name, case.colour, case.words, case.scores, setup.band_edges]
        if reads == RULES:
            settings = (setup.settings.decision.model_dump(), setup.settings.data.protected)
            parts += [case.rules, case.acts, case.cross_fitted, case.payoffs, pd.DataFrame(setup.protected), settings]
        key = joined_keys(setup.rows_key, cache_key(group, own, parts))
    return Task(f"diagnostics of {case.name}", _compute, (_light(case, reads), group, own), key)


def _light(case: Case, reads: str) -> Case:
    """A copy of the case that is cheap to send to a worker, with only what diagnostics of this `reads` look at."""
    model, setup = case.model and case.model.for_worker(), case.setup.for_worker()
    case = replace(case, setup=setup, model=model, tuning=None, tuning_scores=None)
    if reads != EVERYTHING:
        setup = replace(setup, holdout=setup.holdout.without_columns(), metrics=[], segments={})
        case = replace(case, setup=setup, model=None, metrics=None)
    return replace(case, rules={}, acts={}) if reads == SCORES else case


def _compute(case: Case, diagnostics: Sequence[Diagnostic], results: TaskResults) -> dict[str, DiagnosticResult]:
    # Read-only, so that no diagnostic can change what the next one sees.
    for array in (case.actual, case.scores, case.weights):
        if array is not None:
            array.flags.writeable = False
    style = {"model": case.name, "colour": case.colour, "words": case.words}
    computed = {}
    for diagnostic in diagnostics:
        own = results.get(diagnostic.name)
        if isinstance(own, DiagnosticResult):
            computed[diagnostic.name] = own
        else:
            arguments = (case,) if own is None else (case, own)
            computed[diagnostic.name] = run_diagnostic(
                diagnostic, *arguments, **style, on_training_rows=case.setup.are_training_rows
            )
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
    once = [shared.setdefault((what, name), Shared(task)) for name, task in tasks.items()]
    key = joined_keys(cache_key(model.logit_sum), *(task.key for task in tasks.values()))
    return Task(f"the scores of {model.name}", _combined, (model.logit_sum, *once), key)


def _combined(logit_sum: LogitSum | None, *scores: Array) -> Array:
    return logit_sum(dict(zip(logit_sum.used, scores, strict=True))) if logit_sum else scores[0]
