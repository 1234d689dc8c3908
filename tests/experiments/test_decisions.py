"""What an experiment recommends, against the truth of its simulation, and what `predict` then does."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from modeling.errors import InputError
from tests.experiments.support import MONEY, by_plan, customers, experiment, holds, policies, risk, train
from tests.support import codes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NEW = customers(5000, seed=9)
LOGISTIC = {"t": {"learner": "t", "model": LogisticRegression()}}


def test_it_targets_whom_acting_changes_and_not_who_would_buy():
    run = train(experiment(), MONEY | {"decision.population": 100_000, "words.row": "customer"})
    table, scored = policies(run), run.predict(NEW)
    assert list(table.index) == ["targeted", "by_risk", "everybody", "nobody"]
    assert (scored["act"] == (NEW["plan"] == "Basic")).mean() > 0.97
    assert holds(table.loc["targeted"], np.mean(scored["act"] * (100 * by_plan(NEW) - 8)))
    assert holds(table.loc["everybody"], 4.5) and holds(table.loc["by_risk"], 2.25)
    assert list(table["advantage"][1:]) == pytest.approx(list(table["profit"].iloc[0] - table["profit"][1:]))
    assert list(scored) == ["customer_id", "effect", "expected_gain", "arm", "rank", "act"]
    assert list(scored["expected_gain"]) == pytest.approx(list(100 * scored["effect"] - 8))
    assert list(scored["arm"]) == list(np.where(scored["act"], "letter", "none"))
    assert run.summary["trust"]["level"] == "sound" and "constant" in run.summary["standing"]["beats"]
    for part in ("of customers, picked by expected gain", "better than acting on everybody", "by risk", "Of 100,000"):
        assert part in run.verdict
    arms = run.table("arms").set_index("arm")
    assert holds(arms.loc["letter"], 0.125)
    assert table.at["everybody", "effect"] == pytest.approx(arms.at["letter", "effect"])
    row = run.predict_one(NEW.iloc[0].to_dict())
    assert row == pytest.approx(scored.iloc[0].drop(["customer_id", "rank"]).to_dict())
    assert list(run.predict(NEW, top=70).query("act == 1")["rank"] <= 70) == [True] * 70


def test_a_constant_effect_gets_a_blanket_policy():
    run = train(experiment({"letter": 0.2}), MONEY)
    assert run.verdict.startswith("Act on all rows.") and "adds nothing that this test can show" in run.verdict
    with pytest.warns(UserWarning, match="the run marks all"):
        assert run.predict(NEW)["act"].all()


def test_under_a_capacity_the_blanket_policy_is_a_random_pick():
    run = train(experiment({"letter": 0.2}), MONEY | {"decision.capacity": 0.3})
    table, scored = policies(run), run.predict(NEW)
    assert (table.index[0], table["share"].iloc[0], scored["act"].sum()) == ("random", 0.3, 1500)
    assert table.at["everybody", "over_capacity"] and holds(table.iloc[0], 0.3 * 12)
    assert abs(np.corrcoef(scored["act"], NEW["keen"])[0, 1]) < 0.05
    assert run.predict(NEW[::-1])["act"].sort_index().equals(scored["act"])
    with pytest.raises(InputError, match="random pick"):
        run.predict(NEW, each=True)


def test_a_capacity_limits_the_targets():
    effect = lambda table: 0.3 * (table["age"] - 20) / 50  # noqa: E731
    run = train(experiment({"letter": effect}, 8000), MONEY | {"decision.capacity": 0.2})
    scored = run.predict(NEW)
    assert (policies(run).index[0], scored["act"].sum()) == ("targeted", 1000)
    assert holds(policies(run).iloc[0], np.mean(scored["act"] * (100 * effect(NEW) - 8)))
    assert run.predict(NEW, each=True)["act"].mean() == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize(
    ("effect", "opening"), [(-0.15, "Act on nobody: acting does harm."), (0.01, "Act on nobody: acting costs more")]
)
def test_it_says_why_to_act_on_nobody(effect, opening):
    run = train(experiment({"letter": effect}), MONEY)
    assert run.verdict.startswith(opening) and not run.predict(NEW)["act"].any()
    assert policies(run).iloc[0][["share", "profit"]].tolist() == [0, 0]


def test_harm_to_some_is_told_although_the_mean_effect_is_nothing():
    run = train(experiment({"letter": lambda table: np.where(table["plan"] == "Basic", 0.18, -0.18)}))
    assert "Among the others, acting does harm" in run.verdict and "no clear effect" in run.verdict
    assert "profit" not in policies(run) and "expected_gain" not in run.predict(NEW)


def test_a_small_test_says_what_size_would_do():
    run = train(experiment({"letter": 0.02}, 500))
    assert run.verdict.startswith("The test was too small to tell") and run.summary["trust"]["level"] == "thin"
    assert run.summary["data"]["split"]["test"] == "cross_validation" and len(run.table("predictions")) == 500
    effect = run.table("arms").iloc[1]
    # The usual formula for two rates near 0.4, at 80% power. The outcome model saves a little of that.
    size = max(abs(effect["effect"]), 0.7 * (effect["high"] - effect["low"]) / 3.92)
    said = float(run.summary["verdict"]["size"].rpartition(" ")[2].strip(".").replace(",", ""))
    assert said == pytest.approx(4 * 2.8**2 * 0.24 / size**2, rel=0.15)


def test_each_row_gets_its_own_arm_at_that_arm_s_cost():
    effects = {"letter": by_plan, "call. me": lambda table: 0.35 - by_plan(table)}
    costs = {"decision.action_cost": {"Letter": 2, "call. me": 15}}
    run = train(experiment(effects, 9000, shares=[0.2, 0.5, 0.3]), MONEY | costs)
    scored, is_basic = run.predict(NEW), NEW["plan"] == "Basic"
    assert (scored["arm"] == np.where(is_basic, "letter", "call. me")).mean() > 0.97
    assert holds(policies(run).iloc[0], (23 + 20) / 2) and run.verdict.startswith("Give ")
    arms = run.table("arms").set_index("arm")
    assert holds(arms.loc["letter"], 0.125) and holds(arms.loc["call. me"], 0.225)


@pytest.mark.parametrize("money", [{}, MONEY | {"decision.outcome_value": -100}])
def test_an_unwanted_outcome_is_prevented(money):
    table = experiment({"letter": lambda table: 0.15 - 1.3 * by_plan(table)}, 6000).rename(
        columns={"bought": "churned"}
    )
    run = train(table, money, target="churned")
    scored = run.predict(NEW)
    assert (scored["act"] == (NEW["plan"] == "Basic")).mean() > 0.97 and (
        scored["effect"][scored["act"] == 1] < 0
    ).all()
    assert "lowers the rate" in run.summary["verdict"]["result"] and run.leaderboard["autoc"][0] > 0
    assert ("to be unwanted" in run.verdict) == (not money)


def test_a_value_by_row_picks_by_value_where_the_effect_is_the_same():
    value = {"decision.outcome_value": {"column": "age", "times": 2}, "decision.action_cost": 18}
    run = train(experiment({"letter": 0.2}, 8000), value)
    scored = run.predict(NEW)
    assert policies(run).index[0] == "by_value" and "picked by age" in run.verdict
    assert NEW["age"][scored["act"] == 1].min() > NEW["age"][scored["act"] == 0].max()
    assert holds(policies(run).iloc[0], np.mean(scored["act"] * (0.4 * NEW["age"] - 18)))


def test_an_amount_that_the_outcome_fills_in_is_measured_and_never_learnt_from():
    table = experiment({"letter": 0.1})
    table["spend"] = (table["bought"] * np.where(table["offer"] == "letter", 150, 100)).replace(0, np.nan)
    run = train(table, {"decision.outcome_value": {"column": "spend"}, "decision.action_cost": 8})
    assert "known only afterwards" in run.summary["data"]["excluded"]["spend"] and not codes(run)
    assert holds(policies(run).loc["everybody"], 0.5 * 150 - 0.4 * 100 - 8)
    assert run.predict(NEW)["act"].all()


def test_a_discount_is_kept_from_those_who_would_have_paid_in_full():
    table = experiment({"coupon": 0.2}, 12_000)
    table["spend"] = table["bought"] * np.where(table["offer"] == "coupon", 66, 100)
    run = train(table, {"decision.outcome_value": {"column": "spend"}}, models=LOGISTIC)
    truth, scored = 0.2 * 66 - 34 * risk(NEW), run.predict(NEW, model="t")
    assert np.corrcoef(scored["expected_gain"], truth)[0, 1] > 0.8
    assert scored["expected_gain"].mean() == pytest.approx(truth.mean(), abs=1.5)


def with_rates(rates):
    """Arms of 500 rows, with exactly these rates."""
    bought = np.concatenate([np.arange(500) < round(500 * rate) for rate in rates.values()])
    return customers(len(bought)).assign(offer=np.repeat(list(rates), 500), bought=bought.astype(int))


def test_the_best_of_many_arms_that_do_nothing_is_not_taken_for_a_finding():
    run = train(with_rates({"none": 0.4, "lucky": 0.47, **dict.fromkeys("abcdefg", 0.4)}), {"split.test": "holdout"})
    best = run.table("arms").sort_values("effect", ascending=False).iloc[0]
    assert 1.96 < best["effect"] / (best["high"] - best["effect"]) * 1.96 < 2.7
    assert run.verdict.startswith("The test was too small") and policies(run).index[0] == "nobody"


def test_a_free_arm_needs_a_clear_effect_beside_a_dear_one():
    run = train(with_rates({"none": 0.4, "1": 0.43, "2": 0.4}), MONEY | {"decision.action_cost": {1: 0, 2: 10}})
    assert policies(run).at["everybody", "profit"] > 0 and policies(run).index[0] == "nobody"


@pytest.mark.parametrize("setting", ["data.weight", "data.base_rate"])
def test_weights_restore_a_thinned_class(setting):
    whole = experiment(rows=12_000, seed=1)
    table = whole[(whole["bought"] == 1) | (np.arange(len(whole)) % 4 == 0)]
    if setting == "data.weight":
        run = train(table.assign(weight=4 - 3 * table["bought"]), MONEY | {setting: "weight"})
    else:
        run = train(table, MONEY | {setting: whole["bought"].mean()})
    assert holds(run.table("arms").iloc[1], 0.125) and holds(policies(run).loc["targeted"], 8.5) and not codes(run)
    assert run.table("arms")["rate"][0] == pytest.approx(risk(whole).mean(), abs=0.02)


def test_households_that_share_an_arm_count_once():
    table = experiment(rows=1500)
    homes = pd.concat([table.assign(age=table["age"] + member) for member in range(4)], ignore_index=True)
    alone, together = train(table), train(homes, {"split.group": "customer_id"})
    widths = [(run.table("arms")["high"] - run.table("arms")["low"])[1] for run in (alone, together)]
    assert widths[1] == pytest.approx(widths[0], rel=0.1) and not codes(together)


def test_by_time_the_decision_rests_on_the_latest_rows_and_a_refit_is_stored():
    early, late = experiment({"letter": 0.3}, 4000), experiment({"letter": 0}, 1000, seed=1)
    table = pd.concat([early, late], ignore_index=True).assign(week=np.arange(5000) // 250)
    run = train(table, MONEY | {"split.time": "week", "refit": True})
    assert holds(policies(run).loc["everybody"], -8) and policies(run).index[0] == "nobody"
    assert "The effect of acting has changed" in run.verdict and "on the 1,000 test rows alone" in run.verdict
    assert run.predict(NEW, model="constant")["effect"][0] == pytest.approx(0.24, abs=0.03)


def test_a_test_file_has_its_own_shares(tmp_path):
    test = experiment(rows=3000, seed=1, shares=[0.15, 0.85])
    test.to_csv(path := tmp_path / "test.csv", index=False)
    assert holds(policies(train(experiment(), MONEY | {"split.test_path": path})).loc["targeted"], 8.5)
    test.drop(columns="offer").to_csv(path, index=False)
    with pytest.raises(InputError, match="no column 'offer'"):
        train(experiment(), {"split.test_path": path})
