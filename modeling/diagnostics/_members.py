"""Let a blend and its members share the dear part of a diagnostic, which is predicting."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..execution.keys import cache_key, joined_keys
from ..execution.pool import Shared, Task
from ..stats.arrays import Array
from ..training.combined import Formula
from ..training.fitted import FittedModel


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
    key = joined_keys(cache_key(model.formula), *(task.key for task in tasks.values()))
    return Task(f"the scores of {model.name}", _combined, (model.formula, *once), key)


def _combined(formula: Formula | None, *scores: Array) -> Array:
    return formula(dict(zip(formula.used, scores, strict=True))) if formula else scores[0]
