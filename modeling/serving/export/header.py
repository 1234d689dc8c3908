"""The comment that opens an exported query: where it is from, what it expects and what it gives."""

import textwrap
from collections.abc import Sequence

from ...dataset.columns import CATEGORY, DATE, NUMBER, Column
from ...decision.rules import EXPECTED_GAIN, Rule
from ...phrases import percent
from ...reading.counted_dates import FORM_NAMES, PER_DAY
from ...reading.dates import MONTHS
from ...reading.numbers import DAYS, NO_UNIT, PERCENT
from ...reading.text import tidy
from ...store.stored_run import StoredRun
from .query import Query
from .terms import Sum

FIRST_WORDS = "-- Exported by Omnibus"
WIDTH = 116


def header(
    run: StoredRun, name: str, model: Sum, rule: Rule, query: Query, table: str, proof: str, notes: Sequence[str]
) -> str:
    """`proof` says how it was proved, and `notes` are any doubts about the run."""
    labels, written = run.schema.labels, run.schema.written_names
    gives = [f"1_prob: the chance of {labels.target} = {labels.positive}.", f"act: {_act(rule)}"]
    if rule.ranks_by == EXPECTED_GAIN:
        gives.append(f"{EXPECTED_GAIN}: from acting on the row, at the run's payoffs.")
    if model.scorecard:
        gives.append("points: the total on the card. More points mean a lower chance.")
    expects = [f'"{written.get(column.name, column.name)}": {_type(column)}' for column in query.columns]
    lines = [
        f"{FIRST_WORDS}: the model {tidy(name)} of the run {tidy(run.folder.name)} ({run.summary['created'][:10]}).",
        *_comment([proof, *notes, "", f"It expects the table {table}, with these columns:"]),
        *(f"--   {' '.join(line.splitlines())}" for line in expects),
        *_comment(["NULL is a gap. Text is matched whatever its case or padding.", "", "For each row it gives:"]),
        *_comment(gives, indent="  "),
    ]
    return "\n".join([*lines, "", ""])


def _comment(paragraphs: Sequence[str], indent: str = "") -> list[str]:
    """Users' text is tidied, as a line break in it would end the comment."""
    wrapped = [
        textwrap.wrap(tidy(text), WIDTH, initial_indent=indent, subsequent_indent=indent * 2) for text in paragraphs
    ]
    return [f"-- {line}".rstrip() for lines in wrapped for line in lines or [""]]


def _type(column: Column) -> str:
    unit = column.reading.unit or NO_UNIT
    if column.kind == DATE:
        if unit in PER_DAY:
            return f"a number ({FORM_NAMES[unit]})"
        also = "2024-01 or 202401" if unit == MONTHS else "2024-01-31"
        return f"a date, a timestamp in UTC, or text such as {also}"
    if column.kind == NUMBER:
        units = {NO_UNIT: "", PERCENT: " (a share: 0.12 for 12%)", DAYS: " (days)"}
        return f"a number{units.get(unit, f' (in {unit})')}"
    return "a category, as text, a number or a boolean" if column.kind == CATEGORY and column.features else "any type"


def _act(rule: Rule) -> str:
    text = "1 to act on the row, and else 0. Each row is judged alone by the run's cutoff, as with predict --each."
    limits = [f"capacity of {percent(rule.capacity)}"] if rule.capacity else []
    limits += [f"limit of {rule.max_rows:,} rows"] if rule.max_rows else []
    if limits:
        order = EXPECTED_GAIN if rule.ranks_by == EXPECTED_GAIN else "1_prob"
        text += (
            f" So the query does not enforce the {' or the '.join(limits)}, and may mark more rows. For a hard limit, "
            f"take the top of the rows with act = 1, by {order}."
        )
    else:
        text += " The run has no capacity."
    text += " A row that is blank in all those columns, the id too, is not acted on."
    if rule.ranks_by == EXPECTED_GAIN:
        text += " It is NULL where an amount in the payoffs is a code for unknown."
    return text
