"""Scoring with a stored run, and checking it later."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from modeling import InputError, evaluate_run, load_run
from tests.processes import omnibus
from tests.support import append, clean_table, codes, flags, only, quick_train


@pytest.mark.filterwarnings("ignore:.*capacity")
def test_scoring_the_test_rows_gives_the_run_s_own_probabilities_and_decision(full_run):
    for model in full_run.models:
        stored = full_run.table("predictions", model)
        rows = clean_table().iloc[stored["row"]]
        scored = full_run.predict(rows.iloc[:, ::-1].assign(extra="x"), model=model)
        np.testing.assert_allclose(scored["1_prob"], stored["1_prob"], atol=1e-14)
        assert list(scored.index) == list(rows.index)
        assert list(scored["customer_id"]) == list(rows["customer_id"])
        assert list(scored["predicted_label"]) == list(np.where(stored["predicted_class"], "yes", "no"))
        assert scored["act"].sum() == full_run.table("confusion_matrix", model).iloc[-1][["tp", "fp"]].sum()


def test_top_marks_at_most_that_many(full_run):
    scored = full_run.predict(clean_table(), top=25)
    assert list(scored["act"]) == list(scored["rank"] <= 25)
    assert scored["rank"][scored["1_prob"].idxmax()] == 1
    with pytest.warns(match="Only 0 rows are marked, since the next ones are tied"):
        assert full_run.predict(clean_table(), model="heuristic", top=25)["act"].sum() == 0


def test_categories_match_in_any_case_and_unseen_ones_are_reported(full_run):
    table = clean_table()
    expected = full_run.predict(table, top=1)
    pd.testing.assert_frame_equal(full_run.predict(table.assign(plan=table["plan"].str.lower() + " "), top=1), expected)
    table.loc[:6, "plan"] = "Gold"
    with pytest.warns(match=r"plan: 7 rows have categories unseen in training \('Gold'\)"):
        full_run.predict(table, top=1)
    with pytest.warns(match=r"\[drift\].*usage"):
        full_run.predict(clean_table().assign(usage=table["usage"] + 2), top=1)


def test_stored_types_apply(project, tmp_path):
    table = clean_table().assign(
        zip=np.resize(["01234", "90210"], 1200), seen=np.resize(["25/12/2024", "01/02/2024"], 1200)
    )
    table.to_csv(tmp_path / "all.csv", index=False)
    table[1:2].to_csv(tmp_path / "one.csv", index=False)
    result = quick_train(project, tmp_path / "all.csv", models=["logistic"])
    with pytest.warns(match="day before month"):
        every, one = (result.predict(tmp_path / name)["1_prob"] for name in ("all.csv", "one.csv"))
    assert one[0] == pytest.approx(every[1], abs=1e-14)
    with pytest.raises(InputError, match="lacks 'usage', 'zip'"):
        result.predict(table.drop(columns=["usage", "zip"]))
    with pytest.raises(InputError, match="'lots'"):
        result.predict(table.assign(usage="lots"))


def test_a_moved_run_predicts_with_its_project_gone(project, tmp_path):
    (project / "mine.py").write_text("def doubled(x):\n    return 2 * x\n", encoding="utf-8")
    append(
        project / "modeling" / "config.py",
        "from mine import doubled\n"
        "class Own(LogisticRegression):\n"
        "    def predict_proba(self, X):\n"
        "        return super().predict_proba(doubled(X))\n"
        "MODEL_TRAINING_DICT['own'] = {'model': Own()}",
    )
    result = quick_train(project, jobs=2)
    expected = {name: result.predict(clean_table(), model=name) for name in ("heuristic", "own")}
    shutil.move(result.folder, tmp_path / "moved")
    shutil.rmtree(project)
    (tmp_path / "helpers.py").write_text("raise RuntimeError('the wrong helpers')", encoding="utf-8")
    clean_table().to_csv(tmp_path / "new.csv", index=False)
    for name, output, read in (("heuristic", "out.csv", pd.read_csv), ("own", "out.parquet", pd.read_parquet)):
        done = omnibus("predict", "new.csv", "--run", "moved", "--model", name, "--output", output, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        found = read(tmp_path / output)
        assert list(found) == ["customer_id", "1_prob", "rank", "predicted_label", "act"]
        np.testing.assert_allclose(found[["1_prob", "act"]], expected[name][["1_prob", "act"]])


def test_predict_takes_the_newest_run_and_never_replaces_a_table(project):
    quick_train(project, models=["dummy"])
    newest = quick_train(project, models=["logistic"])
    for name in ("new.csv", "other.csv"):
        clean_table().to_csv(project / name, index=False)
    before = (project / "new.csv").read_bytes()
    assert (
        f"logistic from {newest.folder.name}"
        in omnibus("predict", "new.csv", "--output", "out.csv", cwd=project).stdout
    )
    for name in ("./new.csv", "other.csv"):
        assert omnibus("predict", "new.csv", "--output", name, cwd=project).returncode == 2
        assert (project / name).read_bytes() == before


def test_another_scikit_learn_is_named_where_there_are_no_probe_rows(full_run, tmp_path):
    copy = full_run.save(tmp_path / "copy")
    summary = full_run.summary | {"versions": full_run.summary["versions"] | {"scikit-learn": "0.1.2"}}
    (copy / "summary.json").write_text(json.dumps(summary), encoding="utf-8")
    (copy / "inputs" / "probes.json").unlink()
    assert len(load_run(copy).metrics) == 30
    with pytest.raises(InputError, match=r"pip install scikit-learn==0\.1\.2"):
        load_run(copy).predict(clean_table())


def test_a_later_check_on_the_same_rows_finds_the_same_figures(full_run):
    rows = clean_table().iloc[full_run.table("predictions")["row"]]
    later = evaluate_run(full_run.folder, rows, settings=only("calibration"))
    changes = pd.read_csv(later.folder / "changes.csv")
    assert {"log_loss", "calibration_slope", "profit"} <= set(changes["measure"])
    # The run's side of these two also counts its cross-validated rows.
    pooled = changes["measure"].isin(["calibration_slope", "calibration_intercept"])
    assert changes["difference"][~pooled].abs().max() < 1e-12
    slope = changes.set_index(["model", "measure"])["now"]["logistic", "calibration_slope"]
    assert slope == pytest.approx(full_run.table("calibration", "logistic")["slope"].iloc[0])
    assert later.summary["decision"]["cutoff"] == full_run.summary["decision"]["cutoff"]


def test_a_later_check_says_what_has_changed_and_is_silent_otherwise(full_run, tmp_path):
    table = clean_table(1500, seed=1)
    same = evaluate_run(full_run.folder, table, settings=only("calibration"))
    assert "none of logistic's figures" in same.summary["verdict"]["changes"]
    assert "drift" not in codes(same)
    table.assign(usage=1 - table["usage"]).to_csv(tmp_path / "new.csv", index=False)
    arguments = ["new.csv", "--run", full_run.folder, "--output", "later", *flags(only("calibration"))]
    done = omnibus("evaluate", *arguments, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    page = (tmp_path / "later" / "report.html").read_text(encoding="utf-8")
    for text in (done.stdout, page):
        for part in ("logistic is worse in ROC AUC from", "profit from £", "most in usage"):
            assert part in text
    changes = pd.read_csv(tmp_path / "later" / "changes.csv").set_index(["model", "measure"])["direction"]["logistic"]
    assert list(changes[["log_loss", "roc_auc", "calibration_slope", "profit"]]) == ["worse"] * 4
    assert pd.isna(changes["positive_rate"])
    with pytest.raises(InputError, match="train again"):
        evaluate_run(full_run.folder, table, settings={"decision.capacity": 0.1})


def test_a_later_check_names_an_alternative_that_clearly_earns_more(project):
    run = quick_train(project, settings={"decision.payoff": {"true_positive": 41, "false_positive": -9}})
    table = clean_table(6000, seed=1)
    # Few stay now, so that calling everybody pays, though the model still beats the baselines.
    table = table[(table["churn"] == "yes") | (table.index % 8 == 0)]
    later = evaluate_run(run.folder, table, settings=only())
    everybody = np.where(table["churn"] == "yes", 41, -9).mean()
    assert later.summary["standing"]["beats"] == ["heuristic", "dummy"]
    assert later.summary["advice"] == "recalibrate"
    assert f"Acting on everybody clearly earns more on these rows: {everybody:.2f} per row" in later.verdict
    assert "Use logistic" not in later.verdict
    assert "Since training, the positive rate has gone from" in later.verdict


def test_a_later_check_on_the_training_table_is_called_so(project):
    run = quick_train(project, models=["logistic"])
    later = evaluate_run(run.folder, clean_table(), settings=only())
    assert "overlap" in codes(later)
    assert "Since training" in later.verdict
    assert "overlap" not in codes(evaluate_run(run.folder, clean_table(seed=1), settings=only()))


@pytest.mark.parametrize("labels", [(0, 1), (False, True), (2, -1), (0.0, 1.0), ("01", "02")])
def test_predicted_labels_compare_equal_to_the_table_s_own(project, labels):
    table = clean_table()
    table["churn"] = np.array(labels)[(table["churn"] == "yes").astype(int)]
    scored = quick_train(project, table, models=["logistic"]).predict(table)
    assert list(scored["predicted_label"] == labels[1]) == list(scored["1_prob"] >= 0.5)


def test_top_takes_a_count_and_says_when_it_passes_the_rows_that_pay(full_run):
    table = clean_table()
    with pytest.raises(InputError, match="a whole number"):
        full_run.predict(table, top=0.1)
    with pytest.warns(UserWarning, match="expected to lose money") as warned:
        scored = full_run.predict(table, top=1000)
    rule = full_run.summary["decision"]
    chances = expit(rule["intercept"] + rule["slope"] * logit(scored["1_prob"]))
    assert f" {((chances < 9 / 50) & (scored['act'] == 1)).sum()} of the" in str(warned[0].message)
