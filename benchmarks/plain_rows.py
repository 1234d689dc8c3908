"""On independent rows: how often intervals cover the truth, and one of two equal models is called better."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special
from sklearn import metrics

from data.simulate import simulate_customers
from modeling import evaluate
from modeling.diagnostics import BUILT_IN
from modeling.stats.arrays import Array

POPULATION, NOISE, CUTOFF = 1_000_000, 0.6, 0.18
PAYOFF = {"true_positive": 41, "false_positive": -9}
SETTINGS = {
    "decision": {"payoff": PAYOFF, "cutoff": CUTOFF},
    "evaluation.skip": [item.name for item in BUILT_IN if item.name != "metrics"] + ["cochrans_q", "mcnemar"],
    "jobs": 1,
}


def true_values(truth: Array, scores: Array, rows: Array | None = None) -> dict[str, float]:
    """Each metric over the whole population, every row counted as positive by its true probability.

    `rows` says how many rows each member of the population makes, if not one.
    """
    rows = np.ones(len(truth)) if rows is None else rows
    classes, both, weights = (
        np.repeat([1, 0], len(truth)),
        np.tile(scores, 2),
        np.append(rows * truth, rows * (1 - truth)),
    )
    gain = truth * PAYOFF["true_positive"] + (1 - truth) * PAYOFF["false_positive"]
    return {
        "roc_auc": metrics.roc_auc_score(classes, both, sample_weight=weights),
        "log_loss": metrics.log_loss(classes, both, sample_weight=weights),
        "brier_score": metrics.brier_score_loss(classes, both, sample_weight=weights),
        "profit": float(np.average(gain * (scores >= CUTOFF), weights=rows)),
    }


def one_test_set(truth: Array, scores: Array, seed: int, values: dict[str, float]) -> dict[str, bool]:
    rng = np.random.default_rng([1, seed])
    actual = (rng.random(len(truth)) < truth).astype(int)
    # The same noise, drawn afresh, makes a second model that is exactly as good.
    rival = special.expit(special.logit(truth) + rng.normal(0, NOISE, len(truth)))
    result = evaluate(actual, {"a": scores, "b": rival}, settings={**SETTINGS, "seed": seed})
    intervals = result.table("metrics", "a").set_index("metric")
    outcomes = {
        f"{name} covered": intervals.at[name, "low"] <= values[name] <= intervals.at[name, "high"]
        for name in list(values)[:3]
    }
    decision = evaluate(actual, {"a": scores}, settings={**SETTINGS, "seed": seed}).summary["decision"]
    fixed = next(policy for policy in decision["alternatives"] if policy["name"] == "fixed")
    outcomes["profit covered"] = fixed["low"] <= values["profit"] <= fixed["high"]
    pairs = result.pairwise.set_index("metric")
    outcomes |= {f"{name} called different": pairs.at[name, "better"] != "" for name in list(values)[:3]}
    return outcomes | {"DeLong called different": result.table("delong")["p_holm"].iloc[0] < 0.05}


def main(sets: int) -> None:
    rng = np.random.default_rng(0)
    truth = simulate_customers(POPULATION, with_truth=True)["true_probability"].to_numpy()
    scores = special.expit(special.logit(truth) + rng.normal(0, NOISE, POPULATION))
    values, rates = true_values(truth, scores), {}
    for rows in (2000, 500, 200):
        samples = (rng.integers(0, POPULATION, rows) for _ in range(sets))
        work = (delayed(one_test_set)(truth[at], scores[at], seed, values) for seed, at in enumerate(samples))
        rates[f"{rows} rows"] = 100 * pd.DataFrame(Parallel(-1)(work)).mean()
    print(pd.DataFrame(rates).round(1))
