"""The profit that the rule loses against the best possible one, beside taking the profit curve's peak."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from data.simulate import simulate_customers
from modeling.dataset.sample import Payoffs, Sample
from modeling.decision.cutoffs import choose_rules
from modeling.project.settings import DecisionSettings
from modeling.stats.arrays import Array

POPULATION = 100_000
# Each turns the true probabilities into scores. The first three are straight on the logit.
SHAPES: dict[str, Callable[[Array], Array]] = {
    "calibrated": lambda truth: truth,
    "overconfident": lambda truth: expit(2 * logit(truth) + 1.5),
    "too high": lambda truth: expit(logit(truth) + 2),
    "square root": np.sqrt,
    "squeezed": lambda truth: 0.15 + 0.5 * truth,
    "squeezed low": lambda truth: 0.03 + 0.15 * truth,
    "squared": np.square,
    "kinked": lambda truth: expit(np.where(truth < 0.1, logit(truth), 3 * logit(truth) - 2 * logit(0.1))),
    "percentile": lambda truth: (truth.argsort().argsort() + 0.5) / len(truth),
}


def peak_cutoff(ranking: Array, gains: Array) -> float:
    order = np.argsort(-ranking)
    earned = np.cumsum(gains[order])
    return float(ranking[order][earned.argmax()]) if earned.max() > 0 else np.inf


def losses(truth: Array, scores: Array, payoffs: Payoffs, rows: int, sets: int) -> dict[str, float]:
    """The mean share of the best rule's profit, in percent, that each rule loses when it is chosen on `rows` rows."""
    population = Sample(actual=np.zeros(len(truth), dtype=int), position=np.arange(len(truth)), payoffs=payoffs)
    expected = payoffs.gain_from_acting(truth)
    ranking = payoffs.gain_from_acting(scores) if payoffs.vary_by_row else scores
    earned: dict[str, list[float]] = {"rule": [], "peak": []}
    lines = 0
    for seed in range(sets):
        rng = np.random.default_rng([rows, seed])
        drawn = rng.integers(0, len(truth), rows)
        sample = replace(population.take(drawn), actual=(rng.random(rows) < truth[drawn]).astype(int))
        rule = choose_rules(sample, scores[drawn], DecisionSettings())["profit"]
        peak = peak_cutoff(ranking[drawn], payoffs.take(drawn).gain_from_acting(sample.actual))
        earned["rule"].append(expected[rule.wants(scores, payoffs)].sum())
        earned["peak"].append(expected[ranking >= peak].sum())
        lines += rule.at_break_even
    lost = {name: 100 * (1 - np.array(found) / expected[expected > 0].sum()) for name, found in earned.items()}
    return {
        "rule": float(lost["rule"].mean()),
        "peak": float(lost["peak"].mean()),
        "± of the difference": float(2 * (lost["rule"] - lost["peak"]).std() / np.sqrt(sets)),
        "line used, %": 100 * lines / sets,
    }


def main(sets: int) -> None:
    customers = simulate_customers(POPULATION, with_truth=True)
    truth, zero, cost = customers["true_probability"].to_numpy(), np.array(0.0), np.array(-9.0)
    kinds = {
        "constant": Payoffs(np.array(41.0), cost, zero, zero),
        "by row": Payoffs(0.3 * customers["customer_value"].to_numpy() - 9, cost, zero, zero),
    }
    table = {
        (rows, kind, name): losses(truth, shape(truth), payoffs, rows, sets)
        for rows in (4000, 500)
        for kind, payoffs in kinds.items()
        for name, shape in SHAPES.items()
    }
    print(pd.DataFrame(table).T.round(2).to_string(), flush=True)
