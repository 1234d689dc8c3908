"""The columns that could go at no cost: those that shuffling does not clearly hurt, if a fit without them agrees.

Columns that were picked on some rows look more useless there than they are. So each fold is refitted without the
columns that the other folds would pick.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from ..dataset.features import FeatureMaker
from ..errors import InputError, listing
from ..execution.pool import Failure, Pool
from ..phrases import counted, metric_title
from ..reading.text import name_key
from ..training.fits import FoldRows
from ..training.specs import check_entry
from .paired import Change, paired_change
from .refits import Refits

# A column is spare if its importance is under so many standard errors: first a wide net, and then a narrow one.
STANDARD_ERRORS = (2, 0)
# As shares of the score: an importance that counts as none, and a cost that is too much even if it may be noise.
NO_IMPORTANCE, LARGEST_COST = 0.0005, 0.005
ROWS_TO_DERIVE = 200
NO_SPARE_COLUMN = "No column of the table is spare: each one helps the score, or config.py needs it."
NO_COLUMN_HELPS = "No column clearly helps, so look for more telling ones rather than for some to drop."


def spare_columns(
    by_fold: Mapping[str, Sequence[float]], refits: Refits, entries: Mapping[str, Any], pool: Pool
) -> tuple[str, list[str]]:
    """A few sentences, and the columns that can go in `data.drop`.

    Args:
        by_fold: Each column's importance to the best model, in each fold.
        refits, entries: The best single model, and MODEL_TRAINING_DICT.
        pool: Where the fits run.
    """
    case, maker = refits.case, refits.case.setup.make_features
    assert maker and case.model and case.model.cv_score is not None
    importance = pd.DataFrame(by_fold) - NO_IMPORTANCE * abs(case.model.cv_score)
    headers = {column.name: column.header for column in maker.columns}
    needed = _needed_to_derive(maker, case.setup.test.values.head(ROWS_TO_DERIVE)) | _named_in(entries, maker)
    sentence = NO_SPARE_COLUMN

    def pick(folds: pd.DataFrame, errors: float) -> list[str]:
        helps = folds.mean() > errors * folds.sem().fillna(0)
        kept = needed | {headers[name] for name in helps.index[helps]}
        return [header for header in dict.fromkeys(headers.values()) if header not in kept]

    for errors in STANDARD_ERRORS:
        if not (spare := pick(importance, errors)):
            break
        picks = {fold: pick(importance.drop(index=fold), errors) for fold in refits.folds}
        if any(set(own) == set(headers.values()) for own in (spare, *picks.values())):
            sentence = NO_COLUMN_HELPS
            continue
        change = _without(picks, refits, entries[case.name], maker, pool)
        if isinstance(change, Failure):
            return f"Shuffling {listing(spare)} hardly hurts, but {case.name} cannot be fitted without them.", []
        title = metric_title(case.setup.primary.name)
        evidence = f"With each fold's spare columns left out, the {title} of {case.name} goes {change.in_words}."
        if case.setup.scorer and not case.setup.scorer.predictions_only:
            evidence += " The cost in CV_SCORER itself was not measured."
        if change.gain.high >= 0 and -change.gain.value <= LARGEST_COST * abs(change.before):
            return (
                f"{counted(len(spare), 'column')} could go in data.drop at no clear cost: {listing(spare)}. {evidence}",
                spare,
            )
        sentence = f"Keep the columns for now, although shuffling {listing(spare)} hardly hurts. {evidence}"
    return sentence, []


def _needed_to_derive(maker: FeatureMaker, rows: pd.DataFrame) -> set[str]:
    """The columns without which DERIVE_FEATURES fails, or gives other values."""
    if maker.derive is None:
        return set()
    needed, derived = set(), [column.name for column in maker.derived if column.features and not column.excluded]
    usual = maker(rows)[derived]
    for column in maker.columns:
        with suppress(InputError):
            others = replace(maker, columns=[other for other in maker.columns if other is not column])
            if others(rows)[derived].equals(usual):
                continue
        needed.add(column.header)
    return needed


def _named_in(entries: Mapping[str, Any], maker: FeatureMaker) -> set[str]:
    """The columns that some entry names, as a rule of thumb, a constraint or a ColumnTransformer does."""
    texts = {name_key(text) for text in _texts([list(entry.values()) for entry in entries.values()])}
    return {column.header for column in maker.columns if texts.intersection(map(name_key, column.features))}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif hasattr(value, "get_params") and not isinstance(value, type):
        yield from _texts(list(value.get_params(deep=False).values()))
    elif isinstance(value, Mapping | list | tuple | set):
        for part in value.items() if isinstance(value, Mapping) else value:
            yield from _texts(part)


def _without(
    picks: Mapping[int, list[str]], refits: Refits, entry: Any, maker: FeatureMaker, pool: Pool
) -> Change | Failure:
    """Refit each fold without its own pick of columns."""
    winner, tasks = refits.winner, []
    for fold, headers in picks.items():
        features = [name for column in maker.columns if column.header in headers for name in column.features]
        try:
            spec = check_entry(winner.spec.name, entry, refits.train.features.drop(columns=features), winner.spec.seed)
        except InputError as error:
            return Failure(str(error))
        candidate = replace(winner, spec=replace(spec, candidates=winner.spec.candidates))
        tasks.append(refits.task(candidate, fold, f"without {features}", partial(_dropped, features), same_rows=True))
    scores = pool.run("Trying fewer columns", tasks, fits=True)
    if failures := [own for own in scores if isinstance(own, Failure)]:
        return failures[0]
    return paired_change(refits.case.setup, refits.case.out_of_fold, refits.scores(scores), refits.folds)


def _dropped(features: list[str], fold: FoldRows) -> FoldRows:
    fit, held_out = (replace(rows, features=rows.features.drop(columns=features)) for rows in (fold.fit, fold.held_out))
    return FoldRows(fit, held_out)
