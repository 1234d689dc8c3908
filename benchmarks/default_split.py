"""With no setting: how near the reported AUC comes to that on fresh rows, and how often an ordinary split changes.

None of the headers below is a word that the rules know, so the rules must go by the values.
"""

import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

import modeling
from data.simulate import simulate_customers
from modeling.dataset.load import Dataset, Holdout, load_dataset
from modeling.project.resolve import resolve_settings
from modeling.stats.arrays import Array
from modeling.training.preprocessing import build_pipeline

Random = np.random.Generator
# A table to train on, and fresh rows.
Tables = tuple[pd.DataFrame, pd.DataFrame]

SIZES, FRESH_ROWS = (600, 2000, 6000), 6000
PEOPLE = ("abonnent", "matricule", "pid", "caller", "hh", "rider", "socio", "lessee", "npi", "handle")
DATES = ("booked", "stamp", "tag", "posted", "periode", "logged", "when", "erfasst")
CATEGORIES = ("sorte", "rayon", "flavour", "bucket", "gattung", "variety")
PLAIN_SPLIT = {"split.test": "holdout", "split.time": False, "split.group": False}


def measurements(rng: Random, rows: int) -> pd.DataFrame:
    return pd.DataFrame(rng.normal(size=(rows, 4)).round(3), columns=["m1", "m2", "m3", "m4"])


def with_outcomes(rng: Random, table: pd.DataFrame, logit: Any) -> pd.DataFrame:
    return table.assign(y=(rng.random(len(table)) < expit(logit - 1)).astype(int))


def some_days(rng: Random, rows: int, first: float, last: float) -> tuple[Array, Array]:
    """Times on a scale on which the table runs from 0 to 1, and those as dates."""
    times = rng.uniform(first, last, rows)
    return times, (np.datetime64("2022-01-01") + (times * 730).astype("timedelta64[D]")).astype(str)


