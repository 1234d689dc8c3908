"""The measured profit from giving each share of the rows their best arm, in order of expected gain, beside giving the
best single arm by risk or at random. The decision does not take the peak, which is partly luck.
"""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...diagnostics.common import drawing
from ...diagnostics.common.definition import DiagnosticResult, Facts, with_headline
from ...phrases import percent
from ..amounts import in_money
from ..rules import LearnerCase, by_risk, top_rows
from .marks import columns_of
from .uplift_curve import SHARES


def compute(case: LearnerCase) -> DiagnosticResult | str:
    trial = case.trial
    if not trial.stakes.has_money:
        return "decision.outcome_value is not set"
    arms, ranking, _ = case.choices()
    best_arm, rows = int(trial.mean_gains.argmax()), []
    for share in trial.coverage * np.append(0, SHARES):
        profit = trial.gain(top_rows(arms, ranking, share, trial))
        of_risk = trial.gain(by_risk(case.risk, best_arm, share, trial)).value
        at_random = share * trial.mean_gains[best_arm]
        rows.append({"share": share, **columns_of(profit, "profit"), "by_risk": of_risk, "random": at_random})
    share, profit = float(trial.shares(case.given()).sum()), trial.gain(case.given())
    headline = f"it would pick {percent(share)}, for {in_money(profit, trial.words)} per {trial.words.row}"
    if not share:
        headline = "it expects acting to pay for nobody"
    return with_headline(pd.DataFrame(rows), headline, share=share, profit=profit.value, capacity=case.rule.capacity)


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    drawing.curve(ax, table, facts, "share", "profit")
    drawing.baseline(ax, table["share"], table["by_risk"], "By risk", ":")
    drawing.baseline(ax, table["share"], table["random"], "At random")
    drawing.rule_marks(ax, [{"rule": "profit", "label": "Its pick", "x": facts["share"], "y": facts["profit"]}])
    if facts["capacity"] and facts["capacity"] < table["share"].max():
        ax.axvspan(facts["capacity"], table["share"].max(), color=drawing.GREY, alpha=0.15, lw=0, label="Over capacity")
    words = facts.words
    ax.set(xlim=(0, table["share"].max()), xlabel=f"Share of {words.rows} acted on")
    ax.set_ylabel(f"Profit per {words.row}{f' ({words.currency})' if words.currency else ''}")
    drawing.percent_axes(ax, "x")
