"""The tables of a run that are no diagnostic's."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from ..dataset.columns import Column
from ..diagnostics._case import Case
from ..stats.arrays import Array, are_probabilities
from ..study import Study


def prediction_table(
    actual: Array, scores: Array, predicted: Array | None, position: Array, ids: pd.Series | None = None
) -> pd.DataFrame:
    """Scores that are no probabilities stand in `score`, and leave the probabilities blank."""
    probability = scores if are_probabilities(scores) else np.full(len(scores), np.nan)
    columns = {"row": position, "actual": actual, "0_prob": 1 - probability, "1_prob": probability}
    table = pd.DataFrame({**columns, "predicted_class": np.nan if predicted is None else predicted}, copy=False)
    if probability is not scores:
        table["score"] = scores
    return with_ids(table, ids, position=1)


def case_predictions(case: Case) -> pd.DataFrame:
    return prediction_table(case.actual, case.scores, case.predicted, case.position, case.ids)


def with_ids(table: pd.DataFrame, ids: pd.DataFrame | None, position: int = 0) -> pd.DataFrame:
    """The table with the id columns put in at a position. One whose name is taken gets `_id` after it."""
    for offset, (name, values) in enumerate(() if ids is None else ids.items()):
        table.insert(position + offset, f"{name}_id" if name in table else name, values.array)
    return table


def leaderboard(study: Study) -> pd.DataFrame:
    rows = []
    for model in study.models:
        search = study.origin.searches.get(model.name)
        row = {"model": model.name, "cv_score": search.cv_score if search else np.nan}
        row |= {metric.name: np.nan for metric in model.case.metrics}
        row |= {name: measured.value for name, measured in model.measured.items()}
        rows.append({**row, "baseline": model.case.baseline})
    return pd.DataFrame(rows)


def policies(study: Study) -> pd.DataFrame:
    table = pd.DataFrame([asdict(policy) for policy in study.decision.policies]).rename(columns={"name": "policy"})
    return table if study.featured.case.payoffs else table.loc[:, :"note"]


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
