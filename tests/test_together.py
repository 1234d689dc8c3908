"""Features used together, with the headline numbers worked out again from the files."""

# ruff: noqa: F811

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import log_loss, roc_auc_score

from data.simulate import simulate_snapshots
from modeling import InputError, compare
from tests.dask_cluster import cluster  # noqa: F401
from tests.support import PAYOFF, append, clean_table, make_project, quick_train

BLEND = """
MODEL_TRAINING_DICT = {
    "logistic": {"model": LogisticRegression()},
    "boosting": {"model": HistGradientBoostingClassifier(max_iter=15), "preprocessing": "ordinal", "stop_early": True},
    "blend": {"blend_of": "all"},
    "dummy": {"model": DummyClassifier()},
}
"""


def weighted_groups(folder, **settings):
    """A blend with a derived column, judged on every row of a weighted table of households."""
    table = clean_table(450).assign(household=np.arange(450) // 3, weight=1 + np.arange(450) % 4)
    derive = "DERIVE_FEATURES = lambda table: (table['usage'] * table['calls']).to_frame('product')"
    roles = {"data.weight": "weight", "data.protected": ["plan"], "split.group": "household"}
    split = {"split.test": "cross_validation", "evaluation.bias_variance_rounds": 2}
    decision = {"decision.payoff": PAYOFF, "decision.capacity": 0.3}
    project = make_project(folder, BLEND + derive)
    return table, quick_train(project, table, roles | split | decision | settings, keep=["importance", "bias_variance"])


@pytest.fixture(scope="module")
def households(tmp_path_factory):
    return weighted_groups(tmp_path_factory.mktemp("households"))


def test_a_blend_on_weighted_groups_under_cross_validation(households):
    table, run = households
    assert run.summary["status"] == "complete"
    board = run.leaderboard.set_index("model")
    for model in board.index:
        rows = run.table("predictions", model).merge(table, on=["customer_id", "weight"])
        left, weights = rows["churn"] == "yes", rows["weight"]
        assert len(rows) == 450
        assert board.at[model, "log_loss"] == approx(log_loss(left, rows["1_prob"], sample_weight=weights))
        assert board.at[model, "roc_auc"] == approx(roc_auc_score(left, rows["1_prob"], sample_weight=weights))
        assert np.average(rows["act"], weights=weights) <= 0.3
        if model == run.summary["recommended"]:
            earned = rows["act"] * np.where(left, 41, -9)
            assert run.summary["decision"]["profit"] == approx(np.average(earned, weights=weights))
    assert board.at["dummy", "roc_auc"] == 0.5 < 0.7 < board.at["blend", "roc_auc"]


def test_a_cluster_gives_the_same_files(households, cluster, tmp_path):
    _, local = households
    _, remote = weighted_groups(tmp_path / "remote", dask_scheduler=cluster[0])
    assert remote.summary["status"] == "complete"
    for path in local.folder.rglob("*.csv"):
        assert path.read_bytes() == (remote.folder / path.relative_to(local.folder)).read_bytes(), path


@pytest.fixture(scope="module")
def refitted_panel(tmp_path_factory):
    panel = simulate_snapshots(150, months=24)
    project = make_project(tmp_path_factory.mktemp("panel"), BLEND)
    append(project / "modeling" / "config.py", "DERIVE_FEATURES = lambda t: (t['activity'] ** 2).to_frame('squared')")
    split = {"time": "month", "group": "customer_id", "gap": "6 months", "test_from": "2023-09-01", "folds": 2}
    return panel, quick_train(project, panel, {"split": split, "refit": True})


@pytest.mark.filterwarnings("ignore:The test holds only", "ignore:No row is marked")
def test_reasons_explain_the_refitted_blend(refitted_panel):
    panel, run = refitted_panel
    rows = panel.tail(3)
    scores = run.predict(rows, model="blend")["1_prob"]
    effects = run.explain(rows, model="blend")
    assert "squared" not in effects
    assert effects.sum(axis=1).to_numpy() == approx(scores.to_numpy())
    judged = run.table("predictions", "blend").set_index("row")["1_prob"][rows.index]
    assert judged.to_numpy() != approx(scores.to_numpy(), abs=1e-4)


def test_a_refit_is_not_compared_on_the_rows_of_the_gap(refitted_panel):
    panel, run = refitted_panel
    in_gap = panel[pd.to_datetime(panel["month"]).between("2023-04-01", "2023-08-01")]
    assert len(in_gap) == run.summary["data"]["gap_rows"]
    with pytest.raises(InputError, match="Every row of this table is one that a run was fitted on"):
        compare(run.folder, run.folder, in_gap)
