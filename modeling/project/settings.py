"""The settings: their types, their defaults, and which go together."""

import codecs
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

DEFAULT_CUTOFF = 0.5


def _as_text(value: Any) -> Any:
    return value if value is None or isinstance(value, list | dict) else str(value)


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def _as_share(value: Any) -> Any:
    return f"{value[:-1].strip()}e-2" if isinstance(value, str) and value.endswith("%") else value


def _as_column_or_false(value: Any) -> Any:
    return False if str(value).casefold() == "false" else _as_text(value)


Text = Annotated[str, BeforeValidator(_as_text)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_as_list)]
ColumnOrFalse = Annotated[str | Literal[False], BeforeValidator(_as_column_or_false)]
Share = Annotated[float, BeforeValidator(_as_share)]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_default(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        return {key: value for key, value in given.items() if value is not None or key not in cls.model_fields}


class DataSettings(Section):
    path: UserPath | None = None
    target: Text | None = None
    outcomes: UserPath | None = None
    positive: Text | None = None
    id: Text | None = None
    drop: Texts = ()
    keep: Texts = ()
    categorical: Texts = ()
    text: Texts = ()
    segments: Texts | None = None
    protected: Texts = ()
    weight: Text | None = None
    base_rate: Share | None = Field(default=None, gt=0, lt=1)
    treatment: Text | None = None
    control: Text | None = None
    actions: UserPath | None = None
    sheet: Text | None = None
    encoding: str = "utf-8-sig"
    separator: str | None = Field(default=None, min_length=1, max_length=1)
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    missing: Texts | dict[str, Texts] = ()
    columns: Texts | None = None
    header_row: int | None = Field(default=None, ge=1)
    skip_rows: Annotated[tuple[int, ...], BeforeValidator(_as_list)] = ()

    @model_validator(mode="after")
    def _one_kind_of_weights(self) -> Self:
        if self.weight is not None and self.base_rate is not None:
            raise ValueError("takes weight or base_rate, not both: base_rate is a short way to give weights")
        return self

    @model_validator(mode="after")
    def _control_needs_treatment(self) -> Self:
        if self.control is not None and not self.is_experiment:
            raise ValueError("has control but no treatment, the column that says what was done to each row. Add it")
        return self

    @property
    def is_experiment(self) -> bool:
        return self.treatment is not None or self.actions is not None

    @field_validator("separator", mode="before")
    @classmethod
    def _named_separator(cls, value: Any) -> Any:
        return "\t" if value in ("tab", "\\t") else value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str) -> str:
        try:
            codecs.lookup(value)
            "".encode(value)
        except LookupError:
            raise ValueError("must be a text encoding, such as utf-8-sig, cp1252 or utf-16") from None
        return value


class SplitSettings(Section):
    test: Literal["auto", "holdout", "cross_validation"] = "auto"
    test_share: Share = Field(default=0.2, gt=0, lt=1)
    folds: int = Field(default=5, ge=2, le=100)
    # Unset, each is decided from the table. False rules it out.
    time: ColumnOrFalse | None = None
    group: ColumnOrFalse | None = None
    test_path: UserPath | None = None
    test_from: Text | None = None
    gap: Text | None = None

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if not self.time and (self.test_from is not None or self.gap is not None):
            raise ValueError("needs time, the column that test_from and gap speak of. Add it")
        if self.test_from is not None and self.test_path:
            raise ValueError("takes test_from or test_path, not both: each says which rows are the test")
        if self.is_nested and self.test_path:
            raise ValueError("takes test: cross_validation or test_path, not both: each says which rows are the test")
        if self.is_nested and self.time:
            raise ValueError(
                "takes test: cross_validation or time, not both: cross-validation would judge early rows by models "
                "that saw later ones. Remove one"
            )
        return self

    @property
    def is_nested(self) -> bool:
        """Whether every row is judged, by nested cross-validation."""
        return self.test == "cross_validation"


class Amount(Section):
    """What one outcome is worth: `times` × the row's `column` + `plus`. A bare number is `plus`."""

    column: Text | None = None
    times: Share = 1
    plus: float = 0

    @model_validator(mode="before")
    @classmethod
    def _bare_number(cls, given: Any) -> Any:
        return given if isinstance(given, Mapping | Amount) else {"plus": given}

    @model_validator(mode="after")
    def _times_needs_column(self) -> Self:
        if self.column is None and self.times != 1:
            raise ValueError("has times but no column to multiply")
        return self


def as_typed(settings: Any) -> Any:
    """Dumped settings, with each amount that names no column as its bare number."""
    if not isinstance(settings, dict):
        return settings
    if {"times", "plus"} <= set(settings) and not settings.get("column"):
        return settings["plus"]
    return {key: as_typed(own) for key, own in settings.items()}


class PayoffSettings(Section):
    true_positive: Amount = Field(default_factory=Amount)
    false_positive: Amount = Field(default_factory=Amount)
    false_negative: Amount = Field(default_factory=Amount)
    true_negative: Amount = Field(default_factory=Amount)

    @model_validator(mode="after")
    def _something_at_stake(self) -> Self:
        if not any(amount.column or amount.plus for _, amount in self):
            raise ValueError("is zero for every outcome; give at least one a value, or remove it")
        return self

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(amount.column for _, amount in self if amount.column))


