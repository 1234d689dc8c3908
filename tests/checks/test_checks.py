"""Each check on a planted fault, and all of them on clean data."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from modeling import evaluate
from modeling.checks.drift import drifted_columns
from modeling.dataset.profiles import Profile
from tests.support import append, clean_table, codes, message, only, quick_train, scored


@pytest.mark.parametrize("seed", range(6))
def test_clean_data_raises_nothing(project, seed):
    append(
        project / "modeling" / "config.py",
        'MODEL_TRAINING_DICT["logistic"]["param_grid"] = {"model__C": [0.01, 0.1, 1, 10]}',
    )
    assert codes(quick_train(project, clean_table(4000, seed), keep=["calibration"], folds=5)) == []


@pytest.mark.parametrize(
    ("leak", "evidence"),
    [
        (lambda churned, noise: churned + noise / 2, "its value alone"),
        (
            lambda churned, noise: np.where(churned, np.where(noise > 0.5, "a", "b"), np.where(noise > 0.5, "c", "d")),
            "its levels alone",
        ),
        (lambda churned, noise: np.where(churned, noise, np.nan), "its being missing"),
        (lambda churned, noise: np.where(churned & (noise > 0.5), noise, np.nan), "almost no one else"),
    ],
)
def test_leakage_is_named_before_training_and_not_dropped(project, capsys, leak, evidence):
    table = clean_table()
    table["refund"] = leak((table["churn"] == "yes").to_numpy(), np.random.default_rng(0).random(1200))
    result = quick_train(project, table, verbose=True, models=["logistic"])
    assert (codes(result)[0], result.summary["checks"][0]["serious"]) == ("leakage", True)
    assert "'refund'" in message(result, "leakage")
    assert evidence in message(result, "leakage")
    assert "refund" in result.summary["data"]["features"]
    printed, page = capsys.readouterr().out, (result.folder / "report.html").read_text(encoding="utf-8")
    assert printed.index("[leakage]") < printed.index("Searching")
    assert page.index("leakage") < page.index("<main")


def test_overlap_of_ids_and_of_rows(project):
    twice = pd.concat([clean_table(600)] * 2, ignore_index=True)
    apart = {"settings": {"split.group": False}, "models": ["logistic"]}
    assert "customer_id" in message(quick_train(project, twice, **apart), "overlap")
    assert "every feature" in message(quick_train(project, twice.drop(columns="customer_id"), **apart), "overlap")
    assert "overlap" not in codes(quick_train(project, twice, {"split.group": "customer_id"}, models=["logistic"]))
    coarse = clean_table()[["plan", "usage", "churn"]].round()
    assert "overlap" not in codes(quick_train(project, coarse, models=["logistic"]))


def test_a_zero_that_only_positives_have_is_a_leak(project):
    table, rng = clean_table(), np.random.default_rng(0)
    table["balance"] = np.where((table["churn"] == "yes") & (rng.random(1200) < 0.4), 0, rng.normal(20, 50, 1200))
    assert "'balance'" in message(quick_train(project, table, models=["logistic"]), "leakage")


def test_a_leak_through_two_columns_is_too_good(project):
    table, rng = clean_table(), np.random.default_rng(0)
    table["lent"] = rng.uniform(1000, 5000, 1200)
    table["repaid"] = table["lent"] - (table["churn"] == "yes") * rng.uniform(300, 900, 1200)
    result = quick_train(project, table, keep=["importance"], models=["logistic"])
    assert "leakage" not in codes(result)
    assert re.search("leans on (lent and repaid|repaid and lent)", message(result, "too_good"))
    assert result.verdict.startswith("These results may be too good to be true")


def test_many_empty_accounts_are_no_copies(project):
    table = clean_table().drop(columns="plan")
    table.loc[::3, ["usage", "calls", "value"]] = 0
    assert "overlap" not in codes(quick_train(project, table, models=["logistic"]))


def test_a_repeating_number_is_an_id_that_overlaps(project):
    table = clean_table().drop(columns="customer_id").assign(patient_nbr=np.arange(1200) % 400 * 7919 + 10**7)
    assert "patient_nbr" in message(quick_train(project, table, {"split.group": False}, models=["logistic"]), "overlap")


def test_few_positives(project):
    found = message(quick_train(project, clean_table(300), models=["logistic"]), "few_positives")
    assert "intervals" in found
    assert "split.test: cross_validation" in found


def test_drift_and_overfit(project, tmp_path):
    test = clean_table(1000, seed=1)
    test.assign(usage=1 - test["usage"]).to_csv(tmp_path / "test.csv", index=False)
    result = quick_train(project, settings={"split.test_path": tmp_path / "test.csv"}, models=["logistic"])
    assert "usage" in message(result, "drift")
    assert "calls" not in message(result, "drift")
    assert "beyond noise" in message(result, "overfit")
    assert "drift (split.time) or repeated rows (split.group)" in message(result, "overfit")


def test_overfit_names_no_setting_that_is_already_in_force(project):
    table = clean_table(2000).assign(day=pd.date_range("2020-01-01", periods=2000))
    table.loc[1500:, "usage"] *= -1
    found = message(quick_train(project, table, {"split.time": "day"}, models=["logistic"]), "overfit")
    assert "Look for drift or repeated rows (split.group)" in found


def test_no_skill(project):
    table = clean_table()
    result = quick_train(project, table.assign(churn=np.random.default_rng(0).permutation(table["churn"])))
    assert "dummy" in message(result, "no_skill")
    assert result.verdict.startswith("No model clearly beats the baselines")
    assert "Use " not in result.verdict
    actual, truth = scored()
    assert "inverted" in message(evaluate(actual, 1 - truth, settings=only()), "no_skill")
    assert "no better than chance" in message(evaluate(actual, truth[::-1], settings=only()), "no_skill")


@pytest.mark.parametrize(
    ("shift", "slope", "evidence"), [(1, 1, "average"), (0.75, 2, "too extreme"), (-0.55, 0.5, "too timid")]
)
def test_miscalibrated(shift, slope, evidence):
    actual, truth = scored(4000)
    assert evidence in message(
        evaluate(actual, expit(shift + slope * logit(truth)), settings=only("calibration")), "miscalibrated"
    )


def test_scores_that_are_all_but_certain_and_right_are_not_miscalibrated():
    actual, _ = scored(4000)
    result = evaluate(actual, np.where(actual == 1, 1 - 1e-6, 1e-4), settings=only("calibration"))
    assert "miscalibrated" not in codes(result)


def test_a_rare_outcome_is_miscalibrated_though_both_rates_round_alike():
    actual = (np.arange(100_000) < 240).astype(int)
    scores = np.resize([0.0015, 0.0017], len(actual))
    found = message(evaluate(actual, scores, settings=only("calibration")), "miscalibrated")
    assert "average 0.160%, where 0.240% is observed" in found


def test_the_line_that_miscalibrated_gives_mends_it(project):
    config = project / "modeling" / "config.py"
    append(config, 'MODEL_TRAINING_DICT["logistic"] = {"model": LogisticRegression(class_weight="balanced")}')
    advice = message(quick_train(project, clean_table(4000), keep=["calibration"]), "miscalibrated")
    line = advice.partition("set ")[2].partition(", import")[0]
    append(
        config, f'from sklearn.calibration import CalibratedClassifierCV\nMODEL_TRAINING_DICT["logistic"] = {{{line}}}'
    )
    assert codes(quick_train(project, clean_table(4000), keep=["calibration"])) == []


def test_grid_edge(project):
    models = {"logistic": {"model": LogisticRegression(), "param_grid": {"model__C": [1e-5, 1e-4, 1e-3]}}}
    assert "model__C, 0.001, is at the high end" in message(quick_train(project, models=models), "grid_edge")


def test_grid_edge_goes_by_the_winners_own_grid(project):
    grids = [{"model__C": [1e-8, 1e-7, 1e-6]}, {"model__C": [1e-5, 1e-4, 1e-3]}]
    models = {"logistic": {"model": LogisticRegression(), "param_grid": grids}}
    assert "model__C, 0.001, is at the high end" in message(quick_train(project, models=models), "grid_edge")


def test_grid_edge_is_not_said_of_a_lead_within_noise(project):
    models = {"logistic": {"model": LogisticRegression(), "param_grid": {"model__C": [0.03, 0.1, 0.3]}}}
    result = quick_train(project, clean_table(200), models=models)
    best, second = result.table("cv_results").to_dict("records")[:2]
    assert best["model__C"] == 0.3 and best["mean_score"] - second["mean_score"] > 0.005 * -best["mean_score"]
    assert "grid_edge" not in codes(result)


def test_weak_segment_allows_for_how_many_were_looked_at():
    actual, truth = scored(6000)
    rng = np.random.default_rng(1)
    columns = pd.DataFrame(rng.choice(list("abcde"), (6000, 40))).add_prefix("c")
    assert codes(evaluate(actual, truth, columns=columns, settings=only())) == []
    blind = np.where(columns["c7"] == "b", rng.permutation(truth), truth)
    result = evaluate(actual, blind, columns=columns, settings=only())
    assert codes(result) == ["weak_segment"]
    assert "c7 is b" in message(result, "weak_segment")


@pytest.mark.parametrize(
    ("payoff", "evidence"),
    [
        ({"true_positive": 41, "false_positive": 9}, "false_positive is 9.00, and true_negative 0.00"),
        ({"true_positive": 41, "false_negative": 100}, "false_negative is 100.00, and true_positive 41.00"),
        ({"true_positive": {"column": "value", "times": "-30%"}}, "false_negative is 0.00, and true_positive −4"),
        ({"true_positive": -9, "false_positive": -9, "false_negative": -50}, ""),
    ],
)
def test_a_cost_typed_as_income_is_named(project, payoff, evidence):
    found = message(quick_train(project, settings={"decision.payoff": payoff}, models=["logistic"]), "payoff_sign")
    assert evidence in found
    assert bool(found) == bool(evidence)


def test_a_rule_of_thumb_that_flags_nobody_is_named(project):
    table = clean_table()
    table["complains"] = (table["calls"] > 1).astype(int)
    config = project / "modeling" / "config.py"
    append(config, 'MODEL_TRAINING_DICT["heuristic"]["model"] = HeuristicClassifier("complains", "above", 1)')
    assert "that complains is above 1, gives every test row the same" in message(
        quick_train(project, table), "no_skill"
    )
    append(config, 'MODEL_TRAINING_DICT["heuristic"]["model"] = HeuristicClassifier("complains", "is", 1)')
    result = quick_train(project, table)
    assert codes(result) == []
    assert result.summary["models"]["heuristic"]["rule_in_words"] == "complains is 1"
    scored_rows = result.table("predictions", "heuristic")
    assert list(scored_rows["1_prob"] > 0.3) == list(table["complains"][scored_rows["row"]] == 1)


def test_drift_is_the_share_of_rows_that_would_have_to_move():
    before = pd.Series(pd.Categorical(["a"] * 500 + ["b"] * 300 + ["c"] * 200))
    now = pd.DataFrame({"plan": pd.Categorical(["a"] * 250 + ["b"] * 400 + ["c"] * 350)})
    assert drifted_columns({"plan": Profile.of(before)}, now) == pytest.approx({"plan": 0.25})
