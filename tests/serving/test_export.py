"""The exported query gives what predict gives, in real databases, or is refused."""

import sqlite3
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest
import sqlglot
from scipy.special import expit
from sqlglot import exp

import modeling
from modeling import CheckFailed, InputError
from modeling.serving.export.write import TRANSLATED
from tests.databases import in_duckdb, in_postgres, in_sqlite, postgres_server
from tests.dataset.test_text import notes_table
from tests.processes import omnibus
from tests.store.test_format import RUN, RUN_2, TEST_ROWS, need_scikit_learn_of
from tests.support import PAYOFF, clean_table, make_project, quick_train, replace_in

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
MODELS = """
MODEL_TRAINING_DICT["scorecard"] = {"model": ScorecardClassifier(), "version": SCORECARD_VERSION}
"""
BOTH = ["scorecard", "logistic"]
ODD_NAME = 'it\'s "odd"; -- 100%  \\n'
ODD_LEVELS = [
    "O'Brien",
    'say "no"',
    "back\\slash",
    "'); DROP TABLE input; --",
    "Île-de-France",
    "STRAßE",
    "東京",
    "U.S.",
]


@pytest.fixture(scope="module")
def postgres():
    with postgres_server() as server:
        yield partial(in_postgres, server)


@pytest.fixture
def databases(postgres):
    return {"sqlite": in_sqlite, "duckdb": in_duckdb, "postgres": postgres}


def awkward_table(rows=3000, seed=0):
    """Every kind of column, and each of them matters."""
    rng = np.random.default_rng(seed)
    income, odd, shop = rng.lognormal(10, 0.4, rows).round(2), rng.integers(0, 8, rows), rng.integers(0, 120, rows)
    seen = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 900 * 86_400, rows), "s")
    born = pd.Timestamp("1950-01-01") + pd.to_timedelta(rng.integers(0, 18_000, rows), "D")
    paperless, grade, coded, gaps = rng.random(rows) < 0.4, rng.integers(1, 5, rows), *(rng.random((2, rows)) < 0.08)
    logit = -1.2 - np.log(income / 22_000) * 2 + 0.3 * (odd - 3.5) + paperless + np.sin(shop * 7) + 0.4 * (grade - 2.5)
    logit += (
        np.sum([seen.day_of_week > 4, seen.hour < 6, seen.month > 9], axis=0) + (born.year - 1975) / 25 + coded - gaps
    )
    return pd.DataFrame(
        {
            "customer_id": [f"C{seed}-{number}" for number in range(rows)],
            "Yearly  income": np.select([coded, gaps], [99_999_999, np.nan], income),
            ODD_NAME: pd.Series(np.array(ODD_LEVELS, dtype=object)[odd]).mask(rng.random(rows) < 0.05),
            "shop": [f"S{number}" for number in shop],
            "last_seen": pd.Series(seen).mask(rng.random(rows) < 0.03),
            "born": born,
            "paperless": paperless,
            "grade": grade,
            "points": rng.uniform(20, 300, rows).round(2),
            "churn": np.where(rng.random(rows) < expit(logit - 1), "yes", "no"),
        }
    )


def later_rows():
    """As a warehouse has them: other spellings and types, new levels, new codes and empty rows."""
    rows = awkward_table(600, seed=1).drop(columns="churn")
    rows.loc[:19, "shop"] = [" s1", "S2\t", "S3.", "new shop", "", "N/A", "null", None, "s\u00a04", "S5  "] * 2
    rows.loc[46:48, ODD_NAME] = ['say\u3000"no"', 'say\u202f"no"', f'say{" " * 12}"no"']
    rows.loc[20:24, ODD_NAME] = ["ÎLE-DE-FRANCE", "o'brien", "u.s", "Osaka", "strasse"]
    rows.loc[25:31, "Yearly  income"] = [-999, 9_999_998, 9_999_999.99, 5_000_000, -5, 0, np.inf]
    rows["born"] = rows["born"].astype("datetime64[s]")
    rows.loc[32:36, "born"] = np.array(["1900-01-01", "9999-12-31", "1899-05-05", "2031-03-03", "NaT"], "datetime64[s]")
    rows["grade"] = rows["grade"].mask(rows.index % 50 == 0)
    rows["paperless"] = rows["paperless"].astype(int)
    rows.loc[40:45, "points"] = np.nan
    return rows.reindex(range(len(rows) + 1))


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    project = make_project(tmp_path_factory.mktemp("warehouse"), MODELS)
    payoff = {"true_positive": {"column": "points", "times": 0.3, "plus": -9}, "false_positive": -9}
    settings = {"decision": {"payoff": payoff, "capacity": 0.2}, "data.categorical": ["grade"], "split.time": False}
    return quick_train(project, awkward_table(), settings)


