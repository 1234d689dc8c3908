"""Whether the world behind a table changes: a quick model then does worse forward in time than on shuffled rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from ..reading.dates import BIRTH_WORDS
from ..reading.text import name_words
from ..stats.arrays import Array, quantiles
from ..stats.significance import auc_influence
from ..stats.thresholds import Thresholds
from .sample import Sample
from .split import Fold, group_folds
from .text_model import learn_text

# These dates say something of a person, or of the future, and never when a row arose.
NEVER_THE_ROWS = {
    *BIRTH_WORDS,
    *("due", "end", "expiration", "expires", "expiry", "last", "latest", "maturity", "next", "previous", "renewal"),
}
# These may be when a row arose, or may only give a customer's tenure.
STARTS = {
    *("acquired", "activation", "enrolled", "enrollment", "enrolment", "first", "hire", "hired", "join", "joined"),
    *("joining", "open", "opened", "opening", "registered", "registration", "sign", "signup", "since", "start"),
    *("started", "subscribed"),
}
# Dates that spread over more years than this are births, whatever their header.
LIFETIME_YEARS = 30
# A date is tried if it has this many values, and at most this share of gaps.
FEWEST_TIMES, MOST_UNDATED = 4, 0.1
MOST_DATES = 3
MOST_ROWS, MOST_COLUMNS, FEWEST_OF_A_CLASS = 8000, 30, 10
# Each fit learns from three quarters of the rows, whether those are the earliest or a random pick.
FOLDS = 4
FALSE_ALARM_RATE, SMALLEST_FALL = 0.025, 0.01
# New customers often behave a little otherwise than old ones, in a world that does not change at all.
SMALLEST_FALL_BY_TENURE = 0.05


@dataclass(frozen=True)
class Change:
    """How a quick model fares along a column of dates.

    Attributes:
        shuffled: Its AUC in shuffled folds.
        forward: Its AUC on the latest rows, when it has learnt from the earlier ones.
        z: The fall from one to the other, in standard errors.
    """

    column: str
    shuffled: float
    forward: float
    z: float

    @property
    def is_large(self) -> bool:
        return self.shuffled - self.forward > (SMALLEST_FALL_BY_TENURE if _gives_tenure(self.column) else SMALLEST_FALL)


def may_mark_rows(name: str, days: pd.Series) -> bool:
    """Whether this column of dates may say when each row arose."""
    if NEVER_THE_ROWS.intersection(name_words(name)) or days.isna().mean() > MOST_UNDATED:
        return False
    years = (days.quantile(0.99) - days.quantile(0.01)) / 365.25
    return bool(days.nunique() >= FEWEST_TIMES and years <= LIFETIME_YEARS)


def clearest_change(rows: Sample, features: Sequence[str], dates: pd.DataFrame, seed: int) -> Change | None:
    """The date along which the model clearly does worse going forward, if there is one.

    Args:
        rows: The labelled rows, with any groups.
        features: The columns of their `values` to learn from, without the dates. Any texts are learnt from too.
        dates: The candidates, as days, for the same rows.
        seed: Seeds the sample and the folds.
    """
    names = sorted(dates, key=_gives_tenure)[:MOST_DATES]
    if not names:
        return None
    kept = _sample(rows.actual, seed)
    rows, dates = rows.take(kept), dates.iloc[kept]
    # One thread, so that the choice is the same on any machine.
    with threadpool_limits(1):
        changes = [_change(name, dates[name], rows, features, seed) for name in names]
    bar = stats.norm.isf(FALSE_ALARM_RATE / len(names))
    clear = [found for found in changes if found and found.z > bar and found.is_large]
    return max(clear, key=lambda found: found.z, default=None)


def _gives_tenure(name: str) -> bool:
    return bool(STARTS.intersection(name_words(name)))


def _sample(actual: Array, seed: int) -> Array:
    """At most MOST_ROWS rows, up to half of them of each class. That leaves the AUC as it is."""
    order = np.random.default_rng(seed).permutation(len(actual))
    rarer, commoner = sorted((order[actual[order] == value] for value in (0, 1)), key=len)
    rarer = rarer[: MOST_ROWS // 2]
    return np.sort(np.concatenate([rarer, commoner[: MOST_ROWS - len(rarer)]]))


def _change(name: str, dates: pd.Series, rows: Sample, features: Sequence[str], seed: int) -> Change | None:
    actual, days = rows.actual, dates.fillna(dates.min()).to_numpy()
    # The latest rows are the last quarter, and at least those of the last date.
    last_but_one = days[days < days.max()].max(initial=-np.inf)
    latest = days > min(quantiles(days, 1 - 1 / FOLDS), last_but_one)
    if min(np.bincount(actual[side], minlength=2).min() for side in (latest, ~latest)) < FEWEST_OF_A_CLASS:
        return None
    inputs = _leading_columns(rows.values[list(features)], actual, latest)
    if _gives_tenure(name):
        # New customers differ from old ones in any world. Only a change in what the other columns mean counts there.
        judged = latest
    else:
        judged = np.ones(len(rows), dtype=bool)
        inputs = np.column_stack([inputs, days])
    if not inputs.shape[1] and rows.texts is None:
        return None
    shuffled_folds = group_folds(actual, np.arange(len(rows)) if rows.groups is None else rows.groups, FOLDS, seed)
    forward_fold = Fold(np.flatnonzero(~latest), np.flatnonzero(latest))
    shuffled, shuffled_influence = _auc(actual, _held_out_scores(inputs, rows, shuffled_folds, seed), judged)
    forward, forward_influence = _auc(actual, _held_out_scores(inputs, rows, [forward_fold], seed), latest)
    error = rows.sampling.error_of_sum(shuffled_influence - forward_influence)
    return Change(name, shuffled, forward, (shuffled - forward) / max(error, 1e-9))


def _auc(actual: Array, scores: Array, among: Array) -> tuple[float, Array]:
    """The AUC among some rows, and every row's influence on it."""
    thresholds = Thresholds.of(actual[among], scores[among])
    influence = np.zeros(len(actual))
    influence[among] = auc_influence(actual[among], thresholds)
    return thresholds.auc(), influence


