"""Whether a search's winner lies at the edge of its grid."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..diagnostics.common.setup import EvaluationSetup
from ..findings import Finding
from ..stats.bootstrap import Bootstrap
from ..stats.measure import measure
from ..stats.significance import Z_ALARM
from ..training.search import Search

EDGE_TAIL, EDGE_GAIN = 0.1, 0.005
RESAMPLES = 200


def grid_edge(search: Search, setup: EvaluationSetup) -> Iterator[Finding]:
    """A winner at an edge matters only if it clearly beat every candidate away from that edge."""
    spec, results = search.winner.spec, search.cv_results
    folds = results[results["error"] == ""].filter(regex=r"^fold_\d+_score$")
    behind = (folds.loc[search.winner.number] - folds).mean(axis=1)
    parameters = search.winner.parameters
    grid = next(grid for grid in spec.grids if _could_give(grid, parameters))
    for key, value in parameters.items():
        allowed = grid[key]
        edge = _edge(value, allowed)
        others = [number for number in behind.index if _edge(spec.candidates[number].get(key), allowed) != edge]
        if not edge or not others or behind[others].min() <= EDGE_GAIN * abs(search.cv_score):
            continue
        if _clearly_ahead(search, int(behind[others].idxmin()), setup):
            evidence = (
                f"{spec.name}'s best {key}, {value:.4g}, is at the {edge} end of its grid, and clearly beats the rest."
            )
            remedy = f"Add {'smaller' if edge == 'low' else 'larger'} values in config.py."
            yield Finding("grid_edge", evidence, remedy, spec.name)


def _could_give(grid: Mapping[str, Any], parameters: Mapping[str, Any]) -> bool:
    """Values are compared as text, since some are arrays or estimators."""
    return grid.keys() == parameters.keys() and all(
        hasattr(grid[key], "rvs") or repr(value) in map(repr, grid[key]) for key, value in parameters.items()
    )


def _clearly_ahead(search: Search, rival: int, setup: EvaluationSetup) -> bool:
    """Whether the winner leads the rival by more than noise, in a paired bootstrap of the rows that both predicted."""
    train, metric, settings = setup.holdout.train, setup.primary, setup.settings
    shared = [fold for candidate, fold in search.held_out_scores if candidate == rival]
    if train is None:
        return False
    rows = train.without_columns().take(np.concatenate([setup.holdout.folds[fold].held_out for fold in shared]))
    bootstrap, measured = Bootstrap(rows.sampling, RESAMPLES, settings.seed), []
    for candidate in (search.winner.number, rival):
        scores = np.concatenate([search.held_out_scores[candidate, fold] for fold in shared])
        found = measure([metric], rows.actual, scores, settings.decision.fixed_cutoff, rows.weights, bootstrap)
        measured.append(found[metric.name])
    winner, other = measured
    error = bootstrap.standard_error(winner.resampled - other.resampled)
    return metric.sign * (winner.value - other.value) > Z_ALARM * error


def _edge(value: Any, allowed: Any) -> str:
    """The end of the list or distribution that the value lies at, if the grid could go on there: "low" or "high"."""
    # 0 and the whole number 1 are most parameters' own limits, as is 1.0 for a share.
    if not _is_number(value) or value == 0:
        return ""
    if hasattr(allowed, "cdf"):
        low, high = value <= allowed.ppf(EDGE_TAIL), value >= allowed.ppf(1 - EDGE_TAIL)
        is_share = allowed.support()[1] == 1
    elif hasattr(allowed, "rvs"):
        return ""
    else:
        numbers = [option for option in allowed if _is_number(option)]
        if len(numbers) < 3:
            return ""
        low = value == min(numbers)
        # None means no limit, and so lies beyond every number.
        high = value == max(numbers) and not any(option is None for option in allowed)
        is_share = max(numbers) == 1 and min(numbers) >= 0.1
    if low and not (value == 1 and isinstance(value, int | np.integer)):
        return "low"
    return "high" if high and not is_share else ""


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number)
