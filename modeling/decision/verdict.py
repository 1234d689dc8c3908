"""The decision in plain words. The terminal, the report, the notebook and summary.json all carry these sentences."""

import math
from dataclasses import dataclass

from ..phrases import Words, capitalised, joined, metric_title, number, percent
from .policies import Decision, Policy
from .rules import EXPECTED_GAIN, PROFIT, YOUDEN, Rule
from .trust import DOUBTED, SOUND, HeadToHead, Trust

ASSUMPTION = "The payoffs are your estimate of what acting achieves; the model does not measure that."
MOST_DOUBTS = 2


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """The sentences of a run. Any but `action` and `model` may be empty.

    Attributes:
        alarm: The doubts about the run. Where there are any, nothing after them gives advice or names money.
        changes: What has moved since training, or what recalibrating has gained.
        action, result: Whom to act on, and what that achieved on the test rows.
        population: The same for a base of `decision.population` rows.
        model: Which model this is about, and how it fares against the others.
    """

    alarm: str = ""
    changes: str = ""
    action: str
    result: str
    population: str = ""
    model: str
    assumption: str = ""

    @property
    def lines(self) -> list[tuple[str, str]]:
        """Its parts in order, each with its style in a terminal."""
        leading = [(self.alarm, "bold red"), (self.changes, "bold"), (f"{self.action} {self.result}".strip(), "bold")]
        return [*leading, (self.population, ""), (self.model, ""), (self.assumption, "dim")]

    @property
    def sentences(self) -> list[str]:
        return [text for text, _ in self.lines if text]


def word_verdict(
    trust: Trust,
    decision: Decision,
    standing: HeadToHead,
    words: Words,
    *,
    recommended_as: str,
    population: int | None = None,
    changes: str = "",
) -> Verdict:
    """Say what the decision is, as confidently as the run's trust allows.

    Args:
        trust, decision, standing: The featured model's.
        words: The user's terms.
        recommended_as: Why that model was chosen. It is empty if the model only leads on these rows.
        population: The size of the base to state counts and money for.
        changes: Any sentences that open it.
    """
    model = _standing(decision.model, standing, recommended_as, advise=trust.level == SOUND)
    if trust.level == DOUBTED:
        return Verdict(
            alarm=" ".join(trust.doubts[:MOST_DOUBTS]),
            changes=changes,
            action="Do not rely on this run yet.",
            result=_for_the_record(decision, words),
            model=model,
        )
    if decision.reach:
        return _without_an_aim(decision, words, model, changes)
    has_money = decision.chosen.profit is not None
    return Verdict(
        changes=changes,
        action=_action(decision, words),
        result=" ".join(filter(None, [_result(decision, words), _tie(decision, words)])),
        population=_population(decision, words, population) if population and trust.level == SOUND else "",
        model=model,
        assumption=ASSUMPTION if has_money else "",
    )


def word_rule(decision: Decision, words: Words) -> str:
    """How the deciding rule picks its rows."""
    rule, applied = decision.rule, decision.capacity_cutoff
    if rule.fills_capacity:
        ends = f" On these rows, that ends at {_ranking(rule, applied, words)}." if applied is not None else ""
        return f"The decision takes the highest scores, up to the capacity of {percent(rule.capacity)}.{ends}"
    if applied is not None:
        return (
            f"The cutoff on these rows is {_ranking(rule, applied, words)}, where the capacity of "
            f"{percent(rule.capacity)} runs out. With more room it would be {_ranking(rule, rule.cutoff or 0, words)}."
        )
    limits = [f"a capacity of {percent(rule.capacity)}"] if rule.capacity else []
    if decision.states_precision:
        limits.append("the limits on precision and recall")
    within = f", within {joined(limits)}" if limits else ""
    aims = {
        PROFIT: "where acting starts to pay" if rule.at_break_even else "the most profitable one",
        YOUDEN: "the one that best parts the two classes (Youden's)",
    }
    aim = aims.get(rule.name, "the best one")
    if rule.cutoff is None:
        return f"There is no cutoff. The aim was {aim}{within}."
    return f"The cutoff is {_ranking(rule, rule.cutoff, words)}: {aim}{within}."


