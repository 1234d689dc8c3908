"""A table that cannot be read gets one message, which names every cause."""

import csv
import io
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from modeling import InputError
from modeling.project.settings import DataSettings
from modeling.reading import delimited as csv_rows
from modeling.reading.read import read_table
from tests.reading.test_reading import CLEAN, LINES, TEXT, assert_clean, column_file, read, saved
from tests.support import clean_table


def message(source, **data):
    with pytest.raises(InputError) as raised:
        read(source, **data)
    return str(raised.value)


def test_every_column_of_codes_is_named_with_the_likelier_remedy_first():
    codes = [str(400 + row % 20) for row in range(100)]
    table = clean_table(100).assign(a=["V10", "E80", *codes[2:]], b=[*codes[:98], "V20", "V20"], churn="no")
    assert message(table).splitlines() == [
        "The column 'a' holds numbers, but also 'V10' at row 1 of the DataFrame (2 such in all: 'V10', 'E80').",
        "The column 'b' holds numbers, but also 'V20' at row 99 of the DataFrame (2 such in all: 'V20').",
        "If they are codes, list each such column in data.categorical, or in data.drop. "
        "If they stand for gaps, list them in data.missing; if they are slips, correct them.",
        "The target 'churn' has only one class, 'no'. A classifier needs rows of both outcomes; "
        "check data.target and any filter on the table.",
    ]


def test_every_setting_that_names_no_column_is_named():
    assert message(CLEAN, target="churned", drop=["rates"], keep=["plans"]).splitlines() == [
        "The table has no column 'churned', which data.target (or --target) names. Did you mean 'churn'?",
        "The table has no column 'plans', which data.keep names. Did you mean 'plan'?",
        "The table has no column 'rates', which data.drop names. Did you mean 'rate'?",
        "If a setting is left from another table, remove it.",
    ]


@pytest.mark.parametrize("text", ["\n".join(LINES[1:]), "1,b,1\n0,a,1\n"])
def test_a_file_with_no_header_is_told_of_data_columns(text):
    assert message(saved(text)).endswith("If the file has no header, list its columns' names in data.columns.")


def test_a_repeated_header_is_named():
    joined = saved("\n".join([*LINES[:11], "\ufeff" + LINES[0], *LINES[11:21], LINES[0], *LINES[21:]]))
    assert message(joined) == (
        "The header repeats at line 12 of table.csv, as it does where files were joined. "
        "Delete the repeats, or set data.skip_rows: [12, 23]."
    )
    assert_clean(joined, skip_rows=[12, 23])


def test_a_file_that_is_no_text_is_not_only_told_to_change_its_encoding(tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as database:
        CLEAN.to_sql("customers", database)
    assert "t.db is not utf-8-sig text, and may not be text at all" in message(tmp_path / "t.db")


def test_a_number_too_large_to_compute_with_is_named():
    assert message(column_file([1.5, "1e200", 3])).startswith(
        "The column 'x' has 1e+200 at line 3 of table.csv, which is too large to compute with."
    )
    assert read(column_file([1.5, "1e200", 3]), missing=[1e200])[0].features[0].missing == 1


def test_two_stray_quotes_never_swallow_the_rows_between():
    names = ["shop"] * 100
    names[5], names[85] = '"best shop', 'pipe 12"'
    rows = [f"{row}\t{name}\t{row % 2}" for row, name in enumerate(names)]
    assert message(saved("\n".join(["x\tname\tchurn", *rows]))).startswith(
        "A quote at line 7 of table.csv is closed only at line 87"
    )


def test_a_last_row_of_means_is_refused_and_a_category_called_average_is_not():
    table = clean_table(50).drop(columns="customer_id")
    text = table.to_csv(index=False)
    assert len(read(saved(text + "0.5,,120,average,no\n"))[1]) == 51
    assert len(read(saved(text + "0.5,,120,total,no\n"))[1]) == 51
    means = ",".join(f"{table[name].mean():.4g}" for name in ("usage", "calls", "value"))
    assert "looks like a totals row" in message(saved(f"{text}{means},Average,\n"))
    with pytest.raises(InputError, match=r"line 42 .* totals row"):
        read_table(saved(TEXT + "Total,,1,,\n,,,,\n"), ["plan"], DataSettings(), keep_blank=True)


@pytest.mark.parametrize("seed", range(6))
def test_cells_and_line_numbers_agree_with_the_csv_module(seed, monkeypatch):
    monkeypatch.setattr(csv_rows, "CELLS_PER_BATCH", 1)
    rng, stream = np.random.default_rng(seed), io.StringIO()
    writer = csv.writer(stream, lineterminator="\r\n", quoting=csv.QUOTE_ALL if seed % 2 else csv.QUOTE_MINIMAL)
    writer.writerow(["n", "text", "churn"])
    cells = rng.choice(["", "NA", "é", "a,b", 'say "hi"', "007"], (3500, 2)).tolist()
    # The second row of two lines lies across the end of a batch.
    cells[rng.integers(1000, 1900)][0] = cells[1998][1] = "two\nlines"
    rows = [[str(number), *row] for number, row in enumerate(cells)]
    lines = []
    for row in rows:
        lines.append(stream.getvalue().count("\n") + 1)
        writer.writerow(row)
    table = read_table(saved(stream.getvalue()), ["churn"], DataSettings())
    assert table.frame.to_numpy().tolist() == rows
    assert list(table.lines) == lines
    for broken in ("1,2", '1,"a"b,2', '1,2,"open'):
        with pytest.raises(InputError, match=f"ine {lines[-1] + 1} of"):
            read_table(saved(stream.getvalue() + broken), ["churn"], DataSettings())


def test_a_frame_s_rows_are_never_mistaken_for_its_header():
    assert len(read(pd.DataFrame({"plan": ["plan", "b"], "churn": ["yes", "no"]}))[1]) == 2
