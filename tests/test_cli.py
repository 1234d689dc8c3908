import shutil
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

from modeling.cli import app
from tests.processes import environment, omnibus
from tests.support import ROOT, clean_table, flags, only, read_summary, scored


def test_train_py_runs_the_example_from_any_folder_and_gives_the_verdict(tmp_path):
    # A copy, or the run would count as a look at the test rows in the checkout's own history.
    for part in ("modeling", "helpers", "config", "data"):
        shutil.copytree(ROOT / part, tmp_path / "checkout" / part)
    script = shutil.copy(ROOT / "train.py", tmp_path / "checkout")
    arguments = ["--models", "heuristic,dummy", "--output", "run", *flags(only() | {"cache.megabytes": 0})]
    ascii_terminal = environment(PYTHONIOENCODING="ascii", LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    done = subprocess.run([sys.executable, script, *arguments], env=ascii_terminal, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    summary = read_summary(tmp_path / "run")
    assert summary["data"]["excluded"] == {"customer_id": "the id"}
    assert all(
        part in done.stdout
        for part in ("10,000 rows", "Positive: churn = yes", "Excluded customer_id", "CV score", "report.html")
    )
    assert summary["verdict"]["text"].replace("£", "?").replace("−", "-") in " ".join(done.stdout.split())
    assert "\x1b" not in done.stdout


def test_a_table_gets_the_defaults_and_not_the_example_s_settings(project):
    clean_table().to_csv(project / "table.csv", index=False)
    assert (
        omnibus("train", "table.csv", "--target", "Churn", "--output", "run", *flags(only()), cwd=project).returncode
        == 0
    )
    assert read_summary(project / "run")["decision"]["rule"] == "youden"
    columns = pd.read_csv(project / "run" / "columns.csv").set_index("column")
    assert columns["type"].to_dict() == {
        "customer_id": "id",
        "usage": "number",
        "calls": "number",
        "value": "number",
        "plan": "category",
        "churn": "unused",
    }
    assert omnibus("train", "--settings", "run/inputs/settings.yaml", "--output", "again", cwd=project).returncode == 0
    assert (project / "again" / "leaderboard.csv").read_bytes() == (project / "run" / "leaderboard.csv").read_bytes()


def test_evaluate_makes_one_folder_for_each_column_of_scores(tmp_path):
    actual, truth = scored(300)
    messy = ["unknown", *range(0, 2990, 10)]
    pd.DataFrame({"y": actual, "a": truth, "N/A": truth * 9, "region": ["n", "s"] * 150, "age": messy}).to_csv(
        "s.csv", index=False
    )
    done = omnibus(
        "evaluate",
        "s.csv",
        "--target",
        "y",
        "--scores",
        "a, N/A",
        "--output",
        "run",
        *flags(only("segments")),
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stderr
    folders = [model["folder"] for model in read_summary(tmp_path / "run")["models"].values()]
    assert len(folders) == 2
    assert all(
        set(pd.read_csv(tmp_path / "run" / folder / "segments.csv")["column"]) == {"region"} for folder in folders
    )
    assert "age: left out of the segments" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train tabel.csv --target churn", "no file at tabel.csv. Did you mean 'table.csv'"),
        ("train table.csv --target chrun", "Did you mean 'churn'"),
        ("train table.csv --target churn --positive maybe", "no label 'maybe'"),
        ("train table.csv --target churn --models forest", "no model 'forest'"),
        ("train table.csv --target churn --set data.drop=[usage,plann]", "data.drop names. Did you mean 'plan'"),
        ("train table.csv --target churn --set evaluation.skip=[rock]", "Did you mean 'roc'"),
        ("train table.csv --target churn --set folds", "KEY=VALUE"),
        ("train table.csv --target churn --output .", "already holds files"),
        ("train table.csv --target same", "only one class"),
        ("train table.csv", "--target"),
        ("train empty.csv --target churn", "is empty"),
        ("train --settings table.csv", "key: value"),
        ("train", "omnibus init"),
        ("evaluate table.csv --target churn", "--scores"),
        ("evaluate table.csv --target churn --scores plan", "holds numbers"),
        ("predict table.csv --output out.csv", "Train first"),
        ("predict table.csv --output out.csv --run .", "run folder"),
    ],
)
def test_bad_input_exits_2_with_its_remedy_and_leaves_nothing(tmp_path, arguments, message):
    clean_table(200).assign(same=1).to_csv("table.csv", index=False)
    (tmp_path / "empty.csv").touch()
    done = CliRunner().invoke(app, arguments.split())
    assert done.exit_code == 2
    assert message in done.output
    assert "Traceback" not in done.output
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty.csv", "table.csv"]


def test_debug_shows_the_traceback(tmp_path):
    done = omnibus("train", "--debug", cwd=tmp_path)
    assert (done.returncode, "Traceback" in done.stderr) == (2, True)


@pytest.mark.parametrize("arguments", [["--help"], ["--set", "split.fold=3"]])
def test_help_and_settings_errors_import_no_heavy_library(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", ROOT / "train.py", *arguments], capture_output=True, text=True
    )
    assert "typer" in done.stderr
    assert not any(f" {name}\n" in done.stderr for name in ("numpy", "pandas", "sklearn", "matplotlib"))


def test_init_replaces_nothing(project):
    (project / "modeling" / "config.py").write_text("mine", encoding="utf-8")
    assert CliRunner().invoke(app, ["init", str(project)]).exit_code == 2
    assert (project / "modeling" / "config.py").read_text(encoding="utf-8") == "mine"
