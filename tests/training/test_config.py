"""Adding a model, metric or diagnostic is one entry; a mistake in one is refused before training."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import fbeta_score, log_loss

from helpers.custom_scorers import calculate_log_loss_brier_score_mix
from helpers.heuristic import HeuristicClassifier
from modeling import InputError
from tests.support import append, clean_table, quick_train

ADDITIONS = """
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

columns = make_column_transformer(
    (OneHotEncoder(), ["plan"]), (FunctionTransformer(lambda x: x * 2), ["usage", "calls"])
)
MODEL_TRAINING_DICT |= {
    "svm": {"model": CalibratedClassifierCV(LinearSVC()), "param_grid": {"model__estimator__C": [0.1, 1]}},
    "own": {"model": Pipeline([("columns", columns), ("fit", LogisticRegression())]),
            "param_grid": {"model__fit__C": [1, 9]}},
    "scaled": {"model": Pipeline([("scale", StandardScaler()), ("fit", LogisticRegression())])},
    "../light/gbm": {"model": LGBMClassifier(n_estimators=30, num_leaves=4, verbose=-1)},
}
MODEL_EVALUATION_LIST.append(
    evaluation_named_tuple("predicted_class", lambda y, p: metrics.fbeta_score(y, p, beta=2), "f2")
)
"""


@pytest.mark.filterwarnings("ignore:No model clearly beats the baselines")
def test_models_and_metrics_are_one_entry_each(project):
    append(project / "modeling" / "config.py", ADDITIONS)
    result = quick_train(project, settings={"evaluation.resamples": 40}, keep=["pairwise", "importance"])
    assert result.summary["status"] == "complete"
    board = result.leaderboard.set_index("model")
    assert (board["roc_auc"][["svm", "own", "scaled", "../light/gbm"]] > 0.72).all()
    rows = result.table("predictions", "svm")
    f2 = result.table("metrics", "svm").set_index("metric").loc["f2"]
    assert f2["low"] < f2["value"] == pytest.approx(fbeta_score(rows["actual"], rows["predicted_class"], beta=2))
    assert result.pairwise.query("metric == 'f2'")["p_value"].notna().any()
    assert {path.parent.parent for path in project.rglob("model.joblib")} == {result.folder}
    for name in ("own", "../light/gbm"):
        again = result.predict(clean_table(), model=name)["1_prob"]
        stored = result.table("predictions", name)
        np.testing.assert_allclose(again[stored["row"]], stored["1_prob"], atol=1e-12)


@pytest.mark.parametrize(
    ("scorer", "compared_by", "by_hand"),
    [
        (
            "metrics.make_scorer(calculate_log_loss_brier_score_mix, greater_is_better=False, "
            'response_method="predict_proba")',
            "log_loss_brier_score_mix",
            lambda rows: -calculate_log_loss_brier_score_mix(rows["actual"], rows["1_prob"]),
        ),
        (
            "metrics.make_scorer(metrics.fbeta_score, beta=2)",
            "fbeta_score",
            lambda rows: fbeta_score(rows["actual"], rows["predicted_class"], beta=2),
        ),
        (
            'lambda model, X, y: X["usage"].size * 0 - metrics.log_loss(y, model.predict_proba(X))',
            "log_loss",
            lambda rows: -log_loss(rows["actual"], rows["1_prob"]),
        ),
    ],
)
def test_any_scorer_tunes_and_compares(project, scorer, compared_by, by_hand):
    append(project / "modeling" / "config.py", f"CV_SCORER = {scorer}")
    result = quick_train(project, settings={"evaluation.resamples": 20}, keep=["importance"])
    assert result.summary["standing"]["metric"] == compared_by
    assert result.leaderboard["cv_score"][0] == pytest.approx(by_hand(result.table("out_of_fold")), abs=0.005)
    assert set(result.table("importance", "logistic")["column"][:2]) == {"usage", "calls"}


def test_a_user_s_diagnostic_runs_like_a_built_in_one(project):
    source = '''"""Mean score by class."""
import pandas as pd
def compute(case):
    if case.baseline:
        return "it is a baseline"
    return pd.Series(case.scores, name="mean").groupby(pd.Index(case.actual, name="actual")).mean().to_frame()
def draw(table, ax):
    ax.bar(["$10_to_$20", "b"], table["mean"], color=table.attrs["colour"])
    ax.set_yscale("log")
'''
    (project / "helpers" / "by_class.py").write_text(source, encoding="utf-8")
    append(project / "modeling" / "config.py", "from helpers import by_class\nEXTRA_DIAGNOSTICS = [by_class]")
    result = quick_train(project)
    expected = result.table("predictions").groupby("actual")["1_prob"].mean()
    assert pd.read_csv(result.folder / "logistic" / "by_class.csv").set_index("actual")[
        "mean"
    ].to_dict() == pytest.approx(expected.to_dict())
    assert (result.folder / "logistic" / "by_class.png").stat().st_size > 5000
    assert result.summary["models"]["dummy"]["reasons"]["by_class"] == "it is a baseline"
    assert "Mean score by class." in (result.folder / "logistic" / "report.html").read_text(encoding="utf-8")


def model(entry):
    imports = "from sklearn.svm import SVC\nfrom sklearn.calibration import CalibratedClassifierCV"
    return f"{imports}\nMODEL_TRAINING_DICT['new'] = {entry}"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "CV_SCORER = metrics.make_scorer(metrics.log_loss, needs_proba=True)",
            'needs_proba.*response_method="predict_proba"',
        ),
        (
            "CV_SCORER = metrics.make_scorer(metrics.log_loss, response_method='predict_proba')",
            "worst model.*greater_is_better=False",
        ),
        ("CV_SCORER = metrics.make_scorer(metrics.roc_auc_score)", "would give classes"),
        ("CV_SCORER = metrics.log_loss", "Wrap a metric"),
        ("CV_SCORER = 'log_loss'", "Did you mean 'neg_log_loss'"),
        (model("{'model': SVC()}"), r"CalibratedClassifierCV\(SVC\(\)\)"),
        (
            model("{'model': CalibratedClassifierCV(SVC()), 'param_grid': {'model__base_estimator__C': [1]}}"),
            "mean 'model__estimator__C'",
        ),
        (model("{'model': LogisticRegression(), 'param_grid': {'C': [1]}}"), "mean 'model__C'"),
        (model("{'model': LogisticRegression(), 'param_grid': {'model__C': 1}}"), "must be a list"),
        (model("{'model': LogisticRegression(), 'params_grid': {}}"), "mean 'param_grid'"),
        (model("{'model': LogisticRegression}"), "with its brackets"),
        (model("LogisticRegression()"), "must be a dict"),
        (model("{'model': HeuristicClassifier(column='usge')}"), "'usge' is not a feature"),
        (model("{'model': HeuristicClassifier(column='plan', threshold='Gold')}"), "no rule fits"),
        ("MODEL_EVALUATION_LIST.append(('1_prob', metrics.f1_score, 'f'))", "predicted_class"),
        ("MODEL_EVALUATION_LIST.append(('1_proba', metrics.log_loss, 'f'))", "mean '1_prob'"),
        ("MODEL_EVALUATION_LIST.append(MODEL_EVALUATION_LIST[0])", "already in use"),
        ("MODEL_EVALUATION_LIST.append(('1_prob', lambda y, p: 1, 'one'))", "greater_is_better"),
        ("calculate_log_loss_brier_score_mix.per_row = lambda y, p: p", "not the mean of its per_row"),
        ("EXTRA_DIAGNOSTICS = ['mine']", "without quotes"),
        ("del CV_SCORER", "does not set 'CV_SCORER'"),
        ("import no_such_package", r"config\.py, line \d+: ModuleNotFoundError"),
        ("x = (", r"config\.py, line \d+: SyntaxError"),
    ],
)
def test_a_mistake_is_refused_before_any_folder_is_made(project, line, message):
    append(project / "modeling" / "config.py", line)
    with pytest.raises(InputError, match=message):
        quick_train(project)
    assert not list((project / "diagnostics").iterdir())


def test_a_saved_model_loads_with_scikit_learn_alone(full_run):
    script = (
        "import joblib, sys; joblib.load(sys.argv[1]); "
        "assert not {'modeling', 'omnibus_eval', 'helpers'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, full_run.folder / "logistic" / "model.joblib"]).returncode == 0


def test_the_heuristic_learns_whatever_is_unset():
    table = pd.DataFrame({"activity": [0, 1, 2, 2, 3, 4, 5, np.nan], "plan": pd.Categorical(list("ababaaba"))})
    churned = [1, 1, 1, 0, 0, 0, 0, 0]
    stated = HeuristicClassifier("Activity", "below", 3).fit(table, churned)
    assert stated.describe() == "activity is below 3"
    assert list(stated.predict_proba(table)[:, 1]) == [0.75] * 4 + [0] * 4
    for unset in (HeuristicClassifier(), HeuristicClassifier("activity"), HeuristicClassifier(threshold=3)):
        assert unset.fit(table, churned).describe() == "activity is below 3"
    assert HeuristicClassifier("plan", "is").fit(table, [0, 1, 0, 1, 0, 0, 0, 0]).describe() == "plan is b"
    assert HeuristicClassifier().fit(table, [0, 0, 0, 0, 0, 1, 1, 0]).describe() == "activity is above 3"
