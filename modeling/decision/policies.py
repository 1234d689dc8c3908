"""What acting on a model's scores achieves on the test rows, beside the alternatives."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..dataset.payoffs import Payoffs
from ..dataset.sample import Sample
from ..phrases import percent
from ..stats.arrays import Array
from ..stats.bootstrap import Bootstrap
from ..stats.counts import Counts
from .rules import FIXED, Actions, Rule, first_left_out, room

CHOSEN, NOBODY, EVERYBODY = "chosen", "nobody", "everybody"


@dataclass(frozen=True)
class Policy:
    """One way of choosing whom to act on, judged on the test rows. Money is per row of the whole set.

    Attributes:
        count, positives: The weight that it acts on, and the positives among that.
        reached: Its share of all positives.
        advantage: The chosen policy's profit less this one's, on the same resamples.
        baseline: The baseline model whose flagged rows it acts on.
    """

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
    advantage: float | None = None
    advantage_low: float | None = None
    advantage_high: float | None = None
    over_capacity: bool = False
    baseline: str | None = None


@dataclass(frozen=True)
class Decision:
    """A model's deciding rule, what it achieves, and what the alternatives do."""

    model: str
    rule: Rule
    cross_fitted: bool
    chosen: Policy
    alternatives: list[Policy]

    @property
    def policies(self) -> list[Policy]:
        return [self.chosen, *self.alternatives]

    def alternative(self, name: str) -> Policy | None:
        return next((policy for policy in self.alternatives if policy.name == name), None)


@dataclass(frozen=True)
class _Option:
    """A policy before it is judged. `acted` is a fraction for a row that is picked at random from a tie."""

    name: str
    label: str
    acted: Array
    note: str = ""
    over_capacity: bool = False
    baseline: str | None = None


def decide(model: Actions, baselines: Sequence[Actions], rows: Sample, bootstrap: Bootstrap) -> Decision:
    """Judge the model's deciding rule on the test rows, beside nobody, everybody, the fixed cutoff and baselines."""
    options = [_Option(CHOSEN, "The decision", model.acted), *_alternatives(model, baselines, rows)]
    policies = [_counted(option, rows) for option in options]
    if rows.payoffs:
        policies = _with_money(policies, options, rows.actual, rows.payoffs, bootstrap)
    chosen, *alternatives = policies
    return Decision(model.name, model.decision_rule, model.cross_fitted, chosen, alternatives)


def _alternatives(model: Actions, baselines: Sequence[Actions], rows: Sample) -> Iterator[_Option]:
    capacity = model.decision_rule.capacity
    over = capacity is not None and capacity < 1
    yield _Option(NOBODY, "Nobody", np.zeros(len(rows), dtype=bool))
    yield _Option(EVERYBODY, "Everybody", np.ones(len(rows), dtype=bool), "over capacity" if over else "", over)
    if FIXED in model.acts:
        fixed = _Option(FIXED, f"Scores of {model.rules[FIXED].cutoff:g} or more", model.acts[FIXED])
        yield _cut_to_capacity(fixed, model.scores, rows, capacity)
    for other in baselines:
        if other.name != model.name and other.scores.min() < other.scores.max():
            # For a rule of thumb these are the rows that it flags.
            flagged = other.scores > rows.sampling.mean(other.scores)
            option = _Option(f"by {other.name}", f"By {other.name}", flagged, baseline=other.name)
            yield _cut_to_capacity(option, other.scores, rows, capacity)


def _cut_to_capacity(option: _Option, ranking: Array, rows: Sample, capacity: float | None) -> _Option:
    """A tie at the edge counts as a random pick from it, on average.

    Dropping the tie whole would leave a rule of thumb with nobody, and flatter the model.
    """
    sampling = rows.sampling
    most = room(capacity, sampling.total)
    edge = first_left_out(option.acted, ranking, most, rows.weights)
    if edge is None:
        return option
    above, tied = ranking > edge, ranking == edge
    acted = above + tied * (math.floor(most) - sampling.sum(above)) / sampling.sum(tied)
    return replace(option, acted=acted, note=f"flags {percent(sampling.mean(option.acted))}, cut to capacity")


def _counted(option: _Option, rows: Sample) -> Policy:
    counts = Counts.of(rows.actual, option.acted, rows.weights)
    return Policy(
        name=option.name,
        label=option.label,
        share=float(counts.share()),
        count=round(float(counts.acted), 6),
        positives=round(float(counts.tp), 6),
        reached=float(counts.recall()),
        lift=float(counts.lift()),
        note=option.note,
        over_capacity=option.over_capacity,
        baseline=option.baseline,
    )


def _with_money(
    policies: Sequence[Policy], options: Sequence[_Option], actual: Array, payoffs: Payoffs, bootstrap: Bootstrap
) -> list[Policy]:
    earned = {option.name: payoffs.earned(actual, option.acted) for option in options}
    profit = {name: bootstrap.sampling.mean(amounts) for name, amounts in earned.items()}
    resampled = dict(zip(earned, bootstrap.means(np.array(list(earned.values()))).T, strict=True))
    priced = []
    for policy in policies:
        own = resampled[policy.name]
        low, high = bootstrap.interval(own)
        ahead_low, ahead_high = bootstrap.interval(resampled[CHOSEN] - own)
        priced.append(
            replace(
                policy,
                profit=profit[policy.name],
                low=float(low),
                high=float(high),
                standard_error=bootstrap.standard_error(own),
                advantage=profit[CHOSEN] - profit[policy.name],
                advantage_low=float(ahead_low),
                advantage_high=float(ahead_high),
            )
        )
    return priced
