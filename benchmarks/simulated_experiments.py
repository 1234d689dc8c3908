"""Randomised tests whose true effects are known."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from modeling.stats.arrays import Array

NUMBERS = [f"x{number}" for number in range(10)]
CONTROL, LOWEST = "none", 0.002
# Each gives a row's effect in units of the world's scale, from its columns and its risk over the mean risk.
SHAPES: dict[str, Callable[[pd.DataFrame, Array], Array]] = {
    "constant": lambda table, risk: np.ones(len(table)),
    "linear": lambda table, risk: 1 + 0.7 * table["x3"] + 0.4 * table["x0"] - 0.4 * table["x4"],
    "subgroup": lambda table, risk: 3.0 * ((table["x3"] > 0) & (table["region"] != "north")),
    "interaction": lambda table, risk: 1 + np.sign(table["x3"] * table["x4"]) + 0.3 * table["x5"],
    "curved": lambda table, risk: 1 + 1.3 * np.sin(2 * table["x3"]),
    "with risk": lambda table, risk: risk,
    "against risk": lambda table, risk: 2.2 - 1.2 * np.minimum(risk, 3),
}


@dataclass(frozen=True)
class World:
    """A population, and how it is tested. Money is scaled so that the mean effect of one arm is worth about 1.

    Attributes:
        strength: The effect's scale, in standard deviations of the outcome.
        share: The share of the rows that are treated, over all arms.
        drawn: "plain", "weighted" (negatives are thinned out) or "grouped" (households share an arm and a risk).
    """

    shape: str
    rows: int
    rate: float
    strength: float
    cost: float
    share: float = 0.5
    arms: int = 1
    capacity: float | None = None
    drawn: str = "plain"

    @property
    def value(self) -> float:
        return 1 / (self.strength * float(np.sqrt(self.rate * (1 - self.rate))))

    @property
    def labels(self) -> list[str]:
        return [CONTROL, "letter", "call"][: self.arms + 1]

    def population(self, rows: int, rng: np.random.Generator) -> tuple[pd.DataFrame, Array]:
        """Some rows, and each one's chance under each arm."""
        table = pd.DataFrame(rng.normal(size=(rows, len(NUMBERS))).round(3), columns=NUMBERS)
        table["region"] = rng.choice(["north", "south", "east"], rows)
        household = np.arange(rows) // 4
        shared = rng.normal(size=rows)[household] * (0.8 if self.drawn == "grouped" else 0)
        lean = 0.6 * table["x0"] + 0.5 * np.abs(table["x1"]) + 0.4 * table["x2"] * (table["region"] == "south") - 0.6
        risk = np.minimum(expit(logit(self.rate) + lean.to_numpy() + shared), 0.7)
        effect = np.asarray(SHAPES[self.shape](table, risk / self.rate)) / self.value
        second = effect if self.shape == "constant" else 2 / self.value - effect
        chances = np.column_stack([risk, risk + effect, risk + second])[:, : self.arms + 1]
        if self.drawn == "grouped":
            table["household"] = household
        return table, np.asarray(np.clip(chances, LOWEST, 1 - LOWEST) if self.shape != "constant" else chances)

    def test(self, rng: np.random.Generator) -> pd.DataFrame:
        """The table of one test, with its `arm` and its outcome `y`."""
        table, chances = self.population(self.rows * (2 if self.drawn == "weighted" else 1), rng)
        shares = [1 - self.share, *[self.share / self.arms] * self.arms]
        arms = rng.choice(self.arms + 1, len(table), p=shares)
        arms = arms[table["household"]] if self.drawn == "grouped" else arms
        outcomes = rng.random(len(table)) < chances[np.arange(len(table)), arms]
        table = table.assign(arm=np.array(self.labels)[arms], y=outcomes.astype(int))
        if self.drawn == "weighted":
            table = table[outcomes | (rng.random(len(table)) < 0.4)]
            table = table.assign(weight=np.where(table["y"], 1, 2.5))
        return table

    def settings(self) -> dict[str, object]:
        return {
            "data.treatment": "arm",
            "data.control": CONTROL,
            "data.weight": "weight" if self.drawn == "weighted" else None,
            "split.group": "household" if self.drawn == "grouped" else None,
            "decision.outcome_value": self.value,
            "decision.action_cost": self.cost,
            "decision.capacity": self.capacity,
        }

    def profit(self, chances: Array, arms: Array) -> float:
        """The true profit per row of giving these rows these arms, where 0 is none."""
        effects = chances[np.arange(len(arms)), arms] - chances[:, 0]
        return float(np.mean(self.value * effects - self.cost * (arms > 0)))
