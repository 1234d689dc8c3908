"""A saved model predicts with the project gone, or training says why it will not."""

import shutil
import subprocess
import sys

import pytest

from modeling import InputError, load_run
from modeling.project.folder import open_config, project_code, start_project
from modeling.store.portable import MOVE_THE_CODE, MOVE_THE_FILE, PASS_THE_VALUES, finding_models_that_need_the_project
from modeling.store.saved_models import save_model
from modeling.training.fitted import FittedModel
from tests.support import append, clean_table, make_project, quick_train

MODEL = """
from sklearn.linear_model import LogisticRegression
{top}

class Own(LogisticRegression):
    def predict_proba(self, X):
        return super().predict_proba(X * float({factor}))
"""


def write(project, files):
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text, encoding="utf-8")


def reasons(project, *names):
    """Save these of the config's models as a run does, and put them to the proof."""
    table, run = clean_table(100), project / "diagnostics" / "run"
    features, models = table[["usage", "calls"]], []
    with open_config(project_code(project)) as config:
        config.code.save(run / "inputs")
        for name in names:
            estimator = config.models[name]["model"].fit(features, (table["churn"] == "yes").astype(int))
            save_model(estimator, run / name)
            models.append(FittedModel(name=name, estimator=estimator))
        with finding_models_that_need_the_project(models, features, run, project) as failing:
            pass
        return failing


def test_installed_models_need_no_new_process(tmp_path, monkeypatch):
    start_project(tmp_path)
    monkeypatch.setattr(sys, "executable", "no-such-python")
    assert reasons(tmp_path, "logistic_regression", "random_forest", "gradient_boosting", "dummy") == {}


def test_a_data_file_a_folder_with_no_init_and_a_top_level_config_go_with_the_run(tmp_path):
    project = make_project(
        tmp_path / "project", "from src.own import Own\nMODEL_TRAINING_DICT['own'] = {'model': Own()}"
    )
    top = "from config import SCALE\nfrom helpers.rates import rate"
    files = {
        "src/own.py": MODEL.format(top=top, factor="SCALE * rate()"),
        "config.py": "from pathlib import Path\nSCALE = 2\nTABLE = Path(__file__).parent / 'data/example_churn.csv'",
        "helpers/rates.py": "import pathlib\nrate = lambda: int(pathlib.Path(__file__).with_name('r').read_text())",
        "helpers/r": "3",
        "helpers/private.txt": "Nothing reads this.",
    }
    write(project, files)
    assert reasons(project, "own") == {}
    result, rows = quick_train(project, models=["own"]), clean_table(50, seed=1)
    before = result.predict(rows)
    moved = shutil.move(result.folder, tmp_path / "moved")
    shutil.rmtree(project)
    assert load_run(moved).predict(rows).equals(before)
    assert "MODEL_TRAINING_DICT" in (moved / "inputs" / "config.py").read_text(encoding="utf-8")
    assert not [*moved.rglob("private.txt"), *moved.rglob("example_churn.csv")]


def test_a_model_that_needs_the_project_is_named_with_the_remedy(project, monkeypatch):
    monkeypatch.chdir(project)
    monkeypatch.syspath_prepend(project / "lib")
    monkeypatch.setenv("PYTHONPATH", str(project / "lib"))
    files = {
        "rate.txt": "3",
        "helpers/relative.py": MODEL.format(top="import numpy as np", factor="np.loadtxt('rate.txt')"),
        "helpers/tuned.py": MODEL.format(top="FACTOR = 1", factor="FACTOR"),
        "lib/on_the_path.py": MODEL.format(top="", factor="1"),
    }
    write(project, files)
    remedies = {
        "relative": MOVE_THE_FILE,
        "tuned": PASS_THE_VALUES,
        "on_the_path": MOVE_THE_CODE,
    }
    lines = ["import on_the_path", "from helpers import relative, tuned", "tuned.FACTOR = 2"]
    lines += [f"MODEL_TRAINING_DICT[{name!r}] = {{'model': {name}.Own()}}" for name in remedies]
    append(project / "modeling" / "config.py", "\n".join(lines))
    found = reasons(project, "logistic", *remedies)
    assert set(found) == set(remedies)
    assert all(found[name].endswith(remedy) for name, remedy in remedies.items()), found
    assert "rate.txt" in found["relative"]
    assert "No module named 'on_the_path'" in found["on_the_path"]


def test_a_model_that_needs_the_project_is_kept_but_the_run_is_partial(project, monkeypatch):
    monkeypatch.chdir(project)
    own = MODEL.format(top="import numpy as np", factor="np.loadtxt('rate.txt')")
    write(project, {"rate.txt": "1", "helpers/own.py": own})
    append(
        project / "modeling" / "config.py", "from helpers.own import Own\nMODEL_TRAINING_DICT['own'] = {'model': Own()}"
    )
    result = quick_train(project, models=["own"])
    assert (result.summary["status"], result.recommended) == ("partial", "own")
    assert result.summary["not_portable"]["own"].endswith(MOVE_THE_FILE)
    assert "own was trained, but it cannot predict" in (result.folder / "report.html").read_text(encoding="utf-8")
    assert len(result.predict(clean_table(50, seed=1))) == 50

    write(project, {"rate.txt": "2"})
    with pytest.raises(InputError, match=r"now gives other scores.*any other that its code reads"):
        load_run(result.folder).predict(clean_table(50, seed=1))


@pytest.mark.parametrize("line", ["import own", "from . import own", "import modeling.own", "from modeling import own"])
def test_a_module_beside_the_config_is_sent_to_helpers(project, line):
    write(project, {"modeling/own.py": ""})
    append(project / "modeling" / "config.py", line)
    with pytest.raises(InputError, match="Move yours into helpers/"):
        quick_train(project)


def test_the_installed_engine_can_run_a_task_from_the_project_s_modeling_folder(tmp_path):
    shutil.copytree(sys.modules["modeling"].__path__[0], tmp_path / "omnibus_eval")
    write(tmp_path, {"modeling/own.py": "def value(): pass"})
    script = "from omnibus_eval.execution.worker import *; from modeling.own import value; loads(dumps(value))()"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_starting_a_project_writes_through_no_link(tmp_path):
    (tmp_path / "train.py").symlink_to(tmp_path / "elsewhere.py")
    with pytest.raises(InputError, match="already holds"):
        start_project(tmp_path)
