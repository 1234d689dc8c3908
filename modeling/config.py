"""The models to train, the score that tunes them and the metrics that judge them.

This file is yours to edit, and works on any table. What is about one table goes in config/settings.yaml.
"""

from collections import namedtuple
from typing import Any

from scipy.stats import loguniform, randint, uniform  # noqa: F401 (for your own grids)
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.neural_network import MLPClassifier

from helpers.custom_scorers import calculate_log_loss_brier_score_mix
from helpers.heuristic import HeuristicClassifier
from helpers.scorecard import SCORECARD_VERSION, ScorecardClassifier

# A grid maps "model__<parameter>" to a list of values or a scipy distribution.
LOGISTIC_PARAM_GRID = {
    "model__C": loguniform(0.001, 100),
}
FOREST_PARAM_GRID = {
    "model__min_samples_leaf": [3, 15],
}
# A list of grids tries each in turn: here, from small and cautious trees to large ones with tiny leaves.
BOOSTING_PARAM_GRID = [
    {"model__max_leaf_nodes": [4], "model__min_samples_leaf": [20]},
    {"model__max_leaf_nodes": [10], "model__min_samples_leaf": [10]},
    {"model__max_leaf_nodes": [31], "model__min_samples_leaf": [4, 40]},
]

# One entry trains one model. Only "model" is required. The other keys are:
#   "param_grid"      the grid to search
#   "iterations"      how many candidates to draw from it
#   "preprocessing"   "one_hot" (the default), "ordinal" (for trees), "native" (for this boosting), "splines",
#                     "quantile", None, or your transformer
#   "stop_early"      True to add trees or epochs only while they help
#   "average_of"      how many fits, each with its own seed, to average
#   "most_rows"       the most rows that one fit, or one tree of a forest, learns from
#   "baseline"        True for a model that the others have to beat
#   "joins_blend"     False to keep it out of a blend of "all"
#   "version"         for a model that runs your own code: its fits are cached until this changes
MODEL_TRAINING_DICT: dict[str, dict[str, Any]] = {
    "logistic_regression": {
        "model": LogisticRegression(max_iter=1000),
        "param_grid": LOGISTIC_PARAM_GRID,
        "iterations": 10,
    },
    "spline_regression": {
        "model": LogisticRegression(max_iter=1000),
        "param_grid": {"model__C": [0.01, 0.05, 0.3, 2, 10]},
        "preprocessing": "splines",
        "most_rows": 80_000,
    },
    "random_forest": {
        "model": RandomForestClassifier(n_estimators=70, criterion="entropy"),
        "param_grid": FOREST_PARAM_GRID,
        "most_rows": 20_000,
    },
    "gradient_boosting": {
        "model": HistGradientBoostingClassifier(
            learning_rate=0.06, max_iter=1000, n_iter_no_change=30, max_features=0.6, l2_regularization=1
        ),
        "param_grid": BOOSTING_PARAM_GRID,
        "preprocessing": "native",
        "stop_early": True,
        "average_of": 4,
    },
    "neural_network": {
        "model": MLPClassifier((64, 32), learning_rate_init=0.004, n_iter_no_change=5),
        "param_grid": {"model__alpha": [0.03, 0.4]},
        "preprocessing": "quantile",
        "stop_early": True,
        "average_of": 4,
        "most_rows": 60_000,
    },
    # A card of points to add up by hand. State a direction: ScorecardClassifier(directions={"arrears": "rising"})
    # In the blend, it would make that need helpers/ to load.
    "scorecard": {"model": ScorecardClassifier(), "version": SCORECARD_VERSION, "joins_blend": False},
    # Every other model here that is no baseline, yours too. Or list their names.
    "blend": {"blend_of": "all"},
    # State your own rule of thumb: HeuristicClassifier(column="activity", direction="below", threshold=3)
    "heuristic": {"model": HeuristicClassifier(), "baseline": True},
    "dummy": {"model": DummyClassifier(strategy="prior"), "baseline": True},
}

# For an experiment (data.treatment), the learners of whom acting changes. Entries are as above, with a "learner":
#   "t"   a classifier for each arm, whose chances are subtracted
#   "x"   a regressor for each arm, of its rows' outcomes less what another arm would have brought
#   "dr"  a regressor of each row's doubly robust score
UPLIFT_TRAINING_DICT: dict[str, dict[str, Any]] = {
    "t_logistic": {
        "learner": "t",
        "model": LogisticRegression(max_iter=300),
        "param_grid": {"model__C": [0.003, 0.03, 1]},
    },
    "x_forest": {
        "learner": "x",
        "model": RandomForestRegressor(n_estimators=40, max_features=0.4),
        "param_grid": {"model__min_samples_leaf": [25, 100]},
        "most_rows": 6000,
    },
    "dr_lasso": {
        "learner": "dr",
        "model": Lasso(tol=0.001),
        "param_grid": {"model__alpha": [0.001, 0.003, 0.008, 0.02, 0.05]},
    },
    "dr_boosting": {
        "learner": "dr",
        "model": HistGradientBoostingRegressor(max_depth=2, min_samples_leaf=50, early_stopping=False),
        "param_grid": {"model__max_iter": [10, 30, 90]},
    },
    "blend": {"blend_of": "all"},
}

# The score that picks each model's parameters, and then the recommended model. To use your own:
#   CV_SCORER = metrics.make_scorer(
#       calculate_log_loss_brier_score_mix, greater_is_better=False, response_method="predict_proba"
#   )
CV_SCORER = "neg_log_loss"

# A metric is any function of (actual, predicted). It is given "1_prob" or "predicted_class".
# Its direction is learnt by trying it, unless you state greater_is_better.
evaluation_named_tuple = namedtuple(
    "evaluation_named_tuple",
    ["evaluation_column", "scorer_callable", "metric_name", "greater_is_better"],
    defaults=[None],
)
MODEL_EVALUATION_LIST = [
    evaluation_named_tuple("1_prob", metrics.log_loss, "log_loss"),
    evaluation_named_tuple("1_prob", metrics.brier_score_loss, "brier_score"),
    evaluation_named_tuple("1_prob", metrics.roc_auc_score, "roc_auc"),
    evaluation_named_tuple("1_prob", metrics.average_precision_score, "average_precision"),
    evaluation_named_tuple("1_prob", calculate_log_loss_brier_score_mix, "log_loss_brier_score_mix"),
    evaluation_named_tuple("predicted_class", metrics.precision_score, "precision"),
    evaluation_named_tuple("predicted_class", metrics.recall_score, "recall"),
    evaluation_named_tuple("predicted_class", metrics.f1_score, "f1"),
    evaluation_named_tuple("predicted_class", metrics.balanced_accuracy_score, "balanced_accuracy"),
    evaluation_named_tuple("predicted_class", metrics.accuracy_score, "accuracy"),
]

# Your own columns: a function that takes the typed table and returns a DataFrame of new ones, row by row.
#   DERIVE_FEATURES = lambda table: (table["spend"] / table["visits"]).to_frame("spend_per_visit")
DERIVE_FEATURES = None

# Your own diagnostics: modules in helpers/ that have compute(case) and draw(table, ax).
EXTRA_DIAGNOSTICS: list[Any] = []
