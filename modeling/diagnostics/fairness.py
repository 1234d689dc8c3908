"""How the decision treats each group of a protected column, beside that column's largest group. It reports, and
passes no legal judgement: where the groups' own rates differ, no useful decision is level on all four measures.

Gaps are signed and against one group, since the highest less the lowest is above zero by chance alone.
"""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from ..errors import listing
from ..phrases import Words, percent
from ..stats.arrays import Array, ratio
from ..stats.sampling import Z_95
from ..stats.shares import Interval, gap_between, share_of
from .common import drawing
from .common.case import Case
from .common.definition import RULES, DiagnosticResult, Facts, with_headline

READS = RULES
MEASURE_TITLES = {
    "act_rate": "Share acted on",
    "tpr": "True positive rate",
    "fpr": "False positive rate",
    "precision": "Precision",
}
UNDEFINED = {
    "tpr": "undefined: the group has no positives",
    "fpr": "undefined: the group has no negatives",
    "precision": "undefined: nobody in the group is acted on",
}
# The chance that noise alone marks any gap of a run as clear.
ALARM_RATE = 0.01
# A gap matters from ten points or, where the shares are small, from one point and a ratio beyond four fifths.
LARGE_GAP, SMALLEST_GAP, FOUR_FIFTHS = 0.1, 0.01, 0.8
SHOWN_GROUPS = 7


def compute(case: Case) -> DiagnosticResult | str:
    protected, named = case.setup.protected, case.settings.data.protected
    if not protected and not named:
        return "data.protected is not set"
    if not protected:
        return f"these rows have no values in {listing(named)}, or too few of each to show"
    table = pd.DataFrame([row for column, groups in protected.items() for row in _measure_column(case, column, groups)])
    # Precision then differs with the groups' own rates, but nobody is treated otherwise than anybody else.
    treats_all_alike = case.acted.all() or not case.acted.any()
    table.insert(table.columns.get_loc("note"), "disparity", False if treats_all_alike else _is_disparity(table))
    clear = table[table["disparity"]]
    if treats_all_alike:
        headline = f"The decision acts on {'everybody' if case.acted.all() else 'nobody'}, in every group alike"
    elif len(clear):
        headline = gap_in_words(clear.loc[clear["gap"].abs().idxmax()], case.words)
    elif table["gap_low"].notna().any():
        headline = "No gap between groups is both large and beyond noise"
    else:
        headline = "There are too few groups or rows to compare"
    return with_headline(table, headline)


def gap_in_words(row: pd.Series, words: Words) -> str:
    """One row of the table as a sentence, without its full stop."""
    value, reference = percent(row["value"]), percent(row["reference_value"])
    what = {
        "act_rate": f"the decision acts on {value} of {words.rows}",
        "tpr": f"the decision reaches {value} of {words.positives}",
        "fpr": f"the decision acts on {value} of {words.negatives}",
        "precision": f"{value} of those acted on are {words.positives}",
    }[row["measure"]]
    return f"Where {row['column']} is {row['group']}, {what}, against {reference} where it is {row['reference']}"


def _measure_column(case: Case, column: str, groups: pd.Categorical) -> Iterator[dict[str, Any]]:
    sampling, positive, acted = case.sampling, case.actual == 1, case.acted
    everyone = np.ones(len(acted), dtype=bool)
    # What each measure counts, and among which rows.
    measures = {
        "act_rate": (acted, everyone),
        "tpr": (acted, positive),
        "fpr": (acted, ~positive),
        "precision": (positive, acted),
    }
    members = {name: groups.codes == code for code, name in enumerate(groups.categories)}
    sizes = {name: sampling.sum(rows) for name, rows in members.items()}
    largest = max(sorted(sizes), key=lambda name: sizes[name])
    for name, rows in members.items():
        own = sampling.within(np.flatnonzero(rows))
        for measure, (hit, among) in measures.items():
            counted, reference_rows = np.flatnonzero(rows & among), np.flatnonzero(members[largest] & among)
            share, reference = share_of(hit, counted, sampling), share_of(hit, reference_rows, sampling)
            if name == largest:
                gap = Interval(share.value - reference.value)
            else:
                gap = gap_between(hit, counted, reference_rows, sampling)
            yield {
                "column": column,
                "group": name,
                "rows": own.total,
                "measure": measure,
                **asdict(share),
                "gap": gap.value,
                "gap_low": gap.low,
                "gap_high": gap.high,
                "ratio": float(ratio(share.value, reference.value)),
                "reference": largest,
                "reference_value": reference.value,
                "observed": own.mean(positive[rows]),
                "predicted": own.mean(case.scores[rows]) if case.probabilities else np.nan,
                "note": _note(measure, share, reference, is_reference=name == largest),
            }