def exported(run, model, dialect="duckdb", **options):
    modeling.export("query.sql", run=run.folder, model=model, dialect=dialect, **options)
    return Path("query.sql").read_text(encoding="utf-8")


def assert_as_predict(run, model, rows, databases, stored=None):
    expected = run.predict(rows, model=model, each=True)
    assert 0 < expected["act"].mean() < 1
    for dialect, database in databases.items():
        found = database(exported(run, model, dialect), rows if stored is None else stored)
        np.testing.assert_allclose(found["1_prob"].astype(float), expected["1_prob"], atol=1e-9, err_msg=dialect)
        assert found["act"].tolist() == expected["act"].tolist(), dialect
        assert ("points" in found) == (model == "scorecard")
        if "expected_gain" in expected:
            np.testing.assert_allclose(found["expected_gain"].astype(float), expected["expected_gain"], atol=1e-6)
        if model == "scorecard":
            assert found["points"].tolist() == expected["points"].tolist()
    return found


@pytest.mark.parametrize("model", BOTH)
def test_every_kind_of_column_is_scored_as_predict_scores_it(warehouse, databases, model):
    rows = later_rows()
    found = assert_as_predict(warehouse, model, rows, databases)
    assert list(found)[:4] == ["customer_id", "1_prob", "expected_gain", "act"]
    assert found["customer_id"][:-1].tolist() == rows["customer_id"][:-1].tolist()


def test_the_card_under_test_has_every_kind_of_column(warehouse):
    query = exported(warehouse, "scorecard")
    wanted = ["yearly_income", "shop", "born_days", "paperless", "grade"]
    wanted += [f"last_seen_{part}" for part in ("month", "weekday", "hour")]
    assert [name for name in wanted if f'AS "{name}_points"' not in query] == []
    assert "_by_" in exported(warehouse, "logistic")


@pytest.mark.parametrize("model", BOTH)
def test_a_table_loaded_as_text_gives_the_same(warehouse, databases, model):
    rows = later_rows().iloc[40:-1].reset_index(drop=True)
    as_text = rows.astype(object).map(str).mask(rows.isna(), " ")
    assert_as_predict(warehouse, model, rows, databases, stored=as_text)


@pytest.mark.parametrize(
    ("column", "value"),
    [("Yearly  income", "12 k"), ("born", "01/02/1980"), ("born", "1980-02-01 01:30 PM"), ("born", "29000")],
)
def test_a_value_that_a_database_would_guess_at_stops_the_query(warehouse, databases, column, value):
    rows = awkward_table(5).assign(**{column: value})
    for dialect, database in databases.items():
        with pytest.raises((sqlite3.Error, duckdb.Error, psycopg.Error)):
            database(exported(warehouse, "scorecard", dialect), rows)


def test_a_missing_column_is_no_text_to_sqlite(warehouse):
    with pytest.raises(sqlite3.Error, match="no such column"):
        in_sqlite(exported(warehouse, "scorecard", "sqlite"), awkward_table(5).drop(columns="shop"))


def test_a_tables_name_stays_a_name(warehouse, databases):
    name = 'my "table"; DROP TABLE x\n--'
    for dialect, database in databases.items():
        assert len(database(exported(warehouse, "scorecard", dialect, table=name), awkward_table(5), name)) == 5
    assert 'FROM "sales"."New rows" AS t' in exported(warehouse, "scorecard", table="sales.New rows")


@pytest.mark.parametrize("dialect", TRANSLATED)
def test_a_translation_is_one_query_in_which_names_and_levels_stay_text(warehouse, dialect):
    text = exported(warehouse, "scorecard", dialect)
    (query,) = filter(None, sqlglot.parse(text, dialect))
    assert {"'); drop table input; --", "back\\slash"} <= {literal.name for literal in query.find_all(exp.Literal)}
    assert ODD_NAME in {column.name for column in query.find_all(exp.Column)}
    assert "only translated" in " ".join(text.replace("--", "").split())


