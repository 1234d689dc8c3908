"""A later check's false alarms and power, and the coverage of the effect of acting.

Each set draws the run's test rows afresh too. The statistics are called directly, with no run folder.
"""

import argparse

import numpy as np
from scipy import special, stats
from sklearn import metrics

from modeling.comparison.estimates import AUC, PROFIT, RATE, Estimates
from modeling.monitoring.changes import WORSE, Evidence, compare_estimates
from modeling.stats.bootstrap import Bootstrap
from modeling.stats.calibration import calibration_intercept, calibration_slope
from modeling.stats.effect import effect_of_acting
from modeling.stats.measure import CLASS, PROBABILITY, Metric, measure
from modeling.stats.sampling import Sampling

POSITIVE_RATE, TRAINED_AUC, TEST_ROWS, RESAMPLES = 0.086, 0.84, 2000, 200
GAIN, COST = 41, 9
CONTROL_SHARE, SAVED_SHARE = 0.1, 0.25
METRICS = [
    Metric(AUC, PROBABILITY, metrics.roc_auc_score, True),
    Metric("average_precision", PROBABILITY, metrics.average_precision_score, True),
    Metric("log_loss", PROBABILITY, metrics.log_loss, False),
    Metric("brier_score", PROBABILITY, metrics.brier_score_loss, False),
    *(
        Metric(name, CLASS, getattr(metrics, f"{name}_score"), True)
        for name in ("accuracy", "balanced_accuracy", "precision", "recall", "f1")
    ),
]


def figures(rows: int, auc: float, rng: np.random.Generator, weighted: bool) -> tuple[Estimates, Evidence] | None:
    """A batch's figures, or None if it has one class, which a check refuses. The scores suit the trained AUC."""
    actual = (rng.random(rows) < POSITIVE_RATE).astype(int)
    if actual.min() == actual.max():
        return None
    gap, trained_gap = np.sqrt(2) * stats.norm.ppf([auc, TRAINED_AUC])
    signal = rng.normal(gap * actual)
    scores = special.expit(special.logit(POSITIVE_RATE) + trained_gap * signal - trained_gap**2 / 2)
    sampling = Sampling(rows, rng.lognormal(0, 0.8, rows) if weighted else None)
    bootstrap = Bootstrap(sampling, RESAMPLES, int(rng.integers(2**32)))
    measured = measure(METRICS, actual, scores, 0.5, sampling.weights, bootstrap)
    found = {name: (own.value, bootstrap.standard_error(own.resampled)) for name, own in measured.items()}
    for name, fit in (("calibration_slope", calibration_slope), ("calibration_intercept", calibration_intercept)):
        estimate = fit(actual, scores, sampling)
        found[name] = estimate.value, estimate.error
    earned = np.where(actual, GAIN, -COST) * (scores >= COST / (GAIN + COST))
    found |= {
        name: (sampling.mean(own), sampling.error_of_mean(own)) for name, own in ((PROFIT, earned), (RATE, actual))
    }
    estimates = {name: {"value": value, "standard_error": error} for name, (value, error) in found.items()}
    return estimates, Evidence(sampling.effective_units, int(np.bincount(actual).min()))


def changes_of_one_batch(rows: int, seed: int, fall: float = 0, weighted: bool = False) -> dict[str, bool]:
    """Whether a check of one batch reports any change, and whether it calls the AUC worse."""
    rng = np.random.default_rng([rows, seed])
    before = now = None
    while before is None or now is None:
        before, now = figures(TEST_ROWS, TRAINED_AUC, rng, weighted), figures(rows, TRAINED_AUC - fall, rng, weighted)
    table = compare_estimates(before[0], now[0], (before[1], now[1]), METRICS).set_index("measure")
    return {"change": bool(table["changed"].any()), "auc worse": table["direction"][AUC] == WORSE}


def effect_is_covered(chosen: int, seed: int, weighted: bool = False, group_size: int = 1) -> bool:
    """Whether the interval holds the true effect, where acting keeps a share of the positives from being so."""
    rng = np.random.default_rng([chosen, seed])
    groups = np.arange(chosen) // group_size
    units = chosen // group_size
    risk, treated = rng.beta(2, 3, units)[groups], (rng.permutation(units) >= CONTROL_SHARE * units)[groups]
    actual = (rng.random(chosen) < risk * np.where(treated, 1 - SAVED_SHARE, 1)).astype(int)
    sampling = Sampling(chosen, rng.lognormal(0, 0.8, chosen) if weighted else None, groups if group_size > 1 else None)
    effect = effect_of_acting(actual, treated, sampling)
    return bool(effect.low <= -SAVED_SHARE * stats.beta.mean(2, 3) <= effect.high)


def main(sets: int) -> None:
    def show(label: str, outcomes: list[bool], target: str) -> None:
        print(f"{label}: {100 * np.mean(outcomes):.1f}% of {len(outcomes):,} (target: {target})", flush=True)

    for rows, weighted in ((30, False), (200, False), (2000, False), (500, True)):
        found = [changes_of_one_batch(rows, seed, weighted=weighted)["change"] for seed in range(sets)]
        show(f"A change is reported where there is none, {rows:,} {'weighted ' if weighted else ''}rows", found, "≤ 5%")
    found = [changes_of_one_batch(2000, seed, fall=0.1)["auc worse"] for seed in range(sets)]
    show("A fall of 0.1 in AUC is caught, 2,000 rows", found, "≥ 90%")
    designs = [("", 200, False, 1), ("", 2000, False, 1), (", weighted", 2000, True, 1), (" in fives", 2000, False, 5)]
    for kind, chosen, weighted, group_size in designs:
        found = [effect_is_covered(chosen, seed, weighted, group_size) for seed in range(4 * sets)]
        show(f"The effect of acting is covered, {chosen:,} chosen rows{kind}", found, "93 to 97%")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=1000)
    main(parser.parse_args().sets)
