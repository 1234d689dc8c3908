"""Real databases to run an exported query in. Each takes the query, the rows and the table's name."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import pandas as pd
import psycopg
import pyarrow as pa
import pytest
from psycopg import sql as pg

# No answer may depend on the session's time zone.
ZONE = "Asia/Tokyo"
POSTGRES_TYPES = {"b": "boolean", "i": "bigint", "f": "double precision", "M": "timestamp"}


def fetched(cursor):
    return pd.DataFrame(cursor.fetchall(), columns=[own[0] for own in cursor.description])


def in_sqlite(query, rows, table="input"):
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql(table, database, index=False)
        return fetched(database.execute(query))


def in_duckdb(query, rows, table="input"):
    with duckdb.connect() as database:
        database.execute(f"SET TimeZone = '{ZONE}'")
        database.from_arrow(pa.Table.from_pandas(rows, preserve_index=False)).to_view(table)
        return fetched(database.execute(query))


def in_postgres(server, query, rows, table="input"):
    with psycopg.connect(host=server, user="omnibus", dbname="postgres", options=f"-c timezone={ZONE}") as database:
        name = pg.Identifier(table)
        types = [
            pg.SQL("{} {}").format(pg.Identifier(column), pg.SQL(POSTGRES_TYPES.get(values.dtype.kind, "text")))
            for column, values in rows.items()
        ]
        database.execute(pg.SQL("CREATE TEMPORARY TABLE {} ({})").format(name, pg.SQL(", ").join(types)))
        with database.cursor().copy(pg.SQL("COPY {} FROM STDIN").format(name)) as copy:
            for row in rows.astype(object).where(rows.notna(), None).itertuples(index=False):
                copy.write_row(row)
        return fetched(database.execute(query))


@contextmanager
def postgres_server():
    """Start a server of its own, which listens only on a socket in the folder that this gives."""
    found = [shutil.which("pg_ctl"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))]
    if not any(found):
        if os.environ.get("OMNIBUS_REQUIRE_ALL"):
            pytest.fail("PostgreSQL is not installed")
        pytest.skip("PostgreSQL is not installed")
    program = next(filter(None, found))
    # It refuses to run as root.
    user = "nobody" if os.name == "posix" and os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="omnibus-pg-") as folder:
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            command = [program, "--silent", "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        control("init", "-o", "--username=omnibus --auth=trust --encoding=UTF8 --locale=C --no-sync")
        control("start", "--wait", "-l", f"{folder}/log", "-o", f"-k {folder} -c listen_addresses= -c fsync=off")
        try:
            yield folder
        finally:
            control("stop", "-m", "immediate")
