"""1,000 resamples on 53,657 rows, beside a loop over scikit-learn's functions and beside rapidstats."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import rapidstats
from joblib import cpu_count
from sklearn import metrics

from data.simulate import simulate_customers
from modeling.stats.arrays import Array
from modeling.stats.bootstrap import Bootstrap, percentile_interval
from modeling.stats.measure import measure
from modeling.stats.sampling import Sampling
from modeling.training.metric_list import check_metrics

from .harness import report

ROWS, RESAMPLES, ROUNDS = 53_657, 1000, 3
METRICS = check_metrics(
    [
        ("1_prob", metrics.roc_auc_score, "roc_auc"),
        ("1_prob", metrics.average_precision_score, "average_precision"),
        ("1_prob", metrics.brier_score_loss, "brier_score"),
        ("predicted_class", metrics.f1_score, "f1"),
        ("predicted_class", metrics.balanced_accuracy_score, "balanced_accuracy"),
        ("1_prob", metrics.log_loss, "log_loss"),
    ]
)


def omnibus(actual: Array, scores: Array, count: int, threads: int) -> None:
    bootstrap = Bootstrap(Sampling(ROWS), RESAMPLES, 0, threads)
    for found in measure(METRICS[:count], actual, scores, 0.5, bootstrap=bootstrap).values():
        percentile_interval(found.resampled)


def scikit_learn_loop(actual: Array, scores: Array) -> None:
    rng = np.random.default_rng(0)
    for _ in range(RESAMPLES):
        rows = rng.integers(0, ROWS, ROWS)
        columns = {"1_prob": scores[rows], "predicted_class": (scores[rows] >= 0.5).astype(int)}
        for metric in METRICS:
            metric.function(actual[rows], columns[metric.column])


def rapid(actual: Array, scores: Array) -> None:
    """It has all but log loss; its confusion matrix gives F1 and balanced accuracy together."""
    bootstrap = rapidstats.Bootstrap(iterations=RESAMPLES, seed=0)
    for method in (bootstrap.roc_auc, bootstrap.average_precision, bootstrap.brier_loss):
        method(actual == 1, scores)
    bootstrap.confusion_matrix(actual == 1, scores >= 0.5)


def seconds(work: Callable[[], None]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    customers = simulate_customers(ROWS, with_truth=True)
    rows = (customers["churn"] == "yes").to_numpy(dtype=np.int8), customers["true_probability"].to_numpy()
    # Each peer is met on the cores that it uses: the loop has one, rapidstats all.
    for label, peer, ours, target in (
        ("scikit-learn loop, six metrics", scikit_learn_loop, partial(omnibus, *rows, 6, 1), 80),
        ("rapidstats, five metrics", rapid, partial(omnibus, *rows, 5, cpu_count()), 5),
    ):
        pairs = [(seconds(partial(peer, *rows)), seconds(ours)) for _ in range(ROUNDS)]
        print(f"  seconds (peer, omnibus): {np.round(pairs, 2).tolist()}")
        report(f"{label}: times as fast", [theirs / own for theirs, own in pairs], f"at least {target}")


if __name__ == "__main__":
    main()