def _note(measure: str, share: Interval, reference: Interval, is_reference: bool) -> str:
    if np.isnan(share.value):
        return UNDEFINED[measure]
    if np.isnan(share.low):
        return "no interval: too few independent rows"
    if is_reference:
        return "the largest group, which the others are set against"
    if np.isnan(reference.value):
        return "no gap: it is undefined in the largest group"
    if np.isnan(reference.low):
        return "no interval for the gap: too few independent rows in the largest group"
    return "no ratio: it is 0 in the largest group" if reference.value == 0 else ""


def _is_disparity(table: pd.DataFrame) -> Array:
    """Which gaps are large enough to matter, and beyond noise after Bonferroni's correction for all that are tested."""
    gap, size = table["gap"], table["gap"].abs()
    reach_towards_zero = np.where(gap > 0, gap - table["gap_low"], table["gap_high"] - gap)
    bar = stats.norm.isf(ALARM_RATE / 2 / max(table["gap_low"].count(), 1))
    shares = table[["value", "reference_value"]]
    lopsided = shares.min(axis=1) < FOUR_FIFTHS * shares.max(axis=1)
    matters = (size >= LARGE_GAP) | (lopsided & (size >= SMALLEST_GAP))
    return np.asarray(matters & (size > bar / Z_95 * reach_towards_zero))


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    groups = table.groupby(["column", "group"], sort=False).agg({"disparity": "any", "rows": "first"})
    leading = groups.sort_values(["disparity", "rows"], ascending=False, kind="stable").head(SHOWN_GROUPS)
    keys = pd.MultiIndex.from_frame(table[["column", "group"]])
    # A gap cannot be read without the group that it is against.
    is_reference = (table["group"] == table["reference"]) & table["column"].isin(leading.index.unique("column"))
    shown = table[keys.isin(leading.index) | is_reference]
    labels = [f"{drawing.short(row.column, 16)}: {drawing.short(row.group, 22)}" for row in shown.itertuples()]
    blocks = shown.assign(label=labels).groupby("measure", sort=False)
    shown = drawing.headed_rows(ax, {MEASURE_TITLES[measure]: block for measure, block in blocks})
    kinds = {
        "Largest group": (shown["group"] == shown["reference"], drawing.MUTED, "s"),
        "Other groups, 95% interval": ((shown["group"] != shown["reference"]) & ~shown["disparity"], None, "o"),
        "Large gap, beyond noise": (shown["disparity"], drawing.INK, "D"),
    }
    for label, (chosen, colour, marker) in kinds.items():
        if len(rows := shown[chosen]):
            style: dict[str, Any] = {"color": colour or facts["colour"], "clip_on": False}
            ax.hlines(rows["place"], rows["low"], rows["high"], linewidth=2.5, alpha=0.55, **style)
            ax.plot(rows["value"], rows["place"], marker, ms=6, label=label, **style)
    left_out = len(groups) - len(shown) // len(MEASURE_TITLES)
    ax.set_xlabel("Under the decision" + (f"; the table has {left_out} more of the groups" if left_out else ""))
    ax.set_xlim(0, 1)
    drawing.percent_axes(ax, "x")
