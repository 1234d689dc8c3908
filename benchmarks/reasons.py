"""How near our reasons come to exact Shapley values, and what that error costs shap's permutation explainer.

python -m benchmarks.reasons
"""

import math
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import shap
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import modeling
from modeling.diagnostics import BUILT_IN
from modeling.serving.background import Background
from modeling.serving.shapley import Score, Walks, shapley_values
from modeling.stats.arrays import Array
from modeling.store.stored_run import StoredRun
from modeling.training.preprocessing import positive_probability

EXAMPLE = Path(__file__).resolve().parents[1] / "data" / "example_churn.csv"
COLUMNS, ROWS = 8, 60
# shap is slow, so it is timed, and both errors are measured, on the first of the rows.
SHAP_ROWS, MOST_SHAP_ORDERS = 15, 64
MODELS = {
    "logistic_regression": {"model": LogisticRegression(max_iter=1000)},
    "random_forest": {"model": RandomForestClassifier(min_samples_leaf=5), "preprocessing": "ordinal"},
    "gradient_boosting": {"model": HistGradientBoostingClassifier(), "preprocessing": "ordinal"},
}


def main() -> None:
    table = pd.read_csv(EXAMPLE).drop(columns="customer_id")
    table = table[[*table.columns.drop("churn")[:COLUMNS], "churn"]]
    settings = {"jobs": 1, "evaluation.skip": [item.name for item in BUILT_IN if item.name != "metrics"]}
    with tempfile.TemporaryDirectory() as project, threadpool_limits(1):
        folder = Path(project, "run")
        modeling.train(table[ROWS:], "churn", models=MODELS, project=project, output=folder, settings=settings)
        run = StoredRun.open(folder)
        background = Background.read(folder, run.make_features.columns)
        rows = run.schema.read(table[:ROWS], run.settings().data, labelled=False)[0].values[background.values.columns]
        assert rows.shape[1] == COLUMNS, "every column must be a feature"
        assert np.ptp(background.shares) == 0, "shap takes no weights"
        print(f"{COLUMNS} columns and {len(background.values)} background rows; CPU time on one thread.")
        print(
            "| Model | Top reason agrees | Error, points | ms a row | shap: orders | Error | ms a row | Times as fast |"
        )
        print("|---|---|---|---|---|---|---|---|")
        for name in MODELS:
            print(compare(name, partial(predict, run, run.load_model(name).estimator), rows, background), flush=True)


def predict(run: StoredRun, estimator: object, values: pd.DataFrame) -> Array:
    return positive_probability(estimator, run.make_features(values))


def compare(name: str, score: Score, rows: pd.DataFrame, background: Background) -> str:
    """shap gets ever more orders, and is timed at the last number at which its error is still above ours."""
    both = pd.concat([rows, background.values.astype(rows.dtypes.to_dict())], ignore_index=True)
    numbers = np.column_stack(
        [values.cat.codes if values.dtype == "category" else values for _, values in both.items()]
    )

    def score_numbers(cells: Array) -> Array:
        typed = {
            column: pd.Categorical.from_codes(own.astype(int), dtype=dtype) if dtype == "category" else own
            for (column, dtype), own in zip(both.dtypes.items(), cells.T, strict=True)
        }
        return score(pd.DataFrame(typed))

    explained, others = numbers[: len(rows)], numbers[len(rows) :]
    exact = np.array([by_enumeration(score_numbers, row, others) for row in explained])
    ours, seconds = timed(lambda: shapley_values(score, rows, background, Walks.of(background))[0])
    agreement = np.mean(ours.argmax(axis=1) == exact.argmax(axis=1))

    def error(values: Array) -> float:
        return 100 * float(np.sqrt(np.mean((values[:SHAP_ROWS] - exact[:SHAP_ROWS]) ** 2)))

    explainer = shap.PermutationExplainer(score_numbers, shap.maskers.Independent(others, len(others)), seed=0)

    def by_shap(orders: int, count: int = SHAP_ROWS) -> Array:
        # In one batch, as ours are: its default of a few masks to a call is slower.
        evaluations = orders * (2 * COLUMNS + 1)
        return np.asarray(
            explainer(explained[:count], max_evals=evaluations, batch_size=evaluations, silent=True).values
        )

    by_shap(1, count=1)  # It compiles on the first call.
    orders, (theirs, their_seconds) = 1, timed(partial(by_shap, 1))
    while 2 * orders <= MOST_SHAP_ORDERS:
        values, spent = timed(partial(by_shap, 2 * orders))
        if error(values) < error(ours):
            break
        orders, theirs, their_seconds = 2 * orders, values, spent
    each, their_each = 1000 * seconds / len(rows), 1000 * their_seconds / SHAP_ROWS
    return (
        f"| {name} | {agreement:.0%} of {len(rows)} | {error(ours):.3f} | {each:.1f} "
        f"| {orders} | {error(theirs):.3f} | {their_each:.0f} | {their_each / each:.0f} |"
    )


def by_enumeration(score: Callable[[Array], Array], row: Array, others: Array) -> Array:
    """Shapley's own formula, over every subset of the columns."""
    subsets = np.arange(2**COLUMNS)
    holds = (subsets[:, None] >> np.arange(COLUMNS)) % 2 == 1
    worth = score(np.where(holds[:, None], row, others).reshape(-1, COLUMNS)).reshape(len(subsets), -1).mean(axis=1)
    values = []
    for column in range(COLUMNS):
        without = subsets[~holds[:, column]]
        weights = [1 / (COLUMNS * math.comb(COLUMNS - 1, size)) for size in holds[without].sum(axis=1)]
        values.append((worth[without + 2**column] - worth[without]) @ weights)
    return np.array(values)


def timed(work: Callable[[], Array]) -> tuple[Array, float]:
    start = time.process_time()
    return work(), time.process_time() - start


if __name__ == "__main__":
    main()
