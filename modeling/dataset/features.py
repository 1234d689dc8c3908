"""From the user's typed columns to what the models are given, with DERIVE_FEATURES, which must work row by row."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, describe_error, listing
from ..reading.dates import days_of, moments_of
from ..stats.arrays import Array
from .columns import CATEGORY, DATE, NUMBER, TEXT, Column, feature_frame
from .sample import Sample
from .schema import Schema

Derive = Callable[[pd.DataFrame], Any]
MOST_SINGLE_ROWS = 60
UNCHANGED = "as it was given, in every training row"
ROW_BY_ROW = (
    "A new row would then be scored by the company that it keeps. Work row by row, and put what must be learnt "
    'from many rows (a mean, a rank, a count) in a transformer, as an entry\'s "preprocessing".'
)


def table_to_derive_from(values: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
    """The features as DERIVE_FEATURES gets them: floats, categories and datetimes, in a copy that it may change."""
    table = values[[column.name for column in columns if column.kind != TEXT]].reset_index(drop=True).copy()
    for name in (column.name for column in columns if column.kind == DATE):
        table[name] = moments_of(table[name].to_numpy())
    return table


def learn_derived(derive: Any, table: pd.DataFrame) -> list[Column]:
    """The columns that the function makes of the training rows.

    Raises:
        InputError: If it fails, makes nothing, or gives a row other values among other rows.
    """
    if not callable(derive):
        raise InputError("DERIVE_FEATURES must be a function that takes a DataFrame and returns one, or None.")
    made = _call(derive, table)
    # One that equals the given column here, as a filled one does without gaps, may differ in later rows.
    columns = [_column(name, values, table) for name, values in made.items()]
    if not columns:
        raise InputError("DERIVE_FEATURES returns no new column. Return a DataFrame of them, or set it to None.")
    whole = _typed(made, columns)
    for rows in _trial_rows(table):
        try:
            apart = derived_features(derive, table.iloc[rows].reset_index(drop=True), columns)
        except InputError as error:
            raise InputError(f"On a few rows alone, {error} It depends on other rows. {ROW_BY_ROW}") from error
        if differing := [name for name in whole if not _same(whole[name].iloc[rows], apart[name])]:
            raise InputError(
                f"DERIVE_FEATURES gives a row a {listing(differing)} that depends on other rows, or on chance. "
                + ROW_BY_ROW
            )
    return columns


def derived_features(derive: Derive, table: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
    """The function's result for these rows, typed as it was in training."""
    made = _call(derive, table)
    if absent := [column.name for column in columns if column.name not in made]:
        raise InputError(f"DERIVE_FEATURES does not return {listing(absent)} for these rows, as it did in training.")
    return _typed(made, columns)


def _call(derive: Derive, table: pd.DataFrame) -> pd.DataFrame:
    try:
        with np.errstate(divide="ignore", invalid="ignore"):
            made = derive(table.copy())
    except Exception as error:
        only = f" It is given no id, no free text and nothing in data.drop, only {listing(table.columns, 30)}."
        given = only if isinstance(error, KeyError) else ""
        raise InputError(f"DERIVE_FEATURES fails ({describe_error(error)}).{given}") from error
    if not isinstance(made, pd.DataFrame):
        raise InputError(f"DERIVE_FEATURES must return a DataFrame of new columns, not a {type(made).__name__}.")
    if not made.index.sort_values().equals(table.index):
        raise InputError("DERIVE_FEATURES must return one row for each that it is given, under the same index.")
    if not made.columns.is_unique or not all(isinstance(name, str) for name in made.columns):
        raise InputError("DERIVE_FEATURES must give each of its columns a name of its own, in text.")
    return made.sort_index()


def _column(name: str, values: pd.Series, given: pd.DataFrame) -> Column:
    values = values.infer_objects()
    if name in given and values.dtype.kind == given[name].dtype.kind == "M":
        return Column(name, DATE, UNCHANGED if values.equals(given[name]) else "")
    if name in given and values.equals(given[name]):
        is_category = values.dtype == "category"
        levels = list(values.cat.categories) if is_category else []
        return Column(name, CATEGORY if is_category else NUMBER, UNCHANGED, features=[name], levels=levels)
    if values.dtype.kind == "M":
        raise InputError(f"DERIVE_FEATURES returns dates in {name!r}. Turn them into numbers, such as .dt.month.")
    if values.dtype.kind in "biufm":
        return Column(name, NUMBER, features=[name])
    return Column(name, CATEGORY, features=[name], levels=sorted(_as_text(values).dropna().unique()))


def _typed(made: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
    return pd.DataFrame({column.name: _as_kind(made[column.name], column) for column in columns}, index=made.index)


def _as_kind(values: pd.Series, column: Column) -> Any:
    if column.kind == CATEGORY:
        text = _as_text(values)
        return pd.Categorical(text, [*column.levels, *sorted(set(text.dropna().unique()) - set(column.levels))])
    if column.kind == DATE:
        return days_of(values)
    if values.dtype.kind == "m":
        values = values / pd.Timedelta(days=1)
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    # A division by zero is a gap.
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _as_text(values: pd.Series) -> pd.Series:
    return values.astype(object).map(str, na_action="ignore")


def _trial_rows(table: pd.DataFrame) -> Iterator[Array]:
    """Half the rows in another order, then single rows: first those that filling gaps or clipping would change."""
    order = np.random.default_rng(0).permutation(len(table))
    yield order[: len(table) // 2 + 1]
    with_gaps = [values.isna().argmax() for _, values in table.items() if values.hasnans]
    amounts = table.select_dtypes(exclude="category").dropna(axis=1, how="all")
    extremes = [row for _, values in amounts.items() for row in (values.idxmin(), values.idxmax())]
    for row in list(dict.fromkeys([*order[:5], *with_gaps, *extremes]))[:MOST_SINGLE_ROWS]:
        yield np.array([row])


def _same(among_all: pd.Series, apart: pd.Series) -> bool:
    if among_all.dtype == "category":
        return bool(np.array_equal(among_all.cat.codes, apart.cat.codes))
    return bool(np.allclose(among_all, apart, rtol=1e-9, atol=1e-12, equal_nan=True))


@dataclass(frozen=True)
class FeatureMaker:
    """Turns a Sample's `values` into its `features`, in training and at scoring alike.

    Attributes:
        columns: The user's columns that it reads.
        derive, derived: DERIVE_FEATURES, and the columns that it made in training.
    """

    columns: list[Column]
    derive: Derive | None = None
    derived: list[Column] = field(default_factory=list)

    @classmethod
    def of(cls, schema: Schema, derive: Derive | None = None) -> "FeatureMaker":
        return cls(schema.features, derive, schema.derived)

    def __call__(self, values: pd.DataFrame) -> pd.DataFrame:
        if self.derive is None:
            return feature_frame(values, self.columns)
        made = derived_features(self.derive, table_to_derive_from(values, self.columns), self.derived)
        # A date that it replaces is taken apart as the given one would be.
        dates = {column.name: made.pop(column.name).to_numpy() for column in self.derived if column.kind == DATE}
        features = feature_frame(values.assign(**dates), self.columns)
        features[list(made)] = made
        return features

    def added_to(self, rows: Sample) -> Sample:
        return replace(rows, features=self(rows.values))
