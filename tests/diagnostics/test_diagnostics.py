import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from mlxtend.evaluate import bias_variance_decomp, lift_score
from pytest import approx
from scipy import stats
from sklearn import metrics
from sklearn.tree import DecisionTreeClassifier

from modeling import InputError, evaluate
from modeling.comparison import COMPARISONS
from modeling.diagnostics import BUILT_IN, bias_variance
from modeling.files import jsonable
from modeling.stats.bootstrap import Bootstrap, percentile_interval
from modeling.stats.sampling import Sampling
from tests.support import PAYOFF, only, scored

ACTUAL, TRUTH = scored(400)
SETTINGS = {"evaluation.resamples": 50, "decision.payoff": PAYOFF, "jobs": 1}
COLUMNS = pd.DataFrame({"kind": np.resize(["a", "b", "c"], 400), "age": np.arange(400) % 37})
AWKWARD = {
    "constant": np.full(400, 0.3),
    "tied": TRUTH.round(1),
    "perfect": ACTUAL.astype(float),
    "inverted": 1 - TRUTH,
    "sure and wrong": 1.0 - ACTUAL,
    "margins": 20 * TRUTH - 7,
}


@pytest.fixture(scope="module")
def awkward():
    return evaluate(ACTUAL, AWKWARD, columns=COLUMNS, settings=SETTINGS)


def done(part):
    assert "failed" not in part["diagnostics"].values(), part["reasons"]
    return [name for name, status in part["diagnostics"].items() if status == "done"]


def assert_nothing_clipped(figure):
    renderer = figure.canvas.get_renderer()
    figure.draw(renderer)
    (ax,) = figure.axes
    drawn = [*figure.texts, *ax.texts, *(text for legend in figure.legends for text in legend.texts)]
    for axis, place in ((ax.xaxis, 0), (ax.yaxis, 1)) if ax.axison else ():
        low, high = sorted(axis.get_view_interval())
        drawn += [axis.label, *(label for label in axis.get_ticklabels() if low <= label.get_position()[place] <= high)]
    for text in drawn:
        box = text.get_window_extent(renderer)
        assert not text.get_text() or (figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1)), text


@pytest.mark.parametrize("model", [*AWKWARD, "comparison"])
def test_every_diagnostic_copes_with_awkward_scores(awkward, model):
    part = awkward.summary["comparison"] if model == "comparison" else awkward.summary["models"][model]
    assert list(part["diagnostics"]) == [item.name for item in (COMPARISONS if model == "comparison" else BUILT_IN)]
    assert all(part["reasons"][name] for name, status in part["diagnostics"].items() if status == "skipped")
    for name in done(part):
        assert not np.isinf(awkward.table(name, model).select_dtypes("number").astype(float)).any().any(), name
        assert_nothing_clipped(awkward.figure(name, model))
    assert jsonable(awkward.summary) == awkward.summary


def test_row_order_changes_no_point_estimate(awkward):
    order = np.random.default_rng(1).permutation(400)
    shuffled = {name: scores[order] for name, scores in AWKWARD.items()}
    again = evaluate(ACTUAL[order], shuffled, columns=COLUMNS.iloc[order].reset_index(drop=True), settings=SETTINGS)
    for model in AWKWARD:
        for name in done(awkward.summary["models"][model]):
            tables = [result.table(name, model) for result in (awkward, again)]
            if name == "resampling":
                tables = [table[table["kind"] == "shard"] for table in tables]
            points = [column for column in tables[0] if not column.endswith(("low", "high", "error", "note"))]
            pd.testing.assert_frame_equal(tables[0][points], tables[1][points], obj=f"{model} {name}")


