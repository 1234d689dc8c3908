"""How often intervals cover the truth when rows have weights, are a panel, or come in a few groups."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit, logit
from sklearn import metrics

from data.simulate import simulate_customers
from modeling.stats.arrays import Array
from modeling.stats.bootstrap import Bootstrap, natural_bounds
from modeling.stats.measure import measure
from modeling.stats.sampling import Sampling
from modeling.training.metric_list import check_metrics

from .plain_rows import CUTOFF, NOISE, PAYOFF, true_values

POPULATION, ROWS, RESAMPLES = 500_000, 2000, 1000
HORIZON, TEST_MONTHS = 6, 6
# How far a site's own effect, which no model sees, moves the logit.
SITE_SPREAD = 0.4
METRICS = check_metrics(
    [
        ("1_prob", metrics.roc_auc_score, "roc_auc"),
        ("1_prob", metrics.log_loss, "log_loss"),
        ("1_prob", metrics.brier_score_loss, "brier_score"),
    ]
)


@dataclass(frozen=True)
class Population:
    truth: Array
    scores: Array


@dataclass(frozen=True)
class TestSet:
    actual: Array
    scores: Array
    weights: Array | None = None
    groups: Array | None = None


def down_sampled(people: Population, rng: np.random.Generator) -> TestSet:
    """Every positive, and one negative in ten."""
    drawn = rng.integers(0, POPULATION, 11_000)
    actual = rng.random(len(drawn)) < people.truth[drawn]
    kept = actual | (rng.random(len(drawn)) < 0.1)
    return TestSet(actual[kept], people.scores[drawn][kept], np.where(actual[kept], 1.0, 10.0))


def surveyed(people: Population, rng: np.random.Generator) -> TestSet:
    """Rows drawn with unequal chances, which follow the risk and vary about tenfold besides."""
    drawn = rng.integers(0, POPULATION, 10 * ROWS)
    chance = np.minimum(0.35 * np.sqrt(people.truth[drawn]) * rng.lognormal(0, 0.6, len(drawn)), 1)
    kept = rng.random(len(drawn)) < chance
    return TestSet(rng.random(kept.sum()) < people.truth[drawn][kept], people.scores[drawn][kept], 1 / chance[kept])


def months_stayed(truth: Array) -> Array:
    """Each customer's chance of still being there in each test month."""
    return np.asarray((1 - truth[:, None]) ** (np.arange(TEST_MONTHS) / HORIZON))


def panel(people: Population, rng: np.random.Generator) -> TestSet:
    """1,000 customers' monthly rows until they leave, each labelled by whether they leave within the horizon."""
    drawn = rng.integers(0, POPULATION, 1000)
    leaves = rng.geometric(1 - (1 - people.truth[drawn]) ** (1 / HORIZON))
    who, month = np.nonzero(np.arange(TEST_MONTHS) < leaves[:, None])
    return TestSet(leaves[who] - month <= HORIZON, people.scores[drawn][who], groups=who)


def sites(count: int, people: Population, rng: np.random.Generator) -> TestSet:
    """Rows from a few sites of unequal size."""
    sizes = rng.lognormal(0, 0.4, count)
    site = np.sort(rng.choice(count, ROWS, p=sizes / sizes.sum()))
    drawn = rng.integers(0, POPULATION, ROWS)
    truth = expit(logit(people.truth[drawn]) + rng.normal(0, SITE_SPREAD, count)[site])
    return TestSet(rng.random(ROWS) < truth, people.scores[drawn], groups=np.unique(site, return_inverse=True)[1])


def covered(draw: Callable[[np.random.Generator], TestSet], values: dict[str, float], seed: int) -> dict[str, float]:
    """For each figure, 1 if its interval holds the true value, 0 if it does not, and NaN if it is blank."""
    rows = draw(np.random.default_rng([2, seed]))
    actual = rows.actual.astype(int)
    bootstrap = Bootstrap(Sampling(len(actual), rows.weights, rows.groups), RESAMPLES, seed)
    measured = measure(METRICS, actual, rows.scores, CUTOFF, rows.weights, bootstrap)
    ends = {name: bootstrap.interval(one.resampled, natural_bounds(one.resampled)) for name, one in measured.items()}
    earned = np.where(actual, PAYOFF["true_positive"], PAYOFF["false_positive"]) * (rows.scores >= CUTOFF)
    ends["profit"] = bootstrap.interval(bootstrap.means(earned[None])[:, 0])
    return {name: np.nan if np.isnan(low) else float(low <= values[name] <= high) for name, (low, high) in ends.items()}


def main(sets: int) -> None:
    rng = np.random.default_rng(0)
    truth = simulate_customers(POPULATION, with_truth=True)["true_probability"].to_numpy()
    people = Population(truth, expit(logit(truth) + rng.normal(0, NOISE, POPULATION)))
    everyone = true_values(truth, people.scores)
    over_sites = true_values(expit(logit(truth) + rng.normal(0, SITE_SPREAD, POPULATION)), people.scores)
    cases: dict[str, tuple[Callable[..., TestSet], dict[str, float]]] = {
        "down-sampled": (down_sampled, everyone),
        "surveyed": (surveyed, everyone),
        "panel": (panel, true_values(truth, people.scores, months_stayed(truth).sum(axis=1))),
        **{f"{count} groups": (partial(sites, count), over_sites) for count in (5, 10, 20)},
    }
    rates = {}
    for name, (draw, values) in cases.items():
        work = (delayed(covered)(partial(draw, people), values, seed) for seed in range(sets))
        found = pd.DataFrame(Parallel(-1, prefer="threads")(work))
        rates[name] = 100 * pd.concat([found.mean(), pd.Series({"blank": found.isna().any(axis=1).mean()})])
    print(pd.DataFrame(rates).round(1).to_string(), flush=True)
