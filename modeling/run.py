"""The steps that every kind of run shares: opening its folder, evaluating its models, and finishing."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .comparison import COMPARISONS
from .dataset.schema import Schema
from .diagnostics.common.definition import Diagnostic
from .diagnostics.common.running import ModelEvaluation
from .errors import InputError
from .evaluation import EvaluationContext, run_omnibus_model_evaluation
from .execution.log import RunLog
from .execution.pool import Failure, Pool
from .project.settings import Settings
from .project.user_code import UserCode
from .report.index import write_index
from .report.terminal import show_ending, show_results
from .report.write import write_study
from .result import Result
from .store.claim import PLANNED, claim_folder, planned_files
from .store.summary import PARTIAL, opening_summary
from .store.write import model_folder, write_inputs, write_summary
from .study import RunInfo, conclude
from .training.fitted import FittedModel

# Each model's name, and its evaluation or why it has none.
Evaluations = Mapping[str, ModelEvaluation | Failure]


@dataclass(frozen=True)
class Run:
    """A run whose input has passed every check, so that its folder may be made."""

    info: RunInfo
    settings: Settings
    schema: Schema
    code: UserCode
    project: Path
    log: RunLog

    @contextmanager
    def open_folder(self, output: Path | None, models: Iterable[str], diagnostics: list[Diagnostic]) -> Iterator[Path]:
        """Hold the run folder, by default a new one in the project's diagnostics/, and store the inputs in it."""
        with claim_folder(output, self._runs) as folder:
            self.log.write_to(folder / "run.log")
            planned = planned_files(models, [item.name for item in (*diagnostics, *COMPARISONS)])
            write_summary(folder, opening_summary(self.info) | {PLANNED: planned})
            write_inputs(folder, self.settings, self.code, self.schema, self.project)
            yield folder

    def finish(self, evaluations: Evaluations, diagnostics: list[Diagnostic], folder: Path, pool: Pool) -> Result:
        """Compare the models, decide, write the report and the summary, and show the verdict."""
        finished = [model for model in evaluations.values() if isinstance(model, ModelEvaluation)]
        failed = {name: model.reason for name, model in evaluations.items() if isinstance(model, Failure)}
        study = conclude(self.info, diagnostics, finished, failed) if finished else None
        indexed = folder.resolve().parent == self._runs.resolve()
        if study:
            summary = write_study(study, folder, pool, indexed)
            show_results(self.log, study, summary, folder)
        else:
            summary = opening_summary(self.info, PARTIAL, failed)
            write_summary(folder, summary)
            show_ending(self.log, summary, folder)
        if indexed:
            write_index(folder.parent)
        return Result(summary, folder, study)

    @property
    def _runs(self) -> Path:
        return self.project / "diagnostics"


def evaluate_models(models: Sequence[FittedModel], context: EvaluationContext, folder: Path) -> Evaluations:
    """Give every model its folder of diagnostics. They are evaluated side by side, on the same workers."""
    test = context.setup.test

    def evaluate(model: FittedModel) -> ModelEvaluation | Failure:
        own_folder = model_folder(folder, model.name)
        try:
            return run_omnibus_model_evaluation(model, test.features, test.actual, own_folder, context=context)
        except InputError as error:
            return Failure(str(error))

    with context.pool.log.timing("evaluation"):
        results = context.pool.side_by_side("Evaluating models", [partial(evaluate, model) for model in models])
    return {model.name: result for model, result in zip(models, results, strict=True)}
