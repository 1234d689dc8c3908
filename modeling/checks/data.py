"""Checks of the data, which need no model."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from ..dataset.bins import Bins
from ..dataset.drift import Profile, describe_drift, drifted_columns
from ..dataset.payoffs import Payoffs
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..decision.finding import Finding
from ..diagnostics._setup import EvaluationSetup
from ..phrases import Words, number, percent
from ..stats.arrays import Array
from ..stats.thresholds import Thresholds

LEAK_AUC = 0.97
LEAK_PURITY, LEAK_REACH = 0.99, 0.3
FEWEST_ROWS_FOR_LEAK = 10
MOST_ROWS_FOR_LEAK = 50_000
FEW_POSITIVES, VERY_FEW_POSITIVES = 50, 20


def check_data(schema: Schema, setup: EvaluationSetup) -> list[Finding]:
    """Check the settings, the test rows and, where they are known, the training rows. Serious findings come first."""
    train, test, words = setup.holdout.train, setup.test, setup.words
    findings = [*payoff_sign(test.payoffs, words), *few_positives(test.actual, words, test.groups)]
    if train is not None:
        findings += leakage(schema, train, words)
        findings += overlap(schema, train, test)
        findings += drift(schema.profiles, test.values, "test rows")
    return sorted(findings, key=lambda finding: finding.order)


def payoff_sign(payoffs: Payoffs | None, words: Words) -> Iterator[Finding]:
    if payoffs is None:
        return
    amounts = {outcome: float(amount.mean()) for outcome, amount in vars(payoffs).items()}
    for wrong, right in (("false_negative", "true_positive"), ("false_positive", "true_negative")):
        if amounts[wrong] > amounts[right]:
            evidence = (
                f"In decision.payoff, a mistake pays more than the right answer: {wrong} is "
                f"{words.money(amounts[wrong])}, and {right} {words.money(amounts[right])}."
            )
            yield Finding("payoff_sign", evidence, "Write costs and losses as negative numbers.", serious=True)


def leakage(schema: Schema, train: Sample, words: Words) -> Iterator[Finding]:
    rows = np.random.default_rng(0).permutation(len(train))[:MOST_ROWS_FOR_LEAK]
    actual = train.actual[rows]
    if np.bincount(actual, minlength=2).min() < FEWEST_ROWS_FOR_LEAK:
        return
    for column in schema.features:
        if evidence := _gives_away(train.values[column.name].iloc[rows], actual, words):
            remedy = "If it is known only after the outcome, list it in data.drop. It was kept."
            yield Finding(
                "leakage", f"The column {column.name!r} nearly gives the target away: {evidence}.", remedy, serious=True
            )


def _gives_away(values: pd.Series, actual: Array, words: Words) -> str:
    if (auc := _either_way_auc(actual, values.isna().to_numpy(dtype=float))) >= LEAK_AUC:
        return f"its being missing alone has an AUC of {number(auc)}"
    is_number = values.dtype != "category" and values.notna().any()
    if is_number and (auc := _either_way_auc(actual, values.fillna(values.median()).to_numpy())) >= LEAK_AUC:
        return f"its value alone has an AUC of {number(auc)}"
    bins = Bins.of(values, most=len(values) if values.dtype == "category" else 32)
    level = bins.assign(values)
    # Each half is scored by the other half's rates, or a column of many levels would always seem to leak.
    rates, half = np.empty(len(actual)), np.arange(len(actual)) % 2 == 0
    for side in (half, ~half):
        hits, rows = (
            np.bincount(level[~side], actual[~side], bins.count),
            np.bincount(level[~side], minlength=bins.count),
        )
        rates[side] = ((hits + actual.mean()) / (rows + 1))[level[side]]
    if (auc := Thresholds.of(actual, rates).auc()) >= LEAK_AUC:
        return f"its levels alone have an AUC of {number(auc)}"
    # A column filled in for only some of the positives has a modest AUC, but levels that are pure.
    rarer = actual == (actual.mean() <= 0.5)
    level = np.append(level, np.where(values.isna(), bins.count - 1, bins.count))
    hits, rows = np.bincount(level, np.tile(rarer, 2)), np.bincount(level)
    pure = (hits >= LEAK_PURITY * rows) & (rows >= 2 * FEWEST_ROWS_FOR_LEAK)
    reach = max(hits[:-1][pure[:-1]].sum(), hits[-1] * pure[-1]) / rarer.sum()
    if reach >= LEAK_REACH and rarer.mean() < 0.4:
        whom = words.positives if actual.mean() <= 0.5 else words.negatives
        return f"{percent(reach)} of {whom} have values that almost no one else has"
    return ""


def _either_way_auc(actual: Array, scores: Array) -> float:
    return 0.5 + abs(Thresholds.of(actual, scores).auc() - 0.5)


def overlap(schema: Schema, train: Sample, test: Sample) -> Iterator[Finding]:
    by_time = train.times is not None
    keys = {}
    if train.ids is not None and test.ids is not None:
        keys = {name: (train.ids[name], test.ids[name]) for name in train.ids if name in test.ids}
    if schema.group in test.values:
        keys[schema.group] = train.values[schema.group], test.values[schema.group]
    for name, (known, new) in keys.items():
        known, new = (ids.dropna().astype(str) for ids in (known, new))
        if shared := int((new.isin(known.unique()) & (new != "")).sum()):
            remedy = "Unless you will score the same ones again, set split.group to it or take them out of one file."
            evidence = f"{shared:,} of {len(test):,} test rows have a {name} that is also among the training rows."
            yield Finding("overlap", evidence, remedy, serious=not by_time and shared >= 0.01 * len(test))
            return
    names = [column.name for column in schema.features]
    if not names:
        return
    known = _row_hashes(train.values[names])
    copies = int(np.isin(_row_hashes(test.values[names]), known).sum())
    # With few distinct values, rows repeat by chance. Shuffling each column on its own shows how often.
    rng = np.random.default_rng(0)
    shuffled = pd.DataFrame({name: test.values[name].array.take(rng.permutation(len(test))) for name in names})
    by_chance = int(np.isin(_row_hashes(shuffled), known).sum())
    if copies >= max(0.02 * len(test), 3 * by_chance + 3):
        evidence = (
            f"{copies:,} of {len(test):,} test rows equal a training row in every feature; "
            f"chance would give about {by_chance:,}."
        )
        remedy = "If they are copies, remove them, since a model scores them from memory."
        yield Finding("overlap", evidence, remedy, serious=copies >= 0.05 * len(test))


def same_table(content_hash: str, trained_on: str) -> Iterator[Finding]:
    if content_hash == trained_on:
        evidence = "This is the table that the run was trained on, so the models score most of it from memory."
        yield Finding("overlap", evidence, "Check the run on rows that it has not seen.", serious=True)


def _row_hashes(values: pd.DataFrame) -> Array:
    return np.asarray(pd.util.hash_pandas_object(values, index=False))


def few_positives(actual: Array, words: Words, groups: Array | None) -> Iterator[Finding]:
    counts = [
        int((actual == value).sum()) if groups is None else len(np.unique(groups[actual == value])) for value in (0, 1)
    ]
    if min(counts) < FEW_POSITIVES:
        whom = words.positives if counts[1] <= counts[0] else words.negatives
        held = f"{min(counts)} {'' if groups is None else 'groups of '}{whom}"
        evidence = f"The test rows hold only {held}, so the intervals are wide and real differences may go unseen."
        yield Finding(
            "few_positives", evidence, "Add rows, or raise split.test_share.", serious=min(counts) < VERY_FEW_POSITIVES
        )


def drift(profiles: Mapping[str, Profile], values: pd.DataFrame, what: str) -> Iterator[Finding]:
    if shifts := drifted_columns(profiles, values):
        remedy = "Check that they were recorded the same way; if the change is real, train on newer rows."
        yield Finding("drift", f"The {what} differ from the training rows in {describe_drift(shifts)}.", remedy)
