"""The setting `refit`: fit each model again on every labelled row, for `predict` to use."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..dataset.load import Dataset
from ..dataset.profiles import Profile
from ..dataset.sample import Sample
from ..decision.scale import on_final_levels, on_final_scale
from ..errors import describe_error
from ..execution.pool import Failure, Pool, Shared
from ..project.settings import Settings
from .fits import Candidate, probe_rows, sample_key
from .fitted import FittedModel, Refit
from .out_of_fold import rules_for
from .preprocessing import positive_probability
from .specs import check_entry


def refit_on_all_rows(
    models: Mapping[str, FittedModel | Failure],
    entries: Mapping[str, Any],
    dataset: Dataset,
    settings: Settings,
    pool: Pool,
) -> dict[str, FittedModel | Failure]:
    """Fit each model on all rows, with the parameters and weights that the training rows chose.

    Returns:
        The models as they were, to be judged, each with its refit. One that cannot be refitted fails.
    """
    train, rows = dataset.train, dataset.all_rows
    if rows is None:
        return dict(models)
    fitted = {name: model for name, model in models.items() if isinstance(model, FittedModel)}
    members = {name: member for model in fitted.values() for name, member in model.members.items()}
    shared, key = Shared(rows.for_fitting), sample_key(rows)
    tasks = {
        name: _for_more_rows(model.candidate, entries[name], train, rows).refit_task(shared, key)
        for name, model in (fitted | members).items()
        if model.candidate
    }
    fits = dict(zip(tasks, pool.run("Refitting on all rows", list(tasks.values()), fits=True), strict=True))
    results = dict(models)
    for name, model in fitted.items():
        try:
            estimator = _estimator(model, fits, rows)
            rules = rules_for(replace(model, estimator=estimator), train, settings)
            profile = _score_profile(model.estimator, estimator, dataset)
        except Exception as error:
            results[name] = Failure(f"it cannot be fitted on all the rows, as `refit` asks ({describe_error(error)})")
            continue
        results[name] = replace(model, refit=Refit(estimator, len(rows), list(rules.values()), profile))
    return results


def _for_more_rows(winner: Candidate, entry: Any, train: Sample, rows: Sample) -> Candidate:
    """The winner, with a preprocessing that knows all the rows' categories, and stopping as it did in training."""
    settled = winner.stopping_as_on(len(train)) | winner.settled
    if "model__max_iter" in settled:
        settled["model__max_iter"] = int(np.ceil(settled["model__max_iter"] * np.sqrt(len(rows) / len(train))))
    spec = check_entry(winner.spec.name, entry, rows.features, winner.spec.seed)
    return Candidate(replace(spec, candidates=winner.spec.candidates), winner.number, settled)


def _estimator(model: FittedModel, fits: Mapping[str, Any], rows: Sample) -> Any:
    needed = {name: fits[name] for name in model.members or [model.name]}
    if failures := [fit for fit in needed.values() if isinstance(fit, Failure)]:
        raise ValueError(failures[0].reason)
    return model.logit_sum.as_classifier(needed, rows) if model.logit_sum else needed[model.name]


def _score_profile(judged: Any, refitted: Any, dataset: Dataset) -> Profile:
    """How the refit's scores should spread over new rows. It has seen the test rows, so the judged fit scores those."""
    probes = dataset.train.features.iloc[probe_rows(len(dataset.train))]
    by_judged, by_refit = positive_probability(judged, probes), positive_probability(refitted, probes)
    scores = on_final_scale(positive_probability(judged, dataset.test.features), by_judged, by_refit)
    return Profile.of_scores(on_final_levels(scores, by_refit), dataset.test.sampling)
