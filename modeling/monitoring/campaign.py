"""The rate among those acted on, less that among those held back at random. An interval that leaves out 0 shows
that acting changed the outcome.
"""

from dataclasses import asdict, dataclass, field, replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..dataset.sample import Sample, group_numbers
from ..dataset.schema import Schema
from ..diagnostics.common import drawing
from ..diagnostics.common.definition import Diagnostic, DiagnosticResult, Facts, with_headline
from ..experiments.actions import CampaignRecord
from ..findings import Finding
from ..phrases import Words, percent, points
from ..project.settings import Settings
from ..stats.arrays import Array, quantile_bins
from ..stats.effect import Effect, effect_of_acting
from .campaign_money import Money, is_wanted, measure_money

MOST_BANDS, CONTROL_ROWS_PER_BAND = 4, 25
HARM = "harm"
NO_CONTROL = (
    "Nobody was held back, so the effect of acting cannot be measured. Next time, pass --control 10% to predict."
)
NO_MONEY = "To put money on that, set decision.outcome_value and decision.action_cost."
LEARN_WHOM = "Before the next campaign, learn from this one whom acting helps, if anyone."


@dataclass(frozen=True)
class Campaign:
    """What acting on a list achieved.

    Attributes:
        effect, worth: The sentences on what acting changed, and on what that was worth.
        result, money: The table by score band and the money, where a control group and the settings allow them.
        findings: That it did harm or lost money, or that its two groups are no longer alike.
    """

    effect: str
    worth: str = ""
    result: DiagnosticResult | None = None
    money: Money | None = None
    findings: list[Finding] = field(default_factory=list)

    @property
    def facts(self) -> dict[str, object] | None:
        """For summary.json: the effect on all the chosen rows, and any money."""
        if self.result is None or self.result.table is None:
            return None
        overall = self.result.table.drop(columns=["band", "from_score", "to_score"]).to_dict("records")[0]
        return {**overall, "money": self.money and asdict(self.money)}


def measure_campaign(
    rows: Sample, actions: CampaignRecord, schema: Schema, settings: Settings, words: Words
) -> Campaign:
    """Chance alone parted the two groups, so rows that the run has seen count too."""
    if not actions.treated.any():
        return Campaign("None of these rows was acted on, so there is no effect to measure.")
    if not actions.control.any():
        return Campaign(NO_CONTROL)
    is_chosen = actions.treated | actions.control
    chosen, treated = _as_drawn(rows.take(is_chosen), schema), actions.treated[is_chosen]
    effect = effect_of_acting(chosen.actual, treated, chosen.sampling)
    result = compute(chosen, treated, actions.scores[is_chosen], words)
    rates = (
        f"{result.facts['headline']}: {percent(effect.treated_rate)} of the {effect.treated_rows:,} {words.rows} "
        f"acted on, against {percent(effect.control_rate)} of the {effect.control_rows:,} held back."
    )
    if actions.caveat:
        remedy = "Find the missing outcomes, and check again."
        return Campaign(rates, result=result, findings=[Finding("imbalance", actions.caveat, remedy, serious=True)])
    if np.isnan(effect.low):
        return Campaign(rates, result=result)
    wanted = is_wanted(chosen, schema, settings)
    money = measure_money(chosen, treated, effect, schema, settings)
    worth = money.in_words(words) if money else NO_MONEY
    if money and chosen.weights is not None:
        worth += (
            f" These totals are weighted: those acted on stand for {chosen.sampling.sum(treated):,.0f} {words.rows}."
        )
    if wanted is None and effect.is_clear:
        worth = f"If that is the wrong way, stop acting. {NO_MONEY}"
    doubt = ""
    if effect.is_clear and wanted is not None and wanted != (effect.effect > 0):
        doubt = "Stop acting: it did harm."
    elif money and money.profit.high < 0:
        doubt = "Stop acting: it lost money."
    findings = [Finding(HARM, f"{rates} {worth}", LEARN_WHOM, serious=True, doubt=doubt)] if doubt else []
    return Campaign(rates, worth, result, money, findings)


def _as_drawn(chosen: Sample, schema: Schema) -> Sample:
    """The rows of one id were held back together, so they count as one draw."""
    if chosen.groups is not None or chosen.ids is None or schema.id not in chosen.ids:
        return chosen
    ids = chosen.ids[schema.id]
    return replace(chosen, groups=group_numbers(ids)) if ids.duplicated().any() else chosen


def compute(chosen: Sample, treated: Array, scores: Array, words: Words) -> DiagnosticResult:
    """The effect over all the chosen rows, and then by band of their scores, highest first.

    Args:
        chosen: The rows that the decision chose, with their outcomes. Some were treated, and some not.
        treated: Which were.
        scores: Their scores when they were chosen.
        words: The user's terms.
    """

    def row(band: str, rows: Array) -> dict[str, object]:
        effect = effect_of_acting(chosen.actual[rows], treated[rows], chosen.sampling.within(rows))
        return {"band": band, "from_score": scores[rows].min(), "to_score": scores[rows].max(), **asdict(effect)}

    overall = effect_of_acting(chosen.actual, treated, chosen.sampling)
    rows = [row("all", np.arange(len(chosen)))]
    count = min(MOST_BANDS, overall.control_rows // CONTROL_ROWS_PER_BAND)
    if count > 1:
        bins = quantile_bins(scores, count, chosen.weights)
        bands = np.unique(bins)[::-1]
        if len(bands) > 1:
            rows += [row(str(place), np.flatnonzero(bins == band)) for place, band in enumerate(bands, start=1)]
    return with_headline(pd.DataFrame(rows), _headline(overall, words), words=words)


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


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    marks = 100 * table[["effect", "low", "high"]]
    drawing.row_intervals(ax, marks["effect"], marks["low"], marks["high"], drawing.MODEL_COLOURS[0], "95% interval")
    drawing.baseline(ax, [0, 0], [-0.6, len(table)], "No effect")
    bands = [f"Scores of {percent(row.from_score)} to {percent(row.to_score)}" for row in table[1:].itertuples()]
    drawing.label_rows(ax, ["All who were chosen", *bands])
    ax.set_xlabel(f"Change in the rate of {facts.words.outcome}, in points")


EXPERIMENT = Diagnostic("experiment", "The effect of acting", " ".join(str(__doc__).split()), compute, draw)
