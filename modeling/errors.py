"""The error that a user can mend, and help in wording it."""

from collections.abc import Iterable
from difflib import get_close_matches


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
