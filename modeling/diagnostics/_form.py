"""The form that every diagnostic has, built in or the user's, and running one."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..errors import describe_error
from ..phrases import capitalised

DONE, SKIPPED, FAILED = "done", "skipped", "failed"


@dataclass(frozen=True)
class Diagnostic:
    """One table and its figure.

    Attributes:
        guide: How to read the figure.
        compute: Takes the case, and returns the table, or a string that says why it does not apply.
        draw: Takes that table and a matplotlib Axes.
        plan_tasks: For a diagnostic that experiments on the fitted model. It takes the case, and returns a dict of
            Tasks, or why it does not apply. They run in the pool, and `compute` is also given their results,
            under the same keys.
    """

    name: str
    title: str
    guide: str
    compute: Callable[..., Any]
    draw: Callable[..., Any]
    plan_tasks: Callable[..., Any] | None = None

    @classmethod
    def of(cls, module: Any) -> "Diagnostic":
        """The file's name is its name, and the first paragraph of its docstring says how to read it."""
        name = getattr(module, "__name__", type(module).__name__).rpartition(".")[2]
        guide = " ".join((module.__doc__ or "").split("\n\n")[0].split())
        title = getattr(module, "TITLE", capitalised(name.replace("_", " ")))
        return cls(name, title, guide, module.compute, module.draw, getattr(module, "plan_tasks", None))


@dataclass(frozen=True)
class Outcome:
    """What came of one diagnostic: DONE with its table, or SKIPPED or FAILED with the reason."""

    status: str
    table: pd.DataFrame | None = None
    reason: str = ""
    traceback: str = ""

    @classmethod
    def of_error(cls, error: Exception) -> "Outcome":
        return cls(FAILED, reason=describe_error(error), traceback="".join(traceback.format_exception(error)))


SKIPPED_BY_SETTING = Outcome(SKIPPED, reason="it is listed in evaluation.skip")


def run_diagnostic(diagnostic: Diagnostic, *arguments: Any, **look: Any) -> Outcome:
    """Compute one table from the arguments. `look` goes into its attrs, for `draw`."""
    try:
        table = diagnostic.compute(*arguments)
        if isinstance(table, str):
            return Outcome(SKIPPED, reason=table)
        if not isinstance(table, pd.DataFrame):
            raise TypeError(f"compute must return a DataFrame or a reason, but returned {type(table).__name__}")
    except Exception as error:
        return Outcome.of_error(error)
    attrs = {**look, **table.attrs}
    # The CSV has no index, and a groupby's labels would be lost with it.
    table = table.reset_index(drop=not any(table.index.names) and table.index.dtype.kind in "iu")
    table.attrs = attrs
    return Outcome(DONE, table)


def with_headline(table: pd.DataFrame, headline: str, **facts: Any) -> pd.DataFrame:
    """Attach the sentence that titles the figure, and whatever else `draw` needs.

    A curve that is also drawn for all models together names its `key_figure`: the number that they are compared by.
    """
    table.attrs = {"headline": capitalised(headline), **facts}
    return table
