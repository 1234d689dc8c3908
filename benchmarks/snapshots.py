"""On monthly snapshots with a six-month label: the AUC that a run reports, beside its model's on later data."""

import warnings
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import modeling
from data.simulate import simulate_snapshots
from modeling.comparison import COMPARISONS
from modeling.diagnostics import BUILT_IN

# The table ends in June 2024. Its last outcomes are known six months on, which is when the model goes to work.
LAST_ROW, IN_USE_FROM = "2024-06-01", "2024-12-01"
MODELS = {
    "logistic": {"model": LogisticRegression(max_iter=1000)},
    "forest": {
        "model": RandomForestClassifier(30),
        "param_grid": {"model__min_samples_leaf": [2, 150]},
        "preprocessing": "ordinal",
    },
}
SPLITS = {
    "time alone": {"time": "month"},
    "with group and gap": {"time": "month", "group": "customer_id", "gap": "6 months"},
}
SKIP = sorted({item.name for item in (*BUILT_IN, *COMPARISONS)} - {"metrics"})


def one_panel(seed: int, split: dict[str, str]) -> dict[str, float]:
    panel = simulate_snapshots(2000, months=48, seed=seed)
    past, later = panel[panel["month"] <= LAST_ROW], panel[panel["month"] >= IN_USE_FROM]
    settings = {"split": split, "evaluation.skip": SKIP, "cache.megabytes": 0}
    with TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        run = modeling.train(past, "churn", models=MODELS, settings=settings, project=scratch)
        in_use = roc_auc_score(later["churn"] == "yes", run.predict(later)["1_prob"])
    reported = run.table("metrics").set_index("metric").loc["roc_auc"]
    return {
        "reported": reported["value"],
        "on later data": in_use,
        "inside the interval": float(reported["low"] <= in_use <= reported["high"]),
        "label_overlap found": float("label_overlap" in [finding["code"] for finding in run.summary["checks"]]),
    }


def main(sets: int) -> None:
    means = {
        name: pd.DataFrame([one_panel(seed, split) for seed in range(sets)]).mean() for name, split in SPLITS.items()
    }
    print(pd.DataFrame(means).T.round(3).to_string(), flush=True)
