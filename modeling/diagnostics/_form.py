"""The form that every diagnostic has, built in or the user's, and running one."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..errors import describe_error
from ..phrases import capitalised

DONE, SKIPPED, FAILED = "done", "skipped", "failed"


@dataclass(frozen=True)
class Diagnostic:
    """`compute` returns a table, or a string that says why it does not apply. `draw` takes that table and an Axes."""

    name: str
    title: str
    guide: str
    compute: Callable[..., Any]
    draw: Callable[..., Any]

    @classmethod
    def of(cls, module: Any) -> "Diagnostic":
        """The file's name is its name, and the first paragraph of its docstring says how to read it."""
        name = getattr(module, "__name__", type(module).__name__).rpartition(".")[2]
        guide = " ".join((module.__doc__ or "").split("\n\n")[0].split())
        title = getattr(module, "TITLE", capitalised(name.replace("_", " ")))
        return cls(name, title, guide, module.compute, module.draw)


@dataclass(frozen=True)
class Outcome:
    status: str
    table: pd.DataFrame | None = None
    reason: str = ""
    traceback: str = ""


def run_diagnostic(diagnostic: Diagnostic, subject: Any, skip: Sequence[str], **look: Any) -> Outcome:
    """Compute one table. `look` goes into its attrs, for `draw`."""
    if diagnostic.name in skip:
        return Outcome(SKIPPED, reason="it is listed in evaluation.skip")
    try:
        table = diagnostic.compute(subject)
        if isinstance(table, str):
            return Outcome(SKIPPED, reason=table)
        if not isinstance(table, pd.DataFrame):
            raise TypeError(f"compute must return a DataFrame or a reason, but returned {type(table).__name__}")
    except Exception as error:
        return Outcome(FAILED, reason=describe_error(error), traceback=traceback.format_exc())
    attrs = {**look, **table.attrs}
    # The CSV has no index, and a groupby's labels would be lost with it.
    table = table.reset_index(drop=not any(table.index.names) and table.index.dtype.kind in "iu")
    table.attrs = attrs
    return Outcome(DONE, table)


def with_finding(table: pd.DataFrame, finding: str, **facts: Any) -> pd.DataFrame:
    """Attach the sentence that titles the figure, and whatever else `draw` needs."""
    table.attrs = {"finding": capitalised(finding), **facts}
    return table
