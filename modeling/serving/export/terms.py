"""A fitted model as a sum of terms, each a lookup or a straight line. That is all that a query can express."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder

from ...stats.arrays import Array
from ...training.logit_sum import members_of
from ...training.preprocessing import MANY_CATEGORIES, PAIRS, paired_columns
from ...training.scorecard import is_scorecard, scorecard_of

IS_GAP, IS_ONE_OF, IS_BELOW = "is a gap", "is one of", "is below"


class NotExportable(Exception):
    """Its text is the cause, as the end of a sentence."""


@dataclass(frozen=True)
class Condition:
    feature: str
    kind: str
    values: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Line:
    """slope × (feature − centre)"""

    feature: str
    slope: float
    centre: float


@dataclass(frozen=True)
class Term:
    """The value of the first branch whose condition holds, or else `otherwise`."""

    name: str
    branches: list[tuple[Condition, "float | Term"]]
    otherwise: float | Line

    def paths(self) -> Iterator[list[Condition]]:
        """The conditions on the way to each value."""
        for condition, value in self.branches:
            yield [condition]
            if isinstance(value, Term):
                yield from ([condition, *path] for path in value.paths())


@dataclass(frozen=True)
class Sum:
    """The log-odds or, for a `scorecard`, the points."""

    constant: float
    terms: list[Term]
    scorecard: Any = None

    @property
    def paths(self) -> list[list[Condition]]:
        return [path for term in self.terms for path in term.paths()]

    @property
    def features(self) -> list[str]:
        return list(dict.fromkeys(condition.feature for path in self.paths for condition in path))


def as_sum(estimator: Any) -> Sum:
    """Raises NotExportable, unless it is a scorecard or a logistic regression on the default preprocessing."""
    if scorecard := scorecard_of(estimator):
        columns = scorecard.card().groupby("column", sort=False)
        return Sum(scorecard.constant_, [_card_term(name, bins) for name, bins in columns], scorecard)
    if not isinstance(estimator, Pipeline):
        what = "a blend of models" if len(members_of(estimator)) > 1 else "another kind of model"
        raise NotExportable(f"it is {what}, and a query holds only a scorecard or a logistic regression")
    preprocessing, model = estimator["preprocessing"], estimator["model"]
    if members := members_of(model):
        model = members[0][1]
    if not (isinstance(model, LogisticRegression) or is_scorecard(model)):
        raise NotExportable(
            f"it is a {type(model).__name__}, and a query holds only a scorecard or a logistic regression"
        )
    if members:
        raise NotExportable('it is the mean of several fits ("average_of")')
    parts = getattr(preprocessing, "named_transformers_", {})
    if MANY_CATEGORIES not in parts or is_scorecard(model):
        raise NotExportable('its entry has a "preprocessing" of your own, which a query cannot run')
    return _regression(preprocessing, model)


def _card_term(name: str, bins: pd.DataFrame) -> Term:
    lines = list(bins.itertuples())
    # A marked code is a gap too, and any code lies in some range, so those come first.
    branches = [(Condition(line.marked_in, IS_ONE_OF, tuple(line.marks)), line.points) for line in lines if line.marks]
    branches += [(Condition(name, IS_ONE_OF, tuple(line.codes)), line.points) for line in lines if line.codes]
    branches += [(Condition(name, IS_GAP), line.points) for line in lines if line.gaps]
    branches += [(Condition(name, IS_ONE_OF, tuple(line.levels)), line.points) for line in lines if line.levels]
    branches += [(Condition(name, IS_BELOW, (line.high,)), line.points) for line in lines if np.isfinite(line.high)]
    return Term(name, branches, next(line.points for line in lines if line.others or line.high == np.inf))


def _regression(preprocessing: Any, model: Any) -> Sum:
    terms: list[Term] = []
    for name, part, columns in preprocessing.transformers_:
        if name == "remainder" or not len(columns):
            continue
        slopes = model.coef_[0, preprocessing.output_indices_[name]]
        if name == "numbers" and list(part.named_steps) == ["impute", "scale"]:
            terms += _lines(columns, part, slopes)
        elif isinstance(part, OneHotEncoder) and part.drop is None and not (part.min_frequency or part.max_categories):
            by_column = np.split(slopes, np.cumsum([len(levels) for levels in part.categories_])[:-1])
            for column, levels, own in zip(columns, part.categories_, by_column, strict=True):
                terms.append(_lookup(column, zip(levels, own, strict=True), 0.0))
        elif name == MANY_CATEGORIES:
            terms += [_lookup(column, *rates) for column, rates in zip(columns, _rates(part, slopes), strict=True)]
        elif name == PAIRS:
            levels = dict(zip(columns, part["codes"].categories_, strict=True))
            pairs = zip(paired_columns(preprocessing), _rates(part, slopes), strict=True)
            terms += [_pair(first, second, levels, *rates) for (first, second), rates in pairs]
        else:
            raise NotExportable('its "preprocessing" is not the default "one_hot", which alone a query can run')
    return Sum(float(np.ravel(model.intercept_)[0]), terms)


def _lines(columns: list[str], part: Pipeline, slopes: Array) -> Iterator[Term]:
    """A gap counts as the median, and also has an input of its own if training had gaps in that column."""
    means, slopes, size = part["scale"].mean_, slopes / part["scale"].scale_, len(columns)
    of_gaps = dict(zip(part["impute"].indicator_.features_, zip(slopes[size:], means[size:], strict=True), strict=True))
    for place, column in enumerate(columns):
        median = slopes[place] * (part["impute"].statistics_[place] - means[place])
        gap = Condition(column, IS_GAP)
        yield Term(column, [(gap, median)], Line(column, slopes[place], means[place]))
        if place in of_gaps:
            slope, share = of_gaps[place]
            yield Term(f"{column} gap", [(gap, slope * (1 - share))], -slope * share)


def _rates(part: Pipeline, slopes: Array) -> Iterator[tuple[list[tuple[Any, float]], float]]:
    """For each target-encoded input: what each of its levels adds, and what an unseen one does."""
    encoder, means, slopes = part["rates"], part["scale"].mean_, slopes / part["scale"].scale_
    for levels, rates, mean, slope in zip(encoder.categories_, encoder.encodings_, means, slopes, strict=True):
        yield list(zip(levels, slope * (rates - mean), strict=True)), slope * (encoder.target_mean_ - mean)


def _lookup(feature: str, values: Iterable[tuple[Any, Any]], otherwise: float) -> Term:
    branches = [
        (Condition(feature, IS_GAP) if pd.isna(level) else Condition(feature, IS_ONE_OF, (level,)), value)
        for level, value in values
    ]
    return Term(feature, branches, otherwise)


def _pair(first: str, second: str, levels: dict[str, Array], values: list[tuple[Any, float]], otherwise: float) -> Term:
    """Undo the numbering of `preprocessing._pair_rates`, in which a gap has the code −2."""
    span, by_first = int((~pd.isna(levels[second])).sum()) + 2, defaultdict(list)
    for number, value in values:
        own, other = divmod(round(number) + 2, span)
        by_first[levels[first][own] if own >= 0 else None].append((levels[second][other - 2] if other else None, value))
    inner = [(level, _lookup(second, own, otherwise)) for level, own in by_first.items()]
    return Term(f"{first} by {second}", _lookup(first, inner, otherwise).branches, otherwise)
