"""A linear model's own weights, which for logistic regression add up to the log-odds. Numbers are drawn per
standard deviation, so that they can be compared; a category is read against the others of its column.

They are the fitted model's, shrunk by its penalty, and so have no intervals.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder

from ..dataset.bins import MISSING_LEVEL
from ..phrases import number
from ..training.combined import members_of
from ..training.foreign import Foreign
from ..training.preprocessing import MANY_CATEGORIES
from . import _drawing as drawing
from ._case import NO_ESTIMATOR, Case
from ._form import with_headline

INTERCEPT = "(intercept)"
SHOWN = 14


@dataclass(frozen=True)
class Term:
    """One input of the model: (the column's value − mean) / scale. `level` says what it is, unless a plain number."""

    column: str
    level: str = ""
    mean: float = 0.0
    scale: float = 1.0


def compute(case: Case) -> pd.DataFrame | str:
    if case.estimator is None:
        return NO_ESTIMATOR
    table = _weights(case.estimator, [Term(str(name)) for name in case.setup.test.features.columns])
    if table is None:
        return "it is for linear models whose inputs have names"
    table = table.sort_values("scaled", key=np.abs, ascending=False, kind="stable")
    # A plain number has no level, which is a missing value here as it is when the CSV is read back.
    table["level"] = table["level"].mask(table["level"] == "")
    first = table.iloc[0]
    headline = "Every coefficient is zero"
    if first["scaled"]:
        headline = f"The largest coefficient is {number(first['scaled'], 2)}, for {_label(first)}"
    return with_headline(table, headline)


def _weights(model: Any, terms: list[Term]) -> pd.DataFrame | None:
    """Each term's `coefficient`, per unit of its column, and as the model holds it (`scaled`). None if not linear."""
    if isinstance(model, Foreign):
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
        formula = model.final_estimator_.estimator[-1]
        parts = [_weights(member, terms) for _, member in members]
        return _added(list(zip(formula.coef_[0], parts, strict=True)), formula.intercept_[0])
    scaled = np.ravel(getattr(model, "coef_", []))
    if not terms or len(scaled) != len(terms):
        return None
    inputs = pd.DataFrame(terms)
    table = inputs[["column", "level"]].assign(coefficient=scaled / inputs["scale"], scaled=scaled)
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
    try:
        return [Term(str(name)) for name in step.get_feature_names_out([term.column for term in terms])]
    except (AttributeError, ValueError):
        return []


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
            if part != MANY_CATEGORIES:
                inputs += [(names[place], MISSING_LEVEL) for place in transformer["impute"].indicator_.features_]
            scaling = zip(inputs, transformer["scale"].mean_, transformer["scale"].scale_, strict=True)
            terms += [Term(name, level, mean, scale) for (name, level), mean, scale in scaling]
        else:
            terms += [Term(name, "(its category's code)") for name in names]
    return terms


def _label(row: pd.Series) -> str:
    return f"{row['column']}: {row['level']}" if pd.notna(row["level"]) else str(row["column"])


def draw(table: pd.DataFrame, ax: Axes) -> None:
    terms = table[table["scaled"].notna()]
    top = terms.head(SHOWN)
    ax.barh(range(len(top)), top["scaled"], 0.65, color=table.attrs["colour"], alpha=0.75)
    ax.axvline(0, color=drawing.MUTED, linewidth=1)
    drawing.label_rows(ax, [drawing.short(_label(row), 36) for _, row in top.iterrows()], 0.24)
    part = f" (the largest {SHOWN} of {len(terms)})" if len(terms) > SHOWN else ""
    ax.set_xlabel(f"Coefficient{part}; above 0 raises the score")
