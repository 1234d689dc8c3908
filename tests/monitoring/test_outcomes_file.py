"""Outcomes that come as a file of their own give what the joined table gives."""

import pandas as pd
import pytest

from modeling import InputError
from tests.monitoring.support import batch, check, follow, panel
from tests.processes import omnibus
from tests.support import clean_table, flags, load, only, quick_train, read_summary

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TABLE = clean_table(300)
ROWS, OUTCOMES = TABLE.drop(columns="churn"), TABLE[["customer_id", "churn"]].sample(frac=1, random_state=0)


def labels(table, outcomes=None, name="outcomes.csv", **settings):
    if outcomes is not None:
        getattr(outcomes, "to_parquet" if name.endswith("parquet") else "to_csv")(name, index=False)
        settings["data.outcomes"] = name
    dataset = load(table, **{"data.target": "churn", "split.test": "holdout", **settings})
    parts = [pd.Series(rows.actual, rows.position) for rows in (dataset.train, dataset.test)]
    return pd.concat(parts).sort_index()


@pytest.mark.parametrize(
    ("rows", "outcomes", "name"),
    [
        (ROWS, OUTCOMES, "outcomes.csv"),
        (ROWS.assign(churn=None), OUTCOMES, "outcomes.csv"),
        (ROWS, OUTCOMES.rename(columns=str.upper), "outcomes.csv"),
        (ROWS, OUTCOMES.assign(churn=OUTCOMES["churn"] == "yes"), "outcomes.parquet"),
        (ROWS, OUTCOMES.assign(churn=(OUTCOMES["churn"] == "yes").astype(int)), "outcomes.parquet"),
        (
            ROWS.assign(customer_id=ROWS.index + 1000),
            OUTCOMES.assign(customer_id=OUTCOMES.index + 1000.0),
            "outcomes.csv",
        ),
        (
            ROWS.assign(customer_id=ROWS["customer_id"].str[3:]),
            OUTCOMES.assign(customer_id=OUTCOMES.index),
            "outcomes.csv",
        ),
        (ROWS, OUTCOMES.assign(plan=TABLE["plan"], left_on="2024-01-31"), "outcomes.csv"),
    ],
)
def test_each_row_gets_its_own_outcome_and_one_that_is_not_listed_has_none(rows, outcomes, name):
    expected = (TABLE["churn"] == "yes").astype("int8").drop(OUTCOMES.index[:20])
    pd.testing.assert_series_equal(labels(rows, outcomes[20:], name), expected, check_names=False)


@pytest.mark.parametrize("spelling", ["%d %b %Y", "%d/%m/%Y", "%m/%d/%Y"])
def test_a_panel_is_joined_by_its_time_however_that_is_spelt(spelling):
    table, settings = panel(range(1, 9), 100), {"split.time": "month"}
    outcomes = table[["customer_id", "month", "churn"]][::-1]
    outcomes = outcomes.assign(month=pd.to_datetime(outcomes["month"]).dt.strftime(spelling))
    assert labels(table.drop(columns="churn"), outcomes, **settings).equals(labels(table, **settings))


@pytest.mark.parametrize(
    ("rows", "outcomes", "told"),
    [
        (TABLE, OUTCOMES, "has its own 'churn'"),
        (ROWS, OUTCOMES.rename(columns={"customer_id": "account"}), "share no column"),
        (
            ROWS.assign(n=range(300)),
            OUTCOMES.rename(columns={"customer_id": "account"}).assign(n=range(300)),
            "only counts the rows",
        ),
        (ROWS, OUTCOMES.rename(columns={"churn": "left"}), "outcomes.csv has no column 'churn'"),
        (ROWS, pd.concat([OUTCOMES, OUTCOMES[:1]]), "line 302 of outcomes.csv repeats"),
        (pd.concat([ROWS, ROWS[:1]]), OUTCOMES, "row 301 of the DataFrame repeats"),
        (ROWS, clean_table(300, seed=1)[["customer_id", "churn"]], "No customer_id of the DataFrame is in"),
        (
            pd.concat([ROWS.assign(month=month) for month in ("2024-01-02", "2024-02-01")]),
            pd.concat([OUTCOMES.assign(month=month) for month in ("01/02/2024", "02/01/2024")]),
            "Set data.day_first",
        ),
        (ROWS.assign(month="2024-01-01"), OUTCOMES.assign(month="2024-02-01"), "outcomes of another period"),
    ],
)
def test_a_join_that_could_be_wrong_is_refused(rows, outcomes, told):
    with pytest.raises(InputError, match=told):
        labels(rows, outcomes)


def test_a_check_and_the_command_that_it_ends_in_take_the_file(live):
    table = batch(1500, level=0.9)
    table.drop(columns="churn").to_csv("june.csv", index=False)
    table[["customer_id", "churn"]][::-1].to_csv("left.csv", index=False)
    later = check(live, "june.csv", {"data.outcomes": "left.csv"})
    assert later.summary["changes"] == check(live, table).summary["changes"]
    new = follow(later)
    assert new.summary["recalibration"]["best"] == "recalibrated" and len(new.predict("june.csv")) == 1500
    with pytest.raises(InputError, match="pass this one as --outcomes"):
        check(live, "left.csv")


def test_the_project_s_settings_apply_to_a_table_whose_outcomes_come_apart(project):
    TABLE.to_csv(project / "january.csv", index=False)
    ROWS.to_csv(project / "june.csv", index=False)
    OUTCOMES.to_csv(project / "left.csv", index=False)
    settings = "data: {path: january.csv, target: churn, drop: [value]}"
    (project / "config" / "settings.yaml").write_text(settings, encoding="utf-8")
    done = omnibus("train", "june.csv", "--outcomes", "left.csv", "--output", "run", *flags(only()), cwd=project)
    assert done.returncode == 0 and read_summary(project / "run")["data"]["features"] == ["usage", "calls", "plan"]
    with pytest.raises(InputError, match="pass that as --outcomes"):
        quick_train(project, project / "left.csv", target=None)


def test_a_run_that_was_trained_on_two_files_is_retrained_on_two(project):
    for name, table in (("may", clean_table(3000)), ("june", batch(3000, usage=0))):
        table.drop(columns="churn").to_csv(f"{name}.csv", index=False)
        table[["customer_id", "churn"]].to_csv(f"{name}_left.csv", index=False)
    run = quick_train(project, "may.csv", {"data.outcomes": "may_left.csv"}, models=["logistic"])
    later = check(run, "june.csv", {"data.outcomes": "june_left.csv"})
    assert later.summary["advice"] == "retrain" and follow(later).summary["data"]["source"] == "june.csv"
