import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit, logit
from sklearn.metrics import roc_curve

from modeling import evaluate
from modeling.dataset.sample import Payoffs
from modeling.decision.cutoffs import choose_rules
from modeling.decision.rules import deciding_rule
from modeling.project.settings import DecisionSettings
from modeling.stats.calibration import calibration_line, lack_of_fit
from modeling.stats.sampling import Sampling
from tests.stats.test_stats import cases
from tests.support import PAYOFF, clean_table, logistic, only, quick_train, sample_of, scored


def best_cutoff(ranking, gains, capacity):
    allowed = [
        cutoff
        for cutoff in [np.inf, *sorted(set(ranking), reverse=True)]
        if (ranking >= cutoff).sum() <= capacity * len(ranking) + 1e-9
    ]
    return max(allowed, key=lambda cutoff: round(gains[ranking >= cutoff].sum(), 6))


def recalibration(rows):
    """scikit-learn's logistic regression of the classes on the scores' logits, as a function of scores."""
    line = logistic(C=1e12, tol=1e-12).fit(logit(rows[["1_prob"]].to_numpy()), rows["actual"])
    return lambda scores: line.predict_proba(logit(np.reshape(np.asarray(scores), (-1, 1))))[:, 1]


@given(cases(), st.lists(st.integers(-20, 50), min_size=4, max_size=4), st.floats(0.01, 1))
def test_on_other_scales_the_profit_rule_is_the_best_within_capacity_and_never_exceeds_it(case, amounts, capacity):
    actual, scores = case[0], case[1] + 2
    tp, fp, fn, tn = amounts
    rows = sample_of(actual, payoffs=Payoffs(*map(np.asarray, amounts)))
    rule = choose_rules(rows, scores, DecisionSettings(capacity=capacity))["profit"]
    assert list(rule.act(scores, rows)) == list(
        scores >= best_cutoff(scores, np.where(actual, tp - fn, fp - tn), capacity)
    )
    new_scores = np.maximum(scores[::2], 2.25)
    acted = rule.act(new_scores, rows.take(np.arange(0, len(rows), 2)))
    assert acted.sum() <= capacity * len(new_scores) + 1e-9
    assert not set(new_scores[acted]) & set(new_scores[~acted])


def test_the_profit_rule_undoes_a_bend_that_a_line_fits_and_takes_the_peak_otherwise():
    actual, truth = scored(6000)
    rows = sample_of(actual, payoffs=Payoffs(*map(np.asarray, (41, -9, 0, 0))))
    overconfident, kinked = expit(2 * logit(truth) + 1), np.where(truth < 0.2, truth / 50, truth)
    by_line, by_peak = (choose_rules(rows, scores, DecisionSettings())["profit"] for scores in (overconfident, kinked))
    assert by_line.at_break_even and truth[by_line.act(overconfident, rows)].min() == approx(9 / 50, abs=0.012)
    assert not by_peak.at_break_even and by_peak.cutoff == best_cutoff(kinked, np.where(actual, 41, -9), 1)


def test_the_test_of_a_line_s_fit_seldom_rejects_a_true_line():
    p_values = []
    for seed in range(300):
        actual, truth = scored(800, seed)
        sampling = Sampling(800, np.random.default_rng(seed).uniform(1, 5, 800))
        p_values.append(lack_of_fit(actual, truth, calibration_line(actual, truth, sampling), sampling))
    assert 0.05 < np.mean(np.array(p_values) < 0.1) < 0.15


@pytest.mark.parametrize(
    ("given", "merit"),
    [
        ({"min_precision": 0.55}, lambda hits, rows: hits),
        ({"min_recall": 0.7}, lambda hits, rows: -rows),
        ({"min_precision": 0.55, "capacity": 0.6}, lambda hits, rows: rows),
        ({"min_precision": 0.6, "payoff": PAYOFF}, lambda hits, rows: rows),
        ({"min_recall": 0.95, "payoff": PAYOFF}, lambda hits, rows: -rows),
    ],
)
def test_limits_on_precision_and_recall_bound_the_rule(given, merit):
    actual, truth = scored(3000)
    settings = DecisionSettings(**given)
    sample = sample_of(actual, payoffs=Payoffs.of(settings.payoff, {}))
    hits, rows = actual[np.argsort(-truth)].cumsum(), np.arange(1, 3001)
    allowed = (hits / rows >= given.get("min_precision", 0)) & (hits / actual.sum() >= given.get("min_recall", 0))
    rule = deciding_rule(choose_rules(sample, truth, settings))
    assert (rule.act(truth, sample).sum(), rule.unmet) == (rows[allowed][merit(hits, rows)[allowed].argmax()], "")


