"""The steps that every kind of run shares: opening its folder, evaluating its models, and finishing."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..diagnostics._evaluation import ModelEvaluation
from ..diagnostics._form import Diagnostic
from ..evaluation import RunContext, run_omnibus_model_evaluation
from ..execution.journal import Journal
from ..execution.pool import Failure, Pool
from ..project.settings import Settings
from ..project.user_code import UserCode
from ..report.claim import claim_folder
from ..report.folder import write_inputs, write_study, write_summary
from ..report.index import write_index
from ..report.later import write_later
from ..report.model_folder import model_folder
from ..report.summary import PARTIAL, opening_summary
from ..report.terminal import show_ending, show_results
from ..study import TRAINING, RunInfo, conclude
from ..training.fitted import FittedModel
from .records import write_records
from .result import Result

# Each model's name, and its evaluation or why it has none.
Evaluations = Mapping[str, ModelEvaluation | Failure]


@dataclass(frozen=True)
class Run:
    """A run whose input has passed every check, so that its folder may be made.

    Attributes:
        gap: The rows that `split.gap` kept out of both training and test.
    """

    info: RunInfo
    settings: Settings
    schema: Schema
    code: UserCode
    project: Path
    journal: Journal
    gap: Sample | None = None

    @contextmanager
    def open_folder(self, output: Path | None) -> Iterator[Path]:
        """Hold the run folder, by default a new one in the project's diagnostics/, and store the inputs in it."""
        with claim_folder(output, self._runs) as folder:
            self.journal.log_to(folder / "run.log")
            write_summary(folder, opening_summary(self.info))
            write_inputs(folder, self.settings, self.code, self.schema, self.project)
            yield folder

    def finish(self, evaluations: Evaluations, diagnostics: list[Diagnostic], folder: Path, pool: Pool) -> Result:
        """Compare the models, decide, write the report and the summary, and show the verdict."""
        finished = [model for model in evaluations.values() if isinstance(model, ModelEvaluation)]
        failed = {name: model.reason for name, model in evaluations.items() if isinstance(model, Failure)}
        study = conclude(self.info, diagnostics, finished, failed) if finished else None
        indexed = folder.resolve().parent == self._runs.resolve()
        if study:
            if self.info.kind == TRAINING:
                write_records(study, self.schema, self.gap, self.code, folder, self.journal)
            if self.info.later:
                write_later(self.info.later, folder)
            summary = write_study(study, folder, pool, indexed)
            show_results(self.journal, study, summary, folder)
        else:
            summary = opening_summary(self.info, PARTIAL, failed)
            write_summary(folder, summary)
            show_ending(self.journal, summary, folder)
        if indexed:
            write_index(folder.parent)
        return Result(summary, folder, study)

    @property
    def _runs(self) -> Path:
        return self.project / "diagnostics"


def evaluate_models(models: Sequence[FittedModel], context: RunContext, folder: Path) -> Evaluations:
    """Give every model its folder of diagnostics. They are evaluated side by side, on the same workers."""
    test = context.setup.test

    def evaluate(model: FittedModel) -> ModelEvaluation | Failure:
        own_folder = model_folder(folder, model.name)
        return run_omnibus_model_evaluation(model, test.features, test.actual, own_folder, settings=context)

    with context.pool.journal.timing("evaluation"):
        results = context.pool.side_by_side("Evaluating models", [partial(evaluate, model) for model in models])
    return {model.name: result for model, result in zip(models, results, strict=True)}
