"""Hold back a random share of the chosen rows, so that the effect of acting can be measured later."""

import hashlib

import numpy as np
import pandas as pd

from ..dataset.sample import Sample
from ..dataset.schema import Schema
from ..errors import InputError
from ..phrases import counted, number, percent
from ..reading.cells import id_text
from ..stats.arrays import Array
from ..stats.effect import smallest_effect
from ..stats.sampling import Sampling
from .scored_file import CONTROL


def control_share(given: float | str | None) -> float | None:
    """The share as a number, from 0.1 or "10%"."""
    if given is None:
        return None
    text = str(given).strip()
    share = float(pd.to_numeric(text.removesuffix("%"), errors="coerce")) / (100 if text.endswith("%") else 1)
    if not 0 < share < 1:
        raise InputError(f"--control is a share above 0 and below 1, such as 10% or 0.1, so it cannot be {given!r}.")
    return share


def hold_back(
    table: pd.DataFrame, chances: Array, rows: Sample, schema: Schema, share: float, seed: int
) -> tuple[pd.DataFrame, str]:
    """Draw the control group from the rows to `act` on. Rows of one group, or else of one id, stay together.

    The draw follows from the seed and from who was chosen: the same rows give the same group in any order, and
    another batch draws afresh.

    Returns:
        The table with those rows moved from `act` to `control`, and a note on how small an effect they can show.
    """
    chosen = table["act"].to_numpy() == 1
    ids = _ids(rows, schema).loc[chosen]
    drawn_by = schema.group if schema.group in ids else ids.columns[0]
    control, note = _draw(chosen, ids[drawn_by], chances, rows, share, seed)
    if ids.duplicated().any():
        note += " Some ids come more than once, so add the outcomes to this table without sorting or deleting rows."
    return table.assign(**{"act": (chosen & ~control).astype(np.int8), CONTROL: control.astype(np.int8)}), note


def _draw(chosen: Array, ids: pd.Series, chances: Array, rows: Sample, share: float, seed: int) -> tuple[Array, str]:
    """Which rows to hold back, and the note. `ids` are those of the chosen rows."""
    names, unit = np.unique(id_text(ids).astype(str), return_inverse=True)
    control = np.zeros(len(rows), dtype=bool)
    if len(names) < 2:
        return control, "Nobody is held back, since fewer than two are chosen."
    batch = hashlib.sha256("\n".join(names).encode() + np.sort(chances[chosen]).round(6).tobytes()).digest()
    order = np.random.default_rng([seed, *batch]).permutation(len(names))
    control[chosen] = order[unit] < np.clip(round(share * len(names)), 1, len(names) - 1)
    sampling = Sampling(len(unit), None if rows.weights is None else rows.weights[chosen], unit)
    if not sampling.total:
        raise InputError("--control has nobody to hold back, since every chosen row has the weight 0.")
    treated, held = (sampling.within(np.flatnonzero(arm)) for arm in (~control[chosen], control[chosen]))
    rate = sampling.mean(chances[chosen])
    effect = smallest_effect(rate, *(arm.effective_units if arm.total else 1 for arm in (treated, held)))
    power = f"an effect of {number(100 * effect, 1)} points or more on their expected rate of {percent(rate)}"
    if effect >= max(rate, 1 - rate):
        power = "no effect of any size"
    return control, (
        f"Held back {held.rows:,} of the {counted(len(unit), 'chosen row')} as a control group, which can reliably "
        f"show {power}."
    )


def _ids(rows: Sample, schema: Schema) -> pd.DataFrame:
    """The rows' ids, if they can be joined to outcomes later."""
    wanted = schema.id or schema.group
    if rows.ids is None or wanted not in rows.ids:
        remedy = f"Add the column {wanted!r}." if wanted else "Train with data.id set."
        raise InputError(f"--control needs the rows' ids, by which their outcomes are found later. {remedy}")
    return rows.ids
