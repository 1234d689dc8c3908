"""A model's out-of-fold scores on its own final scale, which its cutoffs are chosen on."""

from dataclasses import dataclass

import numpy as np

from ..dataset.sample import Sample
from ..decision.cutoffs import choose_rules
from ..decision.rules import FIXED, Rule
from ..decision.scale import on_final_levels, on_final_scale
from ..project.settings import Settings
from ..stats.arrays import Array
from .fitted import FittedModel
from .preprocessing import positive_probability

ROWS_TO_FIND_LEVELS = 5000


@dataclass(frozen=True)
class OutOfFold:
    """The training rows that have an out-of-fold score, with those scores on the fitted model's own scale.

    `final_scores` are the fitted model's for some training rows, which show its levels.
    """

    rows: Sample
    scores: Array
    final_scores: Array

    @classmethod
    def of(cls, model: FittedModel, train: Sample) -> "OutOfFold":
        assert model.out_of_fold is not None, "only a cross-validated model has rows to tune on"
        scores = model.out_of_fold.copy()
        if model.fold_fits:
            probe_rows = np.concatenate([fit.probe_rows for fit in model.fold_fits])
            by_final = np.empty(len(train))
            by_final[probe_rows] = positive_probability(model.estimator, train.features.iloc[probe_rows])
            for fit in model.fold_fits:
                scores[fit.held_out] = on_final_scale(scores[fit.held_out], fit.probe_scores, by_final[fit.probe_rows])
        some_rows = train.features.iloc[:: max(1, len(train) // ROWS_TO_FIND_LEVELS)]
        final_scores = positive_probability(model.estimator, some_rows)
        held_out = ~np.isnan(scores)
        rows = train.without_columns().take(held_out)
        return cls(rows, on_final_levels(scores[held_out], final_scores), final_scores)


def rules_for(model: FittedModel, train: Sample, settings: Settings) -> dict[str, Rule]:
    """The rules of a model that has no case, chosen on its out-of-fold scores as its estimator would give them."""
    tuning = OutOfFold.of(model, train)
    fixed = Rule(FIXED, settings.decision.fixed_cutoff)
    return {FIXED: fixed, **choose_rules(tuning.rows, tuning.scores, settings.decision)}
