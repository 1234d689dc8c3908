"""Score new rows with a stored run, and mark whom to act on."""

import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ..checks.drift import drift, faulty_export, score_drift
from ..dataset.roles import with_payoffs, with_roles
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..decision.rules import EXPECTED_GAIN, FIXED, Rule, deciding_rule, keep_top, room
from ..errors import InputError
from ..execution.log import RunLog
from ..findings import Accepted, Finding
from ..phrases import counted, percent
from ..project.settings import Settings
from ..reading.read import Source
from ..reading.text import match_column
from ..stats.arrays import Array
from ..store.stored_run import StoredRun, score_rows
from ..store.tables import with_ids
from ..training.fitted import FittedModel
from ..training.scorecard import POINTS, scorecard_of
from .background import Background
from .control_group import control_share, hold_back
from .reasons import Explainer, check_count
from .refusal import accepted_notes, refuse_unaccepted
from .scored_file import check_output, write_scores

ONE_AT_A_TIME = "To judge each row by the stored cutoff alone, use --each, or predict_one in Python."
NO_REASONS = "Its effect_by_column.csv shows along which columns the effect differs."
# A run's code takes the place of modules that all threads share, and a model need not be safe in several.
_USING_A_RUN = threading.RLock()


@dataclass(frozen=True, kw_only=True)
class Request:
    """How to score a table. The fields are the arguments of `Result.predict`."""

    model: str | None = None
    top: int | None = None
    each: bool = False
    control: float | str | None = None
    reasons: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    accept: Accepted = field(default_factory=Accepted)

    def __post_init__(self) -> None:
        top = self.top
        if top is not None and (not isinstance(top, int | np.integer) or top < 0):
            raise InputError(f"top is the most rows to act on, a whole number such as 500, so it cannot be {top!r}.")
        if top is not None and self.each:
            raise InputError("--top sets the rows against each other, and --each judges each alone. Pass only one.")
        control_share(self.control)
        if self.reasons is not None:
            check_count(self.reasons)


@dataclass(frozen=True)
class Scored:
    """The scored rows in their own order, notes for the user, and the findings that `fail_on` looks at."""

    table: pd.DataFrame
    notes: list[str]
    findings: list[dict[str, Any]]


@dataclass(frozen=True)
class Marked:
    """A model's columns for some rows, notes on whom they mark, and a sentence if its scores have shifted."""

    table: pd.DataFrame
    notes: list[str]
    shift: str = ""


