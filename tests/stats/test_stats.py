"""Each fast routine against a slow, obvious one."""

import itertools
import tracemalloc
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlxtend import evaluate as mlxtend
from scipy import optimize, stats
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression

from helpers.custom_scorers import calculate_log_loss_brier_score_mix
from modeling.stats import calibration, significance
from modeling.stats.arrays import quantile_bins
from modeling.stats.bootstrap import Bootstrap, percentile_interval
from modeling.stats.fast_metrics import FROM_COUNTS, FROM_RANKS, FROM_ROWS
from modeling.stats.measure import measure
from modeling.stats.sampling import Sampling
from modeling.stats.thresholds import Thresholds
from modeling.training.metric_list import check_metrics
from tests.support import scored

SCORES = st.one_of(st.sampled_from([0.0, 0.25, 0.5, 1.0]), st.floats(0, 1))
OF_PROBABILITIES = [*FROM_RANKS, *FROM_ROWS, calculate_log_loss_brier_score_mix]
ENTRIES = [("1_prob", f, f.__name__) for f in OF_PROBABILITIES] + [
    ("predicted_class", f, f.__name__) for f in FROM_COUNTS
]
FAST = check_metrics(ENTRIES)
# A partial is not recognised, so these call scikit-learn itself on each resample's rows.
SLOW = check_metrics([(column, partial(function), name) for column, function, name in ENTRIES])


@st.composite
def cases(draw):
    actual = np.array([0, 1, 0, 1, *draw(st.lists(st.integers(0, 1), max_size=30))])
    return actual, np.array(draw(st.lists(SCORES, min_size=len(actual), max_size=len(actual))))


@given(cases())
def test_threshold_table_counts_rows_at_or_above_each_cutoff(case):
    actual, scores = case
    table = Thresholds.of(actual, scores)
    assert list(table.cutoff) == [np.inf, *sorted(set(scores), reverse=True)]
    for step, cutoff in enumerate(table.cutoff):
        assert (table.tp[step], table.fp[step]) == (
            actual[scores >= cutoff].sum(),
            (1 - actual)[scores >= cutoff].sum(),
        )
        assert table.step_at(cutoff) == step
        assert table.cumulate(scores)[step] == pytest.approx(scores[scores >= cutoff].sum())


@given(cases())
def test_pairs_match_a_double_loop(case):
    actual, scores = case
    signs = [np.sign(p - n) for p, n in itertools.product(scores[actual == 1], scores[actual == 0])]
    assert Thresholds.of(actual, scores).pairs() == (signs.count(1), signs.count(-1), signs.count(0))


@given(cases(), st.floats(0, 1))
def test_gain_gives_tied_rows_their_tie_s_rate(case, share):
    actual, scores = case
    smoothed = [actual[scores == score].mean() for score in sorted(scores, reverse=True)]
    taken = np.clip(share * len(actual) - np.arange(len(actual)), 0, 1)
    assert Thresholds.of(actual, scores).gain_at(np.array(share)) == pytest.approx(taken @ smoothed / actual.sum())


@given(cases())
def test_fast_metrics_equal_scikit_learn_on_the_rows_and_on_each_resample(case):
    assert {metric.path for metric in FAST} == {"counts", "rows", "ranks"}
    assert {metric.path for metric in SLOW} == {"general"}
    bootstrap = Bootstrap(Sampling(len(case[0])), 3, seed=1)
    two_classes = bootstrap.apply(lambda weights: (weights @ case[0]) % weights.sum(axis=1) > 0)
    fast, slow = (measure(group, *case, 0.5, None, bootstrap) for group in (FAST, SLOW))
    for name, found in fast.items():
        ours = np.append(found.value, found.resampled[two_classes])
        theirs = np.append(slow[name].value, slow[name].resampled[two_classes])
        if name == "matthews_corrcoef":
            # scikit-learn answers 0, with no warning, where it is undefined.
            ours = np.nan_to_num(ours)
        np.testing.assert_allclose(ours, theirs, atol=1e-9, rtol=0, err_msg=name)


