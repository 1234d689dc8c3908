"""The parts of a scorer from make_scorer. scikit-learn keeps them private, so no other file reads them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ScorerParts:
    """What was passed to make_scorer: the metric and its options, its direction, and the methods that feed it."""

    metric: Callable[..., Any]
    options: dict[str, Any]
    greater_is_better: bool
    response_methods: tuple[str, ...]


def scorer_parts(scorer: Any) -> ScorerParts | None:
    """The scorer's parts, or None for a plain function of (estimator, X, y)."""
    if not hasattr(scorer, "_score_func"):
        return None
    methods = scorer._response_method
    return ScorerParts(
        metric=scorer._score_func,
        options=dict(scorer._kwargs),
        greater_is_better=scorer._sign > 0,
        response_methods=(methods,) if isinstance(methods, str) else tuple(methods),
    )
