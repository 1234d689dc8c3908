"""Score new rows with a stored run, and mark whom to act on."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ..checks.data import drift
from ..dataset.columns import feature_frame
from ..dataset.load import with_roles
from ..decision.rules import EXPECTED_GAIN, FIXED, keep_top
from ..errors import InputError, describe_error
from ..files import replacing, write_csv
from ..reading.read import PARQUET_SUFFIXES, Source
from ..report.tables import with_ids
from ..stats.arrays import Array
from ..training.preprocessing import positive_probability
from .stored import StoredRun

# A batch's features may grow thirtyfold in one-hot encoding.
CELLS_PER_BATCH = 1_000_000


def predict_rows(
    run: StoredRun, source: Source, model: str | None, top: int | None, *overrides: Mapping[str, Any]
) -> tuple[pd.DataFrame, list[str]]:
    """The scored rows in their own order, and notes on how they differ from the training rows."""
    name, settings, schema = run.model_name(model), run.settings(*overrides), run.schema
    if top is not None and (not isinstance(top, int | np.integer) or top < 0):
        raise InputError(f"top is the most rows to act on, a whole number such as 500, so it cannot be {top!r}.")
    with run.code.importable():
        estimator = run.estimator(name)
        rows, notes = schema.read(source, settings.data, labelled=False)
        size = max(1000, CELLS_PER_BATCH // len(schema.features))
        batches = (
            feature_frame(rows.values.iloc[start : start + size], schema.columns) for start in range(0, len(rows), size)
        )
        try:
            scores = np.concatenate([positive_probability(estimator, batch) for batch in batches])
        except Exception as error:
            raise InputError(
                f"{name} cannot score these rows ({describe_error(error)}). Compare them with columns.csv in the run."
            ) from error
    notes += [f"[{finding.code}] {finding.message}" for finding in drift(schema.profiles, rows.values, "new rows")]
    rules, payoffs = run.rules(name), with_roles(rows, schema, settings).payoffs
    rule = list(rules.values())[-1]
    ranking = rule.ranking(scores, payoffs)
    act = rule.act(scores, payoffs) if top is None else keep_top(np.ones(len(scores), dtype=bool), ranking, top)
    if top is None and (over := int((ranking >= (np.inf if rule.cutoff is None else rule.cutoff)).sum() - act.sum())):
        notes.append(
            f"{over:,} more rows reach the cutoff, but not within the capacity of {rule.capacity:.0%} of these rows."
        )
    if top is not None and act.sum() < min(top, len(scores)):
        notes.append(f"Only {act.sum():,} rows are marked, since the next ones are tied and would pass {top:,}.")
    if top is not None and payoffs and (losing := int((payoffs.gain_from_acting(scores)[act] < 0).sum())):
        notes.append(f"At the run's payoffs, {losing:,} of the marked rows are expected to lose money.")
    predicted = rules[FIXED].act(scores, None).astype(np.int8)
    table = pd.DataFrame(
        {
            "1_prob": scores,
            **({EXPECTED_GAIN: ranking} if rule.ranks_by == EXPECTED_GAIN else {}),
            "rank": rankdata(-ranking, method="min").astype(int),
            "predicted_label": _labelled(predicted, [schema.labels.negative, schema.labels.positive]),
            "act": act.astype(np.int8),
        }
    )
    if rows.ids is None:
        notes += [f"There is no {schema.id!r} column, so rows are numbered from 0."] * (schema.id is not None)
        table.insert(0, "row", rows.position)
    return with_ids(table, rows.ids), notes


def _labelled(predicted: Array, labels: list[str]) -> Any:
    """Whole numbers and booleans keep their type, so that they compare equal to the table's own labels."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", label) for label in labels):
        return np.array([int(label) for label in labels])[predicted]
    if set(labels) == {"True", "False"}:
        return np.array([label == "True" for label in labels])[predicted]
    return pd.Categorical.from_codes(predicted, labels)


def check_output(output: Path, table: Path, run: StoredRun) -> None:
    if output.suffix.lower() not in (".csv", *PARQUET_SUFFIXES) or output.is_dir():
        raise InputError(f"--output must be a .csv or .parquet file, but is {output}.")
    if output.exists() and table.exists() and output.samefile(table):
        raise InputError(f"--output is the input table, {table}, which is never replaced. Choose another name.")
    if output.exists() and output.resolve().is_relative_to(run.folder.resolve()):
        raise InputError(f"{output} is in the run folder, whose files are never replaced. Choose another name.")
    if output.exists() and not _holds_scores(output):
        raise InputError(
            f"{output} exists and is no earlier output of predict, so it is not replaced. Choose another name."
        )


def write_scores(scored: pd.DataFrame, output: Path) -> None:
    if output.suffix.lower() in PARQUET_SUFFIXES:
        with replacing(output) as scratch:
            as_text = {"predicted_label": str} if scored["predicted_label"].dtype == "category" else {}
            scored.astype(as_text).to_parquet(scratch, index=False)
    else:
        write_csv(output, scored)


def _holds_scores(path: Path) -> bool:
    with path.open("rb") as stream:
        start = stream.read(2**16)
        # Parquet keeps its column names at the end.
        stream.seek(max(path.stat().st_size - 2**16, 0))
        return not start or b"predicted_label" in start + stream.read()
