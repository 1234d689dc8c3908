"""Which rows are like those that a list drew. An experiment on that list speaks for no others."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import rankdata
from sklearn.linear_model import Ridge

from ..dataset.load import Dataset
from ..dataset.roles import with_roles
from ..dataset.sample import Sample
from ..execution.pool import Pool, Shared
from ..stats.arrays import ROUNDING, weighted
from ..training.fits import sample_key
from ..training.preprocessing import build_pipeline
from .effect_model import EffectModel
from .lists import ListedRows
from .outcomes import plain_candidates, run_all

# With fewer rows that were passed over, there is too little to tell the two kinds apart by.
FEWEST_OTHERS = 20


@dataclass(frozen=True)
class Scope:
    """Whom a run speaks for.

    Attributes:
        model: Its one output is not below 0 for a row like those drawn. Without one, all rows are.
        coverage: The share of the whole base that such rows make up.
        knows_the_base: Whether that is known. If not, such rows stand in for the base.
    """

    model: EffectModel | None = None
    coverage: float = 1.0
    knows_the_base: bool = True


def fit_scope(drawn: ListedRows, dataset: Dataset, pool: Pool) -> Scope:
    schema = replace(dataset.schema, text_models=dataset.refit_text_models or dataset.schema.text_models)
    rows, lines = dataset.make_features.added_to(schema.scored(drawn.rows)), drawn.record.lines
    chosen_share = float(drawn.record.chosen_lines.mean())
    if (~drawn.chosen).sum() < FEWEST_OTHERS:
        # A list reached as far down its ranks as it chose from.
        coverage = min(max(chosen_share, drawn.ranks[drawn.chosen].max() / len(lines)), 1.0)
        return Scope(_by_rank(rows, drawn, dataset.settings.seed), coverage, drawn.is_whole)
    model = _by_chance_of_being_drawn(replace(rows, actual=drawn.chosen.astype(np.int8)).for_fitting(), dataset, pool)
    # Outcomes may have been gathered for more of the chosen rows than of the others.
    stands_for = np.where(drawn.chosen, chosen_share / drawn.chosen.mean(), (1 - chosen_share) / (~drawn.chosen).mean())
    weights = weighted(stands_for, with_roles(drawn.rows, schema, dataset.settings).weights)
    return Scope(model, float(np.average(model.predict(rows.features)[:, 0] >= 0, weights=weights)))


def _by_chance_of_being_drawn(rows: Sample, dataset: Dataset, pool: Pool) -> EffectModel:
    """A row needs half the chance that the drawn ones had. So a list that picked at random speaks for everyone."""
    shared, key = Shared(rows.for_fitting), sample_key(rows)
    tasks = [model.refit_task(shared, key) for model in plain_candidates("the list's", rows, dataset.settings)]
    parts = run_all("The list", tasks, pool)
    chance = EffectModel(parts, np.full((len(parts), 1), 1 / len(parts)), np.zeros(1))
    return replace(chance, intercept=-np.median(chance.predict(rows.features)[rows.actual == 1], axis=0) / 2)


def _by_rank(rows: Sample, drawn: ListedRows, seed: int) -> EffectModel:
    """The ranks still show which way the list leant, and its last row how far down it went."""
    pipeline = build_pipeline(Ridge(), "one_hot", rows.features, seed)
    pipeline["preprocessing"].fit(rows.features, rows.actual)
    features = pipeline["preprocessing"].transform(rows.features)
    lowest = pipeline["model"].fit(features, -rankdata(drawn.ranks) / len(rows)).predict(features)[drawn.chosen].min()
    return EffectModel([pipeline], np.ones((1, 1)), np.array([ROUNDING - lowest]))
