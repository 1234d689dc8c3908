"""What a campaign's measured effect was worth, by `decision.outcome_value` and `decision.action_cost`."""

import math
from dataclasses import dataclass

import numpy as np

from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..errors import InputError
from ..experiments.arms import WITHOUT_AMOUNT
from ..experiments.stakes import sounds_unwanted, sounds_wanted
from ..findings import Accepted, Finding
from ..phrases import Words, number
from ..project.settings import Settings
from ..stats.arrays import Array
from ..stats.effect import Effect
from .batch import value_column


@dataclass(frozen=True)
class Range:
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, value: float, *ends: float) -> "Range":
        return cls(value, min(ends), max(ends))


@dataclass(frozen=True)
class Money:
    """Totals over the rows that were acted on.

    Attributes:
        outcomes: The positive outcomes that acting added. Below 0, it prevented them.
        cost_of_each: The cost over that number, if acting clearly moved it the wanted way.
    """

    outcomes: Range
    cost: float
    cost_of_each: Range | None
    profit: Range

    def in_words(self, words: Words) -> str:
        outcomes, each, profit, amount = self.outcomes, self.cost_of_each, self.profit, words.total
        sign, way = (1, "more") if outcomes.value > 0 else (-1, "fewer")
        least, most = (number(round(end), 0) for end in sorted([sign * outcomes.low, sign * outcomes.high]))
        text = f"That is {abs(outcomes.value):,.0f} {way} {words.positives} ({least} to {most})"
        if each:
            text += (
                f", at a cost of {words.money(each.value)} each ({words.money(each.low)} to {words.money(each.high)})"
            )
        costs = (
            f"After costs of {words.money(self.cost, 0 if self.cost >= 100 else None)}"
            if self.cost
            else "With no decision.action_cost"
        )
        text += f". {costs}, the profit is {amount(profit.value)} ({amount(profit.low)} to {amount(profit.high)})"
        return f"{text}, which is not clearly a gain or a loss." if profit.low <= 0 <= profit.high else f"{text}."


def is_wanted(chosen: Sample, schema: Schema, settings: Settings) -> bool | None:
    """Whether more of the outcome is better: by its value, or else the payoffs, or else its name. None if none says."""
    if settings.decision.outcome_value:
        return bool(_worth(chosen, schema, settings)[chosen.actual == 1].sum() >= 0)
    positives = settings.words.positives or ""
    if payoffs := chosen.payoffs:
        left_alone = np.mean(payoffs.false_negative - payoffs.true_negative)
        # A missed sale is often written as a loss too, so a name that sounds wanted goes first.
        if left_alone and not sounds_wanted(schema.labels, positives):
            return bool(left_alone > 0)
    if sounds_unwanted(schema.labels, positives):
        return False
    return sounds_wanted(schema.labels, positives) or None


def measure_money(chosen: Sample, treated: Array, effect: Effect, schema: Schema, settings: Settings) -> Money | None:
    """profit = rows acted on × (what their outcomes brought on average − what the control's did − the cost)"""
    if (value := settings.decision.outcome_value) is None:
        return None
    earned, cost = chosen.actual * _worth(chosen, schema, settings), _cost(settings)
    is_accepted = Accepted.of(settings.checks.accept).covers(Finding("payoff_sign", "", ""))
    if earned.sum() > 0 and sounds_unwanted(schema.labels) and not is_accepted:
        raise InputError(
            f"decision.outcome_value is above 0, as if {schema.labels.target} = {schema.labels.positive} were wanted. "
            "If it is a loss, write it with a minus sign. If it is wanted, add payoff_sign to checks.accept."
        )
    acted, held = (chosen.sampling.within(np.flatnonzero(arm)) for arm in (treated, ~treated))
    effects = np.array([effect.effect, effect.low, effect.high])
    gains = value.plus * effects
    if value.column:
        gap = acted.mean(earned[treated]) - held.mean(earned[~treated])
        reach = math.hypot(
            acted.critical * acted.error_of_mean(earned[treated]), held.critical * held.error_of_mean(earned[~treated])
        )
        gains = np.array([gap, gap - reach, gap + reach])
    helps = effect.is_clear and effect.effect * earned.sum() > 0
    return Money(
        outcomes=Range.of(*(acted.total * effects)),
        cost=acted.total * cost,
        cost_of_each=Range.of(*(cost / np.abs(effects))) if helps and cost else None,
        profit=Range.of(*(acted.total * (gains - cost))),
    )


def _worth(chosen: Sample, schema: Schema, settings: Settings) -> Array:
    """What a positive outcome is worth in each row. A gap is the median or, where only an outcome has an amount, 0."""
    value, name = settings.decision.outcome_value, value_column(schema, settings)
    assert value is not None
    if value.column is None:
        return np.full(len(chosen), value.plus)
    if name not in chosen.values or chosen.values[name].dtype == "category":
        raise InputError(f"decision.outcome_value needs a column of numbers called {value.column!r}. Add it.")
    amounts = chosen.values[name]
    comes_with_outcome = (amounts[chosen.actual == 0].fillna(0) == 0).mean() >= WITHOUT_AMOUNT
    return np.asarray(value.plus + value.times * amounts.fillna(0 if comes_with_outcome else amounts.median()))


def _cost(settings: Settings) -> float:
    cost = settings.decision.action_cost
    if isinstance(cost, dict) and len(cost) > 1:
        raise InputError("This list has one action, but decision.action_cost has costs for several. Give one number.")
    return next(iter(cost.values())) if isinstance(cost, dict) else cost or 0.0
