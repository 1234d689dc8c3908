"""Keep an earlier run's test rows when labels have been corrected or rows deleted since.

A random split depends on every row and label. Drawn again, it would test on rows that guided those very edits.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..project.settings import Settings
from ..stats.arrays import Array
from .representatives import content_keys
from .sample import Sample
from .schema import Schema

# A table is still the same with this share of its rows, or of its rarer class's labels, left as they were.
SAME_ROWS_SHARE, SAME_LABELS_SHARE = 0.8, 0.5


@dataclass(frozen=True)
class RandomSplit:
    """How a table's labelled rows were parted at random.

    Attributes:
        target: The column that was predicted.
        names: A hash of each row's id or, where ids do not tell the rows apart, of its features.
        actual, is_test: Each row's class, and its side.
        terms: The seed and the test share that drew it, and whether it was of groups.
        guided: Whether its training rows have guided a quick run.
    """

    target: str
    names: Array
    actual: Array
    is_test: Array
    terms: Array
    guided: bool

    def places_of(self, names: Array, actual: Array) -> Array | None:
        """Where each of a table's rows was in this one, if that is this table after some edits."""
        if len(actual) == len(self.actual) and (np.array_equal(names, self.names) or self._has_like_labels(actual)):
            return np.arange(len(actual))
        places = pd.Index(self.names).get_indexer(names)
        are_all_known = places.min() >= 0
        return np.asarray(places) if are_all_known and len(names) >= SAME_ROWS_SHARE * len(self.names) else None

    def _has_like_labels(self, actual: Array) -> bool:
        """Whether the rarer class is mostly in the same rows as it was."""
        rarer = int(self.actual.mean() <= 0.5)
        before, now = self.actual == rarer, actual == rarer
        return bool((before & now).sum() >= SAME_LABELS_SHARE * (before | now).sum())


def row_names(rows: Sample, schema: Schema) -> Array:
    """A hash of each row's id or features. Rows that are alike are numbered, so that each has a name of its own."""
    named = rows.as_written[[column.name for column in schema.features]]
    if rows.ids is not None and schema.id in rows.ids and rows.ids[schema.id].is_unique:
        named = rows.ids[[schema.id]].astype(str)
    keys = pd.Series(content_keys(named))
    return np.asarray(keys.to_numpy() + keys.groupby(keys).cumcount().to_numpy(dtype=np.uint64))


def split_terms(rows: Sample, settings: Settings) -> Array:
    return np.array([settings.seed, settings.split.test_share, rows.groups is not None])


def has_guided(earlier: Sequence[RandomSplit], rows: Sample, schema: Schema) -> bool:
    """Whether some of this table's rows have guided a quick run."""
    guiding = [split for split in earlier if split.guided and split.target == schema.labels.target]
    names = row_names(rows, schema) if guiding else np.empty(0)
    return any(split.places_of(names, rows.actual) is not None for split in guiding)


def earlier_test_rows(earlier: Sequence[RandomSplit], names: Array, rows: Sample, settings: Settings) -> Array | None:
    """The test rows of the first earlier split of this table that has the same terms, and parts none of its groups."""
    terms = split_terms(rows, settings)
    for split in earlier:
        if np.array_equal(split.terms, terms) and (places := split.places_of(names, rows.actual)) is not None:
            is_test = split.is_test[places]
            if rows.groups is None or not np.isin(rows.groups[is_test], rows.groups[~is_test]).any():
                return np.asarray(is_test)
    return None
