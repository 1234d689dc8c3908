"""CV_SCORER tunes by the very figure that models are then compared by."""

import pytest
from sklearn.metrics import average_precision_score, f1_score

from tests.support import append, quick_train


def test_a_scorer_of_classes_uses_the_run_s_cutoff(project):
    append(project / "modeling" / "config.py", 'CV_SCORER = "f1"')
    result = quick_train(project, settings={"decision.cutoff": 0.15}, models=["logistic"])
    rows, cv_score = result.table("out_of_fold"), result.leaderboard["cv_score"][0]
    assert cv_score == pytest.approx(f1_score(rows["actual"], rows["1_prob"] >= 0.15), abs=0.005)
    assert cv_score == pytest.approx(result.table("metrics").set_index("metric")["cv_value"]["f1"])


def test_a_scorer_of_the_negative_class_is_not_inverted(project):
    scorer = 'metrics.make_scorer(metrics.average_precision_score, response_method="predict_proba", pos_label=0)'
    append(project / "modeling" / "config.py", f"CV_SCORER = {scorer}")
    result = quick_train(project)
    rows, metric = result.table("predictions"), result.summary["standing"]["metric"]
    assert result.leaderboard[metric][0] == pytest.approx(average_precision_score(1 - rows["actual"], rows["0_prob"]))
    assert result.summary["standing"]["beats"] == ["heuristic", "dummy"]
