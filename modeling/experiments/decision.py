"""Choose between targeting and the policies that need no learner, and measure each against the one that is chosen."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import norm

from ..decision.rules import first_left_out
from ..phrases import percent
from ..stats.arrays import ROUNDING, Array
from ..stats.sampling import Z_95, Estimate
from .learners import RISK
from .rules import BY_RISK, BY_VALUE, EVERYBODY, NOBODY, RANDOM, TARGETED, ArmRule, LearnerCase, by_risk
from .trial import Trial

# On the rows that picked it, a learner has to lead at 99%, which is this much further than 95%.
STRICTER = 2.576 / Z_95
FEWEST_LEFT = 100
# A capacity that takes in this much of the rows is no pick among them.
NEARLY_ALL = 0.995
AMONG_THE_CHOSEN = "among those like the last list's"


@dataclass(frozen=True)
class Policy:
    """What a policy achieves for each row of the whole base, against acting on nobody.

    Attributes:
        label: What it does, to follow "than" in a sentence.
        shares: The share of the base that gets each arm.
        advantage: How much more the recommended policy gains, on the same rows.
    """

    name: str
    label: str
    shares: Array
    effect: Estimate
    gain: Estimate
    advantage: Estimate
    over_capacity: bool

    @property
    def share(self) -> float:
        return float(self.shares.sum())

    @property
    def gives_one_arm(self) -> bool:
        """Whether it gives the same arm to all, or to a random pick."""
        return self.name.startswith((EVERYBODY, RANDOM))


@dataclass(frozen=True)
class ArmDecision:
    """The `rule` to follow, and every policy, the recommended one first.

    Attributes:
        blanket: The name of the best policy that needs no learner.
        best_arm: That of the policy that does best among those that give one arm to all, or to all that fit.
        lead_in_training: How far targeting is ahead of the blanket policy on the training rows, out of fold.
        on_the_rest: What the best arm would do to the rows that targeting leaves alone.
    """

    rule: ArmRule
    policies: list[Policy]
    blanket: str
    best_arm: str
    lead_in_training: Estimate | None
    on_the_rest: Estimate

    def policy(self, name: str) -> Policy:
        return next(policy for policy in self.policies if policy.name == name)


def decide(case: LearnerCase, in_training: LearnerCase | None, constant: Array, may_target: bool) -> ArmDecision:
    """Target only where that can be told from the best blanket policy.

    The test rows alone seldom show that, so a clear lead on the training rows counts if the test rows agree in sign.

    Args:
        case: The best learner on the test rows.
        in_training: The same on the training rows, out of fold, unless those are the test rows too.
        constant: Each arm's mean effect on the training rows.
        may_target: Whether that learner is ahead of the constant effect in cross-validation.
    """
    trial, capacity = case.trial, case.rule.capacity
    rules, labels = _rules(trial, constant, case.rule)
    given = {name: case.given(rule) for name, rule in rules.items()}
    gains = {name: trial.gain(own) for name, own in given.items()}
    fitting = [name for name in rules if name != TARGETED and rules[name].capacity == capacity]
    best_arm = max((name for name in fitting if rules[name].arm is not None), key=lambda name: gains[name].value)
    # An action that costs nothing would seem to pay by luck half the time.
    costs = {name: trial.shares(given[name]) @ trial.stakes.costs for name in fitting}
    sure = [name for name in fitting if name == NOBODY or costs[name] or clearly_gains(gains[name], trial)]
    blanket = max(sure, key=lambda name: (round(gains[name].value, 12), name != BY_VALUE))

    lead, lead_in_training = trial.gain(given[TARGETED] - given[blanket]), None
    if in_training:
        own, other = (in_training.given(rules[name]) for name in (TARGETED, blanket))
        lead_in_training = in_training.trial.gain(own - other)
    is_ahead = all(gains[TARGETED].value > gains[name].value + ROUNDING for name in fitting)
    chosen = TARGETED if may_target and is_ahead and _is_clear_lead(lead, lead_in_training) else blanket

    share, arm = float(trial.shares(given[TARGETED]).sum()), rules[best_arm].arm or 0
    given[BY_RISK] = by_risk(case.risk, arm, share, trial)
    labels[TARGETED] = f"targeting by {'the risk baseline' if case.name == RISK else case.name}"
    labels[BY_RISK] = f"{_giving(arm, trial)} {percent(share)} by risk{_among(trial)}"
    if trial.listed_ranks is not None:
        labels[BY_RISK] = f"{_giving(arm, trial)} the top {percent(share)} by the last list's risk"
    policies = [
        Policy(
            name,
            labels[name],
            trial.shares(given[name]),
            trial.effect(given[name]),
            trial.gain(given[name]),
            Estimate() if name == chosen else trial.gain(given[chosen] - given[name]),
            over_capacity=name not in (*fitting, TARGETED, BY_RISK),
        )
        for name in dict.fromkeys([chosen, TARGETED, BY_RISK, *rules])
    ]
    rest = 1 - given[TARGETED].sum(axis=1)
    on_the_rest = trial.evidence.among(trial.scores.effects[:, arm], rest) if rest.sum() >= FEWEST_LEFT else Estimate()
    return ArmDecision(rules[chosen], policies, blanket, best_arm, lead_in_training, on_the_rest)


def clearly_gains(gain: Estimate, trial: Trial) -> bool:
    """Whether a gain is above 0 at 95%, allowing for the number of arms that it is the best of (Bonferroni)."""
    return bool(gain.value > norm.isf(0.025 / len(trial.stakes.costs)) / Z_95 * gain.critical * gain.error)


def _is_clear_lead(on_test: Estimate, in_training: Estimate | None) -> bool:
    if in_training is None:
        # Where every row is judged, the test rows picked the learner too.
        return _is_very_clear(on_test)
    return on_test.low > 0 or _is_very_clear(in_training)


def _is_very_clear(lead: Estimate) -> bool:
    return lead.value > STRICTER * lead.critical * lead.error


def with_each_cutoff(rule: ArmRule, in_training: LearnerCase) -> ArmRule:
    """The rule with the expected gain at which the capacity ran out on the training rows."""
    trial = in_training.trial
    _, ranking, wanted = in_training.choices(rule)
    room = np.inf if rule.capacity is None else rule.capacity / trial.coverage
    return replace(rule, each_cutoff=first_left_out(wanted, ranking, room + ROUNDING, trial.evidence.weights) or 0.0)


def _giving(arm: int, trial: Trial) -> str:
    actions = trial.stakes.actions
    return "acting on" if len(actions) == 1 else f"giving {actions[arm]} to"


def _among(trial: Trial) -> str:
    return "" if trial.coverage == 1 else f" {AMONG_THE_CHOSEN}"


def _rules(trial: Trial, constant: Array, within: ArmRule) -> tuple[dict[str, ArmRule], dict[str, str]]:
    """Targeting and each blanket policy, and the latter's labels. The best arm's policies go by their bare names."""
    stakes, mean_gains = trial.stakes, trial.mean_gains
    is_limited = within.capacity is not None and within.capacity < NEARLY_ALL * trial.coverage
    rules, labels = {TARGETED: within}, {}
    everybody = "everybody" if trial.coverage == 1 else "all like those that the last list chose"
    for place, arm in enumerate(np.argsort(-mean_gains, kind="stable").tolist()):
        suffix = f": {stakes.arms[arm + 1]}" if place else ""
        giving = _giving(arm, trial)
        if is_limited:
            rules[RANDOM + suffix] = replace(within, policy=RANDOM, arm=arm)
            labels[RANDOM + suffix] = f"{giving} a random {percent(within.capacity)}{_among(trial)}"
            # It passes the capacity, and is only there to compare with.
            rules[EVERYBODY + suffix] = ArmRule(EVERYBODY, arm)
        else:
            rules[EVERYBODY + suffix] = replace(within, policy=EVERYBODY, arm=arm)
        labels[EVERYBODY + suffix] = f"{giving} {everybody}"
    if stakes.column:
        rules[BY_VALUE] = replace(within, policy=BY_VALUE, effects=constant.tolist())
        labels[BY_VALUE] = f"picking by {stakes.column} alone"
    return rules | {NOBODY: replace(within, policy=NOBODY)}, labels | {NOBODY: "acting on nobody"}