class Predictor:
    """Scores any number of tables with one run, from any thread. Its schema, code and models are loaded only once."""

    def __init__(self, run: StoredRun, log: RunLog | None = None) -> None:
        self.run, self.log = run, log or RunLog()
        self._models: dict[str, FittedModel] = {}

    def predict(self, source: Source, request: Request) -> Scored:
        """Score a table, and mark whom to act on."""
        name = self.run.model_name(request.model)
        settings, schema = self.run.settings(request.settings), self.run.schema
        accepted = Accepted.of(request.accept.names, settings.checks.accept)
        optional = [settings.data.weight] if settings.data.weight else []
        rows, notes = schema.read(source, settings.data, labelled=False, optional=optional)
        rows, weight_notes = with_blank_weights_filled(rows, settings)
        rows = with_roles(rows, schema, settings)

        of_run = self.run.serious_findings(accepted)
        in_scope = self._in_scope(rows)
        checked = rows if in_scope.all() or not in_scope.any() else rows.take(in_scope)
        of_export = accepted.applied_to(faulty_export(schema, checked))
        refuse_unaccepted(self.run.folder.name, of_run, of_export)

        marked = self._mark(name, rows, in_scope, request, settings.seed)
        drifted = with_score_drift(list(drift(schema, checked, "new rows")), marked.shift)
        notes = [*self.run_notes(name, accepted), *accepted_notes(of_export), *notes, *weight_notes]
        if rows.weights is not None:
            notes.append(f"The capacity and the drift check count each row by its {settings.data.weight}.")
        notes += [*(f"[{finding.code}] {finding.message}" for finding in drifted), *marked.notes]
        has_id = rows.ids is not None and schema.id in rows.ids
        if not has_id or (rows.ids is not None and rows.ids.duplicated().any()):
            marked.table.insert(0, "row", rows.position)
        if schema.id is not None and not has_id:
            notes.append(f"There is no {schema.id!r} column, so rows are numbered from 0.")
        findings = [asdict(finding) for finding in (*of_export, *accepted.applied_to(drifted), *of_run)]
        return Scored(with_ids(marked.table, rows.ids), notes, findings)

    def predict_one(
        self, row: Mapping[str, Any], model: str | None, accepted: Accepted
    ) -> tuple[dict[str, Any], list[str]]:
        """Score one row of raw values by the stored cutoff alone, and give the notes on it."""
        if not isinstance(row, Mapping | pd.Series):
            raise InputError(
                f"predict_one takes a dict of one row's values by column, but this is of type {type(row).__name__}. "
                "For a table, use predict."
            )
        name = self.run.model_name(model)
        refuse_unaccepted(self.run.folder.name, self.run.serious_findings(accepted))
        columns, notes = self.judge_each(pd.DataFrame([dict(row)]), name, self.run.schema)
        answer = {key: values.tolist()[0] for key, values in columns.items()}
        return answer, [*self.run_notes(name, accepted), *notes]

    def judge_each(self, table: pd.DataFrame, name: str, schema: Schema) -> tuple[dict[str, Any], list[str]]:
        """The columns of `predict_one` for each row of a table, which is not checked as a whole, and notes."""
        rules = self.run.rules(name)
        rows, notes = schema.read(table, self._settings.data, labelled=False)
        rows, rule = with_payoffs(rows, schema, self._settings), deciding_rule(rules)
        with self._using_the_code():
            scores, points = self._score(name, rows)
        columns = {"1_prob": scores}
        if rule.ranks_by == EXPECTED_GAIN:
            columns[EXPECTED_GAIN] = rule.ranking(scores, rows.payoffs)
        act = rule.act_alone(scores, rows.payoffs) & ~describes_nobody(rows, schema)
        return {**columns, "predicted_label": self._labels(rules, scores), "act": act.astype(int), **points}, notes

    def explain(
        self, source: Source, *, model: str | None, settings: Mapping[str, Any]
    ) -> tuple[pd.DataFrame, list[str]]:
        """Each column's effect on each row's score, and notes. The arguments are those of `Result.explain`."""
        self.run.refuse_an_experiment("explain", NO_REASONS)
        name, resolved = self.run.model_name(model), self.run.settings(settings)
        with self._using_the_code():
            explainer = self._explainer(name)
            rows, notes = self.run.schema.read(source, resolved.data, labelled=False)
            return explainer.explain(rows.values), [*self.run_notes(name, Accepted()), *notes]

    @cached_property
    def _settings(self) -> Settings:
        return self.run.settings()

    def run_notes(self, name: str, accepted: Accepted) -> list[str]:
        """The run's own alarm, which whoever acts on its scores must see too, what was accepted, and any upgrade."""
        run, notes = self.run, []
        if doubts := run.doubts(accepted):
            notes.append(f"{' '.join(doubts)} Do not rely on the run {run.folder.name} or its model {name} yet.")
        return [*notes, *accepted_notes(run.serious_findings(accepted)), *run.upgrade_notes(name)]

    def _in_scope(self, rows: Sample) -> Array:
        """Which rows the run's models can speak for."""
        return np.ones(len(rows), dtype=bool)

    def _mark(self, name: str, rows: Sample, in_scope: Array, request: Request, seed: int) -> Marked:
        with self._using_the_code():
            scores, points = self._score(name, rows)
        rules, schema, profile = self.run.rules(name), self.run.schema, self.run.score_profile(name)
        rule = deciding_rule(rules)
        act, notes = _choose(rule, scores, rows, ~describes_nobody(rows, schema), request)
        table = self._table(rules, scores, rows, act).assign(**points)
        if share := control_share(request.control):
            table, note = hold_back(table, rule.chances(scores), rows, schema, share, seed)
            notes.append(f"{note} Keep this file for `omnibus evaluate --actions`, or `train --actions`.")
        if request.reasons is not None:
            with self._using_the_code():
                acted, raising = table["act"].to_numpy() == 1, rule.rises_with_the_score(rows)
                table = table.join(self._explainer(name).reasons(rows, acted, request.reasons, raising))
        return Marked(table, notes, score_drift(profile, scores, rows.sampling) if profile else "")

    @contextmanager
    def _using_the_code(self) -> Iterator[None]:
        with _USING_A_RUN, self.run.code.importable():
            yield

    def _score(self, name: str, rows: Sample) -> tuple[Array, dict[str, Array]]:
        """The rows' scores and, from a scorecard, the column of their points."""
        model = self._model(name)
        scores = score_rows(self.run, model, rows)
        if scorecard := scorecard_of(model.estimator):
            return scores, {POINTS: scorecard.total_points(self.run.make_features(rows.values))}
        return scores, {}

    def _explainer(self, name: str) -> Explainer:
        background = Background.read(self.run.folder, self.run.make_features.columns)
        return Explainer(self._model(name), self.run.make_features, background, self.log)

    def _model(self, name: str) -> FittedModel:
        if name not in self._models:
            self._models[name] = self.run.load_model(name)
        return self._models[name]

    def _table(self, rules: Mapping[str, Rule], scores: Array, rows: Sample, act: Array) -> pd.DataFrame:
        rule = deciding_rule(rules)
        ranking = rule.ranking(scores, rows.payoffs)
        columns = {"1_prob": scores, EXPECTED_GAIN: ranking} if rule.ranks_by == EXPECTED_GAIN else {"1_prob": scores}
        columns["rank"] = rankdata(-ranking, method="min").astype(int)
        return pd.DataFrame({**columns, "predicted_label": self._labels(rules, scores), "act": act.astype(np.int8)})

    def _labels(self, rules: Mapping[str, Rule], scores: Array) -> Any:
        labels = self.run.schema.labels
        return labelled_as(rules[FIXED].wants(scores, None).astype(np.int8), [labels.negative, labels.positive])


