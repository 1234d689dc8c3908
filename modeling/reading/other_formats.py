"""Read the files of SAS, SPSS and Stata, and JSON and ARFF, each by its library's own reader."""

import json
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from scipy.io import arff

from ..errors import InputError, describe_error


def _read_sas(path: Path, encoding: str) -> pd.DataFrame:
    return pd.read_sas(path, encoding="infer" if path.suffix.lower() == ".sas7bdat" else encoding)


def _read_json(path: Path, encoding: str) -> pd.DataFrame:
    # pandas' own reader would guess at dates, and turn the code "01234" into a number.
    return pd.DataFrame(json.loads(path.read_text(encoding=encoding)))


def _read_json_lines(path: Path, encoding: str) -> pd.DataFrame:
    with path.open(encoding=encoding) as lines:
        return pd.DataFrame([json.loads(line) for line in lines if line.strip()])


def _read_arff(path: Path, encoding: str) -> pd.DataFrame:
    with path.open(encoding=encoding) as stream:
        frame = pd.DataFrame(arff.loadarff(stream)[0])
    return frame.apply(lambda column: column.str.decode("ascii") if column.dtype == object else column)


READERS: dict[str, Callable[[Path, str], pd.DataFrame]] = {
    **dict.fromkeys([".sas7bdat", ".xpt"], _read_sas),
    **dict.fromkeys([".sav", ".zsav"], lambda path, _: pd.read_spss(path)),
    ".dta": lambda path, _: pd.read_stata(path),
    ".json": _read_json,
    **dict.fromkeys([".jsonl", ".ndjson"], _read_json_lines),
    ".arff": _read_arff,
}


def read_other_format(path: Path, encoding: str) -> pd.DataFrame:
    """The table in a file whose suffix is among READERS."""
    try:
        frame = READERS[path.suffix.lower()](path, encoding)
    except ImportError as error:
        raise InputError(
            f"Reading {path.name} needs the package pyreadstat. Run: pip install pyreadstat "
            "(the omnibus-eval[spss] extra)."
        ) from error
    except MemoryError:
        raise
    except Exception as error:
        # Each reader has errors of its own.
        raise InputError(
            f"{path.name} cannot be read ({describe_error(error)}). Check that it is whole, and is what its extension "
            "says, with one record for each row. Or export the table as CSV."
        ) from error
    frame.attrs = {}
    return frame