def test_the_header_says_what_the_query_needs_and_does(warehouse):
    header = " ".join(exported(warehouse, "scorecard").partition("\nWITH")[0].replace("\n--", " ").split())
    assert f"the model scorecard of the run {warehouse.folder.name}" in header
    assert '"Yearly income": a number' in header and '"born": a date' in header and '"shop": a category' in header
    assert "does not enforce the capacity of 20%" in header


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("signup_date", lambda days: days.dt.strftime("%Y%m%d").astype(int)),
        ("signup_date", lambda days: (days - pd.Timestamp("1899-12-30")).dt.days),
        ("signup_time", lambda days: (days - pd.Timestamp("1970-01-01")).dt.total_seconds().astype(int) + 4000),
        ("signup_month", lambda days: days.dt.strftime("%Y%m").astype(int)),
        ("signup_month", lambda days: days.dt.strftime("%Y-%m")),
    ],
    ids=["20240131", "day counts", "seconds", "202401", "2024-01"],
)
def test_dates_in_the_forms_that_a_warehouse_keeps(tmp_path, databases, name, written):
    table = clean_table()
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(table.pop("calls").rank().astype(int), "D")
    table[name] = written(days)
    run = quick_train(make_project(tmp_path, MODELS), table, {"split.time": False, "decision.payoff": PAYOFF})
    assert "signup" in exported(run, "scorecard")
    for model in BOTH:
        assert_as_predict(run, model, table, databases)


def test_listed_gaps_ties_at_the_cutoff_a_refit_and_no_id(tmp_path, databases):
    table = clean_table().drop(columns=["customer_id", "value"])
    table["usage"] = np.where(table["usage"] > 1, -1, (table["usage"] > 0) + 2 * (table["usage"] > -1))
    table["calls"] = np.select([table["calls"] > 0.5, table["calls"] < -1], ["many", "unknown"], "few")
    settings = {"data.missing": {"usage": [-1], "calls": ["Unknown"]}, "refit": True, "split.group": False}
    settings["decision"] = {"payoff": PAYOFF, "capacity": 0.15}
    run = quick_train(make_project(tmp_path, MODELS), table, settings)
    rows = table.drop(columns="churn").reindex(range(len(table) + 1))
    for model in BOTH:
        assert {"usage", "calls", "plan"} < set(assert_as_predict(run, model, rows, databases))


def test_percentages_and_a_blank_id_that_is_a_feature(tmp_path, databases):
    table = clean_table()
    table["ticket_id"] = pd.Series([f"T{number}" for number in table.index]).where(table.pop("calls") > 0)
    share = (table.pop("usage") / 3 + 1).round(2)
    written = table.assign(share=[f"{100 * own:.0f}%" for own in share])
    run = quick_train(make_project(tmp_path, MODELS), written, {"decision.payoff": PAYOFF})
    for model in BOTH:
        assert_as_predict(run, model, written, databases, stored=table.assign(share=share))
        assert "0.12 for 12%" in exported(run, model) and "ticket_id_filled" in exported(run, model)


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_the_types_that_a_warehouse_has(tmp_path, databases, dialect):
    rng, table = np.random.default_rng(0), clean_table(2000).drop(columns=["value", "calls", "churn"])
    grade, fee, area, flag = (rng.integers(0, size, 2000) for size in (4, 3, 3, 2))
    seen = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 500 * 24, 2000), "h")
    table = table.assign(
        usage=table["usage"].round(1), grade=10 * grade, fee=np.array([0.5, 1.5, 2.25])[fee], flag=flag
    )
    table["area"], table["seen"] = np.array(["01234", "00500", "90210"])[area], seen.strftime("%Y-%m-%dT%H:%M:%S-05:00")
    table["plan"] = table["plan"].replace("Pro", "P\u200bro\u2003 plus")
    log_odds = table["usage"] + grade / 2 + fee + area + flag + 2 * (seen.hour < 6) + table["plan"].str.contains("plus")
    table["churn"] = rng.random(2000) < expit(log_odds - 5)
    settings = {"data.categorical": ["grade", "fee"], "split.time": False, "decision.payoff": PAYOFF}
    run = quick_train(make_project(tmp_path, MODELS), table, settings)
    types = {"usage": "REAL", "grade": "NUMERIC(10, 4)", "fee": "NUMERIC(10, 2)", "area": "INT", "flag": "BOOLEAN"}
    casts = ", ".join(f"CAST(CAST({name} AS TEXT) AS {kind}) AS {name}" for name, kind in types.items())

    def typed(seen_as, query, rows):
        view = f"input AS (SELECT customer_id, plan, CAST(seen AS {seen_as}) AS seen, {casts} FROM given)"
        return databases[dialect](query.replace("\nWITH\n", f"\nWITH {view},\n"), rows, "given")

    for model, seen_as in zip(BOTH, ("TIMESTAMPTZ", "TEXT"), strict=True):
        assert_as_predict(run, model, table[:500], {dialect: partial(typed, seen_as)})
    table["plan"] = "Basic"
    assert_as_predict(run, "logistic", table[:500], {"sqlite": in_sqlite})


