"""Read a later labelled table: tell its new rows from those that the run has seen, and weigh them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from ..checks.overlap import FROM_MEMORY
from ..dataset.roles import base_rate_weights, time_column_name, to_evaluate
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..dataset.split import has_both_classes
from ..errors import InputError
from ..findings import Finding
from ..phrases import percent
from ..project.settings import Settings
from ..reading.read import Source
from ..stats.arrays import Array
from ..store.seen_rows import RowRecord
from ..store.stored_run import StoredRun

NOTHING_NEW = "These are the rows that the run was tested on, so they cannot show how it has fared since."
# A rate within this many standard errors of another may be the same.
WITHIN_NOISE = 3


@dataclass(frozen=True)
class LaterRows:
    """A later table's labelled rows, with their roles but no base rate yet, and notes on reading them.

    `has_late_rows` says that `split.gap` has left some out, as their outcomes are not in yet.
    """

    rows: Sample
    schema: Schema
    time: str | None
    notes: list[str]
    has_late_rows: bool

    @classmethod
    def read(cls, source: Source, schema: Schema, settings: Settings, optional: Sequence[str] = ()) -> "LaterRows":
        time = time_column_name(schema, settings)
        optional = [*optional, *filter(None, [schema.group, settings.data.weight, time])]
        rows, notes = schema.read(source, settings.data, labelled=True, optional=optional)
        count = len(rows)
        rows, weight_notes = to_evaluate(rows, schema, for_these_rows(settings, rows, time))
        notes += weight_notes
        if schema.group and rows.groups is None:
            notes.append(f"There is no {schema.group!r} column, so the rows are taken to be independent.")
        if settings.data.weight and rows.weights is None:
            notes.append(f"There is no {settings.data.weight!r} column, so the rows count alike.")
        if time and time not in rows.values:
            notes.append(f"There is no {time!r} column, so a row that has not changed since training counts as seen.")
        return cls(rows, schema, time, notes, rows.known_at is not None and len(rows) < count)

    def seen_by(self, record: RowRecord, *, only_fitted: bool = False) -> Array:
        """Which of the rows a run has seen or, with `only_fitted`, was fitted on."""
        return record.find(self.rows, self.schema, self.time, only_fitted=only_fitted)

    def to_judge(self, record: RowRecord) -> tuple[Array, list[Finding]]:
        """The rows that are new to a run or, if those are too few for any figure, the best there are, in doubt."""
        actual, seen = self.rows.actual, self.seen_by(record)
        if not seen.any():
            return ~seen, []
        evidence = f"The run was trained or tested on {seen.sum():,} of these {len(seen):,} rows."
        finding = Finding("overlap", evidence, "Check the run on rows that it has not seen.", serious=True)
        if not seen.all() and has_both_classes(actual[~seen]):
            return ~seen, [Finding("overlap", evidence, f"They are left out, which leaves {(~seen).sum():,}.")]
        fitted = self.seen_by(record, only_fitted=True)
        if not fitted.all() and has_both_classes(actual[~fitted]):
            return ~fitted, [replace(finding, doubt=NOTHING_NEW)]
        return np.ones(len(seen), dtype=bool), [replace(finding, doubt=FROM_MEMORY)]


def for_these_rows(settings: Settings, rows: Sample, time: str | None) -> Settings:
    """The settings without a base rate, whose weights depend on which rows are new, or a time that has gaps."""
    if time not in rows.values or rows.values[time].hasnans:
        settings = settings.changed(split={"time": None, "gap": None})
    return settings.changed(data={"base_rate": None})


def base_rate_for(rows: Sample, run: StoredRun, settings: Settings) -> float | None:
    """The base rate that is set for these rows or else, if they were sampled as the training rows were, the run's.

    Raises:
        InputError: Their rate is neither the population's nor the sample's, so they could be either.
    """
    trained, data = run.written_settings.get("data.base_rate"), run.summary["data"]
    if settings.data.base_rate or not trained or rows.weights is not None or not has_both_classes(rows.actual):
        return settings.data.base_rate
    sampled, rate = data["test_positives"] / data["test_rows"], rows.actual.mean()
    error = np.sqrt(1 / rows.class_count(0) + 1 / rows.class_count(1))
    # In log-odds from the population's rate: the training sample lay at `gap`, and these rows lie at `moved`.
    gap, moved = logit(sampled) - logit(trained), logit(rate) - logit(trained)
    if abs(moved) <= abs(moved - gap) / 2 or moved * gap <= 0:
        return None
    if abs(moved - gap) <= WITHIN_NOISE * np.hypot(error, 1 / np.sqrt(data["test_rarer"])):
        return float(trained) if abs(moved - gap) < abs(moved) else None
    raise InputError(
        f"{percent(rate)} of these rows are positive. The run's table was a sample with {percent(sampled)}, from a "
        f"population with {percent(trained)}, so there is no telling which kind of table this is. Set data.base_rate "
        f"to the population's rate now. If these rows were not sampled by their outcome, that is {rate:.4g}."
    )


def at_base_rate(rows: Sample, among: Array, base_rate: float | None) -> tuple[Sample, list[str]]:
    """The rows with the weights that bring those `among` them to any base rate, and a note."""
    if base_rate is None or not has_both_classes(rows.actual[among]):
        return rows, []
    rate = rows.actual[among].mean()
    note = (
        f"Weighted by data.base_rate: {rate:.1%} of the new rows are positive, and stand for {base_rate:.1%} of the "
        "population. Such a sample cannot show a change in that rate."
    )
    return replace(rows, weights=base_rate_weights(rows.actual, rate, base_rate)), [note]
