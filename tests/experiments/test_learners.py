"""The learners as entries, their folders, and the pages."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor

import modeling
from modeling.config import UPLIFT_TRAINING_DICT
from modeling.errors import InputError
from modeling.experiments.shipped import SHIPPED_LEARNERS
from tests.browser import browser, visit  # noqa: F401
from tests.experiments.support import MONEY, RIDGE, by_plan, customers, experiment, train
from tests.processes import omnibus, python
from tests.support import make_project, read_summary, shared_file

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NEW = customers(1000, seed=9)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The shipped learners with every diagnostic, for a config that sets none."""
    project = make_project(tmp_path_factory.mktemp("experiment"), "del UPLIFT_TRAINING_DICT")
    table = experiment({"<b>letter</b>": by_plan, "=call $1$": lambda table: 0.2 - 0.8 * by_plan(table)}, 9000)
    return train(table, MONEY | {"evaluation.skip": []}, models=None, project=project)


def test_the_config_shows_the_learners_that_a_config_without_any_gets():
    assert repr(UPLIFT_TRAINING_DICT) == repr(SHIPPED_LEARNERS)


def test_every_learner_finds_the_effect_and_beats_both_baselines(run):
    board = run.leaderboard.set_index("model")
    assert set(board.index) == {*SHIPPED_LEARNERS, "risk", "constant"} and run.summary["status"] == "complete"
    assert board["cv_score"][~board["baseline"]].min() > board["cv_score"][board["baseline"]].max()
    assert {"risk", "constant"} <= set(run.summary["standing"]["beats"])
    for name in SHIPPED_LEARNERS:
        effects = run.predict(NEW, model=name)["effect"]
        assert effects[NEW["plan"] == "Basic"].mean() == pytest.approx(0.25, abs=0.07), name
    by_column = run.table("effect_by_column")
    assert set(by_column.query("p_holm < 0.05")["column"]) == {"plan"}


