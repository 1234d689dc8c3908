"""The errors that a user can mend, and help in gathering and wording them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

MOST_CAUSES = 20


class InputError(ValueError):
    """Bad input or config. The message gives the cause and the remedy; a command exits 2 on it."""


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quote the first few names."""
    quoted = [repr(str(name)[:60]) for name in names]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def suggest(name: object, options: Iterable[object]) -> str:
    """A sentence that names the nearest option, or else lists them."""
    by_case = {str(option).casefold(): str(option) for option in options}
    nearest = get_close_matches(str(name).casefold(), by_case, n=1)
    return f"Did you mean {by_case[nearest[0]]!r}?" if nearest else f"Choose from {listing(by_case.values())}."


def describe_error(error: BaseException) -> str:
    """An exception as one short line."""
    text = " ".join(str(error).split())[:400]
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"


class NoOutcomes(InputError):
    """A table in which no row's outcome is known."""


class CheckFailed(Exception):
    """A finding stopped the call. A command exits 3 on it.

    Attributes:
        result: If `fail_on` lists the finding, what the call would have returned, all of which was written first.
            None if the call was refused over a finding that has not been accepted.
    """

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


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
