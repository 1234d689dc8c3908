"""Put a line on the logit into a fitted model, so that the saved model gives the recalibrated chances."""

from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

from ..dataset.sample import Sample
from ..stats.arrays import Array
from ..stats.calibration import Line, calibration_intercept, calibration_line
from ..stats.sampling import Estimate
from .logit_sum import LogitSum
from .scorecard import scorecard_of


def fit_line(rows: Sample, scores: Array) -> Line:
    """The line that fits these rows. One that does not rise would reorder them, so then only the level moves."""
    line = calibration_line(rows.actual, scores, rows.sampling)
    if line and line.slope.value > 0:
        return line
    return Line(calibration_intercept(rows.actual, scores, rows.sampling).value, Estimate(1.0))


def recalibrated(name: str, estimator: Any, line: Line, rows: Sample) -> Any:
    """A scorecard keeps its points and a logistic regression its form, so both can still be exported.

    `rows` are of both classes, and only serve to make any other model's wrapper.
    """
    intercept, slope = line.intercept, line.slope.value
    if scorecard_of(estimator):
        estimator = deepcopy(estimator)
        card = scorecard_of(estimator)
        card.factor_ /= slope
        card.even_points_ += intercept * card.factor_
        card.points_to_double = float(card.factor_ * np.log(2))
        card.base_points = float(card.even_points_ + card.factor_ * np.log(card.base_odds))
        return estimator
    if isinstance(estimator, Pipeline) and type(estimator[-1]) is LogisticRegression:
        estimator = deepcopy(estimator)
        regression = estimator[-1]
        regression.coef_ = slope * regression.coef_
        regression.intercept_ = intercept + slope * regression.intercept_
        return estimator
    return LogitSum({name: slope}, intercept).as_classifier({name: estimator}, rows)
