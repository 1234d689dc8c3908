"""A table as people save it gives the clean table's values, or a message that names the cause."""

import bz2
import gzip
import lzma
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from modeling import InputError
from modeling.dataset.typed_table import open_table, type_training_table
from modeling.files import csv_text, read_csv, safe_name, write_csv
from modeling.project.resolve import resolve_settings
from tests.support import clean_table, load

RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "signup": pd.Timestamp("2023-01-01") + pd.to_timedelta(RNG.integers(0, 600, 40), "D"),
        "plan": RNG.choice(["Basic", "Café Pro", "NA"], 40),
        "spend": np.where(np.arange(40) == 3, np.nan, RNG.uniform(-500, 4000, 40).round(2)),
        "rate": RNG.integers(0, 1000, 40) / 1000,
        "churn": np.resize(["yes", "no", "no"], 40),
    }
)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
LINES = TEXT.splitlines()


def read(source, **data):
    settings = resolve_settings({"data": {"target": "churn", **data}})
    return type_training_table(open_table(source, settings), settings)


def saved(content, name="table.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


def assert_clean(source, **data):
    _, rows, _ = read(source, **data)
    values = rows.values.rename(columns=str.lower)
    assert sorted(values) == ["plan", "rate", "signup", "spend"]
    np.testing.assert_array_equal(values[["spend", "rate"]], CLEAN[["spend", "rate"]])
    assert list(values["signup"]) == list((CLEAN["signup"] - pd.Timestamp("1970-01-01")).dt.days)
    assert list(values["plan"].cat.codes) == list(CLEAN["plan"].astype("category").cat.codes)
    assert list(rows.actual) == list(CLEAN["churn"] == "yes")
    assert list(rows.position) == list(range(40))


def written(column, form, **options):
    return CLEAN.assign(**{column: CLEAN[column].map(form, na_action="ignore")}).to_csv(index=False, **options)


def european(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


FORMS = {
    "clean": TEXT,
    "semicolons": CLEAN.to_csv(index=False, sep=";"),
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "bars": CLEAN.to_csv(index=False, sep="|"),
    "decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "all quoted": CLEAN.to_csv(index=False, quoting=1),
    "thousands": written("spend", "{:,.2f}".format),
    "thousands points": written("spend", european, sep=";", decimal=","),
    "thousands spaces": written("spend", lambda x: european(x).replace(".", "\u202f") + " €", sep=";", decimal=","),
    "dollars": written("spend", lambda x: f"-${-x:,.2f}" if x < 0 else f"${x:,.2f}"),
    "accounting": written("spend", lambda x: f"(£{-x:,.2f})" if x < 0 else f" £ {x:,.2f} "),
    "percent": written("rate", "{:.1%}".format),
    "exponent": written("spend", "{:.6E}".format),
    "bom and crlf": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "title": "Report on churn\nTarget,churn\n\n" + TEXT,
    "row of codes": "X1,X2,X3,X4,Y\n" + TEXT,
    "sep line": "sep=;\n" + CLEAN.to_csv(index=False, sep=";"),
    "empty rows": "\n".join([*LINES[:5], "", "  ", ",,,,", *LINES[5:], ",,,,", ""]),
    "padding": TEXT.replace(",", " , "),
    "upper case": TEXT.upper(),
    "mixed case": TEXT.replace("Basic", "basic ", 3).replace("Café Pro", "Cafe\u0301\u00a0 Pro", 2),
    "trailing separator": TEXT.replace("\n", ",\n"),
    "trailing separator on the rows": "\n".join([LINES[0], *(line + "," for line in LINES[1:])]),
    "index column": CLEAN.to_csv(),
    "reversed": CLEAN.iloc[:, ::-1].to_csv(index=False),
    **{
        f"missing {gap}": CLEAN.to_csv(index=False, na_rep=gap)
        for gap in (" ", "NA", "n/a", "NULL", "?", "-", "#DIV/0!")
    },
    **{
        f"dates {form}": CLEAN.to_csv(index=False, date_format=form)
        for form in (
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%d.%m.%y",
            "%Y/%m/%d",
            "%Y%m%d",
            "%d %b %Y",
            "%B %d, %Y",
            "%d-%b-%y",
            "%Y-%m-%dT%H:%M:%SZ",
            "%m/%d/%Y %I:%M %p",
        )
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_of_csv_reads_as_the_clean_file(form):
    assert_clean(saved(FORMS[form]))


@pytest.mark.parametrize(("suffix", "pack"), [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress)])
def test_packed_files(suffix, pack):
    assert_clean(saved(pack(TEXT.encode()), f"table.csv.{suffix}"))


def test_zip_parquet_and_frames(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", TEXT)
    CLEAN.to_parquet(tmp_path / "t.PARQUET")
    frames = [
        CLEAN,
        CLEAN.convert_dtypes(),
        CLEAN.astype(object),
        CLEAN.astype({"plan": "category"}).set_index("signup"),
    ]
    for source in (tmp_path / "t.zip", tmp_path / "t.PARQUET", *frames):
        assert_clean(source)


def test_parquet_with_an_index_a_dotted_name_and_delta_encoding(tmp_path):
    table = CLEAN.set_index("signup").assign(**{"plan.kind": "a"})
    table.to_parquet(tmp_path / "t.parquet", use_dictionary=["plan.kind"], column_encoding={"plan": "DELTA_BYTE_ARRAY"})
    assert_clean(tmp_path / "t.parquet", drop="plan.kind")


def workbook(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([None if pd.isna(cell) else cell for cell in row])
    book.save(path)
    return path


ROWS = [list(CLEAN), *CLEAN.to_numpy().tolist()]


def test_workbooks(tmp_path):
    assert_clean(workbook(tmp_path / "plain.xlsx", {"Data": ROWS}))
    dictionary = [["column", "meaning"], ["plan", "the plan"], ["churn", "whether they left"]]
    offset = [["Customers"], [], *([None, *row] for row in ROWS[:9]), [], *([None, *row] for row in ROWS[9:])]
    assert_clean(workbook(tmp_path / "later.xlsx", {"Title": [["churn"]], "Dictionary": dictionary, "Data": offset}))
    assert_clean(workbook(tmp_path / "text.xlsx", {"Data": [line.split(",") for line in LINES]}))
    twice = workbook(tmp_path / "twice.xlsx", {"2023": ROWS[:9], "2024": ROWS})
    with pytest.raises(InputError, match=r"'2023', '2024'.*data\.sheet"):
        read(twice)
    assert_clean(twice, sheet=2024)


def test_an_opendocument_workbook(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.ods", engine="odf") as book:
        pd.DataFrame({"note": ["Exported in May"]}).to_excel(book, sheet_name="Notes", index=False)
        CLEAN.to_excel(book, sheet_name="Data", index=False)
    assert_clean(tmp_path / "t.ods")


def test_a_stored_number_is_never_ambiguous(tmp_path):
    rows = [["x", "churn"], [1.234, "yes"], ["2,5", "no"], ["n/a", "no"], [7, "yes"]]
    np.testing.assert_array_equal(
        read(workbook(tmp_path / "t.xlsx", {"Data": rows}))[1].values["x"], [1.234, 2.5, np.nan, 7]
    )


def column_file(cells, separator=";"):
    rows = [f'"{cell}"{separator}{("yes", "no")[at % 2]}' for at, cell in enumerate(cells)]
    return saved("\n".join([f"x{separator}churn", *rows]))


@pytest.mark.parametrize(
    ("cells", "message", "settings", "expected"),
    [
        (["1.234", "12.500"], r"'x'.*'1.234' at line 2.*data\.decimal", {"decimal": ","}, [1234, 12500]),
        (["1,234", "950"], r"data\.decimal", {"decimal": ","}, [1.234, 950]),
        (["01/02/2024", "03/04/2024"], r"'x'.*line 2.*data\.day_first", {"day_first": True}, [19754, 19816]),
        (["01/02/2024", "03/04/2024"], r"data\.day_first", {"day_first": False}, [19724, 19786]),
        (
            [*range(3, 40, 3), "unknown"],
            r"'unknown' at line 15.*data\.missing.*data\.categorical",
            {"missing": "Unknown"},
            [*range(3, 40, 3), np.nan],
        ),
        (["kg", *range(3, 40, 3)], r"data\.skip_rows: \[2\]", {"skip_rows": 2}, range(3, 40, 3)),
    ],
)
def test_what_is_ambiguous_names_the_setting_that_settles_it(cells, message, settings, expected):
    with pytest.raises(InputError, match=message):
        read(column_file(cells))
    np.testing.assert_array_equal(read(column_file(cells), **settings)[1].values["x"], expected)


@pytest.mark.parametrize(
    ("content", "message", "settings"),
    [
        (TEXT.encode("cp1252"), r"data\.encoding", {"encoding": "cp1252"}),
        (TEXT.encode("utf-16"), r"data\.encoding", {"encoding": "utf-16"}),
        (
            TEXT.replace("rate", "Spend"),
            r"duplicate.*'spend'.*data\.columns",
            {"columns": list(CLEAN), "header_row": 1},
        ),
        (
            "\n".join([*LINES[:6], "2023-01-01,Basic", *LINES[6:]]),
            r"Line 7 .*2 cells.*skip_rows: \[7\]",
            {"skip_rows": [7]},
        ),
        ("\n".join([*LINES, LINES[1] + ",more"]), "Line 42 .*6 cells", {"skip_rows": [42]}),
        (TEXT + "Total,,123.5,,\n", r"line 42.*totals row", {"skip_rows": [42]}),
        (TEXT + f",,{CLEAN['spend'].sum():.2f},,\n", "totals row", {"skip_rows": [42]}),
        ("\n".join(LINES[1:]), "no column 'churn'", {"columns": list(CLEAN)}),
    ],
    ids=["cp1252", "utf-16", "duplicates", "short row", "long row", "totals", "bare totals", "no header"],
)
def test_what_is_broken_names_its_place_and_remedy(content, message, settings):
    with pytest.raises(InputError, match=message):
        read(saved(content))
    assert_clean(saved(content), **settings)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (partial(column_file, ["1.5", "2,5"]), "one decimal mark"),
        (partial(column_file, ["$5", "€6"]), "mixes the currencies"),
        (partial(column_file, ["5%", "6"]), "no % sign"),
        (partial(column_file, ["13/01/2024", "01/13/2024"]), "another order"),
        (partial(saved, TEXT.replace("Basic", '"Basic', 1)), "unclosed quote"),
        (partial(saved, ""), "empty"),
        (partial(saved, LINES[0]), "no rows"),
        (partial(saved, TEXT, "table.xlsx"), "cannot be opened as a workbook"),
        (partial(saved, TEXT, "table.parquet"), "cannot be read"),
        (partial(saved, gzip.compress(TEXT.encode())[:-30], "table.csv.gz"), "cannot be read"),
    ],
)
def test_what_cannot_be_read_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        read(source())


def test_other_columns_settle_what_one_leaves_open():
    text = "a;b;c;d;churn\n1.234;0,5;01/02/2024;25/12/2024;yes\n2.500;1,5;03/02/2024;01/01/2024;no\n"
    assert read(saved(text))[1].values[["a", "c"]].to_numpy().tolist() == [[1234, 19754], [2500, 19756]]


def test_spellings_of_one_category_are_merged_and_grades_are_not():
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in "Monthly")
    _, rows, notes = read(column_file(["Monthly", "Monthly", "Monthly.", wide, "A", "A+", "A-", "m²", "m2"]))
    assert list(rows.values["x"]) == [*["Monthly"] * 4, "A", "A+", "A-", "m²", "m2"]
    assert "2 spellings merged" in notes[0]


def test_a_missing_date_adds_no_constant_feature():
    def features(cells):
        return read(column_file(cells))[0].features[0].features

    assert features(["2024-01-01", "2024-01-09", ""]) == ["x (days)", "x (weekday)"]
    assert features(["2024-01-01", "2024-01-01", ""]) == ["x (days)"]


def test_a_blank_among_numbers_is_one_missing_value():
    np.testing.assert_array_equal(read(column_file(["29.85", " ", "10.5"]))[1].values["x"], [29.85, np.nan, 10.5])


@pytest.mark.parametrize("cells", [["NA", "None", "EU"], ["01234", "90210", "00501"], ["0", "1", "2", "3+"]])
def test_categories_are_kept_as_typed(cells):
    assert list(read(column_file(cells * 2))[1].values["x"]) == cells * 2


def test_ids_are_excluded_and_measurements_kept():
    rng, table = np.random.default_rng(0), clean_table(300)
    table = table.assign(
        position=rng.permutation(300) + 1,
        card=rng.integers(10**9, 10**10, 300),
        email=[f"person{number}@example.com" for number in range(300)],
        income=rng.choice(np.arange(20_000, 190_000), 300, replace=False),
        store_id=rng.integers(0, 8, 300),
        same=1,
    )
    schema = read(table)[0]
    assert {column.name for column in schema.columns if column.excluded} == {
        "customer_id",
        "position",
        "card",
        "email",
        "same",
        "churn",
    }
    assert schema.id == "customer_id"
    assert "position" in [column.name for column in read(table, keep="position")[0].features]


def test_dates_become_features():
    table = clean_table(100).assign(seen=pd.date_range("2024-03-01 05:00", periods=100, freq="101h"))
    dataset = load(table)
    features, seen = dataset.test.features, table["seen"][dataset.test.position].dt
    for part, expected in (("month", seen.month), ("weekday", seen.day_of_week), ("hour", seen.hour)):
        assert list(features[f"seen ({part})"]) == list(expected)


def test_text_in_a_csv_never_opens_as_a_formula_and_numbers_stay_numbers(tmp_path):
    table = pd.DataFrame(
        {"=head": ["=1+1", "+cmd", "-2+3", "@x", "\tx", "'=quoted", "a\r=b", "plain"], "n": [-1.5] * 8}
    )
    assert csv_text(table).split("\r\n")[:5] == ["'=head,n", "'=1+1,-1.5", "'+cmd,-1.5", "'-2+3,-1.5", "'@x,-1.5"]
    assert csv_text(pd.DataFrame({"id": ["-12"]})).split() == ["id", "-12"]
    write_csv(tmp_path / "t.csv", table)
    assert read_csv(tmp_path / "t.csv").to_dict() == table.to_dict()


def test_a_name_is_never_a_raw_path():
    names = ["N/A", "N_A", "../x", "..", "", "comparison", "CON", "a:b", "x" * 300, "report.html"]
    safe = [safe_name(name) for name in names]
    assert len(set(safe)) == len(names)
    assert all(name.replace("-", "_").isidentifier() and len(name) < 70 for name in safe)
    assert not {"comparison", "CON"} & set(safe)
