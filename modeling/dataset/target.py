"""Encode the target, once: 1 is the positive label."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError, listing, suggest
from ..reading.cells import Cells
from ..reading.text import (
    MISSING_AMONG_VALUES,
    MISSING_ANYWHERE,
    TRUE_LIKE,
    YES_OR_NO,
    matching_key,
    normalise,
    value_key,
)
from ..stats.arrays import Array

UNLABELLED = -1


@dataclass(frozen=True)
class Labels:
    """The two classes in the user's words. `others` are all the labels that count as negative."""

    target: str
    positive: str
    negative: str
    others: list[str]
    why: str


def choose_labels(column: pd.Series, target: str, positive: str | None, missing: set[str]) -> Labels:
    """Decide which label is positive: the one that is set, else the one that means yes, else the rarer.

    Args:
        column: The target's raw values.
        target: Its name.
        positive: `data.positive`.
        missing: The normalised spellings in `data.missing`.

    Raises:
        InputError: There is one class only, or nothing shows which is positive.
    """
    counts, spelling = _count_labels(Cells.of(column), missing, positive)
    found = listing(spelling[key] for key, _ in counts.most_common())
    if len(counts) < 2:
        raise InputError(
            f"The target {target!r} has {'only one class, ' + found if counts else 'no labels'}. "
            "A classifier needs rows of both outcomes; check data.target and any filter on the table."
        )
    true_like = [key for key in counts if key in TRUE_LIKE]
    if positive is not None:
        chosen, why = matching_key(value_key(positive), set(counts)), "as set"
        if chosen is None:
            raise InputError(
                f"The target {target!r} has no label {positive!r} (data.positive, or --positive). "
                f"{suggest(positive, spelling.values())}"
            )
    elif len(counts) > 2:
        raise InputError(
            f"The target {target!r} has {len(counts):,} values, not two: {found}. Name one in data.positive "
            "(or --positive) to set it against the rest, or list those that mean unknown in data.missing."
        )
    elif len(true_like) == 1:
        chosen, why = true_like[0], "the true-like label"
    elif len(set(counts.values())) == 1:
        raise InputError(f"The labels {found} are equally common. Name the positive in data.positive (or --positive).")
    else:
        chosen, why = counts.most_common()[-1][0], "the rarer label"
    others = [spelling[key] for key, _ in counts.most_common() if key != chosen]
    if len(others) > 1:
        why += f", against {listing(others, 6)}"
    negative = others[0] if len(others) == 1 else f"not {spelling[chosen]}"
    return Labels(target, spelling[chosen], negative, others, why)


def encode_target(column: pd.Series, labels: Labels, missing: set[str]) -> Array:
    """Each row's class: 1, 0, or UNLABELLED for a gap or one of the normalised spellings in `missing`.

    Raises:
        InputError: A label is not among the `labels`. Taking it as negative would hide a change of coding.
    """
    cells = Cells.of(column)
    classes = {value_key(label): 0 for label in labels.others} | {value_key(labels.positive): 1}
    encoded = []
    for text in cells.text:
        match = None if normalise(text) in missing else matching_key(value_key(text), set(classes))
        if match is None and normalise(text) not in MISSING_AMONG_VALUES | missing:
            raise InputError(
                f"The target {labels.target!r} holds {text!r}, but its labels in training were "
                f"{listing([labels.positive, *labels.others])}. Correct it, or list it in data.missing."
            )
        encoded.append(UNLABELLED if match is None else classes[match])
    return np.asarray(np.array(encoded, dtype=np.int8)[cells.codes])


def _count_labels(cells: Cells, missing: set[str], positive: str | None) -> tuple[Counter[str], dict[str, str]]:
    """Each label's rows, and its commonest spelling."""
    rows = sorted(zip(cells.counts.tolist(), cells.text, strict=True), key=lambda pair: (-pair[0], pair[1]))
    gaps = MISSING_AMONG_VALUES
    if len({value_key(text) for _, text in rows if normalise(text) not in gaps | missing}) < 2:
        # In a column of "Fraud" and "None", None is a class.
        gaps = MISSING_ANYWHERE
    gaps = (gaps - {normalise(positive)} if positive is not None else gaps) | missing | {""}
    rows = [(count, text) for count, text in rows if normalise(text) not in gaps]
    yes_or_no = all(value_key(text) in YES_OR_NO for _, text in rows)
    counts: Counter[str] = Counter()
    spelling: dict[str, str] = {}
    for count, text in rows:
        key = value_key(text)
        if yes_or_no:
            key = matching_key(key, set(counts)) or key
        counts[key] += count
        spelling.setdefault(key, text)
    return counts, spelling