def test_capacity_alone_takes_the_top_share_however_the_scores_move(project):
    result = quick_train(project, settings={"decision": {"max_rows": 100, "population": 1000}}, models=["logistic"])
    assert result.summary["decision"]["share"] == 0.1
    with pytest.warns(match="drift|range"):
        assert result.predict(clean_table(600).assign(usage=lambda rows: rows["usage"] + 2))["act"].sum() == 60
    assert result.predict(clean_table(3000))["act"].sum() == 100


def test_the_decision_is_chosen_out_of_fold_and_judged_on_the_test_rows(full_run):
    decision, tuning, test = full_run.summary["decision"], full_run.table("out_of_fold"), full_run.table("predictions")
    assert recalibration(tuning)(decision["cutoff"]) == approx(9 / 50, abs=1e-5)
    assert (tuning["1_prob"] >= decision["each_cutoff"]).sum() == 0.3 * 960
    fpr, tpr, cutoffs = roc_curve(tuning["actual"], tuning["1_prob"])
    assert full_run.table("confusion_matrix").set_index("rule")["cutoff"]["youden"] == cutoffs[(tpr - fpr).argmax()]
    acted = test[test["1_prob"] >= decision["cutoff"]].nlargest(72, "1_prob")
    gains = np.where(test["actual"], 41, -9)
    assert [decision[key] for key in ("count", "positives", "profit", "lift")] == approx(
        [
            len(acted),
            acted["actual"].sum(),
            gains[acted.index].sum() / 240,
            acted["actual"].mean() / test["actual"].mean(),
        ]
    )
    earned = np.where(test.index.isin(acted.index), gains, 0)
    assert decision["high"] - decision["low"] == approx(2 * 1.96 * earned.std() / np.sqrt(240), rel=0.2)
    others = {policy["name"]: policy for policy in decision["alternatives"]}
    assert list(others) == ["nobody", "everybody", "fixed", "by heuristic"]
    assert [others[name]["profit"] for name in list(others)[:3]] == approx(
        [0, gains.mean(), gains[test["1_prob"] >= 0.5].sum() / 240]
    )
    assert others["everybody"]["advantage"] == approx(decision["profit"] - gains.mean())
    assert 0 < others["by heuristic"]["share"] <= 0.3 + 1e-9
    assert full_run.verdict.startswith(
        f"Contact the top {len(acted) / 240:.0%} of customers. "
        f"That reaches {acted['actual'].sum() / test['actual'].sum():.0%} "
        f"of churners, {decision['lift']:.1f} times as many as chance. "
        f"The profit, against doing nothing, is £{decision['low']:.2f} to £{decision['high']:.2f} per customer."
    )
    assert full_run.summary["standing"] == {
        "metric": "log_loss",
        "beats": ["heuristic", "dummy"],
        "cannot_be_told_from": [],
        "loses_to": [],
    }


def test_the_baselines_folds_give_them_no_cutoff_of_their_own(full_run):
    assert [rule["cutoff"] for rule in full_run.summary["models"]["dummy"]["rules"]] == [0.5, None, None]
    flagged = full_run.table("predictions", "heuristic")["1_prob"]
    assert full_run.table("confusion_matrix", "heuristic").set_index("rule")["cutoff"]["youden"] == flagged.max()


def test_a_payoff_by_row_ranks_by_expected_gain(project):
    table = clean_table()
    payoff = {"true_positive": {"column": "Value", "times": 0.3, "plus": -9}, "false_positive": -9}
    result = quick_train(project, table, {"decision.payoff": payoff}, keep=["profit"], folds=5)

    chances = recalibration(result.table("out_of_fold"))

    def expected_and_real(rows):
        worth = 0.3 * table["value"][rows["row"]].to_numpy()
        return chances(rows["1_prob"]) * worth - 9, rows["actual"].to_numpy() * worth - 9

    decision = result.summary["decision"]
    expected, real = expected_and_real(result.table("predictions"))
    assert decision["profit"] == approx(real[expected > 0].sum() / 240)
    assert list(result.table("profit")["profit"][1:]) == approx(np.cumsum(real[np.argsort(-expected)]) / 240)
    assert "by expected gain" in result.verdict
    new = result.predict(table)
    assert list(new["rank"]) == list((chances(new["1_prob"]) * table["value"]).rank(ascending=False, method="min"))
    assert list(new["act"]) == list(new["expected_gain"] > 0)


def test_acting_on_nobody_can_be_the_answer(project):
    result = quick_train(project, settings={"decision.payoff": {"true_positive": 1, "false_positive": -99}})
    assert result.verdict.startswith(
        "Act on nobody. At these payoffs, acting pays only where the chance of churn = yes is above 99%"
    )
    assert "Use " not in result.verdict
    assert not result.predict(clean_table())["act"].any()


