"""A user's own modelling: derived features, constraints, early stopping, and refitting on all rows."""

import shutil

import joblib
import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier

import modeling
from modeling import InputError
from modeling.training.preprocessing import build_pipeline, build_preprocessing, output_sources
from modeling.training.specs import check_entry
from modeling.training.stopping import fit_until_no_gain
from tests.support import PAYOFF, append, clean_table, load, logistic, only, quick_train, sample_of

DERIVE = """
def DERIVE_FEATURES(table):
    return table.assign(
        product=table["usage"] * table["calls"],
        per_nothing=table["usage"] / table["calls"].round(),
        season=table["joined"].dt.quarter.map("Q{}".format),
    )
"""


def saved(result, name, *inside):
    return joblib.load(result.folder.joinpath(name, *inside, "model.joblib"))


def product_table(seed=0):
    table = clean_table(600, seed).assign(joined=pd.date_range("2022-01-01", periods=600))
    noise = np.random.default_rng(seed + 9).logistic(size=600)
    return table.assign(churn=np.where(3 * table["usage"] * table["calls"] > noise, "yes", "no"))


@pytest.mark.filterwarnings("ignore:.*drift")
def test_derived_features_are_learnt_from_shuffled_through_and_made_again_at_scoring(project, tmp_path):
    append(project / "modeling" / "config.py", DERIVE)
    table = product_table()
    result = quick_train(project, table, models=["logistic"], keep=["importance", "effects"])
    assert result.summary["data"]["derived"] == ["product", "per_nothing", "season"]
    assert result.summary["status"] == "complete"
    assert result.leaderboard["roc_auc"][0] > 0.75
    importance = result.table("importance").set_index("column")["importance"]
    assert importance[["usage", "calls"]].min() > 0.15 > importance[["value", "plan", "joined"]].max()

    expected = result.table("predictions")["1_prob"].to_numpy()
    moved = shutil.move(result.folder, tmp_path / "moved")
    shutil.rmtree(project)
    test, run = table.iloc[load(table).test.position], modeling.load_run(moved)
    np.testing.assert_allclose(run.predict(test)["1_prob"], expected)
    np.testing.assert_allclose(run.predict(test.tail(1))["1_prob"], expected[-1:])
    later = modeling.evaluate_run(moved, product_table(1), settings=only("importance", jobs=2), output=tmp_path / "l")
    assert later.summary["status"] == "complete"
    assert later.leaderboard["roc_auc"][0] > 0.75


@pytest.mark.parametrize(
    ("made", "message"),
    [
        ("(t.usage - t.usage.mean()).to_frame('x')", "depends on other rows"),
        ("t.usage.rank().to_frame('x')", "depends on other rows"),
        ("t.usage.shift().to_frame('x')", "depends on other rows"),
        ("t.calls.fillna(t.calls.median().round()).to_frame('x')", "depends on other rows"),
        ("t.usage.clip(upper=t.usage.quantile(0.999)).to_frame('x')", "depends on other rows"),
        ("t.groupby('plan', observed=True).value.transform('size').to_frame('x')", "depends on other rows"),
        ("t[['churn']]", "nothing in data.drop, only .usage"),
        ("t.usage * 2", "must return a DataFrame"),
        ("t.dropna().add_prefix('x')", "one row for each"),
        ("t[[]]", "no new column"),
    ],
)
def test_a_faulty_derivation_is_refused_before_any_folder_is_made(project, made, message):
    append(project / "modeling" / "config.py", f"DERIVE_FEATURES = lambda t: {made}")
    table = clean_table(300)
    table.loc[::50, "calls"] = None
    with pytest.raises(InputError, match=message):
        quick_train(project, table)
    assert not list((project / "diagnostics").iterdir())


