"""An experiment's estimates in words."""

from dataclasses import replace

from ..phrases import Words, number, points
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


def campaign_in_words(acted: float, known: float, outcomes: Estimate, profit: Estimate | None, words: Words) -> str:
    """What acting on so many rows changed among those whose outcome is `known`: the positives, and any profit."""
    if not outcomes.error >= 0:
        return ""
    change, way = (outcomes, "more") if outcomes.value > 0 else (opposite(outcomes), "fewer")
    value, low, high = (number(round(own), 0) for own in (change.value, change.low, change.high))
    text = f"The campaign itself acted on {acted:,.0f} {words.rows}. "
    text += f"Among the {known:,.0f} whose outcome is known, that" if known < acted else "That"
    text += f" made {value} {way} {words.positives} ({low} to {high})"
    if profit:
        text += (
            f", for a profit of {words.total(profit.value)} ({words.total(profit.low)} to {words.total(profit.high)})"
        )
    return f"{text}."
