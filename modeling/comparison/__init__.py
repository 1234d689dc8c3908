"""Diagnostics across models. They have the form of any other, but `compute` takes every model's evaluation."""

from ..diagnostics.common.definition import Diagnostic
from . import cochrans_q, delong, mcnemar, pairwise
from .overlays import OVERLAYS

COMPARISONS = [*(Diagnostic.of(module) for module in (pairwise, delong, mcnemar, cochrans_q)), *OVERLAYS]
