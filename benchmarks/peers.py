"""Fit AutoGluon or CatBoost on one split, for accuracy.py. It runs in AutoGluon's own environment."""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import pandas as pd

TARGET = "target"


def fit_autogluon(train: pd.DataFrame, folder: Path, limit: int) -> tuple[Any, float]:
    from autogluon.tabular import TabularPredictor

    predictor = TabularPredictor(TARGET, eval_metric="log_loss", path=str(folder / "autogluon"), verbosity=0)
    start = time.perf_counter()
    predictor.fit(train, time_limit=limit, num_bag_folds=5)
    return predictor, time.perf_counter() - start


def fit_catboost(train: pd.DataFrame) -> tuple[Any, float]:
    from catboost import CatBoostClassifier

    categories = list(train.select_dtypes(exclude="number"))
    model = CatBoostClassifier(cat_features=categories, verbose=0, allow_writing_files=False)
    start = time.perf_counter()
    model.fit(train.drop(columns=TARGET), train[TARGET])
    return model, time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("side", choices=["autogluon", "catboost"])
    parser.add_argument("folder", type=Path, help="holds train.csv and test.csv")
    parser.add_argument("limit", type=int)
    options = parser.parse_args()
    train, test = (pd.read_csv(options.folder / name) for name in ("train.csv", "test.csv"))
    if options.side == "autogluon":
        model, seconds = fit_autogluon(train, options.folder, options.limit)
    else:
        # CatBoost takes no gaps in categories.
        gaps = dict.fromkeys(train.select_dtypes(exclude="number"), "(missing)")
        (model, seconds), test = fit_catboost(train.fillna(gaps)), test.fillna(gaps)
    scores = pd.DataFrame(model.predict_proba(test.drop(columns=TARGET)))[1]
    result = json.dumps({"seconds": seconds, "scores": scores.tolist()})
    (options.folder / f"{options.side}.json").write_text(result, encoding="utf-8")


if __name__ == "__main__":
    main()
