"""Which rows are like those that a list drew. An experiment on that list speaks for no others."""

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata
from sklearn.linear_model import Ridge

from ..dataset.load import Dataset
from ..dataset.roles import with_roles
from ..execution.pool import Pool, Shared
from ..stats.arrays import ROUNDING
from ..training.fits import sample_key
from ..training.preprocessing import build_pipeline
from .arms import Drawn
from .effect_model import EffectModel
from .outcomes import plain_candidates, run_all

# With fewer rows that were passed over, there is too little to tell the two kinds apart by.
FEWEST_OTHERS = 20


def coverage_of(drawn: Drawn | None, dataset: Dataset) -> float:
    """The share of the list that was drawn."""
    return with_roles(drawn.rows, dataset.schema, dataset.settings).sampling.mean(drawn.chosen) if drawn else 1.0


def fit_scope(drawn: Drawn, dataset: Dataset, pool: Pool) -> EffectModel:
    """A model whose one output is not below 0 for a row like those drawn."""
    schema = replace(dataset.schema, text_models=dataset.refit_text_models or dataset.schema.text_models)
    rows = dataset.make_features.added_to(schema.scored(drawn.rows))
    if (~drawn.chosen).sum() >= FEWEST_OTHERS:
        rows = replace(rows, actual=drawn.chosen.astype(np.int8)).for_fitting()
        shared, key = Shared(rows.for_fitting), sample_key(rows)
        tasks = [model.refit_task(shared, key) for model in plain_candidates("the list's", rows, dataset.settings)]
        parts = run_all("The list", tasks, pool)
        return EffectModel(parts, np.full((len(parts), 1), 1 / len(parts)), np.array([-0.5]))
    # The list's ranks still show which way it leant, and its last row how far down it went.
    pipeline = build_pipeline(Ridge(), "one_hot", rows.features, dataset.settings.seed)
    features = pipeline["preprocessing"].fit_transform(rows.features, rows.actual)
    line = pipeline["model"].fit(features, -rankdata(drawn.ranks) / len(rows))
    lowest = line.predict(features)[drawn.chosen].min()
    return EffectModel([pipeline], np.ones((1, 1)), np.array([ROUNDING - lowest]))