def score_to_file(
    predictor: Predictor, source: Source, output: Path, request: Request, why_this_run: str = ""
) -> Scored:
    """Score a table into a file, and show the notes. `why_this_run` is given if the user named none."""
    run, log = predictor.run, predictor.log
    check_output(output, source, run.folder, [*run.schema.id_columns, *run.schema.split_keys])
    with log.catching_warnings():
        scored = predictor.predict(source, request)
    write_scores(scored.table, output)
    scored = replace(scored, notes=[*scored.notes, *log.warnings])
    for note in scored.notes:
        log.say(note, "yellow")
    origin = ", ".join(filter(None, [run.folder.name, why_this_run]))
    log.say(
        f"Scored {len(scored.table):,} rows with {run.model_name(request.model)} from {origin}, "
        f"and marked {int(scored.table['act'].to_numpy().sum()):,} to act on: {output}"
    )
    return scored


def with_score_drift(findings: list[Finding], shift: str) -> list[Finding]:
    """One finding, if the columns or the scores have drifted."""
    if not shift:
        return findings
    if findings:
        return [replace(finding, evidence=f"{finding.evidence} {shift}") for finding in findings]
    return [Finding("drift", shift, "Once their outcomes are known, check the run with evaluate --run.")]


def _choose(rule: Rule, scores: Array, rows: Sample, eligible: Array, request: Request) -> tuple[Array, list[str]]:
    """Whom to act on among the `eligible` rows, and notes on any who were passed over."""
    ranking = rule.ranking(scores, rows.payoffs)
    if request.each:
        return rule.act_alone(scores, rows.payoffs) & eligible, []
    if request.top is not None:
        act = keep_top(eligible, ranking, request.top)
        return act, list(_top_notes(request.top, rule.chances(scores), rows, act, eligible))
    act = rule.within_capacity(rule.wants(scores, rows.payoffs) & eligible, scores, rows)
    act = keep_top(act, ranking, rule.max_rows or len(rows))
    return act, list(_capacity_notes(rule, scores, rows, act, eligible))


