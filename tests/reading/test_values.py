"""Values are read for what they are."""

import datetime
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from modeling import InputError
from tests.reading.test_reading import column_file, read, saved, workbook
from tests.support import clean_table, codes, load, message, quick_train

RNG = np.random.default_rng(0)
TABLE = clean_table(600)
BY_VALUE = {"true_positive": {"column": "value", "times": 0.3, "plus": -9}, "false_positive": -9}


def coded(column, code, table=TABLE):
    return table.assign(**{column: table[column].mask(table.index % 25 == 0, code)})


def days(*dates):
    return [float(np.datetime64(date, "D").astype(int)) for date in dates]


def dates_of(source, name="x", **data):
    schema, rows, _ = read(source, **data)
    assert next(column.kind for column in schema.columns if column.name == name) == "date"
    return list(rows.values[name])


def test_a_code_is_a_gap_with_a_mark_of_its_own(project):
    table = coded("usage", 99999999, clean_table(2000))
    table.loc[table["usage"] > 1000, "churn"] = np.resize(["yes", "yes", "yes", "no"], 80)
    table.loc[table.index % 25 == 1, "usage"] = np.nan
    result = quick_train(project, table, models=["logistic"])
    assert "99999999" in message(result, "sentinel")
    assert result.leaderboard["roc_auc"][0] > 0.78
    row = {"calls": 0, "value": 100, "plan": "Pro"}
    with pytest.warns(UserWarning, match="-999 read as missing|empty in every row"):
        code, gap, new_code = (
            result.predict_one({**row, "usage": usage})["1_prob"] for usage in (99999999, None, -999)
        )
    assert code > 0.6 > 0.4 > gap == new_code


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_code_in_a_payoff_or_a_weight_is_refused(project):
    table = coded("value", 99999999)
    with pytest.raises(InputError, match=r"99999999, first at row 1 .* data\.missing: \{value: \[99999999\]\}"):
        load(table, decision__payoff=BY_VALUE)
    with pytest.raises(InputError, match=r"which data\.weight names, has 99999999"):
        load(table, data__weight="value")
    assert (
        load(table, decision__payoff=BY_VALUE, data__missing={"value": [99999999]}).test.payoffs.true_positive.max()
        < 90
    )
    assert (
        load(table, decision__payoff=BY_VALUE, checks__accept="sentinel:value").test.payoffs.true_positive.max() > 1e7
    )
    run = quick_train(project, TABLE, {"decision.payoff": BY_VALUE}, models=["logistic"])
    with pytest.raises(InputError, match="A code for unknown is no amount"):
        run.predict(table)


def test_missing_values_can_be_listed_by_column():
    table = TABLE.assign(refunds=np.arange(600) % 3, income=np.arange(600) % 30 * 100)
    gaps = {str(missing): read(table, missing=missing)[1].values.isna().sum() for missing in ([0], {"Income": [0]})}
    assert [list(found[["refunds", "income"]]) for found in gaps.values()] == [[200, 20], [0, 20]]
    with pytest.raises(InputError, match=r"no column 'incom', which data\.missing names"):
        read(table, missing={"incom": [0]})


@pytest.mark.parametrize("never", ["1900-01-01", "9999-12-31", "0001-01-01", "1899-12-30"])
def test_a_date_for_none_is_a_code(never):
    table = coded("left", never, TABLE.assign(left=pd.date_range("2022-01-03", periods=600).astype(str)))
    values = read(saved(table.to_csv(index=False)))[1].values
    assert list(values["left"].isna()) == list(values["left (code)"] == never) == list(table["left"] == never)


