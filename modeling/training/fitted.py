"""A fitted model, wherever it came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..decision.rules import Rule
from ..stats.arrays import Array
from .combined import sole_member
from .fits import Candidate
from .fitting import weight_parameter
from .search import FoldFit, Search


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
        cv_score: The mean of CV_SCORER over the folds.
        search: The search that it won.
        outer: Under `split.test: cross_validation`, the model that the same procedure gave in each outer fold.
        stored_rules: The rules that an earlier run chose for it.
    """

    name: str
    estimator: Any
    baseline: bool = False
    key: str | None = None
    candidate: Candidate | None = None
    out_of_fold: Array | None = None
    fold_fits: Sequence[FoldFit] = ()
    cv_score: float | None = None
    search: Search | None = None
    outer: Sequence["FittedModel"] = ()
    stored_rules: dict[str, Rule] | None = None

    @classmethod
    def from_search(cls, search: Search, estimator: Any, key: str | None = None) -> "FittedModel":
        """The search's winner, with the estimator that was fitted on all the training rows."""
        spec = search.winner.spec
        return cls(
            name=spec.name,
            estimator=estimator,
            baseline=spec.baseline,
            key=key,
            candidate=search.winner,
            out_of_fold=search.out_of_fold,
            fold_fits=search.fold_fits,
            cv_score=search.cv_score,
            search=search,
        )

    def for_worker(self) -> "FittedModel":
        """Without what only training and the choice of cutoffs read, which is most of its size."""
        outer = [FittedModel(name=self.name, estimator=None) for _ in self.outer]
        return FittedModel(name=self.name, estimator=self.estimator, baseline=self.baseline, outer=outer)

    @property
    def ignores_weights(self) -> bool:
        """Whether its fit takes no weights."""
        return self.candidate is not None and not weight_parameter(sole_member(self.final_step))

    @property
    def final_step(self) -> Any:
        """The estimator without its preprocessing."""
        return self.estimator[-1] if hasattr(self.estimator, "steps") else self.estimator

    @property
    def parameters(self) -> dict[str, Any]:
        return self.candidate.parameters if self.candidate else {}

    @property
    def rule_in_words(self) -> str:
        """What a rule of thumb, or any estimator with `describe`, says of itself."""
        model = sole_member(self.final_step)
        return str(model.describe()) if callable(getattr(model, "describe", None)) else ""
