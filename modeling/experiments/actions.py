"""Join the file that `predict` wrote to the outcomes, to tell the rows that were acted on from those left alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np
import pandas as pd
from scipy.stats import fisher_exact, ttest_ind

from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..errors import InputError, listing
from ..files import FORMULA_START
from ..project.settings import DataSettings
from ..reading.cells import id_text
from ..reading.outcomes import as_key
from ..reading.parse import Parser
from ..reading.read import Source, read_table
from ..reading.table import Table
from ..reading.text import match_column
from ..stats.arrays import Array
from ..stats.measure import PROBABILITY

UNEVEN_LOSS_RATE = 0.01
MEASURE_BY_TRAINING = (
    "To see what its list earned, and to learn from it, run omnibus train TABLE --actions LIST, with the outcomes."
)
FIRST_OUTPUTS = (PROBABILITY, "effect", "rank", "act")


@dataclass(frozen=True)
class CampaignRecord:
    """What was done to each row of a table of outcomes.

    Attributes:
        line: The row's position in the file. At −1, it is neither treated nor control, and has no score.
        scores: What the file gives it in the column that was asked for.
        lines: For every line of the file, with an outcome or not: `treated`, `control` and any `arm`.
        notes: What could not be joined.
        caveat: A sentence if outcomes are missing more often in one group than in the other.
        missing_time: The run's time column, if the rows had to be joined without it.
    """

    line: Array
    treated: Array
    control: Array
    scores: Array
    lines: pd.DataFrame
    notes: list[str]
    caveat: str
    missing_time: str | None = None

    @property
    def listed(self) -> Array:
        return np.asarray(self.line >= 0)

    @property
    def chosen_lines(self) -> Array:
        """For every line of the file, whether it was acted on or held back."""
        return np.asarray(self.lines["treated"] | self.lines["control"])

    def lacks_the_others(self, among: Array, weights: Array | None) -> bool:
        """Whether, `among` these rows, the lines that were not chosen have outcomes far less often than the chosen."""
        counts = ~np.isin(np.arange(len(self.lines)), self.line[~among])
        chosen = self.chosen_lines[counts]
        stood_for = _stood_for(self.line, weights, len(self.lines))[counts]
        return bool(chosen.any() and not chosen.all() and stood_for[~chosen].mean() < stood_for[chosen].mean() / 2)

    def untreated(self, rows: Sample, among: Array) -> Sample:
        """Those of the rows that were left alone. Each control row also stands for its share of the treated."""
        treated, control = (self.treated & among).sum(), (self.control & among).sum()
        if treated and control:
            factor = np.where(self.control, (treated + control) / control, 1)
            rows = replace(rows, weights=factor if rows.weights is None else factor * rows.weights)
        return rows.take(among & self.listed & ~self.treated)


def join_actions(
    source: Source, rows: Sample, schema: Schema, score: str = PROBABILITY, outcomes: Parser | None = None
) -> CampaignRecord:
    """Find each row's line in an output of `predict`, by the ids and times that both have, and read its `score`.

    `outcomes` is the rows' table, where the schema does not know which of its columns is the list's time.

    Raises:
        InputError: The file is no such output, the ids do not tell the rows apart, or none of them match.
    """
    table = _as_predict_wrote(read_table(source, ["act", score], DataSettings()), score)
    if score not in table.frame and {"act", "arm"} <= set(table.frame.columns):
        raise InputError(f"An experiment made {table.source}. {MEASURE_BY_TRAINING}")
    if not {"act", score} <= set(table.frame.columns):
        raise InputError(f"--actions takes the file that predict wrote, but {table.source} has no act or no {score}.")
    parser = Parser(table, DataSettings())
    ids = pd.DataFrame() if rows.ids is None else rows.ids
    times = {name: ids[name] for name in schema.time_keys if name in ids and _in_list(name, parser)}
    if outcomes:
        # predict writes the ids and the time first.
        for name in takewhile(lambda name: name not in FIRST_OUTPUTS, table.frame.columns):
            if (found := match_column(name, outcomes.table.frame.columns)) and found not in (*ids, "row"):
                times[found] = outcomes.identifiers(found).iloc[rows.position]
    record = read_record(parser, _lines(parser, rows, schema, times), score, rows.weights)
    return replace(record, missing_time=next((name for name in schema.time_keys if name not in times), None))


def record_within(table: Table, rows: Sample, settings: DataSettings) -> CampaignRecord:
    """The record in a table that has been joined to its list. A row whose `act` is blank was not on the list."""
    table = _as_predict_wrote(table, PROBABILITY)
    parser = Parser(table, settings)
    on_list = ~np.isnan(parser.numbers(parser.column("act")))
    listed = replace(table, frame=table.frame[on_list].reset_index(drop=True), lines=table.lines[on_list])
    line = np.where(on_list, on_list.cumsum() - 1, -1)[rows.position]
    return read_record(Parser(listed, settings), line, PROBABILITY, rows.weights)


def _as_predict_wrote(table: Table, score: str) -> Table:
    own = {found: name for name in ("act", "control", "arm", score) if (found := match_column(name, table.frame))}
    return replace(table, frame=table.frame.rename(columns=own))


def read_record(parser: Parser, line: Array, score: str, weights: Array | None = None) -> CampaignRecord:
    """What `predict`'s columns say on these lines, for rows of these weights. A row whose line is −1 is not in it."""
    table, names = parser.table, parser.table.frame.columns
    treated = _flags(parser, "act")
    control = _flags(parser, "control") if "control" in names else np.zeros(len(treated), dtype=bool)
    if (both := treated & control).any():
        raise InputError(
            f"act and control are both 1 at {table.where(int(both.argmax()))}. Pass the file as predict wrote it: "
            "the effect is measured between the groups as they were drawn, whatever was done afterwards."
        )
    scores = parser.numbers(parser.column(score)) if score in names else np.zeros(len(treated))
    if np.isnan(scores).any():
        raise InputError(f"{score} is blank at {table.where(int(np.isnan(scores).argmax()))}. Pass the file whole.")
    arms = {"arm": parser.categories(parser.column("arm"))} if "arm" in names else {}
    lines = pd.DataFrame({"treated": treated, "control": control, **arms})
    listed, has_outcome = line >= 0, np.isin(np.arange(len(treated)), line)
    notes = []
    if not listed.all():
        notes.append(f"Left out {(~listed).sum():,} rows that are not in {table.source}, so may have been acted on.")
    if not has_outcome.all():
        notes.append(f"{(~has_outcome).sum():,} rows of {table.source} have no outcome here.")
    caveat = _uneven_loss(treated, control, line, weights)
    return CampaignRecord(line, treated[line] & listed, control[line] & listed, scores[line], lines, notes, caveat)