def test_spark_s_times_reach_the_year_9999(tmp_path):
    moments = [datetime.datetime(2022, 1, 3) + datetime.timedelta(day) for day in range(599)]
    table = pa.Table.from_pandas(TABLE).append_column("left", pa.array([datetime.datetime(9999, 12, 31), *moments]))
    pq.write_table(table, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    values = read(tmp_path / "t.parquet")[1].values
    assert (values["left (code)"][0], values["left"][1]) == ("9999-12-31", *days("2022-01-03"))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_later_date_does_not_run_away_with_the_score(project):
    table = TABLE.assign(ordered=pd.Timestamp("2022-01-01") + pd.to_timedelta(RNG.integers(0, 80, 600), "D"))
    run = quick_train(project, table, models=["logistic"])
    scores = [run.predict(table.assign(ordered=pd.Timestamp(day)))["1_prob"] for day in ("2022-03-28", "2031-01-06")]
    assert list(scores[0]) == list(scores[1])
    assert scores[1].mean() == pytest.approx((table["churn"] == "yes").mean(), abs=0.08)


@pytest.mark.parametrize(
    ("header", "first", "last"), [("birth_date", 1935, 2006), ("dob", 1921, 1948), ("x", 1941, 1999), ("x", 2019, 2058)]
)
def test_two_digit_years_form_one_run_and_no_birth_lies_ahead(header, first, last):
    dates = pd.to_datetime([f"{year}-03-14" for year in range(first, last + 1)])
    for form in ("%d%b%y", "%d/%m/%y"):
        path = saved(column_file(dates.strftime(form)).read_text(encoding="utf-8").replace("x;", f"{header};"))
        assert dates_of(path, header) == days(*dates.astype(str))


def test_a_later_table_s_two_digit_years_are_read_by_training_s():
    born = pd.to_datetime([f"{1935 + row % 65}-03-14" for row in range(600)])
    dataset = load(TABLE.assign(dob=born))
    later = TABLE[:2].assign(dob=["14Mar41", "14Mar03"])
    rows, _ = dataset.schema.read(later, dataset.settings.data, labelled=False)
    assert list(rows.values["dob"]) == days("1941-03-14", "2003-03-14")


def test_large_prices_are_numbers_and_long_account_numbers_are_not():
    numbers = RNG.choice(np.arange(10**7, 10**8, 13), 600, replace=False)
    schema, _, _ = read(TABLE.assign(price=numbers, lot=numbers[::-1], account=numbers + 1))
    assert [column.kind for column in schema.columns[-3:]] == ["number", "number", "id"]


def test_whether_an_id_is_filled_in_is_a_feature_and_is_checked(project):
    table = clean_table()
    referred = RNG.random(1200) < np.where(table["churn"] == "yes", 0.05, 0.4)
    table["referrer_id"] = table["customer_id"].str.lower().where(referred)
    result = quick_train(project, table, models=["logistic"])
    row = table.iloc[0].to_dict()
    filled, blank = (result.predict_one({**row, "referrer_id": value})["1_prob"] for value in ("new-1", None))
    assert filled < blank / 3 and "leakage" not in codes(result)

    table["ticket_id"] = table["customer_id"].where(table["churn"] == "yes")
    assert "'ticket_id' nearly gives the target away" in message(
        quick_train(project, table, models=["dummy"]), "leakage"
    )


def test_times_need_no_leading_zeros():
    first, second = dates_of(column_file(["2021/5/2 21:5:37", "2021/12/25 3:0:0"]))
    assert (first * 86400, second) == pytest.approx((1619989537, days("2021-12-25")[0] + 1 / 8), rel=1e-12)


@pytest.mark.parametrize("form", ["%Y%m", "%b-%y", "%m/%Y", "%Y-%m", "%B %Y"])
@pytest.mark.parametrize("gap", ["3", "3 months"])
def test_months_are_periods(form, gap):
    months = pd.Series(pd.date_range("2022-01-01", periods=24, freq="MS").repeat(25))
    table = saved(TABLE.assign(month=months.dt.strftime(form)).to_csv(index=False))
    start = pd.Timestamp("2023-07-01").strftime(form)
    dataset = load(table, split__time="month", split__gap=gap, split__test_from=start, split__folds=2)
    assert [dataset.train.times.max(), dataset.test.times.min()] == days("2023-04-01", "2023-07-01")
    assert dataset.gap_rows == 50


def test_quarters_are_periods():
    table = TABLE.assign(quarter=pd.period_range("2020Q1", periods=12, freq="Q").repeat(50).astype(str))
    dataset = load(table, split__time="quarter", split__gap=2, split__test_from="2022Q3", split__folds=2)
    assert [dataset.train.times.max(), dataset.test.times.min()] == days("2022-01-01", "2022-07-01")


@pytest.mark.parametrize(
    ("header", "first", "step"), [("joined", 45322, 1), ("created_at", 1706659200, 86400), ("ts", 1706659200000, 864e5)]
)
def test_counts_of_days_or_seconds_are_dates_where_the_name_shows_it(header, first, step):
    counts = (first + step * np.arange(600)).astype(int)
    assert dates_of(TABLE.assign(**{header: counts}), header)[:2] == days("2024-01-31", "2024-02-01")
    assert read(TABLE.assign(salary=counts))[0].columns[-1].kind == "number"
    settings = {"split__gap": int(10 * step), "split__test_from": int(counts[500])}
    assert load(TABLE.assign(**{header: counts}), split__time=header, **settings).gap_rows == 9


def test_a_refused_date_or_gap_names_a_form_that_works():
    with pytest.raises(InputError, match="Write a date as 2024-01-31"):
        read(column_file([*pd.date_range("2024-01-01", periods=30).astype(str), "the 5th"]))
    with pytest.raises(InputError, match="write the times as dates, such as 2024-01-31"):
        load(TABLE.assign(step=np.arange(600)), split__time="step", split__gap="3 months")


def test_formulas_without_stored_values_are_refused(tmp_path):
    rows = [["a", "double", "churn"], *([row % 7, f"=A{row + 2}*2", ("yes", "no")[row % 2]] for row in range(30))]
    notes = {"Notes": [["=1+1"]]}
    with pytest.raises(InputError, match=r"the first in B2\. Open it in a spreadsheet and save it"):
        read(workbook(tmp_path / "t.xlsx", {**notes, "Data": rows}))

    with zipfile.ZipFile(tmp_path / "t.xlsx") as old, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as new:
        for name in old.namelist():
            content = old.read(name).replace(b"<v/>", b"<v></v>").replace(b"<v />", b"<v></v>")
            new.writestr(name, content.replace(b"*2</f><v></v>", b"*2</f><v>7</v>"))
    assert read(tmp_path / "saved.xlsx")[0].columns[1].excluded == "the same in every row"


def test_a_stray_far_cell_is_refused_before_it_costs_memory(tmp_path):
    book = openpyxl.load_workbook(workbook(tmp_path / "t.xlsx", {"Data": [list(TABLE), *TABLE[:100].to_numpy()]}))
    book.active["CQ1040000"] = "x"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match=r"column CQ and row 1040000.*Delete stray cells"):
        read(tmp_path / "t.xlsx")