def _leading_columns(values: pd.DataFrame, actual: Array, latest: Array) -> Array:
    """The columns as numbers. Of a wide table, those that go most with the outcome, either early or late."""
    numbers = pd.DataFrame(
        {name: column.cat.codes if column.dtype == "category" else column for name, column in values.items()},
        index=values.index,
    )
    if numbers.shape[1] > MOST_COLUMNS:
        ranks, strength = numbers.rank(pct=True).fillna(0), np.zeros(numbers.shape[1])
        for side in (latest, ~latest):
            gap = ranks[side & (actual == 1)].mean() - ranks[side & (actual == 0)].mean()
            strength = np.maximum(strength, gap.abs().to_numpy())
        numbers = numbers.iloc[:, np.argsort(-strength, kind="stable")[:MOST_COLUMNS]]
    # A gap goes below every value, since boosting cannot bin a column that is empty in one fold.
    return np.asarray(numbers.rank().fillna(0), dtype=float)


def _held_out_scores(inputs: Array, rows: Sample, folds: Sequence[Fold], seed: int) -> Array:
    if rows.texts is not None:
        for _, texts in rows.texts.items():
            _, text_scores = learn_text(texts, rows, folds, seed)
            inputs = np.column_stack([inputs, pd.Series(text_scores).rank().fillna(0)])
    scores = np.full(len(rows), np.nan)
    for fold in folds:
        scores[fold.held_out] = _scores(inputs[fold.fit], rows.actual[fold.fit], inputs[fold.held_out])
    return scores


def _scores(inputs: Array, actual: Array, to_score: Array) -> Array:
    if actual.min() == actual.max():
        return np.full(len(to_score), float(actual[0]))
    model = HistGradientBoostingClassifier(
        learning_rate=0.25, max_iter=20, max_leaf_nodes=6, max_bins=32, l2_regularization=5, early_stopping=False
    )
    return np.asarray(model.fit(inputs, actual).predict_proba(to_score)[:, 1])
