"""The scorecard as an estimator: its bins, weights of evidence and points."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss

from helpers.scorecard import ScorecardClassifier
from helpers.scorecard_fit import PENALTY, Rows, _newton
from tests.support import logistic, shared_file


def lending(rows=6000, seed=0):
    """The features, the outcomes and their true chances."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "debt": rng.normal(size=rows),
            "age": rng.uniform(18, 80, rows).round(),
            "arrears": rng.choice([-9, 0, 1, 2, 3], rows, p=[0.1, 0.5, 0.2, 0.1, 0.1]).astype(float),
            "home": pd.Series(rng.choice(["own", "rent", "other"], rows)).mask(rng.random(rows) < 0.1),
            "noise": rng.normal(size=rows),
        }
    )
    log_odds = -2.5 + table["debt"] + ((table["age"] - 49) / 22) ** 2 + 0.5 * table["arrears"].replace(-9, 3)
    truth = expit(log_odds + 0.6 * (table["home"] == "rent") - table["home"].isna())
    return table, (rng.random(rows) < truth).astype(int).to_numpy(), truth.to_numpy()


def lines(model, column):
    return model.card().query("column == @column")


def in_bin(table, line, card):
    """A slow reading of one line of the card."""
    values, own = table[line.column], card[card["column"] == line.column]
    codes, levels = own["codes"].sum(), own["levels"].sum()
    inside = values.isna() & line.gaps | values.isin([*line.codes, *line.levels])
    if line.others:
        return inside | values.notna() & ~values.isin(levels)
    return inside if np.isnan(line.low) else inside | values.between(line.low, line.high, "left") & ~values.isin(codes)


def test_the_information_value_in_optbinnings_tutorial():
    features, benign = load_breast_cancer(return_X_y=True, as_frame=True)
    cuts = {"mean radius": [11.425, 12.33, 13.095, 13.705, 15.045, 16.925]}
    card = ScorecardClassifier(cuts=cuts).fit(features[["mean radius"]], benign).card()
    assert len(card) == 7 and card["iv"].sum() == pytest.approx(5.0439255, abs=1e-6)


def test_the_information_value_in_the_vignette_of_the_information_package():
    table = pd.read_csv(shared_file("data", "information.csv.gz")).query("part == 'train' and TREATMENT == 1")
    model = ScorecardClassifier(cuts={"N_OPEN_REV_ACTS": [1, 3, 4, 6, 9, 12]})
    card = model.fit(table[["N_OPEN_REV_ACTS"]], table["PURCHASE"]).card()
    assert card["iv"].sum() == pytest.approx(1.0107695, abs=1e-6)


def test_the_card_is_the_model_and_its_figures_are_the_rows():
    table, actual, _ = lending()
    weights = np.random.default_rng(1).uniform(0.2, 3, len(table))
    model = ScorecardClassifier(special_codes={"arrears": [-9]}).fit(table, actual, weights)
    card, totals, new = model.card(), 0, lending(500, seed=1)[0]
    new.loc[:9, ["debt", "age", "home"]] = [np.nan, 1e9, "boat"]
    for line in card.itertuples():
        inside = in_bin(table, line, card).to_numpy()
        shares = [weights[inside & (actual == kind)].sum() / weights[actual == kind].sum() for kind in (1, 0)]
        assert (line.rows, line.rate) == (inside.sum(), pytest.approx(np.average(actual, weights=weights * inside)))
        assert line.woe == pytest.approx(np.log(shares[0] / shares[1]))
        assert line.iv == pytest.approx((shares[0] - shares[1]) * line.woe)
        totals = totals + line.points * in_bin(new, line, card)
    assert card["points"].dtype.kind == "i" and (model.total_points(new) == totals).all()
    np.testing.assert_allclose(model.predict_proba(new)[:, 1], 1 / (1 + 50 * 2 ** ((totals - 600) / 20)))


