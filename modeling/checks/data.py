"""Checks of the data and the settings, which need no model."""

from collections.abc import Iterator, Sequence

from ..dataset.columns import DATE, Column
from ..dataset.roles import time_text
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..dataset.sentinels import code_texts
from ..dataset.split_choice import ENOUGH_GROUPS, ENOUGH_OF_A_CLASS
from ..diagnostics.common.setup import EvaluationSetup
from ..findings import Accepted, Finding
from ..phrases import Words, counted, joined
from .balance import random_arm
from .drift import drift
from .late_outcomes import late_in_training
from .leakage import leakage
from .overlap import label_overlap, overlap

VERY_FEW_POSITIVES = 20


def check_data(schema: Schema, setup: EvaluationSetup) -> list[Finding]:
    """Check the settings, and the test and training rows as far as the setup has them. Serious findings come first."""
    train, test, words = setup.holdout.train, setup.test, setup.words
    findings = list(payoff_sign(test, words))
    if not setup.are_training_rows:
        findings += too_few(setup)
    if train is not None:
        findings += leakage(schema, train, words)
        findings += sentinel(schema.columns)
        if not setup.settings.data.is_experiment:
            findings += random_arm(schema, train)
        findings += label_overlap(schema, train, setup.settings.split)
        findings += late_in_training(schema, [train] if setup.outer else [train, test], setup.settings)
    if train is not None and not setup.are_training_rows:
        if setup.outer:
            fold = setup.outer[0]
            findings += overlap(schema, fold.train or train, fold.test)
        else:
            findings += overlap(schema, train, test)
            findings += drift(schema, test, "test rows", include_empty=True)
    return Accepted.of(setup.settings.checks.accept).applied_to(findings)


def payoff_sign(rows: Sample, words: Words) -> Iterator[Finding]:
    """Payoffs under which a mistake is worth more than the right answer."""
    if rows.payoffs is None:
        return
    amounts = {
        outcome: rows.sampling.mean(amount) if amount.ndim else float(amount)
        for outcome, amount in vars(rows.payoffs).items()
    }
    for wrong, right in (("false_negative", "true_positive"), ("false_positive", "true_negative")):
        if amounts[wrong] <= amounts[right]:
            continue
        evidence = (
            f"In decision.payoff, a mistake pays more than the right answer: {wrong} is "
            f"{words.money(amounts[wrong])}, and {right} {words.money(amounts[right])}."
        )
        doubt = "The payoffs reward a mistake more than the right answer, so every amount here is likely wrong."
        if amounts[wrong] > 0:
            remedy = "Write costs and losses as negative numbers."
        elif right == "true_positive":
            remedy = "Add what acting gains to true_positive, or put the loss that it prevents in false_negative."
            doubt = f"At these payoffs acting can never pay: it loses money even on {words.positives}."
        else:
            remedy = "Put the cost of acting in false_positive, and leave true_negative at 0 if doing nothing is free."
        yield Finding("payoff_sign", evidence, remedy, serious=True, doubt=doubt)


def too_few(setup: EvaluationSetup) -> Iterator[Finding]:
    """Test rows with too few groups, or else too few of a class, for sure figures."""
    test, words, sampling = setup.test, setup.words, setup.test.sampling
    remedy = _how_to_test_on_more(setup)
    if test.groups is not None and (sampling.units < ENOUGH_GROUPS or sampling.shortage):
        effect = (
            f"there are no intervals or tests: {sampling.shortage}" if sampling.shortage else "the intervals are wide"
        )
        evidence = f"The test rows come from only {counted(sampling.units, 'group')}, so {effect}."
        doubt = "The test covers too few groups to say how sure any figure is."
        yield Finding("few_groups", evidence, remedy, serious=bool(sampling.shortage), doubt=doubt)
    elif sampling.shortage:
        doubt = f"A few {words.rows} outweigh all the others, so there is no saying how sure any figure is."
        yield Finding("few_positives", doubt, "Check data.weight, or add rows.", serious=True, doubt=doubt)
    elif test.rarer_count < ENOUGH_OF_A_CLASS:
        whom = words.positives if test.class_count(1) == test.rarer_count else words.negatives
        held = f"{test.rarer_count} {'' if test.groups is None else 'groups of '}{whom}"
        evidence = f"The test rows hold only {held}, so the intervals are wide and real differences may go unseen."
        doubt = f"The test holds only {held}: too few to say how well this works."
        yield Finding("few_positives", evidence, remedy, serious=test.rarer_count < VERY_FEW_POSITIVES, doubt=doubt)


def _how_to_test_on_more(setup: EvaluationSetup) -> str:
    split = setup.settings.split
    more = "rows" if setup.test.groups is None else "groups"
    if setup.holdout.train is not None:
        if split.time:
            return f"Add {more}, or test on a longer period (split.test_share or split.test_from)."
        if not (setup.outer or split.test_path):
            return f"Set split.test: cross_validation to judge on every row, or add {more}."
    return f"Add {more}."


def sentinel(columns: Sequence[Column]) -> Iterator[Finding]:
    """The features in which a number or a date was read as a code for "unknown"."""
    for column in columns:
        if column.codes and column.features:
            low, high = (time_text(end or 0, column.kind == DATE) for end in (column.reading.low, column.reading.high))
            yield Finding(
                "sentinel",
                f"The column {column.name!r} has {joined(code_texts(column), 'or')}, while its other values lie "
                f"between {low} and {high}.",
                f"It was read as a code for unknown: a gap, which the feature '{column.name} (code)' marks.",
                column=column.name,
            )
