"""Run a query in an embedded database, and hold its answers against those of `predict`."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import sqlglot
from sqlglot import exp

from ...decision.rules import EXPECTED_GAIN
from ...errors import describe_error
from ...stats.measure import PROBABILITY
from ...store.saved_models import SAME_SCORE
from ...training.scorecard import POINTS
from .expressions import DUCKDB, SQLITE
from .query import ACT

PROBE_TABLE = "probes"


def first_difference(sql: str, dialect: str, rows: pd.DataFrame, expected: Mapping[str, Any]) -> str:
    """What is wrong with a query on PROBE_TABLE, in words, or nothing if it gives these rows the expected answers."""
    try:
        found = _run_in_sqlite(sql, rows) if dialect == SQLITE else _run_in_duckdb(sql, dialect, rows)
    except (sqlite3.Error, duckdb.Error, sqlglot.errors.SqlglotError) as error:
        return f"it does not run ({describe_error(error)[:300]})"
    for name in (name for name in (PROBABILITY, EXPECTED_GAIN, ACT, POINTS) if name in expected):
        answers = found[name].to_numpy(dtype=float, na_value=np.nan)
        share = SAME_SCORE if name == EXPECTED_GAIN else 0
        if (wrong := ~np.isclose(answers, expected[name], rtol=share, atol=SAME_SCORE)).any():
            at = int(wrong.argmax())
            row, typical = rows.iloc[at], rows.iloc[0]
            changed = ", ".join(f"{key} = {own!r}" for key, own in row[row != typical].head(3).to_dict().items())
            where = f"a row with {changed}" if changed else "a typical row"
            return (
                f"on {wrong.sum():,} of {len(rows):,} probe rows its {name} is not that of predict, such as "
                f"{answers[at]:.7g} for {expected[name][at]:.7g} in {where}"
            )
    return ""


def _run_in_sqlite(sql: str, rows: pd.DataFrame) -> pd.DataFrame:
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql(PROBE_TABLE, database, index=False)
        cursor = database.execute(sql)
        return pd.DataFrame(cursor.fetchall(), columns=[own[0] for own in cursor.description])


def _run_in_duckdb(sql: str, dialect: str, rows: pd.DataFrame) -> pd.DataFrame:
    """Another dialect's text is parsed again and translated, so that what is proved is what will be written."""
    if dialect != DUCKDB:
        query = sqlglot.parse_one(sql, dialect)
        for cast in query.find_all(exp.Cast):
            # SQL Server's FLOAT is a double.
            if dialect == "tsql" and cast.is_type("FLOAT"):
                cast.set("to", exp.DataType.build("DOUBLE"))
        sql = query.sql(DUCKDB)
    # The answers are matched by position, and DuckDB would turn a long IN into a join that moves rows.
    settings: dict[str, Any] = {"enable_external_access": False, "threads": 1, "disabled_optimizers": "in_clause"}
    with duckdb.connect(config=settings) as database:
        database.register(PROBE_TABLE, pa.Table.from_pandas(rows, preserve_index=False))
        cursor = database.execute(sql)
        return pd.DataFrame(cursor.fetchall(), columns=[own[0] for own in cursor.description])
