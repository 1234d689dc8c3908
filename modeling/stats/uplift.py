"""What an action changes, from rows whose arm was drawn at random. Every figure is a mean of one score for each row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import xlogy

from .arrays import Array
from .sampling import Estimate, Sampling


def doubly_robust_scores(outcomes: Array, expected: Array, arms: Array, weights: Array | None = None) -> Array:
    """Each row's score for each arm against the control, whose mean over any rows estimates the effect on them.

    Γ = μ₁ − μ₀ + W (Y − μ₁) / e₁ − C (Y − μ₀) / e₀, where W and C mark the arm and the control, and e are their
    shares (Robins, Rotnitzky and Zhao 1994). A poor μ only adds noise. Each μ is first moved to its arm's mean.

    Args:
        outcomes: Each row's Y.
        expected: Its μ under each arm, the control first, from a fit that did not see it.
        arms: Its arm, where 0 is the control.
        weights: The rows' weights.

    Returns:
        A column for each arm but the control.
    """
    rows = np.arange(len(arms))
    weights = np.ones(len(arms)) if weights is None else weights
    sizes = np.bincount(arms, weights, expected.shape[1])
    under_each = expected + np.bincount(arms, weights * (outcomes - expected[rows, arms]), len(sizes)) / sizes
    under_each[rows, arms] += (outcomes - under_each[rows, arms]) * (sizes.sum() / sizes)[arms]
    return np.asarray(under_each[:, 1:] - under_each[:, :1])


def places(ranking: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """For each row, the share of the weight that ranks above it, and the share down to the end of its tie."""
    tie = np.unique(-ranking, return_inverse=True)[1]
    ends = np.append(0, np.bincount(tie, weights).cumsum())
    return ends[tie] / ends[-1], ends[tie + 1] / ends[-1]


def in_top(share: float, above: Array, through: Array) -> Array:
    """How much of each row is in the top share, given its `places`. A tie that is cut shares the room evenly."""
    return np.asarray(np.clip((share - above) / (through - above), 0, 1))


def autoc_weights(above: Array, through: Array) -> Array:
    """The weights whose mean product with Γ is the area between the uplift curve and the mean effect.

    A row at place u counts −ln u − 1 (Yadlowsky and others 2025), averaged here over its tie.
    """
    return np.asarray((xlogy(above, above) - xlogy(through, through)) / (through - above))


@dataclass(frozen=True)
class Evidence:
    """An experiment's rows, among which the `judged` ones were scored by fits that never saw them.

    No fit goes into an arm's mean effect, so all the rows measure that. Only the judged rows measure what a choice
    of rows adds to picking as many at random. A figure is the sum of the two.

    Attributes:
        sampling: The weights and groups of all the rows.
        judged: The positions of the judged rows.
        widening: A factor on the error of what a choice adds, where the judged rows also trained each other's fits.
    """

    sampling: Sampling
    judged: Array
    widening: float = 1.0

    @cached_property
    def weights(self) -> Array:
        """The judged rows' shares, which add up to 1."""
        return np.asarray(self._all_weights[self.judged] / self._all_weights[self.judged].sum())

    def per_row(self, scores: Array, given: Array) -> Estimate:
        """What a policy brings for each row of the population.

        Args:
            scores: For all the rows, a column of Γ for each arm.
            given: For the judged rows, how much of each arm they get. The difference of two gives a paired estimate.
        """
        return self._estimate(scores, given, shares_vary=True)

    def weighted_mean(self, scores: Array, factors: Array) -> Estimate:
        """As `per_row`, for factors whose mean is fixed in advance, such as those of a curve's area."""
        return self._estimate(scores, factors, shares_vary=False)

    def among(self, scores: Array, members: Array) -> Estimate:
        """The mean of one column of Γ over some of the judged rows, which may be members in part."""
        return self.weighted_mean(scores[:, None], (members / (self.weights @ members))[:, None])

    @cached_property
    def _all_weights(self) -> Array:
        return np.asarray(self.sampling.row_weights / self.sampling.total)

    @cached_property
    def _of_judged(self) -> Sampling:
        return self.sampling.within(self.judged)

    def _estimate(self, scores: Array, given: Array, shares_vary: bool) -> Estimate:
        means, shares, judged = self._all_weights @ scores, self.weights @ given, scores[self.judged]
        by_choice = ((given - shares) * (judged - self.weights @ judged)).sum(axis=1)
        added = float(self.weights @ by_choice)
        # Each row's term in the variance.
        terms = self._all_weights * ((scores - means) @ shares)
        terms[self.judged] += self.weights * (
            self.widening * (by_choice - added) + shares_vary * (given - shares) @ means
        )
        value, error = float(shares @ means) + added, self.sampling.error_of_sum(terms)
        if np.allclose(given, shares):
            return self.sampling.estimate(value, error)
        return self._of_judged.estimate(value, np.nan if self._of_judged.shortage else error)