def test_it_finds_the_shapes_and_comes_near_the_truth():
    (table, actual, _), (new, outcomes, truth) = lending(), lending(20_000, seed=1)
    model = ScorecardClassifier(special_codes={"ARREARS": [-9]}).fit(table, actual)
    assert lines(model, "debt")["rate"].is_monotonic_increasing
    steps = np.sign(np.diff(lines(model, "age")["rate"]))
    assert (steps[0], steps[-1], np.count_nonzero(np.diff(steps))) == (-1, 1, 1)
    assert lines(model, "arrears").iloc[-1][["codes", "rows"]].tolist() == [[-9], (table["arrears"] == -9).sum()]
    assert lines(model, "home").iloc[-1][["gaps", "rows"]].tolist() == [True, table["home"].isna().sum()]
    assert log_loss(outcomes, model.predict_proba(new)) < 1.035 * log_loss(outcomes, truth)
    assert model.predict_proba(new)[:, 1].mean() == pytest.approx(outcomes.mean(), abs=0.015)


@pytest.mark.parametrize("rates", [[0.12, 0.5, 0.08], [0.08, 0.5, 0.12], [0.4, 0.05, 0.5], [0.2, 0.2, 0.6, 0.05, 0.05]])
def test_a_turn_among_a_few_values(rates):
    rng = np.random.default_rng(0)
    term = rng.integers(0, len(rates), 20_000)
    table, truth = pd.DataFrame({"term": 12 * term}), np.array(rates)[term]
    model = ScorecardClassifier().fit(table, rng.random(20_000) < truth)
    np.testing.assert_allclose(model.predict_proba(table)[:, 1], truth, atol=0.03)


def test_cuts_of_a_date_are_written_as_dates_and_a_few_gaps_get_no_bin():
    table, actual, _ = lending()
    days = pd.DataFrame({"joined (days)": (19_000 + 100 * table["debt"]).mask(table.index < 12)})
    card = ScorecardClassifier(cuts={"joined": ["2022-01-08"]}).fit(days, actual).card()
    assert list(card["low"]) == [-np.inf, 19_000]


def test_noise_seldom_makes_a_peak():
    turns = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        debt = rng.normal(size=1000)
        card = ScorecardClassifier().fit(pd.DataFrame({"debt": debt}), rng.random(1000) < expit(0.4 * debt - 1)).card()
        turns += not card["rate"].is_monotonic_increasing
    assert turns <= 1


def test_a_stated_direction_is_kept_even_against_the_rows():
    table, actual, _ = lending()
    model = ScorecardClassifier(directions={"age": "rising", "debt": "falling"}).fit(table, actual)
    assert len(lines(model, "age")) > 1 and lines(model, "age")["points"].is_monotonic_decreasing
    assert lines(model, "debt").empty


def test_no_column_gets_the_wrong_sign():
    rng = np.random.default_rng(0)
    income = rng.normal(size=5000)
    table = pd.DataFrame({"income": income, "limit": income + 0.5 * rng.normal(size=5000)})
    actual = rng.random(5000) < expit(2 * table["income"] - table["limit"])
    assert logistic(1).fit(table, actual).coef_[0, 1] < 0
    assert set(ScorecardClassifier().fit(table, actual).card()["column"]) == {"income"}


def test_another_scale_changes_only_the_points():
    table, actual, _ = lending()
    usual = ScorecardClassifier().fit(table, actual)
    other = ScorecardClassifier(base_points=1000, base_odds=9, points_to_double=200).fit(table, actual)
    assert other.chance([1000, 1200]) == pytest.approx([1 / 10, 1 / 19])
    rounding = len(usual.columns_) * 0.6 / usual.factor_
    assert np.abs(logit(usual.predict_proba(table)) - logit(other.predict_proba(table))).max() < rounding


def test_the_regression_is_scikit_learns():
    table, actual, _ = lending(1000)
    rows = Rows.of(actual, np.random.default_rng(0).uniform(1, 3, 1000), np.arange(1000), 0)
    inputs = table[["debt", "arrears"]].to_numpy()
    found, _ = _newton(np.vstack([np.ones(1000), inputs.T]), rows, np.zeros(3))
    theirs = logistic(1 / PENALTY, tol=1e-10).fit(inputs, actual, sample_weight=rows.weights)
    assert found == pytest.approx([*np.ravel(theirs.intercept_), *theirs.coef_[0]], abs=1e-5)


def test_the_scale_of_the_weights_and_rows_of_no_weight_change_nothing():
    table, actual, _ = lending(2000)
    weights = np.where(np.arange(2000) < 1500, 1 + actual, 0)
    card = ScorecardClassifier().fit(table[:1500], actual[:1500], weights[:1500]).card()
    pd.testing.assert_frame_equal(ScorecardClassifier().fit(table, actual, 1024 * weights).card(), card)


