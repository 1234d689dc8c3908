"""The setting `refit`: fit each model again on every labelled row, for `predict` to use."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..dataset.sample import Sample
from ..diagnostics._make_case import rules_for
from ..errors import describe_error
from ..execution.pool import Failure, Pool, Shared
from ..project.settings import Settings
from ..report.model_folder import model_folder
from ..training.fits import Candidate, sample_key
from ..training.fitted import JUDGED_FOLDER, FittedModel, Refit
from ..training.saved import save_model
from ..training.specs import check_entry


def refit_on_all_rows(
    models: Mapping[str, FittedModel | Failure],
    entries: Mapping[str, Any],
    train: Sample,
    rows: Sample,
    settings: Settings,
    pool: Pool,
    run_folder: Path,
) -> dict[str, FittedModel | Failure]:
    """Make each model.joblib the fit on all `rows`, with the parameters and weights that `train` chose.

    Returns:
        The models as they were, to be judged, each with the rules of its refit. One that cannot be refitted fails.
    """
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
        except Exception as error:
            results[name] = Failure(f"it cannot be fitted on all the rows, as `refit` asks ({describe_error(error)})")
            continue
        save_model(model.estimator, model_folder(run_folder, name) / JUDGED_FOLDER)
        save_model(estimator, model_folder(run_folder, name))
        results[name] = replace(model, refit=Refit(len(rows), list(rules.values())))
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
    return model.formula.as_classifier(needed, rows) if model.formula else needed[model.name]
