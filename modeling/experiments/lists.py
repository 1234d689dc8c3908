"""Read a list from `predict --control`, with its outcomes, as an experiment on the rows that it chose."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from ..checks.balance import FALSE_ALARM_RATE
from ..dataset.roles import with_roles
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..dataset.typed_table import type_training_table
from ..errors import InputError
from ..phrases import counted, joined
from ..project.settings import DataSettings, Settings
from ..reading.parse import Parser
from ..reading.text import match_column, name_key, normalise
from ..stats.arrays import Array
from ..stats.measure import PROBABILITY
from .actions import CampaignRecord, join_actions, read_record

ACT, CONTROL, NOTHING, AS_LISTED = "act", "control", "none", "as listed"
OF_ANY_LIST = "row|expected_gain|rank|act|control"
OF_A_CLASSIFIER = re.compile(rf"{OF_ANY_LIST}|1_prob|predicted_label|points|reason_\d+(_value|_effect)?")
OF_AN_EXPERIMENT = re.compile(f"{OF_ANY_LIST}|effect|arm")
# Stacked lists are cut into this many stretches, whose shares of held-back rows are compared.
STRETCHES = 6


@dataclass(frozen=True)
class ListedRows:
    """A list's `rows` that have an outcome, and its `record` of them.

    Attributes:
        is_whole: Whether the list is known to have the rows that it passed over too, if there were any.
    """

    rows: Sample
    record: CampaignRecord
    is_whole: bool

    @property
    def chosen(self) -> Array:
        return np.asarray((self.record.treated | self.record.control)[self.record.listed])

    @property
    def treated(self) -> Array:
        return np.asarray(self.record.treated[self.record.listed])

    @property
    def ranks(self) -> Array:
        return np.asarray(self.record.scores[self.record.listed])

    def risk_ranks(self, rows: Sample) -> Array | None:
        """The ranks of some of its rows, if it has ranks and an ordinary run gave them."""
        if self.given or not self.ranks.any():
            return None
        return np.asarray(pd.Series(self.ranks, self.rows.position)[rows.position])

    @property
    def given(self) -> dict[str, float]:
        """The arms that an experiment's list gave, each with its share of the treated."""
        lines = self.record.lines
        shares = lines["arm"][lines["treated"]].value_counts(normalize=True) if "arm" in lines else {}
        return {arm: share for arm, share in shares.items() if share}

    @property
    def arms(self) -> list[str]:
        """The labels of the control and of the one other arm. They are the list's own, where it has any."""
        lines, given = self.record.lines, list(self.given)
        held_back = lines["arm"][lines["control"]].dropna().unique() if given else []
        nothing = held_back[0] if len(held_back) == 1 and held_back[0] not in given else NOTHING
        if len(given) > 1:
            return [nothing, AS_LISTED]
        return [nothing, given[0] if given else ACT]

    @property
    def has_uneven_shares(self) -> bool:
        """Whether it is several lists in one, as its ranks show, which held back different shares."""
        # In one list, fewer rows than its rank are ahead of any row.
        rows_ahead = np.searchsorted(np.sort(self.ranks), self.ranks)
        is_stacked = self.ranks.any() and (rows_ahead >= self.ranks).any()
        treated = self.treated[self.chosen]
        stretch = np.arange(len(treated)) * STRETCHES // len(treated)
        return bool(is_stacked and chi2_contingency(pd.crosstab(stretch, treated)).pvalue < FALSE_ALARM_RATE)


def is_list(data: DataSettings, columns: Sequence[str]) -> bool:
    """Whether a list comes with the table, or has been joined to it."""
    is_joined = _has_act_and_control(columns) and name_key(data.treatment) in (ACT, CONTROL, "arm")
    return is_joined or data.actions is not None


def _has_act_and_control(columns: Sequence[str]) -> bool:
    return bool(match_column(ACT, columns) and match_column(CONTROL, columns))


def _written_by_predict(columns: Sequence[str]) -> dict[str, str]:
    """The table's columns that came from a list, each with the name that `predict` gave it."""
    if _has_act_and_control(columns) and not {ACT, CONTROL} <= set(columns):
        # The headers were spelt anew, as a database does. Otherwise a column such as Points is the user's own.
        spellings = {re.sub("[ -]", "_", normalise(header)) for header in columns}
        names = {header: name for name in spellings if (header := match_column(name, columns))}
    elif ACT in columns:
        names = {header: header for header in columns}
    else:
        return {}
    pattern = OF_A_CLASSIFIER if PROBABILITY in names.values() else OF_AN_EXPERIMENT
    return {header: names[header] for header in columns if pattern.fullmatch(names.get(header, ""))}


def for_a_list(settings: Settings, columns: Sequence[str]) -> tuple[Settings, list[str]]:
    """The settings without those that describe the project's own table and not one campaign, and a note on them."""
    data, split = settings.data, settings.split
    of_the_project = {"data.base_rate": data.base_rate, "split.time": split.time, "split.test_path": split.test_path}
    unused = [key for key, value in of_the_project.items() if value]
    # Neither the time nor an earlier test's arm becomes a feature by that.
    roles = [found for name in (split.time, data.treatment) if name and (found := match_column(name, columns))]
    changes = {"treatment": ACT, "control": None, "base_rate": None, "drop": (*data.drop, *roles)}
    no_time = {"time": False, "test_from": None, "gap": None, "test_path": None}
    notes = [f"A list is one campaign's chosen rows, so it does without {joined(unused)}."] if unused else []
    return settings.changed(data=changes, split=no_time), notes


def read_list(parser: Parser, settings: Settings) -> tuple[Schema, ListedRows, list[str]]:
    """Type the table without the list's own columns, and find what was done to each row."""
    data, table = settings.data, parser.table
    written = _written_by_predict(list(table.frame.columns))
    left_out = [header for header, name in written.items() if name == ACT or not match_column(header, data.keep)]
    # The table may have no such column, and `actions` keeps these the settings of an experiment.
    plain = {"treatment": None, "actions": data.actions or ACT, "drop": (*data.drop, *left_out)}
    schema, rows, notes = type_training_table(parser, settings.changed(data=plain))
    if data.actions:
        # Weights make up for outcomes that were sampled, which would otherwise look lost.
        weighed = replace(rows, weights=with_roles(rows, schema, settings).weights) if data.weight else rows
        record = join_actions(data.actions, weighed, schema, "rank", parser)
    else:
        as_written = replace(table, frame=table.frame.rename(columns=written))
        record = read_record(Parser(as_written, data), rows.position, "rank")
    if not record.control.any():
        raise InputError(
            "Nobody on this list was held back, so there is no telling what acting changed. "
            "Next time, pass --control 10% to predict."
        )
    has_others = not record.chosen_lines.all()
    drawn = ListedRows(rows.take(record.listed), record, is_whole=data.actions is not None or has_others)
    schema = schema.without(left_out, "written by predict (if it is yours, list it in data.keep)")
    return schema, drawn, [*notes, *record.notes, *_notes(drawn)]


def _notes(drawn: ListedRows) -> list[str]:
    treated, others = int(drawn.treated.sum()), int((~drawn.chosen).sum())
    notes = [f"This is a list from predict: {treated:,} were acted on and {drawn.chosen.sum() - treated:,} held back."]
    if others:
        notes.append(f"Left out {counted(others, 'row')} that the list did not choose, as no arm was drawn for them.")
    if len(drawn.given) > 1:
        notes.append(
            f"The list chose between {joined(list(drawn.given))} by row, not at random, so they count as one arm, at "
            "their mean cost. This run can say whom to act on, and the list's own run which arm to give."
        )
    return notes