def test_fast_metrics_equal_scikit_learn_on_many_rows():
    actual, scores = scored(70_001)
    fast, slow = (
        measure(group, actual, scores.round(3), 0.5, None, Bootstrap(Sampling(70_001), 2, 0)) for group in (FAST, SLOW)
    )
    for name in fast:
        np.testing.assert_allclose(fast[name].resampled, slow[name].resampled, atol=1e-9, rtol=0)


@pytest.mark.parametrize("rows", [7, 2048, 5000, 70_001])
def test_resamples_are_multinomial(rows):
    weights = Bootstrap(Sampling(rows), max(40, 20_000 // rows), 0).apply(lambda batch: batch)
    assert (weights.sum(axis=1) == rows).all()
    assert stats.chisquare(weights.sum(axis=0)).pvalue > 0.001
    assert weights.var() == pytest.approx(1 - 1 / rows, rel=0.03)
    assert len(np.unique(weights, axis=0)) >= 40


def test_groups_are_resampled_whole_and_threads_change_nothing():
    groups = np.repeat(np.arange(5000), 4)
    one, two = (
        Bootstrap(Sampling(20_000, groups=groups), 60, 0, threads).apply(lambda batch: batch) for threads in (1, 2)
    )
    assert (one == two).all()
    assert (one.reshape(60, 5000, 4) == one[:, ::4, None]).all()
    assert (one[:, ::4].sum(axis=1) == 5000).all()


def test_memory_does_not_grow_with_resamples_times_rows():
    actual, scores = scored(50_000)
    peaks = []
    for resamples in (40, 800):
        tracemalloc.start()
        measure(FAST, actual, scores, 0.5, None, Bootstrap(Sampling(50_000), resamples, 0))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_interval_matches_numpy_and_is_blank_when_often_undefined():
    draws = np.random.default_rng(0).normal(size=(200, 3))
    draws[:5, 1] = draws[:30, 2] = np.nan
    found = np.array(percentile_interval(draws))
    np.testing.assert_allclose(found[:, :2], np.nanquantile(draws[:, :2], [0.025, 0.975], axis=0, method="weibull"))
    assert np.isnan(found[:, 2]).all()


@given(cases())
def test_delong_variance_matches_its_definition(case):
    actual, scores = case
    wins = (np.sign(scores[actual == 1][:, None] - scores[actual == 0]) + 1) / 2
    expected = wins.mean(axis=1).var(ddof=1) / wins.shape[0] + wins.mean(axis=0).var(ddof=1) / wins.shape[1]
    influence = significance.auc_influence(actual, Thresholds.of(actual, scores))
    assert Sampling(len(actual)).error_of_sum(influence) ** 2 == pytest.approx(expected, abs=1e-12)


def test_copies_within_a_group_add_no_certainty():
    actual, scores = scored(600)
    copies = np.tile(actual, 4), np.tile(scores, 4)
    # Groups of one row have the same few degrees of freedom as groups of four.
    alone, grouped = Sampling(600, groups=np.arange(600)), Sampling(2400, groups=np.tile(np.arange(600), 4))
    variances = [significance.auc_estimate(*rows).error ** 2 for rows in ((actual, scores, alone), (*copies, grouped))]
    assert variances[1] == pytest.approx(variances[0], rel=0.01)
    for estimate in (calibration.calibration_slope, calibration.calibration_intercept):
        assert estimate(*copies, grouped).error == pytest.approx(estimate(actual, scores, alone).error)
    bins = quantile_bins(scores, 5)
    expected = calibration.reliability(actual, scores, bins, alone)["low"]
    np.testing.assert_allclose(calibration.reliability(*copies, np.tile(bins, 4), grouped)["low"], expected)


@given(cases())
def test_brier_split_matches_isotonic_regression(case):
    actual, scores = case
    recalibrated = IsotonicRegression().fit_transform(stats.rankdata(scores), actual)
    split = calibration.brier_split(actual, scores, Thresholds.of(actual, scores))
    expected = metrics.brier_score_loss(actual, scores) - ((recalibrated - actual) ** 2).mean()
    assert split["miscalibration"] == pytest.approx(expected, abs=1e-9)
    assert split["miscalibration"] - split["discrimination"] + split["uncertainty"] == pytest.approx(
        split["brier_score"]
    )


def test_slope_and_intercept_maximise_the_likelihood():
    actual, truth = scored()
    scores = expit(0.4 + 1.7 * logit(truth))

    def loss(intercept, slope):
        return metrics.log_loss(actual, expit(intercept + slope * logit(scores)))

    both = optimize.minimize(lambda at: loss(*at), [0, 1], tol=1e-10).x
    assert calibration.calibration_slope(actual, scores, Sampling(2000)).value == pytest.approx(both[1], abs=1e-4)
    shift = optimize.minimize_scalar(loss, args=(1,)).x
    assert calibration.calibration_intercept(actual, scores, Sampling(2000)).value == pytest.approx(shift, abs=1e-5)


def test_calibration_errors_match_the_spread_over_fresh_samples():
    for estimate in (calibration.calibration_slope, calibration.calibration_intercept):
        found = [estimate(*scored(1500, seed), Sampling(1500)) for seed in range(200)]
        assert np.mean([one.error for one in found]) == pytest.approx(np.std([one.value for one in found]), rel=0.15)


@given(cases())
def test_bins_have_wilson_s_interval_and_never_part_a_tie(case):
    actual, scores = case
    bins = quantile_bins(scores, 10)
    assert all(len(set(bins[scores == score])) == 1 for score in scores)
    assert len(set(bins)) >= min(2, len(set(scores)))
    for row in calibration.reliability(actual, scores, bins, Sampling(len(actual))).itertuples():
        expected = stats.binomtest(row.positives, row.rows).proportion_ci(method="wilson")
        assert (row.low, row.high) == pytest.approx(tuple(expected), abs=1e-9)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_matches_the_step_down_procedure(p_values):
    ordered = sorted(p_values)
    expected = [min(1, max(q * (len(ordered) - at) for at, q in enumerate(ordered) if q <= p)) for p in p_values]
    np.testing.assert_allclose(significance.holm(np.array([*p_values, np.nan])), [*expected, np.nan])


def test_cochran_s_q_matches_mlxtend():
    rng = np.random.default_rng(0)
    actual, predictions = rng.integers(0, 2, 80), rng.integers(0, 2, (4, 80))
    assert significance.cochrans_q(predictions == actual) == pytest.approx(mlxtend.cochrans_q(actual, *predictions))


@given(cases(), st.data())
def test_fractional_weights_give_scikit_learn_s_weighted_metrics(case, data):
    actual, scores = case
    weights = np.array(data.draw(st.lists(st.floats(0.05, 9), min_size=len(actual), max_size=len(actual))))
    bootstrap = Bootstrap(Sampling(len(actual), weights), 3, seed=1)
    two_classes = bootstrap.draws(lambda draws: (draws @ actual) % draws.sum(axis=1) > 0)
    takers = [metric for metric in SLOW if metric.takes_weights and metric.name != "matthews_corrcoef"]
    assert len(takers) == len(SLOW) - 2
    fast, slow = (measure(group, actual, scores, 0.5, weights, bootstrap) for group in (FAST, takers))
    for name, found in slow.items():
        ours, theirs = (np.append(side.value, side.resampled[two_classes]) for side in (fast[name], found))
        np.testing.assert_allclose(ours, theirs, atol=1e-9, rtol=0, err_msg=name)
    table = Thresholds.of(actual, scores, weights)
    assert table.total == pytest.approx(weights.sum())
    assert table.auc() == pytest.approx(metrics.roc_auc_score(actual, scores, sample_weight=weights))


def test_the_mixed_loss_switches_at_a_half():
    expected = (0.1**2 + 0.5**2 - np.log(0.2) - np.log(0.3)) / 4
    assert calculate_log_loss_brier_score_mix([1, 0, 1, 0], [0.9, 0.5, 0.2, 0.7]) == pytest.approx(expected)
    assert np.isfinite(calculate_log_loss_brier_score_mix([1, 0], [0.0, 1.0]))
