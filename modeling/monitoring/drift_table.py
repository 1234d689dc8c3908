"""How the score and the columns that moved most were spread in training, and are now. PSI measures the gap: under
0.1 is slight, and over 0.25 large.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..checks.drift import drifted_features, score_drift, unseen_share
from ..dataset.bins import MISSING_LEVEL, POOLED_LEVEL
from ..dataset.columns import CATEGORY, DATE, NUMBER, TEXT, Column
from ..dataset.profiles import Profile, mean_of
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..diagnostics.common import drawing
from ..diagnostics.common.definition import Diagnostic, DiagnosticResult, Facts, with_headline
from ..phrases import counted, joined, number, percent
from ..reading.dates import date_text
from ..stats.arrays import Array
from ..stats.measure import PROBABILITY
from ..stats.sampling import Sampling

MEAN = "mean"
MOST_COLUMNS_DRAWN = 2


def compute(schema: Schema, rows: Sample, score_profile: Profile, scores: Array) -> DiagnosticResult:
    """A row for the score, and then one for each feature: those that have drifted first, and by PSI."""
    sampling = rows.sampling
    drifted = drifted_features(schema, rows, include_empty=True)
    columns = [
        _row(column.name, column.kind, schema.profiles[column.name], rows.values[column.name], sampling)
        | {"drifted": column.name in drifted}
        | _new_levels(column, rows, drifted.get(column.name))
        for column in schema.features
    ]
    columns.sort(key=lambda row: (not row["drifted"], -row["psi"]))
    sentence = score_drift(score_profile, scores, sampling)
    score = _row(PROBABILITY, NUMBER, score_profile, pd.Series(scores), sampling) | {"drifted": bool(sentence)}
    moved = [*(["the scores"] if sentence else []), *([counted(len(drifted), "column")] if drifted else [])]
    headline = f"There is drift in {joined(moved)}" if moved else "Neither the scores nor any column has drifted"
    drawn = [score, *([row for row in columns if row["drifted"]] or columns[:1])[:MOST_COLUMNS_DRAWN]]
    table = pd.DataFrame([score, *columns]).drop(columns="bins")
    return with_headline(table, headline, drawn=drawn, scores=sentence, mean_score=sampling.mean(scores))


def shifts_in_words(drift: DiagnosticResult | None) -> list[str]:
    """The three columns that have drifted most, if any have."""
    columns = [] if drift is None or drift.table is None else drift.table[1:].to_dict("records")
    return [_word_shift(row) for row in columns if row["drifted"]][:3]


def _word_shift(row: Mapping[str, Any]) -> str:
    if row["measure"] == MEAN:
        return f"{row['column']} (mean from {_short(row['before'])} to {_short(row['now'])})"
    return f"{row['column']} ({row['measure']} from {percent(row['before'])} to {percent(row['now'])})"


def _row(name: str, kind: str, profile: Profile, values: pd.Series, sampling: Sampling) -> dict[str, Any]:
    """`before` and `now` are the means of numbers or else, as `measure` says, the shares of the bin that moved most."""
    psi, noise = profile.psi(values, sampling)
    before, now, names = profile.shares, profile.shares_of(values, sampling), _bin_names(profile, kind)
    most = int(np.abs(now - before).argmax())
    figures = {
        "before": before[most],
        "now": now[most],
        "measure": f"share {'of ' if profile.bins.levels else ''}{names[most]}",
    }
    mean = mean_of(values, sampling)
    if kind == NUMBER and None not in (profile.mean, mean) and names[most] != MISSING_LEVEL:
        figures = {"before": profile.mean, "now": mean, "measure": MEAN}
    bins = [(label, then, share) for label, then, share in zip(names, before, now, strict=True) if then or share]
    return {"column": name, "psi": psi, **figures, "noise": noise, "bins": bins}


def _new_levels(column: Column, rows: Sample, shift: float | None) -> dict[str, Any]:
    """New levels hide in the bin of the rare ones, so their share is given where that is the shift."""
    if shift is None or column.kind != CATEGORY:
        return {}
    share = unseen_share(column, rows.values[column.name], rows.sampling)
    return {"measure": "share of new levels", "before": 0.0, "now": share} if share >= shift else {}


def _bin_names(profile: Profile, kind: str) -> list[str]:
    if profile.bins.levels is not None:
        return [*profile.bins.levels, POOLED_LEVEL, MISSING_LEVEL]
    tops = [date_text(top) if kind == DATE else _short(top) for top in profile.bins.tops]
    if not tops:
        return ["any value", MISSING_LEVEL]
    middle = [f"over {low} to {high}" for low, high in pairwise(tops)]
    names = [f"up to {tops[0]}", *middle, f"over {tops[-1]}"]
    return [*(f"with text score {name}" if kind == TEXT else name for name in names), MISSING_LEVEL]


def _short(value: float) -> str:
    """About three significant digits."""
    size = abs(value)
    if value == round(value) or size >= 100:
        return number(value, 0)
    if size >= 10:
        return number(value, 1)
    return number(value, 2 if size >= 1 else 3)


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    labels: list[str] = []
    for row in facts["drawn"]:
        title = "The score" if row is facts["drawn"][0] else drawing.short(row["column"])
        ax.text(0, len(labels) + 0.15, f"{title}: PSI {number(row['psi'], 2)}", va="center", weight="bold")
        names, before, now = zip(*row["bins"], strict=True)
        places, first = len(labels) + 1 + np.arange(len(names)), not labels
        ax.barh(places - 0.2, before, 0.4, color=drawing.GREY, label="Then" if first else None)
        ax.barh(places + 0.2, now, 0.4, color=drawing.MODEL_COLOURS[0], label="Now" if first else None)
        labels += ["", *(drawing.short(name, 30) for name in names)]
    drawing.label_rows(ax, labels, 0.19)
    ax.set_xlabel("Share of the rows")
    drawing.percent_axes(ax, "x")


DRIFT = Diagnostic("drift", "Then and now", " ".join(str(__doc__).split()), compute, draw)
