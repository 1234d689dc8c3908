"""A quick run, and what keeps the test rows apart from the guidance."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import log_loss, roc_auc_score

import modeling
from modeling import InputError
from tests.execution.test_cache import HELPER
from tests.processes import omnibus
from tests.support import PAYOFF, append, clean_table, codes, flags, load, make_project, only, quick_train, read_summary

GUIDANCE = ["importance", "effects", "segments", "learning_curve"]
GUIDING_TABLES = ["importance", "effects", "segments", "worst_rows", "out_of_fold"]


def with_test_file(folder, seed):
    clean_table(300, seed).to_csv(folder / f"test{seed}.csv", index=False)
    return {"split.test_path": folder / f"test{seed}.csv", "decision.payoff": PAYOFF}


def advice(result):
    return [step for step in result.summary["next_steps"] if step["about"] != "last_run"]


def test_other_test_rows_change_no_guidance_and_a_quick_run_needs_none(project, tmp_path):
    keep, table = [*GUIDANCE, "bias_variance", "coefficients"], clean_table(600)
    first, second = (quick_train(project, table, with_test_file(tmp_path, seed), keep) for seed in (1, 2))
    assert first.leaderboard["log_loss"][0] != second.leaderboard["log_loss"][0]
    for name in (*GUIDING_TABLES, "bias_variance", "coefficients"):
        pd.testing.assert_frame_equal(first.table(name), second.table(name))
    assert advice(first) == advice(second) != []

    (tmp_path / "test2.csv").unlink()
    settings = {"split.test_path": tmp_path / "test2.csv", "decision.payoff": PAYOFF}
    quick = quick_train(project, table, settings, keep, quick=True)
    assert advice(quick) == advice(first)
    for name in GUIDING_TABLES:
        assert (quick.folder / "logistic" / f"{name}.csv").read_bytes() == (
            first.folder / "logistic" / f"{name}.csv"
        ).read_bytes()


def test_a_quick_run_shows_nothing_of_the_test_rows(project):
    table = clean_table()
    test_rows = load(table).test.position
    spoilt = table.copy()
    spoilt.loc[test_rows, ["usage", "calls"]] = -spoilt.loc[test_rows, ["usage", "calls"]]
    plain, other = (quick_train(project, rows, keep=GUIDANCE, quick=True) for rows in (table, spoilt))
    # columns.csv says how the whole table was read.
    for path in set(plain.folder.rglob("*.csv")) - {plain.folder / "columns.csv"}:
        assert path.read_bytes() == (other.folder / path.relative_to(plain.folder)).read_bytes(), path.name
        assert not set(re.findall(r"C0-\d+", path.read_text(encoding="utf-8"))) & set(table["customer_id"][test_rows])
    data = plain.summary["data"]
    assert (data["rows"], data["training_rows"], data["test_rows"], data["test_looks"]) == (1200, 960, 0, 0)
    assert (plain.summary["kind"], plain.summary["status"], plain.summary["decision"]) == ("quick", "complete", None)
    assert [path.name for path in plain.folder.rglob("*.html")] == ["report.html"]
    assert [path.name for path in plain.folder.rglob("*.joblib")] == []
    page = (plain.folder / "report.html").read_text(encoding="utf-8")
    assert page.count("<img") == 4 and all(name in page for name in ("heuristic", "dummy", "What to try next"))
    index = (plain.folder.parent / "index.html").read_text(encoding="utf-8")
    assert "Quick runs on" in index and "cross-validated on 960 training rows" in index


def test_the_leaderboard_has_each_metric_s_mean_over_the_folds(project):
    result, dataset = quick_train(project, quick=True, folds=5), load(clean_table())
    scores, actual = result.table("out_of_fold")["1_prob"].to_numpy(), dataset.train.actual
    found = modeling.load_run(result.folder).metrics.set_index(["model", "metric"]).loc["logistic"]
    for name, metric in (("log_loss", log_loss), ("roc_auc", roc_auc_score)):
        by_fold = [metric(actual[fold.held_out], scores[fold.held_out]) for fold in dataset.folds]
        interval = stats.t.interval(0.95, 4, np.mean(by_fold), stats.tstd(by_fold) * np.sqrt(1 / 5 + 1 / 4))
        assert list(found.loc[name, ["value", "low", "high"]]) == approx([np.mean(by_fold), *interval])
        assert result.leaderboard[name][0] == approx(np.mean(by_fold))
    assert result.verdict.startswith("logistic is the best in cross-validation. Its log loss is 0.4")
    assert result.summary["standing"]["beats"] == ["heuristic", "dummy"]
    with pytest.raises(InputError, match="no diagnostic 'predictions'"):
        result.table("predictions")


def test_a_quick_run_cannot_be_promoted_or_used_for_a_list(project, tmp_path):
    quick, table = quick_train(project, quick=True), clean_table(100, seed=1)
    with pytest.raises(InputError, match="without --quick"):
        modeling.predict_to_file(table, tmp_path / "list.csv", project=project)
    full = quick_train(project)
    quick_train(project, quick=True)
    for use in (
        lambda: modeling.promote(quick.folder, project=project),
        lambda: quick.predict(table),
        lambda: quick.predict_one(dict(table.iloc[0])),
        lambda: quick.explain(table),
        lambda: modeling.predict_to_file(table, tmp_path / "list.csv", run=quick.folder),
        lambda: modeling.evaluate_run(quick.folder, table),
        lambda: modeling.compare(full.folder, quick.folder),
    ):
        with pytest.raises(InputError, match=r"is a quick run.*without --quick"):
            use()
    assert not (tmp_path / "list.csv").exists() and not (project / "diagnostics" / "promoted.txt").exists()
    modeling.predict_to_file(table, tmp_path / "list.csv", project=project)
    assert list(pd.read_csv(tmp_path / "list.csv")["1_prob"]) == approx(list(full.predict(table)["1_prob"]))


def test_the_guidance_uses_the_search_s_fits_and_the_full_run_the_quick_one_s(tmp_path, capsys):
    entry = "from helpers.own import Counted\nMODEL_TRAINING_DICT['logistic'] = {'model': Counted(), 'version': 1}"
    project = make_project(tmp_path / "project", entry)
    (project / "helpers" / "own.py").write_text(HELPER, encoding="utf-8")
    (project / "helpers" / "lazy.py").write_text("SHIFT = 0", encoding="utf-8")

    def fits(keep, settings=None, **options):
        result = quick_train(project, settings=settings, keep=keep, shared_cache=False, **options)
        assert result.summary["status"] == "complete"
        return capsys.readouterr().out.count("<fit>")

    assert fits(["effects"], {"cache.megabytes": 0}) == 3 + 1
    assert fits([], quick=True) == 3 + 1
    assert fits(["effects"]) == 0
    assert fits(GUIDANCE, quick=True) > 0
    assert fits(GUIDANCE) == 0


@pytest.mark.parametrize(
    "settings", [{"data.id": "customer_id"}, {"data.drop": "customer_id"}, {"split.group": "home"}]
)
def test_the_test_rows_stay_when_the_worst_rows_are_corrected_or_deleted(project, settings):
    table = clean_table(1000).assign(home=[f"H{row % 400}" for row in range(1000)])

    def train(rows, **more):
        result = quick_train(project, rows, settings | more, models=["logistic"])
        return result, set(rows["customer_id"].iloc[result.table("predictions")["row"]])

    first, test_rows = train(table)
    worst = first.table("worst_rows")["row"]
    table.loc[worst[:20], "churn"] = table.loc[worst[:20], "churn"].map({"yes": "no", "no": "yes"})
    for looks, edited in enumerate((table, table.drop(index=worst[20:60])), start=2):
        result, found = train(edited)
        assert found == test_rows and "whose test rows are kept" in " ".join(result.summary["notes"])
        assert "cannot be paired" in result.summary["next_steps"][0]["text"]
        assert "afresh" not in result.summary["next_steps"][0]["text"]
        assert result.summary["data"]["test_looks"] == looks
    by_plan = quick_train(
        project,
        table.assign(pro=table["plan"] == "Pro").drop(columns="churn"),
        settings,
        target="pro",
        models=["dummy"],
    )
    assert "are kept" not in " ".join(by_plan.summary["notes"])
    assert train(table, seed=1)[1] != test_rows
    other = clean_table(1000, seed=1).assign(home=table["home"])
    assert list(train(other)[0].table("predictions")["row"]) == list(load(other, **settings).test.position)


def test_a_small_table_keeps_a_holdout_once_it_has_guided_a_quick_run(project):
    table, settings = clean_table(400), {"split.test": "auto"}
    first = quick_train(project, table, settings, models=["logistic"])
    assert first.summary["data"]["split"]["test"] == "cross_validation"
    assert "To improve the model, use --quick" in first.summary["next_steps"][0]["text"]
    quick = quick_train(project, table, settings, quick=True)
    table.loc[quick.table("worst_rows")["row"][0], "churn"] = "no"
    full = quick_train(project, table.drop(columns="value"), settings)
    assert full.summary["data"]["test_looks"] == 2
    assert "guide the quick runs" in full.summary["data"]["split"]["why"]
    assert not set(quick.table("out_of_fold")["row"]) & set(full.table("predictions")["row"])
    with pytest.raises(InputError, match="every row is one"):
        quick_train(project, table, {"split.test": "cross_validation"}, quick=True)


@pytest.mark.parametrize(
    "settings",
    [
        {"split.time": "day", "split.group": "home", "split.gap": 2, "refit": True},
        {"split.group": "home", "data.weight": "value", "decision.capacity": 0.2},
        {"data.base_rate": 0.02, "decision.payoff": {"true_positive": {"column": "value"}, "false_positive": -9}},
    ],
    ids=["time", "weighted groups", "rare"],
)
def test_a_quick_run_takes_rows_as_they_come(project, settings):
    table = clean_table().assign(day=np.arange(1200) // 20, home=np.arange(1200) % 300)
    append(project / "modeling" / "config.py", "MODEL_TRAINING_DICT['other'] = {'model': LogisticRegression(C=0.1)}")
    append(project / "modeling" / "config.py", "MODEL_TRAINING_DICT['blend'] = {'blend_of': 'all'}")
    quick, full = (quick_train(project, table, settings, GUIDANCE, quick=own) for own in (True, False))
    assert (quick.summary["status"], full.summary["status"]) == ("complete", "complete")
    assert [step["about"] for step in quick.summary["next_steps"]] == ["columns", "more_rows", "worst_rows"]
    assert advice(quick) == advice(full)
    assert set(full.table("importance", "blend")["column"][:2]) == {"usage", "calls"}
    assert full.table("importance", "blend")["rows"][0] == len(full.table("out_of_fold", "blend"))


def test_the_command_finds_a_leak_and_a_failed_model(project):
    clean_table().assign(refund=lambda rows: (rows["churn"] == "yes") * 20).to_csv(project / "t.csv", index=False)
    append(project / "modeling" / "config.py", "MODEL_TRAINING_DICT['bad'] = {'model': LogisticRegression(tol=-1)}")
    arguments = ["t.csv", "--target", "churn", "--output", "q", "--fail-on", "leakage", *flags(only())]
    done = omnibus("train", "--quick", *arguments, cwd=project)
    assert done.returncode == 3 and "The test rows stay unopened" in done.stdout and "bad failed" in done.stdout
    assert (read_summary(project / "q")["status"], codes(modeling.load_run(project / "q"))) == ("partial", ["leakage"])
    assert "refund seems to give the outcome away.</h1>" in (project / "q" / "report.html").read_text(encoding="utf-8")


def test_a_new_cutoff_and_new_stakes_show_in_a_quick_run(project):
    append(project / "modeling" / "config.py", 'CV_SCORER = "f1"')
    first = quick_train(project, quick=True, models=["logistic"])
    assert first.summary["verdict"]["stakes"] == ""
    settings = {"decision.cutoff": 0.25, "decision.payoff": PAYOFF, "decision.capacity": 0.2}
    second = quick_train(project, settings=settings, quick=True, models=["logistic"])
    (step,) = (step for step in second.summary["next_steps"] if step["about"] == "last_run")
    assert step["gain"] == approx(second.leaderboard["f1"][0] - first.leaderboard["f1"][0]) and step["gain"] > 0.02
    rows = pd.read_csv(second.folder / "logistic" / "out_of_fold.csv")
    top = rows.nlargest(len(rows) // 5, "1_prob")
    profit = float(re.search(r"for (\S+) per row", second.summary["verdict"]["stakes"])[1])
    assert profit == approx((50 * top["actual"] - 9).sum() / len(rows), abs=0.2)
