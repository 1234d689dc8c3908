"""Give typed rows what the settings make of their columns: weights, groups, times and payoffs."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import InputError, NoOutcomes, listing
from ..findings import Accepted
from ..project.settings import Settings
from ..reading.cells import Cells
from ..reading.counted_dates import PER_DAY, counted_days, counted_form
from ..reading.dates import date_text, days_of, moments_of, read_dates
from ..reading.text import match_column
from ..stats.arrays import Array
from .columns import DATE, Column
from .late_outcomes import LATE_OUTCOMES, not_yet_known
from .sample import Payoffs, Sample, group_numbers
from .schema import Schema

FEWEST_ROWS_TO_OUTWEIGH = 20
DURATION = re.compile(r"(?P<amount>\d+) ?(?P<unit>hour|day|week|month|quarter|year)s?", re.IGNORECASE)
NUMBER = re.compile(r"-?\d+(\.\d+)?")


def with_roles(rows: Sample, schema: Schema, settings: Settings) -> Sample:
    """The rows with their weights, groups, times and payoffs, as far as their table has those columns."""
    values, split = rows.values, settings.split
    time = split.time and match_column(split.time, values.columns)
    times = _times(values[time]) if time else None
    known_at = None
    if times is not None and split.gap is not None:
        known_at = outcome_times(times, split.gap, time_column(schema, settings))
    return replace(
        with_payoffs(rows, schema, settings),
        weights=_weights(rows, settings),
        groups=group_numbers(values[schema.group]) if schema.group in values else None,
        times=times,
        known_at=known_at,
    )


def with_payoffs(rows: Sample, schema: Schema, settings: Settings) -> Sample:
    columns = {key: rows.values[name].fillna(fill).to_numpy() for key, (name, fill) in schema.payoff_columns.items()}
    return replace(rows, payoffs=Payoffs.of(settings.decision.payoff, columns))


def to_evaluate(rows: Sample, schema: Schema, settings: Settings) -> tuple[Sample, list[str]]:
    """Labelled rows with their roles, less any that stand for nobody or whose outcome is not in yet, and notes."""
    rows, notes = _with_known_outcomes(with_roles(rows, schema, settings), schema, settings)
    if rows.weights is None:
        return rows, notes
    if settings.data.weight:
        _refuse_lopsided(rows, rows.weights, settings.data.weight)
    if nobody := int((rows.weights == 0).sum()):
        rows = rows.take(rows.weights > 0)
        notes.append(f"Left out {nobody:,} rows whose weight is 0.")
    setting = "data.weight" if settings.data.weight else "data.base_rate"
    notes.append(
        f"Weighted by {setting}: {rows.actual.mean():.1%} of the rows are positive, "
        f"and stand for {rows.sampling.mean(rows.actual):.1%} of the population."
    )
    return rows, notes


def _with_known_outcomes(rows: Sample, schema: Schema, settings: Settings) -> tuple[Sample, list[str]]:
    if rows.times is None or rows.known_at is None or LATE_OUTCOMES in Accepted.of(settings.checks.accept).names:
        return rows, []
    are_dates = time_column(schema, settings).kind == DATE
    if not (late := not_yet_known(rows, are_dates)).any():
        return rows, []
    why = (
        f"By split.gap ({settings.split.gap}), the outcomes from {time_text(rows.times[late].min(), are_dates)} on "
        "are not in yet"
    )
    otherwise = f"If they are in, add {LATE_OUTCOMES} to checks.accept."
    if late.all():
        raise NoOutcomes(f"{why}, which leaves no rows. {otherwise}")
    # A base rate's weights depend on which rows there are.
    return with_roles(rows.take(~late), schema, settings), [f"{why}, so {late.sum():,} rows are left out. {otherwise}"]


def base_rate_weights(actual: Array, rate: float, base_rate: float) -> Array:
    """The weights that bring rows with this positive rate to the base rate."""
    return np.asarray(np.where(actual == 1, base_rate / rate, (1 - base_rate) / (1 - rate)))


def time_column_name(schema: Schema, settings: Settings) -> str | None:
    """The column in `split.time`, as the schema names it."""
    time = settings.split.time
    return match_column(time, [column.name for column in schema.columns]) if time else None


def time_column(schema: Schema, settings: Settings) -> Column:
    """The column in `split.time`, which must be set."""
    name = time_column_name(schema, settings)
    return next(column for column in schema.columns if column.name == name)


def _refuse_lopsided(rows: Sample, weights: Array, name: str) -> None:
    """Refuse weights under which one row would decide the model, or one class would not count."""
    heaviest = int(weights.argmax())
    if len(rows) >= FEWEST_ROWS_TO_OUTWEIGH and weights[heaviest] > weights.sum() / 2:
        raise InputError(
            f"The weight {name!r} is {weights[heaviest]:,.10g} in data row {rows.position[heaviest] + 1}, more than in "
            "all other rows together, so that row alone would decide the result. Correct it, or remove the row."
        )
    for value, which in ((1, "positive"), (0, "negative")):
        if (rows.actual == value).any() and not weights[rows.actual == value].any():
            raise InputError(
                f"The weight {name!r} is 0 in every {which} row, so only one class would count. "
                "Give those rows weights, or remove data.weight."
            )


def _times(column: pd.Series) -> Array:
    if column.isna().any() or column.dtype == "category":
        raise InputError(
            f"split.time needs a date or number in every row, but {column.name!r} has text or gaps. "
            "Fill or delete those rows, or name another column. Dates such as 2024-01-31, 2024-01 and 2024Q1 are read."
        )
    return np.asarray(column)


def _weights(rows: Sample, settings: Settings) -> Array | None:
    base_rate, rate = settings.data.base_rate, rows.actual.mean()
    if base_rate is not None and 0 < rate < 1:
        return base_rate_weights(rows.actual, rate, base_rate)
    name = settings.data.weight and match_column(settings.data.weight, rows.values.columns)
    if not name:
        return None
    if rows.values[name].dtype == "category":
        raise InputError(f"data.weight names {name!r}, which holds text. A weight is a number from 0 up.")
    weights: Array = np.asarray(rows.values[name], dtype=float)
    faults = [
        f"{kind} in {wrong.sum():,} rows (data rows {listing(rows.position[wrong] + 1, 3)})"
        for kind, wrong in (("missing", np.isnan(weights)), ("negative", weights < 0))
        if wrong.any()
    ]
    if faults or not weights.any():
        raise InputError(
            f"The weight {name!r} is {' and '.join(faults) or '0 in every row'}. A weight says how many rows of the "
            "population a row stands for, so give each row a number from 0 up, or remove those rows."
        )
    return weights


def outcome_times(times: Array, gap: str, column: Column) -> Array:
    """When each row's outcome is known: its time plus the gap. Months and years are the calendar's.

    A bare number is on the scale that the time column is written in, such as months for 202301.
    """
    gap, unit = gap.strip(), column.reading.unit
    if NUMBER.fullmatch(gap) and float(gap) >= 0:
        if column.kind != DATE or float(gap) == 0:
            return times + float(gap)
        if unit in PER_DAY:
            return times + float(gap) / PER_DAY[unit]
        gap = f"{gap} {unit}" if unit else gap
    if column.kind != DATE:
        raise InputError(
            f"split.time holds numbers, so split.gap is a number on that scale, such as 3, not {gap!r}. "
            "To give it a unit, write the times as dates, such as 2024-01-31."
        )
    if (duration := DURATION.fullmatch(gap)) is None:
        raise InputError(
            f"split.time holds dates, so split.gap needs a whole number and a unit, such as 90 days or 6 months, "
            f"but is {gap!r}."
        )
    amount, step = int(duration["amount"]), duration["unit"].lower()
    offset = pd.DateOffset(months=3 * amount) if step == "quarter" else pd.DateOffset(**{f"{step}s": amount})
    distinct, row_of = np.unique(times, return_inverse=True)
    moments = pd.Series(moments_of(distinct))
    return np.asarray(days_of(moments + offset)[row_of])


def first_test_time(test_from: str, column: Column) -> float:
    """`split.test_from` on the scale of the time column. It may be written as that column's values are."""
    text = test_from.strip()
    if column.kind != DATE:
        if not NUMBER.fullmatch(text):
            raise InputError(f"split.time holds numbers, so split.test_from is a number too, not {test_from!r}.")
        return float(text)
    if NUMBER.fullmatch(text) and (form := counted_form(number := np.array([float(text)]))):
        return float(counted_days(number, form)[0])
    dates = read_dates(Cells.of(pd.Series([text], dtype=object)), np.zeros(1, dtype=bool))
    if dates.is_date[0] and not dates.two_ways[0]:
        return float(dates.preferring(True)[0])
    moment = pd.to_datetime(pd.Series([text]), format="ISO8601", utc=True, errors="coerce")
    if moment.isna().any():
        raise InputError(f"Write split.test_from as year-month-day, such as 2024-07-01, not {test_from!r}.")
    return float(days_of(moment)[0])


def time_text(time: float, is_date: bool) -> str:
    return date_text(time) if is_date else f"{time:.10g}"
