"""A later table is read as training was, so that a row's features depend on that row alone."""

import json

import numpy as np
import pandas as pd
import pytest

from modeling import InputError
from modeling.checks.drift import drifted_columns
from modeling.dataset.columns import feature_frame
from modeling.dataset.profiles import Profile
from modeling.dataset.schema import Schema
from modeling.dataset.typed_table import open_table, type_training_table
from modeling.project.resolve import resolve_settings
from modeling.project.settings import DataSettings
from modeling.store.migration import upgraded_schema
from tests.reading.test_reading import column_file, european, read, saved, workbook

DAY_FIRST, GERMAN = ["25/12/2024", "01/02/2024"], ["1.234,5", "9.000"]
DECEMBER_FIRST, JANUARY_TWELFTH = 20058, 19734


def stored(schema, first_format=False):
    plain = json.loads(json.dumps(schema.to_json(), allow_nan=False))
    if first_format:
        del plain["other_ids"], plain["split_keys"]
        for column in plain["columns"]:
            del column["reading"]
        plain["habits"] = plain.pop("conventions")
        plain = upgraded_schema(plain, version=1)
    return Schema.from_json(plain)


def trained(cells):
    return stored(read(column_file(cells))[0])


def later(schema, source, **data):
    return schema.read(source, DataSettings(**data), labelled=False)


def values(schema, cells, **data):
    return list(later(schema, column_file(cells), **data)[0].values["x"])


def written_rows(rng, rows, german, day_first):
    """A table's text, mostly of values that could be read two ways, and what it means."""
    amounts = np.where(rng.random(rows) < 0.7, rng.integers(1000, 9999, rows), rng.integers(100, 9999, rows) / 4)
    start, end = (pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 365, rows), "D") for _ in range(2))
    rates, paid = rng.integers(0, 100, rows), rng.random(rows) < 0.5
    forms = {True: "%d/%m/%Y", False: "%m/%d/%Y"}
    text = {
        "amount": [european(x).removesuffix(",00") if german else f"{x:,.2f}".removesuffix(".00") for x in amounts],
        "start": start.strftime(forms[day_first]),
        "end": end.strftime(forms[not day_first]),
        "rate": [f"{rate}%" for rate in rates],
        "paid": paid,
    }
    epoch = pd.Timestamp("1970-01-01")
    meant = {"amount": amounts, "start (days)": (start - epoch).days, "end (days)": (end - epoch).days}
    return pd.DataFrame(text), pd.DataFrame({**meant, "rate": rates / 100}, dtype=float)


