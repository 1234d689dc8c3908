"""What a project's settings mean for a table that is named on the command line, such as next month's export."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError, listing
from ..project.resolve import PROJECT_FILE, read_settings_file, resolve_settings
from ..project.settings import DataSettings, Settings
from ..reading.read import Source, column_names
from ..reading.text import match_column, value_key

Layers = Sequence[Mapping[str, Any]]
# An export gains and loses a column now and then, and is still the same table.
SAME_TABLE_SHARE = 0.8
# These describe one file, and would misread another.
OF_ONE_FILE = (
    "data.path",
    "data.outcomes",
    "data.actions",
    "data.sheet",
    "data.separator",
    "data.header_row",
    "data.skip_rows",
)


def with_project_settings(source: Source, given: Layers, project: Path) -> tuple[Settings, list[str]]:
    """The settings to train this table with, and a note on what they take from the project's.

    A table with the project's target and columns is its study, and gets its settings under the `given` ones. Any
    other table gets only the columns that the project drops or protects.
    """
    plain = resolve_settings(*given)
    if not (project / PROJECT_FILE).is_file():
        return plain, []
    written = read_settings_file(project / PROJECT_FILE, project)
    own = resolve_settings(written)
    if _same_outcome(own.data, plain.data) and (changes := _changes_for(source, given, own)) is not None:
        note = f"This table has the project's target and columns, so {PROJECT_FILE} applies."
        return resolve_settings(written, changes, _replaced_by(plain), *given), [note]
    return _as_another_table(source, given, own, plain)


def project_target(project: Path) -> str | None:
    path = project / PROJECT_FILE
    return resolve_settings(read_settings_file(path, project)).data.target if path.is_file() else None


def share_present(names: Sequence[str], columns: Sequence[str]) -> float:
    return len(_present(names, columns)) / len(names) if names else 1.0


def _present(names: Sequence[str], columns: Sequence[str]) -> list[str]:
    return [name for name in names if match_column(name, columns)]


def _same_outcome(own: DataSettings, given: DataSettings) -> bool:
    if own.target is None or not match_column(given.target or own.target, [own.target]):
        return False
    return None in (own.positive, given.positive) or value_key(own.positive) == value_key(given.positive)


def _changes_for(source: Source, given: Layers, own: Settings) -> dict[str, Any] | None:
    """What must change in the project's settings for them to fit this table. None if it has other columns."""
    if isinstance(source, Path) and own.data.path and source.resolve() == own.data.path.resolve():
        return {}
    data = resolve_settings({"data": own.data.model_dump(include={"encoding", "columns"})}, *given).data
    columns = column_names(source, [str(own.data.target)], data)
    if not _is_export_of(own, [*columns, str(own.data.target)] if data.outcomes else columns):
        return None
    return {**dict.fromkeys(OF_ONE_FILE), "data.drop": _present(own.data.drop, columns)}


def _is_export_of(own: Settings, columns: Sequence[str]) -> bool:
    """Whether these are the columns of the project's table or, if that is gone, those that its settings name."""
    data = own.data
    expected = column_names(data.path, [str(data.target)], data) if data.path else []
    if not expected:
        roles = [data.id, data.weight, own.split.time, own.split.group, data.treatment, *own.money_columns]
        expected = [*(name for name in roles if name), *data.categorical, *data.text, *data.protected]
        expected += data.segments or ()
    needed = [name for name in expected if not match_column(name, [str(data.target), *data.drop])]
    return bool(match_column(str(data.target), columns)) and share_present(needed, columns) >= SAME_TABLE_SHARE


def _replaced_by(given: Settings) -> dict[str, None]:
    """The project's settings that cannot stand beside the given ones."""
    replaced = []
    if given.data.weight or given.data.base_rate:
        replaced += ["data.weight", "data.base_rate"]
    if given.split.test_path or given.split.test_from:
        replaced += ["split.test", "split.test_path", "split.test_from"]
    return dict.fromkeys(replaced)


def _as_another_table(source: Source, given: Layers, own: Settings, plain: Settings) -> tuple[Settings, list[str]]:
    data, notes = plain.data, []
    if own.data.target and not data.target and column_names(source, [own.data.target], data):
        raise InputError(
            f"This table lacks the project's target or many of its columns, so {PROJECT_FILE} does not apply. Pass "
            "--target COLUMN. If the outcomes are in a file of their own, name the table, and pass that as --outcomes."
        )
    if data.target and _same_outcome(own.data, data):
        notes.append(
            f"This table has other columns than the project's, so the payoffs, weights and split of {PROJECT_FILE} "
            f"do not apply. To use them, pass --settings {PROJECT_FILE}."
        )
    if not (data.target and (own.data.drop or own.data.protected)):
        return plain, notes
    columns = column_names(source, [data.target], data)
    free = [name for name in columns if not match_column(name, [data.target, *data.keep])]
    dropped, protected = _present(own.data.drop, free), _present(own.data.protected, free)
    if dropped or protected:
        notes.append(
            f"Left out {listing(dict.fromkeys([*dropped, *protected]))}, which {PROJECT_FILE} drops or protects. "
            "To learn from one, list it in data.keep."
        )
    inherited = {"data.drop": [*data.drop, *dropped], "data.protected": [*data.protected, *protected]}
    return resolve_settings(*given, inherited), notes
