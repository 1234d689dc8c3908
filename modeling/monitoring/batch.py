"""The rows on which a stored run is checked or recalibrated: new to it, and not acted on."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..checks.overlap import same_table
from ..dataset.bins import protected_columns
from ..dataset.column_types import type_column
from ..dataset.columns import ID, UNUSED
from ..dataset.load import segment_kinds
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..dataset.split import describe_classes, has_both_classes
from ..decision.rules import deciding_rule
from ..errors import InputError
from ..experiments.actions import CampaignRecord, join_actions, record_within
from ..findings import Finding
from ..project.settings import Settings
from ..reading.parse import Parser
from ..reading.read import Source, column_names, content_hash, read_table
from ..reading.text import find_column, match_column, normalise
from ..stats.arrays import Array
from ..stats.measure import PROBABILITY
from ..store.stored_run import StoredRun, score_rows
from .new_rows import LaterRows, at_base_rate, base_rate_for

# A column that gives the outcome away does so in a later table too.
LASTING_DOUBTS = ("leakage", "too_good")
ALL_TREATED = Finding(
    "few_positives",
    "All the chosen rows were acted on, so only the others can judge the model, and they understate it.",
    "Next time, pass --control 10% to predict.",
    serious=True,
    doubt="Nobody was held back, so there is no telling what would have become of those who were chosen.",
)
ONLY_THE_CHOSEN = Finding(
    "few_positives",
    "Most of the rows that were not chosen have no outcome, and the chosen ones alone understate the model.",
    "Add the outcomes of the rows that were not chosen, and try again.",
    serious=True,
    doubt="The outcomes are mostly those of the chosen rows, which show what acting did but not how well it picks.",
)
# Such a finding says why the model's figures cannot be set against the run's.
WHY_UNTESTED = {
    ALL_TREATED.evidence: "all the rows that it chose were acted on",
    ONLY_THE_CHOSEN.evidence: "most of the rows that it did not choose have no outcome",
}
LISTED_SCORE_TOLERANCE = 1e-3


@dataclass(frozen=True, kw_only=True)
class Batch:
    """A later table with its outcomes.

    Attributes:
        rows, is_new: All its labelled rows, and which of them the run has not seen.
        judged: The new rows that were left alone, with their features. Only they show what the model foresaw.
        actions: What was done to each of the `rows`, if that is known.
        base_rate: The rate that the rows were weighted to, if any.
        has_late_rows: Whether `split.gap` has left out rows whose outcomes are not in yet.
        findings: Those on the rows that were seen, and the run's own that still hold.
    """

    rows: Sample
    is_new: Array
    judged: Sample
    actions: CampaignRecord | None
    base_rate: float | None
    has_late_rows: bool
    notes: list[str]
    findings: list[Finding]

    @property
    def new(self) -> Sample:
        return self.rows.take(self.is_new)

    @property
    def overlap(self) -> Finding | None:
        """The finding that the run has seen these rows, if too few are new to judge it by."""
        return next((own for own in self.findings if own.code == "overlap" and own.serious), None)

    @property
    def one_sided(self) -> Finding | None:
        """The finding that the judged rows lack those that were chosen, or those that were not."""
        return next((own for own in self.findings if own in (ALL_TREATED, ONLY_THE_CHOSEN)), None)

    @property
    def why_untested(self) -> str:
        return WHY_UNTESTED[self.one_sided.evidence] if self.one_sided else ""


def list_for(source: Source, actions: Source | None, settings: Settings) -> Source | None:
    """The list that was acted on: the one that is given, or the table itself if a campaign's list is joined to it."""
    if actions is not None:
        return actions
    own = ("act", "control", PROBABILITY)
    columns = column_names(source, own, settings.data)
    return source if all(match_column(name, columns) for name in own) else None


def read_batch(stored: StoredRun, source: Source, schema: Schema, settings: Settings, actions: Source | None) -> Batch:
    """Read a table for a run whose code is importable. `actions` is what `predict` gave for it.

    Raises:
        NoOutcomes: No row's outcome is known.
    """
    protected = [column.name for column in protected_columns(schema.columns, settings.data.protected)]
    optional = [*segment_kinds(schema, settings), *protected, *filter(None, [value_column(schema, settings)])]
    table = LaterRows.read(source, schema, settings, optional)
    absent = [name for name in protected if name not in table.rows.values]
    notes = [*table.notes, *(f"There is no {name!r} column, so fairness leaves it out." for name in absent)]
    is_new, findings = np.ones(len(table.rows), dtype=bool), list[Finding]()
    if stored.rows is None:
        notes.append("The run is too old to know its own rows again, so make sure that these are all new.")
    else:
        is_new, findings = table.to_judge(stored.rows)
    findings = findings or list(same_table(content_hash(source), stored.summary["data"]["sha256"]))

    # A list is made for the population itself, and acting moves its rate.
    base_rate = settings.data.base_rate
    if actions is None:
        base_rate = base_rate_for(table.rows.without_columns().take(is_new), stored, settings)
    rows, weight_notes = at_base_rate(table.rows, is_new, base_rate)
    record = None
    if actions is source:
        record = record_within(read_table(source, schema.headers, settings.data), rows, settings.data)
        notes.append("The table has the columns of a list from predict, so it is read as that list too.")
    elif actions is not None:
        record = _joined(actions, rows, schema, stored)
    judged = record.untreated(rows, is_new) if record else rows.take(is_new)
    if not has_both_classes(judged.actual):
        raise InputError(
            f"The new {'rows that were left alone' if record else 'rows'} have {describe_classes(judged.actual)}. "
            "Judging a model takes both classes, so add rows. Leave blank any outcome that is not in yet."
        )
    if record:
        notes += [*record.notes, f"The models are judged on the {len(judged):,} rows that were not acted on."]
        if (record.treated & is_new).any() and not (record.control & is_new).any():
            findings.append(ALL_TREATED)
        elif _lacks_the_others(record, rows, is_new, stored):
            findings.append(ONLY_THE_CHOSEN)
    return Batch(
        rows=rows,
        is_new=is_new,
        judged=stored.make_features.added_to(judged),
        actions=record,
        base_rate=base_rate,
        has_late_rows=table.has_late_rows,
        notes=[*notes, *weight_notes],
        findings=[*findings, *lasting_doubts(stored)],
    )


