"""A panel's score on the groups that training saw, and on the new ones."""

from typing import Any

import numpy as np

from ..diagnostics.common.case import Case
from ..stats.bootstrap import natural_bounds
from ..stats.measure import measure


def seen_and_new(case: Case) -> list[dict[str, Any]]:
    """A record for each kind of `groups` and each leading `metric`. There are none unless the rows are a panel."""
    rows: list[dict[str, Any]] = []
    if case.setup.seen is None:
        return rows
    metrics = [metric for metric in case.setup.leading_metrics if not case.why_not(metric)]
    for name, members in (("seen", case.setup.seen), ("new", ~case.setup.seen)):
        at = np.flatnonzero(members)
        if not len(at):
            continue
        bootstrap = case.bootstrap.within(at, case.bootstrap.resamples)
        measured = measure(
            metrics, case.actual[at], case.scores[at], case.cutoff, bootstrap.sampling.weights, bootstrap
        )
        for metric, found in measured.items():
            low, high = map(float, bootstrap.interval(found.resampled, natural_bounds(found.resampled)))
            rows.append(
                {"groups": name, "rows": len(at), "metric": metric, "value": found.value, "low": low, "high": high}
            )
    return rows
