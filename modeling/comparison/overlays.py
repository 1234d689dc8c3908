"""Every model's curve in one figure, the baselines among them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..decision.rules import EXPECTED_GAIN
from ..diagnostics import BUILT_IN, calibration, gains, lift, profit, roc
from ..diagnostics.common import drawing
from ..diagnostics.common.definition import Diagnostic, DiagnosticResult, Facts, with_headline
from ..diagnostics.common.running import ModelEvaluation
from ..phrases import Words, number, percent
from ..stats.thresholds import CURVE_STEPS

Frame = Callable[[pd.DataFrame, Facts, Axes], None]


@dataclass(frozen=True)
class Overlay:
    """One diagnostic's curve for all models.

    Attributes:
        x, y: The columns of the diagnostic's table to draw.
        frame: Draws the diagnostic's axes and reference lines.
        subject, say: What the diagnostic's `key_figure` is, and one such figure as text, in the user's words.
    """

    name: str
    title: str
    x: str
    y: str
    frame: Frame
    subject: Callable[[Words], str]
    say: Callable[[float, Words], str]
    marker: str = ""

    def compute(self, models: Sequence[ModelEvaluation]) -> DiagnosticResult | str:
        tables = {model.name: table for model in models if (table := model.results[self.name].table) is not None}
        if not tables:
            return models[0].results[self.name].reason
        case, facts = models[0].case, {model.name: model.results[self.name].facts for model in models}
        figures = {name: facts[name].number("key_figure") for name in tables}
        if self.name == "profit":
            # By its own rule a model of a few tied scores may act on nobody, which would flatter the first.
            share = case.sampling.mean(case.acted)
            curves = {name: table for name, table in tables.items() if name != case.name}
            figures |= {name: float(np.interp(share, own[self.x], own[self.y])) for name, own in curves.items()}
        parts = {name: self._points(table, CURVE_STEPS // len(tables)) for name, table in tables.items()}
        table = pd.concat(parts, names=["model", None]).reset_index(level=0)
        rule, headline = case.decision_rule, self._headline(figures, case.words)
        return with_headline(table, headline, capacity=rule.capacity, by_gain=rule.ranks_by == EXPECTED_GAIN)

    def _headline(self, figures: dict[str, float], words: Words) -> str:
        """The first model's figure beside the others' range. Only the paired tests can name a winner."""
        (name, own), *rest = figures.items()
        others = dict(rest)
        headline = f"{self.subject(words)} is {self.say(own, words)} for {name}"
        if not others:
            return headline
        lowest, highest = (self.say(end(others.values()), words) for end in (min, max))
        span = lowest if lowest == highest else f"{lowest} to {highest}"
        whom = next(iter(others)) if len(others) == 1 else "the others"
        return f"{headline}, and {span} for {whom}"

    def _points(self, table: pd.DataFrame, most: int) -> pd.DataFrame:
        """About `most` points of one model's curve, with its peak."""
        points = table[table["binning"] == "quantile"] if "binning" in table else table
        points = points[[self.x, self.y, "low", "high"]].reset_index(drop=True)
        stride = math.ceil(len(points) / max(most, 100))
        kept = {*range(0, len(points), stride), len(points) - 1, points[self.y].idxmax()}
        # The ends of a long tie, between which the curve is straight.
        jumps = points.index[points[self.x].diff() > 0.02]
        return points.loc[sorted(kept.union(jumps, jumps - 1))]


def _draw(x: str, y: str, frame: Frame, marker: str, table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    labels = drawing.distinct_labels(facts["colours"], 24)
    for name, points in table.groupby("model", sort=False):
        colour, is_baseline = facts["colours"][name], name in facts["baselines"]
        ax.plot(
            points[x],
            points[y],
            color=colour,
            lw=1.4 if is_baseline else 2,
            marker=marker,
            ms=4,
            label=labels[name],
            zorder=3 if name == facts["featured"] else 2,
        )
        if name == facts["featured"]:
            drawing.band(ax, points[x], points["low"], points["high"], colour, label="Its 95% interval")
    frame(table, facts, ax)


_OVERLAYS = [
    Overlay(
        name="roc",
        title="ROC curves",
        x="fpr",
        y="tpr",
        frame=roc.frame,
        subject=lambda _: "The area",
        say=lambda area, _: number(area),
    ),
    Overlay(
        name="gains",
        title="Cumulative gains",
        x="share",
        y="gain",
        frame=gains.frame,
        subject=lambda words: f"The share of {words.positives} in the top {percent(gains.KEY_SHARE)}",
        say=lambda gain, _: percent(gain),
    ),
    Overlay(
        name="lift",
        title="Lift",
        x="share",
        y="lift",
        frame=lift.frame,
        subject=lambda _: f"The lift in the top {percent(lift.KEY_SHARE)}",
        say=lambda times, _: number(times, 1),
    ),
    Overlay(
        name="calibration",
        title="Calibration",
        x="mean_score",
        y="observed_rate",
        frame=calibration.frame,
        subject=lambda _: "What miscalibration adds to the Brier score",
        say=lambda error, _: number(error, 4),
        marker="o",
    ),
    Overlay(
        name="profit",
        title="Profit curves",
        x="share",
        y="profit",
        frame=profit.frame,
        subject=lambda words: f"At the share that the decision takes, the profit per {words.row}",
        say=lambda earned, words: words.money(earned),
    ),
]
_GUIDES = {item.name: item.guide for item in BUILT_IN} | {
    "profit": "Profit per row of the whole set as you act on more rows, best first. Compare them at your capacity. "
    "Where a payoff depends on the row, the baselines too rank by expected gain."
}
OVERLAYS = [
    Diagnostic(
        item.name, item.title, _GUIDES[item.name], item.compute, partial(_draw, item.x, item.y, item.frame, item.marker)
    )
    for item in _OVERLAYS
]
