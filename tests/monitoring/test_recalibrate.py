"""A recalibrated run is judged on rows that it did not fit, and is a run like any other."""

import sqlite3

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import log_loss

import modeling
from helpers.scorecard import ScorecardClassifier
from modeling import CheckFailed, InputError, compare, promote
from tests.monitoring.support import batch, chances, check, follow, panel, with_churn
from tests.support import PAYOFF, clean_table, logistic, only, quick_train

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FRESH = batch(3000, seed=2, level=0.9)


def recalibrate(run, table, **options):
    return modeling.recalibrate(run.folder, table, settings=only(), **options)


def scores(run, table, **options):
    return run.predict(table, **options)["1_prob"].to_numpy()


def slow_line(actual, before, weights=None):
    def loss(at):
        return log_loss(actual, expit(at[0] + at[1] * logit(before)), sample_weight=weights)

    return minimize(loss, [0, 1], method="Nelder-Mead", options={"xatol": 1e-6, "fatol": 1e-12}).x


def test_the_advice_s_command_makes_a_run_that_is_then_kept(live):
    table = batch(1500, level=0.9)
    pd.concat([clean_table(6000), table]).to_csv("june.csv", index=False)
    new = follow(check(live, "june.csv"))
    facts, actual, before = new.summary["recalibration"], table["churn"] == "yes", scores(live, table)
    line = slow_line(actual, before)
    assert [facts["intercept"], facts["slope"]] == pytest.approx(line, abs=1e-3)
    assert scores(new, FRESH) == pytest.approx(expit(line[0] + line[1] * logit(scores(live, FRESH))), abs=1e-3)
    options = pd.read_csv(new.folder / "recalibration.csv").set_index("option")["log_loss"]
    assert options["as it was"] == pytest.approx(log_loss(actual, before))
    assert log_loss(actual, scores(new, table)) < options["recalibrated"] < options["as it was"]
    assert new.verdict.startswith("Recalibrating helps.") and "Retraining on these rows alone" in new.verdict

    def profit(run):
        return np.mean(run.predict(FRESH)["act"] * (50 * chances(FRESH, 0.9) - 9))

    assert profit(new) > 1.03 * profit(live)
    promote(new.folder)
    later = check(new, pd.concat([clean_table(6000), table, FRESH]))
    assert (later.summary["data"]["seen_rows"], later.summary["advice"]) == (7500, "keep")
    assert compare(live.folder, new.folder, FRESH).better == "b"


def test_it_says_when_retraining_or_doing_nothing_is_as_good(live):
    lost = recalibrate(live, batch(usage=0.3))
    assert lost.verdict.startswith("Retraining would do better") and "Next: omnibus train" in lost.verdict
    assert recalibrate(live, batch(1000)).verdict.startswith("Recalibrating gains nothing clear.")


def test_every_kind_of_model_keeps_its_uses(project, tmp_path):
    models = {
        "logistic": {"model": logistic(1)},
        "card": {"model": ScorecardClassifier()},
        "forest": {"model": RandomForestClassifier(20, min_samples_leaf=30)},
        "blend": {"blend_of": ["logistic", "forest"]},
    }
    old = quick_train(project, clean_table(3000), {"decision.payoff": PAYOFF, "refit": True}, models=models)
    table = batch(1500, level=0.9)
    new = modeling.recalibrate(old.folder, table, settings=only("points", "importance", "coefficients"))
    assert new.summary["status"] == "complete" and new.recommended == old.recommended
    for name in models:
        line = slow_line(table["churn"] == "yes", scores(old, table, model=name))
        expected = expit(line[0] + line[1] * logit(scores(old, FRESH, model=name)))
        assert scores(new, FRESH, model=name) == pytest.approx(expected, abs=1e-3), name
        assert new.predict(FRESH[:20], model=name, reasons=1, top=3)["reason_1"].count() == 3
    assert new.predict(FRESH, model="card")["points"].equals(old.predict(FRESH, model="card")["points"])
    card = joblib.load(new.folder / "card" / "model.joblib")[-1]
    assert card.chance(card.base_points + np.array([0, card.points_to_double])) == pytest.approx([1 / 51, 1 / 101])
    database = sqlite3.connect(":memory:")
    FRESH.to_sql("input", database)
    for name in ("logistic", "card"):
        modeling.export(tmp_path / f"{name}.sql", run=new.folder, model=name, dialect="sqlite")
        found = pd.read_sql((tmp_path / f"{name}.sql").read_text(encoding="utf-8"), database)
        assert list(found["1_prob"]) == pytest.approx(scores(new, FRESH, model=name), abs=1e-6)
    database.close()
    with pytest.raises(InputError, match="cannot be exported"):
        modeling.export(tmp_path / "forest.sql", run=new.folder, model="forest")
    assert recalibrate(new, FRESH).summary["recalibration"]["best"] == "as it was"


