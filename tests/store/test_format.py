"""A run stored in any format version opens in every later release. The fixtures are never regenerated."""

import os
import shutil

import pandas as pd
import pytest
import sklearn

from modeling import InputError, evaluate_run, load_run
from modeling.dataset.roles import with_roles
from modeling.store.stored_run import StoredRun
from tests.support import ROOT, quick_train, replace_in

RUN = ROOT / "tests" / "fixtures" / "format_1"
TEST_ROWS = RUN.with_name("format_1_test_rows.csv")
# It has weights, a derived column, a blend and a refit.
RUN_2 = RUN.with_name("format_2")
# It has free text, a scorecard and a refit.
RUN_3, EXPERIMENT_3 = RUN.with_name("format_3"), RUN.with_name("format_3_experiment")


def need_scikit_learn_of(run):
    """A pickle is only sure to work under the scikit-learn that made it, which .ci/run installs."""
    if sklearn.__version__ != (saved_with := run.summary["versions"]["scikit-learn"]):
        (pytest.fail if os.environ.get("OMNIBUS_REQUIRE_ALL") else pytest.skip)(f"it needs scikit-learn {saved_with}")


def test_a_model_with_no_probe_rows_names_the_version_to_install(tmp_path):
    folder = shutil.copytree(RUN, tmp_path / "run")
    replace_in(folder / "summary.json", f'"{load_run(RUN).summary["versions"]["scikit-learn"]}"', '"1.2.3"')
    with pytest.raises(InputError, match=r"pip install scikit-learn==1\.2\.3"):
        load_run(folder).predict(TEST_ROWS)


@pytest.mark.parametrize("folder", [RUN, RUN_2])
def test_an_old_summary_has_all_the_keys_that_a_run_is_used_by(folder, full_run):
    old = load_run(folder).summary
    assert set(old) == set(full_run.summary)
    assert set(old["models"]["logistic"]) == set(full_run.summary["models"]["logistic"])


def test_its_summary_tables_and_figures_open():
    run = load_run(RUN)
    assert (run.summary["format_version"], run.models, run.recommended) == (1, ["logistic", "heuristic"], "logistic")
    assert "by expected gain" in run.verdict and run.verdict.split(".")[0] in run._repr_html_()
    assert (len(run.leaderboard), len(run.metrics), len(run.pairwise)) == (2, 20, 10)
    for model in run.models:
        assert [len(run.table(name, model)) for name in ("predictions", "out_of_fold")] == [60, 240]
        assert run.table("cv_results", model)["mean_score"][0] == run.summary["models"][model]["cv_score"]
        assert run.figure("metrics", model).axes[0].images
    assert run.figure("pairwise").axes[0].images


def test_its_column_types_and_decision_apply_under_any_scikit_learn():
    run = StoredRun.open(RUN)
    settings = run.settings()
    rows, _ = run.schema.read(TEST_ROWS, settings.data, labelled=True)
    stored = pd.read_csv(RUN / "logistic" / "predictions.csv")
    assert list(rows.actual) == list(stored["actual"])
    assert set(rows.values["zip"]) == {"01234", "90210"}
    rows = with_roles(rows, run.schema, settings)
    acted = run.rules("logistic")["profit"].act(stored["1_prob"].to_numpy(), rows)
    assert rows.payoffs.earned(rows.actual, acted).mean() == pytest.approx(run.summary["decision"]["profit"])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_predicts_as_it_did(tmp_path):
    run = load_run(RUN)
    need_scikit_learn_of(run)
    for model in run.models:
        stored = list(run.table("predictions", model)["1_prob"])
        assert list(run.predict(TEST_ROWS, model=model)["1_prob"]) == pytest.approx(stored, abs=1e-12)
    changes = evaluate_run(RUN, TEST_ROWS, output=tmp_path / "later").summary["changes"]
    assert max(abs(change["difference"] or 0) for change in changes) < 1e-9


def test_a_project_of_the_first_release_trains_unchanged(tmp_path):
    """The fixture's inputs hold that release's own config.py and helpers."""
    (tmp_path / "modeling").mkdir()
    shutil.copy(RUN / "inputs" / "config.py", tmp_path / "modeling")
    shutil.copytree(RUN / "inputs" / "helpers", tmp_path / "helpers")
    result = quick_train(tmp_path, keep=["importance", "bias_variance"])
    assert (result.summary["status"], result.recommended) == ("complete", "logistic")


def test_format_2_opens():
    run = load_run(RUN_2)
    assert (run.summary["format_version"], run.recommended) == (2, "logistic")
    assert sorted(run.models) == ["blend", "boosting", "heuristic", "logistic"]
    for model in run.models:
        assert [len(run.table(name, model)) for name in ("predictions", "out_of_fold")] == [100, 400]
        assert run.figure("metrics", model).axes[0].images


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_format_2_predicts_explains_and_is_checked_as_it_was(tmp_path):
    run, rows = load_run(RUN_2), RUN.with_name("format_2_new_rows.csv")
    need_scikit_learn_of(run)
    scored = run.predict(rows, model="blend", reasons=1)
    stored = pd.read_csv(RUN.with_name("format_2_scores.csv"))
    assert list(scored["1_prob"]) == pytest.approx(list(stored["1_prob"]), abs=1e-6)
    assert list(scored["act"]) == list(stored["act"])
    assert list(scored["reason_1"].dropna()) == list(stored["reason_1"].dropna())
    later = evaluate_run(RUN_2, rows, output=tmp_path / "later").summary
    assert (later["status"], later["data"]["seen_rows"]) == ("complete", 0)


def test_format_3_opens():
    run, experiment = load_run(RUN_3), load_run(EXPERIMENT_3)
    assert [own.summary["format_version"] for own in (run, experiment)] == [3, 3]
    assert (run.recommended, len(run.table("predictions")), experiment.recommended) == ("logistic", 120, "ridge")
    assert run.figure("points", "scorecard").axes[0].get_yticklabels() and run.verdict[:18] in run._repr_html_()
    assert list(experiment.table("arms")["arm"]) == ["none", "letter"]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_format_3_predicts_explains_and_is_checked_as_it_was(tmp_path):
    run, rows = load_run(RUN_3), RUN.with_name("format_3_new_rows.csv")
    need_scikit_learn_of(run)
    for model in run.models:
        scored = run.predict(rows, model=model, reasons=1)
        stored = pd.read_csv(RUN.with_name(f"format_3_scores_{model}.csv"))
        assert list(scored["1_prob"]) == pytest.approx(list(stored["1_prob"]), abs=1e-6)
        assert list(scored["act"]) == list(stored["act"])
        assert list(scored["reason_1"].dropna()) == list(stored["reason_1"].dropna())
    later = evaluate_run(RUN_3, rows, output=tmp_path / "later").summary
    assert (later["status"], later["data"]["seen_rows"]) == ("complete", 0)
    stored = pd.read_csv(RUN.with_name("format_3_experiment_scores.csv"))
    scored = load_run(EXPERIMENT_3).predict(stored)
    assert list(scored["effect"]) == pytest.approx(list(stored["effect"]), abs=1e-6)
    assert list(scored["arm"]) == list(stored["arm"])
