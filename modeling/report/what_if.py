"""What the report's what-if panel needs to choose a cutoff as the run does: running totals, and no rows."""

from dataclasses import asdict
from itertools import product
from typing import Any

import numpy as np
from scipy.optimize import isotonic_regression

from ..dataset.sample import Sample
from ..decision.cutoffs import ANY_GAIN, FEWEST_ROWS_FOR_PRECISION, Limits, trusted_line
from ..decision.policies import FEWEST_ACTED_ROWS, Decision
from ..decision.rules import EXPECTED_GAIN, Rule, room
from ..diagnostics.common.case import Case
from ..project.settings import DecisionSettings
from ..stats.arrays import Array, weighted
from ..stats.thresholds import Thresholds

POSITIVE_OUTCOMES = ("true_positive", "false_negative")
OUTCOME_TITLES = {
    "true_positive": "Caught",
    "false_positive": "False alarm",
    "false_negative": "Missed",
    "true_negative": "Left alone",
}
MOST_STEPS = 1000
# At every step, the totals of a payoff's column would give away each row's value.
MOST_STEPS_WITH_COLUMNS = 50


def panel_data(case: Case, decision: Decision, trust_level: str) -> dict[str, Any]:
    """The panel starts at the decision. After a change it chooses a cutoff on `tuning` and judges it on `test`."""
    settings, rule, sampling = case.settings.decision, decision.rule, case.sampling
    tuning = case.setup.test if case.tuning is None else case.tuning
    tuning_scores = case.scores if case.tuning_scores is None else case.tuning_scores
    choosing, judging = (
        _Side(tuning, tuning_scores, rule, settings),
        _Side(case.setup.test, case.scores, rule, settings),
    )
    line = trusted_line(tuning, tuning_scores) if settings.payoff else None
    by_gain = rule.ranks_by == EXPECTED_GAIN
    chances = rule.chances(tuning_scores) if by_gain else line(tuning_scores) if line else None
    expected = None
    if tuning.payoffs and by_gain and line:
        expected = choosing.table.cumulate(tuning.payoffs.gain_from_acting(rule.chances(tuning_scores)))
    choices = choosing.likely_choices(expected)
    choosing_steps = choosing.steps_to_keep(choices)
    judging_steps = judging.steps_to_keep(judging.table.step_at(choosing.table.cutoff[choices]))
    noise = sampling.critical * _design_factor(case)
    return {
        "words": asdict(case.words),
        "trust": trust_level,
        "payoff": settings.payoff.model_dump() if settings.payoff else None,
        "limits": {
            "capacity": settings.largest_share,
            "min_precision": settings.min_precision,
            "min_recall": settings.min_recall,
        },
        "byGain": by_gain,
        "anyGain": ANY_GAIN,
        "line": line and {"intercept": line.intercept, "slope": line.slope.value},
        "fewestRows": FEWEST_ACTED_ROWS,
        "fewestRowsForPrecision": min(FEWEST_ROWS_FOR_PRECISION, len(tuning) / 10),
        "noise": float(noise) if np.isfinite(noise) else None,
        "topIsTied": bool(judging.table.acted_rows[1] > 1),
        "byRow": bool(case.payoffs and case.payoffs.vary_by_row),
        "everyStep": choosing.is_whole(choosing_steps) and judging.is_whole(judging_steps),
        "start": {
            "tp": decision.chosen.positives,
            "fp": decision.chosen.count - decision.chosen.positives,
            "rows": decision.acted_rows,
            "gain": decision.nobody.advantage,
            "clearLift": bool(decision.clear_lift),
            "clearlyPays": bool(decision.clearly_pays),
            "tied": decision.tie is not None,
            "unmet": bool(rule.unmet),
        },
        "tuning": choosing.totals(choosing_steps),
        "expected": None if chances is None else choosing.sums(choosing_steps, chances),
        "test": judging.totals(judging_steps) | {"products": judging.products(judging_steps)},
    }


def _design_factor(case: Case) -> float:
    """How much larger a standard error is than independent rows would give. It is NaN where the groups are too few."""
    sampling, gains = case.sampling, (case.acted if case.acted.any() else 1) * (case.actual - case.rate)
    as_independent = float(np.linalg.norm(weighted(gains - sampling.mean(gains), case.weights))) / sampling.total
    return sampling.error_of_mean(gains) / as_independent


