"""Workbooks, Parquet, DataFrames and mappings."""

import datetime
import re
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from equifinal import InputError, TableLayout, read_table

DAYS = [datetime.date(2020, 1, day) for day in (1, 2, 3)]
FRAME = pd.DataFrame({"date": pd.to_datetime(DAYS), "Q": [1.234, np.nan, 0.1], "site": list("aba")})


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "data.xlsx")
        return tmp_path / "data.xlsx"

    return save


@pytest.mark.parametrize("kind", ["frame", "index", "nullable", "mapping", "xlsx", "parquet"])
@pytest.mark.parametrize("decimal", [None, ","])
def test_every_source_gives_the_same_columns(kind, decimal, tmp_path):
    FRAME.to_excel(tmp_path / "a.xlsx", index=False)
    FRAME.set_index("date").to_parquet(tmp_path / "a.parquet")
    source = {
        "frame": FRAME,
        "index": FRAME.set_index("date"),
        "nullable": FRAME.convert_dtypes(),
        "mapping": {"date": DAYS, "Q": [1.234, None, 0.1], "site": ["a", "b", "a"]},
    }.get(kind, tmp_path / f"a.{kind}")
    table = read_table(source, TableLayout(decimal=decimal))
    assert table.columns == ("date", "Q", "site")
    assert table.times("date").dtype == "datetime64[s]"
    assert_array_equal(table.times("date"), np.array(DAYS, "M8[s]"))
    assert_array_equal(table.numbers("Q"), [1.234, np.nan, 0.1])
    assert table.text("site").tolist() == ["a", "b", "a"]


def test_a_workbook_error_is_named_by_its_row_on_the_sheet(workbook):
    rows = [[], [None, "Title"], [None, "t", "Q"], [None, 1, 5], [None, 2, "#DIV/0!"], [None, 3, 1]]
    with pytest.raises(InputError, match=r'data.xlsx, row 5, column "Q": "#DIV/0!"'):
        read_table(workbook(notes=[["About"]], flows=rows)).numbers("Q")


def test_several_sheets_of_data_need_a_choice(workbook):
    path = workbook(old=[["Q"], [1], [2]], new=[["Q"], [3], [4]])
    with pytest.raises(InputError, match=r'"old" and "new".*Set sheet'):
        read_table(path)
    for sheet in ("new", 3):
        assert read_table(path, TableLayout(sheet=sheet)).numbers("Q").tolist() == [3, 4]
    with pytest.raises(InputError, match='Did you mean "new"'):
        read_table(path, TableLayout(sheet="neww"))


def test_parquet_without_pyarrow_says_what_to_install(tmp_path, monkeypatch):
    FRAME.to_parquet(tmp_path / "a.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match="pip install pyarrow"):
        read_table(tmp_path / "a.parquet")


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2020-01-01", periods=2),
        pd.period_range("2020-01-01", periods=2),
        pd.date_range("2020-01-01", periods=2, tz="Europe/Paris"),
    ],
)
def test_an_unnamed_index_of_dates_is_the_column_time(index):
    table = read_table(pd.DataFrame({"Q": [1, 2]}, index))
    assert_array_equal(table.times("time"), np.array(DAYS[:2], "M8[s]"))


def test_a_table_is_a_copy_whose_checksum_follows_its_values():
    flow = np.array([1.0, 2.0])
    before = read_table({"Q": flow})
    assert read_table(pd.DataFrame({"Q": flow})).checksum == before.checksum
    flow[1] = np.nextafter(2, 3)
    assert before.numbers("Q").tolist() == [1, 2]
    assert read_table({"Q": flow}).checksum != before.checksum


def test_masks_categories_and_single_precision_codes_keep_their_meaning():
    table = read_table(
        {
            "masked": np.ma.masked_equal([1, 7], 7),
            "class": pd.Categorical([1, 2]),
            "single": np.array([1, -999.9], np.float32),
        }
    )
    assert_array_equal(table.numbers("masked"), [1, np.nan])
    assert table.frame(["class"])["class"].tolist() == ["1", "2"]
    with pytest.raises(InputError, match=r'the data table, row 2, column "single".*code'):
        table.numbers("single")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"a": [1, 2], "b": [1]}, "same length"),
        ({"a": [[1, 2], [3, 4]]}, "flat"),
        ({"a": 1.0}, "flat"),
        ({}, "no rows"),
        ([1, 2], "not a list"),
        ({"a": [1, 3, 2, 4, 10], "b": [2, 1, 7, 1, 11]}, "row 5.*totals"),
    ],
)
def test_arrays_that_make_no_table_are_refused(source, message):
    with pytest.raises(InputError, match=message):
        read_table(source)


def test_a_formula_that_was_never_calculated_is_no_gap(workbook):
    path = workbook(sums=[["t", "Q"], [1, 5], [2, "=B2*2"], [3, 1]], plain=[["Q"], [3], [4]])
    with pytest.raises(InputError, match=r"data.xlsx, cell B3: this formula has never been"):
        read_table(path, TableLayout(sheet="sums"))
    assert read_table(path, TableLayout(sheet="plain")).numbers("Q").tolist() == [3, 4]


@pytest.mark.parametrize(
    ("cell", "value"),
    [(b"><f>B2*2</f><v>10</v></c>", 10), (b' t="str"><f>""</f><v></v></c>', np.nan)],
)
def test_a_calculated_formula_gives_its_value(workbook, tmp_path, cell, value):
    path, saved = workbook(sums=[["t", "Q"], [1, 5], [2, "=B2*2"], [3, 1]]), tmp_path / "saved.xlsx"
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(saved, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"><f>.*?</c>", cell, old.read(name)))
    assert_array_equal(read_table(saved).numbers("Q"), [5, value, 1])
