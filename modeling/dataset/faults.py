"""Changes in a later table that point to how it was exported, rather than to the world."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..errors import listing
from ..phrases import percent
from ..stats.sampling import Sampling
from .columns import DATE, Column
from .drift import Profile, drifted_columns
from .sample import Sample
from .schema import Schema

# A category is gone if it had this share of the rows, and has kept under a tenth of that.
COMMON_SHARE, LEFT_OF_IT = 0.05, 0.1
MORE_GAPS, FAR_OUT = 0.3, 0.2


def export_faults(schema: Schema, rows: Sample) -> Iterator[tuple[str, str]]:
    """Each column that has drifted, and has a renamed category, many new gaps or another scale, with a sentence."""
    drifted = drifted_columns(schema.profiles, rows.values, rows.sampling, include_empty=True)
    columns = {column.name: column for column in schema.features}
    for name in drifted:
        if fault := _fault(columns[name], schema.profiles[name], rows.values[name], rows.sampling):
            yield name, fault


def _fault(column: Column, profile: Profile, values: pd.Series, sampling: Sampling) -> str:
    before, now = profile.shares, profile.shares_of(values, sampling)
    if now[-1] - before[-1] >= MORE_GAPS:
        return f"{column.name} is blank in {percent(now[-1])} of the rows, against {percent(before[-1])} in training."
    if profile.bins.levels is not None:
        gone = np.flatnonzero((before >= COMMON_SHARE) & (now < LEFT_OF_IT * before))
        gone = gone[gone < len(profile.bins.levels)]
        unseen = values.notna() & ~values.isin(column.levels)
        if len(gone) and sampling.mean(unseen.to_numpy()) >= before[gone].sum() / 2:
            counts = values[unseen].value_counts()
            return (
                f"In {column.name}, {listing(counts[counts > 0].index, 3)} is new and "
                f"{listing([profile.bins.levels[place] for place in gone], 3)} has all but gone, as if renamed."
            )
        return ""
    low, high = column.reading.low, column.reading.high
    if low is None or high is None or column.kind == DATE:
        return ""
    width = high - low or abs(high)
    if (far := sampling.mean(((values < low - width) | (values > high + width)).to_numpy())) >= FAR_OUT:
        return f"{column.name} is far out of training's range in {percent(far)} of the rows, as if in another unit."
    return ""
