"""Every check, and whether it found something, passed, or did not apply to this run."""

from dataclasses import dataclass

import numpy as np

from ..checks.leakage import FEWEST_PURE_ROWS, FEWEST_ROWS
from ..checks.models import SEGMENT_ROWS
from ..diagnostics.common.case import Case
from ..phrases import joined
from ..study import Study

FOUND, ACCEPTED, PASSED, NOT_RUN = "found", "accepted", "passed", "not run"
LOOKS_FOR = {
    "harm": "A campaign that did harm, or lost money",
    "payoff_sign": "Payoffs that reward a mistake",
    "leakage": "A column that gives the outcome away",
    "too_good": "A model that is all but perfect",
    "late_outcomes": "Latest outcomes that are not in yet",
    "label_overlap": "Outcomes used before they could be known",
    "overlap": "Test rows that training has seen",
    "few_groups": "Too few groups in the test",
    "few_positives": "Too few of a class in the test",
    "random_arm": "A column that holds an experiment's arms",
    "sentinel": "Numbers that stand for unknown",
    "drift": "Columns that have moved since training",
    "no_skill": "No better than a baseline, or than chance",
    "outearned": "A simpler course that does better",
    "overfit": "Worse in the test than in cross-validation",
    "limits_unmet": "Limits that cannot all be met",
    "disparity": "Large gaps between protected groups",
    "unweighted": "A fit that ignores the weights",
    "miscalibrated": "Scores that are not true chances",
    "grid_edge": "A winner at the edge of its grid",
    "weak_segment": "A segment in which it ranks poorly",
}


@dataclass(frozen=True)
class Check:
    """One check's `status` for the data and the featured model. The `note` says why it did not run, or adds to that."""

    code: str
    looks_for: str
    status: str
    note: str


def checklist(study: Study) -> list[Check]:
    """The checks in the order in which findings are told. None counts as passed unless it could have failed."""
    obstacles, checks = _data_obstacles(study) | _model_obstacles(study), []
    for code in LOOKS_FOR:
        found = [finding for finding in study.findings if finding.code == code]
        others = list(dict.fromkeys(item.model for item in found if item.model and item.model != study.featured.name))
        reason = next((reason for holds, reason in obstacles[code] if holds), "")
        reason = study.info.kind.checks_not_made.get(code, reason)
        if own := [item for item in found if item.serious or item.model not in others]:
            status, reason = ACCEPTED if all(item.accepted for item in own) else FOUND, ""
        else:
            status = NOT_RUN if reason else PASSED
        note = "; ".join(filter(None, [reason, f"found for {joined(others)}" if others else ""]))
        checks.append(Check(code, LOOKS_FOR[code], status, note))
    return checks


# For each check, what may keep it from running: whether that holds, and how to say it.
Obstacles = dict[str, list[tuple[object, str]]]


def _data_obstacles(study: Study) -> Obstacles:
    setup = study.setup
    train, test, split = setup.holdout.train, setup.test, setup.settings.split
    untrained = (train is None, "there are no training rows in this run")
    is_panel = train is not None and train.times is not None and bool(split.group)
    rarer_rows = 0 if train is None else np.bincount(train.actual, minlength=2).min()
    has_numbers = any(test.values[name].dtype.kind in "fiu" for name in setup.columns if name in test.values)
    return {
        "harm": [(not study.follow_up.summary.get("campaign"), "no campaign with a control group is measured")],
        "late_outcomes": [(not split.time and "advice" not in study.follow_up.summary, "the split is not by time")],
        "payoff_sign": [(test.payoffs is None, "there are no payoffs")],
        "leakage": [untrained, (rarer_rows < FEWEST_ROWS, "a class has too few training rows")],
        "label_overlap": [
            untrained,
            (not split.time, "the split is not by time"),
            (split.gap is not None, "split.gap is set"),
            (not (study.info.data["id"] or split.group), "no id or group says whom a row is about"),
        ],
        "overlap": [untrained, (is_panel, "a panel's groups are meant to come again")],
        "few_groups": [(test.groups is None, "the rows are not in groups")],
        "few_positives": [(_found(study, "few_groups"), "too few groups were found first")],
        "random_arm": [untrained],
        "sentinel": [untrained, (not has_numbers, "no feature is a number")],
        "drift": [(setup.outer, "every row is both trained and tested on")],
    }


def _model_obstacles(study: Study) -> Obstacles:
    model, decision = study.featured, study.decision
    case, train = model.case, study.setup.holdout.train
    baseline = (case.baseline, f"{case.name} is a baseline")
    no_intervals = (case.sampling.shortage, case.sampling.shortage)
    search = case.model.search if case.model else None

    def lacks(diagnostic: str) -> tuple[object, str]:
        return model.table(diagnostic) is None, model.results[diagnostic].reason

    return {
        "too_good": [
            (_found(study, "leakage"), "leakage was found first"),
            (case.setup.test.rarer_count < FEWEST_PURE_ROWS, "a class has too few test rows"),
        ],
        "no_skill": [no_intervals],
        "outearned": [
            (case.payoffs is None, "there are no payoffs"),
            (decision.chosen.profit is None, "a campaign's check does without the payoffs"),
            (decision.states_precision, "the limits give up profit knowingly"),
            (decision.tie and not decision.chosen.count, "a tie leaves nobody chosen"),
            no_intervals,
        ],
        "overfit": [
            baseline,
            (case.tuning is None, "there is no cross-validation in this run"),
            (case.setup.primary.name not in model.measured, "its metric does not apply"),
            no_intervals,
        ],
        "limits_unmet": [(not decision.states_precision, "no least precision or recall is set")],
        "disparity": [lacks("fairness"), no_intervals],
        "unweighted": [(train is None or train.weights is None, "nothing was fitted on rows with weights")],
        "miscalibrated": [baseline, lacks("calibration"), no_intervals],
        "grid_edge": [
            baseline,
            (search is None or len(search.cv_results) < 3, "no grid of three or more was searched"),
        ],
        "weak_segment": [
            baseline,
            (not _has_segments_to_compare(model.guiding_case), "no column has two large enough segments"),
        ],
    }


def _found(study: Study, code: str) -> bool:
    return any(finding.code == code for finding in study.findings)


def _has_segments_to_compare(case: Case) -> bool:
    for levels in case.segments.values():
        known, size = levels.codes >= 0, len(levels.categories)
        by_class = [np.bincount(levels.codes[known & (case.actual == value)], minlength=size) for value in (0, 1)]
        if (np.minimum(*by_class) >= SEGMENT_ROWS).sum() > 1:
            return True
    return False
