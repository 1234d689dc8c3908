"""The learners for a config.py that sets none. In a checkout that file is the user's, so these are a copy."""

from typing import Any

from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Lasso, LogisticRegression

SHIPPED_LEARNERS: dict[str, dict[str, Any]] = {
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
