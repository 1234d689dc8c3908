"""Search each model's grid by cross-validation, all models side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np
import pandas as pd

from ..dataset.sample import Sample
from ..dataset.split import Fold
from ..errors import describe_error
from ..execution.cache import cache_key, joined_keys
from ..execution.pool import Failure, Pool, Shared, Task
from ..stats.arrays import Array
from .fits import Candidate, FoldResult, FoldRows, SharedFold, probe_rows, sample_key
from .race import SCREENING_KEEPS_AT_LEAST, Race, plan_stages, screening_rows, screening_trees
from .scoring import Scorer
from .specs import ModelSpec
from .stopping import trees_for_all_rows

# The guidance needs the winner's fits. They can be large, so they are kept only while this few candidates might win.
MOST_KEPT_CANDIDATES = 2


@dataclass(frozen=True)
class FoldFit:
    """One fold's fit: the training rows that it left out, and its scores for some that it was fitted on."""

    held_out: Array
    probe_rows: Array
    probe_scores: Array


@dataclass(frozen=True)
class Search:
    """A finished search.

    Attributes:
        cv_results: A row for each candidate, indexed by its number, best first.
        out_of_fold: The winner's probabilities; NaN for rows that no fold holds out, as in a forward split.
        fold_fits, fold_estimators: The winner's fits, and their fitted pipelines as tasks take them.
        held_out_scores: For each candidate and fold that was fitted, its probabilities for the held-out rows.
        fit_seconds: How long one of the winner's fits took.
        fit_keys: The cache's key of each fit, if it has one.
    """

    winner: Candidate
    cv_results: pd.DataFrame
    out_of_fold: Array
    fold_fits: list[FoldFit]
    fold_estimators: list[Shared]
    held_out_scores: dict[tuple[int, int], Array]
    fit_seconds: float
    fit_keys: list[str | None]

    @property
    def cv_score(self) -> float:
        return float(self.cv_results.at[self.winner.number, "mean_score"])

    @property
    def errors(self) -> list[str]:
        """Why each failed candidate failed."""
        return [error for error in self.cv_results["error"] if error]


class _Searching:
    """One model's search while it runs."""

    def __init__(self, spec: ModelSpec, race: Race, scorer: Scorer) -> None:
        self.spec, self.race, self.scorer = spec, race, scorer
        self.scored: dict[tuple[int, int], FoldResult] = {}
        self.seconds: dict[int, float] = {}
        self.keys: list[str | None] = []
        self.estimators: dict[tuple[int, int], Shared] = {}

    def next_tasks(self, folds: Sequence[SharedFold], keeps_fits: bool) -> dict[tuple[int, int], Task]:
        """A task for each (candidate, fold) that the race wants next."""
        wanted = self.race.next_fits()
        few_might_win = len({number for number, _ in wanted}) <= MOST_KEPT_CANDIDATES
        tasks = {}
        for number, fold in wanted:
            candidate = Candidate(self.spec, number)
            self.estimators[number, fold] = Shared(candidate.fit_task(folds[fold]))
            keep_as = self.estimators[number, fold] if keeps_fits and few_might_win else None
            tasks[number, fold] = candidate.score_task(folds[fold], self.scorer, self.seconds.get(number, 0), keep_as)
        return tasks

    def record(self, candidate: int, fold: int, task: Task, result: FoldResult | Failure, held_out: Sample) -> None:
        score = self.score(task, result, held_out)
        if isinstance(score, Failure):
            self.race.errors.setdefault(candidate, score.reason)
        elif isinstance(result, FoldResult):
            self.race.scores[candidate, fold] = score
            self.scored[candidate, fold] = result
            self.seconds[candidate] = result.seconds

    def score(self, task: Task, result: FoldResult | Failure, held_out: Sample) -> float | Failure:
        self.keys.append(task.key)
        if isinstance(result, Failure):
            return result
        try:
            return self.scorer.score_response(result.response, held_out)
        except Exception as error:
            return Failure(describe_error(error))

    def finish(self, folds: Sequence[Fold], rows: Sample) -> Search | Failure:
        cv_results = self.race.results()
        winner = int(cv_results["rank"].idxmin())
        if winner in self.race.errors:
            return Failure(self.race.errors[winner])
        out_of_fold, fits = np.full(len(rows), np.nan), []
        for number, fold in enumerate(folds):
            scored = self.scored[winner, number]
            out_of_fold[fold.held_out] = scored.probabilities
            fits.append(FoldFit(fold.held_out, fold.fit[probe_rows(len(fold.fit))], scored.probe_scores))
        return Search(
            winner=self._settled(winner, folds, rows),
            cv_results=cv_results,
            out_of_fold=out_of_fold,
            fold_fits=fits,
            fold_estimators=[self.estimators[winner, number] for number in range(len(folds))],
            held_out_scores={fit: scored.probabilities for fit, scored in self.scored.items()},
            fit_seconds=self.seconds[winner],
            fit_keys=self.keys,
        )

    def _settled(self, winner: int, folds: Sequence[Fold], rows: Sample) -> Candidate:
        """The winner, set to stop on all the rows as it did on the folds."""
        candidate, sizes = Candidate(self.spec, winner), [len(fold.fit) for fold in folds]
        if not self.spec.fit_options.stop_early:
            as_on_folds, as_on_all = candidate.stopping_as_on(max(sizes)), candidate.stopping_as_on(len(rows))
            return replace(candidate, settled={} if as_on_folds == as_on_all else as_on_folds)
        if self.spec.fit_options.average_of > 1 and rows.times is None:
            # Each fit of the average stops on rows of its own, so together they learn from all.
            return candidate
        trees = [found for number in range(len(folds)) if (found := self.scored[winner, number].trees)]
        return replace(candidate, settled=trees_for_all_rows(trees, sizes, len(rows)) if trees else {})


