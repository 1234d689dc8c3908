"""No row is misread, no file of the user's is replaced, and no mistake ends in a traceback."""

import json
import shutil

import numpy as np
import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

from modeling import InputError, evaluate_run, load_run, predict_to_file, train
from modeling.cli import app
from modeling.comparison import COMPARISONS
from modeling.diagnostics import BUILT_IN
from modeling.store.claim import PLANNED, claim_folder, planned_files
from modeling.store.write import write_summary
from tests.support import append, clean_table, flags, make_project, only, quick_train

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_a_row_s_score_is_the_same_in_any_file(project, tmp_path):
    rng = np.random.default_rng(0)
    table = clean_table(400).assign(seen=pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 366, 400), "D"))
    table["value"] = [f"{amount * 40:,.0f}".replace(",", ".") + ",5" * (amount < 100) for amount in table["value"]]

    def saved(rows):
        rows.to_csv(tmp_path / "rows.csv", index=False, sep=";", decimal=",", date_format="%d/%m/%Y")
        return tmp_path / "rows.csv"

    result = quick_train(project, saved(table), models=["logistic"])
    everyone = result.predict(saved(table))["1_prob"].to_numpy()
    for size in (1, 1, 1, 1, 2, 2, 3, 10):
        rows = rng.choice(400, size, replace=False)
        unused = {"other date": "12/31/2024", "other number": "2.1"}
        assert list(result.predict(saved(table.iloc[rows].assign(**unused)))["1_prob"]) == pytest.approx(everyone[rows])


def test_the_output_has_a_row_for_each_line_and_never_acts_on_an_empty_one(full_run, tmp_path):
    lines = clean_table(20).to_csv(index=False).splitlines()
    (tmp_path / "new.csv").write_text("\n".join([*lines[:5], ",,,,,", *lines[5:]]), encoding="utf-8")
    with pytest.warns(UserWarning) as notes:
        scored = full_run.predict(tmp_path / "new.csv", top=21)
    assert list(scored["act"]) == [1] * 4 + [0] + [1] * 16
    assert not [note for note in notes if "tied" in str(note.message)]


def test_rows_whose_id_repeats_are_also_numbered(full_run):
    scored = full_run.predict(pd.concat([clean_table(30)] * 2, ignore_index=True))
    assert list(scored["row"]) == list(range(60))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_only_an_untouched_output_is_replaced(full_run, tmp_path, suffix):
    output, options = tmp_path / f"calls.{suffix}", {"run": full_run.folder}
    for _ in range(2):
        predict_to_file(clean_table(50), output, **options)
    scored = getattr(pd, f"read_{suffix}")(output)
    for own in (scored.assign(call_notes="keen"), scored[["customer_id", "predicted_label"]]):
        getattr(own, f"to_{suffix}")(output, index=False)
        before = output.read_bytes()
        with pytest.raises(InputError, match="is not replaced"):
            predict_to_file(clean_table(50), output, **options)
        assert output.read_bytes() == before


def test_the_newest_run_is_the_newest_in_any_time_zone(project):
    older = quick_train(project, clean_table(300), models=["logistic"]).folder
    newer = shutil.copytree(older, older.with_name("a_later_run"))
    for folder, created in ((older, "2026-03-01T18:00:00.000+09:00"), (newer, "2026-03-01T08:00:00.000-05:00")):
        summary = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
        (folder / "summary.json").write_text(json.dumps(summary | {"created": created}), encoding="utf-8")
    clean_table(50).to_csv("new.csv", index=False)
    shutil.move(project / "diagnostics", "diagnostics")
    assert "from a_later_run" in CliRunner().invoke(app, ["predict", "new.csv", "--output", "out.csv"]).output


def test_the_advice_after_a_failed_write_works_with_a_named_folder(project, monkeypatch):
    monkeypatch.chdir(project)
    clean_table(300).to_csv("table.csv", index=False)
    blocker = "from pathlib import Path\nif Path('full').exists():\n"
    blocker += "    class Blocking(DummyClassifier):\n        def fit(self, X, y):\n"
    blocker += "            Path('run/leaderboard.csv').mkdir(exist_ok=True)\n            return super().fit(X, y)\n"
    blocker += "    MODEL_TRAINING_DICT['dummy'] = {'model': Blocking()}"
    append(project / "modeling" / "config.py", blocker)
    (project / "full").touch()
    arguments = ["train", "table.csv", "--target", "churn", "--output", "run", *flags(only())]
    stopped = CliRunner().invoke(app, arguments)
    assert stopped.exit_code == 1
    assert "then run the same command" in stopped.output
    (project / "full").unlink()
    assert CliRunner().invoke(app, arguments).exit_code == 0


@pytest.fixture
def stopped(full_run, tmp_path):
    """A run that was stopped just before its last file."""
    folder = shutil.copytree(full_run.folder, tmp_path / "stopped")
    planned = planned_files(full_run.models, [item.name for item in (*BUILT_IN, *COMPARISONS)])
    write_summary(folder, {"status": "running", PLANNED: planned})
    return folder


def test_a_stopped_run_s_own_files_are_cleared(stopped, tmp_path):
    with claim_folder(stopped, tmp_path):
        assert [path.name for path in stopped.iterdir()] == [".lock"]


@pytest.mark.parametrize("own", ["notes.txt", "mine/predictions.csv", "logistic/notes.csv", "comparison/slide.png"])
def test_a_stopped_run_s_folder_is_refused_once_the_user_has_put_a_file_in_it(stopped, project, own):
    (stopped / own).parent.mkdir(exist_ok=True)
    (stopped / own).write_text("mine", encoding="utf-8")
    with pytest.raises(InputError, match="already holds files"):
        quick_train(project, output=stopped)
    assert (stopped / own).read_text(encoding="utf-8") == "mine"


def test_a_tilde_is_the_home_folder_in_every_path(full_run, tmp_path, monkeypatch):
    home = make_project(tmp_path / "home")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))
    (home / "light.yaml").write_text(json.dumps(only()), encoding="utf-8")
    assert full_run.save("~/saved") == home / "saved"
    assert load_run("~/saved").verdict == full_run.verdict
    predict_to_file(clean_table(50), "~/scored.csv", run="~/saved")
    later = evaluate_run("~/saved", clean_table(300, seed=1), settings="~/light.yaml", project="~")
    assert (home / "scored.csv").exists() and later.folder.parent == home / "diagnostics"
    assert not (tmp_path / "~").exists()


def test_another_tool_s_summary_is_no_run(tmp_path):
    (tmp_path / "summary.json").write_text('{"accuracy": 0.9}', encoding="utf-8")
    with pytest.raises(InputError, match="is no run of Omnibus"):
        load_run(tmp_path)


def test_python_s_mistakes_get_a_message(full_run, project):
    table = clean_table(300)
    for wrong, remedy in ((table.to_numpy(), "columns=names"), (table.iloc[0], r"iloc\[\[position\]\]")):
        with pytest.raises(InputError, match=remedy):
            full_run.predict(wrong)
    with pytest.raises(InputError, match="No table is named"):
        train(settings={"data": None}, project=project)
    with pytest.raises(InputError, match="settings must be a file or a mapping"):
        train(table, "churn", settings=3)
    from_polars = train(pl.from_pandas(table), "churn", project=project, settings=only() | {"data": None})
    assert from_polars.leaderboard.equals(quick_train(project, table, folds=5).leaderboard)
    assert len(from_polars.predict(pl.from_pandas(table))) == 300