def test_a_learner_s_tables_agree_with_its_predictions(run):
    rows, arm = run.table("predictions", "dr_lasso"), "<b>letter</b>"
    effects, scores = rows[f"effect: {arm}"], rows[f"score: {arm}"]
    shift = run.table("arms").set_index("arm").at[arm, "effect"] - scores.mean()
    curve = run.table("uplift_curve", "dr_lasso").query("arm == @arm").set_index("share")["effect"]
    averaged = scores.groupby(effects).transform("mean")[effects.sort_values(ascending=False).index]
    assert [curve[0.25], curve[1]] == pytest.approx([averaged[: len(rows) // 4].mean() + shift, scores.mean() + shift])
    bands = run.table("effect_bands", "dr_lasso").query("arm == @arm")
    assert bands["share"] @ bands[["predicted", "effect"]].to_numpy() == pytest.approx([effects.mean(), curve[1]])
    profit = run.table("profit_by_share", "dr_lasso").set_index("share")
    assert (
        profit.at[1, "by_risk"]
        == pytest.approx(profit.at[1, "random"])
        == pytest.approx(100 * run.table("arms")["effect"].max() - 8)
    )
    assert profit.at[0.5, "low"] > profit.at[0.5, "random"]


def test_a_loaded_run_has_every_table_and_figure(run):
    loaded = modeling.load_run(run.folder)
    for name in ("arms", "balance", "effect_by_column", "uplift_curve", "effect_bands", "profit_by_share"):
        assert len(loaded.table(name)) and loaded.figure(name).axes[0].get_xlabel()
    assert set(loaded.metrics["metric"]) == {"autoc", "error_saved", "profit"}
    assert "picked by expected gain" in loaded._repr_html_()
    with pytest.raises(InputError, match="same effect"):
        loaded.table("uplift_curve", "constant")


def test_a_saved_learner_loads_without_omnibus(run, tmp_path):
    path = run.folder / "blend" / "model.joblib"
    assert set(joblib.load(path)) == {"parts", "weights", "intercept"}
    code = f"import joblib, sys; joblib.load({str(path)!r}); assert 'modeling' not in sys.modules"
    assert python(code, tmp_path).returncode == 0


def test_the_pages_say_the_verdict_and_keep_names_as_text(run, visit):  # noqa: F811
    page = visit(run.folder / "report.html", viewport={"width": 390, "height": 800})
    assert page.inner_text("h1") == run.summary["verdict"]["action"] and "<b>letter</b>" in page.inner_text("h1")
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 6
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_role("link", name="x_forest").click()
    assert page.inner_text("h1") == "x_forest" and page.locator("figure").count() == 3
    assert "An experiment" in visit(run.folder.parent / "index.html").inner_text("main")
    assert "'=call" in (run.folder / "arms.csv").read_text(encoding="utf-8")


def test_the_t_learner_is_one_classifier_less_another():
    table = experiment().drop(columns="plan")
    run = train(table, models={"t": {"learner": "t", "model": LogisticRegression(), "preprocessing": None}})
    rows = run.table("predictions", "t")
    known, features = table.drop(index=rows["row"]), table.loc[rows["row"], ["keen", "age"]]
    fits = {arm: LogisticRegression().fit(own[["keen", "age"]], own["bought"]) for arm, own in known.groupby("offer")}
    slow = (fits["letter"].predict_proba(features) - fits["none"].predict_proba(features))[:, 1]
    assert list(rows["effect"]) == pytest.approx(list(slow), abs=1e-6)


def test_fits_are_reused_and_looks_are_counted(tmp_path, capsys):
    settings = {"cache.folder": tmp_path / "cache"}
    train(experiment(), settings)
    again = train(experiment(), settings | MONEY, verbose=True)
    assert "Reused from the cache: ridge." in capsys.readouterr().out
    assert again.summary["data"]["test_looks"] == 2 and "2 different runs" in again.verdict
    swapped = experiment().assign(offer=lambda table: table["offer"].map({"none": "letter", "letter": "none"}))
    assert train(swapped, settings).table("predictions")["effect"].mean() < -0.08


def test_a_learner_that_fails_leaves_the_others():
    broken = {"broken": {"learner": "x", "model": Ridge(alpha=-1)}, **RIDGE, "blend": {"blend_of": "all"}}
    run = train(experiment(), models=broken)
    assert (run.summary["status"], run.summary["models"]["broken"]["status"]) == ("partial", "failed")
    assert {"ridge", "blend"} < set(run.models)


def test_text_dates_and_derived_columns_are_learnt_from(tmp_path):
    project = make_project(tmp_path / "project", "DERIVE_FEATURES = lambda table: (table['age'] % 2).to_frame('odd')")
    table, rng = experiment({"letter": lambda table: 0.3 * (table["age"] % 2)}), np.random.default_rng(0)
    table["note"] = [" ".join(rng.choice(["late", "bill", "fine", "moved", "asked", "price"], 8)) for _ in table.index]
    table["joined"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, len(table)), "D")
    scored = train(table, MONEY | {"data.text": "note"}, project=project).predict(table)
    assert (scored["act"] == table["age"] % 2).mean() > 0.95


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"model": Ridge()}, 'needs a "learner"'),
        ({"learner": "t", "model": Ridge()}, "needs a classifier"),
        ({"learner": "dr", "model": LogisticRegression()}, "needs a regressor"),
        ({"learner": "dr", "model": Ridge(), "param_grid": {"alpha": [1]}}, "Did you mean 'model__alpha'"),
        ({"learner": "dr", "model": Ridge(), "average_of": 2}, "is for classifiers"),
        ({"learner": "dr", "model": KNeighborsRegressor()}, "no sample_weight"),
    ],
)
def test_a_bad_entry_says_what_to_mend(entry, cause):
    with pytest.raises(InputError, match=f"'mine' in UPLIFT_TRAINING_DICT.*{cause}"):
        train(experiment(), {"data.base_rate": 0.3}, models={"mine": entry})


def test_a_test_with_no_mean_effect_still_has_some_worth_targeting(tmp_path):
    settings = ["--set", "data.treatment=TREATMENT", "--set", "data.control=0", "--set", "data.drop=part"]
    table = shared_file("data", "information.csv.gz")
    done = omnibus(
        "train", table, "--target", "PURCHASE", "--models", "dr_boosting", *settings, "--output", "run", cwd=tmp_path
    )
    assert done.returncode == 0, done.stdout + done.stderr
    arms, summary = pd.read_csv(tmp_path / "run" / "arms.csv"), read_summary(tmp_path / "run")
    assert list(arms["rate"].round(4)) == [0.1995, 0.2014] and arms["low"][1] < 0 < arms["high"][1]
    assert summary["decision"]["policy"] == "targeted" and summary["decision"]["effect_low"] > 0