def repeating_people(rng: Random, rows: int) -> Tables:
    """People have a risk of their own, and two or three measurements that stay the same."""
    header, form, steady = rng.choice(PEOPLE), rng.choice(["{}", "K-{:X}", "{}@example.org"]), rng.integers(2, 4)

    def draw(rows: int, people: int) -> pd.DataFrame:
        who, table = rng.integers(0, people, rows), measurements(rng, rows)
        table.iloc[:, :steady] = measurements(rng, people).to_numpy()[who, :steady]
        table[header] = [form.format(number) for number in rng.choice(900_000, people, replace=False)[who] + 100_000]
        return with_outcomes(rng, table, 0.6 * table["m1"] + 0.6 * table["m4"] + 1.5 * rng.normal(size=people)[who])

    return draw(rows, max(rows // rng.choice([3, 10, 30]), 60)), draw(FRESH_ROWS, FRESH_ROWS)


def copies(rng: Random, rows: int) -> Tables:
    """A third, two thirds or all of the distinct rows come two to four times."""

    def draw(rows: int) -> pd.DataFrame:
        table = measurements(rng, rows)
        return with_outcomes(rng, table, 0.8 * table["m1"] - 0.6 * table["m2"])

    times = np.where(rng.random(rows) < rng.choice([1 / 3, 2 / 3, 1]), rng.integers(2, 5, rows), 1)
    return draw(rows).iloc[rng.permutation(np.repeat(np.arange(rows), times)[:rows])], draw(FRESH_ROWS)


def changing(turn: Callable[[Random], Callable[[Array], Array]]) -> Callable[[Random, int], Tables]:
    """The signal turns from one measurement to another, by an angle that depends on the time."""

    def tables(rng: Random, rows: int) -> Tables:
        header, angle = rng.choice(DATES), turn(rng)

        def draw(rows: int, first: float, last: float) -> pd.DataFrame:
            table, (times, dates) = measurements(rng, rows), some_days(rng, rows, first, last)
            logit = 1.5 * (np.cos(angle(times)) * table["m1"] + np.sin(angle(times)) * table["m2"])
            return with_outcomes(rng, table.assign(**{header: dates}), logit)

        return draw(rows, 0, 1), draw(FRESH_ROWS, 1, 1.1)

    return tables


def at_once(rng: Random) -> Callable[[Array], Array]:
    moment, angle = rng.uniform(0.5, 0.8), rng.uniform(0.8, 2)
    return lambda times: angle * (times > moment)


def steadily(rng: Random) -> Callable[[Array], Array]:
    speed = rng.uniform(0.8, 2)
    return lambda times: speed * times


def independent_rows(rng: Random, rows: int) -> pd.DataFrame:
    """With two dates and two categories of many levels, one of which has an effect and a price."""
    table, levels = measurements(rng, rows), rng.choice([30, 100, 400])
    dates, categories = rng.choice(DATES, 2, replace=False), rng.choice(CATEGORIES, 2, replace=False)
    level = rng.integers(0, levels, rows)
    table = table.assign(**{name: some_days(rng, rows, 0, 1)[1] for name in dates})
    table[categories[0]], table[categories[1]] = [f"L{one}" for one in level], rng.zipf(1.3, rows).clip(max=500)
    table["m4"] = rng.uniform(1, 99, levels).round(2)[level]
    return with_outcomes(rng, table, 0.8 * table["m1"] - 0.6 * table["m2"] + 0.5 * rng.normal(size=levels)[level])


KINDS = {
    "Repeating people": repeating_people,
    "Copies": copies,
    "A world that changes at once": changing(at_once),
    "A world that changes steadily": changing(steadily),
}


def load(table: pd.DataFrame, settings: dict[str, Any]) -> Dataset:
    return load_dataset(table, resolve_settings({"data.target": "y", "data.positive": 1}, settings))


def optimism(table: pd.DataFrame, fresh: pd.DataFrame, settings: dict[str, Any]) -> float:
    """A forest's AUC on the rows that the run would judge it by, less its AUC on the fresh rows."""
    dataset = load(table, settings)

    def fit(train: Any) -> Any:
        forest = RandomForestClassifier(40, min_samples_leaf=2, random_state=0)
        return build_pipeline(forest, "ordinal", train.features, 0).fit(train.features, train.actual)

    stored, holdouts = fit(dataset.train), dataset.outer or [Holdout(dataset.test, dataset.train)]
    judged = [(fit(part.train) if dataset.outer else stored).predict_proba(part.test.features) for part in holdouts]
    reported = roc_auc_score(np.concatenate([part.test.actual for part in holdouts]), np.concatenate(judged)[:, 1])
    stored = fit(dataset.all_rows) if dataset.all_rows else stored
    new = dataset.schema.read(fresh, dataset.settings.data, labelled=True)[0]
    return float(reported - roc_auc_score(new.actual, stored.predict_proba(dataset.make_features(new.values))[:, 1]))


def one_table(kind: str, number: int) -> tuple[float, float]:
    table, fresh = KINDS[kind](np.random.default_rng([1, number]), SIZES[number % len(SIZES)])
    return optimism(table, fresh, {}), optimism(table, fresh, PLAIN_SPLIT)


def split_changes(number: int) -> bool:
    dataset = load(independent_rows(np.random.default_rng([2, number]), SIZES[number % len(SIZES)]), {})
    return dataset.train.groups is not None or dataset.train.times is not None


def time_added() -> float:
    """The time that choosing takes, over that of a whole default run, on the example's customers."""
    table = simulate_customers(10_000).rename(columns={"churn": "y"})
    table["y"] = (table["y"] == "yes").astype(int)

    def seconds(work: Callable[[], Any]) -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    choosing = [seconds(lambda: load(table, {})) - seconds(lambda: load(table, PLAIN_SPLIT)) for _ in range(5)]
    with tempfile.TemporaryDirectory() as project:
        return float(np.median(choosing)) / seconds(lambda: modeling.train(table, "y", project=project))


def main(sets: int) -> None:
    print(f"| Table | {' | '.join(f'{rows:,} rows' for rows in SIZES)} | All | With a plain random split |")
    for kind in KINDS:
        chosen, plain = np.array(Parallel(-1)(delayed(one_table)(kind, number) for number in range(sets))).T
        by_size = " | ".join(f"{chosen[start :: len(SIZES)].mean():+.3f}" for start in range(len(SIZES)))
        overall = f"{chosen.mean():+.3f} ± {chosen.std() / np.sqrt(sets):.3f}"
        print(f"| {kind} | {by_size} | {overall} | {plain.mean():+.3f} |", flush=True)
    changed = np.mean(Parallel(-1)(delayed(split_changes)(number) for number in range(4 * sets)))
    print(f"Of {4 * sets} tables of independent rows, {changed:.1%} get groups or a split by time.", flush=True)
    print(f"Choosing adds {time_added():.1%} to a default run on the example.")
