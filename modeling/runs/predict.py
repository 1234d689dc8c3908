"""Score new rows with a stored run, and mark whom to act on."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ..checks.data import drift
from ..dataset.roles import with_roles
from ..dataset.sample import Sample
from ..decision.rules import EXPECTED_GAIN, FIXED, Rule, deciding_rule, keep_top
from ..errors import InputError, describe_error
from ..execution.journal import Journal
from ..phrases import percent
from ..project.settings import Settings
from ..reading.read import Source
from ..reading.text import match_column
from ..report.scored_file import check_output, write_scores
from ..report.tables import with_ids
from ..stats.arrays import Array
from ..training.fitted import FittedModel
from ..training.preprocessing import positive_probability
from .stored import StoredRun

# A batch's features may grow thirtyfold in one-hot encoding.
CELLS_PER_BATCH = 1_000_000


class Predictor:
    """Scores any number of tables with one run. Its schema, its code and each model are loaded only once."""

    def __init__(self, run: StoredRun) -> None:
        self.run = run
        self._models: dict[str, FittedModel] = {}

    def predict(
        self, source: Source, *, model: str | None, top: int | None, settings: Mapping[str, Any]
    ) -> tuple[pd.DataFrame, list[str]]:
        """Score a table. The arguments are those of `Result.predict`.

        Returns:
            The scored rows in their own order, and notes on how they differ from the training rows.
        """
        if top is not None and (not isinstance(top, int | np.integer) or top < 0):
            raise InputError(f"top is the most rows to act on, a whole number such as 500, so it cannot be {top!r}.")
        name, resolved, schema = self.run.model_name(model), self.run.settings(settings), self.run.schema
        with self.run.code.importable():
            fitted = self._model(name)
            rows, notes = schema.read(source, resolved.data, labelled=False, optional=_weight_column(resolved))
            rows = with_roles(_without_empty_weights(rows, resolved), schema, resolved)
            scores = self._score(fitted, rows)
        notes = [*self._doubts(name), *notes]
        if rows.weights is not None:
            notes.append(f"The capacity and the drift check count each row by its {resolved.data.weight}.")
        notes += [f"[{finding.code}] {finding.message}" for finding in drift(schema.profiles, rows, "new rows")]
        rules = self.run.rules(name)
        rule = deciding_rule(rules)
        ranking = rule.ranking(scores, rows.payoffs)
        someone = ~_describes_nobody(rows)
        if top is None:
            act = rule.within_capacity(rule.wants(scores, rows.payoffs) & someone, scores, rows)
            act = keep_top(act, ranking, rule.max_rows or len(rows))
            notes += _capacity_notes(rule, scores, rows, act)
        else:
            act = keep_top(someone, ranking, top)
            notes += _top_notes(top, rule.chances(scores), rows, act)
        predicted = rules[FIXED].wants(scores, None).astype(np.int8)
        columns = {"1_prob": scores, EXPECTED_GAIN: ranking} if rule.ranks_by == EXPECTED_GAIN else {"1_prob": scores}
        columns["rank"] = rankdata(-ranking, method="min").astype(int)
        columns["predicted_label"] = _labelled(predicted, [schema.labels.negative, schema.labels.positive])
        table = pd.DataFrame({**columns, "act": act.astype(np.int8)})
        has_id = rows.ids is not None and schema.id in rows.ids
        if not has_id or (rows.ids is not None and rows.ids.duplicated().any()):
            table.insert(0, "row", rows.position)
        if schema.id is not None and not has_id:
            notes.append(f"There is no {schema.id!r} column, so rows are numbered from 0.")
        return with_ids(table, rows.ids), notes

    def _doubts(self, name: str) -> list[str]:
        """The run's own alarm, which whoever acts on its scores must see too."""
        if not self.run.doubts:
            return []
        return [f"{' '.join(self.run.doubts)} Do not rely on the run {self.run.folder.name} or its model {name} yet."]

    def _model(self, name: str) -> FittedModel:
        if name not in self._models:
            self._models[name] = self.run.load_model(name)
        return self._models[name]

    def _score(self, model: FittedModel, rows: Sample) -> Array:
        schema = self.run.schema
        size = max(1000, CELLS_PER_BATCH // len(schema.features))
        batches = (rows.values.iloc[start : start + size] for start in range(0, len(rows), size))
        try:
            return np.concatenate(
                [positive_probability(model.estimator, self.run.make_features(batch)) for batch in batches]
            )
        except Exception as error:
            raise InputError(
                f"{model.name} cannot score these rows ({describe_error(error)}). "
                "Compare them with columns.csv in the run."
            ) from error


def score_to_file(
    run: StoredRun,
    source: Source,
    output: Path,
    journal: Journal,
    *,
    model: str | None,
    top: int | None,
    settings: Mapping[str, Any],
) -> list[str]:
    """Score a table into a file, and return the notes. The arguments are those of `api.predict_to_file`."""
    check_output(output, source, run.folder, [*run.schema.id_columns, *run.schema.split_keys])
    with journal.catching_warnings():
        scored, notes = Predictor(run).predict(source, model=model, top=top, settings=settings)
    write_scores(scored, output)
    notes += journal.warnings
    for note in notes:
        journal.say(note, "yellow")
    journal.say(
        f"Scored {len(scored):,} rows with {run.model_name(model)} from {run.folder.name}, "
        f"and marked {int(scored['act'].to_numpy().sum()):,} to act on: {output}"
    )
    return notes


def _describes_nobody(rows: Sample) -> Array:
    """Empty lines of a table, which are kept so that the output can be joined to it, but are never acted on."""
    if rows.values.shape[1] == 1 and rows.ids is None:
        # In a table of one column, an empty line is a row whose value is missing.
        return np.zeros(len(rows), dtype=bool)
    blank = rows.values.isna().all(axis=1)
    if rows.ids is not None and blank.any():
        blank &= (rows.ids.isna() | (rows.ids.astype(str) == "")).all(axis=1)
    return np.asarray(blank)


def _weight_column(settings: Settings) -> list[str]:
    return [settings.data.weight] if settings.data.weight else []


def _without_empty_weights(rows: Sample, settings: Settings) -> Sample:
    """Rows to score seldom have weights, but an export may still have their column."""
    name = settings.data.weight and match_column(settings.data.weight, rows.values.columns)
    is_empty = name and rows.values[name].isna().all()
    return replace(rows, values=rows.values.drop(columns=name)) if is_empty else rows


def _capacity_notes(rule: Rule, scores: Array, rows: Sample, act: Array) -> Iterator[str]:
    if rule.capacity is None:
        return
    capacity = percent(rule.capacity)
    limit = f"the capacity of {capacity} of these rows" + (f", and at most {rule.max_rows:,}" if rule.max_rows else "")
    if not rule.fills_capacity:
        if over := int(rule.wants(scores, rows.payoffs).sum() - act.sum()):
            yield f"{over:,} more rows reach the cutoff, but not within {limit}."
    elif rows.weights is None and act.sum() < min(int(rule.capacity * len(rows)), rule.max_rows or len(rows)):
        yield f"Only {act.sum():,} rows are marked, since the next ones are tied and would pass {limit}."
    elif not act.any():
        yield f"No row is marked, since not even one fits in {limit}."


def _top_notes(top: int, chances: Array, rows: Sample, act: Array) -> Iterator[str]:
    if act.sum() < min(top, len(rows)):
        yield f"Only {act.sum():,} rows are marked, since the next ones are tied and would pass {top:,}."
    if rows.payoffs and (losing := int((rows.payoffs.gain_from_acting(chances)[act] < 0).sum())):
        yield f"At the run's payoffs, {losing:,} of the marked rows are expected to lose money."


def _labelled(predicted: Array, labels: list[str]) -> Any:
    """Whole numbers and booleans keep their type, so that they compare equal to the table's own labels."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", label) for label in labels):
        return np.array([int(label) for label in labels])[predicted]
    if set(labels) == {"True", "False"}:
        return np.array([label == "True" for label in labels])[predicted]
    return pd.Categorical.from_codes(predicted, labels)
