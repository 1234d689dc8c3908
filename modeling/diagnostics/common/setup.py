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
from ...dataset.split import Fold
from ...dataset.text_model import TextModel
from ...execution.cache import cache_key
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
        outer: The folds whose rows make up the holdout's test rows, where each was scored by a fit of its own.
        are_training_rows: Whether those test rows are the training rows, as cross-validation scored them.
        primary: The metric that models are compared by.
        bootstrap: The resamples of the test rows, which all models share.
        segments: Each segment column's name, and the test rows' levels.
        protected: The same for each column in `data.protected` that the test rows have.
        seen: For a panel, whether each test row's group is among the training rows too.
        columns: Each of the user's columns that the models see, and the features that it becomes.
        text_models: What gave each column of free text its scores.
        make_features: How a Sample's `values` become its `features`. None where the features came ready-made.
        colours: Each model's name, and its colour in the figures.
        band_edges: In a later check, the edges of each model's score bands in its training run, if it stored any.
    """

    holdout: Holdout
    outer: Sequence[Holdout] = ()
    are_training_rows: bool = False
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
    text_models: Mapping[str, TextModel] = field(default_factory=dict)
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
        seen: Array | None = None,
    ) -> "EvaluationSetup":
        """Models are compared by the scorer's metric or, without a scorer, by the first one."""
        labels, test = schema.labels, holdout.test
        kinds = {name: kind for name, kind in segment_kinds(schema, settings).items() if name in test.values}
        segments = segment_columns(test, kinds, chosen=settings.data.segments is not None)
        if settings.split.time and holdout.train is not None and schema.group in test.values:
            if seen is None:
                seen = _seen(test.values[schema.group], holdout.train.values[schema.group])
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
            text_models=schema.text_models,
        )

    @classmethod
    def of_training_rows(
        cls,
        schema: Schema,
        train: Sample,
        folds: Sequence[Fold],
        settings: Settings,
        metrics: list[Metric],
        scorer: Scorer,
    ) -> "EvaluationSetup":
        """The setup that guidance comes from. Its test rows are the training rows that some fold holds out."""
        held_out = np.sort(np.concatenate([fold.held_out for fold in folds]))
        seen = np.zeros(len(train), dtype=bool)
        if settings.split.time and schema.group in train.values:
            groups = train.values[schema.group]
            for fold in folds:
                seen[fold.held_out] = _seen(groups.iloc[fold.held_out], groups.iloc[fold.fit])
        holdout = Holdout(train if len(held_out) == len(train) else train.take(held_out), train, folds)
        by_fold = [Holdout(train.take(fold.held_out)) for fold in folds]
        setup = cls.of(schema, holdout, settings, metrics, scorer, by_fold, seen[held_out])
        return replace(setup, are_training_rows=True)

    @property
    def test(self) -> Sample:
        return self.holdout.test

    @property
    def rows_key(self) -> str | None:
        """What stands in the cache for the test rows' classes, weights and groups, and for their resamples."""
        bootstrap, sampling = self.bootstrap, self.bootstrap.sampling
        drawn = (sampling.weights, sampling.groups, sampling.widening, bootstrap.resamples, bootstrap.seed)
        return cache_key(self.test.actual, *drawn)

    @property
    def leading_metrics(self) -> list[Metric]:
        """The two to show where there is no room for all: the primary one, and the first other that only ranks."""
        ranking = [metric for metric in self.metrics if metric is not self.primary and metric.ranks_only]
        return [self.primary, *ranking[:1]]

    def for_worker(self) -> "EvaluationSetup":
        """Without the tables that no `compute` reads, which are most of its size."""
        test = replace(self.test.without_columns(), features=self.test.features)
        outer = [fold.without_columns() for fold in self.outer]
        return replace(self, holdout=replace(self.holdout.without_columns(), test=test), outer=outer, text_models={})


def _seen(groups: pd.Series, fitted_on: pd.Series) -> Array:
    return np.asarray(groups.isin(fitted_on.dropna()))


def nested_widening(rows: Sample) -> float:
    """How much wider a cross-validated figure's interval must be than its bootstrap shows.

    Each row also trained the other folds' models, so the rows' errors are not independent (Bates, Hastie and
    Tibshirani 2024). That matters less as the models settle, with more rows of the rarer class.
    """
    return float(np.sqrt(1 + NESTED_VARIANCE / np.sqrt(rows.rarer_count)))
