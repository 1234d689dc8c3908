"""Small randomised tests, and quick runs on them."""

import os

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import Ridge

import modeling
from modeling.experiments.diagnostics import MAY_BE_SKIPPED
from tests.support import SHARED_CACHE

RIDGE = {"ridge": {"learner": "dr", "model": Ridge(alpha=100)}}
MONEY = {"decision.outcome_value": 100, "decision.action_cost": 8, "decision.currency": "£"}


def risk(table):
    return 0.2 + 0.4 * expit(2 * table["keen"])


def by_plan(table):
    """Acting helps one plan, and does nothing for the other. Risk says nothing of which."""
    return np.where(table["plan"] == "Basic", 0.25, 0.0)


def customers(rows, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "customer_id": [f"C{seed}-{number:05d}" for number in range(rows)],
            "keen": rng.normal(size=rows).round(3),
            "age": rng.integers(20, 70, rows),
            "plan": rng.choice(["Basic", "Pro"], rows),
        }
    )


def experiment(effects=None, rows=4000, seed=0, shares=None):
    """`effects` maps each arm to its effect: a number, or a function of the table."""
    effects, table = {"none": 0, **(effects or {"letter": by_plan})}, customers(rows, seed)
    rng = np.random.default_rng([seed, 1])
    table["offer"] = rng.choice(list(effects), rows, p=shares)
    added = sum((table["offer"] == arm) * (own(table) if callable(own) else own) for arm, own in effects.items())
    return table.assign(bought=(rng.random(rows) < risk(table) + added).astype(int))


def train(table, settings=None, models=RIDGE, target="bought", **options):
    quick = {"evaluation.skip": MAY_BE_SKIPPED, "jobs": 1, "split.folds": 3, "cache.folder": os.environ[SHARED_CACHE]}
    arms = {"data.treatment": "offer", "data.control": "none"}
    return modeling.train(table, target, models=models, settings=[quick, arms, settings or {}], **options)


def policies(run):
    return pd.read_csv(run.folder / "decision.csv").set_index("policy")


def holds(row, truth, prefix=""):
    return row[f"{prefix}low"] <= truth <= row[f"{prefix}high"]
