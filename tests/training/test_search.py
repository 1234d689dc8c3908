import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.stats import loguniform, randint
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import RandomizedSearchCV, cross_val_predict
from sklearn.preprocessing import FunctionTransformer

from data.simulate import simulate_customers
from modeling.dataset.split import make_folds
from modeling.project.settings import Settings
from modeling.training.preprocessing import build_pipeline
from modeling.training.race import Race, Stage, plan_stages, screening_rows
from tests.support import ROOT, append, clean_table, fold_fits, load, quick_train, sample_of, slow_importance

GRID = {"model__max_depth": randint(2, 9), "model__min_samples_leaf": [1, 5, 20]}
FOREST = {"model": RandomForestClassifier(8), "param_grid": GRID, "iterations": 4, "preprocessing": "ordinal"}


@pytest.mark.parametrize("scorer", ["neg_log_loss", "roc_auc", "f1"])
def test_a_full_search_gives_scikit_learn_s_fold_scores(project, scorer):
    append(project / "modeling" / "config.py", f"CV_SCORER = {scorer!r}")
    table = clean_table(600)
    table.loc[::7, ["usage", "plan"]] = None
    result = quick_train(project, table, {"search": "full", "seed": 3}, models={"forest": FOREST}, folds=5)
    dataset = load(table, seed=3)
    features, folds = dataset.train.features, [(fold.fit, fold.held_out) for fold in dataset.folds]
    pipeline = build_pipeline(RandomForestClassifier(8, random_state=3), "ordinal", features, 3)
    peer = RandomizedSearchCV(pipeline, GRID, n_iter=4, scoring=scorer, cv=folds, random_state=3).fit(
        features, dataset.train.actual
    )
    expected = pd.DataFrame(peer.cv_results_).sort_values("rank_test_score", kind="stable")
    found = result.table("cv_results")
    np.testing.assert_allclose(found.filter(like="fold_"), expected.filter(like="split"), atol=1e-12)
    np.testing.assert_allclose(found[["mean_score", "std_score"]], expected[["mean_test_score", "std_test_score"]])
    out_of_fold = cross_val_predict(
        peer.best_estimator_, features, dataset.train.actual, cv=folds, method="predict_proba"
    )
    np.testing.assert_array_equal(result.table("out_of_fold")["1_prob"], out_of_fold[:, 1])
    on_test = peer.predict_proba(dataset.test.features)[:, 1]
    np.testing.assert_array_equal(result.table("predictions")["1_prob"], on_test)
    by_fold = [log_loss(dataset.train.actual[held_out], out_of_fold[held_out]) for _, held_out in folds]
    assert result.table("metrics")["cv_value"][0] == pytest.approx(np.mean(by_fold))


def test_a_race_drops_the_trailing_and_finds_the_full_search_s_winner(project):
    models = {"logistic": {"model": LogisticRegression(), "param_grid": {"model__C": loguniform(1e-5, 0.05)}}}
    race, full = (
        quick_train(project, clean_table(3500), {"search": search}, models=models, folds=5).table("cv_results")
        for search in ("race", "full")
    )
    assert race.iloc[0].equals(full.iloc[0])
    assert race["folds_run"][0] == 5
    assert race["folds_run"].sum() < full["folds_run"].sum() / 3


def test_on_a_small_table_no_candidate_is_dropped_for_one_noisy_fold():
    for positives, stages in ((1000, [[4], [3], [2], [1], [0]]), (300, [[4, 3], [2, 1], [0]]), (60, [[4, 3, 2, 1, 0]])):
        actual = np.repeat([1, 0], [positives, 2000])
        assert [
            stage.folds for stage in plan_stages(actual, make_folds(sample_of(actual), Settings()), "race")
        ] == stages


def test_surer_scores_keep_fewer_candidates():
    assert [Stage([0], evidence).kept(15) for evidence in (100, 200, 300, 100_000)] == [5, 4, 3, 3]


def test_one_fold_alone_never_picks_the_winner():
    race = Race([{}] * 3, [Stage([fold], 1000) for fold in range(3)])
    scores = [[2, 0, 0], [1, 5, 5], [0, 0, 0]]
    while fits := race.next_fits():
        race.scores |= {(candidate, fold): scores[candidate][fold] for candidate, fold in fits}
    assert race.results().index[0] == 1


def test_candidates_are_dropped_by_their_mean_so_far_not_by_the_last_fold():
    race = Race([{}] * 6, [Stage([fold]) for fold in range(3)])
    scores = [[9, 1, 1], [5, 2, 2], *[[0, 0, 0]] * 4]
    while fits := race.next_fits():
        race.scores |= {(candidate, fold): scores[candidate][fold] for candidate, fold in fits}
    assert race.results()["folds_run"].to_dict() == {0: 3, 1: 2, 2: 1, 3: 1, 4: 1, 5: 1}


