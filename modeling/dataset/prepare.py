"""Learn from the training rows alone what the features need, and make the features of both sides of a split."""

from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..project.settings import Settings
from ..stats.arrays import median
from .columns import CATEGORY, DATE, code_levels, with_ranges
from .features import Derive, FeatureMaker, learn_derived, table_to_derive_from
from .roles import with_payoffs
from .sample import Sample
from .schema import Schema
from .split import make_folds
from .text_model import learn_text


def prepared(
    schema: Schema, train: Sample, test: Sample, settings: Settings, derive: Derive | None
) -> tuple[Schema, Sample, Sample]:
    """Settle the texts' scores, categories and payoffs' fill values on the training rows alone; make the features."""
    schema, train, test = _with_texts_scored(schema, train, test, settings)
    columns, train_values, test_values = [], train.values.copy(deep=False), test.values.copy(deep=False)
    for column in with_date_ranges(schema, train).columns:
        if column.kind == CATEGORY and column.features:
            train_values[column.name] = train_values[column.name].cat.remove_unused_categories()
            known, in_test = train_values[column.name].cat.categories, test_values[column.name].cat
            # New levels follow the known ones, as in any later table, so that a code means the same in both.
            unseen = in_test.categories.difference(known, sort=False)
            test_values[column.name] = in_test.set_categories(known.append(unseen))
            column = replace(column, levels=list(known))
        elif column.is_code:
            column = replace(column, levels=list(code_levels(train_values[column.name].to_numpy()).categories))
        columns.append(column)
    fills = {key: (name, _fill_value(train, name, settings)) for key, (name, _) in schema.payoff_columns.items()}
    schema = replace(schema, columns=columns, payoff_columns=fills)
    if derive is not None:
        schema = replace(schema, derived=learn_derived(derive, table_to_derive_from(train_values, schema.features)))

    def finished(rows: Sample) -> Sample:
        return FeatureMaker.of(schema, derive).added_to(with_payoffs(rows, schema, settings)) if len(rows) else rows

    return schema, finished(replace(train, values=train_values)), finished(replace(test, values=test_values))


def _with_texts_scored(
    schema: Schema, train: Sample, test: Sample, settings: Settings
) -> tuple[Schema, Sample, Sample]:
    if train.texts is None:
        return schema, train, test
    folds = make_folds(train, settings)
    learnt = {name: learn_text(train.texts[name], train, folds, settings.seed) for name in schema.text_columns}
    schema = replace(schema, text_models={name: model for name, (model, _) in learnt.items()})
    scored = replace(train, values=train.values.assign(**{name: scores for name, (_, scores) in learnt.items()}))
    return schema, scored, scored if test is train else schema.scored(test)


def with_date_ranges(schema: Schema, train: Sample) -> Schema:
    """The schema with the training rows' range for each date that has none yet."""
    columns = [
        with_ranges(column, train.values[column.name].to_numpy())
        if column.kind == DATE and column.features and not column.ranges
        else column
        for column in schema.columns
    ]
    return replace(schema, columns=columns)


def _fill_value(train: Sample, name: str, settings: Settings) -> float:
    filled = train.values[name].notna().to_numpy()
    if not filled.any():
        raise InputError(
            f"{settings.money_setting} multiplies by {name!r}, which is empty in the training rows. Fill it in."
        )
    return median(train.values[name].to_numpy()[filled], train.sampling.within(np.flatnonzero(filled)).weights)
