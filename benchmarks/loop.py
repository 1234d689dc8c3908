"""Ten rounds of following a run's advice: how far the test figure is from the truth, and what `compare` claims."""

import math
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

import modeling
from modeling.comparison import COMPARISONS
from modeling.diagnostics import BUILT_IN, LEARNING_CURVE
from modeling.result import Result

ROWS, FRESH_ROWS, ROUNDS = 1500, 40_000, 10
# Eight columns tell something, from much to very little, and the others nothing.
EFFECTS = np.append([0.5, 0.4, 0.3, 0.25, 0.2, 0.15, 0.1, 0.1], np.zeros(32))
COLUMNS = [f"x{number}" for number in range(len(EFFECTS))]
SKIPPED = [LEARNING_CURVE, *sorted({item.name for item in (*BUILT_IN, *COMPARISONS)} - {"metrics", "importance"})]
MODELS = {"logistic": {"model": LogisticRegression()}}


def simulate(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    table = pd.DataFrame(rng.normal(size=(rows, len(COLUMNS))).round(3), columns=COLUMNS)
    return table.assign(y=(rng.random(rows) < expit(table @ EFFECTS - 1)).astype(int))


def step(run: Result, about: str) -> dict[str, Any]:
    return next((found for found in run.summary["next_steps"] if found["about"] == about), {})


def on_fresh_rows(run: Result, fresh: pd.DataFrame) -> dict[str, float]:
    assert run.folder is not None
    scores = joblib.load(run.folder / "logistic" / "model.joblib").predict_proba(fresh)[:, 1]
    return {"roc_auc": roc_auc_score(fresh["y"], scores), "log_loss": log_loss(fresh["y"], scores)}


def train(table: pd.DataFrame, dropped: list[str], project: str, *skipped: str) -> Result:
    settings = {"evaluation.skip": [*SKIPPED, *skipped], "evaluation.resamples": 200, "jobs": 1, "data.drop": dropped}
    return modeling.train(table, "y", models=MODELS, settings=settings, project=project)


def judge(runs: list[Result], fresh: pd.DataFrame, project: str) -> dict[str, float]:
    """The test figures' errors, and what `compare` says of the first and last run, and of the worst and best."""
    truth = pd.DataFrame(on_fresh_rows(run, fresh) for run in runs)
    tested = pd.concat([run.leaderboard for run in runs], ignore_index=True)
    errors, losses = (tested["roc_auc"] - truth["roc_auc"]).to_numpy(), tested["log_loss"]
    found = {
        "AUC less the truth, first round": errors[0],
        "AUC less the truth, last round": errors[-1],
        "AUC less the truth, from first to last": errors[-1] - errors[0],
        "true gain in AUC": truth["roc_auc"].iloc[-1] - truth["roc_auc"][0],
    }
    for name, (a, b) in {"first, last": (0, ROUNDS - 1), "worst, best": (losses.idxmax(), losses.idxmin())}.items():
        comparison = modeling.compare(str(runs[a].folder), str(runs[b].folder), project=project)
        true_gain, row = truth["log_loss"][a] - truth["log_loss"][b], comparison.metrics.iloc[0]
        found[f"{name}: claims a gain"] = comparison.better == "b"
        found[f"{name}: claims more than the true gain"] = comparison.better == "b" and row["low"] > true_gain
        uncorrected = row["p_value"] < 1 and row["p_value"] / math.comb(comparison.test_looks, 2) < 0.05
        found[f"{name}: would claim one without the allowance, at least"] = uncorrected and row["difference"] > 0
    return found


def following_the_advice(seed: int) -> dict[str, float]:
    """Each round is a full run. It drops the four least important of the columns that the last one called spare."""
    rng, runs, dropped = np.random.default_rng(seed), list[Result](), list[str]()
    table = simulate(ROWS, rng)
    with TemporaryDirectory() as project:
        for _ in range(ROUNDS):
            runs.append(run := train(table, dropped, project))
            ranked = run.table("importance")["column"]
            dropped = [*dropped, *ranked[ranked.isin(step(run, "columns")["columns"])].tail(4)]
        spare = np.isin(COLUMNS, step(runs[0], "columns")["columns"])
        return judge(runs, simulate(FRESH_ROWS, rng), project) | {
            "noise that is first called spare": spare[EFFECTS == 0].mean(),
            "the three best columns that are": spare[:3].mean(),
        }


def changing_nothing_that_matters(seed: int) -> dict[str, float]:
    """Each round has the telling columns and three others of noise. One more run then lacks the best column."""
    rng = np.random.default_rng(seed)
    table, noise = simulate(ROWS, rng), COLUMNS[np.count_nonzero(EFFECTS) :]
    drops = [[*noise[: 3 * number], *noise[3 * number + 3 :]] for number in range(ROUNDS)]
    with TemporaryDirectory() as project:
        runs = [train(table, dropped, project, "importance") for dropped in drops]
        found = judge(runs, simulate(FRESH_ROWS, rng), project)
        worse = train(table, ["x0", *drops[-1]], project, "importance")
    return found | {
        "the CV score moved beyond noise": float(np.mean([step(run, "last_run")["moved"] for run in runs[1:]])),
        "and without the best column": step(worse, "last_run")["moved"],
    }


def main(sets: int) -> None:
    for project in (following_the_advice, changing_nothing_that_matters):
        found = pd.DataFrame(Parallel(-1)(delayed(project)(seed) for seed in range(sets))).astype(float)
        print(project.__name__.replace("_", " "))
        print(found.agg(["mean", "sem"]).T.round(4).to_string(), flush=True)
