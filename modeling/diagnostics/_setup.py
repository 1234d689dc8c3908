"""The test rows, and the terms on which every model of a run is evaluated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from ..dataset.bins import segment_columns
from ..dataset.load import segment_kinds
from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..dataset.split import Fold
from ..phrases import Words
from ..project.settings import Settings
from ..stats.bootstrap import Bootstrap
from ..stats.measure import Metric
from ..training.scoring import Scorer


@dataclass(frozen=True)
class Holdout:
    """Test rows with the training rows and folds behind them, as far as those are known.

    Attributes:
        shared: Where a diagnostic keeps what all models can share, such as its resampled training rows.
    """

    test: Sample
    train: Sample | None = None
    folds: Sequence[Fold] = ()
    shared: dict[str, Any] = field(default_factory=dict)

    def without_columns(self) -> "Holdout":
        return Holdout(self.test.without_columns(), None if self.train is None else self.train.without_columns())


@dataclass(frozen=True, kw_only=True)
class EvaluationSetup:
    """All that the models of one run have in common.

    Attributes:
        primary: The metric that models are compared by.
        bootstrap: The resamples of the test rows, which all models share.
        segments: Each segment column's name, and the test rows' levels.
        columns: Each of the user's columns that the models see, and the features that it becomes.
        colours: Each model's name, and its colour in the figures.
    """

    holdout: Holdout
    settings: Settings
    words: Words
    metrics: list[Metric]
    primary: Metric
    scorer: Scorer | None
    bootstrap: Bootstrap
    segments: Mapping[str, pd.Categorical]
    columns: Mapping[str, Sequence[Any]]
    colours: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls, schema: Schema, holdout: Holdout, settings: Settings, metrics: list[Metric], scorer: Scorer | None
    ) -> "EvaluationSetup":
        """Models are compared by the scorer's metric or, without a scorer, by the first one."""
        labels, test = schema.labels, holdout.test
        kinds = {name: kind for name, kind in segment_kinds(schema, settings).items() if name in test.values}
        return cls(
            holdout=holdout,
            settings=settings,
            words=Words.of(settings, labels.target, labels.positive, labels.negative),
            metrics=metrics,
            primary=scorer.metric if scorer else metrics[0],
            scorer=scorer,
            bootstrap=Bootstrap(test.sampling, settings.evaluation.resamples, settings.seed),
            segments=segment_columns(test.values, kinds, chosen=settings.data.segments is not None),
            columns={column.name: column.features for column in schema.features},
        )

    @property
    def test(self) -> Sample:
        return self.holdout.test

    def for_worker(self) -> "EvaluationSetup":
        """Without the tables that no `compute` reads, which are most of its size."""
        test = replace(self.test.without_columns(), features=self.test.features)
        return replace(self, holdout=replace(self.holdout.without_columns(), test=test))
