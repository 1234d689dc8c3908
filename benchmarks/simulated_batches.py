"""Customers whose true chances are known, before and after each kind of change that a model in use can meet."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from modeling.stats.arrays import Array

SLOPES = {"x0": 1.0, "x1": 0.6, "x2": -0.5, "x3": 0.3, "x4": 0.0}
PLANS, PLAN_EFFECTS = np.array(["Basic", "Monthly", "Pro"]), np.array([0, 0.6, -0.3])
TRAINING_ROWS, TRAINING_MONTHS, BATCH_MONTHS, KEPT_NEGATIVES = 10_000, 10, 4, 0.4
BREAKS = ("zeros", "blank", "times 100", "over 100", "renamed")


@dataclass(frozen=True)
class Change:
    """What differs in a batch. The default is nothing.

    Attributes:
        rows: How far x0 and x1 have moved, in standard deviations.
        level: What is added to every row's log odds.
        lost: The share of x0's effect that is gone. The rate stays as it was.
        broken: One of BREAKS, which befalls x0 or the plan in the export.
        late: The latest share of the rows, whose positives are less and less often in.
        campaign: What acting on the chosen rows adds to their chance.
    """

    rows: float = 0.0
    level: float = 0.0
    lost: float = 0.0
    broken: str = ""
    late: float = 0.0
    campaign: float | None = None


@dataclass(frozen=True)
class Base:
    """A population. `drawn` is "plain", "weighted" (negatives are thinned out) or "panel" (monthly snapshots)."""

    rate: float
    drawn: str

    @property
    def gain(self) -> float:
        """What acting gains on a positive, where it costs 1 on a negative. It pays from 1.6 times the rate."""
        return 1 / (1.6 * self.rate) - 1

    def settings(self) -> dict[str, object]:
        panel = {"split.time": "month", "split.group": "id"} if self.drawn == "panel" else {}
        weight = "weight" if self.drawn == "weighted" else None
        payoff = {"true_positive": self.gain, "false_positive": -1}
        return {"data.id": "id", "data.weight": weight, "decision.payoff": payoff, **panel}

    def population(
        self, rows: int, change: Change, rng: np.random.Generator, later: bool
    ) -> tuple[pd.DataFrame, Array]:
        """Rows as they are exported, without outcomes, and their true chances."""
        months = (BATCH_MONTHS if later else TRAINING_MONTHS) if self.drawn == "panel" else 1
        who = np.arange(rows) % (rows // months)
        # In a panel, half of a customer's values and some of the risk last from month to month.
        lasting, own = rng.normal(size=(rows, 6))[who], rng.normal(size=(rows, 6))
        values = (lasting + own) / np.sqrt(2)
        values[:, :2] += change.rows
        plan = rng.integers(len(PLANS), size=rows)[who]
        table = pd.DataFrame(values[:, :5].round(4), columns=list(SLOPES)).assign(plan=PLANS[plan])
        table.insert(0, "id", [f"{'L' if later else 'T'}{number}" for number in who])
        if self.drawn == "panel":
            month = np.minimum(np.arange(rows) // (rows // months), months - 1)
            table["month"] = [f"{2025 if later else 2024}-{number + 1:02d}-01" for number in month]
        lean = self._lean(values[:, :5], plan, lasting[:, 5], change.lost)
        return _exported(table, change.broken), np.asarray(expit(lean + self._level(change.lost) + change.level))

    def with_outcomes(self, table: pd.DataFrame, chances: Array, late: float, rng: np.random.Generator) -> pd.DataFrame:
        left = 1 - (np.arange(len(table)) + 0.5) / len(table)
        known = np.clip(2 * left / late - 1, 0, 1) if late else 1
        table = table.assign(churn=(rng.random(len(table)) < chances * known).astype(int))
        if self.drawn != "weighted":
            return table
        table = table[(table["churn"] == 1) | (rng.random(len(table)) < KEPT_NEGATIVES)]
        return table.assign(weight=np.where(table["churn"], 1, 1 / KEPT_NEGATIVES))

    def rows_for(self, wanted: int) -> int:
        """How many to draw, so that about this many are left."""
        return round(wanted / (self.rate + (1 - self.rate) * KEPT_NEGATIVES)) if self.drawn == "weighted" else wanted

    def profit(self, chances: Array, acted: Array) -> float:
        return float(np.mean(acted * (chances * (self.gain + 1) - 1)))

    @staticmethod
    def _lean(values: Array, plan: Array, hidden: Array, lost: float) -> Array:
        slopes = np.array(list(SLOPES.values())) * [1 - lost, 1, 1, 1, 1]
        return np.asarray(values @ slopes + 0.2 * values[:, 1] * values[:, 2] + PLAN_EFFECTS[plan] + 0.4 * hidden)

    def _level(self, lost: float) -> float:
        rng = np.random.default_rng(0)
        values = rng.normal(size=(100_000, 6))
        lean = self._lean(values[:, :5], rng.integers(len(PLANS), size=len(values)), values[:, 5], lost)
        return float(brentq(lambda level: expit(lean + level).mean() - self.rate, -10, 10, xtol=1e-4))


def _exported(table: pd.DataFrame, broken: str) -> pd.DataFrame:
    if broken == "renamed":
        return table.replace({"plan": {"Monthly": "Rolling"}})
    return table.assign(
        x0=table["x0"] * {"": 1, "zeros": 0, "blank": np.nan, "times 100": 100, "over 100": 0.01}[broken]
    )