def test_many_levels_gain_nothing_from_noise_and_rare_ones_are_not_named():
    rng = np.random.default_rng(0)
    shop, effects = rng.integers(0, 300, 12_000), rng.normal(size=300)
    table = pd.DataFrame({"shop": shop, "till": rng.integers(0, 300, 12_000)}).astype(str)
    table.loc[:8, "shop"] = "Ms Rare"
    actual = rng.random(12_000) < expit(effects[shop] - 1)
    model = ScorecardClassifier().fit(table[:8000], actual[:8000])
    assert "Ms Rare" not in lines(model, "shop")["levels"].sum()
    assert lines(model, "till").empty or np.ptp(lines(model, "till")["points"]) < 10
    best = log_loss(actual[8000:], expit(effects[shop] - 1)[8000:])
    assert log_loss(actual[8000:], model.predict_proba(table[8000:])) < 1.05 * best


def test_one_persons_rows_are_no_evidence_of_each_other():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(150), 20)
    table = pd.DataFrame(rng.normal(size=(150, 10))[person]).add_prefix("trait ")
    actual = (rng.random(150) < 0.3)[person]
    spreads = [
        ScorecardClassifier().fit(table, actual, groups=groups).total_points(table).std() for groups in (None, person)
    ]
    assert spreads[0] > 25 and spreads[1] < spreads[0] / 2


@given(st.integers(0, 10**6), st.sampled_from([8, 40, 300, 2000]), st.sampled_from([0.02, 0.5]), st.floats(0, 1))
def test_no_bin_is_tiny_or_pure_and_every_row_has_one_line(seed, size, rate, gaps):
    rng = np.random.default_rng(seed)
    actual = np.r_[0, 1, rng.random(size) < rate].astype(int)
    size += 2
    table = pd.DataFrame(
        {
            "parts them": actual + rng.random(size),
            "tied": rng.poisson(0.2 + actual),
            "huge": 1e12 * rng.normal(actual) + 1e15,
            "mostly gaps": pd.Series(1e-9 * rng.normal(actual)).mask(rng.random(size) < gaps),
            "gaps of one class": pd.Series(rng.normal(actual)).mask((actual == 0) & (rng.random(size) < gaps)),
            "level": pd.Series(rng.poisson(3 + actual)).astype(str).mask(rng.random(size) < gaps),
            "flag": rng.random(size) < 0.3 + 0.3 * actual,
            "empty": np.nan,
        }
    )
    model = ScorecardClassifier(max_columns=4).fit(table, actual)
    card = model.card()
    assert (card["rows"] >= 20).all() and card["rate"].between(0, 1, "neither").all() and len(model.columns_) <= 4
    for _, own in card.groupby("column"):
        assert (sum(in_bin(table, line, card).astype(int) for line in own.itertuples()) == 1).all()
        assert own["gaps"].sum() == 1 and own.sort_values("woe")["points"].is_monotonic_decreasing
        assert (own["rows"][own["low"].notna()] >= 0.03 * size).all() or own["low"].count() == 1
    assert np.isfinite(model.predict_proba(table)).all()


def test_arrays_and_labels_of_any_kind():
    table, actual, _ = lending(1000)
    numbers, labels = table[["debt", "age"]].to_numpy(), np.where(actual, "late", "fine")
    model = clone(ScorecardClassifier(directions={0: "rising"})).fit(numbers, labels)
    assert (model.predict(numbers) == labels).mean() > max(actual.mean(), 1 - actual.mean())


@pytest.mark.parametrize(
    ("stated", "said"),
    [
        ({"directions": {"dept": "rising"}}, "no feature of numbers. Those are: debt"),
        ({"directions": {"home": "rising"}}, "no feature of numbers"),
        ({"directions": {"debt": 1}}, "Use 'rising'"),
        ({"special_codes": [-9]}, "dict by column"),
        ({"cuts": {"age": 30}}, "list of numbers"),
        ({"cuts": {"debt": [30, 60]}}, "leave all rows in one bin"),
        ({"points_to_double": 0}, "at least 1"),
    ],
)
def test_what_cannot_apply_is_refused(stated, said):
    with pytest.raises(ValueError, match=said):
        ScorecardClassifier(**stated).check_features(lending(10)[0])
