"""The counts behind the report's what-if panel: running totals at a few hundred cutoffs, and no rows."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from scipy.optimize import isotonic_regression

from ..dataset.sample import Sample
from ..decision.rules import EXPECTED_GAIN, room
from ..diagnostics._case import Case
from ..stats.arrays import Array
from ..stats.thresholds import Thresholds

POSITIVE_OUTCOMES = ("true_positive", "false_negative")


def panel_data(case: Case) -> dict[str, Any]:
    """The panel chooses a cutoff on `tuning` and judges it on `test`, as the run does."""
    rule, payoff = case.decision_rule, case.settings.decision.payoff
    rows, scores = {"test": case.setup.test}, {"test": case.scores}
    rows["tuning"] = rows["test"] if case.tuning is None else case.tuning
    scores["tuning"] = case.scores if case.tuning_scores is None else case.tuning_scores

    def rank(side: str) -> Thresholds:
        return Thresholds.of(rows[side].actual, rule.ranking(scores[side], rows[side].payoffs), rows[side].weights)

    ranked = {"test": rank("test")}
    ranked["tuning"] = ranked["test"] if case.tuning is None else rank("tuning")
    capacities = [*np.arange(101) / 100, rule.capacity or 1]
    wanted = [table.cutoff[_last_steps(table, capacities)] for table in ranked.values()]
    wanted += [ranked["tuning"].cutoff[_best_steps(ranked["tuning"], rows["tuning"], capacities)]]
    chosen = np.inf if rule.cutoff is None else rule.cutoff
    cutoffs = np.unique(np.concatenate([*wanted, [chosen, -np.inf]]))[::-1]
    amounts = payoff.model_dump() if payoff else None
    return {
        "words": asdict(case.words),
        "payoff": amounts,
        "capacity": rule.capacity,
        "byGain": rule.ranks_by == EXPECTED_GAIN,
        "chosen": int(np.flatnonzero(cutoffs == chosen)[0]),
        **{name: _totals(ranked[name], rows[name], cutoffs, amounts or {}) for name in rows},
    }


def _last_steps(table: Thresholds, capacities: list[float]) -> Array:
    return np.asarray(
        np.searchsorted(table.acted, [room(share, table.total) for share in capacities], side="right") - 1
    )


def _best_steps(table: Thresholds, rows: Sample, capacities: list[float]) -> Array:
    """The corners of the ROC hull, where any fixed payoffs peak, and today's payoffs' peak under each capacity."""
    sizes = np.diff(table.acted)
    corners = isotonic_regression(np.diff(table.tp) / sizes, weights=sizes, increasing=False).blocks
    if rows.payoffs is None:
        return np.asarray(corners)
    gains = table.cumulate(rows.payoffs.gain_from_acting(rows.actual))
    return np.append(corners, [gains[: last + 1].argmax() for last in _last_steps(table, capacities)])


def _totals(table: Thresholds, rows: Sample, cutoffs: Array, amounts: Mapping[str, Any]) -> dict[str, Any]:
    steps = table.step_at(cutoffs)
    sums = {}
    for outcome, amount in amounts.items():
        if amount["column"] and amount["times"]:
            column = (getattr(rows.payoffs, outcome) - amount["plus"]) / amount["times"]
            sums[outcome] = (
                table.cumulate(column * (rows.actual == (outcome in POSITIVE_OUTCOMES)))[steps].round(6).tolist()
            )
    return {"tp": table.tp[steps].tolist(), "fp": table.fp[steps].tolist(), "sums": sums}
