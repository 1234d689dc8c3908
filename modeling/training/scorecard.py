"""What the engine asks of a scorecard. The estimator is the user's file, and so is known by its methods."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ..decision.rules import Rule
from ..stats.arrays import Array

POINTS = "points"


def is_scorecard(model: Any) -> bool:
    return all(callable(getattr(model, method, None)) for method in ("card", "points", "total_points", "chance"))


def scorecard_of(estimator: Any) -> Any:
    """The scorecard that is all of this fitted model, or None."""
    if isinstance(estimator, Pipeline) and all(step == "passthrough" for _, step in estimator.steps[:-1]):
        estimator = estimator[-1]
    return estimator if is_scorecard(estimator) else None


def possible_totals(scorecard: Any) -> Array:
    """Every whole number from the fewest points that a row can get to the most."""
    ends = scorecard.card().groupby("column", sort=False)[POINTS].agg(["min", "max"]).sum() + scorecard.constant_
    return np.arange(int(ends["min"]), int(ends["max"]) + 1)


def most_points_acted_on(scorecard: Any, rule: Rule) -> int | None:
    """Where a rule on the score alone stops, when it judges each row by itself. None if it acts on nobody."""
    totals = possible_totals(scorecard)
    acted = totals[rule.act_alone(scorecard.chance(totals), None)]
    return int(acted.max()) if len(acted) else None
