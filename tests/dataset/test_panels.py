"""Snapshots, groups and small tables: every split, outer or inner, keeps the test honest."""

import joblib
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from data.simulate import simulate_snapshots
from modeling import InputError, evaluate, evaluate_run
from tests.support import PAYOFF, append, clean_table, codes, load, message, only, quick_train, scored

PANEL = simulate_snapshots(700, months=30)
SPLIT = {"time": "month", "group": "customer_id", "gap": "6 months"}
NESTED = {"split.test": "cross_validation"}


def months(rows):
    return pd.to_datetime(rows.times, unit="D")


def test_no_fit_sees_an_outcome_that_is_not_yet_known():
    dataset = load(PANEL, split=SPLIT | {"test_from": "2024-02-01"})
    assert (str(months(dataset.train).max().date()), str(months(dataset.test).min().date())) == (
        "2023-08-01",
        "2024-02-01",
    )
    assert dataset.gap_rows == 5 * 700
    assert len(dataset.folds) == 5
    for fold in dataset.folds:
        fitted, scored_on = (months(dataset.train.take(rows)) for rows in (fold.fit, fold.held_out))
        assert fitted.max() + pd.DateOffset(months=6) == scored_on.min()


def test_a_gap_in_numbered_periods_and_one_that_leaves_few():
    table = clean_table().assign(period=np.arange(1200) // 100)
    dataset = load(table, split={"time": "period", "gap": 3, "test_from": 10})
    assert (dataset.train.times.max(), len(dataset.folds)) == (7, 5)
    dataset = load(table, split={"time": "period", "gap": 4, "test_from": 10})
    assert "periods for 3 folds, not 5" in dataset.notes[-1]


@pytest.mark.parametrize(
    ("split", "text"),
    [
        ({"gap": "6"}, "needs a whole number and a unit, such as 90 days"),
        ({"gap": "14 months"}, "too few for two folds"),
        ({"gap": "9 years"}, r"split.gap \(9 years\), .* leaves no rows"),
        ({"test_from": "01/07/2024"}, "year-month-day"),
        ({"test_from": "2030-01-01"}, "runs from 2022-01-01 to 2024-06-01"),
        ({"time": None}, "needs time"),
        ({"test": "cross_validation"}, "cross_validation or time, not both"),
    ],
)
def test_a_split_that_cannot_be_made_names_its_setting(split, text):
    with pytest.raises(InputError, match=text):
        load(PANEL, split=SPLIT | split)


def test_a_test_share_that_leaves_no_rows_is_named():
    with pytest.raises(InputError, match=r"With split\.test_share 0\.999"):
        load(clean_table(), split__test_share=0.999)


def test_overlapping_labels_are_named_until_there_is_a_gap(project):
    leaky = quick_train(project, PANEL, {"split.time": "month"}, models=["logistic"])
    assert leaky.verdict.startswith("These results are likely too good")
    assert "split.gap" in message(leaky, "label_overlap")
    assert leaky.summary["data"]["split"]["group"] == "customer_id"
    result = quick_train(project, PANEL, {"split": SPLIT}, models=["logistic"], keep=["segments"])
    assert not {"label_overlap", "overlap"} & set(codes(result))
    rows = result.table("predictions")
    seen = rows["customer_id"].isin(load(PANEL, split=SPLIT).train.values["customer_id"].astype(str))
    found = {row["groups"]: row["value"] for row in result.summary["panel"] if row["metric"] == "roc_auc"}
    assert found == approx(
        {name: roc_auc_score(rows["actual"][at], rows["1_prob"][at]) for name, at in (("seen", seen), ("new", ~seen))}
    )


def test_outcomes_that_do_not_repeat_raise_no_doubt(project):
    table = pd.concat([clean_table(300, seed).assign(month=seed, customer_id=range(300)) for seed in range(12)])
    assert "label_overlap" not in codes(quick_train(project, table, {"split.time": "month"}, models=["logistic"]))


@pytest.fixture
def repeated():
    """600 customers with six rows each, and a postcode that is pure noise but nearly names the customer."""
    table = clean_table(600).assign(postcode=[f"P{code}" for code in np.random.default_rng(0).integers(0, 500, 600)])
    return pd.concat([table] * 6, ignore_index=True)


def test_a_column_of_noise_does_no_harm_through_the_target_encoder(project, repeated):
    settings, options = {"split.group": "customer_id"}, {"models": ["logistic"], "keep": ["bias_variance"]}
    noisy, plain = (quick_train(project, rows, settings, **options) for rows in (repeated, repeated.iloc[:, :-1]))
    assert noisy.leaderboard["log_loss"][0] == approx(plain.leaderboard["log_loss"][0], abs=0.02)
    assert noisy.table("bias_variance")["expected_loss"][1] == approx(
        plain.table("bias_variance")["expected_loss"][1], abs=0.01
    )
    assert "leakage" not in codes(noisy)


def test_bootstrap_copies_do_not_leak_through_the_target_encoder(project):
    table = clean_table(1500).assign(postcode=[f"P{code}" for code in np.random.default_rng(0).integers(0, 900, 1500)])
    result = quick_train(project, table, models=["logistic"], keep=["bias_variance"])
    last_fold = result.table("out_of_fold").iloc[load(table, split__folds=3).folds[-1].held_out]
    brier_score = ((last_fold["1_prob"] - last_fold["actual"]) ** 2).mean()
    assert result.table("bias_variance")["expected_loss"][1] == approx(brier_score, abs=0.006)


def test_a_model_s_own_inner_splits_keep_groups_whole(project, repeated):
    models = {
        "calibrated": {"model": CalibratedClassifierCV(KNeighborsClassifier(3), cv=3)},
        "boosted": {"model": HistGradientBoostingClassifier(early_stopping=True)},
    }
    result = quick_train(project, repeated.iloc[:, :-1], {"split.group": "customer_id"}, models=models, folds=2)
    # With copies on both sides, one would trust its neighbours blindly, and the other would never stop.
    assert result.leaderboard["log_loss"].max() < 0.65
    assert joblib.load(result.folder / "boosted" / "model.joblib")[-1].n_iter_ < 50


@pytest.mark.parametrize("sites", [1, 4])
def test_too_few_groups_give_no_interval_and_no_test(sites):
    actual, truth = scored(600)
    columns = pd.DataFrame({"site": np.arange(600) % sites})
    settings = {"split.group": "site", "decision.payoff": PAYOFF, "evaluation.resamples": 50}
    result = evaluate(actual, {"a": truth, "b": truth.round(1)}, columns=columns, settings=settings)
    assert result.summary["status"] == "complete"
    assert result.metrics[["low", "high"]].isna().all(axis=None)
    assert "fewer than 5 groups" in result.metrics["note"][0]
    assert result.pairwise["p_value"].isna().all() and result.table("delong")["p_value"].isna().all()
    assert codes(result) == ["few_groups"]
    assert result.verdict.startswith("The test covers too few groups")


def test_a_few_groups_get_student_s_interval():
    actual, truth = scored(1600)
    site = np.arange(1600) % 8
    settings = only() | {"split.group": "site", "evaluation.resamples": 4000}
    result = evaluate(actual, truth, columns=pd.DataFrame({"site": site}), settings=settings)
    by_site = pd.Series((actual - truth) ** 2).groupby(site).mean()
    low, high = stats.ttest_1samp(by_site, 0).confidence_interval()
    found = result.table("metrics").set_index("metric").loc["brier_score"]
    assert found["high"] - found["low"] == approx(high - low, rel=0.06)
    assert (codes(result), result.summary["checks"][0]["serious"]) == (["few_groups"], False)


def test_a_later_check_honours_a_new_group_and_a_new_segment(full_run):
    table = clean_table(600, seed=1).assign(site=np.arange(600) % 3, region=np.resize(["n", "s"], 600))
    later = evaluate_run(
        full_run.folder, table, settings=only("segments") | {"split.group": "site", "data.segments": "region"}
    )
    assert "few_groups" in codes(later)
    assert set(later.table("segments")["segment"]) == {"n", "s"}


def test_changing_only_the_test_rows_moves_nothing_that_was_trained(project):
    table = clean_table().assign(day=np.arange(1200), shop=[f"S{number % 30}" for number in range(1200)])
    table.loc[::9, "value"] = np.nan
    changed = table.copy()
    changed.loc[960:, "value"] *= 5
    changed.loc[1100:, "shop"] = "a 31st"
    payoff = {"true_positive": {"column": "value", "times": 0.3, "plus": -9}, "false_positive": -9}
    before, after = (
        quick_train(project, rows, {"split.time": "day", "decision.payoff": payoff}, models=["logistic"])
        for rows in (table, changed)
    )
    assert before.table("out_of_fold").equals(after.table("out_of_fold"))
    assert before.summary["models"]["logistic"]["rules"] == after.summary["models"]["logistic"]["rules"]


def test_a_cutoff_from_small_folds_fits_the_stored_model(project):
    append(project / "modeling" / "config.py", 'CV_SCORER = "roc_auc"')
    table = clean_table(6000).assign(day=np.arange(6000))
    settings = {"split.time": "day", "decision.min_precision": 0.6}
    result = quick_train(project, table, settings, models={"timid": {"model": LogisticRegression(C=0.002)}})
    decision = result.summary["decision"]
    assert decision["positives"] / decision["count"] == approx(0.6, abs=0.05)


def test_cross_validation_judges_every_row_by_a_model_that_never_saw_it(project):
    table = clean_table(203)
    table["churn"] = np.random.default_rng(0).permutation(table["churn"])
    append(project / "modeling" / "config.py", "MODEL_TRAINING_DICT['memory'] = {'model': RandomForestClassifier(10)}")
    settings = NESTED | {"evaluation.bias_variance_rounds": 2}
    result = quick_train(project, table, settings, keep=["importance", "bias_variance"])
    assert result.summary["status"] == "complete"
    assert list(result.table("predictions", "memory")["row"]) == list(range(203))
    auc = result.leaderboard.set_index("model")["roc_auc"]
    assert (auc["dummy"], auc["memory"]) == (0.5, approx(0.5, abs=0.12))
    assert result.table("predictions", "heuristic")["1_prob"].nunique() <= 2
    with pytest.warns(match="Do not rely"), pytest.warns(match="The scores have shifted"):
        assert roc_auc_score(table["churn"], result.predict(table, model="memory")["1_prob"]) > 0.95
    assert result.table("importance", "memory")["rows"][0] == result.summary["data"]["rows"] == 203
    assert result.table("bias_variance", "memory")[["training_rows", "test_rows"]].iloc[0].sum() == 203


def test_cross_validation_keeps_groups_and_weights_and_widens_its_intervals(project, repeated):
    table = repeated.iloc[:, :-1].assign(w=np.resize([1, 3], 3600))
    settings = NESTED | {
        "split.group": "customer_id",
        "data.weight": "w",
        "decision": {"payoff": PAYOFF, "capacity": 0.3},
    }
    models = {"forest": {"model": RandomForestClassifier(5)}, "logistic": {"model": LogisticRegression()}}
    result = quick_train(project, table, settings, models=models, folds=2)
    rows = result.table("predictions", "logistic")
    assert result.leaderboard.set_index("model")["roc_auc"]["forest"] < 0.8
    assert result.leaderboard["roc_auc"][0] == approx(
        roc_auc_score(rows["actual"], rows["1_prob"], sample_weight=table["w"])
    )
    assert 0.25 < result.summary["decision"]["share"] <= 0.3
    plain = evaluate(
        rows["actual"],
        rows["1_prob"],
        columns=table,
        settings=only() | {"split.group": "customer_id", "data.weight": "w"},
    )
    assert 1.1 < result.table("metrics")["standard_error"][0] / plain.table("metrics")["standard_error"][0] < 1.3
