"""Put scores from several fits of one model on one scale, so that one cutoff means the same for all."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from ..stats.arrays import Array, logits

FEW_LEVELS = 8
# Fits that differ by less than this, in the logits' mean and in their spread's share, are on one scale already.
SAME_SCALE = 0.1
# A forest's exact zeros would otherwise decide the logits' spread.
TAIL = 1e-3


def on_final_scale(scores: Array, by_fit: Array, by_final: Array) -> Array:
    """Move one fit's scores to the scale of the final model, by a shift and a stretch on the logit.

    A penalised model that is fitted on more rows is bolder, so a cutoff from the folds would act on more rows than
    it was chosen for.

    Args:
        scores: The scores to move.
        by_fit, by_final: Both models' scores for some rows that both were fitted on.
    """
    own, final = (logit(np.clip(side, TAIL, 1 - TAIL)) for side in (by_fit, by_final))
    if min(len(np.unique(own)), len(np.unique(final))) <= FEW_LEVELS:
        return scores
    stretch = final.std() / own.std()
    if abs(stretch - 1) < SAME_SCALE and abs(final.mean() - own.mean()) < SAME_SCALE:
        return scores
    return np.asarray(expit(final.mean() + stretch * (logits(scores) - own.mean())))


def on_final_levels(scores: Array, final_scores: Array) -> Array:
    """Move scores onto the final model's own, if it has only a few.

    A rule of thumb gives its flagged rows a slightly different rate in each fold. A cutoff between
    those would act on all of them or none by accident, and the dummy would seem to rank rows.
    """
    levels = np.unique(final_scores)
    if len(levels) > FEW_LEVELS:
        return scores
    return np.asarray(levels[np.abs(scores[:, None] - levels).argmin(axis=1)])


def on_one_level(scores: Sequence[Array], mean_scores: Sequence[float]) -> list[Array]:
    """Shift each outer fold's scores on the logit, so that all the folds' models expect the same rate.

    A fold with more positives is scored by a model that saw fewer, so pooled as they are, the scores would rank rows
    backwards by their fold (Parker, Günter and Bedo 2007).

    Args:
        scores: Each fold's scores for its test rows.
        mean_scores: Each fold's mean score over its training rows.
    """
    levels = logits(np.array(mean_scores))
    return [expit(logits(own) + levels.mean() - level) for own, level in zip(scores, levels, strict=True)]
