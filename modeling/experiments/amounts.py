"""An experiment's estimates in words."""

from dataclasses import replace

from ..phrases import Words, points
from ..stats.sampling import Estimate

NO_INTERVAL = "no interval"


def opposite(estimate: Estimate) -> Estimate:
    return replace(estimate, value=-estimate.value)


def in_points(estimate: Estimate) -> str:
    """Such as "7.7 points (7.0 to 8.3)"."""
    ends = f"{points(estimate.low)} to {points(estimate.high)}" if estimate.error >= 0 else NO_INTERVAL
    return f"{points(estimate.value)} points ({ends})"


def money_digits(estimate: Estimate) -> int | None:
    """Enough decimals to tell the interval's ends apart."""
    reach = estimate.high - estimate.value
    if not 0 < reach < 0.05:
        return None
    return 3 if reach >= 0.005 else 4


def in_money(estimate: Estimate, words: Words) -> str:
    """Such as "£0.21 (£0.15 to £0.27)"."""
    digits = money_digits(estimate)
    value, low, high = (words.money(amount, digits) for amount in (estimate.value, estimate.low, estimate.high))
    ends = f"{low} to {high}" if estimate.error >= 0 else NO_INTERVAL
    return f"{value} ({ends})"


def change_of_rate(effect: Estimate, words: Words) -> str:
    """Such as "raises the rate of visit = 1 by 7.7 points (7.0 to 8.3)"."""
    verb = "raises" if effect.value >= 0 else "lowers"
    return f"{verb} the rate of {words.outcome} by {in_points(effect if effect.value >= 0 else opposite(effect))}"
