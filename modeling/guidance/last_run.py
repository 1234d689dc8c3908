"""What has changed since the last run on this table, and whether the cross-validated score moved beyond noise."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..diagnostics.common.case import Case
from ..diagnostics.common.make_case import fold_values
from ..diagnostics.common.setup import EvaluationSetup
from ..errors import listing
from ..files import read_csv, safe_name
from ..phrases import gain_or_cost, metric_title, number
from ..stats.arrays import ROUNDING, Array
from ..stats.measure import PROBABILITY
from ..stats.sampling import Estimate
from ..stats.significance import mean_over_folds
from .history import Attempt

MOST_NAMED = 8
PAYOFF = "decision.payoff"
OTHER_SPLIT = (
    "It was trained on other rows, so the scores cannot be paired, and rows that guided it may now be test rows. "
    "To keep the test apart while you edit rows, put it in a file of its own (split.test_path)."
)


def since_last_run(now: Attempt, last: Attempt, case: Case, project: Path) -> tuple[str, dict[str, Any]]:
    """A few sentences, and their facts. `case` is that of the best model's training rows."""
    name, changes = Path(last.folder).name, list(_changes(last, now))
    facts: dict[str, Any] = {"run": name, "changes": changes, "moved": None}
    opening = (
        f"Since the run {name}: {'; '.join(changes)}." if changes else f"Nothing has changed since the run {name}."
    )
    if now.training_key != last.training_key and "split.test_path" not in now.settings:
        return f"{opening} {OTHER_SPLIT}", facts
    if now.folds_key != last.folds_key:
        return f"{opening} It had other folds, so the scores cannot be paired.", facts
    if (earlier := _out_of_fold(project / last.folder / safe_name(last.best), case.setup)) is None:
        return f"{opening} Its out_of_fold.csv is gone, so the scores cannot be paired.", facts
    assert case.model and case.model.out_of_fold is not None
    metric = case.setup.primary
    before, after = (fold_values(case.setup, own, [metric])[metric.name] for own in (earlier, case.model.out_of_fold))
    gain, title = over_folds(metric.sign * (after - before).to_numpy(), case.setup), metric_title(metric.name)
    if np.isnan(gain.value):
        return f"{opening} The {title} is undefined in some fold, so the scores cannot be paired.", facts
    if (after - before).abs().max() <= ROUNDING:
        return f"{opening} The best cross-validated {title} is still {number(after.mean(), 4)}.", facts | {
            "moved": False
        }
    moved = gain.low > 0 or gain.high < 0
    verdict = "within noise" if not moved else "better beyond noise" if gain.low > 0 else "worse beyond noise"
    models = [""] * 2 if last.best == now.best else [f" ({last.best})", f" ({now.best})"]
    text = (
        f"{opening} The best cross-validated {title} went from {number(before.mean(), 4)}{models[0]} to "
        f"{number(after.mean(), 4)}{models[1]}, which is {verdict}: "
        f"{gain_or_cost(gain.value, gain.low, gain.high)} on the same {len(after)} folds."
    )
    if gain.value > 0 and set(last.columns) - set(now.columns):
        text += " If these rows picked the columns to drop, the gain on new rows will be smaller."
    return text, facts | {"moved": moved, "gain": gain.value, "low": gain.low, "high": gain.high}


def over_folds(values: Array, setup: EvaluationSetup) -> Estimate:
    """The mean of a figure that each fold of the training rows gives, with its interval."""
    folds = setup.holdout.folds
    return mean_over_folds(values, sum(len(fold.held_out) for fold in folds) / sum(len(fold.fit) for fold in folds))


def _out_of_fold(model_folder: Path, setup: EvaluationSetup) -> Array | None:
    """A stored model's score for each of the training rows, if they are still there."""
    assert setup.holdout.train is not None
    try:
        table = read_csv(model_folder / "out_of_fold.csv", columns=["row", PROBABILITY])
    except (OSError, ValueError, KeyError):
        return None
    if not np.array_equal(table["row"], setup.test.position):
        return None
    return np.asarray(table.set_index("row")[PROBABILITY].reindex(setup.holdout.train.position))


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
        if not (key.startswith(PAYOFF) or (key == "data.drop" and last.columns != now.columns)):
            yield f"{key} went from {last.settings.get(key, 'unset'):.80} to {now.settings.get(key, 'unset'):.80}"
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
