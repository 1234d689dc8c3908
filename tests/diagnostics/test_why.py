"""Effects, coefficients, bands, fairness and segments, each against a library or a plain version."""

import joblib
import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate
from pytest import approx
from scipy import stats
from scipy.special import logit
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LogisticRegression

import modeling
from modeling import InputError, evaluate
from modeling.comparison.who_is_listed import who_is_on_the_list
from modeling.dataset.load import Holdout
from modeling.dataset.representatives import representatives
from modeling.diagnostics import segments
from modeling.diagnostics.common.definition import Diagnostic
from modeling.diagnostics.common.make_case import case_of_scores
from modeling.diagnostics.common.running import ModelEvaluation, run_diagnostics
from modeling.diagnostics.common.setup import EvaluationSetup
from modeling.evaluation import run_omnibus_model_evaluation
from modeling.project.resolve import resolve_settings
from modeling.stats.sampling import Sampling
from modeling.stats.shares import gap_between, share_of
from modeling.training.external import external_samples
from modeling.training.metric_list import check_metrics
from tests.diagnostics.test_diagnostics import assert_nothing_clipped
from tests.support import PAYOFF, clean_table, codes, fold_fits, load, make_project, only, quick_train, scored

# Scoring warns of drift and of the doubts that so small a run raises.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NEW = ("effects", "coefficients", "bands", "fairness", "segments")
SETTINGS = {"data.protected": ["sex", "age"], "decision.payoff": PAYOFF}


def people(rows=1200, seed=0):
    rng = np.random.default_rng(seed + 100)
    table = clean_table(rows, seed)
    table.loc[::9, "calls"] = np.nan
    return table.assign(
        sex=rng.choice(["f", "m"], rows, p=[0.4, 0.6]),
        age=rng.integers(18, 80, rows),
        joined=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), unit="D"),
    )


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return make_project(tmp_path_factory.mktemp("why"))


@pytest.fixture(scope="module")
def run(project):
    return quick_train(project, people(), SETTINGS, keep=NEW)


def case_of(actual, scores, columns, given):
    settings = resolve_settings(given)
    schema, rows, _ = external_samples((columns, actual), None, settings)
    auc = check_metrics([("1_prob", metrics.roc_auc_score, "roc_auc")])
    return case_of_scores(EvaluationSetup.of(schema, Holdout(rows), settings, auc, None), "model", scores)


def later(run, project, table, output, **settings):
    return modeling.evaluate_run(run.folder, table, settings=settings, project=project, output=output)


def test_an_effect_is_the_mean_score_with_that_value_in_every_row(project):
    table = people(500)
    run, dataset = quick_train(project, table, SETTINGS, ["effects"]), load(table, **SETTINGS, split__folds=3)
    train, effects = table.iloc[dataset.train.position], run.table("effects", "logistic")
    assert set(effects["column"][:7]) == {"usage", "calls"}
    assert set(effects["column"]) == {"usage", "calls", "value", "plan", "joined"}
    fits = fold_fits(joblib.load(run.folder / "logistic" / "model.joblib"), dataset)
    for row in effects.groupby("column").tail(2).itertuples():
        changed = table.assign(**{row.column: np.nan if row.value == "(missing)" else row.value})
        features = dataset.make_features(dataset.schema.read(changed, dataset.settings.data, labelled=False)[0].values)
        scores = [fit.predict_proba(features.iloc[rows.position])[:, 1] for fit, rows in fits]
        assert row.effect == approx(np.concatenate(scores).mean())
    by_plan = effects[effects["column"] == "plan"].set_index("value")
    assert by_plan["observed"].to_dict() == approx((train["churn"] == "yes").groupby(train["plan"]).mean().to_dict())
    assert run.table("effects", "dummy")["effect"].std() == approx(0)


def test_an_outside_models_effects_match_scikit_learn(tmp_path):
    table = clean_table(400)
    features = table[["usage", "calls", "value"]].assign(plan=table["plan"].astype("category"))
    model = HistGradientBoostingClassifier(max_iter=15).fit(features, table["churn"])
    run_omnibus_model_evaluation(model, features, table["churn"], tmp_path / "m", settings=only("effects"))
    usage = pd.read_csv(tmp_path / "m" / "effects.csv").query("column == 'usage'")
    grid = {"usage": usage["value"].astype(float).to_numpy()}
    expected = partial_dependence(model, features, ["usage"], custom_values=grid, method="brute")
    assert list(usage["effect"]) == approx(expected["average"][0])


