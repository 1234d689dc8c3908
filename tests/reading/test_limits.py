"""Past a limit, an input is refused before much memory is spent on it."""

import gzip
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from modeling import InputError
from modeling.project import limits
from modeling.project.resolve import read_settings_file
from tests.support import load


def refused(read, path, message):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 60 * 2**20
    finally:
        tracemalloc.stop()


def fill(stream):
    for _ in range(260):
        stream.write(b"0,1\n" * 2**18)


def test_a_huge_file(tmp_path):
    with (tmp_path / "t.csv").open("wb") as stream:
        stream.truncate(limits.FILE_BYTES + 1)
    refused(load, tmp_path / "t.csv", "limit of 10 GB")
    (tmp_path / "t.csv").unlink()


def test_an_archive_that_unpacks_to_far_more(tmp_path):
    with gzip.open(tmp_path / "t.csv.gz", "wb", compresslevel=4) as stream:
        fill(stream)
    refused(load, tmp_path / "t.csv.gz", "unpacks to more")


def test_a_workbook_that_unpacks_to_far_more(tmp_path):
    book = zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=4)
    with book, book.open("xl/sharedStrings.xml", "w") as stream:
        fill(stream)
    refused(load, tmp_path / "t.xlsx", "unpacks to more")


def test_a_workbook_with_one_far_cell(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "churn", 1
    book.save(tmp_path / "t.xlsx")
    refused(load, tmp_path / "t.xlsx", "stray cells")


@pytest.mark.parametrize(("columns", "message"), [(20_001, "20,001 columns"), (1_500_000, "columns|line over")])
def test_too_many_columns(tmp_path, columns, message):
    (tmp_path / "t.csv").write_text("churn" + ",ab" * (columns - 1) + "\n", encoding="utf-8")
    refused(load, tmp_path / "t.csv", message)


def test_too_many_columns_are_refused_before_their_rows_are_parsed(tmp_path):
    header = "churn" + "".join(f",c{number}" for number in range(200_000))
    (tmp_path / "t.csv").write_text(header + ("\n1" + ",0" * 200_000) * 100, encoding="utf-8")
    refused(load, tmp_path / "t.csv", "200,001 columns")


def test_a_parquet_file_that_repeats_one_long_text(tmp_path):
    text = pa.DictionaryArray.from_arrays(np.zeros(100_000, dtype=np.int32), ["x" * 150_000])
    table = pa.table({"note": text, "churn": np.zeros(100_000)})
    pq.write_table(table, tmp_path / "t.parquet", compression="zstd", store_schema=False)
    refused(load, tmp_path / "t.parquet", "unpacks to more than its limit of 256 MB")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * 300_000, "limit of 256 KB"),
        ("a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12)), "aliases"),
        ("a: &a [*a]", "refers to itself"),
    ],
    ids=["size", "aliases", "loop"],
)
def test_settings(tmp_path, text, message):
    (tmp_path / "s.yaml").write_text(text, encoding="utf-8")
    refused(lambda path: read_settings_file(path, tmp_path), tmp_path / "s.yaml", message)
