"""Which model to recommend, how it fares against the others, and how far the run can be trusted."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from ..findings import Finding
from .policies import Decision

# SOUND: act on it. THIN: nothing is wrong, but the test rows show no clear gain. DOUBTED: a serious finding stands.
SOUND, THIN, DOUBTED = "sound", "thin", "doubted"


@dataclass(frozen=True)
class Trust:
    """A run's `level`, and its `doubts` in a manager's words, the weightiest first."""

    level: str
    doubts: list[str]


def assess_trust(decision: Decision, findings: Sequence[Finding]) -> Trust:
    """Any serious finding puts a run in doubt. Without one, it is sound if acting clearly achieves something."""
    if doubts := doubts_of(findings):
        return Trust(DOUBTED, doubts)
    has_money = decision.chosen.profit is not None
    achieves = decision.clearly_pays if has_money else decision.clear_lift
    return Trust(SOUND if achieves and decision.acts_on_enough else THIN, [])


def doubts_of(findings: Sequence[Finding]) -> list[str]:
    """The serious findings in a manager's words, the weightiest first."""
    serious = sorted((finding for finding in findings if finding.serious), key=lambda finding: finding.order)
    return list(dict.fromkeys(finding.doubt or finding.evidence for finding in serious))


@dataclass(frozen=True)
class HeadToHead:
    """How one model fares against each other one in the paired test of `metric`."""

    metric: str
    beats: list[str]
    cannot_be_told_from: list[str]
    loses_to: list[str]


def recommend(cv_scores: Mapping[str, float], baselines: Collection[str]) -> str:
    """The best by cross-validation. A tie goes to a baseline, as the simpler."""
    return max(cv_scores, key=lambda name: (round(cv_scores[name], 12), name in baselines))


def standing(name: str, pairwise: pd.DataFrame | None, metric: str) -> HeadToHead:
    """One model's standing, read from the `pairwise` comparison. That is None for a single model."""
    result = HeadToHead(metric, [], [], [])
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
