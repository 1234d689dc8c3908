"""A points card as a scikit-learn estimator: one line from each column, added up, is the whole model."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from . import scorecard_bins as binning
from .scorecard_bins import FALLING, PEAK, RISING, VALLEY, Array, Binner, Cells
from .scorecard_fit import Rows, bin_column, regress

# As an entry's "version", this keeps its fits in the cache until one of the scorecard's files is edited.
SCORECARD_VERSION = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("scorecard*.py")))
).hexdigest()
# How Omnibus ends the names of the features that it makes from a column.
CODE, DAYS, LEVEL, TEXT_SCORE, NO_CODE = " (code)", " (days)", " (level)", " (text score)", "no code"
EPOCH, DAY = pd.Timestamp("1970-01-01"), pd.Timedelta(days=1)
CONTENTS = ["low", "high", "levels", "others", "codes", "marks", "marked_in", "gaps"]


@dataclass(frozen=True)
class CardColumn:
    """One column of the card: each cell's bin, and each bin's training counts and points."""

    cells: Cells
    bins: Array
    counts: Array
    points: Array

    def lines(self) -> Iterator[dict[str, Any]]:
        woe, shares = binning.weights_of_evidence(self.counts), self.counts / self.counts.sum(axis=0)
        for number, (negatives, positives, rows) in enumerate(self.counts):
            yield {
                "column": self.cells.column,
                **self.cells.contents(self.bins == number),
                "rows": int(rows),
                "rate": positives / (negatives + positives),
                "woe": woe[number],
                "iv": woe[number] * (shares[number, binning.POSITIVES] - shares[number, binning.NEGATIVES]),
                "points": int(self.points[number]),
            }


class ScorecardClassifier(ClassifierMixin, BaseEstimator):
    """Bin each column, fit a logistic regression to the bins' weights of evidence, and round it to whole points.

    More points mean a lower chance of the positive class. The chance is computed from the points.

    Args:
        directions: By column, "rising" or "falling": how the chance must run as the number grows.
        special_codes: By column, the numbers that are no amounts. Each gets a bin of its own.
        cuts: By column, your own bins, as the number at which each but the first begins.
        base_points, base_odds: The points at which the odds are `base_odds` to 1 against the positive class.
        points_to_double: The points that double those odds.
        max_columns: The most columns on the card.
        max_bins, min_share: The most bins in a column, and the smallest share of the rows in one. Gaps and special
            codes are not held to these.
        random_state: The seed of the folds that judge the bins.

    Example:
        >>> ScorecardClassifier(directions={"arrears": "rising"}).fit(table, defaulted).card()
    """

    # What this model's entry in MODEL_TRAINING_DICT gets unless it says otherwise.
    entry_defaults: ClassVar[dict[str, Any]] = {"preprocessing": None}

    def __init__(
        self,
        *,
        directions: Mapping[str, str] | None = None,
        special_codes: Mapping[str, Sequence[float]] | None = None,
        cuts: Mapping[str, Sequence[float]] | None = None,
        base_points: float = 600,
        base_odds: float = 50,
        points_to_double: float = 20,
        max_columns: int = 15,
        max_bins: int = 8,
        min_share: float = 0.03,
        random_state: int | None = 0,
    ) -> None:
        self.directions = directions
        self.special_codes = special_codes
        self.cuts = cuts
        self.base_points = base_points
        self.base_odds = base_odds
        self.points_to_double = points_to_double
        self.max_columns = max_columns
        self.max_bins = max_bins
        self.min_share = min_share
        self.random_state = random_state

    def check_features(self, features: pd.DataFrame) -> None:
        """Raise ValueError if what is stated cannot apply to this table. Called before any training."""
        self._check_parameters(features)
        for name, cuts in self._stated("cuts", features).items():
            low, high = features[name].min(), features[name].max()
            if not any(low < cut <= high for cut in cuts):
                raise ValueError(
                    f"the cuts of {name!r} leave all rows in one bin, as its values run from {low:g} to {high:g}. "
                    'Write a percentage as a share, such as 0.3, and a date as text, such as "2024-01-31".'
                )

    def _check_parameters(self, features: pd.DataFrame) -> None:
        if not (self.base_odds > 0 and self.points_to_double >= 1):
            raise ValueError("base_odds must be above 0, and points_to_double at least 1.")
        if not (self.max_columns >= 1 and self.max_bins >= 2 and 0 <= self.min_share <= 0.5):
            raise ValueError("max_columns must be at least 1, max_bins at least 2, and min_share from 0 to 0.5.")
        for name, direction in self._stated("directions", features).items():
            if direction not in (RISING, FALLING):
                raise ValueError(
                    f"the direction of {name!r} is {direction!r}. Use {RISING!r} if the chance of the positive class "
                    f"rises with the number, or {FALLING!r}."
                )
        for parameter in ("special_codes", "cuts"):
            for name, numbers in self._stated(parameter, features).items():
                given = np.asarray(numbers)
                if given.ndim != 1 or given.dtype.kind not in "iuf" or not np.isfinite(given).all():
                    raise ValueError(f"the {parameter} of {name!r} must be a list of numbers, not {numbers!r}.")
        if dates := [name for name, values in features.items() if values.dtype.kind in "mM"]:
            raise ValueError(f"the column {dates[0]!r} holds dates or durations. Turn it into numbers.")

    def fit(
        self, X: pd.DataFrame, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Make the card. The rows of one of the `groups`, such as a customer's, are judged together."""
        features = pd.DataFrame(X)
        self._check_parameters(features)
        weights = np.ones(len(features)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
        counted = weights > 0
        self.classes_, actual = np.unique(np.asarray(y)[counted], return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(f"a scorecard needs two classes, but these rows have {len(self.classes_)}.")
        features = features[counted]
        units = np.arange(len(weights)) if groups is None else np.asarray(groups)
        unit_numbers = pd.factorize(units[counted], use_na_sentinel=False)[0]
        rows = Rows.of(actual, weights[counted], unit_numbers, self.random_state)
        binned = [bin_column(features, rows, binner, shapes) for binner, shapes in self._binners(features, rows)]
        kept, intercept, slopes = regress(binned, rows, self.max_columns)

        self.factor_ = self.points_to_double / np.log(2)
        self.even_points_ = self.base_points - self.factor_ * np.log(self.base_odds)
        # The constant is shared among the columns, so that a row's lines are all that there is to add.
        constant = round(self.even_points_ - self.factor_ * intercept)
        self.constant_ = 0 if kept else constant
        self.columns_ = []
        for place, (column, slope) in enumerate(zip(kept, slopes, strict=True)):
            points = np.rint(-self.factor_ * slope * binning.weights_of_evidence(column.counts)).astype(int)
            share = (constant + place) // len(kept)
            self.columns_.append(CardColumn(column.binner.cells, column.bins, column.counts, points + share))
        return self

    def points(self, X: pd.DataFrame) -> pd.DataFrame:
        """Each row's points from each column of the card."""
        check_is_fitted(self)
        features = pd.DataFrame(X)
        points = {own.cells.column: own.points[own.bins[own.cells.find(features)]] for own in self.columns_}
        return pd.DataFrame(points, index=features.index, dtype=int)

    def total_points(self, X: pd.DataFrame) -> Array:
        return np.asarray(self.points(X).to_numpy(dtype=int).sum(axis=1) + self.constant_)

    def chance(self, points: ArrayLike) -> Array:
        """The chance of the positive class at these totals."""
        return np.asarray(expit((self.even_points_ - np.asarray(points)) / self.factor_))

    def predict_proba(self, X: pd.DataFrame) -> Array:
        chance = self.chance(self.total_points(X))
        return np.column_stack([1 - chance, chance])

    def predict(self, X: pd.DataFrame) -> Array:
        positive = self.predict_proba(X)[:, 1] >= 0.5
        return np.asarray(self.classes_[positive.astype(int)])

    def card(self) -> pd.DataFrame:
        """A line for each bin, with the training `rows` in it, their `rate`, its `woe`, `iv` and `points`.

        A bin holds the numbers from `low` up to but not including `high`, its `levels` and `codes`, the rows that have
        one of its `marks` in the column `marked_in` and, if it says so, all `others` levels and the `gaps`.
        """
        check_is_fitted(self)
        lines = [line for column in self.columns_ for line in column.lines()]
        return pd.DataFrame(lines, columns=["column", *CONTENTS, "rows", "rate", "woe", "iv", "points"])

    def _stated(self, parameter: str, features: pd.DataFrame) -> dict[Any, Any]:
        """A parameter that goes by column, under the features' own names."""
        numbers = {_plain(name): name for name, values in features.items() if _holds_numbers(values)}
        given, stated = getattr(self, parameter) or {}, {}
        if not isinstance(given, Mapping):
            raise ValueError(f"{parameter} must be a dict by column, but is {given!r}.")
        for name, value in given.items():
            key = next((key for key in (_plain(name), _plain(f"{name}{DAYS}")) if key in numbers), None)
            if key is None:
                known = ", ".join(map(str, list(numbers.values())[:30]))
                raise ValueError(f"{parameter} names {name!r}, which is no feature of numbers. Those are: {known}.")
            are_dates = key.endswith(DAYS) and parameter != "directions" and np.asarray(value).dtype.kind in "OUM"
            stated[numbers[key]] = list((pd.to_datetime(value) - EPOCH) / DAY) if are_dates else value
        return stated

    def _binners(self, features: pd.DataFrame, rows: Rows) -> Iterator[tuple[Binner, list[str | None]]]:
        """How to bin each column, and the shapes that its bins may take."""
        directions, special, own_cuts = (self._stated(key, features) for key in ("directions", "special_codes", "cuts"))
        marked_in = {name: mark for name in features if (mark := f"{str(name).removesuffix(DAYS)}{CODE}") in features}
        # A number's second feature, as a category, could undo what is stated for it.
        left_out = {*marked_in.values(), *(f"{name}{LEVEL}" for name in (*directions, *special, *own_cuts))}
        for name in sorted(features.columns, key=_plain):
            values = features[name]
            # A text's score comes from another model, and so cannot be worked out by hand.
            if name in left_out or str(name).endswith(TEXT_SCORE):
                continue
            if not _holds_numbers(values):
                cells = Cells(name, levels=binning.common_levels(values, rows.groups))
                yield Binner(cells, self.max_bins, self.min_share), [None]
                continue
            marks = sorted(set(features[marked_in[name]].dropna().unique()) - {NO_CODE}) if name in marked_in else []
            codes = sorted({float(code) for code in special.get(name, ()) if f"{code:.15g}" not in marks})
            if name in own_cuts:
                cuts = sorted({float(cut) for cut in own_cuts[name]})
                cells = Cells(name, cuts, [], codes, marks, marked_in.get(name))
                yield Binner(cells, len(cells), smallest_share=0, fewest_rows=1, price=-1), [directions.get(name)]
                continue
            numbers = values.to_numpy(dtype=float, na_value=np.nan)
            amounts = np.isfinite(numbers) & ~np.isin(numbers, codes)
            cuts = binning.round_cuts(numbers[amounts], rows.weights[amounts]) if amounts.any() else []
            binner = Binner(Cells(name, cuts, [], codes, marks, marked_in.get(name)), self.max_bins, self.min_share)
            yield binner, [directions[name]] if name in directions else [RISING, FALLING, PEAK, VALLEY]


def _holds_numbers(values: pd.Series) -> bool:
    return bool(values.dtype.kind in "iuf")


def _plain(name: object) -> str:
    return " ".join(str(name).split()).casefold()
