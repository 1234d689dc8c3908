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
FEWEST_TIMES, MOST_UNDATED, MOST_DATES = 4, 0.1, 3
MOST_ROWS, MOST_COLUMNS, FEWEST_OF_A_CLASS = 8000, 30, 10
# Each fit learns from three quarters of the rows, whether those are the earliest or a random pick.
FOLDS = 4
FALSE_ALARM_RATE, SMALLEST_FALL = 0.025, 0.01
# New customers often behave a little otherwise than old ones, in a world that does not change at all.
SMALLEST_FALL_BY_TENURE = 0.05


@dataclass(frozen=True)
class Change:
    """A date `column`, and a quick model's AUC on `shuffled` rows and `forward` on the latest. `z` is their gap's."""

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
    latest = days > min(quantiles(days, 1 - 1 / FOLDS), days[days < days.max()].max(initial=-np.inf))
    if min(np.bincount(actual[side], minlength=2).min() for side in (latest, ~latest)) < FEWEST_OF_A_CLASS:
        return None
    inputs = _leading_columns(rows.values[list(features)], actual, latest)
    # New customers differ from old ones in any world. Only a change in what the other columns mean counts there.
    judged = latest if _gives_tenure(name) else np.ones(len(rows), dtype=bool)
    if not _gives_tenure(name):
        inputs = np.column_stack([inputs, days])
    if not inputs.shape[1] and rows.texts is None:
        return None
    folds = group_folds(actual, np.arange(len(rows)) if rows.groups is None else rows.groups, FOLDS, seed)
    shuffled = _held_out_scores(inputs, rows, folds, seed)
    forward = _held_out_scores(inputs, rows, [Fold(np.flatnonzero(~latest), np.flatnonzero(latest))], seed)[latest]
    areas, influence = [], np.zeros(len(rows))
    for sign, among, scores in ((1, judged, shuffled[judged]), (-1, latest, forward)):
        thresholds = Thresholds.of(actual[among], scores)
        influence[among] += sign * auc_influence(actual[among], thresholds)
        areas.append(thresholds.auc())
    error = rows.sampling.error_of_sum(influence)
    return Change(name, areas[0], areas[1], (areas[0] - areas[1]) / max(error, 1e-9))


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
    for _, texts in () if rows.texts is None else rows.texts.items():
        inputs = np.column_stack([inputs, pd.Series(learn_text(texts, rows, folds, seed)[1]).rank().fillna(0)])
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
