"""What a run says to try next, against plain versions."""

import re
import shutil

import joblib
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from modeling.guidance.next_steps import CURVE
from modeling.report.figures import make_figure
from modeling.store.results import read_results
from tests.diagnostics.test_diagnostics import assert_nothing_clipped
from tests.support import PAYOFF, append, clean_table, load, quick_train, replace_in

LOGISTIC = {"logistic": {"model": LogisticRegression()}}


def step(result, about):
    return next((step for step in result.summary["next_steps"] if step["about"] == about), None)


def wide_table(rows, columns, effect):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, columns)).round(3)).add_prefix("x")
    return table.assign(churn=np.where(rng.random(rows) < expit(effect * table.sum(axis=1) - 1), "yes", "no"))


def test_the_score_s_change_is_tested_on_paired_folds(project, tmp_path):
    def train(table=None, settings=None, **options):
        return quick_train(project, table, settings, quick=True, folds=5, **options)

    first = train(settings={"data.drop": ["usage"]}, output=tmp_path / "elsewhere")
    assert step(first, "last_run") is None
    train(wide_table(300, 3, 1))
    first_rows = first.table("out_of_fold")
    shutil.rmtree(first.folder)
    second, dataset = train(output=first.folder), load(clean_table())
    found = step(second, "last_run")
    assert (found["run"], found["changes"], found["moved"]) == ("elsewhere", ["added the column 'usage'"], True)
    assert "better beyond noise" in found["text"]
    before, after = (
        -np.log(np.where(rows["actual"], rows["1_prob"], 1 - rows["1_prob"]))
        for rows in (first_rows, second.table("out_of_fold"))
    )
    assert found["gain"] == approx(np.mean([(before - after)[fold.held_out].mean() for fold in dataset.folds]))
    assert found["high"] - found["gain"] == approx(1.96 * np.sqrt(2) * stats.sem(before - after), rel=0.15)

    # A column that is added to the file leaves the folds as they were.
    found = step(train(clean_table().assign(noise=np.random.default_rng(1).random(1200))), "last_run")
    assert (found["changes"], found["moved"]) == (["added the column 'noise'", "the table's contents differ"], False)
    assert "worse beyond noise" in step(train(settings={"data.drop": ["usage"]}), "last_run")["text"]


def test_changes_are_named_and_other_folds_are_not_paired(project):
    config = project / "modeling" / "config.py"
    quick_train(project, quick=True)
    assert step(quick_train(project), "last_run")["text"].startswith("Nothing has changed since the run 20")
    replace_in(config, "[0.1, 1.0]", "[0.2, 1.0]")
    append(config, "MODEL_TRAINING_DICT['other'] = MODEL_TRAINING_DICT.pop('dummy')")
    append(project / "helpers" / "heuristic.py", "# edited")
    result = quick_train(project, settings={"search": "full", "decision.payoff": PAYOFF}, quick=True)
    assert step(result, "last_run")["changes"] == [
        "added the model 'other'",
        "removed the model 'dummy'",
        "changed the model 'logistic'",
        "search went from race to full",
        "changed decision.payoff",
        "edited 'helpers.heuristic'",
    ]
    (scores,) = (project / "diagnostics" / ".history").glob("*.npy")
    scores.write_bytes(b"")
    for settings, why in (
        ({}, "no longer kept"),
        ({"split.folds": 4}, "labels or folds"),
        ({"seed": 1}, "drawn afresh"),
    ):
        found = step(quick_train(project, settings=settings, quick=True), "last_run")
        assert why in found["text"] and found["moved"] is None


def test_noise_is_spare_and_its_cost_is_that_of_dropping_it(project):
    rng = np.random.default_rng(1)
    table = clean_table(3000).drop(columns="value").assign(noise=rng.normal(size=3000), team=rng.choice([*"abc"], 3000))
    result = quick_train(project, table, keep=["importance"], models=LOGISTIC, quick=True, folds=5)
    found = step(result, "columns")
    assert found["columns"] == ["noise", "team"]
    without = quick_train(project, table, {"data.drop": found["columns"]}, ["importance"], models=LOGISTIC, folds=5)
    stated = [float(value) for value in re.search(r"from ([\d.]+) to ([\d.]+),", found["text"]).groups()]
    assert stated == approx([-run.leaderboard["cv_score"][0] for run in (result, without)], abs=3e-4)
    assert step(without, "columns")["columns"] == []


