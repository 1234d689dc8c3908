"""Let a blend and its members share the dear part of a diagnostic, which is predicting."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..execution.fingerprint import fingerprint
from ..execution.pool import Shared, Task
from ..stats.arrays import Array
from ..training.combined import Formula
from ..training.fitted import FittedModel


def scores_task(model: FittedModel, plan: Callable[[FittedModel], Task], shared: dict[str, Any]) -> Task:
    """A task that gives the model's probabilities. A blend's come from its members', which are made only once.

    Args:
        model: A blend, or any other model.
        plan: The task that gives the probabilities of a model that is no blend.
        shared: Where the models of a run find each other's tasks, by their keys.
    """
    tasks = [plan(member) for member in model.members.values() or [model]]
    once = [Shared(replace(task, key=None)) for task in tasks]
    if not all(task.key for task in tasks):
        return Task(tasks[0].label, _combined, (model.formula, *once))
    once = [shared.setdefault(str(task.key), own) for task, own in zip(tasks, once, strict=True)]
    key = fingerprint(model.formula, [task.key for task in tasks]) if model.formula else tasks[0].key
    return Task(f"the scores of {model.name}", _combined, (model.formula, *once), key)


def _combined(formula: Formula | None, *scores: Array) -> Array:
    return formula(dict(zip(formula.used, scores, strict=True))) if formula else scores[0]
