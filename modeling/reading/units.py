"""Make sure that a column's numbers share one unit, and in a later table the unit of training."""

import numpy as np

from ..errors import ColumnError, listing
from ..stats.arrays import Array
from .numbers import DAYS, NO_UNIT, PERCENT
from .raw import RawColumn, Reading

SAME_CURRENCY = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹", "PLN": "zł", "BRL": "R$"}
UNIT_NAMES = {NO_UNIT: "plain numbers", PERCENT: "percentages", DAYS: "durations"}


def settle_unit(column: RawColumn, values: Array) -> str:
    """The unit of a column of numbers.

    Args:
        column: The column, whose notes gain what its unit means.
        values: The number that each of its distinct values was read as.

    Raises:
        ColumnError: Its units are mixed, or are not those of training.
    """
    units = column.numbers.units
    # Nothing is nothing in any unit.
    bare = np.isfinite(values) & (values != 0) & (units == NO_UNIT)
    written = sorted(set(units[np.isfinite(values) & (units != NO_UNIT)]))
    if column.trained is not None:
        _refuse_other_units(column, column.trained, values, bare, written)
    remedy = "Write them all one way" + ("." if column.trained else ", or list the column in data.drop.")
    if len(written) > 1:
        what = "units" if {PERCENT, DAYS} & set(written) else "currencies"
        raise ColumnError(f"The column {column.name!r} mixes the {what} {listing(written)}.", remedy)
    unit = written[0] if written else NO_UNIT
    # A workbook stores 12% as 0.12, and a duration as days.
    typed_bare = bare & np.isnan(column.cells.number)
    if unit in (PERCENT, DAYS) and typed_bare.any():
        raise ColumnError(
            f"The column {column.name!r} has {UNIT_NAMES[unit]}, but also {column.example(typed_bare)} with no "
            f"{'% sign' if unit == PERCENT else 'unit'}.",
            remedy,
        )
    if unit == PERCENT:
        column.notes.append("percentages read as shares of 1")
    if unit == DAYS:
        column.notes.append("durations read as days")
    return str(unit)


def _refuse_other_units(column: RawColumn, trained: Reading, values: Array, bare: Array, written: list[str]) -> None:
    if trained.unit is None:
        return
    largest = max(abs(trained.low or 0), abs(trained.high or 0)) or 1
    wrong = np.isin(column.numbers.units, [unit for unit in written if not _fits(unit, trained.unit, largest)])
    if trained.unit == DAYS:
        wrong |= bare
    if trained.unit == PERCENT:
        # 0.12 is the share that 12% was read as, but 12 would be a hundred times too much.
        wrong |= bare & (np.abs(values) > min(1, 2 * largest))
    if wrong.any():
        raise ColumnError(
            f"The column {column.name!r} held {UNIT_NAMES.get(trained.unit, f'amounts in {trained.unit}')} "
            f"in training, but has {column.example(wrong)}.",
            "Write the values in the unit that training had.",
        )
    if trained.unit == PERCENT and bare.any():
        column.notes.append("plain numbers read as shares of 1, so 0.12 is 12%")


def _fits(unit: str, trained: str, largest: float) -> bool:
    """Whether a value in this unit means what training's values did, which were at most `largest` in size."""
    if trained == NO_UNIT:
        return largest <= 1 if unit == PERCENT else unit != DAYS
    return SAME_CURRENCY.get(unit, unit) == SAME_CURRENCY.get(trained, trained)
