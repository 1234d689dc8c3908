"""Counting the runs that have been judged on the same test rows, and allowing for them."""

import shutil

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import modeling
from modeling.guidance.history import HISTORY_FOLDER, _mostly_among, sampled_rows
from tests.support import PAYOFF, clean_table, logistic, quick_train


def train(project, C=1.0, table=None, settings=None, **options):
    return quick_train(project, table, settings, models={"logistic": {"model": logistic(C)}}, **options)


def looks(*arguments, **options):
    return train(*arguments, **options).summary["data"]["test_looks"]


def test_a_look_is_a_full_run_that_tries_something_else_on_the_same_rows(project, tmp_path):
    first = train(project, output=tmp_path / "elsewhere")
    assert (first.summary["data"]["test_looks"], first.summary["verdict"]["looks"]) == (1, "")
    shutil.rmtree(first.folder)
    (project / "diagnostics" / HISTORY_FOLDER / "damaged.json").write_text("[1", encoding="utf-8")
    assert looks(project, settings={"words.row": "customer", "evaluation.resamples": 50}, fresh=True) == 1
    assert looks(project, 0.5, quick=True) == 0
    assert looks(project, 0.1) == 2
    assert looks(project, table=clean_table().assign(more=np.arange(1200) % 7)) == 3
    assert looks(project, settings={"seed": 1}) == looks(project, table=clean_table(seed=1)) == 1
    last = train(project, settings={"decision.payoff": PAYOFF})
    sentence = "4 different runs have been judged on these test rows."
    assert sentence in last.verdict and sentence in (last.folder / "report.html").read_text(encoding="utf-8")
    assert looks(project) == 4


def test_ids_show_the_same_test_rows_after_training_rows_are_deleted(project):
    table = clean_table().assign(day=np.arange(1200) // 10)
    settings = {"data.id": "customer_id", "split.time": "day", "split.test_from": 100}
    assert [looks(project, table=rows, settings=settings) for rows in (table, table[300:])] == [1, 2]


@pytest.mark.parametrize(("shift", "same"), [(0, True), (2000, True), (8000, False)])
def test_the_overlap_of_large_tests_is_read_from_a_sample(shift, same):
    actual = (np.arange(20_000) % 4 == 0).astype(int)
    one, other = (sampled_rows(actual, {"id": np.arange(20_000) + own})["id"] for own in (0, shift))
    assert (len(one), _mostly_among(one, other)) == (200, same)


def test_compare_allows_for_every_look_even_later_ones(project, tmp_path):
    a, b = train(project, 0.03, output=tmp_path / "a"), train(project)
    before = modeling.compare(a.folder, b.folder)
    for C in (0.1, 0.2, 0.3, 0.4):
        train(project, C)
    after = modeling.compare(a.folder, b.folder)
    assert (before.test_looks, after.test_looks) == (2, 6)
    assert "allows for the 6 different runs" in after.verdict and "allows" not in before.verdict
    assert list(after.metrics["p_value"]) == approx(list(np.minimum(15 * before.metrics["p_value"], 1)))
    degrees = a.summary["data"]["test_rarer"] - 1
    widths = [own.metrics["high"] - own.metrics["low"] for own in (before, after)]
    assert list(widths[1]) == approx(list(widths[0] * stats.t.isf(0.025 / 15, degrees) / stats.t.isf(0.025, degrees)))

    moved = b.save(tmp_path / "b")
    assert modeling.compare(a.folder, moved, project=project).test_looks == 6
    # What is left of the training table is its test rows. Only new rows have had no looks.
    assert modeling.compare(a.folder, b.folder, clean_table()).test_looks == 6
    assert modeling.compare(a.folder, b.folder, clean_table(seed=1)).test_looks == 2


def test_columns_that_were_picked_on_the_judging_rows_win_no_comparison(project):
    noise = {f"noise{number}": np.random.default_rng(number + 9).normal(size=400) for number in range(70)}
    table, nested = clean_table(400).assign(**noise), {"split.test": "cross_validation"}
    a, b = (train(project, 1, table, nested | {"data.drop": drop}) for drop in ([], list(noise)))
    assert "Those rows also guided" in b.verdict
    result = modeling.compare(a.folder, b.folder)
    assert (result.metrics["better"][0], result.better) == ("b", None)
    assert "Compare them on new rows" in result.verdict
    assert modeling.compare(a.folder, b.folder, clean_table(400, seed=1).assign(**noise)).better == "b"
