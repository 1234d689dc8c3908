"""The rate among those acted on, less that among those held back at random. An interval that leaves out 0 shows
that acting changed the outcome.
"""

from dataclasses import asdict

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..dataset.sample import Sample
from ..diagnostics.common import drawing
from ..diagnostics.common.definition import Diagnostic, DiagnosticResult, Facts, with_headline
from ..phrases import Words, percent, points
from ..stats.arrays import Array, quantile_bins
from ..stats.effect import Effect, effect_of_acting

MOST_BANDS, CONTROL_ROWS_PER_BAND = 4, 25
NO_CONTROL = (
    "Nobody was held back, so the effect of acting cannot be measured. Next time, pass --control 10% to predict."
)


def compute(chosen: Sample, treated: Array, scores: Array, words: Words) -> DiagnosticResult:
    """The effect over all the chosen rows, and then by band of their scores, highest first.

    Args:
        chosen: The rows that the decision chose, with their outcomes. Some were treated, and some not.
        treated: Which were.
        scores: Their scores when they were chosen.
        words: The user's terms.

    Returns:
        The table, whose facts hold the `sentences` for the verdict.
    """

    def row(band: str, rows: Array) -> dict[str, object]:
        effect = effect_of_acting(chosen.actual[rows], treated[rows], chosen.sampling.within(rows))
        return {"band": band, "from_score": scores[rows].min(), "to_score": scores[rows].max(), **asdict(effect)}

    overall = effect_of_acting(chosen.actual, treated, chosen.sampling)
    rows = [row("all", np.arange(len(chosen)))]
    count = min(MOST_BANDS, overall.control_rows // CONTROL_ROWS_PER_BAND)
    if count > 1 and len(bands := np.unique(bins := quantile_bins(scores, count, chosen.weights))) > 1:
        rows += [row(str(place), np.flatnonzero(bins == band)) for place, band in enumerate(bands[::-1], start=1)]
    headline = _headline(overall, words)
    rates = (
        f"{headline}: {percent(overall.treated_rate)} of the {overall.treated_rows:,} {words.rows} acted on, "
        f"against {percent(overall.control_rate)} of the {overall.control_rows:,} held back."
    )
    sentences = [rates, *filter(None, [_payoffs(overall, chosen, treated, words)])]
    return with_headline(pd.DataFrame(rows), headline, sentences=sentences, words=words)


def _headline(effect: Effect, words: Words) -> str:
    if np.isnan(effect.low):
        return f"There are too few {words.rows if effect.too_few_rows else 'groups'} to say whether acting worked"
    if not effect.is_clear:
        ends = f"{points(effect.low)} to {points(effect.high)} points"
        return f"The test shows no clear effect of acting on the rate of {words.outcome} ({ends})"
    least, most = sorted([abs(effect.low), abs(effect.high)])
    return (
        f"Acting {'raised' if effect.effect > 0 else 'lowered'} the rate of {words.outcome} by "
        f"{points(abs(effect.effect))} points ({points(least)} to {points(most)})"
    )


def _payoffs(effect: Effect, chosen: Sample, treated: Array, words: Words) -> str:
    """What the effect means for the payoffs, which say what acting brings, but not what one outcome is worth.

    An action costs true_negative − false_positive, and changes |effect| outcomes. It is assumed to bring the mean
    gain of the control rows, whose outcomes are those that acting would have met.
    """
    if chosen.payoffs is None or np.isnan(effect.low):
        return ""
    control = chosen.take(~treated)
    assert control.payoffs is not None
    assumed = control.sampling.mean(control.payoffs.gain_from_acting(control.actual))
    cost = -chosen.sampling.mean(chosen.payoffs.gain_from_acting(np.zeros(len(chosen))))
    opening = f"The payoffs assume a gain of {words.money(assumed)} for each {words.row} acted on"
    if not effect.is_clear:
        return f"{opening}. This test does not confirm that: acting may have achieved nothing."
    least, most = sorted([abs(effect.low), abs(effect.high)])

    def per_outcome(amount: float) -> str:
        middle, low, high = (words.money(amount / size) for size in (abs(effect.effect), most, least))
        return f"{middle} ({low} to {high})"

    case = f"each case of {words.outcome} that was {'added' if effect.effect > 0 else 'prevented'}"
    text = f"{opening}. That holds if {case} is worth {per_outcome(max(assumed + cost, 0))} to you."
    return f"{text} Acting breaks even at {per_outcome(cost)}." if cost > 0 else text


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    marks = 100 * table[["effect", "low", "high"]]
    drawing.row_intervals(ax, marks["effect"], marks["low"], marks["high"], drawing.MODEL_COLOURS[0], "95% interval")
    drawing.baseline(ax, [0, 0], [-0.6, len(table)], "No effect")
    bands = [f"Scores of {percent(row.from_score)} to {percent(row.to_score)}" for row in table[1:].itertuples()]
    drawing.label_rows(ax, ["All who were chosen", *bands])
    ax.set_xlabel(f"Change in the rate of {facts.words.outcome}, in points")


EXPERIMENT = Diagnostic("experiment", "The effect of acting", " ".join(str(__doc__).split()), compute, draw)