def word_stored_rule(rule: Rule, words: Words) -> str:
    """The cutoffs that a rule brings to new rows."""
    if rule.cutoff is None or rule.cutoff_alone is None:
        return "There is no cutoff."
    alone = f"For one {words.row} alone, and in SQL, it takes {_ranking(rule, rule.cutoff_alone, words, exact=True)}."
    if rule.fills_capacity:
        return f"It takes the highest scores, up to the capacity of {percent(rule.capacity)}. {alone}"
    within = f", within a capacity of {percent(rule.capacity)}" if rule.capacity else ""
    cutoff = _ranking(rule, rule.cutoff, words, exact=True)
    return f"The cutoff is {cutoff}{within}. {alone if rule.each_cutoff else ''}".strip()


def _ranking(rule: Rule, value: float, words: Words, exact: bool = False) -> str:
    if rule.ranks_by == EXPECTED_GAIN:
        return f"an expected gain of {words.money(round(value, 6), 4 if exact else None)}"
    return f"a score of {number(value, 6 if exact else 3)}"


def _without_an_aim(decision: Decision, words: Words, model: str, changes: str) -> Verdict:
    """With no payoffs and no limit, nothing says how many are worth acting on."""
    (share, reached), *others = decision.reach.items()
    more = joined([f"the top {percent(own)} hold {percent(held)}" for own, held in others])
    return Verdict(
        changes=changes,
        action=f"The top {percent(share)} of {words.rows} hold {percent(reached)} of {words.positives}.",
        result=f"{capitalised(more)}. To learn how many are worth acting on, set decision.payoff or decision.capacity.",
        model=model,
        assumption=(
            f"With no stakes set, the decision takes the top {percent(decision.chosen.share)}, which parts the two "
            f"classes best and reaches {percent(decision.chosen.reached)} of {words.positives}."
        ),
    )


def _for_the_record(decision: Decision, words: Words) -> str:
    chosen = decision.chosen
    if not chosen.count:
        return f"As it stands, it picks no {words.rows}. {_tie(decision, words, money=False)}".strip()
    if not decision.acts_on_enough:
        return f"As it stands, it picks only {decision.acted_rows:,} of the test {words.rows}."
    return (
        f"As it stands, it picks {percent(chosen.share)} of the test {words.rows}, "
        f"among them {percent(chosen.reached)} of {words.positives}."
    )


def _action(decision: Decision, words: Words) -> str:
    share = decision.chosen.share
    if not share:
        return "The scores cannot say whom to choose." if decision.tie else f"{words.action} nobody."
    if math.isclose(share, 1):
        return f"{words.action} all {words.rows}."
    ranked = " by expected gain" if decision.rule.ranks_by == EXPECTED_GAIN else ""
    return f"{words.action} the top {percent(share)} of {words.rows}{ranked}."


def _result(decision: Decision, words: Words) -> str:
    chosen = decision.chosen
    if not chosen.count:
        return "" if decision.tie else _why_nobody(decision, words)
    if not decision.acts_on_enough:
        return f"That is only {decision.acted_rows:,} of the test {words.rows}: too few to say what it achieves."
    text = f"That reaches {percent(chosen.reached)} of {words.positives}"
    if decision.clear_lift:
        text += f", {number(chosen.lift, 1)} times as many as chance"
    elif not math.isclose(chosen.share, 1):
        text += ", not clearly more than chance"
    if decision.states_precision:
        text += f", and {percent(chosen.positives / chosen.count)} of those chosen are {words.positives}"
    if chosen.profit is None:
        return f"{text}."
    nobody = decision.nobody
    amount = f"{words.money(nobody.advantage_low)} to {words.money(nobody.advantage_high)}"
    text += f". The {kind_of_gain(nobody.profit)}, against doing nothing, is {amount} per {words.row}."
    return text if decision.clearly_pays else f"{text} That is not clearly better than doing nothing."


