"""An experiment as it stands before anything is learnt from it: its settings, rows, arms and stakes."""

from dataclasses import dataclass

import pandas as pd

from ..checks.balance import balance_table
from ..dataset.load import Dataset
from ..dataset.roles import time_column
from ..dataset.sample import Sample
from ..errors import InputError
from ..execution.pool import Pool
from ..phrases import Words
from ..project.settings import Settings
from ..reading.read import Source, column_names
from ..stats.arrays import Array
from ..stats.uplift import Evidence
from .arms import ArmReader
from .lists import for_a_list, is_list
from .scope import Scope, fit_scope
from .stakes import Stakes, earnings
from .trial import Scores, Trial, all_rows


@dataclass(frozen=True)
class Design:
    """What is known of an experiment before any learner is fitted.

    Attributes:
        rows, arms: The training and test rows together, and the arm of each.
        balance: The table of how alike the arms are.
    """

    dataset: Dataset
    reader: ArmReader
    stakes: Stakes
    words: Words
    rows: Sample
    arms: Array
    scope: Scope
    balance: pd.DataFrame

    @classmethod
    def of(cls, dataset: Dataset, reader: ArmReader, pool: Pool) -> "Design":
        reader.check_split(dataset)
        schema, settings, rows = dataset.schema, dataset.settings, all_rows(dataset)
        columns = [*schema.features, *([time_column(schema, settings)] if settings.split.time else [])]
        kinds = {column.name: column.kind for column in columns if column.name in rows.values}
        arms = reader.arms_of(rows)
        return cls(
            dataset,
            reader,
            Stakes.of(reader, schema, settings, dataset.train),
            Words.of(settings, schema.labels.target, schema.labels.positive, schema.labels.negative),
            rows,
            arms,
            fit_scope(reader.drawn, dataset, pool) if reader.drawn else Scope(),
            balance_table(rows, kinds, arms, reader.arms),
        )

    def scores(self, rows: Sample, chances: Array) -> Scores:
        earned = earnings(rows, self.stakes, self.reader, self.dataset.settings)
        return Scores.of(rows, self.reader.arms_of(rows), chances, earned, self.stakes)

    def trial(self, evidence: Evidence, scores: Scores) -> Trial:
        return Trial(evidence, scores, self.stakes, self.words, self.scope.coverage)


def for_an_experiment(settings: Settings, source: Source, quick: bool) -> tuple[Settings, list[str]]:
    """The settings as an experiment uses them, and notes on any that it sets aside."""
    data, decision, notes = settings.data, settings.decision, []
    if quick:
        raise InputError(
            "--quick does not apply to an experiment, whose effects take every row to measure. Leave it out."
        )
    if decision.min_precision or decision.min_recall:
        raise InputError(
            "decision.min_precision and min_recall do not apply to an experiment, since no row shows whether acting "
            "changed it. Remove them, or limit the list with decision.capacity."
        )
    if decision.payoff:
        remedy = "" if decision.outcome_value else " For money, set decision.outcome_value and decision.action_cost."
        notes.append(
            f"decision.payoff is not used: it guesses what acting achieves, which an experiment measures.{remedy}"
        )
    settings = settings.changed(decision={"payoff": None})
    if is_list(data, columns := column_names(source, [str(data.target)], data)):
        settings, list_notes = for_a_list(settings, columns)
        notes += list_notes
    return settings, notes
