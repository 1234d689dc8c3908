"""Other libraries' models, and scikit-learn's own options, do as their entry says."""

import os
import subprocess

import joblib
import numpy as np
import pytest
import sklearn
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

from modeling import InputError
from modeling.stats.sampling import Sampling
from modeling.stats.shares import share_of
from tests.processes import command, environment
from tests.support import clean_table, flags, only, quick_train

NUMBERS = ["usage", "calls", "value"]


def trained(project, entry, table=None, **options):
    return quick_train(project, table, models={"own": entry}, folds=2, **options)


@pytest.mark.parametrize(
    "model", [LGBMClassifier(n_estimators=600, learning_rate=0.2, verbose=-1), XGBClassifier(n_estimators=600)]
)
def test_boosting_stops_early_without_being_given_a_patience(project, model):
    result = trained(project, {"model": model, "stop_early": True})
    assert result.leaderboard["log_loss"][0] < 0.55
    assert "Warning" not in (result.folder / "run.log").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "model",
    [
        HistGradientBoostingClassifier(categorical_features=[0]),
        HistGradientBoostingClassifier(categorical_features=np.array([True, False, False, False])),
        LGBMClassifier(feature_contri=[1, 0, 1, 1]),
        XGBClassifier(feature_types=["q", "q", "q", "c"]),
        CatBoostClassifier(cat_features=(3,)),
        make_pipeline(make_column_transformer(("passthrough", [0])), LogisticRegression()),
    ],
)
def test_a_parameter_that_would_land_on_another_column_is_refused(project, model):
    with pytest.raises(InputError, match="by position"):
        trained(project, {"model": model, "preprocessing": "ordinal"})


def test_catboost_gets_the_seed(project):
    model = CatBoostClassifier(iterations=5, verbose=0, allow_writing_files=False)
    result = trained(project, {"model": model}, settings={"seed": 7})
    assert joblib.load(result.folder / "own" / "model.joblib")[-1].random_seed_ == 7


def test_a_pipeline_takes_weights_with_metadata_routing_on(project):
    def scores(pipeline):
        return trained(project, {"model": pipeline}, settings={"data.base_rate": 0.05}).table("predictions")["1_prob"]

    plain = scores(make_pipeline(StandardScaler(), LogisticRegression()))
    with sklearn.config_context(enable_metadata_routing=True):
        assert list(scores(make_pipeline(StandardScaler(), LogisticRegression()))) == pytest.approx(
            list(plain), abs=0.01
        )
        declining = StandardScaler().set_fit_request(sample_weight=False)
        assert list(scores(make_pipeline(declining, LogisticRegression()))) == list(plain)
        asking = [step.set_fit_request(sample_weight=True) for step in (StandardScaler(), LogisticRegression())]
        assert list(scores(make_pipeline(*asking))) != list(plain)
    assert plain.mean() < 0.15


@pytest.mark.parametrize("scaler", ["passthrough", StandardScaler(), MinMaxScaler()])
def test_coefficients_are_per_unit_under_the_user_s_own_preprocessing(project, scaler):
    steps = make_column_transformer((scaler, NUMBERS), (OneHotEncoder(drop="first"), ["plan"]))
    table = clean_table()
    result = trained(
        project, {"model": LogisticRegression(max_iter=500), "preprocessing": steps}, keep=["coefficients"]
    )
    found, test = result.table("coefficients"), result.table("predictions")
    rows, weights = table.iloc[test["row"]], found.set_index(found["level"].fillna(found["column"]))
    by_level = rows["plan"].map(weights["coefficient"]).fillna(0)
    logits = weights.at["(intercept)", "coefficient"] + rows[NUMBERS] @ weights["coefficient"][NUMBERS] + by_level
    assert list(1 / (1 + np.exp(-logits))) == pytest.approx(list(test["1_prob"]))
    per_deviation = weights["coefficient"][NUMBERS] * table[NUMBERS].std()
    assert list(weights["scaled"][NUMBERS]) == pytest.approx(list(per_deviation), rel=0.1)


def test_coefficients_of_transformed_columns_are_skipped_with_the_reason(project):
    steps = make_column_transformer((FunctionTransformer(np.log, feature_names_out="one-to-one"), ["value"]))
    result = trained(project, {"model": LogisticRegression(), "preprocessing": steps}, keep=["coefficients"])
    assert "whose inputs are your columns" in result.summary["models"]["own"]["reasons"]["coefficients"]


@pytest.mark.parametrize("heavy_share", [0.03, 0.3])
def test_a_share_s_interval_covers_under_uneven_weights(heavy_share):
    rng, rows, covered = np.random.default_rng(0), 150, []
    # The heavy rows are acted on less often, and a sample may hold none of those.
    truth = (heavy_share * 30 * 0.1 + (1 - heavy_share) * 0.3) / (heavy_share * 30 + 1 - heavy_share)
    for _ in range(400):
        heavy = rng.random(rows) < heavy_share
        acted = rng.random(rows) < np.where(heavy, 0.1, 0.3)
        found = share_of(acted, np.arange(rows), Sampling(rows, np.where(heavy, 30.0, 1.0)))
        covered.append(found.low <= truth <= found.high)
    assert np.mean(covered) >= 0.94


def test_a_run_ends_where_neither_pgrep_nor_psutil_is_installed(project, tmp_path):
    (tmp_path / "psutil.py").write_text("raise ImportError", encoding="utf-8")
    clean_table(300).to_csv(project / "t.csv", index=False)
    arguments = command("train", "t.csv", "--target", "churn", "--models", "dummy", *flags(only(isolate=True)))
    variables = environment(PATH=str(tmp_path))
    variables["PYTHONPATH"] += os.pathsep + str(tmp_path)
    done = subprocess.run(arguments, cwd=project, env=variables, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
