import html
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, precision_score
from sklearn.pipeline import make_pipeline

from modeling import InputError, evaluate, load_run, train
from modeling.diagnostics import BUILT_IN
from modeling.evaluation import produce_predictions, run_evaluation_metrics, run_omnibus_model_evaluation
from tests.processes import environment
from tests.support import clean_table, only, quick_train, scored

GLOBAL_STATE = """
import logging, random, sys, types, warnings
import matplotlib, numpy as np
import modeling
from sklearn.linear_model import LogisticRegression
from tests.support import clean_table, only

class FromNotebook(LogisticRegression):
    pass

def state():
    return repr((dict(dict.items(matplotlib.rcParams)), np.random.get_state(), random.getstate(), logging.root.handlers,
                 logging.root.level, warnings.filters, sys.path, sys.meta_path, sys.modules["helpers"]))

modeling.train
sys.modules["helpers"] = types.ModuleType("helpers")
matplotlib.rcParams["font.size"] = 30
before, table = state(), clean_table()
result = modeling.train(table, "churn", models={"own": {"model": FromNotebook()}}, settings=only("roc"), output="run")
result.predict(table), result.figure("roc"), modeling.load_run("run").figure("roc")
assert state() == before
assert "matplotlib.pyplot" not in sys.modules
assert table.equals(clean_table())
"""


