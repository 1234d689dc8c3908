"""How a quick run ends: a leaderboard by cross-validation and the best model's guidance, with no test row."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .checks.grid import grid_edge
from .checks.leakage import too_good
from .checks.models import unweighted, weak_segment
from .decision.rules import YOUDEN
from .decision.trust import HeadToHead, doubts_of
from .diagnostics import effects, importance, metrics, segments, words
from .diagnostics.common.case import Case
from .diagnostics.common.definition import Diagnostic, run_diagnostic
from .diagnostics.common.make_case import case_of_training_rows, fold_values
from .diagnostics.common.running import ModelEvaluation, run_diagnostics
from .diagnostics.common.setup import EvaluationSetup
from .errors import describe_error
from .evaluation import complete_folders
from .execution.pool import Failure, Pool
from .files import write_csv
from .findings import Accepted, Finding
from .guidance.next_steps import NextSteps
from .guidance.paired import paired_change
from .phrases import interval, joined, metric_title, number, percent
from .report.contents import quick_contents
from .report.terminal import show_quick_results
from .report.write import write_added, write_quick_page
from .result import Result
from .run import Evaluations, Run, failed_reasons, finished
from .stats.bootstrap import natural_bounds
from .stats.sampling import Estimate
from .stats.significance import mean_over_folds
from .store.results import write_results
from .store.summary import summarise_quick
from .store.write import model_folder, write_summary
from .training.fitted import FittedModel

METRICS = Diagnostic.of(metrics)
GUIDANCE = [Diagnostic.of(module) for module in (importance, effects, words, segments)]
NOT_JUDGED = "The test rows were not opened. Train without --quick to judge the model and get a decision."


def cross_validate(
    models: Sequence[FittedModel], setup: EvaluationSetup, run: Run, folder: Path, pool: Pool
) -> Evaluations:
    """Measure each model over the folds of the training rows, and give the best one its guidance."""
    evaluations: dict[str, ModelEvaluation | Failure] = {}
    with run.log.timing("evaluation"):
        for model in models:
            try:
                evaluations[model.name] = evaluation = _measured(model, setup)
            except Exception as error:
                evaluations[model.name] = Failure(f"it cannot predict the training rows ({describe_error(error)})")
            else:
                write_results([METRICS], evaluation.results, model_folder(folder, model.name))
        if best := run.recommended(evaluations):
            guided = run_diagnostics(ModelEvaluation.pending(best.case, None, GUIDANCE), GUIDANCE, pool)
            evaluations[best.name] = replace(best, results=best.results | guided.results)
    return evaluations


def finish_quick_run(run: Run, evaluations: Evaluations, advice: NextSteps, folder: Path, pool: Pool) -> Result:
    """Write the one page and the summary, and show the leaderboard and what to try next."""
    first = run.recommended(evaluations)
    models = sorted(finished(evaluations), key=lambda model: (model is not first, -(model.cv_score or 0)))
    with run.log.timing("report"):
        own_folder = model_folder(folder, models[0].name)
        (models[0],) = complete_folders({own_folder: models[0]}, [METRICS, *GUIDANCE], pool)
        write_added(advice.diagnostics, folder, pool)
        best, gaps = models[0], _gaps_to_the_best(models)
        findings = Accepted.of(run.settings.checks.accept).applied_to(_findings(models, run.info.findings))
        standing = _standing(best, gaps)
        alarm = " ".join(doubts_of(findings))
        stakes = "" if alarm else _at_the_stakes(best.case)
        verdict = {"alarm": alarm, "model": _best_in_words(best, standing), "stakes": stakes, "next": NOT_JUDGED}
        more = {"verdict": verdict, "standing": asdict(standing), "next_steps": advice.steps}
        info, board = replace(run.info, findings=findings), _leaderboard(models)
        write_csv(folder / "leaderboard.csv", board)
    summary = summarise_quick(info, models, failed_reasons(evaluations), more, run.log.stage_seconds)
    write_quick_page(quick_contents(models, gaps, run.index_link(folder)), summary, folder)
    write_summary(folder, summary)
    show_quick_results(run.log, models, findings, summary, folder)
    return run.ended(summary, folder)


def _measured(model: FittedModel, setup: EvaluationSetup) -> ModelEvaluation:
    """The model's case, with each metric's mean over the folds."""
    assert model.out_of_fold is not None
    by_fold, rows = fold_values(setup, model.out_of_fold, setup.metrics), list[dict[str, Any]]()
    folds = setup.holdout.folds
    held_out_per_fitted = sum(len(fold.held_out) for fold in folds) / sum(len(fold.fit) for fold in folds)
    for metric in setup.metrics:
        values = by_fold[metric.name].to_numpy()
        mean = mean_over_folds(values, held_out_per_fitted)
        low, high = np.clip([mean.low, mean.high], *natural_bounds(values))
        rows.append(
            {
                "metric": metric.name,
                "value": mean.value,
                "low": low,
                "high": high,
                "standard_error": mean.error,
                "greater_is_better": metric.greater_is_better,
                "note": "undefined in some fold" if np.isnan(mean.value) else "",
            }
        )
    case = case_of_training_rows(setup, model)
    style = {"model": case.name, "colour": case.colour, "words": case.words, "on_training_rows": True}
    result = run_diagnostic(METRICS, replace(case, metrics=pd.DataFrame(rows)), **style)
    return ModelEvaluation(case, case, {METRICS.name: result})


def _gaps_to_the_best(models: Sequence[ModelEvaluation]) -> dict[str, Estimate]:
    """How far each other model is behind the first in the primary metric, on paired folds."""
    best, *others = (model.case for model in models)
    return {own.name: paired_change(best.setup, own.out_of_fold, best.out_of_fold).gain for own in others}


def _findings(models: Sequence[ModelEvaluation], of_data: Sequence[Finding]) -> list[Finding]:
    best, findings = models[0], list(of_data)
    for case in (model.case for model in models):
        findings += unweighted(case)
        if case.model and case.model.search and not case.baseline:
            findings += grid_edge(case.model.search, case.setup)
    return [*findings, *too_good(best, of_data), *([] if best.case.baseline else weak_segment(best.case))]


def _standing(best: ModelEvaluation, gaps: Mapping[str, Estimate]) -> HeadToHead:
    beats = [name for name, gap in gaps.items() if gap.low > 0]
    loses_to = [name for name, gap in gaps.items() if gap.high < 0]
    unclear = [name for name in gaps if name not in (*beats, *loses_to)]
    return HeadToHead(best.case.setup.primary.name, beats, unclear, loses_to)


def _best_in_words(best: ModelEvaluation, standing: HeadToHead) -> str:
    table = best.table(METRICS.name)
    assert table is not None
    row = table.set_index("metric").loc[standing.metric]
    scorer, title = best.case.setup.scorer, metric_title(standing.metric)
    by = "" if scorer is None or scorer.predictions_only else f", with a CV_SCORER of {number(best.cv_score)}"
    sentence = (
        f"{best.name}{', a baseline,' if best.case.baseline else ''} is the best in cross-validation{by}. Its "
        f"{title} is {number(row['value'])} ({interval(row['low'], row['high'])})."
    )
    relations = {
        "beats": joined(standing.beats),
        "cannot be told from": joined(standing.cannot_be_told_from, "or"),
        "loses to": joined(standing.loses_to),
    }
    told = [f"{verb} {names}" for verb, names in relations.items() if names]
    return f"{sentence} By {title} it {', and '.join(told)}." if told else sentence


def _at_the_stakes(case: Case) -> str:
    """What the payoffs and limits come to on the training rows, so that trying them spends no test row."""
    if (rule := case.decision_rule.name) == YOUDEN:
        return ""
    counts, words = case.counts(rule), case.words
    text = f"On the training rows, its rule picks {percent(float(counts.share()))} of {words.rows}"
    text += f" and reaches {percent(float(counts.recall()))} of {words.positives}"
    if case.payoffs:
        text += f", for {words.money(case.gain)} per {words.row} against doing nothing"
    return f"{text}. That is a little flattered, as these rows chose the cutoff."


def _leaderboard(models: Sequence[ModelEvaluation]) -> pd.DataFrame:
    rows = []
    for model in models:
        table = model.table(METRICS.name)
        assert table is not None
        values = dict(zip(table["metric"], table["value"], strict=True))
        rows.append({"model": model.name, "cv_score": model.cv_score, **values, "baseline": model.case.baseline})
    return pd.DataFrame(rows)
