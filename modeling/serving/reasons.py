"""A model's reasons for some rows, as a table of effects or as the leading reasons in the user's own values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..dataset.bins import value_text
from ..dataset.columns import Column
from ..dataset.features import FeatureMaker
from ..dataset.sample import Sample
from ..dataset.sentinels import code_texts
from ..errors import InputError, describe_error
from ..execution.log import RunLog
from ..stats.arrays import ROUNDING, Array
from ..training.fitted import FittedModel
from ..training.preprocessing import positive_probability
from ..training.scorecard import POINTS, scorecard_of
from .background import Background
from .shapley import Walks, shapley_values

BASE = "base"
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

    def reasons(self, sample: Sample, chosen: Array, count: int, risk_speaks_for: Array) -> pd.DataFrame:
        """The leading reasons of the chosen rows: first the column that does most to have the row acted on.

        Args:
            sample: The typed rows.
            chosen: Which rows to explain. The others stay blank.
            count: How many reasons to give at most. A column that has no effect, or speaks against acting, is none.
            risk_speaks_for: For each row, whether a higher score speaks for acting on it, as it usually does.

        Returns:
            For each row: `reason_1` (a column's name), `reason_1_value`, `reason_1_effect`, and so on.
        """
        columns, rows, values = self.make_features.columns, sample.as_written[chosen], sample.values[chosen]
        raising = risk_speaks_for[chosen, None]
        if scorecard := scorecard_of(self.model.estimator):
            features = self.make_features(values)
            columns, rows = self._as_on_the_card(rows, features)
            effects = _points_lost(scorecard, features, columns, raising)
        else:
            effects, _ = self._effects(values)
        strengths = np.where(raising, effects, -effects)
        effects = np.where(strengths > ROUNDING, effects, np.nan)
        # Rounded, so that the last digit, which can vary with a row's place in its file, decides no tie.
        ranked = np.argsort(-strengths.round(12), axis=1, kind="stable")[:, :count]
        names, each_row = np.array([column.name for column in columns], dtype=object), np.arange(len(rows))
        texts = np.array([[value_text(value, column) for value in rows[column.name]] for column in columns], object)
        table = {}
        for number, leading in enumerate(ranked.T, start=1):
            effect = pd.Series(effects[each_row, leading])
            table[f"reason_{number}"] = pd.Series(names[leading], dtype="string").where(effect.notna())
            table[f"reason_{number}_value"] = pd.Series(texts[leading, each_row], dtype="string").where(effect.notna())
            table[f"reason_{number}_effect"] = effect
        return pd.DataFrame(table).set_axis(np.flatnonzero(chosen)).reindex(range(len(sample)))

    def _as_on_the_card(self, rows: pd.DataFrame, features: pd.DataFrame) -> tuple[list[Column], pd.DataFrame]:
        """A card has lines for derived columns too, and shows a code in the column that it came from."""
        given = {column.name: column for column in self.make_features.columns}
        derived = {column.name: column for column in self.make_features.derived if column.features}
        rows = rows.reset_index(drop=True).assign(**{name: features[name] for name in derived})
        for mark in given.values():
            if source := given.get(mark.source or ""):
                codes = rows[mark.name].astype(object).map(dict(zip(code_texts(source), source.codes, strict=True)))
                rows[source.name] = rows[source.name].fillna(codes.astype(float))
        return list((given | derived).values()), rows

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


def _points_lost(scorecard: Any, features: pd.DataFrame, columns: Sequence[Column], raising: Array) -> Array:
    """By column, the points lost against its best bin or, where a low score speaks for acting, against its worst."""
    points, lines = scorecard.points(features), scorecard.card()
    # Nobody can be asked to have a gap or a code, so a bin of those alone is no measure for the others.
    has_values = lines["low"].notna() | (lines["levels"].map(len) > 0) | (lines["others"] & (lines["rows"] > 0))
    of_bins = lines[has_values | ~has_values.groupby(lines["column"]).transform("any")].groupby("column")[POINTS]
    against_best, against_worst = (
        np.column_stack([(end - points).filter(column.features).sum(axis=1) for column in columns]).astype(float)
        for end in (of_bins.max(), of_bins.min())
    )
    return np.where(raising, against_best, against_worst)


def check_count(reasons: Any) -> None:
    """Refuse a number of reasons that is no whole number from 1 up."""
    if isinstance(reasons, bool) or not isinstance(reasons, int | np.integer) or reasons < 1:
        raise InputError(
            f"reasons is how many to give for a row, a whole number such as 3, so it cannot be {reasons!r}."
        )
