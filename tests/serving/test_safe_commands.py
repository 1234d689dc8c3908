"""What the commands do when they are told nothing more."""

import numpy as np
import pandas as pd
import pytest

import modeling
from modeling import CheckFailed, InputError
from tests.processes import omnibus
from tests.support import PAYOFF, append, clean_table, codes, make_project, only, quick_train

NEW = clean_table(300, seed=1)


def leaky(table):
    return table.assign(refund=(table["churn"] == "yes") * 50 + np.arange(len(table)) % 7)


def with_settings(project, table, lines):
    table.to_csv(project / "data" / "may.csv", index=False)
    text = f"data:\n  path: data/may.csv\n  target: churn\n{lines}"
    (project / "config" / "settings.yaml").write_text(text, encoding="utf-8")


def test_a_new_export_of_the_project_s_table_gets_its_settings(project):
    with_settings(project, leaky(clean_table(100)), "  drop: [refund]\n  protected: [plan]\n  base_rate: 5%\n")
    leaky(clean_table(seed=2)).to_csv("june.csv", index=False)
    result = quick_train(project, "june.csv", models=["logistic"])
    data = result.summary["data"]
    assert (data["source"], data["features"], data["weighted"]) == ("june.csv", ["usage", "calls", "value"], True)
    assert result.table("predictions")["1_prob"].mean() < 0.15


def test_no_other_table_trains_on_what_the_project_drops_or_protects(project):
    with_settings(project, leaky(clean_table(100)), "  drop: [refund]\n  protected: [plan]\n  base_rate: 5%\n")
    table = leaky(clean_table()).rename(columns={"churn": "upgraded"})
    data = quick_train(project, table, target="upgraded", models=["logistic"]).summary["data"]
    assert (data["features"], data["weighted"]) == (["usage", "calls", "value"], False)


def test_a_bare_predict_never_follows_a_trial_on_another_target(project):
    table = clean_table()
    study = quick_train(project, table, models=["logistic"])
    other = table.assign(late=table["usage"] + table["calls"] > 1, age=np.arange(1200) % 50).drop(columns="calls")
    quick_train(project, other.drop(columns="churn"), target="late", models=["logistic"])
    modeling.predict_to_file(NEW, "scored.csv", project=project)
    assert list(pd.read_csv("scored.csv")["1_prob"]) == pytest.approx(list(study.predict(NEW)["1_prob"]))

    with pytest.raises(
        InputError, match=r"Runs of different outcomes could score this table: late = True .* churn = yes"
    ):
        modeling.predict_to_file(NEW.assign(age=30), "both.csv", project=project)


@pytest.fixture(scope="module")
def leaking(tmp_path_factory):
    project = make_project(tmp_path_factory.mktemp("leaking"))
    return project, quick_train(project, leaky(clean_table()), models=["logistic", "dummy"])


def test_no_list_comes_from_a_run_that_leaks_until_that_is_accepted(leaking, tmp_path):
    _, run = leaking
    leaky(NEW).to_csv(tmp_path / "new.csv", index=False)
    arguments = ["predict", "new.csv", "--run", run.folder, "--output", "list.csv"]
    done = omnibus(*arguments, cwd=tmp_path)
    assert (done.returncode, (tmp_path / "list.csv").exists()) == (3, False)
    assert "--accept leakage:refund" in done.stderr
    assert omnibus(*arguments, "--accept", "leakage:usage", cwd=tmp_path).returncode == 3
    done = omnibus(*arguments, "--accept", "leakage:refund", cwd=tmp_path)
    assert (done.returncode, len(pd.read_csv(tmp_path / "list.csv"))) == (0, 300)
    assert "Accepted [leakage:refund]" in done.stdout

    for call in (lambda: run.predict(leaky(NEW)), lambda: run.predict_one(leaky(NEW).iloc[0].to_dict())):
        with pytest.raises(CheckFailed, match="leakage"):
            call()


def test_what_is_accepted_in_promoting_stays_accepted(leaking, tmp_path):
    _, run = leaking
    with pytest.raises(CheckFailed, match="leakage"):
        modeling.promote(run.folder)
    assert not (tmp_path / "diagnostics").exists()
    assert modeling.promote(run.folder, accept="leakage") == []
    notes = modeling.predict_to_file(leaky(NEW), "list.csv")
    assert any(note.startswith("Accepted [leakage:refund]") for note in notes)


def test_payoffs_of_the_wrong_sign_and_an_overlap_stop_a_list_too(project):
    wrong = quick_train(project, settings={"decision.payoff": {**PAYOFF, "false_positive": 9}}, models=["logistic"])
    repeated = quick_train(project, pd.concat([clean_table(400)] * 3), {"split.group": False}, models=["logistic"])
    for run, code in ((wrong, "payoff_sign"), (repeated, "overlap")):
        with pytest.raises(CheckFailed, match=code):
            run.predict(NEW)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_broken_export_gets_no_list_until_that_is_accepted(full_run):
    broken = NEW.assign(value=NEW["value"] * 100)
    with pytest.raises(CheckFailed, match=r"value is far out of training's range(?s:.*)--accept drift:value"):
        full_run.predict(broken)
    assert len(full_run.predict(broken, accept="drift:value")) == 300


def test_an_accepted_finding_leaves_no_doubt_and_stays_on_record(leaking):
    project, doubted = leaking
    result = quick_train(
        project,
        leaky(clean_table()),
        {"checks.accept": ["leakage:refund"]},
        models=["logistic", "dummy"],
        fail_on="serious",
    )
    assert (doubted.summary["trust"]["level"], result.summary["trust"]["level"]) == ("doubted", "sound")
    (finding,) = (finding for finding in result.summary["checks"] if finding["code"] == "leakage")
    assert (finding["accepted"], finding["serious"]) == (True, False)
    assert "Accepted" in (result.folder / "report.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="no finding 'leak' to accept"):
        modeling.train(NEW, "churn", project=project, settings=only(**{"checks.accept": "leak"}))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_derived_column_that_changes_nothing_in_training_is_still_applied(project):
    append(project / "modeling" / "config.py", "DERIVE_FEATURES = lambda t: t.assign(usage=t['usage'].fillna(-2))")
    table = clean_table().assign(joined=pd.date_range("2020-01-01", periods=1200))
    result = quick_train(project, table, models=["logistic"])
    gap, filled = (result.predict(table[:20].assign(usage=usage), accept="drift")["1_prob"] for usage in (np.nan, -2))
    assert list(gap) == list(filled)
    assert (result.summary["data"]["derived"], codes(result)) == ([], [])
