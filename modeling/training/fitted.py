"""A fitted model, wherever it came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..dataset.profiles import Profile
from ..decision.rules import Rule
from ..stats.arrays import Array
from .fits import Candidate
from .fitting import weight_parameter
from .logit_sum import LogitSum, sole_member
from .search import FoldFit, Search
from .stopping import trees_grown

# Under `refit`, the fit that the report judges is saved in this folder, inside the model's own.
JUDGED_FOLDER = "judged"


@dataclass(frozen=True)
class Refit:
    """The fit on all rows, which `predict` uses, with how many rows those are, its rules, and its scores' spread."""

    estimator: Any
    rows: int
    rules: list[Rule]
    score_profile: Profile


@dataclass(frozen=True, kw_only=True)
class FittedModel:
    """A classifier that is ready to be evaluated. Only its name and estimator are required.

    Attributes:
        estimator: Its `predict_proba` takes a Sample's features, and its classes are 0 and 1.
        baseline: Whether it is a model that the others have to beat.
        key: What stands for it in the cache.
        candidate: How to fit it again on other rows.
        out_of_fold: Each training row's probability from a fit that did not see it, or NaN where there is none.
        fold_fits: The fits behind those probabilities, by which they are put on this estimator's own scale.
        in_folds: Those fits as models. Each one's estimator is a Shared, and so only for tasks to use.
        cv_score: The mean of CV_SCORER over the folds.
        search: The search that it won.
        outer: Under `split.test: cross_validation`, the model that the same procedure gave in each outer fold.
        stored_rules: The rules that an earlier run chose for it.
        logit_sum, members, fold_scores: For a blend: its weights, the models that have any, and its score on each fold.
        refit: Under `refit`, its counterpart that was fitted on all rows.
    """

    name: str
    estimator: Any
    baseline: bool = False
    key: str | None = None
    candidate: Candidate | None = None
    out_of_fold: Array | None = None
    fold_fits: Sequence[FoldFit] = ()
    in_folds: Sequence["FittedModel"] = ()
    cv_score: float | None = None
    search: Search | None = None
    outer: Sequence["FittedModel"] = ()
    stored_rules: dict[str, Rule] | None = None
    logit_sum: LogitSum | None = None
    members: Mapping[str, "FittedModel"] = field(default_factory=dict)
    fold_scores: Sequence[float] = ()
    refit: Refit | None = None

    @classmethod
    def from_search(cls, search: Search, estimator: Any, key: str | None = None) -> "FittedModel":
        """The search's winner, with the estimator that was fitted on all the training rows."""
        spec = search.winner.spec
        in_folds = [
            cls(name=spec.name, estimator=fitted, key=fitted.key, candidate=search.winner)
            for fitted in search.fold_estimators
        ]
        return cls(
            name=spec.name,
            estimator=estimator,
            baseline=spec.baseline,
            key=key,
            candidate=search.winner,
            out_of_fold=search.out_of_fold,
            fold_fits=search.fold_fits,
            in_folds=in_folds,
            cv_score=search.cv_score,
            search=search,
        )

    def for_worker(self) -> "FittedModel":
        """Without what only training and the choice of cutoffs read, which is most of its size."""
        outer = [FittedModel(name=self.name, estimator=None) for _ in self.outer]
        return FittedModel(name=self.name, estimator=self.estimator, baseline=self.baseline, outer=outer)

    @property
    def stored_estimator(self) -> Any:
        """What model.joblib holds, and `predict` uses."""
        return self.refit.estimator if self.refit else self.estimator

    @property
    def ignores_weights(self) -> bool:
        """Whether its fit takes no weights."""
        if self.candidate is None:
            return False
        model = self.final_step
        if self.candidate.spec.fit_options.average_of > 1 and hasattr(model, "estimators_"):
            model = model.estimators_[0]
        return not weight_parameter(sole_member(model))

    @property
    def cv_results(self) -> pd.DataFrame | None:
        """The search's table or, for a blend, one row of the same form."""
        if self.logit_sum is None:
            return self.search.cv_results if self.search else None
        scores = pd.Series(self.fold_scores)
        row = {"rank": 1, "mean_score": self.cv_score, "std_score": scores.std(ddof=0), "folds_run": len(scores)}
        by_fold = {f"fold_{number}_score": score for number, score in enumerate(scores, start=1)}
        return pd.DataFrame([row | by_fold | {"error": ""}])

    @property
    def final_step(self) -> Any:
        """The estimator without its preprocessing."""
        return self.estimator[-1] if hasattr(self.estimator, "steps") else self.estimator

    @property
    def parameters(self) -> dict[str, Any]:
        """The winner's parameters, with the number of trees that boosting really has. A blend's are its weights."""
        if self.logit_sum:
            return {f"weight of {name}": weight for name, weight in self.logit_sum.weights.items()}
        if self.candidate is None:
            return {}
        return self.candidate.parameters | self.candidate.settled | trees_grown(self.estimator)

    @property
    def rule_in_words(self) -> str:
        """What a rule of thumb, or any estimator with `describe`, says of itself."""
        model = sole_member(self.final_step)
        return str(model.describe()) if callable(getattr(model, "describe", None)) else ""
