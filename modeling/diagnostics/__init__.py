"""The diagnostics, one to a file, in the order in which they run. report/gallery.py groups them on a page."""

from collections.abc import Sequence
from typing import Any

from ..errors import InputError, suggest
from . import (
    bands,
    bias_variance,
    calibration,
    coefficients,
    concordance,
    confusion_matrix,
    cutoffs,
    decision_curve,
    distribution,
    effects,
    fairness,
    gains,
    importance,
    ks,
    lift,
    metrics,
    points,
    precision_recall,
    probability_lift,
    profit,
    resampling,
    roc,
    segments,
    words,
)
from .common.definition import Diagnostic

BUILT_IN = [
    Diagnostic.of(module)
    for module in (
        metrics,
        resampling,
        roc,
        precision_recall,
        concordance,
        ks,
        distribution,
        gains,
        lift,
        bands,
        cutoffs,
        confusion_matrix,
        profit,
        decision_curve,
        calibration,
        probability_lift,
        segments,
        fairness,
        importance,
        effects,
        words,
        coefficients,
        points,
        bias_variance,
    )
]
TRAINING_FILES = ("cv_results", "out_of_fold", "worst_rows")
OTHER_FILES = ("predictions", *TRAINING_FILES)
# A training run has one, of its best single model.
LEARNING_CURVE = "learning_curve"


def check_diagnostics(extra: Any, skip: Sequence[str], others: Sequence[str] = ()) -> list[Diagnostic]:
    """The built-in diagnostics and the user's. `skip` may also name the `others`."""
    if not isinstance(extra, list | tuple):
        raise InputError("EXTRA_DIAGNOSTICS must be a list of modules, such as [my_diagnostic].")
    diagnostics = list(BUILT_IN)
    for module in extra:
        if not all(callable(getattr(module, part, None)) for part in ("compute", "draw")):
            raise InputError(
                f"EXTRA_DIAGNOSTICS holds {module!r:.100}, which lacks compute(case) or draw(table, ax). "
                "Import the module (from helpers import my_diagnostic) and list it without quotes."
            )
        own = Diagnostic.of_users(module)
        if own.name.casefold() in [*OTHER_FILES, *(other.name.casefold() for other in diagnostics)]:
            raise InputError(f"The diagnostic name {own.name!r} is already in use. Rename its file.")
        diagnostics.append(own)
    names = [*(diagnostic.name for diagnostic in diagnostics), *others, LEARNING_CURVE]
    for name in skip:
        if name == "metrics":
            raise InputError("evaluation.skip cannot hold 'metrics': the leaderboard is made from it.")
        if name not in names:
            raise InputError(f"evaluation.skip names {name!r}, which is no diagnostic. {suggest(name, names)}")
    return diagnostics
