"""Which model to use, and what acting on its scores achieves beside the alternatives."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..diagnostics._case import Case
from ..phrases import percent
from ..stats.arrays import Array
from ..stats.bootstrap import percentile_interval, standard_error
from ..stats.weighted import Counts
from .rules import FIXED, Rule, room

CHOSEN, NOBODY, EVERYBODY = "chosen", "nobody", "everybody"
OVER_CAPACITY = "over capacity"


@dataclass(frozen=True)
class Standing:
    """How one model fares against each other one in the paired test of `metric`, after Holm's correction."""

    metric: str
    beats: list[str]
    cannot_be_told_from: list[str]
    loses_to: list[str]


@dataclass(frozen=True)
class Policy:
    """One way of choosing whom to act on, judged on the test rows. Money is per row of the whole set."""

    name: str
    label: str
    share: float
    count: float
    positives: float
    reached: float
    lift: float
    note: str
    profit: float | None = None
    low: float | None = None
    high: float | None = None
    standard_error: float | None = None
    # The chosen policy's profit less this one's, on the same resamples.
    advantage: float | None = None
    advantage_low: float | None = None
    advantage_high: float | None = None


@dataclass(frozen=True)
class Decision:
    model: str
    rule: Rule
    cross_fitted: bool
    policies: list[Policy]

    def policy(self, name: str) -> Policy:
        return next(policy for policy in self.policies if policy.name == name)


def recommend(cv_scores: Mapping[str, float], baselines: Sequence[str]) -> str:
    """The best by cross-validation. A tie goes to a baseline, as the simpler."""
    return max(cv_scores, key=lambda name: (round(cv_scores[name], 12), name in baselines))


def standing(name: str, pairwise: pd.DataFrame | None, metric: str) -> Standing:
    result = Standing(metric, [], [], [])
    for pair in [] if pairwise is None else pairwise[pairwise["metric"] == metric].to_dict("records"):
        if name in (pair["model_a"], pair["model_b"]):
            other = pair["model_b"] if pair["model_a"] == name else pair["model_a"]
            {name: result.beats, other: result.loses_to}.get(pair["better"], result.cannot_be_told_from).append(other)
    return result


def decide(case: Case, baselines: Sequence[Case]) -> Decision:
    options = list(_options(case, baselines))
    policies = []
    for name, label, acted, note in options:
        counts = Counts.of(case.actual, acted)
        shares = [
            float(value) for value in (counts.share(), counts.tp + counts.fp, counts.tp, counts.recall(), counts.lift())
        ]
        share, count, positives, reached, lift = shares
        policies.append(Policy(name, label, share, round(count, 6), round(positives, 6), reached, lift, note))
    if case.payoffs:
        earned = np.array([case.payoffs.earned(case.actual, acted) for _, _, acted, _ in options])
        resampled = case.bootstrap.means(earned)
        profit = earned.mean(axis=1)
        low, high = percentile_interval(resampled)
        ahead_low, ahead_high = percentile_interval(resampled[:, :1] - resampled)
        policies = [
            replace(
                policy,
                profit=float(profit[at]),
                low=float(low[at]),
                high=float(high[at]),
                standard_error=standard_error(resampled[:, at]),
                advantage=float(profit[0] - profit[at]),
                advantage_low=float(ahead_low[at]),
                advantage_high=float(ahead_high[at]),
            )
            for at, policy in enumerate(policies)
        ]
    return Decision(case.name, case.decision_rule, case.cross_fitted, policies)


def _options(case: Case, baselines: Sequence[Case]) -> Iterator[tuple[str, str, Array, str]]:
    rows = len(case.actual)
    most = room(case.settings.decision.capacity, rows)
    yield CHOSEN, "The decision", case.acts[case.decision_rule.name], ""
    yield NOBODY, "Nobody", np.zeros(rows, dtype=bool), ""
    yield EVERYBODY, "Everybody", np.ones(rows, dtype=bool), OVER_CAPACITY if most < rows else ""
    if FIXED in case.acts:
        yield FIXED, f"Scores of {case.cutoff:g} or more", *_fitted_to(most, case.acts[FIXED], case.scores)
    for other in baselines:
        if other.name != case.name and other.scores.min() < other.scores.max():
            # For a rule of thumb these are the rows that it flags.
            flagged = other.scores > other.scores.mean()
            yield f"by {other.name}", f"By {other.name}", *_fitted_to(most, flagged, other.scores)


def _fitted_to(most: int, flagged: Array, scores: Array) -> tuple[Array, str]:
    """Cut an alternative down to capacity. A tie at the edge counts as a random pick from it, on average.

    Dropping the tie whole would leave a rule of thumb with nobody, and flatter the model.
    """
    if flagged.sum() <= most:
        return flagged, ""
    edge = np.sort(scores[flagged])[::-1][most]
    above, tied = scores > edge, scores == edge
    return above + tied * (most - above.sum()) / tied.sum(), f"flags {percent(float(flagged.mean()))}, cut to capacity"
