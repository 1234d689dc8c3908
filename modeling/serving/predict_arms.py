"""Score new rows with a stored experiment: give each its arm, and what that is expected to gain."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from ..dataset.earlier_split import row_names
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..decision.rules import EXPECTED_GAIN, keep_top, room
from ..errors import InputError
from ..execution.log import RunLog
from ..experiments.learners import RISK
from ..experiments.rules import BY_VALUE, EVERYBODY, NOBODY, RANDOM, TARGETED, ArmRule
from ..experiments.stakes import Stakes
from ..phrases import counted, percent
from ..stats.arrays import Array
from ..store.experiment import SCOPE_FOLDER
from ..store.stored_run import StoredRun, score_rows
from ..training.fitted import FittedModel
from .control_group import control_share, hold_back
from .predict import NO_REASONS, Marked, Predictor, Request, describes_nobody, labelled_as

BLANKET_POLICIES = {EVERYBODY: "all", RANDOM: "a random pick", BY_VALUE: "by value alone", NOBODY: "nobody"}


def predictor_for(run: StoredRun, log: RunLog | None = None) -> Predictor:
    return ArmPredictor(run, log) if run.is_experiment else Predictor(run, log)


class ArmPredictor(Predictor):
    """The recommended learner follows the run's decision. Any other targets by its own expected gains."""

    def judge_each(self, table: pd.DataFrame, name: str, schema: Schema) -> tuple[dict[str, Any], list[str]]:
        rows, notes = schema.read(table, self._settings.data, labelled=False)
        marked = self._mark(name, rows, self._in_scope(rows), Request(each=True), self._settings.seed)
        return dict(marked.table.drop(columns="rank").items()), [*notes, *marked.notes]

    @cached_property
    def _about(self) -> dict[str, Any]:
        return dict(self.run.summary["experiment"])

    @cached_property
    def _scope(self) -> FittedModel:
        return FittedModel(
            name="The model of who was drawn", estimator=self.run.load_saved(self.run.folder / SCOPE_FOLDER)
        )

    def _in_scope(self, rows: Sample) -> Array:
        if not self._about["is_list"]:
            return super()._in_scope(rows)
        with self._using_the_code():
            return np.asarray(score_rows(self.run, self._scope, rows)[:, 0] >= 0)

    def _risk(self, rows: Sample) -> Array:
        """Each row's chance if left alone, which is the one part of the baseline of that name."""
        return score_rows(self.run, FittedModel(name=RISK, estimator=self._model(RISK).estimator["parts"][0]), rows)

    def _mark(self, name: str, rows: Sample, in_scope: Array, request: Request, seed: int) -> Marked:
        if request.reasons is not None:
            self.run.refuse_an_experiment("--reasons", NO_REASONS)
        schema, stakes = self.run.schema, Stakes(**self._about["stakes"])
        share = control_share(request.control)
        with self._using_the_code():
            effects = score_rows(self.run, self._model(name), rows)
            risk = self._risk(rows) if stakes.amounts or share else np.zeros(len(rows))
        rule = ArmRule(**self.run.models[name]["rule"]) if request.top is None else ArmRule(TARGETED)
        worth, eligible = stakes.worth(rows), in_scope & ~describes_nobody(rows, schema)
        arms, ranking, wanted = rule.choose(effects, worth, risk, stakes)
        if rule.capacity and self._about["coverage"] is None:
            # The run knew of no other rows, so its capacity is a share of those that it speaks for.
            rule = replace(rule, capacity=rule.capacity * rows.sampling.mean(in_scope))
        act = _choose(rule, ranking, wanted & eligible, eligible, rows, schema, request, seed)
        of_own_arm = np.arange(len(rows)), arms
        effect = np.where(in_scope, effects[of_own_arm], np.nan)
        gain = np.where(in_scope, stakes.gains(effects, worth, risk)[of_own_arm], np.nan)
        table = pd.DataFrame({"effect": effect})
        if stakes.has_money:
            table[EXPECTED_GAIN] = gain
        table["rank"] = rankdata(-np.nan_to_num(gain, nan=-np.inf), method="min").astype(int)
        table["act"] = act.astype(np.int8)
        notes = list(_notes(rule, request, gain, act, wanted & eligible, in_scope))
        if share:
            table, note = hold_back(table, risk, rows, schema, share, seed)
            notes.append(f"{note} Keep this file for `omnibus train --actions`.")
        # A row that is not acted on has the control's label, so that the column alone says what to do.
        given = labelled_as(np.where(table["act"] == 1, arms + 1, 0), stakes.arms)
        table.insert(list(table).index("rank"), "arm", given)
        return Marked(table, notes)


def _choose(
    rule: ArmRule,
    ranking: Array,
    wanted: Array,
    eligible: Array,
    rows: Sample,
    schema: Schema,
    request: Request,
    seed: int,
) -> Array:
    if request.each and rule.policy == RANDOM:
        raise InputError(
            f"This run's decision is a random pick of {percent(rule.capacity)} of the rows, which no row can make by "
            "itself. Score them as one table, without --each."
        )
    if request.each:
        return wanted if rule.arm is not None else np.asarray(wanted & (ranking > rule.each_cutoff))
    # Ties are broken by lot, as they were when the policy was measured. A row draws the same lot in any order.
    lots = pd.util.hash_array(row_names(rows, schema) ^ pd.util.hash_array(np.array([seed])))
    places = np.lexsort((lots, ranking)).argsort()
    if request.top is not None:
        return keep_top(eligible, places, request.top)
    act = keep_top(wanted, places, room(rule.capacity, rows.sampling.total), rows.weights)
    return keep_top(act, places, rule.max_rows or len(rows))


def _notes(rule: ArmRule, request: Request, gain: Array, act: Array, wanted: Array, in_scope: Array) -> Iterator[str]:
    if others := int((~in_scope).sum()):
        yield (
            f"This run speaks only for rows like those that the last list chose. So {counted(others, 'row')} of these "
            f"{len(act):,} get no effect, and are not marked."
        )
    if request.top is not None:
        if losing := int((gain[act] < 0).sum()):
            yield f"Acting is expected to lose on {losing:,} of the marked rows."
    elif rule.policy != TARGETED:
        yield (
            f"The test showed no gain from targeting, so of the rows that it speaks for, the run marks "
            f"{BLANKET_POLICIES[rule.policy]}. To go by the rank all the same, pass --top N."
        )
    elif over := int((wanted & ~act).sum()):
        yield f"Acting would also gain on {counted(over, 'more row')}, but not within the capacity."