@pytest.mark.parametrize("kind", [HistGradientBoostingClassifier, RandomForestClassifier])
def test_a_constraint_by_name_binds_its_column(project, kind):
    # The outcome falls with usage, so only the constraint can keep the scores from doing so.
    entry = {"model": kind(monotonic_cst={"usage": 1}, max_depth=3), "preprocessing": "ordinal"}
    table = clean_table(600).assign(store=[f"S{n % 40}" for n in range(600)], home=np.arange(600) // 3)
    result = quick_train(project, table, {"split.group": "home"}, models={"own": entry}, folds=2)
    model, features = saved(result, "own"), load(table, split__group="home").train.features

    def rise(column):
        low, high = (model.predict_proba(features.assign(**{column: value}))[:, 1] for value in (-2.0, 2.0))
        return high - low

    assert rise("usage").min() >= 0
    assert rise("calls").mean() > 0.05


@pytest.mark.parametrize(("given", "message"), [([-1, 1, 0, 0], "goes by position"), ({"usge": 1}, "mean 'usage'")])
def test_a_constraint_that_would_miss_its_column_is_refused(given, message):
    entry = {"model": HistGradientBoostingClassifier(monotonic_cst=given), "preprocessing": "ordinal"}
    with pytest.raises(InputError, match=message):
        check_entry("own", entry, load(clean_table()).train.features, 0)


def test_a_grid_may_tune_what_catboost_has_not_been_given():
    entry = {"model": CatBoostClassifier(iterations=40), "param_grid": {"model__depth": [2, 4]}}
    features = load(clean_table()).train.features
    assert len(check_entry("own", entry, features, 0).candidates) == 2
    with pytest.raises(InputError, match="mean 'model__depth'"):
        check_entry("own", entry | {"param_grid": {"model__dept": [2]}}, features, 0)


@pytest.mark.parametrize(("rows", "stops"), [(15_000, False), (16_000, True)])
def test_the_refit_stops_early_only_if_the_folds_did_and_reports_its_trees(project, rows, stops):
    entry = {
        "model": HistGradientBoostingClassifier(max_leaf_nodes=4, learning_rate=0.5),
        "param_grid": {"model__max_iter": [80]},
    }
    result = quick_train(project, clean_table(rows), models={"own": entry}, folds=5)
    trees = saved(result, "own")["model"].n_iter_
    assert (trees < 80) == stops
    assert result.summary["models"]["own"]["parameters"]["model__max_iter"] == trees


def test_a_fit_stops_on_its_latest_rows_and_never_learns_from_them():
    features = np.random.default_rng(0).normal(size=(1000, 1))
    actual = ((features[:, 0] > 0) == (np.arange(1000) < 850)).astype(int)
    rows = sample_of(actual, features=features, times=np.arange(1000.0))
    model = fit_until_no_gain(HistGradientBoostingClassifier(n_iter_no_change=5), rows, 0)
    assert model.n_iter_ == 5
    assert model.score(features[:850], actual[:850]) > 0.99


def test_fits_are_averaged_and_trees_draw_no_more_than_the_most_rows(project):
    models = {
        "net": {"model": MLPClassifier(4, max_iter=5), "stop_early": True, "average_of": 3},
        "forest": {"model": RandomForestClassifier(5), "most_rows": 100},
        "bayes": {"model": GaussianNB(), "most_rows": 100},
    }
    result = quick_train(project, models=models, folds=2)
    net, features = saved(result, "net"), load(clean_table()).test.features
    each = np.array([fit.predict_proba(net[0].transform(features))[:, 1] for fit in net["model"].estimators_])
    assert len(np.unique(each[:, 0])) == 3
    odds = np.prod(each / (1 - each), axis=0) ** (1 / 3)
    np.testing.assert_allclose(result.table("predictions", model="net")["1_prob"], odds / (1 + odds))
    assert {tree.tree_.weighted_n_node_samples[0] for tree in saved(result, "forest")["model"]} == {100}
    assert saved(result, "bayes")["model"].class_count_.sum() == 100


@pytest.mark.parametrize("kind", ["one_hot", "ordinal", "splines", "quantile"])
def test_each_averaged_fit_draws_its_own_rows_after_any_preprocessing(project, kind):
    models = {"bayes": {"model": GaussianNB(), "preprocessing": kind, "average_of": 2, "most_rows": 100}}
    result = quick_train(project, models=models, folds=2)
    first, second = saved(result, "bayes")["model"].estimators_
    assert first.class_count_.sum() == second.class_count_.sum() == 100
    assert not np.allclose(first.theta_, second.theta_)


@pytest.mark.parametrize("kind", ["splines", "quantile"])
def test_each_preprocessed_column_comes_from_the_feature_that_it_is_credited_to(kind):
    table = clean_table(300).assign(flag=np.arange(300) % 2)
    table.loc[::7, ["usage", "plan"]] = None
    train = load(table).train
    preprocessing = build_preprocessing(kind, train.features, 0).fit(train.features, train.actual)
    before = preprocessing.transform(train.features)
    for name, values in train.features.items():
        after = preprocessing.transform(train.features.assign(**{name: values.array[::-1]}))
        np.testing.assert_array_equal((after != before).any(axis=0), output_sources(preprocessing) == name)


@pytest.mark.parametrize("separate_file", [False, True])
def test_with_refit_the_run_is_judged_as_before_and_scores_with_all_rows(project, tmp_path, separate_file):
    table, new = clean_table(1500), clean_table(4000, seed=1)
    settings = {"decision.payoff": PAYOFF}
    if separate_file:
        table[700:].to_csv(tmp_path / "test.csv", index=False)
    settings |= {"split.test_path": tmp_path / "test.csv"} if separate_file else {"split.test_share": 0.55}
    # So strong a penalty makes the fit on all rows far bolder, which a cutoff that was merely copied would miss.
    models = {"timid": {"model": LogisticRegression(C=0.002)}, "bayes": {"model": GaussianNB()}}
    plain, refit = (
        quick_train(
            project,
            table[:700] if separate_file else table,
            settings | {"refit": on},
            models=models | {"blend": {"blend_of": "all"}},
        )
        for on in (False, True)
    )
    pd.testing.assert_frame_equal(refit.leaderboard, plain.leaderboard)
    assert "Fitted again on all 1,500 rows" in (refit.folder / "report.html").read_text(encoding="utf-8")

    columns = ["usage", "calls", "value", "plan"]
    every, later = (rows[columns].astype({"plan": "category"}) for rows in (table, new))
    peer = build_pipeline(logistic(C=0.002), "one_hot", every, 0).fit(every, table["churn"] == "yes")
    before, after = (run.predict(new, model="timid") for run in (plain, refit))
    np.testing.assert_allclose(after["1_prob"], peer.predict_proba(later)[:, 1], atol=1e-6)
    assert after["act"].mean() == pytest.approx(before["act"].mean(), abs=0.03)
    assert (
        abs(
            refit.summary["models"]["timid"]["refit"]["rules"][-1]["cutoff"]
            - plain.summary["models"]["timid"]["rules"][-1]["cutoff"]
        )
        > 0.005
    )
    assert not np.allclose(*(run.predict(new, model="blend")["1_prob"] for run in (plain, refit)))

    checked = modeling.evaluate_run(refit.folder, new, settings=only(), output=tmp_path / "later")
    loss = checked.leaderboard.set_index("model").at["timid", "log_loss"]
    assert loss == pytest.approx(log_loss(new["churn"] == "yes", before["1_prob"]))