def search_grids(
    specs: Sequence[ModelSpec],
    rows: Sample,
    folds: Sequence[Fold],
    scorer: Scorer,
    method: str,
    pool: Pool,
    keeps_fits: bool = True,
) -> dict[str, Search | Failure]:
    """Score candidates fold by fold, round after round, until each model has a winner.

    Args:
        specs: The models. They share each fold's preprocessing, and each round's workers.
        rows, folds: The training rows, and their folds.
        scorer: What ranks the candidates.
        method: "race" drops trailing candidates as it goes; "full" scores all on every fold.
        pool: Where the fits run.
        keeps_fits: Whether the winners' `fold_estimators` will be needed. One that is not kept is fitted again.

    Returns:
        Each model's name, and its search, or why none of its candidates could be fitted.
    """
    shared = shared_folds(rows.for_fitting(), folds)
    stages = plan_stages(rows.actual, folds, method)
    searches = [_Searching(spec, Race(spec.candidates, stages), scorer) for spec in specs]
    held_out = [rows.without_columns().take(fold.held_out) for fold in folds]
    if size := screening_rows(rows.actual[folds[-1].fit], method):
        _screen(searches, rows.for_fitting(), folds[-1], shared[-1], size, scorer, pool)
    for round_number in count(1):
        wanted = [
            (search, candidate, fold, task)
            for search in searches
            for (candidate, fold), task in search.next_tasks(shared, keeps_fits).items()
        ]
        if not wanted:
            break
        results = pool.run(f"Searching, round {round_number}", [task for *_, task in wanted], fits=True)
        for (search, candidate, fold, task), result in zip(wanted, results, strict=True):
            search.record(candidate, fold, task, result, held_out[fold])
    return {search.spec.name: search.finish(folds, rows) for search in searches}


def _screen(
    searches: Sequence[_Searching], rows: Sample, fold: Fold, whole: SharedFold, size: int, scorer: Scorer, pool: Pool
) -> None:
    """Score every candidate cheaply on one fold, where there are enough candidates to drop some."""

    def make_rows() -> FoldRows:
        return FoldRows(rows.take(fold.fit).at_most(size, pool.seed), rows.take(fold.held_out))

    def task_for(candidate: Candidate) -> Task:
        # A forest's best depth and leaf size grow with the rows, so it saves on trees instead.
        if trees := candidate.forest_size:
            return replace(candidate, settled={"model__n_estimators": screening_trees(trees)}).score_task(whole, scorer)
        return replace(candidate, settled=candidate.stopping_as_on(len(fold.fit))).score_task(sample, scorer)

    sample = SharedFold("a sample", joined_keys(whole.key, f"{size} {pool.seed}"), make_rows)
    held_out = rows.without_columns().take(fold.held_out)
    entered = [
        (search, Candidate(search.spec, number))
        for search in searches
        if len(search.spec.candidates) > SCREENING_KEEPS_AT_LEAST
        for number in range(len(search.spec.candidates))
    ]
    tasks = [task_for(candidate) for _, candidate in entered]
    results = pool.run("Searching, on a sample", tasks, fits=True)
    for (search, candidate), task, result in zip(entered, tasks, results, strict=True):
        score = search.score(task, result, held_out)
        if isinstance(score, float) and isinstance(result, FoldResult):
            search.race.screening_scores[candidate.number] = score
            search.seconds[candidate.number] = result.seconds


def shared_folds(rows: Sample, folds: Sequence[Fold]) -> list[SharedFold]:
    """Each fold's rows, as workers get them."""

    def make_rows(fold: Fold) -> FoldRows:
        return FoldRows(rows.take(fold.fit), rows.take(fold.held_out))

    content = sample_key(rows)
    return [
        SharedFold(f"fold {number}", joined_keys(content, cache_key(fold)), partial(make_rows, fold))
        for number, fold in enumerate(folds, start=1)
    ]