def test_weights_under_which_one_row_or_class_decides_are_refused():
    for weight, cause in ((999999, "999999, first at row 8 "), (123456, "123,456 in data row 8,")):
        with pytest.raises(InputError, match=cause):
            load(TABLE.assign(w=np.where(TABLE.index == 7, weight, 1)), data__weight="w")
    with pytest.raises(InputError, match="0 in every positive row"):
        load(TABLE.assign(w=(TABLE["churn"] == "no") * 1), data__weight="w")


def test_a_row_with_a_blank_weight_is_scored(project):
    table = TABLE.assign(w=1 + TABLE.index % 3)
    run = quick_train(project, table, {"data.weight": "w"}, models=["logistic"])
    with pytest.warns(UserWarning) as notes:
        assert list(run.predict(coded("w", np.nan, table))["1_prob"]) == list(run.predict(table)["1_prob"])
    assert any("24 blank weights" in str(note.message) for note in notes)


def write_arff(table, path):
    kinds = {
        name: "numeric" if values.dtype.kind == "f" else "{" + ",".join(values.unique()) + "}"
        for name, values in table.items()
    }
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
    path.write_text(
        f"@relation t\n{header}@data\n{table.to_csv(header=False, index=False, na_rep='?')}", encoding="utf-8"
    )


WRITERS = {
    "xpt": lambda table, path: pyreadstat.write_xport(table, str(path), file_format_version=5),
    "sav": lambda table, path: pyreadstat.write_sav(table, str(path)),
    "dta": lambda table, path: table.to_stata(path, write_index=False),
    "json": lambda table, path: table.to_json(path, orient="records"),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "arff": write_arff,
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_other_programs_files_give_what_a_csv_does(suffix, tmp_path):
    table = coded("usage", np.nan)[:100].drop(columns="customer_id").assign(zip=["01234", "90210"] * 50)
    WRITERS[suffix](table, tmp_path / f"t.{suffix}")
    found, expected = read(tmp_path / f"t.{suffix}")[1], read(saved(table.to_csv(index=False)))[1]
    pd.testing.assert_frame_equal(found.values, expected.values)
    assert list(found.actual) == list(expected.actual)


@pytest.mark.parametrize("suffix", [*WRITERS, "sas7bdat"])
def test_a_file_that_is_not_what_its_suffix_says_is_refused_as_that(suffix):
    with pytest.raises(InputError, match=rf"t\.{suffix} cannot be read .* what its extension says"):
        read(saved(TABLE.to_csv(), f"t.{suffix}"))


def test_the_message_on_an_encoding_does_not_guess_the_language():
    path = saved(TABLE.assign(plan=["基本", "高级"] * 300).to_csv(index=False).encode("gbk"))
    with pytest.raises(InputError, match=r"save it as UTF-8.*depends on its language.*gbk for Chinese"):
        read(path)
    assert set(read(path, encoding="gbk")[1].values["plan"]) == {"基本", "高级"}
