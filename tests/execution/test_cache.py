"""Edit and rerun. A model that announces its fits shows what was really trained."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import FunctionTransformer

from modeling.execution import cache, versions
from modeling.execution.cache import Cache, cache_key
from tests.support import PAYOFF, append, clean_table, make_project, quick_train, replace_in

HELPER = """
from sklearn.linear_model import LogisticRegression

WEIGHT = 1.0

def scaled(X):
    return X * WEIGHT

def loss(actual, p):
    return abs(actual - p).mean()

class Counted(LogisticRegression):
    def fit(self, X, y):
        from helpers.lazy import SHIFT
        print("<fit>")
        # Saved as scikit-learn's own class, it spares each run the process that tries a user's model.
        self.__class__ = LogisticRegression
        return self.fit(scaled(X) + SHIFT, y)
"""
CONFIG = """
from helpers.own import Counted, loss
MODEL_TRAINING_DICT["logistic"] = {
    "model": Counted(tol=1e-4), "param_grid": {"model__C": loguniform(1, 9)}, "iterations": 2, "version": 1
}
CV_SCORER = metrics.make_scorer(loss, greater_is_better=False, response_method="predict_proba")
"""
# Two candidates on five folds, the refit, and two rounds of bias and variance.
SEARCH_FITS, ALL_FITS = 10, 13


@pytest.fixture
def counted(tmp_path, capsys):
    """A project that has been trained once, and a function that trains again and returns the number of fits."""
    project = make_project(tmp_path / "project", CONFIG)
    (project / "helpers" / "own.py").write_text(HELPER, encoding="utf-8")
    (project / "helpers" / "lazy.py").write_text("SHIFT = 0", encoding="utf-8")

    def fits(table=None, settings=None, **options):
        settings = {"evaluation.bias_variance_rounds": 2, "evaluation.resamples": 10, **(settings or {})}
        options = {"models": ["logistic"], "folds": 5, "shared_cache": False, **options}
        fits.result = quick_train(
            project, clean_table(300) if table is None else table, settings, ["bias_variance"], **options
        )
        fits.printed = capsys.readouterr().out
        return fits.printed.count("<fit>")

    assert fits() == ALL_FITS
    fits.project, fits.config = project, project / "modeling" / "config.py"
    return fits


def test_a_new_metric_payoff_or_model_retrains_nothing_else(counted):
    first = counted.result
    append(counted.project / "helpers" / "own.py", "def worst(actual, p):\n    return abs(actual - p).max()")
    append(counted.config, "from helpers.own import worst\nMODEL_EVALUATION_LIST.append(('1_prob', worst, 'worst'))")
    assert counted(settings={"decision.payoff": PAYOFF}, models=["logistic", "heuristic"], verbose=True) == 0
    assert "Reused from the cache: logistic." in counted.printed
    second = counted.result
    assert "worst" in second.leaderboard
    # Whom to act on follows the new payoff.
    assert (
        second.table("predictions", "logistic")
        .drop(columns="act")
        .equals(first.table("predictions").drop(columns="act"))
    )
    assert {path.name for path in (first.folder / "logistic").iterdir()} == {
        path.name for path in (second.folder / "logistic").iterdir()
    }
    index = (first.folder.parent / "index.html").read_text(encoding="utf-8")
    assert index.index(f"{second.folder.name}/report.html") < index.index(f"{first.folder.name}/report.html")
    assert counted(fresh=True) == ALL_FITS


def test_each_change_of_an_entry_misses(counted):
    edits = [
        ("tol=1e-4", "tol=1e-5"),
        ("loguniform(1, 9)", "loguniform(1, 8)"),
        ('"iterations": 2', '"iterations": 2, "preprocessing": "ordinal"'),
        ('"version": 1', '"version": 2'),
    ]
    for old, new in edits:
        replace_in(counted.config, old, new)
        assert counted() == ALL_FITS, new
    assert counted() == 0


def test_the_user_s_code_is_fitted_again_unless_it_has_a_version(counted, tmp_path):
    replace_in(counted.config, ', "version": 1', "")
    replace_in(counted.project / "helpers" / "own.py", "+ SHIFT", "* __import__('numpy').loadtxt('f')")
    scores = []
    for factor in ("1", "-1"):
        (tmp_path / "f").write_text(factor, encoding="utf-8")
        assert counted() == ALL_FITS
        scores.append(counted.result.leaderboard["roc_auc"][0])
    assert scores[0] == pytest.approx(1 - scores[1], abs=0.05)


def test_installed_models_are_kept_without_a_version_whatever_their_name(project, capsys):
    quick_train(project, shared_cache=False)
    replace_in(project / "modeling" / "config.py", '"logistic": {', '"renamed": {')
    quick_train(project, verbose=True, shared_cache=False)
    assert "Reused from the cache: renamed, dummy." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("modeling/config.py", "make_scorer(loss", "make_scorer(metrics.brier_score_loss"),
        ("helpers/own.py", "abs(actual - p).mean()", "abs(actual - p).sum()"),
    ],
)
def test_a_new_scorer_runs_on_the_kept_predictions_and_refits_only_a_new_winner(counted, file, old, new):
    def winner():
        return counted.result.summary["models"]["logistic"]["parameters"]

    before = winner()
    replace_in(counted.project / file, old, new)
    assert counted() == (0 if winner() == before else ALL_FITS - SEARCH_FITS)
    cached = counted.result
    counted(fresh=True)
    assert all(cached.table(name).equals(counted.result.table(name)) for name in ("cv_results", "predictions"))


def test_a_change_of_data_split_seed_or_library_misses(counted, monkeypatch):
    table = clean_table(300)
    table.loc[counted.result.table("out_of_fold")["row"][0], "usage"] += 1e-9
    assert counted(table) == ALL_FITS
    assert counted(settings={"split.test_share": 0.25}) == ALL_FITS
    assert counted(settings={"split.folds": 4}) >= 8
    assert counted(settings={"seed": 1}) == ALL_FITS
    assert counted() == 0
    monkeypatch.setattr(cache, "library_versions", lambda: versions.library_versions() | {"numpy": "0"})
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
    (tmp_path / "notes.txt").write_text("mine", encoding="utf-8")
    counted(settings={"cache": {"megabytes": 0.02, "folder": tmp_path}})
    assert 0 < sum(path.stat().st_size for path in tmp_path.glob(f"*{cache.SUFFIX}")) <= 0.02 * 2**20
    Cache(tmp_path, 1e-9).trim()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["notes.txt", "project"]


def test_a_notebook_s_function_has_no_key():
    notebook = {"__name__": "__main__"}
    exec("def scaled(X):\n    return X", notebook)
    assert cache_key(FunctionTransformer(notebook["scaled"])) is None
    assert cache_key(FunctionTransformer(lambda X: X)) is None
    assert cache_key(FunctionTransformer(np.log)) != cache_key(FunctionTransformer(np.exp)) is not None


def test_values_that_differ_have_different_keys_and_equal_ones_the_same():
    def values():
        table, marked = pd.DataFrame({"a": [1, 2]}), pd.DataFrame({"a": [1, 2]})
        marked.attrs["finding"] = "Good"
        return [
            *(table, marked, table.set_axis([1, 0]), table.astype(float), table.rename(columns={"a": "b"})),
            *(pd.DataFrame({"a": cells}, dtype=object) for cells in ([1, "b"], ["1", "b"])),
            *(pd.DataFrame({"a": pd.Categorical(["a", "b"], levels)}) for levels in (["a", "b"], ["b", "a"])),
            *(np.ma.array([1, 999999], mask=[False, hidden]) for hidden in (False, True)),
        ]

    first = Counter(map(cache_key, values()))
    assert first == Counter(map(cache_key, values()))
    assert set(first.values()) == {1} and None not in first