def test_scores_outside_0_to_1_get_the_ranking_diagnostics(awkward):
    model = awkward.summary["models"]["margins"]
    assert {"roc", "gains", "ks", "concordance", "profit", "segments"} <= set(done(model))
    assert all("not probabilities" in model["reasons"][name] for name in ("calibration", "decision_curve"))
    table = awkward.table("metrics", "margins").set_index("metric")
    assert table["value"].dropna().to_dict() == approx(
        {
            "roc_auc": metrics.roc_auc_score(ACTUAL, TRUTH),
            "average_precision": metrics.average_precision_score(ACTUAL, TRUTH),
        }
    )
    assert "not probabilities" in table["note"]["log_loss"]
    with pytest.raises(InputError, match="not probabilities"):
        awkward.table("calibration", "margins")


def test_what_is_undefined_is_blank_with_a_reason(awkward):
    precision = awkward.table("metrics", "constant").set_index("metric").loc["precision"]
    assert precision[["value", "low", "high"]].isna().all()
    assert "no row scores 0.5" in precision["note"]
    fixed = awkward.table("confusion_matrix", "constant").iloc[0]
    assert np.isnan(fixed["lift"])
    assert "no row is flagged" in fixed["note"]
    assert len(awkward.table("distribution", "constant")) == 1
    assert awkward.table("ks", "inverted")["inverted"].all()


def test_identical_models_do_not_differ():
    result = evaluate(ACTUAL, {"a": TRUTH, "b": TRUTH}, settings=SETTINGS)
    assert (result.pairwise["p_value"] == 1).all()
    assert result.table("mcnemar")["p_value"][0] == result.table("delong")["p_value"][0] == 1
    assert np.isnan(result.table("cochrans_q")["q"][0])
    assert "undefined" in result.table("cochrans_q")["note"][0]


def test_a_tie_is_crossed_in_a_straight_line():
    assert evaluate([1, 1, 0, 0], [0.5] * 4).table("gains").set_index("share")["gain"][0.5] == 0.5


def test_curves_match_libraries_and_plain_loops(awkward):
    scores = AWKWARD["tied"]
    table = {name: awkward.table(name, "tied") for name in done(awkward.summary["models"]["tied"])}
    fpr, tpr, _ = metrics.roc_curve(ACTUAL, scores, drop_intermediate=False)
    assert (list(table["roc"]["fpr"]), list(table["roc"]["tpr"])) == (approx(fpr), approx(tpr))
    assert list(table["precision_recall"]["precision"]) == approx(
        metrics.precision_recall_curve(ACTUAL, scores)[0][-2::-1]
    )
    assert table["precision_recall"]["average_precision"][0] == approx(metrics.average_precision_score(ACTUAL, scores))
    ks = stats.ks_2samp(scores[ACTUAL == 1], scores[ACTUAL == 0])
    assert list(table["ks"].iloc[0][["statistic", "p_value"]]) == approx([ks.statistic, ks.pvalue])
    assert table["confusion_matrix"]["lift"][0] == approx(lift_score(ACTUAL, (scores >= 0.5).astype(int)))
    assert list(table["distribution"][["positives", "rows"]].sum()) == [ACTUAL.sum(), 400]
    for row in table["cutoffs"].itertuples():
        flagged = scores >= row.cutoff
        assert [row.share, row.f1, row.fnr] == approx(
            [flagged.mean(), metrics.f1_score(ACTUAL, flagged), 1 - flagged[ACTUAL == 1].mean()]
        )
    for row in table["profit"][1:].itertuples():
        assert row.profit == approx(np.mean((scores >= row.cutoff) * np.where(ACTUAL, 41, -9)))
    for row in table["decision_curve"].itertuples():
        worth = np.where(ACTUAL, 1, -row.cutoff / (1 - row.cutoff))
        assert [row.net_benefit, row.act_on_all] == approx([np.mean((scores >= row.cutoff) * worth), worth.mean()])


