"""The steps that every kind of run shares: opening its folder, evaluating its models, and finishing."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from .comparison import COMPARISONS
from .dataset.load import Dataset
from .dataset.schema import Schema
from .diagnostics.common.definition import Diagnostic
from .diagnostics.common.running import ModelEvaluation, run_diagnostics
from .errors import InputError
from .evaluation import EvaluationContext, complete_folders, run_omnibus_model_evaluation
from .execution.cache import Cache
from .execution.log import RunLog
from .execution.pool import Failure, Pool
from .project.settings import Settings
from .project.user_code import UserCode
from .report.index import add_to_index, index_link
from .report.terminal import show_ending, show_results
from .report.write import write_pages, write_report
from .result import Result
from .serving.background import Background
from .store.claim import PLANNED, claim_folder, planned_files, runs_folder
from .store.probes import write_probes
from .store.requirements import write_requirements
from .store.seen_rows import RowRecord
from .store.summary import PARTIAL, opening_summary
from .store.text_models import write_text_models
from .store.write import model_folder, write_inputs, write_summary
from .study import RunInfo, Study, conclude
from .training.fitted import FittedModel

# Each model's name, and its evaluation or why it has none.
Evaluations = Mapping[str, ModelEvaluation | Failure]
# It refits every member of a blend several times, and nothing in the verdict rests on it.
AFTER_THE_VERDICT = ("bias_variance",)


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
        with claim_folder(output, runs_folder(self.project)) as folder:
            self.log.write_to(folder / "run.log")
            planned = planned_files(models, [item.name for item in (*diagnostics, *COMPARISONS)])
            write_summary(folder, opening_summary(self.info) | {PLANNED: planned})
            write_inputs(folder, self.settings, self.code, self.schema, self.project)
            yield folder

    def evaluate(self, models: Sequence[FittedModel], context: EvaluationContext, folder: Path) -> Evaluations:
        """Judge the models side by side, on the same workers, and then give the recommended one its guidance."""
        test, pool = context.setup.test, context.pool

        def judge(model: FittedModel) -> ModelEvaluation | Failure:
            own_folder = model_folder(folder, model.name)
            try:
                return run_omnibus_model_evaluation(model, test.features, test.actual, own_folder, context=context)
            except InputError as error:
                return Failure(str(error))

        with self.log.timing("evaluation"):
            results = pool.side_by_side("Evaluating models", [partial(judge, model) for model in models])
            evaluations = {model.name: result for model, result in zip(models, results, strict=True)}
            if best := self.recommended(evaluations):
                first = [item for item in context.diagnostics if item.name not in AFTER_THE_VERDICT]
                evaluations[best.name] = run_diagnostics(best, first, pool)
        return evaluations

    def recommended(self, evaluations: Evaluations) -> ModelEvaluation | None:
        name = self.info.kind.recommend(finished(evaluations))
        return next((model for model in finished(evaluations) if model.name == name), None)

    def finish(self, evaluations: Evaluations, diagnostics: list[Diagnostic], folder: Path, pool: Pool) -> Result:
        """Give the verdict, and then complete the run folder."""
        if not finished(evaluations):
            return self.without_models(evaluations, folder)
        return self.complete(self.give_verdict(evaluations, diagnostics, folder, pool), folder, pool)

    def give_verdict(self, evaluations: Evaluations, diagnostics: list[Diagnostic], folder: Path, pool: Pool) -> Study:
        """Compare the models, decide, write the report and show the verdict. Only the featured model is drawn."""
        with self.log.timing("report"):
            study = conclude(self.info, diagnostics, finished(evaluations), failed_reasons(evaluations))
            featured, *others = study.models
            own_folder = model_folder(folder, featured.name)
            (featured,) = complete_folders({own_folder: featured}, diagnostics, pool, but=AFTER_THE_VERDICT)
            study = write_report(replace(study, models=[featured, *others]), folder, pool, self.index_link(folder))
        show_results(self.log, study, folder)
        return study

    def complete(self, study: Study, folder: Path, pool: Pool) -> Result:
        """Make every model's folder whole, and write all the pages and the summary."""
        with self.log.timing("after_verdict"):
            by_folder = {model_folder(folder, model.name): model for model in study.models}
            study = replace(study, models=complete_folders(by_folder, study.diagnostics, pool))
        summary = write_pages(study, folder, self.log, self.index_link(folder))
        show_ending(self.log, summary, folder / "report.html")
        return self.ended(summary, folder, study)

    def without_models(self, evaluations: Evaluations, folder: Path) -> Result:
        """End a run in which every model has failed."""
        summary = opening_summary(self.info, PARTIAL, failed_reasons(evaluations))
        write_summary(folder, summary)
        show_ending(self.log, summary, folder)
        return self.ended(summary, folder)

    def ended(self, summary: dict[str, Any], folder: Path, study: Study | None = None) -> Result:
        """Add a run whose summary is written to the project's list of runs."""
        if self.index_link(folder):
            # A run that is written elsewhere is whole, even if the project cannot be written to.
            with suppress(OSError):
                add_to_index(folder, runs_folder(self.project))
        return Result(summary, folder, study)

    def index_link(self, folder: Path) -> str:
        return index_link(folder, runs_folder(self.project))


def training_pool(settings: Settings, project: Path, code: UserCode, log: RunLog, fresh: bool) -> Pool:
    cache = Cache(settings.cache.folder or runs_folder(project) / ".cache", settings.cache.megabytes, fresh)
    return Pool(log, settings.jobs, settings.seed, code, cache, settings.dask_scheduler, isolated=settings.isolate)


def store_for_scoring(
    models: Sequence[FittedModel], dataset: Dataset, seen: RowRecord, code: UserCode, folder: Path, log: RunLog
) -> None:
    """Write what scoring new rows needs, beside the models that are saved already."""
    write_text_models(dataset, folder)
    seen.write(folder)
    write_requirements(folder, code, [model.estimator for model in models])
    write_probes(dataset, [model_folder(folder, model.name) for model in models], folder, log)
    Background.of(dataset.train, dataset.make_features, models).write(folder)


def finished(evaluations: Evaluations) -> list[ModelEvaluation]:
    return [model for model in evaluations.values() if isinstance(model, ModelEvaluation)]


def failed_reasons(evaluations: Evaluations) -> dict[str, str]:
    return {name: model.reason for name, model in evaluations.items() if isinstance(model, Failure)}
