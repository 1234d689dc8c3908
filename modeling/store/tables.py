"""The tables of a run that are no diagnostic's."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from ..dataset.columns import Column
from ..dataset.sample import Sample
from ..decision.policies import MONEY_COLUMNS
from ..diagnostics.common.case import Case
from ..files import read_csv
from ..stats.arrays import Array, are_probabilities
from ..stats.fast_metrics import log_losses
from ..stats.sampling import Sampling
from ..study import Study

MOST_WORST_ROWS = 100
POLICY_COLUMNS = ["policy", "label", "share", "count", "positives", "reached", "lift", "note"]


def prediction_table(rows: Sample, scores: Array, predicted: Array | None, acted: Array | None = None) -> pd.DataFrame:
    """The rows' classes and scores, with whom the decision acts on and the weights where there are any.

    Scores that are no probabilities stand in `score`, and leave the probabilities blank.
    """
    probability = scores if are_probabilities(scores) else np.full(len(scores), np.nan)
    columns = {"row": rows.position, "actual": rows.actual, "0_prob": 1 - probability, "1_prob": probability}
    classes = np.nan if predicted is None else predicted.astype(int)
    table = pd.DataFrame({**columns, "predicted_class": classes}, copy=False)
    if probability is not scores:
        table["score"] = scores
    if acted is not None:
        table["act"] = acted.astype(int)
    if rows.weights is not None:
        table["weight"] = rows.weights
    return with_ids(table, rows.ids, position=1)


def read_predictions(path: Path) -> tuple[Array, Array, Sampling]:
    """The classes, the probabilities and the weights in a predictions.csv."""
    table = read_csv(path)
    weights = table["weight"].to_numpy(dtype=float) if "weight" in table else None
    return table["actual"].to_numpy(), table["1_prob"].to_numpy(dtype=float), Sampling(len(table), weights)


def worst_rows(rows: Sample, scores: Array) -> pd.DataFrame:
    """The rows whose own class these probabilities thought least likely, the worst first, each with its log loss."""
    losses = log_losses(rows.actual, scores)
    # Every row of a rare class has a large loss, and a list of them all would say nothing.
    most = min(MOST_WORST_ROWS, (np.bincount(rows.actual).min() + 1) // 2)
    worst = np.argsort(-losses, kind="stable")[:most]
    rows = rows.take(worst)
    table = pd.DataFrame({"row": rows.position, "actual": rows.actual, "1_prob": scores[worst], "loss": losses[worst]})
    return with_ids(table, rows.ids, position=1)


def case_predictions(case: Case, *, with_ids: bool = True) -> pd.DataFrame:
    rows = case.setup.test if with_ids else case.setup.test.without_columns()
    return prediction_table(rows, case.scores, case.predicted, case.acted)


def with_ids(table: pd.DataFrame, ids: pd.DataFrame | None, position: int = 0) -> pd.DataFrame:
    """The table with the id columns put in at a position. One whose name is taken gets `_id` after it."""
    for offset, (name, values) in enumerate(() if ids is None else ids.items()):
        table.insert(position + offset, f"{name}_id" if name in table else name, values.array)
    return table


def leaderboard(study: Study) -> pd.DataFrame:
    rows = []
    for model in study.models:
        row = {"model": model.name, "cv_score": np.nan if model.cv_score is None else model.cv_score}
        row |= {metric.name: np.nan for metric in study.setup.metrics}
        row |= {name: measured.value for name, measured in model.measured.items()}
        rows.append({**row, "baseline": model.case.baseline})
    return pd.DataFrame(rows)


def policies(study: Study) -> pd.DataFrame:
    table = pd.DataFrame([asdict(policy) for policy in study.decision.policies]).rename(columns={"name": "policy"})
    return table[POLICY_COLUMNS + MONEY_COLUMNS if study.decision.chosen.profit is not None else POLICY_COLUMNS]


def column_table(columns: Sequence[Column]) -> pd.DataFrame:
    rows = [
        (
            column.name,
            column.kind,
            bool(column.features),
            column.excluded,
            column.missing,
            column.distinct,
            "; ".join(column.notes),
        )
        for column in columns
    ]
    table = pd.DataFrame(rows, columns=["column", "type", "used", "excluded", "missing", "distinct", "notes"])
    return table.astype({"missing": "Int64", "distinct": "Int64"})
