"""The decision in plain words. The terminal, the report and summary.json all carry these sentences."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..phrases import Words, capitalised, joined, metric_title, number, percent
from .policies import EVERYBODY, NOBODY, Decision, Policy
from .rules import CAPACITY, EXPECTED_GAIN, FIXED, PROFIT
from .standing import Standing

ASSUMPTION = "The payoffs are your estimate of what acting achieves; the model does not measure that."


@dataclass(frozen=True)
class Verdict:
    """In the order in which they are said. Any but `action` and `model` may be empty."""

    alarm: str
    changes: str
    action: str
    result: str
    population: str
    model: str
    assumption: str

    @property
    def sentences(self) -> list[str]:
        return [sentence for sentence in vars(self).values() if sentence]


def word_verdict(
    words: Words,
    population: int | None,
    decision: Decision,
    standing: Standing,
    recommended: bool,
    unbeaten_baselines: Sequence[str],
    changes: str,
) -> Verdict:
    chosen = decision.chosen
    alarm = _outdone(words, decision)
    if unbeaten_baselines:
        alarm = f"No model clearly beats the baselines ({joined(unbeaten_baselines)}). Do not rely on one yet."
    return Verdict(
        alarm,
        changes,
        _action(words, decision),
        _result(words, decision) if chosen.count else _why_nobody(words, decision),
        _population(words, population, chosen),
        _model(decision.model, standing, recommended, trusted=not alarm),
        ASSUMPTION if chosen.profit is not None else "",
    )


def _outdone(words: Words, decision: Decision) -> str:
    """A model can win on its metric and still earn less than acting without it."""
    better = [
        policy
        for policy in decision.policies
        if policy.name != FIXED and not policy.over_capacity and (policy.advantage_high or 0) < 0
    ]
    if not better:
        return ""
    best = max(better, key=lambda policy: policy.profit or 0)
    how = f"on {best.name}" if best.name in (NOBODY, EVERYBODY) else best.name
    return (
        f"Acting {how} clearly earns more on these {words.rows}: {words.money(best.profit)} per {words.row}, "
        f"against {words.money(decision.chosen.profit)}. Do not rely on this decision."
    )


def _action(words: Words, decision: Decision) -> str:
    chosen = decision.chosen
    if chosen.share in (0, 1):
        return f"{words.action} {f'all {words.rows}' if chosen.share else 'nobody'}."
    ranked = " by expected gain" if decision.rule.ranks_by == EXPECTED_GAIN else ""
    return f"{words.action} the top {percent(chosen.share)} of {words.rows}{ranked}."


def _result(words: Words, decision: Decision) -> str:
    chosen, nobody = decision.chosen, decision.alternative(NOBODY)
    text = f"That reaches {percent(chosen.reached)} of {words.positives}"
    if chosen.share < 1:
        text += f", {number(chosen.lift, 1)} times as many as chance"
    if chosen.profit is None:
        return text + "."
    text += f", for {words.money(chosen.low)} to {words.money(chosen.high)} per {words.row}"
    assert nobody is not None
    if nobody.profit:
        text += f", against {words.money(nobody.profit)} for doing nothing"
    if nobody.advantage_low is not None and nobody.advantage_low <= 0:
        text += ". That is not clearly better than doing nothing"
    return text + "."


def _why_nobody(words: Words, decision: Decision) -> str:
    rule = decision.rule
    within = " within the capacity" if rule.capacity else ""
    if rule.cutoff is not None:
        tied = ", or those that do are tied and exceed the capacity" if rule.capacity else ""
        return f"No test {words.row} reaches the cutoff{tied}."
    if rule.name == PROFIT:
        return f"At these payoffs, no cutoff{within} earns more than doing nothing."
    if rule.name == CAPACITY:
        return f"More {words.rows} share the top score than the capacity allows, so none can be chosen."
    return "There is no useful cutoff: none beats picking at random."


def _population(words: Words, size: int | None, chosen: Policy) -> str:
    if not size or not chosen.count:
        return ""
    scale = size * chosen.share / chosen.count
    # Rounding up could pass the capacity.
    acted = _rounded(chosen.count * scale, down=True)
    reached = min(_rounded(chosen.positives * scale), acted)
    text = f"Of {size:,} {words.rows}, that is about {acted:,.0f}, reaching about {reached:,.0f} {words.positives}"
    if chosen.low is not None and chosen.high is not None:
        low, high = (words.money(_rounded(end * size), 0) for end in (chosen.low, chosen.high))
        text += f", for {low} to {high} in all"
    return text + "."


def _rounded(value: float, down: bool = False) -> float:
    """Three significant digits, as these are estimates."""
    unit = 10 ** max(len(str(int(abs(value)))) - 3, 0)
    return float(((value + 1e-9) // unit if down else round(value / unit)) * unit)


def _model(name: str, standing: Standing, recommended: bool, trusted: bool) -> str:
    relations = [
        f"{verb} {joined(names, word)}"
        for verb, names, word in (
            ("beats", standing.beats, "and"),
            ("cannot be told from", standing.cannot_be_told_from, "or"),
            ("loses to", standing.loses_to, "and"),
        )
        if names
    ]
    metric = metric_title(standing.metric)
    if not relations:
        return f"These figures are for {name}, the only model."
    compared = f"by {metric} on the test rows it {', and '.join(relations)}."
    if recommended:
        opening = "Use" if trusted else "These figures are for"
        return f"{opening} {name}, the best in cross-validation. {capitalised(compared)}"
    return (
        f"These figures are for {name}, which leads on these rows. With no training rows to choose by, "
        f"no model is recommended. {capitalised(compared.replace('the test rows', 'these rows'))}"
    )