@pytest.mark.parametrize(("capacity", "rule"), [(None, "youden"), (0.1, "capacity")])
def test_without_payoffs_no_money_appears(project, capacity, rule):
    result = quick_train(
        project, settings={"decision": {"capacity": capacity, "currency": "£", "population": 1000}}, keep=["profit"]
    )
    assert result.summary["decision"]["rule"] == rule
    assert 0.06 < result.summary["decision"]["share"] <= (capacity or 1)
    page = (result.folder / "report.html").read_text(encoding="utf-8")
    page = re.sub(r"<script.*?</script>", "", page, flags=re.DOTALL)
    before, after = page.split("<dt>Profit curve</dt><dd>Skipped: decision.payoff is not set</dd>")
    for text in (
        before + after,
        str(result.summary["decision"]),
        result.verdict,
        (result.folder / "decision.csv").read_text(encoding="utf-8"),
    ):
        assert not re.search(r"£|profit|\bearn", text, re.IGNORECASE)


def test_a_tie_over_capacity_is_left_out_whole_and_the_verdict_says_why():
    actual, truth = scored(400)
    result = evaluate(actual, np.where(truth > 0.2, 0.6, 0.1), settings=only() | {"decision.capacity": 0.1})
    assert result.summary["decision"]["count"] == 0
    assert "share the top score" in result.verdict


def test_an_alternative_over_capacity_takes_its_top_rows_and_a_fair_share_of_the_tie():
    scores = np.repeat([0.9, 0.6, 0.1], [20, 100, 80])
    actual = np.concatenate([np.arange(20) < 15, np.arange(100) < 40, np.arange(80) < 5]).astype(int)
    result = evaluate(actual, scores, settings=only() | {"decision.capacity": 0.25})
    fixed = next(policy for policy in result.summary["decision"]["alternatives"] if policy["name"] == "fixed")
    assert (fixed["count"], fixed["positives"]) == approx((20 + 30, 15 + 30 * 0.4))


def test_the_advantage_over_an_alternative_is_resampled_in_pairs():
    actual, truth = scored(400)
    scores = np.where(truth > 0.2, 0.6, 0.01 * (1 - actual))
    result = evaluate(actual, scores, settings=only() | {"decision.payoff": PAYOFF})
    fixed = next(policy for policy in result.summary["decision"]["alternatives"] if policy["name"] == "fixed")
    assert result.summary["decision"]["high"] > result.summary["decision"]["low"]
    assert [fixed[key] for key in ("advantage", "advantage_low", "advantage_high")] == [0, 0, 0]


def test_the_verdict_scales_to_the_population():
    scores = np.repeat([0.7, 0.05], [50, 150])
    actual = np.concatenate([np.arange(50) < 35, np.arange(150) < 5]).astype(int)
    result = evaluate(actual, scores, settings=only() | {"decision": {"payoff": PAYOFF, "population": 8000}})
    assert "Of 8,000 rows, that is about 2,000, reaching about 1,400 " in result.verdict
    assert "not clearly better" not in result.verdict


def test_rounding_never_reaches_more_than_are_acted_on():
    actual = np.repeat([1, 0], [50, 150])
    result = evaluate(
        actual, 0.1 + 0.8 * actual, settings=only() | {"decision.population": 14_108, "decision.capacity": 0.25}
    )
    assert "that is about 3,520, reaching about 3,520 " in result.verdict


def test_a_profit_within_noise_is_called_so():
    scores = np.repeat([0.7, 0.05], [100, 100])
    actual = np.concatenate([np.arange(100) < 23, np.arange(100) < 2]).astype(int)
    result = evaluate(actual, scores, settings=only() | {"decision.payoff": PAYOFF})
    assert result.summary["decision"]["low"] < 0 < result.summary["decision"]["profit"]
    assert "That is not clearly better than doing nothing." in result.verdict


def test_cross_fitting_takes_the_flattery_out_of_a_tuned_cutoff():
    claimed, judged = [], []
    for seed in range(100):
        actual, noise = scored(150, seed, strength=0)[0], np.random.default_rng(seed + 100).random(150)
        result = evaluate(actual, noise, settings=only("confusion_matrix", seed=seed) | {"evaluation.resamples": 5})
        fpr, tpr, _ = roc_curve(actual, noise)
        youden = result.table("confusion_matrix").set_index("rule").loc["youden"]
        claimed.append((tpr - fpr).max())
        judged.append(1 - youden["fnr"] - youden["fpr"])
    assert np.mean(claimed) > 0.08
    assert abs(np.mean(judged)) < 0.04


def test_scores_made_elsewhere_are_compared_but_none_is_recommended():
    actual, truth = scored()
    rng = np.random.default_rng(0)
    scores = pd.DataFrame({"noise": rng.random(2000), "good": truth, "twin": truth * rng.uniform(0.999, 1.001, 2000)})
    result = evaluate(actual, scores.clip(0, 1), settings=only())
    assert result.recommended is None
    assert result.summary["standing"]["beats"] == ["noise"]
    assert len(result.summary["standing"]["cannot_be_told_from"]) == 1
