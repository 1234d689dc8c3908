"""A campaign's check: the measured effect leads, and the money follows from it."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

import modeling
from modeling import CheckFailed, InputError
from tests.experiments.support import train
from tests.monitoring.support import batch, chances, check, follow, panel, with_churn
from tests.support import clean_table, quick_train

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
MONEY = {"decision.outcome_value": -100, "decision.action_cost": 5}


def campaign(run, effect, table=None):
    table = clean_table(6000, seed=1) if table is None else table
    listed = run.predict(table, control=0.3)
    return with_churn(table, chances(table) + effect * listed["act"]), listed


def test_a_campaign_that_did_harm_is_called_harm(live):
    outcomes, listed = campaign(live, 0.28)
    outcomes.to_csv("outcomes.csv", index=False)
    listed.to_csv("list.csv", index=False)
    with pytest.raises(CheckFailed, match="harm"):
        check(live, "outcomes.csv", actions="list.csv", fail_on="serious")
    later = check(live, "outcomes.csv", actions="list.csv")
    assert later.summary["advice"] == "stop_acting" and "£" not in later.verdict
    assert later.verdict.startswith("Stop acting: it did harm. Acting raised the rate of churn = yes by 2")
    assert "Profit per" not in (later.folder / "report.html").read_text(encoding="utf-8")
    assert follow(later).summary["kind"] == "experiment"


def test_the_money_is_the_effect_times_the_value_less_the_cost(live):
    outcomes, listed = campaign(live, -0.12)
    later = check(live, outcomes, MONEY, actions=listed)
    churned, acted, held = outcomes["churn"] == "yes", listed["act"] == 1, listed["control"] == 1
    saved = acted.sum() * (churned[held].mean() - churned[acted].mean())
    facts = later.summary["campaign"]
    money, most = facts["money"], -acted.sum() * facts["low"]
    assert [money["outcomes"]["value"], money["cost"]] == pytest.approx([-saved, 5 * acted.sum()])
    assert [money["profit"][key] for key in ("value", "high")] == pytest.approx(
        100 * np.array([saved, most]) - money["cost"]
    )
    assert [money["cost_of_each"][key] for key in ("value", "low")] == pytest.approx(
        money["cost"] / np.array([saved, most])
    )
    assert later.summary["advice"] == "keep" and f"{saved:.0f} fewer churners" in later.verdict
    dear = check(live, outcomes, MONEY | {"decision.action_cost": 40}, actions=listed)
    assert dear.verdict.startswith("Stop acting: it lost money.")
    assert "--set decision.outcome_value=-100.0 " in dear.summary["verdict"]["advice"]["command"]
    with pytest.raises(InputError, match="minus sign"):
        check(live, outcomes, {"decision.outcome_value": 100}, actions=listed)
    accepted = check(live, outcomes, {"decision.outcome_value": 100, "checks.accept": "Payoff_Sign"}, actions=listed)
    assert accepted.verdict.startswith("Stop acting: it did harm.")


def test_a_value_by_row_is_measured_from_the_rows(live):
    outcomes, listed = campaign(live, -0.12)
    outcomes["lost"] = (outcomes["value"] * 2).where(outcomes["churn"] == "yes")
    later = check(live, outcomes, MONEY | {"decision.outcome_value": {"column": "lost", "times": -1}}, actions=listed)
    arms = [-outcomes["lost"].fillna(0)[listed[name] == 1] for name in ("act", "control")]
    expected = len(arms[0]) * (np.array(ttest_ind(*arms, equal_var=False).confidence_interval()) - 5)
    profit = later.summary["campaign"]["money"]["profit"]
    assert [profit["low"], profit["high"]] == pytest.approx(expected, rel=0.005)


def test_where_nothing_says_which_way_is_good_no_harm_is_claimed(project):
    run = quick_train(project, clean_table(6000).rename(columns={"churn": "y"}), target="y", models=["logistic"])
    outcomes, listed = campaign(run, -0.2)
    later = check(run, outcomes.rename(columns={"churn": "y"}), actions=listed)
    assert later.summary["advice"] != "stop_acting" and "If that is the wrong way, stop acting" in later.verdict


def test_outcomes_that_are_sampled_and_weighted_are_not_taken_for_lost(project):
    run = quick_train(project, clean_table(6000).assign(weight=1.0), {"data.weight": "weight"}, models=["logistic"])
    outcomes, listed = campaign(run, 0.28, clean_table(9000, seed=1))
    stayed = outcomes["churn"] == "no"
    kept = outcomes.assign(weight=np.where(stayed, 3, 1))[~stayed | (outcomes.index % 3 == 0)]
    later = check(run, kept, actions=listed)
    assert later.summary["advice"] == "stop_acting"
    assert later.summary["campaign"]["low"] < 0.28 < later.summary["campaign"]["high"]
    assert "These totals are weighted" in check(run, kept, MONEY, actions=listed).verdict
    assert check(run, kept.assign(weight=1.0), actions=listed).summary["advice"] == "fix_data"


def test_a_panel_s_list_is_joined_only_to_its_own_month(project):
    run = quick_train(
        project, panel(range(1, 11)), {"split.time": "month", "split.group": "customer_id"}, models=["logistic"]
    )
    november, december = panel([11]), panel([12])
    listed = run.predict(november, control=0.4)
    for actions in (listed, listed.drop(columns="month"), listed.assign(month="01/11/2024")):
        assert check(run, november, actions=actions).summary["campaign"]["treated_rows"] == listed["act"].sum()
        with pytest.raises(InputError, match="month"):
            check(run, december, actions=actions)
    listed.to_csv("list.csv", index=False)
    with pytest.raises(InputError, match="No month of these rows"):
        train(december, {"data.actions": "list.csv"}, target="churn")


def test_several_rows_for_each_customer_are_joined_by_their_place(project):
    def thrice(table):
        return table.assign(customer_id=np.repeat(table["customer_id"][: len(table) // 3].to_numpy(), 3))

    run = quick_train(project, thrice(clean_table(3000)), models=["logistic"])
    table = thrice(batch(3000))
    notes = modeling.predict_to_file(table, "list.csv", run=run.folder, control=0.3)
    listed, churned = pd.read_csv("list.csv"), table["churn"] == "yes"
    assert any("without sorting" in note for note in notes)
    effect = churned[listed["act"] == 1].mean() - churned[listed["control"] == 1].mean()
    assert check(run, table, actions=listed[::-1]).summary["campaign"]["effect"] == pytest.approx(effect)
    with pytest.raises(InputError, match="in the order in which it was scored"):
        check(run, table.sort_values("usage"), actions=listed)


def test_outcomes_of_the_chosen_alone_measure_the_effect_and_do_not_blame_the_model(live):
    outcomes, listed = campaign(live, -0.12)
    chosen = outcomes[listed["act"] + listed["control"] == 1]
    later = check(live, chosen, actions=listed)
    assert later.summary["campaign"] == check(live, outcomes, actions=listed).summary["campaign"]
    assert later.summary["advice"] == "too_few_rows" and "Add the outcomes of the rows that" in later.verdict
    assert "drift" not in [finding["code"] for finding in later.summary["checks"]]
    with pytest.raises(InputError, match="did not choose have no outcome"):
        modeling.recalibrate(live.folder, chosen, actions=listed)
    assert check(live, chosen.merge(listed)).summary["advice"] == "too_few_rows"
    seen, new = clean_table(6000), clean_table(4000, seed=1)
    listed = live.predict(pd.concat([seen, new], ignore_index=True), control=0.3)
    chosen = new[(listed["act"] + listed["control"] == 1).to_numpy()[6000:]]
    assert check(live, pd.concat([seen, chosen]), actions=listed).summary["advice"] == "too_few_rows"
    assert check(live, new, actions=live.predict(new, top=4000, control=0.7)).summary["advice"] == "keep"


def test_a_table_that_holds_its_own_list_is_checked_as_a_campaign(live):
    outcomes, listed = campaign(live, -0.2)
    later = check(live, outcomes.merge(listed))
    assert later.summary["advice"] == "keep" and "To learn whom acting changes" in later.verdict
    assert later.summary["campaign"] == check(live, outcomes, actions=listed).summary["campaign"]
    table = pd.concat([clean_table(6000), outcomes.merge(listed)]).drop(columns="customer_id").assign(note="é")
    table.to_csv("all.csv", index=False, encoding="cp1252")
    assert check(live, "all.csv", {"data.encoding": "cp1252"}).summary["campaign"] == later.summary["campaign"]
    assert "first check again with --actions" in check(live, outcomes).verdict
