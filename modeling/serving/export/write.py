"""Export a run's model: refuse what a query cannot express, prove the query, and only then write it."""

from dataclasses import replace
from pathlib import Path

from ...dataset.columns import NUMBER, TEXT
from ...dataset.schema import Schema
from ...decision.rules import deciding_rule
from ...errors import InputError, listing, suggest
from ...execution.log import RunLog
from ...files import write_file
from ...findings import Accepted
from ...project import limits
from ...store.stored_run import StoredRun
from ..predict import Predictor
from ..refusal import refuse_unaccepted
from .expressions import DUCKDB, POSTGRES, SQLITE
from .header import FIRST_WORDS, header
from .probes import probe_rows
from .proof import PROBE_TABLE, first_difference
from .query import build_query
from .terms import NotExportable, Sum, as_sum

TESTED = (DUCKDB, POSTGRES, SQLITE)
TRANSLATED = ("bigquery", "databricks", "mysql", "redshift", "snowflake", "spark", "trino", "tsql")


def export_query(
    run: StoredRun, model: str | None, dialect: str, table: str, output: Path, accepted: Accepted, log: RunLog
) -> list[str]:
    """Write the query, and return the notes on the run. The arguments are those of `api.export`."""
    dialect = {"postgresql": POSTGRES}.get(dialect.lower(), dialect.lower())
    _check_request(dialect, table, output)
    run.refuse_an_experiment("export", "Score with predict, or name an ordinary run with --run DIR.")
    name, schema, settings, predictor = run.model_name(model), run.schema, run.settings(), Predictor(run, log)
    accepted = Accepted.of(accepted.names, settings.checks.accept)
    refuse_unaccepted(run.folder.name, run.serious_findings(accepted))
    rule = deciding_rule(run.rules(name))
    with run.code.importable():
        try:
            terms = _exportable(run, name)
        except NotExportable as cause:
            raise InputError(f"{name} cannot be exported: {cause}. {_nearest(run, name)}") from None
        query = build_query(terms, rule, schema, settings, dialect)

    rows = probe_rows(terms, schema, settings.data, query.columns)
    expected, _ = predictor.judge_each(rows, name, _without_units(schema))
    if fault := first_difference(query.sql(PROBE_TABLE), dialect, rows.rename(columns=schema.written_names), expected):
        raise InputError(
            f"The query for {name} failed its proof, so nothing was written: {fault}. If a column is named there, "
            "tidy its values or leave it out with data.drop, and train again. Until then, use predict."
        )
    proof = (
        f"It matches predict to 1e-6 on {len(rows):,} probe rows, run in {'SQLite' if dialect == SQLITE else 'DuckDB'}."
    )
    if dialect in TRANSLATED:
        proof += f" For {dialect} it is only translated: check it there against predict before you rely on it."
    notes = predictor.run_notes(name, accepted)
    opening = header(run, name, terms, rule, query, table, f"Dialect: {dialect}. {proof}", notes)
    write_file(output, opening + query.sql(table))
    for note in notes:
        log.say(note, "yellow")
    log.say(f"Exported {name} from {run.folder.name} for {dialect}: {output}\n{proof}")
    return notes


def _check_request(dialect: str, table: str, output: Path) -> None:
    if dialect not in (*TESTED, *TRANSLATED):
        raise InputError(f"There is no dialect {dialect!r}. {suggest(dialect, sorted([*TESTED, *TRANSLATED]))}")
    if not all(table.split(".")) or table.count(".") > 2:
        raise InputError(f"--table must be NAME, SCHEMA.NAME or DATABASE.SCHEMA.NAME, but is {table!r}.")
    if output.suffix.lower() != ".sql" or output.is_dir():
        raise InputError(f"--output must be a .sql file, but is {output}.")
    if output.exists() and (content := output.read_bytes()) and not content.startswith(FIRST_WORDS.encode()):
        raise InputError(f"{output} exists and is no earlier export, so it is not replaced. Choose another name.")


def _without_units(schema: Schema) -> Schema:
    """A database holds 120% as the plain number 1.2, which `predict` would doubt in a file."""
    columns = [
        replace(column, reading=replace(column.reading, unit=None)) if column.kind == NUMBER else column
        for column in schema.columns
    ]
    return replace(schema, columns=columns)


def _exportable(run: StoredRun, name: str) -> Sum:
    """Only the columns that the model really uses can stand in the way."""
    terms, schema = as_sum(run.load_model(name).estimator), run.schema
    used = set(terms.features)
    # DERIVE_FEATURES may also replace one of the table's own columns.
    derived_names = {column.name for column in schema.derived}
    in_use = [column for column in (*schema.derived, *schema.features) if used.intersection(column.features)]
    derived = [column.name for column in in_use if column.name in derived_names]
    if derived:
        raise NotExportable(
            f"it uses {listing(dict.fromkeys(derived))} from DERIVE_FEATURES, which is Python. Compute that in a view, "
            "and train on the view's columns"
        )
    if texts := [column.name for column in in_use if column.kind == TEXT]:
        raise NotExportable(
            f"it reads the free text in {listing(texts)}, which a query cannot (data.drop leaves it out)"
        )
    if people := [column.name for column in in_use if column.pseudonyms]:
        raise NotExportable(
            f"it knows the people in {listing(people)} only by pseudonyms (data.drop leaves that out, and data.keep "
            "uses their names)"
        )
    values = sum(len(path[-1].values) for path in terms.paths)
    if len(terms.terms) > limits.QUERY_TERMS or values > limits.QUERY_VALUES:
        raise NotExportable(
            f"it has {len(terms.terms):,} terms that look up {values:,} values, and the limits for a query are "
            f"{limits.QUERY_TERMS:,} and {limits.QUERY_VALUES:,}"
        )
    return terms


def _nearest(run: StoredRun, refused: str) -> str:
    """The best of the run's models that could be exported, and what it would cost."""
    for name, stored in run.models.items():
        if name == refused or stored["baseline"]:
            continue
        try:
            _exportable(run, name)
        except (NotExportable, InputError):
            continue
        cost = "It is the recommended model."
        if stored["cost"]:
            cost = stored["cost"]["text"]
        elif stored["cv_score"] is not None and name != (best := run.summary["recommended"]):
            cost = f"Its CV score is {stored['cv_score']:.4f}, and that of {best} {run.models[best]['cv_score']:.4f}."
        return f"The best model that can be is {name}: pass --model {name}. {cost}"
    return "No other model of this run can be either. Mend that cause, or train a scorecard or a logistic regression."
