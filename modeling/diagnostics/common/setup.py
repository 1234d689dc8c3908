"""The test rows, and the terms on which every model of a run is evaluated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ...dataset.bins import protected_columns, protected_groups, segment_columns
from ...dataset.features import FeatureMaker
from ...dataset.load import Holdout, segment_kinds
from ...dataset.sample import Sample
from ...dataset.schema import Schema
from ...phrases import Words
from ...project.settings import Settings
from ...stats.arrays import Array
from ...stats.bootstrap import Bootstrap
from ...stats.measure import Metric
from ...training.scoring import Scorer

# Chosen by simulation, so that 95% intervals hold from a few dozen positives up; docs/validity.md has the coverage.
NESTED_VARIANCE = 5.0
SEEN, NEW = "seen in training", "new"


@dataclass(frozen=True, kw_only=True)
class EvaluationSetup:
    """All that the models of one run have in common.

    Attributes:
        outer: Under `split.test: cross_validation`, the outer folds, whose test rows make up the holdout's.
        primary: The metric that models are compared by.
        bootstrap: The resamples of the test rows, which all models share.
        segments: Each segment column's name, and the test rows' levels.
        protected: The same for each column in `data.protected` that the test rows have.
        seen: For a panel, whether each test row's group is among the training rows too.
        columns: Each of the user's columns that the models see, and the features that it becomes.
        make_features: How a Sample's `values` become its `features`. None where the features came ready-made.
        colours: Each model's name, and its colour in the figures.
        band_edges: In a later check, the edges of each model's score bands in its training run, if it stored any.
    """

    holdout: Holdout
    outer: Sequence[Holdout] = ()
    settings: Settings
    words: Words
    metrics: list[Metric]
    primary: Metric
    scorer: Scorer | None
    bootstrap: Bootstrap
    segments: Mapping[str, pd.Categorical]
    protected: Mapping[str, pd.Categorical] = field(default_factory=dict)
    seen: Array | None = None
    columns: Mapping[str, Sequence[Any]]
    make_features: FeatureMaker | None = None
    colours: Mapping[str, str] = field(default_factory=dict)
    band_edges: Mapping[str, Array | None] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        schema: Schema,
        holdout: Holdout,
        settings: Settings,
        metrics: list[Metric],
        scorer: Scorer | None,
        outer: Sequence[Holdout] = (),
    ) -> "EvaluationSetup":
        """Models are compared by the scorer's metric or, without a scorer, by the first one."""
        labels, test = schema.labels, holdout.test
        kinds = {name: kind for name, kind in segment_kinds(schema, settings).items() if name in test.values}
        segments = segment_columns(test, kinds, chosen=settings.data.segments is not None)
        seen = None
        if settings.split.time and holdout.train is not None and schema.group in test.values:
            seen = test.values[schema.group].isin(holdout.train.values[schema.group].dropna()).to_numpy()
            levels = pd.Categorical(np.where(seen, SEEN, NEW), categories=[SEEN, NEW])
            segments = {f"{schema.group} (seen or new)": levels.remove_unused_categories(), **segments}
        sampling = replace(test.sampling, widening=nested_widening(test)) if outer else test.sampling
        return cls(
            holdout=holdout,
            outer=outer,
            settings=settings,
            words=Words.of(settings, labels.target, labels.positive, labels.negative),
            metrics=metrics,
            primary=scorer.metric if scorer else metrics[0],
            scorer=scorer,
            bootstrap=Bootstrap(sampling, settings.evaluation.resamples, settings.seed),
            segments=segments,
            protected=protected_groups(test, protected_columns(schema.columns, settings.data.protected)),
            seen=seen,
            columns={column.name: column.features for column in schema.features},
        )

    @property
    def test(self) -> Sample:
        return self.holdout.test

    @property
    def leading_metrics(self) -> list[Metric]:
        """The two to show where there is no room for all: the primary one, and the first other that only ranks."""
        return [self.primary, *(metric for metric in self.metrics if metric is not self.primary and metric.ranks_only)][
            :2
        ]

    def for_worker(self) -> "EvaluationSetup":
        """Without the tables that no `compute` reads, which are most of its size."""
        test = replace(self.test.without_columns(), features=self.test.features)
        outer = [fold.without_columns() for fold in self.outer]
        return replace(self, holdout=replace(self.holdout.without_columns(), test=test), outer=outer)


def nested_widening(rows: Sample) -> float:
    """How much wider a cross-validated figure's interval must be than its bootstrap shows.

    Each row also trained the other folds' models, so the rows' errors are not independent (Bates, Hastie and
    Tibshirani 2024). That matters less as the models settle, with more rows of the rarer class.
    """
    return float(np.sqrt(1 + NESTED_VARIANCE / np.sqrt(rows.rarer_count)))
