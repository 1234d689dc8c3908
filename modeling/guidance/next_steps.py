"""What to try next, in a few lines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..diagnostics import LEARNING_CURVE
from ..diagnostics.common.definition import DONE, Diagnostic, DiagnosticResult, run_diagnostic
from ..diagnostics.common.running import ModelEvaluation
from ..execution.pool import Pool
from ..files import safe_name
from . import learning_curve
from .history import Attempt
from .last_run import since_last_run
from .refits import Refits
from .spare_columns import spare_columns

CURVE = Diagnostic.of(learning_curve)
ROWS_THAT_ALSO_JUDGE = (
    "Every row here both guides and judges, so following these steps would flatter the next run's figures. "
    "To improve the model, use --quick, which sets test rows aside."
)

NEW_SPLIT = "The test rows were drawn afresh, so some may have guided earlier runs, and then flatter this one."


@dataclass(frozen=True)
class NextSteps:
    """`steps` each say what they are `about`, and have a `text` and its facts. `diagnostics` are the figures behind."""

    steps: list[dict[str, Any]]
    diagnostics: list[tuple[Diagnostic, DiagnosticResult]]


def next_steps(
    models: Sequence[ModelEvaluation],
    attempt: Attempt,
    history: Sequence[Attempt],
    is_new_split: bool,
    entries: Mapping[str, Any],
    runs: Path,
    pool: Pool,
) -> NextSteps:
    """Gather the advice.

    Args:
        models: The run's models. The best one has its importance, unless that is skipped.
        attempt, history: This run, and the project's earlier ones.
        is_new_split: Whether its test rows were drawn at random, and no earlier run had them.
        entries: MODEL_TRAINING_DICT.
        runs, pool: The project's folder of runs, and where the fits run.
    """
    best = next(model for model in models if model.name == attempt.best)
    settings, steps, diagnostics = best.case.settings, list[dict[str, Any]](), []
    if settings.split.is_nested:
        steps.append({"about": "test_rows", "text": ROWS_THAT_ALSO_JUDGE})
    if last := next((earlier for earlier in reversed(history) if attempt.is_of_same_table(earlier)), None):
        text, facts = since_last_run(attempt, last, best.guiding_case, runs)
        steps.append({"about": "last_run", "text": f"{text} {NEW_SPLIT}" if is_new_split else text, **facts})
    if singles := [model for model in models if _is_single(model)]:
        refits = Refits.of(max(singles, key=lambda model: model.cv_score or 0).guiding_case)
        case = refits.case
        if best["importance"] == DONE and not best.case.baseline and not case.sampling.shortage:
            text, columns = spare_columns(best.results["importance"].facts["by_fit"], refits, entries, pool)
            steps.append({"about": "columns", "text": text, "columns": columns})
        if LEARNING_CURVE not in settings.evaluation.skip:
            style = {"model": case.name, "colour": case.colour, "words": case.words, "on_training_rows": True}
            curve = run_diagnostic(CURVE, refits, pool, **style)
            diagnostics.append((CURVE, curve))
            steps.append({"about": "more_rows", "text": _more_rows(curve)})
    steps.append({"about": "worst_rows", "text": _worst_rows(best.name)})
    return NextSteps(steps, diagnostics)


def _is_single(model: ModelEvaluation) -> bool:
    return bool(model.case.model and model.case.model.candidate and not model.case.baseline)


def _more_rows(curve: DiagnosticResult) -> str:
    if curve.status != DONE:
        return f"There is no telling whether more rows would help: {curve.reason}."
    return f"{curve.facts['headline']}. {curve.facts['evidence']}"


def _worst_rows(model: str) -> str:
    return (
        f"{safe_name(model)}/worst_rows.csv has the training rows that {model} gets most wrong. Check some against "
        "their source: a few may have wrong labels. The rest are cases that the columns cannot foretell, so keep them."
    )