def test_nested_folds_and_a_category_that_one_of_them_never_met(project):
    table = clean_table(300)
    table.loc[0, "plan"] = "Once"
    result = quick_train(project, table, {"split.test": "cross_validation"}, keep=NEW)
    effects = result.table("effects", "logistic")
    assert effects.groupby("column")["rows"].sum().to_dict() == {"calls": 300, "plan": 299, "usage": 300, "value": 300}
    assert effects["effect"].notna().all()
    assert effects.query("column == 'usage'")["effect"].is_monotonic_decreasing
    assert result.table("bands", "logistic")["rows"].sum() == 300


def test_coefficients_give_the_models_own_log_odds(project):
    table = clean_table(400)
    result = quick_train(project, table, keep=["coefficients"])
    terms = result.table("coefficients", "logistic").fillna({"level": ""})
    found = terms.set_index(["column", "level"])["coefficient"]
    by_hand = found["(intercept)", ""] + table["plan"].map(found["plan"])
    by_hand += sum(found[name, ""] * table[name] for name in ("usage", "calls", "value"))
    assert list(by_hand) == approx(list(logit(result.predict(table, model="logistic")["1_prob"])))
    assert "linear" in result.summary["models"]["heuristic"]["reasons"]["coefficients"]


def test_an_outside_models_coefficients_are_for_the_positive_label(tmp_path):
    table = clean_table(300)
    features = table[["usage", "calls"]]
    model = LogisticRegression().fit(features, table["churn"])
    settings = only("coefficients")
    run_omnibus_model_evaluation(model, features, table["churn"], tmp_path / "m", positive="no", settings=settings)
    found = pd.read_csv(tmp_path / "m" / "coefficients.csv").set_index("column")["coefficient"]
    assert list(found[["usage", "calls", "(intercept)"]]) == approx([*-model.coef_[0], *-model.intercept_])


def test_bands_count_the_rows_between_edges_from_training(run):
    bands, rows = run.table("bands", "logistic"), run.table("predictions", "logistic")
    trained = run.table("out_of_fold", "logistic")["1_prob"]
    assert [(trained >= edge).mean() for edge in bands["from_score"]] == approx(np.arange(1, 11) / 10, abs=0.02)
    assert set(bands["edges_from"]) == {"training rows"}
    for band in bands.itertuples():
        above = rows[rows["1_prob"] >= band.from_score]
        own = above if band.band == 1 else above[above["1_prob"] < band.to_score]
        assert [band.rows, band.rate, band.predicted] == approx([len(own), own["actual"].mean(), own["1_prob"].mean()])
        assert band.gain == approx(above["actual"].sum() / rows["actual"].sum())
        assert band.lift == approx(above["actual"].mean() / rows["actual"].mean())
    assert bands["gini"][0] == approx(2 * metrics.roc_auc_score(rows["actual"], rows["1_prob"]) - 1)
    assert bands["ks"][0] == approx(stats.ks_2samp(*(own for _, own in rows.groupby("actual")["1_prob"])).statistic)
    assert [len(run.table("bands", name)) for name in ("heuristic", "dummy")] == [2, 1]


def test_a_later_check_keeps_the_bands_and_may_lack_a_protected_column(run, project, tmp_path):
    table = people(600, seed=1).drop(columns="age").query("usage < 0")
    result = later(run, project, table, tmp_path / "later")
    bands = result.table("bands", "logistic")
    assert list(bands["from_score"][:-1]) == list(run.table("bands", "logistic")["from_score"][:-1])
    assert bands["rows"].iloc[-1] < bands["rows"].iloc[0]
    assert set(result.table("fairness", "logistic")["column"]) == {"sex"}
    assert result.table("effects", "logistic")["effect"].notna().all()


