"""Rows that stand for more, or fewer, than themselves."""

import joblib
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from helpers.heuristic import HeuristicClassifier
from modeling import InputError, evaluate, evaluate_run
from modeling.stats.sampling import Sampling
from tests.support import PAYOFF, append, clean_table, codes, load, message, only, quick_train, scored, shared_file

ACTUAL, TRUTH = scored(400)
SCORES = {"fine": TRUTH, "tied": TRUTH.round(1)}
COUNTS = np.random.default_rng(0).integers(0, 5, 400)
COLUMNS = pd.DataFrame({"kind": np.resize(["a", "b", "c"], 400), "age": np.arange(400) % 37})
SETTINGS = {"evaluation.resamples": 50, "decision": {"payoff": PAYOFF, "capacity": 0.33}, "jobs": 1}


def weighted(weights, scores=SCORES, settings=SETTINGS, **options):
    return evaluate(
        ACTUAL, scores, columns=COLUMNS.assign(w=weights), settings=settings | {"data.weight": "w"}, **options
    )


def done(result, model):
    part = result.summary["comparison"] if model == "comparison" else result.summary["models"][model]
    assert "failed" not in part["diagnostics"].values(), part["reasons"]
    return [name for name, status in part["diagnostics"].items() if status == "done"]


def down_sampled(rows, seed=0):
    """A table with all of its positives and a quarter of its negatives, and its true rate."""
    table = clean_table(rows, seed)
    return table[(table["churn"] == "yes") | (table.index % 4 == 0)], (table["churn"] == "yes").mean()


def test_the_published_weighted_auc():
    table = pd.read_csv(shared_file("reference", "nhanes_obesity.csv"))
    target, score, weight = (
        next(name for name in table if word in name.lower()) for word in ("obese", "score", "weight")
    )
    for settings, expected in (({"data.weight": weight}, approx(0.5967987, abs=5e-8)), ({}, approx(0.6242, abs=5e-5))):
        result = evaluate(table[target], table[score], columns=table[[weight]], settings=only() | settings)
        assert result.leaderboard["roc_auc"][0] == expected


def test_whole_number_weights_give_the_point_estimates_of_repeated_rows():
    rows = np.repeat(np.arange(400), COUNTS)
    copies = {name: scores[rows] for name, scores in SCORES.items()}
    repeated = evaluate(ACTUAL[rows], copies, columns=COLUMNS.iloc[rows].reset_index(drop=True), settings=SETTINGS)
    result = weighted(COUNTS)
    # These tell how sure a figure is, or come from dealing the rows into folds, and so count real rows.
    of_evidence = ("low", "high", "error", "note", "p_value", "p_holm", "thin", "better", "z")
    for model in (*SCORES, "comparison"):
        for name in set(done(result, model)) - {"resampling"}:
            ours, theirs = (side.table(name, model) for side in (result, repeated))
            if name == "confusion_matrix":
                assert list(ours["cutoff"][:2]) == list(theirs["cutoff"][:2])
                ours, theirs = ours[:1], theirs[:1]
            if name == "segments":
                # The other metrics, and the positives that are missed, follow the cross-fitted decision.
                of_scores = "log_loss|brier_score|roc_auc|average_precision|observed_rate|predicted_rate"
                ours, theirs = (side[side["metric"].str.fullmatch(of_scores)] for side in (ours, theirs))
                ours = ours.drop(columns="missed")
            points = [column for column in ours if not column.endswith(of_evidence)]
            pd.testing.assert_frame_equal(ours[points], theirs[points], check_dtype=False, obj=f"{model} {name}")
    ours, theirs = (pd.DataFrame(side.summary["decision"]["alternatives"][:3]) for side in (result, repeated))
    pd.testing.assert_frame_equal(*(side[["share", "count", "positives", "profit"]] for side in (ours, theirs)))


def test_the_scale_of_the_weights_changes_nothing():
    weights = np.random.default_rng(1).lognormal(size=400)
    small, large = weighted(weights / 7), weighted(weights * 1000)
    assert small.verdict == large.verdict
    for name in ("metrics", "roc", "profit", "decision_curve"):
        pd.testing.assert_frame_equal(small.table(name), large.table(name))
    pd.testing.assert_frame_equal(small.pairwise, large.pairwise)
    np.testing.assert_allclose(*(side.table("calibration")[["low", "slope_low"]] for side in (small, large)))
    reasons = small.summary["comparison"]["reasons"]
    assert "weights" in reasons["mcnemar"] and "weights" in reasons["cochrans_q"]
    assert small.table("ks")["p_value"].isna().all()


def test_a_user_s_metric_gets_the_weights_or_is_blank():
    own = [
        ("1_prob", lambda y, p, sample_weight=None: np.average(abs(y - p), weights=sample_weight), "takes"),
        ("1_prob", lambda y, p: abs(y - p).mean(), "lacks"),
        ("1_prob", lambda y, p, **ignored: abs(y - p).mean(), "swallows"),
    ]
    table = weighted(COUNTS, TRUTH, only(), metrics=own).table("metrics").set_index("metric")
    assert table["low"]["takes"] < table["value"]["takes"] == approx(np.average(abs(ACTUAL - TRUTH), weights=COUNTS))
    assert table["value"][["lacks", "swallows"]].isna().all()
    assert set(table["note"][["lacks", "swallows"]]) == {
        "the rows have weights, and its function takes no sample_weight"
    }


