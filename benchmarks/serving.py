"""The time of `predict_one`, beside that of the stored model's own `predict_proba` on one row."""

import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

import modeling
from modeling.store.stored_run import StoredRun

from .harness import ROOT

TRAINING_ROWS, CALLS = 3000, 200
MODELS = ["logistic_regression", "random_forest", "gradient_boosting"]


def milliseconds(call: Callable[[Any], object], arguments: Sequence[Any]) -> float:
    """The median time of a call."""
    times = []
    for argument in arguments:
        start = time.perf_counter()
        call(argument)
        times.append(1000 * (time.perf_counter() - start))
    return median(times)


def main() -> None:
    warnings.simplefilter("ignore")
    table = pd.read_csv(ROOT / "data" / "example_churn.csv")
    new = table[TRAINING_ROWS : TRAINING_ROWS + CALLS]
    rows, settings = (
        new.to_dict("records"),
        {"decision.capacity": 0.25, "evaluation.skip": ["bias_variance", "importance"]},
    )
    with TemporaryDirectory() as project:
        run = modeling.train(table[:TRAINING_ROWS], "churn", models=MODELS, settings=settings, project=project)
        stored = StoredRun.open(Path(str(run.folder)))
        features = stored.make_features(stored.schema.read(new, stored.settings().data, labelled=False)[0].values)
        one_by_one = [features.iloc[[position]] for position in range(CALLS)]
        for name in MODELS:
            own = milliseconds(stored.load_model(name).estimator.predict_proba, one_by_one)
            ours = milliseconds(partial(run.predict_one, model=name), rows)
            print(f"{name}: predict_one {ours:.1f} ms, predict_proba {own:.1f} ms")


if __name__ == "__main__":
    main()
