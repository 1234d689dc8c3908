"""Which cutoffs the capacity, `min_precision` and `min_recall` allow, and the nearest where none meets them all."""

from functools import cached_property

import numpy as np

from ..phrases import joined, percent
from ..project.settings import DecisionSettings
from ..stats.arrays import ROUNDING, Array
from ..stats.thresholds import Thresholds
from .rules import room

# The top handful of rows can have any precision by luck.
FEWEST_ROWS_FOR_PRECISION = 20


class Limits:
    """The settings' limits on the steps of one threshold table. The capacity is never given up."""

    def __init__(self, table: Thresholds, settings: DecisionSettings) -> None:
        self.table, self.settings = table, settings
        most = room(settings.largest_share, table.total)
        self.last_step = int(np.searchsorted(table.acted, most, side="right")) - 1

    def allow_acting_from(self, cutoff: float) -> bool:
        """Whether acting from this cutoff up, as far as there is room, meets the limits."""
        step = min(int(self.table.step_at(cutoff)), self.last_step)
        # Acting on nobody breaks no promise of precision.
        return bool(self._met[step] >= 1) if step else not self.settings.min_recall

    def best_step(self, merit: Array) -> tuple[int, str]:
        """The allowed step of most merit or, if none is allowed, the nearest, with a sentence that says so."""
        merit = merit[: self.last_step + 1].astype(float)
        if not (self.settings.min_precision or self.settings.min_recall):
            return _first_best(merit), ""
        if not self.settings.min_recall and _first_best(merit) == 0:
            return 0, ""
        allowed = self._met >= 1
        if allowed.any():
            allowed[0] = not self.settings.min_recall
            return _first_best(np.where(allowed, merit, -np.inf)), ""
        nearest = int(self._met.argmax())
        return nearest, self._say_unmet(nearest)

    @cached_property
    def _met(self) -> Array:
        """For each step within the capacity, the least share of a limit that it reaches. From 1 up, all are met."""
        table, met = self.table, np.full(len(self.table.cutoff), np.inf)
        if self.settings.min_precision:
            enough = table.acted_rows >= min(FEWEST_ROWS_FOR_PRECISION, len(table.order) / 10)
            met = np.where(enough, table.counts.precision() / self.settings.min_precision, 0)
        if self.settings.min_recall:
            met = np.minimum(met, table.counts.recall() / self.settings.min_recall)
        return np.asarray(np.nan_to_num(met[: self.last_step + 1] * (1 + ROUNDING), nan=0, posinf=1))

    def _say_unmet(self, step: int) -> str:
        settings, counts = self.settings, self.table.counts
        asked = [
            f"a {name} of {percent(share)}"
            for name, share in (("precision", settings.min_precision), ("recall", settings.min_recall))
            if share
        ]
        within = f" within the capacity of {percent(settings.largest_share)}" if settings.largest_share else ""
        if not step:
            return f"No cutoff gives {joined(asked)}{within}: too few rows can be chosen within it."
        share, precision, recall = (
            percent(float(at[step])) for at in (counts.share(), counts.precision(), counts.recall())
        )
        return (
            f"No cutoff gives {joined(asked)}{within}. "
            f"The nearest takes the top {share}, for a precision of {precision} and a recall of {recall}."
        )


def _first_best(merit: Array) -> int:
    """Of equally good steps, allowing for rounding, the one that acts on fewest."""
    size = np.abs(merit[np.isfinite(merit)]).max(initial=0)
    return int((merit >= merit.max() - 1e-11 * size).argmax())
