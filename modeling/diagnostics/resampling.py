"""How much each metric would move with other test rows. Shards are smaller than the test set, so their dots
spread wider.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..phrases import capitalised, metric_title, number
from ..stats.measure import measure
from .common import drawing
from .common.case import MOST_CURVE_RESAMPLES, Case
from .common.definition import DiagnosticResult, Facts, with_headline

MOST_SHARDS = 10
RARER_ROWS_PER_SHARD = 10


def compute(case: Case) -> DiagnosticResult | str:
    if not case.measured:
        return "no listed metric applies to these scores"
    draws = {name: measured.resampled[:MOST_CURVE_RESAMPLES] for name, measured in case.measured.items()}
    resampled = pd.DataFrame({"kind": "bootstrap", "rows": len(case.actual), **draws})
    name = case.setup.primary.name if case.setup.primary.name in draws else next(iter(draws))
    error = case.bootstrap.standard_error(case.measured[name].resampled)
    headline = f"{metric_title(name)} has a standard error of {number(error)} on {len(case.actual):,} {case.words.rows}"
    if np.isnan(error) and case.sampling.shortage:
        return case.sampling.shortage
    return with_headline(pd.concat([resampled, _shards(case)], ignore_index=True), headline)


def _shards(case: Case) -> pd.DataFrame:
    """Deal the rows, or their whole groups, into shards at random, and measure each."""
    count = int(np.clip(np.bincount(case.actual).min() // RARER_ROWS_PER_SHARD, 2, MOST_SHARDS))
    shard_of_unit = np.random.default_rng(case.settings.seed).permutation(case.sampling.units) % count
    # Dealing the rows in sorted order keeps the shards the same however the rows arrived.
    order, groups = np.lexsort((case.actual, case.scores)), case.sampling.groups
    shard_of_row = shard_of_unit if groups is None else shard_of_unit[groups[order]]
    shards = []
    for shard in np.unique(shard_of_unit):
        rows = order[shard_of_row == shard]
        weights = None if case.weights is None else case.weights[rows]
        values = measure(case.usable_metrics, case.actual[rows], case.scores[rows], case.cutoff, weights)
        shards.append({"kind": "shard", "rows": len(rows), **{name: found.value for name, found in values.items()}})
    return pd.DataFrame(shards)


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    is_shard = (table["kind"] == "shard").to_numpy()
    colour, names = facts["colour"], list(table.columns[2:])
    dots: list[tuple[float, float]] = []
    for row, name in enumerate(names):
        values = table[name].to_numpy(dtype=float)
        defined = ~np.isnan(values)
        if not defined.any() or np.ptp(values[defined]) < 1e-12:
            text = f"always {number(values[defined][0])}" if defined.any() else "undefined"
            ax.text(0.5, row, text, ha="center", va="center", fontsize=9, color=drawing.MUTED)
            continue
        low, high = values[defined].min(), values[defined].max()
        placed = (values - low) / (high - low)
        counts, edges = np.histogram(placed[defined & ~is_shard], bins=60, range=(0, 1))
        heights = row + 0.3 - 0.75 * np.append(counts, 0) / max(counts.max(), 1)
        ax.fill_between(edges, row + 0.3, heights, step="post", color=colour, alpha=0.6, linewidth=0)
        dots += [(x, row + 0.3) for x in placed[defined & is_shard]]
        for x, end, align in ((-0.02, low, "right"), (1.02, high, "left")):
            ax.text(x, row + 0.2, number(end), ha=align, va="center", fontsize=9, color=drawing.MUTED)
    ax.fill_between([], [], color=colour, alpha=0.6, linewidth=0, label=f"Bootstrap, {table['rows'].iloc[0]:,} rows")
    label = f"{is_shard.sum()} shards of about {table['rows'][is_shard].mean():,.0f} rows (wider, being smaller)"
    ax.scatter([x for x, _ in dots], [y for _, y in dots], s=12, color=drawing.INK, linewidth=0, zorder=3, label=label)
    drawing.label_rows(ax, [drawing.short(capitalised(metric_title(name)), 26) for name in names], 0.28)
    drawing.bare(ax)
    ax.set_xlim(-0.15, 1.15)