def test_probability_lift_follows_its_definition():
    bins = pd.DataFrame({"actual": ACTUAL, "score": TRUTH}).groupby(pd.qcut(TRUTH, 10), observed=True).mean()
    expected = (ACTUAL.mean() - bins["actual"]).abs().sum() / (bins["score"] - bins["actual"]).abs().sum()
    assert evaluate(ACTUAL, TRUTH, settings=SETTINGS).table("probability_lift")["probability_lift"][0] == approx(
        expected
    )


def test_bands_and_paired_differences_come_from_the_shared_resamples():
    rival = TRUTH.round(1)
    payoff = {**PAYOFF, "false_negative": -3, "true_negative": 1}
    result = evaluate(ACTUAL, {"a": TRUTH, "b": rival}, settings=SETTINGS | {"decision.payoff": payoff})
    resamples = [
        np.repeat(np.arange(400), weights) for weights in Bootstrap(Sampling(400), 50, 0).apply(lambda batch: batch)
    ]

    def interval(statistic):
        return approx([float(end) for end in percentile_interval(np.array([statistic(rows) for rows in resamples]))])

    def difference(rows):
        return metrics.roc_auc_score(ACTUAL[rows], TRUTH[rows]) - metrics.roc_auc_score(ACTUAL[rows], rival[rows])

    pair = result.pairwise.set_index("metric").loc["roc_auc"]
    assert list(pair[["model_a", "model_b"]]) == ["a", "b"]
    assert list(pair[["low", "high"]]) == interval(difference)
    t = abs(pair["difference"]) / np.std([difference(rows) for rows in resamples], ddof=1)
    assert pair["p_value"] == approx(2 * stats.t.sf(t, ACTUAL.sum() - 1))
    step = result.table("profit", "a").iloc[90]
    earned = np.where(step["cutoff"] <= TRUTH, np.where(ACTUAL, 41, -9), np.where(ACTUAL, -3, 1))
    assert list(step[["low", "high"]]) == interval(lambda rows: earned[rows].mean())
    step = result.table("precision_recall", "a").iloc[90]
    assert list(step[["low", "high"]]) == interval(lambda rows: ACTUAL[rows][TRUTH[rows] >= step["cutoff"]].mean())


@pytest.mark.parametrize("name", ["metrics", "segments", "profit", "calibration", "delong", "pairwise"])
def test_copies_within_a_group_narrow_no_interval(name):
    rows = COLUMNS[["kind"]].assign(actual=ACTUAL, a=TRUTH, b=TRUTH.round(1), person=[f"p{n}" for n in range(400)])

    def width(table, **more):
        settings = SETTINGS | only(name) | {"data.segments": ["kind"]} | more
        result = evaluate(table["actual"], table[["a", "b"]], columns=table[["kind", "person"]], settings=settings)
        found = result.table(name, "comparison" if name in ("delong", "pairwise") else "a")
        return (found["high"] - found["low"]).mean()

    # Taken as independent, four copies would halve the width.
    assert width(pd.concat([rows] * 4, ignore_index=True), **{"split.group": "person"}) == approx(width(rows), rel=0.15)


def test_a_model_is_called_better_only_after_the_correction_for_many_pairs():
    rng = np.random.default_rng(0)
    rivals = {f"noisy_{n}": np.clip(TRUTH + rng.normal(0, 0.03 * n, 400), 0.01, 0.99) for n in range(6)}
    pairs = evaluate(ACTUAL, rivals, settings=only("pairwise")).pairwise
    assert ((pairs["p_value"] < 0.05) & (pairs["p_holm"] >= 0.05)).any()
    assert list(pairs["better"].fillna("") != "") == list(pairs["p_holm"] < 0.05)


def test_long_curves_are_thinned_but_keep_their_optimum():
    actual, truth = scored(30_000)
    result = evaluate(actual, truth, settings=only("roc", "profit", "cutoffs", "ks") | SETTINGS)
    assert all(500 < len(result.table(name)) <= 1000 for name in ("roc", "profit", "cutoffs", "ks"))
    fpr, tpr, _ = metrics.roc_curve(actual, truth)
    assert result.table("cutoffs")["youden_j"].max() == approx((tpr - fpr).max(), abs=1e-12)
    best = np.cumsum(np.where(actual, 41, -9)[np.argsort(-truth)]).max() / 30_000
    assert result.table("profit")["profit"].max() == approx(best, abs=1e-12)