def test_protected_columns_are_no_features_unless_kept(run, project):
    def used(result):
        return set(pd.read_csv(result.folder / "columns.csv").query("used")["column"])

    assert not {"sex", "age"} & used(run)
    assert len(run.predict(people().drop(columns=["sex", "age"]))) == 1200
    assert {"sex", "age"} & used(
        quick_train(project, people(300), SETTINGS | {"data.keep": ["age"]}, models=["logistic"])
    ) == {"age"}
    for name, message in (("churn", "protected column"), ("gender", "data.protected")):
        with pytest.raises(InputError, match=message):
            quick_train(project, people(300), {"data.protected": [name]}, models=["logistic"])


def test_fairness_and_segments_match_fairlearn_under_the_decision(project):
    run = quick_train(project, people(), SETTINGS, keep=["fairness", "segments"], folds=10)
    rows, trained = run.table("predictions", "logistic"), run.table("out_of_fold", "logistic")
    trained["act"] = (trained["1_prob"] >= run.summary["decision"]["cutoff"]).astype(int)
    assert (rows["act"] != rows["predicted_class"]).any()
    measures = {
        "act_rate": selection_rate,
        "tpr": true_positive_rate,
        "fpr": false_positive_rate,
        "precision": metrics.precision_score,
    }

    def by(column, rows):
        groups = people()[column].to_numpy()[rows["row"]]
        return MetricFrame(
            metrics=measures, y_true=rows["actual"], y_pred=rows["act"], sensitive_features=groups
        ).by_group

    fairness, by_sex, by_plan = run.table("fairness", "logistic"), by("sex", rows), by("plan", trained)
    assert fairness.query("column == 'age'")["group"].nunique() == 4
    for row in fairness.query("column == 'sex'").itertuples():
        own, largest = by_sex[row.measure][[row.group, "m"]]
        assert [row.value, row.gap, row.ratio] == approx([own, own - largest, own / largest])
    found = run.table("segments", "logistic").query("column == 'plan'").pivot_table("value", "segment", "metric")
    for ours, theirs in (("recall", "tpr"), ("positives_reached", "tpr"), ("act_rate", "act_rate")):
        assert found[ours].to_dict() == approx(by_plan[theirs].to_dict())
    gains, plans = trained["act"] * np.where(trained["actual"], 41, -9), people()["plan"].to_numpy()[trained["row"]]
    assert found["gain_from_acting"].to_dict() == approx(gains.groupby(plans).mean().to_dict())
    assert "disparity" not in codes(run)


def test_propublicas_compas_rates_are_a_disparity():
    counts = [990, 805, 532, 1369, 1139, 349, 461, 505]
    actual, flagged = np.repeat([0, 0, 1, 1] * 2, counts), np.repeat([0.3, 0.7] * 4, counts)
    race = pd.DataFrame({"race": np.repeat(["Black"] * 4 + ["White"] * 4, counts)})
    settings = only("fairness") | {"data.protected": ["race"], "data.positive": 1}
    result = evaluate(actual, flagged, columns=race, settings=settings)
    value = result.table("fairness").set_index(["measure", "group"])["value"]
    assert list(value["fpr"]) == approx([0.4485, 0.2345], abs=5e-5)
    assert list(1 - value["tpr"]) == approx([0.2799, 0.4772], abs=5e-5)
    assert codes(result).count("disparity") == 1


