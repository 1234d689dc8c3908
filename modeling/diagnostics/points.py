"""The scorecard's bins, with the rate in each among the rows that it was made from. A row gets the points of one bin
from every column, and more points mean a lower chance. The columns whose points differ most come first.
"""

import calendar
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..dataset.bins import MISSING_LEVEL, value_text
from ..dataset.columns import NUMBER, Column
from ..dataset.sentinels import first_usual_code, ordinary_range
from ..decision.rules import EXPECTED_GAIN, Rule
from ..execution.pool import Task
from ..phrases import counted
from ..reading.text import match_column
from ..training.external import ExternalClassifier
from ..training.scorecard import POINTS, most_points_acted_on, possible_totals, scorecard_of
from .common import drawing
from .common.case import NO_ESTIMATOR, Case
from .common.definition import DiagnosticResult, Facts, with_headline

TITLE = "Points"
COLUMNS = ["column", "bin", "rows", "rate", "woe", "iv", POINTS]
OTHER_LEVELS = "(any other)"
CYCLES = {" (month)": dict(enumerate(calendar.month_name)), " (weekday)": dict(enumerate(calendar.day_name))}
SCALE_STEPS = 12
# What data.missing lists, for every column or by column.
Missing = tuple[str, ...] | dict[str, tuple[str, ...]]


def plan_tasks(case: Case) -> dict[str, Task] | str:
    if case.model is None:
        return NO_ESTIMATOR
    # The card to print is the one that `predict` uses.
    estimator, refit = case.model.stored_estimator, case.model.refit
    if isinstance(estimator, ExternalClassifier) and estimator.labels[1] == estimator.estimator.classes_[1]:
        estimator = estimator.estimator
    if (scorecard := scorecard_of(estimator)) is None:
        return "it is for a scorecard"
    if case.model.stored_rules:
        return "the card is in the folder of the run that trained it"
    maker = case.setup.make_features
    columns = {column.features[0]: column for column in maker.columns} if maker else {}
    arguments = (scorecard, case.stored_rule, columns, case.settings.data.missing, refit is not None)
    return {"card": Task(f"the card of {case.name}", _card, arguments)}


def compute(case: Case, results: Mapping[str, DiagnosticResult | str]) -> DiagnosticResult | str:
    return results["card"]


def _card(
    scorecard: Any, rule: Rule, columns: Mapping[str, Column], missing: Missing, is_refit: bool
) -> DiagnosticResult | str:
    lines = scorecard.card()
    if lines.empty:
        return "no column is clearly of use, so the card gives every row the same points"
    lines["bin"] = [_label(line, columns.get(line.column)) for line in lines.itertuples()]
    spreads = lines.groupby("column", sort=False)[POINTS].transform(np.ptp)
    table = lines.assign(column=lines["column"].astype(str)).iloc[np.argsort(-spreads, kind="stable")][COLUMNS]
    totals = possible_totals(scorecard)
    step = 10 * math.ceil(len(totals) / (10 * SCALE_STEPS)) if len(totals) > 2 * SCALE_STEPS else 2
    shown = totals[totals % step == 0]
    return with_headline(
        table,
        f"Of the card's {counted(table['column'].nunique(), 'column')}, {table['column'].iloc[0]} matters most: "
        f"its bins differ by {counted(spreads.max(), 'point')}",
        scale={name: getattr(scorecard, name) for name in ("base_points", "base_odds", "points_to_double")},
        chances=list(zip(shown, scorecard.chance(shown), strict=True)),
        by_gain=rule.ranks_by == EXPECTED_GAIN,
        most_points=None if rule.ranks_by == EXPECTED_GAIN else most_points_acted_on(scorecard, rule),
        capacity=rule.capacity,
        is_refit=is_refit,
        read_as_gaps={name: _read_as_gaps(columns[name], missing) for name in table["column"] if name in columns},
    )


def _read_as_gaps(column: Column, missing: Missing) -> str:
    """The values that whoever adds up the card must take for a gap, as `predict` does."""
    listed = list(missing.get(match_column(column.header, missing) or "", ()) if isinstance(missing, dict) else missing)
    if column.kind == NUMBER and column.reading.low is not None and column.reading.high is not None:
        low, high = ordinary_range(column.reading.low, column.reading.high)
        listed.append(f"a stand-in from {first_usual_code(high)} up, or from -{first_usual_code(-low)} down")
    return "; ".join(listed)


def _label(line: Any, column: Column | None) -> str:
    """All that a bin holds, in the user's own values."""
    column = column or Column(str(line.column), NUMBER)

    def say(value: float) -> str:
        is_amount = column.kind == NUMBER or str(line.column).endswith(" (days)")
        return value_text(value, column) if is_amount else f"{value:g}"

    parts = [] if np.isnan(line.low) else [_range(str(line.column), line.low, line.high, say)]
    parts += [f'"{level}"' if ";" in str(level) or str(level).startswith("(") else str(level) for level in line.levels]
    parts += [f"code {code}" for code in (*map(say, line.codes), *line.marks)]
    if line.others:
        parts.append(OTHER_LEVELS)
    if line.gaps:
        parts.append(MISSING_LEVEL)
    return "; ".join(parts)


def _range(feature: str, low: float, high: float, say: Callable[[float], str]) -> str:
    for ending, names in CYCLES.items():
        if feature.endswith(ending) and (held := [name for at, name in names.items() if name and low <= at < high]):
            return " to ".join(dict.fromkeys([held[0], held[-1]]))
    below, upwards = ("before", "or later") if feature.endswith(" (days)") else ("under", "or more")
    if np.isinf(low):
        return "any value" if np.isinf(high) else f"{below} {say(high)}"
    return f"{say(low)} {upwards}" if np.isinf(high) else f"{say(low)} to {below} {say(high)}"


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    labelled = table.assign(label=[drawing.short(name, 43) for name in table["bin"]])
    shown = drawing.headed_rows(ax, dict(list(labelled.groupby("column", sort=False))))
    bars = ax.barh(shown["place"], shown["rate"], 0.65, color=facts["colour"], alpha=0.75)
    ax.bar_label(bars, [str(points) for points in shown[POINTS]], padding=4, fontsize=9.5)
    ax.margins(x=0.1)
    ax.set_xlabel(f"Rate of {facts.words.outcome}, and points")
    drawing.percent_axes(ax, "x")
