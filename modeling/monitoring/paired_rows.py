"""Find rows on which two runs can be compared fairly, with both runs' scores, or refuse with the reason."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..dataset.sample import Sample
from ..diagnostics.common.setup import nested_widening
from ..errors import InputError, describe_error
from ..files import read_csv
from ..guidance.history import BY_POSITION, count_looks, read_history, sampled_rows
from ..phrases import counted
from ..reading.read import Source
from ..stats.arrays import Array
from ..stats.measure import PROBABILITY
from ..stats.sampling import Sampling
from ..store.claim import runs_folder
from ..store.stored_run import StoredRun, score_rows
from .new_rows import LaterRows, at_base_rate, base_rate_for

PASS_A_TABLE = "Pass a table of labelled rows that neither run was fitted on."
OTHER_WEIGHTS = (
    "The runs weigh these rows differently, so they describe different populations. "
    "Give both the same data.weight or data.base_rate."
)
# These decide which row of a file has which position.
NUMBERING_SETTINGS = ("data.sheet", "data.header_row", "data.skip_rows", "data.columns", "split.test_path")
FLATTERING = ("overlap", "label_overlap")


@dataclass(frozen=True)
class PairedRows:
    """Rows that neither run was fitted on, each run's scores for them, and `what` they are, in words.

    Attributes:
        are_test_rows: Whether they are, or include, rows that one of the runs was judged on.
    """

    actual: Array
    scores_a: Array
    scores_b: Array
    sampling: Sampling
    what: str
    notes: list[str]
    are_test_rows: bool = True


def shared_test_rows(a: StoredRun, b: StoredRun) -> PairedRows:
    """The rows that both runs were tested on, with the scores that they stored."""
    for setting in ("split.group", "split.time"):
        if (a.written_settings.get(setting) or None) != (b.written_settings.get(setting) or None):
            raise InputError(f"The runs differ in {setting}, so one had an easier test. {PASS_A_TABLE}")
    for run in (a, b):
        if any(found["serious"] and found["code"] in FLATTERING for found in run.summary["checks"]):
            raise InputError(f"The training rows of {run.folder.name} gave its test rows away. {PASS_A_TABLE}")
        if run.rows is None and run.written_settings.get("split.group"):
            raise InputError(f"{run.folder.name} is too old to have stored its test rows' groups. Train it again.")
    tables = [_predictions(run) for run in (a, b)]
    key = _shared_key(a, b, tables)
    both = tables[0].reset_index().merge(tables[1].reset_index(), on=key, suffixes=("_a", "_b"))
    if (both["actual_a"] != both["actual_b"]).any():
        raise InputError(f"Test rows of the same {key} have other outcomes in the two runs. {PASS_A_TABLE}")
    rows_a, rows_b = (
        _test_sample(run, table).take(both[f"index_{side}"].to_numpy())
        for run, table, side in zip((a, b), tables, "ab", strict=True)
    )
    sampling = _shared_sampling(rows_a, rows_b)
    if rows_a.rarer_count and any(run.summary["data"].get("outer_folds") for run in (a, b)):
        sampling = replace(sampling, widening=nested_widening(rows_a))
    scores_a, scores_b = (both[f"{PROBABILITY}_{side}"].to_numpy(dtype=float) for side in "ab")
    return PairedRows(rows_a.actual, scores_a, scores_b, sampling, counted(len(both), "shared test row"), [])


def unseen_rows(a: StoredRun, b: StoredRun, source: Source, overrides: Mapping[str, Any]) -> PairedRows:
    """A table's labelled rows, less those that either run was fitted on. Each run reads it in its own way."""
    samples, scores, notes, fitted, seen = [], [], [], [], []
    _refuse_other_base_rates(a, b, overrides)
    for run in (a, b):
        if run.rows is None:
            raise InputError(
                f"{run.folder.name} is too old to know its own rows again, so it might score some from memory. "
                f"Train it again with --settings {run.folder / 'inputs' / 'settings.yaml'}, or pass no table."
            )
        table, name = LaterRows.read(source, run.schema, run.settings(overrides)), run.model_name(None)
        with run.code.importable():
            scores.append(score_rows(run, run.load_model(name), table.rows))
        samples.append(table.rows.without_columns())
        fitted.append(table.rows.position[table.seen_by(run.rows, only_fitted=True)])
        seen.append(table.rows.position[table.seen_by(run.rows)])
        notes += [f"{run.folder.name}: {note}" for note in (*run.upgrade_notes(name), *table.notes)]
    in_both = np.intersect1d(samples[0].position, samples[1].position)
    kept = np.setdiff1d(in_both, np.concatenate(fitted))
    if left_out := len(in_both) - len(kept):
        notes.append(f"Left out {left_out:,} of the {len(in_both):,} rows, since one run or both were fitted on them.")
    if not len(kept):
        raise InputError(f"Every row of this table is one that a run was fitted on. {PASS_A_TABLE}")
    in_a, in_b = (np.isin(sample.position, kept) for sample in samples)
    rows, others = samples[0].take(in_a), samples[1].take(in_b)
    base_rate = base_rate_for(rows, a, a.settings(overrides)) or base_rate_for(others, b, b.settings(overrides))
    rows, weight_notes = at_base_rate(rows, np.arange(len(rows)), base_rate)
    others, _ = at_base_rate(others, np.arange(len(others)), base_rate)
    sampling, what = _shared_sampling(rows, others), f"{counted(len(kept), 'row')} that neither was fitted on"
    notes += weight_notes
    are_test_rows = bool(np.isin(kept, np.concatenate(seen)).any())
    return PairedRows(rows.actual, scores[0][in_a], scores[1][in_b], sampling, what, notes, are_test_rows)


