"""Lay a query out for reading: a step at a time, and a line for each branch.

sqlglot writes every name, value and expression. Its own layout would give each level and bracket a line.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlglot import exp

from .expressions import POSTGRES, ROW, SQLITE, Sql

INDENT = "  "


@dataclass(frozen=True)
class Step:
    """A named query, which adds its `columns` to those of the step before."""

    name: str
    note: str
    columns: dict[str, Sql]


def laid_out(steps: list[Step], final: Mapping[str, Sql], table: str, dialect: str) -> str:
    """The first step selects from the user's `table`."""
    source = ".".join(_name(part, dialect) for part in table.split("."))
    # These two would otherwise work a column out anew wherever a later step names it.
    parts, keyword = [], "AS MATERIALIZED" if dialect in (POSTGRES, SQLITE) else "AS"
    for place, step in enumerate(step for step in steps if step.columns):
        select = _select(step.columns, source, dialect, INDENT, keeps=place > 0)
        parts.append(f"-- {step.note}\n{step.name} {keyword} (\n{select}\n)")
        source = step.name
    return "WITH\n" + ",\n\n".join(parts) + f"\n\n{_select(final, source, dialect, '', keeps=False)};\n"


def _select(columns: Mapping[str, Sql], source: str, dialect: str, indent: str, keeps: bool) -> str:
    inner = indent + INDENT
    named = [f"{inner}{_lines(sql, dialect, inner)} AS {_name(alias, dialect)}" for alias, sql in columns.items()]
    select = f"SELECT {ROW}.*," if keeps else "SELECT"
    return "\n".join([f"{indent}{select}", ",\n".join(named), f"{indent}FROM {source} AS {ROW}"])


def _lines(expression: Sql, dialect: str, indent: str) -> str:
    if not isinstance(expression, exp.Case):
        return _written(expression, dialect)
    inner = indent + INDENT
    lines = [
        f"{inner}WHEN {_written(branch.this, dialect)} THEN {_lines(branch.args['true'], dialect, inner)}"
        for branch in expression.args["ifs"]
    ]
    return "\n".join(
        ["CASE", *lines, f"{inner}ELSE {_lines(expression.args['default'], dialect, inner)}", f"{indent}END"]
    )


def _written(expression: Sql, dialect: str) -> str:
    return str((expression.transform(_for_sql_server) if dialect == "tsql" else expression).sql(dialect))


def _for_sql_server(node: Sql) -> Sql:
    """It keeps letters beyond ASCII only in N'…', and its + does not say whether it joins text or adds."""
    if isinstance(node, exp.Concat):
        node.set("coalesce", True)
    return exp.National(this=node.name) if node.is_string and not node.name.isascii() else node


def _name(name: str, dialect: str) -> str:
    return exp.to_identifier(name, quoted=True).sql(dialect)
