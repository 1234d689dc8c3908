"""Gather what is wrong with a table, so that one message names every cause."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InputError

MOST_CAUSES = 20


class ColumnError(InputError):
    """A fault whose remedy is kept apart, so that columns with the same fault state it once."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause, self.remedy = cause, remedy


class Problems:
    """Collects the errors of independent steps, to raise them as one."""

    def __init__(self) -> None:
        self._causes_by_remedy: dict[str, list[str]] = {}

    def add(self, cause: str, remedy: str = "") -> None:
        """Record a fault."""
        self._causes_by_remedy.setdefault(remedy, []).append(cause)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Record an InputError from the block, and carry on after it."""
        try:
            yield
        except ColumnError as error:
            self.add(error.cause, error.remedy)
        except InputError as error:
            self.add(str(error))

    def refuse_if_any(self) -> None:
        """Raise one InputError with a line for each cause, and a shared remedy below its causes."""
        lines = []
        for remedy, causes in self._causes_by_remedy.items():
            if len(causes) == 1:
                lines.append(f"{causes[0]} {remedy}".strip())
                continue
            lines += causes[:MOST_CAUSES]
            if len(causes) > MOST_CAUSES:
                lines.append(f"There are {len(causes) - MOST_CAUSES:,} more such.")
            if remedy:
                lines.append(remedy)
        if lines:
            raise InputError("\n".join(lines))