def test_a_script_s_global_state_is_left_alone_and_its_own_class_is_saved(tmp_path):
    done = subprocess.run([sys.executable, "-c", GLOBAL_STATE], env=environment(), capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert len(load_run(tmp_path / "run").predict(clean_table())) == 1200


def test_evaluate_writes_nothing_until_it_is_saved(tmp_path):
    actual, truth = scored(300)
    result = evaluate(actual, {"a": truth, "b": truth**2}, settings=only("roc", "pairwise"))
    assert list(result.metrics)[:5] == ["model", "metric", "value", "low", "high"]
    assert result.figure("roc", "b")._repr_png_().startswith(b"\x89PNG")
    assert "<table>" in result._repr_html_()
    assert not list(tmp_path.iterdir())
    assert truth.flags.writeable
    loaded = load_run(result.save("saved"))
    assert loaded.verdict == result.verdict
    pd.testing.assert_frame_equal(loaded.pairwise.iloc[:, :8], result.pairwise.iloc[:, :8], check_dtype=False)
    with pytest.raises(InputError, match="no trained model"):
        loaded.predict(clean_table())
    with pytest.raises(InputError, match="already holds files"):
        result.save("saved")


def test_a_loaded_run_has_the_same_tables(full_run):
    loaded = load_run(full_run.folder)
    assert loaded.summary == full_run.summary
    for name in ("predictions", *(item.name for item in BUILT_IN if item.name not in ("fairness", "words", "points"))):
        tables = [result.table(name).drop(columns="note", errors="ignore") for result in (loaded, full_run)]
        pd.testing.assert_frame_equal(*tables, check_dtype=False, check_exact=True)


@pytest.fixture
def fitted():
    """A model fitted elsewhere, on labels of which the positive sorts first, and test rows with a shuffled index."""
    table = (
        clean_table()
        .assign(churn=lambda rows: rows["churn"].map({"yes": "churn", "no": "stay"}))
        .sample(frac=1, random_state=0)
    )
    features, target = table.drop(columns="churn"), table["churn"]
    model = make_pipeline(make_column_transformer(("passthrough", ["usage", "calls"])), LogisticRegression())
    return model.fit(features[:800], target[:800]), features, target


def test_predictions_and_metrics_of_any_fitted_classifier(fitted):
    model, features, target = fitted
    for labels in (target, target.sort_index(), target.to_numpy()):
        predictions = produce_predictions(model, features, labels, cutoff=0.3)
        assert list(predictions["actual"]) == list(target == "churn")
        assert list(predictions["1_prob"]) == list(model.predict_proba(features)[:, 0])
    values = run_evaluation_metrics(predictions, resamples=20).set_index("metric")["value"]
    assert values["log_loss"] == pytest.approx(log_loss(target, model.predict_proba(features)))
    assert values["precision"] == pytest.approx(precision_score(target == "churn", predictions["1_prob"] >= 0.3))


def test_one_call_fills_a_folder_and_leaves_the_model_alone(fitted, tmp_path):
    model, features, target = fitted
    before = pickle.dumps(model)
    settings = {"jobs": 1, "evaluation.resamples": 20}
    statuses = run_omnibus_model_evaluation(
        model, features[800:], target[800:], "one", training=(features[:800], target[:800]), settings=settings
    )
    skipped = ["profit", "fairness", "words", "points"]
    assert [name for name, status in statuses.items() if status != "done"] == skipped
    assert {path.stem for path in (tmp_path / "one").glob("*.png")} == set(statuses) - set(skipped)
    assert set(pd.read_csv(tmp_path / "one" / "importance.csv")["column"][:2]) == {"usage", "calls"}
    assert pickle.dumps(model) == before


def test_arrays_serve_as_features(tmp_path):
    actual, truth = scored(300)
    features = np.column_stack([truth, truth[::-1]])
    statuses = run_omnibus_model_evaluation(
        LogisticRegression().fit(features, actual),
        features,
        actual,
        "one",
        settings=only("importance", "bias_variance"),
    )
    assert (statuses["importance"], statuses["bias_variance"]) == ("done", "skipped")
    assert pd.read_csv(tmp_path / "one" / "importance.csv")["column"][0] == 0


def test_a_named_table_says_that_the_project_s_settings_for_its_target_are_left_out(project):
    result = quick_train(project, models=["logistic"])
    assert "config/settings.yaml do not apply" in result.summary["notes"][0]
    assert "config/settings.yaml do not apply" in result._repr_html_()
    other = train(clean_table().rename(columns={"churn": "left"}), "left", project=project, settings=only())
    assert other.summary["notes"] == []


def test_labels_passed_as_the_target_get_a_remedy():
    table = clean_table()
    with pytest.raises(InputError, match="name of a column"):
        train(table.drop(columns="churn"), table["churn"])


def test_a_run_fills_each_model_s_folder_through_run_omnibus_model_evaluation(project):
    filled = []

    def watch(frame, event, _):
        if event == "return" and frame.f_code is run_omnibus_model_evaluation.__code__:
            folder = frame.f_locals["folder"]
            filled.append((folder.name, (folder / "roc.csv").is_file()))

    sys.setprofile(watch)
    try:
        quick_train(project, clean_table(200), keep=["roc"])
    finally:
        sys.setprofile(None)
    assert filled == [("logistic", True), ("heuristic", True), ("dummy", True)]


FITTED_UP_TO = []


class Dated(LogisticRegression):
    def fit(self, X, y):
        self.last_day_ = X["day"].max()
        return super().fit(X[["usage", "refund"]], y)

    def predict_proba(self, X):
        FITTED_UP_TO.append((self.last_day_, X["day"].min()))
        return super().predict_proba(X[["usage", "refund"]])


def test_a_model_from_elsewhere_gets_forward_folds_and_the_checks_of_a_run(tmp_path):
    table = clean_table().assign(day=np.arange(1200) // 10, refund=lambda rows: (rows["churn"] == "yes") * 9.0)
    features, target = table.drop(columns="churn"), table["churn"]
    model, past = Dated().fit(features[:900], target[:900]), (features[:900], target[:900])
    FITTED_UP_TO.clear()
    settings = only() | {"split.time": "day"}
    run_omnibus_model_evaluation(model, features[900:], target[900:], "one", training=past, settings=settings)
    assert {(14, 15), (29, 30), (44, 45), (59, 60), (74, 75), (89, 90)} <= set(FITTED_UP_TO)
    page = html.unescape((tmp_path / "one" / "report.html").read_text("utf-8"))
    assert "'refund' nearly gives the target away" in page


def test_a_run_is_loaded_once_and_scores_many_times(full_run, tmp_path):
    run = load_run(full_run.save(tmp_path / "copy"))
    first = run.predict(clean_table(), top=5)
    shutil.rmtree(tmp_path / "copy")
    assert run.predict(clean_table(), top=5).equals(first)