def _stood_for(line: Array, weights: Array | None, lines: int) -> Array:
    """For each line of the list, the weight of its row with an outcome, or 0 if there is none."""
    listed = line >= 0
    return np.bincount(line[listed], None if weights is None else weights[listed], minlength=lines)


def _uneven_loss(treated: Array, control: Array, line: Array, weights: Array | None) -> str:
    """A sentence if the lines of one group lack an outcome more often than those of the other."""
    has_outcome = np.isin(np.arange(len(treated)), line)
    lost = [int((group & ~has_outcome).sum()) for group in (treated, control)]
    kept = [int((group & has_outcome).sum()) for group in (treated, control)]
    is_uneven = control.any() and fisher_exact(np.column_stack([lost, kept])).pvalue < UNEVEN_LOSS_RATE
    if is_uneven and weights is not None:
        # Outcomes that were sampled on purpose are missing unevenly too, but their weights make up for that.
        stood_for = _stood_for(line, weights, len(treated))
        is_uneven = ttest_ind(stood_for[treated], stood_for[control], equal_var=False).pvalue < UNEVEN_LOSS_RATE
    if not is_uneven:
        return ""
    return (
        f"Do not rely on this effect: outcomes are missing for {lost[0]:,} of the {treated.sum():,} acted on, "
        f"but {lost[1]:,} of the {control.sum():,} held back, so the two groups are no longer alike."
    )