def test_a_campaign_s_rows_count_only_if_left_alone(live):
    table = clean_table(5000, seed=1)
    listed = live.predict(table, control=0.25)
    outcomes = with_churn(table, chances(table, 0.6) * (1 - 0.5 * listed["act"]))
    facts, left = recalibrate(live, outcomes, actions=listed).summary["recalibration"], listed["act"] == 0
    weights = np.where(listed["control"], 1 + listed["act"].sum() / listed["control"].sum(), 1)
    line = slow_line((outcomes["churn"] == "yes")[left], listed["1_prob"][left], weights[left])
    assert [facts["intercept"], facts["slope"]] == pytest.approx(line, abs=1e-3)
    with pytest.raises(InputError, match="all the rows that it chose were acted on"):
        recalibrate(live, outcomes, actions=live.predict(table))


def test_recalibrating_does_not_hide_what_a_campaign_measured(live):
    table = clean_table(5000, seed=1)
    listed = live.predict(table, control=0.25)
    outcomes = with_churn(table, chances(table, 0.6) + 0.25 * listed["act"])
    new = recalibrate(live, outcomes, actions=listed)
    assert new.verdict.startswith("Stop acting: it did harm.") and "£" not in new.verdict
    assert "promote" not in new.verdict and "best in cross-validation" not in new.verdict
    with pytest.raises(CheckFailed, match="harm"):
        new.predict(table)
    with pytest.raises(InputError, match="no longer alike"):
        recalibrate(live, outcomes[(listed["control"] == 0) | (table.index % 2 == 0)], actions=listed)


def test_a_panel_is_recalibrated_on_one_month(project):
    run = quick_train(
        project, panel(range(1, 11)), {"split.time": "month", "split.group": "customer_id"}, models=["logistic"]
    )
    month = panel([11])
    new = recalibrate(run, with_churn(month, chances(month, 1)))
    assert check(new, panel(range(1, 13))).summary["data"]["seen_rows"] == 6600


def test_rows_that_would_teach_the_wrong_thing_are_refused_and_leave_no_folder(live, tmp_path):
    table = batch()
    for error, said, rows in (
        (InputError, "has not seen", clean_table(6000)),
        (InputError, "too few", table[:40]),
        (InputError, "backwards", batch(usage=3)),
        (InputError, "No row", table.assign(churn=None)),
        (CheckFailed, "drift:usage", table.assign(usage=0)),
        (CheckFailed, "late_outcomes", table.assign(churn=table["churn"].where(table.index < 3000, "no"))),
    ):
        with pytest.raises(error, match=said):
            recalibrate(live, rows, output=tmp_path / "new")
    assert not (tmp_path / "new").exists()
    assert len(recalibrate(live, table.assign(usage=0), accept="drift:usage").predict(table.assign(usage=0))) == 4000


def test_a_level_that_is_clearly_off_is_mended_though_log_loss_cannot_show_it(live):
    new = recalibrate(live, batch(1500, level=0.35))
    options = pd.read_csv(new.folder / "recalibration.csv").set_index("option")
    assert options["low"]["as it was"] < 0 and "Next: omnibus promote" in new.verdict


def test_a_recalibrated_run_carries_on_the_history_and_an_old_batch_keeps_its_place(project):
    run = quick_train(project, clean_table(4000), models=["logistic"])
    may, june = batch(1500, seed=3), batch(1500, level=0.9)
    promote(run.folder, project=project)
    for table in (may, june, may.drop(columns="churn"), may):
        check(run, table, project=project)
    history, index = (project / "diagnostics" / name for name in ("history.csv", "index.html"))
    assert list(pd.read_csv(history)["advice"])[1:] == ["recalibrate"] and pd.read_csv(history)["auc"].notna().all()
    new = recalibrate(run, june, project=project)
    promote(new.folder, project=project)
    assert "Its latest check says" not in index.read_text(encoding="utf-8")
    check(new, FRESH, project=project)
    check(run, batch(1500, seed=4), project=project)
    assert list(pd.read_csv(history)["before_recalibrating"]) == [True, True, False]
