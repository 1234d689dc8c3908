"""Join the outcomes in `data.outcomes` to their table, by the ids and times that both files have."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import InputError, listing, suggest
from ..phrases import counted, joined
from ..project.settings import DataSettings
from ..stats.arrays import Array
from .cells import Cells, id_text
from .dates import read_dates
from .parse import Parser
from .read import Source, read_table
from .table import Table, is_blank, is_unnamed
from .text import match_column


def read_with_outcomes(source: Source, wanted: Sequence[str], target: str, settings: DataSettings) -> Table:
    """The table with its target, which is its own column unless `data.outcomes` names a file that holds it."""
    if settings.outcomes is None:
        return read_table(source, wanted, settings)
    outcomes = read_table(settings.outcomes, [target], DataSettings(encoding=settings.encoding))
    if (name := match_column(target, outcomes.frame.columns)) is None:
        raise InputError(f"{outcomes.source} has no column {target!r}. {suggest(target, outcomes.frame.columns)}")
    table = read_table(source, [*wanted, *outcomes.frame.columns], settings)
    if own := match_column(name, table.frame.columns):
        if not is_blank(table.frame[own].dropna()):
            raise InputError(
                f"{table.source} has its own {own!r}. Remove that column, or leave out --outcomes. If the rows are on "
                "another sheet, name it in data.sheet."
            )
        table = replace(table, frame=table.frame.drop(columns=own))
    line, keys = _in_either_date_order(table, outcomes, settings)
    note = f"Joined {name} from {outcomes.source} by {joined(keys)}."
    if spare := len(outcomes.frame) - int((line >= 0).sum()):
        note += f" It has {counted(spare, 'row')} that {table.source} lacks."
    labels = outcomes.frame[name].astype(object).reindex(line).to_numpy()
    return replace(table, frame=table.frame.assign(**{name: labels}), notes=[*table.notes, *outcomes.notes, note])


def _in_either_date_order(table: Table, outcomes: Table, settings: DataSettings) -> tuple[Array, list[str]]:
    """Where a file leaves open whether 01/02/2024 is in February, the order that joins more rows is the right one."""
    joins, errors = [], []
    for day_first in (True, False) if settings.day_first is None else (settings.day_first,):
        try:
            joins.append(_lines(table, outcomes, settings, day_first))
        except InputError as error:
            errors.append(error)
    if not joins:
        raise errors[0]
    (best, keys), *others = sorted(joins, key=lambda join: -(join[0] >= 0).sum())
    if any((other >= 0).sum() == (best >= 0).sum() and (other != best).any() for other, _ in others):
        raise InputError(f"The dates that join {outcomes.source} can be read in two ways. Set data.day_first.")
    return best, keys


def _lines(table: Table, outcomes: Table, settings: DataSettings, day_first: bool) -> tuple[Array, list[str]]:
    """Each row's position among the outcomes or −1, and the fewest shared columns that tell the rows apart."""
    named = [name for name in outcomes.frame if not is_unnamed(name)]
    shared = {name: own for name in named if (own := match_column(name, table.frame.columns))}
    if not shared:
        raise InputError(f"{table.source} and {outcomes.source} share no column to join by. Give both the same id.")
    our_parser, their_parser = Parser(table, settings), Parser(outcomes, DataSettings())
    ours = pd.DataFrame({name: as_key(our_parser.identifiers(own), day_first) for name, own in shared.items()})
    theirs = pd.DataFrame({name: as_key(their_parser.identifiers(name), day_first) for name in shared})
    for count in range(1, len(shared) + 1):
        keys = list(shared)[:count]
        our_keys, their_keys = (side.loc[(side[keys] != "").all(axis=1), keys] for side in (ours, theirs))
        if not (our_keys.duplicated().any() or their_keys.duplicated().any()):
            break
    else:
        side, repeating = (our_keys, table) if our_keys.duplicated().any() else (their_keys, outcomes)
        raise InputError(
            f"The outcomes are joined by {joined(keys)}, but {repeating.where(side.duplicated().idxmax())} repeats an "
            "earlier row in that. Keep each row once, or give both files the column that tells them apart."
        )
    only_counts = len(keys) == 1 and _counts_the_rows(ours[keys[0]]) and _counts_the_rows(theirs[keys[0]])
    if only_counts and len(named) > len(shared) + 1 and not match_column(settings.id or "", keys):
        raise InputError(
            f"{table.source} and {outcomes.source} would be joined by {keys[0]!r}, which only counts the rows of each. "
            "Give their id the same name in both, and remove that column. If it is the id, set data.id."
        )
    found = ours[keys].merge(their_keys.assign(**{" line": their_keys.index}), how="left")[" line"]
    line = np.asarray(found.fillna(-1), dtype=int)
    if (line < 0).all():
        key = next((name for name in keys if not ours[name].isin(theirs[name]).any()), keys[0])
        first = [listing(own.frame[name].unique()[:2]) for own, name in ((table, shared[key]), (outcomes, key))]
        raise InputError(
            f"No {' and '.join(keys)} of {table.source} is in {outcomes.source}: in {key}, the one has {first[0]}, and "
            f"the other {first[1]}. Pass the outcomes of these rows."
        )
    for name in list(shared)[count:]:
        if (differs := (ours[name].to_numpy() != theirs[name].to_numpy()[line]) & (line >= 0)).any():
            raise InputError(
                f"{name!r} is not the same at {table.where(int(differs.argmax()))} as in {outcomes.source}, so those "
                f"may be the outcomes of another period. If they are not, remove that column from {outcomes.source}."
            )
    return line, keys


def _counts_the_rows(keys: pd.Series) -> bool:
    return bool((pd.to_numeric(keys, errors="coerce").diff()[1:] == 1).all())


def as_key(values: pd.Series, day_first: bool) -> Array:
    """Dates as their days and 0012 or 12.0 as 12, since an export may have spelt them anew."""
    cells = Cells.of(pd.Series(id_text(values)).str.replace(r"^0*([0-9]+)(?:\.0)?$", r"\1", regex=True))
    dates = read_dates(cells, (cells.text == "").to_numpy())
    days = dates.preferring(day_first if dates.proven is None else dates.proven)
    return np.asarray(np.where(dates.is_date, days.astype(str), cells.text.to_numpy(dtype=object))[cells.codes])