@pytest.mark.parametrize("first_format", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_row_s_features_are_the_same_alone_among_others_and_beside_unused_columns(seed, first_format):
    rng, german, day_first = np.random.default_rng(seed), seed % 2 == 0, seed < 2
    training, _ = written_rows(rng, 60, german, day_first)
    training = training.assign(churn=np.resize(["yes", "no"], 60))
    schema = stored(read(saved(training.to_csv(index=False, sep=";")))[0], first_format)
    new, meant = written_rows(rng, 12, german, day_first)
    unused = {"us": "12/31/2024", "uk": "31/12/2024", "point": "2.1", "comma": "2,1", "price": "¥5"}

    def features(table):
        rows, _ = later(schema, saved(table.to_csv(index=False, sep=str(rng.choice([";", ",", "\t"])))))
        return feature_frame(rows.values, schema.columns)

    together = features(new)
    pd.testing.assert_frame_equal(together[list(meant)], meant, check_exact=True)
    for chosen in [*([row] for row in range(6)), *(rng.permutation(12)[:4] for _ in range(3))]:
        beside = {name: cell for name, cell in unused.items() if rng.random() < 0.4}
        expected = together.iloc[chosen].reset_index(drop=True)
        pd.testing.assert_frame_equal(features(new.iloc[chosen].assign(**beside)), expected, check_exact=True)


@pytest.mark.parametrize(
    ("training", "cells", "message", "setting", "expected"),
    [
        (
            DAY_FIRST,
            ["01/12/2024", "03/14/2024"],
            r"'x' had the day before month in training, but has '03/14/2024' at line 3.*data\.day_first",
            {"day_first": False},
            [JANUARY_TWELFTH, 19796],
        ),
        (
            GERMAN,
            ["8.500", "2.1"],
            r"mark ',', but it has '2.1' at line 3.*data\.decimal",
            {"decimal": "."},
            [8.5, 2.1],
        ),
    ],
)
def test_a_row_that_contradicts_training_is_named_and_a_setting_overrides(training, cells, message, setting, expected):
    schema = trained(training)
    with pytest.raises(InputError, match=message):
        values(schema, cells)
    assert values(schema, cells, **setting) == expected


def test_a_table_that_is_written_otherwise_is_not_half_read_as_in_training():
    training = "a,b,start,end,churn\n0.5,450,25/12/2024,25/12/2024,yes\n1.5,900,01/02/2024,01/02/2024,no\n"
    schema, new = stored(read(saved(training))[0]), saved('a,b,start,end\n"0,5",1.350,12/25/2024,01/12/2024\n')
    with pytest.raises(InputError) as raised:
        later(schema, new)
    assert str(raised.value).splitlines() == [
        "The column 'a' has another decimal mark than in training, so in the column 'b', '1.350' at line 2 of "
        "table.csv could be read two ways. Set data.decimal for this table.",
        "The column 'start' has another date order than in training, so in the column 'end', '01/12/2024' at line 2 "
        "of table.csv could be read two ways. Set data.day_first for this table.",
    ]
    rows, _ = later(schema, new, decimal=",", day_first=False)
    assert list(rows.values.iloc[0]) == [0.5, 1350, 20082, JANUARY_TWELFTH]
    with pytest.raises(InputError, match=r"'1.350' at line 2 of table.csv could have thousands or decimals"):
        later(schema, saved("a;b;start;end\n1;1.350;;\n"))


def test_a_value_that_can_be_read_only_one_way_is_read_that_way():
    assert values(trained(GERMAN), ["2.1", "2,5"]) == [2.1, 2.5]
    mixed = ["12/31/2024", "20241201", "2024-12-01T00:00+12:00", "2024-12-01T00:00"]
    assert values(trained(DAY_FIRST), mixed) == [20088, DECEMBER_FIRST, DECEMBER_FIRST - 0.5, DECEMBER_FIRST]


def test_what_training_never_showed_must_be_proven_by_the_column_itself():
    schema = trained(["2024-01-01", "2024-03-05"])
    assert values(schema, ["01/12/2024", "31/12/2024"]) == [DECEMBER_FIRST, 20088]
    with pytest.raises(InputError, match=r"could have the day or the month first\. Set data\.day_first"):
        later(schema, saved("x,unused\n01/12/2024,31/12/2024\n"))
    with pytest.raises(InputError, match=r"could have thousands or decimals\. Set data\.decimal"):
        later(trained([5, 7]), saved("x;unused\n8.500;2.1\n"))


@pytest.mark.parametrize(
    ("training", "cell", "held"),
    [
        (["12%", "30%"], 12, "percentages"),
        (["0.2%", "0.9%"], 0.5, "percentages"),
        (["$5", "$9"], "¥5", r"amounts in \$"),
        ([12, 30], "12%", "plain numbers"),
        ([12, 30], "12:00:00", "plain numbers"),
        (["1 days", "3 days"], 86400, "durations"),
    ],
)
def test_another_unit_is_refused(training, cell, held):
    for source in (lambda: column_file([cell]), lambda: pd.DataFrame({"x": [cell]})):
        with pytest.raises(InputError, match=f"The column 'x' held {held} in training, but has '{cell}' at"):
            later(trained(training), source())


@pytest.mark.parametrize(
    ("training", "cell", "expected"),
    [(["12%", "30%"], 0.12, 0.12), ([0.1, 0.3], "12%", 0.12), (["€5", "€9"], "7 EUR", 7), (["$5", "$9"], 7, 7)],
)
def test_the_same_unit_written_otherwise_is_read(training, cell, expected):
    assert values(trained(training), [cell]) == [expected]


def test_true_and_false_are_one_and_zero():
    assert values(trained([True, False]), [1, 0, "1.0"]) == ["True", "False", "True"]
    assert values(trained([1, 0]), ["TRUE", "False"]) == [1, 0]
    assert values(trained(["Y", "N", "other"]), [1]) == ["1"]


def test_values_far_out_of_range_and_empty_columns_are_named():
    schema = trained([-4, 0.5, 4])
    assert later(schema, column_file([4.5, -11]))[1] == []
    assert later(schema, column_file([1, 54321]))[1] == [
        "x: 1 of 2 rows are far out of training's range of -4 to 4, such as 54,321 at line 3 of table.csv. "
        "Check the unit, and list any code for unknown in data.missing."
    ]
    rows, notes = later(schema, column_file([""] * 200))
    assert notes[0].startswith("x: empty in every row")
    profiles = {"x": Profile.of(pd.Series(np.linspace(-4, 4, 200)))}
    assert drifted_columns(profiles, rows.values) == {}
    assert drifted_columns(profiles, rows.values, include_empty=True) == {"x": pytest.approx(1)}


@pytest.mark.parametrize("text", ["x\n1\n\n3\n", 'x\n1\n""\n3\n', "x,note\n1,a\n\n,\n3,b\n", None])
def test_a_blank_row_keeps_its_place_among_rows_to_score(text, tmp_path):
    source = saved(text, "new.csv") if text else workbook(tmp_path / "t.xlsx", {"Data": [["x"], [1], [], [3]]})
    rows, notes = later(trained([1, 3]), source)
    np.testing.assert_array_equal(rows.values["x"], [1, np.nan, 3])
    assert list(rows.position) == [0, 1, 2]
    assert "1 of the rows" in notes[-1]


def test_every_absent_or_unreadable_column_is_named_at_once():
    schema = read(saved("a,b,c,d,churn\n1,2,3,2024-01-01,yes\n4,5,6,2024-02-01,no\n"))[0]
    with pytest.raises(InputError) as raised:
        schema.read(saved("b,c,d,churn\nlots,few,soon,maybe\n"), DataSettings(), labelled=True)
    assert str(raised.value).splitlines() == [
        "table.csv lacks 'a', which the run needs. It has 'b', 'c', 'd', 'churn'. Add or rename them.",
        "The column 'b' holds numbers, but also 'lots' at line 2 of table.csv (1 such in all: 'lots').",
        "The column 'c' holds numbers, but also 'few' at line 2 of table.csv (1 such in all: 'few').",
        "If they stand for gaps, list them in data.missing; if they are slips, correct them.",
        "The column 'd' holds dates, but also 'soon' at line 2 of table.csv (1 such in all: 'soon'). "
        "Write a date as 2024-01-31, or as 2024-01-31 09:30:00. "
        "If they stand for gaps, list them in data.missing; if they are slips, correct them.",
        "The target 'churn' holds 'maybe', but its labels in training were 'yes', 'no'. "
        "Correct it, or list it in data.missing.",
    ]


@pytest.mark.parametrize(
    ("columns", "split", "expected"),
    [
        (["customerID", "invoice"], {}, ["customerID", "invoice"]),
        (["invoice", "month"], {"time": "month"}, ["invoice"]),
        (["customerID", "month"], {"time": "month"}, ["customerID", "month"]),
        (["customerID"], {"group": "customerID"}, ["customerID"]),
        (["patient_nbr", "invoice"], {}, ["invoice", "patient_nbr"]),
    ],
)
def test_rows_carry_the_ids_that_find_them(columns, split, expected):
    row = np.arange(400)
    table = pd.DataFrame(
        {
            "customerID": [f"C-{number}" for number in row % 100],
            "patient_nbr": row % 100 * 7919,
            "invoice": [f"{number:06d}" for number in row],
            "month": [f"2024-0{1 + number}" for number in row // 100],
        }
    )[columns].assign(x=row % 7, churn=row % 2)
    settings = resolve_settings({"data": {"target": "churn"}, "split": split})
    schema, training, _ = type_training_table(open_table(table, settings), settings)
    for rows in (training, later(stored(schema), table)[0]):
        assert rows.ids.to_dict("list") == table[expected].to_dict("list")
        assert list(rows.ids) == expected
