"""Every model's curve in one figure, the baselines among them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.axes import Axes

from ..decision.rules import EXPECTED_GAIN
from ..diagnostics import BUILT_IN, calibration, gains, lift, profit, roc
from ..diagnostics import _drawing as drawing
from ..diagnostics._evaluation import Diagnosis
from ..diagnostics._form import Diagnostic, with_finding
from ..phrases import number, percent
from ..stats.thresholds import CURVE_STEPS


@dataclass(frozen=True)
class Overlay:
    """`headline` is the one number of a model's table that the title compares, and `wording` says it."""

    name: str
    x: str
    y: str
    frame: Callable[[pd.DataFrame, Axes], None]
    headline: Callable[[pd.DataFrame], float]
    wording: Callable[[str, float, Diagnosis], str]

    def compute(self, models: Sequence[Diagnosis]) -> pd.DataFrame | str:
        tables = {model.name: table for model in models if (table := model.outcomes[self.name].table) is not None}
        if not tables:
            return models[0].outcomes[self.name].reason
        leader = max(tables, key=lambda name: self.headline(tables[name]))
        finding = self.wording(leader, self.headline(tables[leader]), models[0])
        parts = {name: self._points(table, CURVE_STEPS // len(tables)) for name, table in tables.items()}
        table = pd.concat(parts, names=["model", None]).reset_index(level=0)
        case = models[0].case
        by_gain = case.decision_rule.ranks_by == EXPECTED_GAIN
        return with_finding(table, finding, capacity=case.settings.decision.capacity, by_gain=by_gain)

    def draw(self, table: pd.DataFrame, ax: Axes) -> None:
        for name, points in table.groupby("model", sort=False):
            colour, is_baseline = table.attrs["colours"][name], name in table.attrs["baselines"]
            marker = "o" if self.name == "calibration" else ""
            ax.plot(
                points[self.x],
                points[self.y],
                color=colour,
                lw=1.4 if is_baseline else 2,
                marker=marker,
                ms=4,
                label=drawing.short(name, 24),
            )
            if name == table.attrs["featured"]:
                drawing.band(ax, points[self.x], points["low"], points["high"], colour, label="Its 95% interval")
        self.frame(table, ax)

    def _points(self, table: pd.DataFrame, most: int) -> pd.DataFrame:
        points = table[table["binning"] == "quantile"] if "binning" in table else table
        points = points[[self.x, self.y, "low", "high"]].reset_index(drop=True)
        points.attrs = {}
        kept = {*range(0, len(points), -(-len(points) // max(most, 100))), len(points) - 1, points[self.y].idxmax()}
        # The ends of a long tie, between which the curve is straight.
        jumps = points.index[points[self.x].diff() > 0.02]
        return points.loc[sorted(kept.union(jumps, jumps - 1))]


def _chosen_profit(table: pd.DataFrame) -> float:
    return float(table.attrs["marks"][0][3])


_OVERLAYS = {
    "ROC curves": Overlay(
        "roc",
        "fpr",
        "tpr",
        roc.frame,
        lambda table: table["auc"].iloc[0],
        lambda name, auc, _: f"The largest area on these rows is {number(auc)}, by {name}",
    ),
    "Cumulative gains": Overlay(
        "gains",
        "share",
        "gain",
        gains.frame,
        lambda table: table["gain"].iloc[19],
        lambda name, gain, model: f"The best top 20%, by {name}, holds {percent(gain)} of {model.case.words.positives}",
    ),
    "Lift": Overlay(
        "lift",
        "share",
        "lift",
        lift.frame,
        lambda table: table["lift"].iloc[9],
        lambda name, lift, _: f"The highest lift in the top 10% is {number(lift, 1)}, by {name}",
    ),
    "Calibration": Overlay(
        "calibration",
        "mean_score",
        "observed_rate",
        calibration.frame,
        lambda table: table["miscalibration"].iloc[0],
        lambda name, error, _: f"Miscalibration adds at most {number(error, 4)} to a Brier score, for {name}",
    ),
    "Profit curves": Overlay(
        "profit",
        "share",
        "profit",
        profit.frame,
        _chosen_profit,
        lambda name, earned, model: (
            f"At its chosen cutoff, {name} earns most on these rows: "
            f"{model.case.words.money(earned)} per {model.case.words.row}"
        ),
    ),
}
_GUIDES = {item.name: item.guide for item in BUILT_IN} | {
    "profit": "Profit per row of the whole set as you act on more rows, best first. Compare them at your capacity. "
    "Where a payoff depends on the row, the baselines too rank by expected gain."
}
OVERLAYS = [
    Diagnostic(overlay.name, title, _GUIDES[overlay.name], overlay.compute, overlay.draw)
    for title, overlay in _OVERLAYS.items()
]
