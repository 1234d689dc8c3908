"""The case: one model's scores on the test rows, which is all that a diagnostic may look at."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...dataset.load import Holdout
from ...dataset.sample import Payoffs, Sample
from ...decision.rules import FIXED, Rule, ScoresAndRules, deciding_rule
from ...phrases import Words
from ...project.settings import Settings
from ...stats.arrays import Array, are_probabilities
from ...stats.bootstrap import Bootstrap
from ...stats.fast_metrics import RankedRows
from ...stats.measure import Measured, Metric
from ...stats.sampling import Sampling
from ...stats.thresholds import CURVE_STEPS, Counts, Thresholds
from ...training.fitted import FittedModel
from .drawing import MODEL_COLOURS
from .setup import EvaluationSetup

NO_ESTIMATOR = "it needs the fitted model, and only predictions were given"
PERCENT_CUTOFFS = np.arange(1, 100) / 100
MOST_CURVE_RESAMPLES = 1000


@dataclass(frozen=True)
class Curve:
    """The threshold table at up to about 1,000 steps, on the rows and (a row each) on their resamples."""

    steps: Array
    cutoff: Array
    counts: Counts
    resampled: Counts


@dataclass(frozen=True, kw_only=True)
class Case(ScoresAndRules):
    """One model's scores on the test rows, and whom its rules act on. `name`, `scores` and `rules` are inherited.

    A diagnostic's `compute` gets a light copy, with no typed values, ids or tuning rows. `plan_tasks` gets it whole.

    Attributes:
        model: The fitted model, or None for scores made elsewhere.
        tuning, tuning_scores: The training rows that the cutoffs were chosen on, and their out-of-fold scores.
        cv_values: Each metric's mean over the cross-validation folds.
        metrics: What `run_evaluation_metrics` gave for these scores, with the resamples.
    """

    setup: EvaluationSetup
    model: FittedModel | None = None
    tuning: Sample | None = None
    tuning_scores: Array | None = None
    cv_values: Mapping[str, float] = field(default_factory=dict)
    metrics: pd.DataFrame | None = None

    @property
    def actual(self) -> Array:
        return self.setup.test.actual

    @property
    def weights(self) -> Array | None:
        return self.setup.test.weights

    @property
    def features(self) -> pd.DataFrame | None:
        return self.setup.test.features

    @property
    def payoffs(self) -> Payoffs | None:
        return self.setup.test.payoffs

    @property
    def segments(self) -> Mapping[str, pd.Categorical]:
        return self.setup.segments

    @property
    def settings(self) -> Settings:
        return self.setup.settings

    @property
    def words(self) -> Words:
        return self.setup.words

    @property
    def bootstrap(self) -> Bootstrap:
        return self.setup.bootstrap

    @property
    def sampling(self) -> Sampling:
        return self.bootstrap.sampling

    @property
    def cutoff(self) -> float:
        """What predicted_class means."""
        return self.settings.decision.fixed_cutoff

    @property
    def gain(self) -> float | None:
        """What the decision earns for each row against doing nothing, if there are payoffs."""
        return self.sampling.mean(self.acted * self.payoffs.gain_from_acting(self.actual)) if self.payoffs else None

    @property
    def stored_rule(self) -> Rule:
        """The rule that decides on new rows. Under `refit`, that is the second fit's."""
        refit = self.model.refit if self.model else None
        return deciding_rule({rule.name: rule for rule in refit.rules}) if refit else self.decision_rule

    @property
    def rate(self) -> float:
        """The share of positives."""
        return self.sampling.mean(self.actual)

    @property
    def colour(self) -> str:
        return self.setup.colours.get(self.name, MODEL_COLOURS[0])

    @property
    def estimator(self) -> Any:
        return self.model.estimator if self.model else None

    @property
    def out_of_fold(self) -> Array:
        """A cross-validated model's score for each training row."""
        assert self.model is not None and self.model.out_of_fold is not None
        return self.model.out_of_fold

    @property
    def baseline(self) -> bool:
        return self.model is not None and self.model.baseline

    @property
    def rule_in_words(self) -> str:
        return self.model.rule_in_words if self.model else ""

    @property
    def fits(self) -> list[tuple[FittedModel, Holdout]]:
        """Each fitted model that scored some of the test rows, with those rows: one, or one for each outer fold."""
        if self.model is None:
            return []
        if self.setup.outer:
            return list(zip(self.model.outer, self.setup.outer, strict=True))
        return [(self.model, self.setup.holdout)]

    @cached_property
    def probabilities(self) -> bool:
        return are_probabilities(self.scores)

    @property
    def predicted(self) -> Array | None:
        """predicted_class, unless the scores are on a scale for which no cutoff was set."""
        return self.acts[FIXED].astype(np.int8) if FIXED in self.acts else None

    def counts(self, rule: str) -> Counts:
        """The confusion counts under one of its rules."""
        return Counts.of(self.actual, self.acts[rule], self.weights)

    def why_not(self, metric: Metric) -> str:
        """Why a metric does not apply to these scores, if it does not."""
        return metric.why_not(self.weights is not None, self.probabilities, has_classes=FIXED in self.acts)

    @property
    def usable_metrics(self) -> list[Metric]:
        return [metric for metric in self.setup.metrics if not self.why_not(metric)]

    @cached_property
    def thresholds(self) -> Thresholds:
        return Thresholds.of(self.actual, self.scores, self.weights)

    @cached_property
    def measured(self) -> dict[str, Measured]:
        """Each metric that applies, on the rows and on their resamples."""
        rows = [] if self.metrics is None else self.metrics.to_dict("records")
        return {row["metric"]: Measured(row["value"], row["resampled"]) for row in rows if row["resampled"] is not None}

    @cached_property
    def curve(self) -> Curve:
        table = self.thresholds
        cutoffs = [rule.cutoff for rule in self.rules.values() if rule.cutoff is not None]
        spread = table.thinned(CURVE_STEPS - len(PERCENT_CUTOFFS) - 10)
        widest_gaps = [table.separation.argmax(), table.separation.argmin()]
        steps = np.unique(np.concatenate([spread, widest_gaps, table.step_at(np.append(PERCENT_CUTOFFS, cutoffs))]))
        ranked = RankedRows(self.actual, self.scores, table)
        totals = self.curve_bootstrap.apply(lambda weights: np.stack(ranked.totals(weights, steps), axis=1))
        resampled_tp, resampled_fp = totals.swapaxes(0, 1)
        cutoff = np.where(steps == 0, np.nan, table.cutoff[steps])
        counts = Counts.along(table.tp[steps], table.fp[steps])
        return Curve(steps, cutoff, counts, Counts.along(resampled_tp, resampled_fp))

    @property
    def curve_bootstrap(self) -> Bootstrap:
        return replace(self.bootstrap, resamples=min(self.bootstrap.resamples, MOST_CURVE_RESAMPLES))
