"""Put fitted models on trial: predict the test rows, run the probes, and diagnose each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .dataset.bins import segment_columns
from .dataset.load import segment_kinds
from .dataset.sample import Sample
from .dataset.schema import Schema
from .dataset.split import Fold
from .decision.rules import Payoffs, Rule, Tuning, on_final_levels
from .diagnostics._case import Case, Trial
from .diagnostics._drawing import colours_for
from .diagnostics._evaluation import Diagnosis, diagnose
from .diagnostics._form import FAILED, Diagnostic, Outcome
from .errors import describe_error
from .execution.pool import Failure, Pool, Task
from .model import Search
from .phrases import Words
from .project.settings import Settings
from .stats.arrays import Array
from .stats.bootstrap import Bootstrap
from .stats.measure import Metric, measure
from .training.preprocessing import positive_probability
from .training.probes import Refits, Shuffles, bootstrap_parts, sample_rows, shuffle_tasks
from .training.scoring import Scorer

ROWS_TO_FIND_LEVELS = 5000


@dataclass(frozen=True)
class TrainingRows:
    features: pd.DataFrame
    actual: Array
    folds: Sequence[Fold]
    groups: Array | None = None
    payoffs: Payoffs | None = None


@dataclass(frozen=True)
class Contender:
    """A fitted model. `key` stands for it in the cache."""

    name: str
    estimator: Any
    baseline: bool = False
    search: Search | None = None
    key: str | None = None
    stored_rules: Mapping[str, Rule] | None = None
    colour: str | None = None


def make_trial(schema: Schema, rows: Sample, settings: Settings, metrics: list[Metric], primary: Metric) -> Trial:
    labels = schema.labels
    kinds = {name: kind for name, kind in segment_kinds(schema, settings).items() if name in rows.values}
    return Trial(
        actual=rows.actual,
        settings=settings,
        words=Words.of(settings, labels.target, labels.positive, labels.negative),
        metrics=metrics,
        primary=primary,
        bootstrap=Bootstrap(len(rows), settings.evaluation.resamples, settings.seed, rows.groups),
        position=rows.position,
        ids=rows.ids,
        payoffs=rows.payoffs,
        segments=segment_columns(rows.values, kinds, chosen=settings.data.segments is not None),
    )


def judge_models(
    contenders: Sequence[Contender],
    trial: Trial,
    scorer: Scorer,
    columns: Mapping[str, Sequence[str]],
    training: TrainingRows | None,
    diagnostics: Sequence[Diagnostic],
    pool: Pool,
) -> tuple[list[Diagnosis], dict[str, str]]:
    """Each model's diagnosis, and the reasons of those that failed. `columns` maps columns to their features."""
    cases, failed = [], {}
    for contender, colour in zip(contenders, colours_for([item.baseline for item in contenders]), strict=True):
        try:
            cases.append((contender, _case(contender, trial, training, contender.colour or colour)))
        except Exception as error:
            failed[contender.name] = f"it cannot predict the test rows ({describe_error(error)})"
    with pool.journal.timing("probes"):
        refits = _refits([contender for contender, _ in cases], trial, training, pool)
        shuffles = _shuffles([contender for contender, _ in cases], trial, scorer, columns, pool)
    probes = [{"bias_variance": refit, "importance": shuffle} for refit, shuffle in zip(refits, shuffles, strict=True)]
    probed = [
        replace(case, refits=_or_reason(refit), shuffles=_or_reason(shuffle))
        for (_, case), refit, shuffle in zip(cases, refits, shuffles, strict=True)
    ]
    with pool.journal.timing("diagnostics"):
        results = pool.run(
            "Diagnostics", [Task(f"diagnostics of {case.name}", diagnose, (case, diagnostics)) for case in probed]
        )
    diagnoses = []
    for case, result, probe in zip(probed, results, probes, strict=True):
        if isinstance(result, Failure):
            failed[case.name] = f"its diagnostics stopped: {result.reason}"
            continue
        broken = {
            name: Outcome(FAILED, reason=found.reason) for name, found in probe.items() if isinstance(found, Failure)
        }
        diagnoses.append(Diagnosis(case, result[0] | broken, result[1]))
    return diagnoses, failed


