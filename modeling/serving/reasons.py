"""A model's reasons for some rows, as a table of effects or as the leading reasons in the user's own values."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..dataset.bins import MISSING_LEVEL
from ..dataset.columns import CATEGORY, DATE, TEXT, Column
from ..dataset.features import FeatureMaker
from ..dataset.sample import Sample
from ..errors import InputError, describe_error
from ..execution.log import RunLog
from ..reading.numbers import PERCENT
from ..stats.arrays import ROUNDING, Array
from ..training.fitted import FittedModel
from ..training.preprocessing import positive_probability
from .background import Background
from .shapley import Walks, shapley_values

BASE = "base"
SHOWN_CHARACTERS = 100
REASON_COLUMN = re.compile(r"reason_[0-9]+(_value|_effect)?")


@dataclass(frozen=True)
class Explainer:
    """One stored model, with what its run sets rows against. Use it while the run's code is importable."""

    model: FittedModel
    make_features: FeatureMaker
    background: Background
    log: RunLog

    def explain(self, values: pd.DataFrame) -> pd.DataFrame:
        """The effect of each of the user's columns on each row's `1_prob`, and `base`, which add up to that score.

        A column of the user's that is itself called base becomes `base (column)`.
        """
        effects, base = self._effects(values)
        table = pd.DataFrame(effects, columns=self.background.values.columns)
        return table.rename(columns={BASE: f"{BASE} (column)"}).assign(**{BASE: base})

    def reasons(self, sample: Sample, chosen: Array, count: int) -> pd.DataFrame:
        """The leading reasons of the chosen rows: first the column that raises the score most.

        Args:
            sample: The typed rows.
            chosen: Which rows to explain. The others stay blank.
            count: How many reasons to give, at most one for each column. A column without effect is no reason.

        Returns:
            For each row: `reason_1` (a column's name), `reason_1_value`, `reason_1_effect`, and so on.
        """
        columns, rows = self.make_features.columns, sample.as_written[chosen]
        effects, _ = self._effects(sample.values[chosen])
        effects = np.where(np.abs(effects) > ROUNDING, effects, np.nan)
        # Rounded, so that the last digit, which can vary with a row's place in its file, decides no tie.
        ranked = np.argsort(-effects.round(12), axis=1, kind="stable")[:, :count]
        names, each_row = np.array([column.name for column in columns], dtype=object), np.arange(len(rows))
        texts = np.array([[value_text(value, column) for value in rows[column.name]] for column in columns], object)
        table = {}
        for number, leading in enumerate(ranked.T, start=1):
            effect = pd.Series(effects[each_row, leading])
            table[f"reason_{number}"] = pd.Series(names[leading], dtype="string").where(effect.notna())
            table[f"reason_{number}_value"] = pd.Series(texts[leading, each_row], dtype="string").where(effect.notna())
            table[f"reason_{number}_effect"] = effect
        return pd.DataFrame(table).set_axis(np.flatnonzero(chosen)).reindex(range(len(sample)))

    def _effects(self, values: pd.DataFrame) -> tuple[Array, float]:
        with self.log.progress("Finding reasons", len(values)) as advance:
            return shapley_values(self._score, values, self.background, Walks.of(self.background), advance)

    def _score(self, values: pd.DataFrame) -> Array:
        try:
            return positive_probability(self.model.estimator, self.make_features(values))
        except Exception as error:
            raise InputError(
                f"{self.model.name} cannot score these rows when their values are mixed with those of training rows, "
                f"as reasons need ({describe_error(error)}). Let it and any derived features take every such mix."
            ) from error


def check_count(reasons: Any) -> None:
    """Refuse a number of reasons that is none."""
    if isinstance(reasons, bool) or not isinstance(reasons, int | np.integer) or reasons < 1:
        raise InputError(
            f"reasons is how many to give for a row, a whole number such as 3, so it cannot be {reasons!r}."
        )


def value_text(value: Any, column: Column) -> str:
    """A typed value as its user would know it."""
    if pd.isna(value):
        return MISSING_LEVEL
    if column.kind == CATEGORY:
        return str(value)
    if column.kind == TEXT:
        return str(value) if len(value) <= SHOWN_CHARACTERS else f"{value[: SHOWN_CHARACTERS - 1]}…"
    if column.kind == DATE:
        return str(np.datetime64(round(value * 86400), "s")).replace("T", " ").removesuffix(" 00:00:00")
    return f"{100 * value:.15g}%" if column.reading.unit == PERCENT else f"{value:.15g}"