def _flags(parser: Parser, name: str) -> Array:
    values = parser.numbers(parser.column(name))
    if (odd := ~np.isin(values, (0, 1))).any():
        raise InputError(f"{name} must be 0 or 1, but is not at {parser.table.where(int(odd.argmax()))}. Correct it.")
    return np.asarray(values == 1)


def _lines(parser: Parser, rows: Sample, schema: Schema, times: Mapping[str, pd.Series]) -> Array:
    """Each row's position in the file, or −1. It goes by the times, and as few ids as tell the rows apart."""
    source, day_first = parser.table.source, schema.conventions.get("day_first") is not False
    wanted = [name for name in (*schema.id_columns, *schema.split_keys) if name not in schema.time_keys]
    written, ours, theirs = pd.DataFrame(), pd.DataFrame(), pd.DataFrame()
    for name, values in times.items():
        listed = parser.identifiers(str(_in_list(name, parser)))
        ours[name], theirs[name] = as_key(values, day_first), as_key(listed, day_first)
        if not ours[name].isin(theirs[name]).any():
            raise _for_other_rows(name, source, pd.unique(id_text(values)), pd.unique(id_text(listed)))
    for name in wanted:
        if (found := _in_list(name, parser)) is None or rows.ids is None or name not in rows.ids:
            continue
        ours[name] = written[name] = id_text(rows.ids[name])
        # A CSV puts a quote mark before an id that a spreadsheet would take for a formula.
        theirs[name] = pd.Series(id_text(parser.identifiers(found))).str.replace(
            f"^'({FORMULA_START})", r"\1", regex=True
        )
        our_keys, their_keys = (side[(side[written.columns] != "").any(axis=1)] for side in (ours, theirs))
        if our_keys.duplicated().any() or their_keys.duplicated().any():
            continue
        lines = ours.merge(their_keys.assign(**{" line": their_keys.index}), how="left")[" line"]
        if lines.isna().all():
            raise _for_other_rows(name, source, ours[name], theirs[name])
        return np.asarray(lines.fillna(-1), dtype=int)
    if written.empty:
        remedy = f"Give both the column {wanted[0]!r}." if wanted else "Train with data.id set."
        raise InputError(f"--actions joins {source} to the outcomes by id, and they share none. {remedy}")
    remedy = "Keep the rows of one campaign, each once."
    if "row" in parser.table.frame:
        numbered = theirs.assign(**{" row": parser.numbers(parser.column("row")), " line": theirs.index})
        lines = ours.assign(**{" row": rows.position.astype(float)}).merge(numbered, how="left")[" line"]
        if len(lines) == len(rows) and lines.notna().all():
            return np.asarray(lines, dtype=int)
        remedy = "Such rows are told apart by their place, so pass the whole table in the order in which it was scored."
    repeated = pd.concat([side[side.duplicated()] for side in (ours, theirs)])[written.columns[0]].iloc[:1]
    raise InputError(
        f"--actions needs one row for each {' and '.join([*written, *times])} in {source} and in the outcomes, but "
        f"{listing(repeated)} comes more than once. {remedy}"
    )


def _in_list(name: str, parser: Parser) -> str | None:
    return match_column(name, parser.table.frame.columns) or match_column(f"'{name}", parser.table.frame.columns)


def _for_other_rows(name: str, source: str, ours: Array | pd.Series, theirs: Array | pd.Series) -> InputError:
    return InputError(
        f"No {name} of these rows is in {source}: they have {listing(ours[:2])}, and it has {listing(theirs[:2])}. "
        "Pass the file that was made for these rows."
    )
