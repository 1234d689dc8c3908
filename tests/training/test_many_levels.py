"""Codes written as numbers, the rates of pairs of categories, and boosting's own categories."""

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from modeling.errors import InputError
from modeling.training.fitting import fit_preprocessing
from modeling.training.preprocessing import PAIR_PRIOR_ROWS, PAIRS, build_pipeline
from modeling.training.specs import check_entry
from tests.support import clean_table, fold_fits, load, quick_train, slow_importance

ROWS = 6000


def coded_table(seed=0, by_shop=1.0, by_pair=0.0):
    """`outlet` is a code with an effect of its own, and another with each plan. `days` is an amount."""
    rng, table = np.random.default_rng(seed), clean_table(ROWS, seed)
    shop, days, plan = rng.integers(0, 150, ROWS), rng.integers(0, 200, ROWS), pd.factorize(table["plan"])[0]
    effects = by_shop * rng.normal(size=150)[shop] + by_pair * rng.normal(size=(150, 3))[shop, plan]
    churns = rng.random(ROWS) < expit(-1 + effects + 2 * np.sin(days / 30))
    return table.assign(outlet=rng.permutation(9000)[shop], days=days, churn=churns)


def codes_in(table, **settings):
    return [column.name for column in load(table, **settings).schema.columns if column.is_code]


@pytest.mark.parametrize("seed", range(3))
def test_codes_are_found_only_where_the_outcomes_show_them(seed):
    assert codes_in(coded_table(seed)) == ["outlet"]
    assert codes_in(coded_table(seed, by_shop=0)) == []


def test_a_kept_number_and_an_amount_stay_plain():
    assert codes_in(coded_table(), data__keep="outlet") == []
    assert codes_in(coded_table().rename(columns={"outlet": "price"})) == []
    assert codes_in(coded_table().rename(columns={"outlet": "tenure_days"})) == []


def test_one_person_s_rows_are_no_evidence_of_a_code():
    rng, who = np.random.default_rng(0), np.repeat(np.arange(600), 10)
    table = coded_table().assign(
        customer_id=who, outlet=rng.integers(0, 150, 600)[who], churn=rng.random(600)[who] < 0.3
    )
    assert codes_in(table) == []


def test_the_test_rows_are_no_evidence_of_a_code():
    early, late = coded_table(by_shop=0).assign(day=0), coded_table(by_shop=3).assign(day=1)
    table = pd.concat([early.assign(day=np.arange(ROWS)), late.assign(day=ROWS)]).drop(columns="customer_id")
    assert codes_in(table, split__time="day", split__test_from=str(ROWS)) == []


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_run_learns_from_codes_and_pairs(project):
    table = coded_table(by_pair=1.5)
    result = quick_train(project, table, keep=["importance", "effects", "coefficients"], models=["logistic"])
    plain = quick_train(project, table, {"data.keep": "outlet"}, models=["logistic"])
    told = quick_train(project, table, {"data.categorical": "outlet"}, models=["logistic"])
    found, as_amount, as_category = (own.leaderboard["roc_auc"][0] for own in (result, plain, told))
    assert found == pytest.approx(as_category, abs=0.005) and found > as_amount + 0.1
    assert "outlet (level) × plan" in set(result.table("coefficients")["column"])
    effects = result.table("effects").query("column == 'outlet' and level != '(other)'")
    assert effects["level"].astype(int).isin(table["outlet"]).all()

    dataset = load(table, split__folds=3)
    fits = fold_fits(joblib.load(result.folder / "logistic" / "model.joblib"), dataset)
    slow = slow_importance([(fit.predict_proba, rows) for fit, rows in fits], "plan", 2)
    assert result.table("importance").set_index("column").at["plan", "importance"] == pytest.approx(slow)

    tested = pd.read_csv(result.folder / "logistic" / "predictions.csv")
    row = dict(table.iloc[tested["row"][0]])
    assert result.predict_one(row | {"outlet": f"{row['outlet']}.0"})["1_prob"] == pytest.approx(tested["1_prob"][0])
    assert all(0 < result.predict_one(row | {"outlet": other})["1_prob"] < 1 for other in (None, 9001))


def test_a_pair_s_rate_is_its_shrunk_mean():
    table = coded_table(by_pair=1)
    table.loc[::7, "plan"] = None
    dataset = load(table, data__categorical="outlet")
    train, test = dataset.train, dataset.test
    fitted = build_pipeline(LogisticRegression(), "one_hot", train.features, 0)[0].fit(train.features, train.actual)
    rates = fitted.named_transformers_[PAIRS][:-1].transform(test.features[["outlet", "plan"]])
    known, new = (
        rows.features["outlet"].map(str).astype(str) + rows.features["plan"].astype(object).map(str)
        for rows in (train, test)
    )
    sums, mean = pd.Series(train.actual).groupby(known).agg(["sum", "size"]), train.actual.mean()
    slow = (sums["sum"] + PAIR_PRIOR_ROWS * mean) / (sums["size"] + PAIR_PRIOR_ROWS)
    assert list(rates[:, 0]) == pytest.approx(list(new.map(slow).fillna(mean)))


def test_a_pair_s_rate_never_comes_from_the_same_person():
    rng, who = np.random.default_rng(0), np.repeat(np.arange(1000), 6)
    table = coded_table().drop_duplicates("customer_id").iloc[who].assign(usage=rng.normal(size=ROWS))
    table = table.assign(churn=rng.random(1000)[who] < 0.3)
    train = load(table, data__categorical="outlet", split__group="customer_id").train
    preprocessing = build_pipeline(LogisticRegression(), "one_hot", train.features, 0)[0]
    encoded = fit_preprocessing(preprocessing, train, 0).features[:, preprocessing.output_indices_[PAIRS]]
    assert roc_auc_score(train.actual, encoded[:, 0]) < 0.56


@pytest.mark.parametrize("monotonic", [None, {"usage": -1}])
def test_native_preprocessing_is_boosting_s_own_handling_of_categories(monotonic):
    rng, table = np.random.default_rng(0), clean_table(3000)
    town = rng.integers(0, 25, 3000)
    table = table.assign(
        town=[f"t{own}" for own in town], churn=rng.random(3000) < expit(town % 2 * 3 - 2 - table["usage"])
    )
    dataset = load(table.drop(columns=["calls", "value", "plan"]))
    train, test = dataset.train, dataset.test

    def scores(preprocessing):
        model = HistGradientBoostingClassifier(max_iter=20, max_leaf_nodes=4, monotonic_cst=monotonic)
        pipeline = check_entry("trees", {"model": model, "preprocessing": preprocessing}, train.features, 0).pipeline
        return pipeline.fit(train.features, train.actual).predict_proba(test.features)[:, 1]

    model = HistGradientBoostingClassifier(max_iter=20, max_leaf_nodes=4, monotonic_cst=monotonic)
    direct = model.fit(train.features[["town", "usage"]], train.actual).predict_proba(test.features[["town", "usage"]])
    assert scores("native") == pytest.approx(direct[:, 1], abs=0.02)
    assert log_loss(test.actual, scores("native")) < 0.9 * log_loss(test.actual, scores("ordinal"))
    with pytest.raises(InputError, match="is for a HistGradientBoostingClassifier"):
        check_entry("linear", {"model": LogisticRegression(), "preprocessing": "native"}, train.features, 0)
