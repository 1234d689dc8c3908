"""Columns that give the target away."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ..dataset.bins import Bins
from ..dataset.columns import TEXT
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..diagnostics.common.running import ModelEvaluation
from ..findings import Finding
from ..phrases import Words, joined, number, percent
from ..stats.arrays import Array
from ..stats.thresholds import Thresholds

LEAK_AUC = 0.97
LEAK_PURITY, LEAK_REACH = 0.99, 0.3
FEWEST_ROWS, FEWEST_PURE_ROWS, MOST_ROWS = 10, 20, 50_000
NUMBER_BINS = 32
TOO_GOOD_AUC = 0.997
# A column is named if shuffling it hurts at least this share as much as shuffling the leading one.
LEANED_ON = 0.2


def leakage(schema: Schema, train: Sample, words: Words) -> Iterator[Finding]:
    """Single columns from which the training rows' classes can nearly be read."""
    rows = np.random.default_rng(0).permutation(len(train))[:MOST_ROWS]
    actual = train.actual[rows]
    if np.bincount(actual, minlength=2).min() < FEWEST_ROWS:
        return
    groups = np.arange(len(rows)) if train.groups is None else train.groups[rows]
    named = set()
    for column in schema.features:
        evidence = _gives_away(train.values[column.name].iloc[rows], actual, groups, words, column.kind == TEXT)
        if evidence and column.header not in named:
            named.add(column.header)
            if column.source:
                evidence = f"in {column.name!r}, {evidence}"
            yield Finding(
                "leakage",
                f"The column {column.header!r} nearly gives the target away: {evidence}.",
                "If it is known only after the outcome, list it in data.drop. It was kept.",
                serious=True,
                doubt=f"These results may be too good to be true: {column.header} seems to give the outcome away.",
                column=column.header,
            )


def too_good(model: ModelEvaluation, found_in_data: Sequence[Finding]) -> Iterator[Finding]:
    """A model that is all but perfect, as when several columns together give the target away."""
    if any(finding.code == "leakage" for finding in found_in_data):
        return
    case = model.case
    auc = Thresholds.of(case.actual, case.scores, case.weights).auc()
    if auc < TOO_GOOD_AUC or case.setup.test.rarer_count < FEWEST_PURE_ROWS:
        return
    leaned_on = "its columns"
    if (importance := model.table("importance")) is not None:
        leading = importance["importance"] >= LEANED_ON * importance["importance"].max()
        leaned_on = joined(list(importance["column"][leading].head(4)))
    yield Finding(
        "too_good",
        f"{case.name}'s AUC is {number(auc)}, which real outcomes hardly allow. It leans on {leaned_on}.",
        "Ask when each becomes known, and list in data.drop any that is filled in after the outcome.",
        case.name,
        serious=True,
        doubt=f"These results may be too good to be true: the model is almost never wrong, going by {leaned_on}.",
    )


def _gives_away(values: pd.Series, actual: Array, groups: Array, words: Words, is_text: bool) -> str:
    missing = values.isna().to_numpy()
    if (auc := _either_way_auc(actual, missing.astype(float))) >= LEAK_AUC:
        return f"its being missing alone has an AUC of {number(auc)}"
    is_number = values.dtype != "category" and not missing.all()
    if is_number and (auc := _either_way_auc(actual, values.fillna(values.median()).to_numpy())) >= LEAK_AUC:
        return f"its {'wording' if is_text else 'value'} alone has an AUC of {number(auc)}"
    levels = _levels(values)
    if (auc := Thresholds.of(actual, _rates_from_other_half(levels, actual, groups)).auc()) >= LEAK_AUC:
        return f"its levels alone have an AUC of {number(auc)}"
    # A column filled in for only some of the positives has a modest AUC, but levels that are pure.
    positives_are_rarer = actual.mean() <= 0.5
    rarer = actual == int(positives_are_rarer)
    partings = [levels, missing.astype(int)]
    if is_number:
        partings.append((values == values.mode().iloc[0]).to_numpy(dtype=int))
    reach = max(_reach_of_pure_levels(parting, rarer, groups) for parting in partings)
    if reach >= LEAK_REACH and rarer.mean() < 0.4:
        whom = words.positives if positives_are_rarer else words.negatives
        return f"{percent(reach)} of {whom} have {'wording' if is_text else 'values'} that almost no one else has"
    return ""


def _levels(values: pd.Series) -> Array:
    """Each row's category, or its bin among the numbers. A number that fills many rows has a bin to itself."""
    if values.dtype == "category":
        return Bins.of(values, most=len(values)).assign(values)
    counts = values.value_counts()
    common = pd.Index(counts.index[counts >= max(FEWEST_PURE_ROWS, len(values) / 200)]).get_indexer(values)
    bins = Bins.of(values[common < 0], most=NUMBER_BINS)
    return np.where(common < 0, bins.assign(values), bins.count + common)


def _rates_from_other_half(levels: Array, actual: Array, groups: Array) -> Array:
    """Score each half of the groups by the other half's rates, or a column of many levels would always seem to leak."""
    rates, half, count = np.empty(len(actual)), groups % 2 == 0, levels.max() + 1
    for side in (half, ~half):
        hits, rows = np.bincount(levels[~side], actual[~side], count), np.bincount(levels[~side], minlength=count)
        rates[side] = ((hits + actual.mean()) / (rows + 1))[levels[side]]
    return rates


def _reach_of_pure_levels(levels: Array, rarer: Array, groups: Array) -> float:
    """The share of the rarer class in levels that hold almost no other row, and too many groups for luck."""
    hits, rows = np.bincount(levels, rarer), np.bincount(levels)
    pure = (hits >= LEAK_PURITY * rows) & (rows >= FEWEST_PURE_ROWS)
    sure = [level for level in np.flatnonzero(pure) if len(np.unique(groups[levels == level])) >= FEWEST_PURE_ROWS]
    return float(hits[sure].sum() / rarer.sum())


def _either_way_auc(actual: Array, scores: Array) -> float:
    return 0.5 + abs(Thresholds.of(actual, scores).auc() - 0.5)
