"""With no setting, the split suits the table."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

from benchmarks import default_split as simulated
from helpers.heuristic import HeuristicClassifier
from modeling import InputError
from modeling.dataset.load import load_dataset
from modeling.project.resolve import resolve_settings
from tests.support import ROOT, clean_table, codes, load, quick_train, shared_file

AUTO = {"split.test": "auto"}


def chosen(table, target="y", **settings):
    return load_dataset(table, resolve_settings({"data.target": target}, settings))


def people_table(header, names, rows=3000, people=300):
    rng = np.random.default_rng(0)
    who = rng.integers(0, people, rows)
    traits = {"age": rng.uniform(18, 80, people).round(1)[who], "height": rng.normal(170, 9, people).round(1)[who]}
    table = pd.DataFrame({header: [names(number) for number in who], **traits, "x": rng.normal(size=rows).round(3)})
    return simulated.with_outcomes(rng, table, 0.5 * table["x"] + 1.5 * rng.normal(size=people)[who])


def full_name(number):
    return " ".join("".join("bcdfglmnrs"[int(digit)] + "a" for digit in f"{part:03}").title() for part in (number, 7))


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("customer", full_name),
        ("login", lambda number: f"user{number}@example.org"),
        ("patient_id", lambda number: 700_000 + number * 7919 % 100_003),
        ("abonnent", lambda number: f"K{number * 7919 % 100_003}"),
        ("matricule", lambda number: 700_000 + number * 7919 % 100_003),
    ],
)
def test_people_who_repeat_stay_on_one_side(header, names):
    dataset = chosen(people_table(header, names))
    assert dataset.settings.split.group == header
    assert f"all rows of one {header} stay together" in dataset.why_this_split
    assert "split.group: false" in dataset.why_this_split
    for part in dataset.outer or [dataset]:
        assert not set(part.train.values[header]) & set(part.test.values[header])
    assert chosen(people_table(header, names), **{"split.group": False}).train.groups is None


def test_a_dropped_or_named_id_that_repeats_still_groups_the_rows():
    table = people_table("customer_id", "C{}".format)
    for settings in ({"data.drop": "customer_id"}, {"data.id": "customer_id"}):
        assert chosen(table, **settings).settings.split.group == "customer_id"


@pytest.mark.parametrize("header", ["product_id", "MGR_ID", "store"])
def test_a_product_or_a_manager_is_a_category(header):
    dataset = chosen(people_table(header, lambda number: f"{1000 + number}" if "_" in header else f"S{number}"))
    assert dataset.train.groups is None
    assert dataset.train.features[header].dtype == "category"


def test_copies_stay_on_one_side_and_twins_by_chance_do_not_count(project):
    table = pd.concat([clean_table(500).drop(columns="customer_id")] * 4, ignore_index=True)
    dataset = load(table)
    assert not set(dataset.train.values["usage"] + dataset.train.values["value"]) & set(
        dataset.test.values["usage"] + dataset.test.values["value"]
    )
    assert "overlap" not in codes(quick_train(project, table))
    few_values = clean_table(4000).drop(columns="customer_id").round({"usage": 0, "calls": 0, "value": -2})
    assert load(few_values).train.groups is None
    assert "overlap" not in codes(quick_train(project, few_values))


TURNING_LATE = simulated.changing(lambda _: lambda times: 1.6 * (times > 0.78))


@pytest.mark.parametrize("make", [simulated.repeating_people, simulated.copies])
def test_the_reported_auc_is_near_that_of_fresh_rows(make):
    # The luck of three test sets is about 0.015.
    tables = [make(np.random.default_rng(seed), 2000) for seed in range(3)]
    by_default = np.mean([simulated.optimism(*pair, {}) for pair in tables])
    at_random = np.mean([simulated.optimism(*pair, simulated.PLAIN_SPLIT) for pair in tables])
    assert abs(by_default) < 0.045 < 0.09 < at_random


def test_a_changing_world_is_tested_on_its_latest_rows_but_never_by_birth():
    table, fresh = TURNING_LATE(np.random.default_rng(0), 3000)
    assert simulated.optimism(table, fresh, {}) < 0.01
    table.columns = [*table.columns[:4], "order_date", "y"]
    dataset = chosen(table)
    assert dataset.train.times.max() < dataset.test.times.min()
    assert "the latest rows by order_date are the test" in dataset.why_this_split
    assert (len(dataset.all_rows), chosen(table, refit=False).all_rows) == (3000, None)
    assert chosen(table, **{"split.time": False}).train.times is None
    assert chosen(table.rename(columns={"order_date": "date_of_birth"})).train.times is None


@pytest.mark.parametrize("spelling", ["order_date", "Order Date"])
def test_a_dropped_date_still_shows_a_change_however_it_is_spelt(spelling):
    table, _ = TURNING_LATE(np.random.default_rng(0), 3000)
    table.columns = [*table.columns[:4], "order_date", "y"]
    assert chosen(table, **{"data.drop": spelling}).settings.split.time == "order_date"


def test_an_ordinary_table_is_split_as_a_plain_holdout_would_be():
    tables = [simulated.independent_rows(np.random.default_rng(seed), 2000) for seed in range(4)]
    tables.append(pd.read_csv(ROOT / "data" / "example_churn.csv").rename(columns={"churn": "y"}))
    for table in tables:
        assert list(chosen(table).test.position) == list(chosen(table, **simulated.PLAIN_SPLIT).test.position)


def test_a_small_table_is_judged_on_every_row_and_the_run_says_so(project, capsys):
    result = quick_train(project, clean_table(200), AUTO, verbose=True)
    split = result.summary["data"]["split"]
    assert (split["test"], split["time"], split["group"]) == ("cross_validation", None, None)
    assert len(result.table("predictions")) == 200
    assert "split.test: holdout overrides that" in split["why"]
    assert split["why"] in " ".join(capsys.readouterr().out.split())
    assert "every row is judged" in (result.folder / "report.html").read_text(encoding="utf-8")


def test_more_models_do_not_change_whether_the_baselines_are_beaten(project):
    models = {"best": {"model": LogisticRegression()}, "rule": {"model": HeuristicClassifier()}}
    models["dummy"] = {"model": DummyClassifier()}
    weak = {f"weak {n}": {"model": LogisticRegression(tol=30 + n)} for n in range(5)}

    def against_baselines(entries):
        pairs = quick_train(project, clean_table(600), keep=["pairwise"], models=entries).pairwise
        pairs = pairs[(pairs["model_a"] == "best") & pairs["model_b"].isin(["rule", "dummy"])]
        return pairs.sort_values(["model_b", "metric"])[["p_holm", "better"]].reset_index(drop=True)

    pd.testing.assert_frame_equal(against_baselines(models), against_baselines(models | weak))


def test_a_share_that_leaves_no_training_rows_is_refused_with_the_true_counts():
    with pytest.raises(InputError, match=r"there are 1 rows to train on .* and 599 to test on"):
        load(clean_table(600), split__test_share=0.999)


@pytest.mark.parametrize(
    ("file", "target", "drop", "grouped"),
    [
        ("hillstrom.csv.gz", "visit", ["conversion", "spend"], False),
        ("amazon_access.csv.gz", "ACTION", [], False),
        ("information.csv.gz", "PURCHASE", [], False),
        ("iranian_churn.csv", "Churn", [], True),
    ],
)
def test_the_public_tables(file, target, drop, grouped, project):
    table = shared_file("data", file)
    result = quick_train(project, table, {"data.drop": drop, **AUTO}, target=target, models=["dummy"])
    assert "overlap" not in codes(result)
    assert ("copies of a row" in result.summary["data"]["split"]["why"]) == grouped
    assert result.summary["data"]["split"]["group"] is None
    assert "MGR_ID" not in result.summary["data"]["excluded"]
