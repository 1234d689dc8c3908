import numpy as np
import pandas as pd
import pytest

from modeling import InputError
from tests.support import PAYOFF, clean_table, load, quick_train


def test_the_default_split_is_stratified_and_seeded():
    table = clean_table()
    dataset = load(table)
    assert (len(dataset.train), len(dataset.test)) == (960, 240)
    assert dataset.test.actual.mean() == pytest.approx(dataset.train.actual.mean(), abs=0.005)
    assert list(load(table).test.position) == list(dataset.test.position) != list(load(table, seed=1).test.position)
    assert sorted(np.concatenate([fold.held_out for fold in dataset.folds])) == list(range(960))


def test_a_time_split_looks_only_forwards(project):
    table = clean_table()
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.random.default_rng(0).integers(0, 23, 1200), "D")
    dataset = load(table, split__time="day")
    days = dataset.train.values["day"].to_numpy()
    assert days.max() < dataset.test.values["day"].min()
    assert len(dataset.test) == pytest.approx(240, abs=40)
    assert all(days[fold.fit].max() < days[fold.held_out].min() for fold in dataset.folds)
    result = quick_train(project, table, {"split.time": "day"}, folds=5)
    assert len(result.table("out_of_fold")) == 960 + 240 - len(dataset.test) - len(dataset.folds[0].fit)
    assert "day" in result.summary["data"]["excluded"]


def test_a_group_stays_on_one_side_and_is_resampled_whole(project):
    table = pd.concat([clean_table(400)] * 4, ignore_index=True)
    dataset = load(table, split__group="customer_id")
    customers = dataset.train.values["customer_id"].astype(str)
    assert not set(customers) & set(dataset.test.values["customer_id"])
    assert len(dataset.test) == pytest.approx(320, abs=8)
    assert not any(set(customers[fold.fit]) & set(customers[fold.held_out]) for fold in dataset.folds)
    grouped = quick_train(
        project, table, {"split.group": "customer_id"}, keep=["bias_variance", "resampling", "ks", "mcnemar"]
    )
    assert "groups" in grouped.summary["comparison"]["reasons"]["mcnemar"]
    rows = grouped.table("predictions")
    losses = -np.log(np.where(rows["actual"], rows["1_prob"], rows["0_prob"]))
    assert grouped.table("metrics")["standard_error"][0] == pytest.approx(
        losses.std() / np.sqrt(len(rows) / 4), rel=0.2
    )


def test_a_ready_made_test_file(tmp_path):
    test = clean_table(300, seed=1)
    test.iloc[:, ::-1].to_csv(tmp_path / "test.csv", index=False, sep=";")
    dataset = load(clean_table(), split__test_path=tmp_path / "test.csv")
    assert len(dataset.train) == 1200
    assert list(dataset.test.values["usage"]) == list(test["usage"])
    assert list(dataset.test.actual) == list(test["churn"] == "yes")
    test.assign(churn=test["churn"].replace("no", "stayed")).to_csv(tmp_path / "test.csv")
    with pytest.raises(InputError, match="holds 'stayed'"):
        load(clean_table(), split__test_path=tmp_path / "test.csv")


def test_shuffling_the_test_labels_changes_neither_the_model_nor_any_cutoff(project, tmp_path):
    test, results = clean_table(400, seed=1), []
    for labels in (test["churn"], np.random.default_rng(0).permutation(test["churn"])):
        test.assign(churn=labels).to_csv(tmp_path / "test.csv", index=False)
        settings = {"split.test_path": tmp_path / "test.csv", "decision": {"payoff": PAYOFF, "capacity": 0.3}}
        results.append(quick_train(project, settings=settings, fresh=True))
    honest, shuffled = results
    assert honest.recommended == shuffled.recommended == "logistic"
    for name in honest.models:
        assert honest.summary["models"][name]["rules"] == shuffled.summary["models"][name]["rules"]
    assert honest.summary["decision"]["count"] == shuffled.summary["decision"]["count"]
    assert honest.summary["decision"]["profit"] > shuffled.summary["decision"]["profit"]
    assert shuffled.verdict.startswith("No model clearly beats the baselines")
