import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from modeling import InputError, evaluate
from modeling.project.resolve import read_settings_file, resolve_settings
from tests.support import clean_table, load, only, quick_train, scored

ACTUAL, TRUTH = scored(300)


def auc(target, scores=TRUTH, **options):
    result = evaluate(target, scores, settings=only(), **options)
    return result.leaderboard["roc_auc"][0], result.summary["data"]["positive"]


def labelled(positives, negatives):
    return pd.Series(
        [np.resize(np.array(positives if y else negatives, dtype=object), at + 1)[at] for at, y in enumerate(ACTUAL)],
        dtype=object,
    )


@pytest.mark.parametrize(
    ("positives", "negatives", "shown"),
    [
        (["churn"], ["stay"], "churn"),
        (["zzz"], ["aaa"], "zzz"),
        ([True], [False], "True"),
        (["1", "1.0", 1.0], ["0", "0.0", 0], "1"),
        (["Yes", "Yes", " yes", "Yes", "YES "], ["No", "no"], "Yes"),
        (["True."], ["False."], "True."),
        (["yes", "yes", "Y"], ["no", "N", "0"], "yes"),
        (["Fraud"], ["None"], "Fraud"),
        ([1], [-1], "1"),
    ],
)
def test_naming_the_labels_changes_no_number(positives, negatives, shown):
    assert auc(labelled(positives, negatives)) == (pytest.approx(roc_auc_score(ACTUAL, TRUTH)), shown)


def test_renaming_the_labels_changes_no_trained_prediction(project):
    table = clean_table()
    renamed = table.assign(churn=table["churn"].map({"yes": "churn", "no": "stay"}))
    pd.testing.assert_frame_equal(
        *(quick_train(project, rows, fresh=True).table("predictions") for rows in (table, renamed))
    )


@pytest.mark.parametrize(("typed", "label"), [("Yes", "Yes"), ("NO", "No"), ("true", "Yes")])
def test_yaml_s_booleans_match_the_table_s_text(tmp_path, typed, label):
    (tmp_path / "s.yaml").write_text(f"data:\n  positive: {typed}\n", encoding="utf-8")
    positive = resolve_settings(read_settings_file(tmp_path / "s.yaml", tmp_path)).data.positive
    assert auc(labelled(["Yes"], ["No"]), positive=positive)[1] == label


def test_rows_with_no_label_are_dropped_counted_and_reported():
    table = clean_table(100)
    table["churn"] = table["churn"].str[0]
    table.loc[[3, 5, 8], "churn"] = ["", None, "NA"]
    dataset = load(table)
    assert sorted([*dataset.train.position, *dataset.test.position]) == [n for n in range(100) if n not in (3, 5, 8)]
    assert "Dropped 3" in dataset.notes[0]


def test_three_labels_need_a_positive():
    target = labelled(["left"], ["stayed", "paused"])
    with pytest.raises(InputError, match=r"3 values.*'left'.*data\.positive"):
        auc(target)
    assert auc(target, positive="left")[0] == pytest.approx(roc_auc_score(ACTUAL, TRUTH))


def test_equally_common_labels_need_a_positive():
    with pytest.raises(InputError, match="equally common"):
        auc(np.resize(["a", "b"], 300))


def test_three_positives_cannot_fill_five_folds():
    with pytest.raises(InputError, match=r"2 positives and 78 negatives.*5 folds"):
        load(clean_table(100).assign(churn=["yes"] * 3 + ["no"] * 97))


def test_series_stay_paired():
    expected = pytest.approx(roc_auc_score(ACTUAL, TRUTH))
    index = np.random.default_rng(0).permutation(300) * 4 + 3
    target, scores = pd.Series(ACTUAL, index), pd.Series(TRUTH, index)
    for paired in (scores, scores.sort_index(), TRUTH, pd.Series(TRUTH)):
        assert auc(target, paired)[0] == expected
    with pytest.raises(InputError, match="index labels"):
        auc(target, scores.set_axis(index + 1))


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (np.column_stack([1 - TRUTH, TRUTH]), r"probabilities\[:, 1\]"),
        (TRUTH[:-1], "one value for each row"),
        (np.where(np.arange(300) == 4, np.nan, TRUTH), "row 5"),
        (np.where(np.arange(300) == 4, np.inf, TRUTH), "no finite score"),
        (pd.DataFrame(np.column_stack([TRUTH, TRUTH]), columns=["m", "m"]), "duplicate names: 'm', 'm'"),
        ({1: TRUTH, "1": TRUTH}, "duplicate names"),
        ({}, "No scores"),
    ],
)
def test_unusable_scores_are_refused(scores, message):
    with pytest.raises(InputError, match=message):
        auc(ACTUAL, scores)


def test_series_that_are_shifted_against_each_other_are_refused():
    target, scores = pd.Series(ACTUAL), pd.Series(TRUTH)
    for pair in ((target[:-1], scores[1:]), (target[1:], scores[:-1])):
        with pytest.raises(InputError, match="index labels"):
            auc(*pair)
    assert auc(target[200:], pd.Series(TRUTH[200:]))[0] == pytest.approx(roc_auc_score(ACTUAL[200:], TRUTH[200:]))


def test_boolean_scores_and_polars_columns_are_accepted():
    assert auc(ACTUAL, TRUTH > 0.3)[0] == pytest.approx(roc_auc_score(ACTUAL, TRUTH > 0.3))
    assert auc(pl.Series("y", ACTUAL), pl.DataFrame({"m": TRUTH}))[0] == pytest.approx(roc_auc_score(ACTUAL, TRUTH))