class DecisionSettings(Section):
    cutoff: Share | None = None
    payoff: PayoffSettings | None = None
    outcome_value: Amount | None = None
    action_cost: float | dict[str, float] | None = None
    capacity: Share | None = Field(default=None, gt=0, le=1)
    max_rows: int | None = Field(default=None, ge=1)
    min_precision: Share | None = Field(default=None, gt=0, le=1)
    min_recall: Share | None = Field(default=None, gt=0, le=1)
    population: int | None = Field(default=None, ge=1)
    currency: Text = ""

    @model_validator(mode="after")
    def _count_needs_population(self) -> Self:
        if self.max_rows is not None and self.population is None:
            raise ValueError("has max_rows but no population, the number of rows that those are chosen from. Add it")
        return self

    @field_validator("outcome_value")
    @classmethod
    def _worth_something(cls, value: Amount) -> Amount:
        if not (value.plus or (value.column and value.times)):
            raise ValueError("must be what one positive outcome is worth: above 0, or below 0 if it is unwanted")
        return value

    @field_validator("action_cost", mode="wrap")
    @classmethod
    def _costs(cls, given: Any, parse: ValidatorFunctionWrapHandler) -> Any:
        with suppress(ValidationError):
            costs = parse({str(arm): cost for arm, cost in given.items()} if isinstance(given, Mapping) else given)
            if min(costs.values() if isinstance(costs, dict) else [costs], default=-1) >= 0:
                return costs
        raise ValueError("must be a plain number from 0 up, or one for each arm, such as {Letter: 0.8, Call: 4}")

    @model_validator(mode="after")
    def _cost_needs_value(self) -> Self:
        if self.action_cost is not None and self.outcome_value is None:
            raise ValueError("has action_cost but no outcome_value, what one positive outcome is worth. Add it")
        return self

    @property
    def largest_share(self) -> float | None:
        """The share that may be acted on, under both capacity and max_rows."""
        of_rows = self.max_rows / self.population if self.max_rows and self.population else None
        shares = [min(share, 1.0) for share in (self.capacity, of_rows) if share is not None]
        return min(shares, default=None)

    @property
    def fixed_cutoff(self) -> float:
        """What predicted_class means."""
        return DEFAULT_CUTOFF if self.cutoff is None else self.cutoff


class WordSettings(Section):
    action: Text = "Act on"
    row: Text = "row"
    rows: Text | None = None
    positives: Text | None = None


class EvaluationSettings(Section):
    resamples: int = Field(default=1000, ge=2, le=100_000)
    skip: Texts = ()
    bias_variance_rounds: int = Field(default=5, ge=2)
    bias_variance_rows: int = Field(default=5000, ge=50)
    importance_repeats: int = Field(default=5, ge=1)
    importance_rows: int = Field(default=10_000, ge=50)


class CheckSettings(Section):
    accept: Texts = ()


class CacheSettings(Section):
    folder: UserPath | None = None
    megabytes: float = Field(default=2000, ge=0)


class Settings(Section):
    data: DataSettings = Field(default_factory=DataSettings)
    split: SplitSettings = Field(default_factory=SplitSettings)
    search: Literal["race", "full"] = "race"
    refit: bool = False
    decision: DecisionSettings = Field(default_factory=DecisionSettings)
    words: WordSettings = Field(default_factory=WordSettings)
    evaluation: EvaluationSettings = Field(default_factory=EvaluationSettings)
    checks: CheckSettings = Field(default_factory=CheckSettings)
    cache: CacheSettings = Field(default_factory=CacheSettings)
    seed: int = Field(default=0, ge=0, lt=2**32)
    jobs: int = -1
    isolate: bool = False
    dask_scheduler: str | None = None

    @field_validator("jobs")
    @classmethod
    def _some_jobs(cls, value: int) -> int:
        if value == 0:
            raise ValueError("must be a number of processes, or -1 for every core")
        return value

    def changed(self, **changes: Any) -> Self:
        """A copy with these values, unchecked. A section takes a mapping of the keys to change in it."""
        for name, value in changes.items():
            if isinstance(value, Mapping):
                changes[name] = getattr(self, name).model_copy(update=value)
        return self.model_copy(update=changes)

    @property
    def money_setting(self) -> str:
        """The setting that says what outcomes are worth in this kind of run."""
        return "decision.outcome_value" if self.data.is_experiment else "decision.payoff"

    @property
    def has_money(self) -> bool:
        return (self.decision.outcome_value if self.data.is_experiment else self.decision.payoff) is not None

    @property
    def money_columns(self) -> list[str]:
        """The columns that the `money_setting` names."""
        value, payoff = self.decision.outcome_value, self.decision.payoff
        if self.data.is_experiment:
            return [value.column] if value and value.column else []
        return payoff.columns if payoff else []
