"""A check before the outcomes are in, and a run's checks over time."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from modeling import CheckFailed, InputError, load_run, promote
from tests.monitoring.support import batch, check, panel
from tests.support import clean_table, quick_train

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("without", [lambda table: table.drop(columns="churn"), lambda table: table.assign(churn=None)])
def test_the_scores_imply_a_count_an_auc_and_a_profit_but_never_keep(live, without):
    table = batch()
    later, listed = check(live, without(table)), live.predict(table)
    implied, p = later.summary["implied"], listed["1_prob"].to_numpy()
    assert (later.summary["advice"], later.summary["status"]) == ("await_outcomes", "complete")
    assert [implied[key] for key in ("positives", "chosen")] == pytest.approx([p.sum(), listed["act"].sum()])
    assert implied["profit"] == pytest.approx(np.mean(listed["act"] * (50 * p - 9)))
    assert implied["roc_auc"] == pytest.approx(
        roc_auc_score(np.repeat([1, 0], len(p)), [*p, *p], sample_weight=[*p, *1 - p])
    )
    assert implied["low"] < (table["churn"] == "yes").sum() < implied["high"]
    assert "cannot see" in load_run(later.folder).verdict and (later.folder / "drift.png").exists()
    with pytest.raises(InputError, match="no outcomes"):
        later.table("roc")


def test_a_broken_export_is_told_at_once_and_implies_nothing(live):
    table = batch().drop(columns="churn")
    later = check(live, table.assign(usage=0))
    assert (later.summary["advice"], later.summary["implied"]) == ("fix_data", None)
    with pytest.raises(CheckFailed, match="calls"):
        check(live, table.assign(calls=table["calls"] + 1), fail_on="drift")
    assert "--actions LIST.csv" in check(live, table, actions=live.predict(table, control=0.1)).verdict
    with pytest.raises(InputError, match="'left'"):
        check(live, table, {"data.target": "left"})


def test_the_promoted_run_s_checks_are_kept_in_order_wherever_they_were_written(project, tmp_path):
    settings = {"split.time": "month", "split.group": "customer_id"}
    run, other = (quick_train(project, panel(range(1, 9)), settings, models=[name]) for name in ("logistic", "dummy"))
    history, index = (project / "diagnostics" / name for name in ("history.csv", "index.html"))
    check(run, panel([10]).drop(columns="churn"), project=project)
    assert not history.exists()
    promote(run.folder, project=project)
    assert list(pd.read_csv(history)["advice"]) == ["await_outcomes"]
    check(run, panel([11]).assign(usage=0), project=project, output=tmp_path / "november")
    check(other, panel([9]), project=project)
    later = check(run, panel([10]), project=project, output=tmp_path / "october")
    table = pd.read_csv(history)
    assert list(table["label"]) == ["2024-10-01", "2024-11-01"] and table["advice"][1] == "fix_data"
    assert table["rate"][0] == pytest.approx((panel([10])["churn"] == "yes").mean())
    assert table["auc"][0] == pytest.approx(later.leaderboard["roc_auc"][0])
    assert (later.folder / "history.png").exists() and 'src="history.png"' in index.read_text(encoding="utf-8")
    promote(quick_train(project, models=["logistic"]).folder, project=project)
    assert not history.exists() and "history.png" not in index.read_text(encoding="utf-8")


@pytest.mark.parametrize("keeps_old_outcomes", [True, False])
def test_seen_rows_cannot_hide_a_broken_column(live, keeps_old_outcomes):
    old, new = clean_table(6000), batch(600).drop(columns="churn")
    old = old if keeps_old_outcomes else old.drop(columns="churn")
    later = check(live, pd.concat([old, new.assign(usage=0)]))
    assert (later.summary["advice"], later.summary["data"]["seen_rows"]) == ("fix_data", 6000)
    implied = check(live, pd.concat([old, new])).summary["implied"]
    assert implied["positives"] == pytest.approx(live.predict(new)["1_prob"].sum())


def test_what_needs_outcomes_is_never_passed_over(live):
    table = batch(600).rename(columns={"churn": "left"})
    with pytest.raises(CheckFailed, match="no outcomes"):
        check(live, table, fail_on="worse")
    with pytest.raises(InputError, match="base_rate"):
        check(live, table, {"data.base_rate": 0.1})
    with pytest.raises(InputError, match="blank"):
        check(live, table[:5].drop(columns="left").map(lambda _: None))
    assert "too few" in check(live, table[:3]).summary["verdict"]["implied"]


def test_one_file_name_can_hold_each_month_in_turn(live, project):
    for seed, outcomes in ((1, False), (2, False), (2, True)):
        batch(600, seed).drop(columns=[] if outcomes else "churn").to_csv("export.2026.csv", index=False)
        later = check(live, "export.2026.csv", project=project)
    history = pd.read_csv(later.folder / "history.csv")
    assert list(history["label"]) == ["export.2026"] * 2 and list(history["rate"].notna()) == [False, True]
