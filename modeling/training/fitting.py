"""Fit a pipeline's two steps on a Sample."""

from dataclasses import replace
from typing import Any

from sklearn.pipeline import Pipeline

from ..dataset.sample import Sample


def fit_pipeline(pipeline: Pipeline, rows: Sample, seed: int) -> Pipeline:
    """Fit the steps "preprocessing" and "model", and return the fitted pipeline."""
    preprocessing = pipeline["preprocessing"]
    model = fit_classifier(pipeline["model"], fit_preprocessing(preprocessing, rows, seed), seed)
    return Pipeline([("preprocessing", preprocessing), ("model", model)])


def fit_preprocessing(preprocessing: Any, rows: Sample, seed: int) -> Sample:
    """Fit the preprocessing, and return the rows as the model should learn from them."""
    # A Pipeline knows "passthrough", and transformers that have no fit_transform.
    features = Pipeline([("preprocessing", preprocessing)]).fit_transform(rows.features, rows.actual)
    return replace(rows, features=features)


def fit_classifier(model: Any, rows: Sample, seed: int) -> Any:
    """Fit the model on preprocessed rows, and return it."""
    model.fit(rows.features, rows.actual)
    return model
