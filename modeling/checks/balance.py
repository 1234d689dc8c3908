"""Whether arms hold the same kinds of row, as they do if they were drawn at random."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from ..dataset.bins import named_levels, value_text
from ..dataset.columns import CATEGORY, NUMBER
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..findings import Finding
from ..reading.text import FALSE_LIKE, name_words, value_key
from ..stats.arrays import Array
from ..stats.levels import compare_shares
from ..stats.significance import holm

FALSE_ALARM_RATE = 0.001
COLUMNS = ["column", "level", "arm", "share", "control_share", "difference", "low", "high", "p_value"]
# A column with one of these in its name or its values says that it holds arms.
ARM_WORDS = {"ab", "arm", "control", "experiment", "holdout", "placebo", "treat", "treated", "treatment", "variant"}
# These say so only beside a value for "nothing".
ACTION_WORDS = {
    *("campaign", "cell", "coupon", "discount", "email", "exposed", "exposure", "group", "letter", "mail", "mailed"),
    *("offer", "promo", "promotion", "segment", "sent", "sms", "test", "voucher"),
}
NOTHING = re.compile(r"(no|none|not|nothing)\b.*")
MOST_ARMS, MOST_COLUMNS = 6, 50
# Some columns may have been measured afterwards.
MOST_UNBALANCED = 0.25


def balance_table(rows: Sample, kinds: Mapping[str, str], arms: Array, labels: Sequence[str]) -> pd.DataFrame:
    """For each level of these columns, its share of each arm against its share of the control, which is arm 0."""
    blocks, sampling = [], rows.sampling
    for name, kind in kinds.items():
        levels = named_levels(rows.values[name], kind, sampling, categories=12, quantiles=4)
        for arm in range(1, len(labels)):
            members = np.flatnonzero((levels.codes >= 0) & ((arms == 0) | (arms == arm)))
            if len(levels.categories) < 2 or len(np.unique(arms[members])) < 2:
                continue
            own = sampling.within(members)
            found = compare_shares(levels.codes[members], len(levels.categories), arms[members] == arm, own)
            gap, reach = found["share"] - found["control_share"], own.critical * found["error"]
            about = {"column": name, "level": levels.categories, "arm": labels[arm]}
            blocks.append(pd.DataFrame({**about, **found, "difference": gap, "low": gap - reach, "high": gap + reach}))
    table = pd.concat(blocks, ignore_index=True)[COLUMNS] if blocks else pd.DataFrame(columns=COLUMNS)
    return table.assign(p_holm=holm(table["p_value"].to_numpy(dtype=float)))


def unbalanced(table: pd.DataFrame) -> pd.DataFrame:
    """For each column that differs beyond doubt, the row of its clearest gap, the clearest first."""
    return table[table["p_holm"] < FALSE_ALARM_RATE].sort_values("p_value", kind="stable").drop_duplicates("column")


def random_arm(schema: Schema, train: Sample) -> Iterator[Finding]:
    """In an ordinary run, a feature that is named like an experiment's arm and goes with hardly any other."""
    kinds = {column.name: column.kind for column in schema.features}
    evidence = "The models rank by the outcome, which is not the same as by what acting changes."
    if {"act", "control"} <= set(kinds):
        evidence = f"The columns act and control look like a list from predict --control. {evidence}"
        yield Finding("random_arm", evidence, "To learn the latter, set data.treatment: act.", column="act")
        return
    for column in schema.features:
        if column.kind not in (NUMBER, CATEGORY) or not 2 <= (column.distinct or 0) <= MOST_ARMS or column.missing:
            continue
        codes, values = pd.factorize(train.values[column.name], sort=True)
        texts = [value_text(value, column) for value in values]
        if (labels := _control_first(column.name, texts)) is None:
            continue
        others = dict([item for item in kinds.items() if item[0] != column.name][:MOST_COLUMNS])
        arms = pd.Index(labels).get_indexer(texts)[codes]
        table = balance_table(train, others, arms, labels)
        if table["p_value"].notna().any() and len(unbalanced(table)) <= MOST_UNBALANCED * len(others):
            yield Finding(
                "random_arm",
                f"The column {column.name!r} looks like the arm of a randomised test. {evidence}",
                f"To learn the latter, set data.treatment: {column.name} and data.control to its value for nothing, "
                f"such as {labels[0]}.",
                column=column.name,
            )


def _control_first(name: str, labels: list[str]) -> list[str] | None:
    """The labels with the likely control first, or None if neither they nor the name suggest arms."""
    keys, words = {label: value_key(label) for label in labels}, set(name_words(name))
    named = [label for label in labels if {"control", "holdout", "placebo"} & set(name_words(label))]
    nothing = [label for label, key in keys.items() if key in FALSE_LIKE or NOTHING.fullmatch(key)]
    if not (named or words & ARM_WORDS or (nothing and words & ACTION_WORDS)):
        return None
    return list(dict.fromkeys([*named, *nothing, *labels]))
