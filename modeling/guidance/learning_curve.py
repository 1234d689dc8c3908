"""The cross-validated score when the model learns from fewer rows. If it is still improving at the right, more rows
would help. The band is the 95% interval of each size's difference from the largest.

The model keeps the parameters that were chosen on all the rows, which makes the smaller sizes look a little worse.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..dataset.split import choose_test_rows, has_both_classes
from ..diagnostics.common import drawing
from ..diagnostics.common.definition import DiagnosticResult, Facts, with_headline
from ..execution.pool import Failure, Pool
from ..phrases import capitalised, metric_title
from ..stats.sampling import Estimate
from ..training.fits import FoldRows
from .paired import Change, paired_change
from .refits import Refits

SHARES = (0.125, 0.25, 0.5)
# A gain of less than this share of the score is not worth collecting rows for.
SMALL_GAIN = 0.01


def compute(refits: Refits, pool: Pool) -> DiagnosticResult | str:
    """The table's `cost` is how much worse the metric is than with all the rows."""
    case, metric = refits.case, refits.case.setup.primary
    tasks = [
        refits.task(refits.winner, fold, f"{share:.1%} of the rows", partial(_fewer_rows, share, pool.seed))
        for share in SHARES
        for fold in refits.folds
    ]
    results, changes = iter(pool.run("Learning curve", tasks, fits=True)), {}
    for share in SHARES:
        scores = [next(results) for _ in refits.folds]
        failures = [result for result in scores if isinstance(result, Failure)]
        if not failures:
            changes[share] = paired_change(case.setup, refits.scores(scores), case.out_of_fold, refits.folds)
        # A model may need more rows than the smaller sizes have, so only the largest must succeed.
        elif share == SHARES[-1]:
            return f"{case.name} cannot be fitted on half of the rows ({failures[0].reason})"
    half = changes[SHARES[-1]]
    if np.isnan(half.gain.error):
        return case.sampling.shortage or f"{metric_title(metric.name)} has no interval on these rows"
    changes[1] = Change(half.after, half.after, Estimate(0, 0))
    rows = round(np.mean([len(case.setup.holdout.folds[fold].fit) for fold in refits.folds]))
    table = pd.DataFrame(
        [
            (round(share * rows), metric.name, own.before, own.gain.value, own.gain.low, own.gain.high)
            for share, own in changes.items()
        ],
        columns=["rows", "metric", "value", "cost", "low", "high"],
    )
    evidence = (
        f"From {round(rows / 2):,} rows to {rows:,}, the {metric_title(metric.name)} of {case.name} goes "
        f"{half.in_words}{_in_some_folds(refits)}."
    )
    headline = _answer(half)
    if (most := refits.winner.spec.fit_options.sample_size(refits.winner.spec.pipeline["model"])) and most < rows:
        headline = f'More rows cannot help while "most_rows" holds it to {most:,}'
    return with_headline(table, headline, evidence=evidence, sign=metric.sign)


def _in_some_folds(refits: Refits) -> str:
    """Why its values are not those of the leaderboard."""
    used, folds = len(refits.folds), len(refits.case.setup.holdout.folds)
    return f", in {used} of the {folds} folds" if used < folds else ""


def _answer(half: Change) -> str:
    if half.gain.high < SMALL_GAIN * abs(half.after):
        return "More rows would help little"
    return "More rows would probably help" if half.gain.low > 0 else "It is not clear whether more rows would help"


def _fewer_rows(share: float, seed: int, fold: FoldRows) -> FoldRows:
    """Whole groups where there are any, and from every period."""
    fewer = fold.fit.take(choose_test_rows(replace(fold.fit, times=None), share, seed))
    if not has_both_classes(fewer.actual):
        fewer = fold.fit.at_most(round(share * len(fold.fit)), seed)
    return replace(fold, fit=fewer)


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    with_all = table["value"].iloc[-1]
    ends = [with_all - facts["sign"] * table[end] for end in ("low", "high")]
    ax.plot(table["rows"], table["value"], "o-", color=facts["colour"], label=drawing.short(facts["model"]))
    drawing.band(ax, table["rows"], ends[0], ends[1], facts["colour"], label="95% interval, against the most rows")
    better = "higher" if facts["sign"] > 0 else "lower"
    ax.set_xlim(left=0)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.set_xlabel("Rows that each fold's fit learns from")
    ax.set_ylabel(f"{capitalised(metric_title(table['metric'].iloc[0]))} ({better} is better)")
