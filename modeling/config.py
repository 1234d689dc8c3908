"""The models to train, the score that tunes them and the metrics that judge them.

This file is yours to edit, and works on any table. What is about one table goes in config/settings.yaml.
"""

from collections import namedtuple
from typing import Any

from scipy.stats import loguniform, randint, uniform
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from helpers.custom_scorers import calculate_log_loss_brier_score_mix
from helpers.heuristic import HeuristicClassifier

# A grid maps "model__<parameter>" to a list of values or a scipy distribution.
LOGISTIC_PARAM_GRID = {
    "model__C": loguniform(0.001, 100),
}
FOREST_PARAM_GRID = {
    "model__max_depth": randint(3, 17),
    "model__min_samples_leaf": [1, 2, 5, 10, 20, 40],
    "model__max_features": ["sqrt", 0.3],
}
BOOSTING_PARAM_GRID = {
    "model__learning_rate": loguniform(0.02, 0.2),
    "model__max_iter": randint(80, 250),
    "model__max_leaf_nodes": [4, 6, 8, 12, 16, 31],
    "model__min_samples_leaf": [10, 20, 40, 80],
    "model__max_features": uniform(0.3, 0.7),
}

# One entry trains one model. Only "model" is required. The other keys are:
#   "param_grid"      the grid to search
#   "iterations"      how many candidates to draw from it
#   "preprocessing"   "one_hot" (the default), "ordinal" (for trees), None, or a transformer of yours
#   "baseline"        True for a model that the others have to beat
MODEL_TRAINING_DICT: dict[str, dict[str, Any]] = {
    "logistic_regression": {
        "model": LogisticRegression(max_iter=1000),
        "param_grid": LOGISTIC_PARAM_GRID,
        "iterations": 15,
    },
    "random_forest": {
        "model": RandomForestClassifier(),
        "param_grid": FOREST_PARAM_GRID,
        "iterations": 15,
        "preprocessing": "ordinal",
    },
    "gradient_boosting": {
        "model": HistGradientBoostingClassifier(),
        "param_grid": BOOSTING_PARAM_GRID,
        "iterations": 15,
        "preprocessing": "ordinal",
    },
    # State your own rule of thumb: HeuristicClassifier(column="activity", direction="below", threshold=3)
    "heuristic": {"model": HeuristicClassifier(), "baseline": True},
    "dummy": {"model": DummyClassifier(strategy="prior"), "baseline": True},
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

# Your own diagnostics: modules in helpers/ that have compute(case) and draw(table, ax).
EXTRA_DIAGNOSTICS: list[Any] = []
