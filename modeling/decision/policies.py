"""What acting on a model's scores achieves on the test rows, beside the alternatives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..dataset.sample import Payoffs, Sample
from ..phrases import percent
from ..project.settings import DecisionSettings
from ..stats.arrays import Array
from ..stats.bootstrap import Bootstrap
from ..stats.sampling import Sampling
from ..stats.thresholds import Counts
from .rules import FIXED, YOUDEN, Rule, ScoresAndRules, first_left_out, room

CHOSEN, NOBODY, EVERYBODY, TIE = "chosen", "nobody", "everybody", "tie"
MONEY_COLUMNS = ["profit", "low", "high", "standard_error", "advantage", "advantage_low", "advantage_high"]
FEWEST_ACTED_ROWS = 10
# A tie is worth naming if it leaves this share of the capacity unused.
UNUSED_CAPACITY = 0.05
TOP_SHARES = (0.1, 0.2, 0.5)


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
    """A model's deciding rule, what it achieves, and what the alternatives do.

    Attributes:
        acted_rows: How many test rows it acts on, whatever their weights.
        clear_lift: Whether those hold more positives than a random pick would, beyond noise.
        tied_share: The share of rows in a tie for which the capacity has no room.
        break_even: The chance above which acting pays, if there is one for all rows.
        states_precision: Whether `decision.min_precision` or `min_recall` bounds it.
        capacity_cutoff: The lowest ranking that it acts on, if the capacity runs out above the rule's own cutoff.
        reach: Where no setting says how many to act on, the share of the positives in each of some top shares.
    """

    model: str
    rule: Rule
    cross_fitted: bool
    chosen: Policy
    alternatives: list[Policy]
    acted_rows: int
    clear_lift: bool
    tied_share: float = 0.0
    break_even: float | None = None
    states_precision: bool = False
    capacity_cutoff: float | None = None
    reach: dict[float, float] = field(default_factory=dict)

    @property
    def policies(self) -> list[Policy]:
        return [self.chosen, *self.alternatives]

    @property
    def nobody(self) -> Policy:
        return next(policy for policy in self.alternatives if policy.name == NOBODY)

    @property
    def tie(self) -> Policy | None:
        """The decision, with its unused capacity filled at random from the tie that did not fit."""
        return next((policy for policy in self.alternatives if policy.name == TIE), None)

    @property
    def acts_on_enough(self) -> bool:
        """Whether it acts on enough test rows for them to show what it achieves."""
        return self.acted_rows >= FEWEST_ACTED_ROWS

    @property
    def clearly_pays(self) -> bool:
        return (self.nobody.advantage_low or 0) > 0

    def without_money(self) -> "Decision":
        no_money: dict[str, Any] = dict.fromkeys(MONEY_COLUMNS)
        chosen, *alternatives = (replace(policy, **no_money) for policy in self.policies)
        return replace(self, chosen=chosen, alternatives=alternatives)


@dataclass(frozen=True)
class _Option:
    """A policy before it is judged. `acted` is a fraction for a row that is picked at random from a tie."""

    name: str
    label: str
    acted: Array
    note: str = ""
    over_capacity: bool = False
    baseline: str | None = None


def decide(
    model: ScoresAndRules,
    baselines: Sequence[ScoresAndRules],
    rows: Sample,
    bootstrap: Bootstrap,
    settings: DecisionSettings,
) -> Decision:
    """Judge the model's deciding rule on the test rows, beside nobody, everybody, the fixed cutoff and baselines."""
    options = [_Option(CHOSEN, "The decision", model.acted), *_alternatives(model, baselines, rows)]
    tie = _filled_from_tie(model, rows)
    if tie:
        options.append(tie)
    policies = [_counted(option, rows) for option in options]
    if rows.payoffs:
        policies = _with_money(policies, options, rows.actual, rows.payoffs, bootstrap)
    chosen, *alternatives = policies
    clear_lift = _has_clear_lift(model.acted, rows.actual, bootstrap.sampling)
    return Decision(
        model=model.name,
        rule=model.decision_rule,
        cross_fitted=model.cross_fitted,
        chosen=chosen,
        alternatives=alternatives,
        acted_rows=int(model.acted.sum()),
        clear_lift=clear_lift,
        tied_share=rows.sampling.mean((tie.acted > 0) & (tie.acted < 1)) if tie else 0.0,
        break_even=rows.payoffs.break_even if rows.payoffs else None,
        states_precision=bool(settings.min_precision or settings.min_recall),
        capacity_cutoff=model.capacity_cutoff(model.decision_rule, rows),
        reach=_reach(model.scores, rows) if model.decision_rule.name == YOUDEN and clear_lift else {},
    )


def _reach(scores: Array, rows: Sample) -> dict[float, float]:
    everybody = _Option(EVERYBODY, "", np.ones(len(rows), dtype=bool))
    return {share: _counted(_cut_to_capacity(everybody, scores, rows, share), rows).reached for share in TOP_SHARES}


def _has_clear_lift(acted: Array, actual: Array, sampling: Sampling) -> bool:
    """Whether acting and being positive go together: their covariance's interval lies above 0."""
    products = (acted - sampling.mean(acted)) * (actual - sampling.mean(actual))
    return sampling.estimate(sampling.mean(products), sampling.error_of_mean(products)).low > 0


def _filled_from_tie(model: ScoresAndRules, rows: Sample) -> _Option | None:
    rule, sampling = model.decision_rule, rows.sampling
    if rule.capacity is None or sampling.mean(model.acted) > (1 - UNUSED_CAPACITY) * rule.capacity:
        return None
    wanted = _Option(TIE, "With a random pick from the tie", rule.wants(model.scores, rows.payoffs))
    filled = _cut_to_capacity(wanted, rule.ranking(model.scores, rows.payoffs), rows, rule.capacity)
    # One row that is only too heavy, or a capacity of a few rows, is no tie.
    return replace(filled, note="") if ((filled.acted > 0) & (filled.acted < 1)).sum() > 1 else None


def _alternatives(model: ScoresAndRules, baselines: Sequence[ScoresAndRules], rows: Sample) -> Iterator[_Option]:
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
    spare = max((capacity or 1) * sampling.total - sampling.sum(above), 0)
    acted = above + tied * spare / sampling.sum(tied)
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