def test_released_runs_are_exported_or_refused():
    old = modeling.load_run(RUN)
    need_scikit_learn_of(old)
    rows = pd.read_csv(TEST_ROWS, sep=";", decimal=",", dtype={"zip": str}, parse_dates=["joined"], dayfirst=True)
    assert_as_predict(old, "logistic", rows, {"duckdb": in_duckdb})
    with pytest.raises(InputError, match="DERIVE_FEATURES"):
        exported(modeling.load_run(RUN_2), "logistic")


def test_a_query_that_is_not_predict_writes_nothing(tmp_path):
    project = make_project(tmp_path / "project", MODELS)
    # The card now says "up to but not including", and the model includes the edge.
    replace_in(project / "helpers" / "scorecard_bins.py", 'np.nan), side="right")', 'np.nan), side="left")')
    run = quick_train(project, shared_cache=False)
    with pytest.raises(InputError, match=r"failed its proof, so nothing was written.*in a row with (usage|calls) ="):
        exported(run, "scorecard")
    assert not list(tmp_path.glob("*.sql"))


OTHERS = """
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import StandardScaler
MODEL_TRAINING_DICT |= {
    "forest": {"model": RandomForestClassifier(5)},
    "curves": {"model": LogisticRegression(), "preprocessing": "splines"},
    "mine": {"model": LogisticRegression(), "preprocessing": make_column_transformer((StandardScaler(), ["usage"]))},
    "both": {"blend_of": ["forest", "curves"]},
}
"""


def test_other_models_are_refused_with_the_nearest_and_its_cost(tmp_path):
    run = quick_train(make_project(tmp_path, MODELS + OTHERS), settings={"decision.payoff": PAYOFF})
    causes = {"forest": "RandomForestClassifier", "curves": "not the default", "mine": "of your own", "both": "a blend"}
    cost = run.summary["models"]["logistic"]["cost"]
    for model, cause in causes.items():
        with pytest.raises(InputError, match=f"{model} cannot be exported: .*{cause}.*pass --model logistic") as error:
            exported(run, model)
        assert str(error.value).endswith(cost["text"] if cost else "It is the recommended model.")
    assert not (tmp_path / "query.sql").exists()


def test_text_is_refused_and_the_scorecard_does_without_it(tmp_path):
    table = notes_table()
    run = quick_train(make_project(tmp_path, MODELS), table)
    with pytest.raises(InputError, match=r"free text in .*pass --model scorecard. Against logistic, the log loss"):
        exported(run, "logistic")
    found = in_duckdb(exported(run, "scorecard"), table)
    np.testing.assert_allclose(found["1_prob"], run.predict(table, model="scorecard")["1_prob"])


def test_a_derived_column_is_refused(tmp_path):
    derive = 'DERIVE_FEATURES = lambda table: (table["calls"] - table["usage"]).to_frame("strain")'
    run = quick_train(make_project(tmp_path, MODELS + derive))
    for model in BOTH:
        with pytest.raises(InputError, match=r"'strain' from DERIVE_FEATURES.*No other model"):
            exported(run, model)


def test_a_run_that_leaks_is_refused_until_that_is_accepted(tmp_path):
    table = clean_table()
    run = quick_train(
        make_project(tmp_path, MODELS), table.assign(refund=(table["churn"] == "yes") + table["value"] / 280)
    )
    with pytest.raises(CheckFailed, match="leakage"):
        exported(run, "scorecard")
    assert "refund" in exported(run, "scorecard", accept=["leakage", "too_good"])


def test_the_command(tmp_path):
    quick_train(make_project(tmp_path, MODELS))
    (tmp_path / "mine.sql").write_text("SELECT 1", encoding="utf-8")
    for _ in range(2):
        done = omnibus("export", "--model", "scorecard", "--output", "card.sql", cwd=tmp_path)
        assert done.returncode == 0 and "matches predict" in done.stdout, done.stderr
    assert len(in_duckdb((tmp_path / "card.sql").read_text(encoding="utf-8"), clean_table(7))) == 7
    refused = omnibus("export", "--output", "mine.sql", cwd=tmp_path)
    assert refused.returncode == 2 and (tmp_path / "mine.sql").read_text(encoding="utf-8") == "SELECT 1"
    for options, said in (({"dialect": "sqllite"}, "Did you mean 'sqlite'"), ({"table": "a..b"}, "SCHEMA.NAME")):
        with pytest.raises(InputError, match=said):
            modeling.export("other.sql", **options)
