"""The settings: their types and defaults, and how a file and overrides become them."""

import codecs
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from ..errors import InputError, suggest
from . import limits
from .yaml_text import parse_yaml

SettingsSource = Mapping[str, Any] | str | Path
GivenSettings = SettingsSource | Sequence[SettingsSource] | None
PROJECT_FILE = "config/settings.yaml"
SHARE_KEYS = (
    "data.base_rate",
    "split.test_share",
    "decision.capacity",
    "decision.min_precision",
    "decision.min_recall",
)
DEFAULT_CUTOFF = 0.5
PATH_KEYS = ("data.path", "split.test_path", "cache.folder")


def _as_text(value: Any) -> Any:
    return value if value is None or isinstance(value, list | dict) else str(value)


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def _as_share(value: Any) -> Any:
    return f"{value[:-1].strip()}e-2" if isinstance(value, str) and value.endswith("%") else value


Text = Annotated[str, BeforeValidator(_as_text)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_as_list)]
Share = Annotated[float, BeforeValidator(_as_share)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_default(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        return {key: value for key, value in given.items() if value is not None or key not in cls.model_fields}


class DataSettings(Section):
    path: Path | None = None
    target: Text | None = None
    positive: Text | None = None
    id: Text | None = None
    drop: Texts = ()
    keep: Texts = ()
    categorical: Texts = ()
    segments: Texts | None = None
    protected: Texts = ()
    weight: Text | None = None
    base_rate: Share | None = Field(default=None, gt=0, lt=1)
    sheet: Text | None = None
    encoding: str = "utf-8-sig"
    separator: str | None = Field(default=None, min_length=1, max_length=1)
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    missing: Texts = ()
    columns: Texts | None = None
    header_row: int | None = Field(default=None, ge=1)
    skip_rows: Annotated[tuple[int, ...], BeforeValidator(_as_list)] = ()

    @model_validator(mode="after")
    def _one_kind_of_weights(self) -> Self:
        if self.weight is not None and self.base_rate is not None:
            raise ValueError("takes weight or base_rate, not both: base_rate is a short way to give weights")
        return self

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
    test: Literal["holdout", "cross_validation"] = "holdout"
    test_share: Share = Field(default=0.2, gt=0, lt=1)
    folds: int = Field(default=5, ge=2, le=100)
    time: Text | None = None
    group: Text | None = None
    test_path: Path | None = None
    test_from: Text | None = None
    gap: Text | None = None

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.time is None and (self.test_from is not None or self.gap is not None):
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
    bias_variance_rounds: int = Field(default=10, ge=2)
    bias_variance_rows: int = Field(default=5000, ge=50)
    importance_repeats: int = Field(default=5, ge=1)
    importance_rows: int = Field(default=10_000, ge=50)


class CacheSettings(Section):
    folder: Path | None = None
    megabytes: float = Field(default=2000, ge=0)


class Settings(Section):
    data: DataSettings = Field(default_factory=DataSettings)
    split: SplitSettings = Field(default_factory=SplitSettings)
    search: Literal["race", "full"] = "race"
    refit: bool = False
    decision: DecisionSettings = Field(default_factory=DecisionSettings)
    words: WordSettings = Field(default_factory=WordSettings)
    evaluation: EvaluationSettings = Field(default_factory=EvaluationSettings)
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


def read_settings_file(path: Path, project: Path) -> dict[str, Any]:
    """The file's settings, unchecked, with its paths started at the project folder."""
    if not path.is_file():
        raise InputError(
            f"There is no settings file at {path}. Name a table (train TABLE --target COLUMN), "
            "go to your project's top folder, or start a project with `omnibus init DIR`."
        )
    if path.stat().st_size > limits.SETTINGS_BYTES:
        raise InputError(f"{path} is over the limit of {limits.SETTINGS_BYTES // 1024} KB. Is it a settings file?")
    try:
        given = parse_yaml(path.read_text(encoding="utf-8-sig"), str(path)) or {}
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    if not isinstance(given, dict):
        raise InputError(f"{path} must hold `key: value` lines, starting with `data:`.")
    for section, key in (dotted.split(".") for dotted in PATH_KEYS):
        if isinstance(given.get(section), dict) and isinstance(given[section].get(key), str):
            given[section][key] = project / Path(given[section][key]).expanduser()
    return given


def gather_settings(
    given: GivenSettings, project: Path, flags: Mapping[str, Any], project_file: bool = False
) -> list[Mapping[str, Any]]:
    """The layers to resolve: the given files and mappings, and then the flags that are set.

    With `project_file`, the project's own settings come first, unless another file is given.
    """
    sources = _sources(given)
    layers = [item if isinstance(item, Mapping) else read_settings_file(Path(item), project) for item in sources]
    if project_file and all(isinstance(item, Mapping) for item in sources):
        data = _merged(layers).get("data")
        names_table = isinstance(data, dict) and data.get("path")
        if (project / PROJECT_FILE).exists() or not names_table:
            layers.insert(0, read_settings_file(project / PROJECT_FILE, project))
    return [*layers, {key: value for key, value in flags.items() if value is not None}]


def _sources(given: GivenSettings) -> list[SettingsSource]:
    if given is None:
        return []
    sources: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(source, Mapping | str | Path) for source in sources):
        raise InputError('settings must be a file or a mapping, such as {"split.folds": 3}, or a list of those.')
    return sources


def note_unread_settings(given: GivenSettings, project: Path, target: str | None) -> list[str]:
    """For a run on a named table: a note if the project's settings, which it leaves out, are for the same target."""
    if any(isinstance(source, str | Path) for source in _sources(given)):
        return []
    with suppress(InputError):
        if resolve_settings(read_settings_file(project / PROJECT_FILE, project)).data.target == target:
            return [
                f"{PROJECT_FILE} is not read when a table is named, so its dropped columns, payoffs and capacity do "
                f'not apply. To use them, pass --settings {PROJECT_FILE} (in Python, settings="{PROJECT_FILE}").'
            ]
    return []


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Turn each `--set KEY=VALUE` into a dotted key and its value."""
    parsed = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, such as split.folds=3, but got {assignment!r}.")
        # A lone comma or bar is no YAML, but is how people type a separator.
        parsed[key.strip()] = value if len(value) == 1 else parse_yaml(value, f"--set {key}")
    return parsed


def resolve_settings(*layers: Mapping[str, Any]) -> Settings:
    """Merge the layers, whose keys may be dotted or nested, and check the result. Later layers win."""
    try:
        return Settings.model_validate(_merged(layers))
    except ValidationError as error:
        raise InputError("\n".join(_explain(problem) for problem in error.errors()[:8])) from None


def _merged(layers: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for layer in layers:
        _merge(merged, layer)
    return merged


def _merge(target: dict[str, Any], layer: Mapping[str, Any]) -> None:
    for dotted, value in layer.items():
        key, dot, rest = str(dotted).partition(".")
        inner = {rest: value} if dot else value
        if not isinstance(inner, Mapping):
            target[key] = inner
            continue
        if not isinstance(target.get(key), dict):
            target[key] = {}
        # A payoff given whole replaces the old one; merged, the two would mix their outcomes.
        elif key in ("payoff", *PayoffSettings.model_fields) and not dot:
            target[key].clear()
        _merge(target[key], inner)


def setting_keys(section: type[Section] = Settings, prefix: str = "") -> list[str]:
    """Every dotted key, sections included."""
    keys = []
    for name, field in section.model_fields.items():
        keys.append(prefix + name)
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, Section):
                keys += setting_keys(kind, f"{prefix}{name}.")
    return keys


def _explain(problem: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        keys = setting_keys()
        section, _, name = key.rpartition(".")
        misplaced = [known for known in keys if known.rpartition(".")[2] == name]
        siblings = [known.rpartition(".")[2] for known in keys if known.rpartition(".")[0] == section]
        hint = f"Did you mean {misplaced[0]!r}?" if misplaced else suggest(name, siblings)
        return f"There is no setting {key!r}. {hint}"
    rule = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if problem["type"] == "model_type":
        rule = "should hold `key: value` lines"
    hint = ""
    if problem["type"] in ("float_parsing", "int_parsing"):
        kind = "whole number" if problem["type"] == "int_parsing" else "number"
        rule = f"should be a plain {kind}, with no unit or separator"
        if key.endswith(".plus"):
            key, hint = key.removesuffix(".plus"), " To use a column, write {column: NAME, times: 0.3, plus: -9}."
    elif key in SHARE_KEYS:
        hint = " It is a share: write 0.2 or 20%."
        if key == "decision.capacity":
            hint += " To act on a number of rows, use predict --top or decision.max_rows."
    got = "" if isinstance(problem["input"], Mapping) else f", but got {str(problem['input'])[:80]!r}"
    return f"The setting {key} {rule}{got}.{hint}"
