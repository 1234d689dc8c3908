"""Refuse rows that are no cases: a header that comes again, and a row of totals."""

import re
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..errors import InputError
from .cells import compound_content, may_hold_text
from .table import HEADER_SEARCH_ROWS, Table, is_unnamed
from .text import normalise

TOTAL_LABEL = re.compile(r"((grand|sub) ?)?(totals?|sum|summe|gesamt):?")
MEAN_LABEL = re.compile(r"(average|mean):?")
FEWEST_ROWS_FOR_TOTALS = 4


def refuse_repeated_header(table: Table) -> None:
    """Raise an InputError if rows hold the columns' own names, as they do where files were joined end to end."""
    frame = table.frame
    names = [name for name in frame.columns if not is_unnamed(name)]
    if len(names) < 2 or not all(may_hold_text(frame[name]) for name in names):
        return
    rows = np.arange(len(frame))
    for name in reversed(names):
        if compound_content(frame[name]):
            return
        cells = frame[name].iloc[rows]
        if name == names[-1]:
            # Only the first column tried is searched whole, so this test must be a quick one.
            words = r"\s+".join(map(re.escape, name.split()))
            rows = rows[cells.astype(str).str.contains(rf"^\s*{words}\s*$", case=False, na=False).to_numpy(dtype=bool)]
        else:
            rows = rows[np.array([normalise(cell) == normalise(name) for cell in cells], dtype=bool)]
        if not len(rows):
            return
    raise InputError(
        f"The header repeats at {table.where(rows[0])}, as it does where files were joined. "
        f"Delete the repeats, or set data.skip_rows: {table.lines[rows].tolist()[:100]}."
    )


def refuse_totals_row(table: Table) -> None:
    """Raise an InputError if the last row sums up the others, since it would be one giant customer."""
    frame = table.frame
    from_the_end = range(len(frame) - 1, max(len(frame) - HEADER_SEARCH_ROWS, 0), -1)
    last = next((row for row in from_the_end if any(map(_text, frame.iloc[row]))), 0)
    if last + 1 >= FEWEST_ROWS_FOR_TOTALS and _ends_in_totals(frame.iloc[: last + 1]):
        raise InputError(
            f"The last row, {table.where(last)}, looks like a totals row. "
            f"Delete it, or set data.skip_rows: [{table.lines[last]}]."
        )


def _ends_in_totals(frame: pd.DataFrame) -> bool:
    """Such a row is known by a leading "Total" and a gap, or by figures that are its columns' sums or means."""
    cells = [_text(cell) for cell in frame.iloc[-1]]
    has_gap, first_filled = "" in cells, next(filter(None, cells))
    total_label = _label(frame, cells, TOTAL_LABEL)
    if has_gap and total_label == first_filled:
        return True
    if (total_label or has_gap) and _summarises(frame, cells, "sum"):
        return True
    return bool(_label(frame, cells, MEAN_LABEL)) and _summarises(frame, cells, "mean")


def _text(cell: Any) -> str:
    return normalise(cell) if pd.api.types.is_scalar(cell) and not pd.isna(cell) else ""


def _label(frame: pd.DataFrame, cells: list[str], label: re.Pattern[str]) -> str | None:
    """The last row's cell that is such a label, unless other rows have it too."""
    for position, cell in enumerate(cells):
        if label.fullmatch(cell) and (frame.iloc[:, position] == frame.iat[-1, position]).sum() == 1:
            return cell
    return None


def _summarises(frame: pd.DataFrame, cells: list[str], statistic: Literal["sum", "mean"]) -> bool:
    """Whether at least half the last row's numbers are this statistic of the rows above."""
    figures = pd.to_numeric(pd.Series(cells, index=frame.columns), errors="coerce").dropna()
    agreeing = 0
    for name, figure in figures.items():
        above = frame[name].iloc[:-1]
        # Most columns are ruled out by their first rows, at no cost.
        if statistic == "sum" and not pd.to_numeric(above.head(50), errors="coerce").abs().max() < abs(figure):
            continue
        above = pd.to_numeric(above, errors="coerce").dropna()
        # A mean is usually shown rounded.
        tolerance = 1e-6 if statistic == "sum" else 5e-3
        if (above != 0).sum() > 2 and np.isclose(above.agg(statistic), figure, rtol=tolerance):
            agreeing += 1
    return agreeing > 0 and 2 * agreeing >= len(figures)
