"""Test rows that training has, in effect, already seen."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..dataset.sample import Sample, group_numbers
from ..dataset.schema import Schema
from ..decision.finding import Finding
from ..phrases import percent
from ..project.settings import SplitSettings
from ..stats.arrays import Array

FROM_MEMORY = "These results are likely too good: the model was tested on cases that it had already seen."
# A row that this share of the training rows has, and over ten of them, is a common kind of case and no copy.
COMMON_SHARE, COMMON_ROWS = 0.02, 10
# With outcomes that look two periods ahead, a row's outcome correlates at about 0.5 with the next one's.
LABEL_CORRELATION, FEWEST_REPEATS = 0.3, 20


def overlap(schema: Schema, train: Sample, test: Sample) -> Iterator[Finding]:
    """The same id or group on both sides of the split or, failing that, copies of training rows among the test rows."""
    if train.times is not None and train.groups is not None:
        # A panel's groups are meant to come again, and their rows may not have changed.
        return
    for name, known, new in _identities(schema, train, test):
        known, new = (ids.dropna().astype(str) for ids in (known, new))
        if shared := int((new.isin(known.unique()) & (new != "")).sum()):
            by_time = train.times is not None
            evidence = f"{shared:,} of {len(test):,} test rows have a {name} that is also among the training rows."
            remedy = "Unless you will score the same ones again, set split.group to it or take them out of one file."
            if by_time:
                remedy = "Set split.group to it too, so that the intervals allow for that."
            serious = not by_time and shared >= 0.01 * len(test)
            yield Finding("overlap", evidence, remedy, serious=serious, doubt=FROM_MEMORY)
            return
    if names := [column.name for column in schema.features]:
        yield from _copies(train, test.values[names])


def same_table(content_hash: str, trained_on: str) -> Iterator[Finding]:
    """A later check on the very table that the run was trained on."""
    if content_hash == trained_on:
        evidence = "This is the table that the run was trained on, so the models score most of it from memory."
        yield Finding(
            "overlap", evidence, "Check the run on rows that it has not seen.", serious=True, doubt=FROM_MEMORY
        )


def label_overlap(schema: Schema, train: Sample, split: SplitSettings) -> Iterator[Finding]:
    """Snapshots whose outcomes repeat from one to the next, in a split by time that has no gap."""
    if train.times is None or split.gap is not None:
        return
    for name, ids, _ in _identities(schema, train, train):
        who = group_numbers(ids.mask(ids.astype(str) == ""))
        order = np.lexsort((train.times, who))
        follows = (np.diff(who[order]) == 0) & (np.diff(train.times[order]) > 0)
        earlier, later = train.actual[order][:-1][follows], train.actual[order][1:][follows]
        if np.bincount(earlier[earlier == later], minlength=2).min() < FEWEST_REPEATS:
            continue
        if np.corrcoef(earlier, later)[0, 1] >= LABEL_CORRELATION:
            group = "" if train.groups is not None else f" Set split.group to {name} too."
            yield Finding(
                "label_overlap",
                f"After a positive row, the next row of the same {name} is positive in "
                f"{percent(later[earlier == 1].mean())} of cases, against {percent(later[earlier == 0].mean())} after "
                "a negative one. If an outcome takes time to be known, the training rows give the test rows' away.",
                f"Set split.gap to that time, such as 6 months, or to 0 if it is known by the next row.{group}",
                serious=True,
                doubt="These results are likely too good: the model learnt from outcomes that would not yet be known.",
            )
            return


def _identities(schema: Schema, train: Sample, test: Sample) -> Iterator[tuple[str, pd.Series, pd.Series]]:
    """Each column that says who a row is about, with its values in both samples."""
    if train.ids is not None and test.ids is not None:
        yield from ((name, train.ids[name], test.ids[name]) for name in schema.id_columns if name in test.ids)
    if schema.group in test.values:
        yield str(schema.group), train.values[schema.group], test.values[schema.group]


def _copies(train: Sample, test_values: pd.DataFrame) -> Iterator[Finding]:
    rows, counts = np.unique(_row_hashes(train.values[test_values.columns]), return_counts=True)
    known = rows[counts <= max(COMMON_SHARE * len(train), COMMON_ROWS)]
    copies = int(np.isin(_row_hashes(test_values), known).sum())
    # With few distinct values, rows repeat by chance. Shuffling each column on its own shows how often.
    rng, size = np.random.default_rng(0), len(test_values)
    shuffled = pd.DataFrame({name: column.array.take(rng.permutation(size)) for name, column in test_values.items()})
    by_chance = int(np.isin(_row_hashes(shuffled), known).sum())
    if copies >= max(0.02 * size, 3 * by_chance + 3):
        evidence = (
            f"{copies:,} of {size:,} test rows equal a training row in every feature; "
            f"chance would give about {by_chance:,}."
        )
        remedy = "If they are copies, remove them, since a model scores them from memory."
        yield Finding("overlap", evidence, remedy, serious=copies >= 0.05 * size, doubt=FROM_MEMORY)


def _row_hashes(values: pd.DataFrame) -> Array:
    return np.asarray(pd.util.hash_pandas_object(values, index=False))
