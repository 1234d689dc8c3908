"""What it costs to choose another model than the recommended one, on the same test rows and resamples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..diagnostics.common.running import ModelEvaluation
from ..phrases import Words, metric_title, number
from ..stats.arrays import Array
from ..stats.bootstrap import Bootstrap


@dataclass(frozen=True)
class Loss:
    """How much is given up, with its 95% interval. Below 0 it is a gain."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, value: float, resampled: Array, bootstrap: Bootstrap) -> "Loss":
        return cls(value, *map(float, bootstrap.interval(resampled)))

    def in_words(self, say: Callable[[float], str], worse: str, better: str) -> str:
        def amount(value: float) -> str:
            return f"{say(abs(value))} {worse if value >= 0 else better}"

        if math.isnan(self.low):
            return f"{amount(self.value)} (the rows are too few for an interval)"
        ends = (self.low, self.high) if self.value >= 0 else (self.high, self.low)
        first = say(abs(ends[0])) if self.low * self.high > 0 else amount(ends[0])
        return f"{amount(self.value)} (from {first} to {amount(ends[1])})"


@dataclass(frozen=True)
class Cost:
    """A model against the recommended one, in the `metric` and in money per row. Each acts by its own rule."""

    against: str
    metric: str
    score: Loss | None
    money: Loss | None
    text: str = ""


def costs_of_choosing(models: Sequence[ModelEvaluation], name_money: bool) -> dict[str, Cost]:
    """The cost of each model but the first, which is the recommended one, and the baselines."""
    best, *others = models
    others = [model for model in others if not model.case.baseline]
    case, metric = best.case, best.case.setup.primary
    money: dict[str, Loss] = {}
    if case.payoffs and others:
        earned = case.payoffs.earned(case.actual, case.acted)
        forgone = np.array([earned - case.payoffs.earned(case.actual, model.case.acted) for model in others])
        for model, own, resampled in zip(others, forgone, case.bootstrap.means(forgone).T, strict=True):
            money[model.name] = Loss.of(case.sampling.mean(own), resampled, case.bootstrap)
    costs = {}
    for model in others:
        ahead, behind = best.measured.get(metric.name), model.measured.get(metric.name)
        score = None
        if ahead and behind and not math.isnan(gap := metric.sign * (ahead.value - behind.value)):
            score = Loss.of(gap, metric.sign * (ahead.resampled - behind.resampled), case.bootstrap)
        cost = Cost(best.name, metric.name, score, money.get(model.name))
        costs[model.name] = replace(cost, text=_sentences(model.name, cost, case.words, name_money))
    return costs


def _sentences(name: str, cost: Cost, words: Words, name_money: bool) -> str:
    metric = metric_title(cost.metric)
    if cost.score is None:
        text = f"The {metric} of {name} cannot be set against that of {cost.against} on the test rows."
    else:
        worse = cost.score.in_words(lambda value: number(value, 4), "worse", "better")
        text = f"Against {cost.against}, the {metric} of {name} on the test rows is {worse}."
    if cost.money is None or not name_money:
        return text
    if cost.money == Loss(0, 0, 0):
        return f"{text} It earns the same."
    return f"{text} Per {words.row}, it earns {cost.money.in_words(words.money, 'less', 'more')}."
