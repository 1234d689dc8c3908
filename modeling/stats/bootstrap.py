"""The bootstrap, as weights on rows: a resample is how often each row was drawn."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from .arrays import Array, weighted
from .sampling import Z_95, Sampling

CELLS_PER_BATCH = 2**19
LARGEST_BLOCK, SMALLEST_BLOCK = 2**15, 2**11
# An interval over the defined resamples alone is too narrow once many are undefined.
MOST_UNDEFINED = 0.05
Bounds = tuple[float | Array, float | Array]
UNBOUNDED, SHARE = (-np.inf, np.inf), (0.0, 1.0)


@dataclass(frozen=True)
class Bootstrap:
    """Seeded resamples of the rows, or of their whole groups (Efron 1979). Equal fields give equal resamples.

    Rows are drawn with equal chance, and carry their weights with them.
    """

    sampling: Sampling
    resamples: int
    seed: int
    threads: int = 1

    def within(self, rows: Array, resamples: int) -> "Bootstrap":
        return replace(self, sampling=self.sampling.within(rows), resamples=resamples)

    def draws(self, statistic: Callable[[Array], Array]) -> Array:
        """Stack `statistic(draws)` over all resamples, a batch at a time.

        `draws` has a row for each resample of the batch, which says how often each of our rows was drawn.
        """
        size = max(1, CELLS_PER_BATCH // self.sampling.rows)
        units, groups = self.sampling.units, self.sampling.groups

        def on_batch(start: int) -> Array:
            rng = np.random.default_rng([self.seed, start])
            counts = _draw_counts(rng, min(size, self.resamples - start), units)
            return statistic(counts if groups is None else counts.take(groups, axis=1))

        starts = range(0, self.resamples, size)
        if self.threads == 1:
            return np.concatenate([on_batch(start) for start in starts])
        with ThreadPoolExecutor(self.threads) as threads:
            return np.concatenate(list(threads.map(on_batch, starts)))

    def apply(self, statistic: Callable[[Array], Array]) -> Array:
        """As `draws`, but the statistic is given each row's whole weight in the resample."""
        return self.draws(lambda draws: statistic(weighted(draws, self.sampling.weights)))

    def means(self, values: Array) -> Array:
        """Each resample's mean of each row of `values`."""
        return self.apply(lambda weights: weighted_means(weights, values))

    def interval(self, resampled: Array, bounds: Bounds = UNBOUNDED) -> tuple[Array, Array]:
        """The 95% interval of each column of `resampled`, or NaN where there is none.

        It is the percentile interval. That is too narrow with few groups, so it is stretched about its
        middle as far as Student's t reaches beyond the normal distribution, but not past the `bounds`.
        """
        low, high = percentile_interval(resampled)
        stretch = self.sampling.inflation * self.sampling.critical / Z_95
        if stretch == 1:
            return low, high
        more = (stretch - 1) * (high - low) / 2
        return np.clip(low - more, *bounds), np.clip(high + more, *bounds)

    def normal_interval(self, values: Array, resampled: Array, bounds: Bounds = UNBOUNDED) -> tuple[Array, Array]:
        """The 95% interval of figures whose spread is near normal, for which a few resamples are enough.

        Their standard error is then itself uncertain, which Student's t allows for.
        """
        errors = np.array([self.standard_error(column) for column in resampled.T])
        reach = errors * stdtrit(min(len(resampled) - 1, self.sampling.degrees), 0.975)
        return np.clip(values - reach, *bounds), np.clip(values + reach, *bounds)

    def standard_error(self, resampled: Array) -> float:
        """The spread of one figure's resamples, or NaN where over 5% of them are undefined."""
        defined = resampled[np.isfinite(resampled)]
        if len(defined) < (1 - MOST_UNDEFINED) * len(resampled):
            return np.nan
        return self.sampling.inflation * float(defined.std(ddof=1))


def natural_bounds(resampled: Array) -> Bounds:
    """The range that each column's metric seems to have, as its kind is unknown: 0 to 1, 0 up, or none."""
    negative, above_one = (resampled < 0).any(axis=0), (resampled > 1).any(axis=0)
    return np.where(negative, -np.inf, 0), np.where(above_one, np.inf, 1)


def weighted_means(weights: Array, values: Array) -> Array:
    """The mean of each row of `values` under each row of `weights`, as (weightings, values)."""
    # einsum adds in one order however many threads BLAS has, and casts the weights in small pieces.
    return np.asarray(np.einsum("br,vr->bv", weights, values) / weights.sum(axis=1, dtype=_sum_type(weights))[:, None])


def running_totals(weights: Array, order: Array, values: Array | None = None) -> Array:
    """For each row of `weights`, the weight of the first 0, 1, 2 … rows of `order`, times their values if given."""
    totals: Array = np.zeros((len(weights), len(order) + 1), dtype=_sum_type(weights) if values is None else float)
    totals[:, 1:] = weights.take(order, axis=1)
    if values is not None:
        totals[:, 1:] *= values
    return np.cumsum(totals, axis=1, out=totals)


def _sum_type(weights: Array) -> type:
    """Bare draws are added as whole numbers, which is exact and faster; weights are added as floats."""
    return np.int32 if weights.dtype == np.uint8 else float


def percentile_interval(resampled: Array) -> tuple[Array, Array]:
    """The 2.5th and 97.5th percentile of each column. NaN where over 5% of its resamples are undefined."""
    ordered = np.sort(resampled.reshape(len(resampled), -1), axis=0)
    defined = np.isfinite(ordered).sum(axis=0)
    columns = np.arange(ordered.shape[1])

    def quantile(level: float) -> Array:
        # Position (B + 1) × level keeps the coverage when there are few resamples.
        position = np.clip((defined + 1) * level - 1, 0, np.maximum(defined - 1, 0))
        lower, upper = (ordered[index.astype(int), columns] for index in (np.floor(position), np.ceil(position)))
        value = lower + (upper - lower) * (position % 1)
        enough = defined >= (1 - MOST_UNDEFINED) * len(ordered)
        return np.where(enough, value, np.nan).reshape(resampled.shape[1:])

    return quantile(0.025), quantile(0.975)


def _draw_counts(rng: np.random.Generator, resamples: int, units: int) -> Array:
    """Draw `units` of `units` with replacement, and count them.

    The draws are first shared among blocks. A block's counts fit the processor's cache, and one whose
    size is a power of two needs only raw random bits. The result is still exactly multinomial.
    """
    sizes = list(_block_sizes(units))
    draws = rng.multinomial(units, np.array(sizes) / units, size=resamples)
    counts = np.empty((resamples, units), dtype=np.uint8)
    start = 0
    for size, block_draws in zip(sizes, draws.T, strict=True):
        block = counts[:, start : start + size]
        if size < SMALLEST_BLOCK:
            cells = np.repeat(np.arange(resamples) * size, block_draws) + rng.integers(0, size, block_draws.sum())
            block[:] = np.bincount(cells, minlength=block.size).reshape(block.shape)
        else:
            for row, drawn in zip(block, block_draws, strict=True):
                bits = rng.bit_generator.random_raw(drawn // 4 + 1).view(np.uint16)[:drawn]
                row[:] = np.bincount(bits & (size - 1), minlength=size)
        start += size
    return counts


def _block_sizes(units: int) -> Iterator[int]:
    while units:
        size = units if units < SMALLEST_BLOCK else min(LARGEST_BLOCK, 1 << (units.bit_length() - 1))
        yield size
        units -= size
