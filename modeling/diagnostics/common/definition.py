"""The form that every diagnostic has, built in or the user's, and running one."""

import math
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from ...errors import describe_error
from ...files import jsonable
from ...phrases import Words, capitalised
from ...stats.sampling import Estimate

DONE, SKIPPED, FAILED, PENDING = "done", "skipped", "failed", "pending"
# How much of a case a diagnostic reads: its scores; whom its rules act on too; or also its metrics, model and features.
SCORES, RULES, EVERYTHING = "scores", "rules", "everything"


class Facts(dict[str, Any]):
    """What a figure or a page needs beside a table, in JSON's types. What is undefined is None.

    Every diagnostic's has a `headline` and the user's `words`. A model's also has its `model` name and `colour`,
    and `on_training_rows`.
    """

    @property
    def words(self) -> Words:
        return Words(**self["words"])

    def number(self, name: str) -> float:
        return math.nan if self[name] is None else float(self[name])

    def estimate(self, name: str) -> Estimate:
        return Estimate(**{part: math.nan if value is None else value for part, value in self[name].items()})


@dataclass(frozen=True)
class Diagnostic:
    """One table and its figure.

    Attributes:
        guide: How to read the figure.
        compute: Takes the case, and returns a DiagnosticResult, or a string that says why it does not apply.
        draw: Takes that result's table and facts, and a matplotlib Axes.
        plan_tasks: For a diagnostic that experiments on the fitted model. It takes the case, and returns a dict of
            Tasks, or why it does not apply. They run in the pool, and `compute` is also given their results,
            under the same keys.
        reads: SCORES, RULES or EVERYTHING. With less than everything, its result is cached until that changes.
        guides: Whether it invites a change to the model. It then gets the case of the training rows, if there are any.
    """

    name: str
    title: str
    guide: str
    compute: Callable[..., Any]
    draw: Callable[[pd.DataFrame, Facts, Axes], Any]
    plan_tasks: Callable[..., Any] | None = None
    reads: str = EVERYTHING
    guides: bool = False

    @classmethod
    def of(cls, module: Any) -> "Diagnostic":
        """The file's name is its name, and the first paragraph of its docstring says how to read it."""
        name = getattr(module, "__name__", type(module).__name__).rpartition(".")[2]
        guide = " ".join((module.__doc__ or "").split("\n\n")[0].split())
        title = getattr(module, "TITLE", capitalised(name.replace("_", " ")))
        reads, guides = getattr(module, "READS", EVERYTHING), getattr(module, "GUIDES", False)
        return cls(name, title, guide, module.compute, module.draw, getattr(module, "plan_tasks", None), reads, guides)

    @classmethod
    def of_users(cls, module: Any) -> "Diagnostic":
        """A user's diagnostic returns a bare table, and its `draw` finds the facts in that table's attrs."""
        return replace(cls.of(module), draw=partial(_draw_with_attrs, module.draw), reads=EVERYTHING, guides=False)


@dataclass(frozen=True)
class DiagnosticResult:
    """What came of one diagnostic: DONE with its table and facts, or else its status with the reason."""

    status: str
    table: pd.DataFrame | None = None
    facts: Facts = field(default_factory=Facts)
    reason: str = ""
    traceback: str = ""

    @classmethod
    def of_error(cls, error: Exception) -> "DiagnosticResult":
        return cls(FAILED, reason=describe_error(error), traceback="".join(traceback.format_exception(error)))


SKIPPED_BY_SETTING = DiagnosticResult(SKIPPED, reason="it is listed in evaluation.skip")
NOT_YET = DiagnosticResult(PENDING, reason="it is still being computed")


def with_headline(table: pd.DataFrame, headline: str, **facts: Any) -> DiagnosticResult:
    """A table with the sentence that titles its figure, and whatever else `draw` needs.

    A curve that is also drawn for all models together names its `key_figure`: the number that they are compared by.
    """
    return DiagnosticResult(DONE, table, Facts(jsonable({"headline": capitalised(headline), **facts})))


def run_diagnostic(diagnostic: Diagnostic, *arguments: Any, **shared_facts: Any) -> DiagnosticResult:
    """Compute one table from the arguments, and add to its facts those that all diagnostics get."""
    try:
        result = diagnostic.compute(*arguments)
        if isinstance(result, str):
            return DiagnosticResult(SKIPPED, reason=result)
        if isinstance(result, pd.DataFrame):
            result = with_headline(result, str(result.attrs.get("headline", "")))
        if not isinstance(result, DiagnosticResult) or result.table is None:
            raise TypeError(f"compute must return a DataFrame or a reason, but returned {type(result).__name__}")
    except Exception as error:
        return DiagnosticResult.of_error(error)
    # The CSV has no index, and a groupby's labels would be lost with it.
    index = result.table.index
    table = result.table.reset_index(drop=not any(index.names) and index.dtype.kind in "iu")
    return DiagnosticResult(DONE, table, Facts(jsonable(shared_facts) | result.facts))


def _draw_with_attrs(draw: Callable[[pd.DataFrame, Axes], Any], table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    table = table.copy()
    table.attrs = {**facts, **table.attrs}
    draw(table, ax)
