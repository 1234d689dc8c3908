"""Which way each leading column pushes the score. The effect is the mean score if every row had that value, and all
else stayed as it is. It describes the model, not causes; the observed rate also carries what goes with the value.

The effect is the partial dependence (Friedman 2001), over the user's own columns. A bin of numbers is tried at its
median. Columns lead by how far their effects spread (Greenwell, Boehmke and McCarthy 2018).
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..dataset.bins import FEWEST_SHOWN_ROWS, POOLED_LEVEL, named_levels
from ..dataset.columns import CATEGORY, DATE, NUMBER, Column, code_levels
from ..dataset.features import FeatureMaker
from ..dataset.representatives import representatives
from ..dataset.sample import Sample
from ..execution.cache import cache_key, joined_keys
from ..execution.pool import Task
from ..phrases import percent
from ..reading.dates import date_text
from ..stats.arrays import ROUNDING, Array, quantiles, weighted
from ..stats.sampling import Sampling
from ..training.preprocessing import positive_probability
from .common import drawing
from .common.case import NO_ESTIMATOR, Case
from .common.definition import DiagnosticResult, Facts, with_headline

GUIDES = True
# Of the columns that the score varies most with, the leading ones are found on a few rows, and measured on more.
CANDIDATES, LEADING = 40, 8
ROWS_TO_SCREEN, ROWS_TO_MEASURE = 50, 500
CATEGORIES, QUANTILES = 8, 5
CELLS_PER_BATCH = 1_000_000
SHOWN_LINES = 26
COLUMNS = ["column", "value", "level", "rows", "observed", "predicted", "effect", "note"]


@dataclass(frozen=True)
class Rows:
    """Some of the rows that one fitted model scored, with the share of all test rows that each stands for."""

    table: pd.DataFrame
    shares: Array


def plan_tasks(case: Case) -> dict[str, Task] | str:
    """One task for all the case's fits, since they must agree on the leading columns."""
    if not case.fits:
        return NO_ESTIMATOR
    make_features, levels = case.setup.make_features, _candidate_levels(case)
    if levels["pooled"].all():
        return f"no value of a column has the {FEWEST_SHOWN_ROWS} rows that it takes to be shown"
    models, holdouts = zip(*case.fits, strict=True)
    few = _representative_rows(case, holdouts[-1].test, ROWS_TO_SCREEN)
    many = [_representative_rows(case, holdout.test, ROWS_TO_MEASURE // len(holdouts)) for holdout in holdouts]
    key = joined_keys(cache_key("effects", levels, few, many, make_features), *(model.key for model in models))
    arguments = (levels, few, many, make_features, *(model.estimator for model in models))
    return {"levels": Task(f"effects for {case.name}", _leading_effects, arguments, key)}


def compute(case: Case, results: Mapping[str, pd.DataFrame]) -> DiagnosticResult:
    table = results["levels"]
    table = table.assign(note=np.where(table["effect"].isna(), "no effect: it pools several categories", ""))
    if any(isinstance(value, str) for value in table["value"]):
        # As its CSV is read back: beside categories, numbers are text too.
        table["value"] = table["value"].map(str, na_action="ignore")
    effects = table.groupby("column", sort=False)["effect"]
    spans = effects.max() - effects.min()
    moving = list(spans.index[spans > ROUNDING])
    headline = "No one column moves the score, at the values tried"
    if moving:
        first = table[table["column"] == moving[0]]
        low, high = first.loc[first["effect"].idxmin()], first.loc[first["effect"].idxmax()]
        headline = (
            f"The score moves most with {moving[0]}: {percent(high['effect'])} if it is {high['level']}, "
            f"and {percent(low['effect'])} if it is {low['level']}"
        )
    return with_headline(table[COLUMNS], headline, moving=moving, mean_score=case.sampling.mean(case.scores))


def _inputs(case: Case, rows: Sample) -> pd.DataFrame:
    """What is changed: the user's typed columns or, where the features came ready-made, those."""
    maker = case.setup.make_features
    return rows.features if maker is None else rows.values[[column.name for column in maker.columns]]


def _typed(case: Case, rows: Sample) -> dict[Any, tuple[pd.Series, str]]:
    """Each input as values that can be binned, and their kind."""
    if maker := case.setup.make_features:
        return {column.name: _by_kind(rows, column) for column in maker.columns}
    return {name: _by_dtype(values) for name, values in rows.features.items()}


def _by_kind(rows: Sample, column: Column) -> tuple[pd.Series, str]:
    values = rows.values[column.name]
    if rows.texts is not None and column.name in rows.texts:
        # Each fold scores a stock answer a little otherwise, but it belongs in one bin.
        values = values.groupby(rows.texts[column.name]).transform("mean")
    if column.is_code:
        return pd.Series(code_levels(values.to_numpy()), index=values.index), CATEGORY
    return values, column.kind


def _by_dtype(values: pd.Series) -> tuple[pd.Series, str]:
    if values.dtype.kind in "iuf":
        return values.astype(float), NUMBER
    if values.dtype.kind == "M":
        return (values.dt.tz_localize(None) - pd.Timestamp(0)) / pd.Timedelta(days=1), DATE
    return values.astype(str).where(values.notna()).astype("category"), CATEGORY


def _candidate_levels(case: Case) -> pd.DataFrame:
    """The levels of the columns that the score varies most with, each with its rates and the value to try."""
    test, shared = case.setup.test, case.setup.holdout.shared
    if "levels" not in shared:
        inputs = _inputs(case, test)
        shared["levels"] = [_levels(inputs[name], *typed, test.sampling) for name, typed in _typed(case, test).items()]
    tables = []
    for codes, table in shared["levels"]:
        # The first bin takes the rows that have no level.
        rows = np.bincount(codes + 1, test.weights)[1:]
        observed, predicted = (
            np.bincount(codes + 1, weighted(of, test.weights))[1:] / rows for of in (case.actual, case.scores)
        )
        tables.append(table.assign(rows=rows, observed=observed, predicted=predicted))
    return _widest(pd.concat(tables, ignore_index=True), "predicted", CANDIDATES)


def _levels(given: pd.Series, values: pd.Series, kind: str, sampling: Sampling) -> tuple[Array, pd.DataFrame]:
    """Each row's level, and a table of the levels. `setting` is the level's `value` as the model's input holds it."""
    levels = named_levels(values, kind, sampling, categories=CATEGORIES, quantiles=QUANTILES)
    found, weights = [], sampling.weights
    for code, level in enumerate(levels.categories):
        rows = np.flatnonzero(levels.codes == code)
        row, value = rows[0], level
        if kind != CATEGORY and pd.notna(values.iloc[row]):
            numbers = values.to_numpy()[rows]
            median = float(quantiles(numbers, 0.5, None if weights is None else weights[rows]))
            row = rows[(numbers == median).argmax()]
            value = date_text(median) if kind == DATE else median
        pooled = level == POOLED_LEVEL and values.iloc[rows].nunique() > 1
        found.append((str(given.name), value, level, given.name, given.iloc[row], pooled))
    table = pd.DataFrame(found, columns=["column", "value", "level", "input", "setting", "pooled"], dtype=object)
    return levels.codes.astype(int), table.astype({"pooled": bool})


def _widest(levels: pd.DataFrame, by: str, most: int) -> pd.DataFrame:
    """The levels of the columns in which `by` has the largest variance over the rows, those columns first."""
    known = levels[levels[by].notna()]
    spreads = {}
    for column, own in known.groupby("column"):
        deviations = own[by] - np.average(own[by], weights=own["rows"])
        spreads[column] = round(float(np.sqrt(np.average(deviations**2, weights=own["rows"]))), 10)
    chosen = sorted(spreads, key=lambda column: -spreads[column])[:most]
    return levels.set_index("column").loc[chosen].reset_index()


def _representative_rows(case: Case, own: Sample, most: int) -> Rows:
    test = case.setup.test
    scores = case.scores[np.searchsorted(test.position, own.position)] if case.setup.outer else case.scores
    typed = pd.DataFrame({str(name): values for name, (values, _) in _typed(case, own).items()})
    rows, shares = representatives(typed, scores, own.weights, most + 1)
    return Rows(_inputs(case, own).iloc[rows], shares * own.sampling.total / test.sampling.total)


def _leading_effects(
    levels: pd.DataFrame, few: Rows, many: Sequence[Rows], make_features: FeatureMaker | None, *estimators: Any
) -> pd.DataFrame:
    """The last fit screens the columns on a few of its rows, and all fits then measure the leading ones."""

    def leading(levels: pd.DataFrame, fits: Iterable[tuple[Any, Rows]]) -> pd.DataFrame:
        tried = levels[~levels["pooled"]]
        effects = sum(_partial_dependence(estimator, rows, tried, make_features) for estimator, rows in fits)
        return _widest(levels.assign(effect=pd.Series(effects, index=tried.index)), "effect", LEADING)

    if levels["column"].nunique() > LEADING:
        levels = leading(levels, [(estimators[-1], few)])
    return leading(levels, zip(estimators, many, strict=True))


def _partial_dependence(estimator: Any, rows: Rows, levels: pd.DataFrame, make_features: FeatureMaker | None) -> Array:
    """For each level, the rows' scores with its column set to its value, weighted by their shares and added up."""
    count, per_batch = len(rows.table), max(1, CELLS_PER_BATCH // rows.table.size)
    effects = []
    for start in range(0, len(levels), per_batch):
        batch = levels.iloc[start : start + per_batch]
        copies = rows.table.iloc[np.tile(np.arange(count), len(batch))].reset_index(drop=True)
        for copy, (name, value) in enumerate(zip(batch["input"], batch["setting"], strict=True)):
            column = copies[name].array.copy()
            column[copy * count : (copy + 1) * count] = value
            copies[name] = column
        scores = positive_probability(estimator, make_features(copies) if make_features else copies)
        effects.append(scores.reshape(len(batch), count) @ rows.shares)
    return np.concatenate(effects)


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    blocks, lines = {}, 0
    for column in facts["moving"] or table["column"].unique()[:2]:
        levels = table[table["column"] == column]
        if (lines := lines + len(levels) + 1) > SHOWN_LINES:
            break
        blocks[column] = levels.assign(label=[drawing.short(level, 28) for level in levels["level"]])
    shown, colour, mean = drawing.headed_rows(ax, blocks), facts["colour"], facts["mean_score"]
    ax.hlines(shown["place"], mean, shown["effect"], color=colour, linewidth=2.5, alpha=0.55)
    ax.plot(shown["effect"], shown["place"], "o", color=colour, label="Effect", zorder=3, clip_on=False)
    style: dict[str, Any] = {"color": drawing.INK, "clip_on": False}
    ax.plot(shown["observed"], shown["place"], "D", mfc="none", ms=5, label="Observed rate", **style)
    ax.plot(shown["predicted"], shown["place"], "|", ms=9, label="Predicted rate", **style)
    drawing.baseline(ax, [mean] * 2, [-0.6, shown["place"].max() + 0.6], "Mean score")
    ax.set_xlim(left=0)
    ax.set_xlabel(f"Chance of {facts.words.outcome}")
    drawing.percent_axes(ax, "x")