@pytest.mark.parametrize(("rows", "shares"), [(40, (0.5, 0.3)), (100_000, (0.5, 0.47))])
def test_a_gap_within_noise_or_too_small_to_matter_is_no_disparity(rows, shares):
    flagged = np.concatenate([np.arange(rows // 2) < share * rows / 2 for share in shares]).astype(int)
    columns = pd.DataFrame({"sex": np.repeat(["f", "m"], rows // 2)})
    settings = only("fairness") | {"data.protected": ["sex"], "data.positive": 1, "evaluation.resamples": 50}
    result = evaluate(flagged, flagged.astype(float), columns=columns, settings=settings)
    assert result.table("fairness")["gap"].min() == approx(shares[1] - shares[0])
    assert "disparity" not in codes(result)


def test_a_gaps_interval_is_newcombes():
    # His own example: 56 of 70 against 48 of 80.
    hit = np.concatenate([np.arange(70) < 56, np.arange(80) < 48])
    gap = gap_between(hit, np.arange(70), np.arange(70, 150), Sampling(150))
    assert [gap.value, gap.low, gap.high] == approx([0.2, 0.0524, 0.3339], abs=5e-5)
    whole = share_of(hit, np.arange(20), Sampling(150))
    assert [whole.low, whole.high] == approx(list(stats.binomtest(20, 20).proportion_ci(method="wilson")))


def test_a_gaps_interval_holds_where_weighted_groups_span_both_sides():
    rng, groups, covered = np.random.default_rng(0), np.repeat(np.arange(40), 20), []
    for _ in range(200):
        hit = rng.random(800) < rng.beta(2, 2, 40)[groups]
        gap = gap_between(
            hit, np.arange(0, 800, 2), np.arange(1, 800, 2), Sampling(800, rng.uniform(1, 3, 800), groups)
        )
        covered.append(gap.low <= 0 <= gap.high)
    assert 0.91 <= np.mean(covered) <= 0.99


def test_whole_weights_are_repeated_rows(run, project, tmp_path):
    table = people(700, seed=2).assign(times=np.resize([1, 3, 2], 700))
    weighted = later(run, project, table, tmp_path / "weighted", **{"data.weight": "times"})
    repeated = later(run, project, table.loc[table.index.repeat(table["times"])][::-1], tmp_path / "repeated")
    assert list(weighted.table("predictions", "logistic")["weight"]) == list(table["times"])
    assert "weight" not in repeated.table("predictions", "logistic")
    for name in NEW:
        tables = [result.table(name, "logistic") for result in (weighted, repeated)]
        points = [column for column in tables[0] if not column.endswith(("low", "high", "note", "thin", "disparity"))]
        pd.testing.assert_frame_equal(tables[0][points], tables[1][points], check_dtype=False, obj=name)


def test_representatives_have_nearly_the_mean_score_of_all():
    scores = scored(5000)[1]
    weights = np.where(scores > 0.3, 4.0, 1.0)
    rows, shares = representatives(pd.DataFrame({"score": scores}), scores, weights, 100)
    assert len(rows) <= 100
    assert scores[rows] @ shares == approx(np.average(scores, weights=weights), abs=0.002)


def test_segments_name_where_positives_are_missed_and_money_is_lost():
    # Scores are high in a and b, but b's rows are seldom positive. Those of c are, yet score low.
    kind = np.repeat(["a", "b", "c"], [300, 200, 400])
    actual = np.concatenate([np.arange(300) < 240, np.arange(200) < 4, np.arange(400) < 20]).astype(int)
    case = case_of(actual, np.where(kind == "c", 0.05, 0.5), pd.DataFrame({"kind": kind}), {"decision.payoff": PAYOFF})
    diagnostics = [Diagnostic.of(segments)]
    result = run_diagnostics(ModelEvaluation.pending(case, None, diagnostics), diagnostics, None).results["segments"]
    table = result.table
    assert table.loc[result.facts["weakest"], ["segment", "missed", "value"]].to_numpy().tolist() == [["c", 20, 0]]
    assert table.loc[result.facts["losing"], ["segment", "value"]].to_numpy().tolist() == [["b", approx(-8)]]
    assert result.facts["headline"].endswith("but 0% where kind is c; it loses money where kind is b")


def test_who_is_on_the_list():
    columns = pd.DataFrame({"plan": np.repeat(["Monthly", "Yearly"], [100, 300]), "noise": np.resize(["a", "b"], 400)})
    columns["same"] = columns["plan"].str.lower()

    def sentences(scores):
        return who_is_on_the_list(
            case_of((np.arange(400) < 80).astype(int), scores, columns, {"words.row": "customer"})
        )

    told = sentences(np.where(np.arange(400) < 80, 0.9, 0.1))
    assert told == ["plan is Monthly for 100% of the customers on the list, against 6.2% of the rest."]
    assert sentences(np.full(400, 0.2)) == []


@pytest.mark.parametrize("model", ["logistic", "heuristic", "dummy"])
def test_the_figures_fit(run, model):
    for name in NEW:
        if name != "coefficients" or model == "logistic":
            assert_nothing_clipped(run.figure(name, model))
