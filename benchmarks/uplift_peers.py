"""Fit causalml's and EconML's learners on each split in a folder, in their own environment."""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from causalml.inference.meta import BaseDRRegressor, BaseTClassifier, BaseXClassifier
from econml.dr import DRLearner
from econml.metalearners import TLearner, XLearner
from joblib import Parallel, delayed
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LassoCV, LogisticRegression

# Their examples' default trees fit noise, so these are held back as a careful user would.
TREES = {"max_depth": 3, "learning_rate": 0.05, "max_iter": 80, "min_samples_leaf": 50, "early_stopping": False}
BASES: dict[str, tuple[Callable[[], Any], Callable[[], Any]]] = {
    "boosting": (lambda: HistGradientBoostingClassifier(**TREES), lambda: HistGradientBoostingRegressor(**TREES)),
    "linear": (LogisticRegression, lambda: LassoCV(cv=3)),
}


def effects(split: Path) -> dict[str, Any]:
    """Each learner's effects for the fresh rows. All are told that the arms were drawn at random."""
    train, fresh = pd.read_parquet(split / "train.parquet"), pd.read_parquet(split / "fresh.parquet")
    y, treated = train.pop("y").to_numpy(), (train.pop("arm") != "none").to_numpy().astype(int)
    known, new = (pd.get_dummies(table).to_numpy(dtype=float) for table in (train, fresh))
    found, shares = {}, [np.full(len(table), treated.mean()) for table in (known, new)]
    for base, (classifier, regressor) in BASES.items():
        for name, learner in {
            "T": TLearner(models=regressor()),
            "X": XLearner(models=regressor(), propensity_model=DummyClassifier()),
            "DR": DRLearner(model_propensity=DummyClassifier(), model_regression=regressor(), model_final=regressor()),
        }.items():
            learner.fit(y, treated, X=known)
            found[f"EconML {name}, {base}"] = learner.effect(new)
        t, x, dr = (
            BaseTClassifier(classifier()),
            BaseXClassifier(classifier(), regressor()),
            BaseDRRegressor(regressor()),
        )
        t.fit(X=known, treatment=treated, y=y)
        for learner in (x, dr):
            learner.fit(X=known, treatment=treated, y=y, p=shares[0])
        predicted = {"T": t.predict(new), "X": x.predict(new, p=shares[1]), "DR": dr.predict(new)}
        found |= {f"causalml {name}, {base}": own.ravel() for name, own in predicted.items()}
    return found


def write_effects(split: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        pd.DataFrame(effects(split)).to_parquet(split / "peers.parquet")


if __name__ == "__main__":
    Parallel(-1)(delayed(write_effects)(split) for split in sorted(Path(sys.argv[1]).iterdir()))
