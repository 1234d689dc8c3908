"""Read a later labelled table, and tell its new rows from those that the run has seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..checks.overlap import FROM_MEMORY
from ..dataset.roles import time_column_name, to_evaluate
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..dataset.split import has_both_classes
from ..findings import Finding
from ..project.settings import Settings
from ..reading.read import Source
from ..stats.arrays import Array
from ..store.seen_rows import Fingerprints, RowRecord, find_seen

NOTHING_NEW = "These are the rows that the run was tested on, so they cannot show how it has fared since."


@dataclass(frozen=True)
class LaterRows:
    """A later table's labelled rows, with their roles, their fingerprints and notes on reading them."""

    rows: Sample
    fingerprints: Fingerprints
    notes: list[str]

    @classmethod
    def read(cls, source: Source, schema: Schema, settings: Settings, optional: Sequence[str] = ()) -> "LaterRows":
        time = time_column_name(schema, settings)
        optional = [*optional, *filter(None, [schema.group, settings.data.weight, time])]
        rows, notes = schema.read(source, settings.data, labelled=True, optional=optional)
        # The time only tells snapshots apart here, so it may have gaps.
        untimed = settings.model_copy(update={"split": settings.split.model_copy(update={"time": None})})
        rows, weight_notes = to_evaluate(rows, schema, untimed)
        notes += weight_notes
        if schema.group and rows.groups is None:
            notes.append(f"There is no {schema.group!r} column, so the rows are taken to be independent.")
        if settings.data.weight and rows.weights is None:
            notes.append(f"There is no {settings.data.weight!r} column, so the rows count alike.")
        if time and time not in rows.values:
            notes.append(f"There is no {time!r} column, so a row that has not changed since training counts as seen.")
        return cls(rows, Fingerprints.of(rows, schema, time), notes)

    def fitted_on(self, record: RowRecord) -> Array:
        """Which of the rows a run's stored models were fitted on."""
        return find_seen(record.seen.take(record.fitted), self.fingerprints)

    def to_judge(self, record: RowRecord) -> tuple[Array, list[Finding]]:
        """The rows that are new to a run or, if those are too few for any figure, the best there are, in doubt."""
        actual, seen = self.rows.actual, find_seen(record.seen, self.fingerprints)
        if not seen.any():
            return ~seen, []
        evidence = f"The run was trained or tested on {seen.sum():,} of these {len(seen):,} rows."
        finding = Finding("overlap", evidence, "Check the run on rows that it has not seen.", serious=True)
        if not seen.all() and has_both_classes(actual[~seen]):
            return ~seen, [Finding("overlap", evidence, f"They are left out, which leaves {(~seen).sum():,}.")]
        fitted = self.fitted_on(record)
        if not fitted.all() and has_both_classes(actual[~fitted]):
            return ~fitted, [replace(finding, doubt=NOTHING_NEW)]
        return np.ones(len(seen), dtype=bool), [replace(finding, doubt=FROM_MEMORY)]
