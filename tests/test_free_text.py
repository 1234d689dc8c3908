"""Free text in a whole run, and in what is done with the run."""

import shutil

import numpy as np
import pandas as pd
import pytest

import modeling
from modeling.diagnostics import LEARNING_CURVE
from modeling.errors import InputError
from tests.dataset.test_text import CHINESE, filler, notes_table
from tests.store.test_privacy import files_with
from tests.support import append, codes, make_project, message, only, quick_train

EXPLAINING = ["words", "importance", "effects", "segments", "coefficients"]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    table = notes_table(1500)
    table.loc[table.index % 10 == 0, "notes"] = None
    table.loc[table.index[table["churn"] == "yes"][:15], "notes"] = [f"ask for zebulon on {day}" for day in range(15)]
    project = make_project(tmp_path_factory.mktemp("text"))
    return table, quick_train(project, table, keep=EXPLAINING), project


def test_text_is_one_column_that_the_model_leans_on(run):
    _, result, _ = run
    assert result.summary["status"] == "complete" and not codes(result)
    assert list(result.table("importance")["column"][:2]) == ["notes", "usage"]
    assert result.table("effects")["level"].iloc[0].startswith("in the bottom 20%")
    assert "text score" not in result.summary["models"]["heuristic"]["rule_in_words"]


def test_the_report_shows_the_words_and_no_file_holds_a_rare_one(run):
    table, result, _ = run
    words = result.table("words").set_index("word")
    assert (words.index[0], words.index[-1]) == ("furious", "delighted")
    assert "“furious”" in (result.folder / "report.html").read_text(encoding="utf-8")
    assert files_with(result.folder, ["zebulon", *table["notes"].dropna()[:50]]) == []
    having = table[table["notes"].str.contains("furious", na=False)]
    without = having.assign(notes=having["notes"].str.replace("furious", ""))
    slow = result.predict(having)["1_prob"].mean() - result.predict(without)["1_prob"].mean()
    assert words.at["furious", "effect"] == pytest.approx(slow, abs=0.04)


def test_a_stored_run_scores_texts_as_its_test_did(run, tmp_path):
    table, result, _ = run
    tested = pd.read_csv(result.folder / "logistic" / "predictions.csv")
    loaded = modeling.load_run(shutil.copytree(result.folder, tmp_path / "moved"))
    rows = table.iloc[tested["row"]]
    rows.assign(notes=rows["notes"].str.upper().str.replace(" ", " \n", n=1)).to_csv(tmp_path / "new.csv", index=False)
    assert list(loaded.predict(tmp_path / "new.csv")["1_prob"]) == pytest.approx(list(tested["1_prob"]))
    for place in range(12):
        assert loaded.predict_one(dict(rows.iloc[place]))["1_prob"] == pytest.approx(tested["1_prob"][place])
    assert 0 < loaded.predict_one({**rows.iloc[0], "notes": 12})["1_prob"] < 1
    (tmp_path / "moved" / "inputs" / "text.npz").unlink()
    with pytest.raises(InputError, match="Copy the run folder whole"):
        modeling.load_run(tmp_path / "moved").predict(rows)


def test_a_reason_gives_the_text_as_it_was_written(run):
    _, result, _ = run
    rows = notes_table(200, seed=1)
    scored = result.predict(rows, top=10, reasons=2)
    by_text = scored[scored["reason_1"] == "notes"]
    assert len(by_text) >= 5 and list(by_text["reason_1_value"]) == list(rows["notes"][by_text.index])
    assert list(result.explain(rows[:5]).sum(axis=1)) == pytest.approx(list(scored["1_prob"][:5]))


def test_other_wording_is_drift_and_more_of_the_same_is_not(run):
    table, result, project = run
    later = notes_table(1000, seed=1)
    later.loc[later.index % 10 == 0, "notes"] = None

    def check(rows):
        return modeling.evaluate_run(result.folder, rows, project=project, settings=only("words"))

    same = check(pd.concat([later, table[:300]]))
    assert same.summary["data"]["seen_rows"] == 300 and "drift" not in codes(same)
    assert same.table("words")["word"].iloc[0] == "furious"
    assert "notes (" in message(check(later.assign(notes=notes_table(1000, 1, CHINESE)["notes"])), "drift")
    with pytest.raises(modeling.CheckFailed, match="notes is blank"):
        result.predict(later.assign(notes=None))


