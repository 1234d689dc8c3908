"""The scores, curves and tests of an experiment, against slow versions, scipy and a known truth."""

import numpy as np
import pytest
from scipy import stats

from modeling.stats.levels import compare_means, compare_shares
from modeling.stats.sampling import Sampling
from modeling.stats.uplift import Evidence, autoc_weights, doubly_robust_scores, in_top, places

RNG = np.random.default_rng(0)
ARMS, OUTCOMES = RNG.choice(3, 600, p=[0.2, 0.5, 0.3]), (RNG.random(600) < 0.3).astype(int)
EXPECTED, WEIGHTS = RNG.uniform(0.1, 0.5, (600, 3)), RNG.integers(1, 4, 600)
SCORES, TIED = doubly_robust_scores(OUTCOMES, EXPECTED, ARMS), RNG.integers(0, 7, 600).astype(float)


def test_the_score_is_the_formula():
    shares = [np.mean(arm == ARMS) for arm in range(3)]
    mu = EXPECTED + [np.mean((OUTCOMES - EXPECTED[:, arm])[arm == ARMS]) for arm in range(3)]
    for row, (arm, outcome) in enumerate(zip(ARMS, OUTCOMES, strict=True)):
        for other in (1, 2):
            slow = mu[row, other] - mu[row, 0]
            slow += (arm == other) * (outcome - mu[row, other]) / shares[other]
            slow -= (arm == 0) * (outcome - mu[row, 0]) / shares[0]
            assert SCORES[row, other - 1] == pytest.approx(slow)


def test_with_no_outcome_model_it_is_the_gap_in_rates_with_its_usual_error():
    scores, sampling = doubly_robust_scores(OUTCOMES, np.zeros((600, 3)), ARMS)[:, 0], Sampling(600)
    treated, control = OUTCOMES[ARMS == 1], OUTCOMES[ARMS == 0]
    assert scores.mean() == pytest.approx(treated.mean() - control.mean())
    usual = np.sqrt(treated.var() / len(treated) + control.var() / len(control))
    assert sampling.error_of_mean(scores) == pytest.approx(usual)


def test_whole_weights_count_as_repeated_rows():
    rows = np.repeat(np.arange(600), WEIGHTS)
    weighted = doubly_robust_scores(OUTCOMES, EXPECTED, ARMS, WEIGHTS)
    assert weighted[rows] == pytest.approx(doubly_robust_scores(OUTCOMES[rows], EXPECTED[rows], ARMS[rows]))
    assert autoc_weights(*places(TIED, WEIGHTS))[rows] == pytest.approx(autoc_weights(*places(TIED[rows])))


def test_the_curve_and_its_area_average_over_ties():
    scores = SCORES[:, 0]
    averaged = np.array([scores[value == TIED].mean() for value in np.sort(TIED)[::-1]])
    fine = np.repeat(averaged, 500)
    slow_curve = fine.cumsum() / np.arange(1, len(fine) + 1)
    evidence = Evidence(Sampling(600), np.arange(600))
    for share in (0.05, 0.37, 1):
        found = evidence.among(scores, in_top(share, *places(TIED))).value
        assert found == pytest.approx(slow_curve[round(share * len(fine)) - 1])
    assert np.mean(autoc_weights(*places(TIED)) * scores) == pytest.approx(slow_curve.mean() - scores.mean(), abs=1e-5)
    assert not autoc_weights(*places(np.zeros(5))).any()


def test_where_all_rows_are_judged_a_policy_is_a_plain_mean():
    given = np.eye(2)[RNG.integers(2, size=600)] * (TIED > 2)[:, None]
    found, by_row = Evidence(Sampling(600), np.arange(600)).per_row(SCORES, given), (given * SCORES).sum(axis=1)
    assert (found.value, found.error) == pytest.approx((by_row.mean(), stats.sem(by_row, ddof=0)))


@pytest.mark.parametrize("drawn", ["plain", "weighted", "grouped"])
def test_intervals_from_test_rows_and_all_rows_cover_the_truth(drawn):
    rng, rows, covered = np.random.default_rng(1), 2000, []
    groups = np.arange(rows) // 5 if drawn == "grouped" else None
    unit = np.arange(rows) if groups is None else groups
    for _ in range(1500):
        x, arms, shared = rng.random(rows), (rng.random(rows) < 0.7)[unit].astype(int), rng.uniform(0, 0.4, rows)[unit]
        outcomes = rng.random(rows) < shared + 0.3 * x * arms
        weights = rng.uniform(0.2, 3, rows) if drawn == "weighted" else None
        scores = doubly_robust_scores(outcomes, np.zeros((rows, 2)), arms, weights)
        evidence = Evidence(Sampling(rows, weights, groups), np.arange(1500, rows))
        profit = evidence.per_row(scores - 0.1, 1.0 * (x[1500:, None] > 0.5))
        area = evidence.weighted_mean(scores, autoc_weights(*places(x[1500:], evidence.weights))[:, None])
        covered.append([profit.low < 0.5 * (0.225 - 0.1) < profit.high, area.low < 0.075 < area.high])
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.025)


def test_shares_are_compared_as_by_pearson_s_test():
    levels, in_arm = TIED.astype(int), ARMS == 1
    found = compare_shares(levels, 7, in_arm, Sampling(600))
    for level in range(7):
        table = stats.contingency.crosstab(levels == level, in_arm).count
        assert found["p_value"][level] == pytest.approx(
            stats.chi2_contingency(table, correction=False).pvalue, abs=0.01
        )
        assert found["share"][level] == pytest.approx(np.mean(levels[in_arm] == level))


def test_a_rare_level_that_the_small_arm_lacks_is_no_alarm():
    levels, in_arm = (np.arange(3000) < 40).astype(int), np.arange(3000) < 2700
    assert not np.nanmin(np.append(compare_shares(levels, 2, in_arm, Sampling(3000))["p_value"], 1)) < 0.01


def test_two_means_are_compared_as_by_welch_s_test():
    levels, values = (TIED > 2).astype(int), SCORES[:, 0] + 0.1 * (TIED > 2)
    means, _, p_value = compare_means(values, levels, 2, Sampling(600))
    assert means == pytest.approx([values[levels == 0].mean(), values[levels == 1].mean()])
    assert p_value == pytest.approx(
        stats.ttest_ind(values[levels == 0], values[levels == 1], equal_var=False).pvalue, rel=0.03
    )


def test_groups_raise_no_more_false_alarms_than_rows():
    rng, groups, alarms = np.random.default_rng(2), np.arange(1200) // 12, []
    for _ in range(400):
        levels, in_arm, values = (
            own[groups] for own in (rng.integers(4, size=100), rng.random(100) < 0.5, rng.normal(size=100))
        )
        sampling = Sampling(1200, groups=groups)
        alarms.append(
            [compare_shares(levels, 4, in_arm, sampling)["p_value"][0], compare_means(values, levels, 4, sampling)[2]]
        )
    assert (np.array(alarms) < 0.05).mean(axis=0) == pytest.approx(0.05, abs=0.03)