def describes_nobody(rows: Sample, schema: Schema) -> Array:
    """Empty lines of a table, which are kept so that the output can be joined to it, but are never acted on."""
    if len(schema.headers) == 1 and rows.ids is None:
        # In a table of one column, an empty line is a row whose value is missing.
        return np.zeros(len(rows), dtype=bool)
    blank = schema.are_blank(rows.values)
    if rows.ids is not None and blank.any():
        blank &= (rows.ids.isna() | (rows.ids.astype(str) == "")).all(axis=1)
    return np.asarray(blank)


def with_blank_weights_filled(rows: Sample, settings: Settings) -> tuple[Sample, list[str]]:
    """A score needs no weight, and rows to score seldom have one, though an export may still have their column."""
    name = settings.data.weight and match_column(settings.data.weight, rows.values.columns)
    if not name or not rows.values[name].hasnans:
        return rows, []
    weights = rows.values[name]
    if weights.isna().all():
        return replace(rows, values=rows.values.drop(columns=name)), []
    note = f"{name}: {weights.isna().sum():,} blank weights count as the median, {weights.median():,.6g}."
    return replace(rows, values=rows.values.fillna({name: weights.median()})), [note]


def _capacity_notes(rule: Rule, scores: Array, rows: Sample, act: Array, eligible: Array) -> Iterator[str]:
    if rule.capacity is None:
        return
    capacity = percent(rule.capacity)
    most = min(int(rule.capacity * len(rows)), rule.max_rows or len(rows), eligible.sum())
    limit = f"the capacity of {capacity} of these rows" + (f", and at most {rule.max_rows:,}" if rule.max_rows else "")
    if room(rule.capacity, len(rows)) < 1 and not act.any():
        yield (
            f"No row is marked, since the capacity of {capacity} of {counted(len(rows), 'row')} is less than one. "
            f"{ONE_AT_A_TIME}"
        )
    elif not rule.fills_capacity:
        if over := int((rule.wants(scores, rows.payoffs) & eligible).sum() - act.sum()):
            yield f"{over:,} more rows reach the cutoff, but not within {limit}."
    elif rows.weights is None and act.sum() < most:
        yield f"Only {act.sum():,} rows are marked, since the next ones are tied and would pass {limit}."
    elif not act.any():
        yield f"No row is marked, since not even one fits in {limit}. {ONE_AT_A_TIME}"


def _top_notes(top: int, chances: Array, rows: Sample, act: Array, eligible: Array) -> Iterator[str]:
    if act.sum() < min(top, eligible.sum()):
        yield f"Only {act.sum():,} rows are marked, since the next ones are tied and would pass {top:,}."
    if rows.payoffs and (losing := int((rows.payoffs.gain_from_acting(chances)[act] < 0).sum())):
        yield f"At the run's payoffs, {losing:,} of the marked rows are expected to lose money."


def labelled_as(predicted: Array, labels: list[str]) -> Any:
    """Whole numbers and booleans keep their type, so that they compare equal to the table's own labels."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", label) for label in labels):
        return np.array([int(label) for label in labels])[predicted]
    if set(labels) == {"True", "False"}:
        return np.array([label == "True" for label in labels])[predicted]
    return pd.Categorical.from_codes(predicted, labels)