def test_segments_pool_rare_levels_keep_gaps_and_survive_one_class():
    kind = pd.Series(np.resize(["a", "b"], 400), dtype=object)
    kind[np.flatnonzero(ACTUAL == 0)[:30]] = "loyal"
    kind[388:], kind[370:388] = ["rare", "rarer"] * 6, None
    own = ("1_prob", lambda actual, scores: metrics.roc_auc_score(actual, scores), "own_auc")
    result = evaluate(ACTUAL, TRUTH, columns=COLUMNS.assign(kind=kind), metrics=[own], settings=SETTINGS)
    table = result.table("segments").set_index(["column", "segment", "metric"]).sort_index()
    assert set(table.loc["kind"].index.get_level_values(0)) == {"a", "b", "loyal", "(other)", "(missing)"}
    assert table.loc["age"].xs("roc_auc", level=1)["rows"].agg(["count", "sum"]).tolist() == [4, 400]
    rows = kind == "a"
    for metric, expected in {
        "roc_auc": metrics.roc_auc_score(ACTUAL[rows], TRUTH[rows]),
        "observed_rate": ACTUAL[rows].mean(),
        "predicted_rate": TRUTH[rows].mean(),
    }.items():
        found = table.loc["kind", "a", metric]
        assert found["low"] < found["value"] == approx(expected)
    assert table.loc["kind", "a", "own_auc"]["value"] == approx(table.loc["kind", "a", "roc_auc"]["value"])
    assert table.loc["kind", "a", "own_auc"][["low", "high"]].notna().all()
    for metric in ("roc_auc", "own_auc"):
        blank = table.loc["kind", "loyal", metric]
        assert np.isnan(blank["value"])
        assert blank["thin"]
        assert "one class" in blank["note"]


def test_bias_and_variance_match_mlxtend():
    rng = np.random.default_rng(0)
    features = np.column_stack([TRUTH, rng.normal(size=400)])
    parts = features[:300], ACTUAL[:300], features[300:], ACTUAL[300:]
    seen = []

    class Recorder(DecisionTreeClassifier):
        def predict(self, X):
            seen.append(self.predict_proba(X)[:, 1])
            return seen[-1] if loss == "mse" else seen[-1] >= 0.5

    for position, loss in enumerate(("0-1_loss", "mse")):
        seen.clear()
        expected = bias_variance_decomp(
            Recorder(max_depth=4, random_state=0), *parts, loss=loss, num_rounds=10, random_seed=0
        )
        found = bias_variance.split_losses(np.array(seen), parts[3], 0.5)
        assert list(found.iloc[position][["expected_loss", "bias", "variance"]]) == approx(expected)


def test_users_text_stays_text_in_figures():
    names = ["$10_to_$20", "_other", "a very long name for a model, " * 3]
    columns = pd.DataFrame({r"$\frac{x}$ " + "wide " * 12: np.resize(names, 400)})
    target = pd.Series(np.where(ACTUAL, "$yes^$", "_no"), name="Did the $_customer_$ leave us in the last quarter")
    result = evaluate(
        target, dict.fromkeys(names, TRUTH), columns=columns, settings=SETTINGS | {"decision.currency": "$"}
    )
    for model, part in ((names[0], result.summary["models"][names[0]]), ("comparison", result.summary["comparison"])):
        for name in done(part):
            assert_nothing_clipped(result.figure(name, model))
    figure = result.figure("roc", "comparison")
    figure.savefig(io.BytesIO())
    assert set(names[:2]) <= {text.get_text().lstrip("\u200b") for text in figure.legends[0].findobj(Text)}
