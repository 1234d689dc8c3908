"""A run's settings, as its pages state them."""

from collections.abc import Mapping
from typing import Any

from ..phrases import Words
from ..project.resolve import PATH_KEYS
from ..project.settings import Amount, Settings, as_typed

# These change how fast a run is, never its results. A scheduler's address is also nothing to mail.
OF_THE_MACHINE = ("jobs", "isolate", "dask_scheduler", "cache")


def dotted_settings(settings: Mapping[str, Any]) -> dict[str, str]:
    """Each setting that bears on the results and has a value, by its dotted key. A path keeps only its last part."""
    flat = _flattened({key: as_typed(value) for key, value in settings.items() if key not in OF_THE_MACHINE})
    return {key: text.replace("\\", "/").rpartition("/")[2] if key in PATH_KEYS else text for key, text in flat.items()}


def settings_by_section(settings: Settings) -> dict[str, dict[str, str]]:
    """The settings for the appendix, which gives the payoffs and the outcome's value apart."""
    sections: dict[str, dict[str, str]] = {}
    left_out = {"payoff", "outcome_value", *(() if settings.has_money else ["currency"])}
    for key, text in dotted_settings(settings.model_dump(mode="json", exclude={"decision": left_out})).items():
        section, _, name = key.partition(".") if "." in key else ("general", "", key)
        sections.setdefault(section, {})[name] = text
    return sections


def amount_in_words(amount: Amount, words: Words) -> str:
    """A payoff to its last digit, such as "0.3 × value − £9"."""
    plus = words.money(abs(amount.plus), len(f"{amount.plus:.8f}".rstrip("0").partition(".")[2]))
    if not amount.column:
        return f"−{plus}" if amount.plus < 0 else plus
    times = f"{amount.times:.15g}".replace("-", "−")
    return f"{times} × {amount.column}" + (f" {'−' if amount.plus < 0 else '+'} {plus}" if amount.plus else "")


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= _flattened(value, f"{prefix}{key}.")
        elif value not in (None, "", []):
            flat[f"{prefix}{key}"] = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return flat
