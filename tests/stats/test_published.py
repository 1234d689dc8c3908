"""Published values, reproduced through the public interface."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from modeling import evaluate
from modeling.stats.sampling import Z_95
from tests.support import PAYOFF, shared_file

QUICK = {"evaluation.resamples": 20}


def reference(name):
    return pd.read_csv(shared_file("reference", f"{name}.csv"))


def values(result, model=None):
    return result.table("metrics", model).set_index("metric")["value"]


def test_a_confusion_matrix():
    counts = [48_617, 447, 3792, 801]
    result = evaluate(np.repeat([0, 0, 1, 1], counts), np.repeat([0.1, 0.9, 0.1, 0.9], counts), settings=QUICK)
    fixed = result.table("confusion_matrix").set_index("rule").loc["fixed"]
    assert list(fixed[["tn", "fp", "fn", "tp"]]) == counts
    assert list(fixed[["fpr", "fnr", "lift"]]) == approx([0.009111, 0.825604, 7.498042], abs=5e-7)
    found = values(result)[["precision", "recall", "f1", "balanced_accuracy"]]
    assert list(found) == approx([0.641827, 0.174396, 0.274268, 0.582643], abs=5e-7)


def test_a_constant_score():
    result = evaluate(np.repeat([1, 0], [86, 914]), np.full(1000, 0.086), settings=QUICK)
    assert list(values(result)[["log_loss", "roc_auc"]]) == approx([0.293184, 0.5], abs=5e-7)
    assert result.table("concordance")["somers_d"][0] == 0
    assert list(result.table("lift")["lift"]) == approx([1] * 100)
    youden = result.table("confusion_matrix").set_index("rule").loc["youden"]
    assert np.isnan(youden["cutoff"])
    assert "no useful cutoff" in youden["note"]


def test_winder_s_marketing_scores():
    table = reference("marketing_100")
    result = evaluate(table["y"], table["score"], settings=QUICK | {"decision.payoff": PAYOFF})
    assert values(result)["roc_auc"] == approx(0.540625)
    profit = result.table("profit")
    assert list(profit.loc[profit["profit"].idxmax(), ["share", "profit"]]) == approx([0.27, 2.57])
    assert list(profit.iloc[-1][["share", "profit"]]) == approx([1, 1])
    assert list(result.table("gains").set_index("share")["gain"][[0.1, 0.25, 0.8]]) == approx([0.15, 0.4, 0.75])
    pairs = result.table("concordance").iloc[0]
    assert list(pairs[["concordant", "discordant", "tied", "somers_d"]]) == approx([715, 585, 300, 0.08125])
    assert result.table("ks")["statistic"][0] == approx(0.2875)


def test_proc_s_asah():
    table = reference("asah")
    areas = {"wfns": 0.823678861788618, "ndka": 0.611957994579946, "s100b": 0.731368563685637}
    result = evaluate(table["outcome"], table[list(areas)], positive="Poor", settings=QUICK)
    assert {name: values(result, name)["roc_auc"] for name in areas} == approx(areas, abs=1e-12)
    pairs = result.table("concordance", "wfns").iloc[0]
    assert ((pairs["somers_d"] - pairs["low"]) / 2 / Z_95) ** 2 == approx(0.00146991470882363, abs=1e-12)
    test = result.table("delong").set_index(["model_a", "model_b"]).loc["wfns", "s100b"]
    assert list(test[["z", "p_value"]]) == approx([2.20898359144091, 0.0271757822291882], abs=1e-10)
    assert result.table("confusion_matrix", "s100b").set_index("rule")["cutoff"]["youden"] == 0.22


@pytest.mark.parametrize(("name", "split"), [("ENS", [0.066, 0.044, 0.244]), ("Logistic", [0.017, 0.056, 0.244])])
def test_the_corp_split_at_niamey(name, split):
    table = reference("niamey_2016")
    found = evaluate(table["obs"], table[name], settings=QUICK).table("calibration").iloc[0]
    assert list(found[["miscalibration", "discrimination", "uncertainty"]]) == approx(split, abs=5e-4)


def test_calibrationcurves():
    table = reference("calibrationcurves_test")
    result = evaluate(table["y"], table["p"], settings=QUICK)
    found = result.table("calibration").iloc[0][["slope", "intercept", "brier_score"]]
    assert list(found) == approx([0.82278297, 0.2240468, 0.17703339], abs=1e-7)
    assert result.table("concordance")["somers_d"][0] == approx(0.62853462, abs=1e-8)


def test_dcurves_net_benefit():
    table, expected = reference("df_binary"), reference("df_binary_expected_famhistory").query("threshold > 0")
    found = evaluate(table["cancer"], table["famhistory"], settings=QUICK).table("decision_curve")
    for variable, column in (("famhistory", "net_benefit"), ("all", "act_on_all"), ("none", "act_on_none")):
        assert list(found[column]) == approx(list(expected[expected["variable"] == variable]["net_benefit"]))


def test_cochran_s_q():
    table = reference("cochrans_q")
    # The published target has one class. Flipping whole rows gives two, and keeps who was right.
    table.iloc[::2] = 1 - table.iloc[::2]
    found = evaluate(table["y_true"], table.drop(columns="y_true"), settings=QUICK).table("cochrans_q").iloc[0]
    assert list(found[["q", "p_value"]]) == approx([7.529, 0.023], abs=5e-4)


def test_mcnemar_with_eleven_and_one_disagreements():
    actual = np.resize([0, 1], 40)
    a, b = actual.copy(), actual.copy()
    a[:1], b[1:12] = 1 - a[:1], 1 - b[1:12]
    found = evaluate(actual, {"a": a, "b": b}, settings=QUICK).table("mcnemar").iloc[0]
    assert list(found[["both_right", "only_a_right", "only_b_right", "both_wrong"]]) == [28, 11, 1, 0]
    assert found["p_value"] == approx(0.00634765625)