def _lacks_the_others(record: CampaignRecord, rows: Sample, is_new: Array, stored: StoredRun) -> bool:
    """A list of none but chosen rows may have taken everybody. If it was cut down, nearly all reach the cutoff."""
    if not record.chosen_lines.all():
        return record.lacks_the_others(is_new, rows.weights)
    reach = deciding_rule(stored.rules(stored.model_name(None))).act_alone(record.scores, rows.payoffs)
    return bool(reach[record.listed & is_new].mean() > (1 + stored.summary["decision"]["share"]) / 2)


def lasting_doubts(stored: StoredRun) -> list[Finding]:
    return [finding for finding in stored.findings if finding.code in LASTING_DOUBTS]


def table_name(source: Source) -> str:
    return source.name if isinstance(source, Path) else "the DataFrame"


def value_column(schema: Schema, settings: Settings) -> str | None:
    """The column in `decision.outcome_value`, as the schema names it."""
    value = settings.decision.outcome_value
    return match_column(value.column, [own.name for own in schema.columns]) if value and value.column else None


def _joined(actions: Source, rows: Sample, schema: Schema, stored: StoredRun) -> CampaignRecord:
    """The same people come every period, so without the time only the scores show that a list is for these rows."""
    record = join_actions(actions, rows, schema)
    if record.missing_time:
        scores = score_rows(stored, stored.load_model(stored.model_name(None)), rows)
        if (np.abs(scores - record.scores) > LISTED_SCORE_TOLERANCE)[record.listed].mean() > 0.1:
            raise InputError(
                f"The list and the outcomes do not both have {record.missing_time!r}, and the list's scores are not "
                "the run's for these rows, so it may be from another period. If it is not, give both that column."
            )
    return record


def later_schema(stored: StoredRun, schema: Schema, source: Source, settings: Settings) -> Schema:
    """One of the run's schemas, for a table whose target has another name, or whose columns get new roles."""
    before = stored.settings()
    return _with_new_roles(_with_target(schema, settings, before), source, settings, before)


def _with_new_roles(schema: Schema, source: Source, settings: Settings, before: Settings) -> Schema:
    """The schema with any column that this check gives a role, and that training did not read."""
    data, group = settings.data, settings.split.group
    named = [(name, "data.segments") for name in data.segments or () if name not in (before.data.segments or ())]
    named += [(name, "data.protected") for name in data.protected if name not in before.data.protected]
    if data.weight and data.weight != before.data.weight:
        named.append((data.weight, "data.weight"))
    if group and group != before.split.group:
        named.append((group, "split.group"))
    if (value := settings.decision.outcome_value) and value.column:
        named.append((value.column, "decision.outcome_value"))
    if not named:
        return schema
    parser = Parser(read_table(source, [schema.labels.target], data), data)
    columns = {column.name: column for column in schema.columns}
    for given, setting in named:
        if setting == "decision.outcome_value" and not match_column(given, parser.table.frame.columns):
            # Only a campaign needs it, and says so.
            continue
        name = find_column(given, parser.table.frame.columns, setting)
        known = match_column(name, columns)
        if known is None or columns[known].kind in (ID, UNUSED):
            column, _ = type_column(parser, name, categorical=given == group, keep=True)
            columns[known or name] = replace(column, name=known or name, features=[], excluded=f"named in {setting}")
    return replace(schema, columns=list(columns.values()), group=match_column(group, columns) if group else None)


def _with_target(schema: Schema, settings: Settings, before: Settings) -> Schema:
    """The new table may give the target another name, but not another positive label."""
    labels, data = schema.labels, settings.data
    same_label = (normalise(labels.positive), normalise(before.data.positive))
    if data.positive is not None and normalise(data.positive) not in same_label:
        raise InputError(
            f"The run's models predict {labels.positive!r}, so the positive label cannot change. Leave it unset."
        )
    if data.target and not match_column(data.target, [labels.target]):
        return replace(schema, labels=replace(labels, target=data.target))
    return schema
