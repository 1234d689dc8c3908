"""A column that would mislead is typed rightly or named, and an ordinary one is left alone."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from modeling import InputError
from modeling.checks.data import sentinel
from modeling.reading.read import as_source, content_hash
from tests.reading.test_reading import CLEAN, assert_clean, column_file, read, saved, workbook
from tests.support import clean_table, shared_file

RNG = np.random.default_rng(0)
TABLE = clean_table(400).drop(columns="customer_id")


def typed(source, name, **data):
    schema, rows, _ = read(source, **data)
    return next(column for column in schema.columns if column.name == name), rows


def test_durations_are_days_however_they_are_stored(tmp_path):
    waits = pd.to_timedelta([*RNG.integers(-(10**5), 10**6, 399), None], "s")
    table = TABLE.assign(wait=waits)
    table.to_parquet(tmp_path / "t.parquet")
    sources = [
        table,
        tmp_path / "t.parquet",
        saved(table.to_csv(index=False)),
        table.assign(wait=[*(str(wait.to_pytimedelta()) for wait in waits[:-1]), ""]),
    ]
    for source in sources:
        column, rows = typed(source, "wait")
        assert (column.features, column.notes) == (["wait"], ["durations read as days"])
        np.testing.assert_allclose(rows.values["wait"], waits.total_seconds() / 86400)
    cells = [["x", "churn"], [datetime.timedelta(hours=36), "yes"], [datetime.time(6), "no"]]
    assert list(typed(workbook(tmp_path / "t.xlsx", {"Data": cells}), "x")[1].values["x"]) == [1.5, 0.25]
    assert list(typed(column_file(["120:00:00", "P1DT12H", "-6:00:00"]), "x")[1].values["x"]) == [5, 1.5, -0.25]


def test_a_categorical_of_integers_is_categories(tmp_path):
    table = TABLE.assign(reason=pd.Categorical(np.resize([3, 1, 2], 400)), value=TABLE["value"].astype("category"))
    table.to_parquet(tmp_path / "t.parquet")
    for source in (table, tmp_path / "t.parquet"):
        assert typed(source, "reason")[0].levels == ["1", "2", "3"]
        assert typed(source, "value")[0].kind == "number"


def test_numbers_named_as_codes_get_a_note():
    codes = RNG.integers(1, 9, 400)
    table = TABLE.assign(reason_code=codes, visits=codes, has_code=codes % 2)
    assert read(table)[2] == [
        "reason_code: read as amounts; if these numbers are codes, list the column in data.categorical."
    ]
    assert read(table, categorical="reason_code")[2] == []


def test_a_numeric_id_that_repeats_is_an_id_and_a_count_is_not():
    repeating = RNG.choice(RNG.integers(10**5, 10**8, 200), 400)
    table = TABLE.assign(patient_nbr=repeating, calls_nbr=RNG.integers(0, 300, 400), income=repeating)
    schema, rows, _ = read(table)
    assert {column.name: column.excluded for column in schema.columns if column.excluded} == {
        "churn": "the target",
        "patient_nbr": "an id: it says whom a row is about (data.keep keeps it)",
    }
    assert list(rows.ids["patient_nbr"]) == list(repeating)
    assert typed(table, "patient_nbr", keep="patient_nbr")[0].features


def test_the_index_of_stacked_frames_is_neither_a_feature_nor_an_id():
    stacked = pd.concat([part.reset_index(drop=True) for _, part in TABLE.groupby("churn")])
    path = saved(stacked.sample(frac=1, random_state=0).to_csv())
    for source in (path, pd.read_csv(path), stacked.reset_index()):
        schema, rows, _ = read(source)
        assert schema.columns[0].excluded.startswith("row numbers")
        assert rows.ids is None


@pytest.mark.parametrize(
    ("cell", "content"), [(["a", "b"], "lists or records"), ({"a": 1}, "lists or records"), (b"\xff\x00", "bytes")]
)
def test_lists_records_and_bytes_are_excluded(tmp_path, cell, content):
    table = CLEAN.assign(extra=[None, *[cell] * 39])
    table.to_parquet(tmp_path / "t.parquet")
    arrow = pd.read_parquet(tmp_path / "t.parquet", dtype_backend="pyarrow")
    for source in (table, tmp_path / "t.parquet", arrow):
        assert typed(source, "extra")[0].excluded.startswith(f"made of {content}, which no model reads")
        assert_clean(source, drop="extra")
    assert content_hash(table) != content_hash(table.assign(extra=[cell] * 40))


def test_a_polars_frame_is_a_table_and_an_array_is_not(tmp_path):
    assert_clean(as_source(pl.from_pandas(CLEAN).with_columns(pl.col("plan").cast(pl.Categorical))))
    assert as_source(pl.DataFrame({"id": [2**60 + 1, None]}))["id"][0] == 2**60 + 1
    assert as_source(str(tmp_path)) == as_source(tmp_path) == tmp_path
    for table, message in (
        (CLEAN.to_numpy(), r"type ndarray\. Columns are found by name"),
        (CLEAN.iloc[0], r"type Series\. For one row"),
        (None, r"A table is a file's path or a pandas or polars DataFrame, but this is of type NoneType"),
    ):
        with pytest.raises(InputError, match=message):
            as_source(table)


def test_merged_cells_are_filled_down(tmp_path):
    book = openpyxl.Workbook()
    for row in ([], [None, "region", "churn"], *([None, region, at % 2] for at, region in enumerate("N  S  "))):
        book.active.append(row)
    for cells in ("B3:B5", "B6:B7"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    _, rows, notes = read(tmp_path / "t.xlsx")
    assert list(rows.values["region"].cat.codes) == [0, 0, 0, 1, 1, -1]
    assert notes[0].startswith("3 merged cells")


def sentinels(values, **data):
    schema, _, _ = read(TABLE.assign(x=values), **data)
    return list(sentinel(schema.columns))


def with_codes(values, codes):
    return np.concatenate([codes, values[len(codes) :]])


def test_a_code_for_unknown_is_named_unless_it_is_listed():
    incomes = with_codes(np.resize(np.arange(100, 201), 400), [99999999] * 4)
    (finding,) = sentinels(incomes)
    assert (finding.code, finding.serious) == ("sentinel", False)
    assert finding.message == (
        "The column 'x' has 99999999, while its other values lie between 100 and 200. It was read as a code for "
        "unknown: a gap, which the feature 'x (code)' marks."
    )
    for written in (incomes, [f"${income:,.2f}" for income in incomes]):
        assert sentinels(written, missing=[99999999]) == []


@pytest.mark.parametrize(
    ("high", "codes", "listed"),
    [(90, [997, 998, 999], "997, 998 or 999"), (10**5, [-999] * 3, "-999"), (9000, [365243] * 50, "365243")],
)
def test_other_sentinels(high, codes, listed):
    (finding,) = sentinels(with_codes(RNG.integers(0, high, 400), codes))
    assert f"has {listed}, while" in finding.evidence


def test_tails_prices_and_zeros_are_no_sentinels():
    for values in (
        *(np.random.default_rng(seed).lognormal(5, 2.5, 400).round() for seed in range(10)),
        np.resize([9, 19, 49, 99, 199, 499, 999], 400),
        with_codes(RNG.integers(2000, 2020, 400), [0] * 100),
    ):
        assert sentinels(values) == []


@pytest.mark.parametrize(
    ("file", "target", "ids"),
    [
        ("telco_churn.csv", "Churn", ["customerID"]),
        ("iranian_churn.csv", "Churn", []),
        ("bank_marketing.csv", "y", []),
        ("credit_default.csv", "default payment next month", ["ID"]),
    ],
)
def test_the_public_tables_keep_their_features_and_raise_no_alarm(file, target, ids):
    schema, _, notes = read(shared_file("data", file), target=target)
    assert [column.name for column in schema.columns if not column.features] == [*ids, target]
    assert [note for note in notes if not note.startswith("The header")] == []
    assert list(sentinel(schema.columns)) == []
