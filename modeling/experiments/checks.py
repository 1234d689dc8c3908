"""What only an experiment is checked for: that its arms were drawn at random, and each has enough outcomes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import norm

from ..checks.balance import unbalanced
from ..dataset.roles import time_column_name
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..dataset.split import Fold, choose_test_rows, is_usable
from ..execution.pool import Pool
from ..findings import Accepted, Finding
from ..phrases import Words, counted, interval, joined, number, percent
from ..project.settings import Settings
from ..stats.arrays import Array, logits
from ..stats.sampling import Z_95
from ..stats.significance import auc_estimate
from ..training.fitting import at_most
from ..training.search import shared_folds
from .arms import ArmReader
from .design import Design
from .outcomes import plain_candidates, run_all
from .stakes import sounds_unwanted

NOT_ALIKE = "The arms were not alike, so a gap between them is not the effect of acting."
NO_EXPERIMENT = "If the arms were not drawn at random, this table cannot show what acting changes."
WHOLE_GROUPS = "If whole groups, such as shops, were drawn into an arm, name their column in split.group."
# More unbalanced columns than this are no stray ones.
MOST_NAMED = 5
MOST_ROWS, FALSE_ALARM_RATE = 40_000, 0.0001
FEW, VERY_FEW, FEWEST_GROUPS = 20, 5, 5


def check_experiment(design: Design, of_table: Sequence[Finding], pool: Pool) -> list[Finding]:
    """These findings with those that any run makes `of_table`, the serious ones first."""
    dataset, reader, settings = design.dataset, design.reader, design.dataset.settings
    findings = list(imbalance(design.balance, reader.arms[0], dataset.schema, settings))
    if not findings:
        findings += predictable_arms(dataset.train, reader.arms_of(dataset.train), reader.arms, settings, pool)
    findings += [*uneven_arms(reader), *reversed_sign(design), *of_table]
    if not any(finding.code in ("few_groups", "few_positives") and finding.serious for finding in findings):
        findings += thin_arms(dataset.test, reader.arms_of(dataset.test), reader.arms, design.words)
    return Accepted.of(settings.checks.accept).applied_to(findings)


def imbalance(table: pd.DataFrame, control: str, schema: Schema, settings: Settings) -> Iterator[Finding]:
    """The columns in the table of balance that differ between the arms."""
    found, headers = unbalanced(table), {column.name: column.header for column in schema.columns}
    found = found.assign(header=found["column"].map(headers)).drop_duplicates("header")
    if len(found) > MOST_NAMED:
        yield Finding(
            "imbalance",
            f"The arms do not look drawn at random: they differ in {len(found)} columns, most clearly in "
            f"{joined(list(found['header'][:MOST_NAMED]))}.",
            f"{NO_EXPERIMENT} If all those were measured after the treatment, list them in data.drop. {WHOLE_GROUPS}",
            serious=True,
            doubt=NOT_ALIKE,
        )
        return
    for row in found.itertuples():
        remedy = (
            f"If it was measured after the treatment, list it in data.drop. {WHOLE_GROUPS} If it had a say in who got "
            "which arm, they were not drawn at random: this table cannot show what acting changes, and dropping the "
            "column would only hide that."
        )
        doubt = f"Either {row.header} was measured after acting, or the arms were not drawn at random."
        if row.column == time_column_name(schema, settings):
            remedy, doubt = "The arms' shares changed over time. Keep a period in which they did not.", NOT_ALIKE
        evidence = (
            f"The arms differ in {row.column!r} by more than chance allows: it is {row.level} in {percent(row.share)} "
            f"of the arm {row.arm!r}, and {percent(row.control_share)} of {control!r}."
        )
        yield Finding("imbalance", evidence, remedy, serious=True, doubt=doubt, column=row.header)


def predictable_arms(
    rows: Sample, arms: Array, labels: Sequence[str], settings: Settings, pool: Pool
) -> Iterator[Finding]:
    """An arm that the columns together tell from the control: half the rows learn that, and the other half test it."""
    bar = norm.isf(FALSE_ALARM_RATE / (len(labels) - 1)) / Z_95
    for arm in range(1, len(labels)):
        pair = replace(rows.for_fitting(), actual=(arms == arm).astype(np.int8), times=None, known_at=None)
        pair = at_most(pair.take((arms == 0) | (arms == arm)), MOST_ROWS, settings.seed)
        is_test = choose_test_rows(pair, 0.5, settings.seed)
        if not is_usable(fold := Fold(np.flatnonzero(~is_test), np.flatnonzero(is_test)), pair.actual):
            continue
        (shared,) = shared_folds(pair, [fold])
        tasks = [model.predict_task(shared) for model in plain_candidates("the arm's", pair, settings)]
        scores = np.sum([logits(own) for own in run_all("The arms", tasks, pool)], axis=0)
        tested = pair.take(fold.held_out)
        auc = auc_estimate(tested.actual, scores, tested.sampling)
        if auc.value - 0.5 > bar * auc.critical * auc.error:
            yield Finding(
                "imbalance",
                f"The arms do not look drawn at random: the columns together tell {labels[arm]!r} from {labels[0]!r} "
                f"with an AUC of {number(auc.value)} ({interval(auc.low, auc.high)}), where chance gives 0.5.",
                f"{NO_EXPERIMENT} If a column was measured after the treatment, list it in data.drop.",
                serious=True,
                doubt=NOT_ALIKE,
            )
            return


def uneven_arms(reader: ArmReader) -> Iterator[Finding]:
    if reader.uneven_loss:
        remedy = "Fill in the missing outcomes. If a missing one means that nothing happened, write the negative label."
        yield Finding("imbalance", reader.uneven_loss, remedy, serious=True, doubt=NOT_ALIKE)
    if reader.drawn and reader.drawn.has_uneven_shares:
        evidence = "The ranks show several lists in one, and the share that was held back changes along the table."
        yield Finding("imbalance", evidence, "Train on one campaign at a time.", serious=True, doubt=NOT_ALIKE)


def reversed_sign(design: Design) -> Iterator[Finding]:
    """A value above 0 for an outcome such as churn, which would turn every piece of advice round."""
    if design.stakes.is_wanted and sounds_unwanted(design.dataset.schema.labels):
        yield Finding(
            "payoff_sign",
            f"decision.outcome_value is above 0, which says that {design.words.outcome} is wanted.",
            "If it is a loss, write the value below 0. If it is a gain, add payoff_sign to checks.accept.",
            serious=True,
            doubt=f"The settings count {design.words.outcome} as a gain, so the advice may be the wrong way round.",
        )


def thin_arms(test: Sample, arms: Array, labels: Sequence[str], words: Words) -> Iterator[Finding]:
    """The arm with the least evidence among the test rows, if the intervals may be too narrow for it."""
    by_arm = {label: test.without_columns().take(arms == arm) for arm, label in enumerate(labels)}
    label, rows = min(by_arm.items(), key=lambda item: item[1].sampling.units)
    remedy = "Run a larger test, or merge arms that are alike."
    if test.groups is not None and rows.sampling.units < FEW:
        evidence = f"The arm {label!r} has only {counted(rows.sampling.units, 'group')} among the test rows"
        serious, code = rows.sampling.units < FEWEST_GROUPS, "few_groups"
    else:
        label, rows = min(by_arm.items(), key=lambda item: item[1].rarer_count)
        if rows.rarer_count >= FEW:
            return
        whom = words.positives if rows.class_count(1) == rows.rarer_count else words.negatives
        evidence = f"The arm {label!r} has only {rows.rarer_count} {whom} among the test rows"
        # One arm may have none just because acting works.
        all_are_thin = all(sample.rarer_count < FEW for sample in by_arm.values())
        serious, code = all_are_thin and rows.rarer_count < VERY_FEW, "few_positives"
    doubt = f"{evidence}: the test was too small to say how sure any figure is."
    yield Finding(code, f"{evidence}, so the intervals may be too narrow.", remedy, serious=serious, doubt=doubt)