class _Side:
    """The rows that a cutoff is chosen on, or those that it is judged on, in the order of the run's rule."""

    def __init__(self, rows: Sample, scores: Array, rule: Rule, settings: DecisionSettings) -> None:
        self.rows, self.rule, self.settings = rows, rule, settings
        self.table = Thresholds.of(rows.actual, rule.ranking(scores, rows.payoffs), rows.weights)
        capacities = [*np.arange(101) / 100, settings.largest_share]
        most = [room(share, self.table.total) for share in capacities]
        self.capacity_steps = np.searchsorted(self.table.acted, most, side="right") - 1

    def likely_choices(self, expected_gains: Array | None) -> Array:
        """The ROC hull's corners, where any fixed payoffs peak, and where today's payoffs and limits lead."""
        table, sizes = self.table, np.diff(self.table.acted)
        rates = np.diff(table.tp)[sizes > 0] / sizes[sizes > 0]
        blocks = isotonic_regression(rates, weights=sizes[sizes > 0], increasing=False).blocks
        corners = np.append(0, np.flatnonzero(sizes > 0) + 1)[blocks]
        limits = Limits(table, self.settings)
        steps = [int(table.step_at(ANY_GAIN)), *corners, *self.capacity_steps]
        steps += [limits.best_step(merit)[0] for merit in (table.tp, -table.acted)]
        if self.rows.payoffs:
            gains = expected_gains
            if gains is None:
                gains = table.cumulate(self.rows.payoffs.gain_from_acting(self.rows.actual))
            if self.rule.ranks_by == EXPECTED_GAIN and not self.settings.min_recall:
                gains = np.where(table.cutoff >= ANY_GAIN, gains, -np.inf)
            steps += [gains[: last + 1].argmax() for last in self.capacity_steps]
        return np.unique(steps)

    def steps_to_keep(self, choices: Array) -> Array:
        by_row = self.rows.payoffs and self.rows.payoffs.vary_by_row
        spread = self.table.thinned(MOST_STEPS_WITH_COLUMNS if by_row else MOST_STEPS)
        cutoffs = [-np.inf, np.inf if self.rule.cutoff is None else self.rule.cutoff, ANY_GAIN]
        return np.unique(np.concatenate([spread, choices, self.capacity_steps, self.table.step_at(np.array(cutoffs))]))

    def is_whole(self, steps: Array) -> bool:
        return len(steps) == len(self.table.cutoff)

    def terms(self, positive: Array) -> dict[str, Array]:
        """What the payoffs multiply, for rows that are this much of a positive: the two classes, and any columns."""
        terms = {"tp": positive, "fp": 1 - positive}
        for outcome, amount in self.settings.payoff or ():
            if amount.column and amount.times:
                column = (getattr(self.rows.payoffs, outcome) - amount.plus) / amount.times
                terms[outcome] = column * terms["tp" if outcome in POSITIVE_OUTCOMES else "fp"]
        return terms

    def sums(self, steps: Array, positive: Array) -> dict[str, Any]:
        """The terms' running totals: observed for the classes, and expected for chances."""
        sums = {name: self.table.cumulate(own)[steps].round(7).tolist() for name, own in self.terms(positive).items()}
        return {"tp": sums.pop("tp"), "fp": sums.pop("fp"), "sums": sums}

    def totals(self, steps: Array) -> dict[str, Any]:
        return {
            # JSON has no infinity for the first step, which acts on nobody.
            "cutoff": [None, *self.table.cutoff[steps[1:]].tolist()],
            "rows": self.table.acted_rows[steps].tolist(),
            **self.sums(steps, self.rows.actual),
            # To the last digit, since a capacity is compared with these.
            "tp": self.table.tp[steps].tolist(),
            "fp": self.table.fp[steps].tolist(),
        }

    def products(self, steps: Array) -> dict[str, dict[str, list[float]]]:
        """Σ weight² × term × term for each pair of terms, from which follows the noise under any payoffs."""
        terms, products = self.terms(self.rows.actual), dict[str, dict[str, list[float]]]()
        for first, second in product(terms, repeat=2):
            if (own := terms[first] * terms[second]).any():
                running = self.table.cumulate(weighted(own, self.rows.weights))
                products.setdefault(first, {})[second] = running[steps].round(9).tolist()
        return products