def _case(contender: Contender, trial: Trial, training: TrainingRows | None, colour: str) -> Case:
    scores = positive_probability(contender.estimator, trial.features)
    tuning, cv_values = None, {}
    if contender.search and training:
        out_of_fold = contender.search.out_of_fold
        by_fold = [
            measure(trial.metrics, training.actual[fold.held_out], out_of_fold[fold.held_out], trial.cutoff)
            for fold in training.folds
        ]
        cv_values = {name: float(np.mean([fold[name].value for fold in by_fold])) for name in by_fold[0]}
        some_rows = training.features.iloc[:: max(1, len(training.actual) // ROWS_TO_FIND_LEVELS)]
        tuning = Tuning(training.actual, out_of_fold, training.payoffs).take(~np.isnan(out_of_fold))
        tuning = replace(
            tuning, scores=on_final_levels(tuning.scores, positive_probability(contender.estimator, some_rows))
        )
    more = {"colour": colour, "baseline": contender.baseline, "estimator": contender.estimator, "cv_values": cv_values}
    return Case.of(trial, contender.name, scores, tuning, contender.stored_rules, **more)


def _sample(trial: Trial, most: int) -> tuple[pd.DataFrame, Array]:
    rows = sample_rows(trial.actual, most, trial.settings.seed)
    return pd.DataFrame(trial.features).iloc[rows].reset_index(drop=True), trial.actual[rows]


def _refits(
    contenders: Sequence[Contender], trial: Trial, training: TrainingRows | None, pool: Pool
) -> list[Refits | Failure | str]:
    settings = trial.settings.evaluation
    searches = [contender.search for contender in contenders if contender.search]
    if training is None or len(searches) < len(contenders) or "bias_variance" in settings.skip:
        return ["it needs the training rows"] * len(contenders)
    features, actual = _sample(trial, settings.bias_variance_rows)
    parts = bootstrap_parts(
        (training.features, training.actual, features, actual), training.groups, settings, trial.settings.seed
    )
    tasks = [
        [found.plan.fit_task(found.winner, part, scored=False, cost=found.fit_seconds) for part in parts]
        for found in searches
    ]
    size = min(len(training.actual), settings.bias_variance_rows)
    return [
        fits if isinstance(fits, Failure) else Refits(np.array([fit.probabilities for fit in fits]), actual, size)
        for fits in _run_groups(pool, "Bias and variance", tasks, fits=True)
    ]


def _shuffles(
    contenders: Sequence[Contender], trial: Trial, scorer: Scorer, columns: Mapping[str, Sequence[str]], pool: Pool
) -> list[Shuffles | Failure | str]:
    settings = trial.settings.evaluation
    if "importance" in settings.skip:
        return ["it is listed in evaluation.skip"] * len(contenders)
    rows = _sample(trial, settings.importance_rows)
    tasks = [
        shuffle_tasks(
            contender.name,
            contender.estimator,
            contender.key,
            scorer.function,
            rows,
            columns,
            settings.importance_repeats,
            trial.settings.seed,
            built_in=bool(contender.search and contender.search.plan.entry.built_in and scorer.predictions_only),
        )
        for contender in contenders
    ]
    title = scorer.metric.name if scorer.predictions_only else scorer.name
    return [
        parts
        if isinstance(parts, Failure)
        else Shuffles({name: drops for part in parts for name, drops in part.items()}, title, len(rows[1]))
        for parts in _run_groups(pool, "Importance", tasks)
    ]


def _run_groups(
    pool: Pool, label: str, groups: Sequence[Sequence[Task]], fits: bool = False
) -> list[list[Any] | Failure]:
    """Run all the groups together, and give each its results or its first failure."""
    results = iter(pool.run(label, [task for group in groups for task in group], fits=fits))
    grouped = [[next(results) for _ in group] for group in groups]
    return [next((result for result in group if isinstance(result, Failure)), group) for group in grouped]


def _or_reason(probe: Any) -> Any:
    return probe.reason if isinstance(probe, Failure) else probe
