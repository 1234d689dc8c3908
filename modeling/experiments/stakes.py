"""What an experiment's outcome is worth, and what each arm costs."""

from dataclasses import dataclass, replace

import numpy as np

from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..dataset.target import Labels
from ..errors import InputError, listing, suggest
from ..project.settings import DecisionSettings, Settings
from ..reading.text import TRUE_LIKE, name_words, value_key
from ..stats.arrays import Array
from .arms import ArmReader, find_arm

# The starts of words that name an outcome which nobody acts to bring about.
UNWANTED = (
    *("abandon", "arrears", "attrit", "cancel", "churn", "complain", "death", "default", "delinquen", "died", "drop"),
    *("exit", "fail", "fraud", "lapse", "left", "lost", "noshow", "quit", "readmi", "relapse", "unsub"),
)
WANTED = (
    *("accept", "bought", "buy", "click", "conver", "donat", "order", "purchas", "renew", "repaid", "respon", "retain"),
    *("sale", "signup", "stay", "subscri", "upgrad", "visit"),
)
NEGATIONS = {"no", "non", "not", "never"}


@dataclass(frozen=True)
class Stakes:
    """One positive outcome is worth `plus` + `times` × the row's `column`. Without money it counts 1, or −1.

    Attributes:
        arms: The arms' labels, the control's first.
        costs: What each arm but the control costs for one row.
        is_wanted: Whether more of the outcome is better.
        fill: What a gap in the column counts as.
        amounts: Where only the outcome fills that column in, what a positive was worth on average in each arm.
    """

    arms: list[str]
    costs: list[float]
    has_money: bool
    is_wanted: bool
    plus: float
    times: float = 0.0
    column: str | None = None
    fill: float = 0.0
    amounts: list[float] | None = None

    @classmethod
    def of(cls, reader: ArmReader, schema: Schema, settings: Settings, train: Sample) -> "Stakes":
        """An amount that only the outcome fills in cannot be known in time, so choices go by each arm's mean."""
        value, costs = settings.decision.outcome_value, _costs(settings.decision, reader)
        if value is None:
            is_wanted = not sounds_unwanted(schema.labels)
            return cls(reader.arms, costs, False, is_wanted, 1.0 if is_wanted else -1.0)
        column, fill = schema.payoff_columns[value.column] if value.column else (None, 0.0)
        stakes = cls(reader.arms, costs, True, True, value.plus, value.times, column, fill)
        positives = train.take(train.actual == 1)
        worth, arms, sampling = stakes.worth(positives), reader.arms_of(positives), positives.sampling
        mean = sampling.mean(worth)
        stakes = replace(stakes, is_wanted=mean >= 0)
        if not reader.amount:
            return stakes
        by_arm = [np.flatnonzero(arms == arm) for arm in range(len(reader.arms))]
        amounts = [sampling.within(own).mean(worth[own]) if len(own) else mean for own in by_arm]
        return replace(stakes, plus=mean, column=None, amounts=amounts)

    @property
    def sign(self) -> int:
        return 1 if self.is_wanted else -1

    @property
    def actions(self) -> list[str]:
        """What sentences call each arm but the control."""
        arms = self.arms[1:]
        return ["acting"] if len(arms) == 1 else [arm if any(map(str.isalpha, arm)) else f"arm {arm}" for arm in arms]

    def worth(self, rows: Sample) -> Array:
        """What a positive outcome is worth in each row, as far as that is known before acting."""
        if self.column is None:
            return np.full(len(rows), self.plus)
        return np.asarray(self.plus + self.times * rows.values[self.column].fillna(self.fill).to_numpy())

    def gains(self, effects: Array, worth: Array, risk: Array) -> Array:
        """For each row and arm: effect × worth − cost.

        An arm that changes the amount, as a discount does, changes it too for the `risk` that needed no action.
        """
        if self.amounts is None:
            return np.asarray(effects * worth[:, None] - self.costs)
        amounts = np.array(self.amounts[1:])
        return np.asarray(effects * amounts + np.outer(risk, amounts - self.amounts[0]) - self.costs)


def earnings(rows: Sample, stakes: Stakes, reader: ArmReader, settings: Settings) -> Array:
    """What each row's outcome really brought."""
    if reader.amount and (value := settings.decision.outcome_value):
        stakes = replace(stakes, column=reader.amount, plus=value.plus, fill=0.0)
    return np.asarray(rows.actual * stakes.worth(rows))


def _costs(decision: DecisionSettings, reader: ArmReader) -> list[float]:
    """What each arm but the control costs. A list that gave several arms has one, at their mean cost."""
    given, (control, *others) = decision.action_cost, reader.arms
    if not isinstance(given, dict):
        return [given or 0.0] * len(others)
    shares = reader.drawn.given if reader.drawn else {}
    needed = list(shares) or others
    named = {label: find_arm(label, [control, *needed]) for label in given}
    by_arm = {named[label]: cost for label, cost in given.items()}
    if absent := [arm for arm in needed if arm not in by_arm]:
        raise InputError(
            f"decision.action_cost has {listing(given)}, but no cost for the arm {listing(absent)}. "
            "Add it, or give one number for all."
        )
    # A list need not have given every arm that the project has a cost for.
    if not reader.drawn and (unknown := [label for label, arm in named.items() if arm is None]):
        raise InputError(
            f"decision.action_cost has {unknown[0]!r}, which is no arm in {reader.column!r}. "
            f"{suggest(unknown[0], reader.arms)} Correct it, or remove it."
        )
    if by_arm.get(control):
        raise InputError(f"decision.action_cost gives the control, {control!r}, a cost. Give what each arm adds to it.")
    if shares:
        return [sum(by_arm[arm] * share for arm, share in shares.items())]
    return [by_arm[arm] for arm in needed]


def sounds_unwanted(labels: Labels, positives: str = "") -> bool:
    """Whether the outcome's name, or the user's word for the `positives`, says that nobody wants it."""
    return _sounds_like(UNWANTED, labels, positives)


def sounds_wanted(labels: Labels, positives: str = "") -> bool:
    return _sounds_like(WANTED, labels, positives) and not sounds_unwanted(labels, positives)


def _sounds_like(starts: tuple[str, ...], labels: Labels, positives: str) -> bool:
    words = name_words(labels.target if value_key(labels.positive) in TRUE_LIKE else labels.positive)
    words += name_words(positives)
    return any(word.startswith(starts) for word in words) and not NEGATIONS.intersection(words)
