"""The advice of a later check on tables as they really come, and the command that follows it."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from modeling import CheckFailed, InputError, compare, evaluate_run, load_run
from tests.monitoring.support import batch, chances, check, follow, panel, with_churn
from tests.support import ROOT, clean_table, codes, logistic, message, only, quick_train

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PANEL = {"split.time": "month", "split.group": "customer_id"}


def figures(later):
    return pd.read_csv(later.folder / "changes.csv").set_index(["model", "measure"]).loc["logistic"]


def test_riskier_rows_are_no_fault_of_the_model(live):
    table = clean_table(5000, seed=1)
    table["usage"] -= 1
    later = check(live, with_churn(table, chances(table)), fail_on="worse")
    assert later.summary["advice"] == "keep" and "usage (mean from" in later.verdict
    assert figures(later)["changed"][["positive_rate", "log_loss"]].all()


def test_a_lost_signal_ends_in_a_command_that_retrains(live):
    batch(usage=0).to_csv("June's rows.csv", index=False)
    later = check(live, "June's rows.csv")
    assert later.summary["advice"] == "retrain" and "the change costs £" in later.verdict
    assert follow(later).summary["data"]["source"] == "June's rows.csv"


@pytest.mark.parametrize("skipped", [[], ["calibration"]])
def test_the_advice_does_not_depend_on_which_figures_are_drawn(live, skipped):
    skip = sorted({*only()["evaluation.skip"]} - {"calibration"} | {*skipped})
    assert check(live, batch(level=0.7), {"evaluation.skip": skip}).summary["advice"] == "recalibrate"


def test_a_released_run_that_skipped_calibration_gets_it_from_its_predictions():
    old = load_run(ROOT / "tests" / "fixtures" / "format_2")
    test, found = old.table("predictions"), old.summary["models"][old.recommended]["estimates"]
    fit = logistic(1e9, tol=1e-8).fit(logit(test[["1_prob"]]), test["actual"], test.get("weight"))
    assert found["calibration_slope"]["value"] == pytest.approx(fit.coef_[0, 0], abs=1e-3)


@pytest.mark.parametrize(
    ("column", "values", "said"),
    [
        ("usage", lambda table: 0, "usage is 0 in 100% of the rows"),
        ("usage", lambda table: 0.05, "usage has the same value in every row"),
        ("usage", lambda table: table["usage"] / 100, "as if in another unit"),
        ("usage", lambda table: (table["usage"] - table["usage"].mean()) / 12, "as if in another unit"),
        ("usage", lambda table: table["usage"].where(table.index % 3 == 0, 0), "as if filled in"),
    ],
)
def test_a_broken_column_is_to_be_fixed(live, column, values, said):
    later = check(live, batch().assign(**{column: values}))
    assert later.summary["advice"] == "fix_data" and said in later.summary["verdict"]["advice"]["step"]


def test_all_zeros_make_no_list_but_a_batch_of_one_plan_is_fine(live):
    with pytest.raises(CheckFailed, match="drift:usage"):
        live.predict(batch().assign(usage=0))
    basic = batch(9000).query("plan == 'Basic'")
    assert len(live.predict(basic)) == len(basic) and check(live, basic).summary["advice"] == "keep"


def test_a_stuck_flag_and_replaced_rare_levels_are_drift(project):
    def with_more(table, seed):
        rng = np.random.default_rng(seed)
        shops = [
            f"shop {chr(97 + number % 26)}{chr(97 + number // 26)}" for number in rng.integers(300, size=len(table))
        ]
        return table.assign(flag=(rng.random(len(table)) < 0.06) * 1, shop=shops)

    run = quick_train(project, with_more(clean_table(6000), 0), {"data.categorical": ["shop"]}, models=["logistic"])
    table = with_more(batch(2000), 1)
    assert not pd.read_csv(check(run, table).folder / "drift.csv")["drifted"].any()
    later = check(run, table.assign(flag=0, shop=table["shop"].str.upper().str.replace("SHOP", "branch")))
    drift = pd.read_csv(later.folder / "drift.csv").set_index("column")
    assert set(drift.index[drift["drifted"]]) - {"1_prob"} == {"flag", "shop"}
    assert (drift["measure"]["shop"], drift["now"]["shop"]) == ("share of new levels", 1)


def unrounded(rows, seed):
    rng = np.random.default_rng(seed)
    return batch(rows, seed).assign(**{f"ratio {number}": rng.lognormal(-2, 1, rows) for number in range(12)})


@pytest.mark.parametrize("ids", [True, False])
def test_rounding_does_not_make_a_seen_row_new(project, ids):
    old, fresh = (unrounded(rows, seed).iloc[:, 0 if ids else 1 :] for rows, seed in ((1500, 0), (600, 1)))
    run = quick_train(project, old, models=["logistic"])
    # Programs round an exact half differently, which can hide a row at the shorter lengths.
    for form, missed in {"%.3f": 15, "%.2f": 15, "%.6f": 0, "%.5f": 0, "%.4f": 0, "%g": 0}.items():
        pd.concat([old, fresh]).to_csv("all.csv", index=False, float_format=form)
        assert 1500 - missed <= check(run, "all.csv").summary["data"]["seen_rows"] <= 1500, form
    assert compare(run.folder, run.folder, "all.csv").rows == 900
    if ids:
        assert check(run, old.assign(usage=old["usage"] + 0.001)).summary["data"]["seen_rows"] == 0


def sample(rows, seed):
    """All the positives of a population in which a tenth are, and as many negatives."""
    table = batch(rows, seed, level=-1.4)
    positives = table[table["churn"] == "yes"]
    return pd.concat([positives, table[table["churn"] == "no"][: len(positives)]]).sample(frac=1, random_state=0)


def test_a_base_rate_holds_for_a_sample_that_is_drawn_the_same_way(project):
    old, new, rate = sample(20_000, 0), sample(15_000, 1), chances(clean_table(100_000), -1.4).mean()
    run = quick_train(project, old, {"data.base_rate": rate}, models=["logistic"])
    for table in (new, batch(6000, level=-1.4)):
        assert check(run, table).summary["advice"] == "keep"
    with pytest.raises(InputError, match=r"Set data\.base_rate"):
        check(run, batch(level=0.5))

    grown, given = pd.concat([old, batch(3000, level=-0.5)]), {"data.base_rate": rate}
    whole, alone = check(run, grown, given), check(run, grown[len(old) :], given)
    assert figures(whole)["now"]["positive_rate"] == pytest.approx(rate)
    pd.testing.assert_frame_equal(figures(whole), figures(alone))
    unfitted = grown.iloc[np.setdiff1d(np.arange(len(grown)), run.table("out_of_fold")["row"])]
    both = [compare(run.folder, run.folder, table, settings=given).metrics for table in (grown, unfitted)]
    pd.testing.assert_frame_equal(*both)
    with pytest.raises(InputError, match="weigh these rows differently"):
        compare(run.folder, quick_train(project, old, {"data.base_rate": 0.3}, models=["logistic"]).folder, new)


def unripe(table, start):
    return table.assign(churn=table["churn"].where(table["month"] < start, "no"))


def test_outcomes_that_are_not_in_are_left_out_with_a_gap_and_named_without(project):
    history, later = panel(range(1, 13)), unripe(panel(range(1, 7), year=2025), "2025-05")
    with_gap = quick_train(
        project, unripe(history, "2024-11"), PANEL | {"split.gap": "2 months"}, models=["logistic"], folds=2
    )
    assert with_gap.summary["data"]["rows"] == 6000 and "late_outcomes" not in codes(with_gap)
    checked = check(with_gap, later)
    assert (checked.summary["data"]["test_rows"], checked.summary["advice"]) == (2400, "keep")
    assert check(with_gap, panel(range(1, 7), year=2025)).summary["data"]["test_rows"] == 3600
    assert check(with_gap, later, {"checks.accept": ["late_outcomes"]}).summary["data"]["test_rows"] == 3600
    this_month = later[:600].assign(month=f"{pd.Timestamp.now():%Y-%m}-01")
    assert check(with_gap, this_month).summary["advice"] == "await_outcomes"

    checked = check(quick_train(project, history, PANEL, models=["logistic"]), later)
    assert checked.summary["advice"] == "fix_data" and "1,200 rows from month 2025-05-01 on" in checked.verdict
    doubted = quick_train(project, unripe(history, "2024-12"), PANEL, models=["logistic"])
    assert doubted.summary["trust"]["level"] == "doubted" and "split.gap" in message(doubted, "late_outcomes")


def test_with_no_time_the_end_of_the_table_serves_unless_it_is_sorted_by_outcome(live):
    table = batch()
    assert (
        "In the last 1,200 rows"
        in check(live, table.assign(churn=table["churn"].where(table.index < 2800, "no"))).verdict
    )
    assert check(live, batch(level=-0.7).sort_values("churn", ascending=False)).summary["advice"] == "recalibrate"


def test_a_model_whose_chances_were_always_off_is_kept_until_they_move(project):
    run = quick_train(
        project, clean_table(6000), models={"logistic": {"model": LogisticRegression(class_weight="balanced")}}
    )
    assert check(run, batch()).summary["advice"] == "keep"
    assert check(run, batch(level=0.6)).summary["advice"] == "recalibrate"
    table = batch()
    implied = evaluate_run(run.folder, table.drop(columns="churn")).summary["implied"]
    assert implied["low"] < chances(table).sum() < implied["high"] < run.predict(table)["1_prob"].sum()


def test_the_command_to_retrain_keeps_the_time_and_the_gap_where_the_rows_allow(project):
    def lost(table):
        return with_churn(table, chances(table, usage=0))

    old = panel(range(1, 13), year=2022)
    run = quick_train(project, old, PANEL | {"split.gap": "2 months"}, models=["logistic"])
    new = lost(panel(range(1, 7), year=2023))
    pd.concat([old, new]).to_csv("all.csv", index=False)
    later = check(run, "all.csv")
    data = follow(later).summary["data"]
    assert later.summary["advice"] == "retrain" and data["split"]["time"] == "month" and data["gap_rows"]
    recent = lost(panel([3, 4, 5, 6], 900, year=2023))
    recent.assign(churn=recent["churn"].where(recent["month"] < "2023-05", "no")).to_csv("recent.csv", index=False)
    advice = check(run, "recent.csv").summary["verdict"]["advice"]
    assert "train ROWS_WITH_OUTCOMES.csv" in advice["command"] and "too few periods" in advice["step"]
