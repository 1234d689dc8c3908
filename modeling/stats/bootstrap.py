"""The bootstrap, as weights on rows: a resample is how often each row was drawn."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from .arrays import Array

CELLS_PER_BATCH = 2**19
LARGEST_BLOCK, SMALLEST_BLOCK = 2**15, 2**11
# An interval over the defined resamples alone is too narrow once many are undefined.
MOST_UNDEFINED = 0.05


@dataclass(frozen=True)
class Bootstrap:
    """Seeded resamples of `rows` rows, or of their whole groups. Equal fields give equal resamples."""

    rows: int
    resamples: int
    seed: int
    groups: Array | None = None
    threads: int = 1

    @property
    def units(self) -> int:
        """How many independent things are drawn."""
        return self.rows if self.groups is None else int(self.groups.max()) + 1

    def within(self, rows: Array, resamples: int) -> "Bootstrap":
        groups = None if self.groups is None else np.unique(self.groups[rows], return_inverse=True)[1]
        return replace(self, rows=len(rows), resamples=resamples, groups=groups)

    def apply(self, statistic: Callable[[Array], Array]) -> Array:
        """Stack `statistic(weights)` over all resamples. Weights are (resamples, rows), a batch at a time."""
        size = max(1, CELLS_PER_BATCH // self.rows)
        units = self.units

        def on_batch(start: int) -> Array:
            rng = np.random.default_rng([self.seed, start])
            counts = _draw_counts(rng, min(size, self.resamples - start), units)
            return statistic(counts if self.groups is None else counts.take(self.groups, axis=1))

        starts = range(0, self.resamples, size)
        if self.threads == 1:
            return np.concatenate([on_batch(start) for start in starts])
        with ThreadPoolExecutor(self.threads) as threads:
            return np.concatenate(list(threads.map(on_batch, starts)))

    def means(self, values: Array) -> Array:
        """Each resample's mean of each row of `values`."""
        return self.apply(lambda weights: weighted_means(weights, values))


def weighted_means(weights: Array, values: Array) -> Array:
    # einsum adds in one order however many threads BLAS has, and casts the weights in small pieces.
    return np.asarray(np.einsum("br,vr->bv", weights, values) / weights.sum(axis=1, dtype=np.int32)[:, None])


def running_totals(weights: Array, order: Array, counts: Array, values: Array | None = None) -> Array:
    """For each of `counts`, the weight of that many first rows of `order`, times their values if given."""
    ordered = weights.take(order, axis=1)
    totals = np.zeros((len(weights), len(order) + 1), dtype=np.int32 if values is None else float)
    totals[:, 1:] = ordered
    if values is not None:
        totals[:, 1:] *= values
    return np.cumsum(totals, axis=1, out=totals).take(counts, axis=1)


def percentile_interval(resampled: Array) -> tuple[Array, Array]:
    """The 95% interval of each column. NaN where over 5% of its resamples are undefined."""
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


def standard_error(resampled: Array) -> float:
    defined = resampled[np.isfinite(resampled)]
    return float(defined.std(ddof=1)) if len(defined) >= (1 - MOST_UNDEFINED) * len(resampled) else np.nan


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
