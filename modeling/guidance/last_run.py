"""What has changed since the last run on this table, and whether the cross-validated score moved beyond noise."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..diagnostics.common.case import Case
from ..errors import listing
from ..phrases import metric_title, number
from ..project.settings import DEFAULT_CUTOFF
from ..stats.arrays import ROUNDING
from .history import Attempt, recorded_scores
from .paired import paired_change

MOST_NAMED = 8
PAYOFF = "decision.payoff"
LONGEST_VALUE = 60


def since_last_run(now: Attempt, last: Attempt, case: Case, runs: Path) -> tuple[str, dict[str, Any]]:
    """A few sentences, and their facts. `case` is that of the best model's training rows."""
    name, changes = last.name, list(_changes(last, now))
    facts: dict[str, Any] = {"run": name, "changes": changes, "moved": None}
    opening = (
        f"Since the run {name}: {'; '.join(changes)}." if changes else f"Nothing has changed since the run {name}."
    )
    if now.folds_key != last.folds_key:
        return f"{opening} It had other training rows, labels or folds, so the scores cannot be paired.", facts
    if (earlier := recorded_scores(last, runs)) is None:
        return f"{opening} Its scores are no longer kept, so they cannot be paired.", facts
    cutoff = float(last.settings.get("decision.cutoff", DEFAULT_CUTOFF))
    change = paired_change(case.setup, earlier, case.out_of_fold, cutoff_before=cutoff)
    gain, title = change.gain, metric_title(case.setup.primary.name)
    if last.settings.get("CV_SCORER") != now.settings.get("CV_SCORER"):
        opening += " Both runs are measured by the new CV_SCORER."
    if np.isnan(gain.value + gain.error):
        return f"{opening} The {title} has no interval on these folds, so the scores cannot be paired.", facts
    facts |= {"moved": gain.is_clear, "gain": gain.value, "low": gain.low, "high": gain.high}
    if abs(gain.value) <= ROUNDING:
        text = f"{opening} On the same folds, the {title} of both best models is {number(change.after, 4)}."
        return text, facts | {"moved": False}
    verdict = "within noise" if not gain.is_clear else f"{'better' if gain.value > 0 else 'worse'} beyond noise"
    text = f"{opening} On the same folds, the best model's {title} went {change.in_words}. That is {verdict}."
    if last.best != now.best:
        text += f" The best model was {last.best}, and is now {now.best}."
    if gain.value > 0 and set(last.columns) - set(now.columns):
        text += " If these rows picked the columns to drop, the gain on new rows will be smaller."
    return text, facts


def _changes(last: Attempt, now: Attempt) -> Iterator[str]:
    edited_models = _edited(last.models, now.models)
    by_verb = {
        ("added", "model"): [name for name in now.models if name not in last.models],
        ("removed", "model"): [name for name in last.models if name not in now.models],
        ("changed", "model"): edited_models,
        ("added", "column"): [name for name in now.columns if name not in last.columns],
        ("dropped", "column"): [name for name in last.columns if name not in now.columns],
    }
    for (verb, noun), names in by_verb.items():
        if names:
            yield f"{verb} the {noun}{'s' * (len(names) > 1)} {listing(names, MOST_NAMED)}"
    keys = [key for key in sorted(last.settings | now.settings) if last.settings.get(key) != now.settings.get(key)]
    for key in keys:
        before, after = (own.settings.get(key, "unset") for own in (last, now))
        if not (key.startswith(PAYOFF) or (key == "data.drop" and last.columns != now.columns)):
            is_long = max(len(before), len(after)) > LONGEST_VALUE
            yield f"changed {key}" if is_long else f"{key} went from {before} to {after}"
    if any(key.startswith(PAYOFF) for key in keys):
        yield f"changed {PAYOFF}"
    explained = ["config.py"] if last.models != now.models else []
    if files := [name for name in _edited(last.code, now.code) if name not in explained]:
        yield f"edited {listing(files, MOST_NAMED)}"
    if last.table_key != now.table_key:
        yield "the table's contents differ"
    if last.versions != now.versions:
        yield "the libraries' versions differ"


def _edited(before: Mapping[str, str | None], after: Mapping[str, str | None]) -> list[str]:
    return [name for name in after if name in before and before[name] != after[name]]
