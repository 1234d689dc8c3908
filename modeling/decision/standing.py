"""Which model to recommend, and how it fares against the others."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Standing:
    """How one model fares against each other one in the paired test of `metric`."""

    metric: str
    beats: list[str]
    cannot_be_told_from: list[str]
    loses_to: list[str]


def recommend(cv_scores: Mapping[str, float], baselines: Collection[str]) -> str:
    """The best by cross-validation. A tie goes to a baseline, as the simpler."""
    return max(cv_scores, key=lambda name: (round(cv_scores[name], 12), name in baselines))


def standing(name: str, pairwise: pd.DataFrame | None, metric: str) -> Standing:
    """One model's standing, read from the `pairwise` comparison. That is None for a single model."""
    result = Standing(metric, [], [], [])
    if pairwise is None:
        return result
    for pair in pairwise[pairwise["metric"] == metric].itertuples():
        if name not in (pair.model_a, pair.model_b):
            continue
        other = pair.model_b if pair.model_a == name else pair.model_a
        if pair.better == name:
            result.beats.append(other)
        elif pair.better == other:
            result.loses_to.append(other)
        else:
            result.cannot_be_told_from.append(other)
    return result