@pytest.mark.parametrize(
    ("weights", "text"),
    [
        (np.where(np.arange(400) == 4, np.nan, 1), r"'w' is missing in 1 rows \(data rows '5'\)"),
        (np.r_[-1, np.nan, np.ones(398)], "missing in 1 rows .* and negative in 1 rows"),
        (np.zeros(400), "0 in every row"),
        (np.resize(["heavy", "light"], 400), "holds text"),
    ],
)
def test_unusable_weights_are_refused(weights, text):
    with pytest.raises(InputError, match=text):
        weighted(weights)


def test_a_fit_its_cv_score_and_its_capacity_are_weighted(project):
    table = clean_table().assign(w=lambda rows: np.where(rows["usage"] > 0, 6.0, 0.5))
    models = {"logistic": {"model": LogisticRegression()}, "bayes": {"model": KNeighborsClassifier(40)}}
    result = quick_train(project, table, {"data.weight": "w", "decision.capacity": 0.2}, models=models, folds=5)
    assert result.summary["data"]["excluded"]["w"] == "the weight"
    dataset, pipeline = load(table, data__weight="w"), joblib.load(result.folder / "logistic" / "model.joblib")
    train = dataset.train
    peer = LogisticRegression().fit(
        pipeline[0].transform(train.features), train.actual, train.weights / train.weights.mean()
    )
    np.testing.assert_allclose(pipeline[-1].coef_, peer.coef_, atol=1e-4)
    scores = result.table("out_of_fold", "logistic")["1_prob"].to_numpy()
    by_fold = [
        metrics.log_loss(train.actual[at], scores[at], sample_weight=train.weights[at])
        for at in (fold.held_out for fold in dataset.folds)
    ]
    assert result.summary["models"]["logistic"]["cv_score"] == approx(-np.mean(by_fold))
    test = result.table("predictions").assign(w=dataset.test.weights).sort_values("1_prob", ascending=False)
    within = test["w"].cumsum() / test["w"].sum()
    assert result.summary["decision"]["share"] == approx(within[within <= 0.2].max())
    assert "bayes takes no sample_weight" in message(result, "unweighted")


def test_base_rate_undoes_down_sampling_even_for_a_model_that_takes_no_weights(project):
    table, rate = down_sampled(5000)
    models = {"logistic": {"model": LogisticRegression()}, "neighbours": {"model": KNeighborsClassifier(60)}}
    result = quick_train(project, table, {"data.base_rate": rate, "decision.payoff": PAYOFF}, models=models)
    everyone = clean_table(4000, seed=1)
    assert (table["churn"] == "yes").mean() > 2 * rate
    for name in models:
        assert result.predict(everyone, model=name)["1_prob"].mean() == approx(rate, abs=0.025)
    assert "unweighted" not in codes(result)
    acted = result.predict(everyone)["act"]
    earned = (acted * np.where(everyone["churn"] == "yes", 41, -9)).mean()
    assert result.summary["decision"]["low"] < earned < result.summary["decision"]["high"]
    assert result.summary["decision"]["share"] == approx(acted.mean(), abs=0.06)
    later = evaluate_run(result.folder, everyone, settings=only())
    assert not later.summary["data"]["weighted"]
    assert "drift" not in codes(later)


def test_a_scorer_that_would_ignore_the_weights_is_refused(project):
    append(project / "modeling" / "config.py", "CV_SCORER = lambda model, X, y: model.score(X, y)")
    with pytest.raises(InputError, match=r"CV_SCORER .* would ignore them"):
        quick_train(project, settings={"data.base_rate": 0.1}, models={"bayes": {"model": GaussianNB()}})
    assert not list((project / "diagnostics").iterdir())


def test_the_heuristic_learns_from_weights_as_from_repeated_rows():
    features = load(clean_table(500)).train.features
    rows = np.repeat(np.arange(400), COUNTS)
    kept = COUNTS > 0
    for column in (None, "plan"):
        by_weight = HeuristicClassifier(column).fit(features[kept], ACTUAL[kept], COUNTS[kept])
        by_copies = HeuristicClassifier(column).fit(features.iloc[rows], ACTUAL[rows])
        assert (by_weight.describe(), list(by_weight.rates_)) == (by_copies.describe(), approx(by_copies.rates_))


def test_unequal_weights_count_as_fewer_units():
    # Kish: (1 + 1 + 1 + 1 + 2 + 2 + 4)² / (4 + 8 + 16), and for groups of weight 4, 4 and 4, three.
    weights = np.array([1.0, 1, 1, 1, 2, 2, 4])
    assert Sampling(7, weights).effective_units == pytest.approx(144 / 28)
    assert Sampling(7, weights, np.array([0, 0, 0, 0, 1, 1, 2])).effective_units == pytest.approx(3)
    assert Sampling(7, weights**4).shortage == "a few rows outweigh all the others"
