"""Edit and rerun. A model that announces its fits shows what was really trained."""

import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from modeling.execution import cache, fingerprint
from modeling.execution.cache import Cache
from modeling.execution.journal import Journal
from modeling.execution.pool import Pool, Task
from modeling.project.folder import open_config, project_code

from .support import PAYOFF, append, clean_table, make_project, quick_train, replace_in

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
SEARCH_FITS, ALL_FITS = 10, 13


@pytest.fixture
def counted(tmp_path, capsys):
    """A project that has been trained once, and a function that trains again and returns the number of fits."""
    project = make_project(tmp_path / "project", CONFIG)
    (project / "helpers" / "own.py").write_text(HELPER, encoding="utf-8")
    (project / "helpers" / "lazy.py").write_text("SHIFT = 0", encoding="utf-8")

    def fits(table=None, settings=None, **options):
        settings = {"evaluation.bias_variance_rounds": 2, "evaluation.resamples": 10, **(settings or {})}
        options = {"models": ["logistic"], "folds": 5, **options}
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


def test_each_change_of_code_misses(counted):
    edits = [
        ("modeling/config.py", "tol=1e-4", "tol=1e-5"),
        ("modeling/config.py", "loguniform(1, 9)", "loguniform(1, 8)"),
        ("modeling/config.py", '"iterations": 2', '"iterations": 2, "preprocessing": "ordinal"'),
        ("helpers/own.py", "scaled(X) + SHIFT", "scaled(X) - SHIFT"),
        ("helpers/own.py", "X * WEIGHT", "X / WEIGHT"),
        ("helpers/own.py", "WEIGHT = 1.0", "WEIGHT = 2.0"),
        ("helpers/lazy.py", "0", "1"),
    ]
    for file, old, new in edits:
        replace_in(counted.project / file, old, new)
        assert counted() == ALL_FITS, new
    assert counted() == 0


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("modeling/config.py", "make_scorer(loss", "make_scorer(metrics.brier_score_loss"),
        ("helpers/own.py", "abs(actual - p).mean()", "abs(actual - p).sum()"),
    ],
)
def test_a_change_of_scorer_searches_again_and_refits_only_a_new_winner(counted, file, old, new):
    def winner():
        return counted.result.summary["models"]["logistic"]["parameters"]

    before = winner()
    replace_in(counted.project / file, old, new)
    assert counted() == (SEARCH_FITS if winner() == before else ALL_FITS)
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
    (tmp_path / "notes.txt").write_text("mine", encoding="utf-8")
    counted(settings={"cache": {"megabytes": 0.02, "folder": tmp_path}})
    assert 0 < sum(path.stat().st_size for path in tmp_path.glob(f"*{cache.SUFFIX}")) <= 0.02 * 2**20
    Cache(tmp_path, 1e-9).trim()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["notes.txt", "project"]


# Each <n> is a number that reaches the result by another road.
ROADS = {
    "modeling/config.py": """
import dataclasses, functools, importlib
import helpers.dotted
from helpers import own, tuned
from src.plain import PLAIN

tuned.SETTINGS["level"] = <0>
FACTOR = <1>

def power(base, exponent):
    return base**exponent

def late():
    from helpers import late_from_config
    return late_from_config.VALUE

@functools.lru_cache
def remembered():
    return <2>

@dataclasses.dataclass
class Box:
    size: int = <3>
    def times(self, factor):
        return self.size * factor
    scaled = functools.partialmethod(times, <4>)

CALLS = [
    lambda: FACTOR + PLAIN,
    lambda: tuned.level(),
    lambda: helpers.dotted.VALUE,
    lambda: Box().scaled(),
    lambda: remembered(),
    late,
    functools.update_wrapper(functools.partial(power, 2, exponent=<5>), power),
    functools.partial({"key": <6>}.get, "key"),
    own.late, own.relative, own.from_file,
    importlib.import_module("helpers.by_name").looked_up,
]
MODEL_TRAINING_DICT = CV_SCORER = MODEL_EVALUATION_LIST = None
""",
    "helpers/__init__.py": "",
    "helpers/own.py": """
from pathlib import Path

def late():
    import helpers.deep.late
    return helpers.deep.late.value()

def relative():
    from . import sibling
    return sibling.VALUE

def from_file():
    return (Path(__file__).parent / "tables" / "rate.txt").read_text()
""",
    "helpers/by_name.py": "def hidden():\n    return <7>\ndef looked_up():\n    return globals()['hid' + 'den']()",
    "helpers/tuned.py": "SETTINGS = {}\ndef level():\n    return SETTINGS['level']",
    "helpers/deep/late.py": "def value():\n    from config import VALUE\n    return VALUE + <8>",
    "helpers/sibling.py": "VALUE = <9>",
    "helpers/dotted.py": "VALUE = <10>",
    "helpers/late_from_config.py": "VALUE = <11>",
    "helpers/tables/rate.txt": "<12>",
    "src/plain.py": "PLAIN = <13>",
    "config.py": "VALUE = <14>",
}
ROAD_COUNT = 15


