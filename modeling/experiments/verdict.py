"""An experiment's decision in plain words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..decision.trust import DOUBTED, SOUND, THIN, HeadToHead, Trust, doubts_of
from ..decision.verdict import MOST_DOUBTS, rounded
from ..findings import Finding
from ..phrases import capitalised, joined, percent, points
from ..stats.effect import ERRORS_TO_SHOW
from ..stats.sampling import Estimate
from .amounts import change_of_rate, in_money, in_points, money_digits, opposite
from .decision import AMONG_THE_CHOSEN, ArmDecision, Policy, clearly_gains
from .learners import CONSTANT, RISK
from .rules import BY_RISK, BY_VALUE, EVERYBODY, NOBODY, RANDOM, TARGETED
from .scope import Scope
from .trial import Trial, mean_effects

# The size of a larger test is given for an effect of at least this share of what the present one could show.
SMALLEST_WORTH_SHOWING = 0.25
# In standard errors.
CLEAR_CHANGE = 3


@dataclass(frozen=True, kw_only=True)
class ArmVerdict:
    """The sentences of an experiment, in the order in which they are told. Any but `action` and `model` may be empty.

    Attributes:
        alarm: The doubts about the run. Where there are any, nothing after them gives advice or names money.
        action, result, population: Which arm to give to whom, what that brings for each row, and for the whole base.
        beside: How that compares with targeting, with acting on everybody, and with going by risk.
        size: If the test was too small to tell, the size that would do.
        whom: The column along which the effect most clearly differs, if any does.
        campaign: For a list, what acting on it achieved.
        effects: What each arm did on average.
        model: Which learner this is about, and how it fares against the baselines.
        looks: How many runs have been judged on the same test rows, if more than one.
        assumption: What all this rests on.
    """

    alarm: str = ""
    action: str
    result: str = ""
    population: str = ""
    beside: str = ""
    size: str = ""
    whom: str = ""
    campaign: str = ""
    effects: str = ""
    model: str
    looks: str = ""
    assumption: str = ""

    @property
    def text(self) -> str:
        return " ".join(filter(None, vars(self).values()))


def assess_trust(decision: ArmDecision, trial: Trial, findings: Sequence[Finding]) -> Trust:
    """Without a serious finding, a run is sound if its policy clearly gains, or acting clearly loses."""
    if doubts := doubts_of(findings):
        return Trust(DOUBTED, doubts)
    is_sure = clearly_gains(decision.policies[0].gain, trial)
    if decision.rule.policy == NOBODY:
        is_sure = all(policy.gain.high < 0 for policy in decision.policies if policy.gives_one_arm)
    return Trust(SOUND if is_sure else THIN, [])


@dataclass(frozen=True)
class Wording:
    """Words one decision.

    Attributes:
        effects: Each arm's mean effect, on all the rows.
        earlier: The same on the training rows, if those are from another time or file than the trial's.
    """

    decision: ArmDecision
    trust: Trust
    trial: Trial
    scope: Scope
    effects: Sequence[Estimate]
    earlier: Sequence[Estimate]

    def verdict(self, recommended: str, standing: HeadToHead, population: int | None) -> ArmVerdict:
        model = _model(recommended, standing)
        if self.trust.level == DOUBTED:
            alarm = " ".join(self.trust.doubts[:MOST_DOUBTS])
            return ArmVerdict(alarm=alarm, action="Do not rely on this run yet.", model=model)
        is_sound = self.trust.level == SOUND
        has_totals = is_sound and self._chosen.share and self.scope.knows_the_base
        return ArmVerdict(
            action=self._action() if is_sound else f"The test was too small to tell whether acting {self._succeeds}.",
            result=self._result() if is_sound else f"The best guess: {self._action()} {self._result()}",
            population=self._population(population) if population and has_totals else "",
            beside=self._why_targeting() if self._chosen.name == TARGETED else self._why_no_targeting(),
            size="" if is_sound else self._size(),
            effects=" ".join([*map(self._effect, self.trial.stakes.actions, self.effects), *self._changes()]),
            model=model,
            assumption=self._assumption(),
        )

    @property
    def _chosen(self) -> Policy:
        return self.decision.policies[0]

    @property
    def _rows(self) -> int:
        return self.trial.evidence.sampling.rows

    @property
    def _trial_effects(self) -> list[Estimate]:
        return mean_effects(self.trial.scores, self.trial.evidence.sampling)

    @property
    def _by_risk(self) -> list[Policy]:
        """The policy by risk, unless it takes all or nobody."""
        policy = self.decision.policy(BY_RISK)
        return [policy] if 0.005 < policy.share / self.trial.coverage < 0.995 else []

    @property
    def _succeeds(self) -> str:
        return "pays" if self.trial.stakes.has_money else "helps"

    def _action(self) -> str:
        words, stakes, policy = self.trial.words, self.trial.stakes, self.decision.rule.policy
        if policy == NOBODY:
            if self.trust.level != SOUND:
                return f"{words.action} nobody."
            harms = all(map(self._harms, self._trial_effects))
            return f"{words.action} nobody: acting {'does harm' if harms else 'costs more than it brings'}."
        by_arm = sorted(zip(self._chosen.shares.tolist(), stakes.actions, strict=True), reverse=True)
        (share, arm), *others = [own for own in by_arm if own[0]]
        whom = f"{'any ' if policy == RANDOM else ''}{percent(share)} of {words.rows}"
        if policy == EVERYBODY:
            whom = f"all {words.rows}"
        if policy in (EVERYBODY, RANDOM) and self.scope.model:
            whom += " like those that the last list chose" if policy == EVERYBODY else f", {AMONG_THE_CHOSEN}"
        text = f"{words.action} {whom}"
        if len(by_arm) > 1:
            text = joined([f"Give {arm} to {whom}", *(f"{name} to {percent(part)}" for part, name in others)])
        picked = {TARGETED: "expected gain" if stakes.has_money else "expected effect", BY_VALUE: stakes.column}
        return f"{text}, picked by {picked[policy]}." if policy in picked else f"{text}."

    def _result(self) -> str:
        words, is_nobody = self.trial.words, self.decision.rule.policy == NOBODY
        policy = self.decision.policy(self.decision.best_arm) if is_nobody else self._chosen
        subject, rate = capitalised(policy.label) if is_nobody else "That", change_of_rate(policy.effect, words)
        over_all = f" Both are counted over all {words.rows}, acted on or not." if policy.share < 0.999 else ""
        if not self.trial.stakes.has_money:
            return f"{subject} {rate}{f', over all {words.rows}' if over_all else ''}."
        verb, gain = ("earns", policy.gain) if policy.gain.value >= 0 else ("loses", opposite(policy.gain))
        return f"{subject} {verb} {in_money(gain, words)} per {words.row} against doing nothing, and {rate}.{over_all}"

    def _population(self, size: int) -> str:
        words, chosen = self.trial.words, self._chosen
        text = f"Of {size:,} {words.rows}, that is about {rounded(chosen.share * size, down=True):,.0f}"
        low, high = (rounded(end * size) for end in (chosen.gain.low, chosen.gain.high))
        if self.trial.stakes.has_money:
            return f"{text}, for a profit of {words.money(low, 0)} to {words.money(high, 0)} in all."
        way = "more" if self.trial.stakes.is_wanted else "fewer"
        return f"{text}, for {low:,.0f} to {high:,.0f} {way} {words.positives}."

    def _why_targeting(self) -> str:
        decision, blanket = self.decision, self.decision.policy(self.decision.blanket)
        rivals = [decision.policy(name) for name in dict.fromkeys([decision.blanket, decision.best_arm])]
        gaps = [self._gap(rival.advantage, rival.label) for rival in (*rivals, *self._by_risk) if rival.name != NOBODY]
        text = f"It does {joined(gaps)}."
        if decision.lead_in_training and not blanket.advantage.low > 0:
            lead = self._gap(decision.lead_in_training, blanket.label)
            text += f" The test rows alone cannot confirm its lead, but in cross-validation it does {lead}."
        if self._harms(decision.on_the_rest):
            action = self.trial.stakes.actions[int(self.trial.mean_gains.argmax())]
            text += (
                f" Among the others, {action} does harm: it {change_of_rate(decision.on_the_rest, self.trial.words)}."
            )
        return text

    def _why_no_targeting(self) -> str:
        targeted = self.decision.policy(TARGETED)
        text, lead = f"{capitalised(targeted.label)} adds nothing that this test can show", opposite(targeted.advantage)
        if lead.error == 0:
            return f"{text}: it would do just the same."
        text += f": it does {self._gap(lead, self._chosen.label)}."
        if lead.low > 0:
            text += " That lead may be luck, as cross-validation does not bear it out."
        elif lead.value > lead.error and self.trust.level == SOUND:
            rows = f"{self._rows_to_show(lead.value, lead):,.0f} {self.trial.words.rows}"
            text += f" If that lead is real, a test of about {rows} would show it."
        for by_risk in self._by_risk:
            text += f" {capitalised(by_risk.label)} does {self._gap(opposite(by_risk.advantage))}"
            text += ", which is worth a test of its own." if by_risk.advantage.high < 0 else "."
        return text

    def _gap(self, gap: Estimate, other: str = "") -> str:
        """Such as "£0.04 (£0.01 to £0.07) better than acting on everybody"."""
        size, way = (gap, "better") if gap.value >= 0 else (opposite(gap), "worse")
        amount = in_money(size, self.trial.words) if self.trial.stakes.has_money else in_points(size)
        return f"{amount} {way}{f' than {other}' if other else ''}"

    def _size(self) -> str:
        words, decision = self.trial.words, self.decision
        gain = self._chosen.gain
        unclear = [policy.gain for policy in decision.policies if policy.gives_one_arm and not policy.gain.is_clear]
        if decision.rule.policy == NOBODY and unclear:
            gain = max(unclear, key=lambda estimate: estimate.value)
        if not gain.error > 0:
            return ""
        smallest = ERRORS_TO_SHOW * gain.error
        wanted = max(abs(gain.value), SMALLEST_WORTH_SHOWING * smallest)
        if self.trial.stakes.has_money:
            what = "a profit or loss"
            could, would = (f"{words.money(size, money_digits(gain))} per {words.row}" for size in (smallest, wanted))
        else:
            what = "an effect"
            could, would = (f"{points(size)} points" for size in (smallest, wanted))
        return (
            f"Its {self._rows:,} {'test ' if self.earlier else ''}{words.rows} could reliably show {what} of {could}. "
            f"To show one of {would}, test about {self._rows_to_show(wanted, gain):,.0f}."
        )

    def _rows_to_show(self, size: float, estimate: Estimate) -> float:
        return rounded(self._rows * (ERRORS_TO_SHOW * estimate.error / size) ** 2)

    def _harms(self, effect: Estimate) -> bool:
        """Where an arm may change the amounts too, fewer outcomes need be no harm."""
        stakes = self.trial.stakes
        return not stakes.amounts and (effect.high < 0 if stakes.is_wanted else effect.low > 0)

    def _effect(self, action: str, effect: Estimate) -> str:
        opening = f"{'Over the training and test rows together' if self.earlier else 'On average'}, {action}"
        if not effect.is_clear:
            return f"{opening} has no clear effect: {in_points(effect)}."
        harm = ", and so does harm" if self._harms(effect) else ""
        return f"{opening} {change_of_rate(effect, self.trial.words)}{harm}."

    def _changes(self) -> Iterator[str]:
        for action, before, now in zip(self.trial.stakes.actions, self.earlier, self._trial_effects, strict=False):
            if abs(now.value - before.value) > CLEAR_CHANGE * math.hypot(now.error, before.error):
                yield f"The effect of {action} has changed, from {in_points(before)} in training to {in_points(now)}."

    def _assumption(self) -> str:
        words, stakes, sentences = self.trial.words, self.trial.stakes, []
        if self.earlier:
            sentences.append(
                f"The decision rests on the {self._rows:,} test {words.rows} alone, not on the earlier ones."
            )
        if self.scope.model:
            base = f"They make up {percent(self.scope.coverage)} of those that were scored."
            if not self.scope.knows_the_base:
                base = "The table has no others, so every share and amount is of such rows alone."
            sentences.append(f"This speaks only for {words.rows} like those that the last list chose. {base}")
        if not stakes.has_money:
            sentences.append(
                f"This takes {words.outcome} to be {'' if stakes.is_wanted else 'un'}wanted, and acting to be free. "
                "To say otherwise, set decision.outcome_value, below 0 if it is unwanted, and decision.action_cost."
            )
        elif not any(stakes.costs):
            sentences.append("This takes acting to be free. If it is not, set decision.action_cost.")
        return " ".join(sentences)


def _model(recommended: str, standing: HeadToHead) -> str:
    if recommended == CONSTANT:
        return "In cross-validation, no learner does better than the same effect for everyone."
    names = {CONSTANT: "the same effect for everyone", RISK: "ranking by risk"}
    relations = []
    for verb, rivals, conjunction in (
        ("beats", standing.beats, "and"),
        ("cannot be told from", standing.cannot_be_told_from, "or"),
        ("loses to", standing.loses_to, "and"),
    ):
        if baselines := [title for name, title in names.items() if name in rivals]:
            relations.append(f"{verb} {joined(baselines, conjunction)}")
    best = f"The best learner is {recommended}"
    if recommended == RISK:
        best = "No learner does better than ranking by risk"
    return f"{best} in cross-validation. On the test rows, its ranking {', and '.join(relations)}."
