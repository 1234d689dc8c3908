"""The verdict and its report come before the other models' figures, and an edit redoes only what it touched."""

import json
import re
import time

from modeling.diagnostics import BUILT_IN
from modeling.execution.log import RunLog
from modeling.execution.pool import Pool
from tests.support import PAYOFF, append, clean_table, quick_train

WITNESS = '''
"""Notes what is on disk as each model's figure is drawn."""
import json
from pathlib import Path

import pandas as pd

def compute(case):
    return pd.DataFrame({"rows": [len(case.actual)]})

def draw(table, ax):
    print(f"<drawing {table.attrs['model']}>")
    report = Path("run/report.html")
    status = json.loads(Path("run/summary.json").read_text(encoding="utf-8"))["status"]
    seen = [status, report.read_text(encoding="utf-8") if report.exists() else None]
    Path(table.attrs["model"]).write_text(json.dumps(seen), encoding="utf-8")
'''


def test_the_report_can_be_read_before_the_other_models_are_drawn(project, tmp_path, capsys):
    (project / "helpers" / "witness.py").write_text(WITNESS, encoding="utf-8")
    append(project / "modeling" / "config.py", "from helpers import witness\nEXTRA_DIAGNOSTICS.append(witness)")
    keep = ["roc", "importance", "bias_variance"]
    result = quick_train(project, keep=keep, output="run", verbose=True)
    printed, action = capsys.readouterr().out, result.summary["verdict"]["action"]
    assert printed.index("<drawing logistic>") < printed.index(action) < printed.index("<drawing heuristic>")
    status, early = json.loads((tmp_path / "heuristic").read_text(encoding="utf-8"))
    assert status == "running" and f"<h1>{action}</h1>" in early and "Permutation importance:" in early
    final = (result.folder / "report.html").read_text(encoding="utf-8")
    for text in ("Reload this one", "still being computed"):
        assert text in early and text not in final
    for model in result.models:
        assert {path.stem for path in (result.folder / model).glob("*.png")} == {"metrics", "witness", *keep}
        assert set(result.summary["models"][model]["diagnostics"].values()) == {"done", "skipped"}


def test_an_edit_redoes_only_what_it_touched_and_equals_a_fresh_run(project, monkeypatch):
    done, accept = [], Pool._accept

    def note(pool, task, reply):
        if task.key or task.label.startswith("the figure"):
            what = [item.name for item in task.arguments[1]] if task.label.startswith("diagnostics") else [task.label]
            done.extend(what)
        return accept(pool, task, reply)

    def train(settings, **options):
        done.clear()
        keep = [item.name for item in BUILT_IN] + ["learning_curve"]
        options = {"models": ["logistic"], "shared_cache": False, **options}
        return quick_train(project, clean_table(400), {"data.protected": "plan", **settings}, keep, **options)

    monkeypatch.setattr(Pool, "_accept", note)
    train({})
    assert {"roc", "calibration", "segments for logistic", "the figure effects of logistic"} < set(done)
    train({})
    assert done == []
    train({}, models=["logistic", "dummy"])
    assert [what for what in done if "logistic" in what] == [] and done.count("roc") == 1
    append(project / "modeling" / "config.py", "MODEL_EVALUATION_LIST += [('1_prob', metrics.d2_log_loss_score, 'd2')]")
    settings = {"evaluation.resamples": 200}
    train(settings)
    assert sorted(what.split()[-3] for what in done) == ["metrics", "resampling", "segments", "segments"]
    for edit in ({"decision.payoff": PAYOFF}, {"decision.capacity": 0.1}, {"data.protected": "value", "seed": 0}):
        settings |= edit
        cached = train(settings)
        if "data.protected" not in edit:
            own = " ".join(what for what in done if not what.endswith("of comparison"))
            assert "profit" in done and not re.search("calibration|importance|effects|fold|sample", own)
    fresh = train(settings, fresh=True)
    for path in (fresh.folder / "logistic").glob("*.csv"):
        assert path.read_bytes() == (cached.folder / "logistic" / path.name).read_bytes(), path.name


def test_progress_says_the_time_left(capsys):
    with RunLog(verbose=True).progress("Figures", 4) as advance:
        time.sleep(2)
        advance()
    left = re.fullmatch(r"Figures: 4 to do\nFigures: 1 done, about (\d+) s left\n", capsys.readouterr().out)
    assert int(left[1]) >= 6