def test_when_the_leader_fails_late_the_next_returns():
    race = Race([{}] * 3, [Stage([fold]) for fold in range(3)])
    while fits := race.next_fits():
        for candidate, fold in fits:
            if (candidate, fold) == (2, 2):
                race.errors[candidate] = "boom"
            else:
                race.scores[candidate, fold] = candidate
    assert race.results()[["folds_run", "error"]].to_dict("split")["data"] == [[3, ""], [2, ""], [2, "boom"]]
    assert list(race.results().index) == [1, 0, 2]


def test_only_a_race_on_many_rows_of_both_classes_has_a_screening():
    many, rare = np.arange(40_000) % 5 == 0, np.arange(40_000) % 50 == 0
    assert screening_rows(many, "race") == 8000
    assert screening_rows(many, "full") is screening_rows(many[:15_000], "race") is screening_rows(rare, "race") is None


def test_a_screening_spares_most_candidates_any_fold_and_keeps_the_winner(project):
    models = {"logistic": {"model": LogisticRegression(), "param_grid": {"model__C": loguniform(1e-6, 1e-3)}}}
    found = quick_train(project, clean_table(32_000), models=models, folds=5).table("cv_results")
    assert list(found["folds_run"]) == [5, 2, 1, *[0] * 12]
    assert found["model__C"].is_monotonic_decreasing
    assert found["sample_score"].notna().all()


def test_a_forests_screening_has_fewer_trees_on_all_of_the_folds_rows(project):
    def scores(trees, search):
        grid = {"model__min_samples_leaf": [1000, 2000, 4000]}
        models = {"forest": {"model": RandomForestClassifier(trees, max_depth=3), "param_grid": grid}}
        result = quick_train(project, clean_table(32_000), settings={"search": search}, models=models, folds=5)
        return result.table("cv_results").sort_values("model__min_samples_leaf")

    assert list(scores(30, "race")["sample_score"]) == list(scores(20, "full")["fold_5_score"])


def test_one_that_failed_in_the_screening_goes_on_and_one_that_was_dropped_returns_if_needed():
    race = Race([{}] * 5, [Stage([0])], screening_scores={0: 4, 1: 3, 2: 2, 3: 1})
    assert race.next_fits() == [(0, 0), (1, 0), (4, 0)]
    race.errors[0] = "boom"
    assert race.next_fits() == [(1, 0), (2, 0), (4, 0)]


FITTED_ON = []


class Counting(FunctionTransformer):
    def fit(self, X, y=None):
        FITTED_ON.append(len(X))
        return self

    def transform(self, X):
        return X[["usage", "calls"]].to_numpy()


def test_each_fold_s_preprocessing_is_fitted_once_unless_it_is_tuned(project):
    entry = {"model": LogisticRegression(), "param_grid": {"model__C": [1, 2, 3]}, "preprocessing": Counting()}
    FITTED_ON.clear()
    quick_train(project, settings={"search": "full"}, models={"a": entry}, folds=5)
    assert sorted(FITTED_ON) == [768] * 5 + [960]
    FITTED_ON.clear()
    quick_train(
        project,
        settings={"search": "full"},
        models={"a": entry | {"param_grid": {"preprocessing__validate": [False, False]}}},
        folds=5,
    )
    assert sorted(FITTED_ON) == [768] * 10 + [960]


def test_jobs_change_no_result(project):
    models = {
        "forest": FOREST | {"model": RandomForestClassifier(8, n_jobs=-1)},
        "logistic": {"model": LogisticRegression()},
    }
    keep = ["importance", "bias_variance", "pairwise"]
    one, two = (quick_train(project, models=models, keep=keep, jobs=jobs, fresh=True).folder for jobs in (1, 2))
    files = [path.relative_to(one) for path in one.rglob("*.csv")]
    assert len(files) > 15
    assert all((one / file).read_bytes() == (two / file).read_bytes() for file in files)


def test_gaps_and_thousands_of_levels_train_and_importance_follows_the_whole_pipeline(project):
    table = clean_table(5000).convert_dtypes()
    table.loc[::9, ["plan", "usage"]] = pd.NA
    table["store"] = [f"S{number % 2000}" for number in range(5000)]
    result = quick_train(project, table, models=["logistic"], keep=["importance"])
    assert result.leaderboard["roc_auc"][0] > 0.72
    model, dataset = joblib.load(result.folder / "logistic" / "model.joblib"), load(table, split__folds=3)
    assert model["model"].n_features_in_ < 15
    fits = [(fit.predict_proba, rows) for fit, rows in fold_fits(model, dataset)]
    for row in result.table("importance").itertuples():
        assert row.importance == pytest.approx(slow_importance(fits, row.column, repeats=2), abs=1e-9)


def test_the_example_table_is_what_its_generator_writes():
    assert (ROOT / "data" / "example_churn.csv").read_text(encoding="utf-8") == simulate_customers().to_csv(
        index=False, lineterminator="\n"
    )
    many = simulate_customers(100_000, seed=1, with_truth=True)
    assert (many["churn"] == "yes").mean() == pytest.approx(0.086, abs=0.003)
    assert many["true_probability"].mean() == pytest.approx(0.086, abs=0.003)
