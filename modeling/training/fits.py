"""The tasks that fit a model: to score a candidate, to predict some rows, or to keep the fitted model."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.pipeline import Pipeline

from ..dataset.columns import TEXT_SCORE
from ..dataset.sample import Sample, take_rows
from ..dataset.text_model import learn_text
from ..execution.cache import cache_key, joined_keys
from ..execution.pool import Shared, Task
from ..execution.worker import WithByProduct
from ..stats.arrays import Array
from .fitting import FitOptions, at_most, fit_model, fit_pipeline, fit_preprocessing
from .preprocessing import configured, positive_probability
from .scoring import Scorer
from .specs import ModelSpec
from .stopping import best_trees, stopping_as_on

PROBE_ROWS = 400


@dataclass(frozen=True)
class FoldRows:
    """Rows to fit on, and rows to predict. Where `preprocessing` is set, it has been applied to both.

    Where `fit` is only a sample of the fold's rows, `probes` has the features of the `probe_rows` of them all.
    """

    fit: Sample
    held_out: Sample
    preprocessing: Any = None
    probes: Any = None


@dataclass(frozen=True)
class FoldResult:
    """How one candidate did on one fold.

    Attributes:
        response: What the scorer needs of it, which is scored afresh in each run.
        probe_scores: For the `probe_rows` of those that it was fitted on.
        trees: For boosting that stopped early, its best number of trees.
    """

    response: Array | float
    probabilities: Array
    probe_scores: Array
    seconds: float
    trees: int | None


class SharedFold:
    """A fold's rows as workers get them: made once, and preprocessed once for all the models that can share that.

    Args:
        label: What the log calls the fold.
        key: What stands for its rows in the cache.
        make_rows: Gives its rows. It is called only if some fit is not in the cache.
        has_texts: Whether those rows come with texts, whose scores are to be learnt afresh from them.
    """

    def __init__(self, label: str, key: str | None, make_rows: Callable[[], FoldRows], has_texts: bool = False) -> None:
        self.label, self.key = label, key
        self.as_given = Shared(make_rows)
        if has_texts:
            self.as_given = Shared(Task(f"the texts of {label}", _with_own_text_scores, (self.as_given,)))
        self._preprocessed: dict[tuple[str, int | None], Shared] = {}

    def rows_for(self, spec: ModelSpec) -> Shared:
        if not spec.shares_preprocessing:
            return self.as_given
        size = spec.fit_options.sample_size(spec.pipeline["model"])
        task = Task(f"preprocessing of {self.label}", _preprocess, (spec.pipeline, spec.seed, self.as_given, size))
        return self._preprocessed.setdefault((spec.preprocessing_key, size), Shared(task))


@dataclass(frozen=True)
class Candidate:
    """A model with one choice of parameters. Its tasks' `cost` is their likely seconds, so that long ones go first.

    Attributes:
        settled: Parameters that its folds decided, such as the number of trees, for the fit on all the rows.
    """

    spec: ModelSpec
    number: int
    settled: dict[str, Any] = field(default_factory=dict)

    @property
    def parameters(self) -> dict[str, Any]:
        return self.spec.candidates[self.number]

    @property
    def forest_size(self) -> int | None:
        """Its number of trees, if it is a forest."""
        model = configured(self.spec.pipeline, self.parameters, self.spec.seed)["model"]
        return model.n_estimators if isinstance(model, RandomForestClassifier | ExtraTreesClassifier) else None

    def stopping_as_on(self, rows: int) -> dict[str, Any]:
        """The parameters that keep early_stopping="auto" as it is on this many rows."""
        return stopping_as_on(rows, configured(self.spec.pipeline, self.parameters, self.spec.seed))

    def score_task(self, fold: SharedFold, scorer: Scorer, cost: float = 0, keep_as: Shared | None = None) -> Task:
        """Fit on a fold, and give the FoldResult of its held-out rows. `keep_as` takes the fit itself."""
        as_given = None if scorer.predictions_only else fold.as_given
        arguments = (self._for_worker, fold.rows_for(self.spec), scorer, as_given, keep_as is not None)
        key = self._key("score", fold.key, scorer.response_key)
        return Task(self._label(fold), _score, arguments, key, cost, keep_as)

    def fit_task(self, fold: SharedFold) -> Task:
        """Fit on a fold, and give the fitted pipeline."""
        return Task(
            self._label(fold), _fit_whole, (self._for_worker, fold.rows_for(self.spec)), self._key("fit", fold.key)
        )

    def predict_task(self, fold: SharedFold, cost: float = 0) -> Task:
        """Fit on a fold, and give the probabilities of its held-out rows."""
        arguments = (self._for_worker, fold.rows_for(self.spec))
        return Task(self._label(fold), _predict, arguments, self._key("predict", fold.key), cost)

    def refit_task(self, rows: Shared, rows_key: str | None, cost: float = 0) -> Task:
        """Fit on a whole Sample, and give the fitted pipeline."""
        # With its number of trees settled, boosting has no need to set rows aside.
        stop_early = self.spec.fit_options.stop_early and "model__max_iter" not in self.settled
        candidate = replace(self._for_worker, fit_options=replace(self.spec.fit_options, stop_early=stop_early))
        key = self._key("refit", rows_key)
        return Task(f"{self.spec.name}, refit", CandidateFit.fit_both_steps, (candidate, rows), key, cost)

    @property
    def as_searched(self) -> "Candidate":
        return replace(self, settled={})

    @property
    def _for_worker(self) -> "CandidateFit":
        fit_options = replace(self.spec.fit_options, average_of=1)
        return CandidateFit(self.spec.pipeline, self.parameters | self.settled, self.spec.seed, fit_options)

    def _label(self, fold: SharedFold) -> str:
        return f"{self.spec.name}, candidate {self.number + 1}, {fold.label}"

    def _key(self, kind: str, *depends_on: str | None) -> str | None:
        return joined_keys(kind, self.spec.keys[self.number], repr(self.settled), *depends_on)


@dataclass(frozen=True)
class CandidateFit:
    """What a worker needs of a candidate."""

    pipeline: Pipeline
    parameters: dict[str, Any]
    seed: int
    fit_options: FitOptions

    def fit(self, fold: FoldRows) -> Pipeline:
        """The candidate, fitted on the fold. It takes features in the form that the fold has them."""
        if fold.preprocessing is None:
            return self.fit_both_steps(fold.fit)
        model = configured(Pipeline([("model", self.pipeline["model"])]), self.parameters, self.seed)["model"]
        return Pipeline([("model", fit_model(model, fold.fit, self.seed, self.fit_options))])

    def fit_both_steps(self, rows: Sample) -> Pipeline:
        """The candidate with its preprocessing, fitted on rows that have had none."""
        return fit_pipeline(configured(self.pipeline, self.parameters, self.seed), rows, self.seed, self.fit_options)


def probe_rows(rows: int) -> Array:
    """A few evenly spread positions, on which the scales of two fits are compared."""
    return np.unique(np.linspace(0, rows - 1, PROBE_ROWS).astype(int))


def sample_key(rows: Sample) -> str | None:
    """What stands in the cache for all that a fit sees of these rows."""
    return cache_key(rows.features, rows.actual, rows.weights, rows.groups, rows.times)


def _with_own_text_scores(fold: FoldRows) -> FoldRows:
    assert fold.fit.texts is not None and fold.held_out.texts is not None
    fit, held_out = fold.fit.features.copy(), fold.held_out.features.copy()
    for name, texts in fold.fit.texts.items():
        model, fit[f"{name}{TEXT_SCORE}"] = learn_text(texts, fold.fit, folds=(), seed=0)
        held_out[f"{name}{TEXT_SCORE}"] = model.score(fold.held_out.texts[name])
    return FoldRows(replace(fold.fit, features=fit, texts=None), replace(fold.held_out, features=held_out, texts=None))


def _preprocess(pipeline: Pipeline, seed: int, fold: FoldRows, size: int | None) -> FoldRows:
    preprocessing = configured(Pipeline([("preprocessing", pipeline["preprocessing"])]), {}, seed)["preprocessing"]
    fit_rows = fit_preprocessing(preprocessing, at_most(fold.fit, size, seed), seed)
    held_out = replace(fold.held_out, features=preprocessing.transform(fold.held_out.features))
    probes = preprocessing.transform(_probes(fold)) if len(fit_rows) < len(fold.fit) else None
    return FoldRows(fit_rows, held_out, preprocessing, probes)


def _probes(fold: FoldRows) -> Any:
    return take_rows(fold.fit.features, probe_rows(len(fold.fit))) if fold.probes is None else fold.probes


def _score(
    candidate: CandidateFit, fold: FoldRows, scorer: Scorer, as_given: FoldRows | None, keeps_fit: bool
) -> FoldResult | WithByProduct:
    """`as_given` is for a scorer that may read the table's own columns, and so needs the whole pipeline."""
    start = time.perf_counter()
    model, held_out = candidate.fit(fold), fold.held_out
    probabilities = positive_probability(model, held_out.features)
    probes = positive_probability(model, _probes(fold))
    whole = _with_preprocessing(model, fold)
    if as_given:
        model, held_out = whole, as_given.held_out
    response = scorer.response(model, held_out, probabilities)
    result = FoldResult(response, probabilities, probes, time.perf_counter() - start, best_trees(model["model"]))
    return WithByProduct(result, whole) if keeps_fit else result


def _fit_whole(candidate: CandidateFit, fold: FoldRows) -> Pipeline:
    return _with_preprocessing(candidate.fit(fold), fold)


def _with_preprocessing(model: Pipeline, fold: FoldRows) -> Pipeline:
    return model if fold.preprocessing is None else Pipeline([("preprocessing", fold.preprocessing), *model.steps])


def _predict(candidate: CandidateFit, fold: FoldRows) -> Array:
    return positive_probability(candidate.fit(fold), fold.held_out.features)
