"""Edit and rerun. A model that counts its fits in a file shows what was really trained."""

import pytest

from modeling.execution import cache, fingerprint
from modeling.execution.cache import Cache

from .support import PAYOFF, append, clean_table, make_project, quick_train, replace_in

HELPER = """
from pathlib import Path
from sklearn.linear_model import LogisticRegression

WEIGHT = 1.0

def scaled(X):
    return X * WEIGHT

def loss(actual, p):
    return abs(actual - p).mean()

class Counted(LogisticRegression):
    def fit(self, X, y):
        from helpers.lazy import SHIFT
        with Path("fits.log").open("a") as log:
            log.write("x")
        return super().fit(scaled(X) + SHIFT, y)
"""
CONFIG = """
from helpers.own import Counted, loss
MODEL_TRAINING_DICT["logistic"] = {
    "model": Counted(tol=1e-4), "param_grid": {"model__C": loguniform(1, 9)}, "iterations": 2
}
CV_SCORER = metrics.make_scorer(loss, greater_is_better=False, response_method="predict_proba")
"""
# Two candidates on five folds, the refit, and two rounds of bias and variance.
ALL_FITS = 13


@pytest.fixture
def counted(tmp_path):
    """A project that has been trained once, and a function that trains again and returns the number of fits."""
    project = make_project(tmp_path / "project", CONFIG)
    (project / "helpers" / "own.py").write_text(HELPER, encoding="utf-8")
    (project / "helpers" / "lazy.py").write_text("SHIFT = 0", encoding="utf-8")

    def fits(table=None, settings=None, **options):
        (tmp_path / "fits.log").write_bytes(b"")
        settings = {"evaluation.bias_variance_rounds": 2, "evaluation.resamples": 10, **(settings or {})}
        options = {"models": ["logistic"], **options}
        fits.result = quick_train(
            project, clean_table(300) if table is None else table, settings, ["bias_variance"], **options
        )
        return (tmp_path / "fits.log").stat().st_size

    assert fits() == ALL_FITS
    fits.project, fits.config = project, project / "modeling" / "config.py"
    return fits


def test_a_new_metric_payoff_or_model_retrains_nothing_else(counted, capsys):
    first = counted.result
    append(counted.project / "helpers" / "own.py", "def worst(actual, p):\n    return abs(actual - p).max()")
    append(counted.config, "from helpers.own import worst\nMODEL_EVALUATION_LIST.append(('1_prob', worst, 'worst'))")
    assert counted(settings={"decision.payoff": PAYOFF}, models=["logistic", "heuristic"], verbose=True) == 0
    assert "Reused from the cache: logistic." in capsys.readouterr().out
    second = counted.result
    assert "worst" in second.leaderboard
    assert second.table("predictions", "logistic").equals(first.table("predictions"))
    assert {path.name for path in (first.folder / "logistic").iterdir()} == {
        path.name for path in (second.folder / "logistic").iterdir()
    }
    index = (first.folder.parent / "index.html").read_text(encoding="utf-8")
    assert index.index(f"{second.folder.name}/report.html") < index.index(f"{first.folder.name}/report.html")
    assert counted(fresh=True) == ALL_FITS


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("modeling/config.py", "tol=1e-4", "tol=1e-5"),
        ("modeling/config.py", "loguniform(1, 9)", "loguniform(1, 8)"),
        ("modeling/config.py", '"iterations": 2', '"iterations": 2, "preprocessing": "ordinal"'),
        ("modeling/config.py", "make_scorer(loss", "make_scorer(metrics.brier_score_loss"),
        ("helpers/own.py", "scaled(X) + SHIFT", "scaled(X) - SHIFT"),
        ("helpers/own.py", "X * WEIGHT", "X / WEIGHT"),
        ("helpers/own.py", "WEIGHT = 1.0", "WEIGHT = 2.0"),
        ("helpers/own.py", "abs(actual - p).mean()", "abs(actual - p).sum()"),
        ("helpers/lazy.py", "0", "1"),
    ],
)
def test_a_change_of_code_misses(counted, file, old, new):
    replace_in(counted.project / file, old, new)
    assert counted() == ALL_FITS


def test_a_change_of_data_split_seed_or_library_misses(counted, monkeypatch):
    table = clean_table(300)
    table.loc[counted.result.table("out_of_fold")["row"][0], "usage"] += 1e-9
    assert counted(table) == ALL_FITS
    assert counted(settings={"split.test_share": 0.25}) == ALL_FITS
    assert counted(settings={"split.folds": 4}) >= 8
    assert counted(settings={"seed": 1}) == ALL_FITS
    assert counted() == 0
    monkeypatch.setattr(cache, "library_versions", lambda: fingerprint.library_versions() | {"numpy": "0"})
    assert counted() == ALL_FITS


def test_a_damaged_entry_is_recomputed(counted):
    before = counted.result.table("predictions")
    for number, path in enumerate((counted.project / "diagnostics" / ".cache").iterdir()):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content if number % 2 else content[:20])
    assert counted() == ALL_FITS
    assert counted.result.table("predictions").equals(before)


def test_the_cache_keeps_to_its_size_and_touches_nothing_else(counted, tmp_path):
    counted(settings={"cache": {"megabytes": 0.02, "folder": tmp_path}})
    assert 0 < sum(path.stat().st_size for path in tmp_path.glob(f"*{cache.SUFFIX}")) <= 0.02 * 2**20
    Cache(tmp_path, 1e-9).trim()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fits.log", "project"]