def _refuse_other_base_rates(a: StoredRun, b: StoredRun, overrides: Mapping[str, Any]) -> None:
    """Whichever is nearer to the table's rate would win. A recalibrated run has the rate of its recent rows."""
    rates = {run.written_settings.get("data.base_rate") for run in (a, b) if "recalibration" not in run.summary}
    if len(rates) > 1 and not a.settings(overrides).data.base_rate:
        raise InputError(OTHER_WEIGHTS)


def looks_at_test_rows(run: StoredRun, project: Path) -> int:
    """How many different runs have been judged on a run's test rows, by now.

    The run knows only of the earlier ones. The project's history, or that of the folder that it is in, has the rest.
    """
    history = [*read_history(runs_folder(project)), *read_history(run.folder.parent)]
    test = _predictions(run)
    test_rows = sampled_rows(test["actual"].to_numpy(), {BY_POSITION: test["row"].to_numpy()})
    return max(count_looks(history, test_rows), int(run.summary["data"].get("test_looks", 1)))


def _predictions(run: StoredRun) -> pd.DataFrame:
    path = run.folder / run.models[run.model_name(None)]["folder"] / "predictions.csv"
    try:
        return read_csv(path, (run.schema.id or "",))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read ({describe_error(error)}). {PASS_A_TABLE}") from error


def _shared_key(a: StoredRun, b: StoredRun, tables: list[pd.DataFrame]) -> str:
    """The column by which a test row of one run is found in the other: its position in one table, or else its id."""
    same_table = a.summary["data"]["sha256"] == b.summary["data"]["sha256"]
    numbered_alike = all(a.written_settings.get(key) == b.written_settings.get(key) for key in NUMBERING_SETTINGS)
    name = a.schema.id
    has_ids = name == b.schema.id and all(name in table and table[name].is_unique for table in tables)
    # A separate test file may have changed between the runs, and then only ids can tell.
    if same_table and numbered_alike and not (has_ids and a.written_settings.get("split.test_path")):
        key = "row"
    elif has_ids:
        key = str(name)
    else:
        raise InputError(f"The runs were made from different tables, and no id tells their rows apart. {PASS_A_TABLE}")
    if not tables[0][key].isin(tables[1][key]).any():
        raise InputError(f"The runs share no test row. {PASS_A_TABLE}")
    return key


def _test_sample(run: StoredRun, predictions: pd.DataFrame) -> Sample:
    weights, groups = (run.rows.test_weights, run.rows.test_groups) if run.rows else (None, None)
    actual, position = predictions["actual"].to_numpy(), predictions["row"].to_numpy()
    return Sample(actual=actual, position=position, weights=weights, groups=groups)


def _shared_sampling(a: Sample, b: Sample) -> Sampling:
    shares = [
        np.ones(len(rows)) / len(rows) if rows.weights is None else rows.weights / rows.weights.sum() for rows in (a, b)
    ]
    if not np.allclose(shares[0], shares[1], rtol=1e-6, atol=0):
        raise InputError(OTHER_WEIGHTS)
    return Sampling(len(a), a.weights, b.groups if a.groups is None else a.groups)
