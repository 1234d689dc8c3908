"""The four outcomes under each cutoff in use. No tuned cutoff was chosen on the rows that it is judged on."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..decision.rules import EXPECTED_GAIN, FIXED, YOUDEN, Rule
from ..phrases import counted, number, percent
from .common import drawing
from .common.case import Case
from .common.definition import RULES, DiagnosticResult, Facts, with_headline

TITLE = "Confusion matrices"
READS = RULES


def compute(case: Case) -> DiagnosticResult:
    table = pd.DataFrame([_row(case, rule) for rule in case.rules.values()])
    rule = case.decision_rule.name
    counts = case.counts(rule)
    headline = (
        f"The {'Youden' if rule == YOUDEN else rule} rule catches {counts.tp:,.0f} of {counts.tp + counts.fn:,.0f} "
        f"{case.words.positives}, with {counted(float(counts.fp), 'false alarm')}"
    )
    by_gain = [name for name, rule in case.rules.items() if rule.ranks_by == EXPECTED_GAIN]
    return with_headline(table, headline, by_gain=by_gain)


def _row(case: Case, rule: Rule) -> dict[str, object]:
    counts, cutoff = case.counts(rule.name), case.applied_cutoff(rule, case.setup.test)
    notes = {
        "no useful cutoff": cutoff is None,
        "the cutoff is where the capacity runs out": cutoff != rule.cutoff,
        "no precision or lift: no row is flagged": not counts.acted,
        "the cutoff is on expected gain": rule.ranks_by == EXPECTED_GAIN,
        "counts are cross-fitted": case.cross_fitted and rule.name != FIXED and not rule.fills_capacity,
    }
    return {
        "rule": rule.name,
        "cutoff": np.nan if cutoff is None else cutoff,
        **{name: count.item() for name, count in vars(counts).items()},
        **{name: float(getattr(counts, name)()) for name in ("fpr", "fnr", "precision", "lift")},
        "note": "; ".join(note for note, holds in notes.items() if holds),
    }


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    words = facts.words
    for position, row in enumerate(table.to_dict("records")):
        left = position * 2.25
        cells = [
            ("caught", "tp", 1 - row["fnr"]),
            ("missed", "fn", row["fnr"]),
            ("false alarm", "fp", row["fpr"]),
            ("left alone", "tn", 1 - row["fpr"]),
        ]
        drawing.matrix(
            ax, left, 0, [(f"{row[key]:,.0f}\n{name}", share) for name, key, share in cells], facts["colour"], 9
        )
        by_gain = row["rule"] in facts["by_gain"]
        cutoff = f"gain {words.money(row['cutoff'])}" if by_gain else f"cutoff {number(row['cutoff'])}"
        cutoff = "no useful cutoff" if np.isnan(row["cutoff"]) else cutoff
        ax.text(
            left + 1, -0.1, f"{drawing.RULE_TITLES[row['rule']]}\n{cutoff}", ha="center", va="bottom", fontweight="bold"
        )
        rates = f"FPR {percent(row['fpr'])}, FNR {percent(row['fnr'])}\nlift {number(row['lift'], 2)}"
        ax.text(left + 1, 2.1, rates, ha="center", va="top", fontsize=9.5, color=drawing.MUTED)
    ax.set_yticks([0.5, 1.5], [drawing.short(label, 12) for label in (words.positive, words.negative)])
    ax.set(xlim=(0, 2.25 * len(table) - 0.25), ylim=(2.65, -0.65), ylabel=f"Actual {words.target}")
    ax.grid(False)
    drawing.bare(ax)
