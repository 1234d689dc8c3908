"""Small tables, projects and commands for the tests."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import modeling
from modeling.comparison import COMPARISONS
from modeling.dataset.load import load_dataset
from modeling.dataset.sample import Sample
from modeling.diagnostics import BUILT_IN, LEARNING_CURVE
from modeling.project.folder import start_project
from modeling.project.resolve import resolve_settings

ROOT = Path(__file__).resolve().parents[1]
PAYOFF = {"true_positive": 41, "false_positive": -9}
SHARED_CACHE = "OMNIBUS_TEST_CACHE"
LIGHT_MODELS = """
MODEL_TRAINING_DICT = {
    "logistic": {"model": LogisticRegression(), "param_grid": {"model__C": [0.1, 1.0]}},
    "heuristic": {"model": HeuristicClassifier()},
    "dummy": {"model": DummyClassifier()},
}
"""


def logistic(C, **more):
    """A logistic regression with this penalty, which scikit-learn 1.10 calls by another name."""
    return LogisticRegression(**({"alpha": 1 / C} if hasattr(LogisticRegression(), "alpha") else {"C": C}), **more)


def shared_file(*parts):
    if "OMNIBUS_TEST_DATA" not in os.environ:
        pytest.skip("OMNIBUS_TEST_DATA does not name the folder of public tables")
    return Path(os.environ["OMNIBUS_TEST_DATA"], *parts).resolve()


def only(*kept, **more):
    """Settings for a quick run in this process, with just these diagnostics."""
    skip = sorted({LEARNING_CURVE, *(item.name for item in (*BUILT_IN, *COMPARISONS))} - {"metrics", *kept})
    return {
        "evaluation.skip": skip,
        "evaluation.resamples": 200,
        "jobs": 1,
        "isolate": False,
        "split.test": "holdout",
        **more,
    }


def flags(settings):
    return [part for key, value in settings.items() for part in ("--set", f"{key}={json.dumps(value)}")]


def scored(rows=2000, seed=0, strength=1.2):
    """Classes, and their true probabilities."""
    rng = np.random.default_rng(seed)
    truth = expit(-1.3 + strength * rng.normal(size=rows))
    return (rng.random(rows) < truth).astype(int), truth


def sample_of(actual, **more):
    return Sample(actual=actual, position=np.arange(len(actual)), **more)


def clean_table(rows=1200, seed=0):
    """A table that logistic regression describes exactly."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "customer_id": [f"C{seed}-{number:05d}" for number in range(rows)],
            "usage": rng.normal(size=rows).round(4),
            "calls": rng.normal(size=rows).round(4),
            "value": rng.uniform(20, 300, rows).round(2),
            "plan": rng.choice(["Basic", "Month-to-month", "Pro"], rows),
        }
    )
    truth = expit(-1.5 - table["usage"] + 0.8 * table["calls"] + 0.7 * (table["plan"] == "Month-to-month"))
    return table.assign(churn=np.where(rng.random(rows) < truth, "yes", "no"))


def make_project(folder, config=""):
    """A started project with light models, and `config` added to its config.py."""
    start_project(folder)
    append(folder / "modeling" / "config.py", LIGHT_MODELS + config)
    return folder


def append(path, text):
    path.write_text(f"{path.read_text(encoding='utf-8')}\n{text}\n", encoding="utf-8")


def replace_in(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def quick_train(project, table=None, settings=None, keep=(), folds=3, target="churn", shared_cache=True, **options):
    """A run in this process. Many tests make the same fits and figures, so by default they share one cache."""
    table = clean_table() if table is None else table
    layers = [
        only(*keep) | {"split.folds": folds, "cache.folder": os.environ[SHARED_CACHE] if shared_cache else None},
        settings or {},
    ]
    return modeling.train(table, target, project=project, settings=layers, **options)


def load(source, **settings):
    """The dataset, with settings such as data__decimal=","."""
    dotted = {key.replace("__", "."): value for key, value in settings.items()}
    return load_dataset(source, resolve_settings({"data.target": "churn", "split.test": "holdout"}, dotted))


def fold_fits(model, dataset):
    """For each fold, a clone of the model fitted there by scikit-learn, and the rows that it left out."""
    train = dataset.train
    return [
        (clone(model).fit(train.features.iloc[fold.fit], train.actual[fold.fit]), train.take(fold.held_out))
        for fold in dataset.folds
    ]


def slow_importance(fits, column, repeats):
    """The rise in log loss when a column is shuffled, over pairs of a predict_proba and its held-out rows."""
    rises = []
    for predict_proba, rows in fits:
        for repeat in range(repeats):
            order = np.random.default_rng([0, repeat]).permutation(len(rows))
            shuffled = rows.features.assign(**{column: rows.features[column].array.take(order)})
            before, after = (log_loss(rows.actual, predict_proba(own)) for own in (rows.features, shuffled))
            rises.append(after - before)
    return np.mean(rises)


def read_summary(folder):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads((folder / "summary.json").read_text(encoding="utf-8"), parse_constant=refuse)


def codes(result):
    return [finding["code"] for finding in result.summary["checks"]]


def message(result, code):
    return " ".join(finding["message"] for finding in result.summary["checks"] if finding["code"] == code)
