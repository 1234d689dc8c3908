"""An experiment's diagnostics: those of the run as a whole, and those that each learner gets."""

from ...diagnostics.common.definition import Diagnostic
from . import arms, balance, effect_bands, effect_by_column, profit_by_share, uplift_curve

ARMS, BALANCE, BY_COLUMN = Diagnostic.of(arms), Diagnostic.of(balance), Diagnostic.of(effect_by_column)
OF_THE_RUN = [ARMS, BALANCE, BY_COLUMN]
OF_A_LEARNER = [Diagnostic.of(module) for module in (uplift_curve, effect_bands, profit_by_share)]
# The verdict rests on the arms and their balance.
MAY_BE_SKIPPED = [item.name for item in (BY_COLUMN, *OF_A_LEARNER)]
