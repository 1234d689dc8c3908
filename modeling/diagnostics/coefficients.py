"""A linear model's own weights, which for logistic regression add up to the log-odds. Numbers are drawn per
standard deviation, so that they can be compared; a category is read against the others of its column.

They are the fitted model's, shrunk by its penalty, and so have no intervals.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler

from ..dataset.bins import FEWEST_SHOWN_ROWS, MISSING_LEVEL
from ..phrases import number
from ..training.external import ExternalClassifier
from ..training.logit_sum import members_of
from ..training.preprocessing import MANY_CATEGORIES, PAIRS, paired_columns
from .common import drawing
from .common.case import NO_ESTIMATOR, Case
from .common.definition import DiagnosticResult, Facts, with_headline

GUIDES = True
INTERCEPT = "(intercept)"
SHOWN = 14


@dataclass(frozen=True)
class Term:
    """One input of the model: (the column's value − mean) / scale. `level` says what it is, unless a plain number."""

    column: str
    level: str = ""
    mean: float = 0.0
    scale: float = 1.0
    # The standard deviation of an input that the preprocessing has not brought to 1.
    spread: float = 1.0


def compute(case: Case) -> DiagnosticResult | str:
    if case.estimator is None:
        return NO_ESTIMATOR
    table = _weights(case.estimator, _given_terms(case.setup.test.features))
    if table is None:
        return "it is for linear models whose inputs are your columns, as they are or scaled or one-hot encoded"
    table = _without_rare_levels(table, case.features)
    table = table.sort_values("scaled", key=np.abs, ascending=False, kind="stable")
    # A plain number has no level, which is a missing value here as it is when the CSV is read back.
    table["level"] = table["level"].mask(table["level"] == "")
    first = table.iloc[0]
    headline = "Every coefficient is zero"
    if abs(first["scaled"]) > 0:
        headline = f"The largest coefficient is {number(first['scaled'], 2)}, for {_label(first)}"
    return with_headline(table, headline)


def _given_terms(features: pd.DataFrame) -> list[Term]:
    spreads = features.select_dtypes("number").std(ddof=0).fillna(0)
    return [Term(str(name), spread=float(spreads.get(name, 1))) for name in features.columns]


def _without_rare_levels(table: pd.DataFrame, features: pd.DataFrame) -> pd.DataFrame:
    """Blank `scaled` for the levels of a handful of rows, so that no figure shows them. The table still adds up."""
    rare = {
        (str(name), level)
        for name, values in features.select_dtypes("category").items()
        for level, count in values.value_counts().items()
        if count < FEWEST_SHOWN_ROWS
    }
    is_rare = [pair in rare for pair in zip(table["column"], table["level"], strict=True)]
    return table.assign(scaled=table["scaled"].mask(is_rare))


def _weights(model: Any, terms: list[Term]) -> pd.DataFrame | None:
    """Each term's `coefficient`, per unit of its column, and per standard deviation (`scaled`). None if not linear."""
    if isinstance(model, ExternalClassifier):
        sign = 1 if model.labels[1] == model.estimator.classes_[1] else -1
        return _added([(sign, _weights(model.estimator, terms))], 0)
    if isinstance(model, FrozenEstimator):
        return _weights(model.estimator, terms)
    if isinstance(model, Pipeline):
        for _, step in model.steps[:-1]:
            terms = _after(step, terms)
        return _weights(model[-1], terms)
    if members := members_of(model):
        # Our own sum of the members' logits, which is linear if they all are.
        summing = model.final_estimator_.estimator[-1]
        parts = [_weights(member, terms) for _, member in members]
        return _added(list(zip(summing.coef_[0], parts, strict=True)), summing.intercept_[0])
    scaled = np.ravel(getattr(model, "coef_", []))
    if not terms or len(scaled) != len(terms):
        return None
    inputs = pd.DataFrame(terms)
    table = inputs[["column", "level"]].assign(coefficient=scaled / inputs["scale"], scaled=scaled * inputs["spread"])
    intercept = np.ravel(getattr(model, "intercept_", 0))[0] - table["coefficient"] @ inputs["mean"]
    return _added([(1, table)], intercept)


def _added(parts: list[tuple[float, pd.DataFrame | None]], intercept: float) -> pd.DataFrame | None:
    """The weighted sum of linear models, and a constant."""
    tables = [pd.DataFrame({"column": [INTERCEPT], "level": "", "coefficient": float(intercept), "scaled": np.nan})]
    for weight, part in parts:
        if part is None:
            return None
        tables.append(part.assign(coefficient=weight * part["coefficient"], scaled=weight * part["scaled"]))
    return pd.concat(tables).groupby(["column", "level"], sort=False).sum(min_count=1).reset_index()


def _after(step: Any, terms: list[Term]) -> list[Term]:
    """What a preprocessing step makes of the terms, or none if it does not say."""
    if step is None or step == "passthrough":
        return terms
    if MANY_CATEGORIES in getattr(step, "named_transformers_", ()):
        return _built_in_terms(step)
    if isinstance(step, Pipeline):
        for _, inner in step.steps:
            terms = _after(inner, terms)
        return terms
    if not terms:
        return []
    if isinstance(step, ColumnTransformer):
        return _terms_by_part(step, terms)
    if isinstance(step, StandardScaler):
        means = step.mean_ if step.with_mean else np.zeros(len(terms))
        return _rescaled(terms, means, step.scale_ if step.with_std else np.ones(len(terms)), step.with_std)
    if isinstance(step, MinMaxScaler):
        return _rescaled(terms, -step.min_ / step.scale_, 1 / step.scale_, standardised=False)
    if isinstance(step, SimpleImputer) and len(step.get_feature_names_out()) == len(terms) and not step.add_indicator:
        return terms
    if isinstance(step, OneHotEncoder):
        if step.min_frequency or step.max_categories:
            return []
        dropped = [None] * len(terms) if step.drop_idx_ is None else step.drop_idx_
        return [
            Term(term.column, MISSING_LEVEL if pd.isna(level) else str(level))
            for term, levels, drop in zip(terms, step.categories_, dropped, strict=True)
            for place, level in enumerate(levels)
            if place != drop
        ]
    # A coefficient of a logarithm or a component is not one per unit of a column.
    return terms if isinstance(step, FunctionTransformer) and step.func is None else []


def _rescaled(terms: list[Term], means: Any, scales: Any, standardised: bool) -> list[Term]:
    return [
        replace(
            term,
            mean=term.mean + mean * term.scale,
            scale=term.scale * scale,
            spread=1 if standardised else term.spread / scale,
        )
        for term, mean, scale in zip(terms, means, scales, strict=True)
    ]


def _terms_by_part(transformer: ColumnTransformer, terms: list[Term]) -> list[Term]:
    if transformer.transformer_weights:
        return []
    by_name, found = pd.Series(terms, index=[term.column for term in terms]), []
    for _, part, columns in transformer.transformers_:
        by_position = not isinstance(columns, slice) and np.asarray(columns).dtype.kind in "iub"
        chosen = by_name.iloc[np.atleast_1d(columns)] if by_position else by_name.loc[columns]
        own = [chosen] if isinstance(chosen, Term) else list(chosen)
        if own and part != "drop":
            if not (after := _after(part, own)):
                return []
            found += after
    return found


def _built_in_terms(preprocessing: Any) -> list[Term]:
    terms: list[Term] = []
    for part, transformer, names in preprocessing.transformers_:
        if part == "remainder" or not len(names):
            continue
        if "rank" in getattr(transformer, "named_steps", ()):
            # A coefficient of a rank or of a spline is not one per unit of the column.
            return []
        if isinstance(transformer, OneHotEncoder):
            for name, levels in zip(names, transformer.categories_, strict=True):
                terms += [Term(name, MISSING_LEVEL if pd.isna(level) else level) for level in levels]
        elif isinstance(transformer, Pipeline):
            inputs = [(name, "(its category's rate)" if part == MANY_CATEGORIES else "") for name in names]
            if part == PAIRS:
                inputs = [(" × ".join(pair), "(their pair's rate)") for pair in paired_columns(preprocessing)]
            elif part != MANY_CATEGORIES:
                inputs += [(names[place], MISSING_LEVEL) for place in transformer["impute"].indicator_.features_]
            scaling = zip(inputs, transformer["scale"].mean_, transformer["scale"].scale_, strict=True)
            terms += [Term(name, level, mean, scale) for (name, level), mean, scale in scaling]
        else:
            terms += [Term(name, "(its category's code)") for name in names]
    return terms


def _label(row: pd.Series) -> str:
    return f"{row['column']}: {row['level']}" if pd.notna(row["level"]) and row["level"] else str(row["column"])


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    terms = table[table["scaled"].notna()]
    top = terms.head(SHOWN)
    ax.barh(range(len(top)), top["scaled"], 0.65, color=facts["colour"], alpha=0.75)
    ax.axvline(0, color=drawing.MUTED, linewidth=1)
    drawing.label_rows(ax, [drawing.short(_label(row), 36) for _, row in top.iterrows()], 0.24)
    part = f" (the largest {SHOWN} of {len(terms)})" if len(terms) > SHOWN else ""
    ax.set_xlabel(f"Coefficient{part}; above 0 raises the score")
