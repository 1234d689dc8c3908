"""Read settings files, mappings and flags, and merge them into checked settings."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import ValidationError

from ..errors import InputError, suggest
from . import limits
from .settings import PayoffSettings, Section, Settings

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
PATH_KEYS = ("data.path", "data.outcomes", "data.actions", "split.test_path", "cache.folder")
# The keys under these are the user's columns and arms, whose names may hold dots.
KEYED_BY_THE_USER = ("missing", "action_cost")
# A payoff given whole replaces the old one; merged, the two would mix their outcomes.
REPLACED_WHOLE = ("payoff", "outcome_value", *PayoffSettings.model_fields)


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
    layers = [
        item if isinstance(item, Mapping) else read_settings_file(Path(item).expanduser(), project) for item in sources
    ]
    if project_file and not names_a_file(given):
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


def names_a_file(given: GivenSettings) -> bool:
    """Whether a settings file is among the given settings. It then stands in for the project's."""
    return any(not isinstance(source, Mapping) for source in _sources(given))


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
        if dot:
            _merge(_section(target, key), {rest: value})
        elif not isinstance(value, Mapping):
            target[key] = value
        elif key in KEYED_BY_THE_USER:
            target[key] = dict(value)
        elif key in REPLACED_WHOLE:
            target[key] = _merged([value])
        else:
            _merge(_section(target, key), value)


def _section(target: dict[str, Any], key: str) -> dict[str, Any]:
    """The mapping under this key, which takes the place of any other value there."""
    if not isinstance(target.get(key), dict):
        target[key] = {}
    section: dict[str, Any] = target[key]
    return section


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
        return f"There is no setting {key!r}. {_nearest_setting(key)}"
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


def _nearest_setting(key: str) -> str:
    """A sentence that names a setting of the same name in another section, or else the nearest in this one."""
    keys = setting_keys()
    section, _, name = key.rpartition(".")
    if misplaced := [known for known in keys if known.rpartition(".")[2] == name]:
        return f"Did you mean {misplaced[0]!r}?"
    return suggest(name, [known.rpartition(".")[2] for known in keys if known.rpartition(".")[0] == section])


def parse_yaml(text: str, source: str) -> Any:
    """Mappings, lists and strings. An empty or `null` value becomes None, except inside a list."""
    values = count(1)

    def convert(node: yaml.Node, in_list: bool = False) -> Any:
        if next(values) > limits.SETTINGS_VALUES:
            raise InputError(
                f"{source} expands to more than the limit of {limits.SETTINGS_VALUES:,} values. "
                "Write it without nested aliases (*name)."
            )
        if isinstance(node, yaml.SequenceNode):
            return [convert(item, in_list=True) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            mapping = {}
            for key, value in node.value:
                name = str(convert(key, in_list=True))
                if name in mapping:
                    raise InputError(f"{source} sets {name!r} again on line {key.start_mark.line + 1}. Keep one.")
                mapping[name] = convert(value)
            return mapping
        return None if node.tag.endswith(":null") and not in_list else node.value

    try:
        root = yaml.compose(text, Loader=yaml.SafeLoader)
        return None if root is None else convert(root)
    except RecursionError:
        raise InputError(f"{source} nests too deeply, or an alias refers to itself. Flatten it.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(
            f"{source} is not valid YAML{f' at line {mark.line + 1}' if mark else ''}: "
            f"{getattr(error, 'problem', error)}.\n"
            "Indent with spaces, write a list as [a, b], close every bracket, and put punctuation or Windows paths in "
            "single quotes."
        ) from error
