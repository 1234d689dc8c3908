"""The common words that move the score most. A word's effect is how much higher the texts that have it are scored
than they would be without it. It describes the model, not causes. Rare words are never shown, as they could name a
person.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..dataset.columns import TEXT_SCORE
from ..dataset.common_words import common_words
from ..dataset.free_text import spaced
from ..dataset.representatives import content_keys
from ..dataset.sample import Sample
from ..dataset.text_model import TextModel
from ..execution.cache import cache_key, joined_keys
from ..execution.pool import Task
from ..phrases import joined
from ..stats.arrays import ROUNDING
from ..stats.significance import auc_estimate
from ..training.preprocessing import positive_probability
from .common import drawing
from .common.case import NO_ESTIMATOR, Case
from .common.definition import DiagnosticResult, Facts, with_headline

TITLE = "Words that move the score"
GUIDES = True
MOST_TEXTS, TEXTS_PER_WORD, WORDS_EACH_WAY = 20_000, 40, 20
SHOWN_LINES, NAMED = 20, 2
COLUMNS = ["column", "word", "rows", "observed", "effect"]


def plan_tasks(case: Case) -> dict[int, Task] | str:
    setup = case.setup
    if not setup.text_models:
        return "no column is read as free text"
    if not case.fits:
        return NO_ESTIMATOR
    if __name__ not in setup.holdout.shared:
        trials = [trial for name, model in setup.text_models.items() for trial in _trials(setup.test, name, model)]
        setup.holdout.shared.setdefault(__name__, pd.concat(trials, ignore_index=True) if trials else None)
    if (tried := setup.holdout.shared[__name__]) is None:
        return "the wording says nothing clear about the outcome, or no word is common enough to be shown"
    tasks = {}
    for number, (model, holdout) in enumerate(case.fits):
        own = tried[np.isin(setup.test.position[tried["row"]], holdout.test.position)].reset_index(drop=True)
        features = setup.test.features.iloc[own["row"]].reset_index(drop=True)
        key = joined_keys(cache_key("words", own, features), model.key)
        if len(own):
            tasks[number] = Task(f"words for {case.name}", _effects, (own, features, model.estimator), key)
    return tasks


def compute(case: Case, results: Mapping[int, pd.DataFrame]) -> DiagnosticResult | str:
    tried = pd.concat(results.values())
    sums = tried.assign(effect=tried["effect"] * tried["weight"]).groupby(COLUMNS[:-1])[["effect", "weight"]].sum()
    means = (sums["effect"] / sums["weight"]).rename("effect")
    table = means.sort_values(ascending=False, kind="stable").reset_index()
    table = table[table["effect"].abs() > ROUNDING]
    if table.empty:
        return "no word moves this model's score"
    quoted = "“" + table["word"] + "”"
    ends = {"raised": quoted[table["effect"] > 0].unique(), "lowered": quoted[table["effect"] < 0][::-1].unique()}
    parts = [f"{verb} most by {joined(list(own[:NAMED]))}" for verb, own in ends.items() if len(own)]
    return with_headline(table, f"The score is {', and '.join(parts)}")


def _trials(rows: Sample, column: str, model: TextModel) -> list[pd.DataFrame]:
    """For each leading word, some rows that have it, with the `change` in their text's score when it is taken out."""
    assert rows.texts is not None
    # In order of content, so that the rows' own order changes nothing.
    order = np.argsort(content_keys(rows.texts[[column]]), kind="stable")
    chosen = order[rows.texts[column].notna().to_numpy()[order]][:MOST_TEXTS]
    filled = rows.without_columns().take(chosen)
    texts = rows.texts[column].iloc[chosen].reset_index(drop=True)
    scores = rows.values[column].to_numpy()[chosen]
    if not filled.rarer_count or not auc_estimate(filled.actual, scores, filled.sampling).low > 0.5:
        return []
    having = common_words(texts, filled.groups)
    alone = pd.Series(model.score(pd.Series(list(having), dtype=str)), index=list(having)).sort_values(kind="stable")
    weights, trials = filled.sampling.row_weights, []
    for word in dict.fromkeys([*alone.index[:WORDS_EACH_WAY], *alone.index[-WORDS_EACH_WAY:]]):
        own = having[word]
        some = own[:TEXTS_PER_WORD]
        before = pd.Series(spaced(texts.iloc[some]), dtype=object)
        after = before.str.replace(f" {word}(?= )", "", regex=True)
        facts = {"rows": len(own), "observed": np.average(filled.actual[own], weights=weights[own])}
        trial = {"row": chosen[some], "weight": weights[some], "change": model.score(after) - model.score(before)}
        trials.append(pd.DataFrame({"column": column, "word": word.replace(" ", ""), **facts, **trial}))
    return trials


def _effects(tried: pd.DataFrame, features: pd.DataFrame, estimator: Any) -> pd.DataFrame:
    without = features.copy()
    for column in tried["column"].unique():
        without[f"{column}{TEXT_SCORE}"] += tried["change"].where(tried["column"] == column, 0)
    return tried.assign(effect=positive_probability(estimator, features) - positive_probability(estimator, without))


def draw(table: pd.DataFrame, facts: Facts, ax: Axes) -> None:
    halves = (table[table["effect"] > 0].head(SHOWN_LINES // 2), table[table["effect"] < 0].tail(SHOWN_LINES // 2))
    top = pd.concat(halves)
    top = top.assign(label=[drawing.short(str(word), 28) for word in top["word"]])
    shown = drawing.headed_rows(ax, dict(list(top.groupby("column", sort=False))))
    ax.barh(shown["place"], 100 * shown["effect"], 0.65, color=facts["colour"], alpha=0.75)
    ax.axvline(0, color=drawing.MUTED, linewidth=1)
    ax.set_xlabel(f"Percentage points that the word adds to the chance of {facts.words.outcome}")