def kind_of_gain(doing_nothing: float | None) -> str:
    """What to call the gain from acting. It is the whole profit only if doing nothing earns and costs nothing."""
    return "profit" if not doing_nothing else "saving" if doing_nothing < 0 else "extra profit"


def _a_gain(nobody: Policy) -> str:
    return f"{'an' if (nobody.profit or 0) > 0 else 'a'} {kind_of_gain(nobody.profit)}"


def _tie(decision: Decision, words: Words, money: bool = True) -> str:
    tie = decision.tie
    if tie is None:
        return ""
    share, capacity = percent(decision.tied_share), percent(decision.rule.capacity)
    if decision.chosen.count:
        text = f"The next {share} of {words.rows} are tied, and do not all fit in the capacity of {capacity}."
    else:
        text = f"{share} of {words.rows} share the top score, which is more than the capacity of {capacity}."
    text += f" Filling it with a random pick from them would reach {percent(tie.reached)} of {words.positives}"
    if money and tie.profit is not None and decision.nobody.profit is not None:
        gain = words.money(tie.profit - decision.nobody.profit)
        text += f", for {_a_gain(decision.nobody)} of about {gain} per {words.row}"
    return f"{text}."


def _why_nobody(decision: Decision, words: Words) -> str:
    rule = decision.rule
    if rule.name != PROFIT:
        if rule.cutoff is None and not rule.fills_capacity:
            return "There is no useful cutoff: none beats picking at random."
        return f"No test {words.row} reaches the cutoff{' within the capacity' if rule.capacity else ''}."
    if decision.break_even is not None:
        return (
            f"At these payoffs, acting pays only where the chance of {words.outcome} is above "
            f"{percent(decision.break_even)}, and the model finds no such {words.rows} to choose."
        )
    return (
        f"At these payoffs, acting is expected to gain less than it costs for every {words.row} that could be chosen."
    )


def _population(decision: Decision, words: Words, size: int) -> str:
    chosen, nobody = decision.chosen, decision.nobody
    # Rounding up could pass the capacity.
    acted = rounded(chosen.share * size, down=True)
    reached = min(rounded(chosen.share * size * chosen.positives / chosen.count), acted)
    text = f"Of {size:,} {words.rows}, that is about {acted:,.0f}, reaching about {reached:,.0f} {words.positives}"
    if nobody.advantage_low is not None and nobody.advantage_high is not None:
        low, high = (words.money(rounded(end * size), 0) for end in (nobody.advantage_low, nobody.advantage_high))
        text += f", for {_a_gain(nobody)} of {low} to {high} in all"
    return text + "."


def rounded(value: float, down: bool = False) -> float:
    """Three significant digits, as these are estimates."""
    unit = 10 ** max(len(str(int(abs(value)))) - 3, 0)
    return float(((value + 1e-9) // unit if down else round(value / unit)) * unit)


def _standing(name: str, standing: HeadToHead, recommended_as: str, advise: bool) -> str:
    """Which model this is about, and how it fares against the others."""
    relations = [
        f"{verb} {joined(names, word)}"
        for verb, names, word in (
            ("beats", standing.beats, "and"),
            ("cannot be told from", standing.cannot_be_told_from, "or"),
            ("loses to", standing.loses_to, "and"),
        )
        if names
    ]
    if not relations:
        return f"These figures are for {name}, the only model."
    rows = "the test rows" if recommended_as else "these rows"
    compared = capitalised(f"by {metric_title(standing.metric)} on {rows} it {', and '.join(relations)}.")
    if recommended_as:
        return f"{'Use' if advise else 'These figures are for'} {name}, {recommended_as}. {compared}"
    return (
        f"These figures are for {name}, which leads on these rows. With no training rows to choose by, "
        f"no model is recommended. {compared}"
    )
