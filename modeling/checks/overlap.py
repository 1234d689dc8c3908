"""Test rows that training has, in effect, already seen."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..dataset.copies import copy_numbers
from ..dataset.sample import Sample, group_numbers
from ..dataset.schema import Schema
from ..findings import Finding
from ..phrases import percent
from ..project.settings import SplitSettings

FROM_MEMORY = "These results are likely too good: the model was tested on cases that it had already seen."
# With outcomes that look two periods ahead, a row's outcome correlates at about 0.5 with the next one's.
LABEL_CORRELATION, FEWEST_REPEATS = 0.3, 20


def overlap(schema: Schema, train: Sample, test: Sample) -> Iterator[Finding]:
    """The same id or group on both sides of the split or, failing that, copies of training rows among the test rows."""
    if train.times is not None and schema.group:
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
            yield Finding("overlap", evidence, remedy, serious=serious, doubt=FROM_MEMORY, column=name)
            return
    if names := [column.name for column in schema.features]:
        yield from _copies(train, test, names)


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
            group = "" if schema.group else f" Set split.group to {name} too."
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


def _copies(train: Sample, test: Sample, names: list[str]) -> Iterator[Finding]:
    # As hashes, since the two samples' categories may differ.
    tables = (train.as_written, test.as_written)
    hashed = {
        name: np.concatenate([pd.util.hash_pandas_object(table[name], index=False) for table in tables])
        for name in names
    }
    if (numbers := copy_numbers(pd.DataFrame(hashed), np.concatenate([train.actual, test.actual]))) is None:
        return
    copies = int(np.isin(numbers[len(train) :], numbers[: len(train)]).sum())
    if copies >= 0.02 * len(test):
        evidence = f"{copies:,} of {len(test):,} test rows are copies of a training row, in every feature."
        remedy = "Remove them, since a model scores them from memory."
        yield Finding("overlap", evidence, remedy, serious=copies >= 0.05 * len(test), doubt=FROM_MEMORY)
