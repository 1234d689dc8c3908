"""On small tables: how near the cross-validated AUC and a holdout's come to the stored model's true AUC."""

from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from data.simulate import simulate_customers
from modeling.dataset.load import Holdout, load_dataset
from modeling.diagnostics.common.make_case import case_of_model
from modeling.diagnostics.common.setup import EvaluationSetup
from modeling.evaluation import metrics_call
from modeling.execution.log import RunLog
from modeling.execution.pool import Pool
from modeling.model import tune_and_fit, with_outer_folds
from modeling.project.resolve import resolve_settings
from modeling.training.fitted import FittedModel
from modeling.training.scoring import check_scoring
from modeling.training.specs import check_entry

POPULATION = 20_000
# Ready-made numbers keep each of the many thousands of fits quick.
ENTRIES = {"lr": {"model": LogisticRegression(), "param_grid": {"model__C": [0.03, 1]}, "preprocessing": None}}


def make_population() -> tuple[pd.DataFrame, np.ndarray[Any, Any]]:
    """The example's customers as standardised numbers, with their odds raised so that about a quarter churn."""
    customers = simulate_customers(POPULATION, with_truth=True)
    odds = 4 * customers.pop("true_probability").map(lambda chance: chance / (1 - chance)).to_numpy()
    numbers = pd.get_dummies(customers.drop(columns=["customer_id", "signup_date", "churn"]), drop_first=True)
    numbers = numbers.astype(float).fillna(numbers.mean())
    return (numbers - numbers.mean()) / numbers.std(), odds / (1 + odds)


def estimate(table: pd.DataFrame, test: str, seed: int) -> tuple[pd.Series, Any]:
    """What a run would report of its AUC, and the model that it would store."""
    given = {"data.target": "churn", "data.segments": [], "split.test": test, "search": "full", "seed": seed}
    settings = resolve_settings(given)
    dataset = load_dataset(table, settings)
    scorer, listed = check_scoring("neg_log_loss", [("1_prob", roc_auc_score, "roc_auc")])
    specs = [check_entry(name, entry, dataset.train.features, seed) for name, entry in ENTRIES.items()]
    with Pool(RunLog(), 1, seed) as pool:
        trained = tune_and_fit(specs, dataset.train, dataset.folds, scorer, settings, pool)
        model = with_outer_folds(trained, ENTRIES, dataset.outer, scorer, settings, pool)["lr"]
    assert isinstance(model, FittedModel)
    holdout = Holdout(dataset.test, dataset.train, dataset.folds)
    setup = EvaluationSetup.of(dataset.schema, holdout, settings, listed, scorer, dataset.outer)
    fits = zip(model.outer, dataset.outer, strict=True) if dataset.outer else [(model, holdout)]
    case = case_of_model(setup, model, [fit.estimator.predict_proba(part.test.features)[:, 1] for fit, part in fits])
    return metrics_call(case)().set_index("metric").loc["roc_auc"], model.estimator


def one_table(features: pd.DataFrame, truth: np.ndarray[Any, Any], rows: int, seed: int) -> dict[str, float]:
    rng = np.random.default_rng([rows, seed])
    drawn = rng.integers(0, POPULATION, rows)
    table = features.iloc[drawn].assign(churn=(rng.random(rows) < truth[drawn]).astype(int))
    found = {}
    for test in ("cross_validation", "holdout"):
        reported, estimator = estimate(table, test, seed)
        scores = estimator.predict_proba(features[estimator["model"].feature_names_in_])[:, 1]
        true = roc_auc_score(
            np.repeat([1, 0], POPULATION), np.tile(scores, 2), sample_weight=np.append(truth, 1 - truth)
        )
        found[f"{test} covers"] = float(reported["low"] <= true <= reported["high"])
        found[f"{test} error"] = reported["value"] - true
    return found


def main(sets: int) -> None:
    features, truth = make_population()
    for rows in (200, 600):
        found = pd.DataFrame(Parallel(-1)(delayed(one_table)(features, truth, rows, seed) for seed in range(sets)))
        nested, holdout = (
            float(np.sqrt((found[f"{test} error"] ** 2).mean())) for test in ("cross_validation", "holdout")
        )
        print(
            f"{rows} rows: covered in {found['cross_validation covers'].mean():.1%} "
            f"(a holdout's in {found['holdout covers'].mean():.1%}); root mean squared error {nested:.3f}, "
            f"{nested / holdout:.2f} of a holdout's; bias {found['cross_validation error'].mean():+.3f}",
            flush=True,
        )
