"""A later check: seen rows, what has changed, the advice, and what acting achieved."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from benchmarks.later import changes_of_one_batch, effect_is_covered
from modeling import CheckFailed, InputError, compare, evaluate_run, predict_to_file
from modeling.cli import app
from modeling.dataset.profiles import Profile
from modeling.monitoring.changes import Evidence, compare_estimates
from modeling.project.settings import DataSettings
from modeling.stats.effect import effect_of_acting, smallest_effect
from modeling.stats.sampling import Sampling
from modeling.store.seen_rows import Fingerprints, find_seen
from tests.support import clean_table, codes, flags, load, only, quick_train, read_summary, shared_file


def check(run, table, **options):
    later = evaluate_run(run.folder, table, settings=only("calibration"), **options)
    if later.summary["trust"]["level"] == "doubted":
        assert later.summary["advice"] != "keep"
    return later


def changes(later):
    return pd.read_csv(later.folder / "changes.csv").set_index(["model", "measure"]).loc["logistic"]


def seen_in(old, new, **settings):
    """Which of the new rows are found among the old, when both are read as one run would."""
    schema, time = load(old, **settings).schema, settings.get("split__time")
    rows = (schema.read(table, DataSettings(), labelled=True, optional=[time or ""])[0] for table in (old, new))
    return find_seen(*(Fingerprints.of(sample, schema, time) for sample in rows))


def with_idle_accounts(table):
    idle = table.index % 3 == 0
    table.loc[idle, ["usage", "calls", "value", "plan"]] = 0, 0, 0, "Basic"
    return table


def renamed(table):
    return table.assign(customer_id="N" + table["customer_id"])


@pytest.mark.parametrize("ids", [lambda table: table, renamed])
def test_copies_are_found_and_other_idle_accounts_are_not(ids):
    old, fresh = with_idle_accounts(clean_table()), with_idle_accounts(clean_table(600, seed=1))
    assert not seen_in(old, fresh).any()
    assert list(seen_in(old, ids(pd.concat([old, fresh])))) == [True] * 1200 + [False] * 600


def test_a_known_customer_s_new_snapshot_is_a_new_row():
    old = with_idle_accounts(clean_table())
    assert not seen_in(old, with_idle_accounts(old.assign(usage=old["usage"] + 0.1))).any()
    panel = pd.concat([old[:200].assign(month=f"2024-{month:02d}-01") for month in range(1, 9)], ignore_index=True)
    later = pd.concat([panel[-200:], old[:200].assign(month="2024-09-01")])
    found = seen_in(panel, later, split__time="month", split__group="customer_id")
    assert list(found) == [True] * 200 + [False] * 200


def test_a_table_with_few_distinct_rows_has_only_its_own_copies_found():
    def coarse(seed):
        table = clean_table(seed=seed).drop(columns="value")
        return table.assign(usage=table["usage"].round(), calls=table["calls"].round())

    old, fresh = coarse(0), coarse(1)
    assert not seen_in(old, fresh).any()
    assert not seen_in(old, fresh.assign(customer_id=old["customer_id"])).any()
    assert list(seen_in(old, pd.concat([old, fresh]))) == [True] * 1200 + [False] * 1200


def test_a_cumulative_export_gives_the_figures_of_its_new_rows(full_run, tmp_path):
    fresh = clean_table(900, seed=1)
    renamed(pd.concat([clean_table(), fresh])).to_csv(tmp_path / "all.csv", index=False)
    later, alone = check(full_run, tmp_path / "all.csv"), check(full_run, fresh)
    assert (later.summary["data"]["seen_rows"], later.summary["advice"]) == (1200, "keep")
    assert "overlap" in codes(later)
    pd.testing.assert_frame_equal(changes(later), changes(alone))
    assert not any(name.encode() in (full_run.folder / "inputs" / "rows.npz").read_bytes() for name in ("C0-", "Basic"))


def test_under_nested_cross_validation_every_row_is_seen(project):
    run = quick_train(project, settings={"split.test": "cross_validation"}, models=["logistic"])
    later = check(run, clean_table().sample(frac=1, random_state=0))
    assert later.summary["advice"] == "too_few_rows"
    assert "had already seen" in later.verdict


def test_a_model_that_ranks_worse_is_to_be_retrained_and_trips_fail_on(full_run, tmp_path):
    table = clean_table(2000, seed=1)
    table.assign(usage=table["usage"].to_numpy()[::-1]).to_csv("new.csv", index=False)
    arguments = ["evaluate", "new.csv", "--run", str(full_run.folder), "--output", "later", *flags(only())]
    done = CliRunner().invoke(app, [*arguments, "--fail-on", "worse"])
    assert (done.exit_code, "Worse than in training" in done.output) == (3, True)
    summary = read_summary(tmp_path / "later")
    assert (summary["advice"], summary["trust"]["level"]) == ("retrain", "doubted")
    assert "Contact the top" not in summary["verdict"]["text"]
    assert "the same values now lead to other outcomes" in summary["verdict"]["advice"]["cause"]
    assert ">Retrain the model.</h1>" in (tmp_path / "later" / "report.html").read_text(encoding="utf-8")


def test_a_renamed_category_is_named_first(full_run):
    table = clean_table(1500, seed=1).replace("Month-to-month", "<b>Monthly")
    with pytest.raises(CheckFailed) as failed:
        check(full_run, table, fail_on=["serious"])
    later = failed.value.result
    assert later.summary["advice"] == "fix_data"
    assert later.verdict.startswith(
        "Fix the data first. In plan, '<b>Monthly' is new and 'Month-to-month' has all but gone"
    )
    assert "<b>Monthly" not in (later.folder / "report.html").read_text(encoding="utf-8")


def test_scores_that_only_rose_earn_no_praise_and_predict_notes_them(full_run):
    table = clean_table(4000, seed=1)
    table["calls"] += 1
    later = check(full_run, table)
    assert later.summary["advice"] == "recalibrate"
    recall = changes(later).loc["recall"]
    assert recall["changed"] and recall["difference"] > 0 and pd.isna(recall["direction"])
    assert "better" not in later.summary["verdict"]["changes"]
    assert "calls (mean from" in later.summary["verdict"]["advice"]["cause"]
    drift = pd.read_csv(later.folder / "drift.csv").set_index("column")
    assert list(drift.index[drift["drifted"]]) == ["1_prob", "calls"]
    assert drift["before"]["1_prob"] == pytest.approx(full_run.table("predictions")["1_prob"].mean())
    assert drift["now"]["calls"] == pytest.approx(table["calls"].mean())
    with pytest.warns(match=rf"The scores have shifted \(PSI {drift['psi']['1_prob']:.2f}\)"):
        full_run.predict(table, top=1)


def test_what_few_rows_cannot_test_is_blank(full_run):
    later = check(full_run, clean_table(30, seed=3))
    assert later.summary["advice"] == "too_few_rows"
    figures = changes(later).drop(index="positive_rate")
    assert figures[["changed", "low", "p_holm"]].isna().all(axis=None)
    assert figures["note"].str.contains("fewer than 10").all()


def test_psi_follows_its_formula_and_weights_repeat_rows():
    profile = Profile.of(pd.Series([1.0] * 50 + [2.0] * 30 + [np.nan] * 20))
    expected = sum((now - then) * np.log(now / then) for then, now in ((0.5, 0.2), (0.3, 0.7), (0.2, 0.1)))
    values, weights = pd.Series([1.0, 2.0, np.nan]), np.array([20, 70, 10])
    assert profile.psi(values.repeat(weights), Sampling(100)) == pytest.approx((expected, 2 * (1 / 100 + 1 / 100)))
    assert profile.psi(values, Sampling(3, weights))[0] == pytest.approx(expected)


def test_false_alarms_are_rare_and_a_fall_is_caught():
    assert sum(changes_of_one_batch(200, seed)["change"] for seed in range(40)) <= 4
    assert sum(changes_of_one_batch(2000, seed, fall=0.1)["auc worse"] for seed in range(10)) >= 8


def test_the_effect_has_newcombe_s_interval_and_covers():
    # Newcombe (1998), example (a): 56 of 70 against 48 of 80.
    actual, treated = np.repeat([1, 0, 1, 0], [56, 14, 48, 32]), np.arange(150) < 70
    effect = effect_of_acting(actual, treated, Sampling(150))
    assert (effect.effect, effect.low, effect.high) == pytest.approx((0.2, 0.0524, 0.3339), abs=5e-5)
    assert 0.92 <= np.mean([effect_is_covered(1000, seed) for seed in range(300)]) <= 0.98
    few = effect_of_acting(actual[:79], treated[:79], Sampling(79))
    assert few.control_rows == 9 and np.isnan(few.low) and not few.is_clear
    assert smallest_effect(0.5, 1570, 1570) == pytest.approx(0.05, abs=1e-4)


def test_hillstrom_s_published_effect(project):
    table = pd.read_csv(shared_file("data", "hillstrom.csv.gz")).rename(columns={"visit": "churn"})
    table["customer_id"] = [f"H{number}" for number in table.index]
    columns = ["customer_id", "recency", "history", "newbie", "channel", "churn"]
    run = quick_train(project, table.loc[table["segment"] == "Womens E-Mail", columns][:3000], models=["logistic"])
    table = table[table["segment"] != "Womens E-Mail"]
    mailed = table["segment"] == "Mens E-Mail"
    actions = table[["customer_id"]].assign(**{"1_prob": 0.1, "act": mailed * 1, "control": ~mailed * 1})
    later = check(run, table[columns], actions=actions)
    found = pd.read_csv(later.folder / "experiment.csv").iloc[0]
    assert list(found[["treated_rate", "control_rate", "effect"]]) == pytest.approx([0.1828, 0.1062, 0.0766], abs=5e-5)


def after_calls(table, path):
    """The outcomes, once calls have kept half of the churners who got one."""
    saved = (pd.read_csv(path)["act"] == 1) & (np.random.default_rng(0).random(len(table)) < 0.5)
    return table.assign(churn=table["churn"].mask(saved, "no"))


def test_calls_that_work_are_measured_and_do_not_make_the_model_look_wrong(full_run, tmp_path):
    table, path = clean_table(8000, seed=1), tmp_path / "calls.csv"
    table.loc[0, "customer_id"] = "=1+1"
    notes = predict_to_file(table, path, run=full_run.folder, control="20%")
    assert any("Held back 480 of the 2,400 chosen rows" in note for note in notes)
    outcomes, calls = after_calls(table, path), pd.read_csv(path)
    assert check(full_run, outcomes).summary["advice"] != "keep"
    later = check(full_run, outcomes[::-1], actions=path)
    assert later.summary["advice"] == "keep"
    churned, treated, control = outcomes["churn"] == "yes", calls["act"] == 1, calls["control"] == 1
    found = pd.read_csv(later.folder / "experiment.csv")
    assert found["effect"][0] == pytest.approx(churned[treated].mean() - churned[control].mean())
    assert found["control_rows"][1:].sum() == found["control_rows"][0] == 480
    rate = np.average(churned[~treated], weights=np.where(control, 5, 1)[~treated])
    assert changes(later)["now"]["positive_rate"] == pytest.approx(rate)
    assert "£" not in later.verdict and "profit" not in later.summary["decision"] | dict(changes(later)["now"])
    lost = check(full_run, outcomes[~(treated & churned & (table.index % 2 == 0))], actions=path)
    assert "Do not rely on this effect" in lost.verdict and lost.summary["advice"] == "fix_data"
    with pytest.raises(InputError, match="more than once"):
        check(full_run, pd.concat([outcomes, outcomes[5:6]]), actions=path)
    with pytest.raises(InputError, match="No customer_id of these rows"):
        check(full_run, renamed(outcomes), actions=path)


def test_without_a_control_group_no_effect_and_no_fall_is_claimed(full_run, tmp_path):
    table, path = clean_table(4000, seed=1), tmp_path / "calls.csv"
    predict_to_file(table, path, run=full_run.folder)
    later = check(full_run, after_calls(table, path), actions=path)
    assert not (later.folder / "experiment.csv").exists()
    assert "cannot be measured" in later.verdict
    assert later.summary["advice"] == "too_few_rows"
    assert changes(later)["changed"].isna().all()


def test_a_weighted_panel_is_held_back_by_group_joined_by_time_and_compared(project, tmp_path):
    ids, weights = clean_table(500)["customer_id"], np.resize([1, 3], 500)
    months = [
        clean_table(500, seed=month).assign(customer_id=ids, month=f"2024-{month:02d}-01", size=weights)
        for month in range(1, 10)
    ]
    settings = {"split.time": "month", "split.group": "customer_id", "data.weight": "size", "decision.capacity": 0.4}
    run = quick_train(project, pd.concat(months[:6]), settings, models=["logistic"], folds=2)
    table, path = pd.concat(months[6:], ignore_index=True), tmp_path / "calls.parquet"
    predict_to_file(table, path, run=run.folder, control=0.3)
    calls = pd.read_parquet(path)
    assert not set(calls["customer_id"][calls["act"] == 1]) & set(calls["customer_id"][calls["control"] == 1])
    later = check(run, pd.concat(months), actions=path)
    rates = [np.average(table["churn"] == "yes", weights=table["size"] * calls[arm]) for arm in ("act", "control")]
    assert pd.read_csv(later.folder / "experiment.csv")["effect"][0] == pytest.approx(rates[0] - rates[1])
    assert (later.summary["data"]["seen_rows"], later.summary["advice"]) == (3000, "keep")
    assert compare(run.folder, run.folder).rows == run.summary["data"]["test_rows"]
    assert compare(run.folder, run.folder, pd.concat(months)).rows == 4500 - run.summary["data"]["training_rows"]


def test_the_deciding_figures_have_their_own_part_of_the_false_alarms():
    values = {"roc_auc": 0.035, "calibration_slope": 0.01, "positive_rate": 0.04, "profit": 0.02}
    before, now = ({name: {"value": side * v, "standard_error": 0.01} for name, v in values.items()} for side in (0, 1))
    table = compare_estimates(before, now, (Evidence(1000, 100),) * 2, [])
    auc, slope, rate, profit = table["p_value"]
    assert list(table["p_holm"]) == pytest.approx([2 * auc / 0.7, slope / 0.7, 2 * rate / 0.3, profit / 0.3])


@pytest.mark.parametrize("cross_validated, direction", [(0.98, "better"), (0.45, "worse")])
def test_a_slope_that_returns_to_one_is_worse_only_if_the_cutoffs_allowed_for_it(cross_validated, direction):
    before = {"calibration_slope": {"value": 0.67, "standard_error": 0.06, "cross_validated": cross_validated}}
    now = {"calibration_slope": {"value": 0.97, "standard_error": 0.05}}
    assert list(compare_estimates(before, now, (Evidence(2000, 400),) * 2, [])["direction"]) == [direction]
