"""The evaluation case: all that a diagnostic may look at."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..decision.rules import DEFAULT_CUTOFF, FIXED, Payoffs, Rule, Tuning, choose_rules, cross_fit
from ..phrases import Words
from ..project.settings import Settings
from ..stats.arrays import Array, are_probabilities
from ..stats.bootstrap import Bootstrap
from ..stats.measure import CLASS, Measured, Metric, measure
from ..stats.thresholds import CURVE_STEPS, Thresholds
from ..stats.weighted import Counts, WeightedScores
from ..training.probes import Refits, Shuffles

NOT_PROBABILITIES = "the scores are not probabilities: some lie outside 0 to 1"
NO_ESTIMATOR = "it needs the fitted model, and only predictions were given"
PERCENT_CUTOFFS = np.arange(1, 100) / 100
MOST_CURVE_RESAMPLES = 1000


@dataclass(frozen=True, kw_only=True)
class Trial:
    """The test rows and the terms on which every model is judged."""

    actual: Array
    settings: Settings
    words: Words
    metrics: list[Metric]
    # The metric that models are compared by.
    primary: Metric
    bootstrap: Bootstrap
    position: Array
    ids: pd.Series | None = None
    payoffs: Payoffs | None = None
    segments: Mapping[str, pd.Categorical] = field(default_factory=dict)
    features: pd.DataFrame | None = None

    @property
    def cutoff(self) -> float:
        """What predicted_class means."""
        return DEFAULT_CUTOFF if self.settings.decision.cutoff is None else self.settings.decision.cutoff

    @property
    def rate(self) -> float:
        return float(self.actual.mean())


@dataclass(frozen=True)
class Curve:
    """The threshold table at up to about 1,000 steps, on the rows and (a row each) on their resamples."""

    steps: Array
    cutoff: Array
    counts: Counts
    resampled: Counts


@dataclass(frozen=True, kw_only=True)
class Case(Trial):
    """One model's scores on the test rows."""

    name: str
    scores: Array
    rules: dict[str, Rule]
    # Whom each rule acts on.
    acts: dict[str, Array]
    cross_fitted: bool
    tuning: Tuning | None = None
    colour: str = "#0072B2"
    baseline: bool = False
    estimator: Any = None
    # Each metric's mean over the cross-validation folds.
    cv_values: Mapping[str, float] = field(default_factory=dict)
    # The probes' results, or why there are none.
    refits: Refits | str = NO_ESTIMATOR
    shuffles: Shuffles | str = NO_ESTIMATOR

    @classmethod
    def of(
        cls,
        trial: Trial,
        name: str,
        scores: Array,
        tuning: Tuning | None = None,
        stored_rules: Mapping[str, Rule] | None = None,
        **more: Any,
    ) -> "Case":
        """Cutoffs are the stored ones, else chosen on `tuning`, else chosen here and judged by cross-fitting."""
        here = Tuning(trial.actual, scores, trial.payoffs)
        rules = dict(stored_rules or choose_rules(tuning or here, trial.settings.decision.capacity))
        cross_fitted = tuning is None and stored_rules is None
        if cross_fitted:
            acts = cross_fit(here, rules, trial.settings.seed, trial.bootstrap.groups)
        else:
            acts = {key: rule.act(scores, trial.payoffs) for key, rule in rules.items()}
        if are_probabilities(scores) or trial.settings.decision.cutoff is not None:
            rules = {FIXED: Rule(FIXED, trial.cutoff), **rules}
            acts[FIXED] = scores >= trial.cutoff
        shared = {item.name: getattr(trial, item.name) for item in fields(Trial)}
        return cls(
            **shared, name=name, scores=scores, rules=rules, acts=acts, cross_fitted=cross_fitted, tuning=tuning, **more
        )

    @cached_property
    def probabilities(self) -> bool:
        return are_probabilities(self.scores)

    @property
    def predicted(self) -> Array | None:
        """predicted_class, unless the scores are on a scale for which no cutoff was set."""
        return self.acts[FIXED].astype(np.int8) if FIXED in self.acts else None

    @property
    def decision_rule(self) -> Rule:
        """The profit rule, else the capacity rule, else Youden's."""
        return list(self.rules.values())[-1]

    @property
    def rule_in_words(self) -> str:
        """What a rule of thumb, or any estimator with `describe`, says of itself."""
        estimator = self.estimator.steps[-1][1] if hasattr(self.estimator, "steps") else self.estimator
        return str(estimator.describe()) if callable(getattr(estimator, "describe", None)) else ""

    def why_not(self, metric: Metric) -> str:
        """Why a metric does not apply to these scores, if it does not."""
        if metric.column == CLASS:
            return "" if FIXED in self.acts else f"{NOT_PROBABILITIES}, and decision.cutoff is not set"
        return "" if self.probabilities or metric.ranks_only else NOT_PROBABILITIES

    @property
    def usable_metrics(self) -> list[Metric]:
        return [metric for metric in self.metrics if not self.why_not(metric)]

    @cached_property
    def thresholds(self) -> Thresholds:
        return Thresholds.of(self.actual, self.scores)

    @cached_property
    def measured(self) -> dict[str, Measured]:
        return measure(self.usable_metrics, self.actual, self.scores, self.cutoff, self.bootstrap, self.thresholds)

    @cached_property
    def curve(self) -> Curve:
        table = self.thresholds
        cutoffs = [rule.cutoff for rule in self.rules.values() if rule.cutoff is not None]
        steps = np.unique(
            np.concatenate(
                [
                    table.thinned(CURVE_STEPS - len(PERCENT_CUTOFFS) - 10),
                    [table.separation.argmax(), table.separation.argmin()],
                    table.step_at(np.append(PERCENT_CUTOFFS, cutoffs)),
                ]
            )
        )
        weighted = WeightedScores(self.actual, self.scores, table)
        totals = self.curve_bootstrap.apply(lambda weights: np.stack(weighted.totals(weights, steps), axis=1))
        cutoff = np.where(steps == 0, np.nan, table.cutoff[steps])
        return Curve(steps, cutoff, _counts(table.tp[steps], table.fp[steps]), _counts(totals[:, 0], totals[:, 1]))

    @property
    def curve_bootstrap(self) -> Bootstrap:
        return replace(self.bootstrap, resamples=min(self.bootstrap.resamples, MOST_CURVE_RESAMPLES))


def _counts(tp: Array, fp: Array) -> Counts:
    return Counts(tp, fp, tp[..., -1:] - tp, fp[..., -1:] - fp)
