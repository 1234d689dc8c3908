"""Numbers and names as the reports word them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from .project.settings import Settings

BLANK = "–"
METRIC_TITLES = {"roc_auc": "ROC AUC", "autoc": "AUTOC", "f1": "F1", "brier_score": "Brier score"}


@dataclass(frozen=True)
class Words:
    """The user's own terms."""

    target: str
    positive: str
    negative: str
    action: str
    row: str
    rows: str
    positives: str
    negatives: str
    currency: str

    @classmethod
    def of(cls, settings: Settings, target: str, positive: str, negative: str) -> "Words":
        own = settings.words
        rows = own.rows or f"{own.row}s"
        positives = own.positives or f"{rows} with {target} = {positive}"
        negatives = f"other {rows}" if own.positives else f"{rows} with {target} = {negative}"
        currency = settings.decision.currency if settings.has_money or settings.decision.outcome_value else ""
        return cls(target, positive, negative, own.action, own.row, rows, positives, negatives, currency)

    @property
    def outcome(self) -> str:
        return f"{self.target} = {self.positive}"

    def money(self, amount: float | None, digits: int | None = None) -> str:
        if amount is None or math.isnan(amount):
            return BLANK
        if digits is None:
            digits = 0 if abs(amount) >= 1000 else 4 if 5e-5 <= abs(amount) < 0.01 else 2
        gap = " " if self.currency[-1:].isalpha() else ""
        return f"{'−' if round(amount, digits) < 0 else ''}{self.currency}{gap}{abs(amount):,.{digits}f}"

    def total(self, amount: float) -> str:
        """An estimated sum of money, to three significant digits."""
        return self.money(float(f"{amount:.3g}"), 0 if abs(amount) >= 100 else None)


def number(value: float | None, digits: int = 3) -> str:
    if value is None or not math.isfinite(value):
        return BLANK
    if 0 < abs(value) < 10**-digits:
        text = f"{value:.1g}" if abs(value) < 1e-6 else f"{float(f'{value:.1g}'):f}".rstrip("0")
        return text.replace("-", "−", int(value < 0)) if abs(value) > 1e-12 else f"{0:.{digits}f}"
    return f"{value:,.{0 if abs(value) >= 1000 else digits}f}".replace("-", "−")


def percent(share: float | None) -> str:
    """Whole percents, but never 0% or 100% for what is not."""
    if share is None or math.isnan(share):
        return BLANK
    nearest_end = min(share, 1 - share)
    digits = 0 if nearest_end <= 0 or 0.1 <= share <= 0.99 else 1 if nearest_end >= 0.001 else 3
    return f"{round(share * 100, digits):g}%"


def points(share: float | None) -> str:
    """A change in a rate, in percentage points."""
    return BLANK if share is None else number(100 * share, 1)


def p_value(value: float | None) -> str:
    if value is None or math.isnan(value):
        return "p undefined"
    return "p\u00a0<\u00a00.001" if value < 0.001 else f"p\u00a0=\u00a0{value:.3f}"


def interval(low: float | None, high: float | None, digits: int = 3) -> str:
    return "no interval" if number(low) == BLANK else f"{number(low, digits)} to {number(high, digits)}"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def joined(names: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else "".join(names)


def metric_title(name: str) -> str:
    return METRIC_TITLES.get(name, name.replace("_", " "))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