def results_of_roads(project, numbers, store=None, jobs=1):
    """Write the project with these numbers, and return its calls' results and how many came from the cache."""
    for name, text in ROADS.items():
        for road, number in enumerate(numbers):
            text = text.replace(f"<{road}>", str(number))
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text, encoding="utf-8")
    with open_config(project_code(project)) as config, Pool(Journal(), jobs, 0, config.code, store) as pool:
        calls = __import__("omnibus_config").CALLS
        tasks = [Task("call", call, (), fingerprint.fingerprint(call)) for call in calls]
        return pool.run("Calls", tasks), len(pool.reused)


def test_after_any_edits_a_cached_result_equals_a_fresh_one(tmp_path):
    rng, numbers, store = random.Random(0), [1] * ROAD_COUNT, Cache(tmp_path / "cache", 10)
    before, _ = results_of_roads(tmp_path, numbers, store)
    for road in rng.sample(range(ROAD_COUNT), 2 * ROAD_COUNT, counts=[2] * ROAD_COUNT):
        numbers[road] = rng.choice([number for number in range(1, 5) if number != numbers[road]])
        fresh, _ = results_of_roads(tmp_path, numbers)
        cached, reused = results_of_roads(tmp_path, numbers, store)
        assert cached == fresh != before, road
        assert reused >= len(fresh) - 3, road
        before = fresh
    assert results_of_roads(tmp_path, numbers, store) == (before, len(before))
    assert results_of_roads(tmp_path, numbers, jobs=2) == (before, 0)


def test_a_notebook_s_function_counts_by_its_code_its_values_and_the_files_that_it_imports(tmp_path, monkeypatch):
    def key(cell):
        notebook = {"__name__": "__main__"}
        exec(cell, notebook)
        return fingerprint.fingerprint(notebook["score"])

    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "notebook_near.py").write_text("def value():\n    import notebook_far", encoding="utf-8")
    (tmp_path / "notebook_far.py").write_text("VALUE = 1", encoding="utf-8")
    cell = "A = 1\ndef score():\n    import notebook_near\n    return A + 2"
    first = key(cell)
    assert key(f"{cell}\nB = 5") == first
    assert len({first, key(cell.replace("1", "3")), key(cell.replace("+", "-"))}) == 3
    (tmp_path / "notebook_far.py").write_text("VALUE = 2", encoding="utf-8")
    assert key(cell) != first


def test_values_that_differ_have_different_fingerprints_and_equal_ones_the_same():
    def values():
        table, marked = pd.DataFrame({"a": [1, 2]}), pd.DataFrame({"a": [1, 2]})
        marked.attrs["finding"] = "Good"
        return [
            *(table, marked, table.rename_axis("row"), table.set_axis([1, 0]), table.astype(float)),
            *(table["a"], table["a"].rename("b"), pd.Series([1, "b"]), pd.Series(["1", "b"], dtype=object)),
            *(pd.Series(pd.Categorical(["a", "b"], ordered=ordered)) for ordered in (False, True)),
            *(np.ma.array([1, 999999], mask=[False, hidden]) for hidden in (False, True)),
            *(stats.rv_histogram(([1, count], [0, 1, 2]), density=False)() for count in (1, 2)),
            *(stats.loguniform(1, high) for high in (8, 9)),
        ]

    first = Counter(map(fingerprint.fingerprint, values()))
    stats.norm.rvs()
    assert first == Counter(map(fingerprint.fingerprint, values()))
    assert set(first.values()) == {1}
