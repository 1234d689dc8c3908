"""Unattended jobs, single rows, control groups, upgrades, and two runs compared."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import pandas as pd
import pytest
import sklearn
import yaml
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from typer.testing import CliRunner

from modeling import CheckFailed, InputError, compare, load_run, predict_to_file, promote
from modeling.cli import app
from tests.support import ROOT, append, clean_table, make_project, only, quick_train, replace_in
from tests.test_docs import follow

LOGISTIC = {"logistic": {"model": LogisticRegression()}}


def test_a_promoted_run_is_used_until_it_is_gone_and_a_bad_one_trips_fail_on(project, monkeypatch):
    good, bad = quick_train(project), quick_train(project, models=["dummy"])
    monkeypatch.chdir(project)
    clean_table(seed=1).to_csv("new.csv", index=False)

    def predict():
        return CliRunner().invoke(app, ["predict", "new.csv", "--output", "out.csv", "--fail-on", "serious"])

    done = predict()
    assert (done.exit_code, len(pd.read_csv("out.csv"))) == (3, 1200)
    assert f"dummy from {bad.folder.name}, the newest run" in done.output
    assert CliRunner().invoke(app, ["promote", str(good.folder)]).exit_code == 0
    done = predict()
    assert (done.exit_code, f"logistic from {good.folder.name}, the promoted run" in done.output) == (0, True)
    shutil.rmtree(good.folder)
    assert (predict().exit_code, "Promote another" in predict().output) == (2, True)
    assert promote(bad.folder) == bad.summary["trust"]["doubts"] != []


def test_fail_on_writes_the_run_first_and_refuses_unknown_words_before_any_work(project):
    with pytest.raises(InputError, match="does not know 'sirius'"):
        quick_train(project, fail_on="drift, sirius")
    assert not list(project.glob("diagnostics/*/run.log"))
    with pytest.raises(CheckFailed, match="no_skill") as failed:
        quick_train(project, models=["dummy"], fail_on="no_skill")
    assert load_run(failed.value.result.folder).summary["status"] == "complete"


def test_one_row_is_judged_by_the_stored_cutoff_from_any_thread(full_run):
    table = clean_table(600, seed=1)
    each = full_run.predict(table, each=True)
    assert 0.24 < each["act"].mean() < 0.36
    run = load_run(full_run.folder)
    with ThreadPoolExecutor(8) as threads:
        answers = pd.DataFrame(threads.map(run.predict_one, table[:80].to_dict("records")))
    np.testing.assert_allclose(answers["1_prob"], each["1_prob"][:80], atol=1e-12)
    assert answers[["predicted_label", "act"]].values.tolist() == each[["predicted_label", "act"]][:80].values.tolist()
    riskiest = table.loc[[each["1_prob"].idxmax()]]
    with pytest.warns(match="--each, or predict_one"):
        assert list(run.predict(riskiest)["act"]) == [0]
    assert json.loads(json.dumps(run.predict_one(riskiest.iloc[0].to_dict())))["act"] == 1
    with pytest.raises(InputError, match="only one"):
        run.predict(table, each=True, top=3)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_one_row_is_read_as_a_table_is(project):
    table = clean_table().assign(joined=np.resize(["2023-01-31", "2024-06-01", "2022-11-15", None], 1200))
    table.loc[::7, "calls"] = None
    payoff = {"true_positive": {"column": "value", "times": 0.3}, "false_positive": -9}
    run = quick_train(project, table, {"data.missing": ["99"], "decision.payoff": payoff}, models=["logistic"])
    plain = {"usage": 0.5, "calls": 1, "value": 120.5, "plan": "Pro", "joined": "2023-05-04"}
    others = {
        "usage": ["-0.25", " 1.5 ", np.float32(0.5), 50, None],
        "calls": [None, np.nan, "", "N/A"],
        "value": [99, "99.0", None, "120"],
        "plan": ["pro ", "Gold", None],
        "joined": [date(2023, 5, 4), pd.Timestamp("2023-05-04 12:00"), "4 May 2023", None],
    }
    for row in [plain, *(plain | {name: value} for name, values in others.items() for value in values)]:
        answer = run.predict_one(row)
        assert answer == pytest.approx(run.predict(pd.DataFrame([row]), each=True).iloc[0][list(answer)].to_dict()), row
    with pytest.raises(InputError, match="lacks 'usage'"):
        run.predict_one({name: value for name, value in plain.items() if name != "usage"})
    with pytest.raises(InputError, match="'lots'"):
        run.predict_one(plain | {"usage": "lots"})


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_control_group_is_a_seeded_share_of_the_chosen_and_its_file_is_kept(full_run, tmp_path):
    table = clean_table(2000, seed=1)
    plain, held = full_run.predict(table), full_run.predict(table, control=0.1)
    assert list(held["act"] + held["control"]) == list(plain["act"])
    assert held["control"].sum() == 60
    pd.testing.assert_frame_equal(full_run.predict(table[::-1], control="10%").sort_index(), held)
    for wrong, message in ((10, "such as 10%"), ("some", "such as 10%")):
        with pytest.raises(InputError, match=message):
            full_run.predict(table, control=wrong)
    with pytest.raises(InputError, match="Add the column 'customer_id'"):
        full_run.predict(table.drop(columns="customer_id"), control=0.1)
    plain.assign(reason_1="usage", reason_1_value=1, reason_1_effect=0.1).to_csv(tmp_path / "out.csv", index=False)
    predict_to_file(table, tmp_path / "out.csv", run=full_run.folder, control=0.1)
    with pytest.raises(InputError, match="only record"):
        predict_to_file(table, tmp_path / "out.csv", run=full_run.folder)
    assert pd.read_csv(tmp_path / "out.csv")["control"].sum() == 60


def test_after_an_upgrade_a_model_must_reproduce_its_probe_rows(full_run, tmp_path):
    copy, table = full_run.save(tmp_path / "copy"), clean_table(seed=1)
    assert f"scikit-learn=={sklearn.__version__}" in (copy / "requirements.txt").read_text(encoding="utf-8")
    replace_in(copy / "summary.json", f'"scikit-learn": "{sklearn.__version__}"', '"scikit-learn": "0.1.2"')
    probes = json.loads((copy / "inputs" / "probes.json").read_text(encoding="utf-8"))
    assert not set(probes["rows"]["usage"]) & set(clean_table()["usage"])
    with pytest.warns(match="scikit-learn has gone from 0.1.2 to .* logistic still gives"):
        assert load_run(copy).predict(table, top=5).equals(full_run.predict(table, top=5))
    probes["scores"]["logistic"][7] += 1e-4
    (copy / "inputs" / "probes.json").write_text(json.dumps(probes), encoding="utf-8")
    with pytest.raises(InputError, match=r"other scores, by up to 0.0001.*pip install -r .*requirements.txt"):
        load_run(copy).predict(table)
    (copy / "heuristic" / "model.joblib").write_bytes(b"broken")
    with pytest.raises(InputError, match=r"no longer works.*pip install -r"):
        load_run(copy).predict(table, model="heuristic")


def test_two_runs_are_compared_on_rows_that_neither_was_fitted_on(project, tmp_path):
    full = quick_train(project, models=LOGISTIC)
    append(project / "modeling" / "config.py", "UNUSED = '<i>'")
    weak = quick_train(project, settings={"data.drop": ["usage"]}, models=LOGISTIC)
    shared = compare(weak.folder, full.folder, output=tmp_path / "out")
    assert (shared.better, shared.rows) == ("b", 240)
    losses = [log_loss(*(run.table("predictions")[name] for name in ("actual", "1_prob"))) for run in (weak, full)]
    assert shared.metrics.set_index("metric")["difference"]["log_loss"] == pytest.approx(losses[0] - losses[1])
    assert list(shared.differences["name"]) == ["feature usage", "data.drop", "config.py"]
    assert "&lt;i&gt;" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    on_table = compare(full.folder, weak.folder, pd.concat([clean_table(), clean_table(500, seed=1)]))
    assert (on_table.better, on_table.rows) == ("a", 740)
    assert compare(full.folder, full.folder).better is None

    reseeded = quick_train(project, clean_table()[::-1], {"seed": 1, "split.test_share": 0.6}, models=LOGISTIC)
    ids = [set(run.table("predictions")["customer_id"]) for run in (full, reseeded)]
    assert compare(full.folder, reseeded.folder).rows == len(ids[0] & ids[1])
    unfair = {
        "share no test row": quick_train(project, clean_table(seed=1), models=LOGISTIC),
        "same outcome": quick_train(project, positive="no", models=LOGISTIC),
        "weigh these rows differently": quick_train(project, settings={"data.base_rate": 0.05}, models=LOGISTIC),
    }
    for message, other in unfair.items():
        with pytest.raises(InputError, match=message):
            compare(full.folder, other.folder)
    with pytest.raises(InputError, match="Every row"):
        compare(full.folder, weak.folder, clean_table().iloc[full.table("out_of_fold")["row"]])


def test_a_run_of_format_1_is_compared_only_on_its_test_rows():
    old = ROOT / "tests" / "fixtures" / "format_1"
    assert compare(old, old).rows == 60
    with pytest.raises(InputError, match="too old"):
        compare(old, old, old.with_name("format_1_test_rows.csv"))


def test_the_recipes(tmp_path):
    project = make_project(tmp_path / "project")
    append(project / "config" / "settings.yaml", yaml.safe_dump(only()))
    printed = follow("in-use", project, quick=True)
    assert '200 OK {"1_prob": ' in printed
    assert "400 Bad Request" in printed
    assert "2000 rows are scored" in printed