@pytest.mark.parametrize("share", [1, 0.5])
def test_notes_that_were_written_afterwards_are_a_leak(project, share):
    table = notes_table(strength=0)
    told = (table["churn"] == "yes") & (np.random.default_rng(0).random(len(table)) < share)
    table.loc[told, "notes"] += " closed the account"
    assert "'notes' nearly gives the target away" in message(quick_train(project, table), "leakage")


def test_text_that_says_nothing_flatters_nothing_and_shows_no_words(project):
    table = notes_table(strength=0)
    result, without = quick_train(project, table, keep=["words"]), quick_train(project, table.drop(columns="notes"))
    scores = [own.leaderboard.set_index("model").at["logistic", "cv_score"] for own in (result, without)]
    assert scores[0] == pytest.approx(scores[1], abs=0.003)
    assert not codes(result) and not (result.folder / "logistic" / "words.csv").exists()


def test_a_table_of_chinese_text_alone(project):
    result = quick_train(project, notes_table(language=CHINESE, strength=2)[["notes", "churn"]], keep=["words"])
    assert result.models == ["logistic", "dummy"]
    assert list(result.table("words")["word"].iloc[[0, -1]]) == ["失望", "满意"]
    assert (
        result.predict_one({"notes": "我们很失望"})["1_prob"]
        > 3 * result.predict_one({"notes": "我们很满意"})["1_prob"]
    )


def test_the_learning_curve_and_the_variance_learn_the_text_afresh(project):
    rng = np.random.default_rng(0)
    mood = rng.choice([-1, 1], 2000)
    # Each telling word is so rare that fewer rows miss most of them.
    notes = [
        f"{' '.join(note)} {rng.integers(150) * 2 + (own > 0):x}zz"
        for note, own in zip(filler(rng, 2000, words=3), mood, strict=True)
    ]
    table = pd.DataFrame({"notes": notes, "churn": rng.random(2000) < 0.5 + 0.35 * mood})
    result = quick_train(project, table, keep=[LEARNING_CURVE, "bias_variance"])
    losses = pd.read_csv(result.folder / "learning_curve.csv")["value"]
    assert losses.iloc[0] > losses.iloc[-1] + 0.05
    assert result.table("bias_variance").set_index("loss").at["brier", "variance"] > 0.005


def test_a_refit_learns_the_latest_words_and_a_later_check_does_not(project):
    table = notes_table(2000).assign(day=np.arange(2000))
    table.loc[1600:, "notes"] = table["notes"].str.replace("furious", "livid")
    result = quick_train(project, table, {"split.time": "day", "refit": True})
    row = dict(table.iloc[0])
    assert (
        result.predict_one(row | {"notes": "livid"})["1_prob"]
        > 2 * result.predict_one(row | {"notes": "zzzz"})["1_prob"]
    )
    tested = pd.read_csv(result.folder / "logistic" / "predictions.csv")
    again = table.iloc[tested["row"]].assign(customer_id=lambda rows: "new" + rows["customer_id"], day=3000)
    again["value"] = table["value"] + 1e-3
    later = modeling.evaluate_run(result.folder, again, project=project, settings=only())
    assert list(pd.read_csv(later.folder / "logistic" / "predictions.csv")["1_prob"]) == pytest.approx(
        list(tested["1_prob"]), abs=1e-4
    )


@pytest.mark.parametrize("way", ["nested", "quick", "test file"])
def test_text_under_every_kind_of_test(project, way):
    notes_table(400, seed=1).to_csv(project / "test.csv", index=False)
    settings = {
        "nested": {"split.test": "cross_validation", "data.base_rate": 0.1},
        "test file": {"split.test_path": str(project / "test.csv"), "refit": True},
    }.get(way)
    result = quick_train(project, notes_table(900), settings, ["words"], quick=way == "quick")
    assert result.summary["status"] == "complete"
    assert 0.76 < result.leaderboard.set_index("model").at["logistic", "roc_auc"] < 0.87
    assert result.table("words")["word"].iloc[0] == "furious"


def test_models_and_functions_that_take_the_table_as_it_is_need_no_change(project):
    config = """
MODEL_TRAINING_DICT["trees"] = {"model": HistGradientBoostingClassifier(max_iter=20), "preprocessing": None}
DERIVE_FEATURES = lambda table: table.select_dtypes("number").sum(axis=1).to_frame("total")
"""
    append(project / "modeling" / "config.py", config)
    result = quick_train(project, notes_table(), keep=["importance", "words"], models=["trees"])
    assert result.table("importance")["column"].iloc[0] == "notes"
    append(project / "modeling" / "config.py", 'DERIVE_FEATURES = lambda table: table[["notes"]]')
    with pytest.raises(InputError, match="no free text"):
        quick_train(project, notes_table())