def test_columns_that_help_only_together_are_kept(project):
    result = quick_train(project, wide_table(4000, 40, 0.08), keep=["importance"], models=LOGISTIC, quick=True, folds=5)
    assert (result.table("importance")["least"] < 0).sum() > 20
    assert len(step(result, "columns")["columns"]) < 8


@pytest.mark.parametrize(
    "config",
    [
        "DERIVE_FEATURES = lambda t: (t['value'] > 99).to_frame('large')",
        "DERIVE_FEATURES = lambda t: (t.filter(like='val').sum(axis=1) > 99).to_frame('large')",
        "MODEL_TRAINING_DICT['heuristic'] = {'model': HeuristicClassifier(column='Value')}",
    ],
)
def test_a_column_that_the_config_needs_is_not_spare(project, config):
    table = clean_table(3000).assign(noise=np.random.default_rng(3).normal(size=3000))
    append(project / "modeling" / "config.py", config)
    result = quick_train(project, table, keep=["importance"], quick=True, folds=5)
    assert result.table("importance").set_index("column")["importance"]["value"] < 0.001
    assert step(result, "columns")["columns"] == ["noise"]


def test_the_learning_curve_is_the_best_single_model_on_fewer_rows(project):
    table, models = wide_table(1000, 60, 0.4), {**LOGISTIC, "other": {"model": LogisticRegression(C=1e-3)}}
    result = quick_train(project, table, keep=["learning_curve"], models=models | {"blend": {"blend_of": "all"}})
    curve, dataset = result.table("learning_curve"), load(table, split__folds=3)
    assert step(result, "more_rows")["text"].startswith("More rows would probably help. From 266 rows to 533, the log")
    assert list(curve["rows"]) == [67, 133, 266, 533] and curve["value"].is_monotonic_decreasing
    model, train, scores = joblib.load(result.folder / "logistic" / "model.joblib"), dataset.train, np.empty(800)
    for fold in dataset.folds:
        half = np.sort(train_test_split(fold.fit, test_size=0.5, stratify=train.actual[fold.fit], random_state=0)[1])
        fitted = clone(model).fit(train.features.iloc[half], train.actual[half])
        scores[fold.held_out] = fitted.predict_proba(train.features.iloc[fold.held_out])[:, 1]
    halved = np.mean([log_loss(train.actual[fold.held_out], scores[fold.held_out]) for fold in dataset.folds])
    whole = -result.summary["models"]["logistic"]["cv_score"]
    assert list(curve["value"][2:]) == approx([halved, whole])
    assert curve["low"][2] < curve["cost"][2] == approx(curve["value"][2] - whole)
    assert_nothing_clipped(make_figure(CURVE, curve, read_results(result.folder)["learning_curve"].facts))
    assert result.figure("learning_curve").axes[0].images


@pytest.mark.parametrize(
    ("entry", "answer"),
    [({}, "More rows would help little"), ({"most_rows": 500}, 'More rows cannot help while "most')],
)
def test_more_rows_do_not_help_a_model_that_has_settled(project, entry, answer):
    models = {"logistic": LOGISTIC["logistic"] | entry}
    result = quick_train(project, clean_table(8000), keep=["learning_curve"], models=models, quick=True)
    assert step(result, "more_rows")["text"].startswith(answer)


def test_the_worst_rows_are_training_rows_and_find_wrong_labels(project):
    table = wide_table(1000, 2, 8).assign(customer_id=[f"=C{row}" for row in range(1000)])
    flipped = (table["x0"] + table["x1"]).nlargest(15).index
    table.loc[flipped, "churn"] = "no"
    result = quick_train(project, table, {"data.id": "customer_id"})
    worst, every = result.table("worst_rows"), result.table("out_of_fold")
    assert list(worst) == ["row", "customer_id", "actual", "1_prob", "loss"]
    every["loss"] = -np.log(np.where(every["actual"], every["1_prob"], 1 - every["1_prob"]))
    pd.testing.assert_frame_equal(worst, every.nlargest(100, "loss")[list(worst)].reset_index(drop=True))
    wrong = set(flipped) & set(every["row"])
    assert set(worst["row"][: len(wrong)]) == wrong
    assert len(result.table("worst_rows", "dummy")) == 100
